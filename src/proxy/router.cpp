#include "proxy/router.h"

#include <algorithm>

#include "net/address.h"
#include "proxy/http_message.h"

namespace sbx {
namespace {

/// How long one address may stay silent while another remains to be tried.
constexpr Duration kTimeoutPerAddress = std::chrono::seconds(4);
/// Behind a proxy, DNS often does not answer for public names, so the wait is short.
constexpr Duration kOptionalLookupTimeout = std::chrono::seconds(1);

RequestError unreachable(const Destination& server, const std::string& why) {
  return {RequestError::Kind::kUnreachable, "cannot reach " + to_string(server) + ": " + why};
}

}  // namespace

Router::Router(asio::io_context& context, const ProxyConfig& config, const HostsFile& hosts,
               HostFilter& filter)
    : context_(context),
      config_(config),
      filter_(filter),
      upstreams_(Environment()),
      resolver_(context, config.resolver, hosts) {
  try {
    upstreams_ = Upstreams(config.host_environment);
  } catch (const Error& error) {
    if (config.needs_upstream) throw;
    unusable_upstream_ = error;
  }
}

Task<Route> Router::reach(const Target& target, std::string protocol, Traffic traffic,
                          Traffic form) {
  const Attempt attempt = filter_.check_host(target, protocol);
  const Destination& destination = attempt.destination;
  if (unusable_upstream_) throw unreachable(destination, unusable_upstream_->message);
  // Outside, such a client would not use the host's proxy either, and most proxies refuse its port.
  const bool dials_itself =
      protocol == "direct" && !is_web_port(destination.port) && !config_.inside_sandbox;
  const Upstream* upstream = dials_itself ? nullptr : upstreams_.choose(destination, traffic);
  const bool by_name = upstream != nullptr && filter_.may_pass_on_names(destination.port);
  const Duration timeout = by_name ? kOptionalLookupTimeout : config_.handshake_timeout;
  const LookupResult answer = co_await look_up(destination, NameResolver::Match::kExact, timeout);

  Destination far_end = destination;
  if (by_name) {
    filter_.check_every_address(attempt, answer.addresses);
    if (form == Traffic::kPlainHttp) {
      Stream proxy = co_await dial_upstream(*upstream, attempt);
      co_return Route{.destination = destination, .server = std::move(proxy), .upstream = upstream};
    }
  } else {
    const std::vector<Address> addresses = filter_.allowed_addresses(attempt, answer.addresses);
    if (addresses.empty()) {
      throw unreachable(destination, "the name has no address: " + answer.failure);
    }
    if (upstream == nullptr) {
      Route route = co_await dial(addresses, destination);
      co_return route;
    }
    far_end = destination_at(addresses.front(), destination.port);
  }
  Stream server = co_await tunnel_through(*upstream, attempt, far_end);
  co_return Route{.destination = destination, .server = std::move(server)};
}

Task<LookupResult> Router::look_up(const Destination& server, NameResolver::Match match,
                                   Duration timeout) {
  LookupResult answer;
  if (server.address) {
    answer.addresses.push_back(*server.address);
  } else {
    answer = co_await resolver_.resolve(server.host, match, timeout);
  }
  co_return answer;
}

Task<Route> Router::dial(std::vector<Address> addresses, const Destination& destination) {
  ErrorCode failure;
  for (const Address& address : addresses) {
    const bool last = &address == &addresses.back();
    const Duration timeout =
        last ? config_.handshake_timeout : std::min(kTimeoutPerAddress, config_.handshake_timeout);
    Tcp::socket socket(context_);
    ErrorCode error;
    // NOLINTNEXTLINE(bugprone-unused-return-value): it returns `error` again.
    socket.open(is_ipv4(address) ? Tcp::v4() : Tcp::v6(), error);
    if (!error) {
      Stream server(std::move(socket));
      error = co_await server.connect(address, destination.port, timeout);
      if (!error) {
        co_return Route{.destination = destination,
                        .server = std::move(server),
                        .stays_on_loopback = is_loopback(address)};
      }
    }
    if (!failure) failure = error;
  }
  RequestError error = unreachable(destination, failure.message());
  if (failure == asio::error::connection_refused) error.kind = RequestError::Kind::kNothingListens;
  throw std::move(error);
}

Task<Stream> Router::dial_upstream(const Upstream& upstream, const Attempt& attempt) {
  const LookupResult answer =
      co_await look_up(upstream.server, NameResolver::Match::kSearch, config_.handshake_timeout);
  try {
    if (answer.addresses.empty()) throw unreachable(upstream.server, answer.failure);
    Route route = co_await dial(answer.addresses, upstream.server);
    co_return std::move(route.server);
  } catch (RequestError& error) {
    error.kind = RequestError::Kind::kUnreachable;  // It was not the server that refused.
    error.hint = "that is the host's own proxy: check HTTP_PROXY and HTTPS_PROXY outside sbx";
    filter_.report_failure(attempt, "the host's proxy failed: " + error.message);
    throw;
  }
}

Task<Stream> Router::tunnel_through(const Upstream& upstream, const Attempt& attempt,
                                    Destination destination) {
  Stream proxy = co_await dial_upstream(upstream, attempt);
  std::string failure = "the host's proxy did not answer";
  std::optional<http::Response> response;
  try {
    const Deadline deadline(proxy, config_.handshake_timeout);
    const auto parse = [](std::string& input) { return http::take_response(input, "CONNECT"); };
    co_await proxy.write(http::connect_request(destination, upstream));
    response = co_await proxy.read(parse);
  } catch (const RequestError& error) {
    failure = "from the host's proxy, " + error.message;
  }
  if (response && response->status / 100 == 2) co_return proxy;
  // Only the status is passed on: an error page may quote the request, and with it the password.
  if (response) failure = upstream_refusal(response->status);
  filter_.report_failure(attempt, failure);
  throw unreachable(destination, failure);
}

}  // namespace sbx

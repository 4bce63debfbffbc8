#include "proxy/router.h"

#include <algorithm>

#include "base/text.h"
#include "proxy/http_message.h"

namespace sbx {
namespace {

using Kind = Rejection::Kind;

/// How long one address may stay silent while another remains to be tried.
constexpr Duration kTimePerAddress = std::chrono::seconds(4);
/// Behind a proxy, outside names often have no answer. This is how long one is waited for.
constexpr Duration kTimeForOptionalLookup = std::chrono::seconds(1);
constexpr size_t kLongestQuotedHost = 300;

Rejection unreachable(const Destination& place, const std::string& why) {
  return {Kind::kUnreachable, "cannot reach " + to_string(place) + ": " + why};
}

}  // namespace

Router::Router(asio::io_context& context, const ProxyConfig& config)
    : context_(context),
      config_(config),
      upstreams_(config.host_environment),
      resolver_(context, config.resolver) {}

Task<Route> Router::reach(const Target& target, std::string protocol, Traffic traffic,
                          Traffic form) {
  const Ruling ruling = admit(target, protocol);
  Destination destination = ruling.destination;
  const Upstream* upstream = upstreams_.choose(destination, traffic);
  // An upstream proxy resolves a name again, out of sight. If addresses are denied, it gets none.
  const bool by_name = upstream != nullptr && !denies_addresses(config_.network, destination.port);
  const Duration patience = by_name ? kTimeForOptionalLookup : config_.handshake_timeout;
  const Answer answer = co_await look_up(destination, NameResolver::Match::kExact, patience);

  if (by_name) {
    admit_name(ruling, answer);
    if (form == Traffic::kPlainHttp) {
      Stream server = co_await dial_upstream(*upstream);
      co_return Route{std::move(server), upstream};
    }
  } else {
    const std::vector<Address> addresses = admit_addresses(ruling, answer);
    if (upstream == nullptr) {
      Stream server = co_await dial(addresses, destination);
      co_return Route{std::move(server)};
    }
    destination = {to_string(addresses.front()), addresses.front(), destination.port};
  }
  Stream server = co_await tunnel_through(*upstream, destination);
  co_return Route{std::move(server)};
}

void Router::check_server_name(const std::string& name, const Destination& tunnel) {
  admit({name, parse_destination(name, tunnel.port)}, "tls");
}

void Router::report_unreadable_hello(const Destination& tunnel, const Rejection& refusal) {
  report({tunnel, "tls", {false, nullptr, refusal.message}});
}

void Router::report(const Ruling& ruling) {
  if (!config_.on_decision) return;
  const HostVerdict& verdict = ruling.verdict;
  config_.on_decision({ruling.destination.host, ruling.destination.port, ruling.protocol,
                       verdict.allowed, verdict.reason,
                       verdict.rule != nullptr ? describe(*verdict.rule) : "", ruling.address,
                       verdict.allow_entry});
}

void Router::refuse(const Ruling& ruling) {
  report(ruling);
  const Destination& place = ruling.destination;
  const std::string& entry = ruling.verdict.allow_entry;
  throw Rejection(
      Kind::kForbidden,
      (place.port == 0 ? quote(place.host) : to_string(place)) +
          " is refused: " + ruling.verdict.reason,
      entry.empty() ? "" : "under [network], add allow = [" + string_literal(entry) + "]");
}

Router::Ruling Router::admit(const Target& target, const std::string& protocol) {
  if (!target.destination) {
    refuse({{target.text.substr(0, kLongestQuotedHost)},
            protocol,
            {false, nullptr, "not a valid host and port"}});
  }
  const Destination& destination = *target.destination;
  Ruling ruling{destination, protocol, decide_host(config_.network, destination),
                destination.address ? destination.host : ""};
  if (!ruling.verdict.allowed) refuse(ruling);
  return ruling;
}

/// The addresses that may be dialled: at least one.
std::vector<Address> Router::admit_addresses(Ruling ruling, const Answer& answer) {
  if (answer.addresses.empty()) {
    report(ruling);
    throw unreachable(ruling.destination, "the name has no address: " + answer.failure);
  }
  std::vector<Address> allowed = answer.addresses;
  std::erase_if(allowed, [&](const Address& address) {
    return !decide_address(config_.network, ruling.destination, address).allowed;
  });
  const Address first = allowed.empty() ? answer.addresses.front() : allowed.front();
  ruling.verdict = decide_address(config_.network, ruling.destination, first);
  ruling.address = to_string(first);
  if (allowed.empty()) refuse(ruling);
  report(ruling);
  return allowed;
}

/// An upstream proxy may pick any of a name's addresses, so all that are known must be allowed.
void Router::admit_name(const Ruling& ruling, const Answer& answer) {
  for (const Address& address : answer.addresses) {
    const HostVerdict verdict = decide_address(config_.network, ruling.destination, address);
    if (!verdict.allowed)
      refuse({ruling.destination, ruling.protocol, verdict, to_string(address)});
  }
  report(ruling);
}

Task<Answer> Router::look_up(const Destination& place, NameResolver::Match match,
                             Duration patience) {
  Answer answer;
  if (place.address) {
    answer.addresses.push_back(*place.address);
  } else {
    answer = co_await resolver_.resolve(place.host, match, patience);
  }
  co_return answer;
}

Task<Stream> Router::dial(std::vector<Address> addresses, const Destination& place) {
  std::string failure;
  for (const Address& address : addresses) {
    const bool last = &address == &addresses.back();
    const Duration patience =
        last ? config_.handshake_timeout : std::min(kTimePerAddress, config_.handshake_timeout);
    Tcp::socket socket(context_);
    ErrorCode error;
    // NOLINTNEXTLINE(bugprone-unused-return-value): it returns `error` again.
    socket.open(is_ipv4(address) ? Tcp::v4() : Tcp::v6(), error);
    if (!error) {
      Stream server(std::move(socket));
      error = co_await server.connect(address, place.port, patience);
      if (!error) co_return server;
    }
    if (failure.empty()) failure = error.message();
  }
  throw unreachable(place, failure);
}

Task<Stream> Router::dial_upstream(const Upstream& upstream) {
  const Answer answer =
      co_await look_up(upstream.place, NameResolver::Match::kSearch, config_.handshake_timeout);
  try {
    if (answer.addresses.empty()) throw unreachable(upstream.place, answer.failure);
    Stream proxy = co_await dial(answer.addresses, upstream.place);
    co_return proxy;
  } catch (Rejection& refusal) {
    refusal.hint = "that is the host's own proxy: check HTTP_PROXY and HTTPS_PROXY outside sbx";
    throw;
  }
}

Task<Stream> Router::tunnel_through(const Upstream& upstream, Destination destination) {
  Stream proxy = co_await dial_upstream(upstream);
  std::optional<http::Response> response;
  try {
    const Deadline deadline(proxy, config_.handshake_timeout);
    const auto parse = [](std::string& input) { return http::take_response(input, "CONNECT"); };
    co_await proxy.write(http::connect_request(destination, upstream));
    response = co_await proxy.read(parse);
  } catch (const Rejection& refusal) {
    throw unreachable(destination, "from the host's proxy, " + refusal.message);
  }
  if (!response) throw unreachable(destination, "the host's proxy did not answer");
  // Only the status is passed on: an error page may quote the request, and with it the password.
  if (response->status / 100 != 2) {
    throw unreachable(destination, "the host's proxy answered " + std::to_string(response->status));
  }
  co_return proxy;
}

}  // namespace sbx

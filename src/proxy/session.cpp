#include "proxy/session.h"

#include "base/text.h"
#include "net/credential.h"
#include "proxy/http_message.h"
#include "proxy/relay.h"
#include "proxy/socks.h"
#include "proxy/stream.h"

namespace sbx {
namespace {

/// It does not say where the rule is written, since the command may not see that file.
std::string explanation_of(const HostVerdict& verdict) {
  const Rule* rule = verdict.rule;
  return std::string(verdict.allowed ? "HTTP/1.1 200 OK" : "HTTP/1.1 403 Forbidden") + "\r\n\r\n" +
         (rule != nullptr ? rule->key + " " + string_literal(rule->entry) : verdict.reason) + "\n" +
         verdict.allow_entry + "\n";
}

class Session {
 public:
  Session(Stream& client, ProxyContext shared, Admission admission)
      : client_(client),
        shared_(shared),
        config_(shared.config),
        admission_(admission),
        login_(kProxyUser + (":" + config_.secret)) {}

  Task<> run() {
    const std::optional<Destination> dialled = client_.redirected_from();
    if (dialled) return serve_direct(*dialled);
    return serve_proxied();
  }

 private:
  /// The client knows of no proxy, so a reset is the only refusal that it can understand.
  Task<> serve_direct(Destination dialled) {
    const Target target{.text = to_string(dialled), .destination = dialled};
    try {
      check_limit();
      co_await tunnel(target, "direct", "");
    } catch (const RequestError&) {
      client_.reset();
    }
  }

  Task<> serve_proxied() {
    const auto first_byte = [](const std::string& input) {
      return input.empty() ? std::nullopt : std::optional(input[0]);
    };
    bool is_socks = false;
    std::string final_reply;
    try {
      const char first = co_await read(first_byte);
      is_socks = first == socks::kVersion;
      if (is_socks) {
        co_await speak_socks();
      } else {
        co_await speak_http();
      }
    } catch (const RequestError& error) {
      final_reply = is_socks ? socks::error_reply(error) : http::error_response(error);
    }
    if (!tunnelled_) co_await client_.close_gracefully(std::move(final_reply));
  }

  template <typename Parse>
  Task<typename std::invoke_result_t<Parse, std::string&>::value_type> read(Parse parse) {
    return client_.expect(parse, config_.handshake_timeout);
  }

  void check_limit() const {
    if (admission_ == Admission::kWithinLimit) return;
    throw RequestError(
        RequestError::Kind::kBusy,
        "the proxy is at its limit of " + std::to_string(config_.max_connections) + " connections");
  }

  void check_authorization(const std::string& given) const {
    if (config_.secret.empty()) return;
    if (same_secret(basic_login(given).value_or(""), login_)) return;
    throw RequestError(RequestError::Kind::kUnauthorised,
                       "this proxy serves one sandbox, and needs its password",
                       "use the whole URL in HTTPS_PROXY");
  }

  Task<> speak_socks() {
    const socks::Offer offer = co_await read(socks::take_greeting);
    socks::Method method = offer.password ? socks::Method::kPassword : socks::Method::kNone;
    if (offer.open && config_.secret.empty()) method = socks::Method::kOpen;
    co_await client_.write(socks::greeting_reply(method));
    if (method == socks::Method::kNone) co_return;
    if (method == socks::Method::kPassword) {
      const std::string login = co_await read(socks::take_login);
      const bool accepted = config_.secret.empty() || same_secret(login, login_);
      co_await client_.write(socks::login_reply(accepted));
      if (!accepted) co_return;
    }
    const Target target = co_await read(socks::take_request);
    check_limit();
    co_await tunnel(target, "socks5", socks::success_reply());
  }

  Task<> speak_http() {
    for (bool more = true; more;) {
      const http::Request request = co_await read(http::take_request);
      check_authorization(request.authorization);
      check_limit();
      if (request.method == http::kExplainMethod && request.target.destination) {
        co_await client_.write(
            explanation_of(shared_.filter.verdict_on(*request.target.destination)));
        co_return;
      }
      if (request.method == "CONNECT") {
        co_await tunnel(request.target, "connect", std::string(http::kTunnelOpen));
        co_return;
      }
      more = co_await pass_request(request);
      // Some clients end a body with a stray line break, which starts no request.
      while (more && client_.pending().find_first_not_of("\r\n") == std::string::npos) {
        client_.pending().clear();
        more = co_await client_.await_data();
      }
    }
  }

  Task<bool> pass_request(const http::Request& request) {
    // An upstream proxy gets these two only inside a tunnel. It would echo its own password in
    // answer to TRACE. And if it ignored an upgrade, it would take the client's next bytes for
    // requests, which sbx has not checked.
    const bool risky = request.upgrade || lowercase(request.method) == "trace";
    const Traffic form = risky ? Traffic::kTunnel : Traffic::kPlainHttp;
    std::optional<Delivery::Entry> waiting;
    waiting.emplace(shared_.delivery, client_, Delivery::Role::kWaiting);
    Route route = co_await shared_.router.reach(request.target, "http", Traffic::kPlainHttp, form);
    waiting.reset();
    const Delivery::Entry sink(shared_.delivery, route.server, Delivery::Role::kSink);
    Substitution credentials(config_.credentials, route.destination);
    if (!route.stays_on_loopback) {
      const bool wants_value = credentials.insert_values(request.fields) != request.fields;
      if (wants_value) {
        shared_.filter.report_failure({.destination = route.destination, .protocol = "credential"},
                                      "a credential goes over plain HTTP only to loopback, so the "
                                      "server got the placeholder; use https");
      }
      credentials = {};
    }
    const bool reusable = co_await run_exchange(client_, request, route, shared_, credentials);
    co_return reusable;
  }

  Task<> tunnel(const Target& target, const char* protocol, std::string success) {
    Route route =
        co_await shared_.router.reach(target, protocol, Traffic::kTunnel, Traffic::kTunnel);
    const Delivery::Entry sink(shared_.delivery, route.server, Delivery::Role::kSink);
    tunnelled_ = true;
    co_await client_.write(std::move(success));
    co_await run_tunnel(client_, route, shared_);
  }

  Stream& client_;
  ProxyContext shared_;
  const ProxyConfig& config_;
  Admission admission_;
  std::string login_;
  bool tunnelled_ = false;  ///< From then on, the proxy adds no byte of its own.
};

/// Loopback has several names, and a credential may list the port under any of them.
std::optional<Destination> listed_loopback(const ProxyConfig& config, std::uint16_t port) {
  for (const char* host : kLoopbackHosts) {
    std::optional<Destination> destination = parse_destination(host, port);
    if (!Substitution(config.credentials, *destination).empty()) return destination;
  }
  return std::nullopt;
}

Task<> relay_forwarded(Stream& client, Stream server, const Forwarding& forwarding,
                       ProxyContext shared) {
  const std::optional<Destination> listed = listed_loopback(shared.config, forwarding.port);
  Route route{.server = std::move(server), .stays_on_loopback = true};
  const Delivery::Entry sink(shared.delivery, route.server, Delivery::Role::kSink);
  if (!forwarding.leads_to_host) {
    // The server is in the sandbox, so its response must be delivered too.
    const Delivery::Entry response(shared.delivery, route.server, Delivery::Role::kSource);
    const Delivery::Entry recipient(shared.delivery, client, Delivery::Role::kSink);
    co_await join_streams(client, route.server, shared.pipes);
  } else if (listed) {
    route.destination = *listed;
    co_await run_tunnel(client, route, shared);
  } else {
    co_await join_streams(client, route.server, shared.pipes);
  }
}

}  // namespace

Task<> run_forwarding(Stream& client, const Forwarding& forwarding, ProxyContext shared,
                      Admission admission) {
  if (admission == Admission::kOverLimit) co_return;
  const ProxyConfig& config = shared.config;
  if (config.on_decision) config.on_decision(forwarding.decision);
  const std::array loopbacks{*parse_address("127.0.0.1"), *parse_address("::1")};
  for (const Address& loopback : loopbacks) {
    const Tcp protocol = is_ipv4(loopback) ? Tcp::v4() : Tcp::v6();
    Fd fd = forwarding.make_socket(protocol.family());
    if (!fd) continue;
    Tcp::socket socket(client.executor(), protocol, fd.get());
    fd.release();
    Stream server(std::move(socket));
    const ErrorCode error =
        co_await server.connect(loopback, forwarding.port, config.handshake_timeout);
    if (error) continue;
    co_await relay_forwarded(client, std::move(server), forwarding, shared);
    co_return;
  }
}

Task<> run_session(Stream& client, ProxyContext shared, Admission admission) {
  Session session(client, shared, admission);
  co_await session.run();
}

}  // namespace sbx

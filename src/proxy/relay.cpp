#include "proxy/relay.h"

#include "base/text.h"
#include "proxy/request_limits.h"
#include "proxy/stream.h"
#include "proxy/tls.h"

namespace sbx {
namespace {

using http::Body;

constexpr const char* kOnlyHttp1 =
    "the client speaks only HTTP/2 or another protocol, and a credential's host takes HTTP/1.1";

/// Returns kOpen if the whole body was copied.
Task<Flow> copy_body(Stream& source, Stream& sink, Body body, PipePool& pipes,
                     http::Rechunker::TrailerFilter filter_trailer) {
  Flow flow = Flow::kOpen;
  if (body.kind != Body::Kind::kChunked) {
    const std::uint64_t count = body.kind == Body::Kind::kSized ? body.size : kToTheEnd;
    flow = co_await source.copy_to(sink, pipes, count);
    co_return flow;
  }
  http::Rechunker chunks(std::move(filter_trailer));
  while (flow == Flow::kOpen) {
    const bool written = co_await sink.write(chunks.take(source.pending()));
    if (!written) co_return Flow::kSinkFailed;
    if (chunks.done()) break;
    flow = co_await source.fill();
  }
  co_return flow;
}

std::string without_cookies(const std::string& head) {
  std::string kept;
  for (const std::string& line : split(head, "\r\n")) {
    if (!lowercase(line).starts_with("set-cookie:")) kept += line + "\r\n";
  }
  return kept;
}

/// Returns why `requests` refuses the request, or "". It may read the body, which stays pending.
Task<std::string> judge_request(Stream& client, http::Request& request, const Destination& server,
                                const ProxyConfig& config) {
  const RequestLimits limits(config.credentials, server);
  const Destination site = request.target.destination.value_or(server);
  // Outside a tunnel, the server is the one that the request names.
  if (request.in_tunnel && !is_same_server(site, server) &&
      (limits.is_limited() || RequestLimits(config.credentials, site).is_limited())) {
    co_return "it names another site than its connection does";
  }
  if (!limits.is_limited()) co_return "";
  std::string fault = limits.judge_head(request);
  if (!fault.empty() || !RequestLimits::has_form(request)) co_return fault;

  const Body body = request.body;
  const bool is_encoded = lowercase(request.fields).find("content-encoding:") != std::string::npos;
  if (body.kind != Body::Kind::kSized || body.size > RequestLimits::kLargestForm || is_encoded) {
    co_return "its form is chunked, compressed or over 1 MiB, and so cannot be checked";
  }
  const auto whole_form = [body](const std::string& input) {
    return input.size() < body.size ? std::nullopt : std::optional(input.substr(0, body.size));
  };
  const std::string form = co_await client.expect(whole_form, config.handshake_timeout);
  co_return RequestLimits::judge_form(form);
}

/// The two directions run at once, since a server may answer before it has read the body:
/// with "100 Continue", with an error, or with a stream of its own.
class Exchange {
 public:
  Exchange(Stream& client, const http::Request& request, Route& route, ProxyContext shared,
           const Substitution& credentials)
      : client_(client),
        server_(route.server),
        upstream_(route.upstream),
        request_(request),
        pipes_(shared.pipes),
        filter_(shared.filter),
        credentials_(credentials),
        is_limited_(RequestLimits(shared.config.credentials, route.destination).is_limited()),
        sent_(request.body.kind == Body::Kind::kSized && request.body.size == 0) {}

  Task<bool> run() {
    co_await server_.write(http::request_head(request_, upstream_));
    try {
      co_await together(send_body(), return_response(), client_, server_);
    } catch (const RequestError&) {
      if (!answered_) throw;
      co_return false;
    }
    client_.resume();
    server_.resume();
    if (upgraded_) co_await join_streams(client_, server_, pipes_);
    co_return reusable_;
  }

 private:
  Task<> send_body() {
    // Some servers take a trailer's fields for headers, and those have been judged already.
    const auto unless_limited = [this](const std::string& lines) {
      return is_limited_ ? "" : lines;
    };
    Flow flow = co_await copy_body(client_, server_, request_.body, pipes_, unless_limited);
    sent_ = flow == Flow::kOpen;
    // Notice a client that disconnects. A further request stays unread until it has been checked.
    if (sent_ && !upgraded_ && client_.pending().empty()) flow = co_await client_.fill();
    if (flow == Flow::kEnded) co_await server_.half_close();
    if (flow == Flow::kSourceFailed) server_.interrupt();
  }

  Task<> return_response() {
    http::Response response = co_await read_response();
    while (response.status < 200 && response.status != 101) {
      // An HTTP/1.0 client would take it for the final one (RFC 9110, 15.2).
      if (request_.version != "HTTP/1.0") co_await client_.write(http::response_head(response));
      response = co_await read_response();
    }
    if (response.status == 101 && !request_.upgrade) throw bad_gateway("it upgraded unasked");
    if (response.status == 407 && upstream_ != nullptr) {
      filter_.report_failure({.destination = *request_.target.destination, .protocol = "http"},
                             upstream_refusal(response.status));
      throw bad_gateway(upstream_refusal(response.status));
    }
    upgraded_ = response.status == 101;
    response.keep_alive = can_go_on_after(response);
    answered_ = true;
    co_await client_.write(http::response_head(response));
    const auto hide_values = [this](std::string lines) {
      return credentials_.hide_values(std::move(lines), request_.fields);
    };
    const Flow flow = co_await copy_body(server_, client_, response.body, pipes_, hide_values);
    reusable_ = response.keep_alive && flow == Flow::kOpen;
    // Anyone on the way can end a connection, so only close_notify shows that a body is whole.
    const bool is_cut_short = flow == Flow::kEnded &&
                              response.body.kind == Body::Kind::kUntilClose &&
                              server_.lacks_close_notify();
    if (is_cut_short || (flow == Flow::kSourceFailed && server_.broken())) client_.reset();
    // An upgrade takes effect after the body. Otherwise the rest of the body is not wanted.
    if (sent_ || !upgraded_) {
      client_.interrupt();
      server_.interrupt();
    }
  }

  Task<http::Response> read_response() {
    const auto parse = [this](std::string& input) {
      return http::take_response(input, request_.method);
    };
    std::optional<http::Response> response;
    try {
      response = co_await server_.read(parse);
    } catch (const RequestError& error) {
      throw bad_gateway(error.message);
    }
    if (!response) throw bad_gateway("the connection was closed");
    response->head = credentials_.hide_values(response->head, request_.fields);
    // The client would send a cookie back, and be refused for that.
    if (is_limited_) response->head = without_cookies(response->head);
    co_return std::move(*response);
  }

  [[nodiscard]] bool can_go_on_after(const http::Response& response) const {
    if (!request_.keep_alive || !sent_ || upgraded_) return false;
    // Outside a tunnel, each request has a connection of its own to its server.
    if (request_.in_tunnel && !response.keep_alive) return false;
    return response.body.kind != Body::Kind::kUntilClose;
  }

  [[nodiscard]] RequestError bad_gateway(const std::string& why) const {
    return {RequestError::Kind::kUnreachable,
            "no response from " + to_string(*request_.target.destination) + ": " + why};
  }

  Stream& client_;
  Stream& server_;
  const Upstream* upstream_;
  const http::Request& request_;
  PipePool& pipes_;
  HostFilter& filter_;
  const Substitution& credentials_;
  bool is_limited_;
  bool sent_;
  bool answered_ = false;
  bool upgraded_ = false;
  bool reusable_ = false;
};

class Tunnel {
 public:
  Tunnel(Stream& client, Route& route, ProxyContext shared)
      : client_(client),
        server_(route.server),
        route_(route),
        shared_(shared),
        timeout_(shared.config.handshake_timeout),
        credentials_(shared.config.credentials, route.destination) {}

  Task<> run() {
    if (!credentials_.empty()) co_await await_either(client_, server_);
    const bool may_be_http =
        !credentials_.empty() && !client_.pending().empty() && server_.pending().empty();
    if (may_be_http) co_await check_hello();

    if (may_be_http && is_tls_for_destination()) {
      co_await intercept_tls();
    } else if (may_be_http && is_plain_http_on_loopback()) {
      co_await pass_requests();
    } else if (is_limited(route_.destination)) {
      // Bytes that pass unread could be any request.
      if (!client_.pending().empty() || !server_.pending().empty()) {
        report("its credential has `requests`, so it takes only HTTPS under its own name");
      }
      client_.reset();
    } else {
      // The server's bytes flow at once, since in some protocols it speaks first.
      co_await together(check_hello_and_pump(), pump(server_, client_, shared_.pipes), client_,
                        server_);
    }
  }

 private:
  /// No byte reaches the server until the first ones are known not to name a refused host.
  Task<> check_hello_and_pump() {
    const bool has_data = co_await client_.await_data();
    if (has_data && !hello_) co_await check_hello();
    co_await pump(client_, server_, shared_.pipes);
  }

  Task<> check_hello() {
    try {
      hello_ = co_await client_.expect(read_hello, timeout_);
    } catch (const RequestError& error) {
      report(error.message);
      throw;
    }
    if (!hello_->server_name) co_return;
    const std::string& name = *hello_->server_name;
    const std::optional<Destination> named = on_same_port(name);
    shared_.filter.check_host({.text = name, .destination = named}, "tls");
    if (named == route_.destination || !is_limited(*named)) co_return;
    const char* reason = "its TLS hello names another host, whose credential has `requests`";
    report(reason);
    throw RequestError(RequestError::Kind::kForbidden, reason);
  }

  [[nodiscard]] bool is_limited(const Destination& server) const {
    return RequestLimits(shared_.config.credentials, server).is_limited();
  }

  void report(const std::string& reason) {
    shared_.filter.report_failure({.destination = route_.destination, .protocol = "tls"}, reason);
  }

  [[nodiscard]] std::optional<Destination> on_same_port(const std::string& host) const {
    return parse_destination(host, route_.destination.port);
  }

  [[nodiscard]] bool is_tls_for_destination() const {
    if (!hello_->is_tls) return false;
    return !hello_->server_name || on_same_port(*hello_->server_name) == route_.destination;
  }

  /// A credential is sent unencrypted only if it stays on this machine.
  [[nodiscard]] bool is_plain_http_on_loopback() const {
    return route_.stays_on_loopback && http::starts_like_request(client_.pending());
  }

  Task<> intercept_tls() {
    try {
      co_await handshake_and_pass_requests();
    } catch (const Error& error) {
      report(error.message);
    }
  }

  Task<> handshake_and_pass_requests() {
    const Destination& destination = route_.destination;
    TlsSession outward = shared_.tls.client_of(destination, server_.executor());
    const std::string tls_failure = co_await server_.start_tls(std::move(outward), timeout_);
    if (server_.was_asked_for_certificate()) {
      report("the server asks for a client certificate, which cannot pass to a credential's host");
    }
    if (!tls_failure.empty()) {
      // The client's handshake still goes ahead, since only HTTP can tell it why.
      unverified_.emplace(
          RequestError::Kind::kUnreachable,
          "cannot verify " + to_string(destination) + ": " + tls_failure,
          "if it has an authority of its own, name that in SSL_CERT_FILE outside sbx");
      report(unverified_->message);
    }
    if (hello_->rules_out_http1) report(kOnlyHttp1);
    TlsSession inward = shared_.tls.server_for(destination, client_.executor());
    const std::string failure = co_await client_.start_tls(std::move(inward), timeout_);
    if (failure.empty()) {
      co_await pass_requests();
    } else {
      report(
          "the client did not accept this run's certificate authority, which is in "
          "$SSL_CERT_FILE: " +
          failure);
    }
  }

  /// The two connections last equally long, so a client that reuses its own reuses the server's.
  Task<> pass_requests() {
    std::string final_reply;
    bool reused = false;
    try {
      for (bool more = true; more; reused = true) {
        more = co_await await_request();
        if (more) more = co_await pass_request();
      }
    } catch (const RequestError& error) {
      // A server may close an idle connection just as a request comes. Clients try again if their
      // own is closed, and not if it brings an error.
      const bool closed_while_idle = reused && error.kind == RequestError::Kind::kUnreachable;
      if (!closed_while_idle) final_reply = http::error_response(error);
    }
    co_await client_.close_gracefully(std::move(final_reply));
  }

  /// Returns false if either side has closed, or the server has sent bytes without a request.
  Task<bool> await_request() {
    if (unverified_) {
      const bool has_data = co_await client_.await_data();
      co_return has_data;
    }
    // Some clients end a body with a stray line break, which starts no request.
    client_.pending().erase(0, client_.pending().find_first_not_of("\r\n"));
    co_await await_either(client_, server_);
    co_return !client_.pending().empty() && server_.pending().empty();
  }

  Task<bool> pass_request() {
    if (client_.pending().starts_with("PRI * HTTP/2")) report(kOnlyHttp1);
    const auto parse = [this](std::string& input) {
      return http::take_tunnelled_request(input, route_.destination);
    };
    const http::Request request = co_await client_.expect(parse, timeout_);
    if (unverified_) throw RequestError(*unverified_);
    // A server with several sites picks one by the Host header. A site other than the tunnel's must
    // be allowed too, and gets no credential.
    const std::optional<Destination>& site = request.target.destination;
    const bool is_for_destination = site && is_same_server(*site, route_.destination);
    if (!is_for_destination) shared_.filter.check_host(request.target, "tls");
    const Substitution credentials = is_for_destination ? credentials_ : Substitution();
    const bool reusable = co_await run_exchange(client_, request, route_, shared_, credentials);
    co_return reusable;
  }

  Stream& client_;
  Stream& server_;
  Route& route_;
  ProxyContext shared_;
  Duration timeout_;
  Substitution credentials_;
  std::optional<Hello> hello_;
  std::optional<RequestError> unverified_;  ///< If set, nothing is sent to the server.
};

}  // namespace

Task<bool> run_exchange(Stream& client, http::Request request, Route& route, ProxyContext shared,
                        const Substitution& credentials) {
  constexpr size_t kLongestQuoted = 200;
  const Attempt attempt{.destination = route.destination, .protocol = "credential"};
  const std::string fault =
      co_await judge_request(client, request, route.destination, shared.config);
  if (!fault.empty()) {
    const std::string asked = request.method + " " + request.path.substr(0, request.path.find('?'));
    const std::string reason = quote(asked.substr(0, kLongestQuoted)) + " is refused: " + fault;
    shared.filter.report_failure(attempt, reason);
    throw RequestError(RequestError::Kind::kForbidden, reason);
  }
  if (const std::string reason = credentials.why_withheld(request.fields); !reason.empty()) {
    shared.filter.report_failure(attempt, reason);
  }
  // A server answers TRACE with the request's headers.
  if (lowercase(request.method) != "trace") {
    request.fields = credentials.insert_values(request.fields);
  }
  Exchange state(client, request, route, shared, credentials);
  const bool reusable = co_await state.run();
  co_return reusable;
}

Task<> run_tunnel(Stream& client, Route& route, ProxyContext shared) {
  Tunnel tunnel(client, route, shared);
  co_await tunnel.run();
}

}  // namespace sbx

#include "proxy/http_message.h"

#include <algorithm>
#include <array>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <charconv>
#include <limits>
#include <set>
#include <utility>

#include "base/text.h"

namespace sbx::http {
namespace {

namespace beast = boost::beast::http;
using Kind = RequestError::Kind;
using RequestParser = beast::request_parser<beast::empty_body>;
using ResponseParser = beast::response_parser<beast::empty_body>;

constexpr std::string_view kScheme = "http://";
constexpr std::uint16_t kDefaultPort = 80;
constexpr std::uint64_t kUnlimited = std::numeric_limits<std::uint64_t>::max();

std::string as_std_view(boost::beast::string_view text) { return {text.data(), text.size()}; }

std::string line(const std::string& name, const std::string& value) {
  return name + ": " + value + "\r\n";
}

/// A head that ends in bare line feeds is taken too, so that it is refused and not waited for.
std::optional<std::string> take_head(std::string& input) {
  const std::string_view start = std::string_view(input).substr(0, kLargestHead);
  const size_t blank = std::min(start.find("\n\r\n"), start.find("\n\n"));
  if (blank == std::string_view::npos) {
    if (input.size() < kLargestHead) return std::nullopt;
    throw RequestError(Kind::kTooLarge, "the headers are larger than the proxy's limit of 64 KiB");
  }
  std::string head(start.substr(0, start.find('\n', blank + 1) + 1));
  input.erase(0, head.size());
  return head;
}

template <typename Parser>
void parse_head(Parser& parser, const std::string& head) {
  parser.header_limit(2 * kLargestHead);
  parser.body_limit(kUnlimited);
  boost::beast::error_code error;
  const size_t used = parser.put(boost::asio::buffer(head), error);
  if (error || used != head.size() || !parser.is_header_done()) {
    throw RequestError(Kind::kMalformed, "the HTTP headers cannot be read: " + error.message());
  }
  // Readers disagree on where a body ends under any other use of Transfer-Encoding.
  const auto& message = parser.get();
  const size_t encodings = message.count(beast::field::transfer_encoding);
  if (encodings > 1 ||
      (encodings == 1 &&
       (lowercase(as_std_view(message[beast::field::transfer_encoding])) != "chunked" ||
        !parser.chunked() || message.count(beast::field::content_length) > 0 ||
        message.version() != 11))) {
    throw RequestError(Kind::kMalformed, "the length of the HTTP body is ambiguous");
  }
}

bool upgrades(const RequestParser& parser) {
  const auto& message = parser.get();
  return message.version() == 11 && parser.upgrade() && message.count(beast::field::upgrade) > 0;
}

bool upgrades(const ResponseParser& parser) { return parser.get().result_int() == 101; }

/// The fields that are about one connection, or that say where a message goes and ends.
std::set<std::string> connection_fields() {
  return {
      "connection",          "content-length",   "host", "keep-alive",        "proxy-authenticate",
      "proxy-authorization", "proxy-connection", "te",   "transfer-encoding", "upgrade"};
}

/// The header lines that are not about one connection, and the framing as it was understood.
template <typename Parser>
std::string fields_to_pass(const Parser& parser) {
  std::set<std::string> dropped = connection_fields();
  for (const auto& field : parser.get()) {
    if (field.name() != beast::field::connection) continue;
    for (const std::string& name : split(lowercase(as_std_view(field.value())), ", \t")) {
      dropped.insert(name);
    }
  }
  if (upgrades(parser)) dropped.erase("upgrade");
  std::string lines;
  for (const auto& field : parser.get()) {
    const std::string name = as_std_view(field.name_string());
    if (!dropped.contains(lowercase(name))) lines += line(name, as_std_view(field.value()));
  }
  // Some servers send trailers only to a client that asks for them.
  if (lowercase(as_std_view(parser.get()[beast::field::te])).find("trailers") !=
      std::string::npos) {
    lines += line("TE", "trailers");
  }
  if (parser.chunked()) return lines + line("Transfer-Encoding", "chunked");
  if (const auto size = parser.content_length()) {
    lines += line("Content-Length", std::to_string(*size));
  }
  return lines;
}

template <typename Parser>
Body body_of(const Parser& parser, Body::Kind unstated) {
  if (parser.chunked()) return {.kind = Body::Kind::kChunked};
  if (const auto size = parser.content_length()) return {.kind = Body::Kind::kSized, .size = *size};
  return {.kind = unstated};
}

/// In a URL or a Host header, an empty port is no port (RFC 9110, 4.2.3).
Target target_of(std::string authority, std::uint16_t default_port) {
  if (authority.ends_with(':')) authority.pop_back();
  return {.text = authority, .destination = parse_host_and_port(authority, default_port)};
}

/// Reads what follows the scheme.
void read_url(const std::string& url, std::uint16_t default_port, Request& request) {
  const std::string rest = url.substr(url.find("://") + 3);
  const std::string authority = rest.substr(0, rest.find_first_of("/?"));
  if (authority.find('@') != std::string_view::npos) {
    throw RequestError(Kind::kMalformed, "the URL holds a user name",
                       "send an Authorization header");
  }
  request.target = target_of(authority, default_port);
  request.path = rest.substr(authority.size());
  if (!request.path.starts_with('/')) request.path.insert(0, 1, '/');
}

/// All but the target. `path` is left as it was written, which may be a whole URL.
std::optional<Request> take_any_request(std::string& input, RequestParser& parser) {
  input.erase(0, input.find_first_not_of("\r\n"));
  if (!input.empty() && input[0] < ' ' && input[0] >= 0) {
    throw RequestError(Kind::kMalformed, "the proxy speaks only HTTP and SOCKS5");
  }
  const std::optional<std::string> head = take_head(input);
  if (!head) return std::nullopt;
  parse_head(parser, *head);
  const auto& message = parser.get();
  const bool modern = message.version() == 11;
  const std::string method = as_std_view(message.method_string());
  // Some servers ignore a method's case, so no spelling of this one may pass as a plain request.
  return Request{.method = lowercase(method) == "connect" ? "CONNECT" : method,
                 .path = as_std_view(message.target()),
                 .version = modern ? "HTTP/1.1" : "HTTP/1.0",
                 .fields = fields_to_pass(parser),
                 .authorization = as_std_view(message[beast::field::proxy_authorization]),
                 .body = body_of(parser, Body::Kind::kSized),
                 .keep_alive = modern && parser.keep_alive(),
                 .upgrade = upgrades(parser)};
}

/// A proxy must remove the spaces before the colon of a response's header (RFC 9112, 5.1).
std::string without_spaces_after_names(const std::string& head) {
  size_t start = head.find('\n') + 1;
  std::string clean = head.substr(0, start);
  while (start < head.size()) {
    std::string text = head.substr(start, head.find('\n', start) + 1 - start);
    start += text.size();
    const size_t name_end = text.find_first_of(" \t:");
    const size_t colon = text.find_first_not_of(" \t", name_end);
    if (name_end > 0 && colon != std::string::npos && text[colon] == ':') {
      text.erase(name_end, colon - name_end);
    }
    clean += text;
  }
  return clean;
}

std::optional<Response> take_one_response(std::string& input, std::string_view method) {
  std::optional<std::string> head = take_head(input);
  if (!head) return std::nullopt;
  // Some servers leave out the space before an empty reason, which Beast insists on.
  constexpr size_t kStatusEnd = std::string_view("HTTP/1.1 200").size();
  if (head->find('\r') == kStatusEnd) head->insert(kStatusEnd, 1, ' ');
  // A tunnel starts after the head, whatever that says of a body (RFC 9110, 9.3.6).
  const bool opens_tunnel = method == "CONNECT" && head->find(" 2") == kStatusEnd - 4;
  if (opens_tunnel) head = head->substr(0, head->find('\n')) + "\n\r\n";
  ResponseParser parser;
  parse_head(parser, without_spaces_after_names(*head));

  const unsigned status = parser.get().result_int();
  if (status < 100) throw RequestError(Kind::kMalformed, "the HTTP status is not valid");
  const bool bodiless = method == "HEAD" || status < 200 || status == 204 || status == 304;
  return Response{.status = status,
                  .head = "HTTP/1.1 " + std::to_string(status) + " " +
                          as_std_view(parser.get().reason()) + "\r\n" + fields_to_pass(parser),
                  .body = bodiless ? Body() : body_of(parser, Body::Kind::kUntilClose),
                  .keep_alive = parser.keep_alive()};
}

beast::status status_for(Kind kind) {
  switch (kind) {
    case Kind::kMalformed:
      return beast::status::bad_request;
    case Kind::kForbidden:
      return beast::status::forbidden;
    case Kind::kUnauthorised:
      return beast::status::proxy_authentication_required;
    case Kind::kTimedOut:
      return beast::status::request_timeout;
    case Kind::kTooLarge:
      return beast::status::request_header_fields_too_large;
    case Kind::kUnsupported:
    case Kind::kUnknownAddressType:
      return beast::status::not_implemented;
    case Kind::kBusy:
      return beast::status::service_unavailable;
    case Kind::kUnreachable:
    case Kind::kNothingListens:
      break;
  }
  return beast::status::bad_gateway;
}

std::string authorization_line(const Upstream* upstream) {
  if (upstream == nullptr || upstream->authorization.empty()) return {};
  return line("Proxy-Authorization", upstream->authorization);
}

}  // namespace

std::vector<HeaderField> fields_in(const std::string& lines) {
  std::vector<HeaderField> fields;
  for (const std::string& text : split(lines, "\r\n")) {
    const size_t end = text.find(": ");
    fields.push_back({.name = text.substr(0, end), .value = text.substr(end + 2)});
  }
  return fields;
}

std::optional<Request> take_request(std::string& input) {
  RequestParser parser;
  std::optional<Request> request = take_any_request(input, parser);
  if (!request) return std::nullopt;
  const std::string url = std::exchange(request->path, {});
  if (request->method == "CONNECT") {
    request->target = {.text = url, .destination = parse_host_and_port(url, 0)};
  } else if (lowercase(url).starts_with(kScheme)) {
    read_url(url, kDefaultPort, *request);
  } else {
    throw RequestError(
        url.find("://") == std::string_view::npos ? Kind::kMalformed : Kind::kUnsupported,
        "this is a proxy: it takes a whole http:// URL, or CONNECT for anything else");
  }
  return request;
}

std::optional<Request> take_tunnelled_request(std::string& input, const Destination& server) {
  RequestParser parser;
  std::optional<Request> request = take_any_request(input, parser);
  if (!request) return std::nullopt;
  request->in_tunnel = true;
  const std::string url = request->path;
  const bool is_path = url.starts_with('/') || url == "*";
  const bool is_url = !is_path && url.find("://") != std::string_view::npos;
  const size_t hosts = parser.get().count(beast::field::host);
  if (request->method == "CONNECT" || hosts > 1 || (!is_path && !is_url)) {
    throw RequestError(Kind::kMalformed, "the request does not name one host and one path");
  }
  if (is_url) {
    read_url(url, server.port, *request);
  } else if (hosts == 1) {
    request->target = target_of(as_std_view(parser.get()[beast::field::host]), server.port);
  } else {
    request->target = {.text = to_string(server), .destination = server};
  }
  return request;
}

bool starts_like_request(std::string_view input) {
  const size_t method_end = input.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ");
  return method_end != 0 && method_end != std::string_view::npos &&
         input.substr(method_end).starts_with(" /");
}

std::optional<Response> take_response(std::string& input, std::string_view method) {
  std::optional<Response> response = take_one_response(input, method);
  while (method == "CONNECT" && response && response->status < 200) {
    response = take_one_response(input, method);
  }
  return response;
}

std::string request_head(const Request& request, const Upstream* upstream) {
  const Destination& destination = *request.target.destination;
  std::string host = to_string(destination);
  if (destination.port == kDefaultPort) host.resize(host.rfind(':'));
  if (request.in_tunnel) host = request.target.text;  // A signature may cover its spelling.

  std::string connection = line("Connection", "close");
  if (request.in_tunnel && request.keep_alive) connection.clear();
  if (request.upgrade) connection = line("Connection", "Upgrade");

  const std::string origin = upstream != nullptr ? std::string(kScheme) + host : "";
  return request.method + " " + origin + request.path + " " + request.version + "\r\n" +
         line("Host", host) + request.fields + authorization_line(upstream) + connection + "\r\n";
}

std::string response_head(const Response& response) {
  if (response.status == 101) return response.head + line("Connection", "Upgrade") + "\r\n";
  if (response.status < 200 || response.keep_alive) return response.head + "\r\n";
  return response.head + line("Connection", "close") + "\r\n";
}

std::string connect_request(const Destination& destination, const Upstream& upstream) {
  return "CONNECT " + to_string(destination) + " HTTP/1.1\r\n" +
         line("Host", to_string(destination)) + authorization_line(&upstream) + "\r\n";
}

std::string error_response(const RequestError& error) {
  const auto status = static_cast<unsigned>(status_for(error.kind));
  std::string body = "sbx: " + printable(error.message) + "\n";
  if (!error.hint.empty()) body += "  fix: " + printable(error.hint) + "\n";
  std::string head = "HTTP/1.1 " + std::to_string(status) + " " +
                     as_std_view(beast::obsolete_reason(beast::int_to_status(status))) + "\r\n";
  if (error.kind == Kind::kUnauthorised) head += line("Proxy-Authenticate", "Basic realm=\"sbx\"");
  return head + line("Content-Type", "text/plain; charset=utf-8") +
         line("Content-Length", std::to_string(body.size())) + line("Connection", "close") +
         "\r\n" + body;
}

struct Rechunker::Parser : beast::response_parser<beast::string_body> {};

Rechunker::Rechunker(TrailerFilter filter)
    : parser_(std::make_unique<Parser>()), filter_(std::move(filter)) {
  // Beast reads chunks only after a head that announces them.
  parse_head(*parser_, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n");
}

Rechunker::~Rechunker() = default;

std::string Rechunker::take(std::string& input) {
  std::string_view rest = input;
  while (!rest.empty() && !done()) {
    const std::string_view piece = rest.substr(0, kLargestHead);
    boost::beast::error_code error;
    const size_t used = parser_->put(boost::asio::buffer(piece.data(), piece.size()), error);
    rest.remove_prefix(used);
    if (error == beast::error::need_more && (used > 0 || piece.size() < kLargestHead)) {
      if (used == 0) break;
    } else if (error) {
      throw RequestError(Kind::kMalformed, "the chunked HTTP body cannot be read");
    }
  }
  input.erase(0, input.size() - rest.size());

  std::string chunks;
  if (const std::string data = std::exchange(parser_->get().body(), {}); !data.empty()) {
    std::array<char, 16> size{};
    chunks.assign(size.data(), std::to_chars(size.data(), &size.back(), data.size(), 16).ptr);
    chunks.append("\r\n").append(data).append("\r\n");
  }
  if (!done()) return chunks;
  // Beast adds the trailer's fields to those of the head.
  std::string trailer;
  for (const auto& field : parser_->get()) {
    const std::string name = as_std_view(field.name_string());
    if (connection_fields().contains(lowercase(name))) continue;
    trailer += line(name, as_std_view(field.value()));
  }
  return chunks + "0\r\n" + filter_(std::move(trailer)) + "\r\n";
}

bool Rechunker::done() const { return parser_->is_done(); }

}  // namespace sbx::http

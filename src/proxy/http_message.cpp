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
using Kind = Rejection::Kind;

constexpr std::string_view kScheme = "http://";
constexpr std::uint16_t kDefaultPort = 80;
constexpr size_t kNowhere = std::string_view::npos;
constexpr std::uint64_t kUnlimited = std::numeric_limits<std::uint64_t>::max();

std::string text_of(boost::beast::string_view text) { return {text.data(), text.size()}; }

std::string line(const std::string& name, const std::string& value) {
  return name + ": " + value + "\r\n";
}

/// A head that ends in bare line feeds is taken too, so that it is refused and not waited for.
std::optional<std::string> take_head(std::string& input) {
  const std::string_view start = std::string_view(input).substr(0, kLargestHead);
  const size_t blank = std::min(start.find("\n\r\n"), start.find("\n\n"));
  if (blank == kNowhere) {
    if (input.size() < kLargestHead) return std::nullopt;
    throw Rejection(Kind::kTooLarge, "the headers are larger than the proxy's limit of 64 KiB");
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
    throw Rejection(Kind::kMalformed, "the HTTP headers cannot be read: " + error.message());
  }
  // Readers disagree on where a body ends under any other use of Transfer-Encoding.
  const auto& message = parser.get();
  const size_t encodings = message.count(beast::field::transfer_encoding);
  if (encodings > 1 ||
      (encodings == 1 &&
       (lowercase(text_of(message[beast::field::transfer_encoding])) != "chunked" ||
        !parser.chunked() || message.count(beast::field::content_length) > 0 ||
        message.version() != 11))) {
    throw Rejection(Kind::kMalformed, "the length of the HTTP body is ambiguous");
  }
}

/// The header lines that are not about one connection, and the framing as it was understood.
template <typename Parser>
std::string fields_to_pass(const Parser& parser, bool upgrade) {
  std::set<std::string> dropped{"connection",
                                "content-length",
                                "host",
                                "keep-alive",
                                "proxy-authenticate",
                                "proxy-authorization",
                                "proxy-connection",
                                "te",
                                "trailer",
                                "transfer-encoding",
                                "upgrade"};
  for (const auto& field : parser.get()) {
    if (field.name() != beast::field::connection) continue;
    for (const std::string& name : split(lowercase(text_of(field.value())), ", \t")) {
      dropped.insert(name);
    }
  }
  if (upgrade) dropped.erase("upgrade");
  std::string lines;
  for (const auto& field : parser.get()) {
    const std::string name = text_of(field.name_string());
    if (!dropped.contains(lowercase(name))) lines += line(name, text_of(field.value()));
  }
  if (parser.chunked()) return lines + line("Transfer-Encoding", "chunked");
  if (const auto size = parser.content_length()) {
    lines += line("Content-Length", std::to_string(*size));
  }
  return lines;
}

template <typename Parser>
Body body_of(const Parser& parser, Body::Kind unstated) {
  if (parser.chunked()) return {Body::Kind::kChunked};
  if (const auto size = parser.content_length()) return {Body::Kind::kSized, *size};
  return {unstated};
}

void read_url(const std::string& url, Request& request) {
  if (lowercase(url.substr(0, kScheme.size())) != kScheme) {
    throw Rejection(url.find("://") == kNowhere ? Kind::kMalformed : Kind::kUnsupported,
                    "this is a proxy: it takes a whole http:// URL, or CONNECT for anything else");
  }
  const size_t end = std::min(url.find_first_of("/?", kScheme.size()), url.size());
  const std::string authority = url.substr(kScheme.size(), end - kScheme.size());
  if (authority.find('@') != kNowhere) {
    throw Rejection(Kind::kMalformed, "the URL holds a user name", "send an Authorization header");
  }
  request.target = {authority, parse_authority(authority, kDefaultPort)};
  request.path = url.substr(end);
  if (!request.path.starts_with('/')) request.path.insert(0, 1, '/');
}

std::string authorization_line(const Upstream* upstream) {
  if (upstream == nullptr || upstream->authorization.empty()) return {};
  return line("Proxy-Authorization", upstream->authorization);
}

}  // namespace

std::optional<Request> take_request(std::string& input) {
  input.erase(0, input.find_first_not_of("\r\n"));
  if (!input.empty() && input[0] < ' ' && input[0] >= 0) {
    throw Rejection(Kind::kMalformed, "the proxy speaks only HTTP and SOCKS5");
  }
  const std::optional<std::string> head = take_head(input);
  if (!head) return std::nullopt;
  beast::request_parser<beast::empty_body> parser;
  parse_head(parser, *head);
  const auto& message = parser.get();

  Request request;
  request.method = text_of(message.method_string());
  const std::string target = text_of(message.target());
  // Some servers ignore a method's case, so no spelling of this one may pass as a plain request.
  if (lowercase(request.method) == "connect") {
    request.method = "CONNECT";
    request.target = {target, parse_authority(target, 0)};
  } else {
    read_url(target, request);
  }
  const bool modern = message.version() == 11;
  request.version = modern ? "HTTP/1.1" : "HTTP/1.0";
  request.keep_alive = modern && parser.keep_alive();
  request.upgrade = modern && parser.upgrade() && message.count(beast::field::upgrade) > 0;
  request.fields = fields_to_pass(parser, request.upgrade);
  request.authorization = text_of(message[beast::field::proxy_authorization]);
  request.body = body_of(parser, Body::Kind::kSized);
  return request;
}

std::optional<Response> take_response(std::string& input, std::string_view method) {
  std::optional<std::string> head = take_head(input);
  if (!head) return std::nullopt;
  // Some servers leave out the space before an empty reason, which Beast insists on.
  constexpr size_t kStatusEnd = std::string_view("HTTP/1.1 200").size();
  if (head->find('\r') == kStatusEnd) head->insert(kStatusEnd, 1, ' ');
  beast::response_parser<beast::empty_body> parser;
  parse_head(parser, *head);

  Response response;
  response.status = parser.get().result_int();
  if (response.status < 100) throw Rejection(Kind::kMalformed, "the HTTP status is not valid");
  response.head = "HTTP/1.1 " + std::to_string(response.status) + " " +
                  text_of(parser.get().reason()) + "\r\n" +
                  fields_to_pass(parser, response.status == 101);
  const bool bodiless =
      method == "HEAD" || response.status < 200 || response.status == 204 || response.status == 304;
  if (!bodiless) response.body = body_of(parser, Body::Kind::kUntilClose);
  return response;
}

std::string request_head(const Request& request, const Upstream* upstream) {
  const Destination& destination = *request.target.destination;
  std::string host = to_string(destination);
  if (destination.port == kDefaultPort) host.resize(host.rfind(':'));
  const std::string origin = upstream != nullptr ? std::string(kScheme) + host : "";
  return request.method + " " + origin + request.path + " " + request.version + "\r\n" +
         line("Host", host) + request.fields + authorization_line(upstream) +
         line("Connection", request.upgrade ? "Upgrade" : "close") + "\r\n";
}

std::string response_head(const Response& response, bool keep_alive) {
  if (response.status == 101) return response.head + line("Connection", "Upgrade") + "\r\n";
  if (response.status < 200 || keep_alive) return response.head + "\r\n";
  return response.head + line("Connection", "close") + "\r\n";
}

std::string connect_request(const Destination& destination, const Upstream& upstream) {
  return "CONNECT " + to_string(destination) + " HTTP/1.1\r\n" +
         line("Host", to_string(destination)) + authorization_line(&upstream) + "\r\n";
}

std::string refusal_response(const Rejection& refusal) {
  const auto status = static_cast<unsigned>(refusal.kind);
  std::string body = "sbx: " + printable(refusal.message) + "\n";
  if (!refusal.hint.empty()) body += "  fix: " + printable(refusal.hint) + "\n";
  std::string head = "HTTP/1.1 " + std::to_string(status) + " " +
                     text_of(beast::obsolete_reason(beast::int_to_status(status))) + "\r\n";
  if (refusal.kind == Kind::kUnauthorised)
    head += line("Proxy-Authenticate", "Basic realm=\"sbx\"");
  return head + line("Content-Type", "text/plain; charset=utf-8") +
         line("Content-Length", std::to_string(body.size())) + line("Connection", "close") +
         "\r\n" + body;
}

struct Rechunker::Parser : beast::response_parser<beast::string_body> {};

Rechunker::Rechunker() : parser_(std::make_unique<Parser>()) {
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
      throw Rejection(Kind::kMalformed, "the chunked HTTP body cannot be read");
    }
  }
  input.erase(0, input.size() - rest.size());

  std::string chunks;
  if (const std::string data = std::exchange(parser_->get().body(), {}); !data.empty()) {
    std::array<char, 16> size{};
    chunks.assign(size.data(), std::to_chars(size.data(), &size.back(), data.size(), 16).ptr);
    chunks.append("\r\n").append(data).append("\r\n");
  }
  if (done()) chunks += "0\r\n\r\n";
  return chunks;
}

bool Rechunker::done() const { return parser_->is_done(); }

}  // namespace sbx::http

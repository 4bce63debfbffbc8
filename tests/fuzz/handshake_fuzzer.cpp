// Feeds one input to every parser that reads the network. Beyond crashes, it checks that how the
// bytes are split changes nothing, and that what the proxy passes on reads back the same.

#include <cstdint>
#include <stdexcept>

#include "proxy/http_message.h"
#include "proxy/socks.h"
#include "proxy/tls.h"

namespace {

using namespace sbx;

void require(bool condition, const char* property) {
  if (!condition) throw std::logic_error(property);
}

template <typename Parse>
auto unless_refused(Parse parse, std::string& input) -> decltype(parse(input)) {
  try {
    return parse(input);
  } catch (const RequestError& error) {
    std::string reply = http::error_response(error);
    const auto response = http::take_response(reply, "GET");
    require(response && response->body.size == reply.size(), "a refusal is one response");
    return std::nullopt;
  }
}

void check_target(const Target& target) {
  if (!target.destination) return;
  const std::string text = to_string(*target.destination);
  const auto again = parse_host_and_port(text, 0);
  require(again && to_string(*again) == text, "a destination has one spelling");
}

void check_chunks(std::string input) {
  const auto rechunk = [](std::string& bytes) -> std::optional<std::string> {
    http::Rechunker chunks;
    std::string half = bytes.substr(0, bytes.size() / 2);
    std::string output = chunks.take(half);
    bytes.replace(0, bytes.size() / 2, half);
    if (!chunks.done()) output += chunks.take(bytes);
    return chunks.done() ? std::optional(output) : std::nullopt;
  };
  if (auto passed = unless_refused(rechunk, input)) {
    require(rechunk(*passed) && passed->empty(), "passed chunks are one whole body");
  }
}

void check_request(std::string input) {
  const auto request = unless_refused(http::take_request, input);
  if (!request) return;
  check_target(request->target);
  if (request->body.kind == http::Body::Kind::kChunked) check_chunks(input);
  if (!request->target.destination || request->method == "CONNECT") return;
  const Upstream upstream;
  std::string head = http::request_head(*request, &upstream);
  if (head.size() > http::kLargestHead) return;
  const auto again = http::take_request(head);
  require(again && head.empty(), "a passed head is one request");
  require(to_string(again->target.destination.value()) == to_string(*request->target.destination),
          "a passed request has the decided host");
  require(again->body.kind == request->body.kind && again->body.size == request->body.size,
          "a passed request has the same body");
  require(again->authorization.empty(), "the proxy's password is not passed on");
}

void check_tunnelled_request(std::string input) {
  const Destination server{.host = "ok.test", .port = 443};
  const auto parse = [&](std::string& bytes) {
    return http::take_tunnelled_request(bytes, server);
  };
  const auto request = unless_refused(parse, input);
  if (!request || !request->target.destination) return;
  std::string head = http::request_head(*request, nullptr);
  if (head.size() > http::kLargestHead) return;
  const auto again = parse(head);
  require(again && head.empty() && again->target.destination == request->target.destination,
          "a request in a tunnel is passed on with the host that was read");
}

void check_response(std::string input) {
  const auto parse = [](std::string& bytes) { return http::take_response(bytes, "GET"); };
  const auto response = unless_refused(parse, input);
  if (!response) return;
  if (response->body.kind == http::Body::Kind::kChunked) check_chunks(input);
  std::string head = http::response_head(*response);
  if (head.size() > http::kLargestHead) return;
  const auto again = parse(head);
  require(again && head.empty() && again->body.kind == response->body.kind &&
              again->body.size == response->body.size,
          "a passed response has the same body");
}

void check_socks(std::string input) {
  const auto offer = unless_refused(socks::take_greeting, input);
  if (!offer || (offer->password && !unless_refused(socks::take_login, input))) return;
  if (const auto target = unless_refused(socks::take_request, input)) check_target(*target);
}

void check_hello(std::string input) {
  std::string start =
      input.substr(0, input.empty() ? 0 : (input.back() & 0xFF) * input.size() / 256);
  const auto early = unless_refused(read_hello, start);
  const auto whole = unless_refused(read_hello, input);
  require(!early || (whole && whole->server_name == early->server_name),
          "later bytes do not change a hello's name");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  const std::string input(reinterpret_cast<const char*>(data), size);
  check_request(input);
  check_tunnelled_request(input);
  check_response(input);
  check_socks(input);
  check_hello(input);
  return 0;
}

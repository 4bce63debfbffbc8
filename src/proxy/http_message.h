#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "proxy/protocol.h"
#include "proxy/upstream.h"

/// No message is passed on as it came. Its head and its framing are written anew from what was
/// parsed, so that the next reader cannot find another host or a second request in it.
namespace sbx::http {

inline constexpr size_t kLargestHead = 64 << 10;
inline constexpr std::string_view kTunnelOpen = "HTTP/1.1 200 Connection established\r\n\r\n";

/// The method by which `sbx explain` asks what the policy says of a host. The reply is a 200 or a
/// 403, with a line for the reason, and one for the entry that network.allow lacks.
inline constexpr std::string_view kExplainMethod = "SBX-EXPLAIN";

struct Body {
  enum class Kind { kSized, kChunked, kUntilClose };

  Kind kind = Kind::kSized;
  std::uint64_t size = 0;
};

struct HeaderField {
  std::string name;
  std::string value;
};

/// Of header lines as the proxy wrote them.
std::vector<HeaderField> fields_in(const std::string& lines);

struct Request {
  std::string method;
  Target target;
  std::string path;
  std::string version;
  std::string fields;         ///< The header lines to pass on.
  std::string authorization;  ///< For this proxy. Never among `fields`.
  Body body;
  bool keep_alive = false;
  bool upgrade = false;
  /// It was written to the server, not to a proxy, and its connection is the client's alone.
  bool in_tunnel = false;
};

struct Response {
  unsigned status = 0;
  std::string head;  ///< The status line and the header lines to pass on.
  Body body;
  bool keep_alive = false;
};

/// A request to the proxy.
std::optional<Request> take_request(std::string& input);

/// A request inside a tunnel to `server`. Its target is what its URL or its Host header names.
std::optional<Request> take_tunnelled_request(std::string& input, const Destination& server);

/// Whether a client's first bytes are those of a request to a server.
bool starts_like_request(std::string_view input);

/// The head of the response to a request with this `method`. For CONNECT, of the final one.
std::optional<Response> take_response(std::string& input, std::string_view method);

/// The head for the server, or for `upstream` if there is one. The target must be valid.
std::string request_head(const Request& request, const Upstream* upstream);

/// It says that the connection will close, unless the response has `keep_alive`.
std::string response_head(const Response& response);
std::string connect_request(const Destination& destination, const Upstream& upstream);
std::string error_response(const RequestError& error);

/// Decodes one chunked body and encodes it again, without chunk extensions.
class Rechunker {
 public:
  /// Takes the trailer's lines, and returns those to send.
  using TrailerFilter = std::function<std::string(std::string lines)>;

  explicit Rechunker(TrailerFilter filter = std::identity());
  ~Rechunker();

  /// Returns what can be sent so far.
  std::string take(std::string& input);
  [[nodiscard]] bool done() const;

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
  TrailerFilter filter_;
};

}  // namespace sbx::http

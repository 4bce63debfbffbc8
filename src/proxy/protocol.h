#pragma once

#include <cstddef>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "net/host.h"

namespace sbx {

// What the parsers of HTTP, SOCKS, TLS and DNS share. A parser does no input or output, and is
// called with all the bytes that have come so far. It returns nothing while it needs more, and
// throws a RequestError for bad input. One named take_… also removes what it has read.

/// A destination as a client named it.
struct Target {
  std::string text;
  std::optional<Destination> destination;  ///< None if `text` is not a host and a port.
};

/// Why the proxy will not serve a request. The client is told in its own protocol.
struct RequestError : std::exception {
  enum class Kind {
    kMalformed,
    kForbidden,
    kUnauthorised,
    kTimedOut,
    kTooLarge,
    kUnsupported,
    kUnknownAddressType,
    kUnreachable,
    kNothingListens,
    kBusy,
  };

  RequestError(Kind why, std::string cause, std::string fix = {})
      : kind(why), message(std::move(cause)), hint(std::move(fix)) {}

  [[nodiscard]] const char* what() const noexcept override { return message.c_str(); }

  Kind kind;
  std::string message;
  std::string hint;
};

/// Reads a binary message's fields in order. Past the end it yields empty fields and zeros, and
/// remembers that it ran short, so a parser needs one check and never an index.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view bytes(size_t count) {
    const bool fits = count <= rest_.size();
    const std::string_view field = rest_.substr(0, fits ? count : 0);
    rest_.remove_prefix(fits ? count : rest_.size());
    ran_short_ = ran_short_ || !fits;
    return field;
  }

  /// Big-endian, `width` bytes wide.
  size_t number(size_t width) {
    size_t value = 0;
    for (const char byte : bytes(width)) value = value << 8 | static_cast<unsigned char>(byte);
    return value;
  }

  /// A field that starts with its own length, `width` bytes wide.
  std::string_view counted(size_t width) { return bytes(number(width)); }

  [[nodiscard]] bool ran_short() const { return ran_short_; }
  [[nodiscard]] size_t left() const { return rest_.size(); }

 private:
  std::string_view rest_;
  bool ran_short_ = false;
};

}  // namespace sbx

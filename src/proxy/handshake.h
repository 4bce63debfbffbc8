#pragma once

#include <exception>
#include <optional>
#include <string>
#include <utility>

#include "net/host.h"

/// What the protocols' parsers share. Each is pure, and is called with all the bytes that have
/// come so far. It returns nothing while it needs more, and throws a Rejection for bad input. One
/// named take_… also removes what it has read.
namespace sbx {

/// A destination as a client named it.
struct Target {
  std::string text;
  std::optional<Destination> destination;  ///< None if `text` is not a host and a port.
};

/// Ends one client's request, with an answer in that client's protocol.
struct Rejection : std::exception {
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

  Rejection(Kind why, std::string cause, std::string fix = {})
      : kind(why), message(std::move(cause)), hint(std::move(fix)) {}

  [[nodiscard]] const char* what() const noexcept override { return message.c_str(); }

  Kind kind;
  std::string message;
  std::string hint;
};

}  // namespace sbx

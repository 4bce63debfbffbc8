#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "net/host.h"
#include "net/request_pattern.h"

namespace sbx {

// Secrets on the network: how HTTP and URLs encode them, and the credentials that the proxy adds.

/// The user name that goes with the proxy's secret.
inline constexpr const char* kProxyUser = "sbx";

std::string base64_of(std::string_view bytes);

/// The value of an Authorization header for "USER:PASSWORD".
std::string basic_authorization(std::string_view user_and_password);

/// The reverse. Nothing if the value is of another scheme.
std::optional<std::string> basic_login(std::string_view authorization);

/// Compares in constant time: how long it takes depends only on the length of `expected`.
bool same_secret(std::string_view given, std::string_view expected);

std::string percent_encode(std::string_view text);

/// A % that starts no escape stands for itself.
std::string percent_decode(std::string_view text);

/// Text that must reach no log, message or file. It converts to nothing, so that every use of it
/// is a call of `reveal`, which can be searched for.
class Secret {
 public:
  Secret() = default;
  explicit Secret(std::string text) : text_(std::move(text)) {}

  [[nodiscard]] const std::string& reveal() const { return text_; }

 private:
  std::string text_;
};

/// A credential's real value, which stays outside the sandbox, and its placeholder: the dummy text
/// that the command gets instead.
struct HeldCredential {
  std::string name;
  std::string placeholder;
  Secret value;
  std::vector<HostPattern> hosts;
  std::vector<std::string> headers;      ///< In lower case. If none, the usual ones get the value.
  std::vector<RequestPattern> requests;  ///< If none, any request may go to `hosts`.

  [[nodiscard]] bool lists(const Destination& destination) const;
  /// Whether the header of that name gets the value.
  [[nodiscard]] bool goes_in(std::string_view header) const;

  /// `text` with the value in place of each placeholder.
  [[nodiscard]] std::string with_value(std::string text) const;
  /// The reverse, for a value of at least 8 bytes.
  [[nodiscard]] std::string without_value(std::string text) const;
};

/// Those that list `destination`.
std::vector<const HeldCredential*> credentials_for(const std::vector<HeldCredential>& credentials,
                                                   const Destination& destination);

/// Whether it is one of the usual headers for a key. Servers take care not to quote those in their
/// replies, as they do others. `name` is in lower case.
bool is_authentication_header(std::string_view name);

/// A placeholder starts with the value's prefix if that is a well-known one, since some clients
/// check it, and has nothing else of the value. It is the same in every run, since some clients
/// save it.
std::string placeholder_for(const std::string& name, const Secret& value);

}  // namespace sbx

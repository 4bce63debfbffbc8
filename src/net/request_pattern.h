#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Which HTTP requests an entry of a credential's `requests` covers.
namespace sbx {

/// A URL's path without its query, as RFC 3986 normalises it, and with no doubled slash. Nothing if
/// a server could still take it for a path elsewhere, as it might /a/..%2Fb or /a/..;/b.
std::optional<std::string> normalise_url_path(std::string_view path);

/// "METHOD /path". The method may be *. In the path, * stays within one name, and ** stands for any
/// number of names.
struct RequestPattern {
  std::string text;
  std::string method;
  std::string path;  ///< Normalised.

  /// `normalised_path` must match whether or not the server decodes it before it splits it.
  [[nodiscard]] bool covers(std::string_view asked_method, std::string_view normalised_path) const;
};

/// Throws an error that gives the right spelling.
RequestPattern parse_request_pattern(std::string_view text);

}  // namespace sbx

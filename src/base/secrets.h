#pragma once

#include <string>
#include <string_view>

// What a secret looks like, judged by text alone.
namespace sbx {

/// Whether `text` has a URL with a password, a private key, or a token with a well-known prefix.
bool holds_secret(std::string_view text);

/// `text` with single spaces between its words, and with no login, query or fragment in a word that
/// is a URL or has the form user:password@host.
std::string without_logins(std::string_view text);

}  // namespace sbx

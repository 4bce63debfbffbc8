#pragma once

#include <optional>
#include <string>

#include "proxy/protocol.h"

/// SOCKS5 (RFC 1928) and its password login (RFC 1929).
namespace sbx::socks {

inline constexpr char kVersion = 5;

enum class Method : unsigned char { kOpen = 0, kPassword = 2, kNone = 0xFF };

struct Offer {
  bool open = false;
  bool password = false;
};

std::optional<Offer> take_greeting(std::string& input);
std::string greeting_reply(Method method);

/// Returns "USER:PASSWORD".
std::optional<std::string> take_login(std::string& input);
std::string login_reply(bool accepted);

/// Refuses every command but CONNECT.
std::optional<Target> take_request(std::string& input);
std::string success_reply();
std::string error_reply(const RequestError& error);

}  // namespace sbx::socks

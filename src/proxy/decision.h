#pragma once

#include <cstdint>
#include <string>

namespace sbx {

/// One answer that the policy gave to the proxy.
struct Decision {
  std::string host;  ///< If it is no valid host: the client's own bytes, so escape it to show it.
  std::uint16_t port = 0;
  std::string protocol;  ///< "http", "connect", "socks5", or "tls" for a hello inside a tunnel.
  bool allowed = false;
  std::string reason;
  std::string rule;         ///< The entry that decided, described, or "".
  std::string address;      ///< The address that is refused, or dialled first, or "".
  std::string allow_entry;  ///< Of a refusal: what network.allow lacks, or "" if that cannot help.
};

/// One JSON object and a newline. An empty rule, address or entry is null.
std::string to_json_line(const Decision& decision);

}  // namespace sbx

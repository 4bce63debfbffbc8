#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/fd.h"

/// Requests to the kernel's network configuration, as netlink(7) describes them.
namespace sbx::netlink {

/// The bytes of one of the kernel's structures or numbers.
template <typename Value>
  requires std::is_trivially_copyable_v<Value>
std::string bytes_of(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string attribute(std::uint16_t type, std::string_view payload);
std::string text_attribute(std::uint16_t type, std::string_view text);
/// In network order, as netfilter has its numbers.
std::string number_attribute(std::uint16_t type, std::uint32_t number);
std::string nested_attribute(std::uint16_t type, std::string_view attributes);

struct KernelRequest {
  std::uint16_t type = 0;
  std::uint16_t flags = 0;
  std::string body;  ///< The structure that goes with `type`, then attributes.
};

/// A socket for NETLINK_ROUTE or NETLINK_NETFILTER. Throws if the kernel has none.
Fd open_socket(int protocol);

/// Sends the requests as one message. Throws "cannot ACTION: …" if the kernel refuses any.
void submit(const Fd& socket, const std::vector<KernelRequest>& requests, std::string_view action);

}  // namespace sbx::netlink

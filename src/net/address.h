#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sbx {

/// An IPv6 address. An IPv4 one is held as ::ffff:a.b.c.d, so that it has one spelling.
using Address = std::array<std::uint8_t, 16>;

inline constexpr Address kIpv4Prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF};
inline constexpr int kIpv4PrefixBits = 96;

/// Reads only the standard spellings: no "127.1", no octal, no zone, no brackets.
std::optional<Address> parse_address(std::string_view text);
std::string to_string(const Address& address);

/// An address as packets carry it: 4 bytes for IPv4, and 16 for IPv6.
Address address_from_bytes(std::string_view bytes);
std::string to_bytes(const Address& address);

/// Whether the first `bits` of the 128 are the same.
bool in_range(const Address& address, const Address& range, int bits);

bool is_ipv4(const Address& address);

/// How far an address reaches, which decides how exactly a policy must name it.
enum class AddressScope {
  kPublic,
  kPrivate,
  kLoopback,
  kLinkLocal,  ///< With the other addresses at which clouds serve credentials.
  kNoHost,     ///< Such as 0.0.0.0, or a multicast address.
};

/// A range that is set aside for one purpose.
struct AddressBlock {
  AddressScope scope = AddressScope::kPublic;
  int bits = 0;  ///< The length of its prefix, of 128.
};

AddressBlock block_of(const Address& address);

bool is_loopback(const Address& address);

/// The IPv4 address that a NAT64, SIIT or 6to4 gateway would deliver to, else `address` itself.
Address behind_gateway(const Address& address);

}  // namespace sbx

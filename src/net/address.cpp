#include "net/address.h"

#include <arpa/inet.h>

#include <algorithm>
#include <vector>

#include "net/host.h"

namespace sbx {
namespace {

struct ReservedRange {
  AddressScope scope;
  HostPattern range;
};

/// Where two overlap, the first decides.
std::vector<ReservedRange> reserved_ranges() {
  std::vector<ReservedRange> all;
  const auto add = [&](AddressScope scope, std::initializer_list<const char*> ranges) {
    for (const char* range : ranges) {
      all.push_back({.scope = scope, .range = parse_host_pattern(range)});
    }
  };
  add(AddressScope::kLoopback, {"127.0.0.0/8", "::1"});
  // A connection to 0.0.0.0 or :: arrives on loopback, past any rule that names loopback.
  add(AddressScope::kNoHost, {"0.0.0.0/8", "224.0.0.0/4", "255.255.255.255", "::/96", "ff00::/8"});
  // The single addresses are where clouds keep credentials outside 169.254.0.0/16.
  add(AddressScope::kLinkLocal, {"169.254.0.0/16", "fe80::/10", "100.100.100.200", "168.63.129.16",
                                 "192.0.0.192", "fd00:ec2::254", "fd20:ce::254"});
  // 198.18.0.0/15 is not among these, since some VPNs answer every public name from it.
  add(AddressScope::kPrivate,
      {"10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.0.0.0/24", "192.168.0.0/16",
       "240.0.0.0/4", "64:ff9b:1::/48", "2001::/32", "fc00::/7", "fec0::/10"});
  return all;
}

}  // namespace

std::optional<Address> parse_address(std::string_view text) {
  if (text.find_first_not_of("0123456789abcdefABCDEF:.") != std::string_view::npos) {
    return std::nullopt;
  }
  const std::string terminated(text);
  Address address = kIpv4Prefix;
  if (inet_pton(AF_INET, terminated.c_str(), &address[kIpv4PrefixBits / 8]) == 1) {
    // Some C libraries accept leading zeros, which other programs read as octal.
    return to_string(address) == text ? std::optional(address) : std::nullopt;
  }
  if (inet_pton(AF_INET6, terminated.c_str(), address.data()) == 1) return address;
  return std::nullopt;
}

std::string to_string(const Address& address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  const int family = is_ipv4(address) ? AF_INET : AF_INET6;
  inet_ntop(family, to_bytes(address).data(), text.data(), text.size());
  return text.data();
}

Address address_from_bytes(std::string_view bytes) {
  Address address = kIpv4Prefix;
  std::ranges::copy_backward(bytes.substr(0, address.size()), address.end());
  return address;
}

std::string to_bytes(const Address& address) {
  const int skipped = is_ipv4(address) ? kIpv4PrefixBits / 8 : 0;
  return {address.begin() + skipped, address.end()};
}

bool in_range(const Address& address, const Address& range, int bits) {
  for (size_t i = 0; bits > 0; ++i, bits -= 8) {
    if (((address[i] ^ range[i]) >> std::max(8 - bits, 0)) != 0) return false;
  }
  return true;
}

bool is_ipv4(const Address& address) { return in_range(address, kIpv4Prefix, kIpv4PrefixBits); }

AddressBlock block_of(const Address& address) {
  static const std::vector<ReservedRange> reserved = reserved_ranges();
  for (const auto& [scope, range] : reserved) {
    if (range.contains(address)) return {.scope = scope, .bits = range.range_bits};
  }
  return {.scope = AddressScope::kPublic};
}

bool is_loopback(const Address& address) {
  return block_of(address).scope == AddressScope::kLoopback;
}

Address behind_gateway(const Address& address) {
  constexpr Address kNat64{0, 0x64, 0xFF, 0x9B};
  constexpr Address kSiit{0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF};
  constexpr Address kSixToFour{0x20, 0x02};
  if (in_range(address, kNat64, 96) || in_range(address, kSiit, 96)) {
    return address_from_bytes(to_bytes(address).substr(12, 4));
  }
  if (in_range(address, kSixToFour, 16)) return address_from_bytes(to_bytes(address).substr(2, 4));
  return address;
}

}  // namespace sbx

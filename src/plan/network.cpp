#include "plan/network.h"

#include <algorithm>
#include <charconv>
#include <vector>

namespace sbx {
namespace {

using Entry = Setting<HostPattern>;
using Kind = HostPattern::Kind;
using Ports = HostPattern::Ports;

constexpr int kIpv4PrefixBits = 96;
constexpr Address kIpv4Prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF};

enum class Scope { kPublic, kPrivate, kLoopback, kLinkLocal, kNoHost };

struct Block {
  Scope scope;
  HostPattern range;
};

bool contains(const HostPattern& pattern, const Address& address) {
  // IPv4 is held inside IPv6, but whoever writes ::/0 does not mean it.
  if (is_ipv4(address) && pattern.range_bits < kIpv4PrefixBits) return false;
  return pattern.kind == Kind::kRange && in_range(address, pattern.range, pattern.range_bits);
}

Block block_of(const Address& address) {
  static const std::vector<Block> blocks = [] {
    std::vector<Block> all;
    const auto add = [&](Scope scope, std::initializer_list<const char*> ranges) {
      for (const char* range : ranges) all.push_back({scope, parse_host_pattern(range)});
    };
    add(Scope::kLoopback, {"127.0.0.0/8", "::1"});
    // A connection to 0.0.0.0 or :: arrives on loopback, past any rule that names loopback.
    add(Scope::kNoHost, {"0.0.0.0/8", "224.0.0.0/4", "255.255.255.255", "::/96", "ff00::/8"});
    // The single addresses are where clouds keep credentials outside 169.254.0.0/16.
    add(Scope::kLinkLocal, {"169.254.0.0/16", "fe80::/10", "100.100.100.200", "168.63.129.16",
                            "192.0.0.192", "fd00:ec2::254", "fd20:ce::254"});
    add(Scope::kPrivate,
        {"10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.0.0.0/24", "192.168.0.0/16",
         "198.18.0.0/15", "240.0.0.0/4", "64:ff9b:1::/48", "2001::/32", "fc00::/7", "fec0::/10"});
    return all;
  }();
  for (const Block& block : blocks) {
    if (contains(block.range, address)) return block;
  }
  return {Scope::kPublic, {}};
}

/// The IPv4 address that a NAT64, SIIT or 6to4 gateway would deliver to, else `address` itself.
Address behind_gateway(const Address& address) {
  constexpr Address kNat64{0, 0x64, 0xFF, 0x9B};
  constexpr Address kSiit{0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF};
  constexpr Address kSixToFour{0x20, 0x02};
  const bool at_end = in_range(address, kNat64, 96) || in_range(address, kSiit, 96);
  if (!at_end && !in_range(address, kSixToFour, 16)) return address;
  Address inner = kIpv4Prefix;
  std::copy_n(address.begin() + (at_end ? 12 : 2), 4, inner.begin() + 12);
  return inner;
}

bool is_localhost(const HostPattern& pattern) {
  return pattern.kind == Kind::kName && pattern.name == "localhost";
}

bool is_web_port(std::uint16_t port) { return port == 80 || port == 443; }

bool denies_port(const HostPattern& pattern, std::uint16_t port) {
  return pattern.ports != Ports::kOne || pattern.port == port;
}

bool allows_port(const HostPattern& pattern, std::uint16_t port) {
  return pattern.ports == Ports::kUnstated ? is_web_port(port) : denies_port(pattern, port);
}

bool covers_name(const HostPattern& pattern, const std::string& name) {
  if (pattern.kind == Kind::kSubdomains) return name.ends_with("." + pattern.name);
  return pattern.kind == Kind::kName && pattern.name == name;
}

template <typename Test>
const Entry* find_allow(const NetworkPolicy& network, std::uint16_t port, Test test) {
  for (const Entry& entry : network.allow) {
    if (allows_port(entry.value, port) && test(entry.value)) return &entry;
  }
  return nullptr;
}

template <typename Test>
const Entry* find_deny(const NetworkPolicy& network, std::uint16_t port, Test test) {
  for (const Entry& entry : network.deny) {
    if (denies_port(entry.value, port) && test(entry.value)) return &entry;
  }
  return nullptr;
}

const Entry* deny_of(const NetworkPolicy& network, const Address& address, std::uint16_t port) {
  return find_deny(network, port, [&](const HostPattern& pattern) {
    return contains(pattern, address) || contains(pattern, behind_gateway(address)) ||
           (is_localhost(pattern) && is_loopback(address));
  });
}

/// A wide range such as 0.0.0.0/0 does not open loopback or link-local addresses in passing.
const Entry* allow_of(const NetworkPolicy& network, const Address& address, std::uint16_t port) {
  const Address inner = behind_gateway(address);
  const Block block = block_of(inner);
  const bool guarded = block.scope == Scope::kLoopback || block.scope == Scope::kLinkLocal;
  return find_allow(network, port, [&](const HostPattern& pattern) {
    if (guarded) return contains(pattern, inner) && pattern.range_bits >= block.range.range_bits;
    return contains(pattern, address) || contains(pattern, inner);
  });
}

HostVerdict allowed_by(const Entry& entry) {
  return {true, &entry.rule, "allowed by " + describe(entry.rule), {}};
}

HostVerdict denied_by(const Entry& entry) {
  return {false, &entry.rule, "denied by " + describe(entry.rule), {}};
}

HostVerdict unlisted(const Destination& destination) {
  return {false, nullptr, "not in network.allow", allow_entry_for(destination)};
}

Destination destination_at(const Address& address, std::uint16_t port) {
  return {to_string(address), address, port};
}

HostVerdict decide_literal(const NetworkPolicy& network, const Address& address,
                           std::uint16_t port) {
  if (const Entry* entry = deny_of(network, address, port)) return denied_by(*entry);
  if (block_of(behind_gateway(address)).scope == Scope::kNoHost) {
    return {false, nullptr, "not the address of one host", {}};
  }
  if (const Entry* entry = allow_of(network, address, port)) return allowed_by(*entry);
  return unlisted(destination_at(behind_gateway(address), port));
}

std::string bracketed(const std::string& host) {
  return host.find(':') == std::string::npos ? host : "[" + host + "]";
}

}  // namespace

NetworkMode mode_of(const NetworkPolicy& network) {
  return network.mode ? network.mode->value : NetworkMode::kNone;
}

std::optional<Destination> parse_destination(std::string_view host, std::uint16_t port) {
  if (port == 0) return std::nullopt;
  if (host.starts_with('[') && host.ends_with(']') && host.find(':') != std::string_view::npos) {
    host = host.substr(1, host.size() - 2);
  }
  if (const auto address = parse_address(host)) return destination_at(*address, port);
  if (const auto name = normalise_name(host)) return Destination{*name, std::nullopt, port};
  return std::nullopt;
}

std::optional<Destination> parse_authority(std::string_view text, std::uint16_t default_port) {
  const size_t colon = text.find(':', text.starts_with('[') ? text.find(']') : 0);
  if (colon == std::string_view::npos) return parse_destination(text, default_port);
  return parse_destination(text.substr(0, colon), parse_port(text.substr(colon + 1)).value_or(0));
}

std::optional<std::uint16_t> parse_port(std::string_view text) {
  std::uint16_t port = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), port);
  if (failure != std::errc() || end != text.data() + text.size() || port == 0) return std::nullopt;
  return port;
}

std::string to_string(const Destination& destination) {
  return bracketed(destination.host) + ":" + std::to_string(destination.port);
}

HostVerdict decide_host(const NetworkPolicy& network, const Destination& destination) {
  const Rule* mode_rule = network.mode ? &network.mode->rule : nullptr;
  if (mode_of(network) == NetworkMode::kNone) {
    return {false, mode_rule, "the policy gives no network", allow_entry_for(destination)};
  }
  if (mode_of(network) == NetworkMode::kHost) {
    return {true, mode_rule, "the policy gives the host's network", {}};
  }
  if (destination.address) return decide_literal(network, *destination.address, destination.port);
  const auto covers = [&](const HostPattern& pattern) {
    return covers_name(pattern, destination.host);
  };
  if (const Entry* entry = find_deny(network, destination.port, covers)) return denied_by(*entry);
  if (const Entry* entry = find_allow(network, destination.port, covers)) return allowed_by(*entry);
  return unlisted(destination);
}

HostVerdict decide_address(const NetworkPolicy& network, const Destination& destination,
                           const Address& resolved) {
  HostVerdict by_name = decide_host(network, destination);
  if (!by_name.allowed || mode_of(network) == NetworkMode::kHost) return by_name;
  HostVerdict verdict = decide_literal(network, resolved, destination.port);
  if (verdict.allowed) return by_name;

  const auto is_exact = [&](const HostPattern& pattern) {
    return pattern.kind == Kind::kName && pattern.name == destination.host;
  };
  const Scope scope = block_of(behind_gateway(resolved)).scope;
  if (verdict.rule == nullptr && scope != Scope::kNoHost) {
    if (scope == Scope::kPublic) return by_name;
    if (scope == Scope::kPrivate) {
      if (const Entry* entry = find_allow(network, destination.port, is_exact)) {
        return allowed_by(*entry);
      }
      verdict.reason = "private, and the name is not listed exactly";
      verdict.allow_entry = allow_entry_for(destination);
    } else if (is_loopback(resolved) && find_allow(network, destination.port, is_localhost)) {
      return by_name;
    } else {
      verdict.reason = scope == Scope::kLoopback ? "loopback" : "link-local";
      verdict.reason += ", and not listed";
    }
  }
  verdict.reason = "it resolves to " + to_string(resolved) + ", which is " + verdict.reason;
  return verdict;
}

std::string allow_entry_for(const Destination& destination) {
  return is_web_port(destination.port) ? destination.host : to_string(destination);
}

bool denies_addresses(const NetworkPolicy& network, std::uint16_t port) {
  return find_deny(network, port, [](const HostPattern& pattern) {
           return pattern.kind == Kind::kRange || is_localhost(pattern);
         }) != nullptr;
}

bool is_ipv4(const Address& address) { return in_range(address, kIpv4Prefix, kIpv4PrefixBits); }

bool is_loopback(const Address& address) { return block_of(address).scope == Scope::kLoopback; }

}  // namespace sbx

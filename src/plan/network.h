#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "policy/policy.h"

namespace sbx {

NetworkMode mode_of(const NetworkPolicy& network);

/// Where a client asks to go. It is normalised once, here: the same value is decided and dialled.
struct Destination {
  std::string host;                ///< A normalised name, or the text of `address`.
  std::optional<Address> address;  ///< Set if the client gave an address and not a name.
  std::uint16_t port = 0;
};

/// Nothing for port 0, or for what is neither a name nor an address. IPv6 may be in brackets.
std::optional<Destination> parse_destination(std::string_view host, std::uint16_t port);

/// Reads "HOST[:PORT]", where IPv6 needs brackets. A `default_port` of 0 makes the port required.
std::optional<Destination> parse_authority(std::string_view text, std::uint16_t default_port);

/// A number from 1 to 65535.
std::optional<std::uint16_t> parse_port(std::string_view text);

/// "HOST:PORT", with IPv6 in brackets.
std::string to_string(const Destination& destination);

struct HostVerdict {
  bool allowed = false;
  const Rule* rule = nullptr;  ///< Points into the policy. Null if no entry decided.
  std::string reason;
  std::string allow_entry;  ///< Of a refusal: what network.allow lacks, or "" if that cannot help.
};

/// Whether `destination` may be looked up at all. For an address, this is the whole decision.
HostVerdict decide_host(const NetworkPolicy& network, const Destination& destination);

/// Whether `destination` may be reached at `resolved`. Includes decide_host.
HostVerdict decide_address(const NetworkPolicy& network, const Destination& destination,
                           const Address& resolved);

/// The narrowest entry of network.allow that names `destination`.
std::string allow_entry_for(const Destination& destination);

/// Whether network.deny refuses some addresses on `port`, whatever name leads to them.
bool denies_addresses(const NetworkPolicy& network, std::uint16_t port);

bool is_ipv4(const Address& address);
bool is_loopback(const Address& address);

}  // namespace sbx

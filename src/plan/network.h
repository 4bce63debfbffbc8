#pragma once

#include <cstdint>
#include <string>

#include "base/environment.h"
#include "net/address.h"
#include "net/host.h"
#include "policy/policy.h"

// What a policy says of a host. Nothing here looks a name up, or connects.
namespace sbx {

NetworkMode mode_of(const NetworkPolicy& network);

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

/// Whether an allowlist has some port open for a normalised name.
HostVerdict decide_name(const NetworkPolicy& network, const std::string& name);

/// The entry of network.deny that refuses all that `wanted` would allow, or null.
const Rule* deny_of_all(const NetworkPolicy& network, const HostPattern& wanted);

/// The entry of network.connect or network.listen that has `port`, or null.
const Setting<std::uint16_t>* entry_for_port(const List<std::uint16_t>& ports, std::uint16_t port);

/// Whether either of the two has it.
bool forwards_port(const NetworkPolicy& network, std::uint16_t port);

/// The narrowest entry of network.allow that names `destination`.
std::string allow_entry_for(const Destination& destination);

/// Whether network.deny refuses some addresses on `port`, whatever name leads to them.
bool denies_addresses(const NetworkPolicy& network, std::uint16_t port);

/// The variables that send programs to the proxy, given `existing`, the command's environment so
/// far. They replace those that name the host's own proxy and its password.
Environment proxy_variables(std::uint16_t port, const std::string& secret,
                            const std::string& path_of_sbx, const Environment& existing);

}  // namespace sbx

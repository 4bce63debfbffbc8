#pragma once

#include <string>
#include <vector>

#include "base/environment.h"
#include "policy/document.h"
#include "policy/policy.h"

namespace sbx {

/// Which file a layer is from, and its position in the order of layers.
struct LayerRank {
  int origin;  ///< An index into Policy::origins.
  int number;  ///< A later layer has a greater one.
};

/// Puts `layer` on top of `policy`, and marks its paths with its `rank`.
void merge_layer(Policy& policy, Policy layer, LayerRank rank, Diagnostics& diagnostics);

/// Refuses settings that contradict each other across layers.
void check_merged(const Policy& policy, Diagnostics& diagnostics);

/// A flag, as the key that it sets: `--deny X` adds X to the list filesystem.deny.
struct FlagValue {
  std::string table;
  std::string key;
  /// For env.set, NAME=VALUE. For the table credentials, NAME=HOST[,HOST…]. For a switch, "".
  std::string value;
};

/// The flags as a document, so that they pass the same checks as a file and can be saved as one.
Value flags_document(const std::vector<FlagValue>& flags);

/// `names`, after "default" if they are all add-ons or there are none.
std::vector<std::string> with_default_policy(std::vector<std::string> names,
                                             const Environment& environment);

struct PolicyRequest {
  std::vector<std::string> policies;  ///< Names and files, as given to --policy.
  std::vector<FlagValue> flags;
  System system;
  std::string current_folder;
  Environment environment;
  /// Files of which only the restrictions apply, by the folder at which their paths start.
  std::map<std::string, std::string> restricting;
};

/// Reads and merges every layer. The result is not to be used if `diagnostics` gained an error.
Policy load_policy(const PolicyRequest& request, Diagnostics& diagnostics);

/// Opens the hosts of a credential, and turns "no network" into an allowlist of them. Call it only
/// for one that has a value: an optional credential without one opens nothing. Throws under the
/// host's network, where no proxy stands between the command and the server.
void allow_hosts_of(const Credential& credential, NetworkPolicy& network);

/// Whether an entry of network.deny covers `port` on an address that network.connect leads to.
bool denies_loopback(const HostPattern& deny, std::uint16_t port);

}  // namespace sbx

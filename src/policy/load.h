#pragma once

#include <string>
#include <vector>

#include "base/environment.h"
#include "policy/policy.h"

namespace sbx {

/// A flag, as the key that it sets: `--deny X` is {"filesystem", "deny", "X"}.
struct FlagValue {
  std::string table;
  std::string key;
  std::string value;  ///< For env.set, NAME=VALUE.
};

/// Whether the flag adds to a list. If not, it replaces a value.
bool is_list_flag(const FlagValue& flag);

/// `names`, after "default" if they are all add-ons or there are none.
std::vector<std::string> with_default_policy(std::vector<std::string> names);

struct PolicyRequest {
  std::vector<std::string> policies;  ///< Names and files, as given to --policy.
  std::vector<FlagValue> flags;
  System system;
  std::string current_folder;
  Environment environment;
};

/// Reads and merges every layer. The result is not to be used if `diagnostics` gained an error.
Policy load_policy(const PolicyRequest& request, Diagnostics& diagnostics);

}  // namespace sbx

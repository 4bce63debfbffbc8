#pragma once

#include <string>
#include <vector>

#include "plan/plan.h"
#include "run/refusals.h"

namespace sbx {

/// What a named add-on would open on this host. An add-on is better advice than a grant: it
/// covers all that the tool needs, and keeps the command's writes out of the real caches.
struct AddOn {
  std::string name;
  std::vector<std::string> programs;  ///< Patterns, from its table `toolchain`.
  PathSet readable;
  PathSet writable;
  PathSet sockets;
  PatternSet excepted;                    ///< From the built-ins' restrictions.
  std::vector<std::string> copied_names;  ///< Patterns, for more such files at any depth.
  PathSet copied;                         ///< Shown without their tokens.
  NetworkPolicy network;
};

/// Those that `policy` has not loaded. It reads the disk, so call it before the launch.
std::vector<AddOn> unused_add_ons(const Policy& policy, const Plan& plan);

/// The name of the one that would allow `refusal`, or "".
std::string add_on_for(const std::vector<AddOn>& add_ons, const Plan& plan, const Refusal& refusal);

}  // namespace sbx

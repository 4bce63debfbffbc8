#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "paths/path.h"
#include "plan/access.h"
#include "policy/policy.h"

namespace sbx {

/// A folder of which the sandbox has a copy of its own, such as /tmp.
struct OwnFolder {
  std::string path;
  Access access = Access::kPrivate;
  bool takes_rules = true;  ///< False where the kernel fills it, as it does /proc.
};

/// The program that will enforce the plan.
struct BackendProgram {
  std::string path;
  /// Where a later run would look first. Nothing may be planted there.
  std::vector<std::string> looked_for_before;
  /// If it was found on PATH: the file and each link to it, none of which may be writable.
  std::vector<RealPath> must_be_unwritable;
};

/// All that the planner knows of a backend and of this host. The planner asks these questions, and
/// never which system it plans for.
struct Capabilities {
  System system = System::kLinux;  ///< Only to name it.
  BackendProgram program;

  std::vector<OwnFolder> own_folders;
  /// Host paths that programs need, although they may lead into one of those folders.
  std::vector<std::string> system_paths;
  /// Where the command finds the files that sbx gives it.
  RealPath own_files_folder;
  /// If set, it is used under run.nested, since an inner sandbox may mount over the usual one.
  std::optional<RealPath> nested_files_folder;
  /// The run's temp folder, if the backend makes one. If not, one of `own_folders` serves.
  std::optional<RealPath> temp_folder;

  /// A rule applies to a path, whichever file has it (Seatbelt). If not, it is mounted on the file
  /// that is there at launch (bwrap).
  bool rules_follow_names = false;
  /// The sandbox has a loopback of its own, so ports must be forwarded to and from the host's.
  bool own_loopback = false;
  bool dies_with_parent_by_default = false;
  bool timeout_needs_sidecar = false;
  bool forwarding_needs_sidecar = false;  ///< For run.forward_signals.
  /// A mask can be given a fake stat: a size, a time and an executable bit.
  bool masks_take_fake_stat = false;
  /// A connection that ignores the proxy variables can be redirected to the proxy.
  bool redirects_connections = false;

  // Each says why the feature cannot be had here, or is "" if it can.
  std::string no_overlay;
  std::string no_scratch;
  std::string no_replaced_files;
  std::string no_watch;

  /// Host sockets that nothing but a mask keeps the command from.
  std::vector<RealPath> sockets_to_deny;

  /// Where the command finds the proxy on 127.0.0.1, and the password that it wants, or "".
  std::uint16_t proxy_port = 61080;
  std::string proxy_secret;

  /// Whether the kernel fills `path` inside, as it does /proc, so that no rule can be placed on it.
  [[nodiscard]] bool takes_no_rule(const RealPath& path) const {
    const OwnFolder* deepest = nullptr;
    for (const OwnFolder& folder : own_folders) {
      if (!is_within(path, folder.path)) continue;
      if (deepest == nullptr || is_within(folder.path, deepest->path)) deepest = &folder;
    }
    return deepest != nullptr && !deepest->takes_rules;
  }
};

}  // namespace sbx

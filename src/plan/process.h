#pragma once

#include <set>
#include <string>
#include <vector>

#include "plan/mount_points.h"

// Phase 4: the command, its environment, the files that sbx gives it, and what runs beside it.
namespace sbx {

/// Plan describes the fields that it takes over.
struct Process {
  RealPath temp_folder;
  PathSet temp_folders;
  Environment environment;
  std::vector<std::string> removed_variables;
  std::set<std::string> set_variables;
  std::set<std::string> own_variables;
  PathMap<OwnFile> own_files;
  PathMap<std::string> replaced_files;
  PathMap<std::set<std::string>> left_out_keys;
  PathMap<FileKind> to_create;  ///< Empty files in the store, for a replaced file to lie over.
  NetworkPlan network_plan;     ///< Without the credentials, which Grants has.
  std::vector<std::string> policy_command;
  Command command;
  std::vector<Error> hints_if_failed;

  std::vector<std::string> sidecar_reasons;
  WatchMode watch = WatchMode::kNone;
  std::vector<RealPath> not_worth_awaiting;  ///< To leave out of Plan::awaited.
};

Process plan_process(const Context& context, const Grants& grants, const Restrictions& restrictions,
                     const MountPoints& mounts);

// The rest is for the files that make up this phase.

struct ProcessPhase : Context, Process {
  const Grants& grants;
  const Restrictions& restrictions;
  const MountPoints& mounts;
  const AccessRules& access = restrictions.access;
  PathMap<const PathEntry*> fallback_folders;  ///< Each with the overlay that it stands for.

  /// Gives the command a file of sbx's own, and returns its path. `name` may have folders.
  RealPath provide_file(const std::string& name, OwnFile file);
  /// Only for the steps after filter_variables.
  void set_variable(const std::string& name, std::string value);
  /// Points the variables at `path`. False if env.set has one of them, and so has chosen the path.
  bool name_path(const std::vector<PathVariable>& variables, const RealPath& path);
};

/// variables.cpp: applies [env] to the caller's environment, and sets the variables of the grants.
void filter_variables(ProcessPhase& phase);

/// copies.cpp: shows each denied file with `keep_keys` as a copy, and fills the fallback folders.
void add_copies(ProcessPhase& phase);

/// proxy_variables.cpp: under an allowlist, sends connections and DNS look-ups to the proxy.
void direct_to_proxy(ProcessPhase& phase);

/// credentials.cpp: replaces each credential's value in the environment with its placeholder, and
/// names a file of root certificates that has the run's own authority in it.
void hide_credentials(ProcessPhase& phase);
/// credentials.cpp: the same replacement in `words`, where the caller's shell may have put a value.
std::vector<std::string> without_values(const Grants& grants, std::vector<std::string> words);

/// command.cpp: finds the program as the sandbox will see it, or throws with status 126 or 127.
void find_command(ProcessPhase& phase);

/// sidecar.cpp: whether a sidecar runs, and how the run is watched.
void decide_sidecar(ProcessPhase& phase);

}  // namespace sbx

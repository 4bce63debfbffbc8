#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/environment.h"
#include "base/files.h"
#include "plan/access.h"
#include "policy/policy.h"

namespace sbx {

/// A path at which the verdict may differ from its parent's.
struct Place {
  FileKind kind;
  bool named = false;   ///< A rule spells it out. If not, it was found, and may go at any time.
  bool absent = false;  ///< Not on the host: it is held, or only the sandbox could have it.
};

/// A missing path that the command must not create.
struct Hold {
  Rule rule;
  std::string existing;  ///< The deepest folder above it that exists.
};

/// The source of sbx's own rules, such as the protection of a policy file.
inline constexpr const char* kOwnSource = "builtin:sbx";
/// The key of sbx's own rule for each of BackendTraits::sockets_to_deny.
inline constexpr const char* kHostSocket = "host socket";

/// A grant with a wildcard. Each path that it matches now is also a grant of its own.
struct GrantPattern {
  Pattern pattern;
  Access access;
  Rule rule;
};

/// A policy resolved against this host: all that a backend needs, and nothing about how it works.
/// Every path is clean and free of links.
struct Plan {
  System system = System::kLinux;
  std::string project;
  std::string home;  ///< "" if there is none.
  std::string working_folder;
  std::string temp_folder;              ///< On Linux: a private folder that the command can write.
  std::vector<std::string> work_trees;  ///< Those around the project, nearest first.
  std::vector<std::string> policy_files;
  std::string sbx;
  std::string backend;

  AccessRules access;
  std::vector<GrantPattern> grant_patterns;
  /// Between one place and the next, every existing path has its parent's verdict.
  PathMap<Place> places;
  /// Links on the way to a grant, with their text. They must work even in a hidden folder.
  PathMap<std::string> links;
  /// Writable paths that must keep their names, or the next run would miss a restricted one.
  PathMap<FileKind> pinned;
  PathMap<Hold> held;
  PathSet to_create;  ///< Folders to make before the launch.
  GitMode git = GitMode::kCommit;
  std::optional<Rule> git_rule;

  NetworkPolicy network;
  PathMap<Rule> sockets;
  PathMap<Rule> devices;

  Environment environment;
  std::vector<std::string> removed_variables;
  std::set<std::string> set_variables;
  /// Variables to point at a folder of their own in the run's temp folder.
  std::vector<std::string> temp_variables;
  std::vector<std::string> command;  ///< From run.command.
  Options options;

  /// As access.verdict, but for a path that is made after the launch: on Linux no rule that was
  /// not placed at launch applies to it.
  [[nodiscard]] Verdict verdict_in_force(const std::string& path) const;
  [[nodiscard]] const Setting<std::uint64_t>* limit(Limit which) const;
  [[nodiscard]] bool dies_with_parent() const;
};

/// What the planner must know of the program that will enforce the plan.
struct BackendTraits {
  std::string path;
  std::vector<std::string> also_protect;  ///< Where a later run would look before `path`.
  std::vector<std::string> sockets_to_deny;
  std::string no_overlay;  ///< Why there are no overlays, or "" if there are.
};

struct PlanRequest {
  System system;
  std::string project;  ///< As given, or "".
  std::string current_folder;
  Environment environment;
  std::string script;  ///< The script whose #! line holds the flags, or "".
  /// Called once the grants are known, with the path that the policy names, or "".
  std::function<BackendTraits(const Plan& so_far, const std::string& named)> choose_backend;
  std::function<void(const Rule& pattern)> on_slow_scan;
};

/// Reads the disk and changes nothing. The result is not to be run if `diagnostics` has an error.
Plan make_plan(const Policy& policy, const PlanRequest& request, Diagnostics& diagnostics);

}  // namespace sbx

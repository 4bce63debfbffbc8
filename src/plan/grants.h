#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "plan/context.h"
#include "policy/settings_copy.h"

// Phase 1: what the command is given.
namespace sbx {

/// A path that sbx restricts of its own accord, since a grant would otherwise expose it. The
/// restrictions phase resolves it, and follows its links.
struct Protection {
  /// What keeps the command from creating the path. An empty file or folder stays after the run.
  enum class IfMissing { kIgnore, kHold, kMakeFile, kMakeFolder };

  std::string path;
  Rule::Kind reason = Rule::Kind::kWritten;
  Restriction::Kind kind = Restriction::Kind::kDenyWrite;
  IfMissing if_missing = IfMissing::kIgnore;
  /// With kFleeting, the launch goes on if the path has gone by then.
  MountPoint::Presence presence = MountPoint::Presence::kNamed;
  const Rule* entry = nullptr;  ///< In place of a reason: the policy's entry that calls for it.
};

/// A granted path, and the variables that are to name it.
struct NamedByVariables {
  const std::vector<PathVariable>* variables = nullptr;
  RealPath path;
};

/// What later phases know of the grants. Plan describes the fields that it takes over.
struct Grants {
  RealPath project;
  PathSet write_grants;
  std::vector<GrantPattern> grant_patterns;
  PathMap<Rule> sockets;
  PathMap<Rule> devices;
  NetworkPolicy network;  ///< The policy's, with the hosts of each credential that has a value.
  std::vector<PlannedCredential> credentials;
  std::vector<RealPath> policy_files;
  StorePlan store;
  GitPlan git;                ///< With every copy that the restrictions may yet rule out.
  QuarantinePlan quarantine;  ///< The same for its files.

  std::vector<Protection> protections;
  PathMap<Rule> forbidden;
  PathSet git_directories;    ///< The main one of each repository that filesystem.git covers.
  PathSet linked_work_trees;  ///< Those that git would prune if it could not see their .git.

  PathSet own_caches;  ///< Where the work tree's own cache stands in place of the user's.
  PathMap<std::string> cache_seeds;  ///< The user's files to copy into it, with their names there.
  PathMap<SettingsCopy> shown_copies;  ///< Of settings in the private home that hold a token.
  /// The programs on PATH that lie behind a link which is not followed, by name.
  std::map<std::string, RealPath> unseen_programs;

  // env.set outranks the variables of these three.
  Environment variables;
  std::vector<NamedByVariables> named_paths;
  /// The overlays that get a fallback folder instead, by the name of that folder.
  std::map<std::string, const PathEntry*> fallbacks;

  /// Where a fallback folder lies under keep_overlays.
  [[nodiscard]] RealPath kept_fallback(const std::string& name) const {
    return store.kept_folder->child("variables").child(name);
  }
  /// Whether this run's command, or an earlier one, could have made a link at `path`.
  [[nodiscard]] bool could_be_planted(const RealPath& path) const {
    return is_within(path, project) || is_within_any(path, write_grants);
  }
  /// The first link that `target` was resolved through and that could be planted, or null.
  [[nodiscard]] const Link* planted_link(const Resolved& target) const;
};

std::tuple<Grants, GrantRules, FoundPaths> plan_grants(const Context& context);

// The rest is for the files that make up this phase.

/// The phase at work. Nothing else in the planner can add a grant.
struct GrantPhase : Context, Grants {
  /// Whether `reveal` may show a path that a written rule hides.
  enum class Hiding { kRespect, kOverride };

  GrantRules access;
  FoundPaths paths;
  /// For each path of an overlay entry: the entry whose options apply to it.
  PathMap<const PathEntry*> overlay_entries;

  bool hides_homes = false;

  /// What an entry with no wildcard names.
  [[nodiscard]] std::vector<Resolved> plain_paths(const PathEntry& entry) const;
  /// Whether the sandbox has the host's `target`, and each link that leads to it.
  [[nodiscard]] bool is_visible(const Resolved& target) const;
  /// The nearest grant at or above `path` that a policy has. A private folder, such as /tmp, may
  /// lie between a path and `hide = ["/"]`.
  [[nodiscard]] const Grant& written_grant(RealPath path) const;
  /// Does nothing if `entry` has no fallback_env.
  void use_fallback(const PathEntry& entry);
  /// Adds a grant and its mount point.
  void grant(const Resolved& target, Access given, std::optional<Rule> rule);
  /// Grants reading, unless the sandbox shows `target` already.
  void reveal(const Resolved& target, const std::optional<Rule>& rule, Hiding hiding);
  /// Lets the command run sbx: ssh reaches the proxy through it, and so a nested run starts.
  void reveal_sbx();
};

/// grant_entries.cpp: the policy's read, write, hide, scratch and overlay entries.
void add_grant_entries(GrantPhase& phase);

/// private_home.cpp: applies home.hide where no grant of the policy's decides.
void hide_homes(GrantPhase& phase);
/// private_home.cpp: applies home.cache. Whether the project is writable must be known by now.
void add_own_cache(GrantPhase& phase);
/// private_home.cpp: gives the own cache the `downloads` of the user's `folder`, which lies in it.
void warm_own_cache(GrantPhase& phase, const PathEntry& entry, const RealPath& folder);
/// shown_tools.cpp: home.show, the folders on PATH, the command, and git's settings.
void show_tools(GrantPhase& phase);

/// caches.cpp: the folder to overlay for an entry with `cache = true`. Nothing if that is left to
/// the other grants, which must all be there by now, or if it gets a fallback.
std::optional<Resolved> find_cache(GrantPhase& phase, const PathEntry& entry);
/// caches.cpp: whether the host's cache, read-only, serves this run better than a writable folder
/// that is empty. It does if nothing was downloaded into that folder, and nothing can be.
bool is_better_read_only(const GrantPhase& phase, const PathEntry& entry);
/// caches.cpp: applies `read_only` to the overlay at `cache`.
void keep_folders_read_only(GrantPhase& phase, const PathEntry& entry, const RealPath& cache);

/// endpoints.cpp: the policy's sockets and devices, make's jobserver, and the system's own files.
void add_endpoints(GrantPhase& phase);

/// git.cpp: lets git record work, and protects each file that git outside would obey.
void add_git(GrantPhase& phase);

/// quarantine.cpp: looks at each file of filesystem.quarantine, and protects the untracked ones.
void add_quarantine(GrantPhase& phase);

/// credentials.cpp: reads each value, allows its hosts, and protects the files that it rests on.
void read_credentials(GrantPhase& phase);

/// given_files.cpp: plans the `files` of each grant, and shows what their links lead to.
void add_given_files(GrantPhase& phase);

/// store.cpp: the run's store and, if a variable has moved that, the one that other runs use.
std::vector<Resolved> find_stores(const Context& context);
/// store.cpp: hides those.
void hide_stores(GrantPhase& phase);
/// overlays.cpp: gives a smaller grant for each overlay or scratch folder that this host cannot
/// give, and finds a folder in the store for each overlay that is kept.
void fit_overlays_to_host(GrantPhase& phase);
/// overlays.cpp: keeps a run with a draft from changing the real work tree or repository.
void fit_grants_to_draft(GrantPhase& phase);

/// protections.cpp: keeps the command from moving ${repo} by making or moving a .git.
void protect_work_trees(GrantPhase& phase);
/// protections.cpp: the policies, the wrapper, sbx, the backend, --net-log and the host's sockets.
void protect_own_files(GrantPhase& phase);
/// protections.cpp: sbx's settings, and every trusted policy. It comes after protect_own_files.
void protect_settings(GrantPhase& phase);

}  // namespace sbx

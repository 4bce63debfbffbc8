#pragma once

#include <ctime>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/fd.h"
#include "git/harmless.h"
#include "git/index.h"
#include "git/layout.h"
#include "net/credential.h"
#include "plan/access.h"
#include "plan/anchors.h"
#include "plan/capabilities.h"
#include "plan/given_files.h"

namespace sbx {

/// A mount point: a path at which the verdict may differ from its parent's.
struct MountPoint {
  enum class Presence {
    kNamed,     ///< A rule spells it out, and it is on the host or is made before the launch.
    kFleeting,  ///< It was found on the host, and may go at any time.
    kAbsent,    ///< It is not on the host: it is held, or only the sandbox could have it.
  };

  FileKind kind = FileKind::kMissing;
  Presence presence = Presence::kFleeting;
};

/// A missing path that the command must not create. Where rules are mounts, an empty placeholder is
/// made on the host for the run, to mount on.
struct Hold {
  Rule rule;
  RealPath existing;                  ///< The deepest folder above it that exists.
  FileKind kind = FileKind::kFolder;  ///< What its name suggests that it would be.
};

/// A fake stat: what the command sees of a file that it cannot read, so that git takes that file as
/// unchanged. Where the host's folder is not shown at all, such a file is made inside.
struct FakeStat {
  FileKind kind = FileKind::kFile;  ///< A file, a link or a folder.
  std::uint64_t size = 0;
  std::int64_t modified_seconds = 0;
  bool executable = false;
};

/// A grant with a wildcard. Each path that it matches now is also a grant of its own.
struct GrantPattern {
  Pattern pattern;
  Access access;
  Rule rule;
};

/// Where rules follow names, a grant's wildcard also covers what is made later. Whether that may be
/// `path`, or something in it.
bool wildcard_may_open(const Capabilities& capabilities, const std::vector<GrantPattern>& patterns,
                       const RealPath& path);

/// A file that sbx gives the command.
struct OwnFile {
  std::string text;
  unsigned mode = 0444;
};

struct Command {
  std::string program;                 ///< An absolute path.
  std::vector<std::string> arguments;  ///< The first is the name that the program was called by.
};

/// One of git's files of which the command gets a copy of its own. The host's is write-protected.
struct GitCopy {
  enum class Kind {
    kHooks,
    kConfig,
    kReadOnlyConfig,  ///< Only to keep a password or a token from the command.
  };

  Kind kind = Kind::kHooks;
  std::optional<GitRepository> repository;  ///< Of a config; of hooks, if they lie in a work tree.
  GitAtLaunch launch;                       ///< Of a writable config.
};

/// The folder in each copy of a hooks folder that is sbx's own.
inline constexpr std::string_view kOwnInHooks = ".sbx";

/// The paths in one work tree that git inside cannot change, or cannot read.
struct RestrictedInTree {
  GitRepository repository;
  GitHash hash = GitHash::kSha1;
  std::vector<std::string> paths;     ///< Relative to the work tree, as are those below.
  std::vector<IndexEntry> entries;    ///< What the index had for them at launch.
  std::vector<std::string> denied;    ///< Tracked files whose changes git inside does not see.
  std::vector<std::string> left_out;  ///< Untracked ones that git inside is told to pass over.
  FileStamp index;                    ///< At launch, as are the next two.
  FileStamp commit_message;           ///< `git commit` writes it, even if it commits nothing.
  FileStamp git_directory;
};

struct GitPlan {
  GitMode mode = GitMode::kCommit;
  std::optional<Rule> rule;  ///< None if the mode is only the default.
  /// To do before the launch, or git would read the bytes of a masked file.
  std::vector<IndexRepair> index_repairs;
  PathMap<GitCopy> copies;
  /// The text of each file that links a work tree to its git directory, where the command may
  /// remove that work tree. The guard undoes any other change.
  PathMap<std::string> pointers;
  PathMap<Gitlinks> gitlinks;  ///< By git directory.
  std::vector<RestrictedInTree> restricted;
};

/// One file of filesystem.quarantine, as it was at launch.
struct QuarantineEntry {
  enum class State { kMissing, kTracked, kUntracked };

  std::string path;
  State state = State::kMissing;
  std::string digest;
  std::vector<std::string> links;  ///< Those that led to it: see link_as_text.
};

/// All that the end of a run must know in order to quarantine. It is stored for the run's duration.
struct QuarantinePlan {
  std::vector<QuarantineEntry> files;
  RealPath top;  ///< Of the outermost work tree, or the project.
  /// Whether the command can write in a folder. The nearest entry at or above a path decides.
  PathMap<bool> writable;

  // These three are empty unless git's files are protected.
  std::vector<GitRepository> repositories;  ///< Those whose config and hooks are.
  PathSet configs;                          ///< Their config files that are.
  std::vector<RealPath> starts;             ///< Where git outside looks for the project's.

  [[nodiscard]] bool could_write(RealPath path) const;
};

/// What a backend knows about overlays here, beyond Capabilities::no_overlay.
struct OverlaySupport {
  std::string no_kept_overlay;  ///< Why an overlay's writes cannot last, or "".
  std::vector<RealPath> mount_points;
};

/// What the planner must know of the things that sbx has stored.
struct StoreRequest {
  std::vector<std::string> trusted_files;  ///< Of every project.
  std::string trusted_policy;              ///< The sbx.toml that stands for `default`, or "".
  std::string trusted_project;             ///< The folder of a trusted sbx.toml in use, or "".
  std::string draft;                       ///< The name of the run's draft, or "".
  bool is_usable = false;                  ///< This run may keep something in the store.
  OverlaySupport overlays;                 ///< Only if the policy has an overlay.
};

struct StorePlan {
  /// The run keeps something in the store, which must be opened before anything is made in it.
  bool is_needed = false;

  /// With keep_overlays: this project's folder in the store.
  std::optional<RealPath> kept_folder;
  /// Each overlay whose writes last, with the folder that holds them.
  PathMap<RealPath> kept_overlays;
  /// The work tree's own cache, if it lasts. Its lock lies beside it.
  std::optional<RealPath> cache;
  PathMap<std::string> cache_seeds;  ///< The user's files to copy into it, with their names there.
  /// What the launch puts into granted folders, from their entries' `files`.
  PathMap<GivenFile> given_files;

  std::string trusted_policy;
  std::string draft;
};

class CertificateAuthority;

/// One [credentials.NAME] of the policy.
struct PlannedCredential {
  Rule rule;
  std::optional<RealPath> file;        ///< Without it, the value is the caller's variable.
  std::optional<HeldCredential> held;  ///< Nothing if there is no value.
  std::string name;                    ///< The variable that holds the placeholder.
};

/// A file of sbx's own, to be mounted over one that the resolver reads.
struct ResolverFile {
  std::string own;
  std::string replaced;
};

struct Certificates {
  std::shared_ptr<const CertificateAuthority> authority;
  std::vector<std::string> roots;  ///< In PEM.
  std::string bundle;              ///< The authority's certificate, and the roots.
};

struct NetworkPlan {
  /// Whether programs that ignore the proxy variables are to reach allowed hosts too. The backend
  /// may still find that this host cannot do it.
  bool direct_connections = false;
  std::vector<ResolverFile> resolver_files;

  std::vector<PlannedCredential> credentials;
  /// If a credential has a value and a host: the file in Plan::own_files that is to hold the root
  /// certificates.
  std::optional<RealPath> ca_file;
  Certificates certificates;  ///< add_certificates gives these.
};

/// A policy resolved against this host: all that a backend needs, and nothing about how it works.
/// Nothing changes it once it is made.
struct Plan {
  Capabilities capabilities;
  Anchors anchors;
  Options options;
  RealPath sbx;
  std::vector<RealPath> policy_files;

  AccessRules access;
  std::vector<GrantPattern> grant_patterns;
  PathSet write_grants;  ///< Every path that a write grant names, even one that another overrides.
  /// Between one mount point and the next, every existing path has its parent's verdict.
  PathMap<MountPoint> mount_points;
  /// The text of each link that leads to a grant. These must work even in a hidden folder.
  PathMap<std::string> links;
  /// Writable paths that must not be moved, or the next run would miss a restricted one.
  PathMap<FileKind> pinned;
  PathMap<Hold> held;
  /// Missing paths that a restriction names, and that are not held. A watched run covers each once
  /// it appears.
  PathSet awaited;
  /// Missing paths where a placeholder would break git. A watched run takes away a file made there.
  PathMap<Rule> forbidden;
  /// Folders changed while the scan read them, so it may have missed a match that was moved.
  bool scan_was_disturbed = false;
  bool scan_lost_paths = false;  ///< Some even went between being listed and being read.
  PathMap<FakeStat> fake_stats;
  PathMap<FileKind> to_create;  ///< Folders and empty files to make on the host before the launch.
  PathMap<OwnFile> own_files;   ///< By their paths inside.
  PathMap<std::string> replaced_files;  ///< The text that the command sees in place of the host's.
  /// Each denied file that is shown as a copy, with the keys that the copy lacks.
  PathMap<std::set<std::string>> left_out_keys;
  PathSet temp_folders;  ///< To make in `temp_folder`.

  GitPlan git;
  QuarantinePlan quarantine;
  StorePlan store;
  NetworkPolicy network;
  NetworkPlan network_plan;
  PathMap<Rule> sockets;
  PathMap<Rule> devices;

  RealPath working_folder;
  RealPath temp_folder;     ///< One that only this run has, and that the command can write.
  Environment environment;  ///< Exactly what the command gets.
  std::vector<std::string> removed_variables;
  std::set<std::string> set_variables;      ///< By env.set.
  std::set<std::string> own_variables;      ///< By sbx.
  std::vector<std::string> policy_command;  ///< From run.command.
  Command command;                          ///< As it was given, if it was not looked for.

  std::vector<Error> hints_if_failed;  ///< To print if the command fails.

  /// Why a process of sbx's stays beside the command. If there is no reason, none does.
  std::vector<std::string> sidecar_reasons;
  WatchMode watch = WatchMode::kNone;

  /// As access.verdict, but for a path that is made after the launch, to which a rule that was
  /// placed at launch may not apply.
  [[nodiscard]] Verdict verdict_in_force(const RealPath& path) const;
  /// Whether the command can write `path`, although only in its own copy of one of git's files.
  [[nodiscard]] bool writes_git_copy(RealPath path) const;
  /// Whether this run's command, or an earlier one, could have made a link at `path`.
  [[nodiscard]] bool could_be_planted(const RealPath& path) const;
  [[nodiscard]] bool wildcard_may_open(const RealPath& path) const {
    return sbx::wildcard_may_open(capabilities, grant_patterns, path);
  }
  /// The wildcards of filesystem.hide.
  [[nodiscard]] std::vector<Pattern> hidden_patterns() const;
  [[nodiscard]] const Setting<std::uint64_t>* limit(Limit which) const;
  [[nodiscard]] bool dies_with_parent() const;
};

enum class Purpose { kInspect, kRun, kTrace };

struct PlanRequest {
  Purpose purpose = Purpose::kInspect;
  Anchors anchors;
  Capabilities capabilities;
  /// False where no command is to run, or where it is for another system.
  bool finds_command = false;
  /// The command as it was given, or none for the policy's own.
  std::vector<std::string> words;
  /// What follows the policy's own command, when the policy is run as a program.
  std::vector<std::string> more_arguments;
  /// The script whose #! line holds the flags, or the policy that is run as a program; or "".
  std::string wrapper;
  /// Files that sbx writes during the run, such as --net-log.
  std::vector<std::string> outputs;
  StoreRequest store;

  /// Optional. Called from another thread if the scan takes long.
  std::function<void(const Rule& pattern, const RealPath& folder)> on_slow_scan;
  /// Optional. Called from any thread, just before the scan for restrictions reads a folder.
  std::function<void(const RealPath& folder)> before_scanning;
};

/// Reads the disk and changes nothing. The result is not to be run if `diagnostics` has an error.
Plan make_plan(const Policy& policy, const PlanRequest& request, Diagnostics& diagnostics);

/// Makes a run's certificate authority, and reads the roots that the policy and the caller name.
Certificates make_certificates(const Policy& policy, const Anchors& anchors);

/// For a launch whose plan has NetworkPlan::ca_file: fills that in.
void add_certificates(Plan& plan, Certificates certificates);

/// Whether `sbx allow` is to reach the run, through a socket in the store.
bool takes_allow(const Plan& plan);

/// run.command, with a leading ~ or variable expanded.
std::vector<std::string> expanded_command(const Policy& policy, const Anchors& anchors);

/// The run.command of the executable policy `wrapper`, as this process sees it. That is for a
/// wrapper that is started inside a sandbox, and so makes no plan.
Command tool_behind_wrapper(const Policy& policy, const Anchors& anchors,
                            const std::string& wrapper);

}  // namespace sbx

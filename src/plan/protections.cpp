// What sbx restricts of its own accord, so that a command can change neither this run's rules nor
// the next run's.

#include <algorithm>

#include "base/text.h"
#include "plan/grants.h"
#include "plan/store.h"
#include "policy/catalog.h"

namespace sbx {
namespace {

/// ${repo} and any-depth entries start where a .git is, and a command can make or move one.
struct RepoUse {
  bool is_used = false;
  /// A ${repo} that moved towards the project could give more access.
  bool must_not_move_inwards = false;
};

RepoUse use_of_repo(const Policy& policy) {
  RepoUse use;
  for (const GrantEntry& grant : policy.grants) {
    if (!uses_repo(grant.path)) continue;
    use.is_used = true;
    const bool only_shrinks = grant.kind == GrantKind::kWrite && grant.path.text == "${repo}";
    if (!only_shrinks) use.must_not_move_inwards = true;
  }
  for (const std::vector<PathEntry>* list : {&policy.deny, &policy.deny_write}) {
    for (const PathEntry& entry : *list) {
      if (!uses_repo(entry)) continue;
      use.is_used = true;
      // A restriction covers the outer work trees too.
      if (entry.exception) use.must_not_move_inwards = true;
    }
  }
  return use;
}

void hold_dot_git(GrantPhase& phase, const RealPath& folder) {
  phase.protections.push_back({.path = folder.child(".git"),
                               .reason = Rule::Kind::kGit,
                               .if_missing = Protection::IfMissing::kHold});
}

using Reason = Rule::Kind;

void protect_policies(GrantPhase& phase) {
  for (const std::string& file : phase.policy.files) {
    phase.policy_files.push_back(phase.disk.resolve(file).path);
    phase.protections.push_back({.path = file, .reason = Reason::kPolicyFile});
  }
  for (const std::string& folder : policy_folders(phase.anchors.environment)) {
    phase.protections.push_back({.path = folder,
                                 .reason = Reason::kPolicyFolder,
                                 .if_missing = Protection::IfMissing::kHold});
  }
}

/// A script's interpreter must read it, and it is as much a policy as any file.
void protect_script(GrantPhase& phase) {
  const std::string& script = phase.request.wrapper;
  if (script.empty()) return;
  const Resolved file = phase.disk.resolve(script);
  const std::vector<RealPath>& policies = phase.policy_files;
  if (std::find(policies.begin(), policies.end(), file.path) != policies.end()) return;
  phase.reveal(file, own_rule(Reason::kWrapper, script), GrantPhase::Hiding::kOverride);
  phase.protections.push_back({.path = script, .reason = Reason::kWrapper});
}

void protect_programs(GrantPhase& phase) {
  const BackendProgram& backend = phase.capabilities.program;
  for (const RealPath& path : backend.must_be_unwritable) {
    if (!phase.access.verdict(path).writes_host()) continue;
    throw Error("the only bwrap is " + quote(backend.path) + ", which a command could have planted",
                "install it (`apt install bubblewrap`), or name one with --bwrap");
  }
  phase.protections.push_back({.path = phase.sbx, .reason = Reason::kSbx});
  phase.protections.push_back({.path = backend.path, .reason = Reason::kBackend});
  for (const std::string& path : backend.looked_for_before) {
    phase.protections.push_back(
        {.path = path, .reason = Reason::kBackend, .if_missing = Protection::IfMissing::kHold});
  }
}

/// A record that the command could change would prove nothing.
void protect_outputs(GrantPhase& phase) {
  for (const std::string& output : phase.request.outputs) {
    const Resolved file = phase.disk.resolve(output);
    const bool is_stream = file.kind != FileKind::kFile && file.kind != FileKind::kMissing;
    if (is_stream || !phase.access.verdict(file.path).writes_host()) continue;
    if (file.kind == FileKind::kMissing) phase.paths.to_create[file.path] = FileKind::kFile;
    phase.protections.push_back({.path = file.path, .reason = Reason::kOutput});
  }
}

void deny_host_sockets(GrantPhase& phase) {
  const PathMap<Rule>& listed = phase.sockets;
  for (const RealPath& socket : phase.capabilities.sockets_to_deny) {
    const auto lists_it = [&](const auto& entry) { return is_within(socket, entry.first); };
    if (std::any_of(listed.begin(), listed.end(), lists_it)) continue;
    phase.protections.push_back({.path = socket,
                                 .reason = Reason::kHostSocket,
                                 .kind = Restriction::Kind::kDeny,
                                 .presence = MountPoint::Presence::kFleeting});
  }
}

}  // namespace

void protect_work_trees(GrantPhase& phase) {
  const Anchors& anchors = phase.anchors;
  const RepoUse use = use_of_repo(phase.policy);
  for (const RealPath& tree : anchors.work_trees) {
    const bool matters = use.is_used || tree != anchors.project;
    if (!matters || !phase.access.verdict(tree).writes_host()) continue;
    phase.paths.pinned[tree.child(".git")] = phase.disk.status(tree.child(".git")).kind;
  }
  if (use.is_used && anchors.work_trees.empty()) {
    // ${repo} is the project now, and would move out to a new .git above it.
    for (RealPath folder = anchors.project.parent();
         !folder.is_root() && !anchors.contains_home(folder); folder = folder.parent()) {
      hold_dot_git(phase, folder);
    }
  } else if (use.must_not_move_inwards) {
    for (RealPath folder = anchors.project; folder != anchors.work_trees.front();
         folder = folder.parent()) {
      hold_dot_git(phase, folder);
    }
  }
}

void protect_own_files(GrantPhase& phase) {
  protect_policies(phase);
  protect_script(phase);
  protect_programs(phase);
  protect_outputs(phase);
  deny_host_sockets(phase);
  if (phase.options.limits.contains(Limit::kTotalMemory) ||
      phase.options.limits.contains(Limit::kCores)) {
    phase.protections.push_back({.path = "/sys/fs/cgroup", .reason = Reason::kLimit});
  }
}

void protect_settings(GrantPhase& phase) {
  for (const std::string& folder : own_and_usual(settings_location, phase.anchors.environment)) {
    // One placeholder covers all that is below it, and is known as one only while it is empty.
    if (phase.disk.resolve(folder).kind == FileKind::kMissing) {
      std::erase_if(phase.protections, [&](const Protection& other) {
        return other.reason == Rule::Kind::kPolicyFolder && is_within(other.path, folder);
      });
    }
    phase.protections.push_back({.path = folder,
                                 .reason = Rule::Kind::kPolicyFolder,
                                 .if_missing = Protection::IfMissing::kHold});
  }
  for (const std::string& file : phase.request.store.trusted_files) {
    phase.protections.push_back({.path = file, .reason = Rule::Kind::kTrust});
  }
}

}  // namespace sbx

// Grants whose writes do not reach the host's files: overlays, scratch folders and drafts.
//
// A draft is mounted over the project before the plan is made, so the planner sees the project as
// the draft has it, and every other step works as it would on real files.

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "plan/grants.h"
#include "plan/store.h"

namespace sbx {
namespace {

void make_smaller(GrantPhase& phase, const Grant& grant, Access smaller, const std::string& cause) {
  const char* outcome = smaller == Access::kRead ? " is only readable: " : " is hidden: ";
  phase.diagnostics.warnings.emplace_back(quote(grant.path) + outcome + cause,
                                          "if the command must write there, grant write",
                                          grant.rule->position);
  phase.access.grant({.path = grant.path, .access = smaller, .rule = grant.rule});
}

/// Gives the best that there is where no overlay can be mounted.
void replace_overlay(GrantPhase& phase, const Grant& grant, const PathEntry& entry,
                     const std::string& cause) {
  Grant replacement{.path = grant.path, .access = Access::kRead, .rule = grant.rule};
  if (is_better_read_only(phase, entry)) {
    phase.access.grant(std::move(replacement));
  } else if (!entry.fallback_env.empty()) {
    phase.access.grant(std::move(replacement));
    phase.use_fallback(entry);
  } else if (entry.cache && phase.capabilities.no_scratch.empty()) {
    replacement.access = Access::kScratch;
    phase.access.grant(std::move(replacement));
  } else {
    make_smaller(phase, grant, Access::kRead, cause);
  }
}

void fit_overlay(GrantPhase& phase, const Grant& grant) {
  const PathEntry no_options;
  const auto found = phase.overlay_entries.find(grant.path);
  const PathEntry& entry = found != phase.overlay_entries.end() ? *found->second : no_options;
  const OverlaySupport& support = phase.request.store.overlays;
  std::string cause = phase.capabilities.no_overlay;
  if (cause.empty()) cause = why_no_overlay_on(grant.path, phase.disk.status(grant.path), support);
  if (!cause.empty()) return replace_overlay(phase, grant, entry, cause);

  // Another run would share this overlay, and with it the draft below.
  const bool lies_on_draft =
      !phase.store.draft.empty() && is_within(grant.path, phase.anchors.project);
  if (!phase.store.kept_folder || lies_on_draft) return;
  if (support.no_kept_overlay.empty()) {
    const RealPath layers = phase.store.kept_folder->child("layers");
    phase.store.kept_overlays[grant.path] = layers.child(stored_name(grant.path));
  } else if (!entry.fallback_env.empty()) {
    replace_overlay(phase, grant, entry, support.no_kept_overlay);
  } else if (grant.rule->is_written() && !entry.cache) {
    phase.diagnostics.warnings.emplace_back(
        "writes to " + quote(grant.path) + " are not kept: " + support.no_kept_overlay,
        "give the entry a fallback_env", grant.rule->position);
  }
}

/// Each fallback gets a folder in the store, in place of a temporary one.
void keep_fallbacks_in_store(GrantPhase& phase) {
  for (const auto& [name, entry] : phase.fallbacks) {
    const RealPath folder = phase.kept_fallback(name);
    phase.grant({.path = folder, .kind = FileKind::kFolder}, Access::kWrite,
                phase.options.keep_overlays->rule);
    phase.paths.to_create[folder] = FileKind::kFolder;
  }
}

/// `.git` itself if it is a folder. Otherwise those that git's rules have made writable.
std::vector<RealPath> git_directories_of_project(GrantPhase& phase) {
  if (phase.anchors.work_trees.empty()) return {};
  const Resolved dot_git = phase.disk.resolve(phase.anchors.work_trees.front().child(".git"));
  if (dot_git.kind == FileKind::kFolder) return {dot_git.path};
  std::vector<RealPath> folders;
  for (const Grant* grant : phase.access.grants()) {
    if (grant->rule && grant->rule->kind == Rule::Kind::kGit) folders.push_back(grant->path);
  }
  return folders;
}

/// ${repo} makes all of the work tree writable, and whoever asks for a draft does not
/// expect the part outside the project to change at once.
void keep_work_tree_unchanged(GrantPhase& phase) {
  if (phase.anchors.work_trees.empty()) return;
  const RealPath& tree = phase.anchors.work_trees.front();
  const Grant* grant = phase.access.grant_on(tree);
  if (tree == phase.anchors.project || grant == nullptr || grant->access != Access::kWrite) return;
  // An entry that spells out the work tree's path is meant as it stands.
  const auto gives_it_as_repo = [&](const GrantEntry& entry) {
    return uses_repo(entry.path) && grant->rule && entry.path.rule.entry == grant->rule->entry;
  };
  if (std::ranges::none_of(phase.policy.grants, gives_it_as_repo)) return;
  const Rule rule = *grant->rule;
  const bool opens_project = phase.access.verdict(phase.anchors.project).grant == grant;
  phase.access.grant({.path = tree, .access = Access::kRead, .rule = rule});
  if (opens_project) {
    phase.grant({.path = phase.anchors.project, .kind = FileKind::kFolder}, Access::kWrite, rule);
  }
  phase.diagnostics.warnings.emplace_back(
      "the rest of the work tree " + quote(tree) + " lies outside the draft, so it is read-only",
      "to draft all of it, add --project " + shell_word(tree));
}

/// An overlay lies over the draft, so the writes to it would never be seen again by `draft diff`.
void account_for_overlays(GrantPhase& phase) {
  const Grant* over_project = phase.access.verdict(phase.anchors.project).grant;
  for (const Grant* grant : phase.access.grants()) {
    if (grant->access != Access::kOverlay || !grant->rule) continue;
    const std::string fact = "writes to " + quote(grant->path) + " go to the overlay of " +
                             describe(*grant->rule) + ", and not into the draft";
    const char* fix = "a draft keeps the project unchanged by itself: make that a write grant";
    if (grant == over_project) throw Error(fact, fix);
    const bool is_in_project = is_within(grant->path, phase.anchors.project);
    if (is_in_project && grant->rule->is_written()) phase.caution(fact, fix);
  }
}

}  // namespace

bool has_overlays(const Policy& policy) {
  return std::ranges::count(policy.grants, GrantKind::kOverlay, &GrantEntry::kind) > 0;
}

bool keeps_overlays(const Policy& policy) {
  return is_on(policy.options.keep_overlays) && has_overlays(policy);
}

std::string why_no_overlay_on(const RealPath& folder, const FileStatus& status,
                              const OverlaySupport& support) {
  // The kernel copies a file with its owner, and only this user exists in the sandbox.
  if (status.kind != FileKind::kMissing && status.owner != getuid()) {
    return "an overlay needs a folder of your own, and this is another user's";
  }
  // An overlay would uncover what such a mount covers, so the kernel refuses it.
  for (const RealPath& point : support.mount_points) {
    if (point != folder && is_within(point, folder)) {
      return "an overlay cannot lie over the mount at " + quote(point);
    }
  }
  return "";
}

void fit_overlays_to_host(GrantPhase& phase) {
  const Capabilities& host = phase.capabilities;
  for (GrantPattern& grant : phase.grant_patterns) {
    if (grant.access == Access::kOverlay && !host.no_overlay.empty()) grant.access = Access::kRead;
    if (grant.access == Access::kScratch && !host.no_scratch.empty())
      grant.access = Access::kHidden;
  }
  for (const Grant* grant : phase.access.grants()) {
    if (grant->access == Access::kOverlay) {
      fit_overlay(phase, *grant);
    } else if (grant->access == Access::kScratch && !host.no_scratch.empty()) {
      make_smaller(phase, *grant, Access::kHidden, host.no_scratch);
    }
  }
  for (const auto& [path, entry] : phase.overlay_entries) {
    if (phase.access.grant_on(path)->access == Access::kOverlay)
      keep_folders_read_only(phase, *entry, path);
  }
  if (phase.store.kept_folder) keep_fallbacks_in_store(phase);
}

void fit_grants_to_draft(GrantPhase& phase) {
  const Maybe<WatchMode>& watch = phase.options.watch;
  if (watch && watch->value == WatchMode::kAll) {
    throw Error(
        "--draft does not go with watch = \"all\": no event tells of a file that the host "
        "makes below a draft",
        "use --watch known", watch->rule.position);
  }
  // The draft is a file system of its own, at whose edge git would stop looking for the repository.
  const std::vector<RealPath>& trees = phase.anchors.work_trees;
  if (!trees.empty() && trees.front() != phase.anchors.project) {
    phase.variables["GIT_DISCOVERY_ACROSS_FILESYSTEM"] = "1";
  }
  account_for_overlays(phase);
  keep_work_tree_unchanged(phase);
  // A commit to a git directory outside the draft would be real, yet made of drafted files.
  for (const RealPath& folder : git_directories_of_project(phase)) {
    if (is_within(folder, phase.anchors.project)) continue;
    if (!phase.access.verdict(folder).writes_host()) continue;
    phase.protections.push_back({.path = folder, .reason = Rule::Kind::kGit});
    phase.diagnostics.warnings.emplace_back(
        "the git directory " + quote(folder) + " lies outside the draft, so it is read-only",
        "commit after `sbx draft apply`, or start the draft at the top of the main work tree");
  }
}

std::vector<std::string> writes_outside_draft(const Plan& plan) {
  std::vector<std::string> paths;
  for (const Grant* grant : plan.access.grants()) {
    const bool is_kept = plan.store.kept_folder && is_within(grant->path, *plan.store.kept_folder);
    if (is_kept || is_within(grant->path, plan.anchors.project)) continue;
    if (plan.access.verdict(grant->path).writes_host()) paths.push_back(grant->path);
  }
  return paths;
}

}  // namespace sbx

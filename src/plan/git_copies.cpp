// Which of git's files the command gets a copy of. Each stays write-protected on the host, and the
// copy only takes the place of the read-only mount.

#include <algorithm>

#include "plan/git.h"
#include "plan/mount_points.h"

namespace sbx {
namespace {

GitAtLaunch state_at_launch(GitReader& reader, const GitSurvey& survey,
                            const GitRepository& repository) {
  GitAtLaunch launch{.settings =
                         values_of(without_git_secrets(survey.settings_of(repository.common)))};
  if (!repository.work_tree) return launch;
  launch.work_tree = *repository.work_tree;
  const RealPath list = repository.work_tree->child(".gitmodules");
  if (reader.kind_of(list) == FileKind::kFile) launch.submodules = values_of(reader.settings(list));
  return launch;
}

/// Whether the only rule on `path` is the protection of git's files.
bool is_only_gits(const MountPhase& phase, const RealPath& path) {
  return std::ranges::all_of(phase.access.restrictions_over(path), [&](PatternSet::Match match) {
    return phase.access.restrictions()[match.id].rule.kind == Rule::Kind::kGit;
  });
}

bool may_be_written(const MountPhase& phase, const RealPath& path) {
  const Verdict verdict = phase.access.verdict(path);
  return phase.git.mode == GitMode::kCommit && phase.grants.store.draft.empty() &&
         verdict.grant->access == Access::kWrite && verdict.deny_write != nullptr &&
         is_only_gits(phase, path);
}

/// A copy of a folder would lack the mounts in it, and would hide the command's work from the host.
bool may_copy_folder(const MountPhase& phase, const RealPath& folder) {
  if (!may_be_written(phase, folder) || !phase.access.verdict(folder.parent()).writes_host() ||
      is_within(phase.anchors.project, folder)) {
    return false;
  }
  const PathMap<MountPoint>& points = phase.paths.mount_points;
  for (auto below = points.upper_bound(folder);
       below != points.end() && is_within(below->first, folder); ++below) {
    const RealPath& path = below->first;
    const auto copy = phase.git.copies.find(path);
    const bool is_config =
        copy != phase.git.copies.end() && copy->second.kind != GitCopy::Kind::kHooks;
    if (!is_only_gits(phase, path) || phase.access.grant_on(path) != nullptr) return false;
    if (is_config && path.parent() != folder.child(kOwnInHooks)) return false;
  }
  return true;
}

/// In a copy of a project that was made inside, the config lies in the hooks folder.
bool may_copy_config(const MountPhase& phase, const PathMap<GitCopy>& chosen,
                     const RealPath& file) {
  const RealPath folder = file.parent();
  const bool lies_in_copy = name_of(folder) == kOwnInHooks && chosen.contains(folder.parent());
  return may_be_written(phase, file) &&
         (lies_in_copy || phase.access.verdict(folder).writes_host());
}

bool shows_secret(const MountPhase& phase, GitReader& reader, const RealPath& file) {
  const Verdict verdict = phase.access.verdict(file);
  if (!verdict.reads_host() || verdict.write() || phase.paths.to_create.contains(file))
    return false;
  const std::string& text = reader.text(file);
  return without_git_secrets(text) != text;
}

}  // namespace

void propose_git_copies(GrantPhase& phase, GitReader& reader, const GitSurvey& survey) {
  if (!phase.is_watched() || !phase.capabilities.no_watch.empty()) return;
  PathMap<GitCopy>& copies = phase.git.copies;
  for (const GitRepository& repository : survey.repositories()) {
    const auto add = [&](const RealPath& file) {
      const Resolved config = reader.resolve(file);
      if (!is_within(config.path, repository.common)) return;
      const auto [copy, is_new] = copies.try_emplace(config.path);
      if (!is_new && repository.work_tree != phase.anchors.top()) return;
      copy->second = {.kind = GitCopy::Kind::kConfig,
                      .repository = repository,
                      .launch = state_at_launch(reader, survey, repository)};
    };
    add(repository.common.child("config"));
    if (has_work_tree_config(reader, repository.common))
      add(repository.own.child("config.worktree"));
  }
  RepositoryFinder finder(reader);
  for (const ObeyedPath& obeyed : survey.obeyed()) {
    if (obeyed.role == ObeyedAs::kOther || obeyed.role == ObeyedAs::kPointer) continue;
    const RealPath path = reader.resolve(obeyed.path).path;
    const std::optional<RealPath> top = repository_ceiling(phase.anchors, phase.write_grants, path);
    const GitRepository* around = top ? finder.around(path, *top) : nullptr;
    const bool is_in_work_tree = around != nullptr && !is_within(path, around->common);
    if (obeyed.role == ObeyedAs::kHooks) {
      GitCopy& copy = copies[path];
      if (is_in_work_tree) copy.repository = *around;
    } else if (!is_in_work_tree) {
      // In a work tree, git would record the copy as a change.
      copies.try_emplace(path, GitCopy{.kind = GitCopy::Kind::kReadOnlyConfig});
    }
  }
}

void choose_git_copies(MountPhase& phase) {
  GitReader reader = git_reader_for(phase.anchors, phase.disk);
  PathMap<GitCopy> chosen;
  for (auto [path, copy] : phase.git.copies) {
    const bool is_hooks = copy.kind == GitCopy::Kind::kHooks;
    if (phase.disk.status(path).kind != (is_hooks ? FileKind::kFolder : FileKind::kFile)) continue;
    if (is_hooks && !may_copy_folder(phase, path)) continue;
    if (!is_hooks &&
        (copy.kind != GitCopy::Kind::kConfig || !may_copy_config(phase, chosen, path))) {
      if (!shows_secret(phase, reader, path)) continue;
      copy.kind = GitCopy::Kind::kReadOnlyConfig;
    }
    chosen.emplace(path, std::move(copy));
  }
  phase.git.copies = std::move(chosen);
}

}  // namespace sbx

#include "draft/conflicts.h"

#include "base/files.h"
#include "base/text.h"
#include "draft/git.h"

namespace sbx {
namespace {

bool is_after(std::int64_t time, std::int64_t started) {
  // A file system that keeps whole seconds cannot tell, within the second of the start.
  constexpr std::int64_t kSecond = 1'000'000'000;
  const bool is_coarse = time % kSecond == 0;
  return is_coarse ? time + kSecond > started : time > started;
}

/// A file's size and mtime, which a rename keeps.
using SizeAndTime = std::pair<std::int64_t, std::int64_t>;

SizeAndTime size_and_time(const FileState& file) { return {file.size, file.modified}; }

std::string change_on_host(const std::string& path) {
  if (path != kGitIndex) return "changed on the host";
  return "changed on the host, as even `git status` may do";
}

/// "" if there is no conflict. `replaced` are the project's files that the draft has changed.
std::string conflict_at(const DraftChange& change, std::int64_t started,
                        const std::set<SizeAndTime>& replaced) {
  if (change.host.exists()) {
    if (is_after(change.host.changed, started)) return change_on_host(change.path);
    if (is_after(change.folder_moved, started)) return "a folder above it changed on the host";
    return "";
  }
  // git touches an object that it would write again, and `git gc` removes one that it has packed.
  if (is_git_object(change.path)) return "";
  // The draft has a copied-up file that the host lacks. Either the host has deleted the original,
  // which changes its folder's ctime, or the draft has renamed the copy.
  const bool was_renamed = replaced.contains(size_and_time(change.draft));
  const bool was_deleted =
      change.began_as_copy && !was_renamed && is_after(change.folder_changed, started);
  return was_deleted ? "deleted on the host, or renamed in the draft" : "";
}

/// `git gc` moves a branch from its own file into a list, where it may name a later commit.
bool was_packed_on_host(const Draft& draft, const DraftChange& change) {
  if (!is_git_branch(change.path) || change.host.exists()) return false;
  if (RefsWithChanges(draft, {}).commit_at(change.path).empty()) return false;
  const std::string folder = join_path(draft.project(), ".git");
  return is_after(state_in(open_folder(folder), "packed-refs", folder).changed, draft.started());
}

}  // namespace

std::string state_stamp(const FileState& state) {
  switch (state.kind) {
    case FileKind::kMissing:
      return "missing";
    case FileKind::kFolder:
      return "folder";
    case FileKind::kLink:
      return "link " + state.link_text;
    case FileKind::kFile:
    case FileKind::kOther:
      break;
  }
  return octal(state.mode) + " " + std::to_string(state.size) + " " +
         std::to_string(state.modified);
}

Conflicts find_conflicts(const Draft& draft, const std::vector<DraftChange>& changes,
                         const AcceptedStates& accepted) {
  std::set<SizeAndTime> replaced;
  std::set<std::string> paths;
  for (const DraftChange& change : changes) {
    if (change.host.kind == FileKind::kFile) replaced.insert(size_and_time(change.host));
    if (is_git_state(change.path)) paths.insert(change.path);
  }
  const RefsWithChanges drafts_refs(draft, std::move(paths));
  Conflicts conflicts;
  for (const DraftChange& change : changes) {
    const auto states = accepted.find(change.path);
    if (states != accepted.end() && states->second.contains(state_stamp(change.host))) continue;
    std::string reason = conflict_at(change, draft.started(), replaced);
    if (reason.empty() && was_packed_on_host(draft, change)) reason = "packed on the host";
    if (reason.empty()) continue;
    const std::string commit = is_git_branch(change.path) ? drafts_refs.commit_at(change.path) : "";
    if (!commit.empty()) {
      reason += "; to keep both, apply only .git/objects, and run: git merge " + commit;
    }
    conflicts[change.path] = std::move(reason);
  }
  return conflicts;
}

}  // namespace sbx

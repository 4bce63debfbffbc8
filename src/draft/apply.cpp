#include "draft/apply.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "base/files.h"
#include "base/text.h"
#include "draft/changes.h"
#include "draft/conflicts.h"
#include "draft/draft.h"
#include "draft/git.h"
#include "paths/path.h"
#include "store/files.h"

namespace sbx {
namespace {

/// Which of a draft's changes one `apply` makes. It writes nothing.
class DraftSelection {
 public:
  /// Why a path is not to be written, if it is not.
  using ReasonToExclude = std::function<std::optional<std::string>(const std::string& path)>;

  /// The changes at or below `paths`, or all if there are none. With them come the new folders that
  /// lead to them, and the new objects that git's files among them may name. The first two
  /// arguments must outlive it.
  DraftSelection(const std::vector<DraftChange>& changes, const Conflicts& conflicts,
                 const std::vector<std::string>& paths);

  [[nodiscard]] const std::set<std::string>& paths() const { return selected_; }
  [[nodiscard]] bool contains(const std::string& path) const { return selected_.contains(path); }

  /// git's index must match the commit that is checked out. If `apply` changes that commit, the
  /// draft's index is applied too. If it does not, and both sides have changed the index, as even
  /// `git status` does, the host's is kept: an older one would undo the host's later commits.
  /// Returns true in that last case.
  bool choose_index(const Draft& draft);

  /// Drops each change for which there is a reason, and those that cannot be made without it.
  std::vector<UnappliedChange> exclude(const ReasonToExclude& reason_to_exclude);

  /// Drops the conflicts. One among git's files keeps all of those back.
  std::vector<UnappliedChange> skip_conflicts();

  /// A `git gc` in the draft removes objects that the draft's refs do not need, but the host's refs
  /// may. So objects are deleted only if all of the draft's git state is applied, with no conflict.
  void keep_needed_objects();

 private:
  void add_below(const std::string& path);

  const std::vector<DraftChange>& changes_;
  const Conflicts& conflicts_;
  std::set<std::string> selected_;
};

DraftSelection::DraftSelection(const std::vector<DraftChange>& changes, const Conflicts& conflicts,
                               const std::vector<std::string>& paths)
    : changes_(changes), conflicts_(conflicts) {
  for (const std::string& path : paths) add_below(path);
  const bool needs_objects = std::ranges::any_of(paths, is_git_state);
  for (const DraftChange& change : changes) {
    const bool is_new_object = is_git_object(change.path) && !change.host.exists();
    if (paths.empty() || (needs_objects && is_new_object)) selected_.insert(change.path);
  }
}

void DraftSelection::add_below(const std::string& path) {
  bool matched = false;
  for (const DraftChange& change : changes_) {
    const bool is_below = is_within(change.path, path);
    const bool leads_there = change.makes_folder() && is_within(path, change.path);
    matched = matched || is_below;
    if (is_below || leads_there) selected_.insert(change.path);
  }
  if (!matched) {
    throw Error("the draft has no change at " + quote(path), "`sbx draft diff` lists its changes");
  }
}

bool DraftSelection::choose_index(const Draft& draft) {
  if (std::ranges::count(changes_, kGitIndex, &DraftChange::path) == 0) return false;
  const std::string before = RefsWithChanges(draft, {}).commit_at(kGitHead);
  const std::string after = RefsWithChanges(draft, selected_).commit_at(kGitHead);
  if (before != after) selected_.insert(kGitIndex);
  const bool keeps_commit = before == after && !before.empty();
  return keeps_commit && conflicts_.contains(kGitIndex) && selected_.erase(kGitIndex) > 0;
}

std::vector<UnappliedChange> DraftSelection::exclude(const ReasonToExclude& reason_to_exclude) {
  std::vector<UnappliedChange> left;
  std::set<std::string> not_emptied;
  std::optional<UnappliedChange> unmade_folder;
  for (const DraftChange& change : changes_) {
    if (!contains(change.path)) continue;
    const bool has_no_folder = unmade_folder && is_within(change.path, unmade_folder->path);
    const std::optional<std::string> reason =
        has_no_folder ? unmade_folder->reason : reason_to_exclude(change.path);
    if (!reason) continue;
    selected_.erase(change.path);
    const UnappliedChange excluded{.path = change.path, .reason = *reason};
    if (!has_no_folder && change.makes_folder()) unmade_folder = excluded;
    // A new, empty folder is not worth reporting. sbx itself makes some, such as .git/hooks.
    if (change.host.exists() || !change.draft.is_folder()) left.push_back(excluded);
    for (std::string& folder : change.folders_above()) not_emptied.insert(std::move(folder));
  }
  for (const DraftChange& change : changes_) {
    if (change.removes_folder() && not_emptied.contains(change.path)) selected_.erase(change.path);
  }
  return left;
}

std::vector<UnappliedChange> DraftSelection::skip_conflicts() {
  const bool git_conflicts = std::ranges::any_of(conflicts_, [&](const auto& conflict) {
    return is_git_state(conflict.first) && contains(conflict.first);
  });
  std::erase_if(selected_, [&](const std::string& path) {
    const bool is_gits = is_git_state(path) || path == ".git";
    return git_conflicts && is_gits && !conflicts_.contains(path);
  });
  return exclude([&](const std::string& path) -> std::optional<std::string> {
    if (!conflicts_.contains(path)) return std::nullopt;
    return conflicts_.at(path);
  });
}

void DraftSelection::keep_needed_objects() {
  const auto sides_differ = [&](const DraftChange& change) {
    return is_git_state(change.path) &&
           (conflicts_.contains(change.path) || !contains(change.path));
  };
  const auto removes_repository = [&](const DraftChange& change) {
    return change.path == ".git" && change.removes_folder() && contains(change.path);
  };
  if (std::ranges::none_of(changes_, sides_differ)) return;
  if (std::ranges::any_of(changes_, removes_repository)) return;
  for (const DraftChange& change : changes_) {
    if (is_git_object(change.path) && !change.draft.exists()) selected_.erase(change.path);
  }
}

/// For more changes than this, one flush of the whole file system is faster than one for each.
constexpr size_t kMostSingleFlushes = 100;

bool has_contents(const FileState& state) {
  return state.kind == FileKind::kFile || state.kind == FileKind::kLink;
}

/// Holes stay holes, so a file that takes no room in the draft takes none in the project.
bool copy_bytes(const Fd& from, const Fd& to, off_t size) {
  std::array<char, 1 << 16> buffer;
  off_t offset = 0;
  while (true) {
    offset = lseek(from.get(), offset, SEEK_DATA);
    if (offset < 0) return errno == ENXIO && ftruncate(to.get(), size) == 0;
    const ssize_t count = pread(from.get(), buffer.data(), buffer.size(), offset);
    if (count <= 0 || lseek(to.get(), offset, SEEK_SET) < 0) return false;
    if (!write_all(to.get(), {buffer.data(), static_cast<size_t>(count)})) return false;
    offset += count;
  }
}

std::array<timespec, 2> times_of(const FileState& state) {
  constexpr std::int64_t kSecond = 1'000'000'000;
  const std::int64_t modified = std::max<std::int64_t>(state.modified, 0);
  return {timespec{.tv_sec = 0, .tv_nsec = UTIME_NOW},
          timespec{.tv_sec = modified / kSecond, .tv_nsec = modified % kSecond}};
}

class ProjectWriter {
 public:
  ProjectWriter(const Draft& draft, const std::vector<DraftChange>& changes,
                const ApplyProgress& progress)
      : draft_(draft), changes_(changes), progress_(progress) {}

  void run() {
    make_staging_folder();
    for (size_t i = 0; i < changes_.size(); ++i) {
      if (has_contents(changes_[i].draft)) stage(i);
      progress_(i + 1, changes_.size());
    }
    if (!flushes_singly()) flush_file_system();

    // What is in the way goes first, and the deepest of that before its folder.
    for (size_t i = changes_.size(); i-- > 0;) clear(changes_[i]);
    for (size_t i = 0; i < changes_.size(); ++i) install(i);
    // A folder gets its mode last, since that mode may let nothing be put in it.
    for (size_t i = changes_.size(); i-- > 0;) finish_folder(changes_[i]);
    flush_folders();
  }

 private:
  [[nodiscard]] bool flushes_singly() const { return changes_.size() <= kMostSingleFlushes; }

  [[nodiscard]] std::string host_path(const DraftChange& change) const {
    return join_path(draft_.project(), change.path);
  }

  static Error failure(const DraftChange& change) {
    return write_failure("apply " + quote(change.path));
  }

  void make_staging_folder() {
    const std::string path = draft_.staging_folder();
    remove_tree(path);
    if (mkdirat(open_folder(draft_.project()).get(), name_of(path).c_str(), 0700) != 0) {
      throw write_failure("write to " + quote(draft_.project()));
    }
    staging_ = open_folder(path);
  }

  void stage(size_t index) const {
    const DraftChange& change = changes_[index];
    const std::string name = std::to_string(index);
    if (change.draft.kind == FileKind::kLink) {
      const char* text = change.draft.link_text.c_str();
      if (symlinkat(text, staging_.get(), name.c_str()) != 0) throw failure(change);
      return;
    }
    const Fd from = open_regular(join_path(draft_.upper_folder(), change.path));
    const Fd to(
        openat(staging_.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    const bool is_whole = to && copy_bytes(from, to, change.draft.size) &&
                          fchmod(to.get(), change.draft.mode) == 0 &&
                          futimens(to.get(), times_of(change.draft).data()) == 0;
    if (!is_whole || (flushes_singly() && fsync(to.get()) != 0)) throw failure(change);
  }

  /// Copying may have taken long, and the host may have gone on working.
  static void require_unchanged(const Fd& parent, const std::string& path,
                                const FileState& expected) {
    const FileState found = state_in(parent, name_of(path), parent_of(path));
    if (state_stamp(found) == state_stamp(expected)) return;
    throw Error(quote(path) + " changed while the draft was being applied", "apply it again");
  }

  /// A rename replaces a file or a link in one step. Anything else has to be removed.
  static bool must_be_cleared(const DraftChange& change) {
    if (!change.host.exists()) return false;
    return !change.draft.exists() || change.host.is_folder() != change.draft.is_folder();
  }

  void clear(const DraftChange& change) {
    if (!must_be_cleared(change)) return;
    const std::string path = host_path(change);
    const Fd parent = open_folder(parent_of(path));
    require_unchanged(parent, path, change.host);
    const int flags = change.host.is_folder() ? AT_REMOVEDIR : 0;
    if (unlinkat(parent.get(), name_of(path).c_str(), flags) != 0) throw failure(change);
    changed_folders_.erase(path);
    changed_folders_.insert(parent_of(path));
  }

  void install(size_t index) {
    const DraftChange& change = changes_[index];
    if (!change.draft.exists() || (change.draft.is_folder() && change.host.is_folder())) return;
    const std::string path = host_path(change);
    const std::string name = name_of(path);
    const Fd parent = open_folder(parent_of(path));
    require_unchanged(parent, path, must_be_cleared(change) ? FileState{} : change.host);
    const std::string staged = std::to_string(index);
    const int result = change.draft.is_folder()
                           ? mkdirat(parent.get(), name.c_str(), change.draft.mode | 0700)
                           : renameat(staging_.get(), staged.c_str(), parent.get(), name.c_str());
    if (result != 0) throw failure(change);
    changed_folders_.insert(parent_of(path));
  }

  void finish_folder(const DraftChange& change) const {
    if (!change.draft.is_folder()) return;
    const Fd folder = open_folder(host_path(change));
    struct stat status{};
    if (fstat(folder.get(), &status) != 0) throw failure(change);
    if ((status.st_mode & 0777) == change.draft.mode) return;
    // The special bits that the host gave the folder stay.
    const mode_t mode = (status.st_mode & 07000) | change.draft.mode;
    if (fchmod(folder.get(), mode) != 0) throw failure(change);
    // With a new ctime alone, a later `apply` would take it for a folder that the host has
    // replaced.
    futimens(folder.get(), nullptr);
  }

  void flush_folders() const {
    if (!flushes_singly()) return flush_file_system();
    for (const std::string& path : changed_folders_) {
      if (fsync(open_folder(path).get()) != 0) throw write_failure("flush " + quote(path));
    }
  }

  void flush_file_system() const {
#ifdef __APPLE__
    sync();
#else
    if (syncfs(staging_.get()) != 0) throw write_failure("flush " + quote(draft_.project()));
#endif
  }

  const Draft& draft_;
  const std::vector<DraftChange>& changes_;
  const ApplyProgress& progress_;
  Fd staging_;
  std::set<std::string> changed_folders_;
};

/// Makes `changes` in the draft's project. They are in the order of changes_between, and hold each
/// folder that another of them needs.
///
/// All new contents are first copied and flushed, so a full disk stops it before anything has
/// changed. Each file then takes its place by one rename. No link is followed. When this returns,
/// the changes are on disk.
void write_to_project(const Draft& draft, const std::vector<DraftChange>& changes,
                      const ApplyProgress& progress) {
  if (changes.empty()) return;
  try {
    ProjectWriter(draft, changes, progress).run();
  } catch (const Error&) {
    remove_tree(draft.staging_folder());
    throw;
  }
  remove_tree(draft.staging_folder());
}

/// An accepted state which records that an interrupted `apply` found the path unrestricted. That
/// `apply` may have made a repository, whose protected files must not keep the next from finishing.
constexpr const char* kBegun = "begun";

std::optional<std::string> rule_against(const std::string& path, const ApplyRequest& request,
                                        const AcceptedStates& accepted) {
  if (is_staging_name(path)) return "`apply` keeps such names for its own use";
  const std::optional<ApplyRestriction> restriction = request.restriction(path);
  if (!restriction) return std::nullopt;
  const auto states = accepted.find(path);
  const bool was_begun = states != accepted.end() && states->second.contains(kBegun);
  if (was_begun && restriction->protects_git) return std::nullopt;
  return restriction->rule;
}

/// The commit that the host has, for each of its branches that a conflicting change overwrites.
std::map<std::string, std::string> overwritten_branches(const Draft& draft,
                                                        const Conflicts& conflicts,
                                                        const std::set<std::string>& selected) {
  const RefsWithChanges before(draft, {});
  const RefsWithChanges after(draft, selected);
  std::map<std::string, std::string> branches;
  for (const auto& [path, reason] : conflicts) {
    const bool is_list = path == ".git/packed-refs";
    if (!is_list && !is_git_branch(path)) continue;
    const std::string ref = is_list ? kGitHead : path;
    std::string commit = before.commit_at(ref);
    if (!commit.empty() && commit != after.commit_at(ref)) branches[ref] = std::move(commit);
  }
  return branches;
}

/// Notes what the host has now and will have, so that a later `apply` takes neither for a conflict.
AcceptedStates accept_states(const std::vector<DraftChange>& changes,
                             const std::set<std::string>& selected, const Conflicts& conflicting,
                             AcceptedStates accepted) {
  for (const DraftChange& change : changes) {
    const bool is_selected = selected.contains(change.path);
    if (!is_selected && conflicting.contains(change.path)) continue;
    std::set<std::string>& states = accepted[change.path];
    states = {state_stamp(change.host)};
    if (!is_selected) continue;
    states.insert({kBegun, state_stamp(change.draft)});
    if (change.makes_folder() || change.removes_folder()) states.insert(state_stamp({}));
    for (const std::string& folder : change.folders_above()) {
      if (!conflicting.contains(folder))
        accepted[folder].insert(state_stamp({.kind = FileKind::kFolder}));
    }
  }
  return accepted;
}

/// Removes the applied changes from the draft, so that later runs see the project's own files.
void forget_applied(const Draft& draft, const std::vector<DraftChange>& changes,
                    const std::set<std::string>& applied) {
  std::set<std::string> still_needed;
  for (const DraftChange& change : changes) {
    if (applied.contains(change.path)) continue;
    for (std::string& folder : change.folders_above()) still_needed.insert(std::move(folder));
  }
  std::string forgotten;
  for (const DraftChange& change : changes) {
    if (!applied.contains(change.path) || still_needed.contains(change.path)) continue;
    if (!forgotten.empty() && is_within(change.path, forgotten)) continue;
    // In such a folder, a name that the draft does not have counts as deleted, so it must stay.
    if (lies_in_replaced_folder(draft.upper_folder(), change.path)) continue;
    draft.forget(change.path);
    forgotten = change.path;
  }
}

}  // namespace

ApplyOutcome apply_draft(const Draft& draft, const ApplyRequest& request) {
  const std::vector<DraftChange> changes = changes_between(draft.project(), draft.upper_folder());
  AcceptedStates accepted = draft.read_accepted();
  const Conflicts conflicts = find_conflicts(draft, changes, accepted);
  DraftSelection selection(changes, conflicts, request.paths);
  const std::set<std::string>& selected = selection.paths();
  const bool wants_all = selected.size() == changes.size();

  ApplyOutcome outcome;
  outcome.kept_hosts_index = selection.choose_index(draft);
  outcome.restricted = selection.exclude(
      [&](const std::string& path) { return rule_against(path, request, accepted); });
  if (request.on_conflict == OnConflict::kSkip) outcome.skipped = selection.skip_conflicts();
  selection.keep_needed_objects();
  for (const auto& [path, reason] : conflicts) {
    if (!selected.contains(path) || request.on_conflict == OnConflict::kOverwrite) continue;
    outcome.conflicts.push_back({.path = path, .reason = reason});
  }
  if (!outcome.conflicts.empty()) return outcome;

  outcome.overwritten_branches = overwritten_branches(draft, conflicts, selected);
  for (const DraftChange& change : changes) {
    if (selected.contains(change.path)) outcome.applied.push_back(change);
  }
  accepted = accept_states(changes, selected, conflicts, std::move(accepted));
  if (!selected.empty()) draft.write_accepted(accepted);
  write_to_project(draft, outcome.applied, request.progress);

  outcome.draft_remains = !wants_all || !outcome.restricted.empty() || !outcome.skipped.empty();
  if (!outcome.draft_remains) {
    draft.remove();
    return outcome;
  }
  for (const DraftChange& change : outcome.applied) {
    accepted[change.path] = {state_stamp(change.draft)};
  }
  draft.write_accepted(accepted);
  forget_applied(draft, changes, selected);
  return outcome;
}

}  // namespace sbx

#include "draft/apply.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/text.h"
#include "draft/assessment.h"
#include "paths/path.h"

namespace sbx {
namespace {

/// Why a change is not to be made, if it is not.
using Reason = std::optional<std::string>;

/// Which of a draft's changes one `apply` makes. It writes nothing.
class DraftSelection {
 public:
  using ReasonToExclude = std::function<Reason(const DraftChange&)>;

  /// The changes at or below `paths`, or all if there are none. With them come the new folders that
  /// lead to them. `changes` must outlive it.
  DraftSelection(const std::vector<DraftChange>& changes, const std::vector<std::string>& paths)
      : changes_(changes) {
    for (const DraftChange& change : changes) {
      const auto selects_it = [&](const std::string& path) {
        return is_within(change.path, path) ||
               (change.makes_folder() && is_within(path, change.path));
      };
      if (paths.empty() || std::ranges::any_of(paths, selects_it)) selected_.insert(change.path);
    }
  }

  [[nodiscard]] size_t size() const { return selected_.size(); }
  [[nodiscard]] bool contains(const std::string& path) const { return selected_.contains(path); }

  void drop(const std::string& path) { selected_.erase(path); }
  /// Drops each change for which there is a reason, and those that cannot be made without it.
  std::vector<UnappliedChange> exclude(const ReasonToExclude& reason_to_exclude);

 private:
  const std::vector<DraftChange>& changes_;
  std::set<std::string> selected_;
};

std::vector<UnappliedChange> DraftSelection::exclude(const ReasonToExclude& reason_to_exclude) {
  std::vector<UnappliedChange> left;
  std::set<std::string> not_emptied;
  std::optional<UnappliedChange> unmade_folder;
  for (const DraftChange& change : changes_) {
    if (!contains(change.path)) continue;
    const bool has_no_folder = unmade_folder && is_within(change.path, unmade_folder->path);
    const std::optional<std::string> reason =
        has_no_folder ? unmade_folder->reason : reason_to_exclude(change);
    if (!reason) continue;
    selected_.erase(change.path);
    const UnappliedChange excluded{.path = change.path, .reason = *reason};
    if (!has_no_folder && change.makes_folder()) unmade_folder = excluded;
    // A new, empty folder is not worth reporting. sbx itself makes some, such as .git/hooks.
    const bool is_new_folder = !change.host.exists() && change.draft.is_folder();
    if (!is_new_folder || change.is_too_long) left.push_back(excluded);
    for (std::string& folder : folders_above(change.path)) not_emptied.insert(std::move(folder));
  }
  for (const DraftChange& change : changes_) {
    if (!change.removes_folder() || !not_emptied.contains(change.path)) continue;
    if (selected_.erase(change.path) == 0 || !change.draft.exists()) continue;
    left.push_back({.path = change.path, .reason = "a folder that stays is in its way"});
  }
  return left;
}

class Application {
 public:
  Application(const Draft& draft, const ApplyRequest& request)
      : draft_(draft),
        request_(request),
        found_(draft),
        selection_(found_.changes, request.paths) {}

  ApplyOutcome run() {
    check_paths();
    bool is_all = selection_.size() == found_.changes.size();
    for (DraftRepository& repository : found_.repositories) {
      is_all = select(repository) && is_all;
    }
    find_branch_switches();
    leave_to_merge();
    exclude_what_stays();
    for (const auto& [path, reason] : found_.conflicts) {
      if (selection_.contains(path)) conflict(path, reason);
    }
    if (!outcome_.conflicts.empty()) return outcome_;

    write();
    outcome_.draft_remains = !is_all || !outcome_.restricted.empty() || !outcome_.skipped.empty() ||
                             !outcome_.impossible.empty();
    if (outcome_.draft_remains) {
      note_applied();
    } else {
      draft_.remove();
    }
    return outcome_;
  }

 private:
  /// A repository's refs and index go together. Any path among them stands for all.
  static bool is_selected_by(const std::string& path, const DraftRepository& repository) {
    const std::string top = repository.work_tree().value_or("");
    if (is_within(repository.path(), path) || (!top.empty() && is_within(top, path))) return true;
    if (!is_within(path, repository.path())) return false;
    const std::string relative = path.substr(repository.path().size() + 1);
    return is_git_state(relative) || is_within(relative, "objects");
  }

  void check_paths() const {
    for (const std::string& path : request_.paths) {
      const auto is_below = [&](const DraftChange& change) { return is_within(change.path, path); };
      const auto is_named = [&](const DraftRepository& repository) {
        return repository.has_work() && is_selected_by(path, repository);
      };
      if (std::ranges::any_of(found_.changes, is_below)) continue;
      if (std::ranges::any_of(found_.repositories, is_named)) continue;
      throw Error("the draft has no change at " + quote(path),
                  "`sbx draft diff` lists its changes");
    }
  }

  void conflict(const std::string& path, const std::string& reason) {
    if (request_.on_conflict == OnConflict::kApplyNothing) {
      outcome_.conflicts.push_back({.path = path, .reason = reason});
    }
  }

  /// Returns false if the repository has work that was not asked for.
  bool select(DraftRepository& repository) {
    const auto selects = [&](const std::string& path) { return is_selected_by(path, repository); };
    if (!request_.paths.empty() && std::ranges::none_of(request_.paths, selects)) {
      return !repository.has_work();
    }
    if (repository.has_work()) {
      if (const auto restriction = request_.restriction(join_path(repository.path(), "refs"))) {
        outcome_.restricted.push_back({.path = repository.path(), .reason = restriction->rule});
        return true;
      }
      repository.prepare();
    }
    if (repository.obstacle().empty()) {
      repositories_.insert(&repository);
      return true;
    }
    outcome_.impossible.push_back({.path = repository.path(), .reason = repository.obstacle()});
    return true;
  }

  /// The draft's files were written for another branch, so the user decides whether they belong.
  void find_branch_switches() {
    for (const DraftRepository& repository : found_.repositories) {
      const std::string sentence = repository.branch_switch();
      if (sentence.empty()) continue;
      const auto lands_there = [&](const DraftChange& change) {
        return selection_.contains(change.path) && found_.repository_of(change.path) == &repository;
      };
      const bool has_work = repositories_.contains(&repository) && repository.has_work();
      if (!has_work && std::ranges::none_of(found_.changes, lands_there)) continue;
      const std::string head = join_path(repository.path(), "HEAD");
      conflict(head, sentence);
      if (request_.on_conflict != OnConflict::kApplyNothing)
        request_.warn(Error(head + ": " + sentence));
    }
  }

  /// Drops the files that `git merge` is to bring, and the new folders that hold nothing else.
  void leave_to_merge() {
    const auto merging = [&](const std::string& path) -> const DraftRepository* {
      const DraftRepository* repository = found_.repository_of(path);
      const bool merges = repositories_.contains(repository) && repository->comes_with_merge(path);
      return merges ? repository : nullptr;
    };
    std::set<std::string> in_commit;
    std::set<std::string> needed;
    for (const DraftChange& change : found_.changes | std::views::reverse) {
      const bool is_committed =
          merging(change.path) != nullptr && found_.committed.contains(change.path);
      const bool holds_committed = in_commit.contains(change.path);
      const bool is_only_for_commit =
          (is_committed || (holds_committed && change.makes_folder())) &&
          !(change.makes_folder() && needed.contains(change.path));
      // git itself removes a folder that it empties.
      const bool is_in_commit = is_only_for_commit || (holds_committed && !change.draft.exists());
      const std::vector<std::string> above = folders_above(change.path);
      (is_in_commit ? in_commit : needed).insert(above.begin(), above.end());
      if (is_in_commit) selection_.drop(change.path);
    }
    add(outcome_.skipped, selection_.exclude([&](const DraftChange& change) -> Reason {
      if (change.removes_folder() && in_commit.contains(change.path)) {
        return "a folder that a merge will remove is in its way";
      }
      const DraftRepository* repository = merging(change.path);
      if (repository == nullptr || repository->is_merged()) return {};
      return "changed again after its commit; apply it after `" + repository->merge_command() + "`";
    }));
  }

  void exclude_what_stays() {
    add(outcome_.impossible, selection_.exclude([&](const DraftChange& change) -> Reason {
      if (change.is_too_long) return "the path is too long; shorten it in another run of the draft";
      if (!change.removes_folder() || !found_.git_directories.contains(change.path)) return {};
      return "`apply` never removes a repository";
    }));
    add(outcome_.restricted,
        selection_.exclude([&](const DraftChange& change) { return rule_against(change.path); }));
    if (request_.on_conflict != OnConflict::kSkip) return;
    add(outcome_.skipped, selection_.exclude([&](const DraftChange& change) -> Reason {
      if (!found_.conflicts.contains(change.path)) return {};
      return found_.conflicts.at(change.path);
    }));
  }

  static void add(std::vector<UnappliedChange>& list, const std::vector<UnappliedChange>& more) {
    std::set<std::string> listed;
    for (const UnappliedChange& change : list) listed.insert(change.path);
    for (const UnappliedChange& change : more) {
      if (!listed.contains(change.path)) list.push_back(change);
    }
  }

  [[nodiscard]] std::optional<std::string> rule_against(const std::string& path) const {
    if (is_staging_name(path)) return "`apply` keeps such names for its own use";
    const std::optional<ApplyRestriction> restriction = request_.restriction(path);
    if (!restriction) return std::nullopt;
    // An `apply` that was cut short found the path unrestricted. It may have made a repository,
    // whose protected files must not keep this one from finishing.
    if (restriction->protects_git && was_begun(found_.accepted, path)) return std::nullopt;
    return restriction->rule;
  }

  /// Notes what the host has now and will have, so that a later `apply` takes neither for a
  /// conflict. A merged file is left out: it has the host's edits, and must be merged again.
  void accept_states() {
    for (const DraftChange& change : found_.changes) {
      const bool is_selected = selection_.contains(change.path);
      if (found_.merged.contains(change.path)) continue;
      if (!is_selected && found_.conflicts.contains(change.path)) continue;
      std::set<std::string>& states = found_.accepted[change.path];
      states = {state_stamp(change.host)};
      if (!is_selected) continue;
      states.insert({kBegun, state_stamp(change.draft)});
      if (change.makes_folder() || change.removes_folder()) states.insert(state_stamp({}));
    }
  }

  void write() {
    std::vector<DraftChange> overwritten;
    for (const DraftChange& change : found_.changes) {
      if (!selection_.contains(change.path)) continue;
      outcome_.applied.push_back(change);
      if (found_.conflicts.contains(change.path)) overwritten.push_back(change);
    }
    if (const std::string folder = back_up_hosts_files(draft_, overwritten); !folder.empty()) {
      for (const DraftChange& change : overwritten) {
        if (!change.host.exists() || change.host.is_folder()) continue;
        request_.warn(Error("overwriting " + quote(change.path) + ", which the host has changed",
                            "a copy is at " + quote(join_path(folder, change.path))));
      }
    }
    accept_states();
    if (!outcome_.applied.empty()) draft_.write_accepted(found_.accepted);
    write_to_project(draft_, outcome_.applied, request_.progress, [&] {
      for (const DraftRepository* repository : repositories_) {
        if (!repository->has_work()) continue;
        outcome_.history_changes += repository->history().size();
        for (Error& note : repository->apply()) outcome_.notes.push_back(std::move(note));
      }
    });
  }

  /// Lets the rest of the draft go on from what was applied.
  void note_applied() {
    for (const DraftRepository* repository : repositories_) repository->note_applied();
    for (const DraftChange& change : outcome_.applied) {
      if (found_.merged.contains(change.path)) continue;
      found_.accepted[change.path] = {state_stamp(change.draft)};
    }
    for (auto& [path, states] : found_.accepted) states.erase(kBegun);
    draft_.write_accepted(found_.accepted);
    forget_applied();
    // Once the draft has no version of its own, a merged file is like any other of the host's.
    for (const DraftChange& change : outcome_.applied) {
      if (!found_.merged.contains(change.path)) continue;
      if (state_at(join_path(draft_.upper_folder(), change.path)).exists()) continue;
      found_.accepted[change.path] = {state_stamp(change.draft)};
    }
    if (!found_.merged.empty()) draft_.write_accepted(found_.accepted);
  }

  /// Removes the applied changes from the draft, so that later runs see the project's own files.
  void forget_applied() const {
    std::set<std::string> still_needed;
    const auto keep_folders_above = [&](const std::string& path) {
      for (std::string& folder : folders_above(path)) still_needed.insert(std::move(folder));
    };
    for (const DraftChange& change : found_.changes) {
      if (!selection_.contains(change.path)) keep_folders_above(change.path);
    }
    for (const std::string& folder : found_.git_directories) keep_folders_above(folder + "/");
    std::string forgotten;
    for (const DraftChange& change : outcome_.applied) {
      if (still_needed.contains(change.path)) continue;
      if (!forgotten.empty() && is_within(change.path, forgotten)) continue;
      // In such a folder, a name that the draft does not have counts as deleted, so it must stay.
      if (lies_in_replaced_folder(draft_.upper_folder(), change.path)) continue;
      draft_.forget(change.path);
      forgotten = change.path;
    }
  }

  const Draft& draft_;
  const ApplyRequest& request_;
  Assessment found_;
  DraftSelection selection_;
  /// Those whose refs and index are applied.
  std::set<const DraftRepository*> repositories_;
  ApplyOutcome outcome_;
};

}  // namespace

ApplyOutcome apply_draft(const Draft& draft, const ApplyRequest& request) {
  return Application(draft, request).run();
}

}  // namespace sbx

#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "draft/changes.h"
#include "draft/draft.h"
#include "draft/git.h"
#include "draft/refs.h"

// A repository that the host has, and the draft's work in it. The project's own, a submodule and a
// nested one are all alike. One that only the draft has is no more than new files.
//
// `apply` never merges git's files. It adds objects and removes none, and has git move each ref
// from the value that the draft started with. Paths are relative to the project.
namespace sbx {

/// Whether `apply` may write a path in a git directory as an ordinary file, as it does a hook.
bool is_plain_git_file(const std::string& relative, const DraftChange& change);

/// A ref, HEAD or the index, for `diff`.
struct HistoryChange {
  std::string path;
  bool existed = true;
  bool remains = true;
  std::string note;
  std::string id;  ///< What it will name, or "".
};

class DraftRepository {
 public:
  /// Reads both sides and decides what to do. `changes` are those below the git directory `path`.
  /// `draft` must outlive it. What goes wrong becomes the obstacle.
  DraftRepository(const Draft& draft, std::string path, const std::vector<DraftChange>& changes);

  [[nodiscard]] const std::string& path() const { return path_; }
  /// None if it is bare or cannot be read. "" is the project itself.
  [[nodiscard]] const std::optional<std::string>& work_tree() const { return work_tree_; }
  /// Why the draft's work cannot be applied, or "".
  [[nodiscard]] const std::string& obstacle() const { return obstacle_; }
  [[nodiscard]] bool has_work() const;
  /// A sentence if the host is on another branch than it was, or "".
  [[nodiscard]] std::string branch_switch() const;
  [[nodiscard]] std::vector<HistoryChange> history() const;
  /// The newest commits that lead to `id` and that the host lacks, one line each.
  [[nodiscard]] std::vector<std::string> new_commits(const std::string& id) const;

  /// Whether the draft has committed a change to the path, and the host's HEAD will not be that
  /// commit. Then `git merge` brings the file, and would refuse if `apply` had written it.
  [[nodiscard]] bool comes_with_merge(const std::string& path) const;
  /// Whether the host has merged that commit already.
  [[nodiscard]] bool is_merged() const { return is_merged_; }
  /// Those of such changes that the draft has not edited further.
  [[nodiscard]] std::set<std::string> as_committed(const std::vector<DraftChange>& changes) const;
  [[nodiscard]] std::string merge_command() const;

  /// Writes the version that both sides started from to `file`, if git has it. `start` is the
  /// host's file when the draft began.
  [[nodiscard]] bool write_common_version(const std::string& path, const FileState& start,
                                          const std::string& file) const;
  /// Merges text files, by absolute paths. False if the changes overlap, or one is no text.
  [[nodiscard]] bool merge_text(const std::string& hosts, const std::string& common,
                                const std::string& drafts, const std::string& result) const;
  /// Those of `paths` that the host's rules ignore and git does not track. A folder ends in "/".
  [[nodiscard]] std::set<std::string> ignored(const std::vector<std::string>& paths) const;

  /// Packs and checks the objects that the host lacks. It changes nothing but the obstacle.
  void prepare();
  /// Comes after `prepare`. Returns what the user should know. A second call finishes a first.
  [[nodiscard]] std::vector<Error> apply() const;
  /// For a draft that stays: a later `apply` is to start from the draft's present refs.
  void note_applied() const;

 private:
  void read(const std::vector<DraftChange>& changes);
  void read_settings();
  void gather_objects(const std::vector<DraftChange>& changes) const;
  void read_baseline();
  void guess_start();
  void read_linked_work_trees(const std::vector<DraftChange>& changes);
  void decide();
  void name_diverged_refs();
  void keep_unreachable();
  void move_index() const;
  void move_refs() const;
  [[nodiscard]] std::vector<Error> notes() const;

  [[nodiscard]] Git copy_of(const std::string& name, const GitStateFiles& files) const;
  [[nodiscard]] GitState read_copy(const std::string& name, const Git& git) const;
  /// Lines for `git rev-list --stdin` that leave out what the host's refs reach.
  [[nodiscard]] std::string all_but_hosts() const;
  [[nodiscard]] GitEntries tree_of(const std::string& commit) const;
  [[nodiscard]] bool is_ancestor(const std::string& commit, const std::string& of) const;
  [[nodiscard]] std::string host_path(const std::string& name) const;
  [[nodiscard]] std::string temporary(const std::string& name) const;
  [[nodiscard]] std::string in_work_tree(const std::string& path) const;
  [[nodiscard]] std::string git_command() const;

  const Draft* draft_;
  std::string path_;
  std::optional<std::string> work_tree_;
  std::string obstacle_;
  GitFormat format_;
  GitStateFiles draft_files_;
  std::optional<Git> host_git_;
  std::optional<Git> draft_git_;
  std::optional<Git> start_git_;
  GitState host_;
  GitState drafts_;
  /// Where the draft started, or where `apply` last left it.
  GitState start_;
  std::string first_commit_;
  bool is_start_unknown_ = false;
  /// The commits and staged files of linked work trees.
  std::set<std::string> linked_objects_;
  std::set<std::string> linked_heads_;

  RefPlan refs_;
  IndexPlan index_;
  /// For each diverged ref, the new one that takes its value.
  std::map<std::string, std::string> renamed_;
  /// The ids that would be reachable no longer, each with the ref that named it.
  std::map<std::string, std::string> kept_;
  /// What the draft's HEAD has at each path that comes with a merge.
  GitEntries committed_;
  bool is_merged_ = false;
};

}  // namespace sbx

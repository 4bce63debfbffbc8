#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/fd.h"
#include "draft/baseline.h"
#include "store/store.h"

namespace sbx {

/// The flags that chose a run's file rules, so that `apply` can work out the same rules.
struct DraftRun {
  std::string current_folder;
  std::vector<std::pair<std::string, std::string>> flags;

  bool operator==(const DraftRun&) const = default;
};

/// For each path, the states of the host's file that are no conflict: an earlier `apply` has seen
/// them or made them. See state_stamp.
using AcceptedStates = std::map<std::string, std::set<std::string>>;

/// The writes that runs have made to one project, kept in the store until the user applies them.
///
/// Its folder, drafts/PROJECT/NAME, holds an overlay's upper and work folders, a baseline, a record
/// and a lock. Commands have written all that is in the upper folder, so that is hostile input.
class Draft {
 public:
  /// For a run: locks the draft, and makes it if it is new. `project` is free of links.
  static Draft start(const Store& store, const std::string& project, const std::string& name);
  /// Every project's, in order. Their records are not read yet.
  static std::vector<Draft> all(const Store& store);
  /// Those of the projects at or above `folder`, nearest first. Their records are not read yet.
  static std::vector<Draft> around(const Store& store, const std::string& folder);
  /// Throws unless `name` could be a draft's.
  static void check_name(const std::string& name);

  void read();
  /// As read, but accepts a damaged record, so that the draft can be discarded. One from a newer
  /// sbx is still refused.
  void read_unless_damaged();
  /// Throws if a run or another command has the draft.
  void lock();
  [[nodiscard]] bool is_in_use() const;

  /// These need the lock.
  void note_run(const std::optional<DraftRun>& run, const std::vector<std::string>& real_writes,
                const std::set<std::string>& held);
  void write_accepted(const AcceptedStates& accepted) const;
  /// Takes `relative` out of the upper folder, so that the project's own shows again.
  void forget(const std::string& relative) const;
  /// Returns the bytes freed. If it is cut short, the draft is either whole or empty.
  std::uint64_t remove() const;  // NOLINT(modernize-use-nodiscard)

  [[nodiscard]] AcceptedStates read_accepted() const;

  [[nodiscard]] std::string name() const;
  [[nodiscard]] const std::string& project() const { return project_; }
  [[nodiscard]] std::string upper_folder() const { return file("upper"); }
  [[nodiscard]] std::string work_folder() const { return file("work"); }
  [[nodiscard]] Baseline baseline() const { return Baseline(file("baseline")); }
  /// For this process alone. It is not made yet, and whoever makes it removes it.
  [[nodiscard]] std::string temporary_folder() const;
  /// A new folder's path, for the host's files that `apply --force` overwrites. It outlasts the
  /// draft.
  [[nodiscard]] std::string backup_folder() const;
  /// Where `apply` prepares files, in the project so that a rename can put them in place.
  [[nodiscard]] std::string staging_folder() const;
  /// When the first run began, in nanoseconds since 1970.
  [[nodiscard]] std::int64_t started() const { return started_; }
  [[nodiscard]] const std::vector<DraftRun>& runs() const { return runs_; }
  /// The paths outside the project that any run could write.
  [[nodiscard]] const std::set<std::string>& real_writes() const { return real_writes_; }
  /// The paths that the host made while a run held a placeholder there. The overlay takes the
  /// placeholder's removal for a deletion of the host's file.
  [[nodiscard]] std::vector<std::string> false_deletions() const;
  /// The lock lasts as long as any copy.
  [[nodiscard]] Fd copy_of_lock() const;

 private:
  explicit Draft(std::string folder) : folder_(std::move(folder)) {}

  static void add_drafts_in(const std::string& folder, std::vector<Draft>& drafts);
  [[nodiscard]] std::string file(const char* name) const;
  [[nodiscard]] std::string damage_fix() const;
  void write() const;
  [[nodiscard]] bool has_changes() const { return !baseline().is_all_of(upper_folder()); }
  std::uint64_t remove_upper_folder() const;  // NOLINT(modernize-use-nodiscard)
  void restart(const std::string& project);

  std::string folder_;
  std::string project_;
  std::int64_t started_ = 0;
  std::vector<DraftRun> runs_;
  std::set<std::string> real_writes_;
  /// Where runs have held placeholders, relative to the project.
  std::set<std::string> held_;
  bool is_recorded_ = false;
  Fd lock_;
};

/// Whether `name`, at the top of a project, is some draft's staging folder.
bool is_staging_name(const std::string& name);

}  // namespace sbx

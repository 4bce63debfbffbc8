#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "draft/changes.h"
#include "draft/draft.h"
#include "draft/writer.h"

namespace sbx {

/// A change that was not made, and why.
struct UnappliedChange {
  std::string path;
  std::string reason;
};

/// The rule that forbids writing a path.
struct ApplyRestriction {
  std::string rule;
  bool protects_git = false;  ///< It is sbx's own, for one of git's files.
};

/// What becomes of a path that the host has changed too.
enum class OnConflict { kApplyNothing, kOverwrite, kSkip };

struct ApplyRequest {
  /// Relative to the project. With none, all of the draft is applied.
  std::vector<std::string> paths;
  OnConflict on_conflict = OnConflict::kApplyNothing;
  /// The path is relative to the project.
  std::function<std::optional<ApplyRestriction>(const std::string& path)> restriction;
  ApplyProgress progress;
  /// Called before anything changes, with what the user should know first.
  std::function<void(const Error&)> warn;
};

struct ApplyOutcome {
  std::vector<UnappliedChange> conflicts;   ///< If there is one, nothing was applied.
  std::vector<UnappliedChange> restricted;  ///< These stay in the draft.
  std::vector<UnappliedChange> skipped;     ///< So do these.
  std::vector<UnappliedChange> impossible;  ///< And these, whatever the flags.
  std::vector<DraftChange> applied;
  size_t history_changes = 0;  ///< Refs, HEADs and indexes.
  std::vector<Error> notes;
  bool draft_remains = true;
};

/// Applies a draft that the caller has locked and read. Once all is applied, the draft is removed.
///
/// The draft stays as it is until the project has all of the changes, and a change that the project
/// has is no longer one. So wherever this is cut short, a second call finishes it.
ApplyOutcome apply_draft(const Draft& draft, const ApplyRequest& request);

}  // namespace sbx

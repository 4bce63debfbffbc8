#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "draft/changes.h"
#include "draft/draft.h"
#include "report/output.h"

// What `sbx draft diff` prints. A command chose every name and every byte in it, so all of that
// passes through `printable`, and no line of a file can pass for one of sbx's own.
namespace sbx {

struct DiffRequest {
  /// Relative to the project. With none, all changes are shown.
  std::vector<std::string> paths;
  bool shows_text = true;
  /// filesystem.quarantine: the files that programs outside run unasked.
  std::vector<std::string> settings;
};

/// Prints the changes that run outside, the other changes, git's refs, and the writes that were
/// real. Then comes a unified diff of the text files, those that run outside first.
void print_draft_diff(const Draft& draft, const DiffRequest& request, const Style& style);

/// How many changes the summary counts.
size_t count_changes(const Draft& draft, const std::vector<DraftChange>& changes);

json::array draft_changes_json(const Draft& draft, const DiffRequest& request);

}  // namespace sbx

#pragma once

#include <map>
#include <string>
#include <vector>

#include "draft/changes.h"
#include "draft/draft.h"

// Starting a draft records nothing about the project, since that would cost more for a larger one.
// So the host has changed a file if its ctime is later than the draft's start.
namespace sbx {

/// Each path that the host has changed too, and how.
using Conflicts = std::map<std::string, std::string>;

Conflicts find_conflicts(const Draft& draft, const std::vector<DraftChange>& changes,
                         const AcceptedStates& accepted);

/// A file's state as a short text, for AcceptedStates. It leaves out what `apply` changes as a side
/// effect: the ctime of a file's other hard links, and everything about a folder.
std::string state_stamp(const FileState& state);

}  // namespace sbx

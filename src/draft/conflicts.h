#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "draft/changes.h"
#include "draft/draft.h"

// Tells which side has changed a path at which a draft and its project differ.
namespace sbx {

/// What is known of the host's files before now.
struct HostHistory {
  const Draft& draft;
  /// A draft of version 1 has none. For it, the host has changed what has a later ctime.
  const std::optional<Inventory>& inventory;
  /// What an earlier `apply` has seen or made comes before the inventory.
  const AcceptedStates& accepted;

  /// The path's state at the start. Nothing if that is unknown, or `apply` has changed it since.
  [[nodiscard]] FileState unapplied_start(const std::string& path) const;
};

/// Drops the differences that only the host has made: a folder's mode, a folder that it has
/// removed, and a path that it made where a run held a placeholder.
void drop_hosts_changes(const HostHistory& history, std::vector<DraftChange>& changes);

/// Each path that the host has changed too, and how.
using Conflicts = std::map<std::string, std::string>;

Conflicts find_conflicts(const HostHistory& history, const std::vector<DraftChange>& changes);

/// A file's state as a short text, for AcceptedStates. It leaves out what `apply` changes as a side
/// effect: the ctime of a file's other hard links, and the times of a folder.
std::string state_stamp(const FileState& state);

/// An accepted state which records that an `apply` began to write the path, and was cut short.
inline constexpr const char* kBegun = "begun";

bool was_begun(const AcceptedStates& accepted, const std::string& path);

}  // namespace sbx

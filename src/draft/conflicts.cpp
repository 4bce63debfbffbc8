#include "draft/conflicts.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/text.h"
#include "paths/path.h"

namespace sbx {
namespace {

constexpr const char* kChangedOnHost = "changed on the host";
constexpr const char* kDeletedOnHost = "deleted on the host";

bool is_after(std::int64_t time, std::int64_t started) {
  // A file system that keeps whole seconds cannot tell, within the second of the start.
  constexpr std::int64_t kSecond = 1'000'000'000;
  const bool is_coarse = time % kSecond == 0;
  return is_coarse ? time + kSecond > started : time > started;
}

/// A file's size and mtime, which a rename keeps.
using SizeAndTime = std::pair<std::int64_t, std::int64_t>;

SizeAndTime size_and_time(const FileState& file) { return {file.size, file.modified}; }

/// "" if there is no conflict. `replaced` are the project's files that the draft has changed.
std::string conflict_by_times(const DraftChange& change, std::int64_t started,
                              const std::set<SizeAndTime>& replaced) {
  if (change.host.exists()) {
    if (is_after(change.host.changed, started)) return kChangedOnHost;
    if (is_after(change.folder_moved, started)) return "a folder above it changed on the host";
    return "";
  }
  // The draft has a copied-up file that the host lacks. Either the host has deleted the original,
  // which changes its folder's ctime, or the draft has renamed the copy.
  const bool was_renamed = replaced.contains(size_and_time(change.draft));
  const bool was_deleted =
      change.began_as_copy && !was_renamed && is_after(change.folder_changed, started);
  return was_deleted ? "deleted on the host, or renamed in the draft" : "";
}

FileState state_at_start(const Inventory& inventory, const std::string& path) {
  const auto found = inventory.find(path);
  return found == inventory.end() ? FileState{} : found->second;
}

bool is_as_at_start(const FileState& now, const FileState& start, std::int64_t started) {
  if (now.kind != start.kind || now.mode != start.mode) return false;
  if (!now.exists() || now.is_folder()) return true;
  return now.inode == start.inode && size_and_time(now) == size_and_time(start) &&
         now.changed == start.changed && !is_after(now.changed, started);
}

/// Whether the host had this state when the draft began, or after the latest `apply`. Nothing if
/// that is not recorded.
std::optional<bool> host_had(const HostHistory& history, const std::string& path,
                             const FileState& state) {
  if (const auto states = history.accepted.find(path); states != history.accepted.end()) {
    // `apply` makes a folder first, and gives it its mode last.
    if (state.is_folder() && states->second.contains(kBegun)) return true;
    return states->second.contains(state_stamp(state));
  }
  if (!history.inventory) return std::nullopt;
  return is_as_at_start(state, state_at_start(*history.inventory, path), history.draft.started());
}

}  // namespace

FileState HostHistory::unapplied_start(const std::string& path) const {
  const FileState start = inventory ? state_at_start(*inventory, path) : FileState{};
  const auto states = accepted.find(path);
  const bool was_applied = states != accepted.end() && !states->second.contains(state_stamp(start));
  return was_applied ? FileState{} : start;
}

std::string state_stamp(const FileState& state) {
  switch (state.kind) {
    case FileKind::kMissing:
      return "missing";
    case FileKind::kFolder:
      return "folder " + octal(state.mode);
    case FileKind::kLink:
      return "link " + state.link_text;
    case FileKind::kFile:
    case FileKind::kOther:
      break;
  }
  return octal(state.mode) + " " + std::to_string(state.size) + " " +
         std::to_string(state.modified);
}

bool was_begun(const AcceptedStates& accepted, const std::string& path) {
  const auto states = accepted.find(path);
  return states != accepted.end() && states->second.contains(kBegun);
}

void drop_hosts_changes(const HostHistory& history, std::vector<DraftChange>& changes) {
  const std::vector<std::string> false_deletions = history.draft.false_deletions();
  std::vector<DraftChange> drafts;
  // Backwards, so that a folder comes just after what is left in it.
  for (DraftChange& change : changes | std::views::reverse) {
    const auto holds_it = [&](const std::string& top) { return is_within(change.path, top); };
    if (std::ranges::any_of(false_deletions, holds_it)) continue;
    const bool is_old_folder = change.draft.is_folder() &&
                               !was_begun(history.accepted, change.path) &&
                               host_had(history, change.path, change.draft).value_or(false);
    const bool has_contents = !drafts.empty() && is_within(drafts.back().path, change.path);
    if (is_old_folder && (change.host.is_folder() || !has_contents)) continue;
    drafts.push_back(std::move(change));
  }
  std::ranges::reverse(drafts);
  changes = std::move(drafts);
}

Conflicts find_conflicts(const HostHistory& history, const std::vector<DraftChange>& changes) {
  std::set<SizeAndTime> replaced;
  for (const DraftChange& change : changes) {
    if (change.host.is_file()) replaced.insert(size_and_time(change.host));
  }
  Conflicts conflicts;
  for (const DraftChange& change : changes) {
    const std::optional<bool> is_unchanged = host_had(history, change.path, change.host);
    if (is_unchanged.value_or(false) || change.is_too_long) continue;
    std::string reason = change.host.exists() ? kChangedOnHost : kDeletedOnHost;
    if (!is_unchanged) reason = conflict_by_times(change, history.draft.started(), replaced);
    if (!reason.empty()) conflicts[change.path] = std::move(reason);
  }
  return conflicts;
}

}  // namespace sbx

#include "draft/assessment.h"

#include <algorithm>
#include <ranges>

#include "base/files.h"
#include "base/text.h"
#include "paths/path.h"
#include "store/files.h"

namespace sbx {
namespace {

/// The innermost of `folders` that is `path` or lies above it, or "".
std::string innermost(const std::set<std::string>& folders, const std::string& path) {
  if (folders.contains(path)) return path;
  const std::vector<std::string> above = folders_above(path);
  for (const std::string& folder : above | std::views::reverse) {
    if (folders.contains(folder)) return folder;
  }
  return "";
}

}  // namespace

Assessment::TemporaryFolder::TemporaryFolder(std::string path) : path_(std::move(path)) {
  remove_tree(path_);
}

Assessment::TemporaryFolder::~TemporaryFolder() {
  try {
    remove_tree(path_);
  } catch (const Error&) {
    return;  // It goes with the draft.
  }
}

Assessment::Assessment(const Draft& draft)
    : changes(changes_between(draft.project(), draft.upper_folder())),
      accepted(draft.read_accepted()),
      draft_(draft),
      temporary_(draft.temporary_folder()) {
  if (changes.empty() && !state_at(draft.upper_folder()).exists()) return;
  const std::optional<Inventory> inventory = draft.baseline().inventory();
  const HostHistory history{.draft = draft, .inventory = inventory, .accepted = accepted};
  find_git_directories();
  read_repositories();
  drop_hosts_changes(history, changes);
  conflicts = find_conflicts(history, changes);
  for (const DraftRepository& repository : repositories) {
    committed.merge(repository.as_committed(changes));
  }
  for (DraftChange& change : changes) {
    if (conflicts.contains(change.path)) merge(change, history.unapplied_start(change.path));
  }
}

void Assessment::find_git_directories() {
  std::set<std::string> folders{".git"};
  for (const DraftChange& change : changes) {
    for (std::string& folder : folders_above(change.path)) folders.insert(std::move(folder));
  }
  for (const std::string& folder : folders) {
    // An `apply` that was cut short may have made part of the draft's own new repository.
    const bool is_being_made = was_begun(accepted, join_path(folder, "HEAD"));
    if (!is_being_made && holds_repository(join_path(draft_.project(), folder))) {
      git_directories.insert(folder);
    }
  }
  for (std::string& folder : draft_.baseline().repositories()) {
    git_directories.insert(std::move(folder));
  }
}

/// Takes git's own files out of the changes.
void Assessment::read_repositories() {
  std::map<std::string, std::vector<DraftChange>> gits_changes;
  std::erase_if(changes, [&](const DraftChange& change) {
    const std::string folder = innermost(git_directories, change.path);
    if (folder.empty()) return false;
    if (!change.is_too_long) gits_changes[folder].push_back(change);
    const bool is_on_both_sides = state_at(join_path(draft_.project(), folder)).is_folder() &&
                                  state_at(join_path(draft_.upper_folder(), folder)).is_folder();
    // The removal of a git directory stays among the changes, so that the folders above it stay
    // too.
    if (change.path == folder) return !change.host.exists();
    if (!is_on_both_sides) return true;
    const std::string relative = change.path.substr(folder.size() + 1);
    const std::vector<std::string> parts = split(relative, "/");
    if (parts.size() > 2 && parts[0] == "worktrees") {
      const std::string head = folder + "/worktrees/" + parts[1] + "/HEAD";
      const bool is_hosts = state_at(join_path(draft_.project(), head)).exists();
      if (is_hosts && !was_begun(accepted, head)) return true;
    }
    return !is_plain_git_file(relative, change);
  });
  for (const std::string& folder : git_directories) {
    repositories.emplace_back(draft_, folder, gits_changes[folder]);
  }
}

const DraftRepository* Assessment::repository_of(const std::string& path) const {
  if (!innermost(git_directories, path).empty()) return nullptr;
  const DraftRepository* found = nullptr;
  size_t longest = 0;
  for (const DraftRepository& repository : repositories) {
    const std::optional<std::string>& top = repository.work_tree();
    if (!top || top->size() < longest || !(top->empty() || path.starts_with(*top + "/"))) continue;
    found = &repository;
    longest = top->size();
  }
  return found;
}

/// Ends a conflict if the host has only rewritten the same text, or has changed other lines.
void Assessment::merge(DraftChange& change, const FileState& start) {
  const DraftRepository* repository = repository_of(change.path);
  if (repository == nullptr || !change.host.is_file() || change.is_too_long) return;
  const std::string folder = draft_.temporary_folder();
  const std::string common = join_path(folder, "common");
  if (!repository->write_common_version(change.path, start, common)) return;
  const std::string hosts = join_path(draft_.project(), change.path);
  const bool has_start_mode = !start.exists() || change.host.mode == start.mode;
  if (has_start_mode && have_same_bytes(hosts, common)) {
    conflicts.erase(change.path);
    return;
  }
  if (!change.draft.is_file()) return;
  if (!has_start_mode && change.draft.mode != start.mode && change.draft.mode != change.host.mode) {
    return;
  }
  // git gets copies, so that it can be led through no link.
  const std::string sides = join_path(folder, "sides");
  remove_tree(sides);
  copy_file(hosts, sides + "/host");
  copy_file(change.contents, sides + "/draft");
  const std::string result = join_path(folder, "merged-" + std::to_string(merged.size()));
  if (!repository->merge_text(sides + "/host", common, sides + "/draft", result)) return;
  const mode_t mode = has_start_mode ? change.draft.mode : change.host.mode;
  change.contents = result;
  change.draft = state_at(result);
  change.draft.mode = mode;
  conflicts.erase(change.path);
  merged.insert(change.path);
}

std::set<std::string> Assessment::ignored() const {
  std::map<const DraftRepository*, std::set<std::string>> asked;
  std::string replaced;
  for (const DraftChange& change : changes) {
    // git refuses a path that leads through one of the host's links.
    if (change.is_too_long || (!replaced.empty() && is_within(change.path, replaced))) continue;
    if (change.host.kind == FileKind::kLink) {
      replaced = change.path;
      continue;
    }
    const bool is_folder = (change.draft.exists() ? change.draft : change.host).is_folder();
    asked[repository_of(change.path)].insert(change.path + (is_folder ? "/" : ""));
    for (const std::string& folder : folders_above(change.path)) {
      asked[repository_of(folder)].insert(folder + "/");
    }
  }
  asked.erase(nullptr);
  std::set<std::string> found;
  for (const auto& [repository, paths] : asked) {
    for (std::string path : repository->ignored({paths.begin(), paths.end()})) {
      if (path.ends_with('/')) path.pop_back();
      found.insert(std::move(path));
    }
  }
  return found;
}

}  // namespace sbx

#include "report/draft_review.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "paths/path.h"
#include "paths/pattern.h"

namespace sbx {
namespace {

/// Files and folders that editors, agents, shells and git's hook managers act on unasked.
constexpr std::string_view kSettings =
    "{.agents,.claude,.codex,.cursor,.devcontainer{,.json},.dir-locals.el,.envrc,.exrc,.gemini,"
    ".githooks,.husky,.idea,.lefthook,{,.}lefthook{,-local}.{yml,yaml,toml,json},.mcp.json,"
    ".nvim.lua,.opencode,opencode.json{,c},.pre-commit-config.yaml,.vscode,.windsurf,.zed,"
    "sbx.toml}";

bool is_in_settings(const std::string& path) {
  static const std::vector<std::string> settings = expand_braces(kSettings);
  const std::vector<std::string> names = split(lowercase(path), "/");
  return std::ranges::find_first_of(names, settings) != names.end();
}

/// A folder with more changes than this is one line.
constexpr size_t kMostReviewLines = 20;

bool link_leaves(const DraftChange& link, const std::string& project) {
  std::string text = link.draft.link_text;
  auto depth = std::ranges::count(link.path, '/');
  if (text.starts_with('/')) {
    if (!is_within(text, project)) return true;
    text.erase(0, project.size());
    depth = 0;
  }
  // After a name, which may itself be a link, nobody can say where ".." leads.
  bool passed_name = false;
  for (const std::string& name : split(text, "/")) {
    if (name == ".") continue;
    if (name != "..") {
      passed_name = true;
    } else if (passed_name || depth == 0) {
      return true;
    } else {
      --depth;
    }
  }
  return false;
}

bool is_executable(const FileState& file) {
  return file.kind == FileKind::kFile && (file.mode & 0111) != 0;
}

/// git takes any folder with these three names for a repository, whatever the folder is called.
std::vector<std::string> new_bare_repositories(const std::vector<DraftChange>& changes) {
  std::set<std::string> present;
  for (const DraftChange& change : changes) {
    if (change.draft.exists()) present.insert("/" + change.path);
  }
  std::vector<std::string> folders;
  for (const std::string& path : present) {
    const std::string folder = parent_of(path);
    const auto has = [&](const char* name) { return present.contains(join_path(folder, name)); };
    if (name_of(path) == "HEAD" && ((has("objects") && has("refs")) || has("commondir"))) {
      folders.push_back(folder);
    }
  }
  return folders;
}

std::string why_runs_outside(const DraftChange& change, const std::string& project,
                             const std::vector<std::string>& bare_repositories) {
  // The project may be on a file system that ignores case.
  const std::string path = lowercase(change.path);
  const std::vector<std::string> names = split(path, "/");
  if (names.front() == ".git" || names.back() == ".gitmodules") return "git's own file";
  const auto holds_it = [&](const std::string& top) { return is_within("/" + change.path, top); };
  if (std::ranges::count(names, ".git") > 0 || std::ranges::any_of(bare_repositories, holds_it)) {
    return "nested repository";
  }
  const bool is_setting =
      is_in_settings(path) || path.ends_with(".code-workspace") || is_within(path, ".github/hooks");
  if (is_setting) return "editor, agent or hook settings";
  if (is_executable(change.draft) && !is_executable(change.host)) return "new executable";
  if (change.draft.kind == FileKind::kLink && link_leaves(change, project)) {
    return "link that leaves the project";
  }
  return "";
}

ChangeKind kind_of(const DraftChange& change) {
  if (!change.host.exists()) return ChangeKind::kAdded;
  return change.draft.exists() ? ChangeKind::kModified : ChangeKind::kDeleted;
}

bool is_whole_folder(const DraftChange& change) {
  return kind_of(change) != ChangeKind::kModified &&
         (change.host.is_folder() || change.draft.is_folder());
}

/// The outermost folder above `path` that may become one line, or "".
std::string foldable_folder(const std::string& path, const std::set<std::string>& whole_folders) {
  if (path.starts_with(".git/objects/")) return ".git/objects";
  // Each of git's other files matters, in a new repository too.
  if (path.starts_with(".git/")) return "";
  for (size_t end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
    std::string folder = path.substr(0, end);
    // Settings are read one by one, however many there are. The packages among them are not.
    const bool must_be_read = is_in_settings(folder) && name_of("/" + folder) != "node_modules";
    if (whole_folders.contains(folder) && !must_be_read) return folder;
  }
  return "";
}

}  // namespace

const char* change_word(ChangeKind kind) {
  if (kind == ChangeKind::kAdded) return "added";
  return kind == ChangeKind::kDeleted ? "deleted" : "modified";
}

std::vector<ReviewedChange> review(const std::vector<DraftChange>& changes,
                                   const std::string& project) {
  const std::vector<std::string> bare_repositories = new_bare_repositories(changes);
  std::vector<ReviewedChange> reviewed;
  for (size_t i = 0; i < changes.size(); ++i) {
    const DraftChange& change = changes[i];
    const bool has_contents = i + 1 < changes.size() && is_within(changes[i + 1].path, change.path);
    if (is_whole_folder(change) && has_contents) continue;
    reviewed.push_back({.change = &change,
                        .kind = kind_of(change),
                        .runs_outside = why_runs_outside(change, project, bare_repositories)});
  }
  return reviewed;
}

std::vector<ReviewLine> fold(const std::vector<DraftChange>& changes,
                             const std::vector<ReviewedChange>& reviewed) {
  std::set<std::string> whole_folders;
  for (const DraftChange& change : changes) {
    if (is_whole_folder(change)) whole_folders.insert(change.path);
  }
  std::vector<ReviewLine> groups;
  for (const ReviewedChange& one : reviewed) {
    const std::string folder = foldable_folder(one.change->path, whole_folders);
    if (groups.empty() || groups.back().folder != folder) groups.push_back({.folder = folder});
    groups.back().changes.push_back(one);
  }
  std::vector<ReviewLine> lines;
  for (ReviewLine& group : groups) {
    const bool is_large = !group.folder.empty() && group.changes.size() > kMostReviewLines;
    if (is_large || group.folder == ".git/objects") {
      lines.push_back(std::move(group));
      continue;
    }
    for (const ReviewedChange& one : group.changes) lines.push_back({.changes = {one}});
  }
  return lines;
}

}  // namespace sbx

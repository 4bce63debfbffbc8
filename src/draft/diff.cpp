#include "draft/diff.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/subprocess.h"
#include "base/text.h"
#include "draft/changes.h"
#include "paths/path.h"
#include "paths/pattern.h"

namespace sbx {
namespace {

enum class ChangeKind { kAdded, kModified, kDeleted };

struct ReviewedChange {
  const DraftChange* change;
  ChangeKind kind;
  /// Why a program outside the sandbox may run or obey it, or "".
  std::string runs_outside;
};

/// One change, or all of those in a folder that has too many to read.
struct ReviewLine {
  std::string folder;  ///< "" for one change.
  std::vector<ReviewedChange> changes;
};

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

/// "added", "modified" or "deleted".
const char* change_word(ChangeKind kind) {
  if (kind == ChangeKind::kAdded) return "added";
  return kind == ChangeKind::kDeleted ? "deleted" : "modified";
}

/// The changes worth listing: a folder that is added or deleted is left out if it has contents.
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

/// Folds each large folder that is new or deleted into one line, and also git's objects.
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

constexpr size_t kLargestText = 1 << 20;
constexpr size_t kWordWidth = 10;

std::string details(const DraftChange& change) {
  const FileState& host = change.host;
  const FileState& draft = change.draft;
  if (draft.kind == FileKind::kLink) return " -> " + printable(draft.link_text);
  std::string text = (draft.exists() ? draft : host).is_folder() ? "/" : "";
  if (host.kind == draft.kind && host.mode != draft.mode) {
    text += " (mode " + octal(host.mode) + " to " + octal(draft.mode) + ")";
  }
  return text;
}

bool runs_outside(const ReviewLine& line) {
  return std::ranges::any_of(line.changes,
                             [](const ReviewedChange& one) { return !one.runs_outside.empty(); });
}

std::string summary_line(const ReviewLine& line, const Style& style) {
  const ReviewedChange& first = line.changes.front();
  if (line.folder.empty()) {
    const std::string why = first.runs_outside.empty() ? "" : "  [" + first.runs_outside + "]";
    return "  " + padded(change_word(first.kind), kWordWidth) + printable(first.change->path) +
           details(*first.change) + style.yellow(why) + "\n";
  }
  std::map<ChangeKind, size_t> kinds;
  std::map<std::string, size_t> reasons;
  for (const ReviewedChange& one : line.changes) {
    ++kinds[one.kind];
    if (!one.runs_outside.empty()) ++reasons[one.runs_outside];
  }
  std::vector<std::string> counts;
  for (const auto& [kind, count] : kinds) {
    counts.push_back(counted(count, "file") + " " + change_word(kind));
  }
  std::string why;
  for (const auto& [reason, count] : reasons) {
    why += "  [" + reason + ": " + std::to_string(count) + "]";
  }
  const ChangeKind kind = kinds.size() == 1 ? first.kind : ChangeKind::kModified;
  return "  " + padded(change_word(kind), kWordWidth) + printable(line.folder) + "/ (" +
         join(counts, ", ") + ")" + style.yellow(why) + "\n";
}

std::string diff_section(const std::string& title, const std::string& lines, const Style& style) {
  return lines.empty() ? "" : style.bold(title) + "\n" + lines;
}

/// "" for what is not a file, and nothing for a file that is not text to show.
std::optional<std::string> text_to_diff(const std::string& path, const FileState& state) {
  if (state.kind != FileKind::kFile) return "";
  if (static_cast<size_t>(state.size) > kLargestText) return std::nullopt;
  std::string text = read_all(open_regular(path).get(), kLargestText);
  if (text.find('\0') != std::string::npos) return std::nullopt;
  return text;
}

/// Never one from PATH, which may lead into a folder that a command can write.
std::string system_diff() {
  for (const char* path : {"/usr/bin/diff", "/bin/diff", "/run/current-system/sw/bin/diff"}) {
    if (access(path, X_OK) == 0) return path;
  }
  throw Error("the system has no diff program", "install diffutils, or use --stat");
}

std::string coloured_line(const std::string& line, const Style& style) {
  const auto paint = [&](std::string_view piece) {
    if (line.starts_with('+')) return style.green(piece);
    if (line.starts_with('-')) return style.red(piece);
    return line.starts_with('@') ? style.dim(piece) : printable(piece);
  };
  // A tab is the one control character that is shown as it is.
  std::string text;
  std::string_view rest = line;
  for (size_t tab = rest.find('\t'); tab != std::string_view::npos; tab = rest.find('\t')) {
    text += paint(rest.substr(0, tab)) + "\t";
    rest.remove_prefix(tab + 1);
  }
  return text + paint(rest) + "\n";
}

std::string file_diff(const Draft& draft, const DraftChange& change, const Style& style) {
  const std::string host_path = join_path(draft.project(), change.path);
  const std::optional<std::string> before = text_to_diff(host_path, change.host);
  const std::optional<std::string> after =
      text_to_diff(join_path(draft.upper_folder(), change.path), change.draft);
  if (!before || !after) return "Binary or large file " + printable(change.path) + " differs\n";
  if (*before == *after) return "";

  const bool had_file = change.host.kind == FileKind::kFile;
  const bool has_file = change.draft.kind == FileKind::kFile;
  const Outcome outcome =
      run_program({system_diff(), "-a", "-u", had_file ? host_path : "/dev/null", "-"}, *after);
  const size_t first_hunk = outcome.out.find("\n@@");
  if (first_hunk == std::string::npos) {
    return "Cannot compare " + printable(change.path + ": " + std::string(trim(outcome.err))) +
           "\n";
  }
  std::string text = style.bold("--- " + (had_file ? "a/" + change.path : "/dev/null")) + "\n" +
                     style.bold("+++ " + (has_file ? "b/" + change.path : "/dev/null")) + "\n";
  for (const std::string& line : split(outcome.out.substr(first_hunk), "\n")) {
    text += coloured_line(line, style);
  }
  return text;
}

/// Every commit changes these, so they are listed after what is more likely to matter.
bool is_history(const ReviewLine& line) {
  const std::string& path = line.changes.front().change->path;
  const auto holds_it = [&](const char* name) { return is_within(path, name); };
  return std::ranges::any_of(
      std::array{".git/objects", ".git/refs", ".git/logs", ".git/index", ".git/COMMIT_EDITMSG"},
      holds_it);
}

}  // namespace

std::string draft_summary(const Draft& draft, const std::vector<DraftChange>& changes,
                          const Style& style) {
  const std::vector<ReviewedChange> reviewed = review(changes, draft.project());
  std::string outside;
  std::string history;
  std::string others;
  for (const ReviewLine& line : fold(changes, reviewed)) {
    if (is_history(line)) {
      history += summary_line(line, style);
    } else if (runs_outside(line)) {
      outside += summary_line(line, style);
    } else {
      others += summary_line(line, style);
    }
  }
  outside += history;
  std::string real;
  for (const std::string& path : draft.real_writes()) real += "  " + printable(path) + "\n";
  return diff_section("Changes that run outside the sandbox:", outside, style) +
         diff_section(outside.empty() ? "Changes:" : "Other changes:", others, style) +
         diff_section("Writable outside the project, and so not in the draft:", real, style) +
         counted(reviewed.size(), "change") + " in the draft " + quote(draft.name()) + "\n";
}

void print_draft_diff(const Draft& draft, const std::vector<DraftChange>& changes,
                      const Style& style) {
  std::vector<ReviewLine> lines = fold(changes, review(changes, draft.project()));
  std::ranges::stable_partition(lines, runs_outside);
  for (const ReviewLine& line : lines) {
    if (!line.folder.empty()) continue;
    const std::string text = file_diff(draft, *line.changes.front().change, style);
    if (!text.empty()) print("\n" + text);
  }
}

size_t count_changes(const Draft& draft, const std::vector<DraftChange>& changes) {
  return review(changes, draft.project()).size();
}

json::array draft_changes_json(const Draft& draft, const std::vector<DraftChange>& changes) {
  return json_array(review(changes, draft.project()), [](const ReviewedChange& one) {
    return json::object{{"path", one.change->path},
                        {"change", change_word(one.kind)},
                        {"runs_outside", !one.runs_outside.empty()}};
  });
}

}  // namespace sbx

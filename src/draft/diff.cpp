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
#include "draft/assessment.h"
#include "paths/path.h"

namespace sbx {
namespace {

enum class ChangeKind { kAdded, kModified, kDeleted };

struct ReviewedChange {
  const DraftChange* change;
  ChangeKind kind;
  /// Why a program outside the sandbox may run or obey it, or "".
  std::string runs_outside;
  /// What `apply` would make of it, if that is more than to write it.
  std::string fate;
  bool is_conflict = false;
  /// The outermost path at or above it that git ignores, or "".
  std::string ignored_as;
};

/// One change, or all of those in a folder that has too many to read.
struct ReviewLine {
  std::string folder;  ///< "" for one change.
  std::vector<ReviewedChange> changes;
};

/// Tells the paths that editors, agents, shells and git act on unasked. Where a policy names a file
/// at the project's top, here all of its folder counts, and at any depth.
class SettingsPaths {
 public:
  explicit SettingsPaths(const std::vector<std::string>& files) {
    for (const std::string& file : files) {
      // Most of .github is for other machines to run.
      const size_t end = file.starts_with(".github/") ? file.rfind('/') : file.find('/');
      parts_.insert("/" + lowercase(file.substr(0, end)) + "/");
    }
  }

  [[nodiscard]] bool contain(const std::string& path) const {
    const std::string whole = "/" + lowercase(path) + "/";
    return std::ranges::any_of(
        parts_, [&](const std::string& part) { return whole.find(part) != std::string::npos; });
  }

 private:
  // sbx protects these by other means: its own policy, and the usual folders for git's hooks.
  std::set<std::string> parts_{"/sbx.toml/", "/.githooks/", "/.husky/", "/.lefthook/"};
};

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

/// Whether git only records work in this file of a new repository. `names` are in lower case.
bool is_only_recorded(const std::vector<std::string>& names) {
  const auto git = std::ranges::find(names, ".git");
  if (git + 1 == names.end() || std::ranges::count(names, ".git") > 1) return false;
  const std::string& top = *(git + 1);
  if (top == "objects") return std::ranges::count(names, "info") == 0;
  if (top == "hooks") return names.back().ends_with(".sample");
  return is_git_state(top) || top.ends_with("head") || top.starts_with("merge_") ||
         top == "commit_editmsg" || top == "description";
}

std::string why_runs_outside(const DraftChange& change, const std::string& project,
                             const std::vector<std::string>& bare_repositories,
                             const SettingsPaths& settings) {
  // The project may be on a file system that ignores case.
  const std::string path = lowercase(change.path);
  const std::vector<std::string> names = split(path, "/");
  const bool is_in_git = std::ranges::count(names, ".git") > 0;
  if (is_in_git && is_only_recorded(names)) return "";
  if (names.front() == ".git" || names.back() == ".gitmodules") return "git's own file";
  const auto holds_it = [&](const std::string& top) { return is_within("/" + change.path, top); };
  if (is_in_git || std::ranges::any_of(bare_repositories, holds_it)) {
    return "nested repository";
  }
  const bool is_setting = settings.contain(path) || path.ends_with(".code-workspace");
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

/// Settings are read one by one, however many there are. The packages among them are not.
bool must_be_read(const std::string& folder, const SettingsPaths& settings) {
  return settings.contain(folder) && name_of("/" + folder) != "node_modules";
}

/// The outermost folder above `path` that may become one line, or "".
std::string foldable_folder(const std::string& path, const std::set<std::string>& whole_folders,
                            const SettingsPaths& settings) {
  if (path.starts_with(".git/objects/")) return ".git/objects";
  // Each of git's other files matters, in a new repository too.
  if (path.starts_with(".git/")) return "";
  for (size_t end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
    std::string folder = path.substr(0, end);
    if (whole_folders.contains(folder) && !must_be_read(folder, settings)) return folder;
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
                                   const std::string& project, const SettingsPaths& settings) {
  const std::vector<std::string> bare_repositories = new_bare_repositories(changes);
  std::vector<ReviewedChange> reviewed;
  for (size_t i = 0; i < changes.size(); ++i) {
    const DraftChange& change = changes[i];
    const bool has_contents = i + 1 < changes.size() && is_within(changes[i + 1].path, change.path);
    if (is_whole_folder(change) && has_contents) continue;
    reviewed.push_back(
        {.change = &change,
         .kind = kind_of(change),
         .runs_outside = why_runs_outside(change, project, bare_repositories, settings)});
  }
  return reviewed;
}

/// Folds into one line each ignored folder, each large one that is new or deleted, and git's
/// objects. A conflict has its own line, and so has what the user asked for by name.
std::vector<ReviewLine> fold(const std::vector<DraftChange>& changes,
                             const std::vector<ReviewedChange>& reviewed,
                             const std::vector<std::string>& named, const SettingsPaths& settings) {
  std::set<std::string> whole_folders;
  for (const DraftChange& change : changes) {
    if (is_whole_folder(change)) whole_folders.insert(change.path);
  }
  std::vector<ReviewLine> groups;
  for (const ReviewedChange& one : reviewed) {
    const std::string& path = one.change->path;
    std::string folder = foldable_folder(path, whole_folders, settings);
    const bool is_in_ignored_folder = !one.ignored_as.empty() && one.ignored_as != path;
    if (is_in_ignored_folder && !must_be_read(one.ignored_as, settings)) folder = one.ignored_as;
    const auto opens_it = [&](const std::string& name) { return is_within(name, folder); };
    if (one.is_conflict || std::ranges::any_of(named, opens_it)) folder.clear();
    if (groups.empty() || groups.back().folder != folder) groups.push_back({.folder = folder});
    groups.back().changes.push_back(one);
  }
  std::vector<ReviewLine> lines;
  for (ReviewLine& group : groups) {
    const bool folds = group.changes.size() > kMostReviewLines || group.folder == ".git/objects" ||
                       group.folder == group.changes.front().ignored_as;
    if (folds && !group.folder.empty()) {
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
    std::string fate = first.fate.empty() ? "" : "  [" + first.fate + "]";
    fate = first.is_conflict ? style.red(fate) : printable(fate);
    return "  " + padded(change_word(first.kind), kWordWidth) + printable(first.change->path) +
           details(*first.change) + style.yellow(why) + fate + "\n";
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
  const std::optional<std::string> after = text_to_diff(change.contents, change.draft);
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

bool is_asked_for(const std::string& path, const DiffRequest& request) {
  const auto holds_it = [&](const std::string& top) { return is_within(path, top); };
  return request.paths.empty() || std::ranges::any_of(request.paths, holds_it);
}

ChangeKind kind_of(const HistoryChange& change) {
  if (!change.existed) return ChangeKind::kAdded;
  return change.remains ? ChangeKind::kModified : ChangeKind::kDeleted;
}

/// The changes that were asked for, with what `apply` would make of each.
std::vector<ReviewedChange> review(const Draft& draft, const Assessment& found,
                                   const DiffRequest& request) {
  const std::set<std::string> ignored = found.ignored();
  std::vector<ReviewedChange> reviewed =
      review(found.changes, draft.project(), SettingsPaths(request.settings));
  std::erase_if(reviewed, [&](const ReviewedChange& one) {
    return !is_asked_for(one.change->path, request);
  });
  for (ReviewedChange& one : reviewed) {
    const std::string& path = one.change->path;
    // A conflict at a folder that has no line of its own shows on what is in it.
    std::string conflict;
    for (const std::string& step : folders_above(path + "/")) {
      if (one.ignored_as.empty() && ignored.contains(step)) one.ignored_as = step;
      if (found.conflicts.contains(step)) conflict = found.conflicts.at(step);
    }
    const DraftRepository* repository = found.repository_of(path);
    const bool awaits_merge = repository != nullptr && repository->comes_with_merge(path);
    if (one.change->is_too_long) {
      one.fate = "too long a path to apply";
    } else if (awaits_merge && !repository->is_merged()) {
      one.fate = "comes with " + repository->merge_command();
    } else if (awaits_merge && found.committed.contains(path)) {
      one.fate = "merged already";
    } else if (found.merged.contains(path)) {
      one.fate = "merged with the host's changes";
    } else if (!conflict.empty()) {
      one.fate = "conflict: " + conflict;
      one.is_conflict = true;
    }
  }
  return reviewed;
}

/// The lines for refs, HEADs and indexes. It adds their number to `count`.
std::string history_lines(const Assessment& found, const DiffRequest& request, size_t& count) {
  constexpr size_t kMostLogs = 20;
  std::string lines;
  size_t logs = 0;
  for (const DraftRepository& repository : found.repositories) {
    if (const std::string sentence = repository.branch_switch(); !sentence.empty()) {
      lines += "  " + padded("conflict", kWordWidth) +
               printable(repository.path() + "/HEAD: " + sentence) + "\n";
    }
    for (const HistoryChange& change : repository.history()) {
      if (!is_asked_for(change.path, request)) continue;
      ++count;
      const std::string note = change.note.empty() ? "" : "  [" + change.note + "]";
      lines += "  " + padded(change_word(kind_of(change)), kWordWidth) +
               printable(change.path + note) + "\n";
      if (change.id.empty() || ++logs > kMostLogs) continue;
      for (const std::string& commit : repository.new_commits(change.id)) {
        lines += std::string(kWordWidth + 4, ' ') + printable(commit) + "\n";
      }
    }
  }
  return lines;
}

/// An ignored file is shown in full only if it runs outside, is a conflict, or was asked for.
bool is_folded_away(const ReviewLine& line, const DiffRequest& request) {
  const ReviewedChange& first = line.changes.front();
  return !first.ignored_as.empty() && !first.is_conflict && request.paths.empty() &&
         !runs_outside(line);
}

}  // namespace

void print_draft_diff(const Draft& draft, const DiffRequest& request, const Style& style) {
  const Assessment found(draft);
  const std::vector<ReviewedChange> reviewed = review(draft, found, request);
  std::vector<ReviewLine> lines =
      fold(found.changes, reviewed, request.paths, SettingsPaths(request.settings));
  size_t count = reviewed.size();
  const std::string history = history_lines(found, request, count);
  if (count == 0 && !request.paths.empty()) {
    throw Error("the draft has no change at " + quote(request.paths.front()),
                "leave out the paths to see all changes");
  }
  std::string outside;
  std::string others;
  std::string ignored;
  size_t ignored_lines = 0;
  for (const ReviewLine& line : lines) {
    if (!is_folded_away(line, request)) {
      (runs_outside(line) ? outside : others) += summary_line(line, style);
    } else if (++ignored_lines <= kMostReviewLines) {
      ignored += summary_line(line, style);
    }
  }
  if (ignored_lines > kMostReviewLines) {
    ignored +=
        "  and " + std::to_string(ignored_lines - kMostReviewLines) + " more, which --json lists\n";
  }
  std::string real;
  for (const std::string& path : draft.real_writes()) real += "  " + printable(path) + "\n";
  print(diff_section("Changes that run outside the sandbox:", outside, style) +
        diff_section(outside.empty() ? "Changes:" : "Other changes:", others, style) +
        diff_section("Ignored by git:", ignored, style) +
        diff_section("git's refs and index:", history, style) +
        diff_section("Writable outside the project, and so not in the draft:", real, style) +
        counted(count, "change") + " in the draft " + quote(draft.name()) + "\n");
  if (!request.shows_text) return;

  std::ranges::stable_partition(lines, runs_outside);
  for (const ReviewLine& line : lines) {
    const DraftChange& change = *line.changes.front().change;
    if (!line.folder.empty() || change.is_too_long || is_folded_away(line, request)) continue;
    const std::string text = file_diff(draft, change, style);
    if (!text.empty()) print("\n" + text);
  }
}

size_t count_changes(const Draft& draft, const std::vector<DraftChange>& changes) {
  return review(changes, draft.project(), SettingsPaths({})).size();
}

json::array draft_changes_json(const Draft& draft, const DiffRequest& request) {
  const Assessment found(draft);
  json::array items = json_array(review(draft, found, request), [](const ReviewedChange& one) {
    return json::object{{"path", one.change->path},
                        {"change", change_word(one.kind)},
                        {"runs_outside", !one.runs_outside.empty()},
                        {"conflict", one.is_conflict},
                        {"ignored", !one.ignored_as.empty()}};
  });
  for (const DraftRepository& repository : found.repositories) {
    for (const HistoryChange& change : repository.history()) {
      if (!is_asked_for(change.path, request)) continue;
      items.push_back(json::object{{"path", change.path},
                                   {"change", change_word(kind_of(change))},
                                   {"runs_outside", false},
                                   {"conflict", !repository.obstacle().empty()},
                                   {"ignored", false}});
    }
  }
  return items;
}

}  // namespace sbx

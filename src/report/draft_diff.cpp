#include "report/draft_diff.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/subprocess.h"
#include "base/text.h"
#include "paths/path.h"
#include "report/draft_review.h"

namespace sbx {
namespace {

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
std::optional<std::string> text_at(const std::string& path, const FileState& state) {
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
  const std::optional<std::string> before = text_at(host_path, change.host);
  const std::optional<std::string> after =
      text_at(join_path(draft.upper_folder(), change.path), change.draft);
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

json::array draft_changes_json(const Draft& draft, const std::vector<DraftChange>& changes) {
  return json_array(review(changes, draft.project()), [](const ReviewedChange& one) {
    return json::object{{"path", one.change->path},
                        {"change", change_word(one.kind)},
                        {"runs_outside", !one.runs_outside.empty()}};
  });
}

}  // namespace sbx

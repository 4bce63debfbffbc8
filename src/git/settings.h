#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/disk.h"
#include "git/config.h"
#include "git/layout.h"

// Which settings git reads, from which files, and which untracked files it ignores.
namespace sbx {

/// Whether a pattern of git's matches all of `path`. Only "**" crosses a slash.
bool git_pattern_matches(std::string_view pattern, std::string_view path);

/// A pattern of git's that matches `path`. A newline cannot be written, so "?" stands for it.
std::string git_pattern_for(std::string_view path);

/// Which untracked paths of one work tree git passes over. Paths are relative to its top.
class GitIgnore {
 public:
  /// Gives the text of a .gitignore by its path, or "".
  using ReadRules = std::function<std::string(const std::string& path)>;

  /// `base_rules` are the lines that count for less than any .gitignore.
  GitIgnore(std::string_view base_rules, ReadRules read_rules);

  bool ignores(const std::string& path, FileKind kind);

 private:
  struct Line {
    std::string pattern;
    bool negated = false;
    bool only_folders = false;
    bool any_depth = false;
  };

  static std::vector<Line> parse(std::string_view text);
  static const Line* last_match(const std::vector<Line>& lines, const std::string& path,
                                FileKind kind);
  bool ignores_itself(const std::string& path, FileKind kind);

  std::vector<Line> base_;
  ReadRules read_rules_;
  std::map<std::string, std::vector<Line>> by_folder_;
  std::map<std::string, bool> folder_answers_;
};

/// What a path setting may start with since git 2.52. Older ones take it as part of the name.
inline constexpr std::string_view kOptionalPath = ":(optional)";

struct GitSettings {
  struct Entry {
    GitSetting setting;
    std::vector<std::string> conditions;  ///< Of the includeIf lines that lead to it.
  };

  /// In git's order, and whatever their conditions, which a later checkout may meet.
  std::vector<Entry> entries;
  /// Every file that an include names, missing or not.
  std::vector<std::string> included;
};

/// The files that git reads before a repository's own, missing or not.
std::vector<std::string> user_config_files(GitReader& reader);

/// Adds the settings of `file`, and of all that it includes.
void read_git_settings(GitReader& reader, const std::string& file, GitSettings& settings);

/// The same for the settings in git's variables.
void read_git_variables(GitReader& reader, GitSettings& settings);

/// The text of a file that core.excludesFile names, or of git's default.
struct UserExcludes {
  std::string condition;  ///< Such as "onbranch:main", or "" for the one that applies otherwise.
  std::string text;
};

/// The first has no condition. git uses the last one whose condition is met.
std::vector<UserExcludes> user_excludes_of(GitReader& reader, const GitRepository& repository,
                                           const MayRead& may_read);

/// The rules by which git ignores files in the repository's work tree, on most branches.
GitIgnore ignore_rules_of(GitReader& reader, const GitRepository& repository,
                          const MayRead& may_read);

}  // namespace sbx

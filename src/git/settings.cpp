#include "git/settings.h"

#include <fnmatch.h>

#include <algorithm>
#include <climits>
#include <map>
#include <optional>

#include "base/text.h"

namespace sbx {
namespace {

/// git's own limit.
constexpr int kDeepestInclude = 10;

class SettingsLoader {
 public:
  SettingsLoader(GitReader& reader, GitSettings& settings) : reader_(reader), settings_(settings) {}

  void add_file(const std::string& file, int depth) {
    // A relative include starts at the folder of the name that was used, not of a link's target.
    const std::string folder = reader_.resolve(parent_of(file)).path;
    const auto [least_depth, added] = seen_.try_emplace(join_path(folder, name_of(file)), depth);
    if (!added && least_depth->second <= depth) return;
    least_depth->second = depth;
    for (const GitSetting& setting : reader_.settings(file)) {
      if (!setting.older_value.empty()) {
        add_setting({.key = setting.key, .value = setting.older_value}, folder, depth);
      }
      add_setting(setting, folder, depth);
    }
  }

  /// `folder` is "" for a setting that is in no file.
  void add_setting(const GitSetting& setting, const std::string& folder, int depth) {
    settings_.entries.push_back({.setting = setting, .conditions = conditions_});
    const bool is_conditional = setting.generic_key() == "includeif.*.path";
    if ((setting.key != "include.path" && !is_conditional) || depth == kDeepestInclude) return;
    if (is_conditional) conditions_.push_back(setting.subsection());
    include(setting.value, folder, depth);
    if (setting.value.starts_with(kOptionalPath)) {
      include(setting.value.substr(kOptionalPath.size()), folder, depth);
    }
    if (is_conditional) conditions_.pop_back();
  }

 private:
  void include(const std::string& value, const std::string& folder, int depth) {
    const std::string path = reader_.expand(value);
    if (path.empty() || path.size() >= PATH_MAX) return;
    if (folder.empty() && !path.starts_with('/')) return;
    const std::string file = join_path(folder, path);
    settings_.included.push_back(file);
    add_file(file, depth + 1);
  }

  GitReader& reader_;
  GitSettings& settings_;
  std::vector<std::string> conditions_;
  std::map<std::string, int> seen_;
};

constexpr std::string_view kOnBranch = "onbranch:";

/// A condition on the branch counts as met, since that may change at any time.
bool may_be_met(GitReader& reader, const std::string& condition, const RealPath& own,
                const GitSettings& settings) {
  constexpr std::string_view kHasRemote = "hasconfig:remote.*.url:";
  if (condition.starts_with(kOnBranch)) return true;
  if (condition.starts_with(kHasRemote)) {
    return std::ranges::any_of(settings.entries, [&](const GitSettings::Entry& entry) {
      return entry.setting.generic_key() == "remote.*.url" &&
             git_pattern_matches(condition.substr(kHasRemote.size()), entry.setting.value);
    });
  }
  const bool ignores_case = condition.starts_with("gitdir/i:");
  if (!ignores_case && !condition.starts_with("gitdir:")) return false;
  std::string pattern = reader.expand(condition.substr(condition.find(':') + 1));
  if (!pattern.starts_with('/')) pattern.insert(0, "**/");
  if (pattern.ends_with('/')) pattern += "**";
  if (ignores_case) return git_pattern_matches(lowercase(pattern), lowercase(own));
  return git_pattern_matches(pattern, own);
}

}  // namespace

bool git_pattern_matches(std::string_view pattern, std::string_view path) {
  std::vector<std::string> globs = split(pattern, "/");
  // A final "**" stands for at least one name.
  if (!globs.empty() && globs.back() == "**") globs.emplace_back("*");
  const std::vector<std::string> names = split(path, "/");
  // Only the latest "**" is ever tried again, so no pattern takes exponential time.
  std::optional<size_t> after_stars;
  size_t resume = 0;
  size_t glob = 0;
  for (size_t name = 0; name < names.size();) {
    const bool has_glob = glob < globs.size();
    if (has_glob && globs[glob] == "**") {
      after_stars = ++glob;
      resume = name;
    } else if (has_glob && fnmatch(globs[glob].c_str(), names[name].c_str(), 0) == 0) {
      ++glob;
      ++name;
    } else if (after_stars) {
      glob = *after_stars;
      name = ++resume;
    } else {
      return false;
    }
  }
  return glob == globs.size();
}

std::string git_pattern_for(std::string_view path) {
  std::string pattern;
  for (const char letter : path) {
    if (std::string_view("*?[\\ ").find(letter) != std::string_view::npos) pattern += '\\';
    pattern += letter == '\n' || letter == '\r' ? '?' : letter;
  }
  return pattern;
}

GitIgnore::GitIgnore(std::string_view base_rules, ReadRules read_rules)
    : base_(parse(base_rules)), read_rules_(std::move(read_rules)) {}

std::vector<GitIgnore::Line> GitIgnore::parse(std::string_view text) {
  std::vector<Line> lines;
  for (std::string& written : split(without_bom(text), "\n")) {
    if (written.ends_with('\r')) written.pop_back();
    while (written.ends_with(' ') && !written.ends_with("\\ ")) written.pop_back();
    if (written.empty() || written.starts_with('#')) continue;
    Line line{.negated = written.starts_with('!'), .only_folders = written.ends_with('/')};
    if (line.only_folders) written.pop_back();
    line.any_depth = written.find('/') == std::string::npos;
    line.pattern = written.substr(line.negated ? 1 : 0);
    lines.push_back(std::move(line));
  }
  return lines;
}

const GitIgnore::Line* GitIgnore::last_match(const std::vector<Line>& lines,
                                             const std::string& path, FileKind kind) {
  const std::string name = path.substr(path.rfind('/') + 1);
  for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
    if (line->only_folders && kind != FileKind::kFolder) continue;
    const bool matches = line->any_depth ? fnmatch(line->pattern.c_str(), name.c_str(), 0) == 0
                                         : git_pattern_matches(line->pattern, path);
    if (matches) return &*line;
  }
  return nullptr;
}

bool GitIgnore::ignores(const std::string& path, FileKind kind) {
  // The work grows with the cube of the depth, so nothing is looked at below this one.
  constexpr int kDeepest = 64;
  int depth = 0;
  for (size_t end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
    const auto [answer, added] = folder_answers_.try_emplace(path.substr(0, end));
    if (added) answer->second = ignores_itself(answer->first, FileKind::kFolder);
    if (answer->second) return true;
    if (++depth == kDeepest) return false;
  }
  return ignores_itself(path, kind);
}

bool GitIgnore::ignores_itself(const std::string& path, FileKind kind) {
  const Line* decisive = last_match(base_, path, kind);
  size_t start = 0;
  do {
    const auto [lines, added] = by_folder_.try_emplace(path.substr(0, start));
    if (added) lines->second = parse(read_rules_(lines->first + ".gitignore"));
    if (!lines->second.empty()) {
      const Line* line = last_match(lines->second, path.substr(start), kind);
      if (line != nullptr) decisive = line;
    }
    start = path.find('/', start) + 1;
  } while (start != 0);
  return decisive != nullptr && !decisive->negated;
}

std::vector<std::string> user_config_files(GitReader& reader) {
  // The variables are the caller's. In another shell, git reads the usual files.
  // A git that is installed outside /usr has its own etc.
  const std::string prefix = reader.installation_prefix();
  std::vector<std::string> files{"/etc/gitconfig",
                                 prefix == "/usr" ? "" : join_path(prefix, "etc/gitconfig"),
                                 value_of(reader.environment(), "GIT_CONFIG_SYSTEM"),
                                 reader.user_file("config"),
                                 reader.expand("~/.gitconfig"),
                                 value_of(reader.environment(), "GIT_CONFIG_GLOBAL")};
  std::erase_if(files, [](const std::string& file) { return !file.starts_with('/'); });
  return files;
}

void read_git_settings(GitReader& reader, const std::string& file, GitSettings& settings) {
  SettingsLoader(reader, settings).add_file(file, 0);
}

void read_git_variables(GitReader& reader, GitSettings& settings) {
  SettingsLoader loader(reader, settings);
  for (const GitSetting& setting : git_settings_in(reader.environment())) {
    loader.add_setting(setting, "", 0);
  }
}

std::vector<UserExcludes> user_excludes_of(GitReader& reader, const GitRepository& repository,
                                           const MayRead& may_read) {
  GitSettings settings;
  for (const std::string& file : user_config_files(reader)) {
    read_git_settings(reader, file, settings);
  }
  read_git_settings(reader, repository.common.child("config"), settings);
  if (has_work_tree_config(reader, repository.common)) {
    read_git_settings(reader, repository.own.child("config.worktree"), settings);
  }
  read_git_variables(reader, settings);

  const auto text_of = [&](const std::string& file) {
    const RealPath start = repository.work_tree.value_or(repository.own);
    return std::string(file.empty() ? ""
                                    : reader.text_if_readable(join_path(start, file), may_read));
  };
  const auto holds = [&](const std::string& condition) {
    return may_be_met(reader, condition, repository.own, settings);
  };
  std::vector<UserExcludes> choices{{.text = text_of(reader.user_file("ignore"))}};
  for (const auto& [setting, conditions] : settings.entries) {
    if (setting.key != "core.excludesfile" || !std::ranges::all_of(conditions, holds)) continue;
    const bool is_optional = setting.value.starts_with(kOptionalPath);
    UserExcludes choice{.text = text_of(reader.expand(
                            setting.value.substr(is_optional ? kOptionalPath.size() : 0)))};
    for (const std::string& condition : conditions) {
      if (condition.starts_with(kOnBranch)) choice.condition = condition;
    }
    if (choice.condition.empty()) choices.clear();
    choices.push_back(std::move(choice));
  }
  return choices;
}

GitIgnore ignore_rules_of(GitReader& reader, const GitRepository& repository,
                          const MayRead& may_read) {
  std::string base = user_excludes_of(reader, repository, may_read).front().text + "\n";
  base += reader.text_if_readable(join_path(repository.common, "info/exclude"), may_read);
  const auto read_rules = [&reader, may_read,
                           top = *repository.work_tree](const std::string& path) {
    return std::string(reader.text_if_readable(join_path(top, path), may_read));
  };
  return {base, read_rules};
}

}  // namespace sbx

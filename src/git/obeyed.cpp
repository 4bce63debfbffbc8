#include "git/obeyed.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <climits>

#include "base/text.h"
#include "git/harmless.h"
#include "git/proof.h"

namespace sbx {
namespace {

/// How the names of the settings end whose value git runs. Since git gains such settings, a program
/// that any other names is obeyed too: see obey_command.
constexpr std::array kCommandEndings{
    "cmd",    "command", "program",  "helper",  "hook",       "driver",      "editor",
    "pager",  "askpass", "gitproxy", "filter",  "fsmonitor",  "external",    "textconv",
    ".clean", ".smudge", ".process", ".update", "uploadpack", "receivepack", "tunnel"};

/// An alias runs only when it is asked for.
bool is_alias(const GitSetting& setting) { return setting.key.starts_with("alias."); }

bool is_command(const GitSetting& setting) {
  const std::string& key = setting.key;
  if (is_alias(setting) || is_inert(setting)) return false;
  const bool is_path_of_tool = key.ends_with(".path") && !key.starts_with("include");
  return key.starts_with("pager.") || is_path_of_tool ||
         std::ranges::any_of(kCommandEndings, [&](const char* end) { return key.ends_with(end); });
}

/// A shell command, with "." and "~" for the usual ways to name the work tree and home.
std::string with_plain_folders(std::string command) {
  for (const char* top :
       {"$(git rev-parse --show-toplevel)", "`git rev-parse --show-toplevel`", "${PWD}", "$PWD"}) {
    boost::replace_all(command, top, ".");
  }
  for (const char* home : {"${HOME}", "$HOME"}) boost::replace_all(command, home, "~");
  return command;
}

/// Such as the pyproject.toml that a formatter is told to read, and that a command must edit.
bool is_data_for_filter(const GitSetting& setting, const std::string& path) {
  const auto ends_it = [&](const char* extension) { return path.ends_with(extension); };
  const bool converts = setting.key.starts_with("filter.") || setting.key.ends_with(".textconv");
  return converts && std::ranges::any_of(
                         std::array{".toml", ".json", ".yaml", ".yml", ".cfg", ".ini"}, ends_it);
}

/// The words of a shell command, without their quotes and backslashes.
std::vector<std::string> shell_words_of(std::string_view command) {
  std::vector<std::string> words(1);
  char open_quote = 0;
  for (size_t i = 0; i < command.size(); ++i) {
    const char letter = command[i];
    if (letter == '\\' && open_quote != '\'' && i + 1 < command.size()) {
      words.back() += command[++i];
    } else if (letter == open_quote || (open_quote == 0 && (letter == '"' || letter == '\''))) {
      open_quote = open_quote == 0 ? letter : '\0';
    } else if (open_quote != 0 ||
               std::string_view(" \t\n;|&()!").find(letter) == std::string::npos) {
      words.back() += letter;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  return words;
}

/// Each part of a value that may be a path: the whole, its words, and the words in those.
std::set<std::string> possible_paths_in(const GitSetting& setting) {
  const std::string command = with_plain_folders(setting.value);
  std::set<std::string> paths{command};
  for (const std::string& word : shell_words_of(command)) {
    paths.insert(word);
    for (std::string& part : split(word, "\"' \t\n;|&()!=")) paths.insert(std::move(part));
  }
  std::erase_if(paths, [&](const std::string& part) {
    return part.find_first_of("/.") == std::string::npos || part.size() > NAME_MAX ||
           is_data_for_filter(setting, part);
  });
  return paths;
}

/// The words of a command that are surely meant as scripts, even if nothing is there.
std::set<std::string> expected_scripts_of(const GitSetting& setting) {
  const std::vector<std::string> words = shell_words_of(with_plain_folders(setting.value));
  std::set<std::string> scripts;
  for (const std::string& word : words) {
    const bool is_script = &word == words.data() ? word.find('/') != std::string::npos
                                                 : word.ends_with(".sh") || is_code_name(word);
    if (is_script && word.find_first_of("$%*=<>`:") == std::string::npos) scripts.insert(word);
  }
  return scripts;
}

/// How deep below .git/modules to look for a submodule that no config lists.
constexpr int kDeepestModule = 20;

/// The folders of a git directory that hold nothing but its own data.
bool is_data_folder(std::string_view name) {
  constexpr std::array<std::string_view, 8> kNames{"objects", "refs", "logs",      "hooks",
                                                   "info",    "lfs",  "worktrees", "modules"};
  return std::ranges::count(kNames, name) > 0;
}

/// Whether git would accept it as a submodule's name or path.
bool stays_below(const std::string& path) {
  const std::vector<std::string> names = split(path, "/");
  const auto is_sound = [](const std::string& name) {
    return name != ".." && name.size() <= NAME_MAX && name.find('\0') == std::string::npos;
  };
  return !names.empty() && !path.starts_with('/') && std::ranges::all_of(names, is_sound);
}

/// `git sparse-checkout disable` leaves its switches behind, and they run nothing.
bool has_other_than_sparse_settings(GitReader& reader, const RealPath& file) {
  if (!reader.exists(file)) return false;
  GitSettings settings;
  read_git_settings(reader, file, settings);
  return std::ranges::any_of(settings.entries, [](const GitSettings::Entry& entry) {
    const std::string& key = entry.setting.key;
    return !key.starts_with("core.sparsecheckout") && key != "index.sparse";
  });
}

/// git's variables that name a command or a template, each as a setting of that kind.
std::vector<GitSetting> commands_in_variables(const Environment& environment) {
  std::vector<GitSetting> settings{
      {.key = "init.templatedir", .value = value_of(environment, "GIT_TEMPLATE_DIR")}};
  for (const char* name :
       {"GIT_EDITOR", "GIT_SEQUENCE_EDITOR", "GIT_PAGER", "GIT_SSH", "GIT_SSH_COMMAND",
        "GIT_ASKPASS", "GIT_EXTERNAL_DIFF", "EDITOR", "VISUAL", "PAGER", "SSH_ASKPASS"}) {
    // Which command it stands for does not matter here.
    settings.push_back({.key = "core.editor", .value = value_of(environment, name)});
  }
  return settings;
}

}  // namespace

std::set<std::string> possible_scripts_of(const GitSetting& setting) {
  return is_command(setting) ? possible_paths_in(setting) : std::set<std::string>();
}

GitSurvey::GitSurvey(GitReader& reader) : reader_(reader) {
  for (const std::string& file : user_config_files(reader)) {
    // A missing one is made only where a link or a variable shows that the user expects it.
    const bool is_expected = !reader.resolve(file).links.empty() ||
                             file == value_of(reader.environment(), "GIT_CONFIG_GLOBAL");
    obey(file, is_expected ? WhenMissing::kMakeFile : WhenMissing::kNothing);
    read_git_settings(reader, file, user_settings_);
  }
  read_git_variables(reader, user_settings_);
  for (GitSetting& setting : commands_in_variables(reader.environment())) {
    user_settings_.entries.push_back({.setting = std::move(setting)});
  }
  obey_includes(user_settings_, ObeyedAs::kOther);
}

void GitSurvey::add_work_tree(const RealPath& folder) {
  queue_work_tree(folder);
  survey_queue();
}

void GitSurvey::add_repository(const GitRepository& repository) {
  queue_.push_back(repository);
  survey_queue();
}

std::vector<GitSetting> GitSurvey::settings_of(const RealPath& common) const {
  std::vector<GitSetting> all;
  for (const GitSettings* settings : {&user_settings_, &common_settings_.at(common)}) {
    for (const GitSettings::Entry& entry : settings->entries) all.push_back(entry.setting);
  }
  return all;
}

void GitSurvey::obey(std::string path, WhenMissing when_missing, ObeyedAs role) {
  if (when_missing == WhenMissing::kNothing && !reader_.exists(path)) return;
  obeyed_.push_back({.path = std::move(path), .when_missing = when_missing, .role = role});
}

void GitSurvey::obey_includes(const GitSettings& settings, ObeyedAs role) {
  for (const std::string& file : settings.included) {
    const bool is_misread = file.find(kOptionalPath) != std::string::npos;
    obey(file, is_misread ? WhenMissing::kRemove : WhenMissing::kMakeFile, role);
  }
}

void GitSurvey::obey_hooks(const std::string& folder, WhenMissing when_missing) {
  obey(folder, when_missing, ObeyedAs::kHooks);
  for (const std::string& name : reader_.names(folder)) {
    if (name.ends_with(".sample")) continue;
    const std::string hook = join_path(reader_.resolve(folder).path, name);
    if (!reader_.resolve(hook).links.empty()) obey(hook, WhenMissing::kHold);
  }
}

void GitSurvey::obey_hooks_path(const std::string& value, const RealPath& start) {
  if (value.starts_with(kOptionalPath)) {
    // Which of the two git means depends on its version, and neither is worth leaving behind.
    obey_hooks(join_path(start, value), WhenMissing::kHold);
    const std::string path = reader_.expand(value.substr(kOptionalPath.size()));
    if (!path.empty()) obey_hooks(join_path(start, path), WhenMissing::kHold);
    return;
  }
  const std::string path = reader_.expand(value);
  if (path.empty()) return;
  const std::string folder = join_path(start, path);
  obey_hooks(folder, WhenMissing::kMakeFolder);
  // Each of husky's hooks, in .husky/_, runs the script of its name in the folder above.
  const RealPath real = reader_.resolve(folder).path;
  if (name_of(real) == "_" && real.parent() != start)
    obey_hooks(real.parent(), WhenMissing::kNothing);
}

void GitSurvey::obey_command(const GitSetting& setting, const RealPath& start) {
  if (setting.value.find_first_of("/.") == std::string::npos || is_alias(setting) ||
      is_inert(setting))
    return;
  const bool runs = is_command(setting);
  const std::set<std::string> expected =
      runs ? expected_scripts_of(setting) : std::set<std::string>();
  for (const std::string& part : possible_paths_in(setting)) {
    const std::string path = join_path(start, reader_.expand(part));
    const FileKind kind = reader_.kind_of(path);
    if (kind == FileKind::kFile && (runs || access(path.c_str(), X_OK) == 0)) obey(path);
    if (kind == FileKind::kMissing && expected.contains(part)) obey(path, WhenMissing::kHold);
  }
}

/// Each new clone gets a copy of its hooks and its config.
void GitSurvey::obey_template(const std::string& value, const RealPath& start) {
  const std::string path = reader_.expand(value);
  if (path.empty()) return;
  obey(join_path(start, path));
  obey_hooks(join_path(start, path + "/hooks"), WhenMissing::kNothing);
}

/// Conditions do not matter, nor that a later setting replaces an earlier one.
void GitSurvey::obey_settings(const GitSettings& settings, const RealPath& start) {
  for (const GitSettings::Entry& entry : settings.entries) {
    if (entry.setting.key == "core.hookspath") obey_hooks_path(entry.setting.value, start);
    if (entry.setting.key == "init.templatedir") obey_template(entry.setting.value, start);
    obey_command(entry.setting, start);
  }
}

void GitSurvey::queue_work_tree(const RealPath& folder) {
  const RealPath dot_git = folder.child(".git");
  if (reader_.kind_of(dot_git) == FileKind::kFile) {
    obey(dot_git, WhenMissing::kNothing, ObeyedAs::kPointer);
  }
  const std::optional<GitRepository> repository = repository_at(reader_, folder);
  if (!repository) return;
  if (repository->own != dot_git && !is_git_directory(reader_, repository->common)) return;
  queue_.push_back(*repository);
  // If .git is a link, to protect the config through it also keeps the link from being replaced.
  if (reader_.kind_of(dot_git) == FileKind::kFolder) obey(join_path(dot_git, "config"));
}

/// A submodule's name may hold slashes, so its git directory can be at any depth. The search goes
/// on below one, which a command may have faked to hide another.
void GitSurvey::queue_modules(const RealPath& folder, int depth) {
  const bool is_module = depth > 0 && is_git_directory(reader_, folder);
  if (is_module) queue_.push_back(repository_in(reader_, folder));
  if (depth == kDeepestModule) return;
  for (const std::string& name : reader_.names(folder)) {
    if (is_module && is_data_folder(name)) continue;
    const Resolved child = reader_.resolve(folder.child(name));
    if (child.kind == FileKind::kFolder && child.links.empty()) {
      queue_modules(child.path, depth + 1);
    }
  }
}

void GitSurvey::queue_submodules(const GitRepository& repository, const GitSettings& settings) {
  const Resolved modules = reader_.resolve(repository.own.child("modules"));
  if (modules.kind == FileKind::kFolder) queue_modules(modules.path, 0);

  // The config is protected, so no command can take a name from this list.
  std::set<std::string> names;
  for (const GitSettings::Entry& entry : settings.entries) {
    const std::string name = entry.setting.subsection();
    if (entry.setting.key.starts_with("submodule.") && stays_below(name)) names.insert(name);
  }
  for (const std::string& name : names) {
    const RealPath own = reader_.resolve(join_path(modules.path, name)).path;
    if (is_git_directory(reader_, own)) queue_.push_back(repository_in(reader_, own));
    if (!repository.work_tree) continue;
    queue_work_tree(reader_.resolve(join_path(*repository.work_tree, name)).path);
  }

  if (!repository.work_tree) return;
  const RealPath list = repository.work_tree->child(".gitmodules");
  if (reader_.kind_of(list) != FileKind::kFile) return;
  for (const GitSetting& setting : reader_.settings(list)) {
    const std::string& path = setting.value;
    if (setting.generic_key() != "submodule.*.path" || !stays_below(path)) continue;
    if (names.contains(path)) continue;
    const RealPath folder = reader_.resolve(join_path(*repository.work_tree, path)).path;
    queue_work_tree(folder);
    // Nothing else leads the next run to this git directory.
    if (reader_.kind_of(folder.child(".git")) == FileKind::kFolder) obey(list);
  }
}

/// `git status` enters each of these, whether or not it is a submodule.
void GitSurvey::queue_gitlinks(const GitRepository& repository) {
  if (!repository.work_tree || !examine(repository.own.child("index")).is_found()) return;
  const auto [entry, is_new] = gitlinks_.try_emplace(repository.own);
  if (is_new) entry->second = read_gitlinks(repository.own, hash_of(reader_, repository.common));
  for (const std::string& path : entry->second.paths) {
    const std::string folder = join_path(*repository.work_tree, path);
    if (!stays_below(path) || !examine(join_path(folder, ".git")).is_found()) continue;
    queue_work_tree(reader_.resolve(folder).path);
  }
}

void GitSurvey::survey_queue() {
  while (!queue_.empty()) {
    const GitRepository repository = std::move(queue_.back());
    queue_.pop_back();
    const RealPath start = repository.work_tree.value_or(repository.own);
    if (!surveyed_.emplace(repository.own, start).second) continue;
    if (!common_settings_.contains(repository.common)) survey_common(repository.common);
    const size_t first = obeyed_.size();
    survey(repository);
    for (size_t i = first; i < obeyed_.size(); ++i) {
      obeyed_[i].may_vanish = repository.own != repository.common;
    }
  }
}

void GitSurvey::survey(const GitRepository& repository) {
  const RealPath& own = repository.own;
  repositories_.push_back(repository);
  if (repository.work_tree) queue_work_tree(*repository.work_tree);
  if (own != repository.common) {
    obey(own.child("commondir"), WhenMissing::kNothing, ObeyedAs::kPointer);
    obey(own.child("gitdir"), WhenMissing::kNothing, ObeyedAs::kPointer);
  }
  const std::optional<Resolved> redirected = follow_pointer(reader_, own, "commondir");
  if (redirected && is_git_directory(reader_, redirected->path)) {
    queue_.push_back(repository_in(reader_, redirected->path));
  }

  const RealPath own_config = own.child("config.worktree");
  const bool is_read = has_work_tree_config(reader_, repository.common);
  // `git worktree remove` deletes the work tree first, and then fails on any new file in here.
  const bool has_work_tree =
      repository.work_tree && reader_.exists(repository.work_tree->child(".git"));
  const bool may_be_going = own != repository.common && !has_work_tree;
  const WhenMissing if_read = may_be_going ? WhenMissing::kRemove : WhenMissing::kMakeFile;
  obey(own_config, is_read ? if_read : WhenMissing::kNothing, ObeyedAs::kConfig);
  if (!is_read && has_other_than_sparse_settings(reader_, own_config))
    dormant_configs_.push_back(own_config);
  GitSettings settings = common_settings_.at(repository.common);
  if (is_read) read_git_settings(reader_, own_config, settings);
  obey_includes(settings, ObeyedAs::kIncluded);

  // git runs hooks and commands at the top of the work tree.
  const RealPath start = repository.work_tree.value_or(own);
  obey_settings(user_settings_, start);
  obey_settings(settings, start);
  queue_submodules(repository, settings);
  queue_gitlinks(repository);
}

void GitSurvey::survey_common(const RealPath& common) {
  const RealPath config = common.child("config");
  const bool is_in_use = reader_.exists(common.child("HEAD"));
  obey(config, is_in_use ? WhenMissing::kMakeFile : WhenMissing::kNothing, ObeyedAs::kConfig);
  read_git_settings(reader_, config, common_settings_[common]);
  obey_hooks(common.child("hooks"), WhenMissing::kMakeFolder);

  const RealPath redirection = common.child("commondir");
  obey(redirection, WhenMissing::kRemove);
  if (reader_.exists(redirection)) redirections_.push_back(redirection);

  const GitRepository main = repository_in(reader_, common);
  if (main.work_tree) queue_.push_back(main);
  const RealPath linked = reader_.resolve(common.child("worktrees")).path;
  for (const std::string& name : reader_.names(linked)) {
    const Resolved own = reader_.resolve(linked.child(name));
    if (own.kind != FileKind::kFolder) continue;
    const GitRepository other = repository_in(reader_, own.path);
    if (other.common == common) queue_.push_back(other);
  }
}

}  // namespace sbx

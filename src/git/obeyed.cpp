#include "git/obeyed.h"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <climits>

#include "base/text.h"

namespace sbx {
namespace {

/// The settings whose value git runs in everyday use. An alias runs only when it is asked for.
constexpr const char* kCommandKeys =
    "core.fsmonitor core.editor core.pager core.askpass core.sshcommand core.gitproxy "
    "core.alternaterefscommand sequence.editor credential.helper credential.*.helper "
    "diff.external diff.*.command diff.*.textconv difftool.*.cmd filter.*.clean filter.*.smudge "
    "filter.*.process merge.*.driver mergetool.*.cmd gpg.program gpg.*.program "
    "gpg.*.defaultkeycommand hook.*.command interactive.difffilter remote.*.uploadpack "
    "remote.*.receivepack submodule.*.update trailer.*.cmd trailer.*.command";

bool is_command(const GitSetting& setting) {
  static const std::vector<std::string> keys = split(kCommandKeys, " ");
  return setting.key.starts_with("pager.") || std::ranges::count(keys, setting.generic_key()) > 0;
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

/// What a shell command has in quotes, and its words, with the quotes between them and without.
std::vector<std::string> parts_of_command(const std::string& command) {
  std::string unquoted = command;
  std::erase_if(unquoted, [](char letter) { return letter == '"' || letter == '\''; });
  std::vector<std::string> parts = split(command, "\"'");
  std::ranges::move(split(command, "\"' \t\n;|&()!"), std::back_inserter(parts));
  std::ranges::move(split(unquoted, " \t\n;|&()!="), std::back_inserter(parts));
  return parts;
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

}  // namespace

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

std::set<std::string> possible_scripts_of(const GitSetting& setting) {
  std::set<std::string> paths;
  if (!is_command(setting)) return paths;
  for (const std::string& part : parts_of_command(with_plain_folders(setting.value))) {
    const bool may_be_path =
        part.find_first_of("/.") != std::string::npos && part.size() <= NAME_MAX;
    if (may_be_path && !is_data_for_filter(setting, part)) paths.insert(part);
  }
  return paths;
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
  obey_includes(user_settings_);
}

void GitSurvey::add_work_tree(const RealPath& folder) {
  queue_work_tree(folder);
  survey_queue();
}

void GitSurvey::add_repository(const GitRepository& repository) {
  queue_.push_back(repository);
  survey_queue();
}

void GitSurvey::obey(std::string path, WhenMissing when_missing) {
  if (when_missing == WhenMissing::kNothing && !reader_.exists(path)) return;
  obeyed_.push_back({.path = std::move(path), .when_missing = when_missing});
}

void GitSurvey::obey_includes(const GitSettings& settings) {
  for (const std::string& file : settings.included) {
    const bool is_misread = file.find(kOptionalPath) != std::string::npos;
    obey(file, is_misread ? WhenMissing::kRemove : WhenMissing::kMakeFile);
  }
}

void GitSurvey::obey_hooks(const std::string& folder, WhenMissing when_missing) {
  obey(folder, when_missing);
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
  for (const std::string& part : possible_scripts_of(setting)) {
    const std::string path = join_path(start, reader_.expand(part));
    const FileKind kind = reader_.kind_of(path);
    const bool is_monitor = setting.key == "core.fsmonitor" && part == setting.value &&
                            part.find(' ') == std::string::npos;
    if (kind == FileKind::kFile) obey(path);
    if (kind == FileKind::kMissing && is_monitor) obey(path, WhenMissing::kHold);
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
  if (reader_.kind_of(dot_git) == FileKind::kFile) obey(dot_git);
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
    obey(own.child("commondir"));
    obey(own.child("gitdir"));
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
  obey(own_config, is_read ? if_read : WhenMissing::kNothing);
  if (!is_read && has_other_than_sparse_settings(reader_, own_config))
    dormant_configs_.push_back(own_config);
  GitSettings settings = common_settings_.at(repository.common);
  if (is_read) read_git_settings(reader_, own_config, settings);
  obey_includes(settings);

  // git runs hooks and commands at the top of the work tree.
  const RealPath start = repository.work_tree.value_or(own);
  obey_settings(user_settings_, start);
  obey_settings(settings, start);
  queue_submodules(repository, settings);
}

void GitSurvey::survey_common(const RealPath& common) {
  const RealPath config = common.child("config");
  const bool is_in_use = reader_.exists(common.child("HEAD"));
  obey(config, is_in_use ? WhenMissing::kMakeFile : WhenMissing::kNothing);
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

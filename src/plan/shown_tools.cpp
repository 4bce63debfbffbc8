// What a private home shows, read-only, so that the same programs run as outside.
//
// Any project's command may have written that project's links. So a link in one is never followed
// to something hidden, and no folder of another project is shown but one that PATH names.

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/secrets.h"
#include "base/text.h"
#include "git/obeyed.h"
#include "plan/git.h"
#include "plan/grants.h"
#include "plan/store.h"
#include "policy/path_syntax.h"
#include "policy/settings_copy.h"

namespace sbx {
namespace {

/// Their links lead only to the distribution's own files, and they are long to list.
bool is_distributions(const RealPath& folder) {
  constexpr std::array kFolders{"/usr/bin", "/usr/sbin",  "/bin",
                                "/sbin",    "/nix/store", "/gnu/store"};
  return std::ranges::any_of(kFolders, [&](const char* one) { return is_within(folder, one); });
}

bool is_bin(const RealPath& folder) { return name_of(folder).ends_with("bin"); }

/// Settings whose value is a file or a folder that git reads, and that holds no secret.
bool names_gits_file(const GitSetting& setting) {
  constexpr std::array<std::string_view, 12> kKeys{
      "core.excludesfile",    "core.attributesfile", "core.hookspath",
      "commit.template",      "init.templatedir",    "mailmap.file",
      "blame.ignorerevsfile", "diff.orderfile",      "http.sslcainfo",
      "http.*.sslcainfo",     "http.sslcapath",      "gpg.*.allowedsignersfile"};
  return std::ranges::count(kKeys, setting.generic_key()) > 0 ||
         (setting.key == "user.signingkey" && setting.value.ends_with(".pub"));
}

class ToolShower {
 public:
  explicit ToolShower(GrantPhase& phase)
      : phase_(phase), home_(phase.policy.home), disk_(phase.disk) {
    for (const PathEntry& entry : home_.shared) {
      for (const Resolved& folder : phase.plain_paths(entry)) shared_.insert(folder.path);
    }
    for (const Resolved& store : find_stores(phase)) stores_.insert(store.path);
  }

  void show_entry(const PathEntry& entry) {
    if (!is_any_depth(entry.text)) return show_entry_from(entry, phase_.anchors.project);
    for (RealPath folder = phase_.anchors.repo().parent(); !folder.is_root();
         folder = folder.parent()) {
      if (phase_.access.verdict(folder).is_hidden_home()) show_entry_from(entry, folder);
    }
  }

  /// A tool that makes its own folder in ~/.config then fails there, where `trace` can name it.
  void leave_dot_folders_empty() {
    for (const RealPath& folder : shared_) {
      const Verdict verdict = phase_.access.verdict(folder);
      const bool is_dotted =
          folder.str().find("/.", verdict.grant->path.str().size()) != std::string::npos;
      if (!verdict.is_hidden_home() || !is_dotted || disk_.status(folder).kind != FileKind::kFolder)
        continue;
      phase_.access.grant({.path = folder,
                           .access = Access::kHidden,
                           .rule = verdict.grant->rule,
                           .is_home = true});
      phase_.paths.mount_points[folder] = {.kind = FileKind::kFolder};
    }
  }

  void show_path_folders() {
    for (const std::string& name : folders_) {
      if (examine(name).is_unknown()) continue;
      const Resolved folder = disk_.resolve(name);
      if (folder.kind != FileKind::kFolder || !listed_.insert(folder.path).second) {
        if (is_followed(folder)) add_links(folder);
        continue;
      }
      const bool is_in_tool = is_within_any(folder.path, shown_entries_);
      const bool is_whole =
          !phase_.is_visible(folder) && !is_shared(folder.path) && !is_project(folder.path);
      if (is_whole && show(folder, Rule::Kind::kProgram) && is_bin(folder.path) && !is_in_tool) {
        show_installation(folder.path.parent());
      }
      const bool is_visible = phase_.is_visible(folder);
      const bool may_link_out =
          is_bin(folder.path) && !is_in_tool && !is_distributions(folder.path);
      if (!is_visible || may_link_out) show_programs_in(name, is_visible);
    }
  }

  void show_command(const std::string& word) {
    if (word.find('/') != std::string::npos)
      return show_script(join_path(phase_.working_folder, word));
    if (const std::string first = first_on_path(word); !first.empty()) show_script(first);
  }

  void show_git_settings() {
    GitReader reader = git_reader_for(phase_.anchors, disk_);
    GitSettings settings;
    std::vector<std::string> files = user_config_files(reader);
    for (const std::string& file : files) read_git_settings(reader, file, settings);
    read_git_variables(reader, settings);
    std::ranges::copy(settings.included, std::back_inserter(files));
    for (const std::string& file : files) show_config(reader, file, is_free_of_secrets);
    for (const auto& [setting, conditions] : settings.entries) {
      const std::string path = names_gits_file(setting) ? reader.expand(setting.value) : "";
      if (path.starts_with('/') && !examine(path).is_unknown())
        show_unless_wide(disk_.resolve(path));
      for (const std::string& script : possible_scripts_of(setting)) {
        if (reader.expand(script).starts_with('/')) show_program(reader.expand(script));
      }
    }
    if (phase_.anchors.work_trees.empty()) return;
    // A command may have written this config, and named any file. So only an identity is taken.
    const std::optional<GitRepository> repository = repository_at(reader, phase_.anchors.repo());
    GitSettings own;
    if (repository) read_git_settings(reader, repository->common.child("config"), own);
    for (const std::string& file : own.included) show_config(reader, file, is_identity);
  }

 private:
  static bool is_free_of_secrets(const GitSetting& setting) { return !setting.holds_secret(); }
  static bool is_identity(const GitSetting& setting) {
    return setting.key == "user.name" || setting.key == "user.email";
  }

  /// Whether only the private home, or one of the sandbox's own folders, keeps `path` out of sight.
  [[nodiscard]] bool may_show(const RealPath& path) const {
    const Verdict verdict = phase_.access.verdict(path);
    if (verdict.reads_host() || is_within_any(path, stores_)) return false;
    const Grant& written = phase_.written_grant(path);
    const bool is_own_folder = !verdict.grant->rule && !phase_.capabilities.takes_no_rule(path);
    return verdict.grant->is_home ||
           (is_own_folder && (written.is_home || written.access != Access::kHidden));
  }

  [[nodiscard]] bool is_shared(const RealPath& folder) const {
    const auto lies_in_it = [&](const RealPath& other) { return is_within(other, folder); };
    const Grant* own = phase_.access.grant_on(folder);
    return (own != nullptr && own->access != Access::kRead && own->access != Access::kWrite) ||
           phase_.anchors.contains_home(folder) || std::ranges::any_of(shared_, lies_in_it) ||
           std::ranges::any_of(stores_, lies_in_it);
  }

  bool has_any(const RealPath& folder, const List<std::string>& names) {
    return std::ranges::any_of(names, [&](const Setting<std::string>& name) {
      return examine(join_path(folder, name.value)).is_found();
    });
  }

  /// A command can remove the marks of its project, but not the cache that it was given. A version
  /// manager's folder has marks too, since it is a clone.
  bool is_project(const RealPath& folder) {
    if (folder.is_root() || is_shared(folder)) return false;
    const auto [answer, is_new] = projects_.try_emplace(folder);
    if (is_new) {
      answer->second =
          std::ranges::any_of(stores_,
                              [&](const RealPath& store) {
                                return examine(own_cache_folder(store, folder)).is_found();
                              }) ||
          (!tool_folders_.contains(folder) && has_any(folder, home_.project_marks));
    }
    return answer->second;
  }

  bool lies_in_project(RealPath path) {
    for (; !path.is_root() && !phase_.anchors.contains_home(path); path = path.parent()) {
      if (is_project(path)) return true;
    }
    return false;
  }

  bool is_followed(const Resolved& target) {
    return std::ranges::none_of(target.links, [&](const Link& link) {
      return phase_.could_be_planted(link.path) || lies_in_project(link.path.parent());
    });
  }

  void add_links(const Resolved& target) {
    for (const Link& link : target.links) {
      if (may_show(link.path)) phase_.paths.links[link.path] = link.target;
    }
  }

  /// True if that has opened `target`.
  bool show(const Resolved& target, const Rule& rule) {
    if (target.kind != FileKind::kFile && target.kind != FileKind::kFolder) return false;
    if (phase_.is_visible(target) || !is_followed(target)) return false;
    add_links(target);
    if (!may_show(target.path)) return false;
    phase_.grant({.path = target.path, .kind = target.kind}, Access::kRead, rule);
    return true;
  }
  bool show(const Resolved& target, Rule::Kind why) {
    return show(target, own_rule(why, target.path));
  }

  void show_unless_wide(const Resolved& target) {
    if (!is_shared(target.path) && !is_project(target.path)) show(target, Rule::Kind::kGit);
  }

  void show_entry_from(const PathEntry& entry, const RealPath& start) {
    for (const Pattern& pattern : phase_.expand(entry, Effect::kGives, start).patterns) {
      const Resolved target = disk_.resolve(pattern.base);
      if (target.kind == FileKind::kMissing || !pattern.tail.empty() || is_shared(target.path))
        continue;
      // With CARGO_HOME=~, its "git" is a folder of the user's, and not of cargo's.
      const bool is_below_variable =
          entry.text.starts_with('$') && only_variable_in(entry.text).empty();
      if (is_below_variable &&
          phase_.anchors.contains_home(disk_.resolve(parent_of(pattern.base)).path))
        continue;
      if (!entry.if_contains.empty() &&
          !examine(join_path(target.path, entry.if_contains)).is_found())
        continue;
      if (entry.format && target.kind == FileKind::kFile && show_filtered(entry, pattern.base))
        continue;
      if (!show(target, entry.rule)) continue;
      shown_entries_.insert(target.path);
      for (const RealPath& folder : {target.path, target.path.parent()}) {
        if (!is_any_depth(entry.text) && name_of(folder).starts_with('.'))
          tool_folders_.insert(folder);
      }
    }
  }

  /// False if the file has nothing to leave out.
  bool show_filtered(const PathEntry& entry, const std::string& path) {
    const std::string text = read_file(disk_.resolve(path).path).best_effort();
    if (!has_keys_to_leave_out(entry, text)) return false;
    try {
      const auto any_variable = [](const std::string&) { return true; };
      show_copy(path, copy_settings(*entry.format, text, *entry.keep_keys, any_variable));
    } catch (const Error& error) {
      warn_of_no_copy(path, error.message);
    }
    return true;
  }

  void show_config(GitReader& reader, const std::string& file, bool (*keeps)(const GitSetting&)) {
    if (reader.kind_of(file) != FileKind::kFile) return;
    std::vector<GitSetting> settings = reader.settings(file);
    SettingsCopy copy;
    for (const GitSetting& setting : settings) {
      if (!keeps(setting)) copy.left_out.insert(setting.generic_key());
    }
    if (keeps == is_free_of_secrets && copy.left_out.empty() && !holds_secret(reader.text(file))) {
      show(reader.resolve(file), Rule::Kind::kGit);
      return;
    }
    std::erase_if(settings, std::not_fn(keeps));
    copy.text = git_config_text(settings);
    show_copy(file, copy);
  }

  /// The copy takes the place of the name by which its tool opens the file.
  void show_copy(const std::string& path, const SettingsCopy& copy) {
    const Resolved name = disk_.locate(path);
    if (!may_show(name.path) || phase_.paths.links.contains(name.path) ||
        !is_followed(disk_.resolve(path)))
      return;
    if (!phase_.capabilities.no_replaced_files.empty())
      return warn_of_no_copy(path, phase_.capabilities.no_replaced_files);
    add_links(name);
    phase_.shown_copies.try_emplace(name.path, copy);
  }

  void warn_of_no_copy(const std::string& path, const std::string& cause) {
    if (!may_show(disk_.resolve(path).path)) return;
    phase_.caution(
        quote(path) + " may hold a token, and no copy without it can be shown: " + cause,
        "if the command may read all of it, add --read " + shell_word(escape_pattern(path)));
  }

  void show_installation(const RealPath& root) {
    const bool is_home =
        phase_.anchors.contains_home(root) || phase_.access.grant_on(root) != nullptr;
    if (is_home || !may_show(root) || !installations_.insert(root).second || is_project(root))
      return;
    if (!is_shared(root) && has_any(root, home_.installation_marks)) {
      show({.path = root, .kind = FileKind::kFolder}, Rule::Kind::kProgram);
    } else if (!lies_in_project(root)) {
      for (const Setting<std::string>& name : home_.installation_parts) {
        const Resolved part = disk_.resolve(join_path(root, name.value));
        if (!is_shared(part.path) && !is_project(part.path)) show(part, Rule::Kind::kProgram);
      }
    }
  }

  /// Nothing unless `path` leads to an executable file.
  std::optional<Resolved> program_at(const std::string& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
        (status.st_mode & 0111) == 0)
      return std::nullopt;
    return disk_.resolve(path);
  }

  void show_program(const std::string& path) {
    const std::optional<Resolved> file = program_at(path);
    if (!file || phase_.is_visible(*file) || !is_followed(*file)) return;
    const RealPath folder = file->path.parent();
    if (may_show(file->path) && (is_bin(folder) || !file->links.empty()))
      show_installation(is_bin(folder) ? folder.parent() : folder);
    show(*file, Rule::Kind::kProgram);
  }

  /// With its interpreter, unless a command could have chosen that.
  void show_script(const std::string& path) {
    constexpr size_t kLongestFirstLine = 256;
    show_program(path);
    const std::optional<Resolved> file = program_at(path);
    if (!file || is_distributions(file->path) || phase_.could_be_planted(file->path)) return;
    const std::string text = read_start(file->path, kLongestFirstLine).best_effort();
    if (!text.starts_with("#!") || lies_in_project(file->path.parent())) return;
    const std::vector<std::string> words = split(text.substr(2), " \t\r\n");
    if (!words.empty() && words[0].starts_with('/')) show_program(words[0]);
  }

  std::string first_on_path(const std::string& name) {
    for (const std::string& folder : folders_) {
      if (program_at(join_path(folder, name))) return join_path(folder, name);
    }
    return "";
  }

  /// In a folder that is visible, only a link can lead out of sight.
  void show_programs_in(const std::string& folder, bool is_visible) {
    std::error_code failure;
    for (std::filesystem::directory_iterator entry(folder, failure), end; !failure && entry != end;
         entry.increment(failure)) {
      std::error_code ignored;
      if (is_visible && !entry->is_symlink(ignored)) continue;
      const std::string path = entry->path();
      const std::optional<Resolved> file = program_at(path);
      if (!file || phase_.is_visible(*file)) continue;
      show_program(path);
      // A shell would pass over it, and run the next program of that name.
      const bool is_lost = !phase_.is_visible(*file) && !is_followed(*file) &&
                           (may_show(file->path) || phase_.access.verdict(file->path).reads_host());
      if (is_lost && first_on_path(name_of(path)) == path)
        phase_.unseen_programs[name_of(path)] = file->path;
    }
  }

  [[nodiscard]] std::vector<std::string> path_folders() const {
    Environment variables{{"PATH", path_variable(phase_.anchors.environment)}};
    for (const EnvRule& rule : phase_.policy.env) {
      if (rule.action == EnvRule::Action::kSet && rule.name == "PATH")
        variables["PATH"] = rule.value;
    }
    return search_path(variables, phase_.working_folder);
  }

  GrantPhase& phase_;
  const HomePolicy& home_;
  Resolver& disk_;
  std::vector<std::string> folders_ = path_folders();
  PathSet shared_;
  PathSet stores_;
  PathSet shown_entries_;
  PathSet tool_folders_;  ///< Such as ~/.nvm.
  PathSet listed_;
  PathSet installations_;
  PathMap<bool> projects_;
};

}  // namespace

void show_tools(GrantPhase& phase) {
  if (!phase.hides_homes) return;
  ToolShower shower(phase);
  for (const PathEntry& entry : phase.policy.home.show) {
    phase.diagnostics.attempt(entry.rule.position, [&] { shower.show_entry(entry); });
  }
  shower.show_path_folders();
  const std::optional<PathEntry>& program = phase.policy.program;
  if (!phase.request.words.empty()) {
    shower.show_command(phase.request.words[0]);
  } else if (program) {
    // The process phase reports a program that cannot be named.
    Diagnostics().attempt(
        {}, [&] { shower.show_command(expanded_command(phase.policy, phase.anchors)[0]); });
  }
  shower.show_git_settings();
  if (!phase.capabilities.rules_follow_names) shower.leave_dot_folders_empty();
}

}  // namespace sbx

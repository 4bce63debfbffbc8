#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "git/config.h"
#include "git/index.h"
#include "git/layout.h"
#include "git/settings.h"

// The files that git obeys: its config, its hooks, and the scripts that its settings run. Whoever
// can write one chooses what the user's git runs next.
namespace sbx {

/// Some settings are shell commands. These are the parts of such a value that may be a script's
/// path, judged by text alone. None if git is not known to run the value.
std::set<std::string> possible_scripts_of(const GitSetting& setting);

/// What keeps a command from making an obeyed path that is missing.
enum class WhenMissing {
  kNothing,     ///< git would not obey it.
  kMakeFile,    ///< git accepts an empty config file, and would stop at any other placeholder.
  kMakeFolder,  ///< The same for a hooks folder.
  kHold,        ///< git passes over a placeholder there.
  kRemove,      ///< Nothing at all may have this name, so it can only be removed once it is made.
};

enum class ObeyedAs {
  kOther,
  kConfig,    ///< A repository's config or config.worktree.
  kIncluded,  ///< A file that one of those includes.
  kHooks,     ///< A folder of hooks.
  kPointer,   ///< The commondir or gitdir of a linked work tree, or a .git that is a file.
};

struct ObeyedPath {
  std::string path;  ///< Absolute, as git spells it: it may lead through links.
  WhenMissing when_missing = WhenMissing::kNothing;
  ObeyedAs role = ObeyedAs::kOther;
  bool may_vanish = false;  ///< It belongs to a linked work tree, and those come and go.
};

/// Collects what git obeys in some repositories, with their submodules and linked work trees, and
/// with any other repository that their indexes list.
class GitSurvey {
 public:
  /// Starts with the user's own config files.
  explicit GitSurvey(GitReader& reader);

  /// Adds the .git in `folder`, if there is one, and the repository that it names.
  void add_work_tree(const RealPath& folder);
  void add_repository(const GitRepository& repository);

  [[nodiscard]] const std::vector<ObeyedPath>& obeyed() const { return obeyed_; }
  /// One for each work tree, and one for each git directory that has none.
  [[nodiscard]] const std::vector<GitRepository>& repositories() const { return repositories_; }
  /// The commondir files in main git directories. git never makes one there, and yet obeys it.
  [[nodiscard]] const std::vector<RealPath>& redirections() const { return redirections_; }
  /// The config.worktree files that git does not read yet. After `git sparse-checkout`, it would.
  [[nodiscard]] const std::vector<RealPath>& dormant_configs() const { return dormant_configs_; }
  /// By the git directory that has the index.
  [[nodiscard]] const PathMap<Gitlinks>& gitlinks() const { return gitlinks_; }
  /// The user's settings, and then those of the repository whose main git directory is `common`.
  [[nodiscard]] std::vector<GitSetting> settings_of(const RealPath& common) const;

 private:
  void obey(std::string path, WhenMissing when_missing = WhenMissing::kNothing,
            ObeyedAs role = ObeyedAs::kOther);
  void obey_includes(const GitSettings& settings, ObeyedAs role);
  void obey_hooks(const std::string& folder, WhenMissing when_missing);
  void obey_hooks_path(const std::string& value, const RealPath& start);
  void obey_command(const GitSetting& setting, const RealPath& start);
  void obey_template(const std::string& value, const RealPath& start);
  void obey_settings(const GitSettings& settings, const RealPath& start);

  void queue_work_tree(const RealPath& folder);
  void queue_modules(const RealPath& folder, int depth);
  void queue_submodules(const GitRepository& repository, const GitSettings& settings);
  void queue_gitlinks(const GitRepository& repository);
  void survey_queue();
  void survey(const GitRepository& repository);
  void survey_common(const RealPath& common);

  GitReader& reader_;
  GitSettings user_settings_;
  std::vector<GitRepository> queue_;
  std::set<std::pair<std::string, std::string>> surveyed_;  ///< Git directory and work tree.
  PathMap<GitSettings> common_settings_;
  std::vector<ObeyedPath> obeyed_;
  std::vector<GitRepository> repositories_;
  PathMap<Gitlinks> gitlinks_;
  std::vector<RealPath> redirections_;
  std::vector<RealPath> dormant_configs_;
};

}  // namespace sbx

#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/environment.h"
#include "git/binary_file.h"
#include "git/config.h"
#include "paths/resolver.h"

// Reading git's files, and finding a work tree's git directory.
namespace sbx {

/// Whether the command can read a file. What sbx gives the command may come only from such files.
using MayRead = std::function<bool(const RealPath&)>;

/// Looks at git's files as the caller's git would find them. git itself is never run, since it
/// would run whatever a repository's settings name.
///
/// What cannot be looked at is an error, since the command might undo a chmod. It counts as missing
/// only where it is as closed to the command as it is to sbx.
class GitReader {
 public:
  /// `home` is "" if there is none.
  GitReader(Resolver& disk, const Environment& environment, std::string home)
      : disk_(disk), environment_(environment), home_(std::move(home)) {}

  Resolved resolve(const std::string& path) { return checked(disk_.resolve(path)); }
  /// What is at the end of any links.
  FileKind kind_of(const std::string& path) { return resolve(path).kind; }
  /// Whether anything has the name, if only a link that leads nowhere.
  bool exists(const std::string& path) {
    return checked(disk_.locate(path)).kind != FileKind::kMissing;
  }

  /// "" if the file is missing. Each is read once.
  const std::string& text(const std::string& file);
  /// The settings in one file, without those that it includes.
  const std::vector<GitSetting>& settings(const std::string& file);
  /// "" unless it is a regular file that the command can read too.
  std::string_view text_if_readable(const std::string& file, const MayRead& may_read);
  /// None if the folder is missing.
  std::vector<std::string> names(const std::string& folder);

  /// A setting's path with ~, ~user or %(prefix) expanded. "" if it names nothing.
  [[nodiscard]] std::string expand(const std::string& value);

  /// Where the git on PATH is installed, such as /usr.
  const std::string& installation_prefix();

  /// The path of `name` in git's folder below $XDG_CONFIG_HOME, or "".
  [[nodiscard]] std::string user_file(const std::string& name) const;

  [[nodiscard]] const Environment& environment() const { return environment_; }
  [[nodiscard]] const std::string& home() const { return home_; }

 private:
  Resolved checked(Resolved found);

  Resolver& disk_;
  const Environment& environment_;
  std::string home_;
  std::string prefix_;
  std::map<std::string, std::string> texts_;
  std::map<std::string, std::vector<GitSetting>> settings_;
};

/// Every file that says where these are may have been written by a command.
struct GitRepository {
  /// None for a bare repository, or one whose work tree is not known.
  std::optional<RealPath> work_tree;
  /// Holds HEAD and the index.
  RealPath own;
  /// Holds the objects, the config and the hooks. It differs from `own` in a linked work tree.
  RealPath common;
};

/// The repository that the .git of `work_tree` is or names. Nothing if that leads to no folder.
std::optional<GitRepository> repository_at(GitReader& reader, const RealPath& work_tree);

/// Says which repository a path is in, looking at each folder once. One that cannot be looked at
/// counts as none, so no restriction may rest on an answer.
class RepositoryFinder {
 public:
  explicit RepositoryFinder(GitReader& reader) : reader_(reader) {}

  /// That of the nearest work tree that has `path` in it, up to the folder `top`; or null.
  const GitRepository* around(const RealPath& path, const RealPath& top);

 private:
  struct Answer {
    RealPath folder;
    RealPath top;
    const GitRepository* repository = nullptr;
  };

  const std::optional<GitRepository>& at(const RealPath& folder);

  GitReader& reader_;
  PathMap<std::optional<GitRepository>> seen_;
  std::optional<Answer> latest_;
};

/// `path` as git names it in `work_tree`, below which it lies.
std::string path_below(const RealPath& work_tree, const RealPath& path);

/// The repository whose git directory is `own`, with the work tree that this names.
GitRepository repository_in(GitReader& reader, const RealPath& own);

/// The repository that GIT_DIR names, from `current_folder`.
std::optional<GitRepository> repository_from_variables(GitReader& reader,
                                                       const RealPath& current_folder);

/// Whether git has kept a repository in `folder`. A command can remove HEAD, but not the config.
bool is_git_directory(GitReader& reader, const RealPath& folder);

/// Whether the git directory is a whole one, and names the work tree as its own. A .git file alone
/// proves nothing, since anyone can point at any repository.
bool points_back(GitReader& reader, const GitRepository& repository);

/// The path in a file such as commondir, from that file's folder. Nothing if there is none.
std::optional<Resolved> follow_pointer(GitReader& reader, const RealPath& folder,
                                       const std::string& name);

/// Whether git reads config.worktree.
bool has_work_tree_config(GitReader& reader, const RealPath& common);

GitHash hash_of(GitReader& reader, const RealPath& common);

}  // namespace sbx

#include "git/layout.h"

#include <pwd.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <climits>
#include <cstdio>
#include <memory>

#include "base/text.h"
#include "git/config.h"

namespace sbx {
namespace {

constexpr size_t kLargestText = size_t{64} << 20;

/// Whether the mode that keeps sbx from `path` also keeps the command out, whatever it does.
bool stays_closed(const std::string& path) {
  std::string closed = path;
  struct stat status{};
  while (stat(closed.c_str(), &status) != 0) {
    if (errno != EACCES || closed == "/") return false;
    closed = parent_of(closed);
  }
  const bool can_be_crossed = S_ISDIR(status.st_mode) && access(closed.c_str(), X_OK) == 0;
  if (can_be_crossed) return false;
  if (status.st_uid != getuid()) return true;
  // An outer sandbox's mask is the user's own, but its mode cannot be changed.
  struct statvfs mount{};
  return statvfs(closed.c_str(), &mount) == 0 && (mount.f_flag & ST_RDONLY) != 0;
}

template <typename Value>
Value unless_closed(Looked<Value> answer, const std::string& path) {
  if (answer.code() == EACCES && stays_closed(path)) return {};
  return std::move(answer).or_empty();
}

std::string home_of_user(const std::string& name) {
#ifdef __APPLE__
  const passwd* user = getpwnam(name.c_str());
#else
  // getpwnam would load shared libraries, which a static program cannot do safely.
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen("/etc/passwd", "re"), std::fclose);
  const passwd* user = file ? fgetpwent(file.get()) : nullptr;
  while (user != nullptr && user->pw_name != name) user = fgetpwent(file.get());
#endif
  return user == nullptr ? "" : user->pw_dir;
}

std::optional<GitSetting> setting_in(GitReader& reader, const std::string& file,
                                     std::string_view key) {
  std::optional<GitSetting> last;
  if (reader.kind_of(file) != FileKind::kFile) return last;
  for (const GitSetting& setting : reader.settings(file)) {
    if (setting.key == key) last = setting;
  }
  return last;
}

std::optional<Resolved> path_in(GitReader& reader, const RealPath& folder, std::string_view text) {
  text = text.substr(0, text.find_last_not_of("\r\n") + 1);
  text = text.substr(0, text.find('\0'));
  if (text.empty() || text.size() >= PATH_MAX) return std::nullopt;
  return reader.resolve(join_path(folder, text));
}

/// The git directory that `entry`, a folder or a file with "gitdir: ", stands for.
std::optional<RealPath> git_directory_behind(GitReader& reader, const std::string& entry) {
  constexpr std::string_view kPrefix = "gitdir: ";
  std::optional<Resolved> target = reader.resolve(entry);
  if (target->kind == FileKind::kFile) {
    const std::string_view text = reader.text(entry);
    if (!text.starts_with(kPrefix)) return std::nullopt;
    target = path_in(reader, reader.resolve(parent_of(entry)).path, text.substr(kPrefix.size()));
  }
  if (!target || target->kind != FileKind::kFolder) return std::nullopt;
  return target->path;
}

/// Found from where `own` lies, and not from its commondir file, which a command could forge.
RealPath common_directory_of(GitReader& reader, const RealPath& own) {
  const RealPath above = own.parent().parent();
  const bool is_linked = name_of(own.parent()) == "worktrees" && name_of(own) != ".git" &&
                         is_git_directory(reader, above);
  return is_linked ? above : own;
}

std::optional<RealPath> work_tree_named_by(GitReader& reader, const RealPath& own,
                                           const RealPath& common) {
  if (own != common) {
    const std::optional<Resolved> dot_git = follow_pointer(reader, own, "gitdir");
    if (!dot_git || name_of(dot_git->path) != ".git") return std::nullopt;
    return dot_git->path.parent();
  }
  std::optional<GitSetting> setting;
  if (has_work_tree_config(reader, common)) {
    setting = setting_in(reader, own.child("config.worktree"), "core.worktree");
  }
  if (!setting) setting = setting_in(reader, own.child("config"), "core.worktree");
  if (setting) {
    if (const auto folder = path_in(reader, own, setting->value)) return folder->path;
  }
  if (name_of(own) == ".git") return own.parent();
  return std::nullopt;
}

}  // namespace

/// Throws for a path in a locked folder. To deny that folder is not enough, since a setting in it
/// may name a path outside it.
Resolved GitReader::checked(Resolved found) {
  if (found.kind != FileKind::kMissing || disk_.locked_folders().empty()) return found;
  const bool is_locked = disk_.locked_folders().contains(disk_.nearest_existing(found.path));
  if (is_locked && !stays_closed(found.path)) throw unknown_on_disk(found.path, EACCES);
  return found;
}

const std::string& GitReader::text(const std::string& file) {
  if (const auto known = texts_.find(file); known != texts_.end()) return known->second;
  const Resolved target = resolve(file);
  const bool is_empty = target.kind == FileKind::kMissing || target.path == "/dev/null";
  std::string text;
  if (!is_empty) text = unless_closed(read_file(target.path, kLargestText), target.path);
  return texts_.emplace(file, std::move(text)).first->second;
}

const std::vector<GitSetting>& GitReader::settings(const std::string& file) {
  if (const auto known = settings_.find(file); known != settings_.end()) return known->second;
  return settings_.emplace(file, parse_git_config(text(file))).first->second;
}

std::string_view GitReader::text_if_readable(const std::string& file, const MayRead& may_read) {
  if (file.size() >= PATH_MAX) return {};
  const Resolved target = resolve(file);
  if (target.kind != FileKind::kFile || !may_read(target.path)) return {};
  return text(target.path);
}

std::vector<std::string> GitReader::names(const std::string& folder) {
  const Resolved target = resolve(folder);
  if (target.kind != FileKind::kFolder) return {};
  return unless_closed(list_folder(target.path), target.path);
}

std::string GitReader::expand(const std::string& value) {
  constexpr std::string_view kPrefix = "%(prefix)/";
  if (value.starts_with(kPrefix)) {
    return join_path(installation_prefix(), value.substr(kPrefix.size()));
  }
  if (!value.starts_with('~')) return value;
  const std::string user = value.substr(1, value.find('/') - 1);
  const std::string home = user.empty() ? home_ : home_of_user(user);
  return home.empty() ? "" : home + value.substr(1 + user.size());
}

std::string GitReader::user_file(const std::string& name) const {
  const std::string folder = value_of(environment_, "XDG_CONFIG_HOME");
  if (folder.starts_with('/')) return folder + "/git/" + name;
  return home_.empty() ? "" : home_ + "/.config/git/" + name;
}

const std::string& GitReader::installation_prefix() {
  if (!prefix_.empty()) return prefix_;
  prefix_ = "/usr";
  for (const std::string& folder : split(value_of(environment_, "PATH"), ":")) {
    if (!folder.starts_with('/') || access(join_path(folder, "git").c_str(), X_OK) != 0) continue;
    prefix_ = resolve(join_path(folder, "git")).path.parent().parent().str();
    break;
  }
  return prefix_;
}

std::optional<GitRepository> repository_at(GitReader& reader, const RealPath& work_tree) {
  const std::optional<RealPath> own = git_directory_behind(reader, work_tree.child(".git"));
  if (!own) return std::nullopt;
  return GitRepository{
      .work_tree = work_tree, .own = *own, .common = common_directory_of(reader, *own)};
}

const GitRepository* RepositoryFinder::around(const RealPath& path, const RealPath& top) {
  // Each look costs as much as its path is long, and no one keeps a repository deeper than this.
  constexpr int kDeepestWorkTree = 32;
  if (path == top) return nullptr;
  // Paths come in order, so most lie beside the one before.
  RealPath parent = path.parent();
  if (latest_ && latest_->folder == parent && latest_->top == top) return latest_->repository;
  const GitRepository* nearest = nullptr;
  RealPath folder = top;
  for (int depth = 0; depth < kDeepestWorkTree && folder != path; ++depth) {
    if (const auto& repository = at(folder)) nearest = &*repository;
    const std::string rest = path_below(folder, path);
    folder = folder.child(rest.substr(0, rest.find('/')));
  }
  latest_ = {.folder = std::move(parent), .top = top, .repository = nearest};
  return nearest;
}

const std::optional<GitRepository>& RepositoryFinder::at(const RealPath& folder) {
  const auto [entry, added] = seen_.try_emplace(folder);
  if (!added || !examine(folder.child(".git")).is_found()) return entry->second;
  try {
    const std::optional<GitRepository> repository = repository_at(reader_, folder);
    // git too passes over a .git that is no repository.
    if (repository && reader_.exists(repository->own.child("HEAD"))) entry->second = repository;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it counts as none.
  }
  return entry->second;
}

std::string path_below(const RealPath& work_tree, const RealPath& path) {
  return path.str().substr(work_tree.is_root() ? 1 : work_tree.str().size() + 1);
}

GitRepository repository_in(GitReader& reader, const RealPath& own) {
  const RealPath common = common_directory_of(reader, own);
  return {.work_tree = work_tree_named_by(reader, own, common), .own = own, .common = common};
}

std::optional<GitRepository> repository_from_variables(GitReader& reader,
                                                       const RealPath& current_folder) {
  const std::string named = value_of(reader.environment(), "GIT_DIR");
  if (named.empty()) return std::nullopt;
  const std::optional<RealPath> own =
      git_directory_behind(reader, join_path(current_folder, named));
  if (!own) return std::nullopt;
  const auto folder_in = [&](const char* variable) {
    return path_in(reader, current_folder, value_of(reader.environment(), variable));
  };
  GitRepository repository{
      .work_tree = current_folder, .own = *own, .common = common_directory_of(reader, *own)};
  if (const auto work_tree = folder_in("GIT_WORK_TREE")) repository.work_tree = work_tree->path;
  if (const auto common = folder_in("GIT_COMMON_DIR")) repository.common = common->path;
  return repository;
}

bool is_git_directory(GitReader& reader, const RealPath& folder) {
  return setting_in(reader, folder.child("config"), "core.repositoryformatversion") ||
         (reader.exists(folder.child("HEAD")) && reader.exists(folder.child("objects")));
}

bool points_back(GitReader& reader, const GitRepository& repository) {
  const bool is_whole = reader.exists(repository.common.child("HEAD")) &&
                        reader.exists(repository.common.child("objects"));
  return is_whole && repository.work_tree &&
         work_tree_named_by(reader, repository.own, repository.common) == repository.work_tree;
}

std::optional<Resolved> follow_pointer(GitReader& reader, const RealPath& folder,
                                       const std::string& name) {
  if (reader.kind_of(folder.child(name)) != FileKind::kFile) return std::nullopt;
  return path_in(reader, folder, reader.text(folder.child(name)));
}

bool has_work_tree_config(GitReader& reader, const RealPath& common) {
  const auto setting = setting_in(reader, common.child("config"), "extensions.worktreeconfig");
  return setting && setting->is_true();
}

GitHash hash_of(GitReader& reader, const RealPath& common) {
  const auto setting = setting_in(reader, common.child("config"), "extensions.objectformat");
  return setting && setting->value == "sha256" ? GitHash::kSha256 : GitHash::kSha1;
}

}  // namespace sbx

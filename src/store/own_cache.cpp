#include "store/own_cache.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "store/files.h"
#include "store/kept_overlays.h"

namespace sbx {
namespace {

/// Removes whatever is at `path`, unless it is of the kind `wanted`. A folder gets a usable mode.
void clear_unless(const std::string& path, FileKind wanted) {
  const Fd folder = open_without_links(parent_of(path), kOpenHandle | O_DIRECTORY);
  const std::string name = name_of(path);
  struct stat status{};
  if (!folder || fstatat(folder.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return;
  const FileKind kind = kind_of_mode(status.st_mode);
  const bool is_usable = (status.st_mode & S_IRWXU) == S_IRWXU;
  if (kind == wanted && kind == FileKind::kFolder && !is_usable) {
    checked(fchmodat(folder.get(), name.c_str(), S_IRWXU, AT_SYMLINK_NOFOLLOW),
            "open " + quote(path));
  } else if (kind != wanted && kind == FileKind::kFolder) {
    remove_tree(path);
  } else if (kind != wanted && unlinkat(folder.get(), name.c_str(), 0) != 0 && errno != ENOENT) {
    throw write_failure("remove " + quote(path));
  }
}

/// bwrap follows links on the way to a mount point.
void clear_way(const std::string& cache, const std::string& relative, FileKind wanted) {
  const std::string end = join_path(cache, relative);
  std::string path = cache;
  for (const std::string& name : split(relative, "/")) {
    path = join_path(path, name);
    clear_unless(path, path == end ? wanted : FileKind::kFolder);
  }
}

void clear_ways_to_mounts(const Plan& plan, const RealPath& inside) {
  const auto clear = [&](const RealPath& path, FileKind wanted) {
    if (path == inside || !is_within(path, inside)) return;
    clear_way(*plan.store.cache, path.str().substr(inside.str().size() + 1), wanted);
  };
  for (const auto& [path, point] : plan.mount_points) {
    clear(path, point.kind == FileKind::kFolder ? point.kind : FileKind::kFile);
  }
  for (const auto& [path, text] : plan.replaced_files) clear(path, FileKind::kFile);
  for (const auto& [path, text] : plan.links) clear(path, FileKind::kMissing);
}

/// The command's own changes to the copy last until the user's file changes.
void seed(const std::string& cache, const std::string& name, const std::string& file) {
  const std::string copy = join_path(cache, name);
  clear_way(cache, name, FileKind::kFile);
  struct stat users{};
  struct stat own{};
  if (lstat(file.c_str(), &users) != 0) return;
  if (lstat(copy.c_str(), &own) == 0 && own.st_mtime > users.st_mtime) return;
  make_folders(parent_of(copy), 0700);
  clear_unless(copy, FileKind::kMissing);
  const Fd made = open_without_links(copy, O_WRONLY | O_CREAT | O_EXCL, 0600);
  if (made ? !write_all(made.get(), read_file(file).best_effort()) : errno != EEXIST) {
    throw write_failure("write " + quote(copy));
  }
}

}  // namespace

Fd use_own_cache(const Plan& plan) {
  const RealPath& cache = *plan.store.cache;
  Fd lock = use_kept_folder(cache.parent());
  clear_unless(cache, FileKind::kFolder);
  make_folders(cache, 0700);
  for (const Grant* grant : plan.access.grants()) {
    if (grant->source) clear_ways_to_mounts(plan, grant->path);
  }
  for (const auto& [file, name] : plan.store.cache_seeds) {
    if (plan.access.verdict(file).deny == nullptr) seed(cache, name, file);
  }
  return lock;
}

}  // namespace sbx

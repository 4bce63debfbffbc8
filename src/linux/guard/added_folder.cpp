#include "linux/guard/added_folder.h"

#include <linux/magic.h>
#include <linux/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "linux/mount_calls.h"
#include "plan/added_folder.h"

namespace sbx::bwrap {
namespace {

std::string name_of_handle(const Fd& handle) {
  return on_host("/proc/self/fd/" + std::to_string(handle.get()));
}

/// A folder that can be crossed and not listed, or a file, to mount on.
void make_mount_point(const Fd& folder, const std::string& name, bool is_folder) {
  checked(is_folder ? mkdirat(folder.get(), name.c_str(), 0111)
                    : mknodat(folder.get(), name.c_str(), S_IFREG, 0),
          "make a mount point for " + quote(name));
}

struct statfs file_system_of(const Fd& handle) {
  struct statfs system{};
  checked(fstatfs(handle.get(), &system), "examine a mount");
  return system;
}

struct stat status_of_handle(const Fd& handle) {
  struct stat status{};
  checked(fstat(handle.get(), &status), "examine a mount");
  return status;
}

/// Puts `tree` at `path` below `stage`, which is empty.
void put_on_stage(const Fd& tree, const Fd& stage, const RealPath& path, bool is_folder) {
  Fd point = duplicate(stage.get());
  const std::vector<std::string> names = split(path, "/");
  for (const std::string& name : names) {
    make_mount_point(point, name, is_folder || &name != &names.back());
    point = open_below(point, name);
  }
  add_attributes(tree, MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV, Depth::kAllBelow);
  if (!attach(tree, point, path)) throw mount_failure(path, ENOENT);
  make_all_mounts_private();
}

}  // namespace

ChangedRoot::ChangedRoot(const Fd& folder) : earlier_(require_point("/")) {
  checked(chroot(name_of_handle(folder).c_str()), "change the guard's root");
}

ChangedRoot::~ChangedRoot() {
  // From the wrong root it would put no rule back. Its death ends the run.
  if (chroot(name_of_handle(earlier_).c_str()) != 0) _exit(kExitFailure);
}

AddedFolder::AddedFolder(GuardStart& guard, RealPath path) : guard_(guard), path_(std::move(path)) {
  const GuardRequest& run = guard.request;
  const ChangedRoot host(run.host_root);
  const auto require_watches = [&] {
    if (std::optional<Error> failure = events_.take_failure()) throw std::move(*failure);
  };
  // dnotify's signals are the whole process's, and the run's watcher may be reading them.
  events_.move_into_guard(FolderEvents::Fallback::kNone);
  if (run.plan.watch != WatchMode::kNone) events_.watch(path_.parent());
  require_watches();
  std::function<void(const RealPath&)> watch;
  if (run.plan.watch == WatchMode::kAll)
    watch = [this](const RealPath& one) { events_.watch(one); };
  plan_.emplace(plan_added_folder(*run.sidecar.policy, run.plan, path_, watch));
  copies_.emplace(*plan_, events_);
  if (plan_->watch != WatchMode::kNone)
    watcher_.emplace(*plan_, events_, guard.placeholders, *copies_);
  events_.move_into_guard(FolderEvents::Fallback::kNone);
  require_watches();
}

void AddedFolder::show(const Fd& tree, Masks& masks) {
  const struct stat given = status_of_handle(tree);
  const FileStatus planned = examine(on_host(path_)).required();
  if (given.st_dev != planned.device || given.st_ino != planned.inode) {
    throw Error(quote(path_) + " is not the same here as where the run was started", "try again");
  }
  const bool is_folder = S_ISDIR(given.st_mode);
  const RealPath point = find_mount_point(is_folder);
  const Fd stage = masks.open_new_folder();
  put_on_stage(tree, stage, path_, is_folder);
  masks_.emplace(*plan_, *copies_, masks);
  Fd whole;
  {
    const ChangedRoot staged(stage);
    place_masks();
    whole = copy_of(require_point(point));
    unmount(path_);
  }
  add_attributes(whole, MOUNT_ATTR_RDONLY, Depth::kAllBelow);
  if (!attach(whole, require_point(point), path_)) throw mount_failure(path_, ENOENT);
}

void AddedFolder::place_masks() {
  for (const auto& [path, point] : plan_->mount_points) {
    if (point.kind != FileKind::kLink) masks_->enforce(path, masks_->loss_at(path));
  }
  // The tree may have moved since the plan was made.
  const bool is_folder = examine(path_).required().kind == FileKind::kFolder;
  const ScanResult again = is_folder ? masks_->enforce_matches(path_) : ScanResult();
  if (again.motion == TreeMotion::kLostPaths) {
    throw Error("folders in " + quote(path_) + " are being moved or removed",
                "try again when it is quieter");
  }
  std::vector<RealPath> found;
  for (const Found& match : again.found) found.push_back(match.path);
  if (watcher_) watcher_->start(&*masks_, "", found);
}

RealPath AddedFolder::find_mount_point(bool is_folder) const {
  const AccessRules& access = guard_.request.plan.access;
  RealPath point;
  for (const std::string& name : split(path_, "/")) {
    const Fd parent = require_point(point);
    const bool parent_is_hosts = access.verdict(point).reads_host();
    point = point.child(name);
    const Fd there = open_point(point);
    if (!there && errno == ENOENT && !parent_is_hosts) {
      const struct statfs system = file_system_of(parent);
      const bool is_sealed = (system.f_flags & ST_RDONLY) != 0 && system.f_type == TMPFS_MAGIC;
      make_mount_point(is_sealed ? writable_copy_of(parent) : duplicate(parent.get()), name,
                       is_folder || point != path_);
      return point;
    }
    if (!there) throw system_error("find a place for " + quote(path_) + " in the sandbox");
    const mode_t mode = status_of_handle(there).st_mode;
    // The command could move a folder of its own, and the added one with it, away from its rules.
    const bool is_commands = !access.verdict(point).reads_host() && !is_mount_root(there) &&
                             (file_system_of(there).f_flags & ST_RDONLY) == 0;
    if (S_ISLNK(mode) || is_commands) {
      throw Error("the sandbox has its own " + quote(point), "remove that inside, and try again");
    }
    // All masks of folders are one empty folder, so nothing may be made in it.
    if ((mode & 0777) == 0) return point;
  }
  return point;
}

void AddedFolder::catch_up() {
  if (watcher_) watcher_->catch_up();
}

}  // namespace sbx::bwrap

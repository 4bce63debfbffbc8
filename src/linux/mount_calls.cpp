#include "linux/mount_calls.h"

#include <linux/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"

namespace sbx::bwrap {
namespace {

long clone_tree(const Fd& source, const char* name, unsigned more) {
  const unsigned flags =
      OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | more;
  return syscall(SYS_open_tree, source.get(), name, flags);
}

}  // namespace

Fd open_point(const std::string& path) { return open_without_links(path, O_PATH | O_NOFOLLOW); }

Fd require_point(const std::string& path) {
  Fd point = open_point(path);
  if (!point) throw system_error("open " + quote(path) + " for a mount");
  return point;
}

Fd open_below(const Fd& folder, const std::string& name) {
  return Fd(checked(openat(folder.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC),
                    "open a file of the guard's"));
}

bool has_moved() { return errno == ENOENT || errno == ENOTDIR || errno == ELOOP; }

Fd copy_of(const Fd& source, const char* name) {
  return Fd(checked(clone_tree(source, name, AT_RECURSIVE), "copy a mount"));
}

Fd shallow_copy_of(const Fd& source) {
  Fd copy(static_cast<int>(clone_tree(source, "", 0)));
  return copy ? std::move(copy) : copy_of(source);
}

void mount_new(const char* type, const std::string& path, unsigned long flags,
               const std::string& options) {
  checked(syscall(SYS_mount, type, path.c_str(), type, flags, options.c_str()),
          "mount on " + quote(path));
}

bool attach(const Fd& copy, const Fd& point, const std::string& path) {
  const unsigned flags = MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH;
  if (syscall(SYS_move_mount, copy.get(), "", point.get(), "", flags) == 0) return true;
  if (errno == ENOENT) return false;
  throw mount_failure(path, errno);
}

bool is_mount_root(const Fd& point) {
  struct statx status{};
  checked(statx(point.get(), "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &status),
          "examine a mount point");
  return (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

void add_attributes(const Fd& mount, std::uint64_t attributes, Depth depth) {
  mount_attr change{.attr_set = attributes};
  const unsigned flags = AT_EMPTY_PATH | (depth == Depth::kAllBelow ? AT_RECURSIVE : 0);
  checked(syscall(SYS_mount_setattr, mount.get(), "", flags, &change, sizeof change),
          "make a mount read-only");
}

Fd writable_copy_of(const Fd& folder) {
  Fd copy = shallow_copy_of(folder);
  mount_attr change{.attr_clr = MOUNT_ATTR_RDONLY};
  checked(syscall(SYS_mount_setattr, copy.get(), "", AT_EMPTY_PATH, &change, sizeof change),
          "make a mount point");
  return copy;
}

void make_all_mounts_private() {
  mount_attr change{.propagation = MS_PRIVATE};
  checked(syscall(SYS_mount_setattr, AT_FDCWD, "/", AT_RECURSIVE, &change, sizeof change),
          "keep the host's later mounts out");
}

bool unmount(const std::string& path) {
  // MNT_DETACH and UMOUNT_NOFOLLOW, whose header cannot stand beside the kernel's.
  constexpr int kDetach = 2 | 8;
  return syscall(SYS_umount2, path.c_str(), kDetach) == 0;
}

Error mount_failure(const std::string& path, int cause) {
  if (cause == ENOSPC) {
    return Error("cannot restrict " + quote(path) +
                     ": the sandbox needs more mounts than the "
                     "kernel allows, one for each restricted path and each folder on its way",
                 "restrict the folders that hold them, or raise the sysctl fs.mount-max");
  }
  // For a mount point that is still there, ENOENT means that it is a mount of something deleted.
  if (cause == ENOENT) {
    return Error(
        "cannot restrict " + quote(path) +
            ": it is a mount of a file that has been replaced or deleted",
        "mount it again (in a container, restart that), or restrict the folder that holds it");
  }
  return system_error("mount on " + quote(path), cause);
}

}  // namespace sbx::bwrap

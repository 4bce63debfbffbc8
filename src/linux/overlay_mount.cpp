#include "linux/overlay_mount.h"

#include <linux/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"

namespace sbx {
namespace {

/// A path that needs no escaping in a mount's options, and that no rename can aim elsewhere.
std::string through_proc(const Fd& file) { return "/proc/self/fd/" + std::to_string(file.get()); }

void mount_on(const std::string& path, const char* type, unsigned long flags,
              const std::string& options) {
  const Fd point = open_layer(path);
  if (syscall(SYS_mount, type, through_proc(point).c_str(), type, flags | MS_NOSUID | MS_NODEV,
              options.c_str()) != 0) {
    throw Error(system_error("mount an overlay on " + quote(path)).message,
                "`sbx doctor` tests overlays, and `dmesg` has the kernel's reason");
  }
}

unsigned long flags_of_mount(const Fd& folder) {
  struct statvfs system{};
  checked(fstatvfs(folder.get(), &system), "examine a file system");
  return system.f_flag;
}

/// The kernel leaves this after each volatile mount, and refuses another while it is there.
void remove_volatile_mark(const Fd& work) {
  unlinkat(work.get(), "work/incompat/volatile/dirty", 0);
  unlinkat(work.get(), "work/incompat/volatile", AT_REMOVEDIR);
}

}  // namespace

Fd open_layer(const std::string& path) {
  Fd folder = open_without_links(path, O_PATH | O_DIRECTORY);
  if (!folder) throw system_error("open " + quote(path) + " for an overlay");
  return folder;
}

void mount_overlay(const OverlayLayers& layers) {
  // The overlay's top shows the mode of the upper folder.
  struct stat lower{};
  if (fstat(layers.lower.get(), &lower) != 0 ||
      chmod(through_proc(layers.upper).c_str(), lower.st_mode & 07777) != 0) {
    throw write_failure("prepare an overlay for " + quote(layers.path));
  }
  const bool forbids_programs = (flags_of_mount(layers.lower) & ST_NOEXEC) != 0;
  std::string lowers = through_proc(layers.lower);
  if (layers.middle) lowers = through_proc(layers.middle) + ":" + lowers;
  remove_volatile_mark(layers.work);
  // With no index and no metacopy, each file in the upper folder is whole and at its own path.
  // Unless it is volatile, its end waits until the store's whole file system has been flushed.
  mount_on(layers.path, "overlay", forbids_programs ? MS_NOEXEC : 0,
           "userxattr,volatile,index=off,metacopy=off,lowerdir=" + lowers +
               ",upperdir=" + through_proc(layers.upper) + ",workdir=" + through_proc(layers.work));
  // The kernel does this in silence if it cannot write to the work folder.
  if ((flags_of_mount(open_layer(layers.path)) & ST_RDONLY) != 0) {
    throw Error("the overlay on " + quote(layers.path) + " cannot be written",
                "the store's disk is full or read-only: free some space, and try again");
  }
}

void add_temporary_layers(OverlayLayers& layers) {
  // The overlay will cover this.
  mount_on(layers.path, "tmpfs", 0, "");
  for (const char* name : {"/upper", "/work"}) make_folders(layers.path + name, 0700);
  layers.upper = open_layer(layers.path + "/upper");
  layers.work = open_layer(layers.path + "/work");
}

Fd copy_mount(const std::string& path, MountCopy depth) {
  const Fd source = open_without_links(path, O_PATH);
  if (!source) throw system_error("open " + quote(path) + " as it was checked");
  const unsigned flags = OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH |
                         (depth == MountCopy::kWithMountsBelow ? AT_RECURSIVE : 0);
  return Fd(checked(syscall(SYS_open_tree, source.get(), "", flags), "copy a mount"));
}

void attach_mount(const Fd& copy, const std::string& path) {
  const Fd point = open_without_links(path, O_PATH);
  const unsigned flags = MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH;
  if (!point || syscall(SYS_move_mount, copy.get(), "", point.get(), "", flags) != 0) {
    throw system_error("mount on " + quote(path));
  }
}

}  // namespace sbx

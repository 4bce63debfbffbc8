#include "bwrap/stage_mounts.h"

#include <linux/capability.h>
#include <linux/mount.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "base/text.h"
#include "bwrap/host.h"

namespace sbx::bwrap {
namespace {

using Kind = Mount::Kind;

void write_setting(const char* path, const std::string& text) {
  const Fd file(open(path, O_WRONLY | O_CLOEXEC));
  if (!file || !write_all(file.get(), text)) throw system_error(std::string("write ") + path);
}

void bring_up_loopback() {
  const Fd handle(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq request{};
  request.ifr_name[0] = 'l';
  request.ifr_name[1] = 'o';
  request.ifr_flags = IFF_UP;
  checked(ioctl(handle.get(), SIOCSIFFLAGS, &request), "bring up the loopback interface");
  // So that a server inside can take a low port. If this fails, so will its bind, with a message.
  const Fd lowest(open("/proc/sys/net/ipv4/ip_unprivileged_port_start", O_WRONLY | O_CLOEXEC));
  write_all(lowest.get(), "0");
}

Fd open_point(const std::string& path) {
  Fd point = open_without_links(path, O_PATH);
  if (!point) throw system_error("open " + quote(path) + " to mount on it");
  return point;
}

/// A copy of the mounts at `source`, not yet attached anywhere.
Fd copy_of(const Fd& source) {
  const unsigned flags = OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE;
  return Fd(checked(syscall(SYS_open_tree, source.get(), "", flags), "copy a mount"));
}

void attach(const Fd& copy, const Fd& point, const std::string& path) {
  const unsigned flags = MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH;
  if (syscall(SYS_move_mount, copy.get(), "", point.get(), "", flags) != 0) {
    throw system_error("mount on " + quote(path));
  }
}

void set_attributes(const Fd& mount, std::uint64_t attributes, unsigned flags = 0) {
  mount_attr change{.attr_set = attributes};
  checked(
      syscall(SYS_mount_setattr, mount.get(), "", AT_EMPTY_PATH | flags, &change, sizeof change),
      "make a mount read-only");
}

/// The two things that are mounted over a path to close it, prepared in a tmpfs of their own.
class Masks {
 public:
  explicit Masks(size_t pin_groups) {
    const std::string work = kWorkFolder;
    checked(syscall(SYS_mount, "tmpfs", work.c_str(), "tmpfs", MS_NOSUID | MS_NODEV, "mode=0"),
            "mount a tmpfs");
    checked(chdir("/proc/self/fd"),
            "enter /proc/self/fd");  // Where a descriptor's number names it.
    const Fd top = open_point(work);
    checked(mkdirat(top.get(), "folder", 0), "make a mask");
    checked(mknodat(top.get(), "file", S_IFREG, 0), "make a mask");
    folder_ = open_point(work + "/folder");
    // A device on a nodev mount cannot be opened, whatever capabilities a nested sandbox has.
    file_ = copy_of(open_point("/dev/null"));
    set_attributes(file_, MOUNT_ATTR_RDONLY | MOUNT_ATTR_NODEV);
    attach(file_, open_point(work + "/file"), work);
    for (size_t i = 0; i < pin_groups; ++i) {
      checked(mkdirat(top.get(), std::to_string(i).c_str(), 0), "make a folder for pins");
    }
    set_attributes(top, MOUNT_ATTR_RDONLY);  // Each copy of the folder inherits this.
  }

  void place(const Fd& point, bool is_folder, const std::string& path) const {
    // One call, where open_tree and move_mount would make and unmake a namespace for each mask.
    const std::string source = std::to_string((is_folder ? folder_ : file_).get());
    const std::string target = std::to_string(point.get());
    if (syscall(SYS_mount, source.c_str(), target.c_str(), nullptr, MS_BIND, nullptr) != 0) {
      throw system_error("mount on " + quote(path));
    }
  }

 private:
  Fd file_;
  Fd folder_;
};

/// The second views lie in the work folder, and hold unmasked files: that folder must be covered.
void place_pins(const std::vector<PinGroup>& pins, const Masks& masks) {
  const std::string work = kWorkFolder;
  for (const PinGroup& group : pins) {
    const std::string view = work + "/" + std::to_string(&group - pins.data());
    attach(copy_of(open_point(group.root)), open_point(view), view);
    for (const auto& [path, kind] : group.paths) {
      const Fd point = open_without_links(view + group.below_root(path), O_PATH | O_NOFOLLOW);
      if (!point && errno == ENOENT) continue;  // If that matters, the mask below it fails.
      if (!point) throw system_error("pin " + quote(path));
      masks.place(point, kind == FileKind::kFolder, path);
    }
  }
  masks.place(open_point(work), true, work);
}

void place(const Mount& mount, const Masks& masks) {
  if (mount.kind == Kind::kFolder || mount.kind == Kind::kFile) {
    const char* path = mount.path.c_str();
    checked(mount.kind == Kind::kFolder ? mkdir(path, 0) : mknod(path, S_IFREG, 0),
            "make a stand-in for " + quote(mount.path));
    return;
  }
  const Fd point = open_without_links(mount.path, O_PATH);
  if (!point && errno == ENOENT && mount.may_vanish) return;
  if (!point) throw system_error("restrict " + quote(mount.path));
  if (mount.kind == Kind::kSeal) {
    set_attributes(point, MOUNT_ATTR_RDONLY);
  } else if (mount.kind == Kind::kBindReadOnly) {
    const Fd copy = copy_of(point);
    set_attributes(copy, MOUNT_ATTR_RDONLY, AT_RECURSIVE);
    attach(copy, point, mount.path);
  } else {
    masks.place(point, mount.kind == Kind::kMaskFolder, mount.path);
  }
}

/// These are the host's own nodes, which root owns and could chmod. They stay writable as devices.
void seal_devices() {
  for (const char* name : {"null", "zero", "full", "random", "urandom", "tty"}) {
    set_attributes(open_point(join_path("/dev", name)), MOUNT_ATTR_RDONLY);
  }
}

}  // namespace

void enter_own_namespaces(bool network_too) {
  const std::string user = std::to_string(getuid());
  const std::string group = std::to_string(getgid());
  checked(unshare(CLONE_NEWUSER | CLONE_NEWNS | (network_too ? CLONE_NEWNET : 0)),
          "make the inner namespaces");
  write_setting("/proc/self/uid_map", user + " " + user + " 1");
  write_setting("/proc/self/gid_map", group + " " + group + " 1");
  if (network_too) bring_up_loopback();
}

void place_mounts(const StageSpec& spec) {
  if (getuid() == 0) seal_devices();
  const Masks masks(spec.pins.size());
  place_pins(spec.pins, masks);
  for (const Mount& mount : spec.mounts) place(mount, masks);
}

void drop_capabilities(bool nested) {
  const bool keep_setfcap = nested && getuid() == 0;
  for (unsigned long capability = 0;; ++capability) {
    if (capability == CAP_SETFCAP && keep_setfcap) continue;
    if (prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0) continue;
    if (errno == EINVAL) break;  // Past the last one.
    throw system_error("drop a capability");
  }
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> sets{};
  if (keep_setfcap) sets[0].permitted = 1U << CAP_SETFCAP;
  checked(syscall(SYS_capset, &header, sets.data()), "drop the capabilities");
}

}  // namespace sbx::bwrap

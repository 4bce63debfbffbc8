#include "linux/kept_overlay.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process.h"
#include "base/text.h"
#include "linux/mount_calls.h"
#include "paths/path.h"
#include "run/channel.h"
#include "store/use_lock.h"

namespace sbx::bwrap {
namespace {

/// "" unless `mount` is an overlay. No two live file systems have the same number.
std::string overlay_device(const Fd& mount) {
  struct statfs system{};
  struct stat status{};
  const bool is_overlay = fstatfs(mount.get(), &system) == 0 &&
                          system.f_type == OVERLAYFS_SUPER_MAGIC &&
                          fstat(mount.get(), &status) == 0;
  return is_overlay ? std::to_string(status.st_dev) : "";
}

Fd copy_mount_from(const Fd& mount_namespace, const std::string& path) {
  const std::pair<Channel, Channel> ends = Channel::open();
  run_in_child([&] {
    join_mount_namespace(mount_namespace);
    Parcel parcel;
    parcel.add(Role::kMount, shallow_copy_of(require_point(path)));
    ends.second.send_ready(parcel);
  });
  return ends.first.await_ready("another run's overlay").take(Role::kMount);
}

}  // namespace

KeptOverlay::KeptOverlay(std::string path, std::string folder, std::chrono::milliseconds timeout)
    : path_(std::move(path)), folder_(std::move(folder)) {
  for (const char* name : {"upper", "work", "runs"}) make_folders(join_path(folder_, name), 0700);
  runs_ = open_folder(join_path(folder_, "runs"));

  // A sandbox outlasts its launcher by an instant. Then it can be neither shared nor replaced.
  const std::string lock = join_path(folder_, "lock");
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (!try_lock(lock, Sharing::kExclusive)) {
    shared_mount_ = copy_from_live_run();
    if (shared_mount_) break;
    if (std::chrono::steady_clock::now() > deadline) return;
    usleep(1000);
  }
  state_ = shared_mount_ ? State::kShared : State::kFree;
  in_use_ = try_lock(lock, Sharing::kShared);
  if (!in_use_) throw Error("another program keeps " + quote(lock) + " locked", "end it");
  if (state_ == State::kShared) return;
  for (const std::string& ended : list_folder(runs_, folder_).required())
    unlinkat(runs_.get(), ended.c_str(), 0);
}

/// A launcher becomes bwrap's monitor, and stays in the namespace in which it mounted the overlay.
Fd KeptOverlay::copy_from_live_run() const {
  for (const std::string& process : list_folder(runs_, folder_).required()) {
    const std::string device = read_link(join_path(folder_, "runs/" + process)).best_effort();
    const Fd mounts(open(("/proc/" + process + "/ns/mnt").c_str(), O_RDONLY | O_CLOEXEC));
    if (!mounts) continue;
    try {
      Fd copy = copy_mount_from(mounts, path_);
      if (!device.empty() && overlay_device(copy) == device) return copy;
    } catch (const Error&) {
      continue;  // That run has ended, and its number is another process's now.
    }
  }
  return {};
}

Fd KeptOverlay::announce() {
  const std::string process = std::to_string(getpid());
  const std::string device = overlay_device(require_point(path_));
  unlinkat(runs_.get(), process.c_str(), 0);
  if (symlinkat(device.c_str(), runs_.get(), process.c_str()) != 0) {
    throw write_failure("write to " + quote(folder_));
  }
  return std::move(in_use_);
}

}  // namespace sbx::bwrap

#include "store/first_opening.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/mount.h>
#endif

#include <array>
#include <chrono>
#include <cstdio>
#include <map>
#include <set>

#include "base/files.h"
#include "base/namespaces.h"
#include "base/sha256.h"
#include "base/text.h"
#include "paths/path.h"
#include "plan/store_location.h"
#include "store/store.h"
#include "store/use_lock.h"

namespace sbx {

std::string awaiting_mark(const std::string& store) {
  return "/dev/.sbx/awaits-" + stored_name(store);
}

#ifdef __linux__
namespace {

constexpr const char* kInner = "store";

/// A folder of mode 0 in which the store is made. So no command can open the store before it is
/// masked, and keep a descriptor that leads under the mask.
std::string nursery_of(const std::string& store) { return store + ".new"; }

/// Throws `failure` unless `is_done` comes true within a few seconds.
void wait_until(const std::function<bool()>& is_done, const std::function<Error()>& failure) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  while (!is_done()) {
    if (std::chrono::steady_clock::now() > deadline) throw failure();
    usleep(1000);
  }
}

Error kept_locked(const std::string& path) {
  return Error("another program keeps " + quote(path) + " locked", "end it, and try again");
}

/// An announcement is a read lock on one byte of this file. Each sandbox has a /proc of its own, so
/// no command can make one, and nobody can take a write lock that would hold up a launch.
Fd open_noticeboard() { return Fd(open("/proc/version", O_RDONLY | O_CLOEXEC)); }

struct flock notice_for(const std::string& store, short type) {
  struct flock notice{};
  notice.l_type = type;
  notice.l_whence = SEEK_SET;
  notice.l_start = std::stol(sha256_hex(store).substr(0, 7), nullptr, 16);
  notice.l_len = 1;
  return notice;
}

void wait_for_launches(const std::string& store) {
  const Fd board = open_noticeboard();
  if (!board && errno == ENOENT) return;
  const auto none_is_announced = [&] {
    struct flock notice = notice_for(store, F_WRLCK);
    checked(fcntl(board.get(), F_OFD_GETLK, &notice), "look for runs that are starting");
    return notice.l_type == F_UNLCK;
  };
  wait_until(none_is_announced, [] {
    return Error("cannot make the store while another run is stopped in its launch",
                 "let that run go on, or end it");
  });
}

struct MarkedSandbox {
  std::string process;  ///< Any one of its processes.
  size_t namespace_count = 0;
  std::map<ino_t, Fd> namespaces;
};

Error cannot_hide(const std::string& process, const std::string& cause) {
  return Error("cannot hide the new store from the sandbox of process " + process + ": " + cause,
               "end that run, and try again; this is needed only once");
}

/// By the device of each sandbox's own /dev.
std::map<dev_t, MarkedSandbox> marked_sandboxes(const std::string& store) {
  const std::string mark = awaiting_mark(store).substr(1);
  std::map<dev_t, MarkedSandbox> sandboxes;
  for (const std::string& process : list_folder("/proc").required()) {
    if (std::isdigit(static_cast<unsigned char>(process[0])) == 0) continue;
    const Fd entry(open(("/proc/" + process).c_str(), O_PATH | O_CLOEXEC));
    const Fd root(openat(entry.get(), "root", O_PATH | O_CLOEXEC));
    if (!root && (errno == EMFILE || errno == ENOMEM)) throw system_error("look for live runs");
    if (!root) continue;  // It has ended, or is another user's.
    struct stat status{};
    char count = 0;
    if (fstatat(root.get(), mark.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0 ||
        readlinkat(root.get(), mark.c_str(), &count, 1) != 1) {
      if (errno == EACCES) throw cannot_hide(process, "its /dev is closed");
      continue;
    }
    MarkedSandbox& sandbox = sandboxes[status.st_dev];
    sandbox.process = process;
    sandbox.namespace_count = static_cast<size_t>(count - '0');
    Fd mounts(openat(entry.get(), "ns/mnt", O_RDONLY | O_CLOEXEC));
    if (mounts && fstat(mounts.get(), &status) == 0) {
      sandbox.namespaces[status.st_ino] = std::move(mounts);
    }
  }
  return sandboxes;
}

/// A command that keeps forking may slip past one look at /proc. So this looks again, until each
/// sandbox has had `mask` run in as many namespaces as its mark says.
void mask_in_marked_sandboxes(const std::string& store, const std::function<void()>& mask) {
  std::map<dev_t, std::set<ino_t>> masked;
  std::string unfinished;
  const auto all_are_masked = [&] {
    unfinished.clear();
    for (const auto& [device, sandbox] : marked_sandboxes(store)) {
      for (const auto& [inode, mounts] : sandbox.namespaces) {
        if (!masked[device].insert(inode).second) continue;
        try {
          run_in_namespace(mounts, mask);
        } catch (const Error& error) {
          throw cannot_hide(sandbox.process, error.message);
        }
      }
      if (masked[device].size() < sandbox.namespace_count) unfinished = sandbox.process;
    }
    return unfinished.empty();
  };
  wait_until(all_are_masked, [&] { return cannot_hide(unfinished, "its command was not found"); });
}

void mount_mask(const std::string& path) {
  const unsigned long flags = MS_RDONLY | MS_NOSUID | MS_NODEV;
  // ENOENT: something above it is masked already.
  if (mount("tmpfs", path.c_str(), "tmpfs", flags, "mode=0") != 0 && errno != ENOENT) {
    throw system_error("mount on " + quote(path));
  }
}

class Nursery {
 public:
  explicit Nursery(const std::string& store) : store_(store), path_(nursery_of(store)) {
    if (mkdir(path_.c_str(), 0) != 0 && errno != EEXIST) throw failure();
    handle_ = open_without_links(path_, O_PATH | O_DIRECTORY);
    if (!handle_ || chmod(path_.c_str(), 0) != 0) throw failure();
  }
  Nursery(const Nursery&) = delete;
  ~Nursery() {
    chmod(path_.c_str(), 0700);
    rmdir(inner().c_str());
    rmdir(path_.c_str());
  }

  /// A mount stays on its folder when that is renamed.
  void make_store() const {
    mask_in_marked_sandboxes(store_, [&] {
      make_inner();  // Here there is the capability to pass the nursery's mode.
      mount_mask(inner());
    });
    if (chmod(path_.c_str(), 0700) != 0) throw failure();
    make_inner();
    if (!list_folder(open_folder(inner()), inner()).required().empty()) {
      throw Error(quote(path_) + " is in the way of the store, and a command could have filled it",
                  "remove it");
    }
    if (rename(inner().c_str(), store_.c_str()) != 0) throw failure();
  }

 private:
  [[nodiscard]] std::string inner() const { return join_path(path_, kInner); }
  [[nodiscard]] Error failure() const { return write_failure("make the store " + quote(store_)); }

  void make_inner() const {
    if (mkdirat(handle_.get(), kInner, 0700) != 0 && errno != EEXIST) throw failure();
  }

  std::string store_;
  std::string path_;
  Fd handle_;
};

/// Lets one process at a time make the store.
class MakersLock {
 public:
  explicit MakersLock(const std::string& store) : file_(store + ".lock") {
    const auto is_taken = [&] {
      lock_ = try_lock(file_, Sharing::kExclusive);
      return static_cast<bool>(lock_);
    };
    wait_until(is_taken, [&] { return kept_locked(file_); });
  }
  MakersLock(const MakersLock&) = delete;
  ~MakersLock() { unlink(file_.c_str()); }

 private:
  std::string file_;
  Fd lock_;
};

/// If `folder` is a live run's placeholder, this keeps it in its place.
Fd share_lock_on(const std::string& folder) {
  Fd handle = open_folder(folder);
  wait_until([&] { return flock(handle.get(), LOCK_SH | LOCK_NB) == 0; },
             [&] { return kept_locked(folder); });
  return handle;
}

}  // namespace

Fd announce_launch(const std::string& store) {
  Fd board = open_noticeboard();
  struct flock notice = notice_for(store, F_RDLCK);
  if (!board || fcntl(board.get(), F_OFD_SETLK, &notice) != 0) return {};
  if (!examine(nursery_of(store)).is_absent()) return {};
  return board;
}

void make_unseen(const std::string& store, const std::function<void()>& fill) {
  const MakersLock one_maker(store);
  if (is_store_made(store)) return;
  const Nursery nursery(store);
  wait_for_launches(store);
  Fd placeholder;
  if (examine(store).if_present()) {
    placeholder = share_lock_on(store);
    mask_in_marked_sandboxes(store, [&] { mount_mask(store); });
  } else {
    nursery.make_store();
  }
  fill();
}

#else

// Seatbelt's rules go by name, so they cover a store whenever it is made.
void make_unseen(const std::string& store, const std::function<void()>& fill) {
  make_folders(store, 0700);
  fill();
}

#endif

}  // namespace sbx

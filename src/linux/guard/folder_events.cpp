#include "linux/guard/folder_events.h"

#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "base/disk.h"
#include "base/process.h"
#include "base/text.h"

namespace sbx::bwrap {
namespace {

constexpr std::uint32_t kAppeared = IN_CREATE | IN_MOVED_TO;
constexpr std::uint32_t kWanted = kAppeared | IN_DELETE | IN_MOVED_FROM;
constexpr std::uint32_t kWritten = IN_CLOSE_WRITE | IN_ATTRIB;

/// Returns the number of bytes, which is 0 if none are waiting.
size_t read_waiting(const Fd& source, void* bytes, size_t room) {
  if (!source) return 0;
  const ssize_t size = ::read(source.get(), bytes, room);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return 0;
  return static_cast<size_t>(checked(size, "learn of changes to the tree"));
}

}  // namespace

void FolderEvents::move_into_guard(Fallback fallback) {
  is_in_guard_ = true;
  fallback_ = fallback;
}

std::string FolderEvents::name_for(const RealPath& folder) const {
  return is_in_guard_ ? on_host(folder) : folder.str();
}

void FolderEvents::watch(const RealPath& folder) {
  const std::lock_guard lock(mutex_);
  if (watches_.contains(folder)) return;
  const std::string name = name_for(folder);
  std::optional<Watch> added = add_inotify_watch(folder);
  const bool is_at_limit = !added && (errno == EMFILE || errno == ENOSPC || errno == ENOSYS);
  if (is_at_limit && fallback_ == Fallback::kDnotify) added = add_dnotify_watch(folder);
  if (added) {
    folders_of_.emplace(added->id, folder);
    watches_.emplace(folder, std::move(*added));
    return;
  }
  const int cause = errno;
  const bool is_not_there = cause == ENOENT || cause == ENOTDIR || cause == ELOOP;
  // Nothing that this user runs changes a folder that they can neither list nor write.
  const bool is_anothers = cause == EACCES && access(name.c_str(), W_OK) != 0;
  if (!is_not_there && !is_anothers) fail(folder, cause);
}

void FolderEvents::watch_writes(const RealPath& folder) {
  const auto known = watches_.find(folder);
  if (!with_writes_.insert(folder).second || known == watches_.end()) return watch(folder);
  if (known->second.folder) {
    fcntl(known->second.folder.get(), F_NOTIFY, dnotify_flags(folder));
  } else {
    inotify_add_watch(inotify_.get(), name_for(folder).c_str(), inotify_flags(folder));
  }
}

std::uint32_t FolderEvents::inotify_flags(const RealPath& folder) const {
  return kWanted | IN_ONLYDIR | IN_DONT_FOLLOW | IN_MASK_ADD |
         (with_writes_.contains(folder) ? kWritten : 0);
}

long FolderEvents::dnotify_flags(const RealPath& folder) const {
  return DN_CREATE | DN_DELETE | DN_MULTISHOT |
         (with_writes_.contains(folder) ? DN_MODIFY | DN_ATTRIB : 0);
}

std::optional<FolderEvents::Watch> FolderEvents::add_inotify_watch(const RealPath& folder) {
  const std::string name = name_for(folder);
  if (!inotify_) inotify_ = Fd(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  const int id =
      inotify_ ? inotify_add_watch(inotify_.get(), name.c_str(), inotify_flags(folder)) : -1;
  if (id < 0) return std::nullopt;
  return Watch{.id = id};
}

std::optional<FolderEvents::Watch> FolderEvents::add_dnotify_watch(const RealPath& path) {
  // The kernel sends SIGIO if it cannot queue the other.
  if (!dnotify_signals_) dnotify_signals_ = signals_as_file({SIGRTMIN, SIGIO});
  Fd folder(open(name_for(path).c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!folder || fcntl(folder.get(), F_SETSIG, SIGRTMIN) != 0 ||
      fcntl(folder.get(), F_NOTIFY, dnotify_flags(path)) != 0) {
    return std::nullopt;
  }
  return Watch{.id = -folder.get(), .folder = std::move(folder)};
}

bool FolderEvents::is_watched(const RealPath& folder) const {
  const auto entry = watches_.find(folder);
  if (entry == watches_.end()) return false;
  const Watch& watch = entry->second;
  const std::string name = name_for(folder);
  if (!watch.folder)
    return inotify_add_watch(inotify_.get(), name.c_str(), inotify_flags(folder)) == watch.id;
  struct stat watched{};
  const FileStatus there = examine(name).best_effort();
  return fstat(watch.folder.get(), &watched) == 0 && watched.st_dev == there.device &&
         watched.st_ino == there.inode;
}

void FolderEvents::fail(const RealPath& folder, int cause) {
  if (failure_) return;
  const std::string action = "watch " + quote(folder);
  if (fallback_ == Fallback::kNone && cause == ENOSPC) {
    failure_.emplace("cannot " + action + ": this user has no inotify watches left",
                     "raise the sysctl fs.inotify.max_user_watches, or watch less");
  } else if (fallback_ == Fallback::kNone && cause == EMFILE) {
    failure_.emplace("cannot " + action + ": this user has no inotify instances left",
                     "raise the sysctl fs.inotify.max_user_instances");
  } else {
    failure_.emplace(system_error(action, cause).message,
                     "mend that; or, to run unwatched, add --watch none");
  }
}

std::optional<Error> FolderEvents::take_failure() { return std::exchange(failure_, std::nullopt); }

void FolderEvents::forget(const RealPath& path) {
  auto entry = watches_.lower_bound(path);
  while (entry != watches_.end() && is_within(entry->first, path)) {
    const int id = entry->second.id;
    auto same = folders_of_.lower_bound(id);
    while (same->second != entry->first) ++same;
    folders_of_.erase(same);
    if (!entry->second.folder && !folders_of_.contains(id)) inotify_rm_watch(inotify_.get(), id);
    entry = watches_.erase(entry);
  }
}

FolderEvents::Batch FolderEvents::read() {
  Batch batch;
  read_inotify(batch);
  read_dnotify(batch);
  return batch;
}

void FolderEvents::read_inotify(Batch& batch) {
  alignas(inotify_event) std::array<char, 1 << 16> bytes;
  const size_t size = read_waiting(inotify_, bytes.data(), bytes.size());
  for (size_t offset = 0; offset < size;) {
    const auto* event = reinterpret_cast<const inotify_event*>(bytes.data() + offset);
    offset += sizeof *event + event->len;
    if ((event->mask & (IN_Q_OVERFLOW | IN_UNMOUNT)) != 0) batch.some_were_lost = true;
    if ((event->mask & (kWanted | kWritten)) == 0 || event->len == 0) continue;
    const auto [first, end] = folders_of_.equal_range(event->wd);
    for (auto folder = first; folder != end; ++folder) {
      if ((event->mask & kWanted) == 0) {
        batch.written.insert(folder->second.child(event->name));
        continue;
      }
      batch.events.push_back({.path = folder->second.child(event->name),
                              .appeared = (event->mask & kAppeared) != 0,
                              .is_folder = (event->mask & IN_ISDIR) != 0});
    }
  }
}

void FolderEvents::read_dnotify(Batch& batch) {
  std::array<signalfd_siginfo, 256> signals;
  const size_t size = read_waiting(dnotify_signals_, signals.data(), sizeof signals);
  for (size_t i = 0; i < size / sizeof signals[0]; ++i) {
    if (signals[i].ssi_signo == SIGIO) batch.some_were_lost = true;
    const auto folder = folders_of_.find(-signals[i].ssi_fd);
    if (folder != folders_of_.end()) batch.changed_folders.insert(folder->second);
  }
}

}  // namespace sbx::bwrap

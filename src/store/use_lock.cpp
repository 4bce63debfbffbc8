#include "store/use_lock.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <charconv>
#include <chrono>
#include <csignal>
#include <functional>

#include "base/files.h"
#include "base/text.h"
#include "paths/path.h"

namespace sbx {
namespace {

constexpr std::chrono::seconds kLockTimeout{3};
constexpr useconds_t kRetryMicroseconds = 500;

bool is_still_at(const Fd& lock, const std::string& file) {
  struct stat held{};
  const std::optional<FileStatus> named = examine(file).if_present();
  return named && fstat(lock.get(), &held) == 0 && named->inode == held.st_ino;
}

Fd keep_trying(const std::string& file, Sharing sharing,
               const std::function<bool()>& should_give_up) {
  const auto deadline = std::chrono::steady_clock::now() + kLockTimeout;
  while (true) {
    Fd lock = try_lock(file, sharing);
    if (lock || should_give_up() || std::chrono::steady_clock::now() > deadline) return lock;
    usleep(kRetryMicroseconds);
  }
}

}  // namespace

Fd try_lock(const std::string& file, Sharing sharing) {
  const int operation = (sharing == Sharing::kShared ? LOCK_SH : LOCK_EX) | LOCK_NB;
  while (true) {
    Fd lock = open_without_links(file, O_RDONLY | O_CREAT | O_NONBLOCK, 0600);
    if (!lock && errno == ENOENT) {
      make_folders(parent_of(file), 0700);
      continue;
    }
    if (!lock) throw write_failure("make the lock " + quote(file));
    if (flock(lock.get(), operation) != 0) {
      if (errno == EWOULDBLOCK) return {};
      throw system_error("lock " + quote(file));
    }
    // Whoever had the lock before may have removed the folder, and with it this file.
    if (is_still_at(lock, file)) return lock;
  }
}

Fd lock_with_timeout(const std::string& file, Sharing sharing) {
  return keep_trying(file, sharing, [] { return false; });
}

Fd lock_as_owner(const std::string& file) {
  Fd lock = keep_trying(file, Sharing::kExclusive, [&] { return live_owner(file).has_value(); });
  if (!lock) return lock;
  // A failure to write the PID is ignored, so that a draft can be discarded on a full disk.
  const Fd writer = open_without_links(file, O_WRONLY);
  if (writer) write_all(writer.get(), std::to_string(getpid()) + "\n");
  return lock;
}

std::optional<pid_t> live_owner(const std::string& file) {
  const std::string text = read_start(file, 32).best_effort();
  pid_t owner = 0;
  std::from_chars(text.data(), text.data() + text.size(), owner);
  if (owner <= 0 || kill(owner, 0) != 0) return std::nullopt;
  return owner;
}

bool is_owned(const std::string& file) {
  const Fd lock = open_without_links(file, O_RDONLY | O_NONBLOCK);
  if (!lock && errno == ENOENT) return false;
  if (!lock) throw unknown_on_disk(file, errno);
  const auto deadline = std::chrono::steady_clock::now() + kLockTimeout;
  while (flock(lock.get(), LOCK_SH | LOCK_NB) != 0) {
    if (live_owner(file) || std::chrono::steady_clock::now() > deadline) return true;
    usleep(kRetryMicroseconds);
  }
  return false;
}

}  // namespace sbx

#include "base/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __APPLE__
#include <libproc.h>
#else
#include <linux/openat2.h>
#include <sys/syscall.h>
#endif

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"

namespace sbx {
namespace {

constexpr int kStepFlags = kOpenHandle | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;

Fd open_step_by_step(const std::string& path, int flags, mode_t mode) {
  std::vector<std::string> names = split(path, "/");
  if (names.empty()) names.emplace_back(".");
  Fd folder(open("/", kStepFlags));
  for (size_t i = 0; folder && i + 1 < names.size(); ++i) {
    folder = Fd(openat(folder.get(), names[i].c_str(), kStepFlags));
  }
  if (!folder) return {};
  Fd file(openat(folder.get(), names.back().c_str(), flags | O_NOFOLLOW, mode));
  struct stat status{};
  if (file && (flags & O_NOFOLLOW) == 0 && fstat(file.get(), &status) == 0 &&
      S_ISLNK(status.st_mode)) {
    errno = ELOOP;
    return {};
  }
  return file;
}

/// A complete copy of the text, beside `target`. It is removed unless it was renamed.
class TemporaryFile {
 public:
  TemporaryFile(const std::string& target, std::string_view text, mode_t mode) {
    const std::string folder = target.substr(0, target.rfind('/') + 1);
    Fd file;
    for (int number = 0; !file; ++number) {
      path_ = folder + ".sbx-" + std::to_string(getpid()) + "-" + std::to_string(number);
      file = Fd(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
      if (!file && errno != EEXIST) throw write_failure("write " + quote(target));
    }
    if (!write_all(file.get(), text) || fsync(file.get()) != 0) {
      const int cause = errno;
      unlink(path_.c_str());
      throw write_failure("write " + quote(target), cause);
    }
  }
  TemporaryFile(const TemporaryFile&) = delete;
  ~TemporaryFile() { unlink(path_.c_str()); }

  [[nodiscard]] const char* path() const { return path_.c_str(); }

 private:
  std::string path_;
};

int rename_unless_taken(const char* from, const char* to) {
#ifdef __APPLE__
  const int result = renamex_np(from, to, RENAME_EXCL);
#else
  const int result = renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE);
#endif
  // Network file systems have hard links, and no such rename.
  const bool unsupported = result != 0 && (errno == EINVAL || errno == ENOTSUP);
  return unsupported ? link(from, to) : result;
}

}  // namespace

Error write_failure(const std::string& action, int code) {
  Error error = system_error(action, code);
  if (code == ENOSPC || code == EDQUOT) {
    error.hint = "the disk is full: free some space, and try again";
  } else if (code == EROFS) {
    error.hint = "it is read-only here; if this is a sandbox, run the command outside it";
  } else if (code == EACCES || code == EPERM) {
    error.hint = "check the owner and the mode of the folder";
  }
  return error;
}

Fd open_without_links(const std::string& path, int flags, mode_t mode) {
  flags |= O_CLOEXEC;
#ifndef __APPLE__
  open_how how{static_cast<unsigned>(flags), mode, RESOLVE_NO_SYMLINKS};
  Fd file(static_cast<int>(syscall(SYS_openat2, AT_FDCWD, path.c_str(), &how, sizeof how)));
  if (file || (errno != ENOSYS && errno != EPERM && errno != ENAMETOOLONG)) return file;
#endif
  return open_step_by_step(path, flags, mode);
}

Fd open_folder(const std::string& path) {
  Fd folder = open_without_links(path, O_RDONLY | O_DIRECTORY);
  if (!folder) throw unknown_on_disk(path, errno);
  return folder;
}

void make_folders(const std::string& path, mode_t mode) {
  Fd folder(open("/", kStepFlags));
  for (const std::string& name : split(path, "/")) {
    Fd next(openat(folder.get(), name.c_str(), kStepFlags));
    if (!next && errno == ENOENT &&
        (mkdirat(folder.get(), name.c_str(), mode) == 0 || errno == EEXIST)) {
      next = Fd(openat(folder.get(), name.c_str(), kStepFlags));
    }
    if (!next) {
      const int cause = errno;
      Error error = system_error("make the folder " + quote(path), cause);
      error.tree_changed = cause == ENOENT;
      throw Error(std::move(error));
    }
    folder = std::move(next);
  }
}

std::string current_folder() {
  std::array<char, PATH_MAX> buffer;
  if (getcwd(buffer.data(), buffer.size()) == nullptr) {
    throw Error(system_error("find the current folder").message, "cd to a folder that exists");
  }
  return buffer.data();
}

std::string own_executable() {
#ifdef __APPLE__
  std::array<char, PROC_PIDPATHINFO_MAXSIZE> buffer{};
  proc_pidpath(getpid(), buffer.data(), buffer.size());
  std::string path = buffer.data();
#else
  std::string path = read_link("/proc/self/exe").or_empty();
#endif
  if (path.empty()) throw Error("cannot find the sbx executable", "on Linux, mount /proc");
  return path;
}

void write_whole(const std::string& path, std::string_view text, mode_t mode) {
  const TemporaryFile temporary(path, text, mode);
  if (rename(temporary.path(), path.c_str()) != 0) throw write_failure("write " + quote(path));
}

bool write_whole_if_missing(const std::string& path, std::string_view text, mode_t mode) {
  const TemporaryFile temporary(path, text, mode);
  if (rename_unless_taken(temporary.path(), path.c_str()) == 0) return true;
  if (errno == EEXIST) return false;
  throw write_failure("write " + quote(path));
}

}  // namespace sbx

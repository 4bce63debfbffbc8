#include "base/disk.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/sysmacros.h>
#endif

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <memory>

#include "base/fd.h"
#include "base/text.h"

namespace sbx {
namespace {

/// Stands for a file of the wrong kind, for which errno has no value of its own.
constexpr int kNotRegular = ENODEV;

/// Names the folder whose mode denies access: the deepest part of `path` that stat can reach.
Error closed_by_mode(const std::string& path) {
  std::string closed = path;
  struct stat status{};
  while (stat(closed.c_str(), &status) != 0) {
    const size_t slash = closed.rfind('/');
    if (slash == std::string::npos || slash == 0) {
      return system_error("look at " + quote(path), EACCES);
    }
    closed.resize(slash);
  }
  const std::string access = S_ISDIR(status.st_mode) ? "u+rx" : "u+r";
  return Error("cannot look at " + quote(path) + ": " + quote(closed) + " has mode " +
                   octal(status.st_mode & 07777),
               status.st_uid == getuid() ? "chmod " + access + " " + shell_word(closed)
                                         : "ask its owner to make it readable");
}

/// Closes `stream`. If that is null, errno says why.
Looked<std::vector<std::string>> list_stream(DIR* stream, const std::string& path) {
  using Answer = Looked<std::vector<std::string>>;
  if (stream == nullptr) return Answer::failed(path, errno);
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(stream, closedir);
  std::vector<std::string> names;
  while (true) {
    errno = 0;
    const dirent* entry = readdir(folder.get());
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  if (errno != 0) return Answer::failed(path, errno);
  std::sort(names.begin(), names.end());
  return Answer::found(std::move(names));
}

}  // namespace

Error unknown_on_disk(const std::string& path, int code) {
  if (code == EACCES) return closed_by_mode(path);
  if (code == kNotRegular) {
    return Error(quote(path) + " is not a regular file", "remove it, or put the file back");
  }
  if (code == EFBIG) return Error(quote(path) + " is too large to read", "is it the right file?");
  Error error = system_error("look at " + quote(path), code);
  error.hint = "check that it exists, and that its file system works";
  error.tree_changed = code == ENOENT || code == ENOTDIR;
  return error;
}

FileKind kind_of_mode(mode_t mode) {
  if (S_ISREG(mode)) return FileKind::kFile;
  if (S_ISDIR(mode)) return FileKind::kFolder;
  return S_ISLNK(mode) ? FileKind::kLink : FileKind::kOther;
}

Looked<FileStatus> examine(const std::string& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) return Looked<FileStatus>::failed(path, errno);
  return Looked<FileStatus>::found({.kind = kind_of_mode(status.st_mode),
                                    .mode = status.st_mode,
                                    .owner = status.st_uid,
                                    .group = status.st_gid,
                                    .hard_links = status.st_nlink,
                                    .device = status.st_dev,
                                    .inode = status.st_ino,
                                    .size = status.st_size});
}

Looked<FileStatus> examine_cached(const std::string& path) {
#ifdef __linux__
  struct statx status{};
  const int flags = AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC;
  if (statx(AT_FDCWD, path.c_str(), flags, STATX_BASIC_STATS, &status) != 0) {
    return Looked<FileStatus>::failed(path, errno);
  }
  return Looked<FileStatus>::found({.kind = kind_of_mode(status.stx_mode),
                                    .mode = status.stx_mode,
                                    .owner = status.stx_uid,
                                    .group = status.stx_gid,
                                    .hard_links = status.stx_nlink,
                                    .device = makedev(status.stx_dev_major, status.stx_dev_minor),
                                    .inode = status.stx_ino,
                                    .size = static_cast<off_t>(status.stx_size)});
#else
  return examine(path);
#endif
}

FileStamp stamp_of(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return {};
#ifdef __APPLE__
  const timespec changed = status.st_ctimespec;
#else
  const timespec changed = status.st_ctim;
#endif
  return {.inode = status.st_ino,
          .size = status.st_size,
          .changed_at = std::int64_t{changed.tv_sec} * 1'000'000'000 + changed.tv_nsec};
}

Looked<std::string> read_start(const std::string& path, size_t size) {
  using Answer = Looked<std::string>;
  const Fd file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) return Answer::failed(path, errno);
  if (!S_ISREG(status.st_mode)) return Answer::failed(path, kNotRegular);
  std::string text;
  text.reserve(std::min(size, static_cast<size_t>(status.st_size)));
  std::array<char, 16384> buffer;
  while (text.size() < size) {
    const ssize_t count =
        read(file.get(), buffer.data(), std::min(buffer.size(), size - text.size()));
    if (count == 0) break;
    if (count < 0 && errno == EINTR) continue;
    // The file is there, so no failure to read it may count as its absence.
    if (count < 0) return Answer::failed(path, errno == ENOENT || errno == ENOTDIR ? EIO : errno);
    text.append(buffer.data(), static_cast<size_t>(count));
  }
  return Answer::found(std::move(text));
}

Looked<std::string> read_file(const std::string& path, size_t limit) {
  using Answer = Looked<std::string>;
  Answer start = read_start(path, limit + 1);
  if (!start.is_found()) return start;
  std::string text = std::move(start).required();
  return text.size() > limit ? Answer::failed(path, EFBIG) : Answer::found(std::move(text));
}

Looked<std::vector<std::string>> list_folder(const std::string& path) {
  return list_stream(opendir(path.c_str()), path);
}

Looked<std::vector<std::string>> list_folder(const Fd& folder, const std::string& path) {
  Fd copy(fcntl(folder.get(), F_DUPFD_CLOEXEC, 0));
  DIR* stream = fdopendir(copy.get());
  if (stream != nullptr) {
    copy.release();
    rewinddir(stream);
  }
  return list_stream(stream, path);
}

Looked<std::string> read_link(const std::string& path) {
  std::array<char, PATH_MAX> buffer;
  const ssize_t size = readlink(path.c_str(), buffer.data(), buffer.size());
  if (size < 0) return Looked<std::string>::failed(path, errno);
  return Looked<std::string>::found({buffer.data(), static_cast<size_t>(size)});
}

}  // namespace sbx

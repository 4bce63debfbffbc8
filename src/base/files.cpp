#include "base/files.h"

#include <dirent.h>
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

#include "base/error.h"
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

}  // namespace

FileKind kind_of_mode(mode_t mode) {
  if (S_ISREG(mode)) return FileKind::kFile;
  if (S_ISDIR(mode)) return FileKind::kFolder;
  return S_ISLNK(mode) ? FileKind::kLink : FileKind::kOther;
}

FileKind kind_of(const std::string& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 ? kind_of_mode(status.st_mode) : FileKind::kMissing;
}

std::optional<std::string> read_file(const std::string& path, size_t limit) {
  const Fd file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  try {
    std::string text = read_all(file.get(), limit);
    text.resize(std::min(text.size(), limit));
    return text;
  } catch (const Error&) {
    return std::nullopt;  // A file in /proc may open, and then refuse to be read.
  }
}

std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  DIR* folder = opendir(path.c_str());
  if (folder == nullptr) return names;
  while (const dirent* entry = readdir(folder)) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  closedir(folder);
  std::sort(names.begin(), names.end());
  return names;
}

std::string read_link(const std::string& path) {
  std::array<char, PATH_MAX> buffer;
  const ssize_t size = readlink(path.c_str(), buffer.data(), buffer.size());
  return size < 0 ? std::string() : std::string(buffer.data(), static_cast<size_t>(size));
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

void make_folders(const std::string& path, mode_t mode) {
  Fd folder(open("/", kStepFlags));
  for (const std::string& name : split(path, "/")) {
    Fd next(openat(folder.get(), name.c_str(), kStepFlags));
    if (!next && errno == ENOENT &&
        (mkdirat(folder.get(), name.c_str(), mode) == 0 || errno == EEXIST)) {
      next = Fd(openat(folder.get(), name.c_str(), kStepFlags));
    }
    if (!next) throw system_error("make the folder " + quote(path));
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
  std::string path = read_link("/proc/self/exe");
#endif
  if (path.empty()) throw Error("cannot find the sbx executable", "on Linux, mount /proc");
  return path;
}

}  // namespace sbx

#include "draft/tree.h"

#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/files.h"
#include "base/text.h"
#include "paths/path.h"

namespace sbx {
namespace {

constexpr std::int64_t kNanosecondsPerSecond = 1'000'000'000;
constexpr size_t kCopyBlock = size_t{1} << 16;

std::int64_t nanoseconds(const timespec& time) {
  constexpr std::int64_t kMostSeconds = INT64_MAX / kNanosecondsPerSecond - 1;
  return std::clamp<std::int64_t>(time.tv_sec, -kMostSeconds, kMostSeconds) *
             kNanosecondsPerSecond +
         time.tv_nsec;
}

std::string next_block(const Fd& file, off_t offset, const std::string& path) {
  std::string block(kCopyBlock, '\0');
  const ssize_t count = pread(file.get(), block.data(), block.size(), offset);
  if (count < 0) throw system_error("read " + quote(path));
  block.resize(static_cast<size_t>(count));
  return block;
}

bool copy_bytes(const Fd& from, const Fd& to) {
  std::array<char, kCopyBlock> buffer;
  off_t offset = 0;
  while (true) {
    offset = lseek(from.get(), offset, SEEK_DATA);
    if (offset < 0) {
      return errno == ENXIO && ftruncate(to.get(), lseek(from.get(), 0, SEEK_END)) == 0;
    }
    const ssize_t count = pread(from.get(), buffer.data(), buffer.size(), offset);
    if (count <= 0 || lseek(to.get(), offset, SEEK_SET) < 0) return false;
    if (!write_all(to.get(), {buffer.data(), static_cast<size_t>(count)})) return false;
    offset += count;
  }
}

Fd create_file(const std::string& path, int flags) {
  Fd file = open_without_links(path, O_WRONLY | O_CREAT | flags, 0600);
  if (file || errno != ENOENT) return file;
  make_folders(parent_of(path));
  return open_without_links(path, O_WRONLY | O_CREAT | flags, 0600);
}

}  // namespace

FileState state_in(const Fd& folder, const std::string& name, const std::string& path) {
  struct stat status{};
  if (fstatat(folder.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
    if (errno == ENOENT) return {};
    throw unknown_on_disk(join_path(path, name), errno);
  }
  FileState state{.kind = kind_of_mode(status.st_mode),
                  .mode = static_cast<mode_t>(status.st_mode & 0777),
                  .inode = status.st_ino,
                  .size = status.st_size};
#ifdef __APPLE__
  state.modified = nanoseconds(status.st_mtimespec);
  state.changed = nanoseconds(status.st_ctimespec);
#else
  state.modified = nanoseconds(status.st_mtim);
  state.changed = nanoseconds(status.st_ctim);
#endif
  if (state.kind == FileKind::kLink) {
    std::array<char, PATH_MAX> text;
    const ssize_t size = readlinkat(folder.get(), name.c_str(), text.data(), text.size());
    if (size < 0) throw unknown_on_disk(join_path(path, name), errno);
    state.link_text.assign(text.data(), static_cast<size_t>(size));
  }
  return state;
}

FileState state_at(const std::string& path) {
  const Fd folder = open_without_links(parent_of(path), kOpenHandle | O_DIRECTORY);
  if (folder) return state_in(folder, name_of(path), parent_of(path));
  if (errno == ENOENT || errno == ENOTDIR || errno == ELOOP) return {};
  throw unknown_on_disk(path, errno);
}

std::string joined(const std::string& folder, const std::string& relative) {
  return folder.empty() || relative.empty() ? folder + relative : join_path(folder, relative);
}

std::vector<std::string> folders_above(const std::string& relative) {
  std::vector<std::string> folders;
  for (size_t end = relative.find('/'); end != std::string::npos;
       end = relative.find('/', end + 1)) {
    folders.push_back(relative.substr(0, end));
  }
  return folders;
}

void walk_tree(const std::string& top,
               const std::function<bool(const std::string&, const FileState&)>& visit) {
  std::vector<std::string> pending{""};
  while (!pending.empty()) {
    const std::string relative = std::move(pending.back());
    pending.pop_back();
    const std::string path = joined(top, relative);
    const Fd folder = open_without_links(path, O_RDONLY | O_DIRECTORY);
    if (!folder && errno == ENOENT) continue;
    if (!folder) throw unknown_on_disk(path, errno);
    for (const std::string& name : list_folder(folder, path).or_empty()) {
      const FileState state = state_in(folder, name, path);
      std::string child = joined(relative, name);
      if (state.exists() && visit(child, state) && state.is_folder()) {
        pending.push_back(std::move(child));
      }
    }
  }
}

Fd open_regular(const std::string& path) {
  Fd file = open_without_links(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) throw unknown_on_disk(path, errno);
  if (!S_ISREG(status.st_mode)) throw Error(quote(path) + " has just been replaced", "try again");
  return file;
}

bool have_same_bytes(const std::string& first_path, const std::string& second_path) {
  const Fd first = open_regular(first_path);
  const Fd second = open_regular(second_path);
  for (off_t offset = 0;;) {
    const std::string block = next_block(first, offset, first_path);
    if (block != next_block(second, offset, second_path)) return false;
    if (block.empty()) return true;
    offset += static_cast<off_t>(block.size());
  }
}

bool copy_contents(const Fd& from, const Fd& to, std::int64_t modified) {
  modified = std::max<std::int64_t>(modified, 0);
  const std::array times{timespec{.tv_sec = 0, .tv_nsec = UTIME_NOW},
                         timespec{.tv_sec = modified / kNanosecondsPerSecond,
                                  .tv_nsec = modified % kNanosecondsPerSecond}};
  return copy_bytes(from, to) && futimens(to.get(), times.data()) == 0;
}

void copy_file(const std::string& from, const std::string& to) {
  const FileState state = state_at(from);
  const Fd source = open_regular(from);
  const Fd copy = create_file(to, O_EXCL);
  if (!copy || !copy_contents(source, copy, state.modified) ||
      fchmod(copy.get(), state.mode | S_IRUSR) != 0) {
    throw write_failure("write " + quote(to));
  }
}

void write_temporary(const std::string& path, std::string_view text) {
  const Fd file = create_file(path, O_TRUNC);
  if (!file || !write_all(file.get(), text)) throw write_failure("write " + quote(path));
}

#ifdef __linux__

void flush_file_system(const std::string& folder) {
  if (syncfs(open_folder(folder).get()) != 0) throw write_failure("flush " + quote(folder));
}

namespace {

const char* acl_attribute(Acl which) {
  return which == Acl::kAccess ? "system.posix_acl_access" : "system.posix_acl_default";
}

}  // namespace

std::string read_acl(const std::string& path, Acl which) {
  std::array<char, kCopyBlock> value;
  const ssize_t size = lgetxattr(path.c_str(), acl_attribute(which), value.data(), value.size());
  if (size >= 0) return {value.data(), static_cast<size_t>(size)};
  if (errno == ENODATA || errno == ENOTSUP || errno == ENOENT || errno == ENOTDIR) return "";
  throw unknown_on_disk(path, errno);
}

bool write_acl(const Fd& file, Acl which, const std::string& value) {
  const char* name = acl_attribute(which);
  if (!value.empty()) return fsetxattr(file.get(), name, value.data(), value.size(), 0) == 0;
  return fremovexattr(file.get(), name) == 0 || errno == ENODATA || errno == ENOTSUP;
}

#else

void flush_file_system(const std::string& /*folder*/) { sync(); }

// Only Linux has POSIX ACLs.
std::string read_acl(const std::string& /*path*/, Acl /*which*/) { return ""; }

bool write_acl(const Fd& /*file*/, Acl /*which*/, const std::string& value) {
  return value.empty();
}

#endif

}  // namespace sbx

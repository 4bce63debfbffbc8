#include "linux/guard/placeholders.h"

#include <sys/stat.h>
#include <unistd.h>

#include <tuple>

#include "base/files.h"
#include "base/text.h"
#include "paths/resolver.h"

namespace sbx::bwrap {
namespace {

/// A socket cannot be locked, so runs lock two bytes of the folder that a placeholder is in. A
/// folder takes only shared locks. So each run sets its own byte first, and then looks for others
/// on the opposite one: of a user and a remover, at least one sees the other and gives way.
enum class Claim { kInUse, kBeingRemoved };

struct flock byte_for(const RealPath& path, Claim claim, short type) {
  // FNV-1a, so that every build of sbx picks the same byte.
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const char letter : name_of(path)) {
    hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001B3;
  }
  struct flock range{};
  range.l_type = type;
  range.l_start = static_cast<off_t>((hash >> 4) * 2 + (claim == Claim::kInUse ? 0 : 1));
  range.l_len = 1;
  return range;
}

bool set_claim(const Fd& folder, const RealPath& path, Claim claim, short type) {
  struct flock range = byte_for(path, claim, type);
  return fcntl(folder.get(), F_OFD_SETLK, &range) == 0;
}

/// True too if that cannot be told.
bool another_claims(const Fd& folder, const RealPath& path, Claim claim) {
  struct flock range = byte_for(path, claim, F_WRLCK);
  return fcntl(folder.get(), F_OFD_GETLK, &range) != 0 || range.l_type != F_UNLCK;
}

Error cannot_hold(const RealPath& path) {
  const int code = errno;
  Error error(system_error("hold the missing path " + quote(path), code).message,
              "create it, or give its entry optional = true");
  error.tree_changed = code == ENOENT;
  return error;
}

void await_removers(const Fd& folder, const RealPath& path) {
  constexpr int kMostMilliseconds = 5000;
  for (int waited = 0; another_claims(folder, path, Claim::kBeingRemoved); ++waited) {
    if (waited == kMostMilliseconds) {
      throw Error("another program keeps " + quote(path.parent()) + " locked",
                  "end the sandbox that is running there");
    }
    usleep(1000);
  }
}

/// False if it could not be made; errno says why.
bool make_placeholder(const Fd& folder, const std::string& name, mode_t mode) {
  if (S_ISSOCK(mode)) {
    if (mknodat(folder.get(), name.c_str(), mode, 0) == 0) return true;
    if (errno != EPERM && errno != EOPNOTSUPP && errno != ENOSYS) return false;
    // This file system has no sockets.
  }
  return mkdirat(folder.get(), name.c_str(), mode & 07777) == 0;
}

}  // namespace

Placeholders::Placeholders() : umask_(umask(0)) { umask(umask_); }

Placeholders::~Placeholders() { release(); }

void Placeholders::hold_all(const Plan& plan) {
  for (const auto& [path, wanted] : plan.held) hold(path, wanted.kind);
}

void Placeholders::hold(const RealPath& path, FileKind kind) {
  RealPath step;
  for (const std::string& name : split(path.parent(), "/")) {
    step = step.child(name);
    const std::optional<FileStatus> status = examine(step).if_present();
    if (!status || has_placeholder_mark(status->mode, status->owner)) {
      hold_one(step, S_IFDIR | kPlaceholderParentMode);
    }
  }
  hold_one(path, (kind == FileKind::kFolder ? S_IFDIR : S_IFSOCK) | kPlaceholderMode);
}

void Placeholders::hold_one(const RealPath& path, mode_t mode) {
  Fd folder = open_without_links(path.parent(), O_RDONLY | O_DIRECTORY);
  if (!folder || !set_claim(folder, path, Claim::kInUse, F_RDLCK)) throw cannot_hold(path);
  await_removers(folder, path);
  // From here on, whatever fails, release() sees to it.
  Entry& entry = entries_[path];
  entry.folder = std::move(folder);
  const std::string name = name_of(path);
  const mode_t earlier_umask = umask(0);
  const bool made_here = make_placeholder(entry.folder, name, mode);
  umask(earlier_umask);
  if (!made_here && errno != EEXIST) throw cannot_hold(path);
  entry.own =
      Fd(openat(entry.folder.get(), name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!made_here) return;
  struct stat status{};
  const auto look = [&] {
    return fstatat(entry.folder.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0;
  };
  if (!look() || has_placeholder_mark(status.st_mode, status.st_uid)) return;
  // A default ACL may have cut the mode. A link or a file is someone else's, put there just now.
  if (!S_ISDIR(status.st_mode) && !S_ISSOCK(status.st_mode)) return;
  std::ignore = fchmodat(entry.folder.get(), name.c_str(), mode & 07777, AT_SYMLINK_NOFOLLOW);
  if (look() && !has_placeholder_mark(status.st_mode, status.st_uid))
    entry.unmarked = status.st_ino;
}

void Placeholders::keep_for_good(const RealPath& path) {
  RealPath step;
  for (const std::string& name : split(path, "/")) {
    step = step.child(name);
    const FileStatus status = examine(step).or_empty();
    if (!has_placeholder_mark(status.mode, status.owner)) continue;
    if (status.kind != FileKind::kFolder) {
      throw Error("another run holds " + quote(step) + " as a file's name",
                  "wait for that run to end; if there is none, remove it");
    }
    hold_one(step, S_IFDIR | kPlaceholderParentMode);
    if (fchmod(entries_.at(step).own.get(), 0777 & ~umask_) != 0) throw cannot_hold(step);
  }
}

std::vector<RealPath> Placeholders::paths() const {
  std::vector<RealPath> all;
  for (const auto& [path, entry] : entries_) all.push_back(path);
  return all;
}

std::vector<int> Placeholders::descriptors() const {
  std::vector<int> all;
  for (const auto& [path, entry] : entries_)
    all.insert(all.end(), {entry.folder.get(), entry.own.get()});
  return all;
}

void Placeholders::release() {
  // What is in a folder comes after it in order, and must go first.
  for (auto last = entries_.rbegin(); last != entries_.rend(); ++last) {
    const auto& [path, entry] = *last;
    // Let go first: of two runs that end together, one is then sure to find no other user.
    set_claim(entry.folder, path, Claim::kInUse, F_UNLCK);
    if (!set_claim(entry.folder, path, Claim::kBeingRemoved, F_RDLCK)) continue;
    remove_unless_in_use(path, entry);
    set_claim(entry.folder, path, Claim::kBeingRemoved, F_UNLCK);
  }
  entries_.clear();
}

void Placeholders::remove_unless_in_use(const RealPath& path, const Entry& entry) const {
  if (another_claims(entry.folder, path, Claim::kInUse)) return;
  const int folder = entry.folder.get();
  const std::string name = name_of(path);
  struct stat status{};
  if (fstatat(folder, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return;
  const bool has_mark = has_placeholder_mark(status.st_mode, status.st_uid);
  if (!has_mark && entry.unmarked != status.st_ino) return;
  if (S_ISSOCK(status.st_mode)) {
    unlinkat(folder, name.c_str(), 0);
    return;
  }
  const bool was_filled = unlinkat(folder, name.c_str(), AT_REMOVEDIR) != 0 && errno == ENOTEMPTY;
  if (!was_filled || !has_mark) return;
  // It is someone's own now.
  if (entry.own) fchmod(entry.own.get(), 0777 & ~umask_);
}

bool lies_at_placeholder(RealPath path) {
  FileStatus status = examine_cached(path).best_effort();
  while (status.kind == FileKind::kMissing && !path.is_root()) {
    path = path.parent();
    status = examine_cached(path).best_effort();
  }
  return has_placeholder_mark(status.mode, status.owner);
}

}  // namespace sbx::bwrap

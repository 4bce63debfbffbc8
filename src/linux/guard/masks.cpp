#include "linux/guard/masks.h"

#include <linux/magic.h>
#include <linux/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/files.h"
#include "base/text.h"
#include "linux/guard/folder_events.h"
#include "linux/guard/git_copies.h"
#include "linux/host.h"
#include "linux/mount_calls.h"
#include "paths/resolver.h"

namespace sbx::bwrap {
namespace {

/// Nothing can be made there either, since the sandbox's /dev is read-only.
constexpr const char* kNoSuchFile = "/dev/.sbx/missing/file";
/// A regular file that no capability lets anyone read. It is write-only, and its mask is read-only.
constexpr const char* kNobodyReads = "/proc/sys/vm/drop_caches";

void attach_own(const Fd& copy, const Fd& point) {
  if (!attach(copy, point, kWorkFolder)) throw system_error("prepare the masks", ENOENT);
}

Fd sealed_copy_of(const Fd& source) {
  Fd copy = copy_of(source);
  add_attributes(copy, MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOEXEC, Depth::kOneMount);
  return copy;
}

/// A link of this length that leads nowhere. A link's size is that of its text.
std::string dangling_text(std::uint64_t size) {
  std::string text = kNoSuchFile;
  if (size < text.size()) return std::string(std::max<size_t>(size, 1), '\x01');
  while (text.size() < std::min<size_t>(size, PATH_MAX - 1))
    text += text.size() % 2 == 0 ? '/' : 'x';
  return text;
}

/// Answers as a system call does.
int make_unreadable_file(int folder, const std::string& name, const FakeStat& fake_stat) {
  const Fd file(openat(folder, name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0));
  if (!file || ftruncate(file.get(), static_cast<off_t>(fake_stat.size)) != 0) return -1;
  return fake_stat.executable ? fchmod(file.get(), S_IXUSR) : 0;
}

/// What is at an open path, in the sandbox's view.
struct MountPointStatus {
  mode_t mode = 0;
  dev_t device = 0;
  ino_t inode = 0;
  bool is_mount = false;
};

MountPointStatus status_of(const Fd& point, const RealPath& path) {
  struct statx status{};
  const int flags = AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | AT_STATX_DONT_SYNC;
  if (statx(point.get(), "", flags, STATX_BASIC_STATS, &status) != 0)
    throw system_error("examine " + quote(path));
  return {.mode = status.stx_mode,
          .device = makedev(status.stx_dev_major, status.stx_dev_minor),
          .inode = status.stx_ino,
          .is_mount = (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0};
}

/// None if nothing is there, or a link is on the way.
Fd open_unless_moved(const RealPath& path) {
  Fd point = open_point(path);
  if (!point && !has_moved()) throw system_error("restrict " + quote(path));
  return point;
}

/// A mount of the host's own may stand there too, so being a mount is not enough.
bool is_in_force(const Plan& plan, const GitCopies& copies, const RealPath& path, Loss loss) {
  const Fd point = open_unless_moved(path);
  if (!point) return false;
  const MountPointStatus status = status_of(point, path);
  if (!status.is_mount) return false;
  if (copies.has(path) && status.device == copies.device()) return true;
  if (copies.has(path) && plan.git.copies.at(path).kind == GitCopy::Kind::kReadOnlyConfig)
    return false;
  const Verdict verdict = plan.access.verdict(path);
  const Access access = verdict.grant->access;
  const bool is_granted_mount = verdict.read() && verdict.grant->path == path &&
                                (access == Access::kScratch || access == Access::kOverlay);
  if (is_granted_mount || plan.replaced_files.contains(path)) return true;
  struct statfs system{};
  checked(fstatfs(point.get(), &system), "examine " + quote(path));
  const bool is_unreadable = (status.mode & 0444) == 0 || S_ISLNK(status.mode) ||
                             (verdict.is_hidden_home() && system.f_type == TMPFS_MAGIC);
  return (system.f_flags & ST_RDONLY) != 0 && (loss == Loss::kWriting || is_unreadable);
}

/// A scan of the sandbox's view also meets what sbx has put into a copy of the hooks.
bool is_own_in_hooks(const GitCopies& copies, RealPath path) {
  while (!path.is_root() && name_of(path) != kOwnInHooks) path = path.parent();
  return !path.is_root() && copies.has(path.parent());
}

TreeMotion worse(TreeMotion one, TreeMotion other) {
  if (one == TreeMotion::kLostPaths || other == TreeMotion::kStill) return one;
  return other;
}

}  // namespace

Masks::Masks(const Plan& plan, GitCopies& copies) : plan_(plan), copies_(copies) {
  for (const Pattern& pattern : plan.hidden_patterns()) hidden_patterns_.add(pattern, 0);
  // This also covers the host's /dev, if bwrap has put that there.
  mount_new("tmpfs", kWorkFolder, MS_NOSUID | MS_NODEV, "mode=0");
  work_ = require_point(kWorkFolder);
  const Fd folder = open_below(work_, new_slot(true));
  checked(mkdirat(folder.get(), "folder", 0), "make a mask");
  checked(make_unreadable_file(folder.get(), "file", {.size = 1}), "make a mask");
  checked(symlinkat(kNoSuchFile, folder.get(), "missing"), "make a mask");
  if (is_on(plan.options.nested)) {
    attach_own(copy_of(require_point(kNobodyReads)), open_below(folder, "file"));
  }
  plain_ = copy_of(folder);
  add_attributes(plain_, MOUNT_ATTR_RDONLY, Depth::kAllBelow);
  attach_own(plain_, folder);
  if (!plan.git.copies.empty()) copies.fill(new_folder());
}

Masks::Masks(const Plan& plan, GitCopies& copies, Masks& first)
    : plan_(plan),
      copies_(copies),
      work_(first.open_new_folder()),
      plain_(duplicate(first.plain_.get())) {
  for (const Pattern& pattern : plan.hidden_patterns()) hidden_patterns_.add(pattern, 0);
}

Loss Masks::loss_at(const RealPath& path) const {
  // What matched at launch has a grant of its own, or one that overrides it.
  const bool is_hidden_by_pattern =
      hidden_patterns_.at(path).matched_here() && plan_.access.grant_on(path) == nullptr;
  if (is_hidden_by_pattern && plan_.access.verdict(path.parent()).reads_host()) return Loss::kAll;
  return loss_by_rules(plan_, path);
}

Loss loss_by_rules(const Plan& plan, const RealPath& path) {
  const auto copy = plan.git.copies.find(path);
  if (copy != plan.git.copies.end() && copy->second.kind == GitCopy::Kind::kReadOnlyConfig)
    return Loss::kWriting;
  const Verdict own = plan.access.verdict(path);
  if (!takes_access_away(plan.access.verdict(path.parent()), own)) return Loss::kNothing;
  return own.reads_host() ? Loss::kWriting : Loss::kAll;
}

bool Masks::escapes(const RealPath& target, Loss loss) const {
  const Verdict verdict = plan_.access.verdict(target);
  return loss == Loss::kAll ? verdict.reads_host() : verdict.writes_host();
}

Masks::Outcome Masks::place(const RealPath& path, Loss loss, const std::string& filled) {
  // A file that is replaced again at once is worth another try. One that is always there and never
  // takes a mount is a mount of something deleted.
  constexpr int kTries = 200;
  for (int attempt = 0; attempt < kTries; ++attempt) {
    const Fd point = open_unless_moved(path);
    if (!point) return Outcome::kMissing;
    const mode_t mode = status_of(point, path).mode;
    if (S_ISLNK(mode)) return Outcome::kLink;
    const bool takes_filled = !filled.empty() && S_ISDIR(mode);
    const Fd cover =
        takes_filled ? sealed_copy_of(require_point(filled)) : cover_for(path, point, mode, loss);
    if (attach(cover, point, path)) return Outcome::kHolds;
  }
  throw mount_failure(path, ENOENT);
}

Masks::Outcome Masks::enforce(const RealPath& path, Loss loss) {
  if (loss == Loss::kNothing) return Outcome::kHolds;
  const Outcome outcome =
      is_in_force(plan_, copies_, path, loss) ? Outcome::kHolds : place(path, loss);
  // A folder that has been moved here brings its masks along, but no pins for its new ancestors.
  if (outcome == Outcome::kHolds) pin_ancestors(path);
  return outcome;
}

Fd Masks::cover_for(const RealPath& path, const Fd& point, mode_t mode, Loss loss) {
  const bool holds_a_name = S_ISSOCK(mode) && (mode & 01777) == kPlaceholderMode;
  if (holds_a_name) return copy_of(plain_, "missing");
  if (copies_.has(path)) {
    const bool is_hooks = plan_.git.copies.at(path).kind == GitCopy::Kind::kHooks;
    if (is_hooks ? S_ISDIR(mode) : S_ISREG(mode)) return copies_.mount_for(path);
  }
  // A read-only mount does not stop a write to a FIFO.
  if (loss == Loss::kWriting && (S_ISREG(mode) || S_ISDIR(mode))) {
    Fd copy = copy_of(point);
    add_attributes(copy, MOUNT_ATTR_RDONLY, Depth::kAllBelow);
    return copy;
  }
  if (S_ISDIR(mode)) return copy_of(plain_, "folder");
  const auto fake_stat = plan_.fake_stats.find(path);
  return fake_stat == plan_.fake_stats.end() ? copy_of(plain_, "file")
                                             : mask_with(fake_stat->second);
}

Fd Masks::mask_with(const FakeStat& fake_stat) {
  // The same fake stat has the same file, however often its mask is put back.
  const std::string name = "like-" + std::to_string(fake_stat.size) + "-" +
                           std::to_string(fake_stat.modified_seconds) +
                           (fake_stat.executable ? "-x" : "");
  FakeStat file = fake_stat;
  file.kind = FileKind::kFile;
  make_stub(work_.get(), name, file);
  return sealed_copy_of(open_below(work_, name));
}

bool Masks::close_link(const RealPath& path) {
  const Fd point = open_unless_moved(path);
  if (!point || !S_ISLNK(status_of(point, path).mode)) return false;
  if (!attach(copy_of(plain_, "file"), point, path)) return false;
  pin_ancestors(path);
  return true;
}

/// A path is pinned by being a mount point. The kernel counts a mount on any view of the same file,
/// so the pin goes on a second view, in the work folder. In the command's own view nothing is
/// mounted, and files move between pinned folders with a plain rename.
bool Masks::pin(const RealPath& path) {
  if (!plan_.access.verdict(path.parent()).writes_host()) return true;
  const Fd point = open_unless_moved(path);
  if (!point) return false;
  const MountPointStatus status = status_of(point, path);
  if (status.is_mount) return true;
  if (const auto known = pins_.find(path); known != pins_.end()) {
    // The second view keeps the old file alive, so no other can have taken its number.
    if (known->second.device == status.device && known->second.inode == status.inode) return true;
    unpin(known);
  }
  const bool is_folder = S_ISDIR(status.mode);
  const auto made =
      pins_
          .emplace(path,
                   Pin{.slot = new_slot(is_folder), .device = status.device, .inode = status.inode})
          .first;
  const Fd view = shallow_copy_of(point);
  const bool is_pinned = attach(view, open_below(work_, made->second.slot), path) &&
                         attach(copy_of(plain_, is_folder ? "folder" : "file"), view, path);
  if (!is_pinned) unpin(made);  // It has been removed meanwhile.
  return is_pinned;
}

void Masks::pin_ancestors(const RealPath& path) {
  for (RealPath folder = path.parent(); !folder.is_root(); folder = folder.parent()) pin(folder);
}

PathMap<Masks::Pin>::iterator Masks::unpin(PathMap<Pin>::iterator pin) {
  const std::string& slot = pin->second.slot;
  // The work folder is covered, and has no path but this. The pin goes first, and then the view.
  while (unmount(on_host("/proc/self/fd/" + std::to_string(work_.get()) + "/" + slot))) {
  }
  if (unlinkat(work_.get(), slot.c_str(), AT_REMOVEDIR) != 0)
    unlinkat(work_.get(), slot.c_str(), 0);
  return pins_.erase(pin);
}

void Masks::drop_stale_pins(const RealPath& top) {
  auto pin = pins_.lower_bound(top);
  while (pin != pins_.end() && is_within(pin->first, top)) {
    const FileStatus there = examine(pin->first).or_empty();
    const bool is_stale = there.device != pin->second.device || there.inode != pin->second.inode;
    pin = is_stale ? unpin(pin) : std::next(pin);
  }
}

std::string Masks::new_slot(bool is_folder) {
  std::string name = std::to_string(slots_++);
  checked(is_folder ? mkdirat(work_.get(), name.c_str(), 0)
                    : mknodat(work_.get(), name.c_str(), S_IFREG, 0),
          "make a mount point in the work folder");
  return name;
}

std::string Masks::new_folder() { return join_path(kWorkFolder, new_slot(true)); }

Fd Masks::open_new_folder() { return open_below(work_, new_slot(true)); }

void Masks::close() { attach_own(copy_of(plain_, "folder"), work_); }

void Masks::uncover(const RealPath& path) {
  if (const auto pin = pins_.find(path); pin != pins_.end()) unpin(pin);
  while (unmount(path)) {
  }
}

/// A folder that cannot be listed takes the rule that was being looked for in it.
Loss Masks::loss_for(const Found& found) const {
  if (found.failure == 0) return loss_at(found.path);
  const bool keeps_command_out = found.failure == EACCES && access(found.path.c_str(), X_OK) != 0;
  if (keeps_command_out || !plan_.access.verdict(found.path).reads_host()) return Loss::kNothing;
  const bool only_writing =
      plan_.access.scanning_for(found.path, Restriction::Kind::kDeny) == nullptr &&
      plan_.access.scanning_for(found.path, Restriction::Kind::kDenyWrite) != nullptr;
  return only_writing ? Loss::kWriting : Loss::kAll;
}

/// False if it has gone.
bool Masks::enforce_found(const Found& found) {
  const Loss loss = loss_for(found);
  const Outcome outcome = enforce(found.path, loss);
  if (outcome != Outcome::kLink) return outcome == Outcome::kHolds;
  // As in the plan, a link that a pattern finds counts only if it leads to a file.
  const Resolved target = Resolver(Resolver::OnLockedFolder::kRecord).resolve(found.path);
  if (target.kind != FileKind::kFile) return true;
  return !escapes(target.path, loss) || close_link(found.path);
}

ScanResult Masks::enforce_matches(const RealPath& start,
                                  const std::function<void(const RealPath&)>& before_reading) {
  const auto seeks_restrictions = std::bind_front(&AccessRules::worth_scanning, &plan_.access);
  const auto seeks_hidden = [&](const RealPath&, const PatternSet::Cursor& cursor) {
    return hidden_patterns_.any_pending(cursor, [](int) { return true; });
  };
  ScanResult all;
  const auto look_for = [&](const PatternSet& patterns, const auto& enter) {
    if (!enter(start, patterns.at(start))) return;
    const ScanResult result =
        scan(patterns, {.enter = enter, .before_reading = before_reading, .start = start});
    all.motion = worse(all.motion, result.motion);
    for (const Found& found : result.found) {
      if (is_own_in_hooks(copies_, found.path)) continue;
      if (!enforce_found(found)) all.motion = TreeMotion::kLostPaths;
      if (loss_at(found.path) != Loss::kNothing) all.found.push_back(found);
    }
  };
  if (!start.is_root() && !enforce_found({.path = start}))
    return {.motion = TreeMotion::kLostPaths};
  look_for(plan_.access.patterns(), seeks_restrictions);
  look_for(hidden_patterns_, seeks_hidden);
  return all;
}

void make_stub(int folder, const std::string& name, const FakeStat& fake_stat) {
  const std::string action = "make a stub for '" + name + "'";
  int made = 0;
  if (fake_stat.kind == FileKind::kFolder) {
    made = mkdirat(folder, name.c_str(), 0);
  } else if (fake_stat.kind == FileKind::kLink) {
    made = symlinkat(dangling_text(fake_stat.size).c_str(), folder, name.c_str());
  } else {
    made = make_unreadable_file(folder, name, fake_stat);
  }
  if (made != 0 && errno == EEXIST) return;
  checked(made, action);
  const timespec modified{.tv_sec = fake_stat.modified_seconds};
  const std::array times{modified, modified};
  checked(utimensat(folder, name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW), action);
}

}  // namespace sbx::bwrap

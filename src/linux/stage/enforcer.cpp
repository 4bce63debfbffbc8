#include "linux/stage/enforcer.h"

#include <linux/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "linux/stage/mount_calls.h"
#include "paths/resolver.h"
#include "plan/access.h"

namespace sbx::bwrap {
namespace {

using Loss = Enforcer::Loss;

/// MNT_DETACH and UMOUNT_NOFOLLOW, whose header cannot stand beside the kernel's.
constexpr int kDetach = 2 | 8;

/// What is at an open path, in the sandbox's view.
struct Sight {
  mode_t mode = 0;
  dev_t device = 0;
  ino_t inode = 0;
  bool is_mount = false;
  bool is_read_only = false;
};

Sight sight_of(const Fd& point, const RealPath& path) {
  struct statx status{};
  const int flags = AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | AT_STATX_DONT_SYNC;
  checked(statx(point.get(), "", flags, STATX_BASIC_STATS, &status), "examine " + quote(path));
  Sight sight{.mode = status.stx_mode,
              .device = makedev(status.stx_dev_major, status.stx_dev_minor),
              .inode = status.stx_ino,
              .is_mount = (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0};
  if (!sight.is_mount) return sight;
  struct statfs system{};
  checked(fstatfs(point.get(), &system), "examine " + quote(path));
  sight.is_read_only = (system.f_flags & ST_RDONLY) != 0;
  return sight;
}

/// A mount of the host's own may stand there too, so being a mount is not enough.
bool is_mask(const Sight& sight) {
  const bool is_unreadable = (sight.mode & 0444) == 0 || S_ISCHR(sight.mode) || S_ISLNK(sight.mode);
  return sight.is_mount && sight.is_read_only && is_unreadable;
}

TreeMotion worse(TreeMotion one, TreeMotion other) {
  if (one == TreeMotion::kLostPaths || other == TreeMotion::kStill) return one;
  return other;
}

}  // namespace

bool Enforcer::is_hidden_by_pattern(const RealPath& path) const {
  // What matched at launch has a grant of its own, or one that overrides it.
  return rules_.hidden_patterns.at(path).matched_here() && rules_.access.grant_on(path) == nullptr;
}

Loss Enforcer::loss_at(const RealPath& path) const {
  const Verdict around = rules_.access.verdict(path.parent());
  const Verdict own = rules_.access.verdict(path);
  if (around.reads_host() && is_hidden_by_pattern(path)) return Loss::kAll;
  if (!takes_access_away(around, own)) return Loss::kNothing;
  return own.reads_host() ? Loss::kWriting : Loss::kAll;
}

bool Enforcer::escapes(const RealPath& target, Loss loss) const {
  const Verdict verdict = rules_.access.verdict(target);
  return loss == Loss::kAll ? verdict.reads_host() : verdict.writes_host();
}

Enforcer::Outcome Enforcer::enforce(const RealPath& path, Loss loss) {
  if (loss == Loss::kNothing) return Outcome::kHolds;
  // A file that is replaced again at once is worth another try. One that is always there and never
  // takes a mount is a mount of something deleted.
  constexpr int kTries = 200;
  for (int attempt = 0; attempt < kTries; ++attempt) {
    const Fd point = open_point(path);
    if (!point && has_moved()) return Outcome::kMissing;
    if (!point) throw system_error("restrict " + quote(path));
    const Sight sight = sight_of(point, path);
    if (is_mask(sight)) return Outcome::kHolds;
    if (S_ISLNK(sight.mode)) return Outcome::kLink;

    const Verdict verdict = rules_.access.verdict(path);
    const Access access = verdict.grant->access;
    const bool has_own_mount = verdict.read() && verdict.grant->path == path &&
                               (access == Access::kScratch || access == Access::kOverlay);
    const bool is_protected = loss == Loss::kWriting && sight.is_read_only;
    if (sight.is_mount && (has_own_mount || is_protected || left_alone_.contains(path)))
      return Outcome::kHolds;

    if (!attach(cover_for(path, point, sight.mode, loss), point, path)) continue;
    pin_way_to(path);
    return Outcome::kHolds;
  }
  throw mount_failure(path, ENOENT);
}

Fd Enforcer::cover_for(const RealPath& path, const Fd& point, mode_t mode, Loss loss) {
  const bool holds_a_name = S_ISSOCK(mode) && (mode & 01777) == kPlaceholderMode;
  if (holds_a_name) return kit_.missing_mask();
  // A read-only mount does not stop a write to a FIFO.
  if (loss == Loss::kWriting && (S_ISREG(mode) || S_ISDIR(mode))) {
    Fd copy = copy_of(point);
    add_attributes(copy, MOUNT_ATTR_RDONLY, Depth::kAllBelow);
    return copy;
  }
  if (S_ISDIR(mode)) return kit_.folder_mask();
  const auto likeness = rules_.likenesses.find(path);
  return likeness == rules_.likenesses.end() ? kit_.file_mask() : kit_.mask_like(likeness->second);
}

bool Enforcer::close_link(const RealPath& path) {
  const Fd point = open_point(path);
  if (!point && !has_moved()) throw system_error("restrict " + quote(path));
  if (!point) return false;
  const Sight sight = sight_of(point, path);
  if (!S_ISLNK(sight.mode)) return false;
  if (!attach(kit_.file_mask(), point, path)) return false;
  pin_way_to(path);
  return true;
}

void Enforcer::pin(const RealPath& path) {
  if (!rules_.access.verdict(path.parent()).writes_host()) return;
  const Fd point = open_point(path);
  if (!point && !has_moved()) throw system_error("pin " + quote(path));
  if (!point) return;
  const Sight sight = sight_of(point, path);
  if (sight.is_mount) return;
  if (S_ISDIR(sight.mode)) {
    pin_folder(path, point, {.device = sight.device, .inode = sight.inode});
  } else {
    // If it has gone again, there is nothing to pin.
    static_cast<void>(attach(copy_of(point), point, path));
  }
}

void Enforcer::pin_way_to(const RealPath& path) {
  for (RealPath folder = path.parent(); !folder.is_root(); folder = folder.parent()) pin(folder);
}

/// As for a PinGroup, the mount is placed on a second view of the folder, which only this one has.
void Enforcer::pin_folder(const RealPath& path, const Fd& point, const Pinned& identity) {
  const auto [entry, is_new] = pinned_.try_emplace(path, identity);
  Pinned& pinned = entry->second;
  if (is_new) {
    pinned.slot = kit_.new_folder();
  } else {
    // The second view keeps the old folder alive, so no other can have taken its number.
    if (pinned.device == identity.device && pinned.inode == identity.inode) return;
    unmount(pinned);
    pinned = {.slot = pinned.slot, .device = identity.device, .inode = identity.inode};
  }
  const Fd view = shallow_copy_of(point);
  const bool is_pinned = attach(view, open_below(kit_.work_folder(), pinned.slot), path) &&
                         attach(kit_.folder_mask(), view, path);
  if (!is_pinned) forget(path);  // It has been removed meanwhile.
}

void Enforcer::unmount(const Pinned& pinned) {
  checked(fchdir(kit_.work_folder().get()), "enter the work folder");
  // The pin and the view, or fewer if the folder has gone.
  for (int mount = 0; mount < 2; ++mount) syscall(SYS_umount2, pinned.slot.c_str(), kDetach);
}

void Enforcer::uncover(const RealPath& path) { syscall(SYS_umount2, path.c_str(), kDetach); }

void Enforcer::forget(const RealPath& path) {
  auto entry = pinned_.lower_bound(path);
  while (entry != pinned_.end() && is_within(entry->first, path)) {
    unmount(entry->second);
    unlinkat(kit_.work_folder().get(), entry->second.slot.c_str(), AT_REMOVEDIR);
    entry = pinned_.erase(entry);
  }
}

/// A folder that cannot be listed takes the rule that was being looked for in it.
Loss Enforcer::loss_for(const Found& found) const {
  if (found.failure == 0) return loss_at(found.path);
  const bool keeps_command_out = found.failure == EACCES && access(found.path.c_str(), X_OK) != 0;
  if (keeps_command_out || !rules_.access.verdict(found.path).reads_host()) return Loss::kNothing;
  const bool only_writing =
      rules_.access.scanning_for(found.path, Restriction::Kind::kDeny) == nullptr &&
      rules_.access.scanning_for(found.path, Restriction::Kind::kDenyWrite) != nullptr;
  return only_writing ? Loss::kWriting : Loss::kAll;
}

/// False if it has gone.
bool Enforcer::enforce_found(const Found& found) {
  const Loss loss = loss_for(found);
  const Outcome outcome = enforce(found.path, loss);
  if (outcome != Outcome::kLink) return outcome == Outcome::kHolds;
  // As in the plan, a link that a pattern finds counts only if it leads to a file.
  const Resolved target = Resolver(Resolver::OnLockedFolder::kRecord).resolve(found.path);
  if (target.kind != FileKind::kFile) return true;
  return !escapes(target.path, loss) || close_link(found.path);
}

std::vector<Found> Enforcer::restricted_matches() const {
  const auto enter = std::bind_front(&AccessRules::worth_scanning, &rules_.access);
  return scan(rules_.access.patterns(), {.enter = enter}).found;
}

TreeMotion Enforcer::enforce_matches(const RealPath& start,
                                     const std::function<void(const RealPath&)>& before_reading) {
  const AccessRules& access = rules_.access;
  const PatternSet& hidden = rules_.hidden_patterns;
  const auto seeks_restrictions = std::bind_front(&AccessRules::worth_scanning, &access);
  const auto seeks_hidden = [&](const RealPath&, const PatternSet::Cursor& cursor) {
    return hidden.any_pending(cursor, [](int) { return true; });
  };
  TreeMotion motion = TreeMotion::kStill;
  const auto look_for = [&](const PatternSet& patterns, const auto& enter) {
    if (!enter(start, patterns.at(start))) return;
    const ScanResult result =
        scan(patterns, {.enter = enter, .before_reading = before_reading, .start = start});
    motion = worse(motion, result.motion);
    for (const Found& found : result.found) {
      if (!enforce_found(found)) motion = TreeMotion::kLostPaths;
      // A folder that has been moved here brings its masks along, but no pins for the new way.
      if (!start.is_root() && loss_for(found) != Loss::kNothing) pin_way_to(found.path);
    }
  };
  if (!start.is_root() && !enforce_found({.path = start})) return TreeMotion::kLostPaths;
  look_for(access.patterns(), seeks_restrictions);
  look_for(hidden, seeks_hidden);
  return motion;
}

}  // namespace sbx::bwrap

#include "linux/bwrap/mounts.h"

namespace sbx::bwrap {
namespace {

/// What the command sees at a path.
enum class View {
  kRead,     ///< The host's files.
  kWrite,    ///< The host's files, which it can change.
  kOverlay,  ///< The host's files, under a layer that takes the changes.
  kScratch,  ///< An empty folder that it can fill.
  kPrivate,  ///< An empty folder that it cannot.
  kHidden,   ///< Nothing.
  kDenied,   ///< Nothing, by a restriction.
};

bool shows_host(View view) {
  return view == View::kRead || view == View::kWrite || view == View::kOverlay;
}
bool is_closed(View view) { return view == View::kHidden || view == View::kDenied; }

enum class Step { kNothing, kStub, kMask, kTmpfs, kBindReadOnly, kBind, kOverlay };

View view_without_writing(const Grant& grant, const RealPath& path, FileKind kind) {
  if (grant.access == Access::kScratch) {
    // Nothing of the host's is in a scratch folder, so there is nothing to show read-only.
    return grant.path == path ? View::kPrivate : View::kHidden;
  }
  // A read-only mount does not stop a write to a FIFO.
  return kind == FileKind::kOther ? View::kDenied : View::kRead;
}

Step step_to_read(View outer, const MountPoint& mount_point) {
  if (outer == View::kRead) return Step::kNothing;
  const bool has_no_source =
      outer == View::kOverlay && mount_point.presence == MountPoint::Presence::kAbsent;
  return has_no_source ? Step::kMask : Step::kBindReadOnly;
}

View view_of(const Verdict& verdict, const RealPath& path, FileKind kind) {
  const Access access = verdict.grant->access;
  if (verdict.deny != nullptr) return View::kDenied;
  if (access == Access::kHidden) return View::kHidden;
  if (access == Access::kPrivate) return View::kPrivate;
  if (verdict.deny_write != nullptr) return view_without_writing(*verdict.grant, path, kind);
  if (access == Access::kScratch) return View::kScratch;
  if (access == Access::kOverlay) return View::kOverlay;
  return access == Access::kWrite ? View::kWrite : View::kRead;
}

/// What gives a mount point the view `inner`, where the folder around it has `outer`.
///
///     inner \ outer     read      write     overlay   scratch   private   hidden, denied
///     read              -         ro-bind   ro-bind   ro-bind   ro-bind   ro-bind
///     write             bind      -         bind      bind      bind      bind
///     overlay           overlay   overlay   -         overlay   overlay   overlay
///     scratch           tmpfs     tmpfs     tmpfs     tmpfs*    tmpfs     tmpfs
///     private           tmpfs     tmpfs     tmpfs     tmpfs     tmpfs*    tmpfs
///     hidden, denied    mask      mask      mask      mask      stub  stub
///
/// A step with a star is needed only where `grant`, the one that decides, is on `path` itself.
Step step_between(View outer, View inner, const RealPath& path, const MountPoint& mount_point,
                  const Grant& grant) {
  const bool outer_is_empty = is_closed(outer) || outer == View::kPrivate;
  if (is_closed(inner) && outer_is_empty) return Step::kStub;
  // A rule on a link is placed on its target.
  if (mount_point.kind == FileKind::kLink) return Step::kNothing;
  const bool is_folder = mount_point.kind == FileKind::kFolder;
  switch (inner) {
    case View::kHidden:
    case View::kDenied:
      return Step::kMask;
    case View::kScratch:
    case View::kPrivate: {
      const bool starts_here = inner != outer || grant.path == path;
      return is_folder && starts_here ? Step::kTmpfs : Step::kNothing;
    }
    case View::kRead:
      return step_to_read(outer, mount_point);
    case View::kWrite:
      return outer == View::kWrite ? Step::kNothing : Step::kBind;
    case View::kOverlay:
      if (outer == View::kOverlay) return Step::kNothing;
      // Only a folder can have an overlay, so a single file is shown as it is.
      return is_folder ? Step::kOverlay : step_to_read(outer, mount_point);
  }
  throw Error("unknown view");
}

using Kind = Mount::Kind;
using Presence = MountPoint::Presence;

constexpr unsigned kPassOnly = 0111;  ///< A folder that can be crossed but not listed.
constexpr unsigned kListable = 0555;

/// Takes the mount points in order, each folder before what is in it, and keeps a stack of those
/// around the current one.
class Builder {
 public:
  explicit Builder(const Plan& plan) : plan_(plan) {
    mounts_.reserve(2 * plan.mount_points.size());
  }

  void add_mount_point(const RealPath& path, const MountPoint& mount_point) {
    if (mount_point.kind == FileKind::kMissing) return;
    const Verdict verdict = plan_.access.verdict(path);
    const View inner = view_of(verdict, path, mount_point.kind);
    if (path.is_root()) return add_root(inner);
    leave_frames_outside(path);
    const View outer = frames_.back().view;
    switch (step_between(outer, inner, path, mount_point, *verdict.grant)) {
      case Step::kNothing:
        return;
      case Step::kStub:
        if (inner == View::kHidden && verdict.grant->is_home && verdict.grant->path == path)
          return add_home(path);
        return add_stub(path, mount_point, inner);
      case Step::kMask:
        if (inner == View::kHidden && verdict.grant->is_home) return add_home(path);
        return add_mask(path, mount_point, outer, inner);
      case Step::kTmpfs:
        if (inner == View::kScratch && verdict.grant->source) {
          return open_frame({.kind = Kind::kBind, .path = path, .source = *verdict.grant->source},
                            inner);
        }
        return add_tmpfs(path, inner);
      case Step::kBindReadOnly:
        return add_read_only(path, mount_point, outer);
      case Step::kBind:
        return open_frame({.kind = Kind::kBind, .path = path, .source = path}, inner);
      case Step::kOverlay:
        return open_frame({.kind = Kind::kOverlay, .path = path, .source = path}, inner);
    }
  }

  void add_own(const Mount& mount) {
    leave_frames_outside(mount.path);
    const bool host_has_it = mount.kind == Kind::kLink && shows_host(frames_.back().view);
    if (!host_has_it) emit(mount);
  }

  std::vector<Mount> finish() {
    while (!frames_.empty()) leave_frame();
    return std::move(mounts_);
  }

 private:
  /// A mount point around the current one, at which the view changed.
  struct Frame {
    RealPath path;
    View view;
    std::optional<size_t> mount;  ///< Its index, if it has one.
    bool ends_read_only = false;  ///< It is a tmpfs that must be filled first.
  };

  void add_root(View view) {
    if (shows_host(view)) {
      const Kind kind = view == View::kWrite ? Kind::kBind : Kind::kBindReadOnly;
      mounts_.push_back({.kind = kind, .source = "/"});
    } else {
      mounts_.push_back({.kind = Kind::kChmod, .mode = kPassOnly});
    }
    frames_.push_back({.view = view, .mount = 0, .ends_read_only = !shows_host(view)});
  }

  void add_mask(const RealPath& path, const MountPoint& mount_point, View outer, View inner) {
    const bool is_only_inside =
        outer == View::kOverlay && mount_point.presence == Presence::kAbsent;
    Mount mask{.kind = Kind::kMaskFile,
               .path = path,
               .placer = Placer::kGuard,
               .may_vanish = mount_point.presence == Presence::kFleeting,
               .lacks_mount_point = !shows_host(outer) || is_only_inside};
    if (mount_point.kind == FileKind::kFolder) {
      mask.kind = Kind::kMaskFolder;
    } else if (plan_.held.contains(path)) {
      mask.kind = Kind::kMaskName;
    } else if (plan_.fake_stats.contains(path)) {
      mask.fake_stat = plan_.fake_stats.at(path);
    }
    open_frame(std::move(mask), inner);
  }

  /// Programs take a folder that they cannot enter for a fault, and some list each one above them.
  /// So the private home is an empty folder, and not a mask.
  void add_home(const RealPath& path) {
    if (is_closed(frames_.back().view) || frames_.back().view == View::kPrivate) {
      return open_frame(
          {.kind = Kind::kFolder, .path = path, .mode = kListable, .placer = Placer::kGuard},
          View::kHidden);
    }
    open_frame({.kind = Kind::kTmpfs, .path = path, .mode = kListable, .placer = Placer::kGuard},
               View::kHidden);
    frames_.back().ends_read_only = true;
  }

  void add_read_only(const RealPath& path, const MountPoint& mount_point, View outer) {
    // The guard sees the host's files only where the folder around shows them.
    open_frame({.kind = Kind::kBindReadOnly,
                .path = path,
                .source = path,
                .placer = shows_host(outer) ? Placer::kGuard : Placer::kBwrap,
                .may_vanish = mount_point.presence == Presence::kFleeting},
               View::kRead);
  }

  void add_tmpfs(const RealPath& path, View view) {
    Mount mount{.kind = Kind::kTmpfs, .path = path, .mode = 0700};
    if (path == "/dev") mount.kind = Kind::kDev;
    if (path == "/proc") mount.kind = Kind::kProc;
    if (path == "/tmp" || path == "/dev/shm") mount.mode = 01777;
    if (view == View::kPrivate) mount.mode = 0755;
    open_frame(mount, view);
    frames_.back().ends_read_only = view == View::kPrivate && mount.kind != Kind::kProc;
  }

  /// Nothing of the host's is there, so no mask is needed. But in a denied folder that can be
  /// crossed, a name must not look deleted: an empty file or folder of mode 0 stands in for it.
  void add_stub(const RealPath& path, const MountPoint& mount_point, View view) {
    const Frame& around = frames_.back();
    const bool is_folder = mount_point.kind == FileKind::kFolder;
    const bool can_be_seen = around.view == View::kDenied && around.path == path.parent() &&
                             leads_to_opening(around.path);
    if (can_be_seen && !(is_folder && leads_to_opening(path))) {
      const FakeStat blank{.kind = is_folder ? FileKind::kFolder : FileKind::kFile};
      emit({.kind = Kind::kStub, .path = path, .placer = Placer::kGuard, .fake_stat = blank});
    } else if (is_folder) {
      frames_.push_back({.path = path, .view = view});
    }
  }

  /// Whether anything below `folder` is readable, or has a stub for git.
  bool leads_to_opening(const RealPath& folder) {
    const auto fake_stat = plan_.fake_stats.upper_bound(folder);
    if (fake_stat != plan_.fake_stats.end() && is_within(fake_stat->first, folder)) return true;
    const auto [known, is_new] = leads_to_opening_.try_emplace(folder);
    if (!is_new) return known->second;
    auto below = plan_.mount_points.upper_bound(folder);
    for (; below != plan_.mount_points.end() && is_within(below->first, folder); ++below) {
      if (!plan_.access.verdict(below->first).read()) continue;
      known->second = true;
      break;
    }
    return known->second;
  }

  void open_frame(Mount mount, View view) {
    Frame frame{.path = mount.path, .view = view};
    emit(std::move(mount));
    frame.mount = mounts_.size() - 1;
    frames_.push_back(std::move(frame));
  }

  void emit(Mount mount) {
    bool needs_bwrap = mount.placer == Placer::kBwrap;
    for (auto frame = frames_.rbegin(); frame != frames_.rend(); ++frame) {
      if (!frame->mount) continue;
      Mount& around = mounts_[*frame->mount];
      // A mask is empty. One that is to have something in it becomes a tmpfs.
      if (around.kind == Kind::kMaskFolder) {
        around.kind = Kind::kTmpfs;
        around.mode = kPassOnly;
        frame->ends_read_only = true;
      }
      // The guard comes after bwrap, so bwrap must place all that is around a step of its own.
      if (needs_bwrap) around.placer = Placer::kBwrap;
    }
    make_ancestors(mount.path.parent(), mount.placer);
    mounts_.push_back(std::move(mount));
  }

  /// bwrap would make missing folders listable, which a hidden one must not be.
  void make_ancestors(const RealPath& folder, Placer placer) {
    auto frame = frames_.rbegin();
    while (!is_within(folder, frame->path)) ++frame;
    const bool is_there = frame->path == folder && frame->mount;
    if (!is_closed(frame->view) || is_there) return;
    make_ancestors(folder.parent(), placer);
    const auto [made, is_new] = made_.try_emplace(folder, mounts_.size());
    if (is_new) {
      const bool is_home =
          plan_.access.verdict(folder).is_hidden_home() && frame->view == View::kHidden;
      mounts_.push_back({.kind = Kind::kFolder,
                         .path = folder,
                         .mode = is_home ? kListable : kPassOnly,
                         .placer = placer});
    } else if (placer == Placer::kBwrap) {
      mounts_[made->second].placer = placer;
    }
  }

  void leave_frame() {
    const Frame& frame = frames_.back();
    if (frame.ends_read_only) {
      mounts_.push_back(
          {.kind = Kind::kRemountReadOnly, .path = frame.path, .placer = Placer::kGuard});
    }
    frames_.pop_back();
  }

  void leave_frames_outside(const RealPath& path) {
    while (!is_within(path, frames_.back().path)) leave_frame();
  }

  const Plan& plan_;
  std::vector<Mount> mounts_;
  std::vector<Frame> frames_;
  PathMap<size_t> made_;  ///< Folders on the way to a step, and their indexes.
  PathMap<bool> leads_to_opening_;
};

/// The steps that no mount point of the plan gives, by path.
PathMap<Mount> additions_to(const Plan& plan, const std::vector<Mount>& own) {
  PathMap<Mount> additions;
  const auto add = [&](const Mount& mount) { additions.emplace(mount.path, mount); };
  for (const auto& [path, text] : plan.replaced_files) {
    add({.kind = Kind::kFileOver, .path = path, .source = text});
  }
  for (const auto& [path, fake_stat] : plan.fake_stats) {
    const bool is_masked_in_place = plan.access.verdict(path.parent()).reads_host();
    if (is_masked_in_place || plan.access.verdict(path).reads_host()) continue;
    add({.kind = Kind::kStub, .path = path, .placer = Placer::kGuard, .fake_stat = fake_stat});
  }
  for (const Mount& mount : own) add(mount);
  for (const auto& [path, file] : plan.own_files) {
    add({.kind = Kind::kFile, .path = path, .mode = file.mode});
  }
  for (const auto& [path, rule] : plan.devices) {
    add({.kind = Kind::kBindDevice, .path = path, .source = path});
  }
  for (const auto& [path, text] : plan.links) {
    const bool bwrap_has_it = is_within(path, "/proc") || text.starts_with("/proc/self/fd");
    if (bwrap_has_it || plan.access.verdict(path).deny != nullptr) continue;
    add({.kind = Kind::kLink, .path = path, .source = text});
  }
  return additions;
}

}  // namespace

std::vector<Mount> mounts_for(const Plan& plan, const std::vector<Mount>& own) {
  const PathMap<Mount> additions = additions_to(plan, own);
  Builder builder(plan);
  auto addition = additions.begin();
  for (const auto& [path, mount_point] : plan.mount_points) {
    for (; addition != additions.end() && PathOrder()(addition->first, path); ++addition) {
      builder.add_own(addition->second);
    }
    const auto other = additions.find(path);
    const bool is_taken = other != additions.end() && (other->second.kind == Kind::kFileOver ||
                                                       other->second.kind == Kind::kStub);
    if (!is_taken) builder.add_mount_point(path, mount_point);
  }
  for (; addition != additions.end(); ++addition) builder.add_own(addition->second);
  return builder.finish();
}

}  // namespace sbx::bwrap

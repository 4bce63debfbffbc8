#include "linux/overlays.h"

#include <linux/mount.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/disk.h"
#include "base/files.h"
#include "base/process.h"
#include "base/subprocess.h"
#include "base/text.h"
#include "linux/kept_overlay.h"
#include "linux/mount_calls.h"
#include "linux/temporary_layers.h"
#include "paths/resolver.h"
#include "plan/store.h"

namespace sbx::bwrap {
namespace {

/// The folders of one overlay, opened in this mount namespace before anything was mounted on them.
struct OverlayLayers {
  std::string path;
  Fd lower;   ///< The host's folder at `path`.
  Fd middle;  ///< Optional: the upper folder of another overlay, which this one only reads.
  Fd upper;
  Fd work;
  /// Nothing is flushed, not even a file that is copied up, so a power cut can leave it as zeros.
  /// But the end of the run need not wait until the store's whole file system has been flushed.
  bool is_volatile = true;
};

Fd open_layer(const std::string& path) {
  Fd folder = open_without_links(path, O_PATH | O_DIRECTORY);
  if (!folder) throw system_error("open " + quote(path) + " for an overlay");
  return folder;
}

/// A path that needs no escaping in a mount's options, and that no rename can aim elsewhere.
std::string through_proc(const Fd& file) { return "/proc/self/fd/" + std::to_string(file.get()); }

void mount_on(const std::string& path, const char* type, unsigned long flags,
              const std::string& options) {
  const Fd point = open_layer(path);
  if (syscall(SYS_mount, type, through_proc(point).c_str(), type, flags | MS_NOSUID | MS_NODEV,
              options.c_str()) != 0) {
    throw Error(system_error("mount an overlay on " + quote(path)).message,
                "`sbx doctor` tests overlays, and `dmesg` has the kernel's reason");
  }
}

unsigned long flags_of_mount(const Fd& folder) {
  struct statvfs system{};
  checked(fstatvfs(folder.get(), &system), "examine a file system");
  return system.f_flag;
}

/// The kernel leaves this after each volatile mount, and refuses another while it is there.
void remove_volatile_mark(const Fd& work) {
  unlinkat(work.get(), "work/incompat/volatile/dirty", 0);
  unlinkat(work.get(), "work/incompat/volatile", AT_REMOVEDIR);
}

void mount_overlay(const OverlayLayers& layers) {
  // The overlay's top shows the mode of the upper folder.
  struct stat lower{};
  if (fstat(layers.lower.get(), &lower) != 0 ||
      chmod(through_proc(layers.upper).c_str(), lower.st_mode & 07777) != 0) {
    throw write_failure("prepare an overlay for " + quote(layers.path));
  }
  const bool forbids_programs = (flags_of_mount(layers.lower) & ST_NOEXEC) != 0;
  std::string lowers = through_proc(layers.lower);
  if (layers.middle) lowers = through_proc(layers.middle) + ":" + lowers;
  remove_volatile_mark(layers.work);
  // With no index and no metacopy, each file in the upper folder is whole and at its own path.
  mount_on(layers.path, "overlay", forbids_programs ? MS_NOEXEC : 0,
           std::string(layers.is_volatile ? "volatile," : "") +
               "userxattr,index=off,metacopy=off,lowerdir=" + lowers +
               ",upperdir=" + through_proc(layers.upper) + ",workdir=" + through_proc(layers.work));
  // The kernel does this in silence if it cannot write to the work folder.
  if ((flags_of_mount(open_layer(layers.path)) & ST_RDONLY) != 0) {
    throw Error("the overlay on " + quote(layers.path) + " cannot be written",
                "the store's disk is full or read-only: free some space, and try again");
  }
}

/// Gives `layers` an upper and a work folder that end with the run: in `folder`, or else in memory.
void add_temporary_layers(OverlayLayers& layers, std::string folder) {
  if (folder.empty()) {
    // The overlay will cover this.
    folder = layers.path;
    mount_on(folder, "tmpfs", 0, "");
  }
  for (const char* name : {"/upper", "/work"}) make_folders(folder + name, 0700);
  layers.upper = open_layer(folder + "/upper");
  layers.work = open_layer(folder + "/work");
}

/// A kernel may lack overlays, or keep them from user namespaces, whichever program asks.
std::string why_kernel_refuses_overlays(const Host& host, Purpose purpose) {
  try {
    run_in_child([&] {
      try {
        enter_user_namespace(CLONE_NEWNS);
        mount_new("tmpfs", "/tmp", 0, "");
      } catch (const Error&) {
        // Only bwrap can mount here. To look at a policy must not run a program that it names.
        if (purpose == Purpose::kInspect) return;
        const Outcome outcome =
            run_program({host.bwrap, "--unshare-user", "--ro-bind", "/", "/", "--overlay-src",
                         "/sys/kernel", "--tmp-overlay", "/tmp", "--", host.bwrap, "--version"});
        if (!outcome.succeeded && outcome.err.find("overlay") != std::string::npos)
          throw Error(std::string(trim(outcome.err)));
        return;
      }
      for (const char* name : {"/tmp/lower", "/tmp/upper", "/tmp/work"}) make_folders(name, 0700);
      mount_new("overlay", "/tmp/lower", 0,
                "userxattr,lowerdir=/tmp/lower,upperdir=/tmp/upper,workdir=/tmp/work");
    });
    return "";
  } catch (const Error& error) {
    return "the kernel gives a sandbox no overlay (" + error.message + ")";
  }
}

/// Where the launcher has an overlay to mount, for bwrap only to bind.
std::vector<RealPath> own_overlay_paths(const Setup& setup) {
  std::vector<RealPath> paths;
  for (const Mount& step : setup.by_bwrap) {
    if (step.kind == Mount::Kind::kOwnOverlay) paths.push_back(step.path);
  }
  return paths;
}

/// One mount of the launcher's: an overlay, or a copy of a mount that exists.
struct PreparedMount {
  RealPath path;
  OverlayLayers layers;
  Fd copy;
};

PreparedMount prepare_overlay(const RealPath& path, PathMap<KeptOverlay>& claims) {
  PreparedMount prepared{.path = path, .layers = {.path = path, .lower = open_layer(path)}};
  const auto claim = claims.find(path);
  if (claim == claims.end()) return prepared;
  KeptOverlay& kept = claim->second;
  switch (kept.state()) {
    case KeptOverlay::State::kFree:
      prepared.layers.upper = open_layer(kept.upper_folder());
      prepared.layers.work = open_layer(kept.work_folder());
      break;
    case KeptOverlay::State::kShared:
      prepared.copy = kept.take_shared_mount();
      break;
    case KeptOverlay::State::kBusy:
      prepared.layers.middle = open_layer(kept.upper_folder());
      const Error warning("this run's writes to " + quote(path) +
                              " are not kept: another run has them, and cannot share them",
                          "end that run, and all that it left running");
      write_all(STDERR_FILENO, render(warning, "warning"));
      break;
  }
  return prepared;
}

void make_mount(PreparedMount& mount, const std::string& temporary_folder) {
  if (mount.copy) {
    if (!attach(mount.copy, require_point(mount.path), mount.path))
      throw mount_failure(mount.path, ENOENT);
    return;
  }
  if (!mount.layers.upper) add_temporary_layers(mount.layers, temporary_folder);
  mount_overlay(mount.layers);
}

bool is_bind(const Mount& step) {
  return step.kind == Mount::Kind::kBind || step.kind == Mount::Kind::kBindReadOnly;
}

bool lies_below_any(const RealPath& path, const std::vector<RealPath>& folders) {
  return std::ranges::any_of(
      folders, [&](const RealPath& folder) { return path != folder && is_within(path, folder); });
}

/// Earlier commands have written a kept overlay. bwrap would follow a link in it, and the guard
/// needs the very file that the plan found.
void require_mount_point(const Mount& step) {
  // It changes a mount that an earlier step has made, and that step is checked.
  if (step.kind == Mount::Kind::kRemountReadOnly) return;
  const Fd point = open_without_links(step.path, O_PATH);
  const bool needs_file = is_bind(step) || step.kind == Mount::Kind::kOwnOverlay ||
                          (step.placer == Placer::kGuard && !step.lacks_mount_point);
  const bool may_be_missing = !needs_file || step.may_vanish;
  if (point || (errno == ENOENT && may_be_missing)) return;
  throw Error("a rule names " + quote(step.path) +
                  ", and an earlier run has removed it or put a link in its way, in a kept overlay",
              "run `sbx clean`");
}

/// Only the steps that land on the overlay itself, not on a folder that bwrap will put over it.
void check_kept_overlay(const Plan& plan, const Setup& setup, const RealPath& overlay) {
  for (const std::vector<Mount>* steps : {&setup.by_bwrap, &setup.by_guard}) {
    for (const Mount& step : *steps) {
      if (step.path == overlay || !is_within(step.path, overlay)) continue;
      const Verdict around = plan.access.verdict(step.path.parent());
      if (around.read() && around.grant->path == overlay) require_mount_point(step);
    }
  }
}

std::string why_no_layers_in(const std::string& store) {
  // By statfs(2): overlayfs, NFS, SMB2, CIFS, 9p, FUSE, eCryptfs and Ceph.
  constexpr std::array<unsigned, 8> kUnfit{0x794c7630, 0x6969,     0xfe534d42, 0xff534d42,
                                           0x01021997, 0x65735546, 0xf15f,     0x00c36400};
  std::string folder = store;
  struct statfs system{};
  while (statfs(folder.c_str(), &system) != 0 && folder != "/") folder = parent_of(folder);
  const bool is_unfit = std::ranges::count(kUnfit, static_cast<unsigned>(system.f_type)) > 0;
  const bool lacks_attributes =
      getxattr(folder.c_str(), "user.overlay.opaque", nullptr, 0) < 0 && errno == ENOTSUP;
  if (!is_unfit && !lacks_attributes) return "";
  return "the file system of " + quote(folder) +
         " cannot hold an overlay's writes (XDG_STATE_HOME moves the store)";
}

std::string why_not_through(const std::string& bwrap) {
  struct stat status{};
  const bool is_setuid = stat(bwrap.c_str(), &status) == 0 && (status.st_mode & S_ISUID) != 0;
  return is_setuid ? "a setuid bubblewrap has no overlays" : "";
}

struct OverlayClaims {
  Fd one_launch_at_a_time;
  PathMap<KeptOverlay> kept;
};

/// Must come before the launcher enters namespaces of its own.
OverlayClaims claim_kept_overlays(const Plan& plan, const Setup& setup) {
  const StorePlan& store = plan.store;
  if (store.kept_overlays.empty()) return {};
  OverlayClaims claims{.one_launch_at_a_time = open_folder(*store.kept_folder)};
  checked(flock(claims.one_launch_at_a_time.get(), LOCK_EX), "lock " + quote(*store.kept_folder));
  // A run in a draft is in namespaces of its own already, so waiting seldom helps it.
  const std::chrono::milliseconds timeout(store.draft.empty() ? 3000 : 500);
  for (const RealPath& path : own_overlay_paths(setup)) {
    const auto folder = store.kept_overlays.find(path);
    if (folder == store.kept_overlays.end()) continue;
    claims.kept.try_emplace(path, path, folder->second, timeout);
  }
  return claims;
}

}  // namespace

std::vector<Fd> mount_own_overlays(const Plan& plan, const Host& host, const Setup& setup) {
  const std::vector<RealPath> overlays = own_overlay_paths(setup);
  if (overlays.empty()) return {};
  const std::string temporary =
      host.tmpfs_holds_layers ? "" : make_temporary_layers(plan.anchors.environment);
  OverlayClaims claims = claim_kept_overlays(plan, setup);
  enter_user_namespace(CLONE_NEWNS);

  // All are prepared before the first is made, since an overlay covers the host's files. A grant
  // below one gets the host's own mounted there again, for bwrap to find.
  std::vector<PreparedMount> mounts;
  for (const Mount& step : setup.by_bwrap) {
    if (step.kind == Mount::Kind::kOwnOverlay) {
      mounts.push_back(prepare_overlay(step.path, claims.kept));
    } else if (is_bind(step) && lies_below_any(step.path, overlays)) {
      mounts.push_back({.path = step.path, .copy = copy_of(require_point(step.path))});
    }
  }
  std::vector<Fd> locks;
  for (PreparedMount& mount : mounts) {
    make_mount(mount, temporary.empty() ? "" : join_path(temporary, stored_name(mount.path)));
    const auto claim = claims.kept.find(mount.path);
    if (claim == claims.kept.end()) continue;
    if (claim->second.state() != KeptOverlay::State::kBusy)
      locks.push_back(claim->second.announce());
    check_kept_overlay(plan, setup, mount.path);
  }
  give_up_private_capabilities();
  return locks;
}

void mount_draft(const DraftLayers& draft) {
  const std::string working_folder = current_folder();
  enter_user_namespace(CLONE_NEWNS);
  mount_overlay({.path = draft.project,
                 .lower = open_layer(draft.project),
                 .upper = open_layer(draft.upper),
                 .work = open_layer(draft.work),
                 .is_volatile = false});
  give_up_private_capabilities();
  // Until now it is the host's folder, under the draft.
  if (chdir(working_folder.c_str()) != 0) {
    throw Error(system_error("enter " + quote(working_folder) + " in the draft").message,
                "run from a folder that the draft has");
  }
}

std::string why_no_overlay(const Host& host, Purpose purpose, const std::string& store) {
  std::string cause = why_not_through(host.bwrap);
  if (!cause.empty()) return cause;
  if (!host.overlay && !why_launcher_cannot_mount().empty()) {
    return "an overlay needs bubblewrap 0.11 or later, since sbx cannot mount here";
  }
  if (!host.tmpfs_holds_layers) {
    Resolver disk(Resolver::OnLockedFolder::kRecord);
    const bool has_store =
        !store.empty() &&
        access(disk.nearest_existing(disk.resolve(store).path).c_str(), W_OK) == 0;
    cause = has_store ? why_no_layers_in(store) : "there is no store";
    if (cause.empty()) cause = why_launcher_cannot_mount();
    if (!cause.empty())
      return "before Linux 6.6 an overlay's writes must go to the store, and " + cause;
  }
  return why_kernel_refuses_overlays(host, purpose);
}

OverlaySupport probe_overlays(const Host& host, const std::string& store) {
  OverlaySupport support{.mount_points = mount_points_in("/proc/self/mountinfo")};
  if (store.empty()) return support;
  std::string& cause = support.no_kept_overlay;
  cause = why_not_through(host.bwrap);
  if (cause.empty()) cause = why_launcher_cannot_mount();
  if (cause.empty()) cause = why_no_layers_in(store);
  return support;
}

}  // namespace sbx::bwrap

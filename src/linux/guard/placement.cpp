#include "linux/guard/placement.h"

#include <linux/mount.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <utility>

#include "base/files.h"
#include "base/text.h"
#include "linux/guard/folder_events.h"
#include "linux/mount_calls.h"

namespace sbx::bwrap {
namespace {

constexpr std::array kDevices{"null", "zero", "full", "random", "urandom", "tty"};

struct FixedLink {
  const char* path;
  const char* text;
};

constexpr std::array<FixedLink, 6> kLinks{{{.path = "/dev/stdin", .text = "/proc/self/fd/0"},
                                           {.path = "/dev/stdout", .text = "/proc/self/fd/1"},
                                           {.path = "/dev/stderr", .text = "/proc/self/fd/2"},
                                           {.path = "/dev/fd", .text = "/proc/self/fd"},
                                           {.path = "/dev/core", .text = "/proc/kcore"},
                                           {.path = "/dev/ptmx", .text = "pts/ptmx"}}};

void add_device(const std::string& hosts_name, const std::string& name) {
  const std::string path = join_path("/dev", name);
  checked(mknod(path.c_str(), S_IFREG | 0444, 0), "make " + quote(path));
  const Fd device = copy_of(require_point(join_path(kWorkFolder, hosts_name)));
  if (!attach(device, require_point(path), path)) throw mount_failure(path, ENOENT);
}

/// Fills an empty /dev as bwrap's --dev would, which is slow: it rereads the mount table for each
/// device. The host's /dev must still be at the work folder.
void add_devices(const Host& host) {
  for (const char* name : kDevices) add_device(name, name);
  // The command has this terminal open already. Without a name for it, ttyname(3) would fail.
  if (!host.terminal_name.empty()) add_device(host.terminal_name, "console");
  for (const FixedLink& link : kLinks) {
    checked(symlink(link.text, link.path), "make " + quote(link.path));
  }
  // It is missing only if the policy has closed it.
  if (mkdir("/dev/shm", 0) != 0 && errno != EEXIST) throw system_error("make '/dev/shm'");
  checked(mkdir("/dev/pts", 0755), "make '/dev/pts'");
  mount_new("devpts", "/dev/pts", MS_NOSUID | MS_NOEXEC, "newinstance,ptmxmode=0666,mode=620");
}

/// The devices are the host's own nodes, which root owns and could chmod. They stay writable as
/// devices.
void protect_devices() {
  for (const char* name : kDevices) {
    add_attributes(require_point(join_path("/dev", name)), MOUNT_ATTR_RDONLY, Depth::kOneMount);
  }
}

/// Takes the plan's steps, and notes whether the tree was still as the plan found it.
class StepTaker {
 public:
  explicit StepTaker(Masks& masks) : masks_(masks) {}

  void take(const Mount& mount) {
    switch (mount.kind) {
      case Mount::Kind::kTmpfs:
        return begin_filled_mask(mount);
      case Mount::Kind::kFolder:
        return make_folders(where_to_make(mount.path), mount.mode);
      case Mount::Kind::kStub:
        return make(where_to_make(mount.path), *mount.fake_stat);
      case Mount::Kind::kRemountReadOnly:
        return finish_tmpfs(mount.path);
      default:
        return place(mount, "");
    }
  }

  [[nodiscard]] bool missed_any() const { return missed_any_; }

 private:
  static void make(const std::string& path, const FakeStat& fake_stat) {
    make_folders(parent_of(path), 0755);
    make_stub(require_point(parent_of(path)).get(), name_of(path), fake_stat);
  }

  /// A folder's mask that has something in it is filled in the work folder, and mounted when it is
  /// whole. So nothing is made on the host if that folder moves meanwhile.
  void begin_filled_mask(const Mount& mount) {
    filled_mask_ = &mount;
    filling_ = masks_.new_folder();
    checked(chmod(filling_.c_str(), mount.mode), "make a mask");
  }

  [[nodiscard]] std::string where_to_make(const RealPath& path) const {
    if (filled_mask_ == nullptr) return path;
    return filling_ + path.str().substr(filled_mask_->path.str().size());
  }

  void finish_tmpfs(const RealPath& path) {
    if (filled_mask_ != nullptr) return place(*std::exchange(filled_mask_, nullptr), filling_);
    add_attributes(require_point(path), MOUNT_ATTR_RDONLY, Depth::kOneMount);
  }

  void place(const Mount& mount, const std::string& filled) {
    if (mount.lacks_mount_point) {
      const bool is_file =
          mount.kind == Mount::Kind::kMaskFile || mount.kind == Mount::Kind::kMaskName;
      make(mount.path, {.kind = is_file ? FileKind::kFile : FileKind::kFolder});
    }
    const Loss loss = mount.kind == Mount::Kind::kBindReadOnly ? Loss::kWriting : Loss::kAll;
    // An editor may be just between removing a file and writing it again. If a file that a rule
    // names stays away, the command could make it.
    constexpr int kMostMilliseconds = 200;
    for (int waited = 0; masks_.place(mount.path, loss, filled) != Masks::Outcome::kHolds;
         ++waited) {
      if (mount.may_vanish) {
        missed_any_ = true;
        return;
      }
      if (waited == kMostMilliseconds) {
        throw Error(quote(mount.path) + " was removed or replaced during the launch", "run again");
      }
      usleep(1000);
    }
  }

  Masks& masks_;
  bool missed_any_ = false;
  const Mount* filled_mask_ = nullptr;  ///< The one that is being filled.
  std::string filling_;                 ///< Where that happens.
};

/// A mask stays with its file, so each scan only has to find what the ones before it missed. Where
/// the tree never stands still, a few scans that each lost nothing have to do.
std::vector<RealPath> scan_until_settled(Masks& masks) {
  constexpr int kWholeScansWanted = 4;
  constexpr int kLeastScans = 10;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(3);
  int whole_scans = 0;
  PathSet found;
  for (int scans = 0; scans < kLeastScans || std::chrono::steady_clock::now() < deadline; ++scans) {
    const ScanResult result = masks.enforce_matches(RealPath());
    for (const Found& match : result.found) found.insert(match.path);
    const bool is_settled =
        result.motion == TreeMotion::kStill ||
        (result.motion == TreeMotion::kBusy && ++whole_scans == kWholeScansWanted);
    if (is_settled) return {found.begin(), found.end()};
  }
  throw Error("folders keep being moved or removed while sbx looks for restricted files",
              "run again when the tree is quieter, or except that folder: \"!build/\"");
}

}  // namespace

void shut_out_host_mounts(const Plan& plan, const Fd& host_mounts) {
  make_all_mounts_private();
  pollfd changed{.fd = host_mounts.get(), .events = POLLPRI};
  if (checked(poll(&changed, 1, 0), "watch the mounts") == 0) return;
  // One may have arrived since bwrap made the mounts around it read-only.
  for (const RealPath& path : mount_points_in(on_host("/proc/self/mountinfo"))) {
    const Verdict verdict = plan.access.verdict(path);
    if (!verdict.reads_host() || verdict.write()) continue;
    const Fd point = open_point(path);
    if (!point && (has_moved() || errno == EACCES)) continue;
    if (!point) throw system_error("restrict " + quote(path));
    if (is_mount_root(point)) add_attributes(point, MOUNT_ATTR_RDONLY, Depth::kOneMount);
  }
}

std::vector<RealPath> place_restrictions(const Plan& plan, const Host& host, const Setup& setup,
                                         GitCopies& copies, std::optional<Masks>& masks) {
  umask(0);
  if (setup.guard_adds_devices) add_devices(host);
  if (host.root) protect_devices();
  masks.emplace(plan, copies);

  std::vector<RealPath> missed_pins;
  for (const auto& [path, kind] : plan.pinned) {
    // Any other will be a mount point, or lies in a folder that cannot be written.
    const bool can_be_moved = kind == FileKind::kLink || plan.access.verdict(path).writes_host();
    if (can_be_moved && !masks->pin(path)) missed_pins.push_back(path);
  }
  StepTaker steps(*masks);
  for (const Mount& mount : setup.by_guard) steps.take(mount);
  // These may lie where nothing is writable, and so have no step.
  for (const auto& [path, copy] : plan.git.copies) {
    if (copy.kind == GitCopy::Kind::kReadOnlyConfig) masks->enforce(path, Loss::kWriting);
  }

  std::vector<RealPath> found;
  if (plan.scan_was_disturbed || steps.missed_any() || !missed_pins.empty()) {
    found = scan_until_settled(*masks);
    for (const RealPath& path : missed_pins) masks->pin(path);
  }
  masks->close();
  return found;
}

}  // namespace sbx::bwrap

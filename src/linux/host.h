#pragma once

#include <optional>
#include <string>

#include "base/disk.h"
#include "plan/plan.h"

namespace sbx::bwrap {

/// sbx's own folder in the sandbox. /dev is the one place that is private under every policy.
inline constexpr const char* kOwnFolder = "/dev/.sbx";
/// Where the host's devices are taken from, and masks and pins are kept. It is covered before the
/// command starts.
inline constexpr const char* kWorkFolder = "/dev/.sbx/work";

/// Who places the restrictions.
enum class Tier {
  kFull,     ///< The guard.
  kReduced,  ///< bwrap, since the guard may not mount. Nothing can put a rule back.
};

/// What this machine and its bwrap can do. The defaults describe a current one.
struct Host {
  std::string bwrap = "/usr/bin/bwrap";
  bool bind_fd = true;
  bool overlay = true;
  bool tmpfs_size = true;
  std::string too_old_version;  ///< Such as "bubblewrap 0.4.1", if it is older than 0.6.

  Tier tier = Tier::kFull;
  int landlock = 9;  ///< The ABI version, or 0.
  bool landlock_sockets = true;
  bool landlock_has_scopes = true;
  bool shared_proc = false;  ///< No fresh /proc can be mounted, and the host's may serve.
  bool has_message_queues = true;
  bool tmpfs_holds_layers = true;    ///< An overlay's writes can be kept in memory.
  bool counts_own_processes = true;  ///< A limit on processes leaves the user's others out.

  bool root = false;
  bool exempt_from_process_limit = false;
  bool terminal = true;
  std::string terminal_name;  ///< Of the terminal on stdout, below /dev; or "".
  bool in_own_job = false;  ///< The caller made sbx's process group for this job, and is not in it.

  [[nodiscard]] bool guard_mounts() const { return tier == Tier::kFull; }
  /// The first ABI's file rules would forbid every move between folders.
  [[nodiscard]] bool landlock_files() const { return landlock >= 2; }
  [[nodiscard]] bool landlock_scopes() const { return landlock_has_scopes; }
};

// What follows looks at the machine, and exists only on Linux.

/// Finds bwrap where no command could have put it, unless it is `named`.
BackendProgram find_bwrap(const std::string& named, const Anchors& anchors);

/// Fills in the fields about bwrap. A script is asked for its features only for a launch, since to
/// look at a policy must not run a program that the policy names.
void probe_bwrap(Host& host, Purpose purpose);

/// The text of a short file in /proc or /sys, or "".
std::string kernel_setting(const std::string& path);

/// The kernel refuses a fresh /proc unless some /proc here has nothing mounted over a part of it.
bool proc_is_masked();

Host probe_host(const std::string& bwrap, const Options& options, Purpose purpose);

/// Why the launcher cannot mount in a user namespace of its own, or "". It tries in a child.
std::string why_launcher_cannot_mount();

/// The paths that the host's Unix sockets are bound to now.
std::vector<RealPath> host_sockets(const Anchors& anchors);

/// The mount points that a mountinfo file of proc(5) lists.
std::vector<RealPath> mount_points_in(const std::string& mountinfo);

/// Why no sandbox can start here, if that can be told beforehand.
std::optional<Error> host_obstacle(const Host& host);

/// Why a sandbox could have no other in it, although its policy allows that.
std::optional<Error> nesting_obstacle(const Host& host);

/// A fix, with the commands that give this sbx an AppArmor profile.
std::string how_to_load_profile();

/// Whether this process is itself in a sandbox. No command can make that folder in the host's /dev,
/// and no variable takes part.
inline bool inside_sbx() { return examine(kOwnFolder).best_effort().kind == FileKind::kFolder; }

}  // namespace sbx::bwrap

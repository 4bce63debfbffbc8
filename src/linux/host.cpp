#include "linux/host.h"

#include <linux/mount.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/files.h"
#include "base/process.h"
#include "base/text.h"
#include "linux/landlock.h"
#include "linux/mount_calls.h"
#include "run/channel.h"

namespace sbx::bwrap {
namespace {

/// Makes each call that the guard mounts with.
void try_mount_calls() {
  const Fd root = require_point("/");
  const Fd copy = copy_of(root);
  add_attributes(copy, MOUNT_ATTR_RDONLY, Depth::kOneMount);
  if (!attach(copy, root, "/")) throw mount_failure("/", ENOENT);
}

/// One child makes namespaces, as bwrap would. Another joins them and mounts, as the guard would.
bool guard_can_join_and_mount() {
  const auto [own_end, child_end] = Channel::open();
  const pid_t child = checked(fork(), "start a probe");
  if (child == 0) {
    report_errors_to(child_end, [&, &channel = child_end] {
      checked(unshare(CLONE_NEWUSER | CLONE_NEWNS), "make a user namespace");
      Parcel parcel;
      parcel.add(Role::kMountNamespace, open_own_namespace("mnt"));
      channel.send_ready(parcel);
    });
    _exit(0);
  }
  waitpid(child, nullptr, 0);
  shutdown(child_end.fd(), SHUT_RDWR);
  try {
    const Fd mounts = own_end.await_ready("the probe").take(Role::kMountNamespace);
    run_in_child([&] {
      join_mount_namespace(mounts);
      try_mount_calls();
    });
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// Whether a seccomp filter or a security module may refuse what capabilities allow.
bool is_confined() {
  const std::string label = kernel_setting("/proc/self/attr/current");
  return prctl(PR_GET_SECCOMP) != 0 ||
         (!label.empty() && label.find("unconfined") == std::string::npos);
}

/// The one place where the tier is chosen. A process has every capability in a user namespace that
/// its user made, whatever confines the processes in there. So an unconfined guard lacks nothing
/// but perhaps the calls, and a confined one has to try.
Tier choose_tier(const std::string& bwrap) {
  struct stat program{};
  const bool root_makes_namespace =
      getuid() != 0 && stat(bwrap.c_str(), &program) == 0 && (program.st_mode & S_ISUID) != 0;
  // mount_setattr is the newest call that the guard needs. With no arguments it is only invalid.
  const bool has_calls = syscall(SYS_mount_setattr, -1, "", 0, nullptr, 0) != 0 && errno == EINVAL;
  if (root_makes_namespace || !has_calls) return Tier::kReduced;
  return !is_confined() || guard_can_join_and_mount() ? Tier::kFull : Tier::kReduced;
}

/// Before Linux 5.14 the limit counts all of the user's processes, the launcher among them.
bool counts_processes_by_namespace() {
  try {
    run_in_child([] {
      const rlimit two{.rlim_cur = 2, .rlim_max = 2};
      // If this process may make no namespace, bwrap still may, on a kernel far newer than that.
      if (unshare(CLONE_NEWUSER) != 0) return;
      checked(setrlimit(RLIMIT_NPROC, &two), "set a limit");
      const pid_t second = checked(fork(), "start a probe");
      if (second == 0) _exit(0);
      waitpid(second, nullptr, 0);
    });
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// The name in the host's /dev of the terminal on stdout, or "".
std::string terminal_name() {
  if (isatty(STDOUT_FILENO) != 1) return "";
  struct stat terminal{};
  checked(fstat(STDOUT_FILENO, &terminal), "examine the terminal");
  std::vector<std::string> names;
  const std::string opened_as = read_link("/proc/self/fd/1").best_effort();
  if (opened_as.starts_with("/dev/")) names.push_back(opened_as.substr(std::strlen("/dev/")));
  // In a container or a sandbox, the name that it was opened by may be another terminal's.
  names.emplace_back("console");
  for (const std::string& name : names) {
    const FileStatus named = examine(join_path("/dev", name)).best_effort();
    if (named.device == terminal.st_dev && named.inode == terminal.st_ino) return name;
  }
  return "";
}

/// mountinfo writes a space, a tab, a line break and a backslash in octal, as in \040.
std::string without_octal_escapes(std::string text) {
  for (size_t at = text.find('\\'); at != std::string::npos; at = text.find('\\', at + 1)) {
    text.replace(at, 4, 1, static_cast<char>(std::stoi(text.substr(at + 1, 3), nullptr, 8)));
  }
  return text;
}

}  // namespace

std::string kernel_setting(const std::string& path) {
  return std::string(trim(read_start(path, 4096).best_effort()));
}

bool proc_is_masked() {
  struct statx status{};
  if (statx(AT_FDCWD, "/proc/sys", 0, 0, &status) != 0 ||
      (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) == 0) {
    return false;
  }
  if (inside_sbx()) return true;
  for (const std::string& line :
       split(read_file("/proc/self/mountinfo", 64 << 20).best_effort(), "\n")) {
    const std::vector<std::string> fields = split(line, " ");
    if (line.find(" - proc ") != std::string::npos && fields[3] == "/" && fields[4] != "/proc") {
      return false;
    }
  }
  return true;
}

Host probe_host(const std::string& bwrap, const Options& options, Purpose purpose) {
  Host host{.bwrap = bwrap, .tier = choose_tier(bwrap)};
  probe_bwrap(host, purpose);
  host.landlock = landlock_abi();
  host.landlock_sockets = landlock_governs_sockets();
  host.root = getuid() == 0;
  host.landlock_has_scopes = landlock_has_scopes();
  host.has_message_queues = examine("/proc/sys/fs/mqueue").is_found();
  host.shared_proc =
      (host.root && inside_sbx()) || (is_on(options.shared_proc) && proc_is_masked());
  if (options.limits.contains(Limit::kProcesses))
    host.counts_own_processes = counts_processes_by_namespace();
  if (host.root) {
    const std::vector<std::string> map = split(kernel_setting("/proc/self/uid_map"), " \n");
    host.exempt_from_process_limit = map.size() < 2 || map[1] == "0";
  }
  host.terminal = static_cast<bool>(Fd(open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC)));
  host.terminal_name = terminal_name();
  // In a pipeline, the first program leads the group.
  const bool shell_made_group = getsid(getppid()) == getsid(0) && getpgid(getppid()) != getpgrp();
  host.in_own_job = getpgrp() == getpid() || (getppid() != 0 && shell_made_group);
  return host;
}

std::string why_launcher_cannot_mount() {
  try {
    run_in_child([] {
      enter_user_namespace(CLONE_NEWNS);
      try_mount_calls();
    });
    return "";
  } catch (const Error& error) {
    return "sbx cannot mount here, which takes Linux 5.12, and on Ubuntu an AppArmor profile, "
           "which `sbx doctor` prints (" +
           error.message + ")";
  }
}

std::vector<RealPath> mount_points_in(const std::string& mountinfo) {
  constexpr size_t kField = 4;
  std::vector<RealPath> points;
  for (const std::string& line : split(read_file(mountinfo, 64 << 20).required(), "\n")) {
    points.push_back(RealPath::vouched(without_octal_escapes(split(line, " ").at(kField))));
  }
  return points;
}

}  // namespace sbx::bwrap

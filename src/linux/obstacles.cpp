// What keeps a sandbox from starting on this host, and how to mend that.

#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/subprocess.h"
#include "base/text.h"
#include "linux/host.h"

namespace sbx::bwrap {
namespace {

bool has_apparmor_profile() {
  const std::string label = kernel_setting("/proc/self/attr/current");
  if (!label.empty() && label != "unconfined") return true;
  const std::vector<std::string> names = list_folder("/etc/apparmor.d").best_effort();
  return std::any_of(names.begin(), names.end(), [](const std::string& name) {
    return name.find("bwrap") != std::string::npos || name.find("bubblewrap") != std::string::npos;
  });
}

/// Where AppArmor keeps user namespaces from programs that have no profile, and none is in sight.
/// Only bwrap itself can tell, and to ask it on every launch would be slow.
bool apparmor_stops_bwrap(const Host& host) {
  if (host.root ||
      kernel_setting("/proc/sys/kernel/apparmor_restrict_unprivileged_userns") != "1" ||
      has_apparmor_profile()) {
    return false;
  }
  return !run_program(
              {host.bwrap, "--unshare-user", "--ro-bind", "/", "/", "--", host.bwrap, "--version"})
              .succeeded;
}

}  // namespace

std::string how_to_load_profile() {
  // These are the rules of packaging/apparmor-profile.
  const std::string profile =
      "abi <abi/4.0>, profile sbx-local " + string_literal(escape_pattern(own_executable())) +
      " flags=(attach_disconnected,mediate_deleted) { capability, network, unix, dbus, signal, "
      "ptrace, "
      "mqueue, io_uring, userns, mount, umount, pivot_root, /{,**} rwlkmix, }";
  const std::string file = "/etc/apparmor.d/sbx-local";
  return "install sbx's .deb, which has a profile; or load one for this sbx: echo " +
         shell_word(profile) + " | sudo tee " + file + " && sudo apparmor_parser -r " + file;
}

std::optional<Error> host_obstacle(const Host& host) {
  if (!host.too_old_version.empty()) {
    return Error(quote(host.bwrap) + " is " + host.too_old_version + ", which is too old",
                 "install bubblewrap 0.6 or later, and name it with --bwrap");
  }
  utsname system{};
  if (uname(&system) == 0 && std::string_view(system.release).ends_with("-Microsoft")) {
    return Error("WSL1 has no namespaces", "convert to WSL2: `wsl --set-version DISTRO 2`");
  }
  // With a flag that does not exist, the kernel says EINVAL. Any other answer is a filter's.
  if (unshare(CLONE_NEWUSER | 1) != 0 && errno != EINVAL) {
    if (inside_sbx()) {
      return Error("this is already an sbx sandbox, and it does not allow another inside",
                   "set nested = true under [run] in the outer policy");
    }
    return Error("a seccomp filter forbids user namespaces here, as Docker's does by default",
                 "start the container with `--security-opt seccomp=unconfined --security-opt "
                 "apparmor=unconfined --security-opt systempaths=unconfined`");
  }
  if (kernel_setting("/proc/sys/user/max_user_namespaces") == "0") {
    return Error("user namespaces are turned off", "sudo sysctl -w user.max_user_namespaces=15000");
  }
  if (getuid() != 0 && kernel_setting("/proc/sys/kernel/unprivileged_userns_clone") == "0") {
    return Error("user namespaces are only for root here",
                 "sudo sysctl -w kernel.unprivileged_userns_clone=1");
  }
  if (apparmor_stops_bwrap(host)) {
    return Error("AppArmor refuses user namespaces to programs without a profile, as on Ubuntu",
                 how_to_load_profile());
  }
  if (!host.shared_proc && proc_is_masked()) {
    return Error(
        "parts of /proc are masked, as in a container, so no fresh one can be mounted",
        "add --shared-proc, which lets the command list the container's processes; or start "
        "Docker with `--security-opt systempaths=unconfined`, or Podman with `--security-opt "
        "unmask=ALL`");
  }
  return std::nullopt;
}

std::optional<Error> nesting_obstacle(const Host& host) {
  if (kernel_setting("/sys/module/apparmor/parameters/enabled") != "Y") return std::nullopt;
  const std::vector<std::string> start{host.bwrap, "--unshare-user", "--bind", "/", "/", "--"};
  std::vector<std::string> words = start;
  words.insert(words.end(), start.begin(), start.end());
  words.insert(words.end(), {host.bwrap, "--version"});
  if (run_program(words).succeeded) return std::nullopt;
  return Error(
      "run.nested cannot work: AppArmor's profile for bwrap gives a sandbox inside another no "
      "capabilities",
      how_to_load_profile());
}

}  // namespace sbx::bwrap

#pragma once

#include <functional>

#include "linux/bwrap/setup.h"
#include "linux/stage.h"

// The launcher's last steps, from a plan to the exec of bwrap.
namespace sbx::bwrap {

/// set_up, with the steps that depend on this machine's files.
Setup set_up_here(const Plan& plan, const Host& host, Purpose purpose);

/// A mount covers one name. Where a server behind the file system ignores case and the kernel does
/// not know it, `.ENV` opens `.env` past its mask. Throws if that would undo a rule of the plan.
void refuse_second_spellings(const Plan& plan);

/// A read-only descriptor can be reopened for writing through /proc/self/fd, on the host's mount.
/// Landlock stops that outside the writable folders. So each of `kept` that reads a restricted file
/// inside one is replaced by a descriptor through which that file cannot be changed.
void replace_restricted_inputs(const Plan& plan, const std::vector<int>& kept);

/// The plan's limits, with room for sbx's own processes.
std::vector<ResourceLimit> limits_inside(const Plan& plan, const Setup& setup);

/// A file that holds `text` and has no name, ready to be read from its start.
Fd memory_file(std::string_view text);

/// The descriptors through which bwrap and the stage reach the guard.
struct GuardLink {
  int channel = -1;  ///< The stage's.
  int status = -1;   ///< bwrap writes the id of PID 1 here, and later the exit status.
  int mounted = -1;  ///< bwrap reads a byte from it once it has made its mounts.
};

struct Launch {
  std::vector<int> kept_descriptors;  ///< Those that the command inherits.
  SignalState callers_signals;
  std::vector<std::string> scope;  ///< From scope_prefix.
  GuardLink guard;
  std::function<void()> start_guard;  ///< The last step before the exec.
};

/// Replaces this process with bwrap.
[[noreturn]] void exec_bwrap(const Plan& plan, const Host& host, const Setup& setup,
                             const Launch& launch);

}  // namespace sbx::bwrap

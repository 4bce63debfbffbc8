#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "base/fd.h"

// Locks that mark a folder of the store as in use. Each is an flock on a file in that folder, and
// lasts as long as any copy of its read-only descriptor. A run passes a copy to the sandbox's PID
// 1, so the lock ends with the sandbox, even after a crash.
namespace sbx {

enum class Sharing { kShared, kExclusive };

/// Makes the folder and the file if need be, even while another process removes them. Returns none
/// if someone else has the lock.
Fd try_lock(const std::string& file, Sharing sharing);

/// As try_lock, but waits a few seconds: a run's lock is released just after its caller sees it
/// exit.
Fd lock_with_timeout(const std::string& file, Sharing sharing);

/// An exclusive lock that records its owner's PID. Fails at once if the last owner is alive.
Fd lock_as_owner(const std::string& file);

/// The process that last called lock_as_owner with success, if it lives.
std::optional<pid_t> live_owner(const std::string& file);

/// Whether lock_as_owner would fail. Changes nothing.
bool is_owned(const std::string& file);

}  // namespace sbx

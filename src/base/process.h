#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <functional>
#include <initializer_list>
#include <string>

#include "base/fd.h"

// Linux's calls on processes and their namespaces.
namespace sbx {

/// A pidfd, which names one process for good, and is readable once that has ended.
Fd open_process(pid_t process);

/// Returns once the signal is sent or the process has gone, or after many failures.
void send_signal(const Fd& process, int number);

/// Whether it has ended, and its parent has taken its status.
bool is_collected(const Fd& process);

/// Waits for no longer than `timeout`.
bool has_ended(const Fd& process, std::chrono::milliseconds timeout = {});
void await_end_of(const Fd& process);

/// Returns the set of those signals.
sigset_t block_signals(std::initializer_list<int> numbers);
/// Blocks them, and returns a descriptor from which they can be read without waiting.
Fd signals_as_file(std::initializer_list<int> numbers);

struct PipeEnds {
  Fd reader;
  Fd writer;
};

/// Both ends are closed on exec.
PipeEnds open_pipe();

/// A descriptor that is readable once `delay` has passed.
Fd open_timer(std::chrono::milliseconds delay);

/// Gives back the freed heap, and unmaps the executable's read-only pages until they are used
/// again.
void release_unused_memory();

/// Runs `work` in a child, and throws if it threw.
void run_in_child(const std::function<void()>& work);

// A user has every capability in a user namespace that they made, but those reach only that user's
// own files.

/// Enters a new user namespace as the same user, with every capability in it. `more` are flags for
/// further namespaces to make.
void enter_user_namespace(int more);

/// Gives up the capabilities that enter_user_namespace gave. Root keeps them, as it had them.
void give_up_private_capabilities();

/// `kind` is a name in /proc/self/ns.
Fd open_own_namespace(const std::string& kind);

/// Joins `mount_namespace`, and with every capability the user namespace that owns it.
void join_mount_namespace(const Fd& mount_namespace);

}  // namespace sbx

#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/fd.h"
#include "run/limits.h"

namespace sbx::bwrap {

/// The guard's hold on bwrap's PID 1, with which every process in the sandbox ends.
///
/// Without Landlock the command can reach into PID 1, so PID 1 must have nothing that the command
/// lacks. It has the same mounts, filter and limits, no capability, and no descriptor of sbx's.
class Init {
 public:
  explicit Init(pid_t pid);

  [[nodiscard]] const Fd& process() const { return process_; }
  /// Leads the guard to the sandbox's files, even in the reduced tier.
  [[nodiscard]] std::string root() const { return folder_ + "/root"; }

  /// `kind` is a name in /proc/PID/ns.
  [[nodiscard]] Fd open_namespace(const std::string& kind) const;

  /// PID 1 closes its descriptors, loads its filter and ties its life to the monitor's only after
  /// it has forked the stage. Returns once it has.
  void await_start() const;

  void apply_limits(const std::vector<ResourceLimit>& limits) const;

  /// For a PID 1 that does not die with the monitor. No signal that the kernel sends at a death can
  /// reach it then, so a child waits to send one.
  void die_with_this_process() const;

  [[nodiscard]] bool has_child_in(pid_t process_group) const;

  /// Ends what the command has left running, so that PID 1 reports the command's status and exits
  /// by itself. Returns that status, if it can be told.
  [[nodiscard]] std::optional<int> end_after_command(const Fd& command) const;

  /// Returns once every process in the sandbox has ended.
  void kill_all() const;

 private:
  [[nodiscard]] std::vector<std::string> children() const;

  pid_t pid_;
  std::string folder_;  ///< In /proc.
  Fd process_;
};

/// A socket, as /proc shows it for each process that has inherited it.
struct InheritedSocket {
  static InheritedSocket of(int fd);

  int number = -1;
  std::string link;
};

/// For a PID 1 that bwrap was killed too early to name.
void kill_holders_of(const InheritedSocket& file);

}  // namespace sbx::bwrap

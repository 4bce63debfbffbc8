#pragma once

#include <sys/types.h>

#include <optional>

#include "base/process.h"

namespace sbx::bwrap {

/// The guard's hold on the process that the caller started, which becomes bwrap's monitor.
///
/// The monitor writes the command's exit status to a pipe before it exits. The guard keeps that
/// pipe full, so the caller's wait returns only once the guard has ended the run and emptied it.
///
/// As the monitor's tracer, the guard also sees its signals before they act. It can then forward
/// them, let the monitor die of Ctrl-C, and hold the caller's wait even if the monitor is killed.
class Monitor {
 public:
  Monitor(pid_t pid, const Fd& process, PipeEnds& status)
      : pid_(pid), process_(process), status_(status) {}

  [[nodiscard]] const Fd& process() const { return process_; }

  /// Returns the id of the sandbox's PID 1. Throws if bwrap ends first.
  pid_t await_init();

  /// False if ptrace cannot be had; errno then says why. Signals go to `forward_to`, if it is set.
  bool trace(bool has_terminal, const Fd* forward_to);

  /// From now on the monitor cannot exit before `let_go`, and is killed if this process dies.
  void tie_to_this_process();

  /// Deals with what the traced monitor has stopped for. SIGCHLD tells when.
  void serve();

  bool saw_ctrl_c();

  /// Returns once the monitor has ended. `status` is the command's, if it is known, and `signals`
  /// is readable at SIGCHLD.
  void let_go(std::optional<int> status, const Fd& signals);

 private:
  void resume(int status);
  /// Returns the signal to deliver to the monitor, or 0.
  int sort_signal(int number);

  pid_t pid_;
  const Fd& process_;
  PipeEnds& status_;
  PipeEnds tie_;
  bool is_traced_ = false;
  const Fd* forward_to_ = nullptr;
  bool holds_ctrl_c_back_ = false;
  bool has_ctrl_c_blocked_ = false;
  bool saw_ctrl_c_ = false;
  bool dies_of_ctrl_c_ = false;
};

/// Hears Ctrl-C for the guard, which stays out of the caller's job so that no kill of that job can
/// stop it from cleaning up. This is a child that joins the job, and dies of the signal.
class CtrlCListener {
 public:
  explicit CtrlCListener(pid_t job);
  CtrlCListener(const CtrlCListener&) = delete;
  ~CtrlCListener();

  /// Readable after Ctrl-C.
  [[nodiscard]] int fd() const { return process_.get(); }

 private:
  Fd process_;
};

}  // namespace sbx::bwrap

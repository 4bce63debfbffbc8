#pragma once

#include <vector>

#include "base/process.h"
#include "linux/guard/folder_events.h"
#include "linux/guard/placeholders.h"
#include "linux/launch.h"
#include "run/sidecar.h"

// The guard is the one process that places restrictions. It stays outside the sandbox's PID
// namespace, where the command can neither see it nor signal it, and joins the other namespaces
// that bwrap has made. It then watches the run, and ends it.
//
// Once it has joined, an absolute path leads to what the command sees. The guard's working folder
// stays the host's root, so a relative path leads to the host's file: see on_host.
namespace sbx::bwrap {

struct GuardRequest {
  const Plan& plan;
  const Host& host;
  const Setup& setup;
  const SidecarRequest& sidecar;
  const Fd& host_root;           ///< Opened before any draft or overlay was laid over it.
  const std::vector<Fd>& locks;  ///< On what the run uses in the store. The guard keeps them.
  FolderEvents& events;          ///< With the folders that the scan has watched.
};

/// The launcher's side of the guard. It has what the guard could not get later.
class GuardStart {
 public:
  explicit GuardStart(const GuardRequest& wanted);
  GuardStart(const GuardStart&) = delete;
  /// This runs only if the launcher has failed to become bwrap.
  ~GuardStart();

  [[nodiscard]] GuardLink link() const;

  /// Starts the guard, which takes over this process's memory at its exec. That spares a fork's
  /// copy, but the caller must do nothing else before the exec.
  void start();

  GuardRequest request;
  pid_t launcher;
  pid_t job;  ///< The caller's process group.
  bool stderr_is_terminal;
  Fd launcher_process;
  Fd host_mounts;    ///< Shows POLLPRI if the host has mounted anything since.
  PipeEnds status;   ///< bwrap reports on it.
  PipeEnds mounted;  ///< Full, until bwrap has made its mounts and reads from it.
  std::pair<Channel, Channel> stage = Channel::open();
  Placeholders placeholders;

 private:
  PipeEnds exec_ = open_pipe();  ///< Ends at the launcher's exec.
  pid_t pid_ = 0;
};

}  // namespace sbx::bwrap

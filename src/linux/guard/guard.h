#pragma once

#include <vector>

#include "linux/guard/folder_events.h"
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

/// Forks the guard. The calling process must go on to become bwrap.
GuardLink start_guard(const GuardRequest& request);

}  // namespace sbx::bwrap

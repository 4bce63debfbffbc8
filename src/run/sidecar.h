#pragma once

#include <functional>
#include <future>
#include <mutex>
#include <string>
#include <vector>

#include "plan/plan.h"
#include "proxy/proxy.h"
#include "run/channel.h"
#include "run/refusals.h"

// What sidecars share. A sidecar is a process of sbx's that stays beside the command: on Linux the
// guard and the proxy, and on macOS one process that runs the proxy and keeps the timeout.
namespace sbx {

/// Lets a process that has left the caller's streams still write a line to the caller's stderr. The
/// stream waits in a socket meanwhile, so that no stray write can reach it.
class Warnings {
 public:
  /// Call it while descriptor 2 is still the caller's.
  Warnings();

  /// From any thread. `label` is "note", "warning" or "error".
  void print(const Error& problem, const std::string& label = "warning");

  /// Lets go of the stream, whose reader may be waiting for its end.
  void close() { ends_ = {Channel(), Channel()}; }

  /// What must stay open.
  [[nodiscard]] std::vector<int> descriptors() const {
    return {ends_.first.fd(), ends_.second.fd()};
  }

 private:
  void park(Fd stream) const;

  std::mutex mutex_;
  std::pair<Channel, Channel> ends_;
};

/// Runs a proxy beside the main thread. The thread may outlast `stop`, so the process
/// must end with _exit, while the proxy and the warnings still exist.
class ProxyThread {
 public:
  ProxyThread(Proxy& proxy, Warnings& warnings);

  /// Returns once what the sandbox sent has been delivered.
  void stop();

 private:
  Proxy& proxy_;
  std::future<void> ended_;
};

/// What a run wants of the sidecar, beyond its plan.
struct SidecarRequest {
  int net_log = -1;
  /// Set for `trace`: called in the sidecar once the sandbox has ended. It can open no file.
  std::function<void(const std::vector<Refusal>&)> report;
  std::vector<int> report_fds;  ///< What `report` writes to.
  /// What the plan was made from. Its restrictions also hold in a folder that is added later.
  const Policy* policy = nullptr;
};

/// The ports of network.connect or network.listen, each once. None on the host's own network.
std::vector<std::uint16_t> forwarded_ports(const Plan& plan, const List<std::uint16_t>& entries);

/// Logs each decision to the request's --net-log, and each refusal to `refusals`.
ProxyConfig proxy_config(const Plan& plan, const SidecarRequest& request, RefusalLog& refusals,
                         Warnings& warnings);

/// What a process that serves the request must keep open.
std::vector<int> descriptors_for(const SidecarRequest& request, const Warnings& warnings);

enum class Leave { kSession, kProcessGroup };

/// Leaves the caller's job and closes every descriptor but `keep`. So this process holds none of
/// the caller's pipes, and no signal to the job ends it before it has cleaned up.
void detach_from_caller(const std::vector<int>& keep, Leave leave = Leave::kSession);

}  // namespace sbx

#pragma once

#include "plan/plan.h"
#include "proxy/proxy.h"
#include "run/live_runs.h"
#include "run/refusals.h"

namespace sbx::bwrap {

/// Throws unless the client is this user, in the PID namespace that `own_pid_namespace` names.
void require_outside_every_sandbox(const Fd& client, const RunRequest& request,
                                   const std::string& own_pid_namespace);

/// The proxy's end of `sbx allow`.
///
/// Two things keep a sandbox from it, and either is enough. Its socket is in the store, which is
/// hidden. And it answers only a process in the proxy's own PID namespace, where no command is.
class AllowServer {
 public:
  AllowServer(const Plan& plan, Fd listener, pid_t launcher);

  /// Works on the calling thread, for as long as the process lives.
  [[noreturn]] void serve(Proxy& proxy, RefusalLog& refusals);

 private:
  void add(const std::vector<std::string>& hosts, Proxy& proxy);

  const Plan& plan_;
  LiveRun state_;
  Fd listener_;
};

}  // namespace sbx::bwrap

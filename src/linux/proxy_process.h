#pragma once

#include "run/live_runs.h"
#include "run/sidecar.h"

namespace sbx::bwrap {

/// The guard's end of the proxy: the one process that reads the network. It also answers
/// `sbx allow`, and observes system calls for `trace`. All of that is input from the command, so it
/// is confined before the command starts, and can neither open, change nor remove a file.
class ProxyProcess {
 public:
  static bool is_needed(const Plan& plan, const SidecarRequest& request);

  /// Forks it. The calling process must still be in the host's namespaces.
  ProxyProcess(const Plan& plan, const SidecarRequest& request, pid_t launcher, Warnings& warnings);
  ProxyProcess(const ProxyProcess&) = delete;
  /// Kills it if it is still there, and removes the socket of `sbx allow`.
  ~ProxyProcess();

  /// First the sockets from inside, and for `trace` later the descriptor that announces the calls.
  void hand_over(const Parcel& parcel) const { channel_.send_ready(parcel); }
  /// Returns once it is confined and serves. Throws its error.
  void await_start() const { channel_.await_ready("the proxy"); }

  /// Has it deliver what the sandbox sent, and report. It ends after that.
  void finish(bool names_refused_hosts) const;

  /// Readable once it has ended.
  [[nodiscard]] int fd() const { return channel_.fd(); }

  /// Readable when the proxy wants the host's resolv.conf again, which it cannot open.
  [[nodiscard]] int questions() const { return questions_.get(); }
  /// Sends it if so, and never waits. Call it in the guard, whose working folder is the host's
  /// root.
  void answer() const;

 private:
  Channel channel_;
  Fd questions_;
  pid_t pid_ = 0;
  std::optional<RunSocket> allow_;
};

}  // namespace sbx::bwrap

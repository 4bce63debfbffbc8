#pragma once

#include <poll.h>

#include <list>
#include <vector>

#include "linux/guard/added_folder.h"
#include "linux/guard/init.h"
#include "run/live_runs.h"

namespace sbx::bwrap {

/// The guard's end of `sbx allow`, for folders and ports. The client does what takes the host's
/// namespaces, which the guard has left: it copies a folder's mounts, and forwards a port.
///
/// No sandbox can use it, for the reasons that AllowServer gives. Nor can a client stall the guard:
/// a request is read only once all of it has come, and no reply is waited on.
class Additions {
 public:
  /// Call it in the host's namespaces. Without a store for its socket, it does nothing.
  explicit Additions(GuardStart& guard);

  /// What to wait for before `serve`.
  void add_waits(std::vector<pollfd>& waits) const;

  /// Answers clients, and puts back the rules of added folders. Throws only if it cannot do the
  /// latter. In the reduced tier there are no `masks`.
  void serve(const Init& init, Masks* masks);

 private:
  void answer(const Fd& client, const Init& init, Masks* masks);
  /// These two take out of the request what the run has already.
  void check_ports(RunRequest& request) const;
  void check_folders(RunRequest& request, const Masks* masks) const;
  void add(RunRequest& request, Masks* masks);
  [[nodiscard]] LiveRun state() const;

  GuardStart& guard_;
  const Plan& plan_;
  std::optional<RunSocket> socket_;
  std::list<Fd> clients_;
  std::list<AddedFolder> folders_;
  std::vector<std::uint16_t> connect_;  ///< With those of the plan.
  std::vector<std::uint16_t> listen_;
  std::vector<std::string> added_;
};

}  // namespace sbx::bwrap

#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/environment.h"
#include "base/error.h"
#include "base/fd.h"
#include "run/channel.h"

// How `sbx allow` talks to live runs. A run has up to two sockets in the store: its proxy's, for
// hosts, and its guard's, for folders and ports. A client sends descriptors, one of them of its PID
// namespace. It then sends what to add, which may be nothing, and gets the run's state back: one
// line of JSON each. A guard starts with descriptors of its own, or with its error.
namespace sbx {

struct RefusedHost {
  std::string target;  ///< As the command gave it, so escape it to show it.
  std::string reason;
  std::string allow_entry;  ///< "" if no entry could allow it.
  size_t count = 0;
};

/// What a guard can add.
struct Addition {
  std::vector<std::string> read;  ///< Absolute paths.
  std::vector<std::uint16_t> connect;
  std::vector<std::uint16_t> listen;

  [[nodiscard]] bool has_ports() const { return !connect.empty() || !listen.empty(); }
  [[nodiscard]] bool is_empty() const { return read.empty() && !has_ports(); }
};

struct LiveRun {
  pid_t pid = 0;  ///< Of the process that its caller started.
  std::string project;
  std::vector<std::string> added;
  std::vector<RefusedHost> refused;  ///< Those that were refused most often.
  size_t more_refused = 0;

  // Only a guard tells these.
  std::string started_in;
  std::vector<std::string> words;  ///< Those after "sbx".
  Addition lacking;                ///< Of what was asked for, with its paths resolved.

  // The client fills these in. Each is "" if the run has no such socket.
  std::string proxy_socket;
  std::string guard_socket;
};

enum class Refusals { kListed, kLeftOut };

/// A run that does not answer goes into `warnings`. Removes the sockets of runs that were killed.
std::vector<LiveRun> find_live_runs(const Environment& environment, Refusals refusals,
                                    std::vector<Error>& warnings);

/// Adds all of the hosts, or throws the run's error and adds none.
void allow_in(const LiveRun& run, const std::vector<std::string>& hosts);

/// The first of two steps, which adds nothing. Returns what the run lacks of `wanted`, and gives
/// `handles` of the sandbox. Throws the guard's error.
Addition propose_addition(const LiveRun& run, const Addition& wanted, Parcel& handles);
/// The second. `trees` has a copy of the mounts at each path, by its index.
void complete_addition(const LiveRun& run, const Addition& lacking, Parcel trees);

/// A run's end of it. Its name goes with it, even after a change of namespace.
class RunSocket {
 public:
  enum class Of { kProxy, kGuard };

  /// Throws if there is no store to keep it in, as inside another sandbox.
  RunSocket(const Environment& environment, pid_t pid, Of owner);
  RunSocket(const RunSocket&) = delete;
  ~RunSocket();

  Fd listener;  ///< A guard's does not block.

 private:
  Fd folder_;
  std::string name_;
};

inline constexpr const char* kOwnPidNamespace = "/proc/self/ns/pid";

struct RunRequest {
  Fd pid_namespace;  ///< The client's, if it is honest.
  Parcel descriptors;
  std::vector<std::string> hosts;
  Refusals refusals = Refusals::kListed;
  Addition wanted;
  bool is_prepared = false;  ///< It is the second step.
};

/// Throws unless the client sends a request in time.
RunRequest receive_request(const Fd& client);
void reply_with(const Fd& client, const LiveRun& state);
void reply_with(const Fd& client, const Error& error);

}  // namespace sbx

#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/fd.h"

namespace sbx {

/// What a descriptor is for. One is never told from another by its position.
enum class Role : std::uint8_t {
  kCommand,  ///< A pidfd of the command.
  kCalls,    ///< Announces the command's system calls, for `trace`.
  kProxyListener,
  kDnsDatagrams,
  kDnsListener,
  kForwardListener,  ///< Its number is the port.
  kSeedListener,     ///< Its number is the address family; see InnerSockets.
  kSeedSocket,       ///< Likewise.
  kMount,            ///< A copy of a mount.
  kMountNamespace,
  kPidNamespace = 13,  ///< `sbx allow` sends this to runs of other versions too.
  kStream,             ///< One of the caller's.
  kNetworkNamespace,
};

/// What goes with one message: descriptors, and a number.
class Parcel {
 public:
  struct Item {
    Role role;
    int number = 0;
    Fd fd;
  };

  void add(Role role, Fd fd, int number = 0);
  /// Throws unless there is one.
  Fd take(Role role, int number = 0);
  std::vector<Item> take_all(Role role);
  [[nodiscard]] const std::vector<Item>& items() const { return items_; }

  std::uint8_t value = 0;

 private:
  std::vector<Item> items_;
};

/// Channel's "ready", on a socket that goes on to carry something else.
void send_parcel(const Fd& socket, const Parcel& parcel);
Parcel receive_parcel(const Fd& socket, const std::string& peer);

/// One end of a link between two of sbx's processes, such as the guard and the stage.
/// There are two messages, "ready" and "error". Anything else, silence included, is an
/// error too, so nothing that goes wrong in one process can let another go on.
class Channel {
 public:
  Channel() = default;
  explicit Channel(Fd socket) : socket_(std::move(socket)) {}

  /// Both ends are closed on exec.
  static std::pair<Channel, Channel> open();

  /// Descriptors that nobody receives stay open, locks and all, for as long as the other end does.
  void send_ready(const Parcel& parcel = {}) const { send_parcel(socket_, parcel); }
  /// Does nothing if the other end has gone.
  void send_error(const Error& error) const;

  /// Waits for one message. Throws the other end's error, or one that names it as `peer`.
  Parcel await_ready(const std::string& peer) const;  // NOLINT(modernize-use-nodiscard)

  [[nodiscard]] int fd() const { return socket_.get(); }
  explicit operator bool() const { return static_cast<bool>(socket_); }
  Fd release() { return std::move(socket_); }

 private:
  Fd socket_;
};

/// Runs `work`. If that throws, the error goes to the other end of `channel`, and this is false.
bool report_errors_to(const Channel& channel, const std::function<void()>& work);

}  // namespace sbx

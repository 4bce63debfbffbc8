#pragma once

#include <cstdint>
#include <vector>

#include "plan/plan.h"
#include "run/channel.h"

// The proxy runs outside the sandbox's network. A socket stays in the network namespace in which it
// was made, so the proxy is handed sockets that were made inside.
namespace sbx::bwrap {

struct ListenerPorts {
  std::vector<std::uint16_t> forwarded;  ///< Those of network.connect.
  std::uint16_t proxy = 0;               ///< 0 without an allowlist.
  std::uint16_t seed = 0;                ///< For InnerSockets. 0 without network.listen.

  [[nodiscard]] bool empty() const { return forwarded.empty() && proxy == 0 && seed == 0; }
};

ListenerPorts listener_ports(const Plan& plan);

/// Opens each on 127.0.0.1, and again on ::1 where that exists.
void add_listeners(const ListenerPorts& ports, Parcel& parcel);

/// Makes TCP sockets that belong to the sandbox's network, from outside it and with no privilege.
/// A socket from inside, the seed, is connected to a listener from inside, and both ends are
/// disconnected again. The accepted end is the new socket.
class InnerSockets {
 public:
  InnerSockets(Fd listener, Fd seed);

  /// An unconnected socket, or none.
  Fd make();

 private:
  Fd listener_;
  Fd seed_;
};

}  // namespace sbx::bwrap

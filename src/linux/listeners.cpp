#include "linux/listeners.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <cstring>

#include "base/loopback.h"
#include "plan/network.h"
#include "run/sidecar.h"

namespace sbx::bwrap {
namespace {

struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
};

void disconnect(const Fd& socket) {
  const sockaddr nowhere{.sa_family = AF_UNSPEC};
  if (connect(socket.get(), &nowhere, sizeof nowhere) != 0) return;
  int pending = 0;  // Reading the error clears it.
  socklen_t size = sizeof pending;
  getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &pending, &size);
}

}  // namespace

ListenerPorts listener_ports(const Plan& plan) {
  ListenerPorts ports{.forwarded = forwarded_ports(plan, plan.network.connect)};
  const std::uint16_t proxy_port = plan.capabilities.proxy_port;
  if (mode_of(plan.network) == NetworkMode::kAllowlist) ports.proxy = proxy_port;
  if (!forwarded_ports(plan, plan.network.listen).empty()) ports.seed = proxy_port + 1;
  return ports;
}

void add_listeners(const ListenerPorts& ports, Parcel& parcel) {
  if (ports.empty()) return;
  for (const int family : {AF_INET, AF_INET6}) {
    if (family == AF_INET6 && !listen_on_loopback(0, family)) break;
    for (const std::uint16_t port : ports.forwarded) {
      parcel.add(Role::kForwardListener, listen_on_loopback(port, family), port);
    }
    if (ports.proxy != 0) parcel.add(Role::kProxyListener, listen_on_loopback(ports.proxy, family));
    if (ports.seed != 0) {
      parcel.add(Role::kSeedListener, listen_on_loopback(ports.seed, family), family);
      parcel.add(Role::kSeedSocket, tcp_socket(family), family);
    }
  }
}

InnerSockets::InnerSockets(Fd listener, Fd seed)
    : listener_(std::move(listener)), seed_(std::move(seed)) {
  for (const Fd* socket : {&listener_, &seed_}) fcntl(socket->get(), F_SETFL, O_NONBLOCK);
}

Fd InnerSockets::make() {
  constexpr int kTimeoutMs = 1000;
  SocketAddress target;
  SocketAddress own;
  getsockname(listener_.get(), target.get(), &target.size);
  if (connect(seed_.get(), target.get(), target.size) != 0 && errno != EINPROGRESS) return {};
  getsockname(seed_.get(), own.get(), &own.size);
  Fd fresh;
  for (pollfd ready{.fd = listener_.get(), .events = POLLIN};
       !fresh && poll(&ready, 1, kTimeoutMs) > 0;) {
    SocketAddress peer;
    fresh = Fd(accept4(listener_.get(), peer.get(), &peer.size, SOCK_CLOEXEC));
    if (!fresh) break;
    // The command can reach the listener too.
    if (std::memcmp(&peer.storage, &own.storage, own.size) != 0) fresh.reset();
  }
  disconnect(seed_);
  if (fresh) disconnect(fresh);
  return fresh;
}

}  // namespace sbx::bwrap

#include "base/loopback.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <string>

#include "base/error.h"

namespace sbx {
namespace {

union SocketAddress {
  sockaddr_in6 ipv6;
  sockaddr_in ipv4;
  sockaddr any;
};

SocketAddress loopback_address(std::uint16_t port, int family) {
  SocketAddress address{};
  if (family == AF_INET6) {
    address.ipv6.sin6_family = AF_INET6;
    address.ipv6.sin6_port = htons(port);
    address.ipv6.sin6_addr = in6addr_loopback;
  } else {
    address.ipv4.sin_family = AF_INET;
    address.ipv4.sin_port = htons(port);
    address.ipv4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  }
  return address;
}

Fd socket_or_none(int family) {
  Fd fd(socket(family, SOCK_STREAM, 0));
  if (fd) set_inherited(fd.get(), Inheritance::kClosedOnExec);
  return fd;
}

}  // namespace

Fd tcp_socket(int family) {
  Fd fd = socket_or_none(family);
  checked(fd.get(), "make a socket");
  return fd;
}

Fd listen_on_loopback(std::uint16_t port, int family) {
  const SocketAddress address = loopback_address(port, family);
  const socklen_t size = family == AF_INET6 ? sizeof address.ipv6 : sizeof address.ipv4;
  const int on = 1;
  Fd listener = socket_or_none(family);
  // Without SO_REUSEADDR, the last run's closed connections would keep the port for a minute.
  if (listener && setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
      bind(listener.get(), &address.any, size) == 0 && listen(listener.get(), SOMAXCONN) == 0) {
    return listener;
  }
  const int code = errno;
  if (family == AF_INET6 && (code == EAFNOSUPPORT || code == EADDRNOTAVAIL)) return {};
  const std::string location =
      (family == AF_INET6 ? "[::1]:" : "127.0.0.1:") + std::to_string(port);
  if (code != EADDRINUSE) throw system_error("listen on " + location, code);
  throw Error("cannot listen on " + location + ": the port is in use",
              "stop the program that uses it, or choose another port");
}

std::uint16_t port_of(int socket) {
  SocketAddress address{};
  socklen_t size = sizeof address;
  checked(getsockname(socket, &address.any, &size), "find a socket's port");
  return ntohs(address.any.sa_family == AF_INET6 ? address.ipv6.sin6_port : address.ipv4.sin_port);
}

void avoid_pacing([[maybe_unused]] int socket) {
#ifdef __linux__
  constexpr std::string_view kAlwaysAllowed = "reno";
  setsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, kAlwaysAllowed.data(), kAlwaysAllowed.size());
#endif
}

Fd connect_to_loopback(std::uint16_t port) {
  const SocketAddress address = loopback_address(port, AF_INET);
  const std::string action = "connect to 127.0.0.1:" + std::to_string(port);
  Fd fd = tcp_socket(AF_INET);
  checked(connect(fd.get(), &address.any, sizeof address.ipv4), action);
  return fd;
}

}  // namespace sbx

#pragma once

#include <sys/socket.h>

#include <cstdint>

#include "base/fd.h"

namespace sbx {

/// An unconnected TCP socket, closed on exec.
Fd tcp_socket(int family);

/// Listens on 127.0.0.1, or on ::1 for AF_INET6. Port 0 means any free one. Returns none for
/// AF_INET6 where there is no ::1, and throws on any other failure, such as a port in use.
Fd listen_on_loopback(std::uint16_t port, int family = AF_INET);

/// The local port of a bound socket.
std::uint16_t port_of(int socket);

/// For a socket that will carry only loopback traffic, before it connects or accepts. Where BBR is
/// the default, its pacing would cost more than half the speed, on a path that has no congestion.
void avoid_pacing(int socket);

/// A blocking connection to 127.0.0.1.
Fd connect_to_loopback(std::uint16_t port);

}  // namespace sbx

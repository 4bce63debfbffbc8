#pragma once

#include "proxy/relay.h"

namespace sbx {

enum class Admission { kWithinLimit, kOverLimit };

/// Serves one client of the proxy's port to the end, in whichever protocol it speaks.
Task<> run_session(Stream& client, ProxyContext shared, Admission admission);

/// Where the clients of a forwarded port go.
struct Forwarding {
  std::uint16_t port = 0;
  Proxy::SocketMaker make_socket;
  Decision decision;
  bool leads_to_host = false;  ///< If not, the server is the command's, and gets no credential.
};

/// Joins one client to the port on 127.0.0.1, or else on ::1.
Task<> run_forwarding(Stream& client, const Forwarding& forwarding, ProxyContext shared,
                      Admission admission);

}  // namespace sbx

#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/environment.h"
#include "base/fd.h"
#include "net/credential.h"
#include "policy/policy.h"

namespace sbx {

/// One answer that the policy gave to the proxy.
struct Decision {
  std::string host;  ///< If it is no valid host: the client's own bytes, so escape it to show it.
  std::uint16_t port = 0;  ///< 0 for a look-up.
  /// "http", "connect" or "socks5" through the proxy, "direct" past it, "dns" for a look-up, "tls"
  /// inside a tunnel, "credential" for a request to a credential's host, and "forward" or "listen"
  /// for a port of network.connect or network.listen.
  std::string protocol;
  bool allowed = false;
  std::string reason;
  std::string rule;         ///< The entry that decided, described, or "".
  std::string address;      ///< The address that is refused, or dialled first, or "".
  std::string allow_entry;  ///< Of a refusal: what network.allow lacks, or "" if that cannot help.
};

/// One JSON object and a newline. An empty rule, address or entry is null, and the time is in UTC.
std::string to_json_line(const Decision& decision, std::chrono::system_clock::time_point time);

class CertificateAuthority;

struct ResolverConfig {
  std::string servers;               ///< "ADDRESS:PORT,…", or "" for the system's.
  std::optional<std::string> hosts;  ///< The text of a hosts file, in place of the system's.
  /// If set, it answers in place of `servers`. It may block. A name that ends in a dot is exact.
  std::function<std::vector<Address>(const std::string& name)> ask_system;
  /// Optional. Called before each look-up, it gives the text of resolv.conf if that has changed.
  std::function<std::optional<std::string>()> changed_settings;
};

struct ProxyConfig {
  NetworkPolicy network;
  Environment host_environment;  ///< Names the host's own proxies, if it has any.
  /// If false, an upstream proxy that sbx cannot use fails each connection, not the constructor.
  bool needs_upstream = true;
  std::string secret;           ///< Unless empty, the password that every client must give.
  std::string machine_name;     ///< Normalised. Inside, it resolves to loopback.
  bool inside_sandbox = false;  ///< This proxy itself runs under another sbx.
  bool can_grow = false;        ///< `sbx allow` reaches this run, so a refusal may suggest it.

  std::vector<HeldCredential> credentials;
  std::shared_ptr<const CertificateAuthority> authority;  ///< Needed if there are credentials.
  std::vector<std::string> roots;  ///< The CA certificates for real servers, in PEM.

  std::function<void(const Decision&)> on_decision;  ///< Optional. Called from Proxy::run.
  ResolverConfig resolver;
  /// For each of: a request's head, a lookup, a dial, a TLS hello. Open streams have no timeout.
  std::chrono::milliseconds handshake_timeout = std::chrono::seconds(30);
  /// After `stop`: how long a delivery may make no progress before it is given up.
  std::chrono::milliseconds stall_timeout = std::chrono::seconds(10);
  size_t max_connections = 8192;  ///< Each needs two descriptors.
};

/// The sandbox's only way to the network. Only the constructor reads files, so the process can be
/// confined before `run`. Give it its sockets before `run`.
class Proxy {
 public:
  /// Makes an unconnected TCP socket for AF_INET or AF_INET6. It may throw, or return none.
  using SocketMaker = std::function<Fd(int family)>;

  /// Throws if the host's environment names a proxy that sbx cannot go through.
  explicit Proxy(ProxyConfig config);
  ~Proxy();

  /// Speaks HTTP, CONNECT and SOCKS5 to the clients of `listener`. A client that the kernel
  /// redirected there gets a tunnel to where it was going.
  void serve(Fd listener);

  /// LookupResult DNS queries from the policy alone: on a UDP socket, and to the clients of a
  /// listener.
  void answer_dns_datagrams(Fd bound);
  void answer_dns_streams(Fd listener);

  /// Joins each client of `listener` to `port` on 127.0.0.1, or else on ::1, in the network
  /// namespace that the sockets of `make_socket` belong to. Reports `decision` for each.
  void forward(Fd listener, std::uint16_t port, SocketMaker make_socket, Decision decision = {});

  /// The same for the host's own loopback. Requests get the value of any credential that lists that
  /// port.
  void forward_to_host(Fd listener, std::uint16_t port, Decision decision);

  /// From another thread, while `run` runs: adds to network.allow, and returns once that holds.
  void allow(const List<HostPattern>& entries);

  /// Works on the calling thread until stopped. Leaves SIGPIPE blocked in that thread.
  void run();

  /// From any thread, even before `run`: closes the listeners, and lets `run` return once all that
  /// the sandbox sent has been delivered. Idle connections and downloads are not waited for. If
  /// delivery stalls for `stall_timeout`, `run` returns too, and the connections end with a reset.
  void stop();

 private:
  class Server;
  std::unique_ptr<Server> server_;
};

}  // namespace sbx

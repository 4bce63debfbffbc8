#pragma once

#include <string>
#include <vector>

#include "proxy/handshake.h"
#include "proxy/name_resolver.h"
#include "proxy/proxy.h"
#include "proxy/stream.h"
#include "proxy/upstream.h"

namespace sbx {

struct Route {
  Stream server;
  const Upstream* upstream = nullptr;  ///< Set if `server` is a proxy that awaits a plain request.
};

/// Applies the policy. Every connection that a proxy client causes is made here: decide the name,
/// resolve it only if it is allowed, check each address, and dial an address that was checked.
class Router {
 public:
  Router(asio::io_context& context, const ProxyConfig& config);

  /// `form` says whether an upstream proxy may be sent the request itself. Throws a Rejection.
  Task<Route> reach(const Target& target, std::string protocol, Traffic traffic, Traffic form);

  /// Throws a Rejection if the policy refuses the name in a hello, sent into a tunnel to `tunnel`.
  void check_server_name(const std::string& name, const Destination& tunnel);

  /// Reports a tunnel that was closed because its hello hid its name.
  void report_unreadable_hello(const Destination& tunnel, const Rejection& refusal);

 private:
  /// What the policy made of one request.
  struct Ruling {
    Destination destination;
    std::string protocol;
    HostVerdict verdict;
    std::string address;
  };

  void report(const Ruling& ruling);
  [[noreturn]] void refuse(const Ruling& ruling);
  Ruling admit(const Target& target, const std::string& protocol);
  std::vector<Address> admit_addresses(Ruling ruling, const Answer& answer);
  void admit_name(const Ruling& ruling, const Answer& answer);

  Task<Answer> look_up(const Destination& place, NameResolver::Match match, Duration patience);
  Task<Stream> dial(std::vector<Address> addresses, const Destination& place);
  Task<Stream> dial_upstream(const Upstream& upstream);
  Task<Stream> tunnel_through(const Upstream& upstream, Destination destination);

  asio::io_context& context_;
  const ProxyConfig& config_;
  Upstreams upstreams_;
  NameResolver resolver_;
};

}  // namespace sbx

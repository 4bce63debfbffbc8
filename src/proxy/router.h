#pragma once

#include <string>
#include <vector>

#include "proxy/host_filter.h"
#include "proxy/name_resolver.h"
#include "proxy/stream.h"
#include "proxy/upstream.h"

namespace sbx {

struct Route {
  Destination destination;  ///< As it was decided.
  Stream server;
  const Upstream* upstream = nullptr;  ///< Set if `server` is a proxy that awaits a plain request.
  bool stays_on_loopback = false;      ///< No byte leaves this machine, or passes another proxy.
};

/// Every connection that a client causes is made here: decide the name, resolve it only if it is
/// allowed, check each address, and dial an address that was checked.
class Router {
 public:
  Router(asio::io_context& context, const ProxyConfig& config, const HostsFile& hosts,
         HostFilter& filter);

  /// `form` says whether an upstream proxy may be sent the request itself. Throws a RequestError.
  Task<Route> reach(const Target& target, std::string protocol, Traffic traffic, Traffic form);

 private:
  Task<LookupResult> look_up(const Destination& server, NameResolver::Match match,
                             Duration timeout);
  Task<Route> dial(std::vector<Address> addresses, const Destination& destination);
  Task<Stream> dial_upstream(const Upstream& upstream, const Attempt& attempt);
  Task<Stream> tunnel_through(const Upstream& upstream, const Attempt& attempt,
                              Destination destination);

  asio::io_context& context_;
  const ProxyConfig& config_;
  HostFilter& filter_;
  Upstreams upstreams_;
  std::optional<Error> unusable_upstream_;
  NameResolver resolver_;
};

}  // namespace sbx

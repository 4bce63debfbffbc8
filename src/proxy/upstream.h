#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/environment.h"
#include "net/host.h"

namespace sbx {

/// An HTTP proxy to go through.
struct Upstream {
  Destination server;
  std::string authorization;  ///< The value for Proxy-Authorization, or "".
};

/// For the user: why the host's proxy, which answered with `status`, did not serve a request.
std::string upstream_refusal(unsigned status);

enum class Traffic { kPlainHttp, kTunnel };

/// The proxy that http_proxy or https_proxy names, else all_proxy; lower case goes before upper. If
/// all_proxy is of a kind that sbx cannot use, the other of the first two is used. Throws if sbx
/// cannot use the result. The error never quotes the URL, which may hold a password.
std::optional<Upstream> find_upstream(const Environment& environment, Traffic traffic);

/// The host's own proxies, and the destinations that go around them.
class Upstreams {
 public:
  explicit Upstreams(const Environment& environment);

  /// Null for a direct connection. Loopback is always direct: a proxy's is not this machine's.
  [[nodiscard]] const Upstream* choose(const Destination& destination, Traffic traffic) const;

 private:
  std::optional<Upstream> plain_;
  std::optional<Upstream> tunnel_;
  std::vector<HostPattern> direct_;
};

}  // namespace sbx

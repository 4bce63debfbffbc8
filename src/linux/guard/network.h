#pragma once

#include "plan/plan.h"
#include "run/channel.h"

// Direct connections: how a program that ignores the proxy variables reaches an allowed host. It
// asks the proxy for names, and its connections are redirected to the proxy's port.
namespace sbx::bwrap {

/// Joins the sandbox's network, and adds the sockets that the proxy is to serve to `for_proxy`. If
/// the kernel cannot redirect connections, the proxy variables are the only way out. Returns a
/// socket that is slow to close, or none.
Fd set_up_network(const Plan& plan, const Fd& network_namespace, Parcel& for_proxy,
                  std::vector<Error>& hints_if_failed);

/// Why, under an allowlist, programs that ignore the proxy variables cannot connect on this host,
/// or "". It tries the set-up in a child, so it is for `explain` and `doctor`.
std::string why_no_direct_connections(const Plan& plan);

}  // namespace sbx::bwrap

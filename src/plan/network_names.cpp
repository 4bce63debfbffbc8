#include "plan/network_names.h"

#include "net/host.h"
#include "plan/network.h"

namespace sbx {
namespace {

/// Any other line would lead an allowed name past its stand-in. The sidecar answers for those that
/// the host has on loopback.
std::string hosts_with_only_localhost() {
  std::string text;
  for (const Address& address : HostsFile::of_system().addresses_of("localhost")) {
    text += to_string(address) + " localhost\n";
  }
  return text;
}

/// With no search domain, as for the proxy. Resolvers take one from the machine's name unless told
/// not to. They are told only if it has one, since glibc then asks twice for a name that is
/// refused.
std::string resolver_settings() {
  const bool name_has_domain = machine_name().find('.') != std::string::npos;
  return std::string("nameserver 127.0.0.1\n") + (name_has_domain ? "search .\n" : "");
}

/// A file that a rule closes stays closed. Resolvers then ask 127.0.0.1 by themselves.
void replace_resolver_file(Planner& planner, const std::string& name, std::string text) {
  Plan& plan = planner.plan;
  const RealPath path = planner.disk.resolve("/etc").path.child(name);
  const Resolved target = planner.disk.resolve(path);
  const bool exists = target.kind == FileKind::kFile || !target.links.empty();
  const bool is_open =
      plan.access.verdict(path).reads_host() && plan.access.verdict(target.path).read();
  if (!exists || !is_open) return;
  plan.network_plan.resolver_files.push_back(
      {.own = planner.provide_file(name, {.text = std::move(text)}), .replaced = path});
}

}  // namespace

void plan_direct_connections(Planner& planner) {
  Plan& plan = planner.plan;
  if (mode_of(plan.network) != NetworkMode::kAllowlist) return;
  if (!plan.capabilities.redirects_connections || forwards_port(plan.network, kDnsPort)) return;
  plan.network_plan.direct_connections = true;
  replace_resolver_file(planner, "hosts", hosts_with_only_localhost());
  replace_resolver_file(planner, "resolv.conf", resolver_settings());
}

}  // namespace sbx

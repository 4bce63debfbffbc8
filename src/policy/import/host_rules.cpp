#include "policy/import/host_rules.h"

#include "base/text.h"
#include "net/host.h"
#include "policy/quantity.h"
#include "policy/toml_text.h"

namespace sbx {
namespace {

bool domain_covers(const std::string& pattern, const std::string& host) {
  return pattern == host || (pattern.starts_with("*.") && host.ends_with(pattern.substr(1)));
}

}  // namespace

ImportedHosts::Domain ImportedHosts::parse_domain(const std::string& text) {
  const std::string domain = lowercase(text);
  if (parse_host_pattern(domain).ports != HostPattern::Ports::kUnstated) {
    const size_t colon = domain.rfind(':');
    return {.host = domain.substr(0, colon), .port = domain.substr(colon + 1)};
  }
  const bool is_bare_ipv6 = !domain.starts_with('[') && domain.find(':') != std::string::npos;
  return {.host = is_bare_ipv6 ? "[" + domain + "]" : domain, .port = "*"};
}

void ImportedHosts::allow(const std::string& domain) { allowed_.push_back(parse_domain(domain)); }

void ImportedHosts::deny(const std::string& domain) {
  if (domain == "*") {
    denies_all_ = true;
  } else if (domain.starts_with("*:")) {
    denied_ports_.push_back(std::to_string(parse_count(domain.substr(2), 1, UINT16_MAX)));
  } else {
    denied_.push_back(parse_domain(domain));
  }
}

std::vector<std::string> ImportedHosts::for_credential(
    const std::vector<std::string>& domains) const {
  std::vector<std::string> hosts;
  if (denies_all_) return hosts;
  for (const Domain& allowed : allowed_) {
    // Of all ports, only the web's carry requests that a key could be placed in.
    const std::string port = allowed.port == "*" ? "" : ":" + allowed.port;
    if (domains.empty()) hosts.push_back(allowed.host + port);
    for (const std::string& domain : domains) {
      const std::string wanted = parse_domain(domain).host;
      if (domain_covers(allowed.host, wanted)) {
        hosts.push_back(wanted + port);
      } else if (domain_covers(wanted, allowed.host)) {
        hosts.push_back(allowed.host + port);
      }
    }
  }
  return hosts;
}

void ImportedHosts::write_to(Value& policy) const {
  Value& network = member_of(policy, "network", Value::Type::kTable);
  const bool is_open = !denies_all_ && !allowed_.empty();
  if (!is_open && (closes_ || denies_all_)) set_string(network, "mode", "none");
  if (is_open) {
    set_string(network, "mode", "allowlist");
    for (const Domain& domain : allowed_)
      append_string(network, "allow", domain.host + ":" + domain.port);
  }
  for (const Domain& domain : denied_)
    append_string(network, "deny", domain.host + ":" + domain.port);
  for (const std::string& port : denied_ports_) {
    // The names are refused before any look-up. The ranges cover hosts that are allowed later.
    for (const Domain& domain : allowed_) append_string(network, "deny", domain.host + ":" + port);
    append_string(network, "deny", "0.0.0.0/0:" + port);
    append_string(network, "deny", "[::/0]:" + port);
  }
}

}  // namespace sbx

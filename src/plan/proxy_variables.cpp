#include "base/text.h"
#include "net/credential.h"
#include "net/host.h"
#include "plan/network.h"
#include "plan/process.h"

namespace sbx {
namespace {

/// The sandbox's own loopback. The host's NO_PROXY is for the proxy to honour, not the command.
constexpr const char* kDirectHosts = "localhost,127.0.0.1,::1,0.0.0.0";

/// Takes lower case. Tools add prefixes of their own, as in YARN_HTTPS_PROXY.
bool names_a_proxy(const std::string& name) {
  for (const char* ending : {"http_proxy", "https_proxy", "all_proxy", "ftp_proxy", "grpc_proxy"}) {
    if (name.ends_with(ending)) return true;
  }
  return name == "npm_config_proxy" || name == "pip_proxy" || name == "yarn_proxy";
}

bool names_direct_hosts(const std::string& name) {
  return name == "no_proxy" || name.ends_with("_no_proxy") || name == "npm_config_noproxy";
}

std::string git_ssh_command(const std::string& path_of_sbx, const Environment& existing) {
  std::string ssh = value_of(existing, "GIT_SSH_COMMAND");
  if (trim(ssh).empty()) {
    const std::string program = value_of(existing, "GIT_SSH");
    ssh = program.empty() ? "ssh" : shell_word(program);
  }
  if (lowercase(ssh).find("plink") != std::string::npos) return ssh;  // It has no -o.
  // Git's shell reads this first, then ssh expands each %, then ssh's shell reads it.
  std::string sbx;
  for (const char letter : shell_word(path_of_sbx)) sbx.append(letter == '%' ? 2 : 1, letter);
  return ssh + " -o ProxyCommand=" + shell_word(sbx + " --connect %h %p");
}

/// These two ignore the usual variables, so without direct connections they need their own.
void add_java_and_yarn(const Capabilities& host, const Environment& existing,
                       Environment& variables) {
  variables["YARN_HTTP_PROXY"] = variables["YARN_HTTPS_PROXY"] = variables.at("HTTP_PROXY");
  std::string options = value_of(existing, "JAVA_TOOL_OPTIONS");
  for (const std::string property : {" -Dhttp.proxy", " -Dhttps.proxy"}) {
    options += property + "Host=127.0.0.1";
    options += property + "Port=" + std::to_string(host.proxy_port);
    if (host.proxy_secret.empty()) continue;
    options += property + "User=" + kProxyUser;
    options += property + "Password=" + host.proxy_secret;
  }
  // Seatbelt's localhost does not cover the form in which the JVM dials it over IPv6.
  if (!host.own_loopback) options += " -Djava.net.preferIPv4Stack=true";
  // The JDK sends no password for a tunnel unless told to, and Maven reads none of the above.
  options += " -Djdk.http.auth.tunneling.disabledSchemes=";
  options += " -Daether.connector.http.useSystemProperties=true";
  variables["JAVA_TOOL_OPTIONS"] = trim(options);
}

/// What env.set wrote stands, and goes for the other case of its name too, since clients differ in
/// which they prefer. No variable can open more than the allowlist does.
void honour_set_variables(const ProcessPhase& phase, Environment& variables) {
  for (const std::string& written : phase.set_variables) {
    const bool is_only_added_to = written == "GIT_SSH_COMMAND" || written == "JAVA_TOOL_OPTIONS";
    if (is_only_added_to) continue;
    variables.erase(written);
    for (auto& [name, value] : variables) {
      if (lowercase(name) == lowercase(written)) value = phase.environment.at(written);
    }
  }
}

/// The proxy must answer every other look-up, with an address that leads to the proxy.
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
void replace_resolver_file(ProcessPhase& phase, const std::string& name, std::string text) {
  const RealPath path = phase.disk.resolve("/etc").path.child(name);
  const Resolved target = phase.disk.resolve(path);
  const bool exists = target.kind == FileKind::kFile || !target.links.empty();
  const bool is_open =
      phase.access.verdict(path).reads_host() && phase.access.verdict(target.path).read();
  if (!exists || !is_open) return;
  phase.network_plan.resolver_files.push_back(
      {.own = phase.provide_file(name, {.text = std::move(text)}), .replaced = path});
}

/// Programs that ignore the proxy variables are redirected, which needs their look-ups too.
void plan_direct_connections(ProcessPhase& phase) {
  if (!phase.capabilities.redirects_connections || forwards_port(phase.grants.network, kDnsPort))
    return;
  phase.network_plan.direct_connections = true;
  replace_resolver_file(phase, "hosts", hosts_with_only_localhost());
  replace_resolver_file(phase, "resolv.conf", resolver_settings());
}

}  // namespace

Environment proxy_variables(std::uint16_t port, const std::string& secret,
                            const std::string& path_of_sbx, const Environment& existing) {
  const std::string user = secret.empty() ? "" : kProxyUser + (":" + percent_encode(secret)) + "@";
  const std::string url = "http://" + user + "127.0.0.1:" + std::to_string(port);
  Environment variables{{"NO_PROXY", kDirectHosts},
                        {"no_proxy", kDirectHosts},
                        {"NODE_USE_ENV_PROXY", "1"},
                        {"GIT_SSH_COMMAND", git_ssh_command(path_of_sbx, existing)}};
  // ALL_PROXY is http: too, since some clients fail at start-up on a socks5: URL they do not need.
  for (const char* name : {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}) {
    variables[name] = variables[lowercase(name)] = url;
  }
  for (const auto& [name, value] : existing) {
    if (names_a_proxy(lowercase(name))) variables[name] = url;
    if (names_direct_hosts(lowercase(name))) variables[name] = kDirectHosts;
  }
  return variables;
}

void direct_to_proxy(ProcessPhase& phase) {
  if (mode_of(phase.grants.network) != NetworkMode::kAllowlist) return;
  plan_direct_connections(phase);
  const Capabilities& host = phase.capabilities;
  Environment variables =
      proxy_variables(host.proxy_port, host.proxy_secret, phase.sbx, phase.environment);
  if (!phase.network_plan.direct_connections) add_java_and_yarn(host, phase.environment, variables);
  honour_set_variables(phase, variables);
  for (const auto& [name, value] : variables) phase.set_variable(name, value);
}

}  // namespace sbx

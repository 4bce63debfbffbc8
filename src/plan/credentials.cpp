// [credentials]: the proxy gets each value, and the command gets a placeholder.

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>

#include "base/text.h"
#include "net/certificates.h"
#include "plan/network.h"
#include "plan/process.h"
#include "policy/load.h"

namespace sbx {
namespace {

/// It must fit in the head of a request.
constexpr size_t kLargestValue = 16 << 10;

/// Denies the file, even if it is missing: a command must not choose the next run's value either.
void deny_source_file(GrantPhase& phase, const PathEntry& file) {
  phase.protections.push_back({.path = phase.expand_one(file),
                               .reason = Rule::Kind::kCredential,
                               .kind = Restriction::Kind::kDeny,
                               .if_missing = Protection::IfMissing::kHold});
}

Resolved find_source_file(GrantPhase& phase, const Credential& credential) {
  Resolved file = phase.disk.resolve(phase.expand_one(*credential.file));
  if (const Link* link = phase.planted_link(file)) {
    throw Error("the link " + quote(link->path) + " leads the credential " +
                    quote(credential.name) + " to " + quote(file.path) +
                    ", and a command could have planted it",
                "if that file is meant, name it by its own path");
  }
  return file;
}

std::string value_in_file(const Resolved& file) {
  // Where the resolver finds nothing, there is another run's placeholder, or a locked folder.
  if (file.kind == FileKind::kMissing && !examine(file.path).is_unknown()) return "";
  std::string text(without_bom(read_file(file.path, kLargestValue).or_empty()));
  while (text.ends_with('\n') || text.ends_with('\r')) text.pop_back();
  return text;
}

/// No message here may quote the value.
void check_value(const Credential& credential, const std::string& source, std::string_view value) {
  const std::string subject = "the credential " + quote(credential.name);
  if (value.empty() && !credential.optional) {
    throw Error(subject + " has no value: " + source + " is missing or empty",
                "provide it; or, to go on without it, write optional = true under [credentials." +
                    credential.name + "] in a policy");
  }
  const auto is_control_byte = [](unsigned char byte) { return byte < ' ' || byte == 0x7F; };
  if (std::ranges::any_of(value, is_control_byte)) {
    throw Error(subject + " holds a line break or another control character",
                "a value goes into an HTTP header: make " + source + " one plain line");
  }
  if (value.size() > kLargestValue) {
    throw Error(subject + " is larger than 16 KiB", "a value goes into an HTTP header");
  }
}

PlannedCredential plan_credential(GrantPhase& phase, const Credential& credential) {
  PlannedCredential planned{.rule = credential.rule, .name = credential.name};
  std::string source = "$" + credential.name;
  Secret value(value_of(phase.anchors.environment, credential.name));
  if (credential.file) {
    const Resolved file = find_source_file(phase, credential);
    deny_source_file(phase, *credential.file);
    planned.file = file.path;
    source = quote(file.path);
    value = Secret(value_in_file(file));
  }
  for (PathEntry file : credential.replaced_files) {
    file.optional = true;  // It may have been replaced just because its variable is unset.
    if (phase.expand(file, Effect::kGives).plain) deny_source_file(phase, file);
  }
  // A server drops the spaces around a header, and what it then repeats must still be recognised.
  value = Secret(boost::trim_copy_if(value.reveal(), boost::is_any_of(" ")));
  check_value(credential, source, value.reveal());
  if (value.reveal().empty()) return planned;

  allow_hosts_of(credential, phase.network);
  planned.held = {.name = credential.name,
                  .placeholder = placeholder_for(credential.name, value),
                  .value = value,
                  .headers = credential.headers,
                  .requests = credential.requests};
  for (const Setting<HostPattern>& host : credential.hosts)
    planned.held->hosts.push_back(host.value);
  return planned;
}

/// Whether the proxy will put a value into some request, for which it must open TLS.
bool sends_any_value(const Grants& grants) {
  return std::ranges::any_of(grants.credentials, [](const PlannedCredential& credential) {
    return credential.held && !credential.held->hosts.empty();
  });
}

/// The user's own root certificates: those that the caller's variables name, or env.set does.
std::vector<std::string> own_root_sources(const Policy& policy, const Anchors& anchors) {
  Environment set;
  for (const EnvRule& rule : policy.env) {
    if (rule.action == EnvRule::Action::kSet) set[rule.name] = rule.value;
  }
  std::vector<std::string> sources;
  for (const Environment* variables : {&anchors.environment, &std::as_const(set)}) {
    for (const std::string& source : named_ca_sources(*variables)) {
      sources.push_back(join_path(anchors.current_folder, source));
    }
  }
  return sources;
}

/// The server of an http or https URL.
std::optional<Destination> server_of_url(std::string_view url) {
  const size_t scheme = url.find("://");
  if (scheme == std::string_view::npos) return std::nullopt;
  std::string_view server = url.substr(scheme + 3);
  server = server.substr(0, server.find_first_of("/?#"));
  return parse_host_and_port(server.substr(server.rfind('@') + 1),
                             url.starts_with("http:") ? 80 : 443);
}

/// A tool that is sent to a gateway gives it the placeholder, and is only told that its key is
/// wrong.
void warn_of_unlisted_gateway(const ProcessPhase& phase, const HeldCredential& held) {
  const auto written = std::ranges::find(phase.policy.credentials, held.name, &Credential::name);
  for (const std::string& variable : written->url_env) {
    const std::optional<Destination> server = server_of_url(value_of(phase.environment, variable));
    if (!server || held.hosts.empty() || held.lists(*server)) continue;
    const bool is_local = is_dialled_inside(server->host);
    const std::string entry = is_local ? to_string(*server) : allow_entry_for(*server);
    phase.caution("$" + variable + " names " + quote(entry) +
                      ", which does not get the credential " + quote(held.name),
                  "if it should, add --credential " + shell_word(held.name + "=" + entry) +
                      (is_local ? " --connect " + std::to_string(server->port) : ""));
  }
}

std::string text_without_values(const Grants& grants, std::string text) {
  for (const PlannedCredential& credential : grants.credentials) {
    if (credential.held) text = credential.held->without_value(std::move(text));
  }
  return text;
}

}  // namespace

void read_credentials(GrantPhase& phase) {
  for (const Credential& credential : phase.policy.credentials) {
    phase.diagnostics.attempt(credential.rule.position, [&] {
      phase.credentials.push_back(plan_credential(phase, credential));
    });
  }
  if (!sends_any_value(phase)) return;
  phase.reveal_sbx();
  // Whoever can add a root certificate can pose as the server, and be sent the value.
  for (const std::string& source : own_root_sources(phase.policy, phase.anchors)) {
    phase.protections.push_back({.path = source,
                                 .reason = Rule::Kind::kCredential,
                                 .if_missing = Protection::IfMissing::kHold});
  }
}

void hide_credentials(ProcessPhase& phase) {
  if (phase.grants.credentials.empty()) return;
  for (auto& [name, value] : phase.environment)
    value = text_without_values(phase.grants, std::move(value));
  for (const PlannedCredential& credential : phase.grants.credentials) {
    const std::string& name = credential.name;
    if (phase.set_variables.contains(name)) {
      phase.diagnostics.errors.emplace_back(
          quote(name) + " is a credential, so it holds a placeholder and env.set cannot set it",
          "remove one of the two", credential.rule.position);
    }
    if (credential.held) {
      phase.set_variable(name, credential.held->placeholder);
      warn_of_unlisted_gateway(phase, *credential.held);
    } else if (phase.environment.erase(name) > 0) {
      phase.removed_variables.push_back(name);
    }
  }
  if (!sends_any_value(phase.grants)) return;
  const RealPath file = phase.provide_file("roots.crt", {});
  for (const char* variable : kCaVariables) phase.set_variable(variable, file);
  phase.network_plan.ca_file = file;
}

std::vector<std::string> without_values(const Grants& grants, std::vector<std::string> words) {
  for (std::string& word : words) word = text_without_values(grants, std::move(word));
  return words;
}

Certificates make_certificates(const Policy& policy, const Anchors& anchors) {
  Certificates made{.authority = std::make_shared<const CertificateAuthority>(),
                    .roots = read_ca_certificates(own_root_sources(policy, anchors))};
  made.bundle = made.authority->certificate() + join(made.roots, "");
  return made;
}

void add_certificates(Plan& plan, Certificates certificates) {
  // Only a server on the host's loopback gets a value without TLS.
  const auto is_remote = [](const Setting<HostPattern>& host) {
    return !host.value.covers("localhost");
  };
  if (certificates.roots.empty() && std::ranges::any_of(plan.network.allow, is_remote)) {
    throw Error("this system has no root certificates, so no credential's host could be verified",
                "install ca-certificates, or name a file of roots in SSL_CERT_FILE");
  }
  plan.own_files.at(*plan.network_plan.ca_file).text = std::move(certificates.bundle);
  plan.network_plan.certificates = std::move(certificates);
}

}  // namespace sbx

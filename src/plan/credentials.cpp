#include "plan/credentials.h"

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>

#include "base/text.h"
#include "net/certificates.h"
#include "plan/endpoints.h"
#include "policy/credentials.h"

namespace sbx {
namespace {

/// It must fit in the head of a request.
constexpr size_t kLargestValue = 16 << 10;

/// Denies the file, even if it is missing: a command must not choose the next run's value either.
void deny_source_file(Planner& planner, const PathEntry& file) {
  planner.protections.push_back({.path = planner.expand_one(file),
                                 .reason = Rule::Kind::kCredential,
                                 .kind = Restriction::Kind::kDeny,
                                 .if_missing = Protection::IfMissing::kHold});
}

Resolved find_source_file(Planner& planner, const Credential& credential) {
  Resolved file = planner.disk.resolve(planner.expand_one(*credential.file));
  if (const Link* link = planner.planted_link(file)) {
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

PlannedCredential plan_credential(Planner& planner, const Credential& credential) {
  PlannedCredential planned{.rule = credential.rule};
  std::string source = "$" + credential.name;
  Secret value(value_of(planner.plan.anchors.environment, credential.name));
  if (credential.file) {
    const Resolved file = find_source_file(planner, credential);
    deny_source_file(planner, *credential.file);
    planned.file = file.path;
    source = quote(file.path);
    value = Secret(value_in_file(file));
  }
  for (PathEntry file : credential.replaced_files) {
    file.optional = true;  // It may have been replaced just because its variable is unset.
    if (planner.expand(file, Effect::kGives).plain) deny_source_file(planner, file);
  }
  // A server drops the spaces around a header, and what it then repeats must still be recognised.
  value = Secret(boost::trim_copy_if(value.reveal(), boost::is_any_of(" ")));
  check_value(credential, source, value.reveal());
  if (value.reveal().empty()) return planned;

  allow_hosts_of(credential, planner.plan.network);
  planned.held = {.name = credential.name,
                  .placeholder = placeholder_for(credential.name, value),
                  .value = value};
  for (const Setting<HostPattern>& host : credential.hosts)
    planned.held->hosts.push_back(host.value);
  return planned;
}

bool places_any_value(const Plan& plan) {
  return std::ranges::any_of(plan.network_plan.credentials,
                             [](const PlannedCredential& credential) {
                               return credential.held && !credential.held->hosts.empty();
                             });
}

/// The user's own roots: those that the caller's variables name, and those that env.set does.
std::vector<std::string> own_root_sources(const Planner& planner) {
  Environment set;
  for (const EnvRule& rule : planner.policy.env) {
    if (rule.action == EnvRule::Action::kSet) set[rule.name] = rule.value;
  }
  const Anchors& anchors = planner.plan.anchors;
  std::vector<std::string> sources;
  for (const Environment* variables : {&anchors.environment, &std::as_const(set)}) {
    for (const std::string& source : named_root_sources(*variables)) {
      sources.push_back(join_path(anchors.current_folder, source));
    }
  }
  return sources;
}

std::string text_without_values(const Plan& plan, std::string text) {
  for (const PlannedCredential& credential : plan.network_plan.credentials) {
    if (credential.held) text = credential.held->without_value(std::move(text));
  }
  return text;
}

void provide_roots(Planner& planner) {
  NetworkPlan& network = planner.plan.network_plan;
  std::string bundle;
  if (planner.request.purpose != Purpose::kInspect) {
    network.roots = read_roots(own_root_sources(planner));
    network.authority = planner.authority.get();
    constexpr size_t kUsualRootSize = 2048;
    bundle.reserve((network.roots.size() + 1) * kUsualRootSize);
    bundle += network.authority->certificate();
    for (const std::string& root : network.roots) bundle += root;
  }
  const RealPath file = planner.provide_file("roots.crt", {.text = std::move(bundle)});
  for (const char* variable : kRootVariables) planner.set_variable(variable, file);
}

}  // namespace

void read_credentials(Planner& planner) {
  for (const Credential& credential : planner.policy.credentials) {
    planner.diagnostics.attempt(credential.rule.position, [&] {
      planner.plan.network_plan.credentials.push_back(plan_credential(planner, credential));
    });
  }
  if (!places_any_value(planner.plan)) return;
  reveal_sbx(planner);
  if (planner.request.purpose == Purpose::kInspect) return;
  // To start OpenSSL takes about as long as the rest of the plan.
  planner.authority = std::async([] { return std::make_shared<const Authority>(); });
}

void protect_roots(Planner& planner) {
  if (!places_any_value(planner.plan)) return;
  // Whoever can add a root can pose as the server, and be sent the value.
  for (const std::string& source : own_root_sources(planner)) {
    planner.protections.push_back({.path = source,
                                   .reason = Rule::Kind::kCredential,
                                   .if_missing = Protection::IfMissing::kHold});
  }
}

void add_credentials(Planner& planner) {
  Plan& plan = planner.plan;
  if (plan.network_plan.credentials.empty()) return;
  for (auto& [name, value] : plan.environment) value = text_without_values(plan, std::move(value));
  for (const PlannedCredential& credential : plan.network_plan.credentials) {
    const std::string& name = credential.rule.entry;
    if (plan.set_variables.contains(name)) {
      planner.diagnostics.errors.emplace_back(
          quote(name) + " is a credential, so it holds a placeholder and env.set cannot set it",
          "remove one of the two", credential.rule.position);
    }
    if (credential.held) {
      planner.set_variable(name, credential.held->placeholder);
    } else if (plan.environment.erase(name) > 0) {
      plan.removed_variables.push_back(name);
    }
  }
  if (places_any_value(plan)) provide_roots(planner);
}

std::vector<std::string> without_values(const Plan& plan, std::vector<std::string> words) {
  for (std::string& word : words) word = text_without_values(plan, std::move(word));
  return words;
}

}  // namespace sbx

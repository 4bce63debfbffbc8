#include "report/policy_rules.h"

#include "base/text.h"

namespace sbx {
namespace {

void list_entry(ListedRules& rules, const PathEntry& entry) {
  ListedRule listed{.rule = &entry.rule};
  const auto add_switch = [&](const char* name, bool is_on) {
    if (is_on) listed.options.emplace_back(name);
  };
  const auto add_value = [&](const std::string& name, const std::string& value) {
    if (!value.empty()) listed.options.push_back(name + " " + value);
  };
  add_switch("optional", entry.optional && !entry.cache);
  add_switch("create", entry.create);
  add_switch("not_home", entry.not_home);
  add_switch("cache", entry.cache);
  add_switch("private", entry.is_private);
  add_switch("committed", entry.committed);
  add_switch("if_public", entry.if_public);
  add_switch("source_code", entry.source_code);
  add_switch("if_secret", entry.if_secret);
  add_switch("if_denied", entry.if_denied);
  add_value("downloads", join(entry.downloads, " "));
  add_value("if_program", entry.if_program);
  add_value("if_contains", entry.if_contains);
  for (const PathVariable& variable : entry.env) add_value("env", variable.name);
  for (const PathVariable& variable : entry.fallback_env) add_value("fallback_env", variable.name);
  for (const auto& [name, path] : entry.fallback_files) add_value("fallback_files", name);
  for (const FileEntry& file : entry.files) add_value("files", file.name);
  add_value("env_file", entry.env_file);
  add_value("registry", entry.registry);
  add_value("read_only", join(entry.read_only, " "));
  if (entry.keep_keys) add_value("keep_keys", counted(entry.keep_keys->size(), "pattern"));
  add_value("proxy_keys", join(entry.proxy_keys, " "));
  rules.push_back(std::move(listed));
}

template <typename Value>
void list_setting(ListedRules& rules, const Maybe<Value>& setting) {
  if (setting) rules.push_back({.rule = &setting->rule});
}

template <typename Value>
void list_settings(ListedRules& rules, const List<Value>& settings) {
  for (const Setting<Value>& setting : settings) rules.push_back({.rule = &setting.rule});
}

/// An entry with braces is in the policy once for each name that it stands for.
void list_once(ListedRules& rules, const Rule& rule) {
  if (rules.empty() || describe(*rules.back().rule) != describe(rule))
    rules.push_back({.rule = &rule});
}

ListedRules written_only(ListedRules rules) {
  std::erase_if(rules, [](const ListedRule& listed) { return !listed.rule->is_written(); });
  return rules;
}

}  // namespace

ListedRules path_rules(const Policy& policy) {
  ListedRules rules;
  for (const GrantEntry& grant : policy.grants) list_entry(rules, grant.path);
  for (const PathEntry& entry : policy.deny_write) list_entry(rules, entry);
  for (const PathEntry& entry : policy.deny) list_entry(rules, entry);
  for (const Setting<std::string>& name : policy.quarantine) list_once(rules, name.rule);
  const HomePolicy& home = policy.home;
  for (const auto* entries : {&home.hide, &home.show, &home.cache, &home.shared}) {
    for (const PathEntry& entry : *entries) list_entry(rules, entry);
  }
  for (const auto* names :
       {&home.installation_parts, &home.installation_marks, &home.project_marks})
    list_settings(rules, *names);
  return written_only(std::move(rules));
}

ListedRules variable_rules(const Policy& policy) {
  ListedRules rules;
  for (const EnvRule& variable : policy.env) list_once(rules, variable.rule);
  rules = written_only(std::move(rules));
  list_setting(rules, policy.inherit_env);
  list_setting(rules, policy.options.unset_secrets);
  return rules;
}

ListedRules network_rules(const Policy& policy, const Plan& plan) {
  ListedRules rules;
  // An allowlist that network.allow turned on has that entry for its rule.
  const Maybe<NetworkMode>& mode = policy.network.mode;
  if (mode && mode->rule.key == "network.mode") list_setting(rules, mode);
  list_settings(rules, plan.network.allow);
  list_settings(rules, plan.network.deny);
  list_settings(rules, plan.network.connect);
  list_settings(rules, plan.network.listen);
  for (const PathEntry& entry : policy.sockets) list_entry(rules, entry);
  return rules;
}

ListedRules limit_rules(const Policy& policy) {
  ListedRules rules;
  for (const auto& [limit, setting] : policy.options.limits) {
    rules.push_back({.rule = &setting.rule});
  }
  return rules;
}

ListedRules other_rules(const Policy& policy) {
  const Options& options = policy.options;
  ListedRules rules;
  list_setting(rules, policy.git);
  list_setting(rules, options.watch);
  list_setting(rules, options.keep_overlays);
  list_setting(rules, policy.command);
  if (policy.chdir) list_entry(rules, *policy.chdir);
  list_setting(rules, options.nested);
  list_setting(rules, options.forward_signals);
  list_setting(rules, options.die_with_parent);
  list_setting(rules, options.when_sandboxed);
  list_settings(rules, options.keep_fds);
  list_setting(rules, options.require_landlock);
  list_setting(rules, options.shared_proc);
  for (const PathEntry& entry : policy.devices) list_entry(rules, entry);
  if (policy.bwrap) list_entry(rules, *policy.bwrap);
  list_settings(rules, options.mach_services);
  list_settings(rules, options.extra_rules);
  list_setting(rules, options.profile);
  return rules;
}

}  // namespace sbx

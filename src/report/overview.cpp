#include "report/overview.h"

#include <algorithm>
#include <functional>

#include "base/json.h"
#include "base/text.h"
#include "plan/network.h"
#include "report/output.h"
#include "report/policy_rules.h"
#include "report/shown_variables.h"

namespace sbx {
namespace {

struct Branch {
  std::string path;
  size_t depth = 0;
  std::string label;  ///< The path from the branch above on.
  Verdict verdict;
};

std::string access_word(const Verdict& verdict) {
  if (verdict.deny != nullptr) return "denied";
  if (verdict.deny_write != nullptr && verdict.read()) return "read";
  switch (verdict.grant->access) {
    case Access::kRead:
      return "read";
    case Access::kWrite:
      return "write";
    case Access::kHidden:
      return "hidden";
    case Access::kScratch:
      return "scratch";
    case Access::kOverlay:
      return "overlay";
    case Access::kPrivate:
      break;
  }
  return "private";
}

bool is_kept(const Plan& plan, const RealPath& path) {
  const Grant* grant = plan.access.grant_on(path);
  return plan.store.kept_overlays.contains(path) || (grant != nullptr && grant->source);
}

std::vector<Branch> branches_of(const Plan& plan) {
  std::vector<Branch> tree;
  std::vector<size_t> open;
  for (const auto& [path, mount_point] : plan.mount_points) {
    while (!open.empty() && !is_within(path, tree[open.back()].path)) open.pop_back();
    Branch branch{
        .path = path, .depth = open.size(), .label = path, .verdict = plan.access.verdict(path)};
    if (!open.empty()) {
      const Branch& above = tree[open.back()];
      const bool has_own_grant = branch.verdict.grant->path == path && branch.verdict.grant->rule;
      if (!has_own_grant && access_word(branch.verdict) == access_word(above.verdict)) continue;
      branch.label = path.str().substr(above.path == "/" ? 1 : above.path.size() + 1);
    }
    const bool exists = mount_point.presence != MountPoint::Presence::kAbsent;
    if (exists && mount_point.kind == FileKind::kFolder && !path.is_root()) branch.label += '/';
    if (plan.held.contains(path)) branch.label += " (missing, held)";
    if (plan.to_create.contains(path)) branch.label += " (missing, to be made)";
    if (plan.replaced_files.contains(path)) branch.label += " (a copy without tokens)";
    if (const auto copy = plan.git.copies.find(path); copy != plan.git.copies.end()) {
      const bool is_writable = copy->second.kind != GitCopy::Kind::kReadOnlyConfig;
      branch.label += is_writable ? " (writes go to a copy)" : " (a copy without tokens)";
    }
    if (is_kept(plan, path)) branch.label += " (kept)";
    open.push_back(tree.size());
    tree.push_back(std::move(branch));
  }
  return tree;
}

std::string coloured_access(const Verdict& verdict, const Style& style) {
  const std::string word = padded(access_word(verdict), 9);
  if (verdict.writes_host()) return style.yellow(word);
  return verdict.read() ? style.green(word) : style.red(word);
}

using TextLines = std::vector<std::string>;

const char* network_word(const Plan& plan) {
  const NetworkMode mode = mode_of(plan.network);
  if (mode == NetworkMode::kNone) return "none";
  return mode == NetworkMode::kHost ? "host" : "allowlist";
}

const char* watch_word(const Plan& plan) {
  if (plan.watch == WatchMode::kNone) return "none";
  return plan.watch == WatchMode::kKnown ? "known" : "all";
}

std::string watch_summary(const Plan& plan) {
  if (plan.capabilities.rules_follow_names) return "not needed: rules go by name here";
  if (plan.watch == WatchMode::kNone) return "none: a file that the host replaces loses its rule";
  if (!plan.capabilities.no_watch.empty()) {
    return "the run ends if a rule is lost: " + plan.capabilities.no_watch;
  }
  if (plan.watch == WatchMode::kKnown) return "known: a rule is put back if its path is replaced";
  return "all: a rule is put back if its path is replaced, and covers later matches";
}

TextLines policy_names(const Policy& policy) {
  TextLines names;
  for (const Origin& origin : policy.origins) {
    if (origin.kind == Origin::Kind::kFlags) continue;
    if (!origin.project.empty()) continue;
    names.push_back(origin.kind == Origin::Kind::kBuiltin ? origin.builtin : origin.path);
  }
  return names;
}

TextLines restricting_files(const Policy& policy) {
  TextLines files;
  for (const Origin& origin : policy.origins) {
    if (!origin.project.empty()) files.push_back(origin.path);
  }
  return files;
}

TextLines rule_lines(const ListedRules& rules) {
  TextLines lines;
  for (const auto& [rule, options] : rules) {
    lines.push_back(describe(*rule) + (options.empty() ? "" : ", " + join(options, ", ")));
  }
  return lines;
}

json::array rules_json(const ListedRules& rules) {
  return json_array(rules, [](const ListedRule& listed) { return rule_json(listed.rule); });
}

json::array strings_json(const TextLines& lines) { return json_array(lines, std::identity()); }

/// What an exception with `committed` or `source_code` has left readable.
TextLines spared_paths(const Plan& plan) {
  std::set<std::string, PathOrder> paths;
  for (const Restriction& restriction : plan.access.restrictions()) {
    if (!restriction.only_entry) continue;
    for (const Pattern& pattern : restriction.patterns) paths.insert(pattern.base);
  }
  return {paths.begin(), paths.end()};
}

TextLines copy_lines_of(const Plan& plan) {
  TextLines lines;
  for (const auto& [file, keys] : plan.left_out_keys) {
    lines.push_back(
        file.str() + ": " +
        (keys.empty() ? "with every key" : "without " + join({keys.begin(), keys.end()}, ", ")));
  }
  return lines;
}

json::array copies_json(const Plan& plan) {
  return json_array(plan.left_out_keys, [](const auto& copy) {
    return json::object(
        {{"path", copy.first.str()}, {"left_out", json_array(copy.second, std::identity())}});
  });
}

TextLines quarantine_names(const Policy& policy) {
  TextLines names;
  for (const Setting<std::string>& entry : policy.quarantine) names.push_back(entry.value);
  return names;
}

/// As they are written, with their braces.
std::string quarantine_entries(const Policy& policy) {
  TextLines entries;
  for (const Setting<std::string>& name : policy.quarantine) {
    if (entries.empty() || entries.back() != name.rule.entry) entries.push_back(name.rule.entry);
  }
  return join(entries, " ");
}

std::string quarantine_summary(const Plan& plan) {
  if (plan.capabilities.rules_follow_names)
    return "each of these is write-protected, unless it is tracked";
  if (plan.watch == WatchMode::kNone)
    return "with watch = \"none\", a missing one of these is not covered";
  if (!plan.store.draft.empty()) return "`sbx draft diff` lists changes to these first";
  return "a new one of these is renamed at the end of the run, and a changed one is named";
}

TextLines network_lines_of(const Policy& policy, const Plan& plan) {
  TextLines lines = rule_lines(network_rules(policy, plan));
  if (mode_of(plan.network) != NetworkMode::kAllowlist) return lines;
  lines.emplace_back(plan.network_plan.direct_connections
                         ? "programs that ignore the proxy variables: reach allowed hosts too, "
                           "unless this host is weaker"
                         : "programs that ignore the proxy variables: cannot connect");
  return lines;
}

TextLines hosts_of(const Credential& credential) {
  TextLines hosts;
  for (const Setting<HostPattern>& host : credential.hosts) hosts.push_back(host.rule.entry);
  return hosts;
}

TextLines requests_of(const Credential& credential) {
  TextLines requests;
  for (const RequestPattern& request : credential.requests) requests.push_back(request.text);
  return requests;
}

bool has_value(const Plan& plan, const Credential& credential) {
  return std::ranges::any_of(plan.network_plan.credentials, [&](const PlannedCredential& planned) {
    return planned.held && planned.held->name == credential.name;
  });
}

TextLines credential_lines(const Policy& policy, const Plan& plan) {
  TextLines lines;
  for (const Credential& credential : policy.credentials) {
    const TextLines hosts = hosts_of(credential);
    std::string line = credential.name + ": from ";
    line += credential.file ? "the file " + quote(credential.file->text) : "the caller's variable";
    line += hosts.empty() ? ", for no host" : ", for " + join(hosts, " ");
    if (!credential.headers.empty()) line += ", in " + join(credential.headers, " ");
    if (!credential.requests.empty()) line += ", only " + join(requests_of(credential), ", ");
    if (!credential.url_env.empty()) line += ", url_env " + join(credential.url_env, " ");
    if (credential.optional) line += ", optional";
    line += has_value(plan, credential) ? "; the command gets a placeholder" : "; not set";
    lines.push_back(line + " (" + file_and_line(credential.rule.position) + ")");
  }
  return lines;
}

json::array credentials_json(const Policy& policy, const Plan& plan) {
  return json_array(policy.credentials, [&](const Credential& credential) {
    return json::object({{"name", credential.name},
                         {"hosts", strings_json(hosts_of(credential))},
                         {"file", string_or_null(credential.file ? credential.file->text : "")},
                         {"headers", strings_json(credential.headers)},
                         {"requests", strings_json(requests_of(credential))},
                         {"set", has_value(plan, credential)},
                         {"rule", rule_json(&credential.rule)}});
  });
}

TextLines environment_lines(const Policy& policy, const Plan& plan) {
  using Source = ShownVariable::Source;
  std::map<Source, TextLines> names;
  TextLines values;
  for (const ShownVariable& variable : shown_variables(plan)) {
    names[variable.source].push_back(variable.name);
    if (variable.value) values.push_back(variable.name + "=" + *variable.value);
  }
  TextLines lines = rule_lines(variable_rules(policy));
  const auto add = [&](const std::string& label, const TextLines& list) {
    if (!list.empty()) lines.push_back(label + ": " + join(list, " "));
  };
  add("removed", plan.removed_variables);
  add("passed on", names[Source::kCaller]);
  add("set", names[Source::kPolicy]);
  add("set by sbx", names[Source::kSbx]);
  lines.insert(lines.end(), values.begin(), values.end());
  return lines;
}

json::array environment_json(const Plan& plan) {
  return json_array(shown_variables(plan), [](const ShownVariable& variable) {
    return json::object({{"name", variable.name},
                         {"source", word_for(variable.source)},
                         {"value", variable.value ? json::value(*variable.value) : json::value()}});
  });
}

TextLines note_lines(const std::vector<Error>& notes) {
  TextLines lines;
  for (const Error& note : condensed(notes)) {
    const std::string mount_point =
        note.position.source ? " (" + file_and_line(note.position) + ")" : "";
    lines.push_back(note.message + mount_point);
    if (!note.hint.empty()) lines.push_back("  fix: " + note.hint);
  }
  return lines;
}

}  // namespace

std::string access_tree_text(const Plan& plan, const Style& style) {
  constexpr size_t kWidestLabel = 48;
  const std::vector<Branch> tree = branches_of(plan);
  size_t width = 0;
  for (const Branch& branch : tree) {
    width = std::max(width, 2 * branch.depth + branch.label.size() + 2);
  }
  std::string text;
  for (const Branch& branch : tree) {
    const std::string label = std::string(2 * branch.depth, ' ') + printable(branch.label);
    const Rule* rule = branch.verdict.rule();
    text += "  " + padded(label, std::min(width, kWidestLabel)) +
            coloured_access(branch.verdict, style) +
            style.dim(rule != nullptr ? describe(*rule) : "baseline") + "\n";
  }
  return text;
}

json::value access_tree_json(const Plan& plan) {
  return json_array(branches_of(plan), [&](const Branch& branch) {
    return json::object({{"path", branch.path},
                         {"kept", is_kept(plan, RealPath::vouched(branch.path))},
                         {"access", access_word(branch.verdict)},
                         {"read", branch.verdict.read()},
                         {"write", branch.verdict.write()},
                         {"rule", rule_json(branch.verdict.rule())}});
  });
}

std::string Overview::to_text(const Style& style) const {
  std::string text;
  const auto section = [&](const std::string& title, const std::string& summary,
                           const TextLines& lines) {
    text += style.bold(title) + (summary.empty() ? "" : ": " + printable(summary)) + "\n";
    for (const std::string& line : lines) text += "  " + printable(line) + "\n";
  };
  const auto if_any = [&](const std::string& title, const TextLines& lines) {
    if (!lines.empty()) section(title, "", lines);
  };

  section("Project", plan.anchors.project, {});
  section("Policies", join(policy_names(policy), ", "), {});
  if (!plan.store.trusted_policy.empty()) section("Trusted", plan.store.trusted_policy, {});
  if_any("Only the restrictions of", restricting_files(policy));
  if (!plan.store.draft.empty()) section("Draft", plan.store.draft, {});
  section("Files", "", {});
  text += access_tree_text(plan, style);
  if_any("Entries", rule_lines(path_rules(policy)));
  if_any("Spared, since git has them", spared_paths(plan));
  if_any("Shown as copies", copy_lines_of(plan));
  if (plan.store.kept_folder) {
    section("Kept in", plan.store.kept_folder->str() + " (`sbx clean` removes it)", {});
  }
  if (plan.store.cache)
    section("Own cache", plan.store.cache->str() + " (`sbx clean` removes it)", {});
  if (!policy.quarantine.empty()) {
    section("Quarantine", quarantine_summary(plan), {quarantine_entries(policy)});
  }
  section("Watch", watch_summary(plan), {});
  section("Network", network_word(plan), network_lines_of(policy, plan));
  if_any("Credentials", credential_lines(policy, plan));
  section("Environment", "", environment_lines(policy, plan));
  const TextLines limits = rule_lines(limit_rules(policy));
  section("Limits", limits.empty() ? "none" : "", limits);
  if_any("Other", rule_lines(other_rules(policy)));
  section("Sidecar", plan.sidecar_reasons.empty() ? "none" : "runs, for", plan.sidecar_reasons);
  if_any("Weaker here", weaknesses);
  if_any("Notes", note_lines(notes));
  return text;
}

json::value Overview::to_json() const {
  const json::object network(
      {{"mode", network_word(plan)}, {"rules", rules_json(network_rules(policy, plan))}});
  return json::object(
      {{"project", plan.anchors.project.str()},
       {"policies", strings_json(policy_names(policy))},
       {"trusted_policy", string_or_null(plan.store.trusted_policy)},
       {"restrictions_of", strings_json(restricting_files(policy))},
       {"paths", access_tree_json(plan)},
       {"entries", rules_json(path_rules(policy))},
       {"spared", strings_json(spared_paths(plan))},
       {"copies", copies_json(plan)},
       {"git_copies",
        json_array(plan.git.copies, [](const auto& copy) { return copy.first.str(); })},
       {"quarantine", strings_json(quarantine_names(policy))},
       {"watch", watch_word(plan)},
       {"network", network},
       {"credentials", credentials_json(policy, plan)},
       {"environment", environment_json(plan)},
       {"removed_variables", strings_json(plan.removed_variables)},
       {"limits", rules_json(limit_rules(policy))},
       {"other", rules_json(other_rules(policy))},
       {"sidecar", strings_json(plan.sidecar_reasons)},
       {"weaker", strings_json(weaknesses)},
       {"notes", problems_json(notes)}});
}

}  // namespace sbx

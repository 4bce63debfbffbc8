// The command's environment.

#include <algorithm>
#include <array>

#include "plan/planner.h"

namespace sbx {
namespace {

/// What passes under `inherit = false`.
bool is_essential(std::string_view name) {
  constexpr std::array kNames{"PATH", "HOME",     "USER", "LOGNAME", "SHELL",     "TERM",    "PWD",
                              "LANG", "LANGUAGE", "TZ",   "TMPDIR",  "COLORTERM", "NO_COLOR"};
  return name.starts_with("LC_") || std::find(kNames.begin(), kNames.end(), name) != kNames.end();
}

/// An inherited temp folder that the command cannot use is replaced by the private one.
void repair_temp_folder(Planner& planner) {
  Plan& plan = planner.plan;
  const Verdict tmp = plan.access.verdict(planner.disk.resolve("/tmp").path);
  plan.temp_folder = tmp.write() && !tmp.writes_host() ? "/tmp" : "/dev/shm";
  if (!tmp.write()) plan.environment.try_emplace("TMPDIR");
  for (const std::string name : {"TMPDIR", "TMP", "TEMP"}) {
    const auto variable = plan.environment.find(name);
    if (variable == plan.environment.end()) continue;
    const Resolved folder = planner.disk.resolve(join_path(plan.working_folder, variable->second));
    const Verdict verdict = plan.access.verdict(folder.path);
    const bool usable = !variable->second.empty() && folder.kind == FileKind::kFolder &&
                        folder.links.empty() && verdict.write() &&
                        (verdict.reads_host() || verdict.grant->path == folder.path);
    if (!usable) variable->second = tmp.write() ? "/tmp" : plan.temp_folder;
  }
}

/// Whether `path`, which may cross links, names the working folder inside too.
bool leads_to_working_folder(Planner& planner, const std::string& path) {
  const Resolved folder = planner.disk.resolve(path);
  return path.starts_with('/') && folder.path == planner.plan.working_folder &&
         std::all_of(folder.links.begin(), folder.links.end(), [&](const Link& link) {
           return planner.plan.access.verdict(link.path).reads_host();
         });
}

}  // namespace

void filter_variables(Planner& planner) {
  Plan& plan = planner.plan;
  const std::vector<EnvRule>& rules = planner.policy.env;
  const bool inherit = !planner.policy.inherit_env || planner.policy.inherit_env->value;
  std::vector<Glob> globs;
  for (const EnvRule& rule : rules) {
    globs.emplace_back(rule.action == EnvRule::Action::kSet ? escape_pattern(rule.name)
                                                            : rule.name);
  }
  const auto last_rule_for = [&](const std::string& name) -> const EnvRule* {
    for (size_t i = rules.size(); i-- > 0;) {
      if (globs[i].matches(name)) return &rules[i];
    }
    return nullptr;
  };

  for (const auto& [name, value] : planner.request.environment) {
    const EnvRule* rule = last_rule_for(name);
    if (rule != nullptr ? rule->action != EnvRule::Action::kUnset : inherit || is_essential(name)) {
      plan.environment[name] = value;
    } else {
      plan.removed_variables.push_back(name);
    }
  }
  if (plan.system == System::kLinux) repair_temp_folder(planner);
  if (const auto pwd = plan.environment.find("PWD");
      pwd != plan.environment.end() && !leads_to_working_folder(planner, pwd->second)) {
    pwd->second = plan.working_folder;
  }
  for (const EnvRule& rule : rules) {
    if (rule.action != EnvRule::Action::kSet || last_rule_for(rule.name) != &rule) continue;
    plan.environment[rule.name] = rule.value;
    plan.set_variables.insert(rule.name);
    std::erase(plan.removed_variables, rule.name);
    std::erase(plan.temp_variables, rule.name);
  }
}

}  // namespace sbx

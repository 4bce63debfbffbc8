// The command's environment: [env], the temp folder, and git's settings in variables.

#include <algorithm>
#include <array>
#include <functional>

#include "base/secrets.h"
#include "base/text.h"
#include "git/config.h"
#include "plan/process.h"

namespace sbx {
namespace {

/// git takes settings from variables whose names tell nothing of what they hold. One that holds a
/// token is judged by the policy as if it also had this name, which `block-secrets` unsets.
constexpr const char* kGitSecretName = "GIT_CONFIG_AUTH";

using RemovesSecret = std::function<bool(const std::string&)>;

/// `setting` is KEY=VALUE, perhaps in a shell's quotes.
bool git_setting_holds_token(std::string setting) {
  std::erase(setting, '\'');
  const size_t equals = std::min(setting.find('='), setting.size());
  return GitSetting{.key = setting.substr(0, equals),
                    .value = setting.substr(std::min(equals + 1, setting.size()))}
      .holds_secret();
}

void close_gaps_in_numbers(Environment& environment) {
  constexpr size_t kMostSettings = 100'000;  // More than fit in any environment.
  const size_t count = counted_settings(environment);
  size_t kept = 0;
  for (size_t i = 0; i < std::min(count, kMostSettings); ++i) {
    auto key = environment.extract("GIT_CONFIG_KEY_" + std::to_string(i));
    auto value = environment.extract("GIT_CONFIG_VALUE_" + std::to_string(i));
    if (!key || !value) continue;
    environment["GIT_CONFIG_KEY_" + std::to_string(kept)] = key.mapped();
    environment["GIT_CONFIG_VALUE_" + std::to_string(kept)] = value.mapped();
    ++kept;
  }
  if (kept != count) environment["GIT_CONFIG_COUNT"] = std::to_string(kept);
}

/// `git -c` passes its settings on in one variable, each in a shell's single quotes.
void filter_quoted_settings(Environment& environment, const RemovesSecret& removes_secret_in,
                            std::vector<std::string>& removed) {
  const auto variable = environment.find("GIT_CONFIG_PARAMETERS");
  if (variable == environment.end() || !removes_secret_in(variable->first)) return;
  std::vector<std::string> settings{""};
  bool quoted = false;
  for (const char letter : variable->second) {
    if (letter == '\'' && (quoted || !settings.back().ends_with('\\'))) quoted = !quoted;
    if (letter == ' ' && !quoted) {
      settings.emplace_back();
    } else {
      settings.back() += letter;
    }
  }
  if (std::erase_if(settings, git_setting_holds_token) == 0) return;
  removed.push_back(variable->first);
  variable->second = trim(join(settings, " "));
}

/// Also those past GIT_CONFIG_COUNT, which git ignores but the command can read.
void remove_numbered_secrets(Environment& environment, const RemovesSecret& removes_secret_in,
                             std::vector<std::string>& removed) {
  constexpr std::string_view kKeyStart = "GIT_CONFIG_KEY_";
  std::vector<std::string> numbers;
  for (auto key = environment.lower_bound(kKeyStart);
       key != environment.end() && key->first.starts_with(kKeyStart); ++key) {
    const std::string number = key->first.substr(kKeyStart.size());
    const std::string value = "GIT_CONFIG_VALUE_" + number;
    if (git_setting_holds_token(key->second + "=" + value_of(environment, value)) &&
        removes_secret_in(value)) {
      numbers.push_back(number);
    }
  }
  for (const std::string& number : numbers) {
    environment.erase(std::string(kKeyStart) + number);
    environment.erase("GIT_CONFIG_VALUE_" + number);
    removed.push_back("GIT_CONFIG_VALUE_" + number);
  }
}

/// Removes each of git's settings that holds a token, if `removes_secret_in` its variable, and each
/// that has lost its key or its value. The others are numbered anew, since git stops at a gap.
/// Returns the variables that held a token.
std::vector<std::string> remove_git_secrets(Environment& environment,
                                            const RemovesSecret& removes_secret_in) {
  std::vector<std::string> removed;
  remove_numbered_secrets(environment, removes_secret_in, removed);
  close_gaps_in_numbers(environment);
  filter_quoted_settings(environment, removes_secret_in, removed);
  return removed;
}

/// What passes under `inherit = false`.
bool is_essential(std::string_view name) {
  constexpr std::array kNames{"PATH", "HOME",     "USER", "LOGNAME", "SHELL",     "TERM",    "PWD",
                              "LANG", "LANGUAGE", "TZ",   "TMPDIR",  "COLORTERM", "NO_COLOR"};
  return name.starts_with("LC_") || std::find(kNames.begin(), kNames.end(), name) != kNames.end();
}

/// [env], ready to be asked about one variable. A variable may go by more than one name.
class VariableRules {
 public:
  using Names = std::initializer_list<std::string_view>;

  explicit VariableRules(const Policy& policy)
      : rules_(policy.env), inherits_(!policy.inherit_env || policy.inherit_env->value) {
    for (const EnvRule& rule : rules_) {
      const bool is_pattern = rule.action != EnvRule::Action::kSet;
      globs_.emplace_back(is_pattern ? rule.name : escape_pattern(rule.name));
    }
  }

  /// The rule that decides, or null.
  [[nodiscard]] const EnvRule* last_for(
      Names names, EnvRule::Action passed_over = EnvRule::Action::kKeepAddress) const {
    for (size_t i = rules_.size(); i-- > 0;) {
      if (rules_[i].action == passed_over) continue;
      for (const std::string_view name : names) {
        if (globs_[i].matches(name)) return &rules_[i];
      }
    }
    return nullptr;
  }

  [[nodiscard]] bool passes(Names names) const {
    if (const EnvRule* rule = last_for(names)) return rule->action != EnvRule::Action::kUnset;
    return inherits_ || is_essential(*names.begin());
  }

  /// What is left of `value` under unset_secrets. Without its address, a package manager would go
  /// to the public registry, and say nothing.
  [[nodiscard]] std::optional<std::string> without_secret(const std::string& name,
                                                          const std::string& value) const {
    // git's settings are judged one by one.
    if (is_essential(name) || name.starts_with("GIT_CONFIG_") || !holds_secret(value)) return value;
    const EnvRule* rule = last_for({name}, EnvRule::Action::kUnset);
    if (rule == nullptr) return std::nullopt;
    if (rule->action != EnvRule::Action::kKeepAddress) return value;
    std::vector<std::string> addresses = split(value, ",");
    for (std::string& address : addresses) address = without_logins(address);
    const std::string left = join(addresses, ",");
    return holds_secret(left) ? std::nullopt : std::optional(left);
  }

 private:
  const std::vector<EnvRule>& rules_;
  bool inherits_;
  std::vector<Glob> globs_;
};

bool is_usable_temp_folder(ProcessPhase& phase, const std::string& path) {
  if (path.empty()) return false;
  const Resolved folder = phase.disk.resolve(join_path(phase.working_folder, path));
  if (folder.kind != FileKind::kFolder || !folder.links.empty()) return false;
  const Verdict verdict = phase.access.verdict(folder.path);
  const bool is_there = verdict.reads_host() || verdict.grant->path == folder.path;
  return verdict.write() && is_there;
}

/// An inherited temp folder that the command cannot use is replaced.
void point_at_temp_folder(ProcessPhase& phase) {
  if (phase.capabilities.temp_folder) {
    phase.set_variable("TMPDIR", phase.temp_folder.str() + "/");
    // zsh keeps its here-documents under this prefix, which is in /tmp by default.
    phase.set_variable("TMPPREFIX", phase.temp_folder.child("zsh"));
    return;
  }
  const bool can_use_tmp = phase.access.verdict(phase.disk.resolve("/tmp").path).write();
  if (!can_use_tmp) phase.environment.try_emplace("TMPDIR");
  for (const std::string name : {"TMPDIR", "TMP", "TEMP"}) {
    const auto variable = phase.environment.find(name);
    if (variable == phase.environment.end() || is_usable_temp_folder(phase, variable->second))
      continue;
    phase.set_variable(name, can_use_tmp ? "/tmp" : phase.temp_folder.str());
  }
}

/// Whether `path`, which may cross links, names the working folder inside too.
bool leads_to_working_folder(ProcessPhase& phase, const std::string& path) {
  const Resolved folder = phase.disk.resolve(path);
  return path.starts_with('/') && folder.path == phase.working_folder &&
         std::all_of(folder.links.begin(), folder.links.end(), [&](const Link& link) {
           return phase.access.verdict(link.path).reads_host();
         });
}

}  // namespace

void filter_variables(ProcessPhase& phase) {
  const VariableRules rules(phase.policy);
  for (const auto& [name, value] : phase.anchors.environment) {
    std::optional<std::string> passed;
    if (rules.passes({name}))
      passed = is_on(phase.options.unset_secrets) ? rules.without_secret(name, value) : value;
    if (passed) {
      phase.environment[name] = *passed;
    } else {
      phase.removed_variables.push_back(name);
    }
  }
  const auto removes_secret_in = [&](const std::string& name) {
    return !rules.passes({name, kGitSecretName});
  };
  for (std::string& name : remove_git_secrets(phase.environment, removes_secret_in)) {
    phase.removed_variables.push_back(std::move(name));
  }
  point_at_temp_folder(phase);
  if (const auto pwd = phase.environment.find("PWD");
      pwd != phase.environment.end() && !leads_to_working_folder(phase, pwd->second)) {
    pwd->second = phase.working_folder;
  }
  for (const EnvRule& rule : phase.policy.env) {
    if (rule.action != EnvRule::Action::kSet || rules.last_for({rule.name}) != &rule) continue;
    phase.environment[rule.name] = rule.value;
    phase.set_variables.insert(rule.name);
    std::erase(phase.removed_variables, rule.name);
    phase.own_variables.erase(rule.name);
  }
  for (const auto& [variables, path] : phase.grants.named_paths) phase.name_path(*variables, path);
  // A fallback comes later, and so wins over a grant's `env` of the same name.
  for (const auto& [name, entry] : phase.grants.fallbacks) {
    const bool lasts = phase.grants.store.kept_folder.has_value();
    const RealPath folder =
        lasts ? phase.grants.kept_fallback(name) : phase.temp_folder.child(name);
    if (!phase.name_path(entry->fallback_env, folder)) continue;
    if (!lasts) phase.temp_folders.insert(folder);
    phase.fallback_folders[folder] = entry;
  }
  for (const auto& [name, value] : phase.grants.variables) {
    if (!phase.set_variables.contains(name)) phase.set_variable(name, value);
  }
}

}  // namespace sbx

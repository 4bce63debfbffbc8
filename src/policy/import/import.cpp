#include "policy/import/import.h"

#include <algorithm>

#include "base/text.h"
#include "paths/path.h"
#include "paths/pattern.h"
#include "policy/document.h"
#include "policy/field.h"
#include "policy/import/settings.h"
#include "policy/path_syntax.h"

namespace sbx {
namespace {

/// The keys of one object. Each list is of names with spaces between them.
struct KnownKeys {
  const char* carried;   ///< Those that the import reads.
  const char* harmless;  ///< Those that are only about how the other tool works.
  const char* dropped;   ///< Those that loosen its sandbox, or route its traffic.
};

constexpr KnownKeys kSandboxKeys{
    .carried = "filesystem network credentials bwrapPath",
    .harmless =
        "enabled failIfUnavailable autoAllowBashIfSandboxed allowUnsandboxedCommands "
        "enabledPlatforms ignoreViolations ripgrep mandatoryDenySearchDepth allowPty seccomp "
        "socatPath javaAgentJarPath windows",
    .dropped = "enableWeakerNestedSandbox enableWeakerNetworkIsolation excludedCommands git"};
constexpr KnownKeys kFilesystemKeys{.carried = "allowRead allowWrite denyRead denyWrite",
                                    .harmless = "allowManagedReadPathsOnly",
                                    .dropped = "disabled"};
constexpr KnownKeys kNetworkKeys{
    .carried =
        "allowedDomains deniedDomains deniedResolvedAddresses allowUnixSockets allowMachLookup",
    .harmless = "strictAllowlist deniedDomainReasons allowManagedDomainsOnly",
    .dropped =
        "httpProxyPort socksProxyPort mitmProxy parentProxy tlsTerminate "
        "enableWeakerNetworkIsolation enableWeakerNestedSandbox"};
constexpr KnownKeys kCredentialKeys{
    .carried = "files envVars", .harmless = "", .dropped = "awsPairs sigv4"};
constexpr KnownKeys kPermissionKeys{
    .carried = "allow ask deny additionalDirectories blockReadsOutsideWorkingDirectories",
    .harmless =
        "defaultMode disableBypassPermissionsMode disableAutoMode denyInsteadOfPrompting "
        "blockWritesOutsideWorkingDirectories skipDangerousModePermissionPrompt",
    .dropped = ""};

bool is_listed(const std::string& name, const char* list) {
  const std::vector<std::string> names = split(list, " ");
  return std::find(names.begin(), names.end(), name) != names.end();
}

bool is_remark(const std::string& name) {
  return name.starts_with("//") || is_listed(name, "$schema $comment _comment comment description");
}

Error possible_restriction(const std::string& key, const std::string& nearest) {
  return Error("the setting " + quote(key) + " is unknown, and may be a restriction",
               nearest.empty() ? "remove it from a copy of the file, and say it in the policy"
                               : "did you mean " + quote(nearest) + "?");
}

std::string fix_for_dropped(const std::string& name) {
  if (name == "allowLocalBinding") {
    return "on Linux the sandbox has a loopback of its own; for macOS, list ports in "
           "network.connect, and in listen under [macos.network]";
  }
  if (name == "allowGitConfig") return R"(git = "write" allows that, and writing hooks too)";
  return "see sbx-policy(5) for what a policy can say";
}

void judge_section(ForeignSettings& settings, const std::string& prefix, const KnownKeys& known) {
  for (const std::string& name : settings.left_in(prefix)) {
    if (is_listed(name, known.carried) || is_listed(name, known.harmless) || is_remark(name))
      continue;
    if (!is_listed(name, known.dropped) && !name.starts_with("allow")) {
      throw possible_restriction(prefix + name, closest(name, split(known.carried, " ")));
    }
    settings.warnings.emplace_back(prefix + name + " is not carried over", fix_for_dropped(name));
  }
}

/// Most of Claude Code's settings have nothing to do with a sandbox. Only a key that is misspelled
/// or misplaced there matters.
void judge_top_of_claude_settings(ForeignSettings& settings) {
  std::vector<std::string> meant{"sandbox", "permissions", "deny", "ignorePatterns"};
  for (const KnownKeys& known : {kSandboxKeys, kFilesystemKeys, kNetworkKeys}) {
    for (std::string& name : split(known.carried, " ")) meant.push_back(std::move(name));
  }
  for (const std::string& name : settings.left_in("")) {
    if (name == "sandbox" || name == "permissions") continue;
    const std::string nearest = closest(name, meant);
    if (nearest == name) {
      throw Error("the setting " + quote(name) + " stands where Claude Code does not read it",
                  "move it to its place below \"sandbox\" or \"permissions\"");
    }
    if (!nearest.empty()) throw possible_restriction(name, nearest);
  }
}

/// Judges the settings that the import did not take. One that is known to restrict nothing gets at
/// most a warning. Any other may be a restriction, and is an error. `prefix` is "sandbox." for
/// Claude Code's settings, and "" for sandbox-runtime's.
void judge_leftovers(ForeignSettings& settings, const std::string& prefix) {
  judge_section(settings, prefix, kSandboxKeys);
  judge_section(settings, prefix + "filesystem.", kFilesystemKeys);
  judge_section(settings, prefix + "network.", kNetworkKeys);
  judge_section(settings, prefix + "credentials.", kCredentialKeys);
  if (prefix.empty()) return;
  judge_section(settings, "permissions.", kPermissionKeys);
  judge_top_of_claude_settings(settings);
}

/// The same for one entry of credentials.envVars, whose key is `list`. With "injectHosts"
/// misspelled, the value would go to every allowed host.
void judge_variable_entry(const json::object& entry, const std::string& list) {
  const char* known =
      "name mode injectHosts extract decode maskClaims maskDuplicates onExtractNoMatch";
  for (const auto& member : entry) {
    const std::string name(member.key());
    if (is_listed(name, known) || is_remark(name)) continue;
    throw possible_restriction(list + "." + name, closest(name, split(known, " ")));
  }
}

/// In the user's own settings, Claude Code starts some paths at ~/.claude.
enum class SettingsOf { kProject, kUser };

/// A rule of Claude Code's `permissions`: "Read(./.env)", or a tool's name alone.
struct ToolRule {
  explicit ToolRule(std::string_view text) {
    text = trim(text);
    const size_t open = text.find('(');
    tool = lowercase(trim(text.substr(0, open)));
    if (open == std::string_view::npos) return;
    if (!text.ends_with(')')) throw Error("a ( is never closed", "write TOOL(PATTERN)");
    argument = trim(text.substr(open + 1, text.size() - open - 2));
  }

  [[nodiscard]] bool reads() const { return tool == "read"; }
  [[nodiscard]] bool edits() const {
    return tool == "edit" || tool == "write" || tool == "multiedit" || tool == "notebookedit";
  }
  [[nodiscard]] bool names_domain() const {
    return tool == "webfetch" && argument.starts_with(kDomain);
  }
  [[nodiscard]] std::string domain() const { return argument.substr(kDomain.size()); }

  static constexpr std::string_view kDomain = "domain:";
  std::string tool;
  std::string argument;
};

void add_entries(ImportedPaths::Texts& list, const std::string& path) {
  for (std::string& text : entries_for_path(path)) list.push_back(std::move(text));
}

/// In a rule, "//" starts at the root and "/" at the project.
std::string path_of_rule(const std::string& pattern) {
  if (pattern.starts_with("//")) return pattern.substr(1);
  return pattern.starts_with('/') ? "." + pattern : pattern;
}

/// The patterns are gitignore's, so a bare name matches at any depth. So does "name/**", in a rule
/// that restricts. One "/" is often written for the root by mistake, and to restrict both places is
/// the safe reading.
void add_restricted(ImportedPaths::Texts& list, const std::string& pattern, SettingsOf owner) {
  std::string_view name = pattern;
  if (name.ends_with("/**")) name.remove_suffix(2);
  const bool is_bare_name = is_any_depth(name) && !name.starts_with("**/");
  add_entries(list, is_bare_name ? "**/" + pattern : path_of_rule(pattern));
  const bool starts_at_settings = pattern.starts_with('/') && !pattern.starts_with("//");
  if (starts_at_settings && owner == SettingsOf::kUser) add_entries(list, "~/.claude" + pattern);
  const bool may_mean_root = pattern.starts_with('/') && pattern.find_first_of("/*?[", 1) != 1;
  if (may_mean_root && pattern != "/") add_entries(list, pattern);
}

/// Claude Code's "!" cancels only some of the earlier rules. An exception in a policy would cancel
/// them all, so none is written.
Error dropped_negation(const std::string& rule, const std::string& pattern) {
  return Error(
      string_literal(rule) + " is not carried over, so what it names stays restricted",
      "to spare that, add " + string_literal(pattern) + " at the end of the policy's list");
}

/// Takes from Claude Code's `permissions` the rules that its own sandbox obeys: those for reading,
/// editing and fetching. The others are about its tools, which a sandbox does not see.
void take_permissions(ForeignSettings& settings, SettingsOf owner, ImportedPaths& paths,
                      ImportedHosts& hosts) {
  using Effect = ForeignSettings::Effect;
  // The older way to deny reading.
  settings.take_strings("ignorePatterns", Effect::kRestricts, [&](const std::string& pattern) {
    if (pattern.starts_with('!')) {
      settings.warnings.push_back(dropped_negation(pattern, pattern));
    } else {
      add_restricted(paths.secrets, pattern, owner);
    }
  });
  settings.take_strings("permissions.additionalDirectories", Effect::kGrants,
                        [&](const std::string& path) { add_entries(paths.allow_write, path); });
  settings.take_strings("permissions.allow", Effect::kGrants, [&](const std::string& text) {
    const ToolRule rule(text);
    if (rule.names_domain()) hosts.allow(rule.domain());
    if (rule.edits() && !rule.argument.empty()) {
      add_entries(paths.allow_write, path_of_rule(rule.argument));
    }
  });

  std::vector<std::string> about_tools;
  settings.take_strings("permissions.deny", Effect::kRestricts, [&](const std::string& text) {
    const ToolRule rule(text);
    if (rule.names_domain()) {
      hosts.deny(rule.domain());
    } else if (rule.reads() && rule.argument.empty()) {
      throw Error("no program can run without reading", "name the paths: Read(PATTERN)");
    } else if ((rule.reads() || rule.edits()) && rule.argument.starts_with('!')) {
      settings.warnings.push_back(dropped_negation(text, rule.argument));
    } else if (rule.reads()) {
      add_restricted(paths.secrets, rule.argument, owner);
    } else if (rule.edits()) {
      add_restricted(paths.deny_write, rule.argument.empty() ? "//" : rule.argument, owner);
    } else {
      about_tools.push_back(text);
    }
  });
  settings.take_strings("permissions.ask", Effect::kRestricts,
                        [&](const std::string& text) { about_tools.push_back("ask " + text); });
  if (!about_tools.empty()) {
    settings.warnings.emplace_back(
        "these permissions are for Claude Code to enforce, and no sandbox can: " +
            join(about_tools, ", "),
        "keep them in its settings");
  }

  if (!asks_for_nothing(settings.take("permissions.blockReadsOutsideWorkingDirectories"))) {
    paths.deny_read.emplace_back("~");
  }
}

/// The string `key` of an entry of the list `list`.
std::string string_in_entry(const json::value& entry, const std::string& list,
                            const std::string& key) {
  const json::value* member = entry.is_object() ? entry.as_object().if_contains(key) : nullptr;
  if (member == nullptr || !member->is_string()) {
    throw Error("an entry of " + list + " has no " + key,
                "write each as { \"" + key + R"(": "…", "mode": "deny" })");
  }
  return std::string(member->as_string());
}

bool is_masked(const json::object& entry) {
  const json::value* mode = entry.if_contains("mode");
  return mode != nullptr && *mode == json::value("mask");
}

class SettingsConverter {
 public:
  SettingsConverter(const std::string& file, std::string text, const ImportFolders& folders)
      : settings_(file, std::move(text)), folders_(folders) {
    is_claude_ = settings_.has("sandbox") || settings_.has("permissions");
    prefix_ = is_claude_ ? "sandbox." : "";
    if (parent_of(join_path(folders.current, file)) == join_path(folders.home, ".claude")) {
      owner_ = SettingsOf::kUser;
    }
    if (!is_claude_ && !settings_.has("filesystem") && !settings_.has("network") &&
        !settings_.has("credentials") && !settings_.has("bwrapPath")) {
      throw Error(quote(file) + " has no setting of a sandbox",
                  "sandbox-runtime's have \"filesystem\" or \"network\", and Claude Code's have "
                  "\"sandbox\" or \"permissions\"");
    }
  }

  ImportedPolicy convert() {
    member_of(policy_, "version", Value::Type::kInteger).text = "1";
    for (const char* name : {"filesystem", "network"}) table(name);  // These come first.
    take_filesystem();
    take_network();
    if (is_claude_) take_claude_rules();
    take_credential_files();
    take_credential_variables();
    take_system_settings();
    judge_leftovers(settings_, prefix_);
    write_imported_paths(paths_, folders_, policy_, settings_.warnings);
    hosts_.write_to(policy_);
    const std::string tool = is_claude_ ? "Claude Code" : "sandbox-runtime";
    return {.text = "# Imported from the settings of " + tool + ".\n" + to_toml(policy_),
            .warnings = std::move(settings_.warnings)};
  }

 private:
  using Effect = ForeignSettings::Effect;

  Value& table(const std::string& name) { return member_of(policy_, name, Value::Type::kTable); }

  void add_path(const std::string& path, Effect effect, ImportedPaths::Texts& list) const {
    for (std::string& text : entries_for_path(path)) {
      if (owner_ == SettingsOf::kUser && effect == Effect::kRestricts && text.starts_with("./")) {
        list.push_back("~/.claude" + text.substr(1));
      }
      list.push_back(std::move(text));
    }
  }

  void take_paths(const std::string& key, Effect effect, ImportedPaths::Texts& list) {
    settings_.take_strings(prefix_ + key, effect,
                           [&](const std::string& path) { add_path(path, effect, list); });
  }

  void take_filesystem() {
    if (is_claude_) paths_.allow_write.emplace_back(".");
    take_paths("filesystem.allowRead", Effect::kGrants, paths_.allow_read);
    take_paths("filesystem.allowWrite", Effect::kGrants, paths_.allow_write);
    take_paths("filesystem.denyRead", Effect::kRestricts, paths_.deny_read);
    take_paths("filesystem.denyWrite", Effect::kRestricts, paths_.deny_write);
  }

  void take_network() {
    // A file with permissions and no sandbox section does not ask to close the network.
    if (!is_claude_ || settings_.has("sandbox")) hosts_.close_unless_allowed();
    settings_.take_strings(prefix_ + "network.allowedDomains", Effect::kGrants,
                           [&](const std::string& domain) { hosts_.allow(domain); });
    for (const char* key : {"network.deniedDomains", "network.deniedResolvedAddresses"}) {
      settings_.take_strings(prefix_ + key, Effect::kRestricts,
                             [&](const std::string& domain) { hosts_.deny(domain); });
    }
  }

  void take_claude_rules() {
    take_permissions(settings_, owner_, paths_, hosts_);
    // Claude Code's sandbox write-protects its settings files, so the policy does too.
    paths_.deny_write.emplace_back("./.claude/");
  }

  void take_credential_files() {
    const std::string key = prefix_ + "credentials.files";
    for (const json::value& entry : settings_.take_list(key)) {
      const std::string path = string_in_entry(entry, key, "path");
      add_path(path, Effect::kRestricts, paths_.secrets);
      if (!is_masked(entry.as_object())) continue;
      settings_.warnings.emplace_back(
          "the file " + quote(path) + " is denied, not masked",
          "to let the command use the key, see [credentials] in sbx-policy(5)");
    }
  }

  /// None if the variable cannot become a credential, whose whole value is replaced.
  [[nodiscard]] std::vector<std::string> hosts_of_variable(const json::object& entry) const {
    if (!is_masked(entry) || entry.contains("extract") || entry.contains("decode")) return {};
    const json::value* listed = entry.if_contains("injectHosts");
    if (listed == nullptr) return hosts_.for_credential({});
    if (!listed->is_array() || listed->as_array().empty()) return {};
    std::vector<std::string> domains;
    for (const json::value& domain : listed->as_array()) {
      if (!domain.is_string()) return {};
      domains.emplace_back(domain.as_string());
    }
    return hosts_.for_credential(domains);
  }

  void take_credential_variables() {
    const std::string key = prefix_ + "credentials.envVars";
    for (const json::value& entry : settings_.take_list(key)) {
      const std::string name = string_in_entry(entry, key, "name");
      check_variable_name(name);
      judge_variable_entry(entry.as_object(), key);
      const std::vector<std::string> hosts = hosts_of_variable(entry.as_object());
      if (!hosts.empty()) {
        Value& credential = member_of(table("credentials"), name, Value::Type::kTable);
        for (const std::string& host : hosts) append_string(credential, "hosts", host);
        set_true(credential, "optional");
        continue;
      }
      append_string(table("env"), "unset", escape_pattern(name));
      if (!is_masked(entry.as_object())) continue;
      settings_.warnings.emplace_back("the variable " + name + " is removed, not masked",
                                      "a credential needs an allowed host, and is replaced whole");
    }
  }

  void add_mach_service(const std::string& name) {
    if (!name.ends_with('*')) return append_string(table("macos"), "mach_services", name);
    const std::string start = string_literal(name.substr(0, name.size() - 1));
    append_string(table("macos"), "extra_rules",
                  "(allow mach-lookup (global-name-prefix " + start + "))");
  }

  void take_system_settings() {
    settings_.take_strings(prefix_ + "bwrapPath", Effect::kGrants, [&](const std::string& path) {
      set_string(table("linux"), "bwrap", escape_pattern(path));
    });
    settings_.take_strings(prefix_ + "network.allowMachLookup", Effect::kGrants,
                           [&](const std::string& name) { add_mach_service(name); });
    // sandbox-runtime ignores these on Linux.
    ImportedPaths::Texts sockets;
    take_paths("network.allowUnixSockets", Effect::kGrants, sockets);
    for (const std::string& text : sockets) {
      append_optional_path(member_of(table("macos"), "network", Value::Type::kTable), "sockets",
                           text);
    }
  }

  ForeignSettings settings_;
  const ImportFolders& folders_;
  bool is_claude_ = false;
  SettingsOf owner_ = SettingsOf::kProject;
  std::string prefix_;  ///< Of the keys that both tools have.
  ImportedPaths paths_;
  ImportedHosts hosts_;
  Value policy_;
};

}  // namespace

ImportedPolicy import_settings(const std::string& file, std::string text,
                               const ImportFolders& folders) {
  return SettingsConverter(file, std::move(text), folders).convert();
}

}  // namespace sbx

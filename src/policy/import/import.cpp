#include "policy/import/import.h"

#include "base/text.h"
#include "paths/path.h"
#include "paths/pattern.h"
#include "policy/field.h"
#include "policy/import/leftovers.h"
#include "policy/import/permissions.h"
#include "policy/toml_text.h"

namespace sbx {
namespace {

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
    // Permissions alone say nothing of a command's network.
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
    // Its own sandbox keeps a command from changing the settings that it is made from.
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

#include "plan/toolchains.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "plan/network.h"
#include "plan/tool_caches.h"
#include "plan/tool_settings.h"

namespace sbx {
namespace {

enum class SettingsFormat { kNpmrc, kPip, kProperties, kYaml, kMaven };

/// A file in which a tool keeps both its registry and its token.
struct SettingsFile {
  const char* add_on;
  const char* path;  ///< As a policy would write it.
  SettingsFormat format;
  /// Where no file can be shown in place of another, this variable names the copy.
  const char* variable = nullptr;
  const char* option = "";  ///< What comes before the path in that variable.
  /// If the tool's whole folder may be moved by a fallback, its variable.
  const char* moved_by = nullptr;
};

constexpr SettingsFile kSettingsFiles[] = {
    {.add_on = "node",
     .path = "~/.npmrc",
     .format = SettingsFormat::kNpmrc,
     .variable = "npm_config_userconfig"},
    {.add_on = "node",
     .path = "${npm_config_userconfig:-$NPM_CONFIG_USERCONFIG}",
     .format = SettingsFormat::kNpmrc,
     .variable = "npm_config_userconfig"},
    {.add_on = "node", .path = "~/.config/pnpm/rc", .format = SettingsFormat::kNpmrc},
    {.add_on = "node", .path = "~/.yarnrc.yml", .format = SettingsFormat::kYaml},
    {.add_on = "python",
     .path = "~/.pip/pip.conf",
     .format = SettingsFormat::kPip,
     .variable = "PIP_CONFIG_FILE"},
    {.add_on = "python",
     .path = "~/.config/pip/pip.conf",
     .format = SettingsFormat::kPip,
     .variable = "PIP_CONFIG_FILE"},
    {.add_on = "java",
     .path = "~/.m2/settings.xml",
     .format = SettingsFormat::kMaven,
     .variable = "MAVEN_ARGS",
     .option = "--settings "},
    {.add_on = "java",
     .path = "${GRADLE_USER_HOME:-~/.gradle}/gradle.properties",
     .format = SettingsFormat::kProperties,
     .moved_by = "GRADLE_USER_HOME"},
};

/// Whether the file is unreadable only for the sake of its token: a built-in denies it, or all of
/// home is hidden. What a person has denied or hidden by name stays closed, whole.
bool is_closed_only_in_general(const ProcessPhase& phase, const RealPath& file) {
  const Verdict verdict = phase.access.verdict(file);
  if (verdict.reads_host()) return false;
  const Grant& grant = *verdict.grant;
  const bool shows_host = grant.access != Access::kHidden && grant.access != Access::kScratch &&
                          grant.access != Access::kPrivate;
  const bool hides_home =
      grant.access == Access::kHidden && phase.anchors.contains_home(grant.path);
  if (!shows_host && !hides_home) return false;
  for (RealPath path = file; !path.is_root(); path = path.parent()) {
    for (const size_t id : phase.access.restrictions_on(path)) {
      const Restriction& restriction = phase.access.restrictions()[id];
      const bool denies = restriction.kind == Restriction::Kind::kDeny;
      if (denies && restriction.rule.kind != Rule::Kind::kBuiltin) return false;
    }
  }
  return true;
}

/// git would record the copy as a change to the file.
bool is_in_a_work_tree(const Anchors& anchors, const RealPath& file) {
  return std::any_of(anchors.work_trees.begin(), anchors.work_trees.end(),
                     [&](const RealPath& tree) { return is_within(file, tree); });
}

std::string copy_of_settings(const ProcessPhase& phase, SettingsFormat format,
                             const std::string& text) {
  const auto has_variable = [&](const std::string& name) {
    const std::vector<Credential>& credentials = phase.policy.credentials;
    return phase.environment.contains(name) ||
           std::any_of(credentials.begin(), credentials.end(), [&](const Credential& credential) {
             const bool is_set = !value_of(phase.anchors.environment, name).empty();
             return credential.name == name && (!credential.optional || is_set);
           });
  };
  switch (format) {
    case SettingsFormat::kNpmrc:
      return npmrc_without_secrets(text, has_variable);
    case SettingsFormat::kPip:
      return pip_conf_without_secrets(text);
    case SettingsFormat::kProperties:
      return properties_without_secrets(text);
    case SettingsFormat::kYaml:
      return yaml_without_secrets(text, has_variable);
    case SettingsFormat::kMaven:
      return maven_settings_without_secrets(text);
  }
  return "";
}

/// sbx's own proxy then leads there, and the command cannot reach the host's by itself.
bool passes_through_hosts_proxy(const ProcessPhase& phase) {
  const auto is_set = [&](const char* name) {
    return !value_of(phase.anchors.environment, name).empty();
  };
  return mode_of(phase.grants.network) == NetworkMode::kAllowlist &&
         std::ranges::any_of(std::array{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"},
                             is_set);
}

void show_copy(ProcessPhase& phase, const SettingsFile& settings, const std::string& path,
               std::string copy) {
  const RealPath name = phase.disk.locate(path).path;
  const Resolved file = phase.disk.resolve(path);
  if (settings.moved_by != nullptr) {
    put_in_fallback_folder(phase, settings.moved_by, name_of(settings.path), copy);
  }
  if (phase.capabilities.no_replaced_files.empty()) {
    // In a hidden folder there is no link to follow, so the copy takes the link's place.
    const bool link_is_hidden =
        !file.links.empty() && !phase.access.verdict(name.parent()).reads_host();
    phase.replaced_files[link_is_hidden ? name : file.path] = std::move(copy);
  } else if (settings.variable != nullptr && !phase.set_variables.contains(settings.variable)) {
    const RealPath own = phase.provide_file("settings/" + name_of(name), {.text = std::move(copy)});
    phase.set_variable(settings.variable, settings.option + own.str());
  }
}

void keep_settings_file(ProcessPhase& phase, const SettingsFile& settings) {
  const Expanded expanded = phase.expand({.text = settings.path, .optional = true}, Effect::kGives);
  // A rule rests on none of this, so a file that cannot be looked at simply gets no copy.
  if (expanded.patterns.empty() || !examine(expanded.patterns[0].base).is_found()) return;
  const std::string& path = expanded.patterns[0].base;
  const Resolved file = phase.disk.resolve(path);
  // A planted link could lead to any denied file.
  if (file.kind != FileKind::kFile || phase.grants.planted_link(file) != nullptr) return;
  if (!is_closed_only_in_general(phase, file.path)) return;
  if (is_in_a_work_tree(phase.anchors, file.path)) return;
  try {
    std::string copy = copy_of_settings(phase, settings.format, read_file(file.path).required());
    if (passes_through_hosts_proxy(phase)) copy = without_proxies(copy);
    show_copy(phase, settings, path, std::move(copy));
  } catch (const Error& error) {
    phase.diagnostics.warnings.emplace_back(
        "the settings in " + quote(file.path) + " do not apply inside: " + error.message,
        "mend the file; until then all of it stays unreadable");
  }
}

}  // namespace

std::vector<std::string> settings_copied_by(std::string_view add_on) {
  std::vector<std::string> entries;
  for (const SettingsFile& settings : kSettingsFiles) {
    if (settings.add_on == add_on) entries.emplace_back(settings.path);
  }
  return entries;
}

void keep_toolchain_settings(ProcessPhase& phase) {
  const Policy& policy = phase.policy;
  if (!phase.anchors.home) return;
  prefer_filled_caches(phase);
  if (has_add_on(policy, "node")) fit_node_caches(phase);
  if (has_add_on(policy, "rust")) fit_cargo_home(phase);
  if (has_add_on(policy, "cpp")) fit_ccache_folder(phase);
  if (has_add_on(policy, "go")) fit_go_modules(phase);
  if (has_add_on(policy, "java")) fit_maven_repository(phase);
  for (const SettingsFile& settings : kSettingsFiles) {
    if (has_add_on(policy, settings.add_on)) keep_settings_file(phase, settings);
  }
}

}  // namespace sbx

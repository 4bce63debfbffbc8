#include "policy/catalog.h"

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/text.h"
#include "paths/path.h"
#include "policy/document.h"

namespace sbx {

namespace {

constexpr std::string_view kSuffix = ".toml";

/// No user's policy could ever have one of these names. The list never grows.
constexpr std::array<std::string_view, 17> kReservedNames{
    "default", "strict",   "read-only",  "source-only", "docs-only", "block-secrets",
    "system",  "node",     "python",     "rust",        "go",        "cpp",
    "net-npm", "net-pypi", "net-crates", "net-go",      "net-github"};

}  // namespace

bool Builtin::is_add_on() const { return text.starts_with("description = \"Add-on: "); }

bool Builtin::yields() const {
  return std::find(kReservedNames.begin(), kReservedNames.end(), name) == kReservedNames.end();
}

const std::vector<Builtin>& builtins() {
  static const std::vector<Builtin> all{

#include "builtin_policies.inc"
  };
  return all;
}

const Builtin* find_builtin(std::string_view name) {
  for (const Builtin& builtin : builtins()) {
    if (builtin.name == name) return &builtin;
  }
  return nullptr;
}

std::string NamedPolicy::text() const {
  if (path.empty()) return std::string(find_builtin(name)->text);
  return read_file(path, kLargestPolicy).required();
}

std::vector<std::string> policy_folders(const Environment& environment) {
  std::vector<std::string> folders;
  const std::string settings = own_xdg_folder(environment, "XDG_CONFIG_HOME", ".config");
  if (!settings.empty()) folders.push_back(join_path(settings, "policies"));
  folders.emplace_back("/etc/sbx/policies");
  return folders;
}

std::vector<NamedPolicy> named_policies(const Environment& environment) {
  std::vector<std::string> names;
  for (const Builtin& builtin : builtins()) names.emplace_back(builtin.name);
  for (const std::string& folder : policy_folders(environment)) {
    for (const std::string& file : list_folder(folder).or_empty()) {
      if (!file.ends_with(kSuffix)) continue;
      const std::string name = file.substr(0, file.size() - kSuffix.size());
      if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
    }
  }
  std::vector<NamedPolicy> all;
  for (const std::string& name : names) {
    if (auto policy = look_up_policy(name, environment)) all.push_back(std::move(*policy));
  }
  return all;
}

bool is_policy_name(std::string_view word) {
  return word.find('/') == std::string_view::npos && !word.ends_with(kSuffix);
}

std::optional<NamedPolicy> look_up_policy(std::string_view name, const Environment& environment) {
  const bool only_builtin = name.starts_with(kBuiltinPrefix);
  if (only_builtin) name.remove_prefix(kBuiltinPrefix.size());
  const Builtin* builtin = find_builtin(name);
  if (!only_builtin && (builtin == nullptr || builtin->yields())) {
    for (const std::string& folder : policy_folders(environment)) {
      std::string path = join_path(folder, name).append(kSuffix);
      if (examine(path).if_present()) {
        return NamedPolicy{.name = std::string(name), .path = std::move(path)};
      }
    }
  }
  if (builtin == nullptr) return std::nullopt;
  return NamedPolicy{.name = std::string(name)};
}

Error unknown_policy(const std::string& name, const Environment& environment) {
  std::vector<std::string> known;
  for (const NamedPolicy& policy : named_policies(environment)) known.push_back(policy.name);
  const std::string nearest = closest(name, known);
  return Error("there is no policy named " + quote(name),
               nearest.empty() ? "`sbx list` shows the names; for a file, write ./" + name
                               : "did you mean " + quote(nearest) + "?");
}

bool are_add_ons(const std::vector<std::string>& words, const Environment& environment) {
  return std::all_of(words.begin(), words.end(), [&](const std::string& word) {
    if (!is_policy_name(word)) return false;
    const std::optional<NamedPolicy> policy = look_up_policy(word, environment);
    return policy && policy->path.empty() && find_builtin(policy->name)->is_add_on();
  });
}

}  // namespace sbx

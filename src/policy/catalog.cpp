#include "policy/catalog.h"

#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "base/text.h"
#include "paths/path.h"
#include "policy/document.h"

namespace sbx {

namespace {

constexpr std::string_view kSuffix = ".toml";

/// The text of what `word` names, or "" if that cannot be read now and again by the loader.
std::string text_to_inspect(const std::string& word, const Environment& environment) {
  if (is_policy_name(word)) {
    const std::optional<NamedPolicy> policy = look_up_policy(word, environment);
    return policy ? policy->text() : "";
  }
  const std::string path =
      word.starts_with("~/") ? home_folder(environment) + word.substr(1) : word;
  // To read a pipe, or a descriptor in /dev, would leave nothing in it for the loader.
  std::error_code ignored;
  const bool is_descriptor = path == "/dev/stdin" || is_within(path, "/dev/fd");
  if (is_descriptor || !std::filesystem::is_regular_file(path, ignored)) return "";
  return read_file(path, kLargestPolicy).required();
}

bool is_add_on(const std::string& word, const Environment& environment) {
  try {
    const Value document = parse_document(word, text_to_inspect(word, environment));
    const auto member = std::ranges::find(document.items, "add_on", &Value::key);
    return member != document.items.end() && member->text == "true";
  } catch (const Error&) {
    return false;  // The loader meets the same error, and reports it.
  }
}

}  // namespace

bool Builtin::yields() const { return name != "default" && name != "block-secrets"; }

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

std::vector<NamedAddOn> named_add_ons(const Environment& environment) {
  std::vector<NamedAddOn> add_ons;
  for (const NamedPolicy& policy : named_policies(environment)) {
    // A file that does not load is passed over. `sbx list` shows its error.
    Diagnostics found;
    found.attempt({}, [&] {
      Budget budget;
      const Value document = parse_document(policy.name, policy.text());
      PolicyFile file = read_policy_file(document, Origin::Kind::kFile, budget, found);
      if (!file.add_on || !found.errors.empty()) return;
      add_ons.push_back({.policy = policy, .toolchain = std::move(file.toolchain)});
    });
  }
  return add_ons;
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
  return std::ranges::all_of(words,
                             [&](const std::string& word) { return is_add_on(word, environment); });
}

}  // namespace sbx

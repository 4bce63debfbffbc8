#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/environment.h"
#include "base/error.h"
#include "policy/policy_file.h"

// The policies that have a name: the built-in ones, and the files in the policy folders.
namespace sbx {

/// Before a built-in's name, this means the built-in even if the user has a policy of that name.
inline constexpr std::string_view kBuiltinPrefix = "builtin:";

struct Builtin {
  std::string_view name;
  std::string_view text;

  /// Whether a user's policy of the same name is taken in its place.
  [[nodiscard]] bool yields() const;
};

const std::vector<Builtin>& builtins();
const Builtin* find_builtin(std::string_view name);

/// The folders that hold named policies, in the order of search.
std::vector<std::string> policy_folders(const Environment& environment);

/// A named policy. A built-in one has no path.
struct NamedPolicy {
  std::string name;
  std::string path;

  [[nodiscard]] std::string text() const;
};

/// Every name that --policy would take, each once.
std::vector<NamedPolicy> named_policies(const Environment& environment);

struct NamedAddOn {
  NamedPolicy policy;
  Toolchain toolchain;
};

/// The named policies that have `add_on = true`, the user's own included.
std::vector<NamedAddOn> named_add_ons(const Environment& environment);

/// Whether --policy takes `word` for a name, and not for a file.
bool is_policy_name(std::string_view word);

/// What a name stands for. Nothing if it is unknown.
std::optional<NamedPolicy> look_up_policy(std::string_view name, const Environment& environment);

/// The error for an unknown name, with the nearest one.
Error unknown_policy(const std::string& name, const Environment& environment);

/// Whether each of `words`, as given to --policy, is an add-on. True if there are none.
bool are_add_ons(const std::vector<std::string>& words, const Environment& environment);

}  // namespace sbx

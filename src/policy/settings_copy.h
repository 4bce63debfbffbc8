#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "policy/policy.h"

// A package manager keeps its registry and its token in one file. This makes a copy of such a file
// that the command may read. The copy is written anew from the keys that the policy lists, so a
// token in a comment, or under a key that nobody thought of, is never in it.
namespace sbx {

struct SettingsCopy {
  std::string text;
  std::set<std::string> left_out;   ///< The keys that the file has and the copy lacks.
  std::set<std::string> variables;  ///< Those that a value in the copy names, as ${NAME}.
};

/// Whether the command will have the variable.
using HasVariable = std::function<bool(const std::string& name)>;

/// `patterns` are as in `keep_keys` of sbx-policy(5). A listed key is in the copy, with no login or
/// query in its URLs, unless its value looks like a token. Throws if `text` is not in that format.
SettingsCopy copy_settings(SettingsFormat format, std::string_view text,
                           const std::vector<std::string>& patterns,
                           const HasVariable& has_variable);

/// Whether a copy by the `keep_keys` of `entry` would lack a key or a secret that `text` has. True
/// if `text` is not in the entry's format.
bool has_keys_to_leave_out(const PathEntry& entry, std::string_view text);

/// As JSON: the settings that `patterns` list, each exactly as it is, since it may be a command or
/// a rule. One that looks like a secret is left out, unless a pattern spells its key out.
/// `left_out` has only keys that some pattern lists. `format` is JSON or TOML.
SettingsCopy select_settings(SettingsFormat format, std::string_view text,
                             const std::vector<std::string>& patterns);

}  // namespace sbx

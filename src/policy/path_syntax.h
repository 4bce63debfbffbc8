#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "policy/policy.h"

namespace sbx {

/// A variable's value, "" if it has none. Home is the variable "~".
using VariableValues = std::function<std::string(const std::string& name)>;

struct Expansion {
  std::string pattern;  ///< Substituted text is escaped, so that it is never a pattern.
  std::string unset;    ///< The first variable that had neither value nor fallback.
};

/// Expands ~, $NAME, ${NAME} and ${NAME:-fallback}.
Expansion expand_variables(std::string_view text, const VariableValues& variables);

/// NAME, if all of `text` is $NAME, ${NAME} or ${NAME:-fallback}. Otherwise "".
std::string only_variable_in(std::string_view text);

/// Whether a restriction written as `text` matches at any depth.
bool is_any_depth(std::string_view text);

/// "{x.db,conf/k}" is anchored as a whole, but its alternative "x.db" matches at any depth. Returns
/// the alternatives that differ from the whole in that way.
std::vector<std::string> alternatives_of_other_depth(std::string_view text);

/// Throws for a malformed path, and for a sure mistake such as a space at its end. Returns an
/// estimate of the memory that its patterns will take, for Budget::pattern_weight.
size_t check_path_syntax(std::string_view text);

/// Whether `text` has neither wildcards nor alternatives.
bool names_one_path(std::string_view text);

/// A flag's value as the text of an entry: in a flag, "$" is only a character.
std::string escape_variables(std::string_view text);

}  // namespace sbx

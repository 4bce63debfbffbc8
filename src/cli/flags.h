#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "policy/load.h"

namespace sbx::cli {

inline constexpr int kExitFailedCheck = 1;
inline constexpr int kExitUsage = 2;

struct Flag {
  const char* name;
  char letter;        ///< Or 0.
  const char* value;  ///< Its name in the help, or null if the flag takes none.
  const char* help;
  bool repeats = false;
  bool may_be_empty = false;
};

struct Arguments {
  std::vector<std::pair<std::string, std::string>> flags;  ///< Long names, in the order given.
  std::vector<std::string> operands;
  std::vector<std::string> line;  ///< Every word after "sbx".

  [[nodiscard]] bool has(std::string_view name) const;
  /// "" if the flag was not given.
  [[nodiscard]] std::string value(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> values(std::string_view name) const;
};

/// What comes after the end of the flags is left untouched.
enum class FlagsEnd { kAtFirstOperand, kAtLastWord };

Arguments parse_flags(const std::vector<Flag>& flags, const std::vector<std::string>& words,
                      FlagsEnd end);

std::string flags_help(const std::vector<Flag>& flags);

Error usage_error(std::string cause, std::string fix = "");

/// The flags of every command that takes a policy, followed by `more`.
std::vector<Flag> policy_flags(std::vector<Flag> more);

/// Those of `arguments` that set a key of the policy.
std::vector<FlagValue> flag_values(const Arguments& arguments);

}  // namespace sbx::cli

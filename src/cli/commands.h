#pragma once

#include <string>
#include <vector>

#include "cli/flags.h"

namespace sbx::cli {

struct Subcommand {
  const char* name;
  const char* usage;
  const char* summary;
  std::vector<Flag> flags;
  /// What follows the flags. With kCommand, the first operand ends the flags, and sbx's own
  /// failures exit with 125.
  enum class Operands { kNone, kOne, kAny, kCommand } operands;
  int (*run)(const Arguments&);
};

// One file each.
Subcommand run_command();
Subcommand trace_command();
Subcommand check_command();
Subcommand explain_command();
Subcommand doctor_command();
Subcommand init_command();
Subcommand import_command();
Subcommand wrap_command();
Subcommand list_command();
Subcommand show_command();
Subcommand trust_command();
Subcommand allow_command();
Subcommand draft_command();
Subcommand clean_command();

/// `sbx FILE ARGUMENTS…`.
int run_policy_file(const std::vector<std::string>& words);

/// Whether `sbx wrap` wrote this file.
bool is_own_wrapper(const std::string& file);

/// Runs the command line `words`, prints any error, and returns the exit status.
int dispatch(std::vector<std::string> words, const char* version);

}  // namespace sbx::cli

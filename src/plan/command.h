#pragma once

#include <string>
#include <vector>

#include "plan/plan.h"

namespace sbx {

struct Command {
  std::string program;                 ///< An absolute path.
  std::vector<std::string> arguments;  ///< The first is the name that the program was called by.

  /// If the run came through a wrapper that PATH would find again: its real path and its name, and
  /// a script that runs the real tool. Inside, that script comes first on PATH, so a tool that
  /// starts itself stays in the sandbox that it is in.
  std::string wrapper;
  std::string shim_name;
  std::string shim_script;
};

/// Finds `words[0]` as the sandbox will see it. Throws with status 126 or 127, naming the rule if
/// one is the cause. `wrapper` is the executable policy or the #! script that is being run, or "".
Command find_command(const Plan& plan, std::vector<std::string> words, const std::string& wrapper);

/// Puts `folder` before the PATH, or before the default one if there is none.
void put_first_on_path(Environment& environment, const std::string& folder);

/// The folders of a PATH, absolute.
std::vector<std::string> search_path(const Environment& environment, const std::string& from);

}  // namespace sbx

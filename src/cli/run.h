#pragma once

#include "cli/resolution.h"
#include "plan/command.h"

// What `run` and `trace` share.
namespace sbx::cli {

/// The policy flags, -c and --net-log, followed by `more`.
std::vector<Flag> launch_flags(std::vector<Flag> more);

/// A valid plan, and the command that the arguments name.
struct Launch {
  Resolution resolution;
  Command command;
};

Launch prepare_launch(const Arguments& arguments, bool traces);

/// What the backend would get. Throws if it could not enforce the plan.
std::string describe_backend(const Resolution& resolution, const Command& command);

/// Opens the file that `flag` names for appending, through no link that a command could have
/// planted. Returns none if the flag was not given.
Fd open_output(const Arguments& arguments, const char* flag, const Plan& plan);

}  // namespace sbx::cli

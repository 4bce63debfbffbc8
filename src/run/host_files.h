#pragma once

#include <string>
#include <vector>

#include "base/fd.h"
#include "plan/plan.h"

namespace sbx {

/// Makes the folders and empty files that the plan wants on the host, through no link, and repairs
/// git's index if the plan says so.
void create_planned_paths(const Plan& plan);

/// given_files.cpp: puts the links and files of the grants' `files` in place.
void put_given_files(const Plan& plan);

/// The open descriptors that the command inherits: 0 to 2, pipes, and run.keep_fds. Marks all
/// others to be closed on exec, and refuses a folder, through which no rule would hold.
std::vector<int> select_descriptors(const Plan& plan);

/// Opens the file that `flag` names for appending, through no link that a command could have
/// planted.
Fd open_output(const Plan& plan, const std::string& flag, const std::string& name);

}  // namespace sbx

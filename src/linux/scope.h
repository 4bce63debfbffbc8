#pragma once

#include <string>
#include <vector>

#include "plan/plan.h"

// limits.total_memory and limits.cores count for the whole sandbox, through a scope of systemd's.
// The guard is started before the scope is entered, so no command can get it killed or starved.
namespace sbx::bwrap {

/// What to put before bwrap's arguments: a program that enters a new scope, and becomes bwrap.
/// Nothing if the plan has no such limit. It tries one, and throws if a limit would not bind.
std::vector<std::string> scope_prefix(const Plan& plan);

/// The variables by which that program finds systemd.
std::vector<std::string> scope_variables(const Plan& plan);

}  // namespace sbx::bwrap

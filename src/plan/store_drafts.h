#pragma once

#include <string>
#include <vector>

#include "plan/plan.h"

namespace sbx {

/// The paths outside the project that the run can write, other than sbx's own.
std::vector<std::string> writes_outside_draft(const Plan& plan);

}  // namespace sbx

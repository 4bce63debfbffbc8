#pragma once

#include <string>

#include "plan/plan.h"

namespace sbx {

/// The run.command of the executable policy `wrapper`, as this process sees it. That is for a
/// wrapper that is started inside a sandbox, and so makes no plan.
Command tool_behind_wrapper(const Policy& policy, const Anchors& anchors,
                            const std::string& wrapper);

}  // namespace sbx

#pragma once

#include <string>
#include <vector>

#include "plan/plan.h"
#include "run/refusals.h"

namespace sbx {

/// Refusals that have the same reason, and what the user can do about them.
struct RefusalGroup {
  std::string reason;
  std::vector<Refusal> refusals;
  /// Fixes that the user must weigh, such as an exception to a restriction. A grant that is merely
  /// missing has none here: it goes into the suggested policy.
  std::vector<std::string> fixes;
};

/// Sorted by reason.
std::vector<RefusalGroup> group_by_reason(const Plan& plan, const std::vector<Refusal>& refusals);

}  // namespace sbx

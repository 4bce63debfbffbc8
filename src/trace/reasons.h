#pragma once

#include <string>
#include <vector>

#include "plan/plan.h"
#include "run/refusals.h"

namespace sbx {

/// Refusals that have one cause, and what can be done about them.
struct Cause {
  std::string text;
  std::vector<Refusal> refusals;
  /// Those that take a decision, such as an exception. What is only a missing grant has none.
  std::vector<std::string> choices;
};

/// In the order of their text.
std::vector<Cause> causes_of(const Plan& plan, const std::vector<Refusal>& refusals);

}  // namespace sbx

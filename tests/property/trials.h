#pragma once

#include <functional>

#include "property/scenario.h"

/// How one scenario went.
struct Outcome {
  /// Each starts with its kind and a colon.
  std::vector<std::string> disagreements;
  /// How often each sort of answer was checked, to show that the scenarios are not vacuous.
  std::map<std::string, size_t> counts;
};
using Comparison = std::function<Outcome(const Scenario&)>;

struct Trials {
  size_t policies = 0;
  std::map<std::string, size_t> counts;
  /// For each of the first few seeds that failed: what differed, and how to see it again.
  std::string failures;
};

/// Runs $SBX_POLICIES scenarios (200), whose seeds count up from $SBX_SEED (1).
Trials run_trials(const Comparison& compare);

/// The number in an environment variable, if it is set.
uint32_t number_in(const char* name, uint32_t fallback);

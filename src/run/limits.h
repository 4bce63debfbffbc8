#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

#include "plan/plan.h"
#include "policy/policy.h"

namespace sbx {

struct ResourceLimit {
  int resource;
  std::uint64_t soft;
  std::uint64_t hard;
  Limit limit{};
};

/// The plan's limits as setrlimit takes them. Where the caller's hard limit is lower, that one
/// stays.
std::vector<ResourceLimit> resource_limits(const Plan& plan);

void apply_limits(const std::vector<ResourceLimit>& limits);

/// Lets SIGALRM end this process at limits.timeout, if there is one. The timer survives an exec.
void arm_timeout(const Policy& policy);

/// Returns what was left.
std::optional<std::chrono::milliseconds> disarm_timeout();

}  // namespace sbx

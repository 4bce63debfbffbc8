#pragma once

#include <string>
#include <vector>

#include "report/output.h"
#include "report/probe.h"
#include "run/backend.h"

namespace sbx {

struct ProbeResult {
  Probe probe;
  std::string observed;

  [[nodiscard]] bool passed() const { return observed == probe.expected; }
};

/// All that `doctor` has found.
struct DoctorReport {
  std::vector<Finding> findings;
  std::vector<ProbeResult> results;

  /// Tests this host with real launches, and stops at the first failure.
  void test_host(const Plan& plan, const Backend& backend);

  /// Tries the plan's rules in a real launch, with the flags that gave that plan. What the launch
  /// makes on the host is removed again.
  void try_rules(const Plan& plan, const std::vector<std::string>& flags);

  [[nodiscard]] bool passed() const;
  [[nodiscard]] std::string to_text(const Style& style) const;
  [[nodiscard]] boost::json::value to_json() const;
};

}  // namespace sbx

#pragma once

#include <string>
#include <vector>

#include "report/output.h"

namespace sbx {

// Each path whose verdict differs from that of the one shown above it.

std::string access_tree_text(const Plan& plan, const Style& style);
boost::json::value access_tree_json(const Plan& plan);

/// The effective policy, as `sbx explain` shows it when it is asked about no path or host. Every
/// key that a person wrote shows in it, and no value that could be a secret.
struct Overview {
  const Policy& policy;
  const Plan& plan;
  std::vector<std::string> weaknesses;
  std::vector<Error> notes;

  [[nodiscard]] std::string to_text(const Style& style) const;
  [[nodiscard]] boost::json::value to_json() const;
};

}  // namespace sbx

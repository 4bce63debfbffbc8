#pragma once

#include <string>
#include <vector>

#include "cli/flags.h"
#include "plan/plan.h"
#include "policy/load.h"

// A project's own sbx.toml, which takes the place of `default` once it is trusted.
namespace sbx::cli {

/// As load_policy, with the nearest trusted policy in front if `request` names only add-ons. That
/// is looked for from `project`, the value of --project, and then from the current folder. Fills in
/// what `stored` says of trust. Throws if that policy is no longer what was trusted.
Policy load_with_trust(PolicyRequest request, const Arguments& arguments, StoreRequest& stored,
                       Diagnostics& diagnostics);

/// The nearest sbx.toml at or above `folder`, trusted or not; or "".
std::string nearest_project_policy(const std::string& folder);

/// On a terminal, says so if the run passes over an sbx.toml, because it is not trusted or because
/// a named policy replaces it.
void mention_unused_policy(const std::vector<std::string>& policies, const PlanRequest& request);

}  // namespace sbx::cli

#pragma once

#include <functional>
#include <string>

#include "plan/plan.h"

// What `sbx allow --read` may show to a run that has started. A file counts as a folder here.
namespace sbx {

/// Where `path` leads. Throws if it is missing, or if `running` must not get it.
RealPath find_added_folder(const Plan& running, const std::string& path);

/// A plan that shows only `folder`, read-only, under every restriction of `policy`. The entries
/// that match at any depth hold in it too, as in the project. Throws if the folder is denied, or if
/// to show it would cover something that `running` has.
Plan plan_added_folder(const Policy& policy, const Plan& running, const RealPath& folder,
                       std::function<void(const RealPath&)> before_scanning);

}  // namespace sbx

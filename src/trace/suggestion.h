#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/plan.h"
#include "run/refusals.h"

namespace sbx {

/// `path`, cut off before any name that looks temporary, such as "x.tmp.1234".
RealPath without_temp_names(const RealPath& path);

/// Whether it is a write that the file's owner and mode forbid this user, in a sandbox or not.
bool fails_outside_too(const Refusal& refusal);

/// The path on which a grant would allow a refusal about a file. Nothing if no grant would, or only
/// one that is too wide.
std::optional<RealPath> path_to_grant(const Plan& plan, const Refusal& refusal);

/// The tables of a policy that allows the refusals, or "". They never touch what a restriction
/// refused.
std::string suggest_policy(const Plan& plan, const std::vector<Refusal>& refusals);

/// What a suggestion must extend, so that it never takes the place of the policies that were
/// traced.
std::vector<std::string> policies_to_extend(const Policy& policy);

}  // namespace sbx

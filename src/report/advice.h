#pragma once

#include <string>

#include "plan/plan.h"
#include "run/refusals.h"

// What `explain` and `trace` both say of a path: why it is closed, and what would open it.
namespace sbx {

/// Why a verdict is what it is: its rule, or the part of the baseline.
std::string reason_for(const Verdict& verdict);

/// The verdict that caused a refusal about a file. For creating, removing or renaming one, that may
/// be its folder's.
Verdict verdict_behind(const Plan& plan, const Refusal& refusal);

/// The restriction that refused it, or null if only a grant is missing.
const Restriction* restriction_behind(const Plan& plan, const Refusal& refusal);

/// The line that would lift `restriction` from `path`.
std::string line_to_lift(const Plan& plan, const Restriction& restriction, const std::string& path);

/// The path that an exception must name, for a refusal that a restriction is behind.
RealPath path_to_lift(const Plan& plan, const Refusal& refusal);

/// Whether a grant on `path` would open so much that sbx never advises it.
bool is_too_wide(const Plan& plan, const RealPath& path);

/// The line that would allow a refusal about a file.
std::string line_to_allow(const Plan& plan, const Refusal& refusal, const Verdict& verdict);

}  // namespace sbx

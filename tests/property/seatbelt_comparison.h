#pragma once

#include "property/sbpl_profile.h"
#include "property/trials.h"

using Tampering = std::function<void(sbpl::Profile&)>;

/// Evaluates the profile of `--dry-run --target macos` on every path, and compares with the model.
Outcome compare_with_seatbelt(const Scenario& scenario, const Tampering& tamper = {});

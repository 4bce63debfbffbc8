#pragma once

#include "policy/policy.h"

namespace sbx {

/// Puts `layer` on top of `policy`, and marks its paths with `origin` and the layer's `number`.
void merge_layer(Policy& policy, Policy layer, int origin, int number, Diagnostics& diagnostics);

/// Refuses what only the merged policy shows to be contradictory.
void check_merged(const Policy& policy, Diagnostics& diagnostics);

}  // namespace sbx

#pragma once

#include "run/live_runs.h"

namespace sbx::bwrap {

/// Adds folders and ports to a run that has a guard. Throws the guard's error. For ports it leaves
/// a proxy behind, which is confined as the run's own is, and ends with the sandbox.
void add_to_run(const LiveRun& run, const Addition& wanted);

}  // namespace sbx::bwrap

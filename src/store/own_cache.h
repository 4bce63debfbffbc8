#pragma once

#include "base/fd.h"
#include "plan/plan.h"

// The folder that stands at ~/.cache in a private home. Commands have written all that is in it, so
// nothing here follows a link.
namespace sbx {

/// Makes the plan's cache ready to be mounted, and returns the lock that keeps `sbx clean` from it.
Fd use_own_cache(const Plan& plan);

}  // namespace sbx

#pragma once

#include "base/fd.h"
#include "plan/plan.h"
#include "run/refusals.h"

namespace sbx::bwrap {

/// Reads seccomp notifications from `calls` until no process is left, lets each call go on, and
/// logs those that the plan refuses. The mounts and Landlock do the refusing, so a command that
/// misleads it gains nothing but a wrong report.
///
/// The one call that it refuses itself is for a new user namespace, which a filter could not both
/// refuse and report. That decision rests on no memory of the command's.
void observe_calls(const Fd& calls, const Plan& plan, RefusalLog& refusals);

}  // namespace sbx::bwrap

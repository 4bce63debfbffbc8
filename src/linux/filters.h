#pragma once

#include <string>

#include "base/fd.h"

namespace sbx::bwrap {

/// The rules are in make_filters.cpp.
enum class Filter {
  kCommand,
  kNestingCommand,
  kTracedCommand,
  kTrace,
  kProxy,
  kTracingProxy,
  kGuard
};

/// The program in the form that bwrap's --seccomp reads.
std::string filter_bytes(Filter filter);

/// Applies to the calling thread and all that it starts. For kTrace, returns the descriptor on
/// which the calls are announced.
Fd load_filter(Filter filter);

}  // namespace sbx::bwrap

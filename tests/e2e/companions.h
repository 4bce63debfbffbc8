#pragma once

#include <string>

#include "support/world.h"

/// The id of a run's guard or proxy, by its name. Throws if there is none.
inline int companion_of(const World& world, const Process& run, const std::string& name) {
  return std::stoi(
      world.must("children() { for pid; do cat /proc/$pid/task/$pid/children; done; }\n"
                 "near=$(children " +
                 std::to_string(run.pid()) +
                 ")\n"
                 "for pid in $near $(children $near); do\n"
                 "  if grep -qs " +
                 name +
                 " /proc/$pid/comm; then echo $pid; fi\n"
                 "done"));
}

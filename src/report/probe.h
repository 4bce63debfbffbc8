#pragma once

#include <string>
#include <vector>

#include "plan/plan.h"

// How `doctor` tries a plan's rules: it asks questions outside, and `sbx --probe` answers them
// inside. No question changes a file or reaches another machine.
namespace sbx {

struct Probe {
  std::string rule;  ///< Described.
  std::string subject;
  std::string question;  ///< A letter for its kind, then its argument.
  std::string expected;
};

/// `host_port` is one on which the caller listens, on the host's loopback.
std::vector<Probe> probes_for(const Plan& plan, std::uint16_t host_port);

/// Reads questions from stdin, each ended by a NUL, and prints a line for each.
int answer_probes();

}  // namespace sbx

#pragma once

#include <cstdint>
#include <string>

#include "plan/plan.h"

namespace sbx::seatbelt {

/// What differs from one run of a plan to the next.
struct RunDetails {
  std::string terminal;  ///< Such as "/dev/ttys001", or "".
  std::string log_tag;   ///< For `trace`: ends the log's message about each denial.
};

/// The SBPL text that enforces `plan`. Throws for whatever Seatbelt cannot enforce or hold.
std::string profile_for(const Plan& plan, const RunDetails& run);

/// Denies only the making of files named LOG_TAG-NUMBER, and tags those denials.
std::string marker_profile(const std::string& log_tag);

}  // namespace sbx::seatbelt

#pragma once

#include <cstdint>
#include <string>

#include "plan/plan.h"

namespace sbx::seatbelt {

/// What differs from one run of a plan to the next. The defaults stand in for a dry run.
struct RunDetails {
  std::string temp_folder = "/private/var/folders/xx/USER/T/sbx/PID";
  std::string terminal;  ///< Such as "/dev/ttys001", or "".
  std::uint16_t proxy_port = 61080;
};

/// The SBPL text that enforces `plan`. Throws for whatever Seatbelt cannot enforce or hold.
std::string profile_for(const Plan& plan, const RunDetails& run);

}  // namespace sbx::seatbelt

#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "macos/backend.h"
#include "plan/plan.h"
#include "run/refusals.h"

namespace sbx::seatbelt {

/// One message of Seatbelt's in the unified log.
struct SeatbeltDenial {
  std::string operation;
  std::string target;
  size_t count = 1;
};

/// Reads one line of `log stream --style ndjson`. Nothing, unless a rule tagged `tag` caused it.
std::optional<SeatbeltDenial> parse_denial(std::string_view line, std::string_view tag);

/// Nothing for a file that no rule of the plan decides, such as a device.
std::optional<Refusal> refusal_for(const Plan& plan, const SeatbeltDenial& denial);

/// Becomes the command, with `log_tag` at the end of the log's message about each denial.
using TaggedLaunch = std::function<void(const SidecarRequest&, const std::string& log_tag)>;

/// Runs `launch` in a child, and reports what the system log says that it was refused.
///
/// This process stays, as the command's parent: nothing else on macOS can hold back the caller's
/// prompt until the report is out.
[[noreturn]] void trace(const Plan& plan, const SidecarRequest& request, const MacosHost& host,
                        const TaggedLaunch& launch);

}  // namespace sbx::seatbelt

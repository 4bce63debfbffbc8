// What every system but Linux has in place of a bwrap to look at.

#include "cli/native.h"

namespace sbx::cli {

BackendTraits choose_bwrap(bwrap::Host& host, const Plan& /*plan*/, const std::string& named,
                           const Environment& /*environment*/) {
  if (!named.empty()) host.bwrap = named;
  return {host.bwrap};
}

bwrap::Setup bwrap_setup(const Resolution& resolution, const Command& command) {
  return bwrap::set_up(resolution.plan, resolution.host, command, {});
}

std::optional<Error> native_obstacle() { return std::nullopt; }

void enter_stage_if_asked(const std::vector<std::string>& /*words*/) {}

}  // namespace sbx::cli

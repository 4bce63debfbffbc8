#pragma once

#include "plan/process.h"

namespace sbx {

/// Takes the rules and the environment. Gives, for each toolchain whose add-on is loaded, what its
/// policy file cannot say: a copy of its settings without tokens, and caches that it will use.
void keep_toolchain_settings(ProcessPhase& phase);

/// The files of which that add-on shows a copy without tokens, as a policy would write them.
std::vector<std::string> settings_copied_by(std::string_view add_on);

}  // namespace sbx

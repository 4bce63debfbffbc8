#pragma once

#include <cstdint>
#include <string>

#include "base/environment.h"

namespace sbx {

/// The variables that send programs to the proxy, given `existing`, the command's environment so
/// far. They replace those that name the host's own proxy and its password.
Environment proxy_variables(std::uint16_t port, const std::string& secret,
                            const std::string& path_of_sbx, const Environment& existing);

}  // namespace sbx

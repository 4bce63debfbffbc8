#pragma once

#include <cstdint>

#include "sidecar/services.h"

namespace sbx {

/// Starts the sidecar, points the plan's environment at its proxy, and returns the proxy's port,
/// or 0. `confine` runs in the sidecar before it reads a byte from the command.
///
/// It also builds on Linux, where the tests run it.
std::uint16_t start_macos_sidecar(Plan& plan, const SidecarRequest& request, void (*confine)());

}  // namespace sbx

#pragma once

#include <optional>
#include <vector>

#include "linux/bwrap/setup.h"
#include "linux/guard/masks.h"

// The guard's mounts at the launch, in the sandbox's mount namespace.
namespace sbx::bwrap {

/// bwrap leaves its mounts as slaves of the host's. So a disk that the host mounts later would
/// arrive inside, writable and on top of any mask. `host_mounts` is a mountinfo file that was
/// opened before bwrap started.
void shut_out_host_mounts(const Plan& plan, const Fd& host_mounts);

/// Fills /dev, makes `masks`, and places the plan's pins and steps. If the tree has moved since the
/// scan, it looks for the rules' matches again, and returns those. Throws if it never settles.
std::vector<RealPath> place_restrictions(const Plan& plan, const Host& host, const Setup& setup,
                                         GitCopies& copies, std::optional<Masks>& masks);

}  // namespace sbx::bwrap

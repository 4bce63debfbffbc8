#pragma once

#include <string>
#include <vector>

#include "base/fd.h"
#include "linux/bwrap/setup.h"
#include "run/backend.h"

// Overlays that the launcher mounts before bwrap starts, in namespaces of its own. Each lies on the
// very folder that it shows. So bwrap only has to bind that folder, which any version can, and the
// host's other processes see no change.
namespace sbx::bwrap {

/// Why neither the launcher nor bwrap can mount an overlay, or "".
std::string why_no_overlay(const Host& host, Purpose purpose, const std::string& store);

/// `store` is where lasting writes would go, and need not exist yet. It is "" if there are none.
OverlaySupport probe_overlays(const Host& host, const std::string& store);

/// Moves the launcher into new namespaces if there is one to mount. Returns locks to keep while the
/// sandbox lives.
std::vector<Fd> mount_own_overlays(const Plan& plan, const Host& host, const Setup& setup);

/// Moves the launcher into new namespaces.
void mount_draft(const DraftLayers& draft);

}  // namespace sbx::bwrap

#pragma once

#include <string>

#include "plan/plan.h"

namespace sbx {

bool has_overlays(const Policy& policy);
bool keeps_overlays(const Policy& policy);

/// Why no overlay can lie on `folder`, although the host has overlays; or "".
std::string why_no_overlay_on(const RealPath& folder, const FileStatus& status,
                              const OverlaySupport& support);

}  // namespace sbx

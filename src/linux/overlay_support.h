#pragma once

#include <string>

#include "linux/host.h"
#include "plan/plan.h"

// What can be told about overlays here without trying one.
namespace sbx::bwrap {

/// Why neither sbx nor bwrap can, or "".
std::string why_no_overlay(const Host& host);

/// `store` is where lasting writes would go, and need not exist yet. It is "" if there are none.
OverlaySupport probe_overlays(const Host& host, const std::string& store);

}  // namespace sbx::bwrap

#pragma once

#include <string>

#include "base/environment.h"

// Before Linux 6.6 a tmpfs has no user attributes, so an overlay on one cannot replace a folder.
// The writes that are thrown away then go to the store.
namespace sbx::bwrap {

/// Whether a tmpfs can hold an overlay's writes.
bool tmpfs_holds_layers();

/// Makes a folder in the store, and starts a process that removes it once this one has ended. Call
/// it before entering another namespace.
std::string make_temporary_layers(const Environment& environment);

}  // namespace sbx::bwrap

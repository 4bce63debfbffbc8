#pragma once

#include <cstdint>
#include <string>

#include "base/fd.h"
#include "store/store.h"

// What `keep_overlays` keeps for one project lies in one folder of the store: see
// kept_overlays_folder. Each run takes a shared lock on it, and `sbx clean` an exclusive one.
namespace sbx {

/// Makes `folder`, and returns the lock that a run keeps for as long as its sandbox lives.
Fd use_kept_overlays(const std::string& folder);

struct Cleaned {
  size_t projects = 0;
  std::uint64_t bytes = 0;
  size_t in_use = 0;  ///< Projects that were left alone, because a run has them.
};

/// Removes what is kept for the nearest project at or above `folder` that has anything.
Cleaned clean_project(const Store& store, const std::string& folder);

Cleaned clean_all_projects(const Store& store);

}  // namespace sbx

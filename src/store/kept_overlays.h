#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "base/fd.h"
#include "store/store.h"

// The store has one folder for a project's kept overlays, and one for a work tree's own cache.
// Each run takes a shared lock on those that it uses, and `sbx clean` an exclusive one.
namespace sbx {

/// Makes `folder`, and returns the lock that a run keeps for as long as its sandbox lives.
Fd use_kept_folder(const std::string& folder);

struct Cleaned {
  std::set<std::string> projects;  ///< By their names in the store.
  std::uint64_t bytes = 0;
  std::set<std::string> in_use;  ///< Projects that were left alone, because a run has them.
};

/// Removes what is kept for the nearest project at or above `folder` that has anything.
Cleaned clean_project(const Store& store, const std::string& folder);

Cleaned clean_all_projects(const Store& store);

}  // namespace sbx

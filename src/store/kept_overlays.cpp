#include "store/kept_overlays.h"

#include <sys/file.h>

#include <cstdio>

#include "base/disk.h"
#include "base/files.h"
#include "base/text.h"
#include "paths/path.h"
#include "plan/store.h"
#include "store/files.h"
#include "store/use_lock.h"

namespace sbx {
namespace {

/// A half-removed cache would break tools, so a folder is first renamed to this in one step.
constexpr const char* kRemovedSuffix = ".removed";

/// Waits for any other `sbx clean`. Returns none if nothing was ever kept.
Fd lock_for_cleaning(const std::string& top) {
  if (!examine(top).if_present()) return {};
  Fd folder = open_folder(top);
  checked(flock(folder.get(), LOCK_EX), "lock " + quote(top));
  return folder;
}

/// Also removes what a killed `sbx clean` has left. Returns false if there is neither.
bool clean_folder(const std::string& folder, Cleaned& cleaned) {
  const std::string trash = folder + kRemovedSuffix;
  const bool has_trash = examine(trash).if_present().has_value();
  cleaned.bytes += remove_tree(trash);
  if (examine(folder).or_empty().kind != FileKind::kFolder) {
    if (has_trash) cleaned.projects.insert(name_of(folder));
    return has_trash;
  }
  const Fd lock = lock_with_timeout(join_path(folder, "lock"), Sharing::kExclusive);
  if (!lock) {
    cleaned.in_use.insert(name_of(folder));
    return true;
  }
  if (rename(folder.c_str(), trash.c_str()) != 0) throw write_failure("remove " + quote(folder));
  cleaned.bytes += remove_tree(trash);
  cleaned.projects.insert(name_of(folder));
  return true;
}

/// Where the store has one kind of thing for a project.
using Keeper = std::string (*)(const std::string& store, const std::string& project);

void clean_nearest(const Store& store, Keeper keeper, const std::string& folder, Cleaned& cleaned) {
  const Fd lock = lock_for_cleaning(parent_of(keeper(store.path(), "/")));
  for (std::string project = folder; project != "/"; project = parent_of(project)) {
    // A project that has been removed can still be named. A mistyped name is no other project.
    if (clean_folder(keeper(store.path(), project), cleaned) || examine(project).is_absent())
      return;
  }
}

}  // namespace

Fd use_kept_folder(const std::string& folder) {
  Fd lock = lock_with_timeout(join_path(folder, "lock"), Sharing::kShared);
  if (!lock) throw Error("`sbx clean` is removing what this project has kept", "wait for it");
  return lock;
}

Cleaned clean_project(const Store& store, const std::string& folder) {
  Cleaned cleaned;
  for (const Keeper keeper : {kept_overlays_folder, own_cache_folder})
    clean_nearest(store, keeper, folder, cleaned);
  if (cleaned.projects.empty() && cleaned.in_use.empty() && examine(folder).is_absent()) {
    throw Error("the project " + quote(folder) + " is not a folder", "check --project");
  }
  return cleaned;
}

Cleaned clean_all_projects(const Store& store) {
  Cleaned cleaned;
  for (const Keeper keeper : {kept_overlays_folder, own_cache_folder}) {
    const std::string top = parent_of(keeper(store.path(), "/"));
    const Fd lock = lock_for_cleaning(top);
    for (std::string name : list_folder(top).or_empty()) {
      if (name.ends_with(kRemovedSuffix)) name.erase(name.rfind('.'));
      clean_folder(join_path(top, name), cleaned);
    }
  }
  return cleaned;
}

}  // namespace sbx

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
    if (has_trash) ++cleaned.projects;
    return has_trash;
  }
  const Fd lock = lock_with_timeout(join_path(folder, "lock"), Sharing::kExclusive);
  if (!lock) {
    ++cleaned.in_use;
    return true;
  }
  if (rename(folder.c_str(), trash.c_str()) != 0) throw write_failure("remove " + quote(folder));
  cleaned.bytes += remove_tree(trash);
  ++cleaned.projects;
  return true;
}

std::string folder_of_all(const Store& store) {
  return parent_of(kept_overlays_folder(store.path(), "/"));
}

}  // namespace

Fd use_kept_overlays(const std::string& folder) {
  Fd lock = lock_with_timeout(join_path(folder, "lock"), Sharing::kShared);
  if (!lock) throw Error("`sbx clean` is removing this project's kept overlays", "wait for it");
  return lock;
}

Cleaned clean_project(const Store& store, const std::string& folder) {
  Cleaned cleaned;
  const Fd lock = lock_for_cleaning(folder_of_all(store));
  for (std::string project = folder; project != "/"; project = parent_of(project)) {
    if (clean_folder(kept_overlays_folder(store.path(), project), cleaned)) break;
    // A project that has been removed can still be named. A mistyped name is no other project.
    if (examine(project).is_absent()) {
      throw Error("the project " + quote(project) + " is not a folder", "check --project");
    }
  }
  return cleaned;
}

Cleaned clean_all_projects(const Store& store) {
  Cleaned cleaned;
  const std::string top = folder_of_all(store);
  const Fd lock = lock_for_cleaning(top);
  for (std::string name : list_folder(top).or_empty()) {
    if (name.ends_with(kRemovedSuffix)) name.erase(name.rfind('.'));
    clean_folder(join_path(top, name), cleaned);
  }
  return cleaned;
}

}  // namespace sbx

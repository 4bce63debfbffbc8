#include "store/kept_overlays.h"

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

void clean_folder(const std::string& folder, Cleaned& cleaned) {
  const Fd lock = lock_with_timeout(join_path(folder, "lock"), Sharing::kExclusive);
  if (!lock) {
    ++cleaned.in_use;
    return;
  }
  // A half-removed cache would break tools, so the folder is first renamed away in one step.
  const std::string suffix = ".removed";
  const std::string trash = folder.ends_with(suffix) ? folder : folder + suffix;
  if (trash != folder) {
    cleaned.bytes += remove_tree(trash);
    if (rename(folder.c_str(), trash.c_str()) != 0) throw write_failure("remove " + quote(folder));
  }
  cleaned.bytes += remove_tree(trash);
  ++cleaned.projects;
}

}  // namespace

Fd use_kept_overlays(const std::string& folder) {
  Fd lock = lock_with_timeout(join_path(folder, "lock"), Sharing::kShared);
  if (!lock) throw Error("`sbx clean` is removing this project's kept overlays", "wait for it");
  return lock;
}

Cleaned clean_project(const Store& store, const std::string& folder) {
  Cleaned cleaned;
  for (std::string project = folder; project != "/"; project = parent_of(project)) {
    const std::string kept = kept_overlays_folder(store.path(), project);
    if (examine(kept).if_present()) {
      clean_folder(kept, cleaned);
      break;
    }
    // A project that has been removed can still be named. A mistyped name is no other project.
    if (examine(project).is_absent()) {
      throw Error("the project " + quote(project) + " is not a folder", "check --project");
    }
  }
  return cleaned;
}

Cleaned clean_all_projects(const Store& store) {
  Cleaned cleaned;
  const std::string top = parent_of(kept_overlays_folder(store.path(), "/"));
  for (const std::string& name : list_folder(top).or_empty()) {
    const std::string folder = join_path(top, name);
    if (examine(folder).or_empty().kind == FileKind::kFolder) clean_folder(folder, cleaned);
  }
  return cleaned;
}

}  // namespace sbx

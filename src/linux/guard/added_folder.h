#pragma once

#include <optional>
#include <string>

#include "linux/guard/guard.h"
#include "linux/guard/masks.h"
#include "linux/guard/watcher.h"

namespace sbx::bwrap {

/// While it lives, an absolute path starts at `folder`. The guard's working folder stays the host's
/// root, so on_host still works.
class ChangedRoot {
 public:
  explicit ChangedRoot(const Fd& folder);
  ChangedRoot(const ChangedRoot&) = delete;
  ~ChangedRoot();

 private:
  Fd earlier_;
};

/// A folder that `sbx allow --read` shows in a live run. It has a plan, masks and a watcher of its
/// own. It is put together out of the command's sight, and appears whole, with its masks on.
class AddedFolder {
 public:
  /// Plans it, and changes nothing. `path` is from find_added_folder.
  AddedFolder(GuardStart& guard, RealPath path);

  /// `tree` is a copy of the host's mounts at the path. If this throws, the command has gained
  /// nothing. `masks` are the run's.
  void show(const Fd& tree, Masks& masks);

  [[nodiscard]] const RealPath& path() const { return path_; }
  [[nodiscard]] Verdict verdict(const RealPath& below) const {
    return plan_->access.verdict(below);
  }

  [[nodiscard]] std::vector<int> descriptors() const { return events_.descriptors(); }
  /// Puts rules back, as the run's watcher does. Throws if it cannot.
  void catch_up();

 private:
  /// Makes it if it is missing. It is the path itself, or the outermost folder on the way that the
  /// sandbox lacks.
  [[nodiscard]] RealPath find_mount_point(bool is_folder) const;
  void place_masks();

  GuardStart& guard_;
  RealPath path_;
  FolderEvents events_;
  std::optional<Plan> plan_;
  std::optional<GitCopies> copies_;  ///< None, since nothing in the folder is writable.
  std::optional<Masks> masks_;
  std::optional<Watcher> watcher_;
};

}  // namespace sbx::bwrap

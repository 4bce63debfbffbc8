#pragma once

#include <sys/types.h>

#include "base/disk.h"
#include "paths/path.h"
#include "plan/plan.h"

namespace sbx::bwrap {

/// What stands at a held path on the host, so that there is something to mount on: an empty folder,
/// or for a file's name a socket that nobody listens on, which git neither lists nor cleans.
///
/// Removing one lifts its mask in every sandbox, so only the last run that uses one removes it. A
/// placeholder is known by its mode, and a folder is removed only with rmdir: nothing that sbx did
/// not make is lost. One that a crash left goes with the next run that uses it.
class Placeholders {
 public:
  Placeholders();
  Placeholders(const Placeholders&) = delete;
  ~Placeholders();

  /// Makes `path`, unless something is there, and the folders on the way to it, through no link.
  void hold(const RealPath& path, FileKind kind);
  /// Makes each placeholder folder on the way to `path` an ordinary one, which no run removes.
  void keep_for_good(const RealPath& path);
  void hold_all(const Plan& plan);

  /// The placeholders, and the folders that were made to lead to them.
  [[nodiscard]] std::vector<RealPath> paths() const;
  /// While these are open, other runs take the placeholders as in use.
  [[nodiscard]] std::vector<int> descriptors() const;

  /// Removes each that no other run uses.
  void release();

 private:
  struct Entry {
    Fd folder;  ///< The one that it is in. The locks are on this.
    Fd own;  ///< The placeholder, if it is a folder. A mask will keep it from being opened later.
    /// Set if this run made it on a file system that keeps no mode to know it by.
    std::optional<ino_t> unmarked;
  };

  void hold_one(const RealPath& path, mode_t mode);
  void remove_unless_in_use(const RealPath& path, const Entry& entry) const;

  PathMap<Entry> entries_;
  mode_t umask_;
};

/// Whether `path`, or a folder on the way to it, is a placeholder.
bool lies_at_placeholder(RealPath path);

}  // namespace sbx::bwrap

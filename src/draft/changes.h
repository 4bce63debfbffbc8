#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <string>
#include <vector>

#include "base/disk.h"
#include "base/fd.h"

namespace sbx {

/// What is at one path, in the project or in a draft. An empty one stands for nothing.
struct FileState {
  FileKind kind = FileKind::kMissing;
  mode_t mode = 0;  ///< Without the setuid, setgid and sticky bits, which never leave a draft.
  std::int64_t size = 0;
  std::int64_t modified = 0;  ///< mtime, in nanoseconds.
  std::int64_t changed = 0;   ///< ctime, which no program can set back.
  std::string link_text;

  [[nodiscard]] bool exists() const { return kind != FileKind::kMissing; }
  [[nodiscard]] bool is_folder() const { return kind == FileKind::kFolder; }
};

/// What `name` is in the open `folder`, whose path is `path`. It follows no link.
FileState state_in(const Fd& folder, const std::string& name, const std::string& path);

/// One path at which a draft differs from the project as it is now.
struct DraftChange {
  std::string path;  ///< Relative to the project.
  FileState host;
  FileState draft;  ///< Never a device, a FIFO or a socket: those count as nothing.

  /// The draft's file began as a copy of one in the project, though perhaps under another name.
  bool began_as_copy = false;
  /// The ctime of the deepest folder above the path that the project has.
  std::int64_t folder_changed = 0;
  /// The latest time at which a folder above the path may have been renamed into its place.
  std::int64_t folder_moved = 0;

  [[nodiscard]] bool makes_folder() const { return draft.is_folder() && !host.is_folder(); }
  [[nodiscard]] bool removes_folder() const { return host.is_folder() && !draft.is_folder(); }
  [[nodiscard]] std::vector<std::string> folders_above() const;
};

/// Compares an overlay's upper folder with the project below it, and looks only where the draft has
/// written. A folder comes directly before what is in it, and one that is added or deleted comes
/// with a change for everything in it.
std::vector<DraftChange> changes_between(const std::string& project, const std::string& upper);

/// Whether a folder above `relative` in the upper folder hides all of the project's own.
bool lies_in_replaced_folder(const std::string& upper, const std::string& relative);

/// Opens a regular file for reading, through no link, and without blocking on what is not one.
Fd open_regular(const std::string& path);

}  // namespace sbx

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "draft/tree.h"

namespace sbx {

/// One path at which a draft differs from the project as it is now.
struct DraftChange {
  std::string path;  ///< Relative to the project.
  FileState host;
  FileState draft;  ///< Never a device, a FIFO or a socket: those count as nothing.
  /// The file that has the bytes for `draft`.
  std::string contents;

  /// The system takes no path this long, so nothing is known of its contents.
  bool is_too_long = false;
  /// The draft's file began as a copy of one in the project, though perhaps under another name.
  bool began_as_copy = false;
  /// The ctime of the deepest folder above the path that the project has.
  std::int64_t folder_changed = 0;
  /// The latest time at which a folder above the path may have been renamed into its place.
  std::int64_t folder_moved = 0;

  [[nodiscard]] bool makes_folder() const { return draft.is_folder() && !host.is_folder(); }
  [[nodiscard]] bool removes_folder() const { return host.is_folder() && !draft.is_folder(); }
};

/// Compares an overlay's upper folder with the project below it, and looks only where the draft has
/// written. A folder comes directly before what is in it, and one that is added or deleted comes
/// with a change for everything in it.
std::vector<DraftChange> changes_between(const std::string& project, const std::string& upper);

/// Whether a folder above `relative` in the upper folder hides all of the project's own.
bool lies_in_replaced_folder(const std::string& upper, const std::string& relative);

/// Makes a folder of an upper folder hide all of the project's own.
void hide_lower_folder(const std::string& path);

}  // namespace sbx

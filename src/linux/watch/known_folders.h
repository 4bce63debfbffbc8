#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <utility>

#include "paths/path.h"

namespace sbx {

/// Recognises some folders after they have been moved.
class KnownFolders {
 public:
  using DeviceAndInode = std::pair<dev_t, ino_t>;

  static std::optional<DeviceAndInode> folder_at(const RealPath& path);

  /// Remembers the folder that is at `path` now. One that was there before stays known, since the
  /// event that tells of its move may be yet to come.
  void note(const RealPath& path);

  /// The path at which the folder that is at `path` now was last noted.
  [[nodiscard]] std::optional<RealPath> last_seen_at(const RealPath& path) const;

 private:
  std::map<DeviceAndInode, RealPath> path_of_;
};

}  // namespace sbx

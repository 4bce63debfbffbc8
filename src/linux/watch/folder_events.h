#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "base/error.h"
#include "base/fd.h"
#include "paths/path.h"

namespace sbx {

/// Tells when a name comes or goes in some folders. It does not tell who did it.
class FolderEvents {
 public:
  struct Event {
    RealPath path;
    bool appeared = false;
    bool moved_away = false;
    bool is_folder = false;
  };

  struct Batch {
    std::vector<Event> events;
    bool some_were_lost = false;
  };

  /// From any thread. A folder that is not there is passed over; see `take_failure` for the rest.
  void watch(const RealPath& folder);

  /// Stops watching at and below a path that no longer leads where it did.
  void forget(const RealPath& path);

  /// The first reason why a folder could not be watched, once.
  std::optional<Error> take_failure();

  /// Never waits.
  Batch read();

  /// Readable when there is something to read, or -1 while no folder is watched.
  [[nodiscard]] int fd() const { return inotify_.get(); }

 private:
  void fail(const RealPath& folder, int cause);
  void drop(int watch, const RealPath& folder);

  std::mutex mutex_;
  Fd inotify_;
  PathMap<int> watch_of_;
  std::multimap<int, RealPath> folders_of_;  ///< A folder that is mounted twice has two paths.
  std::optional<Error> failure_;
};

}  // namespace sbx

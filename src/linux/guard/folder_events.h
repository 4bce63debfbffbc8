#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/fd.h"
#include "paths/path.h"

namespace sbx::bwrap {

/// In the guard, whose working folder is the host's root: the host's file at an absolute path.
inline std::string on_host(const std::string& path) { return "." + path; }

/// Tells when a name comes or goes in some of the host's folders. It does not tell who did it. It
/// watches the host's own, since a change below an overlay brings no event in the overlay.
class FolderEvents {
 public:
  struct Event {
    RealPath path;
    bool appeared = false;
    bool is_folder = false;
  };

  struct Batch {
    std::vector<Event> events;
    PathSet written;          ///< See `watch_writes`.
    PathSet changed_folders;  ///< Some name has come or gone in each.
    bool some_were_lost = false;
  };

  /// Most hosts give a user only 128 inotify instances. dnotify has no such limit, but takes a
  /// descriptor for each folder, and does not say which name has changed.
  enum class Fallback { kNone, kDnotify };

  /// Until this is called, paths are the launcher's.
  void move_into_guard(Fallback fallback);

  /// From any thread. A folder that is not there is passed over; see `take_failure` for the rest.
  void watch(const RealPath& folder);

  /// The same, and from now on also for a file in it that is written or has its mode changed.
  void watch_writes(const RealPath& folder);

  /// Whether the folder that is at that path now is the one that is watched.
  [[nodiscard]] bool is_watched(const RealPath& folder) const;

  /// Stops watching at and below a path that may no longer lead where it did.
  void forget(const RealPath& path);

  /// The first reason why a folder could not be watched, once.
  std::optional<Error> take_failure();

  /// Never waits.
  Batch read();

  /// One of these is readable when there is something to read. Those not in use are -1.
  [[nodiscard]] std::vector<int> descriptors() const {
    return {inotify_.get(), dnotify_signals_.get()};
  }

 private:
  struct Watch {
    int id = 0;  ///< inotify's, or for dnotify the descriptor's number, negated.
    Fd folder;   ///< Only for dnotify.
  };

  [[nodiscard]] std::string name_for(const RealPath& folder) const;
  std::optional<Watch> add_inotify_watch(const RealPath& folder);
  std::optional<Watch> add_dnotify_watch(const RealPath& path);
  [[nodiscard]] std::uint32_t inotify_flags(const RealPath& folder) const;
  [[nodiscard]] long dnotify_flags(const RealPath& folder) const;
  void fail(const RealPath& folder, int cause);
  void read_inotify(Batch& batch);
  void read_dnotify(Batch& batch);

  std::mutex mutex_;
  bool is_in_guard_ = false;
  Fallback fallback_ = Fallback::kNone;
  Fd inotify_;
  Fd dnotify_signals_;
  PathMap<Watch> watches_;
  PathSet with_writes_;
  std::multimap<int, RealPath> folders_of_;  ///< A folder that is mounted twice has two paths.
  std::optional<Error> failure_;
};

}  // namespace sbx::bwrap

#pragma once

#include <chrono>
#include <string>

#include "base/fd.h"

namespace sbx::bwrap {

/// One run's claim on an overlay whose writes last, in a folder of the store.
///
/// Two mounts with one upper folder would corrupt it. So a run that overlaps another takes a copy
/// of that run's mount. They then share one file system, and the tools' own locks work across them.
class KeptOverlay {
 public:
  enum class State {
    kFree,    ///< This run is to mount it.
    kShared,  ///< This run has a copy of another's mount.
    kBusy,    ///< It is mounted where this run cannot reach it.
  };

  /// Must come before the launcher enters its own namespaces, from which it could reach no other
  /// run's. No other launch of this project may come between this and `announce`.
  KeptOverlay(std::string path, std::string folder, std::chrono::milliseconds timeout);

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] std::string upper_folder() const { return folder_ + "/upper"; }
  [[nodiscard]] std::string work_folder() const { return folder_ + "/work"; }
  Fd take_shared_mount() { return std::move(shared_mount_); }

  /// Once it is mounted: lets later runs find it. Returns a lock to keep while the sandbox lives.
  Fd announce();

 private:
  [[nodiscard]] Fd copy_from_live_run() const;

  std::string path_;
  std::string folder_;
  State state_ = State::kBusy;
  Fd shared_mount_;
  Fd runs_;  ///< A folder with a link for each launcher, whose text is the overlay's device number.
  Fd in_use_;
};

}  // namespace sbx::bwrap

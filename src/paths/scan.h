#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/disk.h"
#include "base/fd.h"
#include "paths/path.h"
#include "paths/pattern_set.h"

namespace sbx {

/// After a second, names the folder that a scan has been reading for longest. It has a thread of
/// its own, since one that waits for a file system can say nothing.
class SlowNotice {
 public:
  using Listener = std::function<void(const RealPath& folder)>;

  /// With no listener, it does nothing.
  explicit SlowNotice(const Listener& listener);
  SlowNotice(const SlowNotice&) = delete;
  ~SlowNotice();

  /// Marks a folder as being read.
  class Visit {
   public:
    Visit(SlowNotice& notice, const RealPath& folder);
    Visit(const Visit&) = delete;
    ~Visit();

   private:
    SlowNotice& notice_;
    std::list<const RealPath*>::iterator entry_;
  };

 private:
  void wait_and_tell();

  const Listener& listener_;
  std::mutex mutex_;
  std::condition_variable ended_;
  bool has_ended_ = false;
  std::list<const RealPath*> being_read_;  ///< Oldest first.
  std::thread thread_;
};

struct Found {
  RealPath path;
  FileKind kind = FileKind::kMissing;
  /// If not 0, this is no match but a folder that may hold some, and why it could not be listed.
  int failure = 0;
};

struct ScanOptions {
  /// Whether a folder is worth entering. Called from any thread, and only where a cursor differs
  /// from its parent's.
  std::function<bool(const RealPath& folder, const PatternSet::Cursor&)> enter;
  /// Optional. Called from any thread, just before a folder is read.
  std::function<void(const RealPath& folder)> before_reading;
  /// Optional. Called once, after a second, with a folder that is being read.
  std::function<void(const RealPath& folder)> on_slow;
  /// Optional. A quicker way to open a folder for listing. With none, it is opened by its path.
  std::function<Fd(const RealPath& folder)> open_folder;
  RealPath start;
  size_t most_files = 10'000'000;
};

/// What else was happening to the tree while a scan read it.
enum class TreeMotion {
  kStill,
  kBusy,       ///< A folder changed. If something moved out of it, the scan may have missed that.
  kLostPaths,  ///< A path went between being listed and being used.
};

struct ScanResult {
  std::vector<Found> found;  ///< In PathOrder.
  TreeMotion motion = TreeMotion::kStill;
};

/// Every path below the start that a pattern with a wildcard matches, and perhaps some that a plain
/// one does. Follows no link, and skips the kernel's own trees: /proc, /sys, and /dev but for
/// /dev/shm.
ScanResult scan(const PatternSet& patterns, const ScanOptions& options);

}  // namespace sbx

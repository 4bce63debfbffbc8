#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/disk.h"
#include "base/fd.h"
#include "paths/path.h"
#include "paths/pattern_set.h"

namespace sbx {

/// One path that a scan came upon.
struct Found {
  RealPath path;
  FileKind kind = FileKind::kMissing;
  /// If not 0, this is a folder that may hold matches, and the errno with which listing it failed.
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

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/files.h"
#include "paths/pattern_set.h"

namespace sbx {

struct Found {
  std::string path;
  FileKind kind;
  bool unlisted = false;  ///< A folder that may hold matches, but that could not be listed.
};

struct ScanOptions {
  /// Whether a folder is worth entering. Called from any thread, and only where a cursor differs
  /// from its parent's.
  std::function<bool(const std::string& folder, const PatternSet::Cursor&)> enter;
  /// Called once, after a second, with the folder that was reached.
  std::function<void(const std::string& folder)> on_slow;
  size_t most_files = 10'000'000;
};

/// Every path that a pattern with a wildcard matches, and perhaps some that a plain one does,
/// sorted by PathOrder. Follows no link, and skips /proc, /sys and /dev.
std::vector<Found> scan(const PatternSet& patterns, const ScanOptions& options);

}  // namespace sbx

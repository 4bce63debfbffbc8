#pragma once

#include <sys/types.h>

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "base/disk.h"
#include "paths/path.h"

namespace sbx {

/// The modes that mark something as made by sbx to hold a missing path, or to lead to one. mkdir
/// and mknod set a mode atomically, and these are of no use to anyone else.
inline constexpr mode_t kPlaceholderMode = 01751;
inline constexpr mode_t kPlaceholderParentMode = 01741;

/// Whether a file is a placeholder of this user's, or a folder that was made to lead to one.
bool has_placeholder_mark(mode_t mode, uid_t owner);

struct Link {
  RealPath path;
  std::string target;  ///< The link's text.
};

struct Resolved {
  RealPath path;
  /// kLink only for a link that was not followed, or that is in a loop.
  FileKind kind = FileKind::kMissing;
  std::vector<Link> links;  ///< Those that were crossed, in order.
};

/// realpath that goes on past a missing name, and says which links it crossed. It remembers what
/// it has seen, so that one plan rests on one view of the disk.
///
/// What it cannot look at is an error, with two exceptions in which the command cannot reach the
/// path either, so that it counts as missing: it lies in another user's locked folder, or in a
/// locked folder of this user's that the caller promises to close.
class Resolver {
 public:
  enum class OnLockedFolder { kThrow, kRecord };

  explicit Resolver(OnLockedFolder on_locked = OnLockedFolder::kThrow) : on_locked_(on_locked) {}

  Resolved resolve(const std::string& absolute_path) {
    return walk(absolute_path, LastLink::kFollow);
  }
  /// Follows no link in the last name.
  Resolved locate(const std::string& absolute_path) { return walk(absolute_path, LastLink::kKeep); }

  /// An unused placeholder counts as missing.
  const FileStatus& status(const RealPath& path);

  /// From now on a missing path counts as this user's own file or folder. False if it was not
  /// missing.
  bool assume(const RealPath& path, FileKind kind);

  /// From now on the path counts as missing, with no look at it.
  void assume_missing(const RealPath& path) { seen_[path] = {}; }

  /// The path itself, or its deepest ancestor that exists.
  RealPath nearest_existing(RealPath path);

  /// With kRecord: this user's folders whose mode kept a look out. The command could change that
  /// mode, so each must be closed.
  [[nodiscard]] const PathSet& locked_folders() const { return locked_folders_; }

 private:
  enum class LastLink { kFollow, kKeep };

  Resolved walk(const std::string& absolute_path, LastLink last_link);
  FileStatus look_at(const RealPath& path);
  void account_for_refusal(const RealPath& path);

  OnLockedFolder on_locked_;
  std::unordered_map<std::string, FileStatus> seen_;
  std::unordered_set<std::string> walked_;  ///< Folders that a walk has shown to be real paths.
  PathSet locked_folders_;
};

}  // namespace sbx

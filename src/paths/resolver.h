#pragma once

#include <sys/types.h>

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "base/disk.h"
#include "paths/path.h"

namespace sbx {

/// A placeholder is an empty folder or socket that sbx makes at a missing path, to mount on. These
/// modes mark one, and each ancestor that was made for one. mkdir and mknod set a mode atomically,
/// and these two are of no use to anyone else.
inline constexpr mode_t kPlaceholderMode = 01751;
inline constexpr mode_t kPlaceholderParentMode = 01741;

/// Whether a file is a placeholder of this user's, or an ancestor that was made for one.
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
/// A locked folder is one whose mode keeps sbx out. What sbx cannot look at is an error, but for
/// two cases, in which the path counts as missing. In another user's locked folder, the command
/// cannot reach it either. With kRecord, the caller must deny this user's own locked folders.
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

  /// Whether the host lets this user make something in `folder`, if need be after a chmod.
  bool could_create_in(const RealPath& folder);

  /// With kRecord: this user's locked folders that a look has met. The command could chmod them.
  [[nodiscard]] const PathSet& locked_folders() const { return locked_folders_; }

 private:
  enum class LastLink { kFollow, kKeep };

  Resolved walk(const std::string& absolute_path, LastLink last_link);
  FileStatus look_at(const RealPath& path);
  void account_for_refusal(const RealPath& path);

  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  OnLockedFolder on_locked_;
  std::unordered_map<std::string, FileStatus, TextHash, std::equal_to<>> seen_;
  /// Folders that a walk has shown to be real paths.
  std::unordered_set<std::string, TextHash, std::equal_to<>> walked_;
  PathSet locked_folders_;
  PathMap<bool> takes_new_names_;  ///< What could_create_in has found.
};

}  // namespace sbx

#pragma once

#include <sys/types.h>

#include <string>
#include <unordered_map>
#include <vector>

#include "base/files.h"

namespace sbx {

/// The modes that mark a folder as one that sbx made to hold a missing path, or to lead to one.
/// mkdir sets a mode atomically, and these are of no use to anyone else.
inline constexpr mode_t kPlaceholderMode = 01751;
inline constexpr mode_t kPlaceholderParentMode = 01741;

struct Link {
  std::string path;
  std::string target;  ///< The link's text.
};

struct Resolved {
  std::string path;  ///< Clean, and free of links as far as it exists.
  FileKind kind;     ///< kLink only for a link that was not followed, or that is in a loop.
  std::vector<Link> links;
};

/// realpath that goes on past a missing name, and says which links it crossed. It remembers what
/// it has seen, so that one plan rests on one view of the disk.
class Resolver {
 public:
  struct Status {
    FileKind kind = FileKind::kMissing;  ///< An empty placeholder counts as missing.
    mode_t mode = 0;
    uid_t owner = 0;
    gid_t group = 0;
    nlink_t hard_links = 0;
  };

  Resolved resolve(const std::string& absolute_path) { return walk(absolute_path, true); }
  /// Follows no link in the last name.
  Resolved locate(const std::string& absolute_path) { return walk(absolute_path, false); }

  const Status& status(const std::string& clean_path);

  /// From now on a missing path counts as the user's own folder. False if it was not missing.
  bool assume_folder(const std::string& clean_path);

  /// The path itself, or its deepest ancestor that can be seen to exist.
  std::string nearest_existing(std::string clean_path);

 private:
  Resolved walk(const std::string& absolute_path, bool follow_last);

  std::unordered_map<std::string, Status> seen_;
};

}  // namespace sbx

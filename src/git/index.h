#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/disk.h"
#include "git/binary_file.h"

// git's index, of version 2, 3 or 4. A command can write it, so it proves nothing.
namespace sbx {

struct IndexEntry {
  std::string path;  ///< Relative to the work tree, with no "." or ".." among its names.
  std::string id;
  std::uint32_t mode = 0;
  std::uint32_t mtime = 0;  ///< In seconds.
  std::uint32_t size = 0;
  bool is_assumed = false;  ///< git has been told not to look at the file.
  bool is_shared = false;   ///< It is from the shared part of a split index.
};

struct GitIndex {
  std::int64_t written = 0;  ///< Its mtime, in seconds.
  std::vector<IndexEntry> entries;
};

/// The entries at or below any of `paths`, from the index in the git directory `own`, as far as it
/// can be read. Reading stops after the last of them.
GitIndex read_git_index(const std::string& own, GitHash hash,
                        const std::vector<std::string>& paths);

/// The paths at which git may find another repository, and enter it. They are as the index spells
/// them, and so may lead anywhere.
struct Gitlinks {
  FileStamp index;  ///< From before it was read.
  std::vector<std::string> paths;
  /// Of a sparse index: folders whose entries it does not list, and which may have more.
  std::vector<std::string> unlisted;
};

Gitlinks read_gitlinks(const std::string& own, GitHash hash);

/// Whether the blob `id` has these bytes, or these but for the line ends that git converts.
bool is_blob(GitHash hash, const std::string& id, std::string bytes);

/// Whether `path` is a file with the bytes of the blob `id`, or a link with that text.
bool holds_blob(const std::string& path, GitHash hash, const std::string& id);

/// An index that was written in the same second as some of its files. git compares the bytes of
/// those each time, which it cannot do with a masked one.
struct IndexRepair {
  std::string own;
  std::string work_tree;
  GitHash hash = GitHash::kSha1;
};

/// Moves the index's mtime on by a second, as `git status` would, if that hides no change from git.
/// It takes no lock and changes no byte. It waits for that second to pass, if it has not.
void repair_git_index(const IndexRepair& repair);

}  // namespace sbx

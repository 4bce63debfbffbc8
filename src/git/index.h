#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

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
  /// Where the entry starts in the index. 0 if it is in the shared part of a split one.
  std::uint64_t offset = 0;
};

struct GitIndex {
  std::int64_t written = 0;  ///< Its mtime, in seconds.
  std::vector<IndexEntry> entries;
};

/// The entries at or below any of `paths`, from the index in the git directory `own`, as far as it
/// can be read. Reading stops after the last of them.
GitIndex read_git_index(const std::string& own, GitHash hash,
                        const std::vector<std::string>& paths);

/// New cached values for entries of one index.
struct IndexRepair {
  struct Values {
    std::string path;
    std::uint32_t mtime = 0;
    std::uint32_t size = 0;
  };

  std::string own;
  GitHash hash = GitHash::kSha1;
  std::vector<Values> entries;
};

/// Stores the values under git's own lock. Each mtime must be older than the real file's: git
/// outside then compares that file's bytes once, so no change to it is ever lost. Does nothing if
/// the index is locked, is another user's, or cannot be written.
void repair_git_index(const IndexRepair& repair);

}  // namespace sbx

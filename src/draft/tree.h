#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/disk.h"
#include "base/fd.h"

// Reading and copying trees of files that a command may have written. Nothing here follows a link.
namespace sbx {

/// What is at one path, in the project or in a draft. An empty one stands for nothing.
struct FileState {
  FileKind kind = FileKind::kMissing;
  mode_t mode = 0;  ///< Without the setuid, setgid and sticky bits, which never leave a draft.
  std::uint64_t inode = 0;
  std::int64_t size = 0;
  std::int64_t modified = 0;  ///< mtime, in nanoseconds.
  std::int64_t changed = 0;   ///< ctime, which no program can set back.
  std::string link_text;

  [[nodiscard]] bool exists() const { return kind != FileKind::kMissing; }
  [[nodiscard]] bool is_folder() const { return kind == FileKind::kFolder; }
  [[nodiscard]] bool is_file() const { return kind == FileKind::kFile; }
};

/// What `name` is in the open `folder`, whose path is `path`.
FileState state_in(const Fd& folder, const std::string& name, const std::string& path);

/// Nothing if a folder above `path` is missing, or is no folder.
FileState state_at(const std::string& path);

/// As join_path, but either side may be "".
std::string joined(const std::string& folder, const std::string& relative);

/// The folders above a relative path, outermost first.
std::vector<std::string> folders_above(const std::string& relative);

/// Visits what is below `top`, by relative path. It enters each folder for which `visit` returns
/// true, and throws if it cannot.
void walk_tree(const std::string& top,
               const std::function<bool(const std::string&, const FileState&)>& visit);

/// Opens a regular file for reading, without blocking on what is not one.
Fd open_regular(const std::string& path);

bool have_same_bytes(const std::string& first_path, const std::string& second_path);

/// Gives the empty file `to` the bytes of `from`, and the mtime `modified`. Holes stay holes. On
/// failure, errno says why.
bool copy_contents(const Fd& from, const Fd& to, std::int64_t modified);

/// Copies a regular file to a new name, with its mode and mtime, and makes the folders above it.
void copy_file(const std::string& from, const std::string& to);

/// Writes a file that nothing needs after a crash, and makes the folders above it.
void write_temporary(const std::string& path, std::string_view text);

/// Waits until all writes to the file system that holds `folder` are on disk.
void flush_file_system(const std::string& folder);

/// A file's own POSIX ACL, or the one that a folder passes on to what is made in it.
enum class Acl { kAccess, kDefault };

/// The kernel's encoding of it, or "" if there is none.
std::string read_acl(const std::string& path, Acl which);

/// With "", removes it. On failure, errno says why.
bool write_acl(const Fd& file, Acl which, const std::string& value);

}  // namespace sbx

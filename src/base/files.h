#pragma once

#include <fcntl.h>
#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/fd.h"

namespace sbx {

/// kOther is a socket, a FIFO or a device.
enum class FileKind { kMissing, kFile, kFolder, kLink, kOther };

FileKind kind_of_mode(mode_t mode);

/// What is at `path` itself, not at the end of a link. What cannot be examined is kMissing.
FileKind kind_of(const std::string& path);

/// The start of a regular file. Never blocks on a FIFO that someone put in its place.
std::optional<std::string> read_file(const std::string& path, size_t limit = 1 << 20);

/// The names in a folder, sorted. None if it cannot be listed.
std::vector<std::string> list_folder(const std::string& path);

/// The text of a link, or "".
std::string read_link(const std::string& path);

/// Opens a folder only to name it, which needs no permission to list it where the system allows.
#ifdef O_PATH
inline constexpr int kOpenHandle = O_PATH;
#else
inline constexpr int kOpenHandle = O_RDONLY;
#endif

/// Opens an absolute path, closed on exec, and fails if any part of it is a link. With O_PATH and
/// O_NOFOLLOW, the last part may be one. On failure, errno says why.
Fd open_without_links(const std::string& path, int flags, mode_t mode = 0);

/// Makes an absolute path's missing folders, through no link.
void make_folders(const std::string& path, mode_t mode = 0777);

std::string current_folder();

/// The real path of the running program.
std::string own_executable();

}  // namespace sbx

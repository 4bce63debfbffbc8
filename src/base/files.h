#pragma once

#include <fcntl.h>
#include <sys/types.h>

#include <cerrno>
#include <string>
#include <string_view>

#include "base/disk.h"
#include "base/error.h"
#include "base/fd.h"

namespace sbx {

// Opening, making and writing files, without following a link that a command could have made.
// disk.h has the calls that only look.

/// system_error for a change to the disk, with the fix that goes with `code`.
Error write_failure(const std::string& action, int code = errno);

/// The flag that opens a folder only as a start for openat. O_PATH needs no permission to list it.
#ifdef O_PATH
inline constexpr int kOpenHandle = O_PATH;
#else
inline constexpr int kOpenHandle = O_RDONLY;
#endif

/// Opens an absolute path, closed on exec, and fails if any part of it is a link. With O_PATH and
/// O_NOFOLLOW, the last part may be one. On failure, errno says why.
Fd open_without_links(const std::string& path, int flags, mode_t mode = 0);

/// Opens a folder for reading, through no link. Throws if it cannot.
Fd open_folder(const std::string& path);

/// Makes an absolute path's missing folders, through no link.
void make_folders(const std::string& path, mode_t mode = 0777);

std::string current_folder();

/// The real path of the running program.
std::string own_executable();

// A file is written under another name, flushed, and then renamed. So after a crash or on a full
// disk, its name holds all of the old text or all of the new. A link at that name is not followed.

/// `mode` is cut by the umask. Throws with the cause and a fix.
void write_whole(const std::string& path, std::string_view text, mode_t mode);

/// The same, unless something has that name already: then it changes nothing, and returns false.
[[nodiscard]] bool write_whole_if_missing(const std::string& path, std::string_view text,
                                          mode_t mode);

}  // namespace sbx

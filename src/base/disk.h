#pragma once

#include <sys/types.h>

#include <cerrno>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/fd.h"

// Every question to the disk has three answers: found, absent and unknown. "Could not look" is
// never "is not there", or one chmod would drop a rule from the next run.
namespace sbx {

/// The error for a question about `path` that failed with `code`. If a folder's mode is the cause,
/// it names that folder and its mode.
Error unknown_on_disk(const std::string& path, int code);

/// The answer to one question. No accessor ignores "unknown" silently: the caller either lets it
/// throw, or writes `best_effort`.
template <typename Value>
class [[nodiscard]] Looked {
 public:
  static Looked found(Value value) { return {std::move(value), "", 0}; }
  /// Absent if `code` says that nothing is at `path`, else unknown.
  static Looked failed(const std::string& path, int code) { return {std::nullopt, path, code}; }

  [[nodiscard]] bool is_found() const { return value_.has_value(); }
  [[nodiscard]] bool is_absent() const { return code_ == ENOENT || code_ == ENOTDIR; }
  [[nodiscard]] bool is_unknown() const { return !is_found() && !is_absent(); }
  /// The errno of an answer that is not "found".
  [[nodiscard]] int code() const { return code_; }

  /// Nothing if it is absent. Throws if it is unknown.
  [[nodiscard]] std::optional<Value> if_present() && {
    if (is_unknown()) throw unknown_on_disk(path_, code_);
    return std::move(value_);
  }

  /// An empty value if it is absent. Throws if it is unknown.
  [[nodiscard]] Value or_empty() && { return std::move(*this).if_present().value_or(Value{}); }

  /// Throws unless it is found.
  [[nodiscard]] Value required() && {
    if (!is_found()) throw unknown_on_disk(path_, code_);
    return std::move(*value_);
  }

  /// An empty value unless it is found. Only for a hint or a convenience, on which no rule rests.
  [[nodiscard]] Value best_effort() && { return std::move(value_).value_or(Value{}); }

 private:
  Looked(std::optional<Value> value, std::string path, int code)
      : value_(std::move(value)), path_(std::move(path)), code_(code) {}

  std::optional<Value> value_;
  std::string path_;
  int code_;
};

/// kOther is a socket, a FIFO or a device.
enum class FileKind { kMissing, kFile, kFolder, kLink, kOther };

FileKind kind_of_mode(mode_t mode);

/// An empty one stands for a missing file.
struct FileStatus {
  FileKind kind = FileKind::kMissing;
  mode_t mode = 0;  ///< With its type bits.
  uid_t owner = 0;
  gid_t group = 0;
  nlink_t hard_links = 0;
  dev_t device = 0;
  ino_t inode = 0;
  off_t size = 0;
};

/// What is at `path` itself, not at the end of a link.
Looked<FileStatus> examine(const std::string& path);

/// The same, from what the kernel remembers if it can, so that it need not wait for a server.
Looked<FileStatus> examine_cached(const std::string& path);

/// What changes when a file is written or replaced. No process can set it back.
struct FileStamp {
  ino_t inode = 0;
  off_t size = 0;
  std::int64_t changed_at = 0;  ///< The ctime, in nanoseconds.

  bool operator==(const FileStamp&) const = default;
};

/// That of the file at the end of any links. An empty one if there is none to be seen.
FileStamp stamp_of(const std::string& path);

/// All of a regular file. One that is over `limit`, or of another kind, is unknown. It never blocks
/// on a FIFO that someone put in the file's place.
Looked<std::string> read_file(const std::string& path, size_t limit = 1 << 20);

/// The same for no more than the first `size` bytes.
Looked<std::string> read_start(const std::string& path, size_t size);

/// The names in a folder, sorted.
Looked<std::vector<std::string>> list_folder(const std::string& path);

/// The same for a folder that is open. `path` is for the message.
Looked<std::vector<std::string>> list_folder(const Fd& folder, const std::string& path);

/// The text of a link.
Looked<std::string> read_link(const std::string& path);

}  // namespace sbx

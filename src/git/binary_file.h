#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/fd.h"

// What git's binary formats share: object ids, numbers, and reading part of a file.
namespace sbx {

/// What a repository names its objects by. An id is kept as raw bytes.
enum class GitHash { kSha1, kSha256 };

inline size_t id_size(GitHash hash) { return hash == GitHash::kSha1 ? 20 : 32; }

std::string git_digest(GitHash hash, std::string_view bytes);

/// `type` is "blob", "tree", "commit" or "tag".
std::string git_object_id(GitHash hash, std::string_view type, std::string_view content);

std::string id_to_hex(std::string_view id);

/// The id that `text` starts with, or "".
std::string id_from_hex(GitHash hash, std::string_view text);

/// A regular file, of which only the parts that are asked for are read. It is not mapped, since a
/// command in another run could cut it short.
class BinaryFile {
 public:
  /// Nothing if it cannot be opened, or if any part of `path` is a link. Each read fetches at least
  /// `least_read` bytes.
  static std::optional<BinaryFile> open(const std::string& path, size_t least_read = 512);

  /// `size` bytes, or as many as there are. They last until the next call.
  std::string_view at(std::uint64_t offset, size_t size);

  [[nodiscard]] const struct stat& status() const { return status_; }
  [[nodiscard]] int descriptor() const { return file_.get(); }
  [[nodiscard]] size_t size() const { return static_cast<size_t>(status_.st_size); }

  /// The ctime in nanoseconds. Unlike the mtime, no process can set it back.
  [[nodiscard]] std::int64_t changed_at() const;

 private:
  BinaryFile() = default;

  Fd file_;
  struct stat status_{};
  size_t least_read_ = 0;
  std::uint64_t start_ = 0;  ///< Of the buffer, in the file.
  std::string buffer_;
};

inline std::uint64_t big_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (const char byte : bytes) value = (value << 8) | static_cast<unsigned char>(byte);
  return value;
}

/// Takes a variable-length number from the front of `rest`: git's "offset encoding", which packs,
/// reftables and an index of version 4 use.
std::uint64_t take_offset_number(std::string_view& rest);

}  // namespace sbx

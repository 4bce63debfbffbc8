#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "git/binary_file.h"
#include "git/layout.h"

// git's objects, loose and in packs. A command may have written any byte of them.
namespace sbx {

inline constexpr size_t kLargestGitObject = size_t{32} << 20;

struct GitObject {
  std::string type;
  std::string content;
  /// The ctime of a file that has held the object's id ever since. See BinaryFile::changed_at.
  std::int64_t known_since = 0;
};

/// How many more bytes may be unpacked, so that no forged pack can stall a launch.
struct UnpackBudget {
  size_t bytes = 16 * kLargestGitObject;

  bool spend(size_t amount);
};

/// Nothing if it is malformed or too large. Its id is not checked.
std::optional<GitObject> read_loose_object(BinaryFile& file, UnpackBudget& budget);

/// A pack, with its index of version 2.
class GitPack {
 public:
  GitPack(BinaryFile index, BinaryFile pack, GitHash hash)
      : index_(std::move(index)), pack_(std::move(pack)), id_size_(id_size(hash)) {}

  /// As read_loose_object.
  std::optional<GitObject> read(std::string_view id, UnpackBudget& budget);

 private:
  /// A whole object, or a delta on the entry at `base`.
  struct Entry {
    std::string type;
    std::string bytes;
    std::optional<std::uint64_t> base;
  };

  std::optional<std::uint64_t> offset_of(std::string_view id);
  std::optional<Entry> entry_at(std::uint64_t offset, UnpackBudget& budget);

  BinaryFile index_;
  BinaryFile pack_;
  size_t id_size_;
};

/// The folders of other repositories from which the objects folder `objects` borrows.
std::vector<Resolved> alternates_of(GitReader& reader, const RealPath& objects);

/// A repository's objects, with those that it borrows. An object is given out only if its bytes
/// hash to its id, so whoever stored it had those bytes.
class GitObjects {
 public:
  /// No file is opened for which `may_read` is false.
  GitObjects(GitReader& reader, const RealPath& folder, GitHash hash, MayRead may_read);

  /// Null if there is no sound object of that id and type.
  const GitObject* find(const std::string& id, std::string_view type);

 private:
  std::optional<BinaryFile> open(const std::string& path);
  std::optional<GitObject> load(const std::string& id);
  std::optional<GitPack> open_pack(const std::string& stem);
  void list_packs();

  std::vector<RealPath> folders_;
  GitHash hash_;
  MayRead may_read_;
  UnpackBudget budget_;
  std::optional<std::vector<GitPack>> packs_;
  std::vector<std::string> further_packs_;  ///< Opened anew for each object.
  std::map<std::string, std::optional<GitObject>> loaded_;
};

}  // namespace sbx

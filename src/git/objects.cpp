#include "git/objects.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "base/text.h"

namespace sbx {
namespace {

/// What any step costs at least, so that the budget also ends a loop of empty deltas.
constexpr size_t kLeastCost = 4096;

std::optional<std::string> inflate_at(BinaryFile& file, std::uint64_t offset,
                                      UnpackBudget& budget) {
  z_stream stream{};
  if (inflateInit(&stream) != Z_OK) return std::nullopt;
  const std::unique_ptr<z_stream, int (*)(z_stream*)> cleanup(&stream, inflateEnd);
  std::string bytes;
  std::array<char, kLeastCost> piece;
  while (bytes.size() <= kLargestGitObject && budget.spend(piece.size())) {
    if (stream.avail_in == 0) {
      const std::string_view input = file.at(offset + stream.total_in, piece.size());
      stream.next_in = reinterpret_cast<const Bytef*>(input.data());
      stream.avail_in = static_cast<uInt>(input.size());
    }
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = piece.size();
    const int result = inflate(&stream, Z_NO_FLUSH);
    bytes.append(piece.data(), piece.size() - stream.avail_out);
    if (result == Z_STREAM_END) return bytes;
    if (result != Z_OK) break;
  }
  return std::nullopt;
}

/// 0 at the end.
unsigned take_byte(std::string_view& rest) {
  if (rest.empty()) return 0;
  const auto byte = static_cast<unsigned char>(rest[0]);
  rest.remove_prefix(1);
  return byte;
}

/// Sizes are not needed: the data has its own end, and the object's id is checked later.
void skip_size(std::string_view& rest) {
  while ((take_byte(rest) & 0x80U) != 0) continue;
}

/// Takes a little-endian number, of which only the bytes that have a bit in `present` are written.
size_t take_sparse_number(std::string_view& rest, unsigned present) {
  size_t value = 0;
  for (unsigned shift = 0; present != 0; present >>= 1, shift += 8) {
    if ((present & 1U) != 0) value |= size_t{take_byte(rest)} << shift;
  }
  return value;
}

std::optional<std::string> apply_delta(std::string_view base, std::string_view delta) {
  skip_size(delta);
  skip_size(delta);
  std::string result;
  while (!delta.empty()) {
    const unsigned command = take_byte(delta);
    const bool copies_from_base = (command & 0x80U) != 0;
    if (copies_from_base) {
      const size_t start = take_sparse_number(delta, command & 0x0FU);
      const size_t size = take_sparse_number(delta, (command >> 4) & 0x07U);
      if (start > base.size()) return std::nullopt;
      result.append(base.substr(start, size == 0 ? 0x10000 : size));
    } else {
      if (command > delta.size()) return std::nullopt;
      result.append(delta.substr(0, command));
      delta.remove_prefix(command);
    }
    if (result.size() > kLargestGitObject) return std::nullopt;
  }
  return result;
}

constexpr size_t kMostFolders = 16;
/// Each takes two descriptors. git itself repacks at 50.
constexpr size_t kMostOpenPacks = 100;

}  // namespace

bool UnpackBudget::spend(size_t amount) {
  bytes -= std::min(bytes, amount);
  return bytes > 0;
}

std::optional<GitObject> read_loose_object(BinaryFile& file, UnpackBudget& budget) {
  const std::optional<std::string> bytes = inflate_at(file, 0, budget);
  if (!bytes) return std::nullopt;
  return GitObject{.type = bytes->substr(0, bytes->find(' ')),
                   .content = bytes->substr(bytes->find('\0') + 1),
                   .known_since = file.changed_at()};
}

std::optional<std::uint64_t> GitPack::offset_of(std::string_view id) {
  constexpr std::string_view kHeader("\xFFtOc\0\0\0\2", 8);
  constexpr std::uint64_t kIds = kHeader.size() + 256 * 4;
  constexpr std::uint64_t kIsLarge = 0x8000'0000;
  if (id.size() != id_size_ || index_.at(0, kHeader.size()) != kHeader) return std::nullopt;
  const auto ids_up_to = [&](size_t first_byte) {
    return big_endian(index_.at(kHeader.size() + 4 * first_byte, 4));
  };
  const auto first_byte = static_cast<unsigned char>(id[0]);
  const std::uint64_t count = ids_up_to(255);
  std::uint64_t low = first_byte == 0 ? 0 : ids_up_to(first_byte - 1);
  std::uint64_t high = ids_up_to(first_byte);
  while (low < high) {
    const std::uint64_t middle = (low + high) / 2;
    const int order = index_.at(kIds + middle * id_size_, id_size_).compare(id);
    if (order < 0) {
      low = middle + 1;
    } else if (order > 0) {
      high = middle;
    } else {
      const std::uint64_t offsets = kIds + count * (id_size_ + 4);
      const std::uint64_t offset = big_endian(index_.at(offsets + 4 * middle, 4));
      if (offset < kIsLarge) return offset;
      return big_endian(index_.at(offsets + 4 * count + 8 * (offset - kIsLarge), 8));
    }
  }
  return std::nullopt;
}

std::optional<GitPack::Entry> GitPack::entry_at(std::uint64_t offset, UnpackBudget& budget) {
  constexpr std::array kTypes{"", "commit", "tree", "blob", "tag", "", "", ""};
  constexpr unsigned kDeltaByDistance = 6;
  constexpr unsigned kDeltaById = 7;
  constexpr size_t kLongestHeader = 64;
  const std::string header(pack_.at(offset, kLongestHeader));
  if (header.empty()) return std::nullopt;
  const unsigned type = (static_cast<unsigned char>(header[0]) >> 4) & 0x07U;
  std::string_view rest = header;
  skip_size(rest);
  Entry entry{.type = kTypes.at(type)};
  if (type == kDeltaByDistance) entry.base = offset - take_offset_number(rest);
  if (type == kDeltaById) {
    entry.base = offset_of(rest.substr(0, id_size_));
    if (!entry.base) return std::nullopt;
    rest.remove_prefix(id_size_);
  }
  std::optional<std::string> bytes =
      inflate_at(pack_, offset + header.size() - rest.size(), budget);
  if (!bytes) return std::nullopt;
  entry.bytes = std::move(*bytes);
  return entry;
}

std::optional<GitObject> GitPack::read(std::string_view id, UnpackBudget& budget) {
  std::vector<Entry> chain;
  for (auto offset = offset_of(id); offset; offset = chain.back().base) {
    std::optional<Entry> entry = entry_at(*offset, budget);
    if (!entry) return std::nullopt;
    chain.push_back(std::move(*entry));
  }
  if (chain.empty()) return std::nullopt;
  // git touches a pack whenever it is given an object that is in there, but never the index.
  GitObject object{.type = chain.back().type,
                   .content = std::move(chain.back().bytes),
                   .known_since = index_.changed_at()};
  for (chain.pop_back(); !chain.empty(); chain.pop_back()) {
    std::optional<std::string> content = apply_delta(object.content, chain.back().bytes);
    if (!content || !budget.spend(content->size())) return std::nullopt;
    object.content = std::move(*content);
  }
  return object;
}

std::vector<Resolved> alternates_of(GitReader& reader, const RealPath& objects) {
  std::vector<Resolved> folders;
  for (const std::string& line : split(reader.text(join_path(objects, "info/alternates")), "\n")) {
    if (line.starts_with('#') || folders.size() == kMostFolders) continue;
    try {
      Resolved folder = reader.resolve(join_path(objects, line));
      if (folder.kind == FileKind::kFolder) folders.push_back(std::move(folder));
    } catch (const Error&) {
      // A command can write this list, and must not stop later runs by it. Only grants rest on it.
      continue;
    }
  }
  return folders;
}

GitObjects::GitObjects(GitReader& reader, const RealPath& folder, GitHash hash, MayRead may_read)
    : folders_{folder}, hash_(hash), may_read_(std::move(may_read)) {
  for (size_t i = 0; i < folders_.size() && folders_.size() < kMostFolders; ++i) {
    if (!may_read_(folders_[i])) continue;
    for (const Resolved& other : alternates_of(reader, folders_[i])) {
      if (std::ranges::count(folders_, other.path) == 0) folders_.push_back(other.path);
    }
  }
}

const GitObject* GitObjects::find(const std::string& id, std::string_view type) {
  if (id.size() != id_size(hash_)) return nullptr;
  const auto [entry, added] = loaded_.try_emplace(id);
  if (added) entry->second = load(id);
  return entry->second && entry->second->type == type ? &*entry->second : nullptr;
}

std::optional<BinaryFile> GitObjects::open(const std::string& path) {
  // BinaryFile follows no link, so the path is real if it opens at all.
  if (!may_read_(RealPath::vouched(path))) return std::nullopt;
  return BinaryFile::open(path);
}

std::optional<GitObject> GitObjects::load(const std::string& id) {
  const auto is_sound = [&](const std::optional<GitObject>& object) {
    return object && git_object_id(hash_, object->type, object->content) == id;
  };
  if (!packs_) list_packs();
  for (GitPack& pack : *packs_) {
    std::optional<GitObject> object = pack.read(id, budget_);
    if (is_sound(object)) return object;
  }
  const std::string name = id_to_hex(id).insert(2, "/");
  for (const RealPath& folder : folders_) {
    std::optional<BinaryFile> file = open(join_path(folder, name));
    if (!file) continue;
    std::optional<GitObject> object = read_loose_object(*file, budget_);
    if (is_sound(object)) return object;
  }
  for (const std::string& stem : further_packs_) {
    if (!budget_.spend(kLeastCost)) break;
    std::optional<GitPack> pack = open_pack(stem);
    std::optional<GitObject> object = pack ? pack->read(id, budget_) : std::nullopt;
    if (is_sound(object)) return object;
  }
  return std::nullopt;
}

std::optional<GitPack> GitObjects::open_pack(const std::string& stem) {
  std::optional<BinaryFile> index = open(stem + ".idx");
  std::optional<BinaryFile> pack = open(stem + ".pack");
  if (!index || !pack) return std::nullopt;
  return GitPack(std::move(*index), std::move(*pack), hash_);
}

void GitObjects::list_packs() {
  packs_.emplace();
  for (const RealPath& objects : folders_) {
    const std::string folder = join_path(objects, "pack");
    for (const std::string& name : list_folder(folder).best_effort()) {
      if (!name.ends_with(".idx")) continue;
      std::string stem = join_path(folder, name.substr(0, name.rfind('.')));
      if (packs_->size() == kMostOpenPacks) {
        further_packs_.push_back(std::move(stem));
      } else if (std::optional<GitPack> pack = open_pack(stem)) {
        packs_->push_back(std::move(*pack));
      }
    }
  }
}

}  // namespace sbx

#include "git/refs.h"

#include <algorithm>

#include "base/text.h"
#include "git/binary_file.h"

namespace sbx {
namespace {

constexpr std::string_view kSymbolic = "ref: ";

std::string_view take_bytes(std::string_view& rest, std::uint64_t size) {
  const std::string_view taken = rest.substr(0, size);
  rest.remove_prefix(taken.size());
  return taken;
}

/// The value of `name` among the records of one block, as a loose ref would hold it. "" if the
/// record deletes the ref.
std::optional<std::string> find_record(std::string_view records, GitHash hash,
                                       const std::string& name) {
  enum : unsigned { kDeleted, kId, kIdAndPeeled, kTarget };
  std::string current;
  while (!records.empty()) {
    current.resize(std::min<std::uint64_t>(take_offset_number(records), current.size()));
    const std::uint64_t length_and_type = take_offset_number(records);
    current += take_bytes(records, length_and_type >> 3);
    take_offset_number(records);  // When it was written.
    const unsigned type = length_and_type & 0x07U;
    std::string value;
    if (type == kId || type == kIdAndPeeled) value = id_to_hex(take_bytes(records, id_size(hash)));
    if (type == kIdAndPeeled) take_bytes(records, id_size(hash));
    if (type == kTarget) {
      const std::uint64_t length = take_offset_number(records);
      value = std::string(kSymbolic).append(take_bytes(records, length));
    }
    if (current == name) return value;
  }
  return std::nullopt;
}

std::optional<std::string> find_in_table(std::string_view table, GitHash hash,
                                         const std::string& name) {
  constexpr size_t kBlockHeader = 4;
  if (table.size() < 8 || !table.starts_with("REFT")) return std::nullopt;
  // The first block starts with the file's header, and counts it in its length.
  size_t header = table[4] == 1 ? 24 : 28;
  while (table.size() > header + kBlockHeader && table[header] == 'r') {
    const std::string_view block = take_bytes(table, big_endian(table.substr(header + 1, 3)));
    const size_t start = header + kBlockHeader;
    if (block.size() < start + 2) break;
    const size_t trailer = 2 + 3 * big_endian(block.substr(block.size() - 2));
    if (block.size() < start + trailer) break;
    auto value = find_record(block.substr(start, block.size() - start - trailer), hash, name);
    if (value) return value;
    take_bytes(table, table.find_first_not_of('\0'));
    header = 0;
  }
  return std::nullopt;
}

class RefReader {
 public:
  RefReader(GitReader& reader, const GitRepository& repository, const MayRead& may_read)
      : reader_(reader),
        repository_(repository),
        may_read_(may_read),
        hash_(hash_of(reader, repository.common)) {}

  std::string resolve(const std::string& name) {
    constexpr int kLongestChain = 5;  // git's own limit.
    std::string value = value_of_ref(name);
    for (int step = 0; step < kLongestChain && value.starts_with(kSymbolic); ++step) {
      value = value_of_ref(value.substr(kSymbolic.size()));
    }
    return id_from_hex(hash_, value);
  }

 private:
  std::string_view text_of(const std::string& path) {
    return reader_.text_if_readable(path, may_read_);
  }

  std::string value_of_ref(const std::string& name) {
    const RealPath& folder = name == "HEAD" ? repository_.own : repository_.common;
    const std::string tables = folder.child("reftable");
    const std::vector<std::string> list = split(text_of(tables + "/tables.list"), "\n");
    for (auto table = list.rbegin(); table != list.rend(); ++table) {
      const auto value = find_in_table(text_of(join_path(tables, *table)), hash_, name);
      if (value) return *value;
    }
    const std::string_view loose = trim(text_of(join_path(folder, name)));
    if (!loose.empty()) return std::string(loose);
    const std::string_view packed = text_of(folder.child("packed-refs"));
    const size_t end = packed.find(" " + name + "\n");
    if (end == std::string_view::npos) return "";
    const size_t start = packed.rfind('\n', end) + 1;
    return std::string(packed.substr(start, end - start));
  }

  GitReader& reader_;
  const GitRepository& repository_;
  const MayRead& may_read_;
  GitHash hash_;
};

}  // namespace

std::string resolve_git_ref(GitReader& reader, const GitRepository& repository,
                            const std::string& name, const MayRead& may_read) {
  return RefReader(reader, repository, may_read).resolve(name);
}

}  // namespace sbx

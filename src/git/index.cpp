#include "git/index.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <chrono>
#include <climits>
#include <functional>
#include <set>
#include <thread>

#include "base/disk.h"
#include "base/text.h"
#include "git/binary_file.h"
#include "paths/resolver.h"

namespace sbx {
namespace {

constexpr size_t kReadSize = size_t{64} << 10;

/// The paths from `first` up to, but not including, `end`, in the index's order of bytes.
struct PathRange {
  std::string first;
  std::string end;
};

std::vector<PathRange> ranges_at_or_below(const std::vector<std::string>& paths) {
  std::vector<PathRange> ranges;
  for (const std::string& path : paths) {
    ranges.push_back({.first = path, .end = path + '\0'});
    ranges.push_back({.first = path + '/', .end = path + static_cast<char>('/' + 1)});
  }
  std::ranges::sort(ranges, {}, &PathRange::first);
  return ranges;
}

bool is_clean(const std::string& path) {
  const std::vector<std::string> names = split(path, "/");
  const auto is_name = [](const std::string& name) {
    return name != "." && name != ".." && name.size() <= NAME_MAX;
  };
  return path.size() < PATH_MAX && path.find('\0') == std::string::npos &&
         join(names, "/") == path && std::ranges::all_of(names, is_name);
}

/// Steps through the entries of one index file.
class IndexCursor {
 public:
  IndexCursor(BinaryFile& file, GitHash hash) : file_(file), id_size_(id_size(hash)) {
    const std::string_view header = file.at(0, kHeaderSize);
    if (header.size() < kHeaderSize || !header.starts_with("DIRC")) return;
    shares_prefixes_ = big_endian(header.substr(4, 4)) == 4;
    left_ = big_endian(header.substr(8, 4));
  }

  /// False at the end, or at an entry that is malformed.
  bool next() {
    if (left_ == 0) return false;
    // A path has no limit, and what follows a long one counts as much.
    for (size_t size = 2 * PATH_MAX;; size *= 2) {
      bytes_ = file_.at(offset_, size);
      if (take_entry()) return true;
      if (bytes_.size() < size) return false;
    }
  }

  /// After the last entry: the names of the extensions that follow.
  std::vector<std::string> extensions() {
    constexpr size_t kExtensionHeader = 8;
    std::vector<std::string> names;
    for (std::uint64_t at = offset_; at + kExtensionHeader + id_size_ <= file_.size();) {
      const std::string header(file_.at(at, kExtensionHeader));
      if (header.size() < kExtensionHeader) break;
      names.push_back(header.substr(0, 4));
      at += kExtensionHeader + big_endian(header.substr(4));
    }
    return names;
  }

  [[nodiscard]] bool has_ended() const { return left_ == 0; }
  [[nodiscard]] std::uint32_t mode() const { return number(24, 4); }
  [[nodiscard]] const std::string& path() const { return path_; }

  [[nodiscard]] IndexEntry entry() const {
    constexpr unsigned kAssumeValid = 0x8000;
    constexpr unsigned kSkipWorkTree = 0x4000;
    const size_t flags = kStatusSize + id_size_;
    const bool is_skipped = has_more_flags_ && (number(flags + 2, 2) & kSkipWorkTree) != 0;
    return {.path = path_,
            .id = std::string(bytes_.substr(kStatusSize, id_size_)),
            .mode = mode(),
            .mtime = number(8, 4),
            .size = number(36, 4),
            .is_assumed = is_skipped || (number(flags, 2) & kAssumeValid) != 0};
  }

 private:
  static constexpr size_t kHeaderSize = 12;
  static constexpr size_t kStatusSize = 40;

  [[nodiscard]] std::uint32_t number(size_t at, size_t size) const {
    return static_cast<std::uint32_t>(big_endian(bytes_.substr(at, size)));
  }

  /// False unless `bytes_` start with a whole entry. As in git, its flags give the path's length.
  bool take_entry() {
    constexpr unsigned kHasMoreFlags = 0x4000;
    constexpr unsigned kLongestLength = 0x0FFF;
    const size_t flags = kStatusSize + id_size_;
    if (bytes_.size() < flags + 4) return false;
    has_more_flags_ = (number(flags, 2) & kHasMoreFlags) != 0;
    std::string_view rest = bytes_.substr(flags + (has_more_flags_ ? 4 : 2));
    const size_t dropped = shares_prefixes_ ? take_offset_number(rest) : path_.size();
    const size_t kept = path_.size() - std::min(dropped, path_.size());
    const size_t stated = number(flags, 2) & kLongestLength;
    const size_t length = stated == kLongestLength ? rest.find('\0') : stated - kept;
    if (length >= rest.size()) return false;
    path_.resize(kept);
    path_.append(rest.substr(0, length));
    const size_t used = bytes_.size() - rest.size() + length;
    offset_ += shares_prefixes_ ? used + 1 : used + 8 - used % 8;
    --left_;
    return true;
  }

  BinaryFile& file_;
  size_t id_size_;
  bool shares_prefixes_ = false;
  std::uint64_t left_ = 0;
  std::uint64_t offset_ = kHeaderSize;  ///< Of the next entry.
  std::string_view bytes_;
  bool has_more_flags_ = false;
  std::string path_;
};

std::vector<IndexEntry> entries_in(BinaryFile& file, GitHash hash,
                                   const std::vector<PathRange>& ranges) {
  std::vector<IndexEntry> entries;
  IndexCursor cursor(file, hash);
  for (auto range = ranges.begin(); range != ranges.end() && cursor.next();) {
    const std::string& path = cursor.path();
    if (path < range->first) continue;
    while (range != ranges.end() && path >= range->end) ++range;
    if (range == ranges.end() || path < range->first) continue;
    // A path in conflict has several entries.
    const bool is_new = entries.empty() || entries.back().path < path;
    if (is_new && is_clean(path)) entries.push_back(cursor.entry());
  }
  return entries;
}

/// A split index keeps most entries in a shared file.
std::vector<BinaryFile> shared_indexes(const std::string& own) {
  std::vector<BinaryFile> files;
  for (const std::string& name : list_folder(own).best_effort()) {
    if (!name.starts_with("sharedindex.")) continue;
    std::optional<BinaryFile> file = BinaryFile::open(join_path(own, name), kReadSize);
    if (file) files.push_back(std::move(*file));
  }
  return files;
}

/// The index's changes to those are not read, so an entry may be out of date, but none is missed.
void add_shared_entries(const std::string& own, GitHash hash, const std::vector<PathRange>& ranges,
                        std::vector<IndexEntry>& entries) {
  std::set<std::string> known;
  for (BinaryFile& file : shared_indexes(own)) {
    for (const IndexEntry& entry : entries) known.insert(entry.path);
    for (IndexEntry& entry : entries_in(file, hash, ranges)) {
      entry.is_shared = true;
      if (!known.contains(entry.path)) entries.push_back(std::move(entry));
    }
  }
}

bool is_gitlink(std::uint32_t mode) { return (mode & S_IFMT) == (S_IFDIR | S_IFLNK); }

/// Whether git would still see a change to the entry's file, if it went by size and time alone.
bool hides_no_change(const IndexRepair& repair, const IndexEntry& entry) {
  const std::string path = join_path(repair.work_tree, entry.path);
  struct stat status{};
  if (!is_clean(entry.path)) return false;
  if (is_gitlink(entry.mode) || lstat(path.c_str(), &status) != 0) return true;
  return status.st_mtime != entry.mtime || status.st_size != entry.size ||
         holds_blob(path, repair.hash, entry.id);
}

}  // namespace

GitIndex read_git_index(const std::string& own, GitHash hash,
                        const std::vector<std::string>& paths) {
  std::optional<BinaryFile> file = BinaryFile::open(join_path(own, "index"), kReadSize);
  if (!file) return {};
  const std::vector<PathRange> ranges = ranges_at_or_below(paths);
  GitIndex index{.written = file->status().st_mtime, .entries = entries_in(*file, hash, ranges)};
  add_shared_entries(own, hash, ranges, index.entries);
  return index;
}

Gitlinks read_gitlinks(const std::string& own, GitHash hash) {
  const std::string path = join_path(own, "index");
  Gitlinks found{.index = stamp_of(path)};
  std::optional<BinaryFile> file = BinaryFile::open(Resolver().resolve(path).path, kReadSize);
  if (!file) return found;
  // In a split index, an entry with no name replaces one of the shared file.
  bool may_be_any_shared = false;
  const auto add_entries = [&](IndexCursor& cursor, bool takes_all) {
    while (cursor.next()) {
      const bool is_folder = S_ISDIR(cursor.mode());
      if (!takes_all && !is_folder && !is_gitlink(cursor.mode())) continue;
      std::string name = cursor.path().substr(0, cursor.path().find('\0'));
      may_be_any_shared = may_be_any_shared || name.empty();
      if (!name.empty()) (is_folder ? found.unlisted : found.paths).push_back(std::move(name));
    }
  };
  IndexCursor cursor(*file, hash);
  add_entries(cursor, false);
  if (std::ranges::count(cursor.extensions(), "link") == 0) return found;
  for (BinaryFile& shared : shared_indexes(own)) {
    IndexCursor in_shared(shared, hash);
    add_entries(in_shared, may_be_any_shared);
  }
  return found;
}

bool is_blob(GitHash hash, const std::string& id, std::string bytes) {
  if (git_object_id(hash, "blob", bytes) == id) return true;
  boost::replace_all(bytes, "\r\n", "\n");
  return git_object_id(hash, "blob", bytes) == id;
}

bool holds_blob(const std::string& path, GitHash hash, const std::string& id) {
  constexpr size_t kLargestFile = size_t{64} << 20;
  const bool is_link = examine(path).best_effort().kind == FileKind::kLink;
  Looked<std::string> bytes = is_link ? read_link(path) : read_file(path, kLargestFile);
  return bytes.is_found() && is_blob(hash, id, std::move(bytes).required());
}

void repair_git_index(const IndexRepair& repair) {
  using namespace std::chrono;
  // All goes through one descriptor, so an index that git writes meanwhile is left as it is.
  std::optional<BinaryFile> file = BinaryFile::open(join_path(repair.own, "index"), kReadSize);
  if (!file) return;
  const time_t written = file->status().st_mtime;
  const time_t now = system_clock::to_time_t(system_clock::now());
  time_t newest = written;
  std::vector<IndexEntry> doubtful;
  IndexCursor cursor(*file, repair.hash);
  while (cursor.next()) {
    IndexEntry entry = cursor.entry();
    if (entry.mtime < written || entry.mtime > now) continue;
    newest = std::max<time_t>(newest, entry.mtime);
    doubtful.push_back(std::move(entry));
  }
  // A split index has further entries, and a cache of untracked files goes by the same mtime.
  const auto goes_by_mtime = [](const std::string& name) {
    return name == "link" || name == "UNTR";
  };
  if (!cursor.has_ended() || std::ranges::any_of(cursor.extensions(), goes_by_mtime)) return;

  // From then on, no change to a file can leave it with the mtime that its entry has. A file's
  // clock lags by up to a tick.
  const auto next_second = system_clock::from_time_t(newest + 1) + milliseconds(20);
  if (newest > now) return;
  std::this_thread::sleep_until(next_second);
  if (!std::ranges::all_of(doubtful, std::bind_front(hides_no_change, repair))) return;
  const std::array<timespec, 2> times{{{.tv_nsec = UTIME_OMIT}, {.tv_sec = newest + 1}}};
  futimens(file->descriptor(), times.data());
}

}  // namespace sbx

#include "git/index.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <climits>
#include <csignal>
#include <cstdio>
#include <map>
#include <set>
#include <thread>

#include "base/disk.h"
#include "base/files.h"
#include "base/text.h"
#include "git/binary_file.h"
#include "paths/path.h"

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
  return join(names, "/") == path && std::ranges::all_of(names, is_name);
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
    constexpr unsigned kHasMoreFlags = 0x40;
    if (left_ == 0) return false;
    --left_;
    offset_ = next_offset_;
    bytes_ = file_.at(offset_, 2 * PATH_MAX);
    const size_t flags = kStatusSize + id_size_;
    if (bytes_.size() < flags + 4) return false;
    has_more_flags_ = (static_cast<unsigned char>(bytes_[flags]) & kHasMoreFlags) != 0;
    std::string_view rest = bytes_.substr(flags + (has_more_flags_ ? 4 : 2));
    const size_t dropped = shares_prefixes_ ? take_offset_number(rest) : path_.size();
    const size_t length = rest.find('\0');
    if (length == std::string_view::npos || dropped > path_.size()) return false;
    path_.resize(path_.size() - dropped);
    path_.append(rest.substr(0, length));
    const size_t used = bytes_.size() - rest.size() + length;
    next_offset_ += shares_prefixes_ ? used + 1 : used + 8 - used % 8;
    return path_.size() < PATH_MAX;
  }

  [[nodiscard]] const std::string& path() const { return path_; }

  [[nodiscard]] IndexEntry entry() const {
    constexpr unsigned kAssumeValid = 0x8000;
    constexpr unsigned kSkipWorkTree = 0x4000;
    const auto number = [&](size_t at, size_t size) {
      return static_cast<std::uint32_t>(big_endian(bytes_.substr(at, size)));
    };
    const size_t flags = kStatusSize + id_size_;
    const bool is_skipped = has_more_flags_ && (number(flags + 2, 2) & kSkipWorkTree) != 0;
    return {.path = path_,
            .id = std::string(bytes_.substr(kStatusSize, id_size_)),
            .mode = number(24, 4),
            .mtime = number(8, 4),
            .size = number(36, 4),
            .is_assumed = is_skipped || (number(flags, 2) & kAssumeValid) != 0,
            .offset = offset_};
  }

 private:
  static constexpr size_t kHeaderSize = 12;
  static constexpr size_t kStatusSize = 40;

  BinaryFile& file_;
  size_t id_size_;
  bool shares_prefixes_ = false;
  std::uint64_t left_ = 0;
  std::uint64_t offset_ = 0;
  std::uint64_t next_offset_ = kHeaderSize;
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

/// A split index keeps most entries in a shared file. Its changes to them are not read, so such an
/// entry may be out of date, but none is missed.
void add_shared_entries(const std::string& own, GitHash hash, const std::vector<PathRange>& ranges,
                        std::vector<IndexEntry>& entries) {
  std::set<std::string> known;
  for (const std::string& name : list_folder(own).best_effort()) {
    if (!name.starts_with("sharedindex.")) continue;
    std::optional<BinaryFile> file = BinaryFile::open(join_path(own, name), kReadSize);
    if (!file) continue;
    for (const IndexEntry& entry : entries) known.insert(entry.path);
    for (IndexEntry& entry : entries_in(*file, hash, ranges)) {
      entry.offset = 0;
      if (!known.contains(entry.path)) entries.push_back(std::move(entry));
    }
  }
}

constexpr size_t kLargestIndex = size_t{1} << 30;

/// git's lock on an index: the file that takes its place. No signal ends the process while it is
/// held, since a lock that stays behind stops every later git command.
class IndexLock {
 public:
  explicit IndexLock(const std::string& own)
      : folder_(open_without_links(own, kOpenHandle | O_DIRECTORY)) {
    constexpr int kAttempts = 20;
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &signals_);
    for (int attempt = 0; folder_ && attempt < kAttempts; ++attempt) {
      file_ = Fd(openat(folder_.get(), kName, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
      if (file_ || errno != EEXIST) break;
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  }
  IndexLock(const IndexLock&) = delete;
  IndexLock& operator=(const IndexLock&) = delete;
  ~IndexLock() {
    if (file_) unlinkat(folder_.get(), kName, 0);
    sigprocmask(SIG_SETMASK, &signals_, nullptr);
  }

  [[nodiscard]] bool is_held() const { return static_cast<bool>(file_); }

  /// The mtime must not advance: git trusts the cached values of every entry that is older.
  void replace_index(std::string_view bytes, const struct stat& old) {
    const timespec time{.tv_sec = old.st_mtime, .tv_nsec = 0};
    const std::array times{time, time};
    const int file = file_.get();
    const bool is_written = write_all(file, bytes) && fchown(file, old.st_uid, old.st_gid) == 0 &&
                            fchmod(file, old.st_mode & 0666) == 0 &&
                            futimens(file, times.data()) == 0;
    if (is_written && renameat(folder_.get(), kName, folder_.get(), "index") == 0) file_.reset();
  }

 private:
  static constexpr const char* kName = "index.lock";

  Fd folder_;
  Fd file_;
  sigset_t signals_{};
};

void put_number(std::string& bytes, size_t at, std::uint32_t value) {
  for (size_t i = 4; i-- > 0; value >>= 8) bytes.at(at + i) = static_cast<char>(value & 0xFFU);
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

void repair_git_index(const IndexRepair& repair) {
  constexpr size_t kMtime = 8;
  constexpr size_t kSize = 36;
  IndexLock lock(repair.own);
  if (!lock.is_held()) return;
  std::optional<BinaryFile> file = BinaryFile::open(join_path(repair.own, "index"));
  if (!file || file->status().st_uid != getuid() || file->size() > kLargestIndex) return;
  std::string bytes(file->at(0, file->size()));
  const size_t checksum_size = id_size(repair.hash);
  if (bytes.size() != file->size() || bytes.size() < checksum_size) return;

  // A damaged index must stay one that git knows to be damaged. With index.skipHash it has zeros.
  const std::string checksum = bytes.substr(bytes.size() - checksum_size);
  bytes.resize(bytes.size() - checksum_size);
  const bool has_checksum = checksum != std::string(checksum_size, '\0');
  if (has_checksum && checksum != git_digest(repair.hash, bytes)) return;

  std::vector<std::string> paths;
  std::map<std::string, IndexRepair::Values> values;
  for (const IndexRepair::Values& entry : repair.entries) {
    paths.push_back(entry.path);
    values[entry.path] = entry;
  }
  for (const IndexEntry& entry : read_git_index(repair.own, repair.hash, paths).entries) {
    const auto wanted = values.find(entry.path);
    const bool is_in_file = entry.offset != 0 && entry.offset + kSize + 4 <= bytes.size();
    if (wanted == values.end() || !is_in_file) continue;
    put_number(bytes, entry.offset + kMtime, wanted->second.mtime);
    put_number(bytes, entry.offset + kSize, wanted->second.size);
  }
  bytes += has_checksum ? git_digest(repair.hash, bytes) : checksum;
  lock.replace_index(bytes, file->status());
}

}  // namespace sbx

#include "store/files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <cstdio>
#include <tuple>
#include <vector>

#include "base/disk.h"
#include "base/files.h"
#include "base/text.h"
#include "paths/path.h"

namespace sbx {
namespace {

constexpr size_t kLargestRecord = size_t{1} << 30;

/// Each level holds a descriptor, so what lies deeper is moved to the top and removed from there.
constexpr int kDeepest = 32;
constexpr std::uint64_t kBlockSize = 512;

class Remover {
 public:
  explicit Remover(std::string path) : path_(std::move(path)) {}

  std::uint64_t run() {
    const Fd parent = open_without_links(parent_of(path_), kOpenHandle | O_DIRECTORY);
    if (!parent && errno == ENOENT) return 0;
    if (!parent) throw failure();
    remove(parent.get(), name_of(path_), 0);
    return freed_;
  }

 private:
  [[nodiscard]] Error failure() const { return write_failure("remove " + quote(path_)); }

  void remove(int parent, const std::string& name, int depth) {
    struct stat status{};
    if (fstatat(parent, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
      if (errno == ENOENT) return;
      throw failure();
    }
    const bool is_folder = S_ISDIR(status.st_mode);
    if (is_folder && (status.st_mode & 0700) != 0700) {
      std::ignore = fchmodat(parent, name.c_str(), 0700, AT_SYMLINK_NOFOLLOW);
    }
    if (is_folder && depth == kDeepest) return move_to_top(parent, name, status.st_ino);
    if (is_folder) empty(parent, name, depth);
    if (unlinkat(parent, name.c_str(), is_folder ? AT_REMOVEDIR : 0) != 0) throw failure();
    const bool was_last_name = is_folder || status.st_nlink == 1;
    if (was_last_name) freed_ += static_cast<std::uint64_t>(status.st_blocks) * kBlockSize;
  }

  void empty(int parent, const std::string& name, int depth) {
    const Fd folder(openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!folder) throw failure();
    if (depth == 0) top_ = folder.get();
    for (const std::string& child : list_folder(folder, path_).required())
      remove(folder.get(), child, depth + 1);
    while (depth == 0 && !moved_.empty()) {
      const std::string child = std::move(moved_.back());
      moved_.pop_back();
      remove(top_, child, 1);
    }
  }

  void move_to_top(int parent, const std::string& name, ino_t inode) {
    std::string new_name = "deep-" + std::to_string(inode);
    while (renameat(parent, name.c_str(), top_, new_name.c_str()) != 0) {
      const bool is_taken = errno == EEXIST || errno == ENOTEMPTY || errno == ENOTDIR;
      if (!is_taken) throw failure();
      new_name += '+';
    }
    moved_.push_back(std::move(new_name));
  }

  std::string path_;
  int top_ = -1;
  std::vector<std::string> moved_;
  std::uint64_t freed_ = 0;
};

}  // namespace

bool read_record(const std::string& path, const std::string& fix,
                 const std::function<void(const json::object&)>& read, std::int64_t newest) {
  const std::optional<std::string> text = read_file(path, kLargestRecord).if_present();
  if (!text) return false;
  json::parse_options options;
  options.allow_invalid_utf8 = true;  // Names on disk are any bytes.
  try {
    const json::value record = json::parse(*text, {}, options);
    const std::int64_t version = record.at("version").as_int64();
    if (version > newest) {
      throw Error(quote(path) + " is of version " + std::to_string(version) +
                      ", from a newer sbx; this one reads version " + std::to_string(newest),
                  "upgrade sbx");
    }
    read(record.as_object());
  } catch (const Error&) {
    throw;
  } catch (const std::exception&) {
    throw DamagedRecord(quote(path) + " is damaged", fix);
  }
  return true;
}

void write_record(const std::string& path, json::object record, std::int64_t version) {
  record["version"] = version;
  write_whole(path, json::serialize(record) + "\n", 0600);
}

std::uint64_t remove_tree(const std::string& path) { return Remover(path).run(); }

}  // namespace sbx

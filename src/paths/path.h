#pragma once

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/environment.h"

namespace sbx {

// Questions about the text of a clean path: absolute, with no ".", "..", "//" or final "/".
// None looks at the disk, so a link defeats them: resolve first.

/// Whether `path` is `folder` or lies below it.
inline bool is_within(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) &&
         (folder == "/" || path.size() == folder.size() || path[folder.size()] == '/');
}

/// /dev and all in it, but for /dev/shm, which holds ordinary files.
inline bool is_device_path(std::string_view path) {
  return is_within(path, "/dev") && !is_within(path, "/dev/shm");
}

/// The parent of "/" is "/".
inline std::string_view parent_view(std::string_view path) {
  return path.substr(0, std::max<size_t>(path.rfind('/'), 1));
}

inline std::string parent_of(std::string_view path) { return std::string(parent_view(path)); }

inline std::string name_of(std::string_view path) {
  return std::string(path.substr(path.rfind('/') + 1));
}

/// Takes the next name off the front of `rest`. "" once there is none.
inline std::string_view take_name(std::string_view& rest) {
  while (rest.starts_with('/')) rest.remove_prefix(1);
  const std::string_view name(rest.begin(), std::ranges::find(rest, '/'));
  rest.remove_prefix(name.size());
  return name;
}

/// `name` from `folder`, or `name` itself if it is absolute.
inline std::string join_path(std::string_view folder, std::string_view name) {
  if (name.starts_with('/')) return std::string(name);
  std::string path;
  path.reserve(folder.size() + name.size() + 1);
  path = folder;
  if (!path.ends_with('/')) path += '/';
  path += name;
  return path;
}

inline size_t shared_prefix_size(std::string_view left, std::string_view right) {
  // Paths that are compared share long prefixes, so those are compared eight bytes at a time.
  constexpr size_t kWord = 8;
  const size_t most = std::min(left.size(), right.size());
  size_t size = 0;
  while (size + kWord <= most && std::memcmp(left.data() + size, right.data() + size, kWord) == 0) {
    size += kWord;
  }
  while (size < most && left[size] == right[size]) ++size;
  return size;
}

/// Sorts all that lies below a folder directly after it.
struct PathOrder {
  using is_transparent = void;

  bool operator()(std::string_view left, std::string_view right) const {
    const size_t at = shared_prefix_size(left, right);
    if (at == left.size() || at == right.size()) return at != right.size();
    return right[at] != '/' && (left[at] == '/' || left[at] < right[at]);
  }
};

/// A path that has been resolved: absolute, with no ".", ".." or "//", and with no link before its
/// last name. A rule is only ever asked about one of these, since a link would lead past it.
///
/// It does not promise that anything is there, nor that the disk has stood still since.
class RealPath {
 public:
  /// "/".
  RealPath() = default;

  /// For a path that is known to be real without a look at the disk: a constant, one that the
  /// kernel reports, or the text of another RealPath. Any other comes from a Resolver or a scan.
  static RealPath vouched(std::string text) { return RealPath(std::move(text)); }

  [[nodiscard]] const std::string& str() const { return text_; }
  [[nodiscard]] const char* c_str() const { return text_.c_str(); }
  [[nodiscard]] bool is_root() const { return text_.size() == 1; }

  /// The parent of "/" is "/".
  [[nodiscard]] RealPath parent() const { return RealPath(parent_of(text_)); }
  /// `name` is one name, and this path is not a link.
  [[nodiscard]] RealPath child(std::string_view name) const {
    return RealPath(join_path(text_, name));
  }

  // A real path serves wherever text does. The other direction takes a Resolver.
  operator const std::string&() const { return text_; }
  operator std::string_view() const { return text_; }

  bool operator==(const RealPath&) const = default;
  bool operator==(std::string_view text) const { return text_ == text; }

 private:
  explicit RealPath(std::string text) : text_(std::move(text)) {}

  std::string text_ = "/";
};

using PathSet = std::set<RealPath, PathOrder>;
template <typename Value>
using PathMap = std::map<RealPath, Value, PathOrder>;

inline bool is_within_any(const RealPath& path, const PathSet& folders) {
  std::string_view folder = path;
  while (folder.size() > 1 && !folders.contains(folder)) folder = parent_view(folder);
  return folders.contains(folder);
}

/// sbx's folder in the one that `variable` names, or else in `below_home`; "" if there is neither.
/// The XDG specification says to ignore a value that is not absolute.
inline std::string own_xdg_folder(const Environment& environment, const char* variable,
                                  const char* below_home) {
  const std::string named = value_of(environment, variable);
  if (named.starts_with('/')) return join_path(named, "sbx");
  const std::string home = home_folder(environment);
  return home.empty() ? "" : join_path(join_path(home, below_home), "sbx");
}

/// While an editor has a file open, and when it saves one, it keeps that file's text under another
/// name in the same folder. Returns the names of the files for which `name` could be such a copy.
std::vector<std::string> names_edited_as(std::string_view name);

}  // namespace sbx

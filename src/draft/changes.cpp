#include "draft/changes.h"

#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <iterator>
#include <optional>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "draft/draft.h"
#include "paths/path.h"
#include "paths/resolver.h"

namespace sbx {
namespace {

/// Attributes that overlayfs sets in an upper folder. A command cannot set them through the
/// overlay.
constexpr const char* kReplacesFolder = "user.overlay.opaque";
constexpr const char* kCopiedUp = "user.overlay.origin";

constexpr size_t kLongestPath = PATH_MAX - 1;

/// The first letter of an attribute, "" if it is empty, or nothing if the file does not have it.
std::optional<std::string> attribute(const Fd& file, const char* name, const std::string& path) {
  std::array<char, 256> value{};
#ifdef __APPLE__
  const ssize_t size = fgetxattr(file.get(), name, value.data(), value.size(), 0, 0);
  const bool is_unset = size < 0 && errno == ENOATTR;
#else
  const ssize_t size = fgetxattr(file.get(), name, value.data(), value.size());
  const bool is_unset = size < 0 && errno == ENODATA;
#endif
  if (is_unset) return std::nullopt;
  if (size < 0) throw unknown_on_disk(path, errno);
  return std::string(value.data(), size == 0 ? 0 : 1);
}

bool replaces_folder(const Fd& folder, const std::string& path) {
  return attribute(folder, kReplacesFolder, path) == "y";
}

/// A placeholder: the folder or socket that a run makes as a mount point for a missing path.
bool is_placeholder(const std::string& path) {
  const FileStatus status = examine(path).or_empty();
  return has_placeholder_mark(status.mode, status.owner);
}

class Comparison {
 public:
  Comparison(std::string project, std::string upper)
      : project_(std::move(project)), upper_(std::move(upper)) {}

  std::vector<DraftChange> run() {
    DraftChange top;
    top.host = state_in(open_folder(project_), ".", project_);
    top.draft = state_in(open_folder(upper_), ".", upper_);
    compare_contents(top, Lower::kShowsThrough);
    return std::move(changes_);
  }

 private:
  /// What becomes of the project's names that the upper folder does not have.
  enum class Lower { kShowsThrough, kDeleted };

  /// The names that may differ in `folder`, each with its two states. No descriptor stays open, so
  /// any depth will do.
  std::vector<DraftChange> read_contents(const DraftChange& folder, Lower& lower) const {
    const std::string host_path = joined(project_, folder.path);
    const std::string upper_path = joined(upper_, folder.path);
    const Fd host = folder.host.is_folder() ? open_folder(host_path) : Fd();
    const Fd upper = folder.draft.is_folder() ? open_folder(upper_path) : Fd();
    const bool is_top = folder.path.empty();
    if (!upper || (!is_top && replaces_folder(upper, upper_path))) lower = Lower::kDeleted;

    std::set<std::string> names;
    const auto add_names = [&](const Fd& from, const std::string& path) {
      std::ranges::move(list_folder(from, path).required(), std::inserter(names, names.end()));
    };
    if (upper) add_names(upper, upper_path);
    if (host && lower == Lower::kDeleted) add_names(host, host_path);

    DraftChange common{.folder_changed = host ? folder.host.changed : folder.folder_changed,
                       .folder_moved = folder.folder_moved};
    // A new name in a folder sets both of its times. A rename of the folder sets only its ctime.
    if (host && !is_top && folder.host.changed != folder.host.modified) {
      common.folder_moved = std::max(common.folder_moved, folder.host.changed);
    }
    std::vector<DraftChange> contents;
    for (const std::string& name : names) {
      DraftChange entry = common;
      entry.path = is_top ? name : join_path(folder.path, name);
      if (host) entry.host = state_in(host, name, host_path);
      if (upper) entry.draft = state_in(upper, name, upper_path);
      // What an `apply` has left on the host is not the draft's to delete.
      const bool is_deleted = !entry.draft.exists() || entry.draft.kind == FileKind::kOther;
      if (is_deleted && is_staging_name(entry.path)) continue;
      contents.push_back(std::move(entry));
    }
    return contents;
  }

  void compare_contents(const DraftChange& folder, Lower lower) {
    for (DraftChange& entry : read_contents(folder, lower)) compare(std::move(entry), lower);
  }

  void compare(DraftChange entry, Lower lower) {
    const std::string host_path = joined(project_, entry.path);
    const std::string upper_path = joined(upper_, entry.path);
    if (std::max(host_path.size(), upper_path.size()) > kLongestPath) {
      entry.is_too_long = true;
      if (entry.draft.kind == FileKind::kOther) entry.draft = {};
      changes_.push_back(entry);
      return;
    }
    if (entry.draft.kind == FileKind::kOther && is_placeholder(upper_path)) return;
    // A deletion is a device in the upper folder. Other special files are dropped, so they too
    // leave nothing at their path.
    if (entry.draft.kind == FileKind::kOther) entry.draft = {};
    const bool is_placeholder_folder = entry.draft.is_folder() && is_placeholder(upper_path);
    if (is_placeholder_folder) entry.draft.mode = entry.host.is_folder() ? entry.host.mode : 0755;
    // Removing another run's placeholder would lift its rule.
    if (!entry.draft.exists() && entry.host.exists() && is_placeholder(host_path)) return;

    const size_t before = changes_.size();
    if (differs(entry, host_path, upper_path)) {
      entry.contents = upper_path;
      if (entry.draft.kind == FileKind::kFile && !entry.host.exists()) {
        entry.began_as_copy =
            attribute(open_regular(upper_path), kCopiedUp, upper_path).has_value();
      }
      changes_.push_back(entry);
    }
    if (entry.host.is_folder() || entry.draft.is_folder()) compare_contents(entry, lower);
    const bool stayed_empty = changes_.size() == before + 1 && changes_.back().path == entry.path;
    if (is_placeholder_folder && stayed_empty) changes_.pop_back();
  }

  static bool differs(const DraftChange& entry, const std::string& host_path,
                      const std::string& upper_path) {
    const FileState& host = entry.host;
    const FileState& draft = entry.draft;
    if (host.kind != draft.kind) return true;
    if (host.kind == FileKind::kLink) return host.link_text != draft.link_text;
    if (host.mode != draft.mode) return true;
    if (host.kind != FileKind::kFile) return false;
    return host.size != draft.size || !have_same_bytes(host_path, upper_path);
  }

  std::string project_;
  std::string upper_;
  std::vector<DraftChange> changes_;
};

}  // namespace

std::vector<DraftChange> changes_between(const std::string& project, const std::string& upper) {
  // A draft whose removal was cut short has no upper folder.
  if (!examine(upper).if_present()) return {};
  if (!examine(project).if_present()) {
    throw Error("the draft's project " + quote(project) + " is gone",
                "if it was moved, move it back; a draft goes by its project's path");
  }
  return Comparison(project, upper).run();
}

bool lies_in_replaced_folder(const std::string& upper, const std::string& relative) {
  for (std::string path = parent_of(join_path(upper, relative)); path != upper;
       path = parent_of(path)) {
    const Fd folder = open_without_links(path, O_RDONLY | O_DIRECTORY);
    if (!folder || replaces_folder(folder, path)) return true;
  }
  return false;
}

void hide_lower_folder(const std::string& path) {
  const Fd folder = open_folder(path);
#ifdef __APPLE__
  const int result = fsetxattr(folder.get(), kReplacesFolder, "y", 1, 0, 0);
#else
  const int result = fsetxattr(folder.get(), kReplacesFolder, "y", 1, 0);
#endif
  if (result != 0) throw write_failure("write " + quote(path));
}

}  // namespace sbx

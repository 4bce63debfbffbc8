#include "draft/writer.h"

#include <unistd.h>

#include <cstdio>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "draft/conflicts.h"
#include "paths/path.h"
#include "store/files.h"

namespace sbx {
namespace {

/// For more changes than this, one flush of the whole file system is faster than one for each.
constexpr size_t kMostSingleFlushes = 100;

bool has_contents(const FileState& state) {
  return state.kind == FileKind::kFile || state.kind == FileKind::kLink;
}

class ProjectWriter {
 public:
  ProjectWriter(const Draft& draft, const std::vector<DraftChange>& changes,
                const ApplyProgress& progress)
      : draft_(draft), changes_(changes), progress_(progress) {}

  void run(const std::function<void()>& when_staged) {
    make_staging_folder();
    for (size_t i = 0; i < changes_.size(); ++i) {
      if (has_contents(changes_[i].draft)) stage(i);
      progress_(i + 1, changes_.size());
    }
    if (!flushes_singly()) flush_file_system(draft_.project());
    when_staged();

    // What is in the way goes first, and the deepest of that before its folder.
    for (size_t i = changes_.size(); i-- > 0;) clear(changes_[i]);
    for (size_t i = 0; i < changes_.size(); ++i) install(i);
    // A folder gets its mode last, since that mode may let nothing be put in it.
    for (size_t i = changes_.size(); i-- > 0;) finish_folder(changes_[i]);
    flush_folders();
  }

 private:
  [[nodiscard]] bool flushes_singly() const { return changes_.size() <= kMostSingleFlushes; }

  [[nodiscard]] std::string host_path(const DraftChange& change) const {
    return join_path(draft_.project(), change.path);
  }

  static Error failure(const DraftChange& change) {
    return write_failure("apply " + quote(change.path));
  }

  void make_staging_folder() {
    const std::string path = draft_.staging_folder();
    remove_tree(path);
    if (mkdirat(open_folder(draft_.project()).get(), name_of(path).c_str(), 0700) != 0) {
      throw write_failure("write to " + quote(draft_.project()));
    }
    staging_ = open_folder(path);
  }

  /// That of the file which it replaces, or else the one that its folder passes on.
  [[nodiscard]] std::string acl_for(const DraftChange& change) const {
    if (change.host.is_file()) return read_acl(host_path(change), Acl::kAccess);
    std::string folder = parent_of(host_path(change));
    while (!state_at(folder).is_folder()) folder = parent_of(folder);
    return read_acl(folder, Acl::kDefault);
  }

  void stage(size_t index) const {
    const DraftChange& change = changes_[index];
    const std::string name = std::to_string(index);
    if (change.draft.kind == FileKind::kLink) {
      const char* text = change.draft.link_text.c_str();
      if (symlinkat(text, staging_.get(), name.c_str()) != 0) throw failure(change);
      return;
    }
    const Fd from = open_regular(change.contents);
    const Fd to(
        openat(staging_.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    // The mode comes after the ACL, since it sets the ACL's mask.
    const bool is_whole = to && copy_contents(from, to, change.draft.modified) &&
                          write_acl(to, Acl::kAccess, acl_for(change)) &&
                          fchmod(to.get(), change.draft.mode) == 0;
    if (!is_whole || (flushes_singly() && fsync(to.get()) != 0)) throw failure(change);
  }

  /// Copying may have taken long, and the host may have gone on working.
  static void require_unchanged(const Fd& parent, const std::string& path,
                                const FileState& expected) {
    const FileState found = state_in(parent, name_of(path), parent_of(path));
    if (state_stamp(found) == state_stamp(expected)) return;
    throw Error(quote(path) + " changed while the draft was being applied", "apply it again");
  }

  /// A rename replaces a file or a link in one step. Anything else has to be removed.
  static bool must_be_cleared(const DraftChange& change) {
    if (!change.host.exists()) return false;
    return !change.draft.exists() || change.host.is_folder() != change.draft.is_folder();
  }

  void clear(const DraftChange& change) {
    if (!must_be_cleared(change)) return;
    const std::string path = host_path(change);
    const Fd parent = open_folder(parent_of(path));
    require_unchanged(parent, path, change.host);
    const int flags = change.host.is_folder() ? AT_REMOVEDIR : 0;
    if (unlinkat(parent.get(), name_of(path).c_str(), flags) != 0) throw failure(change);
    changed_folders_.erase(path);
    changed_folders_.insert(parent_of(path));
  }

  void install(size_t index) {
    const DraftChange& change = changes_[index];
    if (!change.draft.exists() || (change.draft.is_folder() && change.host.is_folder())) return;
    const std::string path = host_path(change);
    const std::string name = name_of(path);
    const Fd parent = open_folder(parent_of(path));
    require_unchanged(parent, path, must_be_cleared(change) ? FileState{} : change.host);
    const std::string staged = std::to_string(index);
    const int result = change.draft.is_folder()
                           ? mkdirat(parent.get(), name.c_str(), change.draft.mode | 0700)
                           : renameat(staging_.get(), staged.c_str(), parent.get(), name.c_str());
    if (result != 0) throw failure(change);
    changed_folders_.insert(parent_of(path));
  }

  void finish_folder(const DraftChange& change) const {
    if (!change.draft.is_folder()) return;
    const Fd folder = open_folder(host_path(change));
    struct stat status{};
    if (fstat(folder.get(), &status) != 0) throw failure(change);
    if ((status.st_mode & 0777) == change.draft.mode) return;
    // The special bits that the host gave the folder stay.
    const mode_t mode = (status.st_mode & 07000) | change.draft.mode;
    if (fchmod(folder.get(), mode) != 0) throw failure(change);
    // With a new ctime alone, a later `apply` would take it for a folder that the host has
    // replaced.
    futimens(folder.get(), nullptr);
  }

  void flush_folders() const {
    if (!flushes_singly()) return flush_file_system(draft_.project());
    for (const std::string& path : changed_folders_) {
      if (fsync(open_folder(path).get()) != 0) throw write_failure("flush " + quote(path));
    }
  }

  const Draft& draft_;
  const std::vector<DraftChange>& changes_;
  const ApplyProgress& progress_;
  Fd staging_;
  std::set<std::string> changed_folders_;
};

}  // namespace

void write_to_project(const Draft& draft, const std::vector<DraftChange>& changes,
                      const ApplyProgress& progress, const std::function<void()>& when_staged) {
  if (changes.empty()) return when_staged();
  try {
    ProjectWriter(draft, changes, progress).run(when_staged);
  } catch (const Error&) {
    remove_tree(draft.staging_folder());
    throw;
  }
  remove_tree(draft.staging_folder());
}

std::string back_up_hosts_files(const Draft& draft, const std::vector<DraftChange>& changes) {
  std::string folder;
  for (const DraftChange& change : changes) {
    if (!has_contents(change.host)) continue;
    if (folder.empty()) folder = draft.backup_folder();
    const std::string copy = join_path(folder, change.path);
    make_folders(parent_of(copy), 0700);
    if (change.host.is_file()) {
      copy_file(join_path(draft.project(), change.path), copy);
    } else if (symlink(change.host.link_text.c_str(), copy.c_str()) != 0) {
      throw write_failure("write " + quote(copy));
    }
  }
  if (!folder.empty()) flush_file_system(folder);
  return folder;
}

bool touches_acl(const Draft& draft) {
  bool found = !read_acl(draft.project(), Acl::kDefault).empty();
  walk_tree(draft.upper_folder(), [&](const std::string& relative, const FileState& state) {
    const std::string hosts = join_path(draft.project(), relative);
    if (found || !examine(hosts).is_found()) return false;
    found = !read_acl(hosts, state.is_folder() ? Acl::kDefault : Acl::kAccess).empty();
    return access(join_path(draft.upper_folder(), relative).c_str(), R_OK | X_OK) == 0;
  });
  return found;
}

}  // namespace sbx

#include "store/project_writer.h"

#include <unistd.h>

#include <array>
#include <cstdio>
#include <set>
#include <tuple>

#include "base/files.h"
#include "base/text.h"
#include "paths/path.h"
#include "store/draft_conflicts.h"
#include "store/remove_tree.h"

namespace sbx {
namespace {

/// For more changes than this, one flush of the whole file system is faster than one for each.
constexpr size_t kMostSingleFlushes = 100;

bool has_contents(const FileState& state) {
  return state.kind == FileKind::kFile || state.kind == FileKind::kLink;
}

/// Holes stay holes, so a file that takes no room in the draft takes none in the project.
bool copy_bytes(const Fd& from, const Fd& to, off_t size) {
  std::array<char, 1 << 16> buffer;
  off_t offset = 0;
  while (true) {
    offset = lseek(from.get(), offset, SEEK_DATA);
    if (offset < 0) return errno == ENXIO && ftruncate(to.get(), size) == 0;
    const ssize_t count = pread(from.get(), buffer.data(), buffer.size(), offset);
    if (count <= 0 || lseek(to.get(), offset, SEEK_SET) < 0) return false;
    if (!write_all(to.get(), {buffer.data(), static_cast<size_t>(count)})) return false;
    offset += count;
  }
}

std::array<timespec, 2> times_of(const FileState& state) {
  constexpr std::int64_t kSecond = 1'000'000'000;
  const std::int64_t modified = std::max<std::int64_t>(state.modified, 0);
  return {timespec{.tv_sec = 0, .tv_nsec = UTIME_NOW},
          timespec{.tv_sec = modified / kSecond, .tv_nsec = modified % kSecond}};
}

class ProjectWriter {
 public:
  ProjectWriter(const Draft& draft, const std::vector<DraftChange>& changes,
                const ApplyProgress& progress)
      : draft_(draft), changes_(changes), progress_(progress) {}

  void run() {
    make_staging_folder();
    for (size_t i = 0; i < changes_.size(); ++i) {
      if (has_contents(changes_[i].draft)) stage(i);
      progress_(i + 1, changes_.size());
    }
    if (!flushes_singly()) flush_file_system();

    // What is in the way goes first, and the deepest of that before its folder.
    for (size_t i = changes_.size(); i-- > 0;) clear(changes_[i]);
    for (size_t i = 0; i < changes_.size(); ++i) place(i);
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

  void stage(size_t index) const {
    const DraftChange& change = changes_[index];
    const std::string name = std::to_string(index);
    if (change.draft.kind == FileKind::kLink) {
      const char* text = change.draft.link_text.c_str();
      if (symlinkat(text, staging_.get(), name.c_str()) != 0) throw failure(change);
      return;
    }
    const Fd from = open_regular(join_path(draft_.upper_folder(), change.path));
    const Fd to(
        openat(staging_.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    const bool is_whole = to && copy_bytes(from, to, change.draft.size) &&
                          fchmod(to.get(), change.draft.mode) == 0 &&
                          futimens(to.get(), times_of(change.draft).data()) == 0;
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

  void place(size_t index) {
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
    if (!flushes_singly()) return flush_file_system();
    for (const std::string& path : changed_folders_) {
      if (fsync(open_folder(path).get()) != 0) throw write_failure("flush " + quote(path));
    }
  }

  void flush_file_system() const {
#ifdef __APPLE__
    sync();
#else
    if (syncfs(staging_.get()) != 0) throw write_failure("flush " + quote(draft_.project()));
#endif
  }

  const Draft& draft_;
  const std::vector<DraftChange>& changes_;
  const ApplyProgress& progress_;
  Fd staging_;
  std::set<std::string> changed_folders_;
};

}  // namespace

void write_to_project(const Draft& draft, const std::vector<DraftChange>& changes,
                      const ApplyProgress& progress) {
  if (changes.empty()) return;
  try {
    ProjectWriter(draft, changes, progress).run();
  } catch (const Error&) {
    remove_tree(draft.staging_folder());
    throw;
  }
  remove_tree(draft.staging_folder());
}

}  // namespace sbx

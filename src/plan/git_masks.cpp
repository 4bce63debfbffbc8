// A mask is the unreadable file or folder that is mounted over a denied one. git inside must take
// it for neither a change nor a new file. Nor must it try to remove a write-protected one.

#include <sys/stat.h>

#include <algorithm>
#include <ctime>

#include "base/text.h"
#include "git/settings.h"
#include "plan/git.h"
#include "plan/mount_points.h"

namespace sbx {
namespace {

/// git does not take the files of a folder that it cannot enter as deleted. Fake stats there only
/// spare the user a warning, which is not worth a slow launch.
constexpr size_t kMostForQuiet = 10'000;

FileKind kind_in_index(const IndexEntry& entry) {
  if (S_ISREG(entry.mode)) return FileKind::kFile;
  return S_ISLNK(entry.mode) ? FileKind::kLink : FileKind::kFolder;  // A submodule.
}

/// Fits the masks of one work tree.
class MaskFitter {
 public:
  MaskFitter(MountPhase& phase, GitReader& reader, const MaskedWorkTree& tree)
      : phase_(phase),
        reader_(reader),
        repository_(tree.repository),
        top_(*repository_.work_tree),
        masks_(tree.masked),
        locked_(tree.locked),
        restricted_{.repository = repository_,
                    .hash = hash_of(reader, repository_.common),
                    .paths = tree.paths(),
                    .index = stamp_of(repository_.own.child("index")),
                    .commit_message = stamp_of(repository_.own.child("COMMIT_EDITMSG")),
                    .git_directory = stamp_of(repository_.own)},
        index_(tree.read_index(reader)) {}

  void run() {
    for (const IndexEntry& entry : index_.entries) {
      tracked_.emplace(RealPath::vouched(join_path(top_, entry.path)), &entry);
    }
    if (!phase_.capabilities.rules_follow_names) {
      for (const RealPath& mask : masks_) fake_stats_in(mask);
    }
    // sbx writes only in a git directory that is surely this work tree's.
    const bool is_own = is_within(repository_.own, top_) || points_back(reader_, repository_);
    // Below an overlay or a draft, the host's files never change.
    const bool is_overlaid =
        !phase_.grants.store.draft.empty() ||
        phase_.access.verdict(repository_.own).grant->access == Access::kOverlay;
    if (!racy_.empty() && is_own && !is_overlaid) {
      phase_.git.index_repairs.push_back(
          {.own = repository_.own, .work_tree = top_, .hash = restricted_.hash});
    } else if (!racy_.empty() && !phase_.grants.store.draft.empty()) {
      phase_.diagnostics.warnings.emplace_back(
          "git will try to read the denied " + quote(racy_) +
              " in this draft, so `git add -A` fails",
          "before the draft's first run, let sbx mend git's index: sbx run -- true");
    }
    note_settings();
    if (!phase_.access.verdict(repository_.own).writes_host() || is_overlaid) return;
    restricted_.entries = std::move(index_.entries);
    phase_.git.restricted.push_back(std::move(restricted_));
  }

 private:
  /// Whether a file with a fake stat could be made there. The index may be forged, or older than
  /// the disk.
  [[nodiscard]] bool fits(const RealPath& path, FileKind kind, const RealPath& mask) const {
    if (path == mask)
      return kind == FileKind::kFile && phase_.paths.mount_points.at(mask).kind == kind;
    if (phase_.paths.mount_points.at(mask).kind != FileKind::kFolder) return false;
    for (RealPath folder = path.parent(); folder != mask; folder = folder.parent()) {
      const auto known = phase_.paths.mount_points.find(folder);
      const bool is_file =
          known != phase_.paths.mount_points.end() && known->second.kind != FileKind::kFolder;
      if (is_file || phase_.fake_stats.contains(folder)) return false;
    }
    if (kind == FileKind::kFolder) return !has_readable_part(path);
    const auto next = phase_.paths.mount_points.lower_bound(path);
    const bool is_free = next == phase_.paths.mount_points.end() || !is_within(next->first, path);
    return is_free || (next->first == path && next->second.kind == kind);
  }

  [[nodiscard]] bool has_readable_part(const RealPath& folder) const {
    for (auto below = phase_.paths.mount_points.upper_bound(folder);
         below != phase_.paths.mount_points.end() && is_within(below->first, folder); ++below) {
      if (phase_.access.verdict(below->first).read()) return true;
    }
    return false;
  }

  void fake_stats_in(const RealPath& mask) {
    const auto first = tracked_.lower_bound(mask);
    const auto end = std::find_if(first, tracked_.end(),
                                  [&](const auto& entry) { return !is_within(entry.first, mask); });
    const auto count = static_cast<size_t>(std::distance(first, end));
    const bool can_be_quiet = phase_.capabilities.masks_take_fake_stat && count <= kMostForQuiet;
    if (!can_be_quiet && !has_readable_part(mask)) return;
    for (auto entry = first; entry != end; ++entry) {
      const auto& [path, tracked] = *entry;
      if (phase_.access.verdict(path).read()) continue;
      const bool is_sparse = tracked->is_assumed && !examine(path).is_found();
      if (is_sparse) continue;
      if (fits(path, kind_in_index(*tracked), mask)) fake_stat(path, *tracked);
    }
  }

  void fake_stat(const RealPath& path, const IndexEntry& entry) {
    const FileKind kind = kind_in_index(entry);
    if (kind != FileKind::kFolder && phase_.capabilities.masks_take_fake_stat) {
      // git compares the bytes of a file that may have changed in the second of the index's write.
      if (entry.mtime >= index_.written && entry.mtime <= std::time(nullptr)) racy_ = entry.path;
      if (!entry.is_assumed) restricted_.denied.push_back(entry.path);
    }
    // A link's size is the length of its text.
    const bool is_link = kind == FileKind::kLink;
    phase_.fake_stats[path] = {
        .kind = kind,
        .size = is_link ? std::clamp<std::uint32_t>(entry.size, 1, 4095) : entry.size,
        .modified_seconds = entry.mtime,
        .executable = (entry.mode & S_IXUSR) != 0};
    has_fake_stats_ = true;
  }

  [[nodiscard]] bool has_tracked_part(const RealPath& path) const {
    const auto first = tracked_.lower_bound(path);
    return first != tracked_.end() && is_within(first->first, path);
  }

  /// False if git ignores the path already.
  bool exclude(const RealPath& path) {
    if (!rules_) rules_ = ignore_rules_of(reader_, repository_, readable_under(phase_.access));
    const std::string name = path_below(top_, path);
    if (rules_->ignores(name, phase_.paths.mount_points.at(path).kind)) return false;
    exclusions_ += "/" + git_pattern_for(name) + "\n";
    return true;
  }

  /// Adds a line for each restricted path that git would try to add, to list or to remove.
  void exclude_untracked() {
    for (const RealPath& mask : masks_) {
      const bool is_folder = phase_.paths.mount_points.at(mask).kind == FileKind::kFolder;
      if ((!is_folder && tracked_.contains(mask)) || phase_.access.verdict(mask).read()) continue;
      // At the top lie the user's own secrets. Further down, it may be a new fixture.
      const bool may_be_missed = exclude(mask) && mask.parent() != top_ && !has_tracked_part(mask);
      if (may_be_missed) restricted_.left_out.push_back(path_below(top_, mask));
    }
    for (const RealPath& path : locked_) {
      const bool is_held =
          phase_.paths.mount_points.at(path).presence == MountPoint::Presence::kAbsent;
      if (phase_.git.copies.contains(path) || has_tracked_part(path)) continue;
      if (is_held && phase_.capabilities.rules_follow_names) continue;
      const bool is_file = phase_.paths.mount_points.at(path).kind == FileKind::kFile;
      if (exclude(path) && is_file && !phase_.paths.to_create.contains(path)) {
        restricted_.left_out.push_back(path_below(top_, path));
      }
    }
  }

  void note_settings() {
    GitMaskSettings settings{.git_directory = repository_.own, .has_fake_stats = has_fake_stats_};
    exclude_untracked();
    if (!exclusions_.empty()) {
      // git reads only one excludes file, so this one must repeat the user's.
      settings.excludes = user_excludes_of(reader_, repository_, readable_under(phase_.access));
      for (UserExcludes& choice : settings.excludes) choice.text += "\n" + exclusions_;
    }
    if (has_fake_stats_ || !settings.excludes.empty())
      phase_.git_settings.push_back(std::move(settings));
  }

  MountPhase& phase_;
  GitReader& reader_;
  const GitRepository& repository_;
  const RealPath& top_;
  const std::vector<RealPath>& masks_;
  const std::vector<RealPath>& locked_;
  RestrictedInTree restricted_;
  GitIndex index_;
  PathMap<const IndexEntry*> tracked_;
  std::string racy_;  ///< A masked file whose bytes git would read, or "".
  std::optional<GitIgnore> rules_;
  std::string exclusions_;
  bool has_fake_stats_ = false;
};

/// git prunes a linked work tree unless something has the name of its .git.
void show_linked_work_trees(MountPhase& phase) {
  for (const RealPath& tree : phase.grants.linked_work_trees) {
    const RealPath dot_git = tree.child(".git");
    if (phase.access.verdict(dot_git).reads_host()) continue;
    phase.fake_stats.try_emplace(dot_git, FakeStat{.kind = FileKind::kFile});
  }
}

/// To compare a file that has been touched, Git LFS writes a copy of it into its storage.
void give_lfs_room(MountPhase& phase, GitReader& reader) {
  if (phase.anchors.work_trees.empty()) return;
  const std::optional<GitRepository> repository =
      repository_at(reader, phase.anchors.work_trees.front());
  if (!repository || phase.access.verdict(repository->common).write()) return;
  if (!examine(repository->common.child("lfs")).is_found()) return;
  std::vector<GitMaskSettings>& all = phase.git_settings;
  auto own = std::ranges::find(all, repository->own, &GitMaskSettings::git_directory);
  if (own == all.end()) own = all.insert(own, {.git_directory = repository->own});
  own->moves_lfs_storage = true;
}

}  // namespace

void fit_masks_to_git(MountPhase& phase) {
  GitReader reader = git_reader_for(phase.anchors, phase.disk);
  for (const auto& [work_tree, masked] :
       masked_work_trees(phase.anchors, phase.grants.write_grants, phase.access,
                         phase.paths.mount_points, reader)) {
    // Fake stats show the names that are in the index, so the command must be able to read that.
    if (!phase.access.verdict(masked.repository.own.child("index")).reads_host()) continue;
    try {
      MaskFitter(phase, reader, masked).run();
    } catch (const Error& error) {
      phase.diagnostics.warnings.emplace_back(
          "git may trip on the masked files in " + quote(work_tree) + ": " + error.message,
          error.hint);
    }
  }
  give_lfs_room(phase, reader);
  show_linked_work_trees(phase);
}

}  // namespace sbx

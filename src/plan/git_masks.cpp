// A mask is the unreadable file or folder that is mounted over a denied one. git inside must take
// it for neither a change nor a new file.

#include <sys/stat.h>

#include <algorithm>

#include "base/text.h"
#include "git/objects.h"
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
        index_(tree.read_index(reader)),
        repair_{.own = repository_.own, .hash = hash_of(reader, repository_.common)} {}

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
    if (!repair_.entries.empty() && is_own && !is_overlaid) {
      phase_.index_repairs.push_back(repair_);
    } else if (!repair_.entries.empty() && !phase_.grants.store.draft.empty()) {
      phase_.diagnostics.warnings.emplace_back(
          "git will try to read the denied " + quote(repair_.entries.front().path) +
              " in this draft, so `git add -A` fails",
          "before the draft's first run, let sbx mend git's index: sbx run -- true");
    }
    note_settings();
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
    IndexRepair::Values values{.path = entry.path, .mtime = entry.mtime, .size = entry.size};
    const FileKind kind = kind_in_index(entry);
    if (kind != FileKind::kFolder && phase_.capabilities.masks_take_fake_stat) {
      // git zeroes the size of an entry that it has found to be out of date.
      if (entry.size == 0) values.size = size_of_blob(entry.id);
      // It compares the bytes of a file that may have changed in the second of the index's write.
      const bool is_racy = entry.mtime >= index_.written;
      if (is_racy || values.size != entry.size) {
        constexpr std::uint32_t kSecondsOlder = 2;
        const auto newest = std::min<std::uint32_t>(entry.mtime, index_.written);
        values.mtime = newest - std::min(newest, kSecondsOlder);
        repair_.entries.push_back(values);
      }
    }
    // A link's size is the length of its text.
    if (kind == FileKind::kLink) values.size = std::clamp<std::uint32_t>(values.size, 1, 4095);
    phase_.fake_stats[path] = {.kind = kind,
                               .size = values.size,
                               .modified_seconds = values.mtime,
                               .executable = (entry.mode & S_IXUSR) != 0};
    has_fake_stats_ = true;
  }

  std::uint32_t size_of_blob(const std::string& id) {
    if (!objects_) {
      const RealPath folder = reader_.resolve(repository_.common.child("objects")).path;
      objects_.emplace(reader_, folder, repair_.hash, readable_under(phase_.access));
    }
    const GitObject* blob = objects_->find(id, "blob");
    return blob == nullptr ? 0 : static_cast<std::uint32_t>(blob->content.size());
  }

  /// A line for each masked path that git would try to add or to list.
  std::string exclusions() {
    std::optional<GitIgnore> rules;
    std::string lines;
    for (const RealPath& mask : masks_) {
      const FileKind kind = phase_.paths.mount_points.at(mask).kind;
      const bool is_tracked_file = kind != FileKind::kFolder && tracked_.contains(mask);
      if (is_tracked_file || phase_.access.verdict(mask).read()) continue;
      if (!rules) rules = ignore_rules_of(reader_, repository_, readable_under(phase_.access));
      const std::string path = path_below(top_, mask);
      if (!rules->ignores(path, kind)) lines += "/" + git_pattern_for(path) + "\n";
    }
    return lines;
  }

  void note_settings() {
    GitMaskSettings settings{.git_directory = repository_.own, .has_fake_stats = has_fake_stats_};
    if (const std::string lines = exclusions(); !lines.empty()) {
      // git reads only one excludes file, so this one must repeat the user's.
      settings.excludes =
          user_excludes_of(reader_, repository_, readable_under(phase_.access)) + "\n" + lines;
    }
    if (has_fake_stats_ || !settings.excludes.empty())
      phase_.git_settings.push_back(std::move(settings));
  }

  MountPhase& phase_;
  GitReader& reader_;
  const GitRepository& repository_;
  const RealPath& top_;
  const std::vector<RealPath>& masks_;
  GitIndex index_;
  IndexRepair repair_;
  PathMap<const IndexEntry*> tracked_;
  std::optional<GitObjects> objects_;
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
  show_linked_work_trees(phase);
}

}  // namespace sbx

#include "plan/mount_points.h"

namespace sbx {
namespace {

constexpr size_t kMostRestrictedPaths = 50'000;

/// Where an exception opens part of a denied folder, the rest gets mount points of its own.
/// Otherwise it would look deleted, and git would record that.
void mask_siblings_of_openings(MountPhase& phase, const PathSet& openings) {
  PathSet listed;
  for (const RealPath& opening : openings) {
    RealPath folder = opening.parent();
    while (phase.access.verdict(folder).deny != nullptr && listed.insert(folder).second) {
      // What is missed here stays denied all the same.
      for (const std::string& name : list_folder(folder).best_effort()) {
        const RealPath path = folder.child(name);
        phase.paths.mount_points.try_emplace(path,
                                             MountPoint{.kind = examine(path).best_effort().kind});
      }
      folder = folder.parent();
    }
  }
}

/// Pins each folder above `path` that the command could rename.
void pin_ancestors(MountPhase& phase, const RealPath& path) {
  const AccessRules& access = phase.access;
  std::vector<RealPath> unpinned;
  RealPath folder = path.parent();
  for (; !folder.is_root() && !phase.paths.pinned.contains(folder); folder = folder.parent()) {
    unpinned.push_back(folder);
  }
  // From the top down, so that each verdict costs one step of the matcher.
  PatternSet::Cursor cursor = access.patterns().at(folder);
  for (auto step = unpinned.rbegin(); step != unpinned.rend(); ++step) {
    if (access.judge(cursor).writes_host()) phase.paths.pinned.emplace(*step, FileKind::kFolder);
    cursor = access.patterns().step(cursor, name_of(*step));
  }
}

void pin_links(MountPhase& phase) {
  for (const Link& link : phase.paths.links_to_pin) {
    if (!phase.access.verdict(link.path.parent()).writes_host()) continue;
    phase.paths.pinned[link.path] = FileKind::kLink;
    pin_ancestors(phase, link.path);
  }
}

}  // namespace

MountPoints plan_mount_points(const Context& context, const Grants& grants,
                              const AccessRules& access, FoundPaths paths) {
  MountPhase phase{context,
                   {.paths = std::move(paths), .git = grants.git, .quarantine = grants.quarantine},
                   grants,
                   access};
  choose_git_copies(phase);
  complete_quarantine(phase);
  fit_masks_to_git(phase);
  for (const auto& [file, kind] : PathMap<FileKind>(phase.paths.pinned)) pin_ancestors(phase, file);

  size_t restricted = 0;
  PathSet openings;  // What the command can see in a folder that is otherwise denied.
  RealPath folder;
  Verdict around = access.verdict(folder);
  for (const auto& [path, point] : phase.paths.mount_points) {
    if (point.kind == FileKind::kLink) continue;
    if (path.parent() != folder) {
      folder = path.parent();
      around = access.verdict(folder);
    }
    const Verdict verdict = access.verdict(path);
    if (around.deny != nullptr && verdict.read()) openings.insert(path);
    if (around.writes_host() && !verdict.writes_host()) pin_ancestors(phase, path);
    const bool loses_read = around.read() && !verdict.read();
    const bool loses_write = around.write() && !verdict.write();
    if (loses_read || loses_write) ++restricted;
  }
  if (restricted > kMostRestrictedPaths) {
    throw Error("the policy restricts more than 50,000 separate paths",
                "restrict the folders that hold them, such as \"data/\" for \"data/**/*.csv\"");
  }
  pin_links(phase);
  for (const auto& [path, fake_stat] : phase.fake_stats) openings.insert(path);
  mask_siblings_of_openings(phase, openings);
  return std::move(static_cast<MountPoints&>(phase));
}

}  // namespace sbx

// filesystem.quarantine: what each of its files is at launch. linux/quarantine.h has the rest.

#include <algorithm>

#include "base/text.h"
#include "git/proof.h"
#include "plan/git.h"
#include "plan/mount_points.h"

namespace sbx {
namespace {

class QuarantinePlanner {
 public:
  explicit QuarantinePlanner(GrantPhase& phase)
      : phase_(phase), reader_(git_reader_for(phase.anchors, phase.disk)) {}

  void add(const std::string& path, const Rule& rule) {
    using enum QuarantineEntry::State;
    const Resolved file = phase_.disk.resolve(path);
    QuarantineEntry entry{.path = path};
    for (const Link& link : file.links) entry.links.push_back(link_as_text(link));
    if (file.kind == FileKind::kFile) {
      entry.state = is_tracked(file.path) ? kTracked : kUntracked;
      entry.digest = digest_of_file(file.path);
    } else if (file.kind == FileKind::kFolder) {
      phase_.lint(rule, quote(path) + " is a folder, and filesystem.quarantine covers only files",
                  "name the files in it, or put the folder in deny_write");
    }
    const bool is_held = entry.state == kMissing && file.kind == FileKind::kMissing &&
                         phase_.capabilities.rules_follow_names;
    if (entry.state == kUntracked || is_held) {
      // kFleeting, so that nothing holds the name once the host has removed the file.
      phase_.protections.push_back(
          {.path = path,
           .if_missing = is_held ? Protection::IfMissing::kHold : Protection::IfMissing::kIgnore,
           .presence = MountPoint::Presence::kFleeting,
           .entry = &rule});
    }
    phase_.quarantine.files.push_back(std::move(entry));
  }

 private:
  /// What cannot be told counts as untracked, which protects more.
  bool is_tracked(const RealPath& file) {
    const RealPath& top = phase_.anchors.top();
    const GitRepository* repository = is_within(file, top) ? finder_.around(file, top) : nullptr;
    if (repository == nullptr) return false;
    try {
      GitHistory& history =
          histories_
              .try_emplace(repository->own, reader_, *repository, readable_under(phase_.access))
              .first->second;
      return history.entry(history.head(), path_below(*repository->work_tree, file)).has_value();
    } catch (const Error&) {
      return false;
    }
  }

  GrantPhase& phase_;
  GitReader reader_;
  RepositoryFinder finder_{reader_};
  PathMap<GitHistory> histories_;
};

/// Whether a mount keeps the command from changing or making `path`.
bool is_under_mount(const MountPhase& phase, RealPath path) {
  while (!phase.paths.mount_points.contains(path)) path = path.parent();
  return !phase.access.verdict(path).writes_host();
}

}  // namespace

std::string digest_of_file(const RealPath& file) {
  Looked<std::string> bytes = read_file(file, kLargestGitObject);
  if (bytes.is_found()) return sha256_hex(std::move(bytes).required());
  return "changed at " + std::to_string(stamp_of(file).changed_at);
}

void add_quarantine(GrantPhase& phase) {
  PathSet tops{phase.anchors.project};
  if (!phase.anchors.work_trees.empty()) tops.insert(phase.anchors.work_trees.front());
  QuarantinePlanner planner(phase);
  std::set<std::string_view> seen;
  for (const Setting<std::string>& name : phase.policy.quarantine) {
    if (!seen.insert(name.value).second) continue;
    for (const RealPath& top : tops) planner.add(join_path(top, name.value), name.rule);
  }
}

void complete_quarantine(MountPhase& phase) {
  QuarantinePlan& plan = phase.quarantine;
  // Nothing that is written to a draft reaches the host before the user has applied it.
  if (!phase.is_watched() || !phase.grants.store.draft.empty()) {
    plan = {};
    return;
  }
  plan.top = phase.anchors.top();
  // A restriction that has no mount does not bind what the command makes, so only mounts count.
  for (const auto& [path, point] : phase.paths.mount_points) {
    if (point.kind != FileKind::kFolder && !phase.grants.write_grants.contains(path)) continue;
    const bool is_writable = phase.access.verdict(path).writes_host();
    if (is_writable != plan.could_write(path)) plan.writable[path] = is_writable;
  }
  std::erase_if(plan.files, [&](const QuarantineEntry& entry) {
    const RealPath path = RealPath::vouched(entry.path);
    if (!entry.links.empty()) return false;
    // An untracked file has a mount only until the host removes it.
    return entry.state == QuarantineEntry::State::kUntracked ? !plan.could_write(path)
                                                             : is_under_mount(phase, path);
  });
}

bool QuarantinePlan::could_write(RealPath path) const {
  while (!writable.contains(path) && !path.is_root()) path = path.parent();
  const auto nearest = writable.find(path);
  return nearest != writable.end() && nearest->second;
}

}  // namespace sbx

#include "plan/grants.h"

#include <algorithm>

namespace sbx {
namespace {

/// It need not exist on the host.
Resolved resolve_own_folder(Resolver& disk, const OwnFolder& folder) {
  // The host's /dev/shm may be a link, but the sandbox's /dev has none of the host's links.
  const bool is_in_dev = is_within(folder.path, "/dev");
  Resolved target =
      is_in_dev ? Resolved{.path = RealPath::vouched(folder.path)} : disk.resolve(folder.path);
  target.kind = FileKind::kFolder;
  return target;
}

/// What an empty policy has: a read-only /, and the sandbox's own /tmp, /dev and the like.
void add_baseline(GrantPhase& phase) {
  phase.grant({.path = RealPath(), .kind = FileKind::kFolder}, Access::kRead, std::nullopt);
  for (const OwnFolder& folder : phase.capabilities.own_folders) {
    phase.grant(resolve_own_folder(phase.disk, folder), folder.access, std::nullopt);
  }
}

/// To hide /tmp is to hide what the host has in it. The command still needs a /tmp of its own.
void restore_hidden_temp_folders(GrantPhase& phase) {
  for (const OwnFolder& folder : phase.capabilities.own_folders) {
    const RealPath path = resolve_own_folder(phase.disk, folder).path;
    const bool is_hidden = phase.access.grant_on(path)->access == Access::kHidden;
    if (is_hidden && folder.access == Access::kScratch) {
      phase.access.grant({.path = path, .access = Access::kScratch});
    }
  }
}

/// A grant on /tmp/a/b needs a folder /tmp/a in the sandbox's own /tmp. That folder is read-only,
/// or a write to it would seem to reach the host, and be lost.
void make_ancestors_in_temp_read_only(GrantPhase& phase) {
  for (const Grant* grant : phase.access.grants()) {
    const Grant* around = phase.access.verdict(grant->path.parent()).grant;
    const bool is_in_own_temp = !around->rule && around->access == Access::kScratch;
    if (!is_in_own_temp || grant->path.parent() == around->path) continue;
    RealPath outermost = grant->path;
    while (outermost.parent() != around->path) outermost = outermost.parent();
    phase.grant({.path = outermost, .kind = FileKind::kFolder}, Access::kPrivate, std::nullopt);
  }
}

}  // namespace

std::tuple<Grants, GrantRules, FoundPaths> plan_grants(const Context& context) {
  GrantPhase phase{context,
                   {.project = context.anchors.project, .network = context.policy.network}};
  add_baseline(phase);
  // The steps after this one trust no link in a folder that it makes writable.
  add_grant_entries(phase);
  show_tools(phase);
  hide_stores(phase);
  add_endpoints(phase);
  add_given_files(phase);
  add_git(phase);
  add_quarantine(phase);
  protect_work_trees(phase);
  protect_own_files(phase);
  read_credentials(phase);
  restore_hidden_temp_folders(phase);
  fit_overlays_to_host(phase);
  if (!phase.store.draft.empty()) fit_grants_to_draft(phase);
  protect_settings(phase);
  make_ancestors_in_temp_read_only(phase);
  return {std::move(static_cast<Grants&>(phase)), std::move(phase.access), std::move(phase.paths)};
}

const Link* Grants::planted_link(const Resolved& target) const {
  for (const Link& link : target.links) {
    if (could_be_planted(link.path)) return &link;
  }
  return nullptr;
}

std::vector<Resolved> GrantPhase::plain_paths(const PathEntry& entry) const {
  std::vector<Resolved> found;
  for (const Pattern& pattern : expand(entry, Effect::kGives).patterns) {
    if (pattern.tail.empty()) found.push_back(disk.resolve(pattern.base));
  }
  return found;
}

bool GrantPhase::is_visible(const Resolved& target) const {
  const auto is_there = [&](const Link& link) {
    return paths.links.contains(link.path) || access.verdict(link.path).reads_host();
  };
  return access.verdict(target.path).reads_host() && std::ranges::all_of(target.links, is_there);
}

const Grant& GrantPhase::written_grant(RealPath path) const {
  const Grant* nearest = access.verdict(path).grant;
  while (!nearest->rule && !path.is_root()) {
    path = path.parent();
    nearest = access.verdict(path).grant;
  }
  return *nearest;
}

void GrantPhase::use_fallback(const PathEntry& entry) {
  if (!entry.fallback_env.empty()) fallbacks[entry.fallback_env[0].name] = &entry;
}

void GrantPhase::grant(const Resolved& target, Access given, std::optional<Rule> rule) {
  access.grant({.path = target.path, .access = given, .rule = std::move(rule)});
  if (given == Access::kWrite) write_grants.insert(target.path);
  if (target.kind != FileKind::kMissing) {
    paths.mount_points[target.path] = {.kind = target.kind,
                                       .presence = MountPoint::Presence::kNamed};
  } else if (given == Access::kHidden) {
    paths.awaited.insert(target.path);
  }
  for (const Link& link : target.links) {
    if (given != Access::kHidden) paths.links[link.path] = link.target;
    if (given != Access::kWrite) paths.links_to_pin.push_back(link);
  }
}

void GrantPhase::reveal(const Resolved& target, const std::optional<Rule>& rule, Hiding hiding) {
  if (target.kind == FileKind::kMissing || target.kind == FileKind::kLink) return;
  const Verdict verdict = access.verdict(target.path);
  if (hiding == Hiding::kRespect && !written_grant(target.path).is_home) {
    const bool is_hidden = written_grant(target.path).access == Access::kHidden;
    const bool is_covered_by_rule = verdict.grant->rule && !verdict.reads_host();
    if (is_hidden || is_covered_by_rule) return;
  }
  for (const Link& link : target.links) paths.links[link.path] = link.target;
  if (!verdict.reads_host()) grant(target, Access::kRead, rule);
}

void GrantPhase::reveal_sbx() {
  reveal({.path = sbx, .kind = FileKind::kFile}, own_rule(Rule::Kind::kSbx, sbx),
         Hiding::kOverride);
}

}  // namespace sbx

#include "linux/watch/duties.h"

#include "plan/access.h"

namespace sbx {
namespace {

/// A path that a rule spells out to keep it from change is held again. A denied file is not: its
/// owner may write it back at any time, which a placeholder would prevent.
Duty::IfRemoved if_removed(const RealPath& path, const Place& place, const Verdict& verdict,
                           const Verdict& around) {
  using enum Duty::IfRemoved;
  const bool is_write_protected = verdict.read() && verdict.deny_write != nullptr;
  const bool is_named = place.presence == Place::Presence::kNamed;
  if (!is_write_protected || !is_named || !around.writes_host()) return kLeave;
  if (verdict.deny_write->rule.kind != Rule::Kind::kGit) return kHold;
  // git takes an empty folder for its hooks or its template, and stops at any other placeholder.
  const bool may_be_empty = place.kind == FileKind::kFolder && name_of(path) != ".git";
  return may_be_empty ? kHoldWhileItsFolderStays : kLeave;
}

/// A folder that keeps this user out has been closed by the plan.
bool may_be_link(const RealPath& path) {
  Looked<FileStatus> status = examine_cached(path);
  if (status.is_unknown()) return status.code() != EACCES;
  return std::move(status).or_empty().kind == FileKind::kLink;
}

}  // namespace

PathMap<Duty> duties_in(const Plan& plan) {
  PathMap<Duty> duties;
  for (const auto& [path, kind] : plan.pinned) {
    // A folder is pinned again along with the mask below it.
    if (kind == FileKind::kFolder) continue;
    duties[path] = {.kind = Duty::Kind::kPinned,
                    .was = kind,
                    .led_to = Resolver(Resolver::OnLockedFolder::kRecord).resolve(path).path};
  }
  for (const auto& [path, place] : plan.places) {
    const Verdict verdict = plan.access.verdict(path);
    const Verdict around = plan.access.verdict(path.parent());
    if (!takes_access_away(around, verdict)) continue;
    duties[path] = {.was = place.kind, .if_removed = if_removed(path, place, verdict, around)};
  }
  // A restricted link is no place: its target is. But a file may be saved over it.
  for (const Restriction& restriction : plan.access.restrictions()) {
    for (const Pattern& pattern : restriction.patterns) {
      if (restriction.exception || !pattern.tail.empty()) continue;
      const RealPath path = RealPath::vouched(pattern.base);
      const bool is_known = plan.places.contains(path) || plan.awaited.contains(path);
      if (!is_known && may_be_link(path)) duties[path] = {.was = FileKind::kLink};
    }
  }
  for (const RealPath& path : plan.awaited) duties.try_emplace(path);
  for (const auto& [path, hold] : plan.held) {
    duties[path] = {.kind = Duty::Kind::kHeld, .was = hold.kind};
  }
  for (const auto& [path, rule] : plan.forbidden) duties[path] = {.kind = Duty::Kind::kForbidden};
  return duties;
}

}  // namespace sbx

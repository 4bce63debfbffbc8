#include "plan/plan.h"

#include <algorithm>

#include "base/files.h"
#include "paths/path.h"
#include "plan/process.h"

namespace sbx {
namespace {

Context context_for(const Policy& policy, const PlanRequest& request, Diagnostics& diagnostics,
                    Resolver& disk) {
  Context context{.policy = policy,
                  .request = request,
                  .diagnostics = diagnostics,
                  .disk = disk,
                  .sbx = RealPath::vouched(own_executable()),
                  .working_folder = request.anchors.current_folder};
  if (policy.chdir) {
    diagnostics.attempt(policy.chdir->rule.position, [&] {
      context.working_folder = disk.resolve(context.expand_one(*policy.chdir)).path;
    });
  }
  return context;
}

/// Moves each value to its field, and decides nothing.
Plan assemble(const Context& context, Grants grants, Restrictions restrictions, MountPoints mounts,
              Process process) {
  FoundPaths& paths = mounts.paths;
  paths.to_create.merge(process.to_create);
  for (const RealPath& path : process.not_worth_awaiting) paths.awaited.erase(path);
  grants.store.cache_seeds = std::move(grants.cache_seeds);
  process.network_plan.credentials = std::move(grants.credentials);
  return {.capabilities = context.capabilities,
          .anchors = context.anchors,
          .options = context.options,
          .sbx = context.sbx,
          .policy_files = std::move(grants.policy_files),
          .access = std::move(restrictions.access),
          .grant_patterns = std::move(grants.grant_patterns),
          .write_grants = std::move(grants.write_grants),
          .mount_points = std::move(paths.mount_points),
          .links = std::move(paths.links),
          .pinned = std::move(paths.pinned),
          .held = std::move(restrictions.held),
          .awaited = std::move(paths.awaited),
          .forbidden = std::move(grants.forbidden),
          .scan_was_disturbed = paths.scan_was_disturbed,
          .scan_lost_paths = paths.scan_lost_paths,
          .fake_stats = std::move(mounts.fake_stats),
          .to_create = std::move(paths.to_create),
          .own_files = std::move(process.own_files),
          .replaced_files = std::move(process.replaced_files),
          .left_out_keys = std::move(process.left_out_keys),
          .temp_folders = std::move(process.temp_folders),
          .git = std::move(mounts.git),
          .quarantine = std::move(mounts.quarantine),
          .store = std::move(grants.store),
          .network = std::move(grants.network),
          .network_plan = std::move(process.network_plan),
          .sockets = std::move(grants.sockets),
          .devices = std::move(grants.devices),
          .working_folder = context.working_folder,
          .temp_folder = std::move(process.temp_folder),
          .environment = std::move(process.environment),
          .removed_variables = std::move(process.removed_variables),
          .set_variables = std::move(process.set_variables),
          .own_variables = std::move(process.own_variables),
          .policy_command = std::move(process.policy_command),
          .command = std::move(process.command),
          .hints_if_failed = std::move(process.hints_if_failed),
          .sidecar_reasons = std::move(process.sidecar_reasons),
          .watch = process.watch};
}

}  // namespace

Plan make_plan(const Policy& policy, const PlanRequest& request, Diagnostics& diagnostics) {
  Resolver disk(Resolver::OnLockedFolder::kRecord);
  const Context context = context_for(policy, request, diagnostics, disk);

  auto [grants, grant_rules, granted_paths] = plan_grants(context);
  auto [restrictions, paths] =
      plan_restrictions(context, grants, std::move(grant_rules), std::move(granted_paths));
  MountPoints mounts = plan_mount_points(context, grants, restrictions.access, std::move(paths));
  Process process = plan_process(context, grants, restrictions, mounts);

  return assemble(context, std::move(grants), std::move(restrictions), std::move(mounts),
                  std::move(process));
}

Verdict Plan::verdict_in_force(const RealPath& path) const {
  const Verdict written = access.verdict(path);
  if (watch != WatchMode::kNone && !mount_points.contains(path)) {
    // The guard denies an editor's copy of a denied file.
    for (const std::string& edited : names_edited_as(name_of(path))) {
      const auto original = mount_points.find(path.parent().child(edited));
      if (original == mount_points.end() || original->second.kind != FileKind::kFile) continue;
      const Verdict of_original = access.verdict(original->first);
      if (of_original.deny != nullptr) return of_original;
    }
  }
  if (capabilities.rules_follow_names || watch == WatchMode::kAll) return written;
  RealPath mount_point = path;
  const auto is_covered = [&] {
    return mount_points.contains(mount_point) ||
           (watch == WatchMode::kKnown && awaited.contains(mount_point));
  };
  while (!is_covered()) mount_point = mount_point.parent();
  const Verdict mounted = access.verdict(mount_point);
  const bool agree = mounted.read() == written.read() && mounted.write() == written.write();
  return agree ? written : mounted;
}

bool Plan::writes_git_copy(RealPath path) const {
  while (!git.copies.contains(path) && !path.is_root()) path = path.parent();
  const auto copy = git.copies.find(path);
  return copy != git.copies.end() && copy->second.kind != GitCopy::Kind::kReadOnlyConfig;
}

bool Plan::could_be_planted(const RealPath& path) const {
  return is_within(path, anchors.project) || is_within_any(path, write_grants);
}

std::vector<Pattern> Plan::hidden_patterns() const {
  std::vector<Pattern> patterns;
  for (const GrantPattern& grant : grant_patterns) {
    if (grant.access == Access::kHidden) patterns.push_back(grant.pattern);
  }
  return patterns;
}

const Setting<std::uint64_t>* Plan::limit(Limit which) const {
  const auto found = options.limits.find(which);
  return found == options.limits.end() ? nullptr : &found->second;
}

bool Plan::dies_with_parent() const {
  if (options.die_with_parent) return options.die_with_parent->value;
  return capabilities.dies_with_parent_by_default;
}

bool wildcard_may_open(const Capabilities& capabilities, const std::vector<GrantPattern>& patterns,
                       const RealPath& path) {
  const auto overlaps = [&](const GrantPattern& grant) {
    const std::string& base = grant.pattern.base;
    return grant.access != Access::kHidden && (is_within(path, base) || is_within(base, path));
  };
  return capabilities.rules_follow_names && std::ranges::any_of(patterns, overlaps);
}

}  // namespace sbx

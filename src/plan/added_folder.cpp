#include "plan/added_folder.h"

#include <algorithm>

#include "base/text.h"
#include "plan/store.h"
#include "policy/path_syntax.h"

namespace sbx {
namespace {

/// The planner leaves out a restriction where nothing is shown, so the run's own plan cannot tell
/// what is denied in the folder. This is what is planned in its place.
Policy policy_for_folder(const Policy& whole, const RealPath& folder, bool is_in_project) {
  Policy policy{.origins = whole.origins, .deny = whole.deny, .credentials = whole.credentials};
  const int origin = static_cast<int>(policy.origins.size());
  policy.origins.push_back({.kind = Origin::Kind::kFlags, .scope = {origin}});
  const Position source{.source = std::make_shared<Source>(Source{.name = "sbx allow"})};
  const auto entry = [&](const char* key, const std::string& path, int layer) {
    return PathEntry{.rule = {.position = source, .key = key, .entry = path},
                     .text = escape_variables(escape_pattern(path)),
                     .origin = origin,
                     .layer = layer};
  };
  policy.grants.push_back({.kind = GrantKind::kHide, .path = entry("filesystem.hide", "/", -1)});
  std::ranges::copy_if(whole.grants, std::back_inserter(policy.grants),
                       [](const GrantEntry& grant) { return grant.kind == GrantKind::kHide; });
  policy.grants.push_back(
      {.kind = GrantKind::kRead, .path = entry("filesystem.read", folder, 2 * origin)});
  // What the project's history holds says nothing of another folder.
  if (!is_in_project) {
    std::erase_if(policy.deny,
                  [](const PathEntry& one) { return one.committed || one.source_code; });
  }
  // Only their files matter, which are denied.
  for (Credential& credential : policy.credentials) {
    credential.hosts.clear();
    credential.optional = true;
  }
  policy.chdir = entry("run.chdir", "/proc", 0);
  policy.options.watch = whole.options.watch;
  policy.options.nested = whole.options.nested;
  return policy;
}

void refuse_if_denied(const Verdict& verdict, const RealPath& folder) {
  if (verdict.deny == nullptr) return;
  throw Error(quote(folder) + " is denied by " + describe(verdict.deny->rule),
              "a deny always wins; `sbx explain` with the run's flags says what would lift it");
}

/// The folder is mounted on top of whatever the sandbox has there.
void refuse_to_cover(const Plan& running, const Plan& added, const RealPath& folder) {
  const auto refuse = [&](const RealPath& path) {
    throw Error(quote(folder) + " would cover " + quote(path) + ", which the run has already");
  };
  for (const auto& [path, text] : running.replaced_files) {
    if (is_within(path, folder)) refuse(path);
  }
  for (const auto& [path, point] : running.mount_points) {
    const Verdict now = running.access.verdict(path);
    if (!is_within(path, folder) || !now.read()) continue;
    const bool stays_shown =
        added.access.verdict(path).reads_host() && added.access.verdict(path.parent()).reads_host();
    if (now.write() || !now.reads_host() || !stays_shown) refuse(path);
  }
}

}  // namespace

RealPath find_added_folder(const Plan& running, const std::string& path) {
  const Resolved folder = Resolver().resolve(path);
  if (folder.kind != FileKind::kFolder && folder.kind != FileKind::kFile) {
    throw Error(quote(path) + " is not a folder or a regular file", "name one that exists");
  }
  for (const Link& link : folder.links) {
    if (!running.could_be_planted(link.path)) continue;
    throw Error("the link " + quote(link.path) + " leads to " + quote(folder.path) +
                    ", and the command could have planted it",
                "if that target is meant, name it by its own path");
  }
  if (running.capabilities.takes_no_rule(folder.path)) {
    throw Error("the sandbox has its own /dev and /proc", "for a host device, use linux.devices");
  }
  const Verdict verdict = running.access.verdict(folder.path);
  refuse_if_denied(verdict, folder.path);
  for (const std::string& store : own_and_usual(store_location, running.anchors.environment)) {
    if (!is_within(folder.path, Resolver().resolve(store).path) || verdict.reads_host()) continue;
    throw Error(quote(folder.path) + " is in sbx's store", "copy what is needed out of it");
  }
  return folder.path;
}

Plan plan_added_folder(const Policy& policy, const Plan& running, const RealPath& folder,
                       std::function<void(const RealPath&)> before_scanning) {
  PlanRequest request{.anchors = running.anchors,
                      .capabilities = running.capabilities,
                      .before_scanning = std::move(before_scanning)};
  const bool is_in_project = is_within(folder, running.anchors.top());
  if (!is_in_project) request.anchors.added_folder = folder.parent();
  Diagnostics diagnostics;
  Plan plan = make_plan(policy_for_folder(policy, folder, is_in_project), request, diagnostics);
  refuse_if_denied(plan.access.verdict(folder), folder);
  if (!diagnostics.errors.empty()) throw Error(diagnostics.errors.front());
  refuse_to_cover(running, plan, folder);

  const auto is_outside = [&](const RealPath& path) { return !is_within(path, folder); };
  std::erase_if(plan.mount_points, [&](const auto& point) { return is_outside(point.first); });
  std::erase_if(plan.awaited, is_outside);
  plan.replaced_files.clear();  // A denied file stays a mask, and gets no copy.
  return plan;
}

}  // namespace sbx

#include "cli/project_policy.h"

#include <unistd.h>

#include <algorithm>

#include "base/fd.h"
#include "base/text.h"
#include "paths/resolver.h"
#include "plan/git.h"
#include "policy/catalog.h"
#include "store/trust.h"

namespace sbx::cli {
namespace {

std::optional<TrustRecord> record_for(const std::vector<TrustRecord>& records,
                                      const std::string& current_folder,
                                      const std::string& project) {
  if (!project.empty() && !records.empty()) {
    const RealPath named = Resolver().resolve(join_path(current_folder, project)).path;
    if (std::optional<TrustRecord> record = nearest_trusted(records, named)) return record;
  }
  return nearest_trusted(records, current_folder);
}

/// The trusted file is loaded first, after what it extends. The add-ons that follow it were named
/// by the caller, and need no trust.
TrustRecord record_as_loaded(const std::string& path, const Policy& policy) {
  Policy trusted{.origins = policy.origins};
  const auto own = std::ranges::find(trusted.origins, path, &Origin::path);
  if (own != trusted.origins.end()) trusted.origins.erase(own + 1, trusted.origins.end());
  return trust_record_of(path, trusted);
}

/// The repository of the nearest work tree around `folder`.
std::optional<GitRepository> repository_around(const std::string& folder,
                                               const Environment& environment) {
  if (examine(folder).or_empty().kind != FileKind::kFolder) return std::nullopt;
  const Anchors anchors = find_anchors(folder, "", environment);
  Resolver disk(Resolver::OnLockedFolder::kRecord);
  GitReader reader = git_reader_for(anchors, disk);
  return anchors.work_trees.empty() ? std::nullopt : repository_at(reader, anchors.repo());
}

/// Adds each policy that is trusted in another work tree of the repository at `folder`, with the
/// folder that has its place in this one. A command could forge that kinship, and gain nothing.
void add_policies_of_other_work_trees(const std::vector<TrustRecord>& records,
                                      const std::string& folder, PolicyRequest& request) {
  const std::optional<GitRepository> own = repository_around(folder, request.environment);
  if (!own || examine(own->common.child("worktrees")).is_absent()) return;
  for (const TrustRecord& record : records) {
    const std::string trusted = parent_of(record.path);
    const std::optional<GitRepository> other = repository_around(trusted, request.environment);
    if (!other || other->common != own->common || other->work_tree == own->work_tree) continue;
    const std::string here = own->work_tree->str() + trusted.substr(other->work_tree->str().size());
    if (is_within(folder, here)) request.restricting.try_emplace(here, record.path);
  }
}

}  // namespace

Policy load_with_trust(PolicyRequest request, const Arguments& arguments, StoreRequest& stored,
                       Diagnostics& diagnostics) {
  const std::vector<TrustRecord> records = read_trust_records(request.environment);
  stored.trusted_files = all_trusted_files(request.environment);
  if (records.empty() || arguments.has("no-project-policy"))
    return load_policy(request, diagnostics);
  const std::string project = arguments.value("project");
  const std::optional<TrustRecord> trusted = record_for(records, request.current_folder, project);
  if (trusted) request.restricting[parent_of(trusted->path)] = trusted->path;
  add_policies_of_other_work_trees(
      records, Resolver().resolve(join_path(request.current_folder, project)).path, request);
  if (!trusted) return load_policy(request, diagnostics);
  if (!are_add_ons(request.policies, request.environment)) {
    Policy policy = load_policy(request, diagnostics);
    // Named or extended, as by a suggestion of `trace`, its paths must start where they did.
    const std::string real = Resolver().resolve(trusted->path).path;
    const auto is_it = [&](const Origin& origin) {
      return origin.real_path == real && origin.project.empty();
    };
    if (std::ranges::any_of(policy.origins, is_it))
      stored.trusted_project = parent_of(trusted->path);
    return policy;
  }
  // The first look keeps the loader from a file that nobody has vouched for. The second is at the
  // bytes that it did read, so a swap between the two gains nothing.
  if (const auto changed = changed_on_disk(*trusted)) throw trust_is_stale(*trusted, *changed);
  request.policies.insert(request.policies.begin(), trusted->path);
  Policy policy = load_policy(request, diagnostics);
  if (const auto changed = first_difference(*trusted, record_as_loaded(trusted->path, policy))) {
    throw trust_is_stale(*trusted, *changed);
  }
  stored.trusted_policy = trusted->path;
  stored.trusted_project = parent_of(trusted->path);
  return policy;
}

std::string nearest_project_policy(const std::string& folder) {
  for (std::string above = folder;; above = parent_of(above)) {
    std::string file = join_path(above, kProjectPolicy);
    if (examine(file).is_found()) return file;
    if (above == "/") return "";
  }
}

void mention_unused_policy(const std::vector<std::string>& policies, const PlanRequest& request) {
  if (isatty(STDERR_FILENO) != 1) return;
  const std::string nearest = nearest_project_policy(request.anchors.current_folder);
  if (nearest.empty() || nearest == request.store.trusted_policy ||
      !are_add_ons(policies, request.anchors.environment))
    return;
  write_all(STDERR_FILENO, printable("sbx: " + quote(nearest) +
                                     " is not trusted, so it is ignored; see `sbx trust`") +
                               "\n");
}

}  // namespace sbx::cli

#include "cli/project_policy.h"

#include <unistd.h>

#include <algorithm>

#include "base/fd.h"
#include "base/text.h"
#include "paths/resolver.h"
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

}  // namespace

Policy load_with_trust(PolicyRequest request, const std::string& project, StoreRequest& stored,
                       Diagnostics& diagnostics) {
  const std::vector<TrustRecord> records = read_trust_records(request.environment);
  stored.trusted_files = all_trusted_files(request.environment);
  const std::optional<TrustRecord> trusted = record_for(records, request.current_folder, project);
  if (!trusted) return load_policy(request, diagnostics);
  if (!are_add_ons(request.policies, request.environment)) {
    Policy policy = load_policy(request, diagnostics);
    // Named or extended, as by a suggestion of `trace`, its paths must start where they did.
    const bool is_loaded =
        std::ranges::count(policy.origins, Resolver().resolve(trusted->path).path.str(),
                           &Origin::real_path) > 0;
    if (is_loaded) stored.trusted_project = parent_of(trusted->path);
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
  if (nearest.empty() || nearest == request.store.trusted_policy) return;
  const auto say = [&](const std::string& fact) {
    write_all(STDERR_FILENO, printable("sbx: " + quote(nearest) + " " + fact) + "\n");
  };
  if (are_add_ons(policies, request.anchors.environment)) {
    return say("is not trusted, so it is ignored; see `sbx trust`");
  }
  // Whoever names a file, or "default", has chosen the rules. A name such as "claude" is easily
  // taken to add to the project's.
  const bool is_trusted = std::ranges::count(request.store.trusted_files, nearest) > 0;
  const bool asks_for_default = std::ranges::count(policies, "default") > 0;
  if (is_trusted && !asks_for_default && std::ranges::all_of(policies, is_policy_name)) {
    say("is not used with this --policy; to use both, add `-p` with that file");
  }
}

}  // namespace sbx::cli

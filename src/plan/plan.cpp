#include "plan/plan.h"

#include <algorithm>

#include "base/text.h"
#include "plan/planner.h"

namespace sbx {
namespace {

void find_project(Planner& planner) {
  Plan& plan = planner.plan;
  const PlanRequest& request = planner.request;
  const Resolved project = planner.disk.resolve(join_path(request.current_folder, request.project));
  if (project.kind != FileKind::kFolder) {
    throw Error("the project " + quote(project.path) + " is not a folder",
                "give --project a folder that exists");
  }
  plan.project = project.path;
  if (const std::string home = home_folder(request.environment); !home.empty()) {
    plan.home = planner.disk.resolve(home).path;
  }
  for (std::string folder = plan.project; folder != "/" && !is_within(plan.home, folder);
       folder = parent_of(folder)) {
    if (planner.disk.status(join_path(folder, ".git")).kind != FileKind::kMissing) {
      plan.work_trees.push_back(folder);
    }
  }
}

void add_baseline(Planner& planner) {
  const auto add = [&](const std::string& path, Access access) {
    planner.grant({path, FileKind::kFolder}, access, std::nullopt);
  };
  add("/", Access::kRead);
  if (planner.plan.system != System::kLinux) return;
  planner.grant(planner.disk.resolve("/tmp"), Access::kScratch, std::nullopt);
  add("/dev/shm", Access::kScratch);
  for (const char* path : {"/run", "/dev", "/proc"}) add(path, Access::kPrivate);
  // Programs expect to write to their runtime folder, and the host's is not there.
  const std::string runtime = value_of(planner.request.environment, "XDG_RUNTIME_DIR");
  if (runtime.starts_with("/run/user/") && planner.disk.resolve(runtime).path == runtime) {
    add(runtime, Access::kScratch);
  }
}

/// Hiding a folder that is private anyway leaves it private, and hides only what is in it.
void restore_hidden_private_folders(Planner& planner) {
  if (planner.plan.system != System::kLinux) return;
  for (const std::string& path : {planner.disk.resolve("/tmp").path, std::string("/dev/shm")}) {
    if (planner.plan.access.grant_on(path)->access != Access::kHidden) continue;
    planner.plan.access.grant({path, Access::kScratch});
  }
}

void shrink_unsupported_grants(Planner& planner, const BackendTraits& backend) {
  Plan& plan = planner.plan;
  const auto smaller = [&](Access access) {
    if (access == Access::kOverlay && !backend.no_overlay.empty()) return Access::kRead;
    return access == Access::kScratch && plan.system == System::kMacos ? Access::kHidden : access;
  };
  for (GrantPattern& grant : plan.grant_patterns) grant.access = smaller(grant.access);
  for (const Grant* grant : plan.access.grants()) {
    if (smaller(grant->access) == grant->access) continue;
    const Rule rule = *grant->rule;
    const bool is_overlay = grant->access == Access::kOverlay;
    plan.access.grant({grant->path, smaller(grant->access), rule});
    const auto entry = std::find_if(
        planner.policy.grants.begin(), planner.policy.grants.end(), [&](const GrantEntry& other) {
          return other.path.rule.entry == rule.entry && !other.path.fallback_env.empty();
        });
    if (entry != planner.policy.grants.end()) {
      plan.temp_variables.push_back(entry->path.fallback_env);
      continue;
    }
    planner.diagnostics.warnings.emplace_back(
        quote(grant->path) + (is_overlay ? " is only readable: " + backend.no_overlay
                                         : " is hidden: macOS has no scratch folders"),
        "if the command must write there, grant write", rule.position);
  }
}

void choose_working_folder(Planner& planner) {
  Plan& plan = planner.plan;
  const std::optional<PathEntry>& entry = planner.policy.chdir;
  plan.working_folder = planner.request.current_folder;
  planner.diagnostics.attempt(entry ? entry->rule.position : Position{}, [&] {
    if (entry) plan.working_folder = planner.disk.resolve(planner.expand_one(*entry)).path;
    const std::string& folder = plan.working_folder;
    if (planner.disk.status(folder).kind != FileKind::kFolder) {
      throw Error("the working folder " + quote(folder) + " does not exist", "name one that does");
    }
    const Verdict verdict = plan.access.verdict(folder);
    if (verdict.reads_host() || (verdict.read() && verdict.grant->path == folder)) return;
    throw Error("the working folder " + quote(folder) + " is unreadable under " +
                    (verdict.rule() != nullptr ? describe(*verdict.rule())
                                               : "the private " + verdict.grant->path),
                verdict.deny != nullptr
                    ? "run elsewhere, or use --chdir"
                    : "add " + string_literal(folder) + " to filesystem.read, or use --chdir");
  });
}

void expand_command(Planner& planner) {
  if (!planner.policy.command) return;
  planner.plan.command = planner.policy.command->value;
  const PathEntry& program = *planner.policy.program;
  if (!program.text.starts_with('~') && !program.text.starts_with('$')) return;
  planner.diagnostics.attempt(program.rule.position,
                              [&] { planner.plan.command[0] = planner.expand_one(program); });
}

}  // namespace

Verdict Plan::verdict_in_force(const std::string& path) const {
  const Verdict written = access.verdict(path);
  if (system != System::kLinux) return written;
  std::string place = path;
  while (!places.contains(place)) place = parent_of(place);
  const Verdict placed = access.verdict(place);
  return placed.read() == written.read() && placed.write() == written.write() ? written : placed;
}

const Setting<std::uint64_t>* Plan::limit(Limit which) const {
  const auto found = options.limits.find(which);
  return found == options.limits.end() ? nullptr : &found->second;
}

bool Plan::dies_with_parent() const {
  return options.die_with_parent ? options.die_with_parent->value : system == System::kLinux;
}

Plan make_plan(const Policy& policy, const PlanRequest& request, Diagnostics& diagnostics) {
  Planner planner{policy, request, diagnostics};
  Plan& plan = planner.plan;
  plan.system = request.system;
  plan.sbx = own_executable();
  plan.network = policy.network;
  plan.options = policy.options;
  if (policy.git) {
    plan.git = policy.git->value;
    plan.git_rule = policy.git->rule;
  }
  for (const std::string& file : policy.files) {
    plan.policy_files.push_back(planner.disk.resolve(file).path);
  }

  find_project(planner);
  add_baseline(planner);
  add_grants(planner);
  add_endpoints(planner);
  add_git(planner);
  if (!request.script.empty()) {
    // The interpreter must read it, and it is as much a policy as any file.
    planner.reveal(planner.disk.resolve(request.script), own_rule("wrapper", request.script), true);
    planner.protections.push_back({request.script, "wrapper"});
  }
  restore_hidden_private_folders(planner);
  BackendTraits backend{plan.sbx};
  diagnostics.attempt(policy.bwrap ? policy.bwrap->rule.position : Position{}, [&] {
    backend = request.choose_backend(plan, policy.bwrap ? planner.expand_one(*policy.bwrap) : "");
  });
  plan.backend = backend.path;
  shrink_unsupported_grants(planner, backend);
  add_restrictions(planner, backend);
  settle_places(planner);
  choose_working_folder(planner);
  filter_variables(planner);
  expand_command(planner);
  return std::move(planner.plan);
}

}  // namespace sbx

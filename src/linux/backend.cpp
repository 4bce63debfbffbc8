// The Linux backend: the steps of a launch, in order.

#include "run/backend.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "base/text.h"
#include "linux/bwrap/arguments.h"
#include "linux/ending/record.h"
#include "linux/guard/guard.h"
#include "linux/guard/network.h"
#include "linux/guard/placeholders.h"
#include "linux/overlays.h"
#include "linux/scope.h"
#include "linux/temporary_layers.h"
#include "plan/store.h"
#include "policy/quantity.h"
#include "run/host_files.h"
#include "run/limits.h"

namespace sbx::bwrap {
namespace {

/// Another run may hold a folder that this one is to fill. It must not go when that run ends.
void keep_granted_placeholders(const Plan& plan) {
  std::vector<RealPath> wanted(plan.write_grants.begin(), plan.write_grants.end());
  for (const auto& [path, kind] : plan.to_create) wanted.push_back(path);
  for (const RealPath& path : wanted) {
    if (!plan.held.contains(path) && lies_at_placeholder(path)) Placeholders().keep_for_good(path);
  }
}

class LinuxBackend : public Translator {
 public:
  void begin(const Policy& policy, pid_t caller) override {
    callers_signals_ = current_signals();
    watches_all_ = policy.options.watch && policy.options.watch->value == WatchMode::kAll;
    host_root_ = Fd(checked(open("/", O_PATH | O_CLOEXEC), "open the root folder"));
    arm_timeout(policy);
    const Maybe<bool>& dies = policy.options.die_with_parent;
    if (dies && !dies->value) return;
    // bwrap asks for this too, but only once it runs. By then the caller may have gone.
    checked(prctl(PR_SET_PDEATHSIG, SIGKILL), "tie the run to its caller");
    if (getppid() != caller) throw Error("the caller has ended, so the command is not started");
  }

  std::vector<Error> end_killed_runs() override {
    return settle_for_killed_guards(current_environment());
  }

  Capabilities capabilities(const BackendRequest& request) override {
    const BackendProgram program = find_program(request);
    host_ = probe_host(program.path, request.policy.options, request.purpose);
    Capabilities can = Translator::capabilities(request);
    can.program = program;
    // To find that out may take a process, which a launch without overlays is spared.
    const bool wants_overlays =
        has_overlays(request.policy) || request.purpose == Purpose::kInspect;
    if (wants_overlays) host_.tmpfs_holds_layers = tmpfs_holds_layers();
    can.no_overlay = wants_overlays ? why_no_overlay(host_, request.purpose,
                                                     store_location(request.anchors.environment))
                                    : "";
    if (!host_.landlock_sockets || is_on(request.policy.options.nested)) {
      can.sockets_to_deny = host_sockets(request.anchors);
    }
    return can;
  }

  [[nodiscard]] OverlaySupport overlay_support(const std::string& store) const override {
    return probe_overlays(host_, store);
  }

  void enter_draft(const DraftLayers& draft) override { mount_draft(draft); }

  void keep_lock(Fd lock) override { store_locks_.push_back(std::move(lock)); }

  /// Each folder is watched before the scan reads it, so no file comes unseen after the scan.
  std::function<void(const RealPath&)> scan_hook() override {
    if (!watches_all_) return {};
    return [this](const RealPath& folder) { folder_events_.watch(folder); };
  }

  /// bwrap would fail on a found path that has gone, or make it anew, and cannot scan again.
  [[nodiscard]] std::optional<Error> change_since(const Plan& plan) const override {
    if (host_.guard_mounts()) return std::nullopt;
    const char* fix = "run again when the tree is quieter";
    if (plan.scan_lost_paths) {
      return Error("folders keep being moved or removed while sbx looks for restricted files", fix);
    }
    for (const auto& [path, mount_point] : plan.mount_points) {
      if (mount_point.presence != MountPoint::Presence::kFleeting || plan.to_create.contains(path))
        continue;
      const bool is_mounted_on =
          takes_access_away(plan.access.verdict(path.parent()), plan.access.verdict(path));
      if (is_mounted_on && examine(path).is_absent())
        return Error(quote(path) + " went away during the launch", fix);
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Error> obstacle() const override { return host_obstacle(host_); }

  [[nodiscard]] std::vector<std::string> weaknesses(const Plan& plan) const override {
    std::vector<std::string> all = Translator::weaknesses(plan);
    if (const std::string cause = why_no_direct_connections(plan); !cause.empty()) {
      all.push_back("programs that ignore the proxy variables cannot connect: " + cause);
    }
    return all;
  }

  [[nodiscard]] std::vector<Finding> findings() const override {
    std::vector<Finding> all{
        {.name = "Landlock", .detail = "ABI " + std::to_string(host_.landlock)}};
    if (host_.landlock == 0) {
      all[0] = {.health = Finding::Health::kWeaker,
                .name = "Landlock",
                .detail = "not available",
                .fix = "use Linux 5.19 or later, with landlock in its lsm= list"};
    }
    const bool lacks_profile =
        kernel_setting("/proc/sys/kernel/apparmor_restrict_unprivileged_userns") == "1" &&
        !why_launcher_cannot_mount().empty();
    if (lacks_profile || nesting_obstacle(host_)) {
      all.push_back({.health = Finding::Health::kWeaker,
                     .name = "AppArmor",
                     .detail = lacks_profile
                                   ? "sbx has no profile, so no drafts, kept overlays or nesting"
                                   : "sbx has no profile, so no nesting",
                     .fix = how_to_load_profile()});
    }
    return all;
  }

  [[nodiscard]] std::string describe(const Plan& plan) const override {
    return describe_launch(plan, host_, set_up_here(plan, host_, Purpose::kRun));
  }

  [[noreturn]] void start(const Plan& plan, const SidecarRequest& sidecar) override {
    if (std::optional<Error> problem = obstacle()) throw Error(std::move(*problem));
    if (is_on(plan.options.nested)) {
      if (std::optional<Error> problem = nesting_obstacle(host_)) throw Error(std::move(*problem));
    }
    const Setup setup = set_up_here(plan, host_, sidecar.report ? Purpose::kTrace : Purpose::kRun);
    Launch launch{.kept_descriptors = select_descriptors(plan),
                  .callers_signals = callers_signals_,
                  .scope = scope_prefix(plan)};
    keep_granted_placeholders(plan);
    create_planned_paths(plan);
    replace_restricted_inputs(plan, launch.kept_descriptors);
    std::ranges::move(mount_own_overlays(plan, host_, setup), std::back_inserter(store_locks_));
    GuardStart guard({.plan = plan,
                      .host = host_,
                      .setup = setup,
                      .sidecar = sidecar,
                      .host_root = host_root_,
                      .locks = store_locks_,
                      .events = folder_events_});
    launch.guard = guard.link();
    launch.start_guard = [&] { guard.start(); };
    exec_bwrap(plan, host_, setup, launch);
  }

 private:
  /// Only a launch needs bwrap to be there.
  BackendProgram find_program(const BackendRequest& request) {
    const std::optional<PathEntry>& entry = request.policy.bwrap;
    try {
      const std::string named = entry ? expand_one(request.anchors, request.policy, *entry) : "";
      return find_bwrap(named, request.anchors);
    } catch (Error& missing) {
      if (entry) missing.position = entry->rule.position;
      const bool is_needed = entry || request.purpose != Purpose::kInspect;
      (is_needed ? request.diagnostics.errors : request.diagnostics.warnings).push_back(missing);
      return {.path = host_.bwrap};
    }
  }

  SignalState callers_signals_;
  Fd host_root_;
  std::vector<Fd> store_locks_;
  FolderEvents folder_events_;
  bool watches_all_ = false;
};

}  // namespace
}  // namespace sbx::bwrap

namespace sbx {

System native_system() { return System::kLinux; }

std::unique_ptr<Backend> native_backend() { return std::make_unique<bwrap::LinuxBackend>(); }

void enter_stage_if_asked(const std::vector<std::string>& words) {
  if (words.size() < 2 || words[0] != "--stage") return;
  bwrap::run_stage(static_cast<int>(parse_count(words[1], 3, INT32_MAX)),
                   {words.begin() + 2, words.end()});
}

}  // namespace sbx

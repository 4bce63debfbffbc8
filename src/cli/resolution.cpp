#include "cli/resolution.h"

#include <unistd.h>

#include <algorithm>
#include <future>

#include "base/files.h"
#include "base/text.h"
#include "cli/draft_run.h"
#include "cli/project_policy.h"
#include "linux/bwrap/arguments.h"
#include "macos/backend.h"
#include "plan/network.h"
#include "plan/store.h"
#include "report/inside.h"
#include "report/output.h"
#include "store/store.h"

namespace sbx::cli {
namespace {

void announce_slow_scan(const Rule& pattern, const RealPath& folder) {
  write_all(STDERR_FILENO,
            printable("sbx: still scanning " + quote(folder) + " for " + describe(pattern) +
                      "; to skip a folder, deny it, or add an "
                      "exception such as \"!big/\"") +
                "\n");
}

std::unique_ptr<Backend> backend_for(const Arguments& arguments) {
  const System system = target_system(arguments);
#if defined(__linux__) || defined(__APPLE__)
  if (system == native_system()) return native_backend();
#endif
  if (system == System::kLinux) return std::make_unique<bwrap::Translator>();
  return seatbelt::make_backend({});
}

/// As find_anchors takes it.
std::string named_project(const Arguments& arguments, const StoreRequest& stored) {
  return arguments.has("project") ? arguments.value("project") : stored.trusted_project;
}

/// `doctor` leaves nothing behind, and its command, sbx with one option, reads nothing in the
/// store.
bool is_doctors_launch(const PlanRequest& request) {
  const std::vector<std::string>& words = request.words;
  return words.size() >= 2 && words[words.size() - 2] == own_executable() &&
         words.back().starts_with("--");
}

/// To start OpenSSL takes half as long as to plan. So where a launch is likely to need it, the two
/// go on side by side.
std::future<Certificates> begin_certificates(const Policy& policy, const PlanRequest& request) {
  const auto may_have_value = [&](const Credential& credential) {
    return credential.file || request.anchors.environment.contains(credential.name);
  };
  const bool is_likely = request.purpose != Purpose::kInspect &&
                         std::ranges::any_of(policy.credentials, may_have_value);
  return std::async(is_likely ? std::launch::async | std::launch::deferred : std::launch::deferred,
                    make_certificates, std::cref(policy), std::cref(request.anchors));
}

/// Tries a few times if the tree changes meanwhile.
void plan_until_settled(Resolution& result, const PlanRequest& request) {
  constexpr int kMostPlans = 20;
  Diagnostics& diagnostics = result.diagnostics;
  const Diagnostics before_planning = diagnostics;
  for (int plans = 0; plans < kMostPlans; ++plans) {
    diagnostics = before_planning;
    result.plan.reset();
    diagnostics.attempt({}, [&] {
      const bool launches = request.purpose != Purpose::kInspect;
      std::future<Certificates> certificates = begin_certificates(result.policy, request);
      Plan plan = make_plan(result.policy, request, diagnostics);
      if (launches && plan.network_plan.ca_file) add_certificates(plan, certificates.get());
      read_given_files(plan, diagnostics);
      add_description(plan, result.policy, launches ? getpid() : 0);
      result.plan = std::make_unique<const Plan>(std::move(plan));
      std::optional<Error> change =
          launches ? result.backend->change_since(*result.plan) : std::nullopt;
      if (change) diagnostics.errors.emplace_back(std::move(*change)).tree_changed = true;
    });
    if (std::ranges::none_of(diagnostics.errors, &Error::tree_changed)) return;
  }
}

}  // namespace

System target_system(const Arguments& arguments) {
  const std::string target = lowercase(arguments.value("target"));
  if (target.empty()) return native_system();
  if (target != "linux" && target != "macos") {
    throw usage_error("--target cannot be " + quote(target), "write linux or macos");
  }
  return target == "linux" ? System::kLinux : System::kMacos;
}

void Resolution::require_valid() const {
  report(condensed(diagnostics.warnings), "warning");
  const std::vector<Error> errors = condensed(diagnostics.errors);
  if (errors.empty()) return;
  report({errors.begin(), errors.end() - 1}, "error");
  throw Error(errors.back());
}

Resolution resolve(const Arguments& arguments, PlanRequest request) {
  static const pid_t caller = getppid();
  const bool launches = request.purpose != Purpose::kInspect;
  const Environment environment = current_environment();
  const std::string folder = current_folder();
  Resolution result{.backend = backend_for(arguments)};
  Diagnostics& diagnostics = result.diagnostics;
  Policy& policy = result.policy;
  const PolicyRequest wanted{.policies = arguments.values("policy"),
                             .flags = flag_values(arguments),
                             .system = target_system(arguments),
                             .current_folder = folder,
                             .environment = environment};
  bool is_loaded = false;
  diagnostics.attempt({}, [&] {
    policy = load_with_trust(wanted, arguments, request.store, diagnostics);
    is_loaded = true;
  });
  if (!is_loaded) return result;
  // `check` goes on, to report what only the disk can show.
  if (launches && !diagnostics.errors.empty()) return result;
  if (launches) result.backend->begin(policy, caller);
  if (request.purpose == Purpose::kTrace && mode_of(policy.network) == NetworkMode::kNone) {
    // An empty allowlist lets nothing through either, and learns the names that were wanted.
    policy.network.mode = {.value = NetworkMode::kAllowlist};
  }
  // Someone is waiting, or will want to know where the time went.
  if (isatty(STDERR_FILENO) == 1 || policy.options.limits.contains(Limit::kTimeout)) {
    request.on_slow_scan = announce_slow_scan;
  }
  diagnostics.attempt({}, [&] {
    const std::string project = named_project(arguments, request.store);
    request.anchors = find_anchors(folder, project, environment);
    request.capabilities = result.backend->capabilities({.purpose = request.purpose,
                                                         .policy = policy,
                                                         .anchors = request.anchors,
                                                         .diagnostics = diagnostics});
    if (arguments.has("draft")) {
      prepare_draft(arguments.value("draft"), *result.backend, request);
      // The draft may have made a repository.
      request.anchors = find_anchors(folder, project, environment);
    }
    if (has_overlays(policy)) {
      const std::string store = keeps_overlays(policy) ? store_location(environment) : "";
      request.store.overlays = result.backend->overlay_support(store);
    }
    if (launches && !is_doctors_launch(request)) Store::make_if_possible(environment);
    request.store.is_usable =
        !policy.home.cache.empty() && !is_doctors_launch(request) &&
        (Store::is_usable(environment) ||
         (!launches && examine(store_location(environment)).is_absent() && request.anchors.home));
    request.before_scanning = result.backend->scan_hook();
    result.request = std::move(request);
    plan_until_settled(result, result.request);
  });
  return result;
}

}  // namespace sbx::cli

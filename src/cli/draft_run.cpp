#include "cli/draft_run.h"

#include <algorithm>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "plan/store.h"

namespace sbx::cli {
namespace {

/// The draft that this process has entered. There is no way back out.
std::optional<Draft>& entered_draft() {
  static std::optional<Draft> entered;
  return entered;
}

/// "" if nothing is in the way.
std::string why_no_draft(const Backend& backend, const PlanRequest& request) {
  const RealPath& project = request.anchors.project;
  const std::string location = store_location(request.anchors.environment);
  const OverlaySupport support = backend.overlay_support(location);
  if (!support.no_kept_overlay.empty()) return support.no_kept_overlay;
  if (!request.capabilities.no_overlay.empty()) return request.capabilities.no_overlay;
  Resolver disk;
  if (!location.empty() && is_within(disk.resolve(location).path, project)) {
    return "the store, which would hold the draft, lies in it";
  }
  return why_no_overlay_on(project, disk.status(project), support);
}

/// The missing paths that the run will hold, and their missing folders, relative to the project.
std::set<std::string> placeholder_paths(const Plan& plan, const std::string& project) {
  std::set<std::string> paths;
  for (const auto& [held, hold] : plan.held) {
    for (std::string path = held; is_within(path, project) && examine(path).is_absent();
         path = parent_of(path)) {
      paths.insert(path.substr(project.size() + 1));
    }
  }
  return paths;
}

}  // namespace

void prepare_draft(const std::string& name, Backend& backend, PlanRequest& request) {
  Draft::check_name(name);
  request.store.draft = name;
  const RealPath& project = request.anchors.project;
  if (const std::string cause = why_no_draft(backend, request); !cause.empty()) {
    throw Error("--draft is not available for " + quote(project) + ": " + cause,
                "work in a copy of the project, such as one from `git worktree add`");
  }
  if (request.purpose == Purpose::kInspect) return;
  if (std::optional<Error> obstacle = backend.obstacle()) throw Error(std::move(*obstacle));
  Draft draft = Draft::start(Store::open(request.anchors.environment), project, name);
  backend.enter_draft(
      {.project = project, .upper = draft.upper_folder(), .work = draft.work_folder()});
  entered_draft() = std::move(draft);
}

void begin_draft_run(const Arguments& arguments, const Resolution& resolution) {
  const bool can_be_read_again =
      std::ranges::all_of(resolution.policy.origins, &Origin::can_be_read_again);
  std::optional<DraftRun> run;
  if (can_be_read_again) run = file_rules_of(arguments);
  Draft& draft = entered_draft().value();
  draft.note_run(run, writes_outside_draft(*resolution.plan),
                 placeholder_paths(*resolution.plan, draft.project()));
  resolution.backend->keep_lock(draft.copy_of_lock());
}

std::vector<Flag> file_rule_flags() {
  const std::set<std::string_view> names{"policy",     "read",    "write",   "hide", "deny",
                                         "deny-write", "scratch", "overlay", "git",  "project"};
  std::vector<Flag> flags = policy_flags({});
  std::erase_if(flags, [&](const Flag& flag) { return !names.contains(flag.name); });
  return flags;
}

DraftRun file_rules_of(const Arguments& arguments) {
  const std::vector<Flag> wanted = file_rule_flags();
  DraftRun run{.current_folder = current_folder(), .flags = arguments.flags};
  std::erase_if(run.flags, [&](const auto& given) {
    return std::ranges::none_of(wanted, [&](const Flag& flag) { return given.first == flag.name; });
  });
  return run;
}

}  // namespace sbx::cli

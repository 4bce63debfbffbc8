#include "cli/run.h"

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/draft_run.h"
#include "cli/project_policy.h"
#include "paths/resolver.h"
#include "report/output.h"
#include "run/host_files.h"
#include "store/kept_overlays.h"
#include "store/own_cache.h"

namespace sbx::cli {
namespace {

/// The script that the system added after the words of its own #! line, or "".
std::string shebang_script(const Arguments& arguments) {
  constexpr size_t kMostInterpreterWords = 8;
  const std::vector<std::string>& line = arguments.line;
  const size_t first = line.size() - arguments.operands.size() + 1;
  for (size_t i = first; i < std::min(line.size(), first + kMostInterpreterWords); ++i) {
    if (line[i].find('/') == std::string::npos) continue;
    if (examine(line[i]).best_effort().kind == FileKind::kOther) continue;
    const std::string text = read_start(line[i], 512).best_effort();
    const std::string own_words =
        "sbx " + join({line.begin(), line.begin() + static_cast<long>(i)}, " ");
    if (text.starts_with("#!") &&
        join(split(text.substr(0, text.find('\n')), " \t\r"), " ").ends_with(own_words)) {
      return join_path(current_folder(), line[i]);
    }
  }
  return "";
}

void open_what_is_stored(const Arguments& arguments, const Resolution& resolution) {
  const Plan& plan = *resolution.plan;
  if (plan.store.is_needed) Store::open(plan.anchors.environment);
  if (plan.store.kept_folder) {
    resolution.backend->keep_lock(use_kept_folder(*plan.store.kept_folder));
  }
  if (plan.store.cache) resolution.backend->keep_lock(use_own_cache(plan));
  if (!plan.store.draft.empty()) begin_draft_run(arguments, resolution);
}

int describe_run(const Arguments& arguments) {
  PlanRequest request = launch_request(arguments, Purpose::kInspect);
  // Another system's programs are not here to be found.
  request.finds_command = !arguments.has("target") || target_system(arguments) == native_system();
  const Resolution resolution = resolve(arguments, request);
  resolution.require_valid();
  print(resolution.backend->describe(*resolution.plan));
  return 0;
}

int run(const Arguments& arguments) {
  if (arguments.has("dry-run")) return describe_run(arguments);
  if (arguments.has("target")) throw usage_error("--target goes with --dry-run");
  launch(arguments, launch_request(arguments, Purpose::kRun));
}

}  // namespace

std::vector<Flag> launch_flags(std::vector<Flag> more) {
  more.insert(more.begin(), {{.name = "command",
                              .letter = 'c',
                              .value = "STRING",
                              .help = "run STRING with /bin/sh",
                              .may_be_empty = true},
                             {"net-log", 0, "FILE", "append each network decision, as JSON"},
                             {"draft", 0, "NAME", "send every write to the project into a draft"}});
  return policy_flags(std::move(more));
}

PlanRequest launch_request(const Arguments& arguments, Purpose purpose) {
  PlanRequest request{.purpose = purpose,
                      .finds_command = true,
                      .words = arguments.operands,
                      .wrapper = shebang_script(arguments)};
  if (arguments.has("command")) {
    request.words.insert(request.words.begin(), {"/bin/sh", "-c", arguments.value("command")});
  }
  if (arguments.has("net-log")) {
    request.outputs.push_back(join_path(current_folder(), arguments.value("net-log")));
  }
  return request;
}

void launch(const Arguments& arguments, const PlanRequest& request, const SidecarSetUp& set_up) {
  report(native_backend()->end_killed_runs(), "warning");
  const Resolution resolution = resolve(arguments, request);
  resolution.require_valid();
  if (!arguments.has("no-project-policy"))
    mention_unused_policy(arguments.values("policy"), resolution.request);
  open_what_is_stored(arguments, resolution);
  const Plan& plan = *resolution.plan;
  Fd net_log;
  if (arguments.has("net-log")) net_log = open_output(plan, "net-log", arguments.value("net-log"));
  SidecarRequest sidecar{.net_log = net_log.get(), .policy = &resolution.policy};
  if (set_up) set_up(plan, sidecar, resolution.policy);
  resolution.backend->start(plan, sidecar);
  std::abort();  // The compiler does not carry [[noreturn]] through a virtual call.
}

Subcommand run_command() {
  return {
      "run",
      "[FLAGS] [--] COMMAND [ARGUMENTS...]",
      "Run a command in the sandbox",
      launch_flags({{"dry-run", 0, nullptr, "print what the backend would get, and change nothing"},
                    {"target", 0, "linux|macos", "with --dry-run: the system to print for"}}),
      Subcommand::Operands::kCommand,
      run};
}

}  // namespace sbx::cli

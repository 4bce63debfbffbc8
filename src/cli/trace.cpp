#include <unistd.h>

#include <algorithm>
#include <optional>

#include "base/files.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/run.h"
#include "paths/resolver.h"
#include "run/host_files.h"
#include "trace/report.h"

namespace sbx::cli {
namespace {

/// Throws if writing to `path` would lose someone's text.
void check_replaceable(const std::string& path) {
  const Resolved file = Resolver().resolve(join_path(current_folder(), path));
  // A stream such as /dev/stdout has no text to lose.
  if (file.kind != FileKind::kFile) return;
  const std::string start = read_start(file.path, TraceReport::kHeader.size()).or_empty();
  if (start.empty() || start == TraceReport::kHeader) return;
  throw Error(quote(path) + " exists, and is not an earlier suggestion", "name another file");
}

void write_suggestion(const Fd& file, const std::string& text) {
  // The file may lie where the command could write to it.
  const bool emptied = ftruncate(file.get(), 0) == 0 || errno == EINVAL;
  lseek(file.get(), 0, SEEK_SET);
  if (!emptied || !write_all(file.get(), text)) {
    report({system_error("write the suggestion")}, "error");
  }
}

/// A wrapper that runs inside a sandbox does not apply its own rules, though those are most likely
/// what the user wants to trace.
void mention_wrapper(const Plan& plan) {
  const std::string& program = plan.command.program;
  if (!is_own_wrapper(program)) return;
  if (std::ranges::count(plan.policy_files, Resolver().resolve(program).path) > 0) return;
  report({Error(quote(program) + " is a wrapper, and its rules are not the ones that are traced",
                "to trace those, add -p " + shell_word(program))},
         "warning");
}

int trace(const Arguments& arguments) {
  const bool suggests = arguments.has("suggest");
  const std::string path = arguments.value("suggest");
  if (suggests) check_replaceable(path);
  const Style style(STDERR_FILENO);
  Fd suggestion;
  std::optional<TraceReport> trace_report;
  const auto set_up = [&](const Plan& plan, SidecarRequest& sidecar, const Policy& policy) {
    mention_wrapper(plan);
    if (suggests) suggestion = open_output(plan, "suggest", path);
    trace_report.emplace(policy, plan);
    sidecar.report = [&](const std::vector<Refusal>& refusals) {
      if (suggestion) write_suggestion(suggestion, trace_report->suggestion(refusals));
      write_all(STDERR_FILENO, trace_report->text(refusals, style));
    };
    sidecar.report_fds = {STDERR_FILENO, suggestion.get()};
  };
  launch(arguments, launch_request(arguments, Purpose::kTrace), set_up);
}

}  // namespace

Subcommand trace_command() {
  return {"trace",
          "[FLAGS] [--] COMMAND [ARGUMENTS...]",
          "Run a command, then list what was refused and how to allow it",
          launch_flags({{"suggest", 0, "FILE", "write the suggested lines as a policy"}}),
          Subcommand::Operands::kCommand,
          trace};
}

}  // namespace sbx::cli

#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "cli/commands.h"
#include "net/host.h"
#include "report/output.h"
#include "run/backend.h"
#include "run/live_runs.h"

namespace sbx::cli {
namespace {

std::string describe_live_run(const LiveRun& run) {
  const Style style(STDOUT_FILENO);
  std::string text =
      style.bold("run " + std::to_string(run.pid)) + " in " + printable(run.project) + "\n";
  for (const std::string& host : run.added) text += "  added    " + printable(host) + "\n";
  for (const RefusedHost& host : run.refused) {
    const std::string times = host.count == 1 ? "once" : std::to_string(host.count) + " times";
    text += "  refused  " + printable(host.target) + style.dim("  " + times + ": " + host.reason) +
            "\n";
  }
  return text;
}

std::string name_runs(const std::vector<LiveRun>& runs) {
  std::vector<std::string> names;
  for (const LiveRun& run : runs)
    names.push_back(std::to_string(run.pid) + " in " + quote(run.project));
  return join(names, ", ");
}

/// The runs of the nearest project at or above the current folder.
std::vector<LiveRun> runs_here(std::vector<LiveRun> runs) {
  const std::string folder = current_folder();
  std::erase_if(runs, [&](const LiveRun& run) { return !is_within(folder, run.project); });
  size_t nearest = 0;
  for (const LiveRun& run : runs) nearest = std::max(nearest, run.project.size());
  std::erase_if(runs, [&](const LiveRun& run) { return run.project.size() < nearest; });
  return runs;
}

LiveRun only_run_here(const std::vector<LiveRun>& runs) {
  const std::vector<LiveRun> here = runs_here(runs);
  if (here.size() == 1) return here.front();
  if (runs.empty()) {
    throw Error("no run with an allowlist is live", "give the next one --allow-host HOST");
  }
  if (here.empty()) {
    throw Error("no run with an allowlist is live in this project",
                "name another with --run PID: " + name_runs(runs));
  }
  throw Error("this project has more than one live run",
              "name one with --run PID: " + name_runs(here));
}

void keep_only_run(std::vector<LiveRun>& runs, const std::string& pid) {
  std::erase_if(runs, [&](const LiveRun& run) { return std::to_string(run.pid) != pid; });
  if (!runs.empty()) return;
  throw Error("no run with an allowlist answers under the process id " + quote(pid),
              "`sbx allow` lists them");
}

void warn_of_loopback(const std::string& host) {
  const std::optional<Destination> place = parse_host_and_port(host, 80);
  if (!place || !is_dialled_inside(place->host)) return;
  report({Error("most clients skip the proxy for " + quote(host) + ", and so cannot reach it",
                "start the run again with --connect " + std::to_string(place->port))},
         "warning");
}

int allow_hosts(const Arguments& arguments) {
  if (native_system() != System::kLinux) {
    throw Error("`sbx allow` is not available on macOS",
                "add the host to network.allow, and start the run again");
  }
  const std::vector<std::string>& hosts = arguments.operands;
  std::vector<std::string> entries;
  for (const std::string& host : hosts) {
    parse_host_pattern(host);
    entries.push_back(string_literal(host));
  }
  std::vector<Error> warnings;
  std::vector<LiveRun> runs = find_live_runs(current_environment(), warnings);
  report(warnings, "warning");
  if (arguments.has("run")) keep_only_run(runs, arguments.value("run"));

  if (hosts.empty()) {
    for (const LiveRun& run : runs) print(describe_live_run(run));
    if (runs.empty() && warnings.empty()) print("No run with an allowlist is live.\n");
    return warnings.empty() ? 0 : kExitFailedCheck;
  }
  // The one that did not answer may be the one that is meant.
  if (!warnings.empty() && !arguments.has("run")) {
    throw Error("cannot tell which run is this project's", "name it with --run PID");
  }
  const LiveRun run = arguments.has("run") ? runs.front() : only_run_here(runs);
  allow_in(run, hosts);
  for (const std::string& host : hosts) warn_of_loopback(host);
  print("Allowed in run " + std::to_string(run.pid) +
        ", until it ends. To make that permanent, add to the policy:\n\n[network]\nallow = [" +
        join(entries, ", ") + "]\n");
  return 0;
}

}  // namespace

Subcommand allow_command() {
  return {
      .name = "allow",
      .usage = "[HOST...] [--run PID]",
      .summary = "Add hosts to a live run's allowlist, or list live runs",
      .flags = {{.name = "run", .value = "PID", .help = "the run, if not this project's only one"}},
      .operands = Subcommand::Operands::kAny,
      .run = allow_hosts};
}

}  // namespace sbx::cli

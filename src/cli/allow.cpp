#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "cli/commands.h"
#include "linux/allow_client.h"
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
  if (run.more_refused > 0) text += "  refused  " + std::to_string(run.more_refused) + " more\n";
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

LiveRun only_run_here(const std::vector<LiveRun>& runs, bool needs_allowlist) {
  std::vector<LiveRun> able = runs;
  std::erase_if(able,
                [&](const LiveRun& run) { return needs_allowlist && run.proxy_socket.empty(); });
  const std::vector<LiveRun> here = runs_here(able).empty() ? runs_here(runs) : runs_here(able);
  if (here.size() == 1) return here.front();
  if (runs.empty()) {
    throw Error("no run that can be added to is live", "give the flags to the next `sbx run`");
  }
  if (here.empty()) {
    throw Error("no run is live in this project",
                "name another with --run PID: " + name_runs(runs));
  }
  throw Error("this project has more than one live run",
              "name one with --run PID: " + name_runs(here));
}

void keep_only_run(std::vector<LiveRun>& runs, const std::string& pid) {
  std::erase_if(runs, [&](const LiveRun& run) { return std::to_string(run.pid) != pid; });
  if (!runs.empty()) return;
  throw Error("no run answers under the process id " + quote(pid), "`sbx allow` lists them");
}

/// `flags` are the words that the new launch has in addition.
std::string restart_line(const LiveRun& run, const std::vector<std::string>& flags) {
  std::vector<std::string> words = run.words;
  if (words.empty()) return "start the run again with " + join(flags, " ");
  // Linux passes all of a #! line's words as one.
  const std::vector<std::string> first = split(words[0], " \t\r");
  const bool names_command = !first.empty() && (first[0] == "run" || first[0] == "trace");
  words.erase(words.begin());
  std::vector<std::string> line{"sbx", names_command ? first[0] : "run"};
  line.insert(line.end(), flags.begin(), flags.end());
  if (names_command) {
    line.insert(line.end(), first.begin() + 1, first.end());
  } else {
    line.insert(line.end(), {"-p", run.words[0]});
    if (!words.empty()) line.insert(line.end(), {"--", name_of(run.words[0])});
  }
  line.insert(line.end(), words.begin(), words.end());
  for (std::string& word : line) word = shell_word(word);
  const bool is_here = run.started_in == current_folder();
  return "start the run again: " + (is_here ? "" : "cd " + shell_word(run.started_in) + " && ") +
         join(line, " ");
}

/// Throws for what is no host, and names the flag that is meant.
void check_host_operand(const std::string& word) {
  const bool is_path = word.find_first_of("/~") == 0 || word.starts_with("./") || word == "." ||
                       word.starts_with("..");
  try {
    if (!is_path) return static_cast<void>(parse_host_pattern(word));
  } catch (const Error&) {
    if (parse_port(word)) {
      throw usage_error(quote(word) + " is a port, and not a host",
                        "write --connect " + word + " to reach the host's server, or --listen " +
                            word + " to publish the run's");
    }
    if (!examine(word).is_found()) throw;
  }
  throw usage_error(quote(word) + " is a path, and not a host",
                    "write `sbx allow --read " + shell_word(word) + "`");
}

void mention_connect(const std::string& host) {
  const std::optional<Destination> place = parse_host_and_port(host, 80);
  if (!place || !is_dialled_inside(place->host)) return;
  report({Error("that is for clients that use the proxy, and most skip it for " + quote(host),
                "for those, run `sbx allow --connect " + std::to_string(place->port) + "`")},
         "note");
}

/// As a shell leaves it after "--read=".
std::string absolute_operand(const std::string& path) {
  const bool is_in_home = path == "~" || path.starts_with("~/");
  return join_path(current_folder(),
                   is_in_home ? home_folder(current_environment()) + path.substr(1) : path);
}

std::vector<std::uint16_t> ports_in(const Arguments& arguments, const char* flag) {
  std::set<std::uint16_t> ports;
  for (const std::string& text : arguments.values(flag)) {
    const std::optional<std::uint16_t> port = parse_port(text);
    if (!port) throw usage_error(quote(text) + " is not a port", "write a number from 1 to 65535");
    ports.insert(*port);
  }
  return {ports.begin(), ports.end()};
}

/// What the command line asks for.
struct AllowWish {
  explicit AllowWish(const Arguments& arguments)
      : hosts(arguments.operands),
        addition{.connect = ports_in(arguments, "connect"),
                 .listen = ports_in(arguments, "listen")} {
    for (const std::string& host : hosts) {
      check_host_operand(host);
      as_flags.insert(as_flags.end(), {"--allow-host", host});
    }
    for (const auto& [flag, value] : arguments.flags) {
      if (flag == "run") continue;
      const bool is_path = flag == "read" || flag == "write";
      if (flag == "read") addition.read.push_back(absolute_operand(value));
      as_flags.push_back("--" + flag);
      as_flags.push_back(is_path ? escape_pattern(Resolver().locate(absolute_operand(value)).path)
                                 : value);
    }
  }

  /// The lines that would give the same at every launch.
  [[nodiscard]] std::string as_policy() const {
    std::vector<std::string> folders;
    for (const std::string& path : addition.read) {
      folders.push_back(string_literal(escape_pattern(Resolver().resolve(path).path)));
    }
    const auto line = [](const char* key, const auto& items, const auto& spell) {
      std::vector<std::string> entries;
      std::ranges::transform(items, std::back_inserter(entries), spell);
      return key_line(key, entries);
    };
    const auto number = [](std::uint16_t port) { return std::to_string(port); };
    const std::string network = line("allow", hosts, string_literal) +
                                line("connect", addition.connect, number) +
                                line("listen", addition.listen, number);
    return (folders.empty() ? "" : "\n[filesystem]\n" + key_line("read", folders)) +
           (network.empty() ? "" : "\n[network]\n" + network);
  }

  std::vector<std::string> hosts;
  Addition addition;
  std::vector<std::string> as_flags;  ///< Of `sbx run`.
};

void grant_wish(const LiveRun& run, const AllowWish& wish) {
  if (!wish.hosts.empty() && run.proxy_socket.empty()) throw Error("the run has no allowlist");
  if (!wish.addition.is_empty() && run.guard_socket.empty()) {
    throw Error("the run was started by an older sbx, and takes only hosts");
  }
  if (!wish.hosts.empty()) allow_in(run, wish.hosts);
#ifdef __linux__
  try {
    if (!wish.addition.is_empty()) bwrap::add_to_run(run, wish.addition);
  } catch (Error& error) {
    if (!wish.hosts.empty()) error.message += "; only the hosts were added";
    throw;
  }
#endif
}

int allow_in_run(const Arguments& arguments) {
  if (native_system() != System::kLinux) {
    throw Error("`sbx allow` is not available on macOS",
                "add to the policy, and start the run again");
  }
  const AllowWish wish(arguments);
  std::vector<Error> warnings;
  std::vector<LiveRun> runs =
      find_live_runs(current_environment(),
                     wish.as_flags.empty() ? Refusals::kListed : Refusals::kLeftOut, warnings);
  report(warnings, "warning");
  if (arguments.has("run")) keep_only_run(runs, arguments.value("run"));

  if (wish.as_flags.empty()) {
    for (const LiveRun& run : runs) print(describe_live_run(run));
    if (runs.empty() && warnings.empty()) print("No run that can be added to is live.\n");
    return warnings.empty() ? 0 : kExitFailedCheck;
  }
  // The one that did not answer may be the one that is meant.
  if (!warnings.empty() && !arguments.has("run")) {
    throw Error("cannot tell which run is this project's", "name it with --run PID");
  }
  const LiveRun run =
      arguments.has("run") ? runs.front() : only_run_here(runs, !wish.hosts.empty());
  try {
    if (arguments.has("write")) throw Error("no folder can be made writable during a run");
    grant_wish(run, wish);
  } catch (Error& error) {
    if (error.hint.empty()) error.hint = restart_line(run, wish.as_flags);
    throw;
  }
  print("Allowed in run " + std::to_string(run.pid) +
        ", until it ends. To make that permanent, add to the policy:\n" + wish.as_policy());
  for (const std::string& host : wish.hosts) mention_connect(host);
  return 0;
}

}  // namespace

Subcommand allow_command() {
  return {.name = "allow",
          .usage = "[FLAGS] [HOST...]",
          .summary = "Add hosts, ports or folders to a live run, or list live runs",
          .flags = {{"read", 0, "PATH", "make a folder or a file readable", true},
                    {"write", 0, "PATH", "print the line that starts the run again with it", true},
                    {"connect", 0, "PORT", "reach a port on the host's loopback", true},
                    {"listen", 0, "PORT", "publish a port on the host's loopback", true},
                    {"run", 0, "PID", "the run, if not this project's only one"}},
          .operands = Subcommand::Operands::kAny,
          .run = allow_in_run};
}

}  // namespace sbx::cli

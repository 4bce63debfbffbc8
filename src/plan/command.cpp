#include <unistd.h>

#include <algorithm>
#include <optional>
#include <span>

#include "base/text.h"
#include "plan/plan.h"
#include "plan/process.h"

namespace sbx {
namespace {

using ShellWords = std::vector<std::string>;

/// The words of each simple command on a line of shell, without their quotes.
std::vector<ShellWords> simple_commands(std::string_view line) {
  std::vector<ShellWords> commands{{""}};
  char open_quote = 0;
  for (const char letter : line) {
    ShellWords& words = commands.back();
    const bool is_quoted = open_quote != 0;
    const bool is_quote_mark = is_quoted ? letter == open_quote : letter == '"' || letter == '\'';
    if (!is_quoted && letter == '#' && words.back().empty()) break;
    if (is_quote_mark) {
      open_quote = is_quoted ? '\0' : letter;
    } else if (!is_quoted && std::string_view(";&|()").find(letter) != std::string_view::npos) {
      commands.push_back({""});
    } else if (is_quoted || (letter != ' ' && letter != '\t')) {
      words.back() += letter;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  return commands;
}

/// Whether `name` is the command in the words after `sbx run`, and not one of its arguments.
bool is_command_of_run(std::span<const std::string> words, const std::string& name) {
  bool follows_flag = false;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string next = i + 1 < words.size() ? words[i + 1] : "";
    if (words[i] == "--") return next == name;
    const bool is_flag = words[i].starts_with('-');
    // A word after a flag is taken for its value, unless the script's own arguments come next.
    if (!is_flag && (!follows_flag || next == "$@")) return words[i] == name;
    follows_flag = is_flag && words[i].find('=') == std::string::npos;
  }
  return false;
}

bool runs_name_in_sbx(const ShellWords& words, const std::string& name) {
  const auto sbx = std::find_if(words.begin(), words.end(), [](const std::string& word) {
    return word == "sbx" || word.ends_with("/sbx");
  });
  const bool only_prints = std::any_of(words.begin(), sbx, [](const std::string& word) {
    return word == "echo" || word == "printf";
  });
  return !only_prints && words.end() - sbx > 2 && sbx[1] == "run" &&
         is_command_of_run({sbx + 2, words.end()}, name);
}

/// The word that ends a here-document which `line` starts, or "".
std::string end_of_here_document(std::string_view line) {
  const size_t start = line.find("<<");
  if (start == std::string_view::npos || line.substr(start).starts_with("<<<")) return "";
  const ShellWords words = split(line.substr(start + 2), "- \t'\"\\;|>");
  return words.empty() ? "" : words[0];
}

/// Whether `file` is a script that has `sbx run` start the bare `name`. Run inside, it would only
/// start sbx again. A comment, a message or a here-document that says so does not count.
bool wraps_name(const std::string& file, const std::string& name) {
  constexpr size_t kLongestWrapper = 4096;
  const std::string script = read_start(file, kLongestWrapper).best_effort();
  if (!script.starts_with("#!")) return false;
  std::string end_mark;
  for (const std::string& line : split(script.substr(2), "\r\n")) {
    if (!end_mark.empty()) {
      if (trim(line) == end_mark) end_mark.clear();
      continue;
    }
    if (trim(line).starts_with('#') || trim(line).starts_with("//")) continue;
    for (const ShellWords& words : simple_commands(line)) {
      if (runs_name_in_sbx(words, name)) return true;
    }
    end_mark = end_of_here_document(line);
  }
  return false;
}

Error not_found(const std::string& name) {
  const bool has_spaces = name.find(' ') != std::string::npos;
  return Error("command not found: " + quote(name),
               has_spaces ? "for a shell command, use -c" : "check its spelling, and PATH", {},
               kExitNotFound);
}

std::string flag_to_show(const RealPath& path) {
  return "to show it, add --read " + shell_word(escape_pattern(path));
}

/// Searches PATH as a shell inside would.
class CommandFinder {
 public:
  explicit CommandFinder(const ProcessPhase& phase) : phase_(phase) {}

  /// The first candidate that can be run; `skip` is a real path that is never the answer. A script
  /// that wraps its own name gives way to a later program of that name, if there is one.
  std::string find(const std::string& name, const std::string& skip) {
    std::optional<Error> problem;
    std::string wrapper;
    for (const std::string& candidate : candidates(name)) {
      // As for a shell, a folder on PATH that cannot be looked into holds nothing.
      if (!examine(candidate).is_found()) continue;
      const Resolved file = disk_.resolve(candidate);
      if (file.kind == FileKind::kMissing || file.path == skip) continue;
      std::optional<Error> obstacle = obstacle_to(candidate, file);
      const bool searched = name.find('/') == std::string::npos;
      if (!obstacle && !(searched && wraps_name(file.path, name))) return candidate;
      if (!obstacle && wrapper.empty()) wrapper = candidate;
      // Outside, this one would run. No other of its name may take its place.
      if (obstacle && obstacle->status == kExitNotFound &&
          phase_.grants.unseen_programs.contains(name))
        throw Error(std::move(*obstacle));
      if (!problem) problem = std::move(obstacle);
    }
    if (!problem && !wrapper.empty()) return wrapper;
    throw problem.value_or(not_found(name));
  }

  /// Whether a search for the name of `script` would find that script first.
  bool is_first_on_path(const std::string& script) {
    for (const std::string& candidate : candidates(name_of(script))) {
      if (access(candidate.c_str(), X_OK) == 0) return real(candidate) == real(script);
    }
    return false;
  }

  RealPath real(const std::string& path) { return disk_.resolve(path).path; }

 private:
  [[nodiscard]] std::vector<std::string> candidates(const std::string& name) const {
    if (name.empty()) return {};
    if (name.find('/') != std::string::npos) return {join_path(phase_.working_folder, name)};
    std::vector<std::string> paths = search_path(phase_.environment, phase_.working_folder);
    for (std::string& path : paths) path = join_path(path, name);
    return paths;
  }

  std::optional<Error> obstacle_to(const std::string& candidate, const Resolved& file) {
    std::vector<RealPath> needed{file.path};
    for (const Link& link : file.links) {
      if (!phase_.mounts.paths.links.contains(link.path)) needed.push_back(link.path);
    }
    if (file.kind != FileKind::kFile || access(file.path.c_str(), X_OK) != 0) {
      return Error(quote(candidate) + " is not an executable file",
                   file.kind == FileKind::kFile ? "chmod +x it" : "name a program", {},
                   kExitCannotExecute);
    }
    for (const RealPath& path : needed) {
      const Verdict verdict = phase_.access.verdict(path);
      if (verdict.reads_host()) continue;
      const std::string cause = verdict.cause();
      if (verdict.deny != nullptr) {
        return Error(quote(path) + " is denied by " + cause,
                     "add the exception " + string_literal("!" + path.str()) + " after that entry",
                     {}, kExitCannotExecute);
      }
      if (verdict.grant->is_home) {
        return Error(quote(path) + " is hidden by " + cause, flag_to_show(path), {}, kExitNotFound);
      }
      const RealPath folder = RealPath::vouched(parent_of(path));
      const bool has_rule = phase_.access.grant_on(folder) != nullptr;
      return Error(
          quote(path) + " is hidden by " + cause,
          "add read = [" + string_literal(has_rule ? path : folder) + "] under [filesystem]", {},
          kExitNotFound);
    }
    return std::nullopt;
  }

  const ProcessPhase& phase_;
  Resolver disk_;
};

std::string script_that_runs(const std::vector<std::string>& tool) {
  std::string script = "#!/bin/sh\nexec";
  for (const std::string& word : tool) script += " " + posix_quoted(word);
  return script + " \"$@\"\n";
}

bool is_a_policy(const ProcessPhase& phase, const RealPath& file) {
  return std::count(phase.grants.policy_files.begin(), phase.grants.policy_files.end(), file) > 0;
}

/// If the run came through a wrapper that PATH would find again, a script of that name comes first
/// on PATH and runs the real tool. So a tool that starts itself stays in the sandbox that it is in.
void add_shim(ProcessPhase& phase, CommandFinder& finder) {
  const std::string& wrapper = phase.request.wrapper;
  const RealPath real = finder.real(wrapper);
  const std::string name = name_of(wrapper);
  std::vector<std::string> tool{phase.command.program};
  if (is_a_policy(phase, real)) {
    tool.insert(tool.end(), phase.policy_command.begin() + 1, phase.policy_command.end());
  } else {
    try {
      tool[0] = finder.find(name, real);
    } catch (const Error&) {
      return;  // The script wraps no tool of its own name.
    }
  }
  // A wrapper that is started inside looks for these two in this folder, nested or not.
  const RealPath& folder = phase.capabilities.own_files_folder;
  const RealPath shim = folder.child("bin").child(name);
  phase.own_files[shim] = {.text = script_that_runs(tool), .mode = 0555};
  phase.own_files[folder.child("wrapper")] = {.text = real.str() + '\0' + name};
}

/// A script that fails takes the place of each program that the private home could not show.
void add_unseen_programs(ProcessPhase& phase) {
  for (const auto& [name, target] : phase.grants.unseen_programs) {
    const Error error(quote(name) + " leads to " + quote(target) +
                          ", by a link that a command could have planted",
                      flag_to_show(target));
    const std::string script =
        "#!/bin/sh\nprintf %s " + posix_quoted(render(error, "error")) + " >&2\nexit 127\n";
    phase.own_files.try_emplace(phase.capabilities.own_files_folder.child("bin").child(name),
                                OwnFile{.text = script, .mode = 0555});
  }
}

void put_scripts_on_path(ProcessPhase& phase) {
  const RealPath folder = phase.capabilities.own_files_folder.child("bin");
  const auto first = phase.own_files.upper_bound(folder);
  if (first == phase.own_files.end() || !is_within(first->first, folder)) return;
  phase.set_variable("PATH", folder.str() + ":" + path_variable(phase.environment));
}

/// The command will call such a file missing.
void note_hidden_arguments(ProcessPhase& phase) {
  constexpr size_t kMostLookedAt = 16;
  const std::vector<std::string>& words = phase.command.arguments;
  for (size_t i = 1; i < std::min(words.size(), kMostLookedAt); ++i) {
    const std::string path = join_path(phase.working_folder, words[i]);
    if (words[i].empty() || !examine(path).is_found()) continue;
    const RealPath real = Resolver(Resolver::OnLockedFolder::kRecord).resolve(path).path;
    const Verdict verdict = phase.access.verdict(real);
    if (!verdict.is_hidden_home() || verdict.deny != nullptr) continue;
    phase.hints_if_failed.emplace_back(quote(real) + " is hidden by " + verdict.cause(),
                                       flag_to_show(real));
  }
}

Error no_command(const std::string& wrapper) {
  if (wrapper.empty())
    return Error("no command is given", "sbx run [FLAGS] -- COMMAND, or -c STRING");
  return Error(quote(wrapper) + " has no run.command, so there is nothing to run",
               "add command = [\"PROGRAM\"] under [run], or use `sbx run -p FILE -- PROGRAM`");
}

}  // namespace

std::vector<std::string> expanded_command(const Policy& policy, const Anchors& anchors) {
  if (!policy.command || !policy.program) return {};
  std::vector<std::string> words = policy.command->value;
  if (words[0].starts_with('~') || words[0].starts_with('$')) {
    words[0] = expand_one(anchors, policy, *policy.program);
  }
  return words;
}

Command tool_behind_wrapper(const Policy& policy, const Anchors& anchors,
                            const std::string& wrapper) {
  std::vector<std::string> words = expanded_command(policy, anchors);
  const std::string name = words.at(0);
  if (name.find('/') != std::string::npos) return {.program = name, .arguments = std::move(words)};
  const RealPath own = Resolver().resolve(wrapper).path;
  std::string program;
  for (const std::string& folder : search_path(anchors.environment, anchors.current_folder)) {
    const std::string candidate = join_path(folder, name);
    if (access(candidate.c_str(), X_OK) != 0) continue;
    const Resolved file = Resolver().resolve(candidate);
    // Only what follows the wrapper counts, or two wrappers would start each other for ever.
    if (file.path == own) {
      program.clear();
    } else if (program.empty() && file.kind == FileKind::kFile) {
      program = candidate;
    }
  }
  if (program.empty()) throw not_found(name);
  return {.program = program, .arguments = std::move(words)};
}

void find_command(ProcessPhase& phase) {
  const PlanRequest& request = phase.request;
  if (const std::optional<PathEntry>& program = phase.policy.program) {
    phase.diagnostics.attempt(program->rule.position, [&] {
      phase.policy_command = expanded_command(phase.policy, phase.anchors);
    });
  }
  // No credential's value goes further than this, into the sandbox or into a message.
  std::vector<std::string> words =
      without_values(phase.grants, request.words.empty() ? phase.policy_command : request.words);
  if (!words.empty()) phase.command = {.program = words[0], .arguments = words};
  if (!request.finds_command || !phase.diagnostics.errors.empty()) return;
  if (words.empty() && request.purpose == Purpose::kInspect) return;
  if (words.empty()) throw no_command(request.wrapper);
  std::ranges::move(without_values(phase.grants, request.more_arguments),
                    std::back_inserter(words));

  CommandFinder finder(phase);
  const std::string& wrapper = request.wrapper;
  phase.command.program = finder.find(words[0], wrapper.empty() ? "" : finder.real(wrapper).str());
  phase.command.arguments = std::move(words);
  if (!wrapper.empty() && finder.is_first_on_path(wrapper)) add_shim(phase, finder);
  add_unseen_programs(phase);
  put_scripts_on_path(phase);
  note_hidden_arguments(phase);
}

}  // namespace sbx

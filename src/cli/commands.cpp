#include "cli/commands.h"

#include <unistd.h>

#include "base/text.h"
#include "proxy/proxy_command.h"
#include "report/output.h"
#include "report/probe.h"
#include "run/backend.h"

namespace sbx::cli {
namespace {

using Operands = Subcommand::Operands;

/// The commands under one heading of the help.
struct Group {
  const char* heading;
  std::vector<Subcommand (*)()> commands;
};

std::vector<Group> groups() {
  return {{.heading = "Run something", .commands = {run_command, wrap_command}},
          {.heading = "Find out why it fails",
           .commands = {trace_command, explain_command, doctor_command}},
          {.heading = "Write a policy",
           .commands = {init_command, trust_command, check_command, import_command, list_command,
                        show_command}},
          {.heading = "During and after a run",
           .commands = {allow_command, draft_command, clean_command}}};
}

std::string overview() {
  std::string text =
      "sbx runs one command in the operating system's sandbox, under a TOML policy.\n\n"
      "Usage: sbx COMMAND [FLAGS] ...\n"
      "       sbx POLICY-FILE [ARGUMENTS...]    run the policy's run.command\n"
      "       sbx --version\n";
  for (const Group& group : groups()) {
    text += std::string("\n") + group.heading + ":\n";
    for (const auto define : group.commands) {
      const Subcommand command = define();
      text += "  " + padded(command.name, 10) + command.summary + "\n";
    }
  }
  return text +
         "\nExample: sbx run -- make test\n"
         "A coding agent: sbx run -p claude -- claude; likewise codex, gemini and opencode\n"
         "See `sbx COMMAND --help`, sbx(1), sbx-policy(5) and sbx-cookbook(7).\n";
}

int run_subcommand(Subcommand command, const std::vector<std::string>& words) {
  command.flags.push_back({"help", 'h', nullptr, "show this help"});
  const bool launches = command.operands == Operands::kCommand;
  const FlagsEnd end = launches ? FlagsEnd::kAtFirstOperand : FlagsEnd::kAtLastWord;
  try {
    Arguments arguments = parse_flags(command.flags, {words.begin() + 1, words.end()}, end);
    arguments.line = words;
    if (arguments.has("help")) {
      print(std::string("Usage: sbx ") + command.name + " " + command.usage + "\n" +
            command.summary + ".\n\n" + flags_help(command.flags));
      return 0;
    }
    const bool is_counted =
        command.operands == Operands::kNone || command.operands == Operands::kOne;
    const size_t most = command.operands == Operands::kOne ? 1 : 0;
    if (is_counted && arguments.operands.size() != most) {
      throw usage_error(arguments.operands.size() < most
                            ? "an argument is missing"
                            : "unexpected argument " + quote(arguments.operands[most]),
                        std::string("sbx ") + command.name + " " + command.usage);
    }
    return command.run(arguments);
  } catch (Error& error) {
    if (error.status == kExitUsage && error.hint.empty()) {
      error.hint = std::string("see `sbx ") + command.name + " --help`";
    }
    if (launches && error.status == kExitUsage) error.status = kExitFailure;
    if (!launches && error.status != kExitUsage) error.status = kExitFailedCheck;
    throw;
  }
}

int choose_and_run(std::vector<std::string> words, const char* version) {
  enter_stage_if_asked(words);
  if (words.empty()) {
    write_all(STDERR_FILENO, overview());
    return kExitUsage;
  }
  // Linux passes all of a #! line's words as one.
  if (const auto line = split(words[0], " \t\r");
      line.size() > 1 && (line[0] == "run" || line[0] == "trace")) {
    words.erase(words.begin());
    words.insert(words.begin(), line.begin(), line.end());
  }
  if (words[0] == "help" && words.size() == 2) words = {words[1], "--help"};
  const std::string& first = words[0];
  if (first == "--help" || first == "-h" || first == "help" || first == "--version") {
    print(first == "--version" ? std::string("sbx ") + version + "\n" : overview());
    return 0;
  }
  if (first == "--connect" && words.size() == 3) return run_proxy_command(words[1], words[2]);
  if (first == "--probe") return answer_probes();
  std::vector<std::string> names;
  for (const Group& group : groups()) {
    for (const auto define : group.commands) {
      Subcommand command = define();
      if (first == command.name) return run_subcommand(std::move(command), words);
      names.emplace_back(command.name);
    }
  }
  if (first.find('/') != std::string::npos || first.ends_with(".toml"))
    return run_policy_file(words);
  const std::string nearest = closest(first, names);
  throw usage_error("unknown command " + quote(first),
                    nearest.empty() ? "to run a program, use `sbx run -- PROGRAM`; see `sbx --help`"
                                    : "did you mean `sbx " + nearest + "`?");
}

}  // namespace

int dispatch(std::vector<std::string> words, const char* version) {
  try {
    // Whoever runs it chooses the policy and the backend, so it must have no more power than they.
    if (getuid() != geteuid() || getgid() != getegid()) {
      throw Error("sbx refuses to run setuid or setgid", "chmod ug-s the executable");
    }
    return choose_and_run(std::move(words), version);
  } catch (const Error& error) {
    report({error}, "error");
    return error.status;
  } catch (const std::exception& failure) {
    report({Error(failure.what())}, "error");
    return kExitFailure;
  }
}

}  // namespace sbx::cli

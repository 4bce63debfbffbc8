// `sbx FILE ARGUMENTS…`: a policy that is run as a program.

#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/run.h"
#include "linux/host.h"
#include "plan/plan.h"

namespace sbx::cli {
namespace {

[[noreturn]] void become_tool(const std::string& program, const std::vector<std::string>& words) {
  execv(program.c_str(), c_strings(words).data());
  const int code = errno;
  Error error = system_error("run " + quote(program), code);
  error.status = code == ENOENT ? kExitNotFound : kExitCannotExecute;
  error.hint = "inside a sandbox a wrapper runs its tool there, so that sandbox must show the tool";
  throw Error(std::move(error));
}

/// Inside the sandbox that this same wrapper made, the tool is confined as the wrapper wants.
void run_tool_if_own_sandbox(const std::string& wrapper, const std::vector<std::string>& words) {
  const std::string folder = bwrap::kOwnFolder;
  const std::string mark = read_file(folder + "/wrapper").best_effort();
  const size_t end = mark.find('\0');
  if (end == std::string::npos || Resolver().resolve(wrapper).path != mark.substr(0, end)) return;
  become_tool(folder + "/bin/" + mark.substr(end + 1), words);
}

void run_tool_if_it_inherits(const std::string& wrapper,
                             const std::vector<std::string>& arguments) {
  const Environment environment = current_environment();
  // None of its rules is to apply, so it is no fault if this sandbox hides a file that it extends.
  Diagnostics ignored;
  const Policy policy = load_policy({.policies = {wrapper},
                                     .system = native_system(),
                                     .current_folder = current_folder(),
                                     .environment = environment},
                                    ignored);
  const Maybe<WhenSandboxed>& choice = policy.options.when_sandboxed;
  if (!policy.command || !choice || choice->value != WhenSandboxed::kInherit) return;
  Command tool =
      tool_behind_wrapper(policy, find_anchors(current_folder(), "", environment), wrapper);
  tool.arguments.insert(tool.arguments.end(), arguments.begin(), arguments.end());
  become_tool(tool.program, tool.arguments);
}

void refuse_if_it_cannot_nest(const std::string& wrapper) {
  std::optional<Error> obstacle = native_backend()->obstacle();
  if (!obstacle) return;
  obstacle->hint +=
      "; or, to run the tool under this sandbox's rules, put when_sandboxed = "
      "\"inherit\" under [run] in " +
      quote(wrapper);
  throw Error(std::move(*obstacle));
}

}  // namespace

int run_policy_file(const std::vector<std::string>& words) {
  const std::string file = join_path(current_folder(), words[0]);
  const std::vector<std::string> arguments(words.begin() + 1, words.end());
  if (bwrap::inside_sbx()) {
    run_tool_if_own_sandbox(file, words);
    run_tool_if_it_inherits(file, arguments);
    refuse_if_it_cannot_nest(file);
  }
  launch({.flags = {{"policy", words[0]}}}, {.purpose = Purpose::kRun,
                                             .finds_command = true,
                                             .more_arguments = arguments,
                                             .wrapper = file});
}

}  // namespace sbx::cli

#include <unistd.h>

#include "base/json.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/run.h"
#include "plan/lint.h"

namespace sbx::cli {
namespace {

std::string problems_json(const std::vector<Error>& problems) {
  std::vector<std::string> items;
  for (const Error& problem : problems) {
    const Position& at = problem.position;
    items.push_back(json::object({{"file", at.source ? json::string(at.source->name) : json::kNull},
                                  {"line", json::number(at.line)},
                                  {"column", json::number(at.column)},
                                  {"message", json::string(problem.message)},
                                  {"fix", json::string(problem.hint)}}));
  }
  return json::array(items);
}

int check(const Arguments& arguments) {
  Resolution resolution = resolve(arguments);
  Diagnostics& found = resolution.diagnostics;
  if (resolution.planned) {
    found.attempt({}, [&] { describe_backend(resolution, {}); });
    lint(resolution.policy, resolution.plan, resolution.environment, found);
  }
  found.warnings.insert(found.warnings.end(), found.notes.begin(), found.notes.end());
  const bool passed = found.errors.empty() && (found.warnings.empty() || !arguments.has("strict"));
  if (arguments.has("json")) {
    print(json::object({{"ok", json::boolean(passed)},
                        {"errors", problems_json(found.errors)},
                        {"warnings", problems_json(found.warnings)}}) +
          "\n");
  } else {
    report(found.errors, "error");
    report(found.warnings, "warning");
    const auto count = [](size_t number, const std::string& noun) {
      return std::to_string(number) + " " + noun + (number == 1 ? "" : "s");
    };
    print(std::string(passed ? "ok: " : "failed: ") + count(found.errors.size(), "error") + ", " +
          count(found.warnings.size(), "warning") + "\n");
  }
  return passed ? 0 : kExitFailedCheck;
}

}  // namespace

Subcommand check_command() {
  return {"check",
          "[FLAGS]",
          "Validate a policy, and report every error and warning",
          policy_flags({{"strict", 0, nullptr, "fail on warnings too"},
                        {"target", 0, "linux|macos", "the system to check for"},
                        {"json", 0, nullptr, "print JSON"}}),
          Subcommand::Operands::kNone,
          check};
}

}  // namespace sbx::cli

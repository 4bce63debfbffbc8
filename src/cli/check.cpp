#include "base/json.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/resolution.h"
#include "report/lint.h"
#include "report/output.h"

namespace sbx::cli {
namespace {

int check(const Arguments& arguments) {
  Resolution resolution = resolve(arguments);
  Diagnostics& found = resolution.diagnostics;
  if (resolution.plan) {
    found.attempt({}, [&] { static_cast<void>(resolution.backend->describe(*resolution.plan)); });
    found.attempt({}, [&] { lint(resolution.policy, *resolution.plan, found); });
    // A policy that did not load whole would seem to lack what it has.
    if (found.errors.empty()) add_notes(resolution.policy, *resolution.plan, found);
  }
  found.warnings.insert(found.warnings.end(), found.lint_warnings.begin(),
                        found.lint_warnings.end());
  const bool passed = found.errors.empty() && (found.warnings.empty() || !arguments.has("strict"));
  if (arguments.has("json")) {
    print(json_line({{"ok", passed},
                     {"errors", problems_json(found.errors)},
                     {"warnings", problems_json(found.warnings)},
                     {"notes", problems_json(found.notes)}}));
  } else {
    report(condensed(found.errors), "error");
    report(condensed(found.warnings), "warning");
    report(condensed(found.notes), "note");
    print((passed ? "ok: " : "failed: ") + counted(found.errors.size(), "error") + ", " +
          counted(found.warnings.size(), "warning") +
          (found.notes.empty() ? "" : ", " + counted(found.notes.size(), "note")) + "\n");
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

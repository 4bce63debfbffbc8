#include "report/doctor.h"

#include <unistd.h>

#include <algorithm>

#include "base/json.h"
#include "cli/commands.h"
#include "cli/resolution.h"

namespace sbx::cli {
namespace {

/// The policy flags, as they were given.
std::vector<std::string> flags_for_probes(const Arguments& arguments) {
  const std::vector<Flag> known = policy_flags({});
  std::vector<std::string> words;
  for (const auto& [name, value] : arguments.flags) {
    const auto flag = std::ranges::find_if(
        known, [&wanted = name](const Flag& candidate) { return wanted == candidate.name; });
    if (flag == known.end()) continue;
    words.push_back("--" + name + (flag->value != nullptr ? "=" + value : ""));
  }
  return words;
}

void refuse_piped_policy(const Policy& policy) {
  for (const Origin& origin : policy.origins) {
    if (origin.can_be_read_again()) continue;
    throw usage_error("doctor reads the policy twice, which a pipe does not allow",
                      "save it to a file");
  }
}

int doctor(const Arguments& arguments) {
  const std::vector<std::string> flags = flags_for_probes(arguments);
  Resolution resolution = resolve(arguments);
  DoctorReport result;
  // `default` is refused in home, which is just where someone would ask about the host.
  const bool host_only = flags.empty() && !resolution.diagnostics.errors.empty();
  if (host_only) {
    const Error& problem = resolution.diagnostics.errors[0];
    result.findings.push_back({.health = Finding::Health::kWeaker,
                               .name = "policy",
                               .detail = "`default` is not tried here: " + problem.message,
                               .fix = problem.hint});
    resolution = resolve({.flags = {{"policy", "/dev/null"}, {"chdir", "/"}}});
  }
  resolution.require_valid();
  refuse_piped_policy(resolution.policy);

  result.test_host(*resolution.plan, *resolution.backend);
  if (result.passed() && !host_only) result.try_rules(*resolution.plan, flags);
  print(arguments.has("json") ? json_line(result.to_json()) : result.to_text(Style(STDOUT_FILENO)));
  return result.passed() ? 0 : kExitFailedCheck;
}

}  // namespace

Subcommand doctor_command() {
  return {"doctor",
          "[FLAGS]",
          "Test this host, and a policy's rules, with a real launch",
          policy_flags({{"json", 0, nullptr, "print JSON"}}),
          Subcommand::Operands::kNone,
          doctor};
}

}  // namespace sbx::cli

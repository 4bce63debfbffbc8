#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/resolution.h"
#include "report/answers.h"
#include "report/inside.h"
#include "report/lint.h"
#include "report/overview.h"

namespace sbx::cli {
namespace {

constexpr const char* kAskWithHost =
    "  note:      there is no such file; to ask about a host, use --host\n";

Destination destination_in(const std::string& given) {
  if (const std::optional<Destination> destination = parse_host_and_port(given, 443)) {
    return *destination;
  }
  throw usage_error(quote(given) + " is not a host",
                    "write HOST or HOST:PORT, with IPv6 in brackets");
}

bool looks_like_host(const std::string& word) {
  const bool is_url = word.starts_with("http://") || word.starts_with("https://");
  const std::string name = word.substr(0, word.find(':'));
  const auto ends_it = [&](const char* domain) { return name.ends_with(domain); };
  const bool has_usual_domain =
      std::ranges::any_of(std::array{".com", ".org", ".net", ".io", ".dev", ".ai"}, ends_it);
  const bool is_name =
      has_usual_domain && !name.starts_with('.') && name.find('/') == std::string::npos;
  return (is_url || is_name) && examine(word).is_absent();
}

void print_answers(const std::vector<Explanation>& answers, bool as_json) {
  if (as_json) {
    print(json_line(json_array(answers, [](const Explanation& answer) { return answer.fields; })));
  } else {
    for (const Explanation& answer : answers) print(answer.text);
  }
}

void explain_own_sandbox(const OwnSandbox& sandbox, const Arguments& arguments) {
  const Style style(STDOUT_FILENO);
  std::vector<Explanation> answers;
  for (const std::string& path : arguments.operands) {
    answers.push_back(sandbox.explain_path(path, style));
    if (looks_like_host(path)) answers.back().text += kAskWithHost;
  }
  for (const std::string& host : arguments.values("host")) {
    answers.push_back(sandbox.explain_host(destination_in(host), style));
  }
  if (!answers.empty()) return print_answers(answers, arguments.has("json"));
  const Explanation overview = sandbox.overview(style);
  print(arguments.has("json") ? json_line(overview.fields) : overview.text);
}

int explain(const Arguments& arguments) {
  const auto asks_only = [](const auto& flag) {
    return flag.first == "host" || flag.first == "json";
  };
  const std::optional<OwnSandbox> sandbox =
      std::ranges::all_of(arguments.flags, asks_only) ? OwnSandbox::find() : std::nullopt;
  if (sandbox) {
    explain_own_sandbox(*sandbox, arguments);
    return 0;
  }
  Resolution resolution = resolve(arguments);
  resolution.require_valid();
  const Plan& plan = *resolution.plan;
  const Style style(STDOUT_FILENO);
  const bool as_json = arguments.has("json");

  std::vector<Explanation> answers;
  for (const std::string& path : arguments.operands) {
    answers.push_back(explain_path(plan, path, style));
    if (looks_like_host(path)) answers.back().text += kAskWithHost;
  }
  for (const std::string& host : arguments.values("host")) {
    answers.push_back(explain_host(plan, destination_in(host), style));
  }
  if (answers.empty()) {
    add_notes(resolution.policy, plan, resolution.diagnostics);
    const Overview overview{.policy = resolution.policy,
                            .plan = plan,
                            .weaknesses = resolution.backend->weaknesses(plan),
                            .notes = resolution.diagnostics.notes};
    print(as_json ? json_line(overview.to_json()) : overview.to_text(style));
  } else {
    print_answers(answers, as_json);
  }
  return 0;
}

}  // namespace

Subcommand explain_command() {
  return {"explain",
          "[FLAGS] [PATH...]",
          "Show the effective policy, or the verdict on a path or host",
          policy_flags(
              {{"host", 0, "HOST[:PORT]", "a host to ask about; the port defaults to 443", true},
               {"target", 0, "linux|macos", "the system to explain for"},
               {"json", 0, nullptr, "print JSON"}}),
          Subcommand::Operands::kAny,
          explain};
}

}  // namespace sbx::cli

#include "store/trust.h"

#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/project_policy.h"
#include "cli/resolution.h"
#include "report/lint.h"
#include "report/output.h"
#include "report/overview.h"

namespace sbx::cli {
namespace {

/// The sbx.toml that an operand names, by itself or by its folder. It need not exist.
std::string named_policy(const std::string& operand) {
  Resolver disk;
  const std::string path = join_path(current_folder(), operand);
  const Resolved target = disk.resolve(path);
  if (target.kind == FileKind::kFolder) return target.path.child(kProjectPolicy);
  if (name_of(path) == kProjectPolicy) return disk.locate(path).path;
  const bool may_be_lost_folder = target.kind == FileKind::kMissing && !path.ends_with(".toml");
  if (may_be_lost_folder) return target.path.child(kProjectPolicy);
  throw Error(quote(operand) + " is neither a folder nor a file named sbx.toml",
              "only that name is looked for; any other file needs no trust with --policy");
}

int list_trusted(const Arguments& arguments) {
  json::array items;
  std::string text;
  for (const TrustRecord& record : read_trust_records(current_environment())) {
    std::string state = changed_on_disk(record) ? "changed" : "trusted";
    if (examine(record.path).is_absent()) state = "missing";
    items.push_back(json::object{{"path", record.path}, {"state", state}});
    text += padded(state, 9) + printable(record.path) + "\n";
  }
  print(arguments.has("json") ? json_line(items) : text);
  return 0;
}

int revoke_trust(const Arguments& arguments) {
  const Environment environment = current_environment();
  const std::vector<TrustRecord> records = read_trust_records(environment);
  std::string path;
  if (arguments.operands.empty()) {
    const auto nearest = nearest_trusted(records, current_folder());
    path = nearest ? nearest->path : join_path(current_folder(), kProjectPolicy);
  } else if (std::ranges::count(records, arguments.operands[0], &TrustRecord::path) > 0) {
    path = arguments.operands[0];  // As --list shows it, wherever that leads now.
  } else {
    path = named_policy(arguments.operands[0]);
  }
  if (!remove_trust_record(environment, path)) {
    throw Error(quote(path) + " is not trusted", "`sbx trust --list` shows what is");
  }
  print(printable(quote(path)) + " is no longer trusted.\n");
  return 0;
}

/// Each line of `text` that `other` lacks, after `mark`.
std::string lines_only_in(const std::string& text, const std::string& other,
                          const std::string& mark) {
  std::vector<std::string> others = split(other, "\r\n");
  std::string lines;
  for (const std::string& line : split(text, "\r\n")) {
    const auto same = std::ranges::find(others, line);
    if (same == others.end()) {
      lines += mark + printable(line) + "\n";
    } else {
      others.erase(same);
    }
  }
  return lines;
}

std::string describe_changes(const TrustRecord& earlier, const TrustRecord& now) {
  std::string text;
  for (const TrustedFile& file : now.files) {
    const auto found = std::ranges::find(earlier.files, file.path, &TrustedFile::path);
    const TrustedFile before = found != earlier.files.end() ? *found : TrustedFile{.text = ""};
    if (before.sha256 == file.sha256) continue;
    text += "\nChanged since it was trusted: " + printable(file.path) + "\n";
    if (before.text)
      text += lines_only_in(*before.text, *file.text, "  - ") +
              lines_only_in(*file.text, *before.text, "  + ");
  }
  return text;
}

int give_trust(const Arguments& arguments) {
  const std::string path = arguments.operands.empty() ? nearest_project_policy(current_folder())
                                                      : named_policy(arguments.operands[0]);
  if (path.empty()) throw Error("there is no sbx.toml here or above", "write one with `sbx init`");
  Resolution resolution = resolve(
      {.flags = {{"policy", path}, {"project", parent_of(path)}, {"no-project-policy", ""}}});
  resolution.require_valid();
  const TrustRecord record = trust_record_of(path, resolution.policy);
  add_notes(resolution.policy, *resolution.plan, resolution.diagnostics);
  const Overview overview{.policy = resolution.policy,
                          .plan = *resolution.plan,
                          .weaknesses = resolution.backend->weaknesses(*resolution.plan),
                          .notes = resolution.diagnostics.notes};
  print(overview.to_text(Style(STDOUT_FILENO)));
  Diagnostics doubts;
  doubts.attempt({}, [&] { lint(resolution.policy, *resolution.plan, doubts); });
  report(condensed(resolution.diagnostics.lint_warnings), "warning");
  report(condensed(doubts.lint_warnings), "warning");
  for (const TrustRecord& earlier : read_trust_records(current_environment())) {
    if (earlier.path == path) print(describe_changes(earlier, record));
  }
  add_trust_record(current_environment(), record);

  std::string text = "\nTrusted, as they are now:\n";
  for (const TrustedFile& file : record.files) text += "  " + printable(file.real_path) + "\n";
  print(text + "`sbx run` uses this policy in " + printable(quote(parent_of(path))) +
        " and below. To undo that: sbx trust --revoke\n");
  return 0;
}

int trust(const Arguments& arguments) {
  const size_t most_operands = arguments.has("list") ? 0 : 1;
  if (arguments.operands.size() > most_operands) {
    throw usage_error("unexpected argument " + quote(arguments.operands[most_operands]));
  }
  if (arguments.has("list") && arguments.has("revoke")) {
    throw usage_error("--list and --revoke do not go together");
  }
  if (arguments.has("list")) return list_trusted(arguments);
  if (arguments.has("json")) throw usage_error("--json goes with --list");
  return arguments.has("revoke") ? revoke_trust(arguments) : give_trust(arguments);
}

}  // namespace

Subcommand trust_command() {
  return {.name = "trust",
          .usage = "[FILE] | --revoke [FILE] | --list [--json]",
          .summary = "Let a project's sbx.toml take the place of `default`",
          .flags = {{.name = "revoke", .help = "forget the policy"},
                    {.name = "list", .help = "list the trusted policies"},
                    {.name = "json", .help = "with --list: print JSON"}},
          .operands = Subcommand::Operands::kAny,
          .run = trust};
}

}  // namespace sbx::cli

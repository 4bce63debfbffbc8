#include "store/draft.h"

#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/namespaces.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/draft_apply.h"
#include "cli/draft_run.h"
#include "report/draft_diff.h"

namespace sbx::cli {
namespace {

constexpr const char* kDraftUsage =
    "list [--all] [--json] | diff NAME [--stat] [--json] | apply NAME [PATH...] "
    "[--force | --skip-conflicts] | discard NAME";

std::vector<Draft> drafts_in_reach(const Arguments& arguments) {
  const std::optional<Store> store = Store::open_existing(current_environment());
  if (!store) return {};
  if (arguments.has("all")) return Draft::all(*store);
  const std::string folder = join_path(current_folder(), arguments.value("project"));
  return Draft::around(*store, Resolver().resolve(folder).path);
}

Draft named_draft(const Arguments& arguments) {
  const std::string& name = arguments.operands[1];
  for (Draft& draft : drafts_in_reach(arguments)) {
    if (draft.name() == name) return std::move(draft);
  }
  throw Error("this project has no draft named " + quote(name),
              "`sbx draft list --all` shows every project's; --project names another");
}

/// A command can give the draft's files any mode. In a user namespace of its own, sbx gets past the
/// modes of this user's files, and of no others. Where it can have none, each error names the mode.
void get_past_own_modes() {
#ifdef __linux__
  if (geteuid() == 0) return;
  try {
    enter_user_namespace(0);
  } catch (const Error&) {
    return;
  }
#endif
}

int list_drafts(const Arguments& arguments) {
  json::array items;
  std::string text;
  int status = 0;
  for (Draft& draft : drafts_in_reach(arguments)) {
    try {
      draft.read();
    } catch (const Error& error) {
      report({error}, "error");
      status = kExitFailedCheck;
      continue;
    }
    const bool in_use = draft.is_in_use();
    items.push_back(
        json::object{{"name", draft.name()}, {"project", draft.project()}, {"in_use", in_use}});
    text +=
        printable(padded(draft.name(), 20) + draft.project()) + (in_use ? "  (in use)\n" : "\n");
  }
  print(arguments.has("json") ? json_line(items) : text);
  return status;
}

int diff_draft(const Arguments& arguments) {
  Draft draft = named_draft(arguments);
  draft.read();
  get_past_own_modes();
  const std::vector<DraftChange> changes = changes_between(draft.project(), draft.upper_folder());
  if (arguments.has("json")) {
    print(json_line(draft_changes_json(draft, changes)));
    return 0;
  }
  const Style style(STDOUT_FILENO);
  print(draft_summary(draft, changes, style));
  if (!arguments.has("stat")) print_draft_diff(draft, changes, style);
  return 0;
}

int apply_named_draft(const Arguments& arguments) {
  Draft draft = named_draft(arguments);
  Store::open(current_environment());  // A read-only store must stop it before the project changes.
  draft.lock();
  draft.read();
  get_past_own_modes();
  return apply_command(draft, arguments);
}

int discard_draft(const Arguments& arguments) {
  Draft draft = named_draft(arguments);
  draft.lock();
  draft.read_unless_damaged();
  draft.remove();
  print("Discarded the draft " + quote(draft.name()) + ".\n");
  return 0;
}

struct DraftVerb {
  enum class Operands { kNone, kName, kNameAndPaths };

  std::string name;
  Operands operands;
  std::vector<std::string> flags;
  int (*run)(const Arguments&);
};

std::vector<DraftVerb> draft_verbs() {
  std::vector<std::string> apply_flags{"force", "skip-conflicts"};
  for (const Flag& flag : file_rule_flags()) apply_flags.emplace_back(flag.name);
  return {{.name = "list",
           .operands = DraftVerb::Operands::kNone,
           .flags = {"project", "all", "json"},
           .run = list_drafts},
          {.name = "diff",
           .operands = DraftVerb::Operands::kName,
           .flags = {"project", "stat", "json"},
           .run = diff_draft},
          {.name = "apply",
           .operands = DraftVerb::Operands::kNameAndPaths,
           .flags = apply_flags,
           .run = apply_named_draft},
          {.name = "discard",
           .operands = DraftVerb::Operands::kName,
           .flags = {"project"},
           .run = discard_draft}};
}

void check_usage(const DraftVerb& verb, const Arguments& arguments) {
  const std::vector<std::string>& words = arguments.operands;
  const size_t least = verb.operands == DraftVerb::Operands::kNone ? 1 : 2;
  if (words.size() < least) throw usage_error("the draft's name is missing");
  if (words.size() > least && verb.operands != DraftVerb::Operands::kNameAndPaths) {
    throw usage_error("unexpected argument " + quote(words[least]));
  }
  for (const auto& [flag, value] : arguments.flags) {
    if (std::ranges::count(verb.flags, flag) > 0) continue;
    throw usage_error("--" + flag + " does not go with `sbx draft " + verb.name + "`");
  }
}

int manage_drafts(const Arguments& arguments) {
  const std::string usage = std::string("sbx draft ") + kDraftUsage;
  if (arguments.operands.empty()) throw usage_error("an argument is missing", usage);
  for (const DraftVerb& verb : draft_verbs()) {
    if (verb.name != arguments.operands[0]) continue;
    check_usage(verb, arguments);
    return verb.run(arguments);
  }
  throw usage_error("unknown action " + quote(arguments.operands[0]), usage);
}

}  // namespace

Subcommand draft_command() {
  std::vector<Flag> flags{
      {.name = "all", .help = "list: the drafts of every project"},
      {.name = "stat", .help = "diff: only the list of changes"},
      {.name = "json", .help = "list, diff: print JSON"},
      {.name = "force", .help = "apply: overwrite what the host has changed too"},
      {.name = "skip-conflicts",
       .help = "apply: leave in the draft what the host has changed too"}};
  for (const Flag& flag : file_rule_flags()) flags.push_back(flag);
  return {.name = "draft",
          .usage = kDraftUsage,
          .summary = "Review, apply or discard what `sbx run --draft` has written",
          .flags = flags,
          .operands = Subcommand::Operands::kAny,
          .run = manage_drafts};
}

}  // namespace sbx::cli

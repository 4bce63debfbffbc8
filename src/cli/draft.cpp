#include "draft/draft.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/draft_run.h"
#include "cli/flags.h"
#include "cli/project_policy.h"
#include "draft/apply.h"
#include "draft/diff.h"
#include "report/output.h"

namespace sbx::cli {
namespace {

/// The rules of a draft's runs, planned again for the project as it is now. A path may be written
/// if one of those runs could have written it.
class DraftRules {
 public:
  DraftRules(const Draft& draft, const Arguments& arguments) : draft_(draft), runs_(draft.runs()) {
    DraftRun given = file_rules_of(arguments);
    std::erase_if(given.flags, [](const auto& flag) { return flag.first == "project"; });
    if (given.flags.empty()) return;
    given.flags.emplace_back("project", draft.project());
    runs_ = {given};
  }

  std::optional<ApplyRestriction> restriction(const std::string& relative) {
    if (plans_.empty()) make_plans();
    // `apply` follows no link, so this is the path that would be written.
    const RealPath path = RealPath::vouched(join_path(draft_.project(), relative));
    const Rule* rule = nullptr;
    for (const std::unique_ptr<const Plan>& plan : plans_) {
      const Verdict verdict = plan->access.verdict(path);
      const auto forbidden = plan->forbidden.find(path);
      const bool is_forbidden = forbidden != plan->forbidden.end();
      if (verdict.writes_host() && !is_forbidden) return std::nullopt;
      rule = is_forbidden ? &forbidden->second : verdict.rule();
    }
    if (rule == nullptr) return ApplyRestriction{.rule = "no grant makes it writable"};
    return ApplyRestriction{.rule = describe(*rule),
                            .protects_git = rule->kind == Rule::Kind::kGit};
  }

 private:
  /// To leave out a run whose policy no longer loads can only allow less.
  void make_plans() {
    std::string cause = "it came from a pipe";
    for (const DraftRun& run : runs_) {
      if (chdir(run.current_folder.c_str()) != 0) {
        cause = system_error("enter " + quote(run.current_folder)).message;
        continue;
      }
      Resolution resolution = resolve({.flags = run.flags});
      if (resolution.diagnostics.errors.empty()) {
        plans_.push_back(std::move(resolution.plan));
      } else {
        cause = resolution.diagnostics.errors.front().message;
      }
    }
    if (!plans_.empty()) return;
    throw Error("cannot tell what the draft's policy restricts: " + cause,
                "mend that, or name a policy: sbx draft apply " + draft_.name() + " -p default");
  }

  const Draft& draft_;
  std::vector<DraftRun> runs_;
  std::vector<std::unique_ptr<const Plan>> plans_;
};

/// The paths to show or apply, relative to the project; empty for all. They are normalised as text,
/// without the disk, since the draft's links and folders differ from the host's.
std::vector<std::string> paths_in_project(const Draft& draft, const Arguments& arguments) {
  const std::string here = current_folder();
  const std::string& start = is_within(here, draft.project()) ? here : draft.project();
  std::vector<std::string> paths;
  bool wants_all = false;
  for (size_t i = 2; i < arguments.operands.size(); ++i) {
    const std::string& given = arguments.operands[i];
    if (given.empty()) throw usage_error("a path is empty", "is a shell variable unset?");
    std::string path = std::filesystem::path(join_path(start, given)).lexically_normal();
    if (path.size() > 1 && path.ends_with('/')) path.pop_back();
    if (!is_within(path, draft.project())) {
      throw Error(quote(given) + " is outside the project " + quote(draft.project()),
                  "`sbx draft diff` lists the draft's paths");
    }
    if (path == draft.project()) {
      wants_all = true;
    } else {
      paths.push_back(path.substr(draft.project().size() + 1));
    }
  }
  if (wants_all) paths.clear();
  return paths;
}

OnConflict conflict_mode(const Arguments& arguments) {
  if (arguments.has("force") && arguments.has("skip-conflicts")) {
    throw usage_error("--force and --skip-conflicts contradict each other");
  }
  if (arguments.has("force")) return OnConflict::kOverwrite;
  return arguments.has("skip-conflicts") ? OnConflict::kSkip : OnConflict::kApplyNothing;
}

void show_progress(size_t done, size_t total) {
  constexpr size_t kMostUpdates = 100;
  if (done != total && done % (total / kMostUpdates + 1) != 0) return;
  write_all(STDERR_FILENO, "\rsbx: applying " + std::to_string(done) + " of " +
                               std::to_string(total) + (done == total ? "\n" : ""));
}

void list_unapplied(const std::string& title, const std::vector<UnappliedChange>& changes) {
  std::string text = title + "\n";
  for (const UnappliedChange& change : changes) {
    text += "  " + printable(change.path + ": " + change.reason) + "\n";
  }
  write_all(STDERR_FILENO, text);
}

/// filesystem.quarantine, of `default` and of those policies of the draft's runs that still load.
std::vector<std::string> quarantined_names(const Draft& draft) {
  std::vector<DraftRun> runs = draft.runs();
  runs.push_back({.current_folder = draft.project(), .flags = {{"policy", "default"}}});
  std::vector<std::string> names;
  for (const DraftRun& run : runs) {
    const Arguments given{.flags = run.flags};
    StoreRequest stored;
    Diagnostics ignored;
    ignored.attempt({}, [&] {
      const Policy policy = load_with_trust({.policies = given.values("policy"),
                                             .system = native_system(),
                                             .current_folder = run.current_folder,
                                             .environment = current_environment()},
                                            given, stored, ignored);
      for (const Setting<std::string>& entry : policy.quarantine) names.push_back(entry.value);
    });
  }
  return names;
}

void name_applied_settings(const std::vector<std::string>& names,
                           const std::vector<DraftChange>& applied) {
  std::vector<std::string> changed;
  for (const DraftChange& change : applied) {
    if (change.draft.exists() && std::ranges::count(names, change.path) > 0)
      changed.push_back(quote(change.path));
  }
  if (changed.empty()) return;
  report({Error("programs outside run these files unasked, and the draft has changed them: " +
                    join(changed, ", "),
                "read them before you open the project in an editor or an agent")},
         "warning");
}

/// `sbx draft apply NAME [PATH…]`, for a draft that is locked and read.
int apply_command(const Draft& draft, const Arguments& arguments) {
  DraftRules rules(draft, arguments);
  ApplyRequest request{
      .paths = paths_in_project(draft, arguments),
      .on_conflict = conflict_mode(arguments),
      .restriction = [&](const std::string& path) { return rules.restriction(path); },
      .progress = [](size_t /*done*/, size_t /*total*/) {},
      .warn = [](const Error& warning) { report({warning}, "warning"); }};
  if (isatty(STDERR_FILENO) == 1) request.progress = show_progress;
  const std::vector<std::string> settings = quarantined_names(draft);
  const ApplyOutcome outcome = apply_draft(draft, request);

  if (!outcome.conflicts.empty()) {
    list_unapplied("Conflicts:", outcome.conflicts);
    throw Error("the host has changed " + counted(outcome.conflicts.size(), "path") +
                    " that the draft also changed, so nothing was applied",
                "apply the rest with --skip-conflicts, or take the draft's version with --force");
  }
  print("Applied " +
        counted(count_changes(draft, outcome.applied) + outcome.history_changes, "change") +
        (outcome.draft_remains ? ". The rest stays in the draft.\n" : ". The draft is done.\n"));
  report(outcome.notes, "warning");
  name_applied_settings(settings, outcome.applied);
  if (!outcome.skipped.empty()) list_unapplied("Skipped:", outcome.skipped);
  if (!outcome.impossible.empty()) list_unapplied("Not applied:", outcome.impossible);
  if (outcome.restricted.empty()) {
    if (outcome.impossible.empty()) return 0;
    throw Error(counted(outcome.impossible.size(), "change") + " could not be applied",
                "mend that and apply again, or run `sbx draft discard " + draft.name() + "`");
  }
  list_unapplied("Restricted:", outcome.restricted);
  throw Error("the policy restricts " + counted(outcome.restricted.size(), "path") +
                  " that the draft has changed",
              "to keep one, apply again with --deny '!PATH' or --deny-write '!PATH'; to drop them, "
              "run `sbx draft discard " +
                  draft.name() + "`");
}

constexpr const char* kDraftUsage =
    "list [--all] [--json] | diff NAME [PATH...] [--stat] [--json] | apply NAME [PATH...] "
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

/// A command can give the draft's files any mode, even 0. In a new user namespace, sbx may ignore
/// the modes of this user's files, and of no others. Without one, an error later names the mode.
void bypass_own_file_modes() {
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
  bypass_own_file_modes();
  const DiffRequest request{.paths = paths_in_project(draft, arguments),
                            .shows_text = !arguments.has("stat"),
                            .settings = quarantined_names(draft)};
  if (arguments.has("json")) {
    print(json_line(draft_changes_json(draft, request)));
  } else {
    print_draft_diff(draft, request, Style(STDOUT_FILENO));
  }
  return 0;
}

int apply_named_draft(const Arguments& arguments) {
  Draft draft = named_draft(arguments);
  Store::open(current_environment());  // A read-only store must stop it before the project changes.
  draft.lock();
  draft.read();
  // A user namespace has no names for the other users whom an ACL lists.
  if (!touches_acl(draft)) bypass_own_file_modes();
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
           .operands = DraftVerb::Operands::kNameAndPaths,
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
      {.name = "force", .help = "apply: overwrite what the host has changed too, and keep a copy"},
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

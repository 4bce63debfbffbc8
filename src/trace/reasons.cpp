#include "trace/reasons.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "plan/network.h"
#include "report/advice.h"
#include "report/output.h"
#include "trace/suggestion.h"

namespace sbx {
namespace {

/// The cause of one refusal.
struct Reason {
  std::string text;
  std::vector<std::string> choices;
};

constexpr const char* kRunItOutside = "run that step outside the sandbox";
constexpr const char* kAlwaysProtected = "none: sbx always protects this";

/// A path as the value of a flag. Flags start at the current folder, which need not be the project.
std::string flag_path(const Plan& plan, const std::string& path) {
  const bool starts_at_project = plan.anchors.current_folder == plan.anchors.project;
  return escape_pattern(starts_at_project ? short_path(plan, path) : path);
}

/// The exception for a file in a virtualenv, such as one named .env, is for all of the virtualenv.
RealPath path_to_except(const Plan& plan, const RealPath& path) {
  for (RealPath folder = path; !folder.is_root(); folder = folder.parent()) {
    if (plan.access.verdict(folder).deny == nullptr) break;
    if (examine(folder.child("pyvenv.cfg")).is_found()) return folder;
  }
  return without_temp_names(path);
}

std::vector<std::string> choices_for_git(const Plan& plan) {
  std::vector<std::string> choices{kRunItOutside};
  if (!plan.store.draft.empty()) choices[0] += ", after `sbx draft apply`";
  if (plan.git.mode == GitMode::kReadOnly) choices.emplace_back("--git commit, to add and commit");
  choices.emplace_back(
      "--git write, which also lets the command plant hooks and settings that git obeys outside");
  return choices;
}

std::vector<std::string> choices_to_lift(const Plan& plan, const Restriction& restriction,
                                         const RealPath& path) {
  if (restriction.rule.kind == Rule::Kind::kGit) return choices_for_git(plan);
  if (restriction.rule.is_own()) return {kAlwaysProtected};
  const RealPath excepted = path_to_except(plan, path);
  const std::string flag = restriction.kind == Restriction::Kind::kDeny ? "--deny" : "--deny-write";
  std::vector<std::string> choices{flag + " " + shell_word("!" + flag_path(plan, excepted)) +
                                   "; or " + line_to_lift(plan, restriction, excepted)};
  const bool may_be_fixture = restriction.rule.kind == Rule::Kind::kBuiltin &&
                              restriction.kind == Restriction::Kind::kDeny &&
                              !plan.anchors.work_trees.empty() &&
                              is_within(path.parent().parent(), plan.anchors.work_trees.front());
  if (restriction.continues_entry) {
    choices.emplace_back("if it is public source code or a fixture, commit it outside the sandbox");
  } else if (may_be_fixture) {
    choices.emplace_back("if it is a public fixture, commit it below a folder such as tests/");
  }
  return choices;
}

/// A writable path that is a mount inside. The kernel answers "Device or resource busy".
Reason reason_it_stays(const Plan& plan, const RealPath& path) {
  for (auto place = plan.places.upper_bound(path);
       place != plan.places.end() && is_within(place->first, path); ++place) {
    const Verdict verdict = plan.access.verdict(place->first);
    const Restriction* restriction = verdict.deny != nullptr ? verdict.deny : verdict.deny_write;
    if (restriction == nullptr) continue;
    return {.text = "pinned: it leads to a path under " + describe(restriction->rule),
            .choices = choices_to_lift(plan, *restriction, place->first)};
  }
  if (plan.pinned.contains(path)) {
    return {.text = "pinned: it leads to a restricted path", .choices = {kRunItOutside}};
  }
  return {.text = "a mount of its own: " + reason_for(plan.access.verdict(path)),
          .choices = {"remove what is in it, and keep the folder"}};
}

Reason reason_for_file(const Plan& plan, const Refusal& refusal) {
  const RealPath path = RealPath::vouched(refusal.target);
  if (const Restriction* restriction = restriction_behind(plan, refusal)) {
    return {.text = describe(restriction->rule),
            .choices = choices_to_lift(plan, *restriction, path_to_lift(plan, refusal))};
  }
  const Verdict verdict = verdict_behind(plan, refusal);
  if (refusal.writes() && verdict.write()) return reason_it_stays(plan, path);
  Reason reason{.text = reason_for(verdict)};
  if (verdict.rule() != nullptr && verdict.rule()->kind == Rule::Kind::kStore) {
    reason.choices = {kAlwaysProtected};
  } else if (fails_outside_too(refusal)) {
    reason.choices = {"point the tool elsewhere: you may not write to " + quote(path) +
                      " outside either"};
  } else if (refusal.writes() && !path_to_grant(plan, refusal)) {
    reason.choices = {"point the tool at a folder of its own, and grant that: " +
                      quote(path.parent()) + " is too wide to open"};
  }
  return reason;
}

Reason reason_for_socket(const Plan& plan, const RealPath& socket) {
  const Restriction* deny = plan.access.verdict(socket).deny;
  if (deny == nullptr || deny->rule.kind == Rule::Kind::kHostSocket) {
    return {.text = "host sockets: only those in network.sockets are reachable"};
  }
  return {.text = describe(deny->rule), .choices = choices_to_lift(plan, *deny, socket)};
}

Reason reason_for_host(const Refusal& refusal) {
  const bool is_look_up =
      refusal.target == refusal.allow_entry && !parse_host_and_port(refusal.target, 0);
  if (!is_look_up) return {.text = refusal.reason};
  return {.text = refusal.reason,
          .choices = {"only the name was looked up: add :PORT to it, unless that is 80 or 443"}};
}

Reason reason_for_refusal(const Plan& plan, const Refusal& refusal) {
  using Kind = Refusal::Kind;
  switch (refusal.kind) {
    case Kind::kRead:
    case Kind::kExamine:
    case Kind::kWrite:
    case Kind::kChangeName:
    case Kind::kMakeFolder:
      return reason_for_file(plan, refusal);
    case Kind::kMove:
      return {.text =
                  "mounts: no file is moved or linked from one grant to another, and no folder is "
                  "renamed in an overlay or a draft",
              .choices = {"copy it, as mv and most tools do by themselves"}};
    case Kind::kSocket:
      return reason_for_socket(plan, RealPath::vouched(refusal.target));
    case Kind::kHost:
      return reason_for_host(refusal);
    case Kind::kDirect:
      return {.text = "the network: only the proxy leads out, and this program did not use it",
              .choices = {"--net host, which opens all of the host's network"}};
    case Kind::kPort:
      return {.text = "the host's loopback: only the ports in network.connect are reachable"};
    case Kind::kServer:
      return {.text =
                  "the sandbox's own loopback: the host reaches only the ports in "
                  "network.listen",
              .choices = {"--listen " + refusal.target}};
    case Kind::kDevice:
      return {.text = "host devices: only those in linux.devices are there",
              .choices = {"[linux] devices = [" + path_entry(plan, refusal.target) + "]"}};
    case Kind::kUserNamespace:
      return {.text = "run.nested is off, so the command cannot make a sandbox of its own",
              .choices = {"--nested; see NESTING in sbx-security(7)"}};
    case Kind::kOther:
      break;
  }
  return {.text = "the base profile: macos.mach_services and macos.extra_rules add to it"};
}

}  // namespace

std::vector<Cause> causes_of(const Plan& plan, const std::vector<Refusal>& refusals) {
  constexpr size_t kMostChoices = 10;
  std::map<std::string, Cause> by_text;
  for (const Refusal& refusal : refusals) {
    const Reason reason = reason_for_refusal(plan, refusal);
    Cause& cause = by_text[reason.text];
    cause.text = reason.text;
    cause.refusals.push_back(refusal);
    for (const std::string& choice : reason.choices) {
      const bool is_new = std::ranges::count(cause.choices, choice) == 0;
      if (is_new && cause.choices.size() < kMostChoices) cause.choices.push_back(choice);
    }
  }
  std::vector<Cause> causes;
  for (auto& [text, cause] : by_text) causes.push_back(std::move(cause));
  return causes;
}

}  // namespace sbx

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

/// Why one thing was refused, and its fixes.
struct Reason {
  std::string text;
  std::vector<std::string> fixes;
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

std::vector<std::string> fixes_for_git(const Plan& plan) {
  std::vector<std::string> fixes{kRunItOutside};
  if (!plan.store.draft.empty()) fixes[0] += ", after `sbx draft apply`";
  if (plan.git.mode == GitMode::kReadOnly) fixes.emplace_back("--git commit, to add and commit");
  fixes.emplace_back(
      "--git write, which also lets the command plant hooks and settings that git obeys outside");
  return fixes;
}

std::vector<std::string> fixes_to_lift(const Plan& plan, const Restriction& restriction,
                                       const RealPath& path) {
  if (restriction.rule.kind == Rule::Kind::kGit) return fixes_for_git(plan);
  if (restriction.rule.is_own()) return {kAlwaysProtected};
  const RealPath excepted = path_to_except(plan, path);
  const std::string flag = restriction.kind == Restriction::Kind::kDeny ? "--deny" : "--deny-write";
  const std::string to_show = plan.access.verdict(excepted).is_hidden_home()
                                  ? " --read " + shell_word(flag_path(plan, excepted))
                                  : "";
  std::vector<std::string> fixes{flag + " " + shell_word("!" + flag_path(plan, excepted)) +
                                 to_show + "; or " + line_to_lift(plan, restriction, excepted)};
  const bool may_be_fixture = restriction.rule.kind == Rule::Kind::kBuiltin &&
                              restriction.kind == Restriction::Kind::kDeny &&
                              !plan.anchors.work_trees.empty() &&
                              is_within(path.parent().parent(), plan.anchors.work_trees.front());
  if (restriction.continues_entry) {
    fixes.emplace_back("if it is public source code or a fixture, commit it outside the sandbox");
  } else if (may_be_fixture) {
    fixes.emplace_back("if it is a public fixture, commit it below a folder such as tests/");
  }
  return fixes;
}

/// A writable path that is a mount inside. The kernel answers "Device or resource busy".
Reason reason_for_mount_point(const Plan& plan, const RealPath& path) {
  for (auto mount_point = plan.mount_points.upper_bound(path);
       mount_point != plan.mount_points.end() && is_within(mount_point->first, path);
       ++mount_point) {
    const Verdict verdict = plan.access.verdict(mount_point->first);
    const Restriction* restriction = verdict.deny != nullptr ? verdict.deny : verdict.deny_write;
    if (restriction == nullptr) continue;
    return {.text = "pinned: it leads to a path under " + describe(restriction->rule),
            .fixes = fixes_to_lift(plan, *restriction, mount_point->first)};
  }
  if (plan.pinned.contains(path)) {
    return {.text = "pinned: it leads to a restricted path", .fixes = {kRunItOutside}};
  }
  return {.text = "a mount of its own: " + reason_for(plan.access.verdict(path)),
          .fixes = {"remove what is in it, and keep the folder"}};
}

Reason reason_for_file(const Plan& plan, const Refusal& refusal) {
  const RealPath path = RealPath::vouched(refusal.target);
  if (const Restriction* restriction = restriction_behind(plan, refusal)) {
    return {.text = describe(restriction->rule),
            .fixes = fixes_to_lift(plan, *restriction, path_to_lift(plan, refusal))};
  }
  const Verdict verdict = verdict_behind(plan, refusal);
  if (refusal.writes() && verdict.write()) return reason_for_mount_point(plan, path);
  Reason reason{.text = reason_for(verdict)};
  if (verdict.rule() != nullptr && verdict.rule()->kind == Rule::Kind::kStore) {
    reason.fixes = {kAlwaysProtected};
  } else if (verdict.is_hidden_home() && refusal.reads()) {
    if (!is_too_wide(plan, path)) reason.fixes = {"--read " + shell_word(escape_pattern(path))};
  } else if (fails_outside_too(refusal)) {
    reason.fixes = {"point the tool elsewhere: you may not write to " + quote(path) +
                    " outside either"};
  } else if (refusal.writes() && !path_to_grant(plan, refusal)) {
    reason.fixes = {"point the tool at a folder of its own, and grant that: " +
                    quote(path.parent()) + " is too wide to open"};
  }
  return reason;
}

Reason reason_for_socket(const Plan& plan, const RealPath& socket) {
  const Restriction* deny = plan.access.verdict(socket).deny;
  if (deny == nullptr || deny->rule.kind == Rule::Kind::kHostSocket) {
    return {.text = "host sockets: only those in network.sockets are reachable"};
  }
  return {.text = describe(deny->rule), .fixes = fixes_to_lift(plan, *deny, socket)};
}

Reason reason_for_host(const Refusal& refusal) {
  const bool is_look_up =
      refusal.target == refusal.allow_entry && !parse_host_and_port(refusal.target, 0);
  if (!is_look_up) return {.text = refusal.reason};
  return {.text = refusal.reason,
          .fixes = {"only the name was looked up: add :PORT to it, unless that is 80 or 443"}};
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
              .fixes = {"copy it, as mv and most tools do by themselves"}};
    case Kind::kSocket:
      return reason_for_socket(plan, RealPath::vouched(refusal.target));
    case Kind::kHost:
      return reason_for_host(refusal);
    case Kind::kDirect:
      return {.text = "the network: only the proxy leads out, and this program did not use it",
              .fixes = {"--net host, which opens all of the host's network"}};
    case Kind::kPort:
      return {.text = "the host's loopback: only the ports in network.connect are reachable"};
    case Kind::kServer:
      return {.text =
                  "the sandbox's own loopback: the host reaches only the ports in "
                  "network.listen",
              .fixes = {"--listen " + refusal.target}};
    case Kind::kDevice:
      return {.text = "host devices: only those in linux.devices are there",
              .fixes = {"[linux] devices = [" + path_entry(plan, refusal.target) + "]"}};
    case Kind::kUserNamespace:
      return {.text = "run.nested is off, so the command cannot make a sandbox of its own",
              .fixes = {"--nested; see NESTING in sbx-security(7)"}};
    case Kind::kOther:
      break;
  }
  return {.text = "the base profile: macos.mach_services and macos.extra_rules add to it"};
}

}  // namespace

std::vector<RefusalGroup> group_by_reason(const Plan& plan, const std::vector<Refusal>& refusals) {
  constexpr size_t kMostFixes = 10;
  std::map<std::string, RefusalGroup> by_text;
  for (const Refusal& refusal : refusals) {
    const Reason reason = reason_for_refusal(plan, refusal);
    RefusalGroup& group = by_text[reason.text];
    group.reason = reason.text;
    group.refusals.push_back(refusal);
    for (const std::string& fix : reason.fixes) {
      const bool is_new = std::ranges::count(group.fixes, fix) == 0;
      if (is_new && group.fixes.size() < kMostFixes) group.fixes.push_back(fix);
    }
  }
  std::vector<RefusalGroup> groups;
  for (auto& [text, group] : by_text) groups.push_back(std::move(group));
  return groups;
}

}  // namespace sbx

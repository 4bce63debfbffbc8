#include "trace/report.h"

#include <algorithm>

#include "base/text.h"
#include "report/advice.h"
#include "trace/reasons.h"
#include "trace/suggestion.h"

namespace sbx {
namespace {

const char* verb_for(Refusal::Kind kind) {
  using Kind = Refusal::Kind;
  switch (kind) {
    case Kind::kRead:
      return "read";
    case Kind::kExamine:
      return "examine";
    case Kind::kWrite:
    case Kind::kChangeName:
      return "write";
    case Kind::kMakeFolder:
      return "mkdir";
    case Kind::kMove:
      return "move";
    case Kind::kSocket:
    case Kind::kHost:
    case Kind::kDirect:
    case Kind::kPort:
      return "connect";
    case Kind::kServer:
      return "serve";
    case Kind::kUserNamespace:
      return "make";
    case Kind::kDevice:
    case Kind::kOther:
      break;
  }
  return "use";
}

std::string refusal_line(const Plan& plan, const Refusal& refusal, const Style& style) {
  const bool is_port =
      refusal.kind == Refusal::Kind::kPort || refusal.kind == Refusal::Kind::kServer;
  std::string remarks;
  if (refusal.count > 1) remarks += " (" + std::to_string(refusal.count) + " times)";
  if (refusal.kind == Refusal::Kind::kMove)
    remarks += ", which fails as \"Invalid cross-device link\"";
  if (refusal.kind == Refusal::Kind::kChangeName && !plan.capabilities.rules_follow_names) {
    // In a writable folder, only a mount keeps a name from changing.
    const RealPath folder = RealPath::vouched(refusal.target).parent();
    const bool is_mount =
        plan.verdict_in_force(folder).write() && examine(refusal.target).is_found();
    if (is_mount) remarks += ", which fails as \"Device or resource busy\"";
  }
  return "    " + style.red(padded(verb_for(refusal.kind), 8)) + (is_port ? "localhost:" : "") +
         printable(refusal.target) + (remarks.empty() ? "" : style.dim(remarks)) + "\n";
}

}  // namespace

TraceReport::TraceReport(const Policy& policy, const Plan& plan)
    : plan_(plan), add_ons_(unused_add_ons(policy, plan)), extended_(policies_to_extend(policy)) {}

TraceReport::Suggested TraceReport::suggested_for(const std::vector<Refusal>& refusals) const {
  std::set<std::string> add_ons;
  std::vector<Refusal> rest;
  for (const Refusal& refusal : refusals) {
    const bool is_restricted =
        refusal.is_about_file() && restriction_behind(plan_, refusal) != nullptr;
    if (is_restricted) continue;
    if (std::string add_on = add_on_for(add_ons_, plan_, refusal); !add_on.empty()) {
      add_ons.insert(std::move(add_on));
    } else {
      rest.push_back(refusal);
    }
  }
  return {.add_ons = {add_ons.begin(), add_ons.end()}, .tables = suggest_policy(plan_, rest)};
}

std::string TraceReport::refusals_text(const std::vector<Refusal>& refusals,
                                       const Style& style) const {
  constexpr size_t kMostShown = 10;
  std::string text;
  for (const RefusalGroup& group : group_by_reason(plan_, refusals)) {
    text += "  " + style.bold(group.reason) + "\n";
    const size_t shown = std::min(group.refusals.size(), kMostShown);
    for (size_t i = 0; i < shown; ++i) text += refusal_line(plan_, group.refusals[i], style);
    if (group.refusals.size() > shown) {
      text += "    and " + std::to_string(group.refusals.size() - shown) + " more\n";
    }
    std::set<std::string> add_ons;
    size_t left = 0;
    for (const Refusal& refusal : group.refusals) {
      const std::string add_on = add_on_for(add_ons_, plan_, refusal);
      // A copy of a file of the project's may not serve, so the other choices stay.
      if (add_on.empty() || is_within(refusal.target, plan_.anchors.project)) ++left;
      if (!add_on.empty()) add_ons.insert(add_on);
    }
    for (const std::string& add_on : add_ons) text += "    choice: -p " + add_on + "\n";
    if (left == 0) continue;
    for (const std::string& fix : group.fixes) {
      text += "    choice: " + printable(fix) + "\n";
    }
  }
  return text;
}

/// No system call shows that a program missed a variable or met a limit, so these are always named.
std::string TraceReport::variables_and_limits_text() const {
  std::vector<std::string> variables;
  for (const std::string& name : plan_.removed_variables) {
    if (!plan_.environment.contains(name)) variables.push_back(name);
  }
  std::string text;
  if (!variables.empty()) {
    const std::string example = variables.size() == 1 ? shell_word(variables[0]) : "NAME";
    text += "sbx: the policy removed these variables: " + printable(join(variables, " ")) +
            "\n    choice: --env " + example + "\n";
  }
  for (const auto& [limit, setting] : plan_.options.limits) {
    text += "sbx: a limit was in force: " + printable(describe(setting.rule)) + "\n";
  }
  return text;
}

std::string TraceReport::text(const std::vector<Refusal>& refusals, const Style& style) const {
  const std::string unseen = variables_and_limits_text();
  if (refusals.empty()) {
    return unseen.empty() ? "sbx: nothing was refused\n"
                          : "sbx: no file or connection was refused\n" + unseen;
  }
  std::string text = "sbx: refused:\n" + refusals_text(refusals, style);
  if (refusals.size() >= RefusalLog::kMostKept) text += "sbx: there was more, which was not kept\n";
  text += unseen;
  const Suggested suggested = suggested_for(refusals);
  if (!suggested.add_ons.empty())
    text += "sbx: run it with -p " + join(suggested.add_ons, " -p ") + "\n";
  if (!suggested.tables.empty()) {
    text += "sbx: these lines would allow what no restriction forbids:\n" + suggested.tables;
  } else if (suggested.add_ons.empty()) {
    text += "sbx: no grant is suggested for these\n";
  }
  return text;
}

std::string TraceReport::suggestion(const std::vector<Refusal>& refusals) const {
  const Suggested suggested = suggested_for(refusals);
  std::vector<std::string> bases;
  for (const std::string& name : extended_) bases.push_back(string_literal(name));
  for (const std::string& name : suggested.add_ons) bases.push_back(string_literal(name));
  const std::string gap = bases.empty() || suggested.tables.empty() ? "" : "\n";
  return std::string(kHeader) + key_line("extends", bases) + gap + suggested.tables;
}

}  // namespace sbx

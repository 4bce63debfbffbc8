#include "report/advice.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "paths/resolver.h"
#include "report/output.h"

namespace sbx {
namespace {

const Restriction* restriction_on(const Verdict& verdict, const Refusal& refusal) {
  if (verdict.deny != nullptr || refusal.reads()) return verdict.deny;
  return verdict.deny_write;
}

}  // namespace

std::string reason_for(const Verdict& verdict) {
  if (verdict.rule() != nullptr) return describe(*verdict.rule());
  if (verdict.grant->access == Access::kRead) return "the baseline: readable, and not writable";
  return "the baseline: the sandbox has its own " + verdict.grant->path.str();
}

Verdict verdict_behind(const Plan& plan, const Refusal& refusal) {
  const RealPath path = RealPath::vouched(refusal.target);
  const Verdict own = plan.verdict_in_force(path);
  return refusal.changes_folder() && own.write() ? plan.verdict_in_force(path.parent()) : own;
}

const Restriction* restriction_behind(const Plan& plan, const Refusal& refusal) {
  return restriction_on(verdict_behind(plan, refusal), refusal);
}

std::string line_to_lift(const Plan& plan, const Restriction& restriction,
                         const std::string& path) {
  if (restriction.rule.kind == Rule::Kind::kGit) return "[filesystem] git = \"write\"";
  if (restriction.rule.is_own()) return "none: sbx always protects this";
  const std::string key = restriction.kind == Restriction::Kind::kDeny ? "deny" : "deny_write";
  return "[filesystem] " + key + " = [\"!" + path_entry(plan, path).substr(1) +
         "], after that entry or in a policy that extends its file";
}

RealPath path_to_lift(const Plan& plan, const Refusal& refusal) {
  RealPath path = RealPath::vouched(refusal.target);
  if (!refusal.changes_folder()) return path;
  // Nothing can be created or removed in a write-protected folder, whatever its own rule.
  const Verdict folder = plan.access.verdict(path.parent());
  return folder.deny == nullptr && folder.deny_write != nullptr ? path.parent() : path;
}

bool is_too_wide(const Plan& plan, const RealPath& path) {
  const Grant* grant = plan.access.grant_on(path);
  const bool is_private = grant != nullptr && !grant->rule && grant->access != Access::kRead;
  // Many tools keep there what they run at their next start.
  const auto is_in_home_as = [&](const char* name) {
    return plan.anchors.home && path == join_path(*plan.anchors.home, name);
  };
  const bool is_shared =
      std::ranges::any_of(std::array{".cache", ".config", ".local", ".local/share"},
                          is_in_home_as) &&
      examine(path).is_found();
  // The entry for a name with a control character would not load.
  const bool can_be_written = printable(path) == path.str();
  return path.is_root() || plan.anchors.contains_home(path) || is_private || is_shared ||
         !can_be_written;
}

std::string line_to_allow(const Plan& plan, const Refusal& refusal, const Verdict& verdict) {
  if (const Restriction* restriction = restriction_on(verdict, refusal)) {
    return line_to_lift(plan, *restriction, path_to_lift(plan, refusal));
  }
  const RealPath path = RealPath::vouched(refusal.target);
  if (is_device_path(path)) return "[linux] devices = [" + path_entry(plan, path) + "]";
  const auto line_for = [&](const RealPath& granted) {
    return std::string("[filesystem] ") + (refusal.reads() ? "read" : "write") + " = [" +
           path_entry(plan, granted) + "]";
  };
  if (!refusal.changes_folder()) return line_for(path);
  const RealPath folder = Resolver(Resolver::OnLockedFolder::kRecord).nearest_existing(path);
  return is_too_wide(plan, folder) ? "make it outside, then " + line_for(path) : line_for(folder);
}

}  // namespace sbx

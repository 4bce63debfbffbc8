#include "plan/context.h"

namespace sbx {

void Context::refuse_kernel_folder(const RealPath& path) const {
  if (!capabilities.takes_no_rule(path)) return;
  throw Error("the sandbox has its own /dev and /proc, which cannot be restricted",
              "remove the entry: the host's devices and processes are not there");
}

void Context::refuse_unscannable(const Pattern& pattern) const {
  if (capabilities.rules_follow_names) return;
  refuse_kernel_folder(RealPath::vouched(pattern.base));
  if (is_within(pattern.base, "/sys")) {
    throw Error("wildcards are not expanded in /sys", "name each path, or the folder");
  }
}

void Context::caution(std::string message, std::string fix) const {
  const bool launches = request.purpose != Purpose::kInspect;
  (launches ? diagnostics.warnings : diagnostics.notes)
      .emplace_back(std::move(message), std::move(fix));
}

void Context::lint(const Rule& rule, std::string message, std::string fix) const {
  if (!rule.is_written()) return;
  diagnostics.lint_warnings.emplace_back(std::move(message), std::move(fix), rule.position);
}

void FoundPaths::pin(const std::vector<Link>& crossed) {
  links_to_pin.insert(links_to_pin.end(), crossed.begin(), crossed.end());
}

void FoundPaths::note_motion(TreeMotion motion) {
  if (motion == TreeMotion::kLostPaths) scan_lost_paths = true;
  if (motion != TreeMotion::kStill) scan_was_disturbed = true;
}

}  // namespace sbx

#include "git/settings.h"
#include "plan/git.h"
#include "report/lint.h"

namespace sbx {
namespace {

void find_in_work_tree(const Plan& plan, GitReader& reader, const MaskedWorkTree& tree,
                       std::vector<GitFinding>& findings) {
  const GitRepository& repository = tree.repository;
  const RealPath& top = *repository.work_tree;
  PathSet tracked;
  for (const IndexEntry& entry : tree.read_index(reader).entries) {
    const RealPath path = RealPath::vouched(join_path(top, entry.path));
    if (!plan.access.verdict(path).reads_host()) tracked.insert(path);
  }
  GitIgnore rules = ignore_rules_of(reader, repository, [](const RealPath&) { return true; });
  for (const RealPath& mask : tree.masked) {
    const Verdict verdict = plan.access.verdict(mask);
    const auto add = [&](GitFinding::Kind kind) {
      findings.push_back({.kind = kind, .path = mask, .rule = verdict.rule()});
    };
    const auto first = tracked.lower_bound(mask);
    const bool is_tracked = first != tracked.end() && is_within(*first, mask);
    if (verdict.deny == nullptr) {
      const bool is_scratch = verdict.grant->access == Access::kScratch && verdict.grant->rule;
      if (is_scratch && is_tracked) add(GitFinding::Kind::kScratchOverTracked);
    } else if (is_tracked) {
      add(GitFinding::Kind::kDeniedButTracked);
    } else if (!rules.ignores(path_below(top, mask), plan.mount_points.at(mask).kind)) {
      add(GitFinding::Kind::kDeniedButNotIgnored);
    }
  }
}

}  // namespace

std::vector<GitFinding> find_git_conflicts(const Plan& plan) {
  Resolver disk(Resolver::OnLockedFolder::kRecord);
  GitReader reader = git_reader_for(plan.anchors, disk);
  std::vector<GitFinding> findings;
  for (const auto& [work_tree, tree] :
       masked_work_trees(plan.anchors, plan.write_grants, plan.access, plan.mount_points, reader)) {
    try {
      find_in_work_tree(plan, reader, tree, findings);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): no rule rests on a finding.
    }
  }
  return findings;
}

}  // namespace sbx

#pragma once

#include <vector>

#include "plan/plan.h"

namespace sbx {

/// Adds a doubt for each thing that is valid but probably not meant, or dangerous. It costs more
/// than a launch should, so only `check` calls it.
void lint(const Policy& policy, const Plan& plan, Diagnostics& diagnostics);

/// Adds the advice that `check` and `explain` show, and that never fails a check.
void add_notes(const Policy& policy, const Plan& plan, Diagnostics& diagnostics);

/// A path on which the plan and git are at odds.
struct GitFinding {
  enum class Kind {
    kDeniedButTracked,     ///< It stays readable in history.
    kDeniedButNotIgnored,  ///< `git add -A` outside would commit it.
    kScratchOverTracked,   ///< `git commit -a` inside would record its files as deleted.
  };

  Kind kind;
  RealPath path;
  const Rule* rule;  ///< Points into the plan.
};

/// For `check`. What cannot be looked at gives no finding.
std::vector<GitFinding> find_git_conflicts(const Plan& plan);

}  // namespace sbx

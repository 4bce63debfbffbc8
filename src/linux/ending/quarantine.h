#pragma once

#include <functional>
#include <string>
#include <vector>

#include "plan/plan.h"

// What a run has left that programs outside would run unasked is renamed in place, and named. A
// command chose every name here, and another may still be running: so nothing is changed through a
// link, and nothing is overwritten.
namespace sbx::bwrap {

/// What the user is told at the end of a run.
using Notices = std::vector<Error>;

/// Runs one step. If it fails, the user is told, and the steps after it are still taken.
void try_step(Notices& notices, const std::string& action, const std::function<void()>& step);

/// Such as "'a', 'b' and 3 more".
std::string some_of(const std::vector<std::string>& names);

/// Renames `path` to the first free one of NAME.quarantined, NAME.quarantined.2 and so on, and says
/// so with `reason`. False if it has gone.
bool quarantine(const RealPath& path, const std::string& reason, Notices& notices);

/// Makes a file where there is none. False if something has that name.
bool write_new_file(const RealPath& path, std::string_view text, mode_t mode);

/// Deals with each file of filesystem.quarantine, as it is now.
void settle_files(const QuarantinePlan& plan, Notices& notices);

/// new_repositories.cpp: finds each repository that git outside would enter from the project, and
/// that the run had no protection for. Quarantines its hooks, and each setting that is not inert.
/// `known` saves the reading of an index that has not changed.
void settle_repositories(const QuarantinePlan& plan, const PathMap<Gitlinks>& known,
                         const Environment& environment, Notices& notices);

/// new_repositories.cpp: the same for each config.worktree of one repository, before git is told to
/// read those.
void settle_work_tree_configs(const RealPath& common, Notices& notices);

}  // namespace sbx::bwrap

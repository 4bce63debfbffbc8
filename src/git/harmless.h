#pragma once

#include <functional>
#include <string>
#include <vector>

#include "git/config_text.h"

// Which of git's settings a command may leave for git outside. Each list here says what is allowed,
// so a setting that git gains later counts as dangerous. All of this is pure.
namespace sbx {

/// Whether git runs no program because of it, and reads no further settings: a repository's format,
/// its remotes, its tracking, the user's name, and a few preferences.
bool is_inert(const GitSetting& setting);

/// A repository as it was before the command started.
struct GitAtLaunch {
  GitValues settings;    ///< From every file that git reads, without secrets.
  GitValues submodules;  ///< Its .gitmodules.
  std::string work_tree;
};

/// One config file, in three versions. None has the host's secrets.
struct ConfigVersions {
  GitValues given;  ///< What the command's copy started as.
  GitValues copy;   ///< What it has become.
  GitValues host;   ///< The host's file now.
};

struct SortedChanges {
  GitValues harmless;
  GitValues others;
};

/// Questions about the repository's branches, at the end of the run.
struct BranchFacts {
  std::function<bool(const std::string& branch)> exists;
  /// A command can forge the answer, but only to do in one run what it could do in two.
  std::function<bool(const std::string& branch, const std::string& earlier)> was_named;
};

/// The command's changes that the host's file lacks. These are harmless, unless the host has
/// changed the same key meanwhile:
///
/// - tracking for a branch that had none, to the branch of its name on a remote known at launch;
/// - the settings of a branch that was renamed or deleted;
/// - sparse checkout;
/// - a new submodule, as .gitmodules had it at launch.
SortedChanges sort_changes(const ConfigVersions& file, const GitAtLaunch& launch,
                           const BranchFacts& branches);

/// The keys to which `after` has added a value that may run a program, or send a push elsewhere.
std::vector<std::string> doubtful_gains(const GitValues& before, const GitValues& after);

}  // namespace sbx

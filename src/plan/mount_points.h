#pragma once

#include <string>
#include <vector>

#include "git/settings.h"
#include "plan/restrictions.h"

// Phase 3: the paths at which a backend enforces the rules, and what the command sees there.
namespace sbx {

/// What git inside must be told, so that it passes over the masked files of one repository.
struct GitMaskSettings {
  RealPath git_directory;
  bool has_fake_stats = false;
  std::vector<UserExcludes> excludes;  ///< With sbx's lines added. None if there are no such lines.
  bool moves_lfs_storage = false;
};

struct MountPoints {
  FoundPaths paths;
  PathMap<FakeStat> fake_stats;
  GitPlan git;
  QuarantinePlan quarantine;
  std::vector<GitMaskSettings> git_settings;
};

MountPoints plan_mount_points(const Context& context, const Grants& grants,
                              const AccessRules& access, FoundPaths paths);

// The rest is for the files that make up this phase.

struct MountPhase : Context, MountPoints {
  const Grants& grants;
  const AccessRules& access;
};

/// git_copies.cpp: leaves a copy of git's files only where no other rule is on them.
void choose_git_copies(MountPhase& phase);

/// quarantine.cpp: leaves out what the command cannot write.
void complete_quarantine(MountPhase& phase);

/// git_masks.cpp: makes git pass over each masked or write-protected file. A tracked, masked one
/// gets the size and time that the index has, and an untracked one gets a line in an excludes file.
void fit_masks_to_git(MountPhase& phase);

}  // namespace sbx

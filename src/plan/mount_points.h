#pragma once

#include <string>
#include <vector>

#include "git/index.h"
#include "plan/restrictions.h"

// Phase 3: the paths at which a backend enforces the rules, and what the command sees there.
namespace sbx {

/// What git inside must be told, so that it passes over the masked files of one repository.
struct GitMaskSettings {
  RealPath git_directory;
  bool has_fake_stats = false;
  std::string excludes;  ///< The text of an excludes file, or "" if none is needed.
};

struct MountPoints {
  FoundPaths paths;
  PathMap<FakeStat> fake_stats;
  std::vector<IndexRepair> index_repairs;
  std::vector<GitMaskSettings> git_settings;
};

MountPoints plan_mount_points(const Context& context, const Grants& grants,
                              const AccessRules& access, FoundPaths paths);

// The rest is for the files that make up this phase.

struct MountPhase : Context, MountPoints {
  const Grants& grants;
  const AccessRules& access;
};

/// git_masks.cpp: makes git pass over each masked file. A tracked one gets the size and time that
/// the index has, and any other gets a line in an excludes file.
void fit_masks_to_git(MountPhase& phase);

}  // namespace sbx

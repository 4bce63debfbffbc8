#pragma once

#include <optional>
#include <vector>

#include "git/index.h"
#include "git/layout.h"
#include "plan/plan.h"

// How the planner, and `check`, find the repositories that the rules touch.
namespace sbx {

GitReader git_reader_for(const Anchors& anchors, Resolver& disk);

/// Valid as long as `access` is.
MayRead readable_under(const AccessRules& access);

/// How far up to look for the repository that `path` is in. Nothing if the command has no reason
/// to run git there, as with the credential stores in home.
std::optional<RealPath> repository_ceiling(const Anchors& anchors, const PathSet& write_grants,
                                           const RealPath& path);

/// The outermost paths in one work tree where the command does not get the host's files.
struct MaskedWorkTree {
  GitRepository repository;
  std::vector<RealPath> masked;

  /// The entries at or below those paths.
  [[nodiscard]] GitIndex read_index(GitReader& reader) const;
};

/// By work tree. One that cannot be looked at is left out.
PathMap<MaskedWorkTree> masked_work_trees(const Anchors& anchors, const PathSet& write_grants,
                                          const AccessRules& access,
                                          const PathMap<MountPoint>& mount_points,
                                          GitReader& reader);

}  // namespace sbx

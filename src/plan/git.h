#pragma once

#include <optional>
#include <vector>

#include "git/index.h"
#include "git/layout.h"
#include "git/obeyed.h"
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

struct GrantPhase;

/// git_copies.cpp: plans a copy of each config and hooks folder that `survey` has found.
void propose_git_copies(GrantPhase& phase, GitReader& reader, const GitSurvey& survey);

/// A link and its text, to compare with another.
inline std::string link_as_text(const Link& link) { return link.path.str() + '\0' + link.target; }

/// quarantine.cpp: stands for the bytes of a file.
std::string digest_of_file(const RealPath& file);

/// The outermost paths in one work tree where the command does not get the host's files, or cannot
/// change them.
struct MaskedWorkTree {
  GitRepository repository;
  std::vector<RealPath> masked;
  std::vector<RealPath> locked;  ///< Write-protected or held, in a writable folder.

  /// All of those, relative to the work tree.
  [[nodiscard]] std::vector<std::string> paths() const;
  /// The entries at or below those paths.
  [[nodiscard]] GitIndex read_index(GitReader& reader) const;
};

/// By work tree. One that cannot be looked at is left out.
PathMap<MaskedWorkTree> masked_work_trees(const Anchors& anchors, const PathSet& write_grants,
                                          const AccessRules& access,
                                          const PathMap<MountPoint>& mount_points,
                                          GitReader& reader);

}  // namespace sbx

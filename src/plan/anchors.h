#pragma once

#include <string>
#include <vector>

#include "base/environment.h"
#include "paths/pattern.h"
#include "paths/resolver.h"
#include "policy/policy.h"

// Anchors are the folders at which a policy's paths start. With them, an entry gives patterns.
namespace sbx {

struct Anchors {
  RealPath current_folder;
  RealPath project;
  std::optional<RealPath> home;
  std::vector<RealPath> work_trees;  ///< Those around the project, nearest first.
  Environment environment;           ///< The caller's, unfiltered.
  /// Only in the plan for a folder that `sbx allow` adds to a live run: that folder.
  std::optional<RealPath> added_folder;

  /// ${repo}: the nearest work tree, or else the project.
  [[nodiscard]] const RealPath& repo() const {
    return work_trees.empty() ? project : work_trees.front();
  }
  /// Where any-depth entries start.
  [[nodiscard]] const RealPath& top() const {
    if (added_folder) return *added_folder;
    return work_trees.empty() ? project : work_trees.back();
  }
  [[nodiscard]] bool contains_home(const RealPath& folder) const {
    return home && is_within(*home, folder);
  }
};

/// `project` is as it was given, or "".
Anchors find_anchors(const std::string& current_folder, const std::string& project,
                     Environment environment);

/// An entry with its variables and braces expanded.
struct Expanded {
  std::vector<Pattern> patterns;  ///< None if a variable is unset and the entry is optional.
  bool plain = false;             ///< One path, written with no wildcard and no braces.
  std::string as_text;            ///< The whole entry as an absolute path, wildcards as text.
};

/// What an entry does to access. One that takes it away also covers a file whose name is the
/// entry's own text, such as "[id]".
enum class Effect { kGives, kTakes };

/// `folder`, if given, is where relative patterns start in place of the entry's own anchor.
Expanded expand(const Anchors& anchors, const Policy& policy, const PathEntry& entry, Effect effect,
                const std::optional<RealPath>& folder = std::nullopt);

/// Where the relative paths of `origin` start.
RealPath project_of(const Anchors& anchors, const Origin& origin);

/// An any-depth entry, as patterns that start at the top.
Expanded expand_any_depth(const Anchors& anchors, const Policy& policy, PathEntry entry);

/// The one path that `entry` names, not yet resolved.
std::string expand_one(const Anchors& anchors, const Policy& policy, const PathEntry& entry);

/// Whether `entry` has ${repo} in it.
bool uses_repo(const PathEntry& entry);

}  // namespace sbx

#pragma once

#include <map>
#include <set>
#include <tuple>
#include <vector>

#include "plan/grants.h"

// Phase 2: what is taken away again.
namespace sbx {

struct Restrictions {
  AccessRules access;  ///< Every grant and restriction. Nothing can be added to it.
  PathMap<Hold> held;
  PathSet closed_folders;  ///< Restricted whole, because they cannot be listed or entered.
};

std::tuple<Restrictions, FoundPaths> plan_restrictions(const Context& context, const Grants& grants,
                                                       GrantRules rules, FoundPaths paths);

// The rest is for the files that make up this phase.

/// A path that a restriction spells out. Its last name may be a link.
struct NamedPath {
  size_t restriction = 0;
  RealPath path;
  Protection::IfMissing if_missing = Protection::IfMissing::kIgnore;
  MountPoint::Presence presence = MountPoint::Presence::kNamed;
  bool names_folder = false;  ///< Its entry ends in "/" or "/**".
};

/// An exception with `committed` or `source_code`. It cancels nothing until a file is found to meet
/// that condition.
struct ConditionalException {
  const PathEntry* entry = nullptr;
  Restriction::Kind kind = Restriction::Kind::kDeny;
  size_t earlier_restrictions = 0;  ///< How many there were when it was written.
  /// Those of an anchored entry. An any-depth one is expanded only once there is a file to spare.
  std::vector<Pattern> patterns;
};

/// The phase at work. Nothing else in the planner can add a restriction or an exception.
struct RestrictionPhase : Context {
  const Grants& grants;
  RestrictionRules access;
  FoundPaths paths;
  PathMap<Hold> held;
  std::vector<ConditionalException> conditional_exceptions;
  /// The exceptions with `if_contains`, by their index. Each covers nothing until the scan has
  /// found a folder that meets its condition.
  std::map<size_t, const PathEntry*> folder_exceptions;
  std::map<size_t, const PathEntry*> secret_entries;  ///< Those with `if_secret`, by their index.
  /// The any-depth restrictions that start with a name, as ".env" does and "**/.env" does not.
  std::set<size_t> bare_names;
};

/// restriction_entries.cpp: adds the protections, deny and deny_write as patterns. Returns the
/// paths that they spell out, which have no mount points yet.
std::vector<NamedPath> add_restriction_entries(RestrictionPhase& phase);

/// committed.cpp: adds an exact exception for each restricted file that meets the condition of a
/// conditional one. A restricted folder with such files is opened, and the rest of it stays closed.
void spare_committed_files(RestrictionPhase& phase);

}  // namespace sbx

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "paths/resolver.h"
#include "plan/plan.h"

// Private to plan/: what its steps share. make_plan calls them in the order declared here.
namespace sbx {

/// An entry with its variables and braces expanded.
struct Expanded {
  std::vector<Pattern> patterns;  ///< None if a variable is unset and the entry is optional.
  bool plain = false;             ///< One path, written with no wildcard and no braces.
  std::string spelling;           ///< The whole entry as an absolute path, wildcards as text.
};

/// A path that sbx itself protects.
struct Protection {
  std::string path;
  std::string key;
  bool hold = false;
};

struct Planner {
  const Policy& policy;
  const PlanRequest& request;
  Diagnostics& diagnostics;
  Plan plan;
  Resolver disk;
  std::vector<Protection> protections;
  std::vector<Link> links_to_pin;

  [[nodiscard]] const Origin& origin_of(const PathEntry& entry) const {
    return policy.origins[static_cast<size_t>(entry.origin)];
  }

  /// `folder`, if given, is where relative patterns start in place of the entry's own anchor.
  [[nodiscard]] Expanded expand(const PathEntry& entry, bool covers_spelling,
                                const std::string& folder = "") const;
  /// The one path that `entry` names.
  [[nodiscard]] std::string expand_one(const PathEntry& entry) const;

  /// Whether this run's command, or an earlier one, could have made the link.
  [[nodiscard]] bool is_plantable(const Link& link) const;

  /// Whether the host lets this user make something in `folder`, if need be after a chmod.
  bool could_create_in(const std::string& folder);

  /// Adds a grant and its place.
  void grant(const Resolved& target, Access access, std::optional<Rule> rule);
  /// Grants reading where the baseline, or with `despite_hide` a rule too, would not show `target`.
  void reveal(const Resolved& target, const std::optional<Rule>& rule, bool despite_hide);
  /// Shows the project, and its work tree, if they lie in a private folder such as /tmp.
  void reveal_project();

  /// Remarks on `rule` for `check`, unless it is built in.
  void note(const Rule& rule, std::string message, std::string fix);
};

/// A rule of sbx's own, such as the protection of a policy file.
Rule own_rule(std::string key, std::string entry);

/// Whether Linux gives the sandbox its own copy of `path`, on which no rule can be placed.
bool is_kernel_interface(const std::string& path);

void add_grants(Planner& planner);
void add_endpoints(Planner& planner);
void add_git(Planner& planner);
void add_restrictions(Planner& planner, const BackendTraits& backend);
void settle_places(Planner& planner);
void filter_variables(Planner& planner);

}  // namespace sbx

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "paths/resolver.h"
#include "paths/scan.h"
#include "plan/plan.h"

// What the four phases of make_plan share.
namespace sbx {

/// The inputs of planning. A phase changes nothing through it but the diagnostics, and what the
/// resolver remembers.
struct Context {
  const Policy& policy;
  const PlanRequest& request;
  Diagnostics& diagnostics;
  Resolver& disk;  ///< One for all phases, so that the plan rests on one view of the disk.
  const Anchors& anchors = request.anchors;
  const Capabilities& capabilities = request.capabilities;
  const Options& options = policy.options;
  RealPath sbx;
  RealPath working_folder;

  [[nodiscard]] const Origin& origin_of(const PathEntry& entry) const {
    return policy.origins.at(static_cast<size_t>(entry.origin));
  }
  [[nodiscard]] Expanded expand(const PathEntry& entry, Effect effect,
                                const std::optional<RealPath>& folder = std::nullopt) const {
    return sbx::expand(anchors, policy, entry, effect, folder);
  }
  [[nodiscard]] std::string expand_one(const PathEntry& entry) const {
    return sbx::expand_one(anchors, policy, entry);
  }

  /// Whether a guard watches the run, and ends it.
  [[nodiscard]] bool is_watched() const {
    return !capabilities.rules_follow_names &&
           (!options.watch || options.watch->value != WatchMode::kNone);
  }

  /// Throws if `path` is in /proc or /dev, where no restriction can be placed.
  void refuse_kernel_folder(const RealPath& path) const;
  /// Throws if `pattern`, which takes access away, starts where the scan does not go.
  void refuse_unscannable(const Pattern& pattern) const;

  /// For a danger that is no fault of the policy: a warning at a launch, and a note in `check`.
  void caution(std::string message, std::string fix) const;
  /// Tells `check` that `rule` is probably not what its author meant, unless it is built in.
  void lint(const Rule& rule, std::string message, std::string fix) const;
};

/// The paths that the rules were found to cover. The grants phase starts these lists, the
/// restrictions phase adds to them, and the mount points phase completes them. They say where a
/// rule is enforced, and never what it allows. Plan describes those that it takes over.
struct FoundPaths {
  PathMap<MountPoint> mount_points;
  PathMap<std::string> links;
  /// Links that a rule was resolved through. If the command replaced one, the next run would apply
  /// the rule to another path.
  std::vector<Link> links_to_pin;
  PathMap<FileKind> pinned;
  PathMap<FileKind> to_create;
  PathSet awaited;
  bool scan_was_disturbed = false;
  bool scan_lost_paths = false;

  void pin(const std::vector<Link>& crossed);
  /// For each scan that a restriction rests on, so that the backend knows whether to scan again.
  void note_motion(TreeMotion motion);
};

}  // namespace sbx

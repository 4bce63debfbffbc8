#pragma once

#include <optional>
#include <string>
#include <vector>

#include "paths/path.h"

namespace sbx {

/// What a backend knows about overlays here, beyond Capabilities::no_overlay.
struct OverlaySupport {
  std::string no_kept_overlay;  ///< Why an overlay's writes cannot last, or "".
  std::vector<RealPath> mount_points;
};

/// What the planner must know of the things that sbx has stored.
struct StoreRequest {
  std::vector<std::string> trusted_files;  ///< Of every project.
  std::string trusted_policy;              ///< The sbx.toml that stands for `default`, or "".
  std::string trusted_project;             ///< The folder of a trusted sbx.toml in use, or "".
  std::string draft;                       ///< The name of the run's draft, or "".
  OverlaySupport overlays;                 ///< Only if the policy has an overlay.
};

struct StorePlan {
  /// The run keeps something in the store, which must be opened before anything is made in it.
  bool is_needed = false;
  /// A store that is missing, and that the command would see if another run made it.
  std::optional<RealPath> awaited;

  /// With keep_overlays: this project's folder in the store.
  std::optional<RealPath> kept_folder;
  /// Each overlay whose writes last, with the folder that holds them.
  PathMap<RealPath> kept_overlays;

  std::string trusted_policy;
  std::string draft;
};

}  // namespace sbx

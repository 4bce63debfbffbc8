#pragma once

#include <string>
#include <vector>

#include "base/environment.h"
#include "plan/plan.h"

// Where sbx keeps things. These paths are absolute but not resolved, and need not exist. Each is ""
// if neither its variable nor a home folder gives one.
namespace sbx {

/// The store, $XDG_STATE_HOME/sbx: drafts, kept overlays, agents' state and the sockets of live
/// runs.
std::string store_location(const Environment& environment);

/// $XDG_CONFIG_HOME/sbx: named policies and trust records.
std::string settings_location(const Environment& environment);

using Locator = std::string (*)(const Environment&);

/// Where `locate` finds sbx's folder, and then its usual path if that differs: another run may be
/// started without this one's variables.
std::vector<std::string> own_and_usual(Locator locate, const Environment& environment);

/// The name under which the store keeps things for a resolved path: its last name, for people, and
/// a hash of all of it, so that no command can choose a folder that gets another's name.
std::string stored_name(const std::string& path);

/// Where `store` has the kept overlays and the lasting fallback folders of `project`.
std::string kept_overlays_folder(const std::string& store, const std::string& project);

/// Where `store` has the own cache of `work_tree`, in a folder named "files".
std::string own_cache_folder(const std::string& store, const std::string& work_tree);

bool has_overlays(const Policy& policy);
bool keeps_overlays(const Policy& policy);

/// Why no overlay can lie on `folder`, although the host has overlays; or "".
std::string why_no_overlay_on(const RealPath& folder, const FileStatus& status,
                              const OverlaySupport& support);

/// The paths outside the project that the run can write, other than sbx's own.
std::vector<std::string> writes_outside_draft(const Plan& plan);

}  // namespace sbx

#pragma once

#include <string>
#include <vector>

#include "linux/bwrap/mounts.h"
#include "linux/filters.h"
#include "linux/host.h"

namespace sbx::bwrap {

/// How the work of one launch is shared between bwrap, the guard and the stage.
struct Setup {
  std::vector<Mount> by_bwrap;
  std::vector<Mount> by_guard;  ///< None in the reduced tier.
  /// bwrap leaves /dev without devices, and shows the host's in the work folder for the guard.
  bool guard_adds_devices = false;
  /// The guard watches the run, or has work to do at its end.
  bool guard_stays = false;
  bool is_traced = false;
  /// bwrap loads it, so that it binds PID 1 too.
  Filter filter = Filter::kCommand;
  bool landlock_files = false;
  bool landlock_scopes = false;
  bool landlock_signals = false;  ///< The scopes keep signals in too.
  bool new_session = false;
};

/// Whether the command will be under Landlock at all. It then cannot trace PID 1, which is not.
bool has_landlock_domain(const Plan& plan, const Host& host);

/// Throws if this host cannot enforce the plan. `own` are further steps; see mounts_for.
Setup set_up(const Plan& plan, const Host& host, Purpose purpose, std::vector<Mount> own);

/// Each way in which the baseline's isolation is weaker here than on a current kernel.
std::vector<std::string> weaknesses(const Plan& plan, const Host& host);

}  // namespace sbx::bwrap

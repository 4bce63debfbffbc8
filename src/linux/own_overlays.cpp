#include "linux/own_overlays.h"

#include <sched.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/namespaces.h"
#include "base/text.h"
#include "linux/overlay_mount.h"

namespace sbx::bwrap {
namespace {

/// One mount of the launcher's: an overlay, or a copy of a mount that exists.
struct PreparedMount {
  RealPath path;
  OverlayLayers layers;
  Fd copy;
};

PreparedMount prepare_overlay(const RealPath& path, PathMap<KeptOverlay>& claims) {
  PreparedMount prepared{.path = path, .layers = {.path = path, .lower = open_layer(path)}};
  const auto claim = claims.find(path);
  if (claim == claims.end()) return prepared;
  KeptOverlay& kept = claim->second;
  switch (kept.state()) {
    case KeptOverlay::State::kFree:
      prepared.layers.upper = open_layer(kept.upper_folder());
      prepared.layers.work = open_layer(kept.work_folder());
      break;
    case KeptOverlay::State::kShared:
      prepared.copy = kept.take_shared_mount();
      break;
    case KeptOverlay::State::kBusy:
      prepared.layers.middle = open_layer(kept.upper_folder());
      const Error warning("this run's writes to " + quote(path) +
                              " are not kept: another run has them, and cannot share them",
                          "end that run, and all that it left running");
      write_all(STDERR_FILENO, render(warning, "warning"));
      break;
  }
  return prepared;
}

void make_mount(PreparedMount& mount) {
  if (mount.copy) return attach_mount(mount.copy, mount.path);
  if (!mount.layers.upper) add_temporary_layers(mount.layers);
  mount_overlay(mount.layers);
}

bool is_bind(const Mount& step) {
  return step.kind == Mount::Kind::kBind || step.kind == Mount::Kind::kBindReadOnly;
}

bool lies_below_any(const RealPath& path, const std::vector<RealPath>& folders) {
  return std::ranges::any_of(
      folders, [&](const RealPath& folder) { return path != folder && is_within(path, folder); });
}

/// Earlier commands have written a kept overlay. bwrap would follow a link in it, and the stage
/// needs the very file that the plan found.
void require_way_to(const Mount& step) {
  // It changes a mount that an earlier step has made, and that step is checked.
  if (step.kind == Mount::Kind::kRemountReadOnly) return;
  const Fd point = open_without_links(step.path, O_PATH);
  const bool needs_file =
      is_bind(step) || step.kind == Mount::Kind::kOwnOverlay || step.placer == Placer::kEither;
  const bool may_be_missing = !needs_file || step.may_vanish;
  if (point || (errno == ENOENT && may_be_missing)) return;
  throw Error("a rule names " + quote(step.path) +
                  ", and an earlier run has removed it or put a link in its way, in a kept overlay",
              "run `sbx clean`");
}

/// Only the steps that land on the overlay itself, not on a folder that bwrap will put over it.
void check_kept_overlay(const Plan& plan, const Setup& setup, const RealPath& overlay) {
  for (const std::vector<Mount>* steps : {&setup.by_bwrap, &setup.by_stage}) {
    for (const Mount& step : *steps) {
      if (step.path == overlay || !is_within(step.path, overlay)) continue;
      const Verdict around = plan.access.verdict(step.path.parent());
      if (around.read() && around.grant->path == overlay) require_way_to(step);
    }
  }
}

}  // namespace

std::vector<RealPath> own_overlay_paths(const Setup& setup) {
  std::vector<RealPath> paths;
  for (const Mount& step : setup.by_bwrap) {
    if (step.kind == Mount::Kind::kOwnOverlay) paths.push_back(step.path);
  }
  return paths;
}

OverlayClaims claim_kept_overlays(const Plan& plan, const Setup& setup) {
  const StorePlan& store = plan.store;
  if (store.kept_overlays.empty()) return {};
  OverlayClaims claims{.one_launch_at_a_time = open_folder(*store.kept_folder)};
  checked(flock(claims.one_launch_at_a_time.get(), LOCK_EX), "lock " + quote(*store.kept_folder));
  // A run in a draft is in namespaces of its own already, so waiting seldom helps it.
  const std::chrono::milliseconds patience(store.draft.empty() ? 3000 : 500);
  for (const RealPath& path : own_overlay_paths(setup)) {
    const auto folder = store.kept_overlays.find(path);
    if (folder == store.kept_overlays.end()) continue;
    claims.kept.try_emplace(path, path, folder->second, patience);
  }
  return claims;
}

std::vector<Fd> mount_own_overlays(const Plan& plan, const Setup& setup, OverlayClaims claims) {
  const std::vector<RealPath> overlays = own_overlay_paths(setup);
  if (overlays.empty()) return {};
  enter_user_namespace(CLONE_NEWNS);

  // All are prepared before the first is made, since an overlay covers the host's files. A grant
  // below one gets the host's own mounted there again, for bwrap to find.
  std::vector<PreparedMount> mounts;
  for (const Mount& step : setup.by_bwrap) {
    if (step.kind == Mount::Kind::kOwnOverlay) {
      mounts.push_back(prepare_overlay(step.path, claims.kept));
    } else if (is_bind(step) && lies_below_any(step.path, overlays)) {
      mounts.push_back(
          {.path = step.path, .copy = copy_mount(step.path, MountCopy::kWithMountsBelow)});
    }
  }
  std::vector<Fd> locks;
  for (PreparedMount& mount : mounts) {
    make_mount(mount);
    const auto claim = claims.kept.find(mount.path);
    if (claim == claims.kept.end()) continue;
    if (claim->second.state() != KeptOverlay::State::kBusy)
      locks.push_back(claim->second.announce());
    check_kept_overlay(plan, setup, mount.path);
  }
  give_up_private_capabilities();
  return locks;
}

void mount_draft(const DraftLayers& draft) {
  const std::string working_folder = current_folder();
  enter_user_namespace(CLONE_NEWNS);
  mount_overlay({.path = draft.project,
                 .lower = open_layer(draft.project),
                 .upper = open_layer(draft.upper),
                 .work = open_layer(draft.work)});
  give_up_private_capabilities();
  // Until now it is the host's folder, under the draft.
  if (chdir(working_folder.c_str()) != 0) {
    throw Error(system_error("enter " + quote(working_folder) + " in the draft").message,
                "run from a folder that the draft has");
  }
}

}  // namespace sbx::bwrap

// Whether a process must stand beside the command, and whether it watches the host's files.

#include <unistd.h>

#include "plan/network.h"
#include "plan/process.h"

namespace sbx {
namespace {

std::vector<std::string> reasons_for_sidecar(const ProcessPhase& phase) {
  const Capabilities& host = phase.capabilities;
  const NetworkPolicy& network = phase.grants.network;
  std::vector<std::string> reasons;
  if (mode_of(network) == NetworkMode::kAllowlist) reasons.emplace_back("the allowlist proxy");
  if (host.own_loopback && mode_of(network) != NetworkMode::kHost) {
    if (!network.connect.empty()) reasons.emplace_back("network.connect");
    if (!network.listen.empty()) reasons.emplace_back("network.listen");
  }
  if (!host.rules_follow_names) {
    for (const auto& [path, hold] : phase.restrictions.held) {
      reasons.push_back("the placeholder that holds " + path.str());
    }
  }
  if (host.timeout_needs_sidecar && phase.options.limits.contains(Limit::kTimeout)) {
    reasons.emplace_back("limits.timeout");
  }
  if (host.forwarding_needs_sidecar && is_on(phase.options.forward_signals)) {
    reasons.emplace_back("forward_signals = true");
  }
  const Maybe<bool>& dies = phase.options.die_with_parent;
  if (dies && dies->value != host.dies_with_parent_by_default) {
    reasons.emplace_back(dies->value ? "die_with_parent = true" : "die_with_parent = false");
  }
  // The guard keeps their locks.
  if (!phase.grants.store.draft.empty()) reasons.emplace_back("the draft");
  if (phase.grants.store.kept_folder && !host.rules_follow_names)
    reasons.emplace_back("keep_overlays");
  if (phase.request.purpose == Purpose::kTrace) reasons.emplace_back("trace");
  return reasons;
}

/// Whether `sbx allow` may add hosts during the run.
bool has_growing_allowlist(const NetworkPolicy& network, const Capabilities& host) {
  if (mode_of(network) != NetworkMode::kAllowlist || !host.own_loopback) return false;
  // `trace` gives a run without a network an empty allowlist, which comes from no file or flag.
  return network.mode->rule.position.source != nullptr;
}

/// What the command makes itself stays usable, so a path that it could make is not awaited. Nor is
/// one in another user's closed folder, which neither the command nor the guard can look into.
bool is_worth_awaiting_below(const ProcessPhase& phase, const RealPath& existing) {
  const bool is_anothers = phase.disk.status(existing).owner != getuid();
  if (is_anothers && access(existing.c_str(), X_OK) != 0) return false;
  return !phase.access.verdict(existing).write() || !phase.disk.could_create_in(existing);
}

void decide_watch(ProcessPhase& phase) {
  // Such rules need no help to cover a file that is replaced, or made later.
  if (phase.capabilities.rules_follow_names) return;
  const Maybe<WatchMode>& written = phase.options.watch;
  phase.watch = written ? written->value : WatchMode::kKnown;
  if (phase.watch == WatchMode::kNone) return;
  PathMap<bool> answers;  // Most of these paths are in home.
  for (const RealPath& path : phase.mounts.paths.awaited) {
    const auto [answer, is_new] = answers.try_emplace(phase.disk.nearest_existing(path.parent()));
    if (is_new) answer->second = is_worth_awaiting_below(phase, answer->first);
    if (!answer->second) phase.not_worth_awaiting.push_back(path);
  }
  phase.sidecar_reasons.emplace_back("filesystem.watch");
  if (!written || phase.capabilities.no_watch.empty()) return;
  phase.diagnostics.errors.emplace_back(
      "filesystem.watch cannot be had: " + phase.capabilities.no_watch,
      "see HOSTS in sbx(1); to run without it, add --watch none", written->rule.position);
}

}  // namespace

bool takes_allow(const Plan& plan) {
  return has_growing_allowlist(plan.network, plan.capabilities);
}

void decide_sidecar(ProcessPhase& phase) {
  phase.sidecar_reasons = reasons_for_sidecar(phase);
  decide_watch(phase);
}

}  // namespace sbx

#include "linux/bwrap/setup.h"

#include <algorithm>

#include "base/text.h"
#include "plan/network.h"

namespace sbx::bwrap {
namespace {

const Setting<std::uint16_t>* low_forwarded_port(const Plan& plan) {
  constexpr int kFirstUnprivileged = 1024;
  if (mode_of(plan.network) == NetworkMode::kHost) return nullptr;
  for (const auto* ports : {&plan.network.connect, &plan.network.listen}) {
    for (const Setting<std::uint16_t>& port : *ports) {
      if (port.value < kFirstUnprivileged) return &port;
    }
  }
  return nullptr;
}

std::vector<std::string> landlock_gaps(const Plan& plan, const Host& host) {
  const bool nested = is_on(plan.options.nested);
  std::vector<std::string> gaps;
  if (nested || !host.landlock_sockets) {
    gaps.emplace_back(
        "a host socket is reachable if it is bound after the launch, or in another network "
        "namespace");
  }
  if (nested || !host.landlock_files()) {
    gaps.emplace_back("a readable host FIFO can be written, and so can a file given on stdin");
  } else if (host.landlock < 3) {
    gaps.emplace_back("a file given on stdin can be truncated");
  }
  if (!host.landlock_scopes()) {
    gaps.emplace_back("on a terminal, `kill 0` reaches the caller's process group");
    if (mode_of(plan.network) == NetworkMode::kHost) {
      gaps.emplace_back("the host's abstract sockets are reachable");
    }
  }
  return gaps;
}

void refuse_what_cannot_bind(const Plan& plan, const Host& host) {
  const auto* processes = plan.limit(Limit::kProcesses);
  if (processes != nullptr && host.exempt_from_process_limit) {
    throw Error("limits.processes does not bind root", "run as an ordinary user, or remove it",
                processes->rule.position);
  }
  if (processes != nullptr && !host.counts_own_processes) {
    throw Error("before Linux 5.14, limits.processes would count all of your processes",
                "use a newer kernel, or remove it", processes->rule.position);
  }
  const auto* tmp_size = plan.limit(Limit::kTmpSize);
  if (tmp_size != nullptr && !host.tmpfs_size) {
    throw Error("limits.tmp_size needs bubblewrap 0.7 or later", "upgrade it, or remove the limit",
                tmp_size->rule.position);
  }
  if (is_on(plan.options.require_landlock) && !landlock_gaps(plan, host).empty()) {
    throw Error("linux.require_landlock cannot be met: " + join(landlock_gaps(plan, host), "; "),
                is_on(plan.options.nested) ? "Landlock's file rules rule out run.nested: drop one"
                                           : "use a newer kernel with Landlock on, or drop the key",
                plan.options.require_landlock->rule.position);
  }
  if (const auto* port = low_forwarded_port(plan); port != nullptr && !host.guard_mounts()) {
    throw Error("this host lets no sandbox bind a port below 1024", "use a higher port",
                port->rule.position);
  }
}

/// What a policy puts in /dev may have the name of a usual device, and only bwrap orders those.
bool has_devices_of_policy(const std::vector<Mount>& mounts) {
  return std::ranges::any_of(mounts, [](const Mount& mount) {
    return is_device_path(mount.path) && mount.path != "/dev" &&
           mount.kind != Mount::Kind::kMessageQueues && !is_within(mount.path, kOwnFolder);
  });
}

/// bwrap then makes /dev empty, and shows the host's in the work folder for the guard to pick from.
void leave_devices_to_guard(std::vector<Mount>& mounts) {
  for (Mount& mount : mounts) {
    if (mount.kind == Mount::Kind::kDev) mount.kind = Mount::Kind::kEmptyDev;
    if (mount.path != kWorkFolder) continue;
    mount = {.kind = Mount::Kind::kBindDevice, .path = mount.path, .source = "/dev"};
  }
}

/// bwrap cannot share an overlay between runs, and before 0.11 it has none.
bool launcher_mounts(const Plan& plan, const Host& host, const Mount& mount) {
  if (mount.kind != Mount::Kind::kOverlay) return false;
  return !host.overlay || !host.tmpfs_holds_layers || plan.store.kept_overlays.contains(mount.path);
}

Filter filter_for(const Plan& plan, const Host& host, Purpose purpose) {
  if (is_on(plan.options.nested)) return Filter::kNestingCommand;
  // That filter leaves user namespaces to the observer, which sees nothing of PID 1.
  const bool is_observed = purpose == Purpose::kTrace && has_landlock_domain(plan, host);
  return is_observed ? Filter::kTracedCommand : Filter::kCommand;
}

/// With signals kept in, a program that stops its own process group for Ctrl-Z cannot stop bwrap's
/// monitor, and the shell waits for ever. Where that group is only the user's job, they may reach
/// it: no other process of the host's can be named. But a stopped monitor keeps no timeout.
bool lets_signals_reach_job(const Plan& plan, const Host& host) {
  const bool must_be_strict =
      plan.limit(Limit::kTimeout) != nullptr || is_on(plan.options.require_landlock);
  return host.terminal && host.in_own_job && !must_be_strict;
}

}  // namespace

bool has_landlock_domain(const Plan& plan, const Host& host) {
  return host.landlock_scopes() || (host.landlock_files() && !is_on(plan.options.nested));
}

Setup set_up(const Plan& plan, const Host& host, Purpose purpose, std::vector<Mount> own) {
  refuse_what_cannot_bind(plan, host);
  Setup setup{.guard_stays = !plan.sidecar_reasons.empty(),
              .is_traced = purpose == Purpose::kTrace,
              .filter = filter_for(plan, host, purpose),
              .landlock_files = host.landlock_files() && !is_on(plan.options.nested),
              .landlock_scopes = host.landlock_scopes(),
              .landlock_signals = host.landlock_scopes() && !lets_signals_reach_job(plan, host),
              .new_session = !host.landlock_scopes() && !host.terminal};

  own.push_back(
      {.kind = Mount::Kind::kFolder, .path = RealPath::vouched(kWorkFolder), .mode = 0755});
  // Landlock's file rules govern message queues too, and a rule needs a folder to lie on.
  if (setup.landlock_files && host.has_message_queues) {
    own.push_back({.kind = Mount::Kind::kMessageQueues, .path = RealPath::vouched("/dev/mqueue")});
  }
  std::vector<Mount> mounts = mounts_for(plan, own);
  setup.guard_adds_devices = host.guard_mounts() && !has_devices_of_policy(mounts);
  if (setup.guard_adds_devices) leave_devices_to_guard(mounts);
  setup.by_guard.reserve(mounts.size());
  for (Mount& mount : mounts) {
    if (launcher_mounts(plan, host, mount)) mount.kind = Mount::Kind::kOwnOverlay;
    const bool is_guards = host.guard_mounts() && mount.placer == Placer::kGuard;
    (is_guards ? setup.by_guard : setup.by_bwrap).push_back(std::move(mount));
  }
  return setup;
}

std::vector<std::string> weaknesses(const Plan& plan, const Host& host) {
  std::vector<std::string> all = landlock_gaps(plan, host);
  if (is_on(plan.options.nested)) {
    all.emplace_back(
        "from a namespace of its own, a command can move or delete a restricted path "
        "in a writable folder, and so expose it to the next run");
  }
  if (host.shared_proc)
    all.emplace_back("the command can list the host's processes, with their arguments");
  if (!host.guard_mounts()) {
    all.emplace_back("a link that leads to a restricted path can be replaced; the target is safe");
  }
  return all;
}

}  // namespace sbx::bwrap

// Sockets and devices, and the grants without which they, make's jobserver and the system's name
// look-ups would not work.

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "plan/grants.h"
#include "plan/network.h"

namespace sbx {
namespace {

/// Calls `add` for each path that a socket or device entry names.
template <typename Add>
void for_each_target(GrantPhase& phase, const std::vector<PathEntry>& entries, Add add) {
  for (const PathEntry& entry : entries) {
    phase.diagnostics.attempt(entry.rule.position, [&] {
      const Expanded expanded = phase.expand(entry, Effect::kGives);
      for (const Pattern& pattern : expanded.patterns) {
        if (pattern.tail.size() > 1 || (!pattern.tail.empty() && pattern.tail[0].is_any_depth())) {
          throw Error(entry.rule.key + " takes wildcards only in the last name", "name the folder");
        }
        if (pattern.tail.empty()) {
          const Resolved target = phase.disk.resolve(pattern.base);
          if (target.kind != FileKind::kMissing) {
            add(target, entry.rule);
          } else if (expanded.plain && !entry.optional) {
            throw Error(quote(pattern.base) + " does not exist", "add optional = true to skip it");
          }
          continue;
        }
        for (const std::string& name : list_folder(pattern.base).or_empty()) {
          if (!pattern.tail[0].matches(name)) continue;
          add(phase.disk.resolve(join_path(pattern.base, name)), entry.rule);
        }
      }
    });
  }
}

void refuse_planted(const GrantPhase& phase, const Resolved& target) {
  const Link* link = phase.planted_link(target);
  if (link == nullptr) return;
  throw Error("the link " + quote(link->path) + " leads to " + quote(target.path) +
                  ", and a command could have planted it",
              "if that target is meant, name it by its own path");
}

/// Whether a written grant hides the host's file, or keeps it from being written. The sandbox's own
/// /tmp and the read-only root are the baseline, which no rule wrote.
bool is_closed_by_rule(const GrantPhase& phase, const RealPath& path) {
  const Verdict verdict = phase.access.verdict(path);
  return verdict.grant->rule && !verdict.grant->is_home && !verdict.writes_host();
}

/// GNU make 4.4 passes its jobserver as a FIFO in /tmp, where older ones pass a pipe. A variable
/// names it, so it is opened only if no rule closes it.
void add_jobserver(GrantPhase& phase) {
  constexpr std::string_view kOption = "--jobserver-auth=fifo:/";
  const std::string flags = value_of(phase.anchors.environment, "MAKEFLAGS");
  for (const std::string& word : split(flags, " ")) {
    if (!word.starts_with(kOption)) continue;
    const Resolved fifo = phase.disk.resolve(word.substr(kOption.size() - 1));
    const FileStatus& status = phase.disk.status(fifo.path);
    const bool is_makes = S_ISFIFO(status.mode) && status.owner == getuid() &&
                          name_of(fifo.path).starts_with("GMfifo");
    if (!is_makes || is_closed_by_rule(phase, fifo.path)) continue;
    // Its links are left out, since one may lie in a hidden folder.
    phase.grant({.path = fifo.path, .kind = fifo.kind}, Access::kWrite,
                own_rule(Rule::Kind::kJobserver, fifo.path));
  }
}

}  // namespace

void add_endpoints(GrantPhase& phase) {
  for_each_target(phase, phase.policy.sockets, [&](const Resolved& socket, const Rule& rule) {
    refuse_planted(phase, socket);
    if (socket.kind != FileKind::kOther && socket.kind != FileKind::kFolder) {
      throw Error(quote(socket.path) + " is not a socket", "name a socket, or a folder of them");
    }
    phase.reveal(socket, rule, GrantPhase::Hiding::kOverride);
    phase.sockets[socket.path] = rule;
  });
  for_each_target(phase, phase.policy.devices, [&](const Resolved& device, const Rule& rule) {
    refuse_planted(phase, device);
    if (!is_within(device.path, "/dev") || device.path == "/dev" ||
        is_within(device.path, "/dev/shm") || is_within(device.path, "/dev/pts")) {
      throw Error(quote(device.path) + " is not a device", "name one in /dev, such as /dev/dri");
    }
    for (const Link& link : device.links) phase.paths.links[link.path] = link.target;
    phase.devices[device.path] = rule;
  });
  add_jobserver(phase);

  if (mode_of(phase.network) == NetworkMode::kAllowlist || is_on(phase.options.nested)) {
    phase.reveal_sbx();
  }
  std::vector<std::string> needed = phase.capabilities.system_paths;
  // It is often a link into /run, of which the sandbox may have its own.
  const bool has_own_folders = !phase.capabilities.own_folders.empty();
  if (has_own_folders && mode_of(phase.network) == NetworkMode::kHost)
    needed.emplace_back("/etc/resolv.conf");
  for (const std::string& path : needed) {
    const Resolved target = phase.disk.resolve(path);
    if (std::none_of(target.links.begin(), target.links.end(), [&](const Link& link) {
          return phase.access.verdict(link.path).writes_host();
        })) {
      phase.reveal(target, std::nullopt, GrantPhase::Hiding::kRespect);
    }
  }
}

}  // namespace sbx

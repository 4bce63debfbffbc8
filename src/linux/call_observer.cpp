#include "linux/call_observer.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "linux/traced_call.h"
#include "paths/resolver.h"
#include "run/sidecar.h"

namespace sbx::bwrap {
namespace {

/// Holds each call against the plan.
class CallObserver {
 public:
  CallObserver(const Plan& plan, RefusalLog& refusals) : plan_(plan), refusals_(refusals) {
    for (const std::uint16_t port : forwarded_ports(plan, plan.network.connect)) {
      served_ports_.insert(port);
    }
    served_ports_.insert(plan.capabilities.proxy_port);
    for (const auto& [path, hold] : plan.held) fresh_disk_.assume_missing(path);
  }

  /// Returns the errno with which the call must fail, or 0 if it goes on.
  int observe(const seccomp_notif& notification) {
    const TracedCall call(notification);
    const int number = notification.data.nr;
    // The filter reports these two only if they ask for a user namespace.
    if (number == SYS_unshare || number == SYS_clone) {
      if (is_on(plan_.options.nested)) return 0;
      refuse(call, Kind::kUserNamespace, "a user namespace");
      return EPERM;
    }
    try {
      if (number == SYS_bind) observe_bind(call);
      if (number == SYS_connect) observe_connect(call);
      const std::vector<PathUse> uses = call.paths();
      for (const PathUse& use : uses) observe_path(call, use);
      if (uses.size() == 2) observe_move(call, uses[0], uses[1]);
    } catch (const Error&) {
      return 0;  // A path that cannot be looked at costs no more than a line of the report.
    }
    return 0;
  }

 private:
  using Kind = Refusal::Kind;
  using Action = PathUse::Action;

  void refuse(const TracedCall& call, Kind kind, std::string target) {
    refusals_.add({.kind = kind, .target = std::move(target), .program = call.program()});
  }

  void observe_path(const TracedCall& call, const PathUse& use) {
    if (is_within(use.path, "/proc")) return;
    // Most calls are probes for files that are not there, and cost one look.
    const bool reads =
        use.action == Action::kLook || use.action == Action::kEnter || use.action == Action::kRead;
    if (reads && readable_for_good_.contains(use.path)) return;
    if (reads && !examine(use.path).is_found()) return;

    Resolver disk = fresh_disk_;
    const bool follows_link =
        reads || use.action == Action::kWrite || use.action == Action::kWriteOrCreate;
    const Resolved file = follows_link ? disk.resolve(use.path) : disk.locate(use.path);
    const auto is_in_proc = [](const Link& link) { return is_within(link.path, "/proc"); };
    if (is_within(file.path, "/proc") || std::ranges::any_of(file.links, is_in_proc)) return;
    if (is_device_path(file.path)) {
      return observe_device(call, file.path, disk.status(file.path));
    }
    if (const Link* link = first_unseen_link(call, file)) {
      return refuse(call, Kind::kRead, link->path);
    }

    const bool exists = file.kind != FileKind::kMissing;
    const bool writable = plan_.verdict_in_force(file.path).write();
    const bool is_fixed = reads && exists && !writable && file.path.str() == use.path;
    if (is_fixed && plan_.verdict_in_force(file.path).reads_host()) {
      readable_for_good_.insert(use.path);
    }
    if (reads || (use.action == Action::kMakeFolder && exists)) {
      if (exists) observe_read(call, use.action, file);
    } else if (use.action == Action::kWrite || use.action == Action::kWriteUnfollowed ||
               (use.action == Action::kWriteOrCreate && exists)) {
      if (exists && !writable) refuse(call, Kind::kWrite, file.path);
    } else if (disk.status(file.path.parent()).kind == FileKind::kFolder ||
               plan_.held.contains(file.path.parent())) {
      observe_change_of_name(call, use.action, file);
    }
  }

  /// Of a rename or a hard link that no rule refuses. The sandbox's own /tmp is left out, since no
  /// tool counts on that being the project's file system.
  void observe_move(const TracedCall& call, const PathUse& from, const PathUse& to) {
    Resolver disk = fresh_disk_;
    const Resolved source = disk.locate(from.path);
    const Verdict here = plan_.verdict_in_force(source.path);
    const Verdict there = plan_.verdict_in_force(disk.locate(to.path).path);
    const bool is_rename = from.action == Action::kRemove;
    const bool is_allowed =
        here.reads_host() && there.reads_host() && there.write() && (here.write() || !is_rename);
    if (source.kind == FileKind::kMissing || !is_allowed) return;
    const bool is_in_draft =
        !plan_.store.draft.empty() && is_within(source.path, plan_.anchors.project);
    const bool is_overlaid = is_in_draft || here.grant->access == Access::kOverlay;
    const bool moves_overlaid_folder = is_overlaid && source.kind == FileKind::kFolder;
    const bool crosses = mount_of(*here.grant) != mount_of(*there.grant);
    if (crosses || moves_overlaid_folder) refuse(call, Kind::kMove, source.path);
  }

  /// A grant that adds nothing to the one around it has no mount of its own.
  [[nodiscard]] const Grant* mount_of(const Grant& grant) const {
    const Grant* around = plan_.access.verdict(grant.path.parent()).grant;
    return around != &grant && around->access == grant.access ? mount_of(*around) : &grant;
  }

  /// A link that the sandbox does not show leads nowhere, whatever its target allows.
  [[nodiscard]] const Link* first_unseen_link(const TracedCall& call, const Resolved& file) const {
    for (const Link& link : file.links) {
      const bool is_closed = !plan_.verdict_in_force(link.path.parent()).reads_host();
      if (is_closed && !plan_.links.contains(link.path) && !call.sees(link.path)) return &link;
    }
    return nullptr;
  }

  void observe_device(const TracedCall& call, const RealPath& path, const FileStatus& status) {
    const bool is_device = S_ISCHR(status.mode) || S_ISBLK(status.mode) || S_ISDIR(status.mode);
    if (is_device && !is_within(path, "/dev/pts") && !call.sees(path)) {
      refuse(call, Kind::kDevice, path);
    }
  }

  /// Of a file that the host has.
  void observe_read(const TracedCall& call, Action action, const Resolved& file) {
    const Verdict verdict = plan_.verdict_in_force(file.path);
    // An empty scratch folder is what was asked for.
    const bool is_scratch = verdict.grant->access == Access::kScratch && verdict.grant->rule;
    if (verdict.reads_host() || (is_scratch && verdict.read())) return;
    if (plan_.replaced_files.contains(file.path)) return;
    if (action == Action::kMakeFolder) {
      if (!verdict.write() && !call.sees(file.path)) refuse(call, Kind::kMakeFolder, file.path);
      return;
    }
    const bool is_refused_read = action == Action::kRead && !verdict.read();
    const bool is_refused_entry = action == Action::kEnter && call.finds_closed(file.path);
    if (is_refused_read || is_refused_entry || !call.sees(file.path)) {
      refuse(call, Kind::kRead, file.path);
    } else if (verdict.deny != nullptr && file.kind == FileKind::kFile) {
      refuse(call, Kind::kExamine, file.path);
    }
  }

  void observe_change_of_name(const TracedCall& call, Action action, const Resolved& file) {
    const bool exists = file.kind != FileKind::kMissing;
    const bool has_name = exists || plan_.held.contains(file.path);
    const bool fails_anyway =
        action == Action::kRemove ? !has_name : exists && action != Action::kReplace;
    if (fails_anyway) return;
    const Verdict own = plan_.verdict_in_force(file.path);
    const Verdict folder = plan_.verdict_in_force(file.path.parent());
    const bool is_mounted =
        plan_.pinned.contains(file.path) || own.grant->access != folder.grant->access;
    if (own.write() && folder.write() && !is_mounted) return;
    refuse(call, action == Action::kMakeFolder ? Kind::kMakeFolder : Kind::kChangeName, file.path);
  }

  void observe_bind(const TracedCall& call) {
    const SocketUse socket = call.socket();
    if (!socket.path.empty()) {
      if (own_sockets_.size() < RefusalLog::kMostKept) {
        own_sockets_.insert(Resolver().resolve(socket.path).path);
      }
      return observe_path(call, {.action = Action::kCreate, .path = socket.path});
    }
    if (socket.destination && socket.destination->port == 0) has_picked_port_ = true;
    if (!has_own_network(socket)) return;
    const std::uint16_t port = socket.destination->port;
    served_ports_.insert(port);
    const std::vector<std::uint16_t> published = forwarded_ports(plan_, plan_.network.listen);
    if (std::ranges::count(published, port) == 0) refuse(call, Kind::kServer, std::to_string(port));
  }

  void observe_connect(const TracedCall& call) {
    constexpr std::uint16_t kFirstPickedPort = 32768;
    constexpr std::uint16_t kDns = 53;
    const SocketUse socket = call.socket();
    if (!socket.path.empty()) return observe_unix_connect(call, socket.path);
    if (!has_own_network(socket)) return;
    const Destination& to = *socket.destination;
    const bool is_served = served_ports_.contains(to.port);
    if (!is_loopback(*to.address) || (to.port == kDns && !is_served)) {
      // Where these lead to the proxy, it reports them itself, and by name.
      if (!plan_.network_plan.direct_connections) refuse(call, Kind::kDirect, to_string(to));
    } else if (!is_served && (to.port < kFirstPickedPort || !has_picked_port_)) {
      refuse(call, Kind::kPort, std::to_string(to.port));
    }
  }

  /// Whether it names a port, in a network that is the sandbox's own.
  [[nodiscard]] bool has_own_network(const SocketUse& socket) const {
    return socket.destination && socket.destination->port != 0 &&
           mode_of(plan_.network) != NetworkMode::kHost;
  }

  void observe_unix_connect(const TracedCall& call, const std::string& path) {
    const Resolved socket = Resolver().resolve(path);
    if (socket.kind != FileKind::kOther || own_sockets_.contains(socket.path)) return;
    for (const auto& [allowed, rule] : plan_.sockets) {
      if (is_within(socket.path, allowed) && plan_.access.verdict(socket.path).read()) return;
    }
    refuse(call, Kind::kSocket, socket.path);
  }

  const Plan& plan_;
  RefusalLog& refusals_;
  /// Each call starts from a copy. It is told of the held paths, since the proxy may not list a
  /// folder to see whether that is an unused placeholder.
  Resolver fresh_disk_{Resolver::OnLockedFolder::kRecord};
  std::set<std::uint16_t> served_ports_;  ///< Inside, by the proxy or by the command.
  /// A server inside has let the kernel pick its port, and that port is not seen.
  bool has_picked_port_ = false;
  PathSet own_sockets_;
  /// The command cannot change these, so one look will do. The less time the observer takes, the
  /// sooner it is woken, and a signal can interrupt a call only until then.
  std::unordered_set<std::string> readable_for_good_;
};

}  // namespace

void observe_calls(const Fd& calls, const Plan& plan, RefusalLog& refusals) {
  // Since Linux 6.6, this runs the observer on the caller's core, without a trip through the
  // scheduler.
  constexpr unsigned long kSetFlags = SECCOMP_IOW(4, __u64);
  ioctl(calls.get(), kSetFlags, 1UL);
  CallObserver observer(plan, refusals);
  while (true) {
    pollfd ready{.fd = calls.get(), .events = POLLIN};
    if (poll(&ready, 1, -1) < 0) continue;
    if ((ready.revents & POLLIN) == 0) return;
    seccomp_notif call{};
    if (ioctl(calls.get(), SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) continue;
    seccomp_notif_resp answer{.id = call.id, .error = -observer.observe(call)};
    if (answer.error == 0) answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    ioctl(calls.get(), SECCOMP_IOCTL_NOTIF_SEND, &answer);
  }
}

}  // namespace sbx::bwrap

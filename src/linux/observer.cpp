#include "linux/observer.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <sys/uio.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <cstring>
#include <map>
#include <set>
#include <unordered_set>

#include "base/disk.h"
#include "paths/path.h"
#include "paths/resolver.h"
#include "plan/network.h"
#include "run/sidecar.h"

namespace sbx::bwrap {
namespace {

/// A path among a call's arguments, and what the call would do with it.
struct PathUse {
  enum class Action {
    kLook,
    kEnter,
    kRead,
    kWrite,
    kWriteUnfollowed,  ///< Of a link itself, if the path is one.
    kWriteOrCreate,
    kCreate,
    kMakeFolder,
    kRemove,
    kReplace,
  };

  Action action;
  std::string path;  ///< Absolute, and not resolved.
};

/// The address of a bind or a connect. At most one member is set.
struct SocketUse {
  std::string path;
  std::optional<Destination> destination;
};

/// Reads the arguments of a system call that a traced process waits in. What cannot be read is left
/// out. The process may change them afterwards, so no rule may rest on them.
class TracedCall {
 public:
  explicit TracedCall(const seccomp_notif& call) : call_(call) {}

  [[nodiscard]] std::vector<PathUse> paths() const;
  [[nodiscard]] SocketUse socket() const;

  /// Whether the process would find something at `path`.
  [[nodiscard]] bool sees(const std::string& path) const;
  /// Whether it would find a folder there that it cannot enter, as a mask is.
  [[nodiscard]] bool finds_closed(const std::string& path) const;
  /// The name of its executable.
  [[nodiscard]] std::string program() const;

 private:
  [[nodiscard]] PathUse::Action action_of_open(int path_argument) const;
  size_t peek(std::uint64_t address, void* data, size_t size) const;
  [[nodiscard]] std::string peek_string(std::uint64_t address) const;
  [[nodiscard]] std::string in_process(const std::string& name) const;
  [[nodiscard]] std::string absolute(int folder, const std::string& path) const;

  const seccomp_notif& call_;
};

/// Where a call has a path. The numbers count its arguments.
struct PathOperand {
  std::optional<PathUse::Action> action;  ///< None if the flags of an open decide.
  std::optional<int> folder;              ///< What the path starts at, if not the current folder.
  int path = 0;
};

// Older headers lack these, which are the same on every architecture.
constexpr long kFchmodat2 = 452;
constexpr long kSetxattrat = 463;
constexpr long kRemovexattrat = 466;

std::multimap<long, PathOperand> make_path_operands() {
  using Action = PathUse::Action;
  std::multimap<long, PathOperand> table;
  // `at` adds calls that take a folder and then a path, and `plain` those that take a path alone.
  const auto at = [&](std::optional<Action> action, int folder, std::initializer_list<long> calls) {
    for (const long call : calls) {
      table.insert({call, {.action = action, .folder = folder, .path = folder + 1}});
    }
  };
  const auto plain = [&](std::optional<Action> action, int path,
                         std::initializer_list<long> calls) {
    for (const long call : calls) table.insert({call, {.action = action, .path = path}});
  };
  at(std::nullopt, 0, {SYS_openat, SYS_openat2});
  at(Action::kLook, 0, {SYS_newfstatat, SYS_statx, SYS_faccessat, SYS_faccessat2});
  at(Action::kRead, 0, {SYS_linkat, SYS_execveat});
  at(Action::kWrite, 0,
     {SYS_fchmodat, SYS_fchownat, SYS_utimensat, kFchmodat2, kSetxattrat, kRemovexattrat});
  at(Action::kMakeFolder, 0, {SYS_mkdirat});
  at(Action::kCreate, 0, {SYS_mknodat});
  at(Action::kCreate, 1, {SYS_symlinkat});
  at(Action::kCreate, 2, {SYS_linkat});
  at(Action::kRemove, 0, {SYS_unlinkat, SYS_renameat, SYS_renameat2});
  at(Action::kReplace, 2, {SYS_renameat, SYS_renameat2});
  plain(Action::kEnter, 0, {SYS_chdir});
  plain(Action::kRead, 0, {SYS_execve});
  plain(Action::kWrite, 0, {SYS_truncate, SYS_setxattr, SYS_removexattr});
  plain(Action::kWriteUnfollowed, 0, {SYS_lsetxattr, SYS_lremovexattr});
#ifdef SYS_open
  plain(std::nullopt, 0, {SYS_open});
  plain(Action::kLook, 0, {SYS_stat, SYS_access});
  plain(Action::kRead, 0, {SYS_link});
  plain(Action::kWrite, 0, {SYS_chmod, SYS_chown, SYS_utime, SYS_utimes});
  plain(Action::kWriteUnfollowed, 0, {SYS_lchown});
  at(Action::kWrite, 0, {SYS_futimesat});
  plain(Action::kWriteOrCreate, 0, {SYS_creat});
  plain(Action::kMakeFolder, 0, {SYS_mkdir});
  plain(Action::kCreate, 0, {SYS_mknod});
  plain(Action::kCreate, 1, {SYS_link, SYS_symlink});
  plain(Action::kRemove, 0, {SYS_unlink, SYS_rmdir, SYS_rename});
  plain(Action::kReplace, 1, {SYS_rename});
#endif
  return table;
}

std::vector<PathUse> TracedCall::paths() const {
  static const std::multimap<long, PathOperand> operands = make_path_operands();
  const auto& arguments = call_.data.args;
  std::vector<PathUse> uses;
  const auto [first, last] = operands.equal_range(call_.data.nr);
  for (auto entry = first; entry != last; ++entry) {
    const PathOperand& operand = entry->second;
    const int folder = operand.folder ? static_cast<int>(arguments[*operand.folder]) : AT_FDCWD;
    std::string path = absolute(folder, peek_string(arguments[operand.path]));
    if (path.empty()) continue;
    uses.push_back({.action = operand.action ? *operand.action : action_of_open(operand.path),
                    .path = std::move(path)});
  }
  static const std::map<long, int> flags_of{{SYS_utimensat, 3},
                                            {SYS_fchownat, 4},
                                            {kFchmodat2, 3},
                                            {kSetxattrat, 2},
                                            {kRemovexattrat, 2}};
  const auto flags = flags_of.find(call_.data.nr);
  const bool spares_link =
      flags != flags_of.end() && (arguments[flags->second] & AT_SYMLINK_NOFOLLOW) != 0;
  if (spares_link && !uses.empty()) uses[0].action = PathUse::Action::kWriteUnfollowed;
  // mv tries this on a folder first, to learn that it is one.
  const bool keeps_target =
      call_.data.nr == SYS_renameat2 && (arguments[4] & RENAME_NOREPLACE) != 0;
  if (keeps_target && uses.size() == 2) uses[1].action = PathUse::Action::kCreate;
  return uses;
}

PathUse::Action TracedCall::action_of_open(int path_argument) const {
  std::uint64_t flags = call_.data.args[path_argument + 1];
  // openat2 takes a struct that starts with the flags.
  if (call_.data.nr == SYS_openat2) peek(flags, &flags, sizeof flags);
  if ((flags & O_PATH) != 0) return PathUse::Action::kLook;
  if ((flags & O_CREAT) != 0) return PathUse::Action::kWriteOrCreate;
  return (flags & O_ACCMODE) == O_RDONLY ? PathUse::Action::kRead : PathUse::Action::kWrite;
}

SocketUse TracedCall::socket() const {
  union {
    sockaddr any;
    sockaddr_in ipv4;
    sockaddr_in6 ipv6;
    std::array<char, sizeof(sockaddr_un) + 1> bytes;  // A path may fill sun_path, with no NUL.
  } address{.bytes = {}};
  peek(call_.data.args[1], &address, std::min<size_t>(call_.data.args[2], sizeof(sockaddr_un)));

  Address ip{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF};
  switch (address.any.sa_family) {
    case AF_UNIX:
      return {.path = absolute(AT_FDCWD, &address.bytes[offsetof(sockaddr_un, sun_path)])};
    case AF_INET:
      std::memcpy(&ip[12], &address.ipv4.sin_addr, 4);
      break;
    case AF_INET6:
      std::memcpy(ip.data(), &address.ipv6.sin6_addr, ip.size());
      break;
    default:
      return {};
  }
  // Both families have the port in the same place.
  const std::uint16_t port = ntohs(address.ipv4.sin_port);
  return {.destination = Destination{.host = to_string(ip), .address = ip, .port = port}};
}

bool TracedCall::sees(const std::string& path) const {
  return examine(in_process("root" + path)).is_found();
}

bool TracedCall::finds_closed(const std::string& path) const {
  const FileStatus status = examine(in_process("root" + path)).best_effort();
  return status.kind == FileKind::kFolder && (status.mode & 0111) == 0;
}

std::string TracedCall::program() const {
  return name_of(read_link(in_process("exe")).best_effort());
}

size_t TracedCall::peek(std::uint64_t address, void* data, size_t size) const {
  const iovec here{.iov_base = data, .iov_len = size};
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const iovec there{.iov_base = reinterpret_cast<void*>(address), .iov_len = size};
  const ssize_t copied = process_vm_readv(static_cast<pid_t>(call_.pid), &here, 1, &there, 1, 0);
  return static_cast<size_t>(std::max<ssize_t>(copied, 0));
}

std::string TracedCall::peek_string(std::uint64_t address) const {
  std::array<char, PATH_MAX> text;
  for (const size_t size : {size_t{256}, text.size()}) {
    const std::string_view seen(text.data(), peek(address, text.data(), size));
    if (seen.find('\0') != std::string_view::npos) return text.data();
  }
  return "";
}

std::string TracedCall::in_process(const std::string& name) const {
  return "/proc/" + std::to_string(call_.pid) + "/" + name;
}

std::string TracedCall::absolute(int folder, const std::string& path) const {
  if (path.empty() || path.starts_with('/')) return path;
  const std::string link = folder == AT_FDCWD ? "cwd" : "fd/" + std::to_string(folder);
  const std::string base = read_link(in_process(link)).best_effort();
  return base.starts_with('/') ? join_path(base, path) : "";
}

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
    if (plan_.replaced_files.contains(file.path) || is_within_any(file.path, own_folders_)) return;
    if (action == Action::kMakeFolder && verdict.write()) {
      own_folders_.insert(file.path);
      return refusals_.withdraw_reads(file.path);
    }
    if (action == Action::kMakeFolder) {
      if (!call.sees(file.path)) refuse(call, Kind::kMakeFolder, file.path);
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
  /// What the command has made in the sandbox's own /tmp, under a name that the host has too. Such
  /// a folder is a cache, and the command does not miss the host's.
  PathSet own_folders_;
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

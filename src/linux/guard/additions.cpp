#include "linux/guard/additions.h"

#include <sys/socket.h>

#include <algorithm>

#include "base/text.h"
#include "linux/allow_server.h"
#include "plan/added_folder.h"
#include "plan/network.h"
#include "policy/load.h"

namespace sbx::bwrap {
namespace {

constexpr size_t kMostClients = 128;

bool has_sent_all(const Fd& client) {
  pollfd ended{.fd = client.get(), .events = POLLRDHUP};
  return poll(&ended, 1, 0) > 0;
}

/// The guard has the launcher's memory, and so its arguments.
std::vector<std::string> launchers_words(const Plan& plan) {
  std::string text = read_start(on_host("/proc/self/cmdline"), 32 << 10).best_effort();
  for (const PlannedCredential& credential : plan.network_plan.credentials) {
    if (credential.held) text = credential.held->without_value(std::move(text));
  }
  std::vector<std::string> words;
  for (size_t start = text.find('\0') + 1; start > 0 && start < text.size();) {
    words.emplace_back(text.c_str() + start);
    start += words.back().size() + 1;
  }
  return words;
}

void refuse_closed_port(const Plan& plan, std::uint16_t port) {
  for (const Setting<HostPattern>& deny : plan.network.deny) {
    if (!denies_loopback(deny.value, port)) continue;
    throw Error("port " + std::to_string(port) + " is denied by " + describe(deny.rule),
                "a deny always wins: remove that entry, and start the run again");
  }
  // Only the run's own proxy has the value, and applies `requests`.
  for (const PlannedCredential& credential : plan.network_plan.credentials) {
    const auto is_listed = [&](const char* host) {
      return credential.held && credential.held->lists(*parse_destination(host, port));
    };
    if (std::ranges::none_of(kLoopbackHosts, is_listed)) continue;
    throw Error("the credential " + quote(credential.name) + " lists port " + std::to_string(port) +
                ", which cannot be added during a run");
  }
}

}  // namespace

Additions::Additions(GuardStart& guard)
    : guard_(guard),
      plan_(guard.request.plan),
      connect_(forwarded_ports(plan_, plan_.network.connect)),
      listen_(forwarded_ports(plan_, plan_.network.listen)) {
  try {
    socket_.emplace(plan_.anchors.environment, guard.launcher, RunSocket::Of::kGuard);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): no rule needs it.
  }
}

void Additions::add_waits(std::vector<pollfd>& waits) const {
  if (socket_) waits.push_back({.fd = socket_->listener.get(), .events = POLLIN});
  for (const Fd& client : clients_) waits.push_back({.fd = client.get(), .events = POLLRDHUP});
  for (const AddedFolder& folder : folders_) {
    for (const int fd : folder.descriptors()) waits.push_back({.fd = fd, .events = POLLIN});
  }
}

void Additions::serve(const Init& init, Masks* masks) {
  for (AddedFolder& folder : folders_) folder.catch_up();
  if (!socket_) return;
  Fd fresh(accept4(socket_->listener.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (fresh) clients_.push_back(std::move(fresh));
  if (clients_.size() > kMostClients) clients_.pop_front();
  // One at a time, so that the rules are kept in between.
  const auto client = std::ranges::find_if(clients_, has_sent_all);
  if (client == clients_.end()) return;
  const Channel channel(std::move(*client));
  clients_.erase(client);
  report_errors_to(channel, [&] { answer(duplicate(channel.fd()), init, masks); });
}

void Additions::answer(const Fd& client, const Init& init, Masks* masks) {
  RunRequest request = receive_request(client);
  require_outside_every_sandbox(client, request, on_host(kOwnPidNamespace));
  check_ports(request);
  check_folders(request, masks);
  Parcel handles;
  if (request.is_prepared) {
    add(request, masks);
  } else if (!request.wanted.is_empty()) {
    handles.add(Role::kCommand, duplicate(init.process().get()));
    handles.add(Role::kMountNamespace, init.open_namespace("mnt"));
    handles.add(Role::kNetworkNamespace, init.open_namespace("net"));
    const int log = guard_.request.sidecar.net_log;
    if (log >= 0) handles.add(Role::kStream, duplicate(log));
  }
  LiveRun reply = state();
  reply.lacking = request.wanted;
  send_parcel(client, handles);
  reply_with(client, reply);
}

void Additions::check_ports(RunRequest& request) const {
  Addition& wanted = request.wanted;
  const auto has = [](const std::vector<std::uint16_t>& ports, std::uint16_t port) {
    return std::ranges::count(ports, port) > 0;
  };
  const bool has_every_port = mode_of(plan_.network) == NetworkMode::kHost;
  std::erase_if(wanted.connect, [&](auto port) { return has_every_port || has(connect_, port); });
  std::erase_if(wanted.listen, [&](auto port) { return has_every_port || has(listen_, port); });
  const auto refuse_both_ways = [](std::uint16_t port) {
    throw Error("port " + std::to_string(port) + " would be forwarded both ways",
                "use another port for one of the two servers");
  };
  for (const std::uint16_t port : wanted.connect) {
    refuse_closed_port(plan_, port);
    if (has(listen_, port) || has(wanted.listen, port)) refuse_both_ways(port);
  }
  for (const std::uint16_t port : wanted.listen) {
    if (has(connect_, port)) refuse_both_ways(port);
  }
}

void Additions::check_folders(RunRequest& request, const Masks* masks) const {
  if (request.wanted.read.empty()) return;
  if (masks == nullptr) throw Error("this host does not let the guard mount in a sandbox");
  const ChangedRoot host(guard_.request.host_root);
  std::vector<std::string> lacking;
  for (const std::string& path : request.wanted.read) {
    const RealPath folder = find_added_folder(plan_, path);
    const auto shows_it = [&](const AddedFolder& added) {
      return is_within(folder, added.path()) && added.verdict(folder).reads_host();
    };
    const bool is_shown =
        plan_.access.verdict(folder).reads_host() || std::ranges::any_of(folders_, shows_it);
    if (!is_shown && std::ranges::count(lacking, folder.str()) == 0) lacking.push_back(folder);
  }
  // Each tree belongs to the path at its place in the list.
  if (request.is_prepared && lacking != request.wanted.read) {
    throw Error("the folders have changed meanwhile", "try again");
  }
  request.wanted.read = std::move(lacking);
}

void Additions::add(RunRequest& request, Masks* masks) {
  const Addition& wanted = request.wanted;
  // All are planned before any is shown, so a refusal adds nothing.
  std::list<AddedFolder> planned;
  for (const std::string& path : wanted.read) planned.emplace_back(guard_, RealPath::vouched(path));
  for (int index = 0; !planned.empty(); ++index) {
    planned.front().show(request.descriptors.take(Role::kMount, index), *masks);
    added_.push_back("--read " + planned.front().path().str());
    folders_.splice(folders_.end(), planned, planned.begin());
  }
  for (const std::uint16_t port : wanted.connect) {
    connect_.push_back(port);
    added_.push_back("--connect " + std::to_string(port));
  }
  for (const std::uint16_t port : wanted.listen) {
    listen_.push_back(port);
    added_.push_back("--listen " + std::to_string(port));
  }
}

LiveRun Additions::state() const {
  return {.pid = guard_.launcher,
          .project = plan_.anchors.project,
          .added = added_,
          .started_in = plan_.anchors.current_folder,
          .words = launchers_words(plan_)};
}

}  // namespace sbx::bwrap

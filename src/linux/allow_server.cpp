#include "linux/allow_server.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/text.h"
#include "plan/network.h"

namespace sbx::bwrap {
namespace {

/// A command can be refused thousands of names, and nobody reads that many.
void list_refused_hosts(RefusalLog& refusals, LiveRun& state) {
  constexpr size_t kMostListed = 200;
  for (Refusal& refusal : refusals.sorted()) {
    if (refusal.kind != Refusal::Kind::kHost) continue;
    state.refused.push_back({.target = std::move(refusal.target),
                             .reason = std::move(refusal.reason),
                             .allow_entry = std::move(refusal.allow_entry),
                             .count = refusal.count});
  }
  if (state.refused.size() <= kMostListed) return;
  std::ranges::stable_sort(state.refused, std::greater(), &RefusedHost::count);
  state.more_refused = state.refused.size() - kMostListed;
  state.refused.resize(kMostListed);
}

}  // namespace

// The client shows its namespace, since a process with a user namespace of its own may not examine
// the client. Nothing in a sandbox can open a PID namespace above its own.
void require_outside_every_sandbox(const Fd& client, const RunRequest& request,
                                   const std::string& own_pid_namespace) {
  ucred peer{};
  socklen_t size = sizeof peer;
  struct stat own{};
  struct stat shown{};
  const bool is_known = getsockopt(client.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
                        stat(own_pid_namespace.c_str(), &own) == 0 &&
                        fstat(request.pid_namespace.get(), &shown) == 0;
  if (is_known && peer.uid == getuid() && shown.st_dev == own.st_dev &&
      shown.st_ino == own.st_ino) {
    return;
  }
  throw Error("a run cannot be asked from inside a sandbox, or from another container",
              "run `sbx allow` where the run was started");
}

AllowServer::AllowServer(const Plan& plan, Fd listener, pid_t launcher)
    : plan_(plan),
      state_{.pid = launcher, .project = plan.anchors.project},
      listener_(std::move(listener)) {}

void AllowServer::serve(Proxy& proxy, RefusalLog& refusals) {
  while (true) {
    const Fd client(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!client) {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));  // No descriptor is free.
      continue;
    }
    try {
      const RunRequest request = receive_request(client);
      require_outside_every_sandbox(client, request, kOwnPidNamespace);
      add(request.hosts, proxy);
      LiveRun reply = state_;
      if (request.refusals == Refusals::kListed) list_refused_hosts(refusals, reply);
      reply_with(client, reply);
    } catch (const Error& error) {
      reply_with(client, error);
    }
  }
}

void AllowServer::add(const std::vector<std::string>& hosts, Proxy& proxy) {
  if (hosts.empty()) return;
  const Position source{.source = std::make_shared<Source>(Source{.name = "sbx allow"})};
  List<HostPattern> entries;
  for (const std::string& host : hosts) {
    const HostPattern pattern = parse_host_pattern(host);
    if (const Rule* deny = deny_of_all(plan_.network, pattern)) {
      throw Error(quote(host) + " is denied by " + describe(*deny) + ", so nothing was added",
                  "a deny always wins: remove that entry, and start the run again");
    }
    entries.push_back(
        {.value = pattern, .rule = {.position = source, .key = "network.allow", .entry = host}});
  }
  proxy.allow(entries);
  for (const std::string& host : hosts) {
    if (std::ranges::count(state_.added, host) == 0) state_.added.push_back(host);
  }
}

}  // namespace sbx::bwrap

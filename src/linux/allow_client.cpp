#include "linux/allow_client.h"

#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <map>
#include <thread>

#include "base/loopback.h"
#include "base/process.h"
#include "base/text.h"
#include "linux/filters.h"
#include "linux/listeners.h"
#include "linux/mount_calls.h"
#include "run/sidecar.h"

namespace sbx::bwrap {
namespace {

/// The sockets that must be made inside, and a copy of the host's mounts at each folder. The user
/// has every capability in the sandbox's user namespace, and a child uses them for this.
Parcel open_for_sandbox(const Addition& lacking, Parcel& handles) {
  const std::pair<Channel, Channel> ends = Channel::open();
  run_in_child([&] {
    const Fd owner(checked(ioctl(handles.take(Role::kMountNamespace).get(), NS_GET_USERNS),
                           "find the sandbox's user namespace"));
    checked(setns(owner.get(), CLONE_NEWUSER), "join the sandbox's user namespace");
    Parcel opened;
    if (!lacking.read.empty()) checked(unshare(CLONE_NEWNS), "copy the host's mounts");
    int index = 0;
    for (const std::string& path : lacking.read) {
      opened.add(Role::kMount, copy_of(require_point(path)), index++);
    }
    if (lacking.has_ports()) {
      checked(setns(handles.take(Role::kNetworkNamespace).get(), CLONE_NEWNET),
              "join the sandbox's network");
      ListenerPorts ports{.forwarded = lacking.connect};
      if (!lacking.listen.empty()) ports.seed = port_of(listen_on_loopback(0).get());
      add_listeners(ports, opened);
    }
    ends.first.send_ready(opened);
  });
  return ends.second.await_ready("a child of sbx's");
}

Decision added_forwarding(std::uint16_t port, const char* protocol) {
  return {.host = "localhost",
          .port = port,
          .protocol = protocol,
          .allowed = true,
          .reason = "allowed by `sbx allow`"};
}

/// A proxy that only forwards the added ports.
class PortForwarder {
 public:
  /// Takes the published ports on the host, or throws.
  PortForwarder(const Addition& lacking, Parcel& inside, Parcel& handles)
      : lacking_(lacking), sandbox_(handles.take(Role::kCommand)) {
    for (Parcel::Item& item : handles.take_all(Role::kStream)) net_log_ = std::move(item.fd);
    for (const Role role : {Role::kForwardListener, Role::kSeedListener, Role::kSeedSocket}) {
      for (Parcel::Item& item : inside.take_all(role)) {
        sockets_.add(role, std::move(item.fd), item.number);
      }
    }
    for (const std::uint16_t port : lacking.listen) {
      for (const int family : {AF_INET, AF_INET6}) {
        Fd listener = listen_on_loopback(port, family);
        if (listener) sockets_.add(Role::kProxyListener, std::move(listener), port);
      }
    }
  }

  /// Returns once its process serves.
  void start() {
    if (!lacking_.has_ports()) return;
    auto [own_end, proxy_end] = Channel::open();
    if (checked(fork(), "start a proxy") == 0) {
      report_errors_to(proxy_end, [&, &caller = proxy_end] { serve(caller); });
      _exit(0);
    }
    proxy_end = {};
    own_end.await_ready("the proxy");
  }

 private:
  [[noreturn]] void serve(const Channel& caller) {
    prctl(PR_SET_NAME, "sbx-proxy");
    std::vector<int> keep{caller.fd(), sandbox_.get(), net_log_.get()};
    for (const Parcel::Item& item : sockets_.items()) keep.push_back(item.fd.get());
    detach_from_caller(keep);
    const auto log = [this](const Decision& decision) {
      if (net_log_)
        write_all(net_log_.get(), to_json_line(decision, std::chrono::system_clock::now()));
    };
    Proxy proxy({.needs_upstream = false, .on_decision = log});
    give_sockets_to(proxy);
    load_filter(Filter::kProxy);
    std::thread([&] {
      await_end_of(sandbox_);
      proxy.stop();
    }).detach();
    caller.send_ready();
    proxy.run();
    _exit(0);
  }

  void give_sockets_to(Proxy& proxy) {
    for (Parcel::Item& item : sockets_.take_all(Role::kForwardListener)) {
      const auto port = static_cast<std::uint16_t>(item.number);
      proxy.forward_to_host(std::move(item.fd), port, added_forwarding(port, "forward"));
    }
    for (Parcel::Item& item : sockets_.take_all(Role::kSeedListener)) {
      inner_.try_emplace(item.number, std::move(item.fd),
                         sockets_.take(Role::kSeedSocket, item.number));
    }
    const auto make_socket = [this](int family) {
      return inner_.contains(family) ? inner_.at(family).make() : Fd();
    };
    for (Parcel::Item& item : sockets_.take_all(Role::kProxyListener)) {
      const auto port = static_cast<std::uint16_t>(item.number);
      proxy.forward(std::move(item.fd), port, make_socket, added_forwarding(port, "listen"));
    }
  }

  const Addition& lacking_;
  Fd sandbox_;  ///< A pidfd of its PID 1.
  Fd net_log_;
  Parcel sockets_;  ///< The host's listeners have the role kProxyListener, and their port.
  std::map<int, InnerSockets> inner_;
};

}  // namespace

void add_to_run(const LiveRun& run, const Addition& wanted) {
  Parcel handles;
  const Addition lacking = propose_addition(run, wanted, handles);
  if (lacking.is_empty()) return;
  Parcel opened = open_for_sandbox(lacking, handles);
  PortForwarder forwarder(lacking, opened, handles);
  complete_addition(run, lacking, std::move(opened));
  forwarder.start();
}

}  // namespace sbx::bwrap

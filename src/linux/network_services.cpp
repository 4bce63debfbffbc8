#include "linux/network_services.h"

#include <thread>

#include "base/loopback.h"
#include "linux/host.h"
#include "linux/port_owner.h"
#include "plan/network.h"
#include "plan/plan.h"

namespace sbx {
namespace {

Decision forwarding_of(const Setting<std::uint16_t>& port, const char* protocol) {
  return {.host = "localhost",
          .port = port.value,
          .protocol = protocol,
          .allowed = true,
          .reason = "allowed by " + describe(port.rule),
          .rule = describe(port.rule)};
}

Fd listen_to_publish(std::uint16_t port, int family) {
  try {
    return listen_on_loopback(port, family);
  } catch (const Error& error) {
    const std::optional<PublishingRun> run = run_that_publishes(port);
    if (!run) throw;
    throw Error(error.message + " by run " + std::to_string(run->pid) + " (" + run->command + ")",
                "end that run; or take the port out of the policy, and give --listen " +
                    std::to_string(port) + " only to the run that serves it");
  }
}

}  // namespace

NetworkServices::NetworkServices(const Plan& plan, ProxyConfig config, pid_t launcher,
                                 RefusalLog& refusals, Warnings& warnings)
    : plan_(plan),
      config_(std::move(config)),
      launcher_(launcher),
      refusals_(refusals),
      warnings_(warnings) {
  for (const std::uint16_t port : forwarded_ports(plan, plan.network.listen)) {
    for (const int family : {AF_INET, AF_INET6}) {
      Fd listener = listen_to_publish(port, family);
      if (!listener) continue;
      published_.push_back(
          {.listener = std::move(listener), .entry = entry_for_port(plan.network.listen, port)});
    }
  }
}

void NetworkServices::prepare() {
  try {
    if (takes_allow(plan_)) open_allow_server();
    config_.inside_sandbox = bwrap::inside_sbx();
    proxy_.emplace(std::move(config_));
    serve_published_ports();
  } catch (const std::exception&) {
    failure_ = std::current_exception();
  }
}

void NetworkServices::open_allow_server() {
  try {
    allow_.emplace(plan_, plan_.anchors.environment, launcher_);
    config_.can_grow = true;
  } catch (const Error&) {
    config_.can_grow = false;  // There is no store, as inside another sandbox. No rule needs it.
  }
}

void NetworkServices::serve_published_ports() {
  const auto make_socket = [this](int family) {
    const auto maker = inner_sockets_.find(family);
    return maker == inner_sockets_.end() ? Fd() : maker->second.make();
  };
  for (auto& [listener, entry] : published_) {
    proxy_->forward(std::move(listener), entry->value, make_socket,
                    forwarding_of(*entry, "listen"));
  }
}

void NetworkServices::take_sockets(Parcel& parcel) {
  if (failure_) std::rethrow_exception(failure_);
  for (Parcel::Item& item : parcel.take_all(Role::kProxyListener)) {
    proxy_->serve(std::move(item.fd));
  }
  for (Parcel::Item& item : parcel.take_all(Role::kDnsDatagrams)) {
    proxy_->answer_dns_datagrams(std::move(item.fd));
  }
  for (Parcel::Item& item : parcel.take_all(Role::kDnsListener)) {
    proxy_->answer_dns_streams(std::move(item.fd));
  }
  for (Parcel::Item& item : parcel.take_all(Role::kForwardListener)) {
    const auto& port =
        *entry_for_port(plan_.network.connect, static_cast<std::uint16_t>(item.number));
    proxy_->forward_to_host(std::move(item.fd), port.value, forwarding_of(port, "forward"));
  }
  for (Parcel::Item& item : parcel.take_all(Role::kSeedListener)) {
    const int family = item.number;
    inner_sockets_.try_emplace(family, std::move(item.fd), parcel.take(Role::kSeedSocket, family));
  }
}

void NetworkServices::start() {
  serving_.emplace(*proxy_, warnings_);
  if (allow_) std::thread([this] { allow_->serve(*proxy_, refusals_); }).detach();
}

void NetworkServices::stop() {
  if (allow_) allow_->close();
  if (serving_) serving_->stop();
}

}  // namespace sbx

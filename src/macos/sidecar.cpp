#include "macos/sidecar.h"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __APPLE__
#include <sys/event.h>
#endif

#include <algorithm>
#include <chrono>
#include <csignal>
#include <random>

#include "base/loopback.h"
#include "base/process.h"
#include "plan/network.h"
#include "run/sidecar.h"

namespace sbx::seatbelt {
namespace {

/// Readable once the process has ended.
Fd watch_exit(pid_t process) {
#ifdef __APPLE__
  Fd queue(checked(kqueue(), "watch a process"));
  struct kevent request{};
  EV_SET(&request, process, EVFILT_PROC, EV_ADD, NOTE_EXIT, 0, nullptr);
  checked(kevent(queue.get(), &request, 1, nullptr, 0, nullptr), "watch a process");
  return queue;
#else
  return open_process(process);
#endif
}

/// Returns once the command has ended. Ends it if the timeout passes or an owner exits. `exits`
/// watches the command, then the owners.
void supervise(pid_t command, const std::vector<Fd>& exits,
               std::optional<std::chrono::milliseconds> timeout) {
  using Clock = std::chrono::steady_clock;
  auto deadline = Clock::now() + timeout.value_or(std::chrono::milliseconds(0));
  int next_signal = SIGALRM;
  while (true) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
    std::vector<pollfd> waits;
    for (const Fd& exit : exits) waits.push_back({.fd = exit.get(), .events = POLLIN});
    const int ended =
        poll(waits.data(), static_cast<nfds_t>(waits.size()),
             !timeout ? -1 : static_cast<int>(std::clamp<long long>(left, 0, 60'000)));
    if (waits[0].revents != 0) return;
    if (ended > 0) next_signal = SIGKILL;
    if (ended <= 0 && (!timeout || Clock::now() < deadline)) continue;
    kill(command, next_signal);
    if (next_signal == SIGKILL) return;
    // Unlike bwrap's monitor, the command can catch SIGALRM.
    next_signal = SIGKILL;
    deadline = Clock::now() + std::chrono::seconds(1);
  }
}

}  // namespace

std::string random_token() {
  std::random_device source("/dev/urandom");
  std::string token;
  while (token.size() < 32) token += "0123456789abcdef"[source() % 16];
  return token;
}

void start_macos_sidecar(const Plan& plan, const SidecarRequest& request, Fd listener,
                         const Supervision& supervision) {
  const pid_t command = getpid();
  auto [own_end, sidecar_end] = Channel::open();
  // Two forks: as the command's child, the sidecar would hang any program that waits for them all.
  const pid_t between = checked(fork(), "start the sidecar");
  if (between == 0) {
    if (fork() != 0) _exit(0);
    const Channel launcher = std::move(sidecar_end);
    report_errors_to(launcher, [&] {
      Warnings warnings;
      std::vector<int> keep = descriptors_for(request, warnings);
      keep.insert(keep.end(), {launcher.fd(), listener.get()});
      detach_from_caller(keep);
      std::vector<Fd> exits;
      exits.push_back(watch_exit(command));
      for (const pid_t owner : supervision.owners) exits.push_back(watch_exit(owner));
      RefusalLog refusals;
      std::optional<Proxy> proxy;
      if (mode_of(plan.network) == NetworkMode::kAllowlist) {
        ProxyConfig config = proxy_config(plan, request, refusals, warnings);
        config.resolver.ask_system = supervision.look_up;
        proxy.emplace(std::move(config)).serve(std::move(listener));
      }
      supervision.confine();
      std::optional<ProxyThread> serving;
      if (proxy) serving.emplace(*proxy, warnings);
      launcher.send_ready();
      supervise(command, exits, supervision.time_left);
      if (serving) serving->stop();
      if (request.report) request.report(refusals.sorted());
      _exit(0);  // The proxy's thread may still be using what is in scope here.
    });
    _exit(0);
  }
  waitpid(between, nullptr, 0);
  sidecar_end.release();
  own_end.await_ready("the sidecar");
}

}  // namespace sbx::seatbelt

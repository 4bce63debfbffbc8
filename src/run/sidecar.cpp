#include "run/sidecar.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <thread>

#include "base/text.h"
#include "plan/network.h"

namespace sbx {
namespace {

void log_refusal(const Decision& decision, RefusalLog& refusals) {
  // A look-up has no port.
  const std::string port = decision.port == 0 ? "" : ":" + std::to_string(decision.port);
  refusals.add({.kind = Refusal::Kind::kHost,
                .target = decision.host + port,
                .reason = decision.rule.empty() ? decision.reason : decision.rule,
                .allow_entry = decision.allow_entry});
}

/// Sends each of the proxy's decisions to `file`, that of --net-log, and each refusal to
/// `refusals`.
std::function<void(const Decision&)> decision_log(int file, RefusalLog& refusals,
                                                  Warnings& warnings) {
  return [file, &refusals, &warnings, has_warned = false](const Decision& decision) mutable {
    const bool is_lost =
        file >= 0 && !write_all(file, to_json_line(decision, std::chrono::system_clock::now()));
    if (is_lost && !std::exchange(has_warned, true)) {
      warnings.print(
          Error(system_error("write to --net-log").message + "; it lacks lines from now on",
                "make room for it, or name another file"));
    }
    if (!decision.allowed) log_refusal(decision, refusals);
  };
}

}  // namespace

Warnings::Warnings() : ends_(Channel::open()) { park(duplicate(STDERR_FILENO)); }

void Warnings::park(Fd stream) const {
  Parcel parcel;
  parcel.add(Role::kStream, std::move(stream));
  ends_.first.send_ready(parcel);
}

void Warnings::print(const Error& problem, const std::string& label) {
  const std::lock_guard lock(mutex_);
  Fd stream = ends_.second.await_ready("stderr").take(Role::kStream);
  write_all(stream.get(), render(problem, label));
  park(std::move(stream));
}

ProxyThread::ProxyThread(Proxy& proxy, Warnings& warnings) : proxy_(proxy) {
  std::packaged_task<void()> serve([&proxy, &warnings] {
    try {
      proxy.run();
    } catch (const std::exception& failure) {
      warnings.print(Error(std::string("the proxy has stopped: ") + failure.what(),
                           "the command has no network until it is started again"));
    }
  });
  ended_ = serve.get_future();
  std::thread(std::move(serve)).detach();
}

void ProxyThread::stop() {
  proxy_.stop();
  ended_.wait();
}

std::vector<std::uint16_t> forwarded_ports(const Plan& plan, const List<std::uint16_t>& entries) {
  if (mode_of(plan.network) == NetworkMode::kHost) return {};
  std::set<std::uint16_t> ports;
  for (const Setting<std::uint16_t>& entry : entries) ports.insert(entry.value);
  return {ports.begin(), ports.end()};
}

ProxyConfig proxy_config(const Plan& plan, const SidecarRequest& request, RefusalLog& refusals,
                         Warnings& warnings) {
  ProxyConfig config{.network = plan.network,
                     .host_environment = plan.anchors.environment,
                     .needs_upstream = !plan.network.allow.empty(),
                     .secret = plan.capabilities.proxy_secret,
                     .machine_name = lowercase(machine_name()),
                     .authority = plan.network_plan.certificates.authority,
                     .roots = plan.network_plan.certificates.roots,
                     .on_decision = decision_log(request.net_log, refusals, warnings)};
  for (const PlannedCredential& credential : plan.network_plan.credentials) {
    if (credential.held) config.credentials.push_back(*credential.held);
  }
  return config;
}

std::vector<int> descriptors_for(const SidecarRequest& request, const Warnings& warnings) {
  std::vector<int> keep = warnings.descriptors();
  keep.insert(keep.end(), request.report_fds.begin(), request.report_fds.end());
  keep.push_back(request.net_log);
  return keep;
}

void detach_from_caller(const std::vector<int>& keep, Leave leave) {
  // A stop that came just before the next call would never be followed by the job's SIGCONT.
  for (const int number : {SIGTSTP, SIGTTIN, SIGTTOU, SIGPIPE, SIGXFSZ})
    std::signal(number, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  checked(leave == Leave::kSession ? setsid() : setpgid(0, 0), "leave the caller's job");
  const Fd nothing(checked(open("/dev/null", O_RDWR), "open /dev/null"));
  for (const int fd : open_descriptors()) {
    if (fd == nothing.get() || std::find(keep.begin(), keep.end(), fd) != keep.end()) continue;
    if (fd <= STDERR_FILENO) {
      checked(dup2(nothing.get(), fd), "leave the caller's streams");
    } else {
      close(fd);
    }
  }
  checked(chdir("/"), "leave the working folder");
  constexpr rlim_t kEnoughFiles = 65536;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  // macOS refuses a value over its own cap, whatever the hard limit says.
  for (rlim_t wanted = std::min(files.rlim_max, kEnoughFiles); wanted > files.rlim_cur;
       wanted /= 2) {
    const rlimit raised{wanted, files.rlim_max};
    if (setrlimit(RLIMIT_NOFILE, &raised) == 0) break;
  }
}

}  // namespace sbx

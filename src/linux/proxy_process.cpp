#include "linux/proxy_process.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <map>
#include <optional>
#include <thread>

#include "base/files.h"
#include "base/loopback.h"
#include "base/text.h"
#include "linux/allow_server.h"
#include "linux/filters.h"
#include "linux/host.h"
#include "linux/listeners.h"
#include "linux/observer.h"
#include "plan/network.h"

namespace sbx::bwrap {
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
    throw Error(error.message,
                "end the program or the run that has it; or take the port out of the policy, and "
                "give --listen " +
                    std::to_string(port) + " only to the run that serves it");
  }
}

/// A few names, since the command chooses them, and could fill the screen.
std::optional<Error> notice_of_refused_hosts(const std::vector<Refusal>& refusals) {
  constexpr size_t kMostNamed = 5;
  std::vector<std::string> hosts;
  for (const Refusal& refusal : refusals) {
    if (refusal.kind == Refusal::Kind::kHost) hosts.push_back(quote(refusal.target));
  }
  hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
  if (hosts.empty()) return std::nullopt;
  const size_t more = hosts.size() - std::min(hosts.size(), kMostNamed);
  hosts.resize(hosts.size() - more);
  return Error("the command failed, and had been refused " + join(hosts, ", ") +
                   (more > 0 ? " and " + std::to_string(more) + " more" : ""),
               "`sbx trace` in place of `sbx run` gives the lines that would allow them");
}

constexpr const char* kResolverSettings = "/etc/resolv.conf";

/// The proxy's view of resolv.conf. It may look at the file, and asks the guard to open it.
class ResolverSettings {
 public:
  explicit ResolverSettings(Fd guard) : guard_(std::move(guard)) {}

  /// The text, if it has changed since the last call that gave it.
  std::optional<std::string> if_changed() {
    constexpr int kTimeoutMs = 1000;
    constexpr size_t kLargestFile = 64 << 10;
    const Version now = current_version();
    if (now == known_ || !write_all(guard_.get(), "?")) return std::nullopt;
    pollfd answered{.fd = guard_.get(), .events = POLLIN};
    if (poll(&answered, 1, kTimeoutMs) <= 0) return std::nullopt;
    std::optional<std::string> text;
    // The answer to an earlier question may have come late.
    do {
      for (const Parcel::Item& file : receive_parcel(guard_, "the guard").take_all(Role::kStream)) {
        text = read_all(file.fd.get(), kLargestFile);
      }
    } while (poll(&answered, 1, 0) > 0);
    known_ = now;
    return text;
  }

 private:
  using Version = std::tuple<ino_t, off_t, time_t, long>;

  static Version current_version() {
    struct stat status{};
    fstatat(AT_FDCWD, kResolverSettings, &status, 0);
    return {status.st_ino, status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
  }

  Fd guard_;
  Version known_ = current_version();
};

/// What runs in the proxy's process. Its threads use the members to the last, so it ends by _exit.
class ProxyMain {
 public:
  ProxyMain(const Plan& plan, const SidecarRequest& request, Warnings& warnings, Fd questions)
      : plan_(plan),
        request_(request),
        warnings_(warnings),
        resolver_settings_(std::move(questions)) {}

  /// Reads the host's files and takes the published ports, while bwrap is at work.
  void prepare(Fd allow_listener, pid_t launcher) {
    if (listener_ports(plan_).empty()) return;
    ProxyConfig config = proxy_config(plan_, request_, refusals_, warnings_);
    config.inside_sandbox = inside_sbx();
    config.resolver.changed_settings = [this] { return resolver_settings_.if_changed(); };
    config.can_grow = static_cast<bool>(allow_listener);
    if (allow_listener) allow_.emplace(plan_, std::move(allow_listener), launcher);
    proxy_.emplace(std::move(config));
    publish_ports();
  }

  void start(Parcel sockets) {
    if (proxy_) take_sockets(sockets);
    // Before the first byte from the command, and before any thread, so that it binds them all.
    load_filter(request_.report ? Filter::kTracingProxy : Filter::kProxy);
    if (proxy_) serving_.emplace(*proxy_, warnings_);
    if (allow_) std::thread([this] { allow_->serve(*proxy_, refusals_); }).detach();
  }

  /// Returns once the guard says that the sandbox has ended. Throws if the guard dies.
  void serve(const Channel& guard) {
    Parcel message = guard.await_ready("the guard");
    for (Parcel::Item& item : message.take_all(Role::kCalls)) {
      std::thread([this, calls = std::move(item.fd)] {
        observe_calls(calls, plan_, refusals_);
      }).detach();
      message = guard.await_ready("the guard");
      is_observing_ = true;
    }
    names_refused_hosts_ = message.value != 0;
  }

  void finish() {
    if (serving_) serving_->stop();
    if (is_observing_) return request_.report(refusals_.sorted());
    if (!names_refused_hosts_) return;
    if (const auto notice = notice_of_refused_hosts(refusals_.sorted()))
      warnings_.print(*notice, "note");
  }

 private:
  void publish_ports() {
    const auto make_socket = [this](int family) {
      const auto maker = inner_sockets_.find(family);
      return maker == inner_sockets_.end() ? Fd() : maker->second.make();
    };
    for (const std::uint16_t port : forwarded_ports(plan_, plan_.network.listen)) {
      for (const int family : {AF_INET, AF_INET6}) {
        Fd listener = listen_to_publish(port, family);
        if (!listener) continue;
        proxy_->forward(std::move(listener), port, make_socket,
                        forwarding_of(*entry_for_port(plan_.network.listen, port), "listen"));
      }
    }
  }

  void take_sockets(Parcel& parcel) {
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
      inner_sockets_.try_emplace(family, std::move(item.fd),
                                 parcel.take(Role::kSeedSocket, family));
    }
  }

  const Plan& plan_;
  const SidecarRequest& request_;
  Warnings& warnings_;
  ResolverSettings resolver_settings_;
  RefusalLog refusals_;
  std::optional<AllowServer> allow_;
  std::optional<Proxy> proxy_;
  std::map<int, InnerSockets> inner_sockets_;
  std::optional<ProxyThread> serving_;
  bool is_observing_ = false;
  bool names_refused_hosts_ = false;
};

[[noreturn]] void become_proxy(const Plan& plan, const SidecarRequest& request,
                               const Channel& guard, Fd questions, Fd allow_listener,
                               pid_t launcher, Warnings& warnings) {
  const int to_guard = questions.get();
  ProxyMain proxy(plan, request, warnings, std::move(questions));
  const bool has_started = report_errors_to(guard, [&] {
    prctl(PR_SET_NAME, "sbx-proxy");
    std::vector<int> keep = descriptors_for(request, warnings);
    keep.insert(keep.end(), {guard.fd(), to_guard, allow_listener.get()});
    detach_from_caller(keep);
    proxy.prepare(std::move(allow_listener), launcher);
    proxy.start(guard.await_ready("the guard"));
    guard.send_ready();
  });
  if (!has_started) _exit(0);
  if (report_errors_to(guard, [&] { proxy.serve(guard); })) {
    report_errors_to(guard, [&] { proxy.finish(); });
  } else {
    report_errors_to(guard, [&] {
      warnings.print(Error("the guard has died, so the run was ended", "start the command again"),
                     "error");
    });
  }
  _exit(0);
}

}  // namespace

bool ProxyProcess::is_needed(const Plan& plan, const SidecarRequest& request) {
  return !listener_ports(plan).empty() || request.report;
}

ProxyProcess::ProxyProcess(const Plan& plan, const SidecarRequest& request, pid_t launcher,
                           Warnings& warnings) {
  try {
    if (takes_allow(plan))
      allow_.emplace(plan.anchors.environment, launcher, RunSocket::Of::kProxy);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): no rule needs it.
  }
  Fd allow_listener = allow_ ? std::move(allow_->listener) : Fd();
  auto [own_end, proxy_end] = Channel::open();
  auto [asked, asking] = socket_pair();
  checked(fcntl(asked.get(), F_SETFL, O_NONBLOCK), "start the proxy");
  pid_ = checked(fork(), "start the proxy");
  if (pid_ == 0) {
    become_proxy(plan, request, proxy_end, std::move(asking), std::move(allow_listener), launcher,
                 warnings);
  }
  channel_ = std::move(own_end);
  questions_ = std::move(asked);
}

void ProxyProcess::answer() const {
  char question = 0;
  if (read(questions_.get(), &question, 1) != 1) return;
  open_how how{.flags = O_RDONLY | O_NONBLOCK | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
  Fd file(static_cast<int>(syscall(SYS_openat2, AT_FDCWD, kResolverSettings, &how, sizeof how)));
  Parcel parcel;
  if (file) parcel.add(Role::kStream, std::move(file));
  try {
    send_parcel(questions_, parcel);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the proxy is not reading.
  }
}

ProxyProcess::~ProxyProcess() {
  kill(pid_, SIGKILL);
  allow_.reset();
  waitpid(pid_, nullptr, 0);
}

void ProxyProcess::finish(bool names_refused_hosts) const {
  Parcel message;
  message.value = names_refused_hosts ? 1 : 0;
  channel_.send_ready(message);
}

}  // namespace sbx::bwrap

#include "linux/guard/guard.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <exception>
#include <optional>

#include "base/process.h"
#include "linux/ending/record.h"
#include "linux/guard/additions.h"
#include "linux/guard/init.h"
#include "linux/guard/monitor.h"
#include "linux/guard/network.h"
#include "linux/guard/placeholders.h"
#include "linux/guard/placement.h"
#include "linux/guard/watcher.h"
#include "linux/proxy_process.h"

namespace sbx::bwrap {
namespace {

using namespace std::chrono_literals;

/// How long the command's children may clean up after Ctrl-C.
constexpr auto kTimeToCleanUp = 5s;

/// The guard has all the memory that the launch used. To release it would only slow a run this
/// short.
constexpr auto kShortRun = 250ms;

Error as_error(const std::exception& failure) {
  const auto* error = dynamic_cast<const Error*>(&failure);
  return error != nullptr ? *error : Error(std::string("the guard failed: ") + failure.what());
}

/// Now, as a ctime would have it.
std::int64_t file_clock() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return std::int64_t{now.tv_sec} * 1'000'000'000 + now.tv_nsec;
}

/// A command could make so many that the first would scroll away.
Notices in_brief(Notices notices) {
  constexpr size_t kMostNotices = 30;
  if (notices.size() <= kMostNotices) return notices;
  const size_t rest = notices.size() - kMostNotices;
  notices.erase(notices.begin() + kMostNotices, notices.end());
  notices.emplace_back("and " + std::to_string(rest) + " more like these",
                       "to list all that is quarantined: find . -name '*.quarantined*'");
  return notices;
}

class Guard {
 public:
  explicit Guard(GuardStart& inherited)
      : request_(inherited.request),
        plan_(request_.plan),
        inherited_(inherited),
        stage_(inherited.stage.first),
        placeholders_(inherited.placeholders),
        monitor_(inherited.launcher, inherited.launcher_process, inherited.status) {}

  void run() {
    // An error waits for the stage, which prints it. Until then, bwrap may need the placeholders.
    attempt([&] { prepare(); });
    attempt([&] { await_mounts_of_bwrap(); });
    if (!failure_) attempt([&] { place(); });
    attempt([&] { meet_stage(); });
    if (!failure_) attempt([&] { start_command(); });
    if (failure_) return give_up();
    if (!request_.setup.guard_stays) return;
    attempt([&] { follow_command(); });
    end_run();
  }

 private:
  /// What can be done while bwrap is at work.
  void prepare() {
    prctl(PR_SET_NAME, "sbx-guard");
    warnings_.emplace();
    std::vector<int> keep = descriptors_for(request_.sidecar, *warnings_);
    keep.insert(keep.end(),
                {stage_.fd(), request_.host_root.get(), inherited_.launcher_process.get(),
                 inherited_.host_mounts.get(), inherited_.status.reader.get(),
                 inherited_.status.writer.get(), inherited_.mounted.writer.get()});
    std::ranges::copy(request_.events.descriptors(), std::back_inserter(keep));
    std::ranges::copy(placeholders_.descriptors(), std::back_inserter(keep));
    for (const Fd& lock : request_.locks) keep.push_back(lock.get());
    detach_from_caller(keep, Leave::kProcessGroup);
    if (ProxyProcess::is_needed(plan_, request_.sidecar)) {
      proxy_.emplace(plan_, request_.sidecar, inherited_.launcher, *warnings_);
    }
    // Only the proxy writes to these.
    if (request_.sidecar.report) {
      for (const int fd : request_.sidecar.report_fds) close(fd);
    }
    signals_ = signals_as_file({SIGCHLD, SIGTERM, SIGHUP, SIGINT});
    checked(fchdir(request_.host_root.get()), "enter the host's root");
    if (request_.host.guard_mounts()) placeholders_.hold_all(plan_);
    using Fallback = FolderEvents::Fallback;
    request_.events.move_into_guard(plan_.watch == WatchMode::kAll ? Fallback::kNone
                                                                   : Fallback::kDnotify);
    copies_.emplace(plan_, request_.events);
    if (plan_.watch != WatchMode::kNone)
      watcher_.emplace(plan_, request_.events, placeholders_, *copies_);
    record_.emplace(plan_.quarantine, plan_.anchors.environment);
    if (!request_.setup.guard_stays) return;
    additions_.emplace(inherited_);
    short_run_timer_ = open_timer(kShortRun);
  }

  /// Throws if bwrap ends first.
  void await(int fd, short events) const {
    std::array<pollfd, 2> waits{
        {{.fd = fd, .events = events}, {.fd = monitor_.process().get(), .events = POLLIN}}};
    checked(poll(waits.data(), waits.size(), -1), "wait for bwrap");
    if ((waits[0].revents & events) == 0) throw Error("bwrap has ended");
  }

  void await_mounts_of_bwrap() {
    init_.emplace(monitor_.await_init());
    await(inherited_.mounted.writer.get(), POLLOUT);
  }

  /// This runs while bwrap starts the stage.
  void place() {
    // These come first, since a process in the sandbox's user namespace may not do them.
    if (request_.setup.guard_stays) trace_monitor();
    if (!plan_.dies_with_parent()) init_->die_with_this_process();
    std::vector<RealPath> found;
    if (request_.host.guard_mounts()) {
      const Fd network = init_->open_namespace("net");
      join_mount_namespace(init_->open_namespace("mnt"));
      checked(fchdir(request_.host_root.get()), "enter the host's root");
      shut_out_host_mounts(plan_, inherited_.host_mounts);
      Parcel sockets;
      netfilter_ = set_up_network(plan_, network, sockets, hints_if_failed_);
      if (proxy_) proxy_->hand_over(sockets);
      found = place_restrictions(plan_, request_.host, request_.setup, *copies_, masks_);
    }
    if (watcher_) watcher_->start(masks_ ? &*masks_ : nullptr, init_->root(), found);
  }

  void meet_stage() {
    await(stage_.fd(), POLLIN);
    Parcel parcel = stage_.await_ready("the stage");
    command_ = parcel.take(Role::kCommand);
    // In the reduced tier, it is the stage that opens the proxy's sockets.
    if (proxy_ && !request_.host.guard_mounts()) proxy_->hand_over(parcel);
  }

  void start_command() {
    if (proxy_) proxy_->await_start();
    if (watcher_) watcher_->catch_up();
    // From here on PID 1 has its filter, and dies with the monitor.
    init_->await_start();
    if (has_ended(monitor_.process())) throw Error("bwrap has ended");
    init_->apply_limits(limits_inside(plan_, request_.setup));
    if (request_.setup.guard_stays) monitor_.tie_to_this_process();
    stage_.send_ready();
  }

  /// Nothing that the guard must do takes ptrace. Where it can be had, it adds what only a tracer
  /// can: see Monitor.
  void trace_monitor() {
    const Maybe<bool>& forwards = plan_.options.forward_signals;
    const bool has_work_at_end = proxy_ || !plan_.held.empty();
    if (!request_.host.terminal && !is_on(forwards) && !has_work_at_end) return;
    if (monitor_.trace(request_.host.terminal, is_on(forwards) ? &command_ : nullptr)) return;
    if (!is_on(forwards)) return;
    const std::string cause = system_error("forward signals, which takes ptrace").message;
    const std::string fix = "set kernel.yama.ptrace_scope to 1 or 0, and run outside a debugger";
    if (forwards->rule.is_written()) throw Error(cause, fix + "; or drop the key");
    warnings_->print(Error(cause + "; a signal to sbx will end the run at once", fix));
  }

  /// Returns once the command or the monitor has ended.
  void follow_command() {
    if (request_.setup.is_traced) pass_on_calls();
    load_filter(Filter::kGuard);
    while (!serve_until({command_.get(), short_run_timer_.get()}, -1ms)) {
    }
    if (!has_ended(command_)) {
      release_unused_memory();
      while (!serve_until({command_.get()}, -1ms)) {
      }
    }
    const bool was_interrupted = request_.host.terminal && monitor_.saw_ctrl_c();
    if (was_interrupted && !has_ended(monitor_.process())) let_children_clean_up();
  }

  void pass_on_calls() {
    Parcel calls;
    try {
      calls = stage_.await_ready("the stage");
    } catch (const Error&) {
      if (has_ended(command_, 1s)) return;  // It has said why.
      throw;
    }
    proxy_->hand_over(calls);
  }

  /// Only those in the caller's job got the Ctrl-C.
  void let_children_clean_up() {
    const CtrlCListener again(inherited_.job);
    const auto deadline = std::chrono::steady_clock::now() + kTimeToCleanUp;
    while (init_->has_child_in(inherited_.job) && std::chrono::steady_clock::now() < deadline) {
      if (serve_until({init_->process().get(), again.fd()}, 20ms)) return;
    }
  }

  /// One round of waiting, in which the rules are kept and the monitor is served. True if one of
  /// `fds` is readable, or the monitor has ended. A timeout below zero is none.
  bool serve_until(std::vector<int> fds, std::chrono::milliseconds timeout) {
    fds.push_back(monitor_.process().get());
    std::vector<pollfd> waits{
        {.fd = signals_.get(), .events = POLLIN},
        {.fd = proxy_ && watches_proxy_ ? proxy_->fd() : -1, .events = POLLIN}};
    for (const int fd : fds) waits.push_back({.fd = fd, .events = POLLIN});
    if (watcher_) {
      for (const int fd : request_.events.descriptors())
        waits.push_back({.fd = fd, .events = POLLIN});
      if (timeout < 0ms) timeout = watcher_->timeout();
    }
    if (additions_) additions_->add_waits(waits);
    if (proxy_) waits.push_back({.fd = proxy_->questions(), .events = POLLIN});
    if (poll(waits.data(), waits.size(), static_cast<int>(timeout.count())) < 0 && errno != EINTR) {
      throw system_error("wait for the command");
    }
    const auto is_ready = [](const pollfd& wait) { return wait.revents != 0; };
    if (is_ready(waits[0])) read_signals();
    if (std::any_of(waits.begin() + 2, waits.begin() + 2 + std::ssize(fds), is_ready)) return true;
    if (watcher_) watcher_->catch_up();
    if (additions_) additions_->serve(*init_, masks_ ? &*masks_ : nullptr);
    if (proxy_) proxy_->answer();
    if (is_ready(waits[1])) {
      proxy_.reset();
      warnings_->print(
          Error("the proxy has died", "the command has no network until it is started again"));
    }
    return false;
  }

  void read_signals() {
    bool is_told_to_stop = false;
    for (signalfd_siginfo seen{}; read(signals_.get(), &seen, sizeof seen) > 0;) {
      is_told_to_stop = is_told_to_stop || seen.ssi_signo != SIGCHLD;
    }
    monitor_.serve();
    if (is_told_to_stop) throw Error("the guard was told to stop", "start the command again");
  }

  /// The monitor holds the caller's wait until the last line.
  void end_run() {
    std::optional<int> status;
    if (!failure_ && !has_ended(monitor_.process())) status = init_->end_after_command(command_);
    init_->kill_all();
    additions_.reset();
    Notices notices;
    QuarantinePlan quarantine;
    if (watcher_) {
      attempt([&] {
        watcher_->finish(notices);
        quarantine = watcher_->quarantine();
      });
    }
    watcher_.reset();
    remove_placeholders();
    attempt([&] { settle(quarantine, notices); });
    attempt([&] {
      for (const Error& notice : in_brief(std::move(notices))) warnings_->print(notice);
      for (const Error& hint : hints_if_failed_) {
        if (status.value_or(0) != 0) warnings_->print(hint, "note");
      }
      if (!failure_) return;
      warnings_->print(Error(failure_->message + "; so the run was ended", failure_->hint),
                       "error");
    });
    if (proxy_)
      attempt([&] { await_delivery(inherited_.stderr_is_terminal && status.value_or(0) != 0); });
    proxy_.reset();
    warnings_->close();
    monitor_.let_go(status, signals_);
  }

  /// Carries git's settings back, and settles the quarantine. From here on, an absolute path leads
  /// to the host's file.
  void settle(const QuarantinePlan& quarantine, Notices& notices) {
    if (plan_.watch == WatchMode::kNone) return;
    if (masks_) {
      // Nor does the kernel rename a name that is a mount point here.
      for (const QuarantineEntry& file : quarantine.files) {
        if (plan_.mount_points.contains(file.path) || plan_.watch == WatchMode::kAll)
          masks_->uncover(RealPath::vouched(file.path));
      }
      for (const auto& [path, copy] : plan_.git.copies) {
        if (name_of(path) == "config.worktree") masks_->uncover(path);
      }
      checked(chroot("."), "enter the host's root");
      copies_->finish(notices);
    }
    settle_files(quarantine, notices);
    settle_repositories(quarantine, plan_.git.gitlinks, plan_.anchors.environment, notices);
    record_->remove();
    name_what_git_missed(plan_, launch_, notices);
  }

  /// To a slow server, that can take long. Ctrl-C cuts it short.
  void await_delivery(bool names_refused_hosts) {
    watches_proxy_ = false;
    proxy_->finish(names_refused_hosts);
    serve_until({proxy_->fd()}, 100ms);
    std::optional<CtrlCListener> ctrl_c;
    std::array<pollfd, 2> waits{
        {{.fd = proxy_->fd(), .events = POLLIN}, {.fd = -1, .events = POLLIN}}};
    while (poll(waits.data(), waits.size(), has_ended(monitor_.process()) ? -1 : 0) <= 0) {
      if (request_.host.terminal && !ctrl_c) waits[1].fd = ctrl_c.emplace(inherited_.job).fd();
      serve_until({waits[0].fd, waits[1].fd}, -1ms);
    }
  }

  /// The command never starts. The stage, if there is one, prints the error and ends.
  void give_up() {
    additions_.reset();
    proxy_.reset();
    remove_placeholders();
    if (record_) record_->remove();
    if (warnings_) warnings_->close();
    stage_.send_error(*failure_);
    shutdown(stage_.fd(), SHUT_RDWR);
    monitor_.let_go(std::nullopt, signals_);
    // If the monitor was killed as it started, PID 1 waits for it for ever.
    if (init_) return init_->kill_all();
    kill_holders_of(stage_socket_);
  }

  /// The kernel removes no name that is a mount point in the remover's own namespace.
  void remove_placeholders() {
    for (const RealPath& path : placeholders_.paths()) {
      if (masks_) masks_->uncover(path);
    }
    placeholders_.release();
  }

  /// Keeps the first failure.
  void attempt(const std::function<void()>& work) {
    try {
      work();
    } catch (const std::exception& failure) {
      if (!failure_) failure_ = as_error(failure);
    }
  }

  const GuardRequest& request_;
  const Plan& plan_;
  GuardStart& inherited_;
  const Channel& stage_;
  Placeholders& placeholders_;
  /// How the stage's end of the channel looks in /proc.
  const InheritedSocket stage_socket_ = InheritedSocket::of(inherited_.stage.second.fd());
  const std::int64_t launch_ = file_clock();
  Monitor monitor_;
  std::optional<Warnings> warnings_;
  std::optional<ProxyProcess> proxy_;
  bool watches_proxy_ = true;
  std::optional<Init> init_;
  std::optional<GitCopies> copies_;
  std::optional<QuarantineRecord> record_;
  std::optional<Masks> masks_;
  std::optional<Watcher> watcher_;
  std::optional<Additions> additions_;
  std::optional<Error> failure_;
  std::vector<Error> hints_if_failed_ = plan_.hints_if_failed;
  Fd signals_;
  Fd command_;
  Fd short_run_timer_;
  Fd netfilter_;  ///< To close it takes milliseconds, for which nobody should wait.
};

}  // namespace

GuardStart::GuardStart(const GuardRequest& wanted)
    : request(wanted),
      launcher(getpid()),
      job(getpgrp()),
      stderr_is_terminal(isatty(STDERR_FILENO) == 1),
      launcher_process(open_process(launcher)),
      host_mounts(checked(open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC), "watch the mounts")),
      status(open_pipe()),
      mounted(open_pipe()) {
  // A pipe of one page is full once that page is in use.
  checked(fcntl(mounted.writer.get(), F_SETPIPE_SZ, 1), "make a pipe");
  checked(write(mounted.writer.get(), "", 1), "make a pipe");
  // In the reduced tier bwrap mounts on the placeholders, so they must be there before it starts.
  if (!request.host.guard_mounts()) placeholders.hold_all(request.plan);
}

GuardStart::~GuardStart() {
  if (pid_ <= 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

GuardLink GuardStart::link() const {
  return {
      .channel = stage.second.fd(), .status = status.writer.get(), .mounted = mounted.reader.get()};
}

void GuardStart::start() {
  const auto become_guard = [](void* argument) -> int {
    GuardStart& start = *static_cast<GuardStart*>(argument);
    // Until the launcher's exec the memory is shared, so nothing may be written to it.
    close(start.exec_.writer.get());
    for (char none = 0; read(start.exec_.reader.get(), &none, 1) != 0;) {
    }
    Guard guard(start);
    guard.run();
    _exit(0);
  };
  // The guard goes on with this stack, below all that the launcher needs for its exec.
  constexpr size_t kLeftToLauncher = 32 << 10;
  char* stack = static_cast<char*>(__builtin_frame_address(0)) - kLeftToLauncher;
  pid_ = checked(clone(become_guard, stack, CLONE_VM | SIGCHLD, this), "start the guard");
  prctl(PR_SET_PTRACER, pid_, 0, 0, 0);  // For Yama. Without Yama it fails, and is not needed.
}

}  // namespace sbx::bwrap

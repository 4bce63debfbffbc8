#include "linux/guard/monitor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <tuple>

#include "base/process.h"
#include "linux/guard/folder_events.h"

namespace sbx::bwrap {
namespace {

constexpr std::uint64_t kSigintBit = 1U << (SIGINT - 1);

/// A tracee that is not resumed stays stopped for ever, so only its death ends the trying.
void tell_tracee(int request, pid_t pid, long data, long address = 0) {
  constexpr int kTries = 100;
  for (int i = 0; i < kTries; ++i) {
    if (syscall(SYS_ptrace, request, pid, address, data) == 0 || errno == ESRCH) return;
  }
  throw system_error("steer bwrap");
}

void unblock_sigint_of(pid_t tracee) {
  std::uint64_t mask = 0;
  tell_tracee(PTRACE_GETSIGMASK, tracee, reinterpret_cast<long>(&mask), sizeof mask);
  mask &= ~kSigintBit;
  tell_tracee(PTRACE_SETSIGMASK, tracee, reinterpret_cast<long>(&mask), sizeof mask);
}

bool is_forwarded(int number) {
  return number == SIGTERM || number == SIGHUP || number == SIGINT || number == SIGUSR1 ||
         number == SIGUSR2;
}

}  // namespace

pid_t Monitor::await_init() {
  constexpr std::string_view kKey = "\"child-pid\":";
  std::string report;
  while (!report.ends_with("}\n")) {
    std::array<pollfd, 2> waits{
        {{.fd = status_.reader.get(), .events = POLLIN}, {.fd = process_.get(), .events = POLLIN}}};
    checked(poll(waits.data(), waits.size(), -1), "wait for bwrap");
    if (waits[0].revents == 0) throw Error("bwrap has ended");
    std::array<char, 1024> bytes{};
    report.append(bytes.data(), checked(read(status_.reader.get(), bytes.data(), bytes.size()),
                                        "hear from bwrap"));
  }
  const size_t key = report.find(kKey);
  const long pid =
      key == std::string::npos ? 0 : std::strtol(&report[key + kKey.size()], nullptr, 10);
  if (pid <= 0) throw Error("bwrap did not name the sandbox's first process");
  return static_cast<pid_t>(pid);
}

bool Monitor::trace(bool has_terminal, const Fd* forward_to) {
  if (syscall(SYS_ptrace, PTRACE_SEIZE, pid_, 0L, 0L) != 0) return false;
  is_traced_ = true;
  forward_to_ = forward_to;
  holds_ctrl_c_back_ = has_ctrl_c_blocked_ = has_terminal;
  // A tracer sees no signal that is blocked, and can unblock one only at a stop.
  if (has_ctrl_c_blocked_) tell_tracee(PTRACE_INTERRUPT, pid_, 0);
  return true;
}

void Monitor::tie_to_this_process() {
  // When a process dies, its pipe loses one end before the other. The kernel then sends the signal
  // that was chosen for the other end.
  tie_ = open_pipe();
  for (const Fd* end : {&tie_.reader, &tie_.writer}) {
    const char* action = "tie the run to its guard";
    checked(fcntl(end->get(), F_SETOWN, pid_), action);
    checked(fcntl(end->get(), F_SETSIG, SIGKILL), action);
    checked(fcntl(end->get(), F_SETFL, O_ASYNC), action);
  }
  // If the stage has failed, bwrap's last report may be in the pipe, so the write must not wait.
  // The monitor shares the flags of this end, and so the pipe is opened anew.
  const char* action = "hold bwrap's exit";
  const std::string pipe = on_host("/proc/self/fd/" + std::to_string(status_.writer.get()));
  const Fd writer(checked(open(pipe.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC), action));
  const auto size = static_cast<size_t>(checked(fcntl(writer.get(), F_SETPIPE_SZ, 1), action));
  checked(write(writer.get(), std::string(size, '\n').data(), size), action);
}

void Monitor::serve() {
  while (is_traced_) {
    // Not WEXITED: to collect the exit would hand it to the caller.
    siginfo_t event{};
    if (waitid(P_PID, static_cast<id_t>(pid_), &event, WSTOPPED | WNOHANG | __WALL) != 0) {
      if (errno == ECHILD) return;
      throw system_error("wait for bwrap");
    }
    if (event.si_pid == 0) return;
    resume(event.si_status);
  }
}

void Monitor::resume(int status) {
  if (std::exchange(has_ctrl_c_blocked_, false)) unblock_sigint_of(pid_);
  const int number = status & 0xFF;
  const int event = status >> 8;
  // Ctrl-Z must leave the monitor stopped, as it would be without a tracer.
  if (event == PTRACE_EVENT_STOP && number != SIGTRAP) return tell_tracee(PTRACE_LISTEN, pid_, 0);
  tell_tracee(PTRACE_CONT, pid_, event == 0 ? sort_signal(number) : 0);
}

int Monitor::sort_signal(int number) {
  // The SIGINT that `let_go` sends must be delivered. It can look like the terminal's, since the
  // kernel merges it with one that is still pending.
  if (number == SIGINT && dies_of_ctrl_c_) return number;
  siginfo_t origin{};
  tell_tracee(PTRACE_GETSIGINFO, pid_, reinterpret_cast<long>(&origin));
  // The terminal has sent it to the command too.
  if (number == SIGINT && origin.si_code == SI_KERNEL) {
    saw_ctrl_c_ = true;
    return 0;
  }
  if (forward_to_ != nullptr && is_forwarded(number)) {
    send_signal(*forward_to_, number);
    return 0;
  }
  return number == SIGINT && holds_ctrl_c_back_ ? 0 : number;
}

bool Monitor::saw_ctrl_c() {
  // The signal stays pending while it is blocked, or until the traced monitor has stopped for it.
  constexpr std::string_view kKey = "\nShdPnd:";
  const std::string status =
      read_start(on_host("/proc/" + std::to_string(pid_) + "/status"), 1 << 16).best_effort();
  const size_t key = status.find(kKey);
  if (key != std::string::npos &&
      (std::strtoull(&status[key + kKey.size()], nullptr, 16) & kSigintBit) != 0) {
    saw_ctrl_c_ = true;
  }
  serve();
  return saw_ctrl_c_;
}

void Monitor::let_go(std::optional<int> status, const Fd& signals) {
  // bwrap reports a command that Ctrl-C ended by exiting with 130, but a shell's loop stops only if
  // its child dies of the signal.
  forward_to_ = nullptr;
  holds_ctrl_c_back_ = false;
  dies_of_ctrl_c_ = is_traced_ && saw_ctrl_c_ && status == 128 + SIGINT;
  if (dies_of_ctrl_c_) send_signal(process_, SIGINT);
  std::array<char, 1 << 16> bytes;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  try {
    while (true) {
      std::array<pollfd, 3> waits{{{.fd = process_.get(), .events = POLLIN},
                                   {.fd = status_.reader.get(), .events = POLLIN},
                                   {.fd = signals.get(), .events = POLLIN}}};
      // To give up would lose the command's status, so a call that fails is made again.
      if (poll(waits.data(), waits.size(), -1) < 0) continue;
      if (waits[0].revents != 0) break;
      for (const pollfd& wait : {waits[1], waits[2]}) {
        if (wait.revents != 0) std::ignore = read(wait.fd, bytes.data(), bytes.size());
      }
      serve();
    }
  } catch (const Error&) {
    return;  // The guard's own exit ends the monitor.
  }
  siginfo_t event{};
  if (is_traced_) waitid(P_PID, static_cast<id_t>(pid_), &event, WEXITED | __WALL);
}

CtrlCListener::CtrlCListener(pid_t job) {
  const pid_t pid = checked(fork(), "listen for Ctrl-C");
  if (pid == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    std::signal(SIGINT, SIG_DFL);
    const sigset_t none{};
    sigprocmask(SIG_SETMASK, &none, nullptr);
    setpgid(0, job);
    while (true) poll(nullptr, 0, -1);
  }
  process_ = open_process(pid);
}

CtrlCListener::~CtrlCListener() { send_signal(process_, SIGKILL); }

}  // namespace sbx::bwrap

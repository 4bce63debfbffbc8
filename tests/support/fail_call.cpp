// fail-call LOG FAULT SBX ARGUMENT…: runs sbx, and makes one of its system calls fail with EIO.
//
// A call is named "ROLE NAME N", for the Nth of that name that a process in that role makes. LOG
// gets a line for each, and a last line "stuck" or "left" if a process had to be killed. FAULT is
// one such line, or anything else for no fault. bwrap and the command are left alone.
//
// It uses seccomp's notifications, because the guard needs ptrace for itself.

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <map>
#include <optional>
#include <set>
#include <string>

namespace {

using Clock = std::chrono::steady_clock;

/// Linux never fails these when their arguments are right, or does its work all the same.
bool cannot_fail(const std::string& name) {
  static const std::set<std::string> names{
      "arch_prctl",     "brk",          "close",           "exit",
      "exit_group",     "futex",        "getegid",         "geteuid",
      "getgid",         "getpgrp",      "getpid",          "getppid",
      "gettid",         "getuid",       "munmap",          "rt_sigaction",
      "rt_sigprocmask", "rt_sigreturn", "set_robust_list", "set_tid_address",
      "umask",          "rseq"};
  return names.contains(name);
}

std::string name_of_call(const seccomp_data& call) {
  char* name = seccomp_syscall_resolve_num_arch(call.arch, call.nr);
  std::string copy = name != nullptr ? name : std::to_string(call.nr);
  std::free(name);
  return copy;
}

/// Starts the program with every call reported to `listener`.
pid_t start_watched(char** words, int& listener) {
  // Once its filter is loaded, the child can make no call to send the descriptor with. So the two
  // share their descriptors until it executes, and the number passes through memory.
  void* memory = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  auto* number = new (memory) std::atomic<int>(0);
  const auto child = static_cast<pid_t>(syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0));
  if (child == 0) {
    sock_filter report_all = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF);
    const sock_fprog program{.len = 1, .filter = &report_all};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    *number = static_cast<int>(
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &program));
    if (*number > 0) execv(words[0], words);
    _exit(2);
  }
  while (child > 0 && *number == 0) sched_yield();
  listener = *number;
  return child;
}

class Injector {
 public:
  Injector(const char* log, std::string fault, char** words)
      : log_file_(log), fault_(std::move(fault)), sbx_(words[0]) {
    launcher_ = start_watched(words, listener_);
  }

  /// Returns the launcher's status, as a shell would report it.
  int run() {
    constexpr auto kPatience = std::chrono::seconds(30);
    const auto limit = Clock::now() + kPatience;
    while (collect_children()) {
      if (Clock::now() > limit) {
        log_ += status_ ? "left\n" : "stuck\n";
        kill_children();
      }
      pollfd ready{.fd = listener_, .events = POLLIN};
      if (poll(&ready, 1, 1) > 0 && (ready.revents & POLLIN) != 0) answer_call();
    }
    std::ofstream(log_file_) << log_;
    return status_.value_or(2);
  }

 private:
  /// Whether any is left. Orphans come to this process, so then none is left anywhere.
  bool collect_children() {
    while (true) {
      int status = 0;
      const pid_t child = waitpid(-1, &status, WNOHANG);
      if (child <= 0) return child == 0;
      if (child != launcher_) continue;
      status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    }
  }

  /// Says which they were, and in which call they waited.
  static void kill_children() {
    std::ifstream children("/proc/thread-self/children");
    for (pid_t child = 0; children >> child;) {
      for (const char* file : {"/comm", "/syscall"}) {
        std::cerr << std::ifstream("/proc/" + std::to_string(child) + file).rdbuf();
        std::cerr.clear();
      }
      kill(child, SIGKILL);
    }
  }

  /// "launcher", "stage", "guard", "running-guard" once the command has started, or "". The proxy
  /// counts as the guard.
  std::string role_of(pid_t pid) {
    std::ifstream words("/proc/" + std::to_string(pid) + "/cmdline");
    std::string program;
    std::string first_argument;
    std::getline(words, program, '\0');
    std::getline(words, first_argument, '\0');
    if (first_argument == "--stage") {
      stage_ = pid;
      return "stage";
    }
    command_started_ = command_started_ || pid == stage_;
    if (program != sbx_) return "";
    if (pid == launcher_) return "launcher";
    return command_started_ ? "running-guard" : "guard";
  }

  void answer_call() {
    seccomp_notif call{};
    if (ioctl(listener_, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) return;
    seccomp_notif_resp answer{.id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    const std::string role = role_of(static_cast<pid_t>(call.pid));
    const std::string name = name_of_call(call.data);
    if (!role.empty() && !cannot_fail(name)) {
      const std::string kind = role + " " + name;
      const std::string line = kind + " " + std::to_string(++counts_[kind]);
      log_ += line + "\n";
      if (line == fault_) answer = {.id = call.id, .error = -EIO};
    }
    ioctl(listener_, SECCOMP_IOCTL_NOTIF_SEND, &answer);
  }

  std::string log_file_;
  std::string log_;
  std::string fault_;
  std::string sbx_;
  int listener_ = -1;
  pid_t launcher_ = 0;
  pid_t stage_ = 0;
  bool command_started_ = false;
  std::optional<int> status_;
  std::map<std::string, int> counts_;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4 || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) return 2;
  return Injector(argv[1], argv[2], argv + 3).run();
}

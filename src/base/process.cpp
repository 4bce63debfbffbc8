#include "base/process.h"

#ifdef __linux__

#include <fcntl.h>
#include <link.h>
#include <linux/capability.h>
#include <linux/nsfs.h>
#include <malloc.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <span>

#include "base/error.h"

namespace sbx {
namespace {

void write_setting(const char* path, const std::string& text) {
  const Fd file(open(path, O_WRONLY | O_CLOEXEC));
  if (!file || !write_all(file.get(), text)) throw system_error(std::string("write ") + path);
}

}  // namespace

Fd open_process(pid_t process) {
  return Fd(checked(syscall(SYS_pidfd_open, process, 0), "watch a process, which takes Linux 5.3"));
}

bool is_collected(const Fd& process) {
  return syscall(SYS_pidfd_send_signal, process.get(), 0, nullptr, 0) != 0 && errno == ESRCH;
}

void send_signal(const Fd& process, int number) {
  constexpr int kTries = 100;
  for (int i = 0; i < kTries; ++i) {
    if (syscall(SYS_pidfd_send_signal, process.get(), number, nullptr, 0) == 0) return;
    if (errno == ESRCH) return;
  }
}

void await_end_of(const Fd& process) {
  pollfd ended{.fd = process.get(), .events = POLLIN};
  while (poll(&ended, 1, -1) < 0) usleep(1000);
}

bool has_ended(const Fd& process, std::chrono::milliseconds timeout) {
  pollfd ended{.fd = process.get(), .events = POLLIN};
  return poll(&ended, 1, static_cast<int>(timeout.count())) > 0;
}

sigset_t block_signals(std::initializer_list<int> numbers) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : numbers) sigaddset(&set, number);
  checked(sigprocmask(SIG_BLOCK, &set, nullptr), "block a signal");
  return set;
}

Fd signals_as_file(std::initializer_list<int> numbers) {
  const sigset_t set = block_signals(numbers);
  return Fd(checked(signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC), "wait for signals"));
}

Fd open_timer(std::chrono::milliseconds delay) {
  Fd timer(checked(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "make a timer"));
  const itimerspec once{
      .it_value = {.tv_sec = delay.count() / 1000, .tv_nsec = delay.count() % 1000 * 1'000'000}};
  checked(timerfd_settime(timer.get(), 0, &once, nullptr), "set a timer");
  return timer;
}

void release_unused_memory() {
  malloc_trim(0);
  const auto release = [](dl_phdr_info* program, size_t, void*) {
    const auto page = static_cast<uintptr_t>(getpagesize());
    for (const auto& segment : std::span(program->dlpi_phdr, program->dlpi_phnum)) {
      if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0) continue;
      const uintptr_t start = program->dlpi_addr + segment.p_vaddr;
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      madvise(reinterpret_cast<void*>(start - start % page), start % page + segment.p_memsz,
              MADV_DONTNEED);
    }
    return 1;  // The executable comes first.
  };
  dl_iterate_phdr(release, nullptr);
}

void run_in_child(const std::function<void()>& work) {
  constexpr std::string_view kDone = "done";
  PipeEnds outcome = open_pipe();
  const pid_t child = checked(fork(), "start a process");
  if (child == 0) {
    try {
      work();
      write_all(outcome.writer.get(), kDone);
    } catch (const std::exception& failure) {
      write_all(outcome.writer.get(), failure.what());
    }
    _exit(0);
  }
  outcome.writer.reset();
  const std::string text = read_all(outcome.reader.get(), 4096);
  waitpid(child, nullptr, 0);
  if (text != kDone) throw Error(text.empty() ? "a process of sbx's was killed" : text);
}

PipeEnds open_pipe() {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "make a pipe");
  return {.reader = Fd(ends[0]), .writer = Fd(ends[1])};
}

void enter_user_namespace(int more) {
  const std::string user = std::to_string(getuid());
  const std::string group = std::to_string(getgid());
  // A thread that has just been joined may still count, and one thread is the most that is allowed.
  constexpr int kMostMilliseconds = 100;
  for (int waited = 0; unshare(CLONE_NEWUSER | more) != 0; ++waited) {
    if (errno != EINVAL || waited == kMostMilliseconds) throw system_error("make a user namespace");
    usleep(1000);
  }
  write_setting("/proc/self/setgroups", "deny");
  write_setting("/proc/self/uid_map", user + " " + user + " 1");
  write_setting("/proc/self/gid_map", group + " " + group + " 1");
}

void give_up_private_capabilities() {
  if (geteuid() == 0) return;
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  std::array<__user_cap_data_struct, 2> none{};
  checked(syscall(SYS_capset, &header, none.data()), "drop the capabilities");
}

Fd open_own_namespace(const std::string& kind) {
  return Fd(
      checked(open(("/proc/self/ns/" + kind).c_str(), O_RDONLY | O_CLOEXEC), "open a namespace"));
}

void join_mount_namespace(const Fd& mount_namespace) {
  const Fd owner(checked(ioctl(mount_namespace.get(), NS_GET_USERNS), "find a user namespace"));
  checked(setns(owner.get(), CLONE_NEWUSER), "join a user namespace");
  checked(setns(mount_namespace.get(), CLONE_NEWNS), "join a mount namespace");
}

}  // namespace sbx

#endif

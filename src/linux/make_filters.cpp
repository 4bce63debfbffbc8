// Runs at build time: prints sbx's seccomp programs, for the architecture named, as C++ arrays.

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <string>
#include <vector>

namespace {

void require(bool condition, const std::string& what) {
  if (condition) return;
  std::fprintf(stderr, "make-filters: cannot %s\n", what.c_str());
  std::exit(1);
}

scmp_arg_cmp masked(unsigned argument, scmp_datum_t mask, scmp_datum_t value) {
  return {.arg = argument, .op = SCMP_CMP_MASKED_EQ, .datum_a = mask, .datum_b = value};
}

/// The kernel reads only the low half of an int, so a filter must ignore the high half.
scmp_arg_cmp int_is(unsigned argument, scmp_datum_t value) {
  return masked(argument, 0xFFFFFFFF, value);
}

class Filter {
 public:
  /// Calls of any other architecture get `foreign`.
  Filter(uint32_t otherwise, const std::vector<uint32_t>& architectures, uint32_t foreign)
      : context_(seccomp_init(otherwise)) {
    require(context_ != nullptr && seccomp_arch_remove(context_, SCMP_ARCH_NATIVE) == 0, "start");
    for (const uint32_t architecture : architectures) {
      require(seccomp_arch_add(context_, architecture) == 0, "add an architecture");
    }
    require(seccomp_attr_set(context_, SCMP_FLTATR_ACT_BADARCH, foreign) == 0, "set an action");
    // A binary search: on loading a filter, the kernel runs it once for every system call.
    require(seccomp_attr_set(context_, SCMP_FLTATR_CTL_OPTIMIZE, 2) == 0, "ask for a tree");
  }
  Filter(const Filter&) = delete;
  ~Filter() { seccomp_release(context_); }

  /// `names` are separated by spaces.
  void add(uint32_t action, const std::string& names, const std::vector<scmp_arg_cmp>& when = {}) {
    std::istringstream words(names);
    for (std::string name; words >> name;) {
      const int number = seccomp_syscall_resolve_name(name.c_str());
      require(number != __NR_SCMP_ERROR &&
                  seccomp_rule_add_array(context_, action, number, when.size(), when.data()) == 0,
              "add a rule for " + name);
    }
  }

  /// Takes over `other`, which is for other architectures.
  void merge(Filter& other) {
    require(seccomp_merge(context_, other.context_) == 0, "merge two filters");
    other.context_ = nullptr;
  }

  /// The steps of `first` run before the filter's own.
  void print(const char* name, std::vector<sock_filter> first = {}) const {
    FILE* file = std::tmpfile();
    require(file != nullptr && seccomp_export_bpf(context_, fileno(file)) == 0 &&
                std::fseek(file, 0, SEEK_SET) == 0,
            "export");
    std::printf("constexpr sock_filter %s[] = {\n", name);
    for (sock_filter step{}; std::fread(&step, sizeof step, 1, file) == 1;) first.push_back(step);
    for (const sock_filter& step : first) {
      std::printf("    {%u, %u, %u, %uU},\n", step.code, step.jt, step.jf, step.k);
    }
    std::printf("};\n");
    std::fclose(file);
  }

 private:
  scmp_filter_ctx context_;
};

constexpr uint32_t kRefuse = SCMP_ACT_ERRNO(EPERM);
/// For calls that programs fall back from only if the kernel seems to lack them.
constexpr uint32_t kAbsent = SCMP_ACT_ERRNO(ENOSYS);

void add_command_rules(Filter& filter) {
  // Typing into the caller's terminal.
  for (const scmp_datum_t request : {TIOCSTI, TIOCLINUX}) {
    filter.add(kRefuse, "ioctl", {int_is(1, request)});
  }
  // PID 1 runs bwrap's own file on the host's mount, which root could chmod through /proc.
  filter.add(kRefuse, "ptrace", {int_is(1, 1)});
  filter.add(kRefuse, "process_vm_writev", {int_is(0, 1)});
  // The keyring and the log are the host's; the rest is attack surface that no build needs.
  filter.add(kRefuse,
             "add_key keyctl request_key syslog bpf perf_event_open userfaultfd fanotify_init "
             "open_by_handle_at kexec_load kexec_file_load init_module finit_module delete_module");
  filter.add(kAbsent, "io_uring_setup io_uring_enter io_uring_register");
  // No network namespace confines these families.
  for (const scmp_datum_t family : {AF_VSOCK, AF_ALG}) {
    filter.add(SCMP_ACT_ERRNO(EAFNOSUPPORT), "socket", {int_is(0, family)});
  }
}

void add_for_user_namespaces(Filter& filter, uint32_t action) {
  filter.add(action, "unshare clone", {masked(0, CLONE_NEWUSER, CLONE_NEWUSER)});
}

void print_command_filters(const std::vector<uint32_t>& architectures) {
  Filter filter(SCMP_ACT_ALLOW, architectures, kAbsent);
  add_command_rules(filter);
  filter.print("kNestingCommand");

  add_for_user_namespaces(filter, kRefuse);
  filter.add(kAbsent, "clone3");  // Its flags are behind a pointer, where no filter can look.
  filter.print("kCommand");
}

/// As kCommand, but a native call for a user namespace goes on to kTrace, whose observer refuses
/// it. If the observer has gone the kernel refuses it, and no other can take its place.
void print_traced_command_filter(uint32_t architecture, uint32_t narrow) {
  Filter native(SCMP_ACT_ALLOW, {architecture}, kAbsent);
  Filter other(SCMP_ACT_ALLOW, {narrow}, kAbsent);
  for (Filter* filter : {&native, &other}) {
    add_command_rules(*filter);
    filter->add(kAbsent, "clone3");
  }
  add_for_user_namespaces(other, kRefuse);
  native.merge(other);
  native.print("kTracedCommand");
}

void print_trace_filter(uint32_t architecture, uint32_t narrow) {
  Filter filter(SCMP_ACT_ALLOW, {architecture}, SCMP_ACT_ALLOW);
  filter.add(
      SCMP_ACT_NOTIFY,
      "open openat openat2 creat execve chdir stat access faccessat faccessat2 mkdir mkdirat "
      "mknod mknodat rmdir unlink unlinkat rename renameat renameat2 link linkat symlink "
      "symlinkat truncate chmod fchmodat chown lchown fchownat utimensat setxattr connect bind");
  filter.add(SCMP_ACT_NOTIFY, "execveat lsetxattr removexattr lremovexattr utime utimes futimesat");
  filter.add(SCMP_ACT_NOTIFY, "newfstatat", {masked(3, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW, 0)});
  filter.add(SCMP_ACT_NOTIFY, "statx", {masked(2, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW, 0)});
  add_for_user_namespaces(filter, SCMP_ACT_NOTIFY);

  // A listener of the command's own could let through what this one would have refused.
  constexpr scmp_datum_t kListener = SECCOMP_FILTER_FLAG_NEW_LISTENER;
  Filter other(SCMP_ACT_ALLOW, {narrow}, SCMP_ACT_ALLOW);
  for (Filter* each : {&filter, &other}) {
    each->add(SCMP_ACT_ERRNO(EBUSY), "seccomp",
              {int_is(0, SECCOMP_SET_MODE_FILTER), masked(1, kListener, kListener)});
  }
  filter.merge(other);
  // Older releases of libseccomp have no name for fchmodat2, setxattrat and removexattrat, whose
  // numbers are the same on every architecture.
  filter.print("kTrace",
               {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, arch)),
                BPF_JUMP(BPF_JMP | BPF_JEQ, architecture, 0, 5),
                BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                BPF_JUMP(BPF_JMP | BPF_JEQ, 452, 2, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, 463, 1, 0),
                BPF_JUMP(BPF_JMP | BPF_JEQ, 466, 0, 1), BPF_STMT(BPF_RET, SCMP_ACT_NOTIFY)});
}

/// The proxy opens, changes and removes no file, runs no program, and signals no process.
void print_proxy_filters(uint32_t architecture) {
  Filter filter(kRefuse, {architecture}, kAbsent);
  filter.add(
      SCMP_ACT_ALLOW,
      "read readv write writev close exit exit_group brk mmap munmap mremap mprotect madvise "
      "futex rseq set_robust_list rt_sigprocmask rt_sigaction rt_sigreturn restart_syscall "
      "getpid gettid getuid getrandom clock_gettime gettimeofday clock_nanosleep sched_yield "
      "sched_getaffinity "
      "poll ppoll epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2 timerfd_create "
      "timerfd_settime pipe2 splice accept accept4 connect shutdown getsockname getpeername "
      "getsockopt setsockopt sendto sendmsg recvfrom recvmsg fstat newfstatat");
  for (const scmp_datum_t family : {AF_INET, AF_INET6}) {
    filter.add(SCMP_ACT_ALLOW, "socket", {int_is(0, family)});
  }
  for (const scmp_datum_t command : {F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_SETPIPE_SZ}) {
    filter.add(SCMP_ACT_ALLOW, "fcntl", {int_is(1, command)});
  }
  for (const scmp_datum_t request : {FIONBIO, FIONREAD}) {
    filter.add(SCMP_ACT_ALLOW, "ioctl", {int_is(1, request)});
  }
  filter.add(SCMP_ACT_ALLOW, "clone", {masked(0, CLONE_THREAD, CLONE_THREAD)});
  filter.add(kAbsent, "clone3");
  filter.print("kProxy");

  // ftruncate reaches only the file of --suggest, which is open already.
  filter.add(SCMP_ACT_ALLOW, "process_vm_readv readlink readlinkat statx ftruncate");
  // The requests on a notification descriptor are those of type '!'.
  filter.add(SCMP_ACT_ALLOW, "ioctl", {masked(1, 0xFF00, '!' << 8)});
  filter.print("kTracingProxy");
}

/// The guard looks at files, mounts on them, and ends the run. It makes no socket, and runs no
/// program.
void print_guard_filter(uint32_t architecture) {
  Filter filter(kRefuse, {architecture}, kAbsent);
  filter.add(
      SCMP_ACT_ALLOW,
      "read write close exit exit_group brk mmap munmap mremap mprotect madvise futex rseq "
      "set_robust_list rt_sigprocmask rt_sigaction rt_sigreturn restart_syscall getpid gettid "
      "getuid getgid getrandom clock_gettime clock_nanosleep sched_getaffinity poll ppoll "
      "sendmsg recvmsg fcntl umask");
  filter.add(SCMP_ACT_ALLOW,
             "openat openat2 getdents64 statx newfstatat fstat fstatfs readlink readlinkat access "
             "faccessat faccessat2 lseek inotify_init1 inotify_add_watch inotify_rm_watch");
  filter.add(SCMP_ACT_ALLOW,
             "open_tree move_mount mount_setattr umount2 mkdirat mknodat unlinkat fchmod fchmodat "
             "chmod ftruncate utimensat");
  // For git's copies and the quarantine.
  filter.add(SCMP_ACT_ALLOW,
             "pread64 fsync rename renameat renameat2 linkat symlinkat unlink chroot geteuid");
  filter.add(SCMP_ACT_ALLOW,
             "kill pidfd_open pidfd_send_signal waitid wait4 setpgid prctl clone signalfd4");
  // For `sbx allow`, on a socket that is open already, and for the plan of an added folder.
  filter.add(SCMP_ACT_ALLOW,
             "accept4 getsockopt sendto shutdown chroot geteuid getegid statfs pread64 stat lstat");
  // It may let bwrap's monitor go on, but not write to it: the monitor is not confined.
  for (const scmp_datum_t request :
       {PTRACE_CONT, PTRACE_LISTEN, PTRACE_GETSIGINFO, PTRACE_GETSIGMASK, PTRACE_SETSIGMASK}) {
    filter.add(SCMP_ACT_ALLOW, "ptrace", {masked(0, ~scmp_datum_t{0}, request)});
  }
  filter.add(kAbsent, "clone3");
  filter.print("kGuard");
}

}  // namespace

int main(int argc, char** argv) {
  const uint32_t architecture = argc == 2 ? seccomp_arch_resolve_name(argv[1]) : 0;
  require(architecture == SCMP_ARCH_X86_64 || architecture == SCMP_ARCH_AARCH64,
          "make filters for that architecture");
  const uint32_t narrow = architecture == SCMP_ARCH_X86_64 ? SCMP_ARCH_X86 : SCMP_ARCH_ARM;
  print_command_filters({architecture, narrow});
  print_traced_command_filter(architecture, narrow);
  print_trace_filter(architecture, narrow);
  print_proxy_filters(architecture);
  print_guard_filter(architecture);
}

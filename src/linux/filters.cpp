#include "linux/filters.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>

#include "base/error.h"

namespace sbx::bwrap {
namespace {

using Steps = std::vector<sock_filter>;

#ifdef __x86_64__
constexpr std::uint32_t kOwnArchitecture = AUDIT_ARCH_X86_64;
#else
constexpr std::uint32_t kOwnArchitecture = AUDIT_ARCH_AARCH64;
#endif

/// The id that means "leave it as it is".
constexpr std::uint32_t kUnchanged = UINT32_MAX;

sock_filter load_word(size_t offset) {
  return {.code = BPF_LD | BPF_W | BPF_ABS, .k = static_cast<std::uint32_t>(offset)};
}

/// Runs `steps` only if the word at `offset` is `value`.
Steps only_if(size_t offset, std::uint32_t value, Steps steps) {
  const auto skipped = static_cast<std::uint8_t>(steps.size());
  steps.insert(steps.begin(),
               {load_word(offset), {.code = BPF_JMP | BPF_JEQ | BPF_K, .jf = skipped, .k = value}});
  return steps;
}

/// Both architectures are little-endian, so an argument's first word is its low half.
Steps refuse_other_id(size_t argument, std::uint32_t own) {
  return {load_word(offsetof(seccomp_data, args) + argument * sizeof(std::uint64_t)),
          {.code = BPF_JMP | BPF_JEQ | BPF_K, .jt = 2, .k = kUnchanged},
          {.code = BPF_JMP | BPF_JEQ | BPF_K, .jt = 1, .k = own},
          {.code = BPF_RET | BPF_K, .k = SECCOMP_RET_ERRNO | EPERM}};
}

void append(Steps& steps, const Steps& more) {
  steps.insert(steps.end(), more.begin(), more.end());
}

/// Steps to put before a seccomp program. Only this user and group exist in the sandbox, so the
/// kernel calls a chown to any other invalid. These steps answer "not permitted", as the host
/// would, which is the one failure that tar, cp, npm and fakeroot pass over.
Steps ownership_steps() {
  const uid_t user = getuid();
  const gid_t group = getgid();
  Steps steps;
  const auto add_call = [&](std::uint32_t number, size_t user_argument) {
    Steps checks = refuse_other_id(user_argument, user);
    append(checks, refuse_other_id(user_argument + 1, group));
    append(steps, only_if(offsetof(seccomp_data, nr), number, checks));
  };
  add_call(SYS_fchownat, 2);
  add_call(SYS_fchown, 1);
#ifdef SYS_chown
  add_call(SYS_chown, 1);
  add_call(SYS_lchown, 1);
#endif
  return only_if(offsetof(seccomp_data, arch), kOwnArchitecture, steps);
}

#include "filters.inc"

std::span<const sock_filter> built_program(Filter filter) {
  switch (filter) {
    case Filter::kCommand:
      return kCommand;
    case Filter::kNestingCommand:
      return kNestingCommand;
    case Filter::kTracedCommand:
      return kTracedCommand;
    case Filter::kTrace:
      return kTrace;
    case Filter::kProxy:
      return kProxy;
    case Filter::kTracingProxy:
      return kTracingProxy;
    case Filter::kGuard:
      return kGuard;
  }
  throw Error("unknown filter");
}

std::vector<sock_filter> program_of(Filter filter) {
  // A nesting command may have other ids, in a namespace of its own.
  std::vector<sock_filter> program;
  if (filter == Filter::kCommand || filter == Filter::kTracedCommand) program = ownership_steps();
  const std::span<const sock_filter> built = built_program(filter);
  program.insert(program.end(), built.begin(), built.end());
  return program;
}

}  // namespace

std::string filter_bytes(Filter filter) {
  const std::vector<sock_filter> program = program_of(filter);
  return {reinterpret_cast<const char*>(program.data()), program.size() * sizeof(sock_filter)};
}

Fd load_filter(Filter filter) {
  std::vector<sock_filter> steps = program_of(filter);
  const sock_fprog program{.len = static_cast<unsigned short>(steps.size()),
                           .filter = steps.data()};
  const auto load = [&](unsigned flags) {
    // Before Linux 5.16, a filter would otherwise turn on a mitigation that slows every build.
    flags |= SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
  };
  checked(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "give up new privileges");
  if (filter != Filter::kTrace) {
    checked(load(0), "load a seccomp filter");
    return {};
  }
  // From Linux 5.19: no signal interrupts a call that the observer has taken.
  constexpr unsigned kWaitKillably = 1U << 5;
  long listener = load(SECCOMP_FILTER_FLAG_NEW_LISTENER | kWaitKillably);
  if (listener < 0 && errno == EINVAL) listener = load(SECCOMP_FILTER_FLAG_NEW_LISTENER);
  if (listener < 0 && errno == EBUSY) {
    throw Error(
        "trace cannot watch system calls here: another program does so already, as under WSL2's "
        "mirrored networking",
        "use `sbx run` and `sbx explain`; or set networkingMode=nat in .wslconfig");
  }
  return Fd(checked(listener, "load a seccomp filter"));
}

}  // namespace sbx::bwrap

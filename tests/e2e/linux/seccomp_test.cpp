// What sbx-security(7) promises of the seccomp filter.
//
// The kernel refuses much of this to anyone without privilege. So each call is arranged to get
// another answer than the filter's, and is tried without sbx as well.

#include <sys/socket.h>
#include <sys/syscall.h>

#include <cerrno>

#include "e2e/common.h"

namespace {

struct Filtered : World {
  /// The filter has a form of its own for nesting.
  Filtered() {
    policy(GENERATE("extends = ['default']", "extends = ['default']\nrun.nested = true"));
  }

  /// The call is taken out of the kernel by an outer filter, whose answer an inner one overrides.
  void check_refuses(const std::string& name, long number) const {
    write("call", errno_of("syscall(" + std::to_string(number) + ", -1, 0, 0, 0, 0)"));
    const std::string without_call = test_program("older-kernel") + " " + name + " -- ";
    CHECK(must(without_call + "sh call") == line(ENOSYS));
    CHECK(must(without_call + "sbx run -p ../p.toml sh call") == line(EPERM));
  }

  static std::string line(int error) { return std::to_string(error) + "\n"; }
};

}  // namespace

TEST_CASE_METHOD(Filtered, "seccomp refuses bpf") { check_refuses("bpf", SYS_bpf); }

TEST_CASE_METHOD(Filtered, "seccomp refuses perf events") {
  check_refuses("perf_event_open", SYS_perf_event_open);
}

TEST_CASE_METHOD(Filtered, "seccomp refuses userfaultfd") {
  check_refuses("userfaultfd", SYS_userfaultfd);
}

TEST_CASE_METHOD(Filtered, "seccomp refuses the kernel log") {
  check_refuses("syslog", SYS_syslog);
}

TEST_CASE_METHOD(Filtered, "seccomp refuses crypto sockets and vsock") {
  // No socket has these flags, and the kernel looks at them before it looks at the family.
  const auto bad_socket = [](int family) {
    return errno_of("socket(" + std::to_string(family) + ", 0x7f0, 0)");
  };
  for (const int family : {AF_ALG, AF_VSOCK}) {
    CHECK(must(bad_socket(family)) == line(EINVAL));
    CHECK(output(*this, bad_socket(family)) == line(EAFNOSUPPORT));
  }
  CHECK(output(*this, bad_socket(AF_INET)) == line(EINVAL));
}

#ifdef __x86_64__
TEST_CASE_METHOD(World, "seccomp holds for a 32-bit program, which otherwise runs") {
  // No 32-bit library is needed. It prints the errno of each call, or 00.
  write("narrow.c", R"c(
static long call(long number, long first, long second, long third) {
  __asm__ volatile("int $0x80" : "+a"(number) : "b"(first), "c"(second), "d"(third) : "memory");
  return number;
}

static void print(long result) {
  long error = result < 0 ? -result : 0;
  char text[] = {'0' + error / 10, '0' + error % 10, ' '};
  call(4, 1, (long)text, 3);
}

void _start(void) {
  long unix_stream[] = {1, 1, 0};
  print(call(359, 1, 1, 0));                  /* socket(AF_UNIX) */
  print(call(359, 38, 0x7f0, 0));             /* socket(AF_ALG) */
  print(call(310, 0x10000001, 0, 0));         /* unshare(CLONE_NEWUSER), and a bad flag */
  print(call(102, 1, (long)unix_stream, 0));  /* socketcall(SYS_SOCKET) */
  call(1, 0, 0, 0);
}
)c");
  must("cc -m32 -nostdlib -static -fno-pic -fno-stack-protector narrow.c -o narrow");
  SKIP_UNLESS(shell("./narrow").status == 0, "this kernel runs no 32-bit program");
  CHECK(must("./narrow") == "00 22 22 00 ");
  CHECK(output(*this, "./narrow") == "00 97 01 97 ");
}
#endif

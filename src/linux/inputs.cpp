#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/process.h"
#include "linux/launch.h"
#include "run/sidecar.h"

namespace sbx::bwrap {
namespace {

/// A larger file is not held in memory, at the price that the command cannot seek in it.
constexpr off_t kLargestInput = 16 << 20;

bool could_be_rewritten(const Plan& plan, int fd) {
  const std::string reported = read_link("/proc/self/fd/" + std::to_string(fd)).required();
  if (!reported.starts_with('/')) return false;
  RealPath path = RealPath::vouched(reported);
  const Verdict verdict = plan.access.verdict(path);
  // The caller opened the host's file, which lies under the draft.
  if (!plan.store.draft.empty() && is_within(path, plan.anchors.project)) return true;
  if (verdict.writes_host()) return false;
  if (verdict.deny != nullptr || verdict.deny_write != nullptr) return true;
  while (!path.is_root()) {
    path = path.parent();
    if (plan.access.verdict(path).writes_host()) return true;
  }
  return false;
}

Fd sealed_copy(int fd) {
  Fd copy = memory_file("");
  off_t offset = 0;
  int copied = 0;
  do {
    copied = checked(sendfile(copy.get(), fd, &offset, kLargestInput), "copy a restricted input");
  } while (copied > 0);
  checked(fcntl(copy.get(), F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK),
          "seal a copy");
  const off_t position = lseek(fd, 0, SEEK_CUR);
  if (position < 0 || lseek(copy.get(), position, SEEK_SET) < 0) {
    throw system_error("seek in a restricted input");
  }
  return copy;
}

/// Ends at the end of the file, or when the last reader has gone.
[[noreturn]] void feed(int file, int pipe) {
  constexpr size_t kPiece = 1 << 20;
  try {
    detach_from_caller({file, pipe, STDERR_FILENO});
    prctl(PR_SET_NAME, "sbx-input");
    ssize_t sent = 0;
    do {
      sent = sendfile(pipe, file, nullptr, kPiece);
    } while (sent > 0 || (sent < 0 && errno == EINTR));
    if (sent < 0 && errno != EPIPE) throw system_error("read all of a restricted input");
  } catch (const Error& error) {
    write_all(STDERR_FILENO, render(error, "error"));
  }
  _exit(0);
}

Fd pipe_from(int fd) {
  PipeEnds pipe = open_pipe();
  if (checked(fork(), "pass a restricted input on") == 0) feed(fd, pipe.writer.get());
  return std::move(pipe.reader);
}

}  // namespace

void replace_restricted_inputs(const Plan& plan, const std::vector<int>& kept) {
  for (const int fd : kept) {
    struct stat status{};
    checked(fstat(fd, &status), "examine a descriptor");
    if (!S_ISREG(status.st_mode)) continue;
    const bool only_reads = (checked(fcntl(fd, F_GETFL), "examine a descriptor") & O_ACCMODE) == 0;
    if (!only_reads || !could_be_rewritten(plan, fd)) continue;
    const Fd copy = status.st_size <= kLargestInput ? sealed_copy(fd) : pipe_from(fd);
    checked(dup2(copy.get(), fd), "replace a restricted input");
  }
}

}  // namespace sbx::bwrap

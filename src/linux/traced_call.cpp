#include "linux/traced_call.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstring>
#include <map>

#include "base/disk.h"
#include "paths/path.h"

namespace sbx::bwrap {
namespace {

/// Where a call has a path. The numbers count its arguments.
struct PathOperand {
  std::optional<PathUse::Action> action;  ///< None if the flags of an open decide.
  std::optional<int> folder;              ///< What the path starts at, if not the current folder.
  int path = 0;
};

std::multimap<long, PathOperand> make_path_operands() {
  using Action = PathUse::Action;
  std::multimap<long, PathOperand> table;
  // `at` adds calls that take a folder and then a path, and `plain` those that take a path alone.
  const auto at = [&](std::optional<Action> action, int folder, std::initializer_list<long> calls) {
    for (const long call : calls) {
      table.insert({call, {.action = action, .folder = folder, .path = folder + 1}});
    }
  };
  const auto plain = [&](std::optional<Action> action, int path,
                         std::initializer_list<long> calls) {
    for (const long call : calls) table.insert({call, {.action = action, .path = path}});
  };
  at(std::nullopt, 0, {SYS_openat, SYS_openat2});
  at(Action::kLook, 0, {SYS_newfstatat, SYS_statx, SYS_faccessat, SYS_faccessat2});
  at(Action::kRead, 0, {SYS_linkat});
  at(Action::kWrite, 0, {SYS_fchmodat, SYS_fchownat, SYS_utimensat});
  at(Action::kMakeFolder, 0, {SYS_mkdirat});
  at(Action::kCreate, 0, {SYS_mknodat});
  at(Action::kCreate, 1, {SYS_symlinkat});
  at(Action::kCreate, 2, {SYS_linkat});
  at(Action::kRemove, 0, {SYS_unlinkat, SYS_renameat, SYS_renameat2});
  at(Action::kReplace, 2, {SYS_renameat, SYS_renameat2});
  plain(Action::kEnter, 0, {SYS_chdir});
  plain(Action::kRead, 0, {SYS_execve});
  plain(Action::kWrite, 0, {SYS_truncate, SYS_setxattr});
#ifdef SYS_open
  plain(std::nullopt, 0, {SYS_open});
  plain(Action::kLook, 0, {SYS_stat, SYS_access});
  plain(Action::kRead, 0, {SYS_link});
  plain(Action::kWrite, 0, {SYS_chmod, SYS_chown, SYS_lchown});
  plain(Action::kWriteOrCreate, 0, {SYS_creat});
  plain(Action::kMakeFolder, 0, {SYS_mkdir});
  plain(Action::kCreate, 0, {SYS_mknod});
  plain(Action::kCreate, 1, {SYS_link, SYS_symlink});
  plain(Action::kRemove, 0, {SYS_unlink, SYS_rmdir, SYS_rename});
  plain(Action::kReplace, 1, {SYS_rename});
#endif
  return table;
}

}  // namespace

std::vector<PathUse> TracedCall::paths() const {
  static const std::multimap<long, PathOperand> operands = make_path_operands();
  const auto& arguments = call_.data.args;
  std::vector<PathUse> uses;
  const auto [first, last] = operands.equal_range(call_.data.nr);
  for (auto entry = first; entry != last; ++entry) {
    const PathOperand& operand = entry->second;
    const int folder = operand.folder ? static_cast<int>(arguments[*operand.folder]) : AT_FDCWD;
    std::string path = absolute(folder, peek_string(arguments[operand.path]));
    if (path.empty()) continue;
    uses.push_back({.action = operand.action ? *operand.action : action_of_open(operand.path),
                    .path = std::move(path)});
  }
  const bool spares_link =
      (call_.data.nr == SYS_utimensat && (arguments[3] & AT_SYMLINK_NOFOLLOW) != 0) ||
      (call_.data.nr == SYS_fchownat && (arguments[4] & AT_SYMLINK_NOFOLLOW) != 0);
  if (spares_link && !uses.empty()) uses[0].action = PathUse::Action::kWriteUnfollowed;
  // mv tries this on a folder first, to learn that it is one.
  const bool keeps_target =
      call_.data.nr == SYS_renameat2 && (arguments[4] & RENAME_NOREPLACE) != 0;
  if (keeps_target && uses.size() == 2) uses[1].action = PathUse::Action::kCreate;
  return uses;
}

PathUse::Action TracedCall::action_of_open(int path_argument) const {
  std::uint64_t flags = call_.data.args[path_argument + 1];
  // openat2 takes a struct that starts with the flags.
  if (call_.data.nr == SYS_openat2) peek(flags, &flags, sizeof flags);
  if ((flags & O_PATH) != 0) return PathUse::Action::kLook;
  if ((flags & O_CREAT) != 0) return PathUse::Action::kWriteOrCreate;
  return (flags & O_ACCMODE) == O_RDONLY ? PathUse::Action::kRead : PathUse::Action::kWrite;
}

SocketUse TracedCall::socket() const {
  union {
    sockaddr any;
    sockaddr_in ipv4;
    sockaddr_in6 ipv6;
    std::array<char, sizeof(sockaddr_un) + 1> bytes;  // A path may fill sun_path, with no NUL.
  } address{.bytes = {}};
  peek(call_.data.args[1], &address, std::min<size_t>(call_.data.args[2], sizeof(sockaddr_un)));

  Address ip{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF};
  switch (address.any.sa_family) {
    case AF_UNIX:
      return {.path = absolute(AT_FDCWD, &address.bytes[offsetof(sockaddr_un, sun_path)])};
    case AF_INET:
      std::memcpy(&ip[12], &address.ipv4.sin_addr, 4);
      break;
    case AF_INET6:
      std::memcpy(ip.data(), &address.ipv6.sin6_addr, ip.size());
      break;
    default:
      return {};
  }
  // Both families have the port in the same place.
  const std::uint16_t port = ntohs(address.ipv4.sin_port);
  return {.destination = Destination{.host = to_string(ip), .address = ip, .port = port}};
}

bool TracedCall::sees(const std::string& path) const {
  return examine(in_process("root" + path)).is_found();
}

bool TracedCall::finds_closed(const std::string& path) const {
  const FileStatus status = examine(in_process("root" + path)).best_effort();
  return status.kind == FileKind::kFolder && (status.mode & 0111) == 0;
}

std::string TracedCall::program() const {
  return name_of(read_link(in_process("exe")).best_effort());
}

size_t TracedCall::peek(std::uint64_t address, void* data, size_t size) const {
  const iovec here{.iov_base = data, .iov_len = size};
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const iovec there{.iov_base = reinterpret_cast<void*>(address), .iov_len = size};
  const ssize_t copied = process_vm_readv(static_cast<pid_t>(call_.pid), &here, 1, &there, 1, 0);
  return static_cast<size_t>(std::max<ssize_t>(copied, 0));
}

std::string TracedCall::peek_string(std::uint64_t address) const {
  std::array<char, PATH_MAX> text;
  for (const size_t size : {size_t{256}, text.size()}) {
    const std::string_view seen(text.data(), peek(address, text.data(), size));
    if (seen.find('\0') != std::string_view::npos) return text.data();
  }
  return "";
}

std::string TracedCall::in_process(const std::string& name) const {
  return "/proc/" + std::to_string(call_.pid) + "/" + name;
}

std::string TracedCall::absolute(int folder, const std::string& path) const {
  if (path.empty() || path.starts_with('/')) return path;
  const std::string link = folder == AT_FDCWD ? "cwd" : "fd/" + std::to_string(folder);
  const std::string base = read_link(in_process(link)).best_effort();
  return base.starts_with('/') ? join_path(base, path) : "";
}

}  // namespace sbx::bwrap

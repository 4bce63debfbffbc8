#include "base/fd.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "base/error.h"

namespace sbx {
namespace {

/// One message of descriptors. Its one byte of data says whether another follows.
struct Parcel {
  static constexpr size_t kCapacity = 200;

  Parcel() {
    header.msg_iov = &data;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }

  char more = 0;
  iovec data{&more, 1};
  alignas(cmsghdr) std::array<char, kCapacity * sizeof(int) + 32> control{};
  msghdr header{};
};

}  // namespace

void Fd::reset() {
  if (number_ < 0) return;
  const int saved = errno;
  close(release());
  errno = saved;
}

int checked(long result, std::string_view action) {
  const int code = errno;
  if (result < 0) throw system_error(std::string(action), code);
  return static_cast<int>(result);
}

bool write_all(int fd, std::string_view data) {
  while (!data.empty()) {
    const ssize_t written = write(fd, data.data(), data.size());
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) return false;
    data.remove_prefix(static_cast<size_t>(written));
  }
  return true;
}

std::string read_all(int fd, size_t limit) {
  std::string text;
  std::array<char, 16384> buffer;
  while (text.size() <= limit) {
    const ssize_t count = read(fd, buffer.data(), buffer.size());
    if (count < 0 && errno == EINTR) continue;
    if (checked(count, "read") == 0) break;
    text.append(buffer.data(), static_cast<size_t>(count));
  }
  return text;
}

void set_inherited(int fd, bool inherited) {
  checked(fcntl(fd, F_SETFD, inherited ? 0 : FD_CLOEXEC), "set a descriptor's flags");
}

std::vector<int> open_descriptors() {
#ifdef __linux__
  DIR* folder = opendir("/proc/self/fd");
#else
  DIR* folder = opendir("/dev/fd");
#endif
  if (folder == nullptr) throw system_error("list the open descriptors");
  std::vector<int> fds;
  while (const dirent* entry = readdir(folder)) {
    if (entry->d_name[0] == '.') continue;
    const int fd = std::stoi(entry->d_name);
    if (fd != dirfd(folder)) fds.push_back(fd);
  }
  closedir(folder);
  return fds;
}

std::pair<Fd, Fd> socket_pair() {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), "make a socket pair");
  for (const int end : ends) set_inherited(end, false);
  return {Fd(ends[0]), Fd(ends[1])};
}

void send_descriptors(int socket, const std::vector<int>& fds) {
  for (size_t sent = 0; sent < fds.size(); sent += Parcel::kCapacity) {
    const size_t count = std::min(Parcel::kCapacity, fds.size() - sent);
    Parcel parcel;
    parcel.more = sent + count < fds.size() ? 1 : 0;
    parcel.header.msg_controllen = CMSG_SPACE(count * sizeof(int));
    cmsghdr* rights = CMSG_FIRSTHDR(&parcel.header);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(count * sizeof(int));
    std::memcpy(CMSG_DATA(rights), &fds[sent], count * sizeof(int));
    checked(sendmsg(socket, &parcel.header, MSG_NOSIGNAL), "pass descriptors on");
  }
}

std::vector<Fd> receive_descriptors(int socket) {
  std::vector<Fd> fds;
  while (true) {
    Parcel parcel;
    const ssize_t size = recvmsg(socket, &parcel.header, 0);
    if (size < 0 && errno == EINTR) continue;
    const cmsghdr* rights = size > 0 ? CMSG_FIRSTHDR(&parcel.header) : nullptr;
    if (rights == nullptr || (parcel.header.msg_flags & MSG_CTRUNC) != 0) return {};
    std::vector<int> numbers((rights->cmsg_len - CMSG_LEN(0)) / sizeof(int));
    std::memcpy(numbers.data(), CMSG_DATA(rights), numbers.size() * sizeof(int));
    for (const int number : numbers) fds.emplace_back(number);
    if (parcel.more == 0) return fds;
  }
}

}  // namespace sbx

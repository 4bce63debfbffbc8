#include "run/channel.h"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

namespace sbx {
namespace {

/// The kernel passes at most 253 descriptors at once.
constexpr size_t kMostInFrame = 200;
constexpr size_t kLongestText = 4096;

/// Everything on the socket is one of these, followed by `size` bytes. A message is any number of
/// kDescriptors, and then one of the other two.
struct Frame {
  enum class Kind : std::uint32_t { kDescriptors = 0x53425801, kReady, kError };

  Kind kind;
  std::uint32_t size;
};

/// The body of kDescriptors has one of these for each descriptor.
struct Label {
  std::int32_t role;
  std::int32_t number;
};

/// Bytes, with room for descriptors beside them.
struct Envelope {
  Envelope(void* bytes, size_t size) : data{.iov_base = bytes, .iov_len = size} {
    header.msg_iov = &data;
    header.msg_iovlen = 1;
  }
  Envelope(const Envelope&) = delete;

  void make_room_for(size_t descriptors) {
    header.msg_control = control.data();
    header.msg_controllen = CMSG_SPACE(descriptors * sizeof(int));
  }

  iovec data;
  alignas(cmsghdr) std::array<char, kMostInFrame * sizeof(int) + 32> control{};
  msghdr header{};
};

/// False unless all of it was sent.
bool send_frame(int socket, Frame::Kind kind, std::string_view body,
                std::span<const int> fds = {}) {
  const Frame frame{.kind = kind, .size = static_cast<std::uint32_t>(body.size())};
  std::string bytes(reinterpret_cast<const char*>(&frame), sizeof frame);
  bytes += body;
  Envelope envelope(bytes.data(), bytes.size());
  if (!fds.empty()) {
    envelope.make_room_for(fds.size());
    cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(fds.size_bytes());
    std::memcpy(CMSG_DATA(rights), fds.data(), fds.size_bytes());
  }
  ssize_t sent = 0;
  do {
    sent = sendmsg(socket, &envelope.header, MSG_NOSIGNAL);
  } while (sent < 0 && errno == EINTR);
  return sent == static_cast<ssize_t>(bytes.size());
}

/// Fills `bytes`, and adds the descriptors that came with them to `fds`. False at the end.
bool receive(int socket, std::span<char> bytes, std::vector<Fd>& fds) {
  while (!bytes.empty()) {
    Envelope envelope(bytes.data(), bytes.size());
    envelope.make_room_for(kMostInFrame);
    const ssize_t size = recvmsg(socket, &envelope.header, 0);
    if (size < 0 && errno == EINTR) continue;
    if (size <= 0) return false;
    bytes = bytes.subspan(static_cast<size_t>(size));
    const cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
    if (rights == nullptr) continue;
    std::vector<int> numbers((rights->cmsg_len - CMSG_LEN(0)) / sizeof(int));
    std::memcpy(numbers.data(), CMSG_DATA(rights), numbers.size() * sizeof(int));
    for (const int number : numbers) fds.emplace_back(number);
    for (const int number : numbers) set_inherited(number, Inheritance::kClosedOnExec);
  }
  return true;
}

void unpack(const std::string& labels, std::vector<Fd> fds, Parcel& parcel) {
  if (labels.size() != fds.size() * sizeof(Label)) {
    throw Error("descriptors were lost between two of sbx's processes", "raise `ulimit -n`");
  }
  for (size_t i = 0; i < fds.size(); ++i) {
    Label label{};
    std::memcpy(&label, labels.data() + i * sizeof label, sizeof label);
    parcel.add(static_cast<Role>(label.role), std::move(fds[i]), label.number);
  }
}

}  // namespace

void Parcel::add(Role role, Fd fd, int number) {
  items_.push_back({.role = role, .number = number, .fd = std::move(fd)});
}

Fd Parcel::take(Role role, int number) {
  const auto item = std::find_if(items_.begin(), items_.end(), [&](const Item& other) {
    return other.role == role && other.number == number;
  });
  if (item == items_.end()) throw Error("a descriptor is missing from a message of sbx's own");
  Fd fd = std::move(item->fd);
  items_.erase(item);
  return fd;
}

std::vector<Parcel::Item> Parcel::take_all(Role role) {
  std::vector<Item> taken;
  std::vector<Item> left;
  for (Item& item : items_) (item.role == role ? taken : left).push_back(std::move(item));
  items_ = std::move(left);
  return taken;
}

std::pair<Channel, Channel> Channel::open() {
  auto [one, other] = socket_pair();
  return {Channel(std::move(one)), Channel(std::move(other))};
}

void send_parcel(const Fd& socket, const Parcel& parcel) {
  std::span<const Parcel::Item> rest = parcel.items();
  while (!rest.empty()) {
    std::string labels;
    std::vector<int> fds;
    for (const Parcel::Item& item : rest.first(std::min(rest.size(), kMostInFrame))) {
      const Label label{.role = static_cast<std::int32_t>(item.role), .number = item.number};
      labels.append(reinterpret_cast<const char*>(&label), sizeof label);
      fds.push_back(item.fd.get());
    }
    if (!send_frame(socket.get(), Frame::Kind::kDescriptors, labels, fds)) break;
    rest = rest.subspan(fds.size());
  }
  const std::string value(1, static_cast<char>(parcel.value));
  if (rest.empty() && send_frame(socket.get(), Frame::Kind::kReady, value)) return;
  // If the other end has gone, its error may be waiting, and says more than this one would.
  if (errno != EPIPE && errno != ECONNRESET) throw system_error("reach another of sbx's processes");
}

void Channel::send_error(const Error& error) const {
  const std::string text = error.message + '\0' + error.hint;
  send_frame(fd(), Frame::Kind::kError, std::string_view(text).substr(0, kLongestText));
}

Parcel Channel::await_ready(const std::string& peer) const { return receive_parcel(socket_, peer); }

Parcel receive_parcel(const Fd& socket, const std::string& peer) {
  Parcel parcel;
  while (true) {
    Frame frame{};
    std::vector<Fd> fds;
    if (!receive(socket.get(), {reinterpret_cast<char*>(&frame), sizeof frame}, fds)) break;
    if (frame.size > kLongestText) break;
    std::string body(frame.size, '\0');
    if (!receive(socket.get(), body, fds)) break;
    if (frame.kind == Frame::Kind::kReady) {
      parcel.value = static_cast<std::uint8_t>(body[0]);
      return parcel;
    }
    if (frame.kind == Frame::Kind::kError) {
      const size_t end = body.find('\0');
      throw Error(body.substr(0, end), end == std::string::npos ? "" : body.substr(end + 1));
    }
    if (frame.kind != Frame::Kind::kDescriptors) break;
    unpack(body, std::move(fds), parcel);
  }
  throw Error(peer + " ended before it was ready", "run `sbx doctor`");
}

bool report_errors_to(const Channel& channel, const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    channel.send_error(error);
  } catch (const std::exception& failure) {
    channel.send_error(Error(std::string("a process beside the command failed: ") + failure.what(),
                             "check `ulimit -a`: it needs threads, memory and descriptors"));
  }
  return false;
}

}  // namespace sbx

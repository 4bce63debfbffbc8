#include "linux/guard/netlink.h"

#include <arpa/inet.h>
#include <linux/netlink.h>
#include <sys/socket.h>

#include "base/error.h"

namespace sbx::netlink {

std::string attribute(std::uint16_t type, std::string_view payload) {
  const nlattr header{.nla_len = static_cast<std::uint16_t>(sizeof(nlattr) + payload.size()),
                      .nla_type = type};
  std::string bytes = bytes_of(header).append(payload);
  bytes.resize(NLA_ALIGN(bytes.size()));
  return bytes;
}

std::string text_attribute(std::uint16_t type, std::string_view text) {
  return attribute(type, std::string(text) + '\0');
}

std::string number_attribute(std::uint16_t type, std::uint32_t number) {
  return attribute(type, bytes_of(htonl(number)));
}

std::string nested_attribute(std::uint16_t type, std::string_view attributes) {
  return attribute(type | NLA_F_NESTED, attributes);
}

Fd open_socket(int protocol) {
  return Fd(checked(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, protocol), "open netlink"));
}

void submit(const Fd& socket, const std::vector<KernelRequest>& requests, std::string_view action) {
  std::string message;
  for (const KernelRequest& request : requests) {
    const nlmsghdr header{
        .nlmsg_len = static_cast<std::uint32_t>(sizeof(nlmsghdr) + request.body.size()),
        .nlmsg_type = request.type,
        .nlmsg_flags = static_cast<std::uint16_t>(NLM_F_REQUEST | request.flags)};
    message += bytes_of(header) + request.body;
  }
  checked(send(socket.get(), message.data(), message.size(), 0), action);

  // The kernel has done the work by the time that send returns, and it answers only a failure.
  struct {
    nlmsghdr header;
    nlmsgerr failure;
  } answer{};
  const ssize_t size = recv(socket.get(), &answer, sizeof answer, MSG_DONTWAIT);
  if (size < 0 && errno == EAGAIN) return;
  checked(size, action);
  throw system_error(std::string(action), -answer.failure.error);
}

}  // namespace sbx::netlink

#include "linux/stage/network.h"

#include <linux/mount.h>
#include <netinet/in.h>
#include <unistd.h>

#include "base/files.h"
#include "base/loopback.h"
#include "base/text.h"
#include "linux/stage/mount_calls.h"
#include "linux/stage/redirect.h"
#include "net/host.h"

namespace sbx::bwrap {
namespace {

/// None if there is no such address, as where IPv6 is off.
template <typename SocketAddress>
Fd bind_datagrams(int family, const SocketAddress& address) {
  Fd bound(socket(family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (bind(bound.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    return {};
  return bound;
}

void add_dns_sockets(Parcel& handover) {
  const sockaddr_in ipv4{.sin_family = AF_INET,
                         .sin_port = htons(kDnsPort),
                         .sin_addr = {.s_addr = htonl(INADDR_LOOPBACK)}};
  const sockaddr_in6 ipv6{
      .sin6_family = AF_INET6, .sin6_port = htons(kDnsPort), .sin6_addr = in6addr_loopback};
  Fd datagrams = bind_datagrams(AF_INET, ipv4);
  if (!datagrams) throw system_error("listen for DNS queries");
  handover.add(Role::kDnsDatagrams, std::move(datagrams));
  datagrams = bind_datagrams(AF_INET6, ipv6);
  if (datagrams) handover.add(Role::kDnsDatagrams, std::move(datagrams));
  handover.add(Role::kDnsListener, listen_on_loopback(kDnsPort));
}

/// Over the name itself, which is often a link into /run, where the sandbox has nothing.
void mount_resolver_file(const ResolverFile& file) {
  const Fd point = open_point(file.replaced);
  if (!point && errno == ENOENT) return;
  if (!point) throw system_error("give the sandbox its own " + quote(file.replaced));
  const Fd copy = copy_of(require_point(file.own));
  add_attributes(copy, MOUNT_ATTR_RDONLY, Depth::kOneMount);
  // A container's file may be a mount of one that has been deleted, on which nothing can go. The
  // queries still come here, since those for any server are redirected.
  static_cast<void>(attach(copy, point, file.replaced));
}

}  // namespace

void set_up_direct_connections(const StageSpec& spec, Parcel& handover) {
  Parcel for_init;
  try {
    for_init.add(Role::kNetfilter, redirect_connections_to(spec.handover.proxy_port));
  } catch (const Error&) {
    return;  // The run is as it is without this feature. `explain` and `doctor` give the cause.
  }
  Channel(duplicate(spec.to_init)).send_ready(for_init);
  add_dns_sockets(handover);
  for (const ResolverFile& file : spec.handover.resolver_files) mount_resolver_file(file);
}

}  // namespace sbx::bwrap

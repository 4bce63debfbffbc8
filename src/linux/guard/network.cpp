#include "linux/guard/network.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>
// The C library's headers come first, or the kernel's would define the same structures again.
#include <linux/mount.h>
#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/rtnetlink.h>

#include <cstddef>

#include "base/files.h"
#include "base/loopback.h"
#include "base/process.h"
#include "base/text.h"
#include "linux/guard/netlink.h"
#include "linux/listeners.h"
#include "linux/mount_calls.h"
#include "net/host.h"
#include "plan/network.h"

namespace sbx::bwrap {
namespace {

using netlink::attribute;
using netlink::bytes_of;
using netlink::nested_attribute;
using netlink::number_attribute;
using netlink::text_attribute;

constexpr const char* kTableName = "sbx";
constexpr const char* kChainName = "output";
constexpr int kDestinationNatPriority = -100;
constexpr std::uint32_t kLoopbackInterface = 1;

/// What differs between IPv4 and IPv6. Addresses are bytes in network order.
struct IpVersion {
  std::uint8_t family;
  std::uint8_t netfilter_family;
  std::uint32_t destination_offset;  ///< In a packet's header.
  std::string loopback_prefix;
  std::string loopback;
  /// With only `loopback`, glibc takes the machine to lack this version, and a look-up with
  /// AI_ADDRCONFIG fails.
  std::string second_address;
};

IpVersion ipv4() {
  return {.family = AF_INET,
          .netfilter_family = NFPROTO_IPV4,
          .destination_offset = offsetof(iphdr, daddr),
          .loopback_prefix = {127},
          .loopback = {127, 0, 0, 1},
          .second_address = {127, 0, 0, 2}};
}

IpVersion ipv6() {
  const std::string loopback = bytes_of(in6addr_loopback);
  return {.family = AF_INET6,
          .netfilter_family = NFPROTO_IPV6,
          .destination_offset = offsetof(ip6_hdr, ip6_dst),
          .loopback_prefix = loopback,
          .loopback = loopback,
          .second_address = "\xFE\x80" + loopback.substr(2)};
}

// A rule is a list of steps that share one register.

std::string rule_step(const char* name, const std::string& attributes) {
  return nested_attribute(NFTA_LIST_ELEM, text_attribute(NFTA_EXPR_NAME, name) +
                                              nested_attribute(NFTA_EXPR_DATA, attributes));
}

std::string load_property(nft_meta_keys property) {
  return rule_step("meta", number_attribute(NFTA_META_KEY, property) +
                               number_attribute(NFTA_META_DREG, NFT_REG_1));
}

std::string load_from(nft_payload_bases header, std::uint32_t offset, size_t size) {
  return rule_step("payload", number_attribute(NFTA_PAYLOAD_BASE, header) +
                                  number_attribute(NFTA_PAYLOAD_OFFSET, offset) +
                                  number_attribute(NFTA_PAYLOAD_LEN, size) +
                                  number_attribute(NFTA_PAYLOAD_DREG, NFT_REG_1));
}

std::string go_on_if(nft_cmp_ops comparison, const std::string& value) {
  return rule_step("cmp", number_attribute(NFTA_CMP_SREG, NFT_REG_1) +
                              number_attribute(NFTA_CMP_OP, comparison) +
                              nested_attribute(NFTA_CMP_DATA, attribute(NFTA_DATA_VALUE, value)));
}

std::string redirect_to(std::uint16_t port) {
  const std::string value = attribute(NFTA_DATA_VALUE, bytes_of(htons(port)));
  return rule_step("immediate", number_attribute(NFTA_IMMEDIATE_DREG, NFT_REG_1) +
                                    nested_attribute(NFTA_IMMEDIATE_DATA, value)) +
         rule_step("redir", number_attribute(NFTA_REDIR_REG_PROTO_MIN, NFT_REG_1));
}

netlink::KernelRequest batch_mark(std::uint16_t type) {
  return {.type = type, .body = bytes_of(nfgenmsg{.res_id = htons(NFNL_SUBSYS_NFTABLES)})};
}

netlink::KernelRequest table_change(nf_tables_msg_types type, const std::string& attributes) {
  return {.type = static_cast<std::uint16_t>(NFNL_SUBSYS_NFTABLES << 8 | type),
          .flags = NLM_F_CREATE,
          .body = bytes_of(nfgenmsg{.nfgen_family = NFPROTO_INET}) + attributes};
}

/// As nft(8) writes it: `chain output { type nat hook output priority -100; }`.
netlink::KernelRequest new_chain() {
  const std::string hook =
      number_attribute(NFTA_HOOK_HOOKNUM, NF_INET_LOCAL_OUT) +
      number_attribute(NFTA_HOOK_PRIORITY, static_cast<std::uint32_t>(kDestinationNatPriority));
  return table_change(NFT_MSG_NEWCHAIN, text_attribute(NFTA_CHAIN_TABLE, kTableName) +
                                            text_attribute(NFTA_CHAIN_NAME, kChainName) +
                                            text_attribute(NFTA_CHAIN_TYPE, "nat") +
                                            nested_attribute(NFTA_CHAIN_HOOK, hook));
}

netlink::KernelRequest new_rule(const std::string& steps) {
  return table_change(NFT_MSG_NEWRULE, text_attribute(NFTA_RULE_TABLE, kTableName) +
                                           text_attribute(NFTA_RULE_CHAIN, kChainName) +
                                           nested_attribute(NFTA_RULE_EXPRESSIONS, steps));
}

/// `udp dport 53 redirect to :53`. The sandbox sees the host's resolv.conf again once the host has
/// replaced that, and some programs have a server of their own choosing.
netlink::KernelRequest rule_for_queries() {
  std::string steps;
  steps += load_property(NFT_META_L4PROTO);
  steps += go_on_if(NFT_CMP_EQ, {IPPROTO_UDP});
  steps += load_from(NFT_PAYLOAD_TRANSPORT_HEADER, offsetof(udphdr, dest), sizeof kDnsPort);
  steps += go_on_if(NFT_CMP_EQ, bytes_of(htons(kDnsPort)));
  steps += redirect_to(kDnsPort);
  return new_rule(steps);
}

/// For IPv4: `meta l4proto tcp ip daddr != 127.0.0.0/8 redirect to :PORT`.
netlink::KernelRequest rule_for_connections(const IpVersion& version, std::uint16_t port) {
  std::string steps;
  steps += load_property(NFT_META_NFPROTO);
  steps += go_on_if(NFT_CMP_EQ, bytes_of(version.netfilter_family));
  steps += load_property(NFT_META_L4PROTO);
  steps += go_on_if(NFT_CMP_EQ, {IPPROTO_TCP});
  steps += load_from(NFT_PAYLOAD_NETWORK_HEADER, version.destination_offset,
                     version.loopback_prefix.size());
  steps += go_on_if(NFT_CMP_NEQ, version.loopback_prefix);
  steps += redirect_to(port);
  return new_rule(steps);
}

/// As ip(8) writes it: `route add local default dev lo src 127.0.0.1`.
netlink::KernelRequest new_route(const IpVersion& version) {
  const rtmsg route{.rtm_family = version.family,
                    .rtm_table = RT_TABLE_LOCAL,
                    .rtm_protocol = RTPROT_STATIC,
                    .rtm_scope = RT_SCOPE_HOST,
                    .rtm_type = RTN_LOCAL};
  return {.type = RTM_NEWROUTE,
          .flags = NLM_F_CREATE,
          .body = bytes_of(route) + attribute(RTA_OIF, bytes_of(kLoopbackInterface)) +
                  attribute(RTA_PREFSRC, version.loopback)};
}

netlink::KernelRequest new_address(const IpVersion& version) {
  const ifaddrmsg address{
      .ifa_family = version.family,
      .ifa_prefixlen = static_cast<std::uint8_t>(8 * version.second_address.size()),
      .ifa_flags = IFA_F_NODAD,
      .ifa_scope = RT_SCOPE_HOST,
      .ifa_index = kLoopbackInterface};
  return {.type = RTM_NEWADDR,
          .flags = NLM_F_CREATE,
          .body = bytes_of(address) + attribute(IFA_LOCAL, version.second_address)};
}

/// Makes every TCP connection that is not for loopback arrive at `port` on loopback, where
/// SO_ORIGINAL_DST tells what was dialled. No listener is needed on the dialled port, so the
/// command's own servers can have any. Every DNS datagram arrives on loopback too. Throws if the
/// kernel cannot do it; other addresses are then unreachable, as they were.
Fd redirect_connections_to(std::uint16_t port) {
  // The rules come first: with routes alone, a connection would reach the command's own servers.
  Fd netfilter = netlink::open_socket(NETLINK_NETFILTER);
  netlink::submit(netfilter,
                  {batch_mark(NFNL_MSG_BATCH_BEGIN),
                   table_change(NFT_MSG_NEWTABLE, text_attribute(NFTA_TABLE_NAME, kTableName)),
                   new_chain(), rule_for_queries(), rule_for_connections(ipv4(), port),
                   rule_for_connections(ipv6(), port), batch_mark(NFNL_MSG_BATCH_END)},
                  "add an nftables redirect");

  const Fd routing = netlink::open_socket(NETLINK_ROUTE);
  netlink::submit(routing, {new_route(ipv4()), new_address(ipv4())}, "add a route");
  try {
    netlink::submit(routing, {new_route(ipv6()), new_address(ipv6())}, "add a route");
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): IPv6 is off, and no name needs it.
  }
  return netfilter;
}

/// None if there is no such address, as where IPv6 is off.
template <typename SocketAddress>
Fd bind_datagrams(int family, const SocketAddress& address) {
  Fd bound(socket(family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (bind(bound.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    return {};
  return bound;
}

void add_dns_sockets(Parcel& for_proxy) {
  const sockaddr_in ipv4{.sin_family = AF_INET,
                         .sin_port = htons(kDnsPort),
                         .sin_addr = {.s_addr = htonl(INADDR_LOOPBACK)}};
  const sockaddr_in6 ipv6{
      .sin6_family = AF_INET6, .sin6_port = htons(kDnsPort), .sin6_addr = in6addr_loopback};
  Fd datagrams = bind_datagrams(AF_INET, ipv4);
  if (!datagrams) throw system_error("listen for DNS queries");
  for_proxy.add(Role::kDnsDatagrams, std::move(datagrams));
  datagrams = bind_datagrams(AF_INET6, ipv6);
  if (datagrams) for_proxy.add(Role::kDnsDatagrams, std::move(datagrams));
  for_proxy.add(Role::kDnsListener, listen_on_loopback(kDnsPort));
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

/// bwrap has done this in a sandbox.
bool bring_up_loopback() {
  const Fd handle(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq request{};
  request.ifr_name[0] = 'l';
  request.ifr_name[1] = 'o';
  request.ifr_flags = IFF_UP;
  return ioctl(handle.get(), SIOCSIFFLAGS, &request) == 0;
}

}  // namespace

Fd set_up_network(const Plan& plan, const Fd& network_namespace, Parcel& for_proxy,
                  std::vector<Error>& hints_if_failed) {
  const ListenerPorts ports = listener_ports(plan);
  if (ports.empty()) return {};
  checked(setns(network_namespace.get(), CLONE_NEWNET), "join the sandbox's network");
  // So that a server inside can take a low port. If this fails, so will its bind, with a message.
  const Fd lowest(open("/proc/sys/net/ipv4/ip_unprivileged_port_start", O_WRONLY | O_CLOEXEC));
  write_all(lowest.get(), "0");
  add_listeners(ports, for_proxy);
  if (!plan.network_plan.direct_connections) return {};
  Fd netfilter;
  try {
    netfilter = redirect_connections_to(ports.proxy);
  } catch (const Error& error) {
    hints_if_failed.emplace_back(
        "programs that ignore the proxy variables could not connect: " + error.message,
        "sudo modprobe -a nf_tables nft_chain_nat nft_redir");
    return {};
  }
  add_dns_sockets(for_proxy);
  for (const ResolverFile& file : plan.network_plan.resolver_files) mount_resolver_file(file);
  return netfilter;
}

std::string why_no_direct_connections(const Plan& plan) {
  if (mode_of(plan.network) == NetworkMode::kHost) return "";
  if (forwards_port(plan.network, kDnsPort)) return "port 53 is forwarded, and DNS inside needs it";
  if (!plan.capabilities.redirects_connections)
    return "the guard may not set up the sandbox's network here";
  try {
    run_in_child([&] {
      // Where the launcher gets no capabilities, only the guard of a real run could tell.
      if (unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0 || !bring_up_loopback()) return;
      redirect_connections_to(plan.capabilities.proxy_port);
    });
    return "";
  } catch (const Error& error) {
    return error.message + " (this takes the kernel's nf_tables, nft_chain_nat and nft_redir)";
  }
}

}  // namespace sbx::bwrap

#pragma once

#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "net/address.h"
#include "net/host.h"
#include "plan/network.h"
#include "proxy/dns_message.h"
#include "proxy/protocol.h"
#include "proxy/proxy.h"

namespace sbx {

/// The addresses that allowed names resolve to inside a sandbox. When a client connects to one, the
/// proxy turns it back into its name, and only then looks the name up. So a DNS query alone sends
/// nothing to the network.
///
/// They are 28.255.128.0/18. Tools that guard against forged requests refuse every range that is
/// set aside, so it is an ordinary one, whose owner serves nothing to the public from it.
class FakeAddresses {
 public:
  static constexpr size_t kCapacity = 1 << 14;

  static bool is_fake(const Address& address);

  /// Once all are taken, a new name gets the address that has gone unused for longest.
  Address address_for(const std::string& name);

  /// Nothing unless `address` has been given out.
  std::optional<std::string> name_of(const Address& address);

 private:
  struct Entry {
    std::string name;
    Address address;
  };
  using Entries = std::list<Entry>;

  void mark_used(Entries::iterator entry);

  Entries entries_;  ///< The one that was used last is at the end.
  std::map<std::string, Entries::iterator> by_name_;
  std::map<Address, Entries::iterator> by_address_;
};

/// Where a client has asked to connect, and by which protocol.
struct Attempt {
  Destination destination;
  std::string protocol;  ///< As in a Decision.
};

/// Applies the network policy, and reports each decision. It does no input or output of its own.
/// The three steps of a connection throw a RequestError for what the policy refuses.
class HostFilter {
 public:
  /// Both must outlive it.
  HostFilter(const ProxyConfig& config, const HostsFile& hosts);

  /// Adds to network.allow. A deny still wins.
  void allow(Setting<HostPattern> entry);

  /// What a look-up inside the sandbox finds. No real look-up is made.
  std::vector<Address> addresses_inside(const std::string& name, dns::RecordType asked);

  /// What the first step would decide. Nothing is reported.
  [[nodiscard]] HostVerdict verdict_on(const Destination& destination) const {
    return decide_host(network_, destination);
  }

  /// The first step, before any look-up. A fake address is turned back into its name.
  Attempt check_host(const Target& target, const std::string& protocol);

  /// The second step, if sbx dials. Returns those of the name's addresses that may be dialled,
  /// which is at least one unless `resolved` is empty.
  std::vector<Address> allowed_addresses(const Attempt& attempt, std::vector<Address> resolved);

  /// The second step, if an upstream proxy dials. It may pick any address, so all must be allowed.
  void check_every_address(const Attempt& attempt, const std::vector<Address>& resolved);

  /// Whether an upstream proxy may be given a name in place of an address. It would resolve the
  /// name itself, unchecked, so it may not if the policy denies any addresses.
  [[nodiscard]] bool may_pass_on_names(std::uint16_t port) const;

  /// Reports what kept a connection to an allowed host from working, or a credential from being
  /// sent. No entry of network.allow would help.
  void report_failure(const Attempt& attempt, const std::string& reason);

 private:
  void report(const Attempt& attempt, const HostVerdict& verdict, const std::string& address);
  [[noreturn]] void refuse(const Attempt& attempt, const HostVerdict& verdict,
                           const std::string& address);

  const ProxyConfig& config_;
  const HostsFile& hosts_;
  NetworkPolicy network_;  ///< It can grow, so no verdict may be kept: one points into it.
  FakeAddresses fake_addresses_;
};

}  // namespace sbx

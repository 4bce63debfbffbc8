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

/// The addresses that allowed names resolve to inside a sandbox. One stands in for its name until
/// a connection is made, and only then is the name really looked up.
///
/// They are 198.19.128.0/18, in the range for benchmarks, which is neither routed nor loopback.
class StandIns {
 public:
  static constexpr size_t kCapacity = 1 << 14;

  static bool is_stand_in(const Address& address);

  /// Once all are taken, a new name gets the address that has gone unused for longest.
  Address address_for(const std::string& name);

  /// Nothing unless `address` has been given out.
  std::optional<std::string> name_of(const Address& address);

 private:
  struct Pairing {
    std::string name;
    Address address;
  };
  using Pairings = std::list<Pairing>;

  void mark_used(Pairings::iterator pairing);

  Pairings pairings_;  ///< The one that was used last is at the end.
  std::map<std::string, Pairings::iterator> by_name_;
  std::map<Address, Pairings::iterator> by_address_;
};

/// One client's wish to connect.
struct Attempt {
  Destination destination;
  std::string protocol;  ///< As in a Decision.
};

/// Applies the policy, and reports each decision. It does no input or output of its own. Each
/// admit… throws a Rejection for what the policy refuses.
class Gate {
 public:
  /// Both must outlive it.
  Gate(const ProxyConfig& config, const HostsFile& hosts);

  /// Adds to network.allow. A deny still wins.
  void allow(Setting<HostPattern> entry);

  /// What a look-up inside the sandbox finds. No real look-up is made.
  std::vector<Address> addresses_inside(const std::string& name, dns::RecordType asked);

  /// The first step, before any look-up. A stand-in address becomes its name again.
  Attempt admit(const Target& target, const std::string& protocol);

  /// The second step, if sbx dials. Returns those of the name's addresses that may be dialled,
  /// which is at least one unless `resolved` is empty.
  std::vector<Address> admit_addresses(const Attempt& attempt, std::vector<Address> resolved);

  /// The second step, if an upstream proxy dials. It may pick any address, so all must be allowed.
  void admit_every_address(const Attempt& attempt, const std::vector<Address>& resolved);

  /// Whether an upstream proxy may be given a name. It resolves that again, out of sight, so it
  /// gets none if addresses are denied.
  [[nodiscard]] bool may_pass_on_names(std::uint16_t port) const;

  /// Reports a tunnel that was closed for what happened inside it.
  void report_closed(const Destination& tunnel, const std::string& reason);

  /// Reports a request that went on with a placeholder, since its way was not safe for the value.
  void report_withheld(const Destination& server);

 private:
  void report(const Attempt& attempt, const HostVerdict& verdict, const std::string& address);
  [[noreturn]] void refuse(const Attempt& attempt, const HostVerdict& verdict,
                           const std::string& address);

  const ProxyConfig& config_;
  const HostsFile& hosts_;
  NetworkPolicy network_;  ///< It can grow, so no verdict may be kept: one points into it.
  StandIns stand_ins_;
};

}  // namespace sbx

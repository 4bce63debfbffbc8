#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "net/address.h"

namespace sbx {

// Hosts: their names, the patterns that a policy lists, and the destinations that clients ask for.

/// Lower case, with no final dot. Nothing if `text` is not a DNS name, or if some resolver would
/// read it as an address.
std::optional<std::string> normalise_name(std::string_view text);

/// An entry of network.allow or network.deny.
struct HostPattern {
  enum class Kind { kName, kSubdomains, kRange };
  enum class Ports { kUnstated, kAny, kOne };

  Kind kind = Kind::kName;
  std::string name;  ///< Normalised, without "*.".
  Address range{};
  int range_bits = 0;
  Ports ports = Ports::kUnstated;
  std::uint16_t port = 0;

  [[nodiscard]] bool covers(const std::string& normalised_name) const;
  [[nodiscard]] bool contains(const Address& address) const;
  /// An entry without a port allows 80 and 443 in network.allow, and denies every port in
  /// network.deny.
  [[nodiscard]] bool allows_port(std::uint16_t number) const;
  [[nodiscard]] bool denies_port(std::uint16_t number) const;
};

/// 80 or 443.
bool is_web_port(std::uint16_t port);

/// Throws an error that gives the right spelling.
HostPattern parse_host_pattern(std::string_view text);

inline constexpr std::uint16_t kDnsPort = 53;

/// Where a client asks to go. It is normalised once, here: the same value is decided and dialled.
struct Destination {
  std::string host;                ///< A normalised name, or the text of `address`.
  std::optional<Address> address;  ///< Set if the client gave an address and not a name.
  std::uint16_t port = 0;

  bool operator==(const Destination&) const = default;
};

/// The usual names of the loopback.
inline constexpr std::array kLoopbackHosts{"localhost", "127.0.0.1", "::1"};

/// Whether clients bypass the proxy for `host`, and so reach the sandbox's own loopback.
bool is_dialled_inside(std::string_view host);

/// Whether the two are equal, or differ only in the name that they give the loopback.
bool is_same_server(const Destination& one, const Destination& other);

Destination destination_at(const Address& address, std::uint16_t port);

/// Nothing for port 0, or for what is neither a name nor an address. IPv6 may be in brackets.
std::optional<Destination> parse_destination(std::string_view host, std::uint16_t port);

/// Reads "HOST[:PORT]", where IPv6 needs brackets. A `default_port` of 0 makes the port required.
std::optional<Destination> parse_host_and_port(std::string_view text, std::uint16_t default_port);

/// A number from 1 to 65535.
std::optional<std::uint16_t> parse_port(std::string_view text);

/// "HOST:PORT", with IPv6 in brackets.
std::string to_string(const Destination& destination);

/// `localhost` and the names under it, which RFC 6761 keeps out of DNS.
bool is_local_name(std::string_view name);

/// The names that need no DNS, as hosts(5) lists them.
class HostsFile {
 public:
  explicit HostsFile(std::string_view text);

  /// /etc/hosts. Throws if it is there and cannot be read.
  static HostsFile of_system();

  /// `name` is normalised. A local name that is not listed is on loopback.
  [[nodiscard]] std::vector<Address> addresses_of(const std::string& name) const;

 private:
  std::string text_;  ///< In lower case.
};

}  // namespace sbx

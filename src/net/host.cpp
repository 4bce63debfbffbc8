#include "net/host.h"

#include <algorithm>
#include <charconv>

#include "base/disk.h"
#include "base/error.h"
#include "base/text.h"

namespace sbx {
namespace {

constexpr size_t kNotFound = std::string_view::npos;

std::optional<int> number_up_to(std::string_view text, int most) {
  int value = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (failure != std::errc() || end != text.data() + text.size() || value < 0 || value > most)
    return std::nullopt;
  return value;
}

/// Moves a final ":PORT" or ":*" from `host` to `pattern`. An IPv6 address needs brackets for one.
void take_port(std::string& host, HostPattern& pattern) {
  const size_t colon = host.rfind(':');
  const size_t bracket = host.find(']');
  if (colon == kNotFound || (bracket != kNotFound ? colon < bracket : colon != host.find(':'))) {
    return;
  }
  const std::string port = host.substr(colon + 1);
  host.resize(colon);
  const std::uint16_t number = parse_port(port).value_or(0);
  if (port != "*" && number == 0) {
    throw Error(quote(port) + " is not a port", "write a number from 1 to 65535, or *");
  }
  pattern.ports = port == "*" ? HostPattern::Ports::kAny : HostPattern::Ports::kOne;
  pattern.port = number;
}

bool take_range(std::string host, HostPattern& pattern) {
  if (host.starts_with('[') && host.find(']') != kNotFound) {
    host.erase(host.find(']'), 1).erase(0, 1);
  }
  const size_t slash = host.find('/');
  const std::optional<Address> address = parse_address(host.substr(0, slash));
  if (!address) return false;
  const int width = host.find(':') == kNotFound ? 32 : 128;
  const auto bits = slash == kNotFound ? width : number_up_to(host.substr(slash + 1), width);
  if (!bits) {
    throw Error(quote(host) + " is not a range",
                "after the /, write a number from 0 to " + std::to_string(width));
  }
  pattern.kind = HostPattern::Kind::kRange;
  pattern.range = *address;
  pattern.range_bits = *bits + 128 - width;
  return true;
}

Error not_a_host(std::string_view text) {
  std::string_view host = trim(text);
  if (host.find("://") != kNotFound) host.remove_prefix(host.find("://") + 3);
  host = host.substr(0, host.find_first_of("/?#"));
  if (host.find('@') != kNotFound) host.remove_prefix(host.rfind('@') + 1);
  std::string fix = R"(write a name, "*.name", an address or a range, with an optional :PORT)";
  if (host == "*") {
    fix = R"(for every host, set mode = "host")";
  } else if (host.starts_with('.')) {
    fix = "write " + string_literal("*" + std::string(host));
  } else if (host != text && !host.empty()) {
    fix = "write " + string_literal(host) + ": a rule covers a whole host";
  } else if (std::any_of(host.begin(), host.end(), [](char c) { return (c & 0x80) != 0; })) {
    fix = "write an international name in its xn-- form";
  }
  return Error(quote(text) + " is not a host", fix);
}

}  // namespace

bool HostPattern::covers(const std::string& normalised_name) const {
  if (kind == Kind::kSubdomains) return normalised_name.ends_with("." + name);
  return kind == Kind::kName && normalised_name == name;
}

bool HostPattern::contains(const Address& address) const {
  // IPv4 is held inside IPv6, but whoever writes ::/0 does not mean it.
  if (is_ipv4(address) && range_bits < kIpv4PrefixBits) return false;
  return kind == Kind::kRange && in_range(address, range, range_bits);
}

bool HostPattern::allows_port(std::uint16_t number) const {
  return ports == Ports::kUnstated ? is_web_port(number) : denies_port(number);
}

bool HostPattern::denies_port(std::uint16_t number) const {
  return ports != Ports::kOne || port == number;
}

bool is_web_port(std::uint16_t port) { return port == 80 || port == 443; }

std::optional<std::string> normalise_name(std::string_view text) {
  constexpr size_t kLongestName = 253;
  constexpr size_t kLongestLabel = 63;
  if (text.ends_with('.')) text.remove_suffix(1);
  std::string name = lowercase(text);
  const std::vector<std::string> labels = split(name, ".");
  if (labels.empty() || name.size() > kLongestName || join(labels, ".") != name ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") != kNotFound) {
    return std::nullopt;
  }
  for (const std::string& label : labels) {
    if (label.size() > kLongestLabel) return std::nullopt;
  }
  const std::string& last = labels.back();
  const bool numeric = last.starts_with("0x")
                           ? last.find_first_not_of("0123456789abcdef", 2) == kNotFound
                           : last.find_first_not_of("0123456789") == kNotFound;
  if (numeric) return std::nullopt;
  return name;
}

HostPattern parse_host_pattern(std::string_view text) {
  if (text.find("://") != kNotFound) throw not_a_host(text);
  HostPattern pattern;
  std::string host(text);
  take_port(host, pattern);
  if (take_range(host, pattern)) return pattern;
  if (host.starts_with("*.")) {
    pattern.kind = HostPattern::Kind::kSubdomains;
    host.erase(0, 2);
  }
  const std::optional<std::string> name = normalise_name(host);
  if (!name) throw not_a_host(text);
  pattern.name = *name;
  return pattern;
}

bool is_dialled_inside(std::string_view host) {
  return host == "0.0.0.0" || std::ranges::count(kLoopbackHosts, host) > 0;
}

bool is_same_server(const Destination& one, const Destination& other) {
  const auto is_loopback_host = [](const std::string& host) {
    return std::ranges::count(kLoopbackHosts, host) > 0;
  };
  const bool both_are_loopback = is_loopback_host(one.host) && is_loopback_host(other.host);
  return one == other || (both_are_loopback && one.port == other.port);
}

Destination destination_at(const Address& address, std::uint16_t port) {
  return {.host = to_string(address), .address = address, .port = port};
}

std::optional<Destination> parse_destination(std::string_view host, std::uint16_t port) {
  if (port == 0) return std::nullopt;
  if (host.starts_with('[') && host.ends_with(']') && host.find(':') != kNotFound) {
    host = host.substr(1, host.size() - 2);
  }
  if (const auto address = parse_address(host)) return destination_at(*address, port);
  if (const auto name = normalise_name(host)) return Destination{.host = *name, .port = port};
  return std::nullopt;
}

std::optional<Destination> parse_host_and_port(std::string_view text, std::uint16_t default_port) {
  const size_t colon = text.find(':', text.starts_with('[') ? text.find(']') : 0);
  if (colon == kNotFound) return parse_destination(text, default_port);
  return parse_destination(text.substr(0, colon), parse_port(text.substr(colon + 1)).value_or(0));
}

std::optional<std::uint16_t> parse_port(std::string_view text) {
  const int port = number_up_to(text, 65535).value_or(0);
  if (port == 0) return std::nullopt;
  return static_cast<std::uint16_t>(port);
}

std::string to_string(const Destination& destination) {
  const bool is_ipv6 = destination.host.find(':') != kNotFound;
  const std::string host = is_ipv6 ? "[" + destination.host + "]" : destination.host;
  return host + ":" + std::to_string(destination.port);
}

bool is_local_name(std::string_view name) {
  return name == "localhost" || name.ends_with(".localhost");
}

HostsFile::HostsFile(std::string_view text) : text_(lowercase(text)) {}

HostsFile HostsFile::of_system() {
  constexpr size_t kLargestFile = 64 << 20;
  return HostsFile(read_file("/etc/hosts", kLargestFile).or_empty());
}

std::vector<Address> HostsFile::addresses_of(const std::string& name) const {
  const std::string_view hosts = text_;
  std::vector<Address> addresses;
  // A block list can make the file huge, so only the lines that hold the name are parsed.
  for (size_t found = hosts.find(name); found != kNotFound;) {
    const size_t start = hosts.rfind('\n', found) + 1;
    const size_t end = hosts.find('\n', found);
    const std::string_view line = hosts.substr(start, end - start);
    const std::vector<std::string> words = split(line.substr(0, line.find('#')), " \t\r");
    const auto address = words.empty() ? std::nullopt : parse_address(words[0]);
    if (address && std::any_of(words.begin(), words.end(), [&](const std::string& word) {
          return normalise_name(word) == name;
        })) {
      addresses.push_back(*address);
    }
    found = hosts.find(name, end);
  }
  if (addresses.empty() && is_local_name(name)) {
    return {*parse_address("127.0.0.1"), *parse_address("::1")};
  }
  return addresses;
}

}  // namespace sbx

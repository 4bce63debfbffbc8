#include "proxy/host_filter.h"

#include "base/text.h"
#include "net/address.h"

namespace sbx {
namespace {

constexpr Address kFirstFakeAddress{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF, 28, 255, 128, 0};
constexpr int kFakePrefixBits = kIpv4PrefixBits + 18;
static_assert(FakeAddresses::kCapacity == 1 << (128 - kFakePrefixBits));

Address nth_fake_address(size_t index) {
  // Counting starts at .1, since some programs take an address that ends in .0 for a network.
  const size_t offset = (index + 1) % FakeAddresses::kCapacity;
  Address address = kFirstFakeAddress;
  address[14] += offset / 256;
  address[15] += offset % 256;
  return address;
}

constexpr size_t kLongestQuotedHost = 300;

}  // namespace

bool FakeAddresses::is_fake(const Address& address) {
  return in_range(address, kFirstFakeAddress, kFakePrefixBits);
}

Address FakeAddresses::address_for(const std::string& name) {
  if (const auto known = by_name_.find(name); known != by_name_.end()) {
    mark_used(known->second);
    return known->second->address;
  }
  Address address = nth_fake_address(entries_.size());
  if (entries_.size() == kCapacity) {
    address = entries_.front().address;
    by_name_.erase(entries_.front().name);
    entries_.pop_front();
  }
  const auto entry = entries_.insert(entries_.end(), {.name = name, .address = address});
  by_name_[name] = entry;
  by_address_[address] = entry;
  return address;
}

std::optional<std::string> FakeAddresses::name_of(const Address& address) {
  const auto known = by_address_.find(address);
  if (known == by_address_.end()) return std::nullopt;
  mark_used(known->second);
  return known->second->name;
}

void FakeAddresses::mark_used(Entries::iterator entry) {
  entries_.splice(entries_.end(), entries_, entry);
}

HostFilter::HostFilter(const ProxyConfig& config, const HostsFile& hosts)
    : config_(config), hosts_(hosts), network_(config.network) {}

void HostFilter::allow(Setting<HostPattern> entry) { network_.allow.push_back(std::move(entry)); }

std::vector<Address> HostFilter::addresses_inside(const std::string& name, dns::RecordType asked) {
  const HostVerdict verdict = decide_name(network_, name);
  if (verdict.allowed && name != "localhost") return {fake_addresses_.address_for(name)};

  // The machine's names for itself lead to the sandbox's own loopback.
  std::vector<Address> own = hosts_.addresses_of(name);
  std::erase_if(own, [](const Address& address) { return !is_loopback(address); });
  if (own.empty() && name == config_.machine_name) own.push_back(*parse_address("127.0.0.1"));

  // Clients ask for both versions, and that is one refusal.
  if (own.empty() && asked == dns::RecordType::kIpv4) {
    report({.destination = {.host = name}, .protocol = "dns"}, verdict, "");
  }
  return own;
}

Attempt HostFilter::check_host(const Target& target, const std::string& protocol) {
  if (!target.destination) {
    const Destination quoted{.host = target.text.substr(0, kLongestQuotedHost)};
    refuse({.destination = quoted, .protocol = protocol}, {.reason = "not a valid host and port"},
           "");
  }
  Attempt attempt{.destination = *target.destination, .protocol = protocol};
  Destination& destination = attempt.destination;
  if (destination.address) {
    if (const auto name = fake_addresses_.name_of(*destination.address)) {
      destination = {.host = *name, .port = destination.port};
    }
  }
  const HostVerdict verdict = decide_host(network_, destination);
  if (!verdict.allowed) refuse(attempt, verdict, destination.address ? destination.host : "");
  return attempt;
}

std::vector<Address> HostFilter::allowed_addresses(const Attempt& attempt,
                                                   std::vector<Address> resolved) {
  if (resolved.empty()) {
    report(attempt, decide_host(network_, attempt.destination), "");
    return {};
  }
  const auto verdict_at = [&](const Address& address) {
    return decide_address(network_, attempt.destination, address);
  };
  const Address first = resolved.front();
  std::erase_if(resolved, [&](const Address& address) { return !verdict_at(address).allowed; });
  if (resolved.empty()) refuse(attempt, verdict_at(first), to_string(first));
  report(attempt, verdict_at(resolved.front()), to_string(resolved.front()));
  return resolved;
}

void HostFilter::check_every_address(const Attempt& attempt, const std::vector<Address>& resolved) {
  const Destination& destination = attempt.destination;
  for (const Address& address : resolved) {
    // An outer sandbox's fake address does not show where a name leads. That sandbox checks it.
    if (config_.inside_sandbox && FakeAddresses::is_fake(address)) continue;
    const HostVerdict verdict = decide_address(network_, destination, address);
    if (!verdict.allowed) refuse(attempt, verdict, to_string(address));
  }
  report(attempt, decide_host(network_, destination), destination.address ? destination.host : "");
}

bool HostFilter::may_pass_on_names(std::uint16_t port) const {
  return !denies_addresses(network_, port);
}

void HostFilter::report_failure(const Attempt& attempt, const std::string& reason) {
  report(attempt, {.reason = reason}, "");
}

void HostFilter::report(const Attempt& attempt, const HostVerdict& verdict,
                        const std::string& address) {
  if (!config_.on_decision) return;
  config_.on_decision({.host = attempt.destination.host,
                       .port = attempt.destination.port,
                       .protocol = attempt.protocol,
                       .allowed = verdict.allowed,
                       .reason = verdict.reason,
                       .rule = verdict.rule != nullptr ? describe(*verdict.rule) : "",
                       .address = address,
                       .allow_entry = verdict.allow_entry});
}

void HostFilter::refuse(const Attempt& attempt, const HostVerdict& verdict,
                        const std::string& address) {
  report(attempt, verdict, address);
  const Destination& server = attempt.destination;
  const std::string& entry = verdict.allow_entry;
  std::string fix;
  if (!entry.empty()) {
    fix = "under [network], add allow = [" + string_literal(entry) + "]";
    if (config_.can_grow) {
      fix += "; for this run only, run `sbx allow " + shell_word(entry) + "` outside the sandbox";
    }
  }
  const std::string name = server.port == 0 ? quote(server.host) : to_string(server);
  throw RequestError(RequestError::Kind::kForbidden, name + " is refused: " + verdict.reason, fix);
}

}  // namespace sbx

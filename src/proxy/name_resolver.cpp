#include "proxy/name_resolver.h"

// The calls that replace ares_query are missing from older releases, and ares_getaddrinfo would
// open files and try search domains.
#define CARES_NO_DEPRECATED
#include <ares.h>

#include <algorithm>
#include <array>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <cerrno>
#include <iterator>

#include "base/error.h"
#include "base/text.h"

// In a static link, these take the place of functions that need glibc's shared libraries. Only
// parts of c-ares that sbx does not call refer to them.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" void* __wrap_getservbyname(const char*, const char*) { return nullptr; }
extern "C" int __wrap_getservbyname_r(const char*, const char*, void*, char*, size_t, void**) {
  return ENOENT;
}
extern "C" int __wrap_getservbyport_r(int, const char*, void*, char*, size_t, void**) {
  return ENOENT;
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace sbx {
namespace {

constexpr int kClassInternet = 1;
constexpr int kQueryIpv4 = 1;
constexpr int kQueryIpv6 = 28;
constexpr int kMostAddresses = 16;
constexpr size_t kSystemLookupsAtOnce = 8;
constexpr int kFirstRetryMilliseconds = 2000;
/// Some networks never answer for one family. This is how long it may lag behind the other.
constexpr Duration kSecondAnswerTimeout = std::chrono::milliseconds(500);

template <typename Record, typename Parse, typename Bytes>
void add_records(std::vector<Address>& addresses, const unsigned char* reply, int size, Parse parse,
                 Bytes Record::* bytes) {
  std::array<Record, kMostAddresses> records{};
  int count = kMostAddresses;
  if (parse(reply, size, nullptr, records.data(), &count) != ARES_SUCCESS) return;
  for (int i = 0; i < count; ++i) {
    const auto* start = reinterpret_cast<const char*>(&(records[i].*bytes));
    addresses.push_back(address_from_bytes({start, sizeof(Bytes)}));
  }
}

std::vector<Address> ipv4_first(const std::vector<Address>& addresses) {
  std::vector<Address> ordered;
  std::ranges::copy_if(addresses, std::back_inserter(ordered), is_ipv4);
  std::ranges::remove_copy_if(addresses, std::back_inserter(ordered), is_ipv4);
  return ordered;
}

}  // namespace

/// The two queries for one name.
struct NameResolver::Lookup {
  /// c-ares calls this once for each query, and `owner` keeps the lookup alive until then.
  template <int type>
  static void on_reply(void* owner, int status, int /*timeouts*/, unsigned char* reply, int size) {
    const std::unique_ptr<std::shared_ptr<Lookup>> owned(
        static_cast<std::shared_ptr<Lookup>*>(owner));
    Lookup& lookup = **owned;
    if (status != ARES_SUCCESS) {
      lookup.status = status;
    } else if (type == kQueryIpv4) {
      add_records(lookup.addresses, reply, size, ares_parse_a_reply, &ares_addrttl::ipaddr);
    } else {
      add_records(lookup.addresses, reply, size, ares_parse_aaaa_reply, &ares_addr6ttl::ip6addr);
    }
    if (--lookup.unanswered == 0) {
      lookup.end.cancel();
    } else if (!lookup.addresses.empty()) {
      lookup.end.expires_after(kSecondAnswerTimeout);
    }
  }

  asio::steady_timer end;
  std::vector<Address> addresses;
  int unanswered = 2;
  int status = ARES_ENODATA;
};

/// One of c-ares's sockets, which it opens and closes itself.
struct NameResolver::AresSocket {
  struct Interest {
    bool wanted = false;
    bool waiting = false;
  };

  Interest& interest(Direction direction) { return direction == Direction::kRead ? read : write; }

  asio::posix::stream_descriptor socket;
  Interest read;
  Interest write;
};

NameResolver::NameResolver(asio::io_context& context, const ResolverConfig& config,
                           const HostsFile& hosts)
    : context_(context), config_(config), hosts_(hosts), retry_(context) {
  if (config.ask_system) {
    system_threads_.emplace(kSystemLookupsAtOnce);
    return;
  }
  ares_options options{};
  options.flags = ARES_FLAG_NOALIASES;
  options.timeout = kFirstRetryMilliseconds;
  options.sock_state_cb_data = this;
  options.sock_state_cb = [](void* self, ares_socket_t socket, int reading, int writing) {
    static_cast<NameResolver*>(self)->on_socket_state(socket, reading, writing);
  };
  int status = ares_init_options(&channel_, &options,
                                 ARES_OPT_FLAGS | ARES_OPT_TIMEOUTMS | ARES_OPT_SOCK_STATE_CB);
  if (status == ARES_SUCCESS && !config.servers.empty()) {
    status = ares_set_servers_ports_csv(channel_, config.servers.c_str());
    if (status != ARES_SUCCESS) ares_destroy(channel_);
  }
  if (status != ARES_SUCCESS) {
    throw Error(std::string("cannot set up name lookups: ") + ares_strerror(status),
                "check /etc/resolv.conf");
  }
}

NameResolver::~NameResolver() {
  if (channel_ != nullptr) ares_destroy(channel_);
}

Task<LookupResult> NameResolver::resolve(std::string name, Match match, Duration timeout) {
  LookupResult answer;
  answer.addresses = ipv4_first(hosts_.addresses_of(name));
  if (!answer.addresses.empty()) co_return answer;

  follow_settings();
  const auto key = std::make_pair(name, match);
  if (!lookups_.contains(key)) lookups_[key] = start(name, match, timeout);
  const std::shared_ptr<Lookup> lookup = lookups_[key];
  ErrorCode moved;
  while (lookup->unanswered > 0 && lookup->end.expiry() > std::chrono::steady_clock::now()) {
    co_await lookup->end.async_wait(into(moved));
  }
  if (lookups_.contains(key) && lookups_[key] == lookup) lookups_.erase(key);
  answer.addresses = ipv4_first(lookup->addresses);
  answer.failure = ares_strerror(lookup->unanswered > 0 ? ARES_ETIMEOUT : lookup->status);
  co_return answer;
}

/// The name servers change when a laptop joins another network, or a VPN.
void NameResolver::follow_settings() {
  const std::optional<std::string> text =
      config_.changed_settings ? config_.changed_settings() : std::nullopt;
  std::vector<std::string> servers;
  for (const std::string& line : split(text.value_or(""), "\r\n")) {
    const std::vector<std::string> words = split(line, " \t#;");
    const bool names_server = line.starts_with("nameserver") && words.size() > 1;
    if (const auto address = names_server ? parse_address(words[1]) : std::nullopt) {
      servers.push_back(to_string(destination_at(*address, kDnsPort)));
    }
  }
  if (servers.empty() || channel_ == nullptr) return;
  ares_cancel(channel_);  // Older releases change no server while a query is open.
  lookups_.clear();
  ares_set_servers_ports_csv(channel_, join(servers, ",").c_str());
}

std::shared_ptr<NameResolver::Lookup> NameResolver::start(const std::string& name, Match match,
                                                          Duration timeout) {
  auto lookup = std::make_shared<Lookup>(Lookup{.end = asio::steady_timer(context_, timeout)});
  if (system_threads_) {
    ask_system(lookup, match == Match::kExact ? name + "." : name);
    return lookup;
  }
  const auto ask = match == Match::kExact ? ares_query : ares_search;
  ask(channel_, name.c_str(), kClassInternet, kQueryIpv4, Lookup::on_reply<kQueryIpv4>,
      new std::shared_ptr<Lookup>(lookup));
  ask(channel_, name.c_str(), kClassInternet, kQueryIpv6, Lookup::on_reply<kQueryIpv6>,
      new std::shared_ptr<Lookup>(lookup));
  await_retry();
  return lookup;
}

/// The pool's thread only keeps `lookup` alive. The proxy's thread alone reads and writes it.
void NameResolver::ask_system(std::shared_ptr<Lookup> lookup, std::string name) {
  asio::post(*system_threads_,
             [this, lookup = std::move(lookup), name = std::move(name)]() mutable {
               asio::post(context_, [lookup = std::move(lookup), found = config_.ask_system(name)] {
                 lookup->addresses = found;
                 lookup->unanswered = 0;
                 lookup->end.cancel();
               });
             });
}

void NameResolver::on_socket_state(int socket, int reading, int writing) {
  std::shared_ptr<AresSocket>& watch = sockets_[socket];
  if (!watch) {
    watch = std::make_shared<AresSocket>(
        AresSocket{.socket = asio::posix::stream_descriptor(context_, socket)});
  }
  watch->read.wanted = reading != 0;
  watch->write.wanted = writing != 0;
  if (watch->read.wanted || watch->write.wanted) {
    await_socket(watch, Direction::kRead);
    await_socket(watch, Direction::kWrite);
  } else {
    watch->socket.release();
    sockets_.erase(socket);
  }
}

void NameResolver::await_socket(const std::shared_ptr<AresSocket>& watch, Direction direction) {
  AresSocket::Interest& interest = watch->interest(direction);
  if (!interest.wanted || interest.waiting) return;
  interest.waiting = true;
  const bool writing = direction == Direction::kWrite;
  using Base = asio::posix::descriptor_base;
  const auto on_ready = [this, watch, direction, writing](const ErrorCode&) {
    watch->interest(direction).waiting = false;
    if (!watch->socket.is_open()) return;
    const int socket = watch->socket.native_handle();
    ares_process_fd(channel_, writing ? ARES_SOCKET_BAD : socket,
                    writing ? socket : ARES_SOCKET_BAD);
    await_socket(watch, direction);
    await_retry();
  };
  watch->socket.async_wait(writing ? Base::wait_write : Base::wait_read, on_ready);
}

void NameResolver::await_retry() {
  timeval delay{};
  if (ares_timeout(channel_, nullptr, &delay) == nullptr) return;
  retry_.expires_after(std::chrono::seconds(delay.tv_sec) +
                       std::chrono::microseconds(delay.tv_usec));
  retry_.async_wait([this](const ErrorCode& cancelled) {
    if (cancelled) return;
    ares_process_fd(channel_, ARES_SOCKET_BAD, ARES_SOCKET_BAD);
    await_retry();
  });
}

}  // namespace sbx

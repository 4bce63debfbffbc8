#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "net/host.h"
#include "proxy/proxy.h"
#include "proxy/task.h"

struct ares_channeldata;

namespace sbx {

struct LookupResult {
  std::vector<Address> addresses;  ///< IPv4 first.
  std::string failure;             ///< Why there are none.
};

/// Looks names up with c-ares, or with the system's own call. Only the constructor reads files.
class NameResolver {
 public:
  /// A search domain could turn an allowed name into another, so only the host's own settings may
  /// use kSearch.
  enum class Match { kExact, kSearch };

  /// `config` and `hosts` must outlive this.
  NameResolver(asio::io_context& context, const ResolverConfig& config, const HostsFile& hosts);
  NameResolver(const NameResolver&) = delete;
  NameResolver& operator=(const NameResolver&) = delete;
  ~NameResolver();

  /// `name` is normalised. Those who ask for one name at the same time share one lookup.
  Task<LookupResult> resolve(std::string name, Match match, Duration timeout);

 private:
  struct Lookup;
  struct AresSocket;
  enum class Direction { kRead, kWrite };

  std::shared_ptr<Lookup> start(const std::string& name, Match match, Duration timeout);
  void follow_settings();
  void ask_system(std::shared_ptr<Lookup> lookup, std::string name);
  void on_socket_state(int socket, int reading, int writing);
  void await_socket(const std::shared_ptr<AresSocket>& watch, Direction direction);
  void await_retry();

  asio::io_context& context_;
  const ResolverConfig& config_;
  const HostsFile& hosts_;
  asio::steady_timer retry_;
  std::map<int, std::shared_ptr<AresSocket>> sockets_;
  std::map<std::pair<std::string, Match>, std::shared_ptr<Lookup>> lookups_;
  ares_channeldata* channel_ = nullptr;
  std::optional<asio::thread_pool> system_threads_;
};

}  // namespace sbx

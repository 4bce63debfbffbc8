#pragma once

#include <string>
#include <thread>
#include <vector>

#include "proxy/proxy.h"
#include "proxy/servers.h"
#include "support/catch.h"

using Entries = std::vector<std::string>;

sbx::NetworkPolicy allowlist(const Entries& allow, const Entries& deny = {});

/// Allows ok.test and its subdomains, on loopback and any port, except for no.ok.test.
sbx::ProxyConfig usual_config();

/// "HOST:PORT".
std::string at(const std::string& host, std::uint16_t port);

/// Bytes in which a lost, repeated or moved piece shows.
std::string patterned(size_t size);

std::string connect_request(const std::string& authority, const std::string& fields = {});
std::string get_request(const std::string& url, const std::string& fields = {});
std::string socks_request(const std::string& name, std::uint16_t port);

/// A proxy on a thread. Its resolver is a mock in which every known name is on loopback.
class RunningProxy {
 public:
  explicit RunningProxy(sbx::ProxyConfig config = usual_config(),
                        const std::function<void(sbx::Proxy&)>& set_up = {});
  ~RunningProxy() { stop(); }

  void stop();
  [[nodiscard]] std::uint16_t port() const { return port_; }

  /// A new client, which has sent `bytes`.
  [[nodiscard]] mock::Socket client(const std::string& bytes = {}) const;
  /// The response to one request.
  [[nodiscard]] mock::Message ask(const std::string& request) const;
  /// Fails the test unless the tunnel opens.
  [[nodiscard]] mock::Socket tunnel(const std::string& authority) const;
  /// The code in the reply to a SOCKS request.
  [[nodiscard]] int socks_code(const std::string& request) const;

  mock::DnsServer dns;
  mock::Log decisions;  ///< As JSON.

 private:
  std::unique_ptr<sbx::Proxy> proxy_;
  std::uint16_t port_;
  std::thread thread_;
};

int status_of(const mock::Message& response);

/// Whether a word that is sent comes back.
bool echoes(mock::Socket& socket);

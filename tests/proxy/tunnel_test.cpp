#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <future>

#include "base/error.h"
#include "base/loopback.h"
#include "proxy/fixture.h"

using namespace std::chrono_literals;
using namespace std::string_literals;

namespace {

/// Sets the limit on descriptors for a while.
class DescriptorLimit {
 public:
  explicit DescriptorLimit(rlim_t count) {
    getrlimit(RLIMIT_NOFILE, &before_);
    const rlimit limit{count, before_.rlim_max};
    applied = setrlimit(RLIMIT_NOFILE, &limit) == 0;
  }
  ~DescriptorLimit() { setrlimit(RLIMIT_NOFILE, &before_); }

  bool applied;

 private:
  rlimit before_{};
};

/// Forwards a new port to `target`, and stores the new port in `port`.
auto forwarding(std::uint16_t& port, std::uint16_t target) {
  return [&port, target](sbx::Proxy& proxy) {
    sbx::Fd listener = sbx::listen_on_loopback(0);
    port = sbx::port_of(listener.get());
    proxy.forward(std::move(listener), target, sbx::tcp_socket);
  };
}

}  // namespace

TEST_CASE("with an empty allowlist nothing is reachable") {
  const mock::TcpServer server(mock::echo);
  const RunningProxy proxy({.network = allowlist({})});
  for (const char* host : {"ok.test", "localhost", "127.0.0.1"}) {
    CHECK(status_of(proxy.ask(connect_request(at(host, server.port())))) == 403);
    CHECK(status_of(proxy.ask(get_request("http://" + at(host, server.port())))) == 403);
    CHECK(proxy.socks_code(socks_request(host, server.port())) == 2);
  }
  CHECK(server.connections() == 0);
  CHECK(RunningProxy().socks_code(socks_request("ok.test", server.port())) == 0);
}

TEST_CASE("near misses of a wildcard are refused and never resolved") {
  const mock::TcpServer server(mock::echo);
  const mock::TcpServer unlisted(mock::echo);
  const RunningProxy proxy({.network = allowlist({at("*.ok.test", server.port()), "localhost:*"})});
  for (const char* host : {"xok.test", "ok.test", "a.ok.test.evil.test"}) {
    CHECK(status_of(proxy.ask(connect_request(at(host, server.port())))) == 403);
    CHECK(proxy.socks_code(socks_request(host, server.port())) == 2);
  }
  CHECK(status_of(proxy.ask(connect_request(at("a.ok.test", unlisted.port())))) == 403);
  CHECK(status_of(proxy.ask(connect_request(at("other.test\0.ok.test"s, server.port())))) == 400);
  CHECK(proxy.socks_code(socks_request("other.test\0.ok.test"s, server.port())) == 2);
  CHECK(proxy.dns.names.lines().empty());

  mock::Socket tunnel = proxy.tunnel(at("A.OK.TEST.", server.port()));
  CHECK(echoes(tunnel));
  CHECK(proxy.dns.names.lines() == Entries{"a.ok.test", "a.ok.test"});
}

TEST_CASE("a refusal names the host and the line that would allow it, and is logged") {
  const mock::TcpServer server(mock::echo);
  const RunningProxy proxy;
  const std::string port = std::to_string(server.port());
  CHECK(proxy.ask(connect_request("other.test:22")).body ==
        "sbx: other.test:22 is refused: not in network.allow\n"
        "  fix: under [network], add allow = [\"other.test:22\"]\n");
  CHECK(proxy.socks_code(socks_request("ok.test", server.port())) == 0);
  CHECK(proxy.decisions.lines().at(0) ==
        R"({"host":"other.test","port":22,"protocol":"connect","allowed":false,)"
        R"("reason":"not in network.allow","rule":null,"address":null,)"
        R"("allow_entry":"other.test:22","time":"1970-01-01T00:00:00.000Z"})"
        "\n");
  CHECK_THAT(proxy.decisions.lines().at(1), has(R"("protocol":"socks5","allowed":true)") &&
                                                has(R"("address":"127.0.0.1")") &&
                                                has(R"("rule":"network.allow \"ok.test:*\")"));
  CHECK_THAT(proxy.ask(connect_request("no.ok.test:" + port)).body,
             has("network.deny") && !has("fix"));
}

TEST_CASE("an allowed name that resolves to unlisted loopback is not dialled") {
  const mock::TcpServer server(mock::echo);
  const std::string request = connect_request(at("ok.test", server.port()));
  CHECK_THAT(
      RunningProxy({.network = allowlist({"ok.test:*"})}).ask(request).body,
      has("resolves to 127.0.0.1, which is loopback") && has(at("127.0.0.1", server.port())));
  CHECK(server.connections() == 0);
  CHECK(
      status_of(RunningProxy({.network = allowlist({"ok.test:*", "127.0.0.1:*"})}).ask(request)) ==
      200);
}

TEST_CASE("IPv6 works, and only a name's allowed addresses are dialled") {
  SKIP_UNLESS(mock::has_ipv6(), "no ::1");
  const mock::TcpServer denied(mock::echo);
  const mock::TcpServer server(mock::echo, AF_INET6, denied.port());
  const RunningProxy proxy({.network = allowlist({"*.ok.test:*", "[::1]:*"}, {"127.0.0.0/8"})});
  for (const char* host : {"six.ok.test", "both.ok.test", "[::1]"}) {
    mock::Socket tunnel = proxy.tunnel(at(host, server.port()));
    CHECK(echoes(tunnel));
  }
  const std::string port = socks_request("", server.port()).substr(5);
  CHECK(proxy.socks_code("\5\1\0\4"s + std::string(15, '\0') + "\1" + port) == 0);
  CHECK(proxy.socks_code("\5\1\0\1\x7F\0\0\1"s + port) == 2);
  CHECK(denied.connections() == 0);
}

TEST_CASE("the hosts file and localhost need no DNS") {
  const mock::TcpServer server(mock::echo);
  sbx::ProxyConfig config = usual_config();
  config.resolver.hosts = "127.0.0.1 x.gone.ok.test # gone.ok.test\n127.0.0.1\tx  DB.ok.test\n";
  const RunningProxy proxy(config);
  CHECK(proxy.socks_code(socks_request("db.ok.test", server.port())) == 0);
  CHECK(proxy.socks_code(socks_request("localhost", server.port())) == 0);
  CHECK(proxy.dns.names.lines().empty());
  CHECK_THAT(proxy.ask(connect_request(at("gone.ok.test", server.port()))).body, has("no address"));
  CHECK(proxy.dns.names.lines() == Entries{"gone.ok.test", "gone.ok.test"});
}

TEST_CASE("no search domain is added to an allowed name") {
  setenv("LOCALDOMAIN", "test", 1);
  const RunningProxy proxy({.network = allowlist({"other:*", "localhost:*"})});
  unsetenv("LOCALDOMAIN");
  const mock::TcpServer server(mock::echo);
  CHECK(status_of(proxy.ask(connect_request(at("other", server.port())))) == 502);
  CHECK(proxy.dns.names.lines() == Entries{"other", "other"});
}

TEST_CASE("a resolver that never answers gives a 502, and does not hold up stopping") {
  mock::Socket silent = mock::Socket::bound(AF_INET, 0, SOCK_DGRAM);
  sbx::ProxyConfig config = usual_config();
  config.resolver.servers = at("127.0.0.1", silent.port());
  config.stall_timeout = 10ms;
  RunningProxy patient(config);
  mock::Socket waiting = patient.client(connect_request("ok.test:443"));
  REQUIRE_FALSE(silent.read_some().empty());
  patient.stop();
  CHECK(waiting.read_to_end().empty());

  config.handshake_timeout = 700ms;
  CHECK_THAT(RunningProxy(config).ask(connect_request("ok.test:443")).body, has("Timeout"));
}

TEST_CASE("a server that is down is told apart from a refusal") {
  const mock::Socket closed = mock::Socket::bound();
  const RunningProxy proxy;
  const mock::Message response = proxy.ask(connect_request(at("ok.test", closed.port())));
  CHECK(status_of(response) == 502);
  CHECK_THAT(response.body, has("cannot reach ok.test"));
  CHECK(proxy.socks_code(socks_request("ok.test", closed.port())) == 5);
  CHECK(proxy.socks_code(socks_request("gone.ok.test", closed.port())) == 4);
  CHECK(proxy.socks_code("\5\1\0\2"s) == 8);
  CHECK(proxy.socks_code("\5\3"s + socks_request("ok.test", closed.port()).substr(2)) == 7);
}

TEST_CASE("a TLS hello for a refused name closes the tunnel, however it is split") {
  const size_t record_size = GENERATE(16384, 1);
  const size_t write_size = GENERATE(16384, 3);
  const mock::TcpServer server(mock::echo);
  const RunningProxy proxy;
  const auto echo_of = [&](const std::string& hello) {
    mock::Socket tunnel = proxy.tunnel(at("ok.test", server.port()));
    for (size_t i = 0; i < hello.size(); i += write_size) {
      tunnel.send(hello.substr(i, write_size));
      std::this_thread::sleep_for(50us);
    }
    return tunnel.read(hello.size());
  };
  for (const Entries& names : {Entries{"ok.test"}, {"A.ok.test"}, {}}) {
    CHECK(echo_of(mock::client_hello(names, record_size)) ==
          mock::client_hello(names, record_size));
  }
  for (const Entries& names :
       {Entries{"other.test"}, {"no.ok.test"}, {"ok.test\0x"s}, {"ok.test", "other.test"}}) {
    CHECK(echo_of(mock::client_hello(names, record_size)).empty());
  }
  CHECK_THAT(proxy.decisions.text(), has(R"("protocol":"tls","allowed":false)"));
}

TEST_CASE("a hello cannot hide behind the request, an alert or an odd version") {
  const mock::TcpServer server(mock::echo);
  const RunningProxy proxy;
  const auto echo_of = [&](const std::string& bytes) {
    mock::Socket client = proxy.client(connect_request(at("ok.test", server.port())) + bytes);
    mock::read_head(client);
    return client.read(bytes.size());
  };
  const std::string hello = mock::client_hello({"other.test"});
  CHECK(echo_of(hello).empty());
  CHECK(echo_of("\x15\3\1\0\2\1\x5A"s + hello).empty());
  CHECK(echo_of("\x16\3\0\0\0"s + hello).empty());
  CHECK(echo_of("\x14\3\0\0\1\1"s + hello).empty());
  CHECK(echo_of("\x16\3\0"s + hello.substr(3)).empty());
  CHECK(echo_of("\x16\2" + hello.substr(2)).empty());
  CHECK(echo_of(mock::client_hello({"ok.test"})) == mock::client_hello({"ok.test"}));
  CHECK(echo_of("\x16\1\0\0\1\0 not TLS"s) == "\x16\1\0\0\1\0 not TLS"s);
}

TEST_CASE("a message with a little-endian length from 788 to 791 is not taken for TLS") {
  const mock::TcpServer server(mock::echo);
  const RunningProxy proxy;
  const int size = GENERATE(788, 789, 790, 791);
  for (const std::string& start : {"\1\0\0\0"s, "\0\0\0\0"s, "text"s}) {
    std::string message = static_cast<char>(size) + "\3\0\0"s + start;
    message.resize(size, 'x');
    mock::Socket tunnel = proxy.tunnel(at("ok.test", server.port()));
    tunnel.send(message);
    CHECK(tunnel.read(message.size()) == message);
  }
}

TEST_CASE("a server may speak first, and answer after a half-close") {
  const mock::TcpServer server([](mock::Socket& client) {
    client.send("220 ready\n");
    client.send("got " + client.read_to_end());
  });
  const RunningProxy proxy;
  const std::string words = GENERATE("", "words");
  mock::Socket tunnel = proxy.tunnel(at("ok.test", server.port()));
  CHECK(tunnel.read_through("\n") == "220 ready\n");
  tunnel.send(words);
  tunnel.half_close();
  CHECK(tunnel.read_to_end() == "got " + words);
}

TEST_CASE("stalled readers hold back only their own servers, and lose nothing") {
  const std::string data = patterned(12 << 20);
  const mock::TcpServer source([&](mock::Socket& client) { client.send(data); });
  const mock::TcpServer server(mock::echo);
  const RunningProxy proxy;
  std::vector<mock::Socket> stalled(12);  // More than there are pipes.
  for (mock::Socket& tunnel : stalled) tunnel = proxy.tunnel(at("ok.test", source.port()));
  std::this_thread::sleep_for(100ms);
  mock::Socket lively = proxy.tunnel(at("ok.test", server.port()));
  CHECK(echoes(lively));
  stalled.erase(stalled.begin());  // What was on its way to this one must reach no other.
  for (mock::Socket& tunnel : stalled) CHECK((tunnel.read_to_end() == data));
}

TEST_CASE("an urgent byte does not stop a tunnel") {
  const mock::TcpServer server(mock::echo);
  const RunningProxy proxy;
  mock::Socket tunnel = proxy.tunnel(at("ok.test", server.port()));
  REQUIRE(echoes(tunnel));
  REQUIRE(send(tunnel.fd(), "!", 1, MSG_OOB) == 1);
  CHECK(echoes(tunnel));
}

TEST_CASE("only a handshake has a timeout") {
  const mock::TcpServer server(mock::echo);
  const mock::HttpServer web;
  sbx::ProxyConfig config = usual_config();
  config.handshake_timeout = 700ms;
  const RunningProxy proxy(config);
  const std::string request = get_request("http://" + at("ok.test", web.port()));
  mock::Socket never_used = proxy.tunnel(at("ok.test", server.port()));
  mock::Socket used = proxy.tunnel(at("ok.test", server.port()));
  mock::Socket kept_alive = proxy.client(request);
  REQUIRE(echoes(used));
  REQUIRE(mock::read_message(kept_alive).body == "hello");

  CHECK(status_of(proxy.ask("CONNECT ok.te")) == 408);
  mock::Socket half_a_hello = proxy.tunnel(at("ok.test", server.port()));
  half_a_hello.send(mock::client_hello({"ok.test"}).substr(0, 20));
  CHECK(half_a_hello.read_to_end().empty());

  CHECK(echoes(never_used));
  CHECK(echoes(used));
  kept_alive.send(request);
  CHECK(mock::read_message(kept_alive).body == "hello");
}

TEST_CASE("500 clients at once are all served") {
  const DescriptorLimit limit(4096);
  SKIP_UNLESS(limit.applied, "too few descriptors");
  const mock::TcpServer server(mock::echo);
  const RunningProxy proxy;
  std::vector<mock::Socket> clients(500);
  for (auto& client : clients) client = proxy.client(connect_request(at("ok.test", server.port())));
  CHECK(std::ranges::count_if(clients, [](mock::Socket& client) {
          return status_of(mock::read_message(client)) == 200 && echoes(client);
        }) == 500);
}

TEST_CASE("a client over the limit is told so") {
  const mock::TcpServer server(mock::echo);
  sbx::ProxyConfig config = usual_config();
  config.max_connections = 1;
  const RunningProxy proxy(config);
  mock::Socket first = proxy.tunnel(at("ok.test", server.port()));
  CHECK_THAT(proxy.ask(connect_request(at("ok.test", server.port()))).body, has("limit of 1 conn"));
  CHECK(proxy.socks_code(socks_request("ok.test", server.port())) == 1);
  CHECK(echoes(first));
}

TEST_CASE("the proxy outlives a lack of descriptors") {
  const mock::TcpServer server(mock::echo);
  const RunningProxy proxy;
  mock::Socket open = proxy.tunnel(at("ok.test", server.port()));
  REQUIRE(echoes(open));
  mock::Socket late = mock::Socket::bound();
  sockaddr_in place{.sin_family = AF_INET, .sin_port = htons(proxy.port())};
  place.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  bool connected = false;
  bool still_open = false;
  {
    const DescriptorLimit limit(1);
    connected = connect(late.fd(), reinterpret_cast<sockaddr*>(&place), sizeof place) == 0;
    echoes(open);  // By its end, the proxy has seen the late client.
    still_open = echoes(open);
  }
  REQUIRE(connected);
  CHECK(still_open);
  late.send(connect_request(at("ok.test", server.port())));
  CHECK(status_of(mock::read_message(late)) == 200);
}

TEST_CASE("with a secret, every protocol needs it") {
  const mock::TcpServer server(mock::echo);
  sbx::ProxyConfig config = usual_config();
  config.secret = "open";
  const RunningProxy proxy(config);
  const std::string place = at("ok.test", server.port());
  const std::string socks = socks_request("ok.test", server.port());
  for (const char* field : {"", "Proxy-Authorization: Basic c2J4Om9wZQ==\r\n"}) {
    CHECK_THAT(proxy.ask(connect_request(place, field)).head, has(" 407 ") && has("Basic realm"));
    CHECK(status_of(proxy.ask(get_request("http://" + place, field))) == 407);
  }
  CHECK(proxy.client("\5\1\0"s + socks).read_to_end() == "\5\xFF");
  CHECK(proxy.client("\5\2\0\2\1\3sbx\5openx"s + socks).read_to_end() == "\5\2\1\1");
  CHECK(proxy.dns.names.lines().empty());

  CHECK(status_of(proxy.ask(
            connect_request(place, "proxy-authorization: basic c2J4Om9wZW4=\r\n"))) == 200);
  CHECK(proxy.client("\5\2\0\2\1\3sbx\4open"s + socks).read(6) == "\5\2\1\0\5\0"s);
}

TEST_CASE("a forwarded port reaches 127.0.0.1, or else ::1") {
  const int family = GENERATE(AF_INET, AF_INET6);
  SKIP_UNLESS(family == AF_INET || mock::has_ipv6(), "no ::1");
  const mock::Socket closed = mock::Socket::bound();
  const mock::TcpServer server(mock::echo, family, family == AF_INET ? 0 : closed.port());
  std::uint16_t port = 0;
  const RunningProxy proxy({}, forwarding(port, server.port()));
  mock::Socket client = mock::Socket::to(port);
  CHECK(echoes(client));
}

TEST_CASE("a port that is in use is a clear error") {
  const sbx::Fd taken = sbx::listen_on_loopback(0);
  const std::uint16_t port = sbx::port_of(taken.get());
  CHECK_THROWS_WITH(sbx::listen_on_loopback(port),
                    "cannot listen on " + at("127.0.0.1", port) + ": the port is in use");
}

TEST_CASE("stopping delivers what was already sent") {
  std::promise<std::string> received;
  const mock::TcpServer server(
      [&](mock::Socket& client) { received.set_value(client.read_to_end()); });
  sbx::Proxy proxy({.resolver = {.hosts = ""}, .stall_timeout = 60s});
  std::uint16_t port = 0;
  forwarding(port, server.port())(proxy);
  mock::Socket::to(port).send("last words");
  proxy.stop();
  std::thread([&] { proxy.run(); }).join();
  std::future<std::string> words = received.get_future();
  REQUIRE(words.wait_for(20s) == std::future_status::ready);
  CHECK(words.get() == "last words");
}

TEST_CASE("stopping ends a tunnel that stays open") {
  const mock::TcpServer server(mock::echo);
  sbx::ProxyConfig config = usual_config();
  config.stall_timeout = 10ms;
  RunningProxy proxy(config);
  mock::Socket tunnel = proxy.tunnel(at("ok.test", server.port()));
  REQUIRE(echoes(tunnel));
  proxy.stop();
  CHECK_FALSE(echoes(tunnel));
}

TEST_CASE("a reset in the middle of a body reaches the client as a reset") {
  const mock::TcpServer server([](mock::Socket& client) {
    mock::read_head(client);
    client.send("HTTP/1.1 200 OK\r\n\r\nhalf");
    const linger at_once{.l_onoff = 1, .l_linger = 0};
    setsockopt(client.fd(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  });
  const RunningProxy proxy;
  const std::string place = at("ok.test", server.port());
  const bool tunnelled = GENERATE(false, true);
  mock::Socket client = tunnelled ? proxy.tunnel(place) : proxy.client();
  client.send(get_request("http://" + place));
  CHECK_THAT(client.read_through("half"), has("half"));
  char byte = 0;
  const ssize_t count = recv(client.fd(), &byte, 1, 0);
  const int cause = errno;
  CHECK(count == -1);
  CHECK(cause == ECONNRESET);
}

TEST_CASE("the system's resolver gets exact names, and a slow one holds up no other") {
  const mock::TcpServer server(mock::echo);
  mock::Log asked;
  std::promise<void> go_on;
  sbx::ProxyConfig config = usual_config();
  config.resolver.ask_system = [&, gate = go_on.get_future().share()](const std::string& name) {
    asked.add(name);
    if (name == "slow.ok.test.") gate.wait();
    if (name == "none.ok.test.") return std::vector<sbx::Address>();
    return std::vector{*sbx::parse_address("127.0.0.1")};
  };
  const RunningProxy proxy(config);
  CHECK(status_of(proxy.ask(connect_request(at("other.test", server.port())))) == 403);
  CHECK(status_of(proxy.ask(connect_request(at("none.ok.test", server.port())))) == 502);
  CHECK(asked.lines() == Entries{"none.ok.test."});

  auto slow = std::async(std::launch::async, [&] {
    return status_of(proxy.ask(connect_request(at("slow.ok.test", server.port()))));
  });
  while (asked.lines().size() < 2) std::this_thread::yield();
  mock::Socket tunnel = proxy.tunnel(at("a.ok.test", server.port()));
  CHECK(echoes(tunnel));
  go_on.set_value();
  CHECK(slow.get() == 200);
  CHECK(proxy.dns.names.lines().empty());
}

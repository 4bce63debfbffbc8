#include "proxy/upstream.h"

#include "proxy/fixture.h"

namespace {

constexpr const char* kAuthorization = "Basic bWU6cEBzcw==";  // me:p@ss

sbx::ProxyConfig behind(const mock::UpstreamProxy& upstream) {
  sbx::ProxyConfig config = usual_config();
  const std::string url = "http://me:p%40ss@" + at("upstream.test", upstream.port()) + "/";
  config.host_environment = {{"HTTPS_PROXY", url}, {"http_proxy", url}};
  return config;
}

}  // namespace

TEST_CASE("the policy filters first, then the host's proxy is used") {
  const mock::TcpServer server(mock::echo);
  const mock::UpstreamProxy upstream(kAuthorization);
  const RunningProxy proxy(behind(upstream));
  CHECK(status_of(proxy.ask(connect_request(at("other.test", server.port())))) == 403);
  CHECK(upstream.heads.lines().empty());

  // Only the host's proxy knows this name.
  const std::string place = at("far.ok.test", server.port());
  mock::Socket tunnel = proxy.tunnel(place);
  CHECK(echoes(tunnel));
  CHECK(proxy.ask(get_request("http://" + place + "/x")).body == "from upstream");
  CHECK_THAT(upstream.heads.lines().at(0), has("CONNECT " + place + " "));
  CHECK_THAT(upstream.heads.lines().at(1), has("GET http://" + place + "/x "));
}

TEST_CASE("the password of the host's proxy reaches neither client nor server") {
  const mock::HttpServer server;
  const std::string place = at("ok.test", server.port());
  const mock::UpstreamProxy refusing("Basic other");
  const RunningProxy refused(behind(refusing));
  for (const std::string& request : {connect_request(place), get_request("http://" + place)}) {
    CHECK_THAT(refused.client(request).read_to_end(),
               has(" 502 ") && has("answered 407") && !has(kAuthorization));
  }
  const mock::UpstreamProxy upstream(kAuthorization);
  const RunningProxy proxy(behind(upstream));
  CHECK(proxy.ask("TRACE http://" + place + " HTTP/1.1\r\n\r\n").body == "hello");
  CHECK(proxy.ask(get_request("http://" + place, "Connection: upgrade\r\nUpgrade: x\r\n")).body ==
        "hello");
  CHECK_THAT(server.heads.text(), has("TRACE / ") && !has(kAuthorization));
}

TEST_CASE("rules about addresses hold behind the host's proxy") {
  const mock::TcpServer server(mock::echo);
  const mock::UpstreamProxy upstream;
  const auto status = [&](const sbx::NetworkPolicy& network, const std::string& host) {
    sbx::ProxyConfig config = behind(upstream);
    config.network = network;
    return status_of(RunningProxy(config).ask(connect_request(at(host, server.port()))));
  };
  const Entries allow{"*.ok.test:*", "localhost:*"};
  CHECK(status(allowlist({"*.ok.test:*"}), "a.ok.test") == 403);
  CHECK(status(allowlist(allow, {"127.0.0.1"}), "a.ok.test") == 403);
  CHECK(status(allowlist(allow, {"::1"}), "far.ok.test") == 502);
  CHECK(upstream.heads.lines().empty());
  CHECK(status(allowlist(allow, {"::1"}), "a.ok.test") == 200);
  CHECK_THAT(upstream.heads.text(), has("CONNECT " + at("127.0.0.1", server.port())));
}

TEST_CASE("NO_PROXY and loopback go around the host's proxy") {
  const auto is_direct = [](const std::string& list, const std::string& authority) {
    const sbx::Upstreams upstreams({{"ALL_PROXY", "upstream.test:3128"}, {"NO_PROXY", list}});
    return upstreams.choose(*sbx::parse_host_and_port(authority, 443), sbx::Traffic::kTunnel) ==
           nullptr;
  };
  const std::string list = "a.test, .b.test,*.c.test,d.test:22,<local>,10.0.0.0/8";
  for (const char* host : {"a.test", "x.a.test", "b.test", "x.c.test", "d.test:22", "10.1.1.1",
                           "localhost", "[::1]"}) {
    CHECK(is_direct(list, host));
  }
  for (const char* host : {"xa.test", "d.test", "11.1.1.1"}) CHECK_FALSE(is_direct(list, host));
  CHECK(is_direct("*", "xa.test"));
}

TEST_CASE("a host proxy that cannot be used is an error that hides its password") {
  for (const char* url : {"socks5://me:hunter2@p.test:1080", "https://me:hunter2@p.test",
                          "http://me:hunter2@p.test:port"}) {
    sbx::ProxyConfig config{.host_environment = {{"HTTPS_PROXY", url}}};
    CHECK_THROWS_WITH(sbx::Proxy(config), has("$HTTPS_PROXY") && !has("hunter2"));
  }
  CHECK_NOTHROW(sbx::Upstreams(
      {{"http_proxy", "p.test:1"}, {"https_proxy", "p.test:1"}, {"all_proxy", "socks5://p.test"}}));
}

TEST_CASE("a SOCKS proxy in ALL_PROXY yields to an HTTP one beside it") {
  const sbx::Environment both{{"HTTPS_PROXY", "http://p.test:1"}, {"ALL_PROXY", "socks5://s.test"}};
  CHECK(sbx::find_upstream(both, sbx::Traffic::kPlainHttp)->server.host == "p.test");
  CHECK_THROWS_WITH(sbx::Upstreams(sbx::Environment{{"ALL_PROXY", "socks5://s.test"}}),
                    has("$ALL_PROXY"));
}

TEST_CASE("the host's proxy may send an interim response, and lengths on its 200") {
  const mock::TcpServer upstream([](mock::Socket& client) {
    mock::read_head(client);
    client.send(
        "HTTP/1.1 100 Continue\r\n\r\n"
        "HTTP/1.1 200 OK\r\nContent-Length: 3\r\nTransfer-Encoding: chunked\r\n\r\n");
    mock::echo(client);
  });
  sbx::ProxyConfig config = usual_config();
  config.host_environment = {{"HTTPS_PROXY", at("127.0.0.1", upstream.port())}};
  const RunningProxy proxy(config);
  mock::Socket tunnel = proxy.tunnel("far.ok.test:443");
  CHECK(echoes(tunnel));
}

#include <future>

#include "base/error.h"
#include "plan/network.h"
#include "proxy/fixture.h"
#include "proxy/proxy_command.h"

using namespace sbx;

TEST_CASE("the variables name the proxy in both cases, and leave loopback direct") {
  const Environment variables = proxy_variables(3128, "", "/bin/sbx", {});
  for (const char* name :
       {"HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"}) {
    CHECK(variables.at(name) == "http://127.0.0.1:3128");
  }
  CHECK_THAT(variables.at("no_proxy"), has("localhost,127.0.0.1,::1"));
  CHECK(variables.at("NO_PROXY") == variables.at("no_proxy"));
  CHECK(variables.at("NODE_USE_ENV_PROXY") == "1");
  CHECK(proxy_variables(1, "a/b", "sbx", {}).at("HTTP_PROXY") == "http://sbx:a%2Fb@127.0.0.1:1");
}

TEST_CASE("the variables replace a tool's own copy of the host's proxy") {
  const Environment variables = proxy_variables(
      1, "", "sbx",
      {{"npm_config_https_proxy", "http://me:pw@p.test"}, {"GOPROXY", "off"}, {"API_PROXY", "x"}});
  CHECK(variables.at("npm_config_https_proxy") == "http://127.0.0.1:1");
  CHECK_FALSE(variables.contains("GOPROXY"));
  CHECK_FALSE(variables.contains("API_PROXY"));
}

TEST_CASE("git's ssh gets a ProxyCommand, beside the user's own options") {
  const auto command = [](const std::string& sbx, const Environment& existing) {
    return proxy_variables(1, "", sbx, existing).at("GIT_SSH_COMMAND");
  };
  const std::string option = " -o ProxyCommand='/bin/sbx --connect %h %p'";
  CHECK(command("/bin/sbx", {}) == "ssh" + option);
  CHECK(command("/bin/sbx", {{"GIT_SSH_COMMAND", "ssh -i key"}}) == "ssh -i key" + option);
  CHECK(command("/bin/sbx", {{"GIT_SSH", "/my ssh"}}) == "'/my ssh'" + option);
  CHECK(command("/1% b/sbx", {}) == R"(ssh -o ProxyCommand=''\''/1%% b/sbx'\'' --connect %h %p')");
}

TEST_CASE("the ProxyCommand joins its streams to an allowed host only") {
  const mock::TcpServer server([](mock::Socket& client) {
    client.send("SSH-2.0\n");
    mock::echo(client);
  });
  ProxyConfig config = usual_config();
  config.secret = "a/b";
  const RunningProxy proxy(config);
  const Environment environment = proxy_variables(proxy.port(), config.secret, "sbx", {});
  const std::string port = std::to_string(server.port());
  std::pair<Fd, Fd> ends = socket_pair();
  const int streams = ends.first.get();
  mock::Socket ssh(ends.second.release());
  CHECK_THROWS_WITH(run_proxy_command("other.test", port, environment, streams, streams),
                    "other.test:" + port + " is refused: not in network.allow");
  CHECK_THROWS_WITH(run_proxy_command("ok.test", port, {}, streams, streams), has("$HTTPS_PROXY"));

  auto status = std::async(std::launch::async, [&] {
    return run_proxy_command("ok.test", port, environment, streams, streams);
  });
  CHECK(ssh.read_through("\n") == "SSH-2.0\n");
  const std::string data = patterned(8 << 20);
  auto upload = std::async(std::launch::async, [&] {
    ssh.send(data);
    ssh.half_close();
  });
  CHECK((ssh.read(data.size()) == data));
  upload.get();
  CHECK(status.get() == 0);
}

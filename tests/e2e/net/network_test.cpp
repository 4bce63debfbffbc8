#include <csignal>

#include "e2e/common.h"
#include "e2e/companions.h"
#include "proxy/servers.h"

// Names are tested in tests/proxy, against a resolver of the tests' own. Here the only name is
// localhost, which needs none. `proxied` clears NO_PROXY so that clients take it to the proxy.
namespace {

struct Network : World {
  Network() { policy("extends = ['default']\nnetwork.allow = ['localhost:" + port + "']"); }

  [[nodiscard]] static std::string proxied(const std::string& script) {
    return "unset no_proxy NO_PROXY; " + script;
  }
  [[nodiscard]] static std::string url(const std::string& number) {
    return "http://localhost:" + number + "/";
  }

  /// Serves the folder ../www over HTTP, or HTTPS, and returns the port.
  std::string serve_folder(bool tls) {
    folder("../www");
    const std::string code = R"(
import http.server, ssl, sys
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
if sys.argv[1] == "https":
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("../tls.crt", "../tls.key")
    server.socket = context.wrap_socket(server.socket, server_side=True)
print(server.server_port)
server.serve_forever()
)";
    if (tls) {
      must(R"(
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
  -keyout ../tls.key -out ../tls.crt 2>&1
)");
    }
    Process& process =
        servers.emplace_back(Words{"/usr/bin/python3", "-uc", code, tls ? "https" : "http"},
                             environment, path("../www"));
    process.await("\n");
    return std::to_string(std::stoi(process.out()));
  }

  mock::HttpServer server;
  mock::HttpServer other{{{"/", kSecret}}};
  std::string port = std::to_string(server.port());
  std::string other_port = std::to_string(other.port());
  std::vector<Process> servers;
};

std::string proxy_of(const World& world, const Process& run) {
  return std::to_string(companion_of(world, run, "sbx-proxy"));
}

}  // namespace

TEST_CASE_METHOD(Network, "there is no network, unless the mode is host") {
  flags = {};
  CHECK_FALSE(allows("curl -sf " + url(port)));
  flags = {"--net", "host"};
  CHECK(output(*this, "curl -sf " + url(port)) == "hello");
  policy("[network]\nmode = 'allowlist'\nallow = []");
  CHECK_FALSE(allows(proxied("curl -sf " + url(port))));
  flags.insert(flags.end(), {"--allow-host", "localhost:" + port});
  CHECK(allows(proxied("curl -sf " + url(port))));
  write("off.toml", "network.mode = 'none'");
  policy("network.allow = ['localhost:" + port + "']\nnetwork.connect = [" + port + "]");
  flags.insert(flags.end(), {"-p", "off.toml"});
  CHECK_FALSE(allows(proxied("curl -sf " + url(port))));
}

TEST_CASE_METHOD(Network, "clients reach an allowed server and are refused another") {
  const std::string urllib = python(R"(
import sys, urllib.request
print(urllib.request.urlopen(sys.argv[1]).read().decode(), end="")
)");
  const std::string client =
      GENERATE_COPY(std::string("curl -sf"), std::string("curl -sf --proxytunnel"),
                    std::string("curl -sf -x socks5h://${HTTP_PROXY#http://}"), urllib);
  CHECK(output(*this, proxied(client + " " + url(port))) == "hello");
  CHECK_FALSE(allows(proxied(client + " " + url(other_port))));
  CHECK(other.heads.lines().empty());
}

TEST_CASE_METHOD(Network, "a refusal names the line that would allow it, and is logged") {
  flags.insert(flags.end(), {"--net-log", "../net.log"});
  CHECK_THAT(output(*this, proxied("curl -si " + url(port) + " " + url(other_port))),
             has("hello") && has("403") && has("allow = [\"localhost:" + other_port + "\"]"));
  CHECK(from_json(*this, "[" + must("paste -sd, ../net.log") + "]",
                  "[line['allowed'] for line in it]") == "[True, False]");

  write("~/victim", "old");
  link("planted.log", "~/victim");
  flags.back() = "planted.log";
  CHECK_THAT(refusal(*this), has("planted"));
  CHECK(read("~/victim") == "old");
}

TEST_CASE_METHOD(Network, "HTTPS works, and a hello for another name closes the tunnel") {
  const std::string tls = serve_folder(true);
  write("../www/file", "over tls");
  const std::string fetch = "curl -sf --cacert ../tls.crt https://localhost:" + tls + "/file";
  CHECK_FALSE(allows(proxied(fetch)));
  flags.insert(flags.end(), {"--allow-host", "localhost:" + tls});
  CHECK(output(*this, proxied(fetch)) == "over tls");
  CHECK_FALSE(allows(proxied("curl -sfk --connect-to other.test:443:localhost:" + tls +
                             " https://other.test/file")));
}

TEST_CASE_METHOD(Network, "git and npm work against an allowed server") {
  const std::string www = serve_folder(false);
  std::string job;
  SECTION("git") {
    must(R"(
git init -q ../www/r
cd ../www/r
touch fetched
git add .
git commit -qm one
git update-server-info
)");
    job = "git clone -q " + url(www) + "r/.git copy && test -e copy/fetched";
  }
  SECTION("npm") {
    SKIP_UNLESS(installed("npm"), "npm is not installed");
    write("../www/package/package.json", R"({"name": "dep", "version": "1.0.0"})");
    must("cd ../www; tar czf dep.tgz package");
    write("../www/dep",
          R"({"name": "dep", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {"name": "dep",
        "version": "1.0.0", "dist": {"tarball": ")" +
              url(www) + R"(dep.tgz"}}}})");
    write("package.json", "{}");
    flags.insert(flags.end(), {"-p", "node"});
    job = "npm install -s --no-audit --fetch-retries 0 --registry " + url(www) +
          " dep && test -e node_modules/dep";
  }
  CHECK_FALSE(allows(proxied(job)));
  flags.insert(flags.end(), {"--allow-host", "localhost:" + www});
  CHECK(allows(proxied(job)));
}

TEST_CASE_METHOD(Network, "git over ssh goes through sbx's ProxyCommand") {
  SKIP_UNLESS(installed("ssh") && shell("getent passwd $(id -u)").status == 0,
              "this takes ssh, and a named user");
  mock::Log greetings;
  const mock::TcpServer sshd(
      [&](mock::Socket& client) { greetings.add(client.read_through("\n")); });
  const std::string host = "localhost:" + std::to_string(sshd.port());
  environment["GIT_SSH_COMMAND"] = "ssh -F /dev/null";
  CHECK_THAT(inside("git ls-remote ssh://" + host + "/r").err, has("sbx: ") && has(host));
  CHECK(greetings.lines().empty());
  flags.insert(flags.end(), {"--allow-host", host});
  CHECK(inside("git ls-remote ssh://" + host + "/r; echo $NODE_USE_ENV_PROXY").out == "1\n");
  CHECK_THAT(greetings.text(), has("SSH-2.0"));
}

TEST_CASE_METHOD(Network,
                 "the host's proxy is used after the filter, and its password stays outside") {
  mock::UpstreamProxy upstream("Basic dXNlcjpodW50ZXIyLXNlY3JldA==");
  environment["HTTP_PROXY"] = environment["https_proxy"] =
      "http://user:" + kSecret + "@127.0.0.1:" + std::to_string(upstream.port());
  // An address needs no lookup, and the mock answers without connecting anywhere.
  policy("network.allow = ['192.0.2.1']");
  CHECK(output(*this, "curl -sf http://192.0.2.1/") == "from upstream");
  CHECK_FALSE(allows("curl -sf http://refused.test/"));
  CHECK(upstream.heads.lines().size() == 1);
  CHECK_THAT(output(*this, "env; cat /proc/[0-9]*/environ; true"),
             has("HTTP_PROXY") && !has(kSecret));
}

TEST_CASE_METHOD(Network, "the proxy is the only way out, and the proxy is confined") {
  CHECK_FALSE(allows("curl -sf --noproxy '*' " + url(port)));
  CHECK(output(*this,
               "tail -n +3 /proc/net/dev | cut -d: -f1 | tr -d ' ' | grep -x lo; tail -n +2 "
               "/proc/net/route") == "lo\n");
  const std::string fetch = "curl -sf " + url(port);
  Process run = start_inside(proxied(fetch + "; until test -e go; do sleep 0.01; done; " + fetch +
                                     " || echo ' then cut'"));
  run.await("hello");
  const std::string proxy = proxy_of(*this, run);
  CHECK_THAT(must("cat /proc/" + proxy + "/task/*/status"),
             has("Seccomp:\t2") && !has("Seccomp:\t0"));
  kill(std::stoi(proxy), SIGKILL);
  write("go", "");
  CHECK(run.wait().out == "hello then cut\n");
}

TEST_CASE_METHOD(Network, "the proxy holds none of the caller's pipes") {
  Process run({"/bin/bash", "-c",
               "sbx run -p ../p.toml -c 'exec >&-; echo up >&2; sleep 100' 2>../up 7> >(cat; echo "
               "closed) | cat"},
              environment, cwd);
  REQUIRE(eventually([&] { return read("../up") == "up\n"; }));
  size_t proxies = 0;
  for (const int pid : processes_with("sleep 100")) {
    const std::string process = "/proc/" + std::to_string(pid);
    if (shell("grep -q sbx-proxy " + process + "/comm && grep -qa " + home.string() + " " +
              process + "/environ")
            .status != 0)
      continue;
    ++proxies;
    CHECK_THAT(must("ls -l " + process + "/fd"), !has("pipe:") && !has(root));
  }
  CHECK(proxies == 1);
}

TEST_CASE_METHOD(Network, "connect forwards a port of the host's loopback") {
  policy("network.connect = [" + port + "]");
  CHECK(output(*this, "curl -sf http://127.0.0.1:" + port + "/ " + url(port)) == "hellohello");
  CHECK_FALSE(allows("curl -sf " + url(other_port)));
}

TEST_CASE_METHOD(Network, "a port below 1024 can be forwarded") {
  policy("network.connect = [81]");
  if (!guard_can_mount()) {
    CHECK_THAT(refusal(*this), has("below 1024"));
    return;
  }
  // Only the listener inside is looked at: the host's port is not the test's own.
  CHECK(allows("grep -q '0100007F:0051 .* 0A' /proc/net/tcp"));
}

TEST_CASE_METHOD(Network, "listen publishes a port, unless it is in use") {
  policy("network.listen = [" + port + "]");
  CHECK_THAT(refusal(*this), has(port) && has("in use"));

  const std::string free = std::to_string(mock::Socket::bound().port());
  policy("network.listen = [" + free + "]");
  write("index.html", "from inside");
  Process run = start_inside("exec python3 -um http.server --bind 127.0.0.1 " + free);
  run.await("Serving");
  CHECK(must("for i in $(seq 30); do curl -sf " + url(free) + "; done") ==
        repeated("from inside", 30));
  run.signal(SIGTERM);
  run.wait();
  CHECK(allows("true"));
}

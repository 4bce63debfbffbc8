// Programs that ignore the proxy variables, under an allowlist.

#include "e2e/net/lab.h"

namespace {

struct Direct : Lab {
  Direct() { allow("'db.test:5432', 'db.test:22', 'api.test', '*.wild.test'"); }

  void allow(const std::string& entries, const std::string& more = "") {
    policy("extends = ['default']\n[network]\nallow = [" + entries + "]\n" + more);
  }

  /// `client` is given a host and a port. It prints "hello" only if it has reached the server.
  void check_client(const std::string& client, const std::string& host, const std::string& port,
                    const std::string& other_port) const {
    const std::string script =
        "try() { " + client + " 2>&1 | grep -q hello && echo yes || echo no; }\n" + "try " + host +
        " " + port + "; try other.test " + port + "; try " + host + " " + other_port;
    CHECK(prints(unproxied(script)) == "yes\nno\nno\n");
    CHECK_THAT(log("dns"), !has("other.test"));
  }
};

}  // namespace

TEST_CASE_METHOD(Direct, "psql reaches an allowed host and port, and no other") {
  SKIP_UNLESS_DIRECT();
  SKIP_UNLESS(installed("psql"), "psql is not installed");
  check_client("psql -U me -h $1 -p $2", "db.test", "5432", "8080");
  allow("'db.test:22'");
  CHECK_THAT(in_lab("psql -U me -h db.test").err, has("psql: error") && !has("hello"));
}

TEST_CASE_METHOD(Direct, "plain ssh hears a server that speaks first") {
  SKIP_UNLESS_DIRECT();
  SKIP_UNLESS(installed("ssh") && shell("getent passwd $(id -u)").status == 0,
              "this takes ssh, and a named user");
  check_client("ssh -v -F /dev/null -p $2 $1 true", "db.test", "22", "8080");
  CHECK(prints(python(R"(
import socket
print(socket.create_connection(("db.test", 22)).recv(99).decode().strip()))")) ==
        "SSH-2.0-hello\n");
}

TEST_CASE_METHOD(Direct, "Node's fetch and its c-ares need no proxy variables", "[toolchain]") {
  SKIP_UNLESS_DIRECT();
  SKIP_UNLESS(installed("node"), "node is not installed");
  write("get.js", R"(
fetch(`http://${process.argv[2]}:${process.argv[3]}/`).then(it => it.text()).then(console.log))");
  check_client("node get.js $1 $2", "api.test", "80", "8080");
  CHECK_THAT(
      prints(R"sh(node -e 'dns.resolve4("api.test", (error, found) => console.log(found[0]))')sh"),
      has("28.255."));
}

TEST_CASE_METHOD(Direct, "a Java client needs no proxy settings", "[toolchain]") {
  SKIP_UNLESS_DIRECT();
  SKIP_UNLESS(installed("javac"), "javac is not installed");
  write("Get.java", R"(
public class Get {
  public static void main(String[] words) throws Exception {
    java.net.InetAddress.getLocalHost();
    new java.net.URL("http", words[0], Integer.parseInt(words[1]), "/").openStream().transferTo(System.out);
    System.out.println();
  }
})");
  must("javac Get.java");
  check_client("java Get $1 $2", "api.test", "80", "8080");
}

TEST_CASE_METHOD(Direct, "a static Go program resolves and connects by itself", "[toolchain]") {
  SKIP_UNLESS_DIRECT();
  SKIP_UNLESS(installed("go"), "go is not installed");
  write("get.go", R"(package main

import ("io"; "net"; "os")

func main() {
	server, err := net.Dial("tcp", os.Args[1])
	if err != nil { panic(err) }
	io.WriteString(server, "GET / HTTP/1.0\r\n\r\n")
	io.Copy(os.Stdout, server)
})");
  must("CGO_ENABLED=0 GOPROXY=off go build get.go");
  check_client("./get $1:$2", "api.test", "80", "8080");
}

TEST_CASE_METHOD(Direct, "musl resolves an allowed name", "[toolchain]") {
  SKIP_UNLESS_DIRECT();
  SKIP_UNLESS(installed("musl-gcc"), "musl-gcc is not installed");
  write("find.c", R"(#include <netdb.h>
  int main(int count, char** words) {
    struct addrinfo hints = {.ai_flags = AI_ADDRCONFIG}, *found;
    return getaddrinfo(words[1], "80", &hints, &found) != 0;
  })");
  must("musl-gcc -static find.c -o find");
  CHECK(prints("./find api.test; echo $?; ./find other.test; echo $?") == "0\n1\n");
}

TEST_CASE_METHOD(Direct, "no query leaves the sandbox, until a connection is made") {
  SKIP_UNLESS_DIRECT();
  const std::string transport = GENERATE("", "use-vc");
  environment["RES_OPTIONS"] = transport;
  CHECK(prints("for name in api.test a.wild.test other.test wild.test; do\n"
               "  getent ahostsv4 $name | head -1 | cut -d. -f1,2; done") == "28.255\n28.255\n");
  CHECK(log("dns").empty());
  CHECK(prints(unproxied("curl -s http://a.wild.test/")) == "hello");
  CHECK(log("dns") == "a.wild.test\na.wild.test\n");
}

TEST_CASE_METHOD(Direct, "a direct connection is checked and logged as a proxied one is") {
  SKIP_UNLESS_DIRECT();
  allow("'api.test', 'local.test', '*.wild.test'", "deny = ['no.wild.test']");
  flags.insert(flags.end(), {"--net-log", "../net.log"});
  CHECK(prints(unproxied(R"(
get() { curl -sk "$@" || printf no; printf ' '; }
get https://api.test/
get --connect-to other.test:443:api.test:443 https://other.test/
get http://local.test/
get http://no.wild.test/
get http://203.0.113.10/)")) == "hello no no no no ");
  CHECK(from_json(
            *this, "[" + must("paste -sd, ../net.log") + "]",
            "[*{(i['protocol'], i['host'], i['time'][-1]): 0 for i in it if not i['allowed']}]") ==
        "[('tls', 'other.test', 'Z'), ('direct', 'local.test', 'Z'), ('dns', 'no.wild.test', 'Z'), "
        "('direct', '203.0.113.10', 'Z')]");
  CHECK(must("wc -l < ../lab/web.log") == "1\n");
}

TEST_CASE_METHOD(Direct, "allowed addresses, ranges and names of the hosts file work directly") {
  SKIP_UNLESS_DIRECT();
  allow("'203.0.113.0/24:8080', 'listed.test'");
  CHECK(prints(unproxied("curl -s http://203.0.113.10:8080/ http://listed.test/")) == "hellohello");
  CHECK(in_lab(unproxied("curl -s http://203.0.113.10/")).out.empty());
  CHECK(log("dns").empty());
}

TEST_CASE_METHOD(Direct, "a direct connection goes through the host's own proxy") {
  SKIP_UNLESS_DIRECT();
  allow("'api.test', '[2001:db8::1]:443'");
  environment["HTTPS_PROXY"] = "http://127.0.0.1:3128";
  environment["ALL_PROXY"] = "socks5://127.0.0.1:1";
  CHECK(prints(unproxied("curl -sk https://api.test/")) == "hello");
  CHECK(log("upstream") == "CONNECT api.test:443 HTTP/1.1\n");
  if (exists("/proc/net/if_inet6")) {
    CHECK(prints(unproxied("curl -sk 'https://[2001:db8::1]/'")) == "hello");
  }
}

TEST_CASE_METHOD(Direct, "the command's own servers keep their ports and names") {
  SKIP_UNLESS_DIRECT();
  allow("'db.test:8080'");
  write("index.html", "own ");
  CHECK(prints(unproxied(R"(
python3 -m http.server --bind 0.0.0.0 8080 >/dev/null 2>&1 &
until curl -s http://127.0.0.1:8080/; do sleep 0.02; done
for name in localhost mine.test $(uname -n) db.test; do curl -s http://$name:8080/; done)")) ==
        "own own own own hello");
}

TEST_CASE_METHOD(Direct, "a fake address leads to its name through the proxy too") {
  SKIP_UNLESS_DIRECT();
  CHECK(prints("curl -s -x socks5://${HTTP_PROXY#http://} http://api.test/") == "hello");
}

TEST_CASE_METHOD(Direct, "a sandbox inside a sandbox reaches a name that both allow") {
  SKIP_UNLESS_DIRECT();
  flags.emplace_back("--nested");
  CHECK(prints(sbx_binary() + " run --allow-host '*.wild.test' -- curl -s http://a.wild.test/") ==
        "hello");
}

TEST_CASE_METHOD(Direct, "a denied hosts file stays denied") {
  flags.insert(flags.end(), {"--deny", "/etc/hosts"});
  CHECK(prints("cat /etc/hosts || curl -s http://api.test/") == "hello");
}

TEST_CASE_METHOD(Direct, "in the reduced tier, the proxy variables still work") {
  CHECK(prints("curl -s http://api.test/") == "hello");
  CHECK((in_lab(unproxied("curl -s http://api.test/")).out == "hello") == guard_can_mount());
}

TEST_CASE_METHOD(Direct, "without direct connections, Java and Yarn are told of the proxy") {
  environment["JAVA_TOOL_OPTIONS"] = "-Xss2m";
  const std::string show = "echo $JAVA_TOOL_OPTIONS $YARN_HTTPS_PROXY";
  if (guard_can_mount()) CHECK(prints(show) == "-Xss2m\n");
  CHECK_THAT(
      must(test_program("older-kernel") + " mount-api -- sbx run -p ../p.toml -c '" + show + "'"),
      has("-Xss2m ") && has("-Dhttps.proxyHost=127.0.0.1") && has(" http://127.0.0.1:"));
}

TEST_CASE_METHOD(Direct, "a query for any server is answered inside") {
  SKIP_UNLESS_DIRECT();
  CHECK(prints(python(R"(
import socket
server = socket.socket(type=socket.SOCK_DGRAM)
server.connect(("203.0.113.10", 53))
server.send(b"id\1\0\0\1\0\0\0\0\0\0\3api\4test\0\0\1\0\1")
print(socket.inet_ntoa(server.recv(512)[-4:])))")) == "28.255.128.1\n");
  CHECK(log("dns").empty());
}

TEST_CASE_METHOD(World, "explain says that direct connections are missing only where they are") {
  const std::string missing = "ignore the proxy variables cannot connect";
  if (guard_can_mount()) {
    CHECK_THAT(sbx({"explain"}).out, has("Network") && !has(missing));
    CHECK_THAT(sbx({"explain", "--allow-host", "a.test"}).out, has("a.test") && !has(missing));
  }
  CHECK_THAT(must(test_program("older-kernel") + " mount-api -- sbx explain --allow-host a.test"),
             has(missing));
}

#include "e2e/net/lab.h"

namespace {

/// The lab's servers answer "key" to this as a bearer token, and "hello" to anything else.
const std::string kKey = "sk-" + kSecret;
const std::string kCurl = "curl -sS -H \"Authorization: Bearer $KEY\" ";

struct Keyed : Lab {
  Keyed() {
    environment["KEY"] = kKey;
    environment["SSL_CERT_FILE"] = path("../lab/ca.pem");
    use("hosts = ['api.test', 'wrong.test']");
  }

  void use(const std::string& table, const std::string& allow = "'other.test'") {
    policy("extends = ['default']\nnetwork.allow = [" + allow + "]\n[credentials.KEY]\n" + table);
  }
};

}  // namespace

TEST_CASE_METHOD(Keyed, "curl and Python get the key placed, through the proxy and past it") {
  const std::string client = GENERATE(kCurl + "https://api.test/", python(R"(
import os, urllib.request as web
request = web.Request("https://api.test/", headers={"Authorization": "Bearer " + os.environ["KEY"]})
print(web.urlopen(request).read().decode(), end=""))"));
  CHECK(prints(client) == "key");
  if (guard_can_mount()) CHECK(prints(unproxied(client)) == "key");
}

TEST_CASE_METHOD(Keyed, "Node gets the key placed", "[toolchain]") {
  SKIP_UNLESS_DIRECT();
  SKIP_UNLESS(installed("node"), "node is not installed");
  write("get.js", R"(
const headers = {Authorization: `Bearer ${process.env.KEY}`}
fetch("https://api.test/", {headers}).then(it => it.text()).then(console.log))");
  CHECK(prints("node get.js") == "key\n");
}

TEST_CASE_METHOD(Keyed, "git gets the key placed inside Basic authentication") {
  must(
      "git init -q ../lab/git/r; cd ../lab/git/r; touch fetched; git add .; git commit -qm one\n"
      "git update-server-info");
  CHECK(prints("git clone -q https://me:$KEY@api.test/git/r/.git copy; ls copy") == "fetched\n");
  CHECK(in_lab("git clone -q https://me:$KEY@other.test/git/r/.git second").status == 128);
  CHECK_THAT(read("copy/.git/config"), has("api.test") && !has(kSecret));
}

TEST_CASE_METHOD(Keyed, "the key works behind the host's proxy, and for an address") {
  environment["HTTPS_PROXY"] = "http://127.0.0.1:3128";
  use("hosts = ['api.test', '203.0.113.10']");
  CHECK(prints(kCurl + "https://api.test/ https://203.0.113.10/") == "keykey");
  CHECK_THAT(log("upstream"), has("CONNECT api.test:443") && !has(kSecret));
}

TEST_CASE_METHOD(Keyed, "with a key, a reply streams, and connections are reused") {
  CHECK(prints(kCurl + "-N https://api.test/stream | { read line; echo $line\n" + kCurl +
               "https://api.test/release; cat; }") == "first\nkeysecond\n");
  write("../lab/web.log", "");
  CHECK(prints(kCurl + "-w '%{num_connects} ' https://api.test/a https://api.test/b") ==
        "key1 key0 ");
  CHECK(must("cut -d' ' -f1 ../lab/web.log | uniq -c | awk '{print $1}'") == "2\n");
}

TEST_CASE_METHOD(Keyed, "with a key, large bodies pass whole, and a reset is not an end") {
  must("head -c 3000000 /dev/urandom > big");
  CHECK(prints(kCurl + "--data-binary @big https://api.test/echo | cmp - big && echo same") ==
        "same\n");
  CHECK(in_lab(kCurl + "https://api.test/reset").status == 56);
}

TEST_CASE_METHOD(Keyed, "a WebSocket gets the key, and then carries frames both ways") {
  CHECK(prints(python(R"(
import http.client, os, ssl
strict = ssl.create_default_context()
strict.verify_flags |= ssl.VERIFY_X509_STRICT
proxy = http.client.HTTPSConnection(os.environ["HTTPS_PROXY"][7:], context=strict)
proxy.set_tunnel("api.test", 443)
proxy.connect()
stream = proxy.sock.makefile("rwb")
stream.write(b"GET /socket HTTP/1.1\r\nHost: api.test\r\nConnection: Upgrade\r\n"
             b"Upgrade: websocket\r\nApi-Key: " + os.environb[b"KEY"] + b"\r\n\r\n")
stream.flush()
print(stream.readline().split()[1])
while stream.readline().strip(): pass
print(stream.read(4)[2:])
stream.write(b"\x81\x84\0\0\0\0ping")
stream.flush()
print(stream.read(10)[6:]))")) == "b'101'\nb'hi'\nb'ping'\n");
  CHECK_THAT(log("web"), has("api-key: " + kKey));
}

TEST_CASE_METHOD(Keyed, "the key goes to no other host, site or server") {
  SECTION("another allowed host, whose own certificate the client sees") {
    CHECK(prints(kCurl + "--cacert ../lab/ca.pem https://other.test/") == "hello");
  }
  SECTION("another Host inside the tunnel") {
    CHECK(prints(kCurl + "-H 'Host: other.test' https://api.test/") == "hello");
    CHECK(prints(kCurl + "--request-target https://other.test/ https://api.test/") == "hello");
    CHECK_THAT(prints(kCurl + "-H 'Host: third.test' https://api.test/"), has("is refused"));
  }
  SECTION("another name in the hello") {
    CHECK(prints(kCurl + "--connect-to ::api.test: -H 'Host: api.test' https://other.test/") ==
          "hello");
  }
  SECTION("a certificate for another name") {
    CHECK_THAT(prints(kCurl + "-ik https://wrong.test/"), has(" 502 ") && has("hostname mismatch"));
    CHECK(log("web").empty());
  }
  SECTION("a certificate that no root vouches for") {
    environment.erase("SSL_CERT_FILE");
    CHECK_THAT(prints(kCurl + "-i https://api.test/"),
               has(" 502 ") && has("cannot verify api.test"));
    CHECK(log("web").empty());
  }
  SECTION("plain HTTP") {
    CHECK(prints(kCurl + "http://api.test/; " + kCurl + "-p http://api.test/") == "hellohello");
  }
  SECTION("a denied host") {
    write("../p.toml", "network.deny = ['api.test']\n" + read("../p.toml"));
    CHECK_THAT(in_lab(kCurl + "https://api.test/").err, has("403"));
  }
  SECTION("a URL, a body, and TRACE") {
    CHECK(prints("curl -s -d $KEY https://api.test/$KEY; " + kCurl +
                 "-X TRACE https://api.test/") == "hellohello");
  }
  CHECK_THAT(log("web"), !has(kSecret));
}

TEST_CASE_METHOD(Keyed, "trace names a key that plain HTTP did not get") {
  const auto report = [&](const std::string& script) {
    const Result result = start_sbx_in_lab({"trace", "-p", "../p.toml", "-c", script}).wait();
    CHECK(result.out == "hello");
    return result.err;
  };
  CHECK_THAT(report(kCurl + "http://api.test/"), has("plain HTTP") && has("api.test:80"));
  CHECK_THAT(report("curl -s http://api.test/"), !has("plain HTTP"));
}

TEST_CASE_METHOD(Keyed, "a key goes over plain HTTP to loopback") {
  use("hosts = ['local.test']", "'127.0.0.1'");
  CHECK(prints(kCurl + "http://local.test/; " + kCurl + "-p http://local.test/") == "keykey");
  if (guard_can_mount()) CHECK(prints(unproxied(kCurl + "http://local.test/")) == "key");
}

TEST_CASE_METHOD(Keyed, "a key goes to a forwarded port that it lists") {
  use("hosts = ['localhost:8080']");
  write("../p.toml", "network.connect = [8080]\n" + read("../p.toml"));
  CHECK(prints(kCurl + "http://localhost:8080/ http://127.0.0.1:8080/") == "keykey");
}

TEST_CASE_METHOD(Keyed, "the value is nowhere inside, and in no log or report") {
  environment["COPY"] = "Bearer " + kKey;
  flags.insert(flags.end(), {"--net-log", "../net.log"});
  CHECK_THAT(prints(kCurl + "-i https://api.test/echo; env; echo " + kKey +
                    "; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; grep -e -- $SSL_CERT_FILE"),
             has("X-Seen: Bearer sk-") && has("KEY=sk-") && has("COPY=Bearer sk-") &&
                 !has(kSecret) && !has("PRIVATE KEY"));
  CHECK_THAT(log("web"), has(kKey));
  CHECK_THAT(read("../net.log"), has("api.test") && !has(kSecret));
  CHECK_THAT(must("for words in explain 'explain --json' check 'run --dry-run'; do\n"
                  "  sbx $words -p ../p.toml 2>&1; done; sbx run -p ../p.toml --dry-run echo $KEY"),
             has("api.test") && !has(kSecret));
}

TEST_CASE_METHOD(Keyed, "a key's file is denied, whatever else the policy says") {
  environment.erase("KEY");
  write("token", GENERATE("", "\xEF\xBB\xBF") + kKey + "\n");
  write("twin", "open ");
  use("hosts = ['api.test']\nfile = './token'");
  write("../p.toml", "filesystem.deny = ['!token']\n" + read("../p.toml"));
  CHECK(prints("cat twin token; mv token moved; " + kCurl + "https://api.test/") == "open key");
  CHECK(exists("token"));
}

TEST_CASE_METHOD(Keyed, "a missing or unusable value stops the run, unless it is optional") {
  environment["KEY"] = kKey + "\nX-More: 1";
  CHECK_THAT(refusal(*this), has("KEY") && has("line break") && !has(kSecret));
  environment.erase("KEY");
  CHECK_THAT(refusal(*this), has("KEY") && has("optional"));
  use("hosts = ['api.test']\nfile = '~/absent'");
  CHECK_THAT(refusal(*this), has("absent") && has("optional"));
  use("hosts = ['api.test']\noptional = true");
  CHECK(prints("echo ${KEY-unset} $SSL_CERT_FILE") ==
        "unset " + path("../lab/ca.pem").string() + "\n");
}

TEST_CASE_METHOD(Keyed, "a header that the server repeats has the placeholder again") {
  SECTION("inside Basic authentication") {
    CHECK_THAT(prints("curl -si -u me:$KEY https://api.test/echo | grep X-Seen | cut -d' ' -f3 | "
                      "tr -d '\\r' | base64 -d"),
               has("me:sk-sbxplaceholder"));
    CHECK_THAT(log("web"), has(must("printf me:$KEY | base64 | tr -d '\\n'")));
  }
  SECTION("with the space after the value dropped") {
    environment["KEY"] += " ";
    CHECK_THAT(prints(kCurl + "-i https://api.test/echo"), has("X-Seen: Bearer") && !has(kSecret));
  }
}

TEST_CASE_METHOD(Keyed, "a replaced credential's file stays denied") {
  write("~/token", kSecret);
  write("~/twin", "open");
  use("hosts = ['api.test']\nfile = '~/token'");
  flags.insert(flags.end(), {"--credential", "KEY=other.test", "--read", "~"});
  CHECK(prints("cat ~/twin ~/token; true") == "open");
}

TEST_CASE_METHOD(Keyed, "a mistake shows the value in no message, and stores it in no wrapper") {
  const Result unknown = sbx({"run", flags[0], flags[1], "--", "curl -H 'k: " + kKey + "'"});
  CHECK_THAT(unknown.err, has("command not found") && !has(kSecret));
  for (const std::string& variable : {"COPY=" + kKey, std::string("KEY=another")}) {
    const Result wrapped = sbx({"wrap", flags[0], flags[1], "--env", variable, "-o", "w", "cat"});
    CHECK_THAT(wrapped.err, has("would hold the value") && !has(kSecret));
    CHECK_FALSE(exists("w"));
  }
  use("hosts = ['api.test']\nvalue = '" + kKey + "'");
  CHECK_THAT(refusal(*this), has("unknown key 'value'") && has("p.toml:5") && !has(kSecret));
}

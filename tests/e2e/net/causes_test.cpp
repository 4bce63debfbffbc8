// Networks as users have them: each works, or its cause is named.

#include "e2e/net/lab.h"

namespace {

const std::string kGet = "curl -sS -H \"Authorization: Bearer $KEY\" ";

struct Unusual : Lab {
  Unusual() {
    environment["KEY"] = "sk-" + kSecret;
    environment["SSL_CERT_FILE"] = path("../lab/ca.pem");
    flags = {"--credential", "KEY=api.test:*", "--allow-host", "*.ok.test:*"};
  }

  [[nodiscard]] std::string traced(const std::string& script) const {
    Words words{"trace"};
    words.insert(words.end(), flags.begin(), flags.end());
    words.insert(words.end(), {"-c", script});
    return start_sbx_in_lab(words).wait().err;
  }
};

}  // namespace

TEST_CASE_METHOD(World, "a gateway that does not get the key is named") {
  environment["ANTHROPIC_API_KEY"] = "sk-" + kSecret;
  flags = {"-p", "claude"};
  const auto said = [&](const std::string& url) {
    environment["ANTHROPIC_BASE_URL"] = url;
    const Result result = inside("echo ran");
    CHECK(result.out == "ran\n");
    return result.err;
  };
  CHECK(said("https://api.anthropic.com/").empty());
  CHECK_THAT(said("http://localhost:4000"), has("=localhost:4000") && has("--connect 4000"));
  CHECK_THAT(said("https://gate.test/v1"),
             has("$ANTHROPIC_BASE_URL") && has("ANTHROPIC_API_KEY=gate.test"));
  flags.insert(flags.end(), {"--credential", "ANTHROPIC_API_KEY=gate.test"});
  CHECK(said("https://gate.test/v1").empty());
}

TEST_CASE_METHOD(Unusual, "trace names what the host's proxy answered") {
  environment["HTTPS_PROXY"] = environment["http_proxy"] = "http://127.0.0.1:3129";
  for (const std::string scheme : {"http", "https"}) {
    CHECK_THAT(traced("curl -s " + scheme + "://a.ok.test"),
               has("answered 407") && has("a.ok.test:"));
  }
  environment["HTTPS_PROXY"] = "http://127.0.0.1:3130";
  CHECK_THAT(traced("curl -s https://a.ok.test"), has("the host's proxy failed"));
}

TEST_CASE_METHOD(Unusual, "trace names HTTP/2 and a client certificate at a credential's host") {
  CHECK_THAT(
      traced(
          "openssl s_client -proxy ${HTTPS_PROXY#*//} -connect api.test:443 -alpn h2 </dev/null"),
      has("only HTTP/2"));
  CHECK_THAT(traced(kGet + "https://api.test:8443/"), has("asks for a client certificate"));
  CHECK_THAT(traced(kGet + "https://api.test/"), !has("api.test"));
}

TEST_CASE_METHOD(Unusual, "a direct client goes around the host's proxy, but for the web's ports") {
  SKIP_UNLESS_DIRECT();
  environment["HTTPS_PROXY"] = "http://127.0.0.1:3129";
  CHECK(prints(unproxied("curl -s a.ok.test:8080; curl -s a.ok.test:80 || echo ' refused'")) ==
        "hello refused\n");
}

TEST_CASE_METHOD(Unusual, "a name's address is public inside, and a VPN's answer is accepted") {
  CHECK(prints("curl -s vpn.ok.test") == "hello");
  if (!guard_can_mount()) return;
  CHECK(prints(python(R"(
import ipaddress, socket
print(ipaddress.ip_address(socket.gethostbyname("a.ok.test")).is_global))")) == "True\n");
}

TEST_CASE_METHOD(Unusual, "names resolve after resolv.conf has changed") {
  write("../lab/resolv.conf", "nameserver 127.0.0.2\n");
  Process run = start_in_lab(
      "curl -sf a.ok.test; echo waiting; until test -e go; do sleep 0.01; done; curl -s a.ok.test");
  run.await("waiting");
  write("../lab/resolv.conf", "# the office\nnameserver 127.0.0.1\n");
  write("go", "");
  CHECK(run.wait().out == "waiting\nhello");
}

TEST_CASE_METHOD(Unusual, "a reply that ends without close_notify is an error") {
  CHECK(prints(kGet + "https://api.test/until-close-notify") == "whole");
  CHECK(in_lab(kGet + "https://api.test/until-close").status == 56);
}

TEST_CASE_METHOD(Unusual, "a trailer is passed on, without the key") {
  CHECK_THAT(prints(kGet + "-D - https://api.test/trailer"),
             has("X-Seen: Bearer sk-sbxplaceholder") && has("X-Spaced: yes") && !has(kSecret));
}

TEST_CASE_METHOD(Unusual, "an intermediate or a TRUSTED CERTIFICATE serves as a root") {
  must(
      "cd ../lab; openssl x509 -in ca.pem -trustout -addtrust serverAuth -out trusted.pem\n"
      "openssl x509 -in ca.pem -trustout -addreject serverAuth -out rejected.pem");
  const auto reply_with = [&](const std::string& file, const std::string& port) {
    environment["SSL_CERT_FILE"] = path("../lab/" + file);
    return prints(kGet + "https://api.test:" + port);
  };
  CHECK(reply_with("trusted.pem", "443") == "key");
  CHECK_THAT(reply_with("rejected.pem", "443"), has("cannot verify"));
  CHECK(reply_with("middle.pem", "8444") == "key");
  CHECK_THAT(reply_with("middle.pem", "443"), has("cannot verify"));
}

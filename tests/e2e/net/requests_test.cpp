// A credential's `headers` and `requests`.

#include "e2e/net/lab.h"

namespace {

const std::string kWithKey = "curl -sS --path-as-is -H \"Authorization: Bearer $KEY\" ";

struct Limited : Lab {
  Limited() {
    environment["KEY"] = "sk-" + kSecret;
    environment["SSL_CERT_FILE"] = path("../lab/ca.pem");
    use("requests = ['GET /repos/me/app/**', 'POST /repos/me/app/pulls', 'GET /p/me%2Fapp/*.txt']");
  }

  void use(const std::string& lines) {
    policy(
        "extends = ['default']\nnetwork.allow = ['other.test']\n[credentials.KEY]\n"
        "hosts = ['api.test']\n" +
        lines);
  }

  /// The status of each of curl's calls, each of which has the key.
  [[nodiscard]] std::string statuses(const Words& calls) const {
    std::string script;
    for (const std::string& call : calls) {
      script += kWithKey + "-o /dev/null -w '%{http_code} ' " + call + "\n";
    }
    return prints(script + "true");
  }

  void check_all_are_refused(const Words& calls) const {
    CHECK(statuses(calls) == repeated("403 ", static_cast<int>(calls.size())));
    CHECK(log("web").empty());
  }
};

const std::string kApp = "https://api.test/repos/me/app";

}  // namespace

TEST_CASE_METHOD(Limited, "the value goes only into the usual headers, or those that are listed") {
  const std::string call = kWithKey + "-H \"anthropic-beta: $KEY\" -H \"X-Api-Key: $KEY\" " + kApp;
  use("");
  CHECK(prints(call) == "key");
  CHECK_THAT(log("web"),
             has("anthropic-beta: sk-sbxplaceholder") && has("x-api-key: sk-" + kSecret));
  CHECK_THAT(start_sbx_in_lab({"trace", "-p", "../p.toml", "-c", call}).wait().err,
             has("'anthropic-beta' is not in credentials.KEY.headers"));

  write("../lab/web.log", "");
  use("headers = ['Anthropic-Beta']");
  CHECK(prints(call) == "hello");
  CHECK_THAT(log("web"),
             has("anthropic-beta: sk-" + kSecret) && has("x-api-key: sk-sbxplaceholder"));
}

TEST_CASE_METHOD(Limited, "a listed request gets the key, and its path arrives normalised") {
  CHECK(statuses({kApp, kApp + "/a/b?page=2", "-d title=x " + kApp + "/pulls",
                  "https://api.test//repos/x/../me/./%61pp/c", "https://api.test/p/me%2fapp/a.txt",
                  kApp + "/branches/fix%2Fone"}) == repeated("200 ", 6));
  CHECK_THAT(log("web"), has("GET /repos/me/app/c ") && has("/a/b?page=2 ") && has("title=x") &&
                             has(kSecret) && !has("sbxplaceholder"));
  CHECK(prints("curl -s " + kApp + "; curl -s https://other.test/any") == "hellohello");
}

TEST_CASE_METHOD(Limited, "no spelling of a path passes requests") {
  Words calls{"https://api.test/repos/me/other", kApp + "x", "https://api.test/p/me/app/a.txt",
              "https://api.test/p/me%2Fapp/a%2Fb.txt"};
  for (const char* rest : {"/../other", "/%2e%2e/other", "/.%2E/other", "//../other", "/..%2Fother",
                           "/%252e%252e/other", "/..%5cother", "/..;/other", "/..%20/other",
                           "/%c0%ae%c0%ae/other", "/a%00", "/%u002e", "%2F..%2Fother"}) {
    calls.push_back("'" + kApp + rest + "'");
  }
  calls.push_back("--request-target '/repos/me/other#/../app' " + kApp);
  check_all_are_refused(calls);
}

TEST_CASE_METHOD(Limited, "no other method, and no override, passes requests") {
  const std::string pulls = " " + kApp + "/pulls";
  check_all_are_refused(
      {"-X DELETE" + pulls, "-X get" + pulls, "-d a=b " + kApp, "-d _method=DELETE" + pulls,
       "-d 'a=b&%5Fmethod=DELETE'" + pulls, "-F _method=DELETE" + pulls,
       "-d _method=DELETE -H Content-Type:" + pulls,
       "-d a=b -H 'Transfer-Encoding: chunked'" + pulls, "'" + kApp + "?_method=DELETE'",
       "-H 'X-HTTP-Method-Override: DELETE'" + pulls, "-H 'x_http_method: DELETE'" + pulls,
       "-H 'X-Original-URL: /user'" + pulls, "-H 'Connection: upgrade' -H 'Upgrade: h2c'" + pulls});
}

TEST_CASE_METHOD(Limited, "a request that carries another key is refused") {
  check_all_are_refused({"-H 'Authorization: Bearer theirs' " + kApp,
                         "-H 'X-Api-Key: theirs' " + kApp,
                         "-H \"Private-Token: theirs,$KEY\" " + kApp, "-b session=theirs " + kApp,
                         "'" + kApp + "?access_token=theirs'"});
  CHECK_THAT(prints("curl -s -u $KEY:theirs " + kApp), has("another key"));
  CHECK(prints("curl -s -u me:$KEY " + kApp) == "hello");
}

TEST_CASE_METHOD(Limited, "each request on one connection is judged") {
  CHECK_THAT(
      prints(kWithKey + "-w ' %{num_connects}\\n' " + kApp + " https://api.test/user"),
      has("key 1\n") && has("'GET /user' is refused") && has("credentials.KEY.requests\n 0"));
  CHECK(prints(python(R"(
import http.client, os, re
proxy = http.client.HTTPSConnection(os.environ["HTTPS_PROXY"][7:])
proxy.set_tunnel("api.test", 443)
proxy.connect()
proxy.sock.sendall(b"".join(b"GET %s HTTP/1.1\r\nHost: api.test\r\n\r\n" % path
                            for path in (b"/repos/me/app", b"/user")))
print(*re.findall(r"(?<=HTTP/1.1 )\d+", proxy.sock.makefile().read())))")) == "200 403\n");
  CHECK_THAT(log("web"), has("/repos/me/app") && !has("/user"));
}

TEST_CASE_METHOD(Limited, "no other way to the host passes requests") {
  CHECK(statuses({"http://api.test/user", "-H 'Host: other.test' " + kApp,
                  "-p http://api.test/user", "--connect-to ::api.test: https://other.test/user",
                  "-k --connect-to ::other.test: https://api.test/user"}) ==
        "403 403 000 000 000 ");
  if (guard_can_mount())
    CHECK_THAT(prints(unproxied(kWithKey + "https://api.test/user")), has("refused"));
  CHECK(log("web").empty());
  CHECK_THAT(start_sbx_in_lab({"trace", "-p", "../p.toml", "-c",
                               kWithKey + "https://api.test/a; " + kWithKey + "https://api.test/b"})
                 .wait()
                 .err,
             has("'GET /a' is refused") && has("'GET /b' is refused"));
}

TEST_CASE_METHOD(World, "a mistake in requests or headers is an error that gives the spelling") {
  const auto [line, cause] =
      GENERATE(table<std::string, std::string>({{"requests = ['/repos']", "GET /repos/me/app/**"},
                                                {"requests = ['get /a']", "capitals"},
                                                {"requests = ['GET https://a.test/a']", "no host"},
                                                {"requests = ['GET /a?b=c']", "query"},
                                                {"requests = []", "is empty"},
                                                {"headers = ['X-Key:']", "name alone"}}));
  policy("[credentials.HOME]\nhosts = ['a.test']\n" + line);
  CHECK_THAT(refusal(*this), has(cause) && has("p.toml:3"));
}

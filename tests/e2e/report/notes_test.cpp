// What `check`, `explain` and `doctor` say beyond a verdict.

#include "e2e/common.h"
#include "proxy/servers.h"

TEST_CASE_METHOD(World, "check and explain say that no secret is blocked, and pass") {
  write("mine.toml", "filesystem.write = ['.']");
  const Result result = sbx({"check", "--strict", "-p", "node", "-p", "mine.toml"});
  CHECK(result.status == 0);
  CHECK_THAT(result.err, has("note: no secret is blocked") && has("extends = [\"default\"]"));
  CHECK_THAT(must("sbx explain -p node -p mine.toml"), has("no secret is blocked"));
  for (const std::string command : {"check", "explain"}) {
    CHECK(from_json(*this, must("sbx " + command + " --json -p mine.toml"),
                    "[note['message'][:20] for note in it['notes']]") ==
          "['no secret is blocked']");
    CHECK(from_json(*this, must("sbx " + command + " --json -p default -p mine.toml"),
                    "it['notes']") == "[]");
  }
}

TEST_CASE_METHOD(World, "check notes tracked files under scratch") {
  must("git init -q .; mkdir kept empty; touch kept/a empty/b; git add kept");
  policy("extends = ['default']\nlinux.filesystem.scratch = ['kept', 'empty']");
  const Result result = sbx({"check", "--strict", flags[0], flags[1]});
  CHECK(result.status == 0);
  CHECK_THAT(result.err, has("p.toml:2:") && has("note: git tracks") && has(path("kept")) &&
                             !has(path("empty")));
}

TEST_CASE_METHOD(World, "check tells one cause once") {
  policy("filesystem.deny = [" + repeated("'', ", 500) + "]");
  const Result result = sbx({"check", flags[0], flags[1]});
  CHECK(result.status == 1);
  CHECK_THAT(result.out, has("500 errors"));
  CHECK(std::count(result.err.begin(), result.err.end(), '\n') < 100);
}

TEST_CASE_METHOD(World, "explain shows the variables that the command gets, and no secret") {
  environment.insert({{"A_TOKEN", kSecret}, {"UNASSUMING", kSecret}, {"TMPDIR", "/no/such"}});
  policy("extends = ['default']\nnetwork.allow = ['ok.test']\nenv.set = { MINE = '" + kSecret +
         "', ftp_proxy = 'http://me:" + kSecret + "@proxy.test' }");
  const std::string as_json = must("sbx explain --json -p ../p.toml");
  CHECK(from_json(*this, as_json, "' '.join(sorted(v['name'] for v in it['environment']))") ==
        must("sbx run -p ../p.toml env | cut -d= -f1 | sort | xargs | tr -d '\\n'"));
  CHECK(from_json(*this, as_json,
                  "[v['value'] for v in it['environment'] if v['name'] == 'NO_PROXY'][0]") ==
        output(*this, "printf %s \"$NO_PROXY\""));
  CHECK_THAT(as_json, !has(kSecret));
  CHECK_THAT(must("sbx explain -p ../p.toml"),
             has("UNASSUMING") && has("TMPDIR=/tmp\n") && has("set: MINE") && !has(kSecret));
}

TEST_CASE_METHOD(World, "explain gives connect for a port of the host's loopback, which works") {
  const mock::HttpServer server;
  const std::string port = std::to_string(server.port());
  const std::string host = GENERATE("localhost:", "127.0.0.1:") + port;
  CHECK_FALSE(allows("curl -sf http://" + host));
  CHECK_THAT(must("sbx explain --host " + host),
             has("refused") && has("[network] connect = [" + port + "]") && !has("allow = "));
  policy("[network]\nconnect = [" + port + "]");
  CHECK(allows("curl -sf http://" + host));
  CHECK_THAT(must("sbx explain -p ../p.toml --host " + host),
             has("allowed") && has("network.connect"));
}

TEST_CASE_METHOD(World, "doctor leaves nothing behind") {
  must("git init -q .; rm -r .git/hooks; mkdir ~/there");
  policy(R"(
extends = ["default"]
network.allow = ["ok.test"]
[filesystem]
write = [{ path = "out/deep", create = true }, { path = "~/there", create = true }]
deny_write = ["./held"]
)");
  const std::string before = must("find . ~ | sort");
  const Result result = sbx({"doctor", flags[0], flags[1]});
  INFO(result.out);
  CHECK(result.status == 0);
  CHECK_THAT(result.out, has(path("out/deep")) && has(path(".git/hooks")));
  CHECK(must("find . ~ | sort") == before);
}

TEST_CASE_METHOD(World, "doctor takes a policy flag that has no value") {
  CHECK(sbx({"doctor", "--nested"}).status == 0);
}

TEST_CASE_METHOD(World, "doctor names CVE-2026-87766 before bubblewrap 0.12") {
  const auto [version, is_affected] = GENERATE(table<std::string, bool>(
      {{"0.6.1", true}, {"0.11.0", true}, {"0.12.0", false}, {"1.0.0", false}}));
  write_program("../bwrap", "#!/bin/sh\nversion=" + version + R"(
test "$1" != --version || exec echo bubblewrap $version
exec /usr/bin/bwrap "$@"
)");
  const Result result = sbx({"doctor", "--bwrap", "../bwrap"});
  CHECK_THAT(result.out, has(version));
  CHECK((result.out.find("CVE-2026-87766") != std::string::npos) == is_affected);
  CHECK(result.status == 0);
}

TEST_CASE_METHOD(World, "check for macOS gives the line that lets Go verify TLS, and its price") {
  const std::string allowlist = "extends = ['default']\nnetwork.allow = ['ok.test']\n";
  policy(allowlist);
  const Words check{"check", "--strict", "--target", "macos", flags[0], flags[1]};
  const Result result = sbx(check);
  CHECK(result.status == 0);
  CHECK_THAT(result.err, has("mach_services = [\"com.apple.trustd.agent\"]") && has("price"));
  CHECK(sbx({"check", flags[0], flags[1]}).err.empty());
  policy(allowlist + "macos.mach_services = ['com.apple.trustd.agent']");
  CHECK_THAT(sbx(check).err, !has("note:"));
}

TEST_CASE_METHOD(World, "check notes a link that leads out of a restricted folder") {
  write("~/dots/id", kSecret);
  link("~/.ssh/id_rsa", "~/dots/id");
  const Result result = sbx({"check", "--strict", "--read", "~"});
  CHECK(result.status == 0);
  CHECK_THAT(result.err, has("note: the link") && has(".ssh/id_rsa"));
  flags = {"--deny", "~/.ssh/id_rsa", "--read", "~"};
  CHECK_FALSE(allows("cat ~/dots/id"));
  CHECK(sbx({"check", flags[0], flags[1], flags[2], flags[3]}).err.empty());
}

TEST_CASE_METHOD(World, "a variable that is left in a flag gets a warning") {
  const auto warnings = [&](const char* entry) {
    return sbx({"run", "--deny", entry, "true"}).err;
  };
  CHECK_THAT(warnings("$HOME/key"), has("expands no variable"));
  CHECK_THAT(warnings("${project}/key"), has("expands no variable"));
  CHECK(warnings("\\$HOME/key").empty());
  CHECK(warnings("$route.tsx").empty());
}

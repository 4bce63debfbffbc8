// `sbx allow` for folders and ports.

#include <csignal>
#include <optional>

#include "e2e/common.h"
#include "e2e/store/stored.h"
#include "proxy/servers.h"

namespace {

/// A run that does as it is told, for as long as the test lasts.
struct Live : World {
  Live() {
    flags = {"--hide", home};
    write("~/lib/a.txt", "open\n");
    write("~/lib/.env", kSecret);
  }

  void launch() {
    run.emplace(start_inside(R"(echo ready; n=1
while :; do
  until test -e job$n; do sleep 0.01; done
  sh job$n > out$n 2>&1; echo "done $n"; n=$((n + 1))
done)"));
    run->await("ready");
  }

  /// What a script prints in that run.
  std::string ask(const std::string& script) {
    const std::string number = std::to_string(++jobs);
    write("next", script);
    std::filesystem::rename(path("next"), path("job" + number));
    run->await("done " + number + "\n");
    return read("out" + number);
  }

  void add(Words words) const {
    words.insert(words.begin(), "allow");
    const Result result = sbx(words);
    INFO(result.err);
    REQUIRE(result.status == 0);
  }

  [[nodiscard]] std::string refusal_of(Words words) const {
    words.insert(words.begin(), "allow");
    const Result result = sbx(words);
    CHECK(result.status != 0);
    CHECK(result.out.empty());
    return result.err;
  }

  std::optional<Process> run;
  int jobs = 0;
};

std::string free_port() { return std::to_string(mock::Socket::bound().port()); }

}  // namespace

#define SKIP_UNLESS_FOLDERS() SKIP_UNLESS(guard_can_mount(), "needs a guard that can mount")

TEST_CASE_METHOD(Live, "an added folder is readable at once, and only that") {
  SKIP_UNLESS_FOLDERS();
  write("~/other/b.txt", kSecret);
  write("~/deep/er/c.txt", "deep\n");
  write("~/deep/one.txt", "one\n");
  write("~/deep/two.txt", kSecret);
  if (GENERATE(false, true)) flags.insert(flags.end(), {"--nested", "--watch", "all"});
  launch();
  CHECK_THAT(ask("cat ~/lib/a.txt"), !has("open"));
  CHECK_THAT(sbx({"allow", "--read", "../home/lib"}).out, has("read = [") && has(path("~/lib")));
  CHECK(ask("cat ~/lib/a.txt") == "open\n");
  CHECK_THAT(ask("echo x > ~/lib/a.txt; touch ~/lib/new ~/new"), has("Read-only"));
  CHECK(read("~/lib/a.txt") == "open\n");
  CHECK_FALSE(exists("~/lib/new"));

  add({"--read", path("~/deep/er"), "--read", path("~/deep/one.txt"), "--read", path("~/lib")});
  CHECK(ask("cat ~/deep/er/c.txt ~/deep/one.txt") == "deep\none\n");
  CHECK_THAT(ask("cat ~/other/b.txt ~/deep/two.txt ~/lib/../other/b.txt ~/lib/.env; ls ~ ~/deep"),
             !has(kSecret) && !has("two.txt\n"));
  CHECK_THAT(sbx({"allow"}).out, has("--read " + path("~/deep/er").string()));
  CHECK_FALSE(allows("cat ~/lib/a.txt"));
}

TEST_CASE_METHOD(Live, "every restriction holds in an added folder, and is put back") {
  SKIP_UNLESS_FOLDERS();
  for (const char* name : {"sub/id_rsa", "secrets/a", "named", "data.db", "token", "hidden/a"}) {
    write(std::string("~/lib/") + name, kSecret);
  }
  write("~/lib/.env.example", "example\n");
  policy(R"(extends = ["default"]
filesystem.hide = ["~", "~/lib/hidden"]
filesystem.deny = ["~/lib/named", "~/lib/*.db", { path = "~/lib/later", optional = true }]
credentials.KEY = { hosts = ["a.test"], file = "~/lib/token" })");
  launch();
  add({"--read", path("~/lib")});
  const std::string read_all = "grep -rs . ~/lib";
  CHECK_THAT(ask(read_all), has("open") && has("example") && !has(kSecret));

  must("cd ~/lib; for name in .env named token later; do echo " + kSecret +
       " > new; mv new $name; done; echo fresh > new");
  CHECK(eventually([&] { return ask(read_all).find(kSecret) == std::string::npos; }));
  CHECK_THAT(ask(read_all), has("fresh"));
}

TEST_CASE_METHOD(Live, "allow shows nothing that is denied, planted or in the store") {
  SKIP_UNLESS_FOLDERS();
  write("~/.ssh/id", kSecret);
  write("~/.local/state/sbx/agents/a/talk", kSecret);
  write("~/.local/state/twin", "twin\n");
  link("planted", "~/lib");
  launch();
  CHECK_THAT(refusal_of({"--read", path("~/lib"), "--read", path("~/.ssh")}), has("block-secrets"));
  CHECK_THAT(refusal_of({"--read", path("~/lib/.env")}), has("is denied by"));
  CHECK_THAT(refusal_of({"--read", "planted"}), has("could have planted"));
  CHECK_THAT(refusal_of({"--read", path("~/.local/state/sbx/agents")}), has("store"));
  CHECK_THAT(refusal_of({"--read", path("~/none")}), has("name one that exists"));
  CHECK_THAT(refusal_of({"--read", "/tmp"}), has("would cover") && has("sbx run --read /tmp"));
  CHECK_THAT(ask("cat ~/lib/a.txt"), !has("open"));
  add({"--read", path("~/.local/state")});
  CHECK_THAT(ask("grep -rs . ~/.local/state"), has("twin") && !has(kSecret));
}

TEST_CASE_METHOD(Live, "a folder can be added in a masked folder, and in /tmp") {
  SKIP_UNLESS_FOLDERS();
  const World temp("/tmp");
  temp.write("t.txt", "temp\n");
  write("../closed/a/b.txt", "inner\n");
  folder("../masked");
  flags.insert(flags.end(), {"--hide", "../closed", "--deny", "../masked"});
  launch();
  add({"--read", "../closed/a", "--read", temp.project});
  CHECK(ask("cat ../closed/a/b.txt " + temp.path("t.txt").string()) == "inner\ntemp\n");
  CHECK_THAT(ask("cat ../masked/a/b.txt; mv " + temp.root.string() + " /tmp/moved"),
             !has("inner") && has("busy"));
}

TEST_CASE_METHOD(Live, "what cannot be added comes with the line to start again with") {
  launch();
  cwd = home;
  const std::string pid = std::to_string(run->pid());
  CHECK_THAT(
      refusal_of({"--write", "lib", "--run", pid}),
      has("cd " + project.string() + " && sbx run --write " + path("~/lib").string() + " --hide"));
  CHECK_THAT(refusal_of({"a.test", "--run", pid}),
             has("no allowlist") && has("--allow-host a.test"));
  if (!guard_can_mount())
    CHECK_THAT(refusal_of({"--read", "lib", "--run", pid}), has("sbx run --read"));
}

TEST_CASE_METHOD(Live, "allow names the flag that is meant") {
  folder("docs/a");
  for (const char* word : {"../lib", "~/lib", "/opt", "docs/a"}) {
    CHECK_THAT(refusal_of({word}), has("sbx allow --read") && !has("*."));
  }
  CHECK_THAT(refusal_of({"8123"}), has("--connect 8123") && has("--listen 8123"));
}

TEST_CASE_METHOD(Live, "an added port works at once, and ends with the run") {
  const mock::HttpServer server;
  const std::string theirs = std::to_string(server.port());
  const std::string own = free_port();
  flags.insert(flags.end(), {"--net-log", "../net.log"});
  if (GENERATE(false, true)) flags.insert(flags.end(), {"--allow-host", "a.test"});
  launch();
  write("page", "dev server");
  ask("python3 -m http.server -b 127.0.0.1 " + own +
      " >/dev/null 2>&1 &\nuntil curl -s localhost:" + own + "; do sleep 0.02; done");
  const std::string visit = "curl -s localhost:" + own + "/page";
  CHECK(shell(visit).out.empty());
  CHECK(ask("curl -s localhost:" + theirs).empty());

  add({"--connect", theirs, "--listen", own});
  add({"--listen", own});
  CHECK(shell(visit).out == "dev server");
  CHECK(ask("curl -s localhost:" + theirs) == "hello");
  CHECK_THAT(read("../net.log"), has(theirs) && has(own));
  CHECK_THAT(refusal_of({"--connect", own}), has("both ways"));

  run->signal(SIGTERM);
  run->wait();
  CHECK(eventually([&] { return shell(visit).status == 7; }));
  CHECK(
      eventually([&] { return processes_with("--listen" + std::string(1, '\0') + own).empty(); }));
  CHECK(eventually([&] { return must("find ~ -type s").empty(); }));
}

TEST_CASE_METHOD(Live, "a port that is denied, taken or a credential's is not added") {
  const mock::HttpServer server;
  const std::string port = std::to_string(server.port());
  policy("extends = ['default']\nnetwork = { allow = ['a.test'], deny = ['localhost:" + port +
         "'] }\ncredentials.EMAIL.hosts = ['localhost:8123']");
  launch();
  CHECK_THAT(refusal_of({"--connect", port}), has("network.deny"));
  CHECK_THAT(refusal_of({"--listen", port}), has("in use"));
  CHECK_THAT(refusal_of({"--connect", "8123"}), has("EMAIL") && has("sbx run --connect 8123"));
  CHECK(ask("curl -s localhost:" + port).empty());
  CHECK_THAT(sbx({"allow"}).out, !has("added"));
}

TEST_CASE_METHOD(Live, "no sandbox can add a folder or a port, to its own run or to another") {
  const mock::HttpServer server;
  const std::string port = std::to_string(server.port());
  launch();
  const std::string attempt = "for words in '--read " + path("~/lib").string() + "' '--connect " +
                              port + "'; do " + sbx_binary() + " allow $words --run " +
                              std::to_string(run->pid()) + " && echo Added; done; echo tried";
  CHECK_THAT(ask(attempt), has("tried") && !has("Added"));
  const std::string state = home / ".local/state";
  flags = {"--write", home, "--socket", state + "/sbx/guards", "--env", "XDG_STATE_HOME=" + state};
  environment["XDG_STATE_HOME"] = path("~/elsewhere");
  const Result other = inside(attempt);
  CHECK(other.out == "tried\n");
  CHECK_THAT(other.err, has("inside a sandbox"));
  CHECK_THAT(ask("cat ~/lib/a.txt; curl -s localhost:" + port), !has("open") && !has("hello"));
}

TEST_CASE_METHOD(World, "a folder and a port can be added to a run in a draft") {
  SKIP_WITHOUT_OVERLAYS();
  const mock::HttpServer server;
  const std::string port = std::to_string(server.port());
  write("~/lib/a.txt", "open ");
  flags = {"--draft", "d", "--hide", home};
  Process run = start_inside(
      "echo ready; until cat ~/lib/a.txt; do sleep 0.02; done\n"
      "until curl -s localhost:" +
      port + "; do sleep 0.02; done");
  run.await("ready");
  must("sbx allow --read ~/lib --connect " + port);
  CHECK(run.wait().out == "ready\nopen hello");
}

TEST_CASE_METHOD(Live, "30 calls of allow at once succeed, after 20,000 refused names") {
  SKIP_UNLESS(guard_can_mount(), "DNS inside needs a guard that can mount");
  flags.insert(flags.end(), {"--allow-host", "a.test"});
  launch();
  ask(python(R"(
import socket
server = socket.socket(type=socket.SOCK_DGRAM)
server.connect(("127.0.0.1", 53))
for number in range(20000):
    server.send(b"id\1\0\0\1\0\0\0\0\0\0\6n%05d\4test\0\0\1\0\1" % number)
    server.recv(512))"));
  std::vector<Process> calls;
  calls.reserve(30);
  for (int i = 0; i < 30; ++i) calls.push_back(start({"allow", "h" + std::to_string(i) + ".test"}));
  for (Process& call : calls) CHECK(call.wait().status == 0);
  CHECK_THAT(sbx({"allow"}).out, has("h29.test") && has("n00000.test") && has("19800 more"));
}

// `sbx allow`.

#include <csignal>

#include "e2e/common.h"
#include "e2e/store/stored.h"
#include "proxy/servers.h"

namespace {

struct Growing : World {
  Growing() { policy("extends = ['default']\n[network]\nallow = ['a.test']"); }

  /// Asks for `host` once, and again when the file "go" is there.
  [[nodiscard]] Process start_asking() const {
    const std::string fetch = "curl -s --noproxy '' http://" + host + "/; ";
    Process run =
        start_inside(fetch + "echo waiting; until test -e go; do sleep 0.01; done; " + fetch);
    run.await("waiting");
    return run;
  }

  [[nodiscard]] bool reaches_host(Process& run) const {
    write("go", "");
    return run.wait().out.ends_with("waiting\nhello");
  }

  mock::HttpServer server;
  std::string host = "localhost:" + std::to_string(server.port());
};

}  // namespace

TEST_CASE_METHOD(Growing, "allow adds a host to this project's run, and to no later one") {
  CHECK_THAT(sbx({"allow", host}).err, has("no run"));
  Process run = start_asking();
  CHECK_THAT(run.out(), has("sbx allow ") && has(host));
  CHECK_THAT(sbx({"allow"}).out, has(std::to_string(run.pid())) && has(project) && has(host));

  folder("sub");
  cwd = path("sub");
  const Result added = sbx({"allow", host});
  CHECK(added.status == 0);
  CHECK_THAT(added.err,
             has("sbx allow --connect " + std::to_string(server.port())) && !has("cannot"));
  CHECK_THAT(added.out, has("allow = [\"" + host + "\"]"));
  CHECK(reaches_host(run));

  cwd = project;
  CHECK(eventually([&] { return must("find ~ -type s").empty(); }));
  Process later = start_asking();
  CHECK_FALSE(reaches_host(later));
}

TEST_CASE_METHOD(Growing, "allow works on a run in a draft, or with a kept overlay") {
  SKIP_WITHOUT_OVERLAYS();
  folder("~/cache");
  flags.insert(flags.end(), {GENERATE("--draft=d", "--keep-overlays"), "--overlay", "~/cache"});
  Process run = start_inside("echo waiting; until curl -sf --noproxy '' http://" + host +
                             "; do sleep 0.02; done");
  run.await("waiting");
  CHECK_THAT(sbx({"allow"}).out, has(std::to_string(run.pid())));
  REQUIRE(sbx({"allow", host}).status == 0);
  CHECK(run.wait().out == "waiting\nhello");
}

TEST_CASE_METHOD(Growing, "allow lifts no deny, and takes only hosts") {
  policy(
      "extends = ['default']\n[network]\nallow = ['a.test']\n"
      "deny = ['no.test', '127.0.0.0/8', '::1']");
  Process run = start_asking();
  const Result denied = sbx({"allow", "b.test", "no.test"});
  CHECK(denied.status == 1);
  CHECK_THAT(denied.err, has("network.deny \"no.test\""));
  CHECK_THAT(sbx({"allow"}).out, !has("b.test"));
  CHECK_THAT(sbx({"allow", "https://b.test/"}).err, has("write \"b.test\""));
  CHECK(sbx({"allow", host}).status == 0);
  CHECK_FALSE(reaches_host(run));
}

TEST_CASE_METHOD(Growing, "with two runs in a project, allow needs to be told which") {
  Process first = start_asking();
  Process second = start_asking();
  CHECK_THAT(sbx({"allow", host}).err, has("--run") && has(std::to_string(second.pid())));
  cwd = home;
  CHECK_THAT(sbx({"allow", host}).err, has("--run"));
  CHECK(sbx({"allow", host, "--run", std::to_string(second.pid())}).status == 0);
  CHECK(reaches_host(second));
  CHECK_FALSE(reaches_host(first));
}

TEST_CASE_METHOD(Growing, "no sandbox can use allow, on its own run or on another") {
  Process run = start_asking();
  const std::string attempt =
      sbx_binary() + " allow " + host + " --run " + std::to_string(run.pid());
  SECTION("with home writable") { flags.insert(flags.end(), {"--write", home}); }
  SECTION("on the host's network") { flags = {"--net", "host", "--write", home}; }
  SECTION("from a sandbox that has another store, and is given the socket") {
    const std::string state = home / ".local/state";
    flags = {"--write", home, "--socket", state + "/sbx/runs", "--env", "XDG_STATE_HOME=" + state};
    environment["XDG_STATE_HOME"] = path("~/elsewhere");
    CHECK_THAT(inside(attempt).err, has("inside a sandbox"));
  }
  CHECK_FALSE(allows(attempt));
  CHECK_FALSE(allows(sbx_binary() + " allow " + host));
  CHECK_FALSE(reaches_host(run));
}

TEST_CASE_METHOD(Growing, "a run starts where no socket can be kept, and then offers no allow") {
  write("~/file", "");
  environment["XDG_STATE_HOME"] = path("~/file");
  Process run = start_asking();
  CHECK_THAT(run.out(), has("is refused") && !has("sbx allow"));
}

TEST_CASE_METHOD(Growing, "allow works in the first run, whatever that may do with home") {
  const std::string flag = GENERATE("--read", "--write", "--hide");
  flags.insert(flags.end(), {flag, home});
  Process run = start_inside(
      "echo waiting; until test -e go; do sleep 0.01; done\n"
      "ls ~/.local/state/sbx; curl -s --noproxy '' http://" +
      host);
  run.await("waiting");
  CHECK(sbx({"allow", host}).status == 0);
  CHECK(reaches_host(run));
}

TEST_CASE_METHOD(Growing, "allow works in a home with a long path") {
  folder("~/" + std::string(150, 'd'));
  environment["HOME"] = path("~/" + std::string(150, 'd'));
  Process run = start_asking();
  CHECK(sbx({"allow", host}).status == 0);
  CHECK(reaches_host(run));
}

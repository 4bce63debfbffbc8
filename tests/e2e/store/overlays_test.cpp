// Overlays that last, their fallback folders, and `sbx clean`.

#include "e2e/store/stored.h"

namespace {

struct Caching : World {
  Caching() {
    write("~/cache/old", "host\n");
    policy(R"(extends = ['default']
[filesystem]
keep_overlays = true
overlay = [{ path = '~/cache', env = 'CACHE', fallback_env = 'CACHE' }])");
  }
};

}  // namespace

TEST_CASE_METHOD(Caching, "kept writes last for this project's runs that ask for them") {
  const Result first = inside("echo kept > $CACHE/new");
  CHECK(first.status == 0);
  CHECK(first.err.empty());
  CHECK(output(*this, "cat $CACHE/new") == "kept\n");
  CHECK(must("ls ~/cache") == "old\n");

  folder("../other");
  cwd = path("../other");
  CHECK_FALSE(allows("cat $CACHE/new"));
  cwd = project;
  flags = {"--overlay", "~/cache"};
  CHECK_FALSE(allows("cat ~/cache/new"));
}

TEST_CASE_METHOD(Caching, "rules below a kept overlay hold in each run") {
  SKIP_WITHOUT_OVERLAYS();
  write("~/cache/token", kSecret);
  write("~/cache/bin/tool", "real");
  folder("~/cache/out");
  flags.insert(flags.end(), {"--deny", "~/cache/token", "--deny", "~/cache/a/later", "--read",
                             "~/cache/bin", "--write", "~/cache/out"});
  for (int run = 0; run < 2; ++run) {
    CHECK(allows("echo more >> ~/cache/old && echo real >> ~/cache/out/file"));
    for (const char* action : {"cat ~/cache/token", "mv ~/cache/token ~/cache/t",
                               "echo > ~/cache/a/later", "echo > ~/cache/bin/tool"}) {
      CHECK_FALSE(allows(action));
    }
  }
  CHECK(output(*this, "cat ~/cache/old") == "host\nmore\nmore\n");
  CHECK(read("~/cache/old") == "host\n");
  CHECK(read("~/cache/out/file") == "real\nreal\n");
}

TEST_CASE_METHOD(Caching, "a link in a kept overlay does not aim a later run's mounts") {
  SKIP_WITHOUT_OVERLAYS();
  folder("~/target");
  REQUIRE(allows("ln -s ~/target ~/cache/a"));
  flags.insert(flags.end(), {"--deny", "~/cache/a/later"});
  CHECK_THAT(refusal(*this), has("cache/a") && has("sbx clean"));
  CHECK(must("ls ~/target; sbx clean > /dev/null").empty());
  CHECK(allows("true"));
}

TEST_CASE_METHOD(Caching, "overlapping runs share what is kept") {
  Process first = start_inside("echo 1 > $CACHE/first\n" + kPause + "cat $CACHE/second");
  first.await("ready");
  const Result second = inside("cat $CACHE/first; echo 2 > $CACHE/second");
  CHECK(second.out == "1\n");
  CHECK(second.err.empty());
  CHECK(go_on(*this, first).out == "ready\n2\n");

  std::vector<Process> runs;
  const std::string count =
      "flock $CACHE/lock sh -c 'echo $(($(cat $CACHE/first) + 1)) > $CACHE/first'";
  for (int i = 0; i < 8; ++i) runs.push_back(start_inside(count));
  for (Process& run : runs) CHECK(run.wait().err.empty());
  CHECK(output(*this, "cat $CACHE/first $CACHE/second") == "9\n2\n");
}

TEST_CASE_METHOD(Caching, "overlapping runs with a sidecar share what is kept") {
  flags.emplace_back("--forward-signals");
  Process first = start_inside("echo 1 > $CACHE/first\n" + kPause + "cat $CACHE/second");
  first.await("ready");
  CHECK(output(*this, "cat $CACHE/first; echo 2 > $CACHE/second") == "1\n");
  CHECK(go_on(*this, first).out == "ready\n2\n");
}

TEST_CASE_METHOD(Caching, "a run in a draft keeps its caches, or says that it cannot") {
  SKIP_WITHOUT_OVERLAYS();
  const Words plain = flags;
  flags.insert(flags.end(), {"--draft", "d"});
  const Words drafted = flags;
  CHECK(allows("echo 1 > $CACHE/first"));

  flags = plain;
  Process live = start_inside("cat $CACHE/first\n" + kPause + "ls $CACHE");
  live.await("ready");
  flags = drafted;
  const Result beside = inside("cat $CACHE/first; echo 2 > $CACHE/second; cat $CACHE/second");
  CHECK(beside.out == "1\n2\n");
  CHECK_THAT(beside.err, has("are not kept"));
  CHECK(go_on(*this, live).out == "1\nready\nfirst\nold\n");
}

TEST_CASE_METHOD(Caching, "a cache that the host lacks gets a lasting folder") {
  policy(R"(filesystem.keep_overlays = true
filesystem.overlay = [{ path = '~/none', optional = true, fallback_env = 'CACHE' }]
env.inherit = false)");
  CHECK(allows("echo kept > $CACHE/new"));
  CHECK(output(*this, "cat $CACHE/new") == "kept\n");
  CHECK_FALSE(allows("ls $CACHE/.."));
  CHECK_FALSE(exists("~/none"));
}

TEST_CASE_METHOD(Caching, "a command cannot change another project's kept cache") {
  REQUIRE(allows("echo kept > $CACHE/new"));
  const std::string kept = must("find " + kStore + " -name work -prune -o -name new -printf %p");
  folder("../other");
  cwd = path("../other");
  flags.insert(flags.end(), {"--write", "~"});
  CHECK(allows("echo own > $CACHE/new"));
  CHECK_FALSE(allows("echo changed > " + kept));
  CHECK_FALSE(allows("ln " + kept + " hard"));
  CHECK_FALSE(allows("mv ~/.local/state ~/moved"));
  REQUIRE(allows("ln -s $(dirname " + kept + ") out"));
  flags.insert(flags.end(), {"--write", "./out"});
  CHECK_THAT(refusal(*this), has("planted"));
  flags.resize(2);
  cwd = project;
  CHECK(output(*this, "cat $CACHE/new") == "kept\n");
}

TEST_CASE_METHOD(Caching, "clean removes kept overlays, and nothing else") {
  CHECK_THAT(must("sbx clean"), has("Nothing"));
  CHECK_FALSE(exists(kStore));
  REQUIRE(make_store(*this).status == 0);
  write("~/precious/file", "safe");
  REQUIRE(allows(R"(cd $CACHE; head -c 3000000 /dev/urandom > big; ln -s ~/precious link
mkdir -p closed/in $(seq -s / 100); touch closed/in/file; chmod 0 closed/in closed)"));
  folder("../other");
  cwd = path("../other");
  REQUIRE(allows("touch $CACHE/other"));

  folder("sub");
  CHECK_THAT(must("cd ../project/sub; sbx clean"), has("Freed 3.") && has("MiB"));
  CHECK(allows("test -e $CACHE/other"));
  cwd = project;
  CHECK_FALSE(allows("test -e $CACHE/big"));
  CHECK_THAT(must("sbx clean --all"), has("2 projects"));
  CHECK(must("ls -A " + kStore + "/overlays").empty());
  CHECK(read(kStore + "/agents/a/login") == kSecret + "\n");
  CHECK(read("~/precious/file") == "safe");
}

TEST_CASE_METHOD(Caching, "clean leaves what a live run uses", "[stress]") {
  Process live = start_inside("echo kept > $CACHE/new\n" + kPause + "cat $CACHE/new");
  live.await("ready");
  const Result cleaned = sbx({"clean"});
  CHECK(cleaned.status == 1);
  CHECK_THAT(cleaned.err, has("in use"));
  CHECK(go_on(*this, live).out == "ready\nkept\n");
}

TEST_CASE_METHOD(Caching, "an overlay that cannot be had falls back, with no error from bwrap") {
  std::string set_up = "mkdir -p ~/cache/'a b'; mount -t tmpfs none ~/cache/'a b'";
  std::string cause = "mount at";
  SECTION("a mount below it") {}
  SECTION("another owner") {
    SKIP_UNLESS(is_root(), "needs root");
    must("chown 4321 ~/cache");
    set_up = "true";
    cause = "another user";
  }
  SECTION("a setuid bwrap") {
    must("cp $(command -v bwrap) ~/bwrap; chmod u+s ~/bwrap");
    set_up = "sbx() { command sbx $1 --bwrap ~/bwrap \"${@:2}\"; }";
    cause = "setuid";
  }
  write("../steps", set_up + R"(
sbx run --overlay ~/cache -c 'cat ~/cache/old; touch ~/cache/new 2>/dev/null || echo read-only'
sbx run -p ../p.toml -c 'echo kept > $CACHE/new'
sbx run -p ../p.toml -c 'cat $CACHE/new')");
  const Result result = shell("unshare -Urm bash ../steps");
  CHECK(result.out == "host\nread-only\nkept\n");
  CHECK_THAT(result.err, has("is only readable") && !has("bwrap:"));
  if (guard_can_mount()) CHECK_THAT(result.err, has(cause));
}

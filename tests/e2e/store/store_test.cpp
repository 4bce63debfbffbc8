// The store: what sandboxes see of it, and what sbx does with one that it cannot use.

#include "e2e/store/stored.h"

namespace {

const std::string kLogin = kStore + "/agents/a/login";

}  // namespace

TEST_CASE_METHOD(World, "the first launch makes the store, and nothing else") {
  CHECK(sbx({"explain"}).status == 0);
  CHECK(must("ls -A ~").empty());
  flags = {"-p", "read-only"};
  CHECK(output(*this, "echo ran") == "ran\n");
  CHECK(must("cd; find . -mindepth 3 ! -name guards; stat -c %a " + kStore) ==
        "./.local/state/sbx\n./.local/state/sbx/version\n700\n");
}

TEST_CASE_METHOD(World, "the store is private, and hidden but for a grant below it") {
  REQUIRE(make_store(*this).status == 0);
  CHECK(read(kLogin) == kSecret + "\n");
  CHECK(must("stat -c %a " + kStore + "; ls -A ~/.local/state") == "700\nsbx\n");
  CHECK(read(kStore + "/version") == "1\n");
  write("~/.local/state/other", "public");

  flags = GENERATE(Words{"--read", "~"}, Words{"-p", "/dev/null"}, Words{"--write", "~"},
                   Words{"--write", "~/.local/state/*"}, Words{"--read", "~/.local/state/*/*"},
                   Words{"--write", kStore});
  CAPTURE(flags);
  CHECK(allows("cat ~/.local/state/other"));
  for (const std::string& action :
       {"cat " + kLogin, "ls " + kStore, "touch " + kStore + "/new", "mv " + kStore + " ~/moved",
        std::string("mv ~/.local ~/moved")}) {
    CHECK_FALSE(allows(action));
  }
  flags = {"--read", kStore + "/agents/a"};
  CHECK(allows("cat " + kLogin));
  CHECK_FALSE(allows("cat " + kStore + "/version"));
}

TEST_CASE_METHOD(World, "the usual store stays hidden when a variable moves it") {
  REQUIRE(make_store(*this).status == 0);
  environment["XDG_STATE_HOME"] = path("~/elsewhere");
  write("~/elsewhere/sbx/file", kSecret);
  write("~/elsewhere/other", "public");
  flags = {"--read", "~"};
  CHECK(allows("cat ~/elsewhere/other"));
  CHECK_FALSE(allows("cat ~/elsewhere/sbx/file"));
  CHECK_FALSE(allows("cat " + kLogin));
}

TEST_CASE_METHOD(World, "a command with a writable home cannot make the store or the settings") {
  flags = {"--write", "~"};
  CHECK(allows("mkdir -p ~/.local/state/other ~/.config/other && rm -r ~/.*/other ~/.*/*/other"));
  CHECK_FALSE(allows("mkdir -p " + kStore + "/drafts"));
  CHECK_FALSE(allows("mkdir -p ~/.config/sbx; echo > ~/.config/sbx/trusted.json"));
  CHECK_FALSE(allows("mv ~/.local ~/moved"));
  CHECK_FALSE(allows("mv ~/.config ~/moved"));
  CHECK(eventually([&] { return !exists(kStore + "/drafts") && !exists("~/.config/sbx"); }));
}

TEST_CASE_METHOD(World, "a store that is made during a run is hidden from that run") {
  write(".env", kSecret);
  flags = GENERATE(Words{"--read", "~"}, Words{"-p", "/dev/null"}, Words{"--write", "~"},
                   Words{"--read", "~", "--nested"},
                   Words{"--read", "~", "--timeout", "100s", "--forward-signals"});
  CAPTURE(flags);
  Process live = start_inside(kPause + "cat ~/.local/state/other " + kLogin);
  live.await("ready");
  const Result maker = make_store(*this);
  INFO(maker.err);
  REQUIRE(maker.status == 0);
  write("~/.local/state/other", "public");
  const Result result = go_on(*this, live);
  CHECK(result.out == "ready\npublic");
  CHECK_THAT(result.err, has("Permission denied"));
  CHECK(read(kLogin) == kSecret + "\n");
}

TEST_CASE_METHOD(World, "a run that makes the store does not see it") {
  flags = {"--allow-host", "example.test"};
  CHECK_FALSE(allows("ls " + kStore));
  CHECK(exists(kStore + "/version"));
}

TEST_CASE_METHOD(World, "the store is hidden from runs that began before anything was in it") {
  flags = {"--read", "~"};
  Process plain = start_inside(kPause + "cat " + kLogin);
  plain.await("ready");
  flags = {"--write", "~"};
  Process holder = start_inside(kPause + "cat " + kLogin);
  holder.await("ready");
  flags = {"--read", "~"};
  Process later = start_inside(kPause + "cat " + kLogin);
  later.await("ready");
  REQUIRE(make_store(*this).status == 0);
  for (Process* run : {&plain, &holder, &later}) {
    CHECK_THAT(go_on(*this, *run).err, has("Permission denied"));
  }
  CHECK(read(kLogin) == kSecret + "\n");
}

TEST_CASE_METHOD(World,
                 "runs that start while the store is being made all start, and none sees it") {
  flags = {"--read", "~"};
  std::vector<Process> runs;
  for (int i = 0; i < 6; ++i) runs.push_back(start_inside(kPause + "cat " + kLogin));
  REQUIRE(make_store(*this).status == 0);
  for (Process& run : runs) {
    const Result result = go_on(*this, run);
    CHECK(result.out == "ready\n");
    CHECK_THAT(result.err, has("Permission denied"));
  }
}

TEST_CASE_METHOD(World, "a store that is damaged or newer gets a clear error, and loses nothing") {
  REQUIRE(make_store(*this).status == 0);
  const auto [version, message] = GENERATE(table<std::string, std::string>(
      {{"2\n", "from a newer sbx"}, {"", "damaged"}, {"one\n", "damaged"}}));
  write(kStore + "/version", version);
  const std::string before = tree_of(*this, kStore);
  for (const Result& result :
       {make_store(*this), sbx({"clean", "--all"}), sbx({"draft", "list"})}) {
    CHECK(result.status != 0);
    CHECK_THAT(result.err, has(message) && has("fix:"));
  }
  CHECK(tree_of(*this, kStore) == before);
  CHECK(output(*this, "echo a plain run needs no store") == "a plain run needs no store\n");
}

TEST_CASE_METHOD(World, "a store that is full or read-only gets a clear error") {
  SKIP_WITHOUT_OVERLAYS();
  folder("~/.local/state");
  const auto [damage, message] = GENERATE(table<std::string, std::string>(
      {{"cat /dev/zero > ~/.local/state/filler || true", "No space left"},
       {"mount -o remount,ro,bind ~/.local/state", "Read-only"}}));
  write("../steps", R"(set -e
mount -t tmpfs -o size=1m none ~/.local/state
sbx run --draft old -c 'echo kept > file'
)" + damage + R"(
sbx run --draft new -c 'echo started' || echo "status $?"
sbx draft diff old)");
  const Result result = shell("unshare -Urm bash ../steps");
  SKIP_UNLESS(result.err.find("cannot hold an overlay") == std::string::npos,
              "needs a tmpfs that an overlay can keep attributes in");
  CHECK_THAT(result.out, has("status 125") && !has("started") && has("+kept"));
  CHECK_THAT(result.err, has(message) && has("fix:"));
}

TEST_CASE_METHOD(World, "env on a grant names its path, unless the policy sets the variable") {
  folder("~/there");
  environment["GONE"] = "as it was";
  policy(R"([filesystem]
write = [{ path = '~/made', create = true, env = 'MADE' }, { path = '~/there', env = 'SET' }]
read = [{ path = '~/missing', optional = true, env = 'GONE' }]
[env]
set = { SET = 'mine' })");
  CHECK(output(*this, "echo $MADE $SET $GONE") == path("~/made").string() + " mine as it was\n");
}

TEST_CASE_METHOD(World, "hide with a wildcard in /sys is refused") {
  flags = {"--hide", "/sys/devices/system/c*"};
  CHECK_THAT(refusal(*this), has("wildcards are not expanded in /sys"));
}

TEST_CASE_METHOD(World, "a run that keeps nothing starts under a read-only home") {
  SKIP_UNLESS(!is_root(), "needs an ordinary user");
  flags = GENERATE(Words{"--allow-host", "a.test"}, Words{"--nested"});
  must("chmod 555 ~");
  const Result result = inside("echo ran");
  CHECK(result.out == "ran\n");
  CHECK(result.err.empty());
}

TEST_CASE_METHOD(World, "a watched run says nothing of a home that is another user's, and closed") {
  SKIP_UNLESS(is_root(), "only root can give a folder to another user");
  must("chmod 755 ..; chmod 700 ~; chown 65534 .");
  const Result result = shell(
      "setpriv --reuid 65534 --regid 65534 --clear-groups sbx run --forward-signals echo ran");
  CHECK(result.out == "ran\n");
  CHECK(result.err.empty());
}

TEST_CASE_METHOD(World, "a relative XDG_STATE_HOME puts no agent's state in the project") {
  environment["XDG_STATE_HOME"] = "state";
  flags = {"-p", "claude"};
  CHECK(allows("touch $CLAUDE_CONFIG_DIR/login"));
  must("ls " + kStore + "/agents/projects/*/claude/login");
  CHECK_FALSE(exists("state"));
}

TEST_CASE_METHOD(World, "a cache that a variable moves into the project keeps its writes") {
  if (GENERATE(false, true)) folder("cache");
  flags = {"-p", "python"};
  environment["PIP_CACHE_DIR"] = path("cache");
  environment["UV_CACHE_DIR"] = "/dev/null";
  CHECK(allows("mkdir -p $PIP_CACHE_DIR && touch $PIP_CACHE_DIR/wheel"));
  CHECK(exists("cache/wheel"));

  policy("extends = ['default']\nfilesystem.read = ['./cache']");
  flags.insert(flags.end(), {"-p", "python"});
  CHECK_FALSE(allows("touch $PIP_CACHE_DIR/second"));

  folder("~/.cache/pip");
  environment["PIP_CACHE_DIR"] = path("~/.cache/pip");
  flags = {"-p", "python", "--write", "~/.cache"};
  CHECK(allows("touch $PIP_CACHE_DIR/wheel"));
  CHECK_FALSE(exists("~/.cache/pip/wheel"));
}

TEST_CASE_METHOD(World, "an add-on's cache shows nothing hidden that is more than a cache") {
  write("~/.cache/pre-commit/patch1-2", kSecret);
  write("~/.cache/uv/wheel", "public");
  environment["PIP_CACHE_DIR"] = home.string() + GENERATE("/.cache", "");
  flags = {"-p", "python", "--hide", "~"};
  CHECK(allows("touch $PIP_CACHE_DIR/wheel $PRE_COMMIT_HOME/db.db"));
  CHECK_FALSE(allows("cat ~/.cache/pre-commit/patch1-2"));
  SKIP_WITHOUT_OVERLAYS();
  CHECK(allows("cat ~/.cache/uv/wheel"));
}

TEST_CASE_METHOD(World, "ccache keeps its settings in a fallback folder", "[toolchain]") {
  SKIP_UNLESS(installed("ccache"), "ccache is not installed");
  write("~/.config/ccache/ccache.conf", "max_files = 4321\n");
  flags = {"-p", "cpp"};
  CHECK(output(*this, "ccache --get-config max_files") == "4321\n");
}

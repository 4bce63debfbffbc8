// What sbx cannot look at is never taken for something that is not there.

#include <csignal>

#include "e2e/common.h"

namespace {

/// Whether a run of `script` shows the secret. It may be refused, if the message names `cause`.
bool shows_secret(const World& world, const std::string& script, const std::string& cause) {
  const Result result = world.inside("echo started; " + script);
  INFO(result.err);
  if (result.status == 125) {
    CHECK_THAT(result.err, has(cause));
  } else {
    CHECK_THAT(result.out, has("started"));
  }
  return result.out.find(kSecret) != std::string::npos;
}

}  // namespace

TEST_CASE_METHOD(World, "a folder that one run has locked hides no rule from the next") {
  write("~/a/s/token", kSecret);
  write("~/a/twin", "open");
  const std::string key = GENERATE("--hide", "--deny");
  flags = {"--write", "~/a", key, GENERATE("~/a/s/token", "~/a/*/token", "~/a/s/t*")};
  const std::string mode = GENERATE("0", "400", "100");
  CHECK(allows("chmod " + mode + " ~/a/s"));
  CHECK_FALSE(shows_secret(*this, "chmod 755 ~/a/s; cat ~/a/s/token", path("~/a/s")));
  must("chmod 755 ~/a/s");
  CHECK(allows("cat ~/a/twin"));
}

TEST_CASE_METHOD(World, "a locked folder does not hide a link whose target is denied") {
  write("~/key", kSecret);
  link("d/inner/a.pem", "~/key");
  CHECK_FALSE(allows("cat ~/key"));
  CHECK(allows("chmod 0 d"));
  CHECK_FALSE(shows_secret(*this, "cat ~/key", path("d").string() + "', which has mode 0000"));
}

TEST_CASE_METHOD(World, "a locked folder does not hide a file that may not be written") {
  write("d/lock", "old");
  flags = {"--deny-write", "./d/lock"};
  CHECK(allows("chmod 0 d"));
  CHECK(inside("chmod 755 d; echo new > d/lock").status != 0);
  must("chmod 755 d");
  CHECK(read("d/lock") == "old");
  CHECK(allows("echo new > d/other"));
}

TEST_CASE_METHOD(World, "an outer sandbox's mask on a folder does not stop an inner launch") {
  write("data/key", kSecret);
  write("twin", "open");
  flags = {"--nested", "--deny", "./data"};
  CHECK(output(*this, "sbx run -c 'cat data/key twin 2>/dev/null; true'") == "open");
}

TEST_CASE("a project in /dev/shm is scanned like any other") {
  World world("/dev/shm");
  world.write(".env", kSecret);
  world.write("sub/a.pem", kSecret);
  world.write("twin", "open");
  CHECK_FALSE(world.allows("cat .env"));
  CHECK_FALSE(world.allows("cat sub/a.pem"));
  CHECK(world.allows("cat twin"));
}

TEST_CASE_METHOD(World, "a wildcard where no scan goes is refused, in hide as in deny") {
  policy(std::string("filesystem.") + GENERATE("hide", "deny", "deny_write") + " = ['" +
         GENERATE("/sys/devices/system/c*", "/proc/sys/k*", "/dev/nul*") + "']");
  CHECK_THAT(refusal(*this), has("p.toml:1:"));
}

TEST_CASE_METHOD(World, "another user's folder is never taken for a placeholder") {
  SKIP_UNLESS(is_root(), "only root can give a folder to another user");
  write("vault/key", kSecret);
  write("twin", "open");
  must(
      "chmod 1751 vault; chmod 755 .. . ~; chmod 644 vault/key twin; cp \"$(command -v sbx)\" "
      "../sbx");
  const std::string run =
      "setpriv --reuid 65534 --regid 65534 --clear-groups ../sbx run -p /dev/null ";
  CHECK(must(run + "cat vault/key") == kSecret);
  CHECK(shell(run + "--deny ./vault cat twin vault/key").out == "open");
}

TEST_CASE_METHOD(World, "an error from the disk is never read as a missing or an empty file") {
  SKIP_UNLESS(installed("strace"), "strace is not installed");
  write("d/key", kSecret);
  const std::string failing = std::string("strace -f -o /dev/null -e inject=%%stat,openat:error=") +
                              GENERATE("EIO", "ESTALE") + " -P ";
  SECTION("a restricted path") {
    const Result result = shell(failing + path("d/key").string() + " sbx run " +
                                GENERATE("--deny", "--hide") + " ./d/key cat d/key");
    CHECK(result.status == 125);
    CHECK_THAT(result.err, has(path("d/key")));
    CHECK(result.out.empty());
  }
  SECTION("a folder that a pattern may match in") {
    const Result result = shell(failing + path("d").string() + " sbx run --deny key cat d/key");
    CHECK_THAT(result.err, has("sbx: ") && has(path("d")));
    CHECK(result.out.empty());
  }
  SECTION("the list of the host's sockets") {
    const Result result = shell(failing + "/proc/net/unix sbx run --nested echo started");
    CHECK(result.status == 125);
    CHECK_THAT(result.err, has("/proc/net/unix"));
  }
}

TEST_CASE_METHOD(World, "the timeout covers a scan that hangs, and the notice names the folder") {
  SKIP_UNLESS(is_root() && std::filesystem::exists("/dev/fuse"),
              "this takes FUSE, and root to mount it");
  SKIP_UNLESS(landlock_version() > 0, "without Landlock, bwrap looks at the folder, and waits too");
  folder("mnt");
  write("file", "open");
  // A FUSE mount whose server never answers.
  write("../arrange", "exec 7<> /dev/fuse\n" + python(R"py(
import ctypes
options = b"fd=7,rootmode=40000,user_id=0,group_id=0,allow_other"
assert ctypes.CDLL(None).mount(b"stopped", b"mnt", b"fuse", 0, options) == 0)py") +
                          R"sh(
sbx run --timeout 1500ms cat file 7>&-; echo " $?"
sbx run --timeout 20s --deny ./mnt cat file 7>&-; echo " $?")sh");
  const Result result = shell("unshare -m sh ../arrange");
  CHECK(result.out == " " + std::to_string(128 + SIGALRM) + "\nopen 0\n");
  CHECK_THAT(result.err, has("still scanning '" + path("mnt").string() + "'"));
}

TEST_CASE_METHOD(World, "a project that its mode closes is refused by that mode") {
  write(".env", kSecret);
  must(is_root() ? "chown 1 .; chmod 700 ." : "chmod 300 .");
  CHECK_THAT(refusal(*this), has(is_root() ? "0700" : "0300") && !has("*.env"));
  must("chmod 755 .");
}

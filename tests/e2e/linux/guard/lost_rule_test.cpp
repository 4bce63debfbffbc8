// A watch that cannot be kept ends the run if it was asked for, and warns if it was not.

#include <csignal>

#include "e2e/linux/guard/watched_run.h"

namespace {

/// With a sidecar either way.
struct RunThatLosesARule : WatchedRun {
  RunThatLosesARule() {
    flags = {"--forward-signals"};
    if (is_written) flags.insert(flags.end(), {"--watch", "known"});
  }

  void check_outcome(const std::string& message) {
    if (!is_written) {
      is_watched = false;
      CHECK(can("true"));
      REQUIRE(eventually(
          [&] { return !must("cat /proc/" + std::to_string(run->pid()) + "/fd/2").empty(); }));
      run->signal(SIGTERM);
    }
    const Result result = run->wait();
    CHECK(result.status != 0);
    CHECK_THAT(result.err, has(message) && has(is_written ? "the run was ended" : "warning"));
    CHECK(eventually([&] { return processes_with(root).empty(); }));
  }

  const bool is_written = GENERATE(true, false);
};

}  // namespace

TEST_CASE_METHOD(RunThatLosesARule, "the watcher's death is never silent") {
  NEEDS_STAGE_MOUNTS();
  begin();
  kill(watcher(), SIGKILL);
  check_outcome("the watcher has died");
}

TEST_CASE_METHOD(RunThatLosesARule,
                 "a link that the command could have made is reported, not followed") {
  NEEDS_STAGE_MOUNTS();
  write("lock", "old");
  write("free", "");
  flags.insert(flags.end(), {"--deny-write", "./lock"});
  begin();
  must("ln -s free new; mv new lock");
  if (!is_written) CHECK(can("echo >> free"));
  check_outcome(path("lock"));
}

TEST_CASE_METHOD(World,
                 "where sbx cannot mount, a written watch is refused, and the default one warns") {
  write(".env", kSecret);
  const std::string sbx = test_program("older-kernel") + " mount-api -- sbx run ";
  const Result refused = shell(sbx + "--watch known echo started");
  CHECK(refused.status == 125);
  CHECK_THAT(refused.err, has("filesystem.watch"));
  const Result warned = shell(
      sbx + R"sh(--forward-signals -c 'touch up; until test -e go; do sleep 0.01; done' 2> ../err &
until test -e up; do sleep 0.01; done
test -s ../err && echo too early
for i in 1 2; do cp .env new; mv new .env; done
until test -s ../err; do sleep 0.01; done; touch go; wait $!)sh");
  CHECK(warned.status == 0);
  CHECK(warned.out.empty());
  CHECK(must("grep -c 'warning.*/.env' ../err") == "1\n");
}

TEST_CASE_METHOD(World, "running out of inotify watches names the sysctl") {
  NEEDS_STAGE_MOUNTS();
  must("mkdir d{1..40}");
  // The limit is the user namespace's own.
  const Result result = shell(
      "unshare -Ur sh -c 'echo 20 > /proc/sys/user/max_inotify_watches; "
      "sbx run --watch all echo started'");
  CHECK(result.status == 125);
  CHECK(result.out.empty());
  CHECK_THAT(result.err, has("fs.inotify.max_user_watches"));
}

TEST_CASE_METHOD(WatchedRun,
                 "the watcher is confined, has no network socket, and is out of reach") {
  NEEDS_STAGE_MOUNTS();
  write(".env", kSecret);
  flags = {"--allow-host", "a.test"};
  begin();
  const std::string pid = std::to_string(watcher());
  CHECK_THAT(read("/proc/" + pid + "/status"), has("Seccomp:\t2") && has("NoNewPrivs:\t1"));
  CHECK(must("for fd in /proc/" + pid +
             R"sh(/fd/*; do readlink $fd; done | sed -n 's/socket:\[\(.*\)\]/\1/p' |
while read -r inode; do grep -q " $inode" /proc/net/unix && echo unix || echo other; done | sort -u)sh") ==
        "unix\n");
  CHECK_FALSE(can("grep -l sbx-watcher /proc/[0-9]*/comm"));
  CHECK(can("trap '' USR1; ! kill -USR1 " + pid));
  must("echo " + kSecret + " > new; mv new .env");
  CHECK_FALSE(can("cat .env"));
}

TEST_CASE_METHOD(RunThatLosesARule, "a project that is moved is reported") {
  NEEDS_STAGE_MOUNTS();
  write(".env", kSecret);
  begin();
  cwd = root;
  must("mv project moved; mkdir project");
  check_outcome("the project has been moved");
}

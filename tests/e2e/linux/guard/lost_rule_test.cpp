// A rule that cannot be put back ends the run.

#include <csignal>

#include "e2e/linux/guard/watched_run.h"

namespace {

struct RunThatLosesARule : WatchedRun {
  RunThatLosesARule() { flags = GENERATE(Words{}, Words{"--watch", "known", "--forward-signals"}); }

  void check_outcome(const std::string& message) {
    const Result result = run->wait();
    CHECK(result.status != 0);
    CHECK_THAT(result.err, has(message) && has("the run was ended"));
    CHECK(eventually([&] { return processes_with(root).empty(); }));
  }
};

}  // namespace

TEST_CASE_METHOD(RunThatLosesARule,
                 "a link that the command could have made is reported, not followed") {
  NEEDS_FULL_TIER();
  write("lock", "old");
  write("free", "");
  flags.insert(flags.end(), {"--deny-write", "./lock"});
  begin();
  must("ln -s free new; mv new lock");
  check_outcome(path("lock"));
}

TEST_CASE_METHOD(World,
                 "where sbx cannot mount, a written watch is refused, and a lapse ends the run") {
  write(".env", kSecret);
  const std::string sbx = test_program("older-kernel") + " mount-api -- sbx run ";
  const Result refused = shell(sbx + "--watch known echo started");
  CHECK(refused.status == 125);
  CHECK_THAT(refused.err, has("filesystem.watch"));
  const Result ended = shell(sbx + R"sh(-c 'touch up; sleep 100; cat .env' 2> ../err &
until test -e up; do sleep 0.01; done
touch other; sleep 0.05; test -s ../err && echo too early
cp .env new; mv new .env; wait $!)sh");
  CHECK(ended.status == 137);
  CHECK(ended.out.empty());
  CHECK_THAT(read("../err"), has("/.env") && has("the run was ended") && has("--watch none"));
}

TEST_CASE_METHOD(World, "running out of inotify watches names the sysctl") {
  NEEDS_FULL_TIER();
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
                 "the guard is confined, reads no network socket, and is out of reach") {
  NEEDS_FULL_TIER();
  write(".env", kSecret);
  flags = {"--allow-host", "a.test"};
  begin();
  const std::string pid = std::to_string(watcher());
  await_idle_watcher();
  CHECK_THAT(read("/proc/" + pid + "/status"), has("Seccomp:\t2") && has("NoNewPrivs:\t1"));
  CHECK(must("for fd in /proc/" + pid +
             R"sh(/fd/*; do readlink $fd; done | sed -n 's/socket:\[\(.*\)\]/\1/p' |
while read -r inode; do
  grep -q " $inode" /proc/net/unix /proc/)sh" +
             pid + R"sh(/net/netlink && echo local || echo other
done | sort -u)sh") == "local\n");
  CHECK_FALSE(can("grep -l sbx-guard /proc/[0-9]*/comm"));
  CHECK(can("trap '' USR1; ! kill -USR1 " + pid));
  must("echo " + kSecret + " > new; mv new .env");
  CHECK_FALSE(can("cat .env"));
}

TEST_CASE_METHOD(RunThatLosesARule, "a project that is moved is reported") {
  NEEDS_FULL_TIER();
  write(".env", kSecret);
  begin();
  cwd = root;
  must("mv project moved; mkdir project");
  check_outcome("the project has been moved");
}

// What can go wrong between the call of sbx and the start of the command.

#include <csignal>

#include "e2e/common.h"
#include "e2e/companions.h"

TEST_CASE_METHOD(World, "a proxy that cannot start a thread stops the launch") {
  policy("extends = ['default']\nfilesystem.deny_write = ['./held']\nnetwork.allow = ['a.test']");
  const Result result =
      shell("ulimit -s 4000000000; sbx run -p ../p.toml -c 'echo ran; echo > held'");
  CHECK(result.status == 125);
  CHECK(result.out.empty());
  CHECK_THAT(result.err, has("a process beside the command failed"));
  CHECK_FALSE(exists("held"));
}

TEST_CASE_METHOD(World, "a run that only the guard would end goes with the guard") {
  policy("run.die_with_parent = false\nlimits.timeout = '1h'\nfilesystem.watch = 'none'");
  Process run = start_inside("echo up; sleep 1000; : " + root.string());
  run.await("up");
  kill(companion_of(*this, run, "sbx-guard"), SIGKILL);
  CHECK(run.wait().status != 0);
  CHECK(eventually([&] { return processes_with(root).empty(); }));
}

TEST_CASE_METHOD(World, "the command does not start if its caller has gone meanwhile") {
  const bool dies = GENERATE(true, false);
  // sbx waits for its policy, which comes only once the caller has ended. The end of the run is
  // known by the end of its output, since a process shows no command line in the middle of an exec.
  must("mark=" + root.string() + R"sh(
mkfifo ../pipe ../output
(cat ../output; touch ../ended) > ../said 2>&1 &
exec 7<> ../pipe
sbx run -p ../pipe -c "touch ran; : $mark" 7>&- > ../output 2>&1 &
run=$!
(until test -e ../go; do sleep 0.01; done; cat ../text >&7) > /dev/null 2>&1 &
# The name is checked first, because until the exec the shell has the pipe open too.
until grep -q sbx /proc/$run/comm && ls -l /proc/$run/fd | grep -q '/pipe$'; do :; done
)sh");
  write("../text", std::string("filesystem.write = ['.']\nrun.die_with_parent = ") +
                       (dies ? "true" : "false"));
  write("../go", "");
  REQUIRE(eventually([&] { return exists("../ended"); }));
  CHECK(exists("ran") == !dies);
  if (dies) CHECK_THAT(read("../said"), has("the caller has ended"));
  CHECK(eventually([&] { return processes_with(root).empty(); }));
}

TEST_CASE_METHOD(World, "a launch that ends at once leaves no bwrap holding the pipe") {
  const std::string run = " -- sh -c ': " + root.string() + "' | cat";
  SECTION("by its timeout") {
    must("for time in $(seq 1 40); do sbx run --timeout ${time}ms" + run + "; done");
  }
  SECTION("for want of descriptors") {
    const Result result =
        shell("for most in $(seq 6 30); do prlimit --nofile=$most sbx run" + run + "; done");
    CHECK_THAT(result.err, has("ulimit -n") && !has("bwrap: "));
  }
  CHECK(eventually([&] { return processes_with(root).empty(); }));
}

TEST_CASE_METHOD(World, "a bwrap that is too old is refused by its version") {
  write_program("../ancient", "#!/bin/sh\necho bubblewrap 0.4.1\n");
  flags = {"--bwrap", "../ancient"};
  CHECK_THAT(refusal(*this), has("bubblewrap 0.4.1") && has("0.6"));
}

TEST_CASE_METHOD(World, "a large restricted file on stdin is passed on, and not held in memory") {
  must("truncate -s 100M lock; echo end >> lock");
  const Result result = shell(
      "sbx run --deny-write lock -c 'test -p /dev/stdin && wc -c; echo new > /proc/self/fd/0' < "
      "lock");
  CHECK(result.out == "104857604\n");
  CHECK(must("tail -c 4 lock") == "end\n");
  CHECK(must("sbx run --deny-write lock -c 'head -c 1 | wc -c; : " + root.string() + "' < lock") ==
        "1\n");
  CHECK(eventually([&] { return processes_with(root).empty(); }));
}

TEST_CASE_METHOD(World, "exceptions to a denied root may name links") {
  write("~/key", kSecret);
  write("twin", "open");
  policy("filesystem.deny = ['/', '!/usr', '!/bin', '!/lib', '!/lib64', '!.']");
  CHECK(allows("cat twin"));
  CHECK_FALSE(allows("cat ~/key"));
}

TEST_CASE_METHOD(World, "a folder that one run holds stays for another that was to create it") {
  Process holder = start(
      {"run", "--deny-write", "./out", "-c", "echo up; until test -e go; do sleep 0.01; done"});
  holder.await("up");
  policy("filesystem.write = [{ path = 'out', create = true }]");
  Process maker =
      start_inside("echo up; until test -e go-on; do sleep 0.01; done; echo kept > out/file");
  maker.await("up");
  write("go", "");
  CHECK(holder.wait().status == 0);
  write("go-on", "");
  CHECK(maker.wait().status == 0);
  CHECK(read("out/file") == "kept\n");
  CHECK(must("stat -c %a out") == must("mkdir twin; stat -c %a twin"));
}

TEST_CASE_METHOD(World, "more masks than the kernel takes are refused by the name of its limit",
                 "[stress]") {
  SKIP_UNLESS(guard_can_mount(), "only the guard places so many, with Landlock");
  constexpr int kMountsEach = 3;  // The mask, and a pin for each of two folders.
  const int limit = std::stoi(must("cat /proc/sys/fs/mount-max"));
  SKIP_UNLESS(limit < 50'000 * kMountsEach, "fs.mount-max is above what sbx would place");
  must(python("import os\nfor i in range(" + std::to_string(limit / kMountsEach + 1) + R"py():
    os.makedirs(f'{i}/d'); os.mknod(f'{i}/d/k.pem'))py"));
  flags = {"--watch", "none"};  // To watch so many could meet another limit first.
  CHECK_THAT(refusal(*this), has("fs.mount-max"));
  cwd = path("0");
  CHECK(allows("true"));
}

TEST_CASE_METHOD(World, "more folders than the guard can keep open are refused with the fix") {
  SKIP_UNLESS(guard_can_mount(), "needs the full tier");
  must("for i in {1..150}; do mkdir $i; echo key > $i/k.pem; done");
  const Result refused = shell("ulimit -n 100; sbx run echo ran");
  CHECK(refused.status == 125);
  CHECK_THAT(refused.err, has("ulimit -Hn"));
  CHECK(must("ulimit -Sn 100; sbx run echo ran") == "ran\n");
}

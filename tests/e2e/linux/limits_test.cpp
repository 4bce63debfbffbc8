#include <csignal>

#include "e2e/common.h"

TEST_CASE_METHOD(World, "timeout ends the sandbox with SIGALRM") {
  policy(GENERATE("", "run.die_with_parent = false"));
  flags.insert(flags.end(), {"--timeout", "300ms"});
  const Result result = inside("trap '' ALRM TERM; sleep 1000; : " + root.string());
  CHECK(result.signalled);
  CHECK(result.status == 128 + SIGALRM);
  CHECK(eventually([&] { return processes_with(root).empty(); }));
  flags.back() = "10m";
  CHECK(allows("true"));
}

TEST_CASE_METHOD(World, "each limit stops what is over it, and allows what is under") {
  const auto [limit, under, over] = GENERATE(table<std::string, std::string, std::string>({
      {"cpu = 1", "true", "trap '' XCPU; while :; do :; done"},
      {"memory = '100MiB'", python("bytearray(20 << 20)"), python("bytearray(200 << 20)")},
      {"file_size = '1MiB'", "head -c 900K /dev/zero > /tmp/f", "head -c 2M /dev/zero > /tmp/f"},
      {"open_files = 20", python("[open('/dev/null') for _ in range(10)]"),
       python("[open('/dev/null') for _ in range(30)]")},
  }));
  policy("[limits]\n" + limit);
  CHECK(allows(under));
  CHECK_FALSE(allows(
      "ulimit -t unlimited; ulimit -d unlimited; ulimit -f unlimited; ulimit -n 99; " + over));
}

TEST_CASE_METHOD(World, "tmp_size bounds each private folder") {
  folder("~/s");
  policy("limits.tmp_size = '1MiB'\nfilesystem.scratch = ['~/s']");
  for (const std::string folder : {"/tmp", "/dev/shm", "~/s"}) {
    CHECK(allows("head -c 900K /dev/zero > " + folder + "/f"));
    CHECK_FALSE(allows("head -c 2M /dev/zero > " + folder + "/f"));
  }
  write_program("../old-bwrap", "#!/bin/sh\necho ran\n");
  flags.insert(flags.end(), {"--bwrap", "../old-bwrap"});
  CHECK_THAT(refusal(*this), has("bubblewrap 0.7"));
}

TEST_CASE_METHOD(World, "processes binds an ordinary user, and is an error for root") {
  policy("limits.processes = 10");
  if (is_root()) {
    CHECK_THAT(refusal(*this), has("does not bind root"));
    return;
  }
  CHECK(allows("for i in 1 2 3; do sleep 100 & done"));
  CHECK_FALSE(allows("for i in $(seq 20); do sleep 100 & done"));
}

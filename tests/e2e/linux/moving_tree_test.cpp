// Launches beside a host that keeps changing the tree.

#include "e2e/common.h"

namespace {

struct Launches {
  int refused = 0;
  int leaked = 0;
};

/// Each launch tries for a while to read any of the denied files.
Launches launch_beside(World& world, const std::string& loop, int count) {
  const Process churn(
      {"/usr/bin/python3", "-uc", "import os, shutil\nprint('up')\nwhile True:" + loop},
      world.environment, world.project);
  churn.await("up");
  Launches launches;
  for (int i = 0; i < count; ++i) {
    const Result result = world.inside(
        "cat twin; for i in 1 2 3; do cat x/d/k.pem y/d/k.pem x/e/k.pem 2>/dev/null; done; true");
    launches.leaked += result.out.find(kSecret) != std::string::npos ? 1 : 0;
    if (result.status == 0 && result.out.starts_with("open")) continue;
    UNSCOPED_INFO(result.err);
    ++launches.refused;
  }
  return launches;
}

constexpr const char* kMakeRenameRemove = R"py(
  os.makedirs('b/c'); open('b/c/t.pem', 'w').close()
  os.rename('x/d', 'x/e'); os.rename('b', 'z'); os.rename('x/e', 'y/d')
  shutil.rmtree('z'); os.rename('y/d', 'x/d'))py";

}  // namespace

TEST_CASE_METHOD(World, "launches start, and leak nothing, while folders come, move and go",
                 "[stress]") {
  SKIP_UNLESS(guard_can_mount(), "only the guard can follow a moving tree");
  write("x/d/k.pem", kSecret);
  write("twin", "open");
  folder("y");
  const char* wanted = std::getenv("SBX_LAUNCHES");
  const int count = wanted != nullptr ? std::stoi(wanted) : 200;
  const Launches launches = launch_beside(*this, kMakeRenameRemove, count);
  CHECK(launches.leaked == 0);
  CHECK(launches.refused <= count / 100);
}

TEST_CASE_METHOD(World, "a folder that is renamed between the plan and the mounts keeps its mask") {
  write("a/deep/k.pem", kSecret);
  write("a/twin", "open");
  // The script renames at the worst moment.
  write_program("../rename",
                "#!/bin/bash\n[ $1 = --help ] || /bin/mv a b\nexec /usr/bin/bwrap \"$@\"\n");
  flags = {"--bwrap", "../rename"};
  const Result result = inside("cat b/twin b/deep/k.pem; mv b/deep b/other || echo ' pinned'");
  CHECK_THAT(result.out, !has(kSecret));
  if (guard_can_mount()) {
    CHECK(result.out == "open pinned\n");
  } else {
    CHECK(result.status != 0);
    CHECK(result.out.empty());
  }
}

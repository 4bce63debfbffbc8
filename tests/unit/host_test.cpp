// Hosts that the tests cannot run on, as decisions.

#include "linux/bwrap/arguments.h"
#include "support/catch.h"
#include "unit/planned.h"

using namespace sbx;

namespace {

struct Launch : World {
  Launch() { write("a/.env", kSecret); }

  std::string command_line(const std::string& more = "") {
    bwrap::Translator backend;
    const Plan plan = planned(*this, "extends = ['default']\n" + more, System::kLinux, backend);
    return bwrap::describe_launch(plan, host, bwrap::set_up(plan, host, Purpose::kRun, {}));
  }

  bwrap::Host host;
};

}  // namespace

TEST_CASE_METHOD(Launch, "the guard places the masks, with or without Landlock, if it may mount") {
  // Only bwrap's arguments go on to another line.
  const std::string by_bwrap = path("a/.env").string() + " \\\n";
  host.landlock = GENERATE(0, 4, 9);
  host.landlock_has_scopes = host.landlock >= 6;
  const std::string more = GENERATE("", "run.nested = true");
  CHECK_THAT(command_line(more), has("#   mask " + path("a/.env").string()) && !has(by_bwrap));
  host.tier = bwrap::Tier::kReduced;
  CHECK_THAT(command_line(more), has(by_bwrap) && !has("#   mask"));
}

TEST_CASE_METHOD(Launch, "PID 1 gets the command's filter, and no folder or descriptor") {
  CHECK_THAT(command_line(), has("--seccomp") && has("--chdir /") && !has("--sync-fd"));
}

TEST_CASE_METHOD(Launch, "bubblewrap 0.6 is given no option that it lacks") {
  host.bind_fd = host.overlay = host.tmpfs_size = false;
  CHECK_THAT(command_line(),
             has("--bind " + project.string()) && !has("-fd") && !has("--disable-userns"));
  CHECK_THROWS_WITH(command_line("limits.tmp_size = '1G'"), has("0.7"));
}

TEST_CASE_METHOD(Launch, "without scopes, a command with no terminal gets its own session") {
  host.terminal = false;
  CHECK_THAT(command_line(), !has("--new-session"));
  host.landlock = GENERATE(5, 6);  // Some kernels report 6, and lack its scopes.
  host.landlock_has_scopes = false;
  CHECK_THAT(command_line(), has("--new-session"));
  host.terminal = true;
  CHECK_THAT(command_line(), !has("--new-session"));
}

// The macOS launch and sidecar, on whatever system this is, with a fake sandbox-exec.

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/loopback.h"
#include "support/catch.h"
#include "support/eventually.h"
#include "unit/fake_mac.h"

using namespace sbx;

TEST_CASE_METHOD(FakeMac, "the launch passes the profile, arguments, environment and limits") {
  environment.insert({{"A_TOKEN", kSecret}, {"DYLD_TEST", "kept"}});
  const auto [pid, status] =
      launch("extends = ['default']\nlimits.open_files = 77\nenv.set = { A = 'b' }",
             {"sh", "-c",
              "printf '[%s]' $$ \"$A$A_TOKEN\" $DYLD_TEST $(ulimit -n) \"$TMPDIR\" \"$@\"; exit 3",
              "sh", "a b", ""});
  const std::string temp = path("../temp/sbx/" + std::to_string(pid));
  CHECK(WEXITSTATUS(status) == 3);
  CHECK(read("../out") == "[" + std::to_string(pid) + "][b][kept][77][" + temp + "/][a b][]");
  CHECK(read("../options") == "-p --\n");
  CHECK_THAT(read("../profile"), has("(deny default)") && has("(subpath \"" + temp + "\")"));
}

TEST_CASE_METHOD(FakeMac, "zsh and the JVM are told where they can write and connect") {
  const pid_t pid =
      launch("network.allow = ['ok.test']", {"sh", "-c", "echo $TMPPREFIX $JAVA_TOOL_OPTIONS"})
          .first;
  CHECK_THAT(read("../out"),
             has(path("../temp/sbx/" + std::to_string(pid) + "/zsh").string() + " ") &&
                 has("-Djava.net.preferIPv4Stack=true"));
}

TEST_CASE_METHOD(FakeMac, "a launch sweeps the temp folders of runs that have ended") {
  const std::string ended =
      "../temp/sbx/" + std::to_string(launch("", {"sh", "-c", "ln -s ~ $TMPDIR/home"}).first);
  const std::string live = "../temp/sbx/" + std::to_string(getpid());
  write(live + "/file", "");
  write("~/file", "");
  CHECK(exists(ended + "/home"));
  launch("", {"true"});
  CHECK_FALSE(exists(ended));
  CHECK(exists(live + "/file"));
  CHECK(exists("~/file"));
}

TEST_CASE_METHOD(FakeMac, "the sidecar enforces the timeout, even on a command that ignores it") {
  CHECK(WTERMSIG(launch("limits.timeout = '200ms'", {"sleep", "1000"}).second) == SIGALRM);
  CHECK(WTERMSIG(
            launch("limits.timeout = 2", {"sh", "-c", "trap '' ALRM; exec sleep 1000"}).second) ==
        SIGKILL);
  CHECK(launch("limits.timeout = '1h'", {"true"}).second == 0);
}

TEST_CASE_METHOD(FakeMac, "the proxy wants the run's secret, and ends with the command") {
  SKIP_UNLESS(installed("curl"), "curl is not installed");
  const std::string ask = "curl -s -o /dev/null -w '%{http_code} ' http://refused.test/";
  launch("network.allow = ['ok.test']",
         {"sh", "-c",
          "echo ${http_proxy##*:} > ../port; " + ask + "; " + ask + " -x ${http_proxy#*@}"});
  CHECK(read("../out") == "403 407 ");
  const auto port = static_cast<std::uint16_t>(std::stoi(read("../port")));
  CHECK_THAT(read("../profile"), has("(remote tcp \"localhost:" + std::to_string(port) + "\")"));
  CHECK(eventually([&] {
    try {
      return static_cast<bool>(listen_on_loopback(port));
    } catch (const Error&) {
      return false;
    }
  }));
}

#include <csignal>

#include "e2e/terminal.h"

TEST_CASE_METHOD(Terminal, "Ctrl-C reaches the command once, and its status comes back") {
  const std::string code = R"(
import signal, sys, time
seen = []
signal.signal(signal.SIGINT, lambda *_: seen.append(1))
print("READY")
while not seen:
    time.sleep(0.01)
input("GO ON")
sys.exit(40 + len(seen))
)";
  type(run(GENERATE("", "run.forward_signals = true"), code) + "; echo status=$?.\n");
  expect("READY");
  type("\x03");
  expect("GO ON");
  type("\n");
  expect("status=41.");
}

TEST_CASE_METHOD(Terminal, "Ctrl-C stops a shell loop") {
  type("sbx run -c 'while :; do sh -c \"echo RE\"\"ADY; exec sleep 100\"; done'\n");
  expect("READY");
  type("\x03");
  expect("outer> ");
  type("echo status=$?.\n");
  expect("status=130.");
}

TEST_CASE_METHOD(Terminal, "Ctrl-Z, fg, a resize and a prompt on /dev/tty work") {
  const std::string code = R"(
import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGWINCH])
print("READY")
signal.sigwait([signal.SIGWINCH])
print("SIZE", os.get_terminal_size()[0])
print("GOT", open("/dev/tty").readline())
)";
  type(run(GENERATE("", "run.die_with_parent = false"), code) + " < /dev/null\n");
  expect("READY");
  type("\x1a");
  expect("Stopped");
  type("fg\n");
  expect("main.py");
  // Until bash has handed the terminal back, a resize would be its own.
  REQUIRE(eventually([&] { return job_is_in_front(); }));
  resize(10, 77);
  expect("SIZE 77");
  type("answer\n");
  expect("GOT answer");
  expect("outer> ");
}

TEST_CASE_METHOD(Terminal, "an interactive shell inside has job control") {
  type(std::string("sbx run --env 'PS1=inner''> ' ") +
       GENERATE("bash --norc --noediting\n", "sh\n"));
  CHECK_THAT(expect("inner> "), !has("job control"));
  const std::string job = "sh -c 'echo RE''ADY; exec sleep 100'\n";
  type(job);
  expect("READY");
  type("\x1a");
  expect("Stopped");
  type(job);
  expect("READY");
  type("\x03");
  expect("inner> ");
  type("bg; exit 7\n");
  expect("outer> ");
  type("echo status=$?.\n");
  expect("status=7.");
}

TEST_CASE_METHOD(Terminal, "the command cannot type into the terminal") {
  // The kernel ignores the high half of the request, so the filter must too.
  const std::string code = R"(
import ctypes, termios
libc = ctypes.CDLL(None, use_errno=True)
for request in (termios.TIOCSTI, termios.TIOCSTI | 1 << 32, termios.TIOCLINUX, termios.TIOCGWINSZ):
    failed = libc.ioctl(0, ctypes.c_ulong(request), ctypes.create_string_buffer(b"#", 64))
    print("E%d" % (failed and ctypes.get_errno()), end="")
)";
  type(run("", code) + "\n");
  expect("E1E1E1E0");
}

TEST_CASE_METHOD(Terminal, "colour is for terminals, unless NO_COLOR is set") {
  type("sbx explain; echo NE''XT; NO_COLOR=1 sbx explain\n");
  CHECK_THAT(expect("NEXT"), has("\x1b["));
  CHECK_THAT(expect("Sidecar"), !has("\x1b["));
  CHECK_THAT(sbx({"explain"}).out, has("Sidecar") && !has("\x1b["));
}

TEST_CASE_METHOD(World, "no process outlives the sandbox") {
  policy(GENERATE("", "run.die_with_parent = false", "network.allow = ['a.test']"));
  const std::string background = "setsid sh -c 'echo up; sleep 100; : " + root.string() + "' & ";
  Process run = start_inside(background + "until test -e go; do sleep 0.01; done");
  run.await("up");
  CHECK(processes_with(root).size() >= 3);
  SECTION("when the command exits") { write("go", ""); }
  SECTION("on SIGKILL") { run.signal(SIGKILL); }
  SECTION("on SIGTERM") { run.signal(SIGTERM); }
  SECTION("on SIGINT, with no terminal") { run.signal(SIGINT); }
  run.wait();
  CHECK(eventually([&] { return processes_with(root).empty(); }));
}

TEST_CASE_METHOD(World, "forward_signals lets the command's trap run") {
  policy("run.forward_signals = true");
  Process run = start_inside(
      "trap 'echo trapped; exit 9' TERM HUP INT USR1 USR2; echo up; while :; do sleep 0.01; done");
  run.await("up");
  run.signal(GENERATE(SIGTERM, SIGHUP, SIGINT, SIGUSR1, SIGUSR2));
  const Result result = run.wait();
  CHECK(result.out == "up\ntrapped\n");
  CHECK(result.status == 9);
}

TEST_CASE_METHOD(World, "die_with_parent says whether the sandbox outlives its caller") {
  const bool dies = GENERATE(true, false);
  policy(std::string("filesystem.write = ['.']\nrun.die_with_parent = ") +
         (dies ? "true" : "false"));
  must("mark=" + root.string() + R"(
sbx run -p ../p.toml -c "touch up; until test -e go; do sleep 0.01; done; touch done; : $mark" &
until test -e up; do sleep 0.01; done
)");
  if (!dies) write("go", "");
  CHECK(eventually([&] { return processes_with(root).empty(); }));
  CHECK(exists("done") == !dies);
}

TEST_CASE_METHOD(World, "the caller's signal settings reach the command") {
  const std::string caller = python(R"(
import os, signal, sys
for number in (signal.SIGCHLD, signal.SIGINT):
    signal.signal(number, signal.SIG_IGN)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
os.execvp(sys.argv[1], sys.argv[1:])
)");
  const std::string show = " grep -E 'SigIgn|SigBlk' /proc/self/status";
  CHECK(must(caller + " sbx run --timeout 1m" + show) == must(caller + show));
  CHECK(must("sbx run" + show) == must(show));
}

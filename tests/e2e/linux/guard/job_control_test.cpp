#include "e2e/terminal.h"

TEST_CASE_METHOD(Terminal, "a program that stops its own process group gives the prompt back") {
  // As vim and coding agents do, which read Ctrl-Z themselves.
  type(run(GENERATE("", "run.die_with_parent = false"), R"py(import os, signal
input('READY')
os.kill(0, signal.SIGTSTP)
print('GOT', input('RESUMED')))py") +
       "\n");
  expect("READY");
  type("\n");
  expect("Stopped");
  type("echo PRO''MPT; fg\n");
  expect("PROMPT");
  expect("RESUMED");
  type("answer\n");
  expect("GOT answer");
}

TEST_CASE_METHOD(Terminal, "a program that stops its own process group may end a pipeline") {
  type("echo piped | sbx run -c 'kill -TSTP 0; tr a-z A-Z'\n");
  expect("Stopped");
  type("fg\n");
  expect("PIPED");
}

TEST_CASE_METHOD(Terminal, "on a terminal, kill 0 does not reach a script that called sbx") {
  SKIP_UNLESS(landlock_version() >= 6, "this takes Landlock's scopes");
  write("caller", R"sh(trap 'echo reached' USR1
true | sbx run -c 'trap "echo inside" USR1; kill -USR1 0'
echo after)sh");
  type("bash caller\n");
  CHECK_THAT(expect("after"), has("inside") && !has("reached"));
}

TEST_CASE_METHOD(Terminal, "with a sidecar, Ctrl-C stops a bash loop around sbx") {
  policy(GENERATE("run.die_with_parent = false", "run.forward_signals = true",
                  "network.allow = ['a.test']"));
  write("loop", "for i in 1 2; do sbx run -p ../p.toml -c \"echo ROUND$i; exec sleep 100\"; done");
  type("bash loop\n");
  expect("ROUND1");
  type("\x03");
  CHECK_THAT(expect("outer> "), !has("ROUND2"));
  type("echo status=$?.\n");
  expect("status=130.");
}

TEST_CASE_METHOD(Terminal, "Ctrl-C stops a bash loop even if bwrap takes the signal late") {
  write("loop", R"sh(for i in 1 2; do
  sh -c 'echo "PID $$."; exec "$@"' sh sbx run -c "echo {} > .mcp.json; echo ROUND$i; exec sleep 100"
done)sh");
  type("bash loop\n");
  expect("PID ");
  const pid_t monitor = std::stoi(expect("."));
  expect("ROUND1");
  // As on a busy machine, the monitor does not run until the guard has ended the run.
  REQUIRE(kill(monitor, SIGSTOP) == 0);
  usleep(100'000);
  type("\x03");
  expect(".mcp.json.quarantined");
  usleep(100'000);
  REQUIRE(kill(monitor, SIGCONT) == 0);
  CHECK_THAT(expect("outer> "), !has("ROUND2"));
}

TEST_CASE_METHOD(Terminal, "a bash loop goes on if the command survives Ctrl-C") {
  policy("run.die_with_parent = false");
  write("loop", R"sh(for i in 1 2; do
  sbx run -p ../p.toml -c "trap 'exit 3' INT; echo ROUND$i; while :; do sleep 0.01; done"; echo "status $?."
done)sh");
  type("bash loop\n");
  for (const char* round : {"ROUND1", "ROUND2"}) {
    expect(round);
    type("\x03");
    expect("status 3.");
  }
}

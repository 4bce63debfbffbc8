// How a run ends: by itself, at Ctrl-C, and when one of its processes is killed.

#include <csignal>

#include "e2e/companions.h"
#include "e2e/terminal.h"

namespace {

/// As pre-commit does: the command exits at Ctrl-C, and its child takes a while to put files back.
std::string script_that_cleans_up_in(const std::string& seconds) {
  return R"py(import os, signal, time
signal.signal(signal.SIGINT, signal.SIG_DFL)
if os.fork() == 0:
    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        print('READY', flush=True)
        time.sleep(100)
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        print('CLEANING', flush=True)
        time.sleep()py" +
         seconds + R"py()
        open('restored', 'w').close()
    os._exit(0)
time.sleep(100))py";
}

std::string with_or_without_ptrace() {
  return GENERATE(true, false) ? "" : test_program("older-kernel") + " ptrace -- ";
}

}  // namespace

TEST_CASE_METHOD(Terminal, "after Ctrl-C, the command's child finishes cleaning up", "[guest]") {
  write("main.py", script_that_cleans_up_in("0.5"));
  type(with_or_without_ptrace() + "sbx run python3 main.py\n");
  expect("READY");
  type("\x03");
  expect("outer> ");
  CHECK(exists("restored"));
  type("echo status=$?.\n");
  expect("status=130.");
}

TEST_CASE_METHOD(Terminal, "a second Ctrl-C ends the cleaning up at once") {
  // It would be done before the time for cleaning up is over.
  write("main.py", script_that_cleans_up_in("4"));
  type(with_or_without_ptrace() + "sbx run python3 main.py\n");
  expect("READY");
  type("\x03");
  expect("CLEANING");
  REQUIRE(eventually([&] {
    type("\x03");
    return !job_is_in_front();
  }));
  CHECK_FALSE(exists("restored"));
}

TEST_CASE_METHOD(Terminal, "a command that fails is told which hosts were refused") {
  const std::string run = "sbx run --allow-host a.test -c 'curl -s http://b.test/ >/dev/null; ";
  type(with_or_without_ptrace() + run + "sleep 100 & exit 3'; echo status=$?.\n");
  CHECK_THAT(expect("status=3."), has("refused 'b.test:80'"));
  type(run + "true'; echo status=$?.\n");
  CHECK_THAT(expect("status=0."), !has("refused"));
  CHECK(shell(run + "exit 3'").err.empty());
}

TEST_CASE_METHOD(World, "the run is over before the caller's wait returns, with no ptrace") {
  const Result result = shell("mark=" + root.string() + R"sh(
for i in 1 2 3 4 5 6 7 8 9 10; do
  )sh" + test_program("older-kernel") +
                              R"sh( ptrace -- sbx run --deny-write ./held --deny-write ./a/b.json \
    -c "sh -c 'while :; do echo >> log; done' & until test -s log; do :; done; exit 7"
  echo $?; rm log; ls -A
done; sleep 0.1; ls -A)sh");
  CHECK(result.out == repeated("7\n", 10));
  CHECK(result.err.empty());
}

TEST_CASE_METHOD(World, "a built-in's forward_signals yields where ptrace cannot be had") {
  const std::string sbx = "strace -f -o /dev/null sbx run ";
  const Result agent = shell(sbx + "-p claude echo ran");
  CHECK(agent.status == 0);
  CHECK(agent.out == "ran\n");
  CHECK_THAT(agent.err, has("warning") && has("ptrace"));
  const Result written = shell(sbx + "--forward-signals echo ran");
  CHECK(written.status == 125);
  CHECK(written.out.empty());
  CHECK_THAT(written.err, has("ptrace"));
}

TEST_CASE_METHOD(World, "if the guard is killed, the run ends", "[guest]") {
  policy(GENERATE("", "run.die_with_parent = false", "network.allow = ['a.test']"));
  Process run = start_inside("setsid sh -c 'echo up; sleep 1000; : " + root.string() + "' & wait");
  run.await("up");
  const int signal = GENERATE(SIGKILL, SIGTERM);
  kill(companion_of(*this, run, "sbx-guard"), signal);
  const Result result = run.wait();
  CHECK(result.status != 0);
  if (signal == SIGTERM) CHECK_THAT(result.err, has("the run was ended"));
  CHECK(eventually([&] { return processes_with(root).empty(); }));
}

TEST_CASE_METHOD(World, "if the caller's PID or its group is killed, nothing is left behind") {
  const std::string target = GENERATE("$run", "-- -$run");
  const std::string wait = GENERATE("until test -e up; do sleep 0.01; done", "sleep 0.00$i");
  must("mark=" + root.string() + R"sh(; set -m
for i in 1 2 3 4 5 6 7 8 9; do
  sbx run --allow-host a.test --deny-write ./held -c "touch up; sleep 1000; : $mark" & run=$!
  )sh" +
       wait + "; kill -KILL " + target + "; wait $run || true; rm -f up\ndone");
  CHECK(eventually([&] { return processes_with(root).empty(); }));
  CHECK_FALSE(exists("held"));
  CHECK(must("ls -A ~/.local/state/sbx/runs || true").empty());
}

TEST_CASE_METHOD(World, "nothing of sbx's is the command's parent, and unwatched none remains") {
  const bool is_watched = GENERATE(true, false);
  if (!is_watched) flags = {"--watch", "none"};
  Process run = start_inside("echo up; sleep 1000");
  run.await("up");
  const std::string tree =
      "tree() { cat /proc/$1/comm; for child in $(cat /proc/$1/task/*/children); do tree $child; "
      "done; }; tree " +
      std::to_string(run.pid()) + " | grep -v 'sh$\\|sleep' | xargs";
  CHECK(eventually([&] {
    return shell(tree).out == (is_watched ? "bwrap sbx-guard bwrap\n" : "bwrap bwrap\n");
  }));
}

TEST_CASE_METHOD(World, "all that the command sent reaches a slow server") {
  write("server.py", R"py(import socket, time
listener = socket.create_server(('127.0.0.1', 0))
listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
print(listener.getsockname()[1], file=open('port', 'w'))
print('up', flush=True)
client, _ = listener.accept()
size = 0
while block := client.recv(100_000):
    size += len(block)
    time.sleep(len(block) / 1_500_000)
print(size))py");
  Process server({"/usr/bin/python3", "server.py"}, environment, project);
  server.await("up");
  const std::string port = must("printf $(cat port)");
  flags = {"--connect", port};
  CHECK(allows(python("import socket; socket.create_connection(('127.0.0.1', " + port +
                      ")).sendall(bytes(6_000_000))")));
  CHECK(server.wait().out == "up\n6000000\n");
}

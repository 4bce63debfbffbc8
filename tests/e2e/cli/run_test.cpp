#include "e2e/common.h"

TEST_CASE_METHOD(World, "a C project builds and tests, with its secrets unreadable", "[portable]") {
  write("main.c", "#include <stdio.h>\nint main(void) { return puts(\"tested\") < 0; }\n");
  write("Makefile", R"(test: main
	@./main
	@! cat .env
	@! touch ../outside
)");
  write(".env", kSecret);
  policy("[filesystem]\nwrite = ['.']\ndeny = ['.env']");
  const Result result = sbx({"run", "--policy", flags[1], "--", "make", "-s", "test"});
  CHECK(result.status == 0);
  CHECK(result.out == "tested\n");
  CHECK(exists("main"));
}

TEST_CASE_METHOD(World, "arguments, streams and status pass through untouched", "[portable]") {
  const Result result = sbx({"run", "printf", "[%s]", "a b", "", "-c", "--policy", "--", "\"q\""});
  CHECK(result.out == "[a b][][-c][--policy][--][\"q\"]");
  CHECK(result.err.empty());
  CHECK(must("sbx run -- sh -c 'echo $#' sh $(seq 20000)") == "20000\n");
  CHECK(must("echo in | sbx run cat") == "in\n");
  CHECK(must("sbx run -c 'echo out > /dev/stdout' > ../log; cat ../log") == "out\n");
  CHECK(must("sbx run echo closed <&-") == "closed\n");
  CHECK(must("ln -s project ../alias; cd ../alias; sbx run -c pwd") ==
        path("../alias").string() + "\n");
  CHECK(inside("exit 42").status == 42);
  CHECK(inside("kill -TERM $$").status == 143);
}

TEST_CASE_METHOD(World, "a command that cannot start gives 126 or 127, and the cause",
                 "[portable]") {
  CHECK(sbx({"run", "no-such-program"}).status == 127);
  write("text", "");
  CHECK(sbx({"run", "./text"}).status == 126);
  CHECK(sbx({"run", "/"}).status == 126);

  write_program("~/.local/bin/tool", "#!/bin/sh\necho ran\n");
  environment["PATH"] += ":" + path("~/.local/bin").string();
  CHECK(sbx({"run", "tool"}).out == "ran\n");
  const Result hidden = sbx({"run", "--hide", "~", "tool"});
  CHECK(hidden.status == 127);
  CHECK_THAT(hidden.err,
             has("filesystem.hide \"~\"") && has("read = [\"" + path("~/.local/bin").string()));
  CHECK(sbx({"run", "--deny", "~/.local", "tool"}).status == 126);
}

TEST_CASE_METHOD(World, "a script's missing interpreter is 127, and a script with no #! runs") {
  write_program("broken", "#!/no/such/shell\n");
  CHECK(sbx({"run", "./broken"}).status == 127);
  write_program("bare", "echo $1\n");
  CHECK(sbx({"run", "./bare", "ran"}).out == "ran\n");
}

TEST_CASE_METHOD(World, "wrong usage is 125 for run and 2 elsewhere", "[portable]") {
  CHECK(sbx({"run"}).status == 125);
  const Result typo = sbx({"run", "--polcy", "x", "true"});
  CHECK(typo.status == 125);
  CHECK_THAT(typo.err, has("did you mean --policy"));
  CHECK_THAT(sbx({"run", "--allow", "a.test", "true"}).err, has("did you mean --allow-host"));
  CHECK(sbx({"run", "--deny", "", "true"}).status == 125);
  CHECK(sbx({"run", "--net", "none", "--net", "host", "true"}).status == 125);
  CHECK(sbx({"run", "--target", "macos", "true"}).status == 125);
  CHECK(sbx({"check", "--polcy", "x"}).status == 2);
  CHECK(sbx({"check", "stray"}).status == 2);
  CHECK(sbx({"rnu"}).status == 2);
  CHECK(sbx({}).status == 2);
  CHECK(sbx({"--version"}).out.starts_with("sbx 0."));
  for (const std::string name :
       {"run", "trace", "check", "explain", "doctor", "init", "import", "wrap", "list"}) {
    CHECK(sbx({name, "--help"}).out.starts_with("Usage: sbx " + name));
    CHECK_THAT(sbx({"--help"}).out, has("\n  " + name + " "));
  }
}

TEST_CASE_METHOD(World, "the last layer that matches a variable decides", "[portable]") {
  environment.insert({{"A_TOKEN", "a"}, {"B_TOKEN", "b"}, {"C_TOKEN", "c"}, {"PLAIN", "p"}});
  const std::string show = "echo $A_TOKEN,$B_TOKEN,$C_TOKEN,$PLAIN,$LC_ALL";
  CHECK(output(*this, show) == ",,,p,C\n");
  policy("[env]\nset = { C_TOKEN = 1 }\nkeep = ['[BC]_TOKEN']\nunset = ['*_TOKEN']");
  CHECK(output(*this, show) == ",b,1,p,C\n");
  flags.insert(flags.end(), {"--env", "A_TOKEN", "--env", "PLAIN=x=y"});
  CHECK(output(*this, show) == "a,b,1,x=y,C\n");
  write("later.toml", "env.unset = ['C_*']\nenv.inherit = false");
  flags = {flags[0], flags[1], "-p", "later.toml"};
  CHECK(output(*this, show) == ",b,,,C\n");
}

TEST_CASE_METHOD(World, "temp files work whatever TMPDIR was", "[portable]") {
  folder("~/tmp");
  environment["TMPDIR"] = Words{path("~/tmp"), "/tmp/not-here"}[GENERATE(0, 1)];
  CHECK(allows("touch \"$(mktemp -d)/file\""));
  flags = {"--hide", "~"};
  CHECK(allows("touch \"$(mktemp -d)/file\""));
}

TEST_CASE_METHOD(World, "pipes are inherited", "[portable]") {
  CHECK(shell("sbx run -- diff <(echo a) <(echo b)").out == "1c1\n< a\n---\n> b\n");
  write("Makefile", "all:\n\t+@sbx run -- make -s -f inner\n");
  // Each job waits for the other, so this ends only if the jobserver lets both run.
  write("inner", R"(all: a b
a:
	touch A; until test -e B; do sleep 0.01; done
b:
	touch B; until test -e A; do sleep 0.01; done
)");
  const Result result = shell("make -s -j4");
  CHECK(result.status == 0);
  CHECK(result.err.empty());
}

TEST_CASE_METHOD(World, "a dry run prints what the backend would get", "[portable]") {
  write(".env", kSecret);
  policy("[filesystem]\nwrite = ['.']\ndeny = ['.env', './held']\n[env]\nset = { A = '" + kSecret +
         "' }");
  const Result linux_run =
      sbx({"run", "--dry-run", "--target", "linux", flags[0], flags[1], "touch", "ran"});
  CHECK_THAT(linux_run.out, has("bwrap") && has("--unshare-net") && has(path(".env")) &&
                                has("touch ran") && !has(kSecret));
  const Result mac_run =
      sbx({"run", "--dry-run", "--target", "macos", flags[0], flags[1], "touch", "ran"});
  CHECK(mac_run.out.starts_with("(version 1)\n(deny default)"));
  CHECK_THAT(mac_run.out, has("; filesystem.deny \".env\" (" + flags[1] + ":3)"));
  CHECK(must("ls -A") == ".env\n");
}

TEST_CASE_METHOD(World, "what macOS cannot do is smaller with a warning, or an error",
                 "[portable]") {
  folder("~/cache");
  const auto [text, status, message] = GENERATE(table<std::string, int, std::string>({
      {"filesystem.scratch = ['~/cache']", 0, "is hidden"},
      {"filesystem.overlay = ['~/cache']", 0, "is only readable"},
      {"network.listen = [3000]", 0, "[macos.network]"},
      {"limits.memory = '1GiB'", 125, "[linux.limits]"},
      {"limits.processes = 10", 125, "[linux.limits]"},
      {"macos.extra_rules = '(allow file-read* #|'", 125, "whole (allow"},
      {"macos.profile = '(version 1)'\nfilesystem.deny = ['.env']", 125, "would void"},
      {"filesystem.deny = ['./" + repeated("x", 150) +
           "{0,1,2,3,4,5,6,7,8}{0,1,2,3,4,5,6,7,8}{0,1,2,3,4,5,6,7,8}']",
       125, "too large"},
  }));
  policy(text);
  const Result result = sbx({"run", "--dry-run", "--target", "macos", flags[0], flags[1], "true"});
  CHECK(result.status == status);
  CHECK_THAT(result.err, has(message));
}

// `trace` names each cause, and its advice works when it is followed.

#include <sstream>

#include "e2e/common.h"
#include "proxy/servers.h"

namespace {

struct Advised : World {
  /// The report on a script, under `flags`.
  [[nodiscard]] std::string traced(const std::string& script) const {
    Words words{"trace", "--suggest", path("../more.toml")};
    words.insert(words.end(), flags.begin(), flags.end());
    words.insert(words.end(), {"-c", "exec 2>/dev/null\n" + script});
    return sbx(words).err;
  }

  /// The choices that are flags, each up to the remark that follows it.
  static Words flags_offered(const std::string& report) {
    const std::string mark = "    choice: -";
    Words offered;
    std::istringstream lines(report);
    for (std::string line; std::getline(lines, line);) {
      if (!line.starts_with(mark)) continue;
      line.erase(0, mark.size() - 1);
      offered.push_back(line.substr(0, line.find_first_of(",;")));
    }
    return offered;
  }

  /// Checks that the script fails, and succeeds with the flags that its report offers, pasted into
  /// a shell. Returns that report.
  [[nodiscard]] std::string follow_advice(const std::string& script) const {
    CHECK_FALSE(allows(script));
    std::string report = traced(script);
    std::string command = "sbx run";
    for (const std::string& word : flags) command += " '" + word + "'";
    for (const std::string& choice : flags_offered(report)) command += " " + choice;
    write("../job", script);
    const Result result = shell(command + " -c \"$(cat " + path("../job").string() + ")\"");
    INFO(report << command << "\n" << result.err);
    CHECK(result.status == 0);
    return report;
  }

  void make_repository() const {
    must("git init -q -b main . && echo one > file && git add file && git commit -qm one");
  }
};

}  // namespace

TEST_CASE_METHOD(Advised, "trace names a variable that the policy removed") {
  environment["NPM_TOKEN"] = kSecret;
  CHECK_THAT(follow_advice("test -n \"$NPM_TOKEN\""),
             has("--env NPM_TOKEN") && !has("nothing was refused") && !has(kSecret));
}

TEST_CASE_METHOD(Advised, "trace names a refused user namespace, and still refuses it") {
  CHECK(sbx({"trace", "unshare", "-U", "true"}).status == 1);
  CHECK(sbx({"trace", "--nested", "unshare", "-U", "true"}).status == 0);
  SKIP_UNLESS(landlock_version() >= 2, "only under Landlock can the observer report it");
  CHECK_THAT(follow_advice("unshare -U true"), has("a user namespace") && has("--nested"));
}

TEST_CASE_METHOD(Advised, "trace names a server whose port is not published") {
  const std::string port = std::to_string(mock::Socket::bound().port());
  const std::string serve = python(R"(
import socket, sys
server = socket.create_server(("127.0.0.1", int(sys.argv[1])))
print("up", flush=True)
if len(sys.argv) > 2:
    server.accept()[0].sendall(b"reached")
)") + " " + port;
  const std::string report = traced(serve);
  CHECK_THAT(report, has("serve   localhost:" + port));
  REQUIRE(flags_offered(report) == Words{"--listen " + port});

  flags = {"--listen", port};
  CHECK_THAT(traced(serve), !has("serve "));
  Process run = start_inside(serve + " wait; sleep 100");
  run.await("up");
  CHECK(must("cat < /dev/tcp/127.0.0.1/" + port) == "reached");
}

TEST_CASE_METHOD(Advised, "trace names a denied file that the tool only examined") {
  write(".env", "TOKEN=" + kSecret);
  CHECK_THAT(follow_advice("test $(stat -L -c %s .env) -gt 1"),
             has("examine " + path(".env").string()));
  CHECK_THAT(traced("test -s .env; cat .env"), has("read ") && !has("examine"));
}

TEST_CASE_METHOD(Advised,
                 "trace gives the exception to a restriction, and keeps it out of the file") {
  write("sub/it's.key", kSecret);
  write("lock", "");
  flags = {"--deny-write", path("lock")};
  if (GENERATE(false, true)) {
    flags.insert(flags.end(), {"--project", project, "--chdir", project});
    cwd = path("sub");
  }
  CHECK_THAT(follow_advice("(echo > lock); cat sub/*.key >/dev/null && echo > lock"),
             has("deny = [\"!./sub/it's.key\"]") && has("deny_write = [\"!./lock\"]"));
  CHECK_THAT(read("../more.toml"), !has("deny") && !has(".key"));
}

TEST_CASE_METHOD(Advised, "trace gives one exception for a virtualenv named .env") {
  policy("extends = ['default']\nfilesystem.deny = ['.env']");  // `default` alone spares it.
  write(".env/pyvenv.cfg", "");
  write(".env/lib/a.py", "");
  write(".env/lib/b.py", "");
  link(".env/bin/python", "/bin/sh");
  const std::string script =
      GENERATE(".env/bin/python -c 'cat .env/lib/a.py'", "cat .env/lib/a.py .env/lib/b.py");
  CHECK(flags_offered(follow_advice(script)) == Words{"--deny '!./.env'"});
}

TEST_CASE_METHOD(Advised, "trace names the add-on for a cache, and grants nothing on the real one",
                 "[toolchain]") {
  const auto [tool, add_on, script] = GENERATE(table<std::string, std::string, std::string>({
      {"ccache", "cpp", "ccache cc -c main.c && ccache --zero-stats"},
      {"go", "go", "go list"},
      {"npm", "node", "npm cache add --offline ./dep.tgz"},
  }));
  SKIP_UNLESS(installed(tool), tool + " is not installed");
  if (GENERATE(false, true)) folder("~/.cache");
  write("main.c", "int answer;");
  write("app/go.mod", "module app\ngo 1.18\n");
  write("app/main.go", "package main\n");
  write("package/package.json", R"({"name": "dep", "version": "1.0.0"})");
  must("tar czf dep.tgz package");
  environment["npm_config_update_notifier"] = "false";
  if (tool == "go") cwd = path("app");
  CHECK_THAT(follow_advice(script), has("run it with -p " + add_on + "\n") && !has("write = "));
  CHECK_THAT(read("../more.toml"), has("extends = [\"default\", \"" + add_on + "\"]"));
  CHECK(must("find ~ -type f ! -path ~/.local/state/sbx/version").empty());
}

TEST_CASE_METHOD(Advised, "trace names the add-on for a registry") {
  // The proxy refuses the name as a decision, with no look-up.
  CHECK_THAT(traced("curl -s https://registry.npmjs.org/"), has("-p net-npm") && !has("allow = "));
  CHECK(from_json(*this, must("sbx explain --json -p ../more.toml --host registry.npmjs.org"),
                  "it[0]['allowed']") == "True");
}

TEST_CASE_METHOD(Advised, "trace never suggests a temp name") {
  folder("~/out");
  const std::string script = GENERATE("mkdir ~/out/x.tmp.$$ ~/out/y.tmp.1234", "mktemp -d -p ~/out",
                                      "echo > ~/out/x.tmp.$$ && mv ~/out/x.tmp.$$ ~/out/x");
  CHECK_THAT(traced(script), has("write = [\"~/out\"]"));
  flags = {"-p", "../more.toml"};
  CHECK(allows(script));
  flags = {};
  CHECK_THAT(traced("mkdir ~/x.tmp.1234"), has("too wide") && !has("write = "));
}

TEST_CASE_METHOD(Advised, "trace names the rule behind git's Device or resource busy") {
  make_repository();
  std::string script;
  SECTION("push -u") {
    must("git init -q --bare remote.git; git remote add origin ./remote.git");
    script = "git push -qu origin main && git config branch.main.remote";
  }
  SECTION("submodule update") {
    must(R"(
git clone -q . ../upstream
git config --global protocol.file.allow always
git submodule -q add "$PWD/../upstream" sub
git commit -qm sub
git submodule -q deinit sub
)");
    script = "git submodule -q update --init";
  }
  CHECK_THAT(follow_advice(script), has("filesystem.git") && has("Device or resource busy") &&
                                        has("outside the sandbox") && has("--git write"));
}

TEST_CASE_METHOD(Advised, "trace names the rule that keeps a folder from being removed") {
  write("build/deep/test.pem", kSecret);
  const std::string script = GENERATE("rm -rf build", "mv build old");
  CHECK_THAT(follow_advice(script), has("*.{pem,") && has("Device or resource busy") &&
                                        has("--deny '!./build/deep/test.pem'"));
}

TEST_CASE_METHOD(Advised, "trace names a scratch folder that cannot be removed") {
  folder("build");
  flags = {"--scratch", "build"};
  CHECK_THAT(traced("rm -rf build"), has("filesystem.scratch") && has("keep the folder"));
}

TEST_CASE_METHOD(Advised, "trace names repo for a commit from a subfolder") {
  make_repository();
  write("sub/new", "");
  cwd = path("sub");
  const std::string script =
      GENERATE("git add new && git commit -qm two", "mkdir -p ../node_modules/dep");
  CHECK_THAT(follow_advice(script), has("run it with -p repo\n") && !has("write = "));
}

TEST_CASE_METHOD(Advised, "trace names a device that is not there, and a limit") {
  SKIP_UNLESS(std::filesystem::exists("/dev/kmsg"), "there is no spare device");
  policy("limits.open_files = 99");
  CHECK_THAT(traced("test -c /dev/kmsg; echo > /dev/null; cat /dev/stdin"),
             has("devices = [\"/dev/kmsg\"]") && has("limits.open_files") && !has("/dev/null") &&
                 !has("stdin"));
  policy("linux.devices = ['/dev/kmsg']");
  CHECK(traced("test -c /dev/kmsg") == "sbx: nothing was refused\n");
}

TEST_CASE_METHOD(Advised, "a suggestion keeps the policies that were traced, and adds no other") {
  write(".env", kSecret);
  write("key", kSecret);
  folder("~/out");
  write("../mine.toml", "extends = ['read-only']\nfilesystem.deny = ['key']");
  const bool is_default = GENERATE(true, false);
  if (!is_default) flags = {"-p", "../mine.toml"};
  CHECK_THAT(traced("touch ~/out/new"), has("~/out"));

  flags = {"-p", "node", "-p", "../more.toml"};
  CHECK(allows("touch ~/out/new"));
  CHECK_FALSE(allows("cat .env"));
  CHECK(allows("touch new") == is_default);
  CHECK(allows("cat key") == is_default);
}

TEST_CASE_METHOD(Advised, "a suggestion keeps the project's trusted policy") {
  write("key", kSecret);
  folder("~/out");
  write("sbx.toml", "extends = ['default']\nfilesystem.deny = ['key']");
  must("sbx trust");
  CHECK_THAT(traced("touch ~/out/new"), has("~/out"));
  flags = {"-p", "../more.toml"};
  CHECK(allows("touch ~/out/new new"));
  CHECK_FALSE(allows("cat key"));
}

TEST_CASE_METHOD(Advised, "a folder that trace cannot look into does not end it") {
  write("~/locked/file", "");
  must("chmod 0 ~/locked");
  CHECK_THAT(traced("touch ~/locked/new; touch ~/new"), has(path("~/new")));
}

TEST_CASE_METHOD(Advised, "trace names the rule that holds a missing folder") {
  flags = {"-p", "protect-settings"};
  const std::string script = GENERATE("mkdir .vscode", "touch .vscode/tasks.json", "rmdir .vscode");
  CHECK_THAT(traced(script), has("protect-settings") && has(path(".vscode")));
}

TEST_CASE_METHOD(Advised, "the exception for a new name in a write-protected folder works") {
  write("src/old", "");
  flags = {"--deny-write", "./src"};
  const std::string script = GENERATE("echo > src/new", "rm src/old");
  CHECK(flags_offered(follow_advice(script)) == Words{"--deny-write '!./src'"});
  CHECK_THAT(traced("touch -c src"), has("write   " + path("src").string()));
}

TEST_CASE_METHOD(Advised, "no advice opens much more than was needed") {
  for (const char* name : {"a", "b", "c", "d"}) write(std::string("~/docs/") + name, "");
  folder("~/.config");
  CHECK_THAT(traced("echo > ~/.config/x.json"), has("too wide") && !has("write = "));
  CHECK_THAT(must("sbx explain ~/.bashrc"), has("write = [\"~/.bashrc\"]"));
  CHECK_THAT(must("sbx explain -p protect-settings .mcp.json"), has("[\"!./.mcp.json\"]"));
  flags = {"--hide", "~/docs"};
  CHECK_THAT(traced("cat ~/docs/a ~/docs/b ~/docs/c ~/docs/d"), has("\"~/docs/d\""));
  CHECK_THAT(traced("cd ~/docs"), has("read    " + path("~/docs").string()));
}

TEST_CASE_METHOD(Advised, "trace names a move that crosses a mount") {
  write("file", "");
  folder("~/out");
  flags = {"--write", "~/out"};
  CHECK_THAT(traced("ln file ~/out/file"), has("move    ") && has("Invalid cross-device link"));
  link("sub/tool", "/bin/sh");
  flags = {"--write", "./sub"};
  CHECK(traced("ln file sub/twin; cp -a sub copy; mv sub/twin /tmp") ==
        "sbx: nothing was refused\n");
}

TEST_CASE_METHOD(Advised, "trace names a high port of the host's, and none that a server picked") {
  CHECK_THAT(traced("curl -s localhost:40000"), has("connect = [40000]"));
  CHECK(traced(python(R"(
import socket
server = socket.create_server(("127.0.0.1", 0))
socket.create_connection(server.getsockname()))")) == "sbx: nothing was refused\n");
}

TEST_CASE_METHOD(Advised, "trace suggests no grant for what fails outside too") {
  SKIP_UNLESS(!is_root(), "needs an ordinary user");
  CHECK_THAT(traced("mkdir /usr/lib/new"), has("outside either") && !has("write = "));
}

TEST_CASE_METHOD(Advised, "trace says how to open a new file beside spared source code") {
  write("src/secrets/a.py", "code");
  must("git init -q . && git add -A && git commit -qm one");
  write("src/secrets/new.py", kSecret);
  CHECK_THAT(follow_advice("cat src/secrets/new.py > /dev/null"), has("commit it outside"));
}

TEST_CASE_METHOD(Advised, "trace offers the add-on that shows settings without their token") {
  write("~/.npmrc", "fund=false\n//r.test/:_authToken=" + kSecret + "\n");
  CHECK_THAT(follow_advice("grep -q fund ~/.npmrc"), has("-p node") && !has("--deny"));
}

TEST_CASE_METHOD(Advised, "a suggestion for a link takes nothing from its target") {
  must("ln -s \"$PWD\" ~/work");
  flags = {"--hide", "~"};
  CHECK_THAT(traced("ls ~/work/"), has("~/work"));
  flags = {"--hide", "~", "-p", path("../more.toml")};
  CHECK(allows("ls ~/work/ && touch new"));
}

TEST_CASE_METHOD(Advised, "trace says when a wrapper's rules are not the ones that it traces") {
  must("sbx wrap true --deny-write lock -o ~/true");
  CHECK_THAT(must("sbx trace ~/true 2>&1"), has("-p " + path("~/true").string()));
  CHECK_THAT(must("sbx trace -p ~/true ~/true 2>&1"), !has("is a wrapper"));
}

TEST_CASE_METHOD(Advised, "trace gives no advice about a cache that a tool makes in /tmp") {
  const World temp("/tmp");
  temp.write("cache/entry", "");
  const std::string cache = temp.path("cache");
  const std::string look = "ls " + cache + "; cat " + cache + "/entry; ";
  CHECK_THAT(traced(look), has(cache));
  CHECK_THAT(traced(look + "mkdir -p " + cache + "; " + look), has("nothing was refused"));
}

TEST_CASE_METHOD(Advised, "trace sees a change to a file's attributes, by whichever call") {
  const std::string call =
      GENERATE("lsetxattr(b'../kept', b'user.a', b'b', 1, 0)", "removexattr(b'../kept', b'user.a')",
               "syscall(452, -100, b'../kept', 0o600, 0)");
  write("../kept", "");
  CHECK_THAT(traced(errno_of(call)), has("write   " + path("../kept").string()));
}

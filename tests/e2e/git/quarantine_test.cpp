// filesystem.quarantine.

#include <csignal>

#include "e2e/git/repository.h"
#include "e2e/linux/guard/watched_run.h"

namespace {

constexpr const char* kAwaitGo = "echo up; until test -e go; do sleep 0.01; done\n";

}  // namespace

TEST_CASE_METHOD(GitProject,
                 "a new file that runs outside is quarantined, whatever the index says") {
  const std::string name =
      GENERATE(".vscode/tasks.json", ".claude/settings.json", "tui.json", "lefthook-local.yaml");
  const std::string then =
      GENERATE("true", "git add -fN $f", "git add -f $f; chmod 555 $(dirname $f)");
  const Result result =
      inside("f=" + name + "; mkdir -p $(dirname $f); echo planted | tee twin > $f; " + then);
  CHECK(result.status == 0);
  CHECK_FALSE(exists(name));
  CHECK(read(name + ".quarantined") + read("twin") == "planted\nplanted\n");
  must("chmod -R u+w .");
  paste_fixes(result);
  CHECK(read(name) == "planted\n");
}

TEST_CASE_METHOD(GitProject,
                 "a tracked file that runs outside is writable, and named if it changes") {
  write(".vscode/tasks.json", "old\n");
  commit_all();
  flags = {"-p", GENERATE("default", "claude")};
  CHECK(inside("rm -r .vscode; git restore .").err.empty());
  const Result edited =
      inside("git update-index --skip-worktree .vscode/tasks.json; echo new > .vscode/tasks.json");
  CHECK_THAT(edited.err, has(path(".vscode/tasks.json")));
  CHECK(read(".vscode/tasks.json") == "new\n");
}

TEST_CASE_METHOD(GitProject, "a file that a checkout brings is named, and stays") {
  must(
      R"(git switch -qc other; echo {} | tee .envrc .mcp.json > .pre-commit-config.yaml; touch .gitmodules
          ln -s file opencode.json; git add -A; git commit -qm settings; git switch -q main)");
  must(GENERATE("true", "git config core.autocrlf true"));
  flags = {"-p", "claude"};
  CHECK_THAT(inside("git merge -q other").err,
             has(".mcp.json") && has("opencode.json") && !has("quarantined"));
  CHECK(must("git status -s; git log --format=%s") == "settings\none\n");
}

TEST_CASE_METHOD(GitProject, "an untracked file that runs outside is write-protected") {
  write(".claude/settings.local.json", "{}");
  CHECK_FALSE(can_write(".claude/settings.local.json"));
  CHECK_FALSE(allows("mv .claude other"));
  CHECK(can_write(".claude/notes"));
  flags = {"--deny-write", "!./.claude/settings.local.json"};
  CHECK(can_write(".claude/settings.local.json"));
}

TEST_CASE_METHOD(GitProject, "the agents and default put nothing into the project") {
  const std::string listing = "find . | LC_ALL=C sort";
  const std::string before = must(listing);
  flags = {"-p", GENERATE("default", "claude", "codex", "gemini", "opencode")};
  Process run =
      start_inside(kAwaitGo + std::string("set -e; git stash -qu; touch a; git clean -qfd; ls -A"));
  run.await("up");
  CHECK(must(listing) == before);
  write("go", "");
  const Result result = run.wait();
  CHECK(result.out + result.err == "up\n.git\nfile\n");
}

TEST_CASE_METHOD(GitProject, "quarantine covers the project's top and the work tree's") {
  folder("sub");
  cwd = path("sub");
  flags = {"-p", "repo"};
  CHECK(allows("mkdir deep; touch .mcp.json ../.mcp.json deep/.mcp.json"));
  CHECK(must("cd ..; find . -name '.mcp*' | LC_ALL=C sort") ==
        "./.mcp.json.quarantined\n./sub/.mcp.json.quarantined\n./sub/deep/.mcp.json\n");
}

TEST_CASE_METHOD(GitProject, "quarantine follows no link, and overwrites nothing") {
  write("../other/tasks.json", "theirs");
  write(".mcp.json.quarantined", "earlier");
  link(".mcp.json.quarantined.2", "../other/new");
  CHECK(
      allows("ln -s ../other .vscode; ln -s nowhere tui.json; echo new > .mcp.json; mkfifo "
             "opencode.json"));
  CHECK(must("ls ../other; cat .mcp.json.quarantined .mcp.json.quarantined.3") ==
        "tasks.json\nearliernew\n");
  for (const std::string name : {".vscode", "tui.json", "opencode.json"}) {
    CHECK_FALSE(exists(name));
    CHECK(exists(name + ".quarantined"));
  }
}

TEST_CASE_METHOD(GitProject, "a link that was there leads quarantine to its target") {
  folder("shared");
  link(".vscode", "shared");
  CHECK(allows("touch shared/tasks.json"));
  CHECK(must("ls .vscode/") == "tasks.json.quarantined\n");
}

TEST_CASE_METHOD(World, "a policy's own names are quarantined, and stay text") {
  const std::string name = "a b/it's; touch ran\033c";
  policy("[filesystem]\nwrite = ['.']\nquarantine = [\"a b/it's; touch ran\\u001bc\", 'x.{a,b}']");
  environment["NAME"] = name;
  const Result result = inside("mkdir 'a b'; touch \"$NAME\" x.b .mcp.json");
  CHECK_THAT(result.err, has("x.b") && !has("\033") && !has(".mcp.json"));
  CHECK_FALSE(exists(name));
  must(fixes_in(result.err));
  CHECK(exists(name));
  CHECK_FALSE(exists("ran"));
}

TEST_CASE_METHOD(GitProject, "quarantine leaves alone what the run could not have written") {
  write(".vscode/settings.json", "old");
  std::string script = "echo new > new; mv new .vscode/settings.json";
  SECTION("an untracked file that the host saves") { NEEDS_FULL_TIER(); }
  SECTION("a file outside the grants") {
    flags = {"-p", "read-only"};
    script += "; touch .mcp.json";
  }
  Process run = start_inside(kAwaitGo);
  run.await("up");
  must(script + "; touch go");
  CHECK(run.wait().err.empty());
  CHECK(must("find . -name '*.quarantined'").empty());
}

TEST_CASE_METHOD(GitProject, "an untracked file that the host removes cannot be planted again") {
  NEEDS_FULL_TIER();
  write(".mcp.json", "mine");
  Process run =
      start_inside(kAwaitGo + std::string("sleep 0.5; echo planted > new; mv new .mcp.json"));
  run.await("up");
  must("rm .mcp.json; touch go");
  CHECK_THAT(run.wait().err, has(path(".mcp.json")));
}

TEST_CASE_METHOD(GitProject,
                 "during an agent's run, the host pulls settings and adds a submodule") {
  NEEDS_FULL_TIER();
  must(
      "git clone -q . ../theirs; cd ../theirs; echo {} > .mcp.json; git add -A; git commit -qm "
      "mcp");
  flags = {"-p", "claude"};
  Process run = start_inside(kAwaitGo + std::string("cat .mcp.json s/file"));
  run.await("up");
  must("git pull -q ../theirs main");
  add_submodule("s");
  write("go", "");
  const Result result = run.wait();
  CHECK(result.out == "up\n{}\none\n");
  CHECK_THAT(result.err, !has("quarantined"));
  CHECK(must("git status -s") == "A  .gitmodules\nA  s\n?? go\n");
}

TEST_CASE_METHOD(GitProject, "a kill loses no quarantine") {
  Process run = start_inside(std::string(R"(echo planted > .mcp.json
    git init -q n; git -C n commit -q --allow-empty -m n; git add n; git -C n config core.fsmonitor x
    )") + kAwaitGo);
  run.await("up");
  const auto is_settled = [&] {
    return !exists(".mcp.json") && exists("n/.git/config.quarantined");
  };
  SECTION("of the run") {
    run.signal(SIGKILL);
    CHECK(eventually(is_settled));
  }
  SECTION("of its guard") {
    const int guard = companion_of(*this, run, "sbx-guard");
    CHECK(inside("true").err.empty());
    kill(guard, SIGKILL);
    CHECK(run.wait().status == 137);
    CHECK(eventually([&] {
      return shell("grep -qs 'State:.[RSD]' /proc/" + std::to_string(guard) + "/status").status !=
             0;
    }));
    CHECK_THAT(inside("true").err, has("quarantined"));
    CHECK(is_settled());
    CHECK(inside("true").err.empty());
  }
  CHECK(read(".mcp.json.quarantined") == "planted\n");
}

TEST_CASE_METHOD(GitProject, "two runs that end at once quarantine a file once") {
  Process first = start_inside(kAwaitGo);
  first.await("up");
  Process second = start_inside("echo planted > .mcp.json;" + std::string(kAwaitGo));
  second.await("up");
  write("go", "");
  const std::string said = first.wait().err + second.wait().err;
  CHECK(std::ranges::count(said, '\n') == 2);
  CHECK(must("ls -A | grep mcp; cat .mcp*") == ".mcp.json.quarantined\nplanted\n");
}

TEST_CASE_METHOD(GitProject, "explain says what quarantine covers on each system") {
  write("tui.json", "{}");
  commit_all();
  CHECK_THAT(must("sbx explain"), has("Quarantine: a new one") && has(".mcp.json"));
  CHECK_THAT(must("sbx explain --watch none"), has("a missing one of these is not covered"));
  CHECK_THAT(must("sbx run --dry-run --target macos -- true"),
             has("mcp") && !has("project/tui.json\""));
}

TEST_CASE_METHOD(GitProject, "a draft's diff and apply read the policy's list") {
  SKIP_UNLESS(guard_can_mount(), "a draft needs the full tier");
  policy("extends = ['default']\nfilesystem.quarantine = ['tool.conf']");
  flags.insert(flags.end(), {"--draft", "d"});
  CHECK(inside("touch tool.conf tui.json plain").err.empty());
  CHECK(from_json(*this, must("sbx draft diff d --json"),
                  "[c['path'] for c in it if c['runs_outside']]") == "['tool.conf', 'tui.json']");
  CHECK_THAT(sbx({"draft", "apply", "d"}).err, has("'tool.conf', 'tui.json'") && !has("plain"));
}

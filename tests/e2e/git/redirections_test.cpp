// Ways to send git outside to a config that the command has written.

#include "e2e/git/repository.h"

namespace {

struct Planted : GitProject {
  Planted() {
    write_program("../payload", "#!/bin/sh\ntouch " + path("../ran").string() + "\n");
    environment["PAYLOAD"] = path("../payload");
  }

  [[nodiscard]] bool git_runs_payload() const {
    std::ignore = shell("git status; git diff; git commit -q --allow-empty -m outside");
    return std::filesystem::remove(path("../ran"));
  }

  /// Shows that the script works where git's files are not protected, and then runs it where they
  /// are.
  [[nodiscard]] Result plant(const std::string& script) {
    INFO(script);
    must("cp -a . ../pristine");
    flags = {"--git", "write"};
    std::ignore = inside(script);
    CHECK(git_runs_payload());
    must("chmod -R u+rwx .; find . -mindepth 1 -delete; cp -a ../pristine/. .");
    flags = {};
    Result result = inside(script);
    CHECK_FALSE(git_runs_payload());
    return result;
  }
};

const std::string kOther = R"(git init -q --bare o; git config -f o/config core.bare false
  git config -f o/config core.fsmonitor $PAYLOAD
)";
const std::string kNested =
    "git init -q n; git -C n commit -q --allow-empty -m n; git add n 2> /dev/null\n";
const std::string kMonitor = "git -C n config core.fsmonitor $PAYLOAD\n";

}  // namespace

TEST_CASE_METHOD(Planted, "git status outside runs nothing that a command has planted") {
  const std::string hook = "/post-index-change; touch n/a; git -C n add a; touch -d yesterday n/a";
  const std::string script = GENERATE_COPY(
      kOther + "cp -r .git/objects .git/refs o; echo ../o > .git/commondir",
      kOther +
          "git config -f o/config core.worktree $PWD; mv o/objects o/refs o/config .; mv .git/HEAD "
          ".",
      kNested + kMonitor,
      kNested + kMonitor + "git update-index --index-version 4; chmod 555 n/.git",
      kNested + kMonitor + "git update-index --split-index",
      kNested +
          "git -C n config include.path ../more; git config -f n/more core.fsmonitor $PAYLOAD",
      kNested +
          "git -C n config extensions.worktreeConfig true; git -C n config --worktree "
          "core.fsmonitor $PAYLOAD",
      kNested + R"(printf '[core "fsmonitor\0"]\nurl = %s\n' $PAYLOAD >> n/.git/config)",
      kNested + kMonitor + "mv n/.git/config c; ln -s ../../c n/.git/config",
      kNested + kMonitor + "mv n/.git g; echo gitdir: ../g > n/.git",
      kNested + kOther +
          "cp -r n/.git/objects n/.git/refs o; rm o/HEAD; echo $PWD/o > n/.git/commondir",
      kNested + "cd n; git init -q n; git -C n commit -q --allow-empty -m n; git add n; " +
          kMonitor,
      kNested + "cp $PAYLOAD n/.git/hooks" + hook,
      kNested + "mkdir h; rm -r n/.git/hooks; ln -s ../../h n/.git/hooks; cp $PAYLOAD h" + hook,
      std::string(
          "git config -f .git/config.worktree core.fsmonitor $PAYLOAD; git sparse-checkout set a"));
  const Result result = plant(script);
  if (script.find("sparse") == std::string::npos) CHECK_THAT(result.err, has("sbx: warning"));
}

TEST_CASE_METHOD(Planted, "a repository is found where the index listed one before the run") {
  must("mkdir n; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),n");
  CHECK_THAT(plant("git init -q n; git -C n commit -q --allow-empty -m n;" + kMonitor).err,
             has("core.fsmonitor"));
}

TEST_CASE_METHOD(Planted,
                 "the user's own relative hooks path does not lead to a new work tree's hooks") {
  write_program("h/pre-push", "#!/bin/sh\n");
  commit_all();
  must("git config core.hooksPath h");
  std::ignore = plant(
      "git worktree add -q n; git add n; cp $PAYLOAD n/h/post-index-change; touch -d yesterday "
      "n/file");
  CHECK(must("ls n/h") == "post-index-change.quarantined\npre-push\n");
}

TEST_CASE_METHOD(World, "a new repository keeps its format, its remotes and its tracking") {
  const std::string format = GENERATE("sha1", "sha256");
  must("git init -q -b main --object-format=" + format +
       " ../source; git -C ../source commit -q --allow-empty -m one");
  const bool is_nested = GENERATE(false, true);
  const std::string clone =
      is_nested ? "git init -q; git clone -q ../source n; git add n 2> /dev/null; cd n"
                : "git clone -q ../source .";
  if (is_nested && format == "sha256") environment["GIT_DEFAULT_HASH"] = format;
  const bool has_program = GENERATE(false, true);
  const Result result = inside(clone + "; git config user.name me" +
                               (has_program ? "; git config core.pager x" : ""));
  CHECK(result.err.empty() != has_program);
  const std::string git = is_nested ? "git -C n " : "git ";
  CHECK(must(git + "pull -q; " + git + "log --format=%s '@{upstream}'; " + git +
             "config user.name") == "one\nme\n");
  CHECK(shell(git + "config core.pager").out.empty());
}

TEST_CASE_METHOD(GitProject, "a repository that git outside would not enter is left alone") {
  CHECK(inside("git init -q fixture; git -C fixture config core.pager x").err.empty());
  CHECK(must("git -C fixture config core.pager") == "x\n");
}

TEST_CASE_METHOD(GitProject,
                 "a redirection is undone as it appears, and ends the run if it keeps coming") {
  must("git worktree add -q in");
  const auto [file, is_planted] = GENERATE(table<std::string, std::string>({
      {".git/commondir", "test -e $f"},
      {"HEAD", "test -e $f"},
      {"in/.git", "grep -qs planted $f"},
      {".git/worktrees/in/commondir", "grep -qs planted $f"},
  }));
  if (file.find("in/") != std::string::npos && !guard_can_mount()) {
    CHECK_FALSE(can_write(file));
    return;
  }
  const std::string plant =
      "f=" + file + "; echo planted > $f; while " + is_planted + "; do sleep 0.01; done";
  const Result once = inside(plant);
  CHECK(once.status == 0);
  CHECK_THAT(once.err, has(path(file)));
  const Result again = inside("while :; do " + plant + "; sleep 0.01; done");
  CHECK(again.status == 137);
  CHECK_THAT(again.err, has("keeps writing"));
  CHECK(must("git log --format=%s; git -C in log --format=%s") == "one\none\n");
}

TEST_CASE_METHOD(GitProject, "work trees come and go, in one run or in several") {
  SKIP_UNLESS(guard_can_mount(), "only in the full tier are a work tree's pointers not locked");
  flags = {"-p", "claude"};
  for (const char* command :
       {"git worktree add -q .claude/worktrees/a; git worktree remove .claude/worktrees/a",
        "git worktree add -q a", "git worktree remove a; git worktree add -q a",
        "git worktree move a b", "git worktree remove b"}) {
    const Result result = inside("set -e; " + std::string(command));
    INFO(command);
    CHECK(result.status == 0);
    CHECK(result.err.empty());
  }
  CHECK(must("git worktree list | wc -l; git status -s") == "1\n");
}

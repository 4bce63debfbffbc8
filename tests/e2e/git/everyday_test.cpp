#include "e2e/git/repository.h"

namespace {

/// Everyday commands, none of which has a reason to touch a denied file.
constexpr const char* kEverydayGit = R"(set -e; exec 2>&1
  git status --porcelain; git diff; git diff HEAD
  echo two >> file; git stash -q; git stash pop -q; git commit -qam two
  git checkout -qb side HEAD~; echo new > added; git add -A; git commit -qm side
  git rebase -q main; echo three >> file; git reset -q --hard
  touch loose; { git stash -qu && git clean -qfd; } 2> /dev/null; git status --porcelain)";

void check_everyday_git(const GitProject& world) {
  const std::string start = world.must("git rev-parse HEAD | tr -d '\\n'");
  CHECK(output(world, kEverydayGit).empty());
  CHECK(world.must("git diff --name-only " + start + " HEAD") == "added\nfile\n");
}

}  // namespace

TEST_CASE_METHOD(GitProject, "git takes a tracked, denied file as unchanged") {
  SKIP_UNLESS(guard_can_mount(), "only the guard gives a mask a size and a time");
  write(".env.local", kSecret);
  write_program("odd [dir]/.envrc", kSecret);
  write("secrets/deep/db.txt", kSecret);
  link("secrets/current", "deep/db.txt");
  std::string host_status;
  SECTION("long after the commit") {
    must("find . -path ./.git -prune -o -exec touch -hd yesterday {} +");
    commit_all();
  }
  SECTION("in the second of the commit") {
    commit_all();
    must("touch -r .env.local .git/index");
  }
  SECTION("with an index that is older than the files") {
    commit_all();
    must("touch -d yesterday .git/index");
  }
  SECTION("with an index of version 4") {
    commit_all();
    must("git update-index --index-version 4");
  }
  SECTION("if git is told to pass over it") {
    commit_all();
    must(std::string("git update-index --") + GENERATE("assume-unchanged", "skip-worktree") +
         " .env.local secrets/deep/db.txt");
    write(".env.local", "another " + kSecret);
  }
  SECTION("after the host has changed it") {
    commit_all();
    write(".env.local", "another " + kSecret);
    host_status = " M .env.local\n";
  }
  const std::string before = read(".env.local");
  check_everyday_git(*this);
  CHECK(must("git status --porcelain; git fsck --no-dangling") == host_status);
  CHECK(read(".env.local") == before);
  for (const char* action : {"cat .env.local", "cat secrets/deep/db.txt", "ls secrets"}) {
    CHECK_FALSE(allows(action));
  }
}

TEST_CASE_METHOD(GitProject, "git takes a denied file as unchanged in every kind of work tree") {
  SKIP_UNLESS(guard_can_mount(), "only the guard gives a mask a size and a time");
  write(".env.local", kSecret);
  commit_all();
  SECTION("a linked one") {
    must("git worktree add -q ../linked");
    cwd = path("../linked");
    CHECK(output(*this, "echo two >> file; git commit -qam two; git status -s 2>&1").empty());
  }
  SECTION("a submodule, from above") {
    add_submodule("libs/s");
    commit_all();
    check_everyday_git(*this);
  }
  SECTION("a submodule that is denied whole") {
    add_submodule("secrets/s");
    commit_all();
    check_everyday_git(*this);
  }
  SECTION("from a subfolder") {
    folder("sub");
    cwd = path("sub");
    CHECK(output(*this, "git status -s 2>&1").empty());
  }
  SECTION("with a read-only git directory") {
    flags = {"-p", "strict"};
    CHECK(output(*this, "git status -s && git diff").empty());
  }
}

TEST_CASE_METHOD(GitProject, "git leaves out an untracked, denied file") {
  for (const char* name : {".env", "a b/[k]*.pem", "secrets/db.txt"}) write(name, kSecret);
  write("mine.swp", "");
  SECTION("with the usual list") { write("~/.config/git/ignore", "*.swp"); }
  SECTION("with a list that depends on the branch or the remote") {
    write("~/list", "*.swp\n");
    write("~/work", "[core]\nexcludesFile = ~/list\n");
    must("git remote add origin https://example.test/a");
    const std::string condition =
        GENERATE("onbranch:*", "hasconfig:remote.*.url:https://example.test/**");
    must("git config --global 'includeIf." + condition + ".path' work");
  }
  SECTION("with a list that a conditional include names") {
    write("~/list", "*.swp\n");
    write("~/work", "[core]\nexcludesFile = ~/list\n");
    must("git config --global includeIf.gitdir:$PWD/.path work");
  }
  check_everyday_git(*this);
  CHECK(read(".env") == kSecret);
  CHECK(output(*this, "git init -q /tmp/r; cd /tmp/r; touch .env; git status -s") == "?? .env\n");
}

TEST_CASE_METHOD(GitProject, "git gets settings only when it needs them, after the caller's") {
  write(".env", kSecret);
  write(".gitignore", ".env\n");
  CHECK(output(*this, "env | grep GIT_CONFIG || true").empty());
  write(".gitignore", "");
  environment["GIT_CONFIG_COUNT"] = "1";
  environment["GIT_CONFIG_KEY_0"] = "my.setting";
  environment["GIT_CONFIG_VALUE_0"] = "kept";
  CHECK(output(*this, "git config my.setting; git status -s") == "kept\n?? .gitignore\n");
}

TEST_CASE_METHOD(GitProject, "a hidden, tracked file is not committed as deleted") {
  for (const char* name : {"priv/k", "priv/deep/k"}) write(name, kSecret);
  write("priv/pub/file", "open");
  commit_all();
  const bool is_split = GENERATE(false, true);
  if (is_split) must("git update-index --split-index");
  flags = {"--hide", "./priv", "--read", "./priv/pub"};
  // Otherwise a stand-in may look changed, and git stops because it cannot read it.
  const bool has_committed = allows("echo two >> file; git commit -qam two");
  if (guard_can_mount() && !is_split) CHECK(has_committed);
  CHECK(must("git log --diff-filter=D --format=%s").empty());
  if (has_committed) CHECK(must("git show --name-status --format=") == "M\tfile\n");
  CHECK_FALSE(allows("cat priv/k"));
  CHECK_FALSE(allows("ls priv"));
}

TEST_CASE_METHOD(GitProject, "a damaged index stops no launch, and opens nothing") {
  write(".env.local", kSecret);
  write("secrets/db.txt", kSecret);
  commit_all();
  must(GENERATE("truncate -s 90 .git/index", "rm .git/index; mkfifo .git/index",
                "sed -i 's,secrets/db.txt,secrets/../../,' .git/index", "touch .git/index.lock"));
  CHECK_FALSE(allows("cat .env.local"));
  CHECK_FALSE(allows("cat secrets/db.txt"));
  CHECK(allows("cat file"));
}

TEST_CASE_METHOD(GitProject, "a denied file at the end of a long chain of folders stays denied") {
  SKIP_UNLESS(guard_can_mount(), "only the guard can pin so many folders");
  const std::string file = repeated("d/", 1700) + ".env";
  must("mkdir -p $(dirname " + file + "); echo " + kSecret + " > " + file);
  CHECK(output(*this, "cat " + file + " file; git status -s") == "one\n");
  must("rm -rf d");
}

TEST_CASE_METHOD(GitProject,
                 "a launch leaves the index's bytes alone, and hides no change from git") {
  SKIP_UNLESS(guard_can_mount(), "only the guard gives a mask a size and a time");
  write(".env", kSecret);
  must("touch -d yesterday .env file; cp -p file ../old; git config core.trustctime false");
  commit_all();
  must("touch -r .env .git/index; cp .git/index ../index; touch .git/index.lock");
  flags = {"-p", GENERATE("default", "read-only")};
  const std::string status = "git --no-optional-locks status -s";
  SECTION("if nothing has changed") {
    const std::string stamp = must("stat -c '%i %z' .env");
    CHECK(output(*this, status).empty());
    must("cmp .git/index ../index; rm .git/index.lock; git restore .");
    CHECK(must("stat -c '%i %z' .env") == stamp);
  }
  SECTION("after a change that only the bytes show") {
    must("echo two > file; touch -r ../old file");
    CHECK(allows("true"));
    CHECK(must("cmp .git/index ../index; " + status) == " M file\n");
  }
}

TEST_CASE_METHOD(GitProject, "the user learns of a denied fixture that a commit leaves out") {
  SKIP_UNLESS(guard_can_mount(), "only the guard gives a mask a size and a time");
  write("tests/old.key", "public");
  must("touch -d yesterday tests/old.key");
  commit_all();
  write(".env", kSecret);
  const std::string fixture = GENERATE("tests/old.key", "tests/new.key");
  write(fixture, "another fixture");
  CHECK(inside("git status").err.empty());
  const Result result = inside("git add -A; git commit -m fixtures");
  CHECK_THAT(result.err, has("left out '" + fixture + "'") && !has(".env"));
  paste_fixes(result);
  CHECK(must("git diff --cached --name-only") == fixture + "\n");
}

TEST_CASE_METHOD(GitProject, "stash -u and clean pass over held paths and locked files") {
  write(".vscode/tasks.json", "{}");
  write("locked/file", "mine");
  flags = {"--deny-write", "./locked", "--deny-write", "./a/held", "--deny-write", "./held.txt"};
  CHECK(output(*this, R"(set -e; exec 2>&1
    touch .vscode/a b; git stash -qu; touch .vscode/c d; git clean -qfd; ls .vscode; git status -s)") ==
        "tasks.json\n");
  CHECK(must("git show --name-only --format= 'stash^3'") == ".vscode/a\nb\n");
}

TEST_CASE_METHOD(GitProject, "a checkout that meets a locked file is named, with what mends it") {
  write("lock", "old\n");
  commit_all();
  must("git switch -qc other; echo new | tee lock > file; git commit -qam new; git switch -q main");
  flags = {"--deny-write", "./lock"};
  CHECK(inside("git status; git log other").err.empty());
  const std::string command = GENERATE("git switch -q other", "git merge -q other");
  const Result result = inside(command + " 2> /dev/null");
  CHECK_THAT(result.err, has("'lock'"));
  paste_fixes(result);
  CHECK(must(command + "; git status -s; cat lock file") == "new\nnew\n");
}

TEST_CASE_METHOD(GitProject, "a fixture is spared among 301 packs") {
  must("git config gc.auto 0");
  must(R"(for i in $(seq 300); do printf 'blob\ndata %d\n%d\ncheckpoint\n' ${#i} $i; done |
            git -c fastimport.unpackLimit=0 fast-import --quiet)");
  write("tests/a.key", "public");
  commit_all();
  must(R"(git rev-list --objects HEAD | git pack-objects -q .git/objects/pack/z; git prune-packed
          test $(ls .git/objects/pack/*.idx | wc -l) = 301)");
  CHECK(output(*this, "cat tests/a.key") == "public");
}

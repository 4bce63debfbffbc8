#include "e2e/git/repository.h"

TEST_CASE_METHOD(GitProject, "git can commit, but hooks and config stay as they are",
                 "[portable]") {
  CHECK(allows(kCommit));
  CHECK(allows("git checkout -qb secrets && git checkout -q main && git gc -q && git stash list"));
  CHECK(allows("git checkout -q secrets"));
  CHECK(must("git log --oneline | wc -l | tr -d ' '") == "2\n");
  CHECK_FALSE(allows("mv .git .git2"));
  CHECK_FALSE(allows("mv .git/hooks .git/old"));
  CHECK_FALSE(can_write(".git/hooks/pre-commit"));
  CHECK_FALSE(can_write(".git/config"));
}

TEST_CASE_METHOD(GitProject, "the other git modes", "[portable]") {
  policy("[filesystem]\nwrite = ['.']\ngit = 'read-only'");
  CHECK(allows("git status && git log && touch new"));
  CHECK_FALSE(allows(kCommit));
  CHECK_FALSE(allows("mv .git .git2"));
  policy("[filesystem]\nwrite = ['.']\ngit = 'write'");
  CHECK(allows("git config core.pager x && touch .git/hooks/pre-commit && mv .git .git2"));
}

TEST_CASE_METHOD(World, "git init works in an empty project", "[portable]") {
  CHECK(allows("git init -q . && touch a && git add -A && git commit -qm one"));
}

TEST_CASE_METHOD(GitProject, "hooks are protected wherever they are", "[portable]") {
  std::string hooks = "tools/hooks";
  SECTION("missing") { must("rm -r .git/hooks"), hooks = ".git/hooks"; }
  SECTION("behind a link") {
    must("rm -r .git/hooks; mkdir -p tools/hooks; ln -s ../tools/hooks .git/hooks");
  }
  SECTION("by hooksPath") { must("mkdir -p tools/hooks; git config core.hooksPath tools/hooks"); }
  SECTION("by a hooksPath that is missing") { must("git config core.hooksPath tools/hooks"); }
  SECTION("by the user's settings") { must("git config --global core.hooksPath tools/hooks"); }
  SECTION("by an included file") {
    write("shared.conf", "[core]\n\thooksPath = \"tools/hooks\" ; comment\n");
    must("git config include.path ../shared.conf");
    CHECK_FALSE(allows("echo >> shared.conf"));
  }
  CHECK_FALSE(can_write(hooks + "/pre-commit"));
  CHECK(allows(kCommit));
}

TEST_CASE_METHOD(GitProject, "a linked work tree can commit, and no more", "[portable]") {
  must("git worktree add -q ../linked");
  cwd = path("../linked");
  CHECK(allows(kCommit));
  for (const char* file : {"../project/file", "../project/.git/hooks/x", "../project/.git/config",
                           ".git", "../project/.git/worktrees/linked/commondir"}) {
    CHECK_FALSE(can_write(file));
  }
  flags = {"-p", "read-only"};
  CHECK(allows("git log"));
  CHECK_FALSE(allows("git branch other"));
}

TEST_CASE_METHOD(GitProject, "a submodule can commit, and its hooks are protected", "[portable]") {
  must(R"(
git clone -q . ../upstream
git -c protocol.file.allow=always submodule -q add "$PWD/../upstream" libs/sub
)");
  SECTION("from above") { CHECK(allows(std::string("cd libs/sub && ") + kCommit)); }
  SECTION("as the project") {
    cwd = path("libs/sub");
    CHECK(allows(kCommit));
  }
  const std::string own = path(".git/modules/libs/sub");
  CHECK_FALSE(can_write(own + "/hooks/x"));
  CHECK_FALSE(can_write(own + "/config"));
  CHECK_FALSE(allows("echo >> " + path("libs/sub/.git").string()));
}

TEST_CASE_METHOD(GitProject, "a .git file cannot open another repository", "[portable]") {
  must("git worktree add -q ../linked");
  cwd = path("../planted");
  SECTION("directly") { write("../planted/.git", "gitdir: ../project/.git\n"); }
  SECTION("as one of its work trees") {
    write("../planted/.git", "gitdir: ../project/.git/worktrees/linked\n");
  }
  SECTION("through a forged git directory") {
    write("../planted/.git", "gitdir: worktrees/x\n");
    write("../planted/worktrees/x/gitdir", path("../planted/.git"));
    write("../planted/worktrees/x/commondir", path(".git"));
  }
  SECTION("through a link") { link("../planted/.git", "../project/.git"); }
  CHECK(allows("touch mine"));
  CHECK_FALSE(allows("touch ../project/.git/x"));
}

TEST_CASE_METHOD(GitProject, "a denied file never looks deleted", "[portable]") {
  for (const char* name : {"key", "vault/key", "data/key", "data/deep/key", "data/pub/file"})
    write(name, kSecret);
  must("git add -A; git commit -qm secrets");
  policy("[filesystem]\nwrite = ['.']\ndeny = ['./key', 'vault', 'data', '!./data/pub']");
  CHECK_THAT(
      output(*this, "rm file; git status --porcelain; git add -u; git diff --cached --name-status"),
      has(" D file") && !has("D key") && !has("D vault") && !has("D data") && !has("D\tdata"));
}

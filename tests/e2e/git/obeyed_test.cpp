#include <pwd.h>
#include <unistd.h>

#include "e2e/git/repository.h"

TEST_CASE_METHOD(GitProject, "what git obeys is protected, however git comes to it") {
  const auto [set_up, obeyed] = GENERATE(table<std::string, std::string>({
      {"mkdir s; touch s/hook; ln -s ../../s/hook .git/hooks/pre-push", "s/hook"},
      {"mkdir s; ln -s ../../s/hook .git/hooks/pre-push", "s/hook"},
      {"touch dot; ln -s $PWD/dot ~/.gitconfig", "dot"},
      {"ln -s $PWD/dot ~/.gitconfig", "dot"},
      {"mkdir dot ~/.config; touch dot/config; ln -s $PWD/dot ~/.config/git", "dot/config"},
      {"mkdir dot ~/.config; ln -s $PWD/dot ~/.config/git", "dot/config"},
      {"git config extensions.worktreeConfig true", ".git/config.worktree"},
      {"rm .git/config", ".git/config"},
      {"git config include.path ../conf/local", "conf/local"},
      {"git config includeIf.onbranch:other.path more", ".git/more"},
      {"git config core.hooksPath h; git worktree add -q in", "in/h/pre-push"},
      {"mkdir -p .husky/_; touch .husky/pre-push; git config core.hooksPath .husky/_",
       ".husky/pre-push"},
      {"mkdir -p .husky/_; git config core.hooksPath .husky/_", ".husky/pre-push"},
      {"mkdir s; touch s/watch; git config core.fsmonitor s/watch", "s/watch"},
      {"mkdir s; git config core.fsmonitor s/watch", "s/watch"},
      {"touch tidy.py; git config filter.x.clean 'python3 tidy.py %f'", "tidy.py"},
      {R"sh(touch f.sh; git config filter.x.clean '"$(git rev-parse --show-toplevel)"/f.sh')sh",
       "f.sh"},
      {"touch cred; git config credential.helper '!$HOME/../project/cred'", "cred"},
      {"touch a.awk; git config diff.x.textconv 'awk --file=a.awk'", "a.awk"},
      {"touch m.sh; git config mergetool.x.cmd 'sh m.sh'", "m.sh"},
      {"git config hook.x.command s/hook", "s/hook"},
      {"git config hook.x.command 'sh ./s/hook.sh'", "s/hook.sh"},
      {"touch a.sh; git config gc.recentObjectsHook ./a.sh", "a.sh"},
      {"touch a.sh; git config difftool.x.path ./a.sh", "a.sh"},
      {"touch a.sh; git config lfs.customtransfer.x.path ./a.sh", "a.sh"},
      {"touch a.sh; chmod +x a.sh; git config some.newKey './a.sh --flag'", "a.sh"},
      {R"(mkdir 'my tools'; touch 'my tools/s'; git config core.pager './my\ tools/s')",
       "'my tools/s'"},
      {R"(mkdir 'h x'; printf '[core]\nhooksPath = h\tx\n' >> .git/config)", "'h x/pre-push'"},
      {R"(mkdir $'h\tx'; printf '[core]\nhooksPath = h\tx\n' >> .git/config)", "'h\tx/pre-push'"},
      {"git init -q n; git -C n commit -q --allow-empty -m n; git add n", "n/.git/config"},
      {"mkdir -p t/hooks; git config --global init.templateDir $PWD/t", "t/hooks/post-checkout"},
      {R"(printf '[includeIf\t"gitdir:/"]\npath = ../c\n' >> .git/config)", "c"},
      {R"(printf '[core]\r\nhooksPath = h\\\r\nx\r\n' >> .git/config)", "hx/pre-push"},
      {"git config core.hooksPath \"%(prefix)/$PWD/h\"", "h/pre-push"},
      {"git config core.hooksPath ':(optional)h'", "h/pre-push"},
      {"git config core.hooksPath ':(optional)h'", "':(optional)h/pre-push'"},
      {"yes '# a comment' | head -c 1200000 >> .git/config; printf '\\n[core]\\nhooksPath=h' >> "
       ".git/config",
       "h/pre-push"},
  }));
  INFO(set_up);
  must(set_up);
  const bool is_held = obeyed.starts_with("s/");
  CHECK_FALSE(can_write(obeyed));
  CHECK(can_write("neighbour"));
  CHECK(allows(is_held ? "git commit -q --allow-empty -m more" : kCommit));
  CHECK(eventually([&] { return must("ls -A | grep '^[:%~]' || true").empty(); }));
}

TEST_CASE_METHOD(GitProject, "a path from another user's home is expanded") {
  const passwd* user = getpwnam("root");
  REQUIRE(user != nullptr);
  SKIP_UNLESS(is_root(), "only root can pass through root's home");
  const std::string up = repeated("/..", 8);
  must("git config core.hooksPath '~root" + up + path("h").string() + "'");
  CHECK_FALSE(can_write("h/pre-push"));
  CHECK_FALSE(exists("~root"));
}

TEST_CASE_METHOD(GitProject, "git's variables name hooks and repositories") {
  std::string obeyed = "h/pre-push";
  SECTION("counted") {
    environment["GIT_CONFIG_COUNT"] = "1";
    environment["GIT_CONFIG_KEY_0"] = "Core.HooksPath";
    environment["GIT_CONFIG_VALUE_0"] = "h";
  }
  SECTION("an editor") {
    write(obeyed = "edit.sh", "");
    environment[GENERATE("GIT_EDITOR", "VISUAL")] = "./edit.sh";
  }
  SECTION("from git -c") { environment["GIT_CONFIG_PARAMETERS"] = "'a.b=c' 'core.hookspath'='h'"; }
  SECTION("another global file") {
    obeyed = "global";
    environment["GIT_CONFIG_GLOBAL"] = path("global");
  }
  SECTION("another git directory") {
    must("mv .git store");
    obeyed = GENERATE("store/config", "store/hooks/pre-push");
    environment["GIT_DIR"] = "store";
  }
  CHECK_FALSE(can_write(obeyed));
  CHECK(allows("git commit -q --allow-empty -m more"));
}

TEST_CASE_METHOD(GitProject, "a submodule stays protected, whatever an earlier run did") {
  std::string own = ".git/modules/libs/s";
  std::string first_run = "true";
  SECTION("with a .git folder of its own") {
    must("git clone -q . ../upstream; git clone -q ../upstream libs/s");
    add_submodule("libs/s");
    own = "libs/s/.git";
    first_run = "rm .gitmodules .git/index";
  }
  SECTION("with such a folder, and another name") {
    must("git clone -q . ../upstream; git clone -q ../upstream libs/s");
    must("git submodule -q add --name other $(dirname $PWD)/upstream libs/s");
    own = "libs/s/.git";
    first_run = "! rm .gitmodules";
  }
  SECTION("with its work tree in config.worktree") {
    add_submodule("libs/s");
    must("git -C libs/s sparse-checkout set; rm .gitmodules");
  }
  SECTION("with a config.worktree that git does not read") {
    must(
        "git clone -q . ../upstream; git -c protocol.file.allow=always submodule -q add "
        "--name other $(dirname $PWD)/upstream libs/s");
    own = ".git/modules/other";
    first_run = "rm .gitmodules; git config -f " + own + "/config.worktree core.worktree /none";
  }
  SECTION("beside a faked one") {
    add_submodule("libs/s");
    first_run = "cd .git/modules/libs; touch config HEAD; mkdir objects; rm s/HEAD";
  }
  CHECK(allows(first_run));
  CHECK_FALSE(can_write(own + "/hooks/pre-push"));
  CHECK_FALSE(can_write(own + "/config"));
  if (own.starts_with(".git")) CHECK_FALSE(can_write("libs/s/.git"));
  CHECK(can_write("libs/s/file"));
}

TEST_CASE_METHOD(GitProject, "the system config of a git outside /usr is read") {
  write_program("../tools/bin/git", "#!/bin/sh\nexec /usr/bin/git \"$@\"\n");
  write("../tools/etc/gitconfig", "[core]\nhooksPath = h\n");
  CHECK(can_write("h/pre-push"));
  environment["PATH"] = path("../tools/bin").string() + ":" + environment["PATH"];
  CHECK_FALSE(can_write("h/pre-push"));
}

TEST_CASE_METHOD(GitProject, "a bare repository that a grant names is protected") {
  must("git clone -q --bare . ../remote.git");
  flags = {"--write", "../remote.git"};
  CHECK(allows("git push -q ../remote.git main:other"));
  CHECK_FALSE(can_write("../remote.git/hooks/post-receive"));
}

TEST_CASE_METHOD(GitProject, "a grant inside the git directory does not undo its protection") {
  write("app/config", "");
  policy(std::string("[filesystem]\nwrite = ['**/config']\ngit = ") +
         GENERATE("'read-only'", "'commit'"));
  CHECK_FALSE(can_write(".git/config"));
  CHECK(can_write("app/config"));
}

TEST_CASE_METHOD(GitProject, "a commondir file in a main git directory is named") {
  must("git clone -q --bare . other; echo ../other > .git/commondir");
  CHECK_THAT(inside("true").err, has("warning") && has(path(".git/commondir")));
  CHECK_THAT(sbx({"check"}).err, has(path(".git/commondir")));
  CHECK_FALSE(can_write("other/config"));
}

TEST_CASE_METHOD(GitProject, "a config.worktree that git has yet to obey is named") {
  write(".git/config.worktree", "[core]\nsparseCheckout = false\n");
  CHECK(inside("true").err.empty());
  must("rm .git/config.worktree");
  CHECK(allows("printf '[core]\\nfsmonitor = ./planted\\n' > .git/config.worktree"));
  CHECK_THAT(inside("true").err, has("warning") && has(path(".git/config.worktree")));
  CHECK_THAT(must("sbx check --strict 2>&1"), has("note") && has("config.worktree"));
  must("git config extensions.worktreeConfig true");
  CHECK(inside("true").err.empty());
}

TEST_CASE_METHOD(GitProject,
                 "a rule that hides a branch from git is named, with a fix that works") {
  must("git branch private/work");
  write("private/notes", kSecret);
  flags = {"--deny", "private"};
  CHECK_THAT(inside("true").err, has("git gc") && has("--deny '!./.git/refs'"));
  flags.insert(flags.end(), {"--deny", "!./.git/refs"});
  const Result mended = inside("git branch --list 'private/*'");
  CHECK(mended.out + mended.err == "  private/work\n");
  CHECK_FALSE(allows("cat private/notes"));
}

TEST_CASE_METHOD(GitProject, "a folder of git's that cannot be looked into loosens nothing") {
  add_submodule("s");
  must("git worktree add -q ../linked");
  const auto [folder, obeyed] = GENERATE(table<std::string, std::string>({
      {".git", ".git/config"},
      {".git/modules", ".git/modules/s/hooks/pre-push"},
      {".git/worktrees", ".git/worktrees/linked/commondir"},
  }));
  const std::string mode = GENERATE("0300", "0000", "0600");
  CHECK(allows("chmod " + mode + " " + folder));
  const Result second =
      inside("chmod 755 " + folder + "; echo planted >> " + obeyed + "; echo ran");
  if (second.status == 125) {
    CHECK_THAT(second.err, has(path(folder)) && has(mode));
  } else {
    CHECK(second.out == "ran\n");
    CHECK_THAT(read(obeyed), !has("planted"));
  }
}

TEST_CASE_METHOD(GitProject, "a run that flips the mode of .git lets no other change the config",
                 "[stress]") {
  const std::string before = read(".git/config");
  Process flipper = start_inside(python(R"(
import os
print('up', flush=True)
while not os.path.exists('stop'):
    os.chmod('.git', 0)
    os.chmod('.git', 0o755))"));
  flipper.await("up");
  for (int launch = 0; launch < 200; ++launch) {
    std::ignore = inside("for i in 1 2 3 4 5 6 7 8; do echo '#' >> .git/config; done");
  }
  write("stop", "");
  CHECK(flipper.wait().status == 0);
  CHECK(read(".git/config") == before);
}

TEST_CASE_METHOD(GitProject, "what git would obey is not made where a restriction forbids it") {
  must("git config include.path ../held/conf; git config core.hooksPath closed/hooks");
  policy("[filesystem]\nwrite = ['.']\ndeny = ['./held']\ndeny_write = ['./closed']");
  CHECK_FALSE(can_write("held/conf"));
  CHECK(eventually([&] { return !exists("held") && !exists("closed"); }));
}

TEST_CASE_METHOD(GitProject, "an ordinary repository needs no placeholder, and is left as it was") {
  write("tests/a.key", "open");
  commit_all();
  write(".env", kSecret);
  add_submodule("libs/s");
  must("git worktree add -q ../linked");
  const std::string listing = "find . -printf '%p %s %T@\\n' | sort";
  const std::string before = must(listing);
  Process run = start_inside("echo up; sleep 100");
  run.await("up");
  const std::string own = std::to_string(run.pid());
  CHECK(must("for child in $(cat /proc/" + own + "/task/" + own +
             "/children); do cat /proc/$child/comm; done") == "sbx-guard\nbwrap\n");
  CHECK(must(listing) == before);
}

TEST_CASE_METHOD(GitProject, "a data file that a git command is given stays writable") {
  must("touch tidy.py pyproject.toml; git config filter.x.clean './tidy.py -c pyproject.toml'");
  CHECK(can_write("pyproject.toml"));
  CHECK_FALSE(can_write("tidy.py"));
}

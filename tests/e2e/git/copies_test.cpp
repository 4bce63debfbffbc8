// The command's own copies of git's config and hooks.

#include "e2e/git/repository.h"
#include "e2e/linux/guard/watched_run.h"

namespace {

/// A clone whose origin has the branches main and topic, and lies where the command can push.
struct Clone : GitProject {
  Clone() {
    must(R"(git init -q --bare ../origin.git; git remote add origin $(dirname $PWD)/origin.git
            git push -qu origin main; git push -q origin main:topic
            git config --global protocol.file.allow always)");
    flags = {"--write", "../origin.git"};
  }

  [[nodiscard]] std::string tracking() const {
    return must("git config --get-regexp '^branch[.]' | LC_ALL=C sort");
  }

  static std::string tracks(const std::string& branch, const std::string& upstream) {
    return "branch." + branch + ".merge refs/heads/" + upstream + "\nbranch." + branch +
           ".remote origin\n";
  }

  /// Runs a script that must succeed, and of which sbx must have nothing to say.
  void quietly(const std::string& script) const {
    const Result result = inside("set -e; exec > /dev/null 2>&1\n" + script);
    INFO(script);
    CHECK(result.status == 0);
    CHECK(result.err.empty());
  }
};

}  // namespace

TEST_CASE_METHOD(Clone,
                 "tracking is carried back, and follows a branch that is renamed or deleted") {
  NEEDS_COPIES();
  SECTION("with the usual hooks folder") {}
  SECTION("with a link in its place") { must("mv .git/hooks tools; ln -s ../tools .git/hooks"); }
  must("echo '# mine' >> .git/config");
  const std::string before = must("stat -c %i .git/config") + read(".git/config");
  quietly("git switch -c new; git push -u origin new; git switch topic");
  CHECK(tracking() == tracks("main", "main") + tracks("new", "new") + tracks("topic", "topic"));
  quietly("git branch -m new renamed; git branch b; git push -u origin b; git branch -m b c");
  CHECK(tracking() == tracks("c", "b") + tracks("main", "main") + tracks("renamed", "new") +
                          tracks("topic", "topic"));
  quietly("git switch main; git branch -D c renamed topic");
  CHECK(must("stat -c %i .git/config") + read(".git/config") == before);
}

TEST_CASE_METHOD(Clone, "sparse checkout and submodules are carried back") {
  NEEDS_COPIES();
  SECTION("sparse checkout") {
    write("a/file", "a");
    write("b/file", "b");
    commit_all();
    quietly("git sparse-checkout set a");
    CHECK(must("git sparse-checkout list; git status -s; ls") == "a\na\nfile\n");
    quietly("git sparse-checkout disable");
    CHECK(must("git config core.sparseCheckout; ls") == "false\na\nb\nfile\n");
  }
  SECTION("a submodule") {
    const std::string url = GENERATE("../origin.git", "$(dirname $PWD)/origin.git");
    must("git submodule -q add -b main " + url +
         " s; git commit -qm s; git submodule -q deinit s; rm -rf .git/modules");
    quietly("git submodule update --init");
    CHECK(must("git config submodule.s.url") == path("../origin.git").string() + "\n");
    CHECK(must("git submodule status | cut -c1; git status -s; cat s/file") == " \none\n");
  }
}

TEST_CASE_METHOD(Clone,
                 "any other setting works inside, stays there, and is named with its command") {
  NEEDS_COPIES();
  write(".gitmodules", "[submodule \"s\"]\npath = s\nurl = /listed\n");
  must("git remote add second /second; git update-ref refs/remotes/second/main main");
  const auto [command, key] = GENERATE(table<std::string, std::string>({
      {"git remote add new /new", "remote.new.url"},
      {"git remote set-url origin /new", "remote.origin.url"},
      {R"sh(git config alias.x "!echo '\$(touch ran)'; $(printf '\033[2J\nx')")sh", "alias.x"},
      {R"sh(git config "a.\$(touch ran)'.b" -c)sh", "a.$(touch ran)'.b"},
      {"git branch -u second/main", "branch.main.remote"},
      {"git branch --unset-upstream", "branch.main.merge"},
      {"git switch -c new origin/topic", "branch.new.merge"},
      {"git remote add new $PWD; git branch b; git push -u new b", "branch.b.remote"},
      {"git config branch.main.pushRemote second", "branch.main.pushremote"},
      {"git config submodule.s.url /other", "submodule.s.url"},
      {"git config -f .gitmodules submodule.s.url /new; git config submodule.s.url /new",
       "submodule.s.url"},
      {"git config core.sparseCheckout ./x", "core.sparsecheckout"},
  }));
  INFO(command);
  const std::string before = read(".git/config");
  const std::string list = "git config --local --list | LC_ALL=C sort";
  const Result result = inside("set -e; { " + command + "; } > /dev/null 2>&1; " + list);
  CHECK(result.status == 0);
  CHECK(read(".git/config") == before);
  CHECK_THAT(result.err, has(key) && !has("\033"));
  paste_fixes(result);
  CHECK(must(list) == result.out);
  CHECK_FALSE(exists("ran"));
}

TEST_CASE_METHOD(Clone, "runs that end together lose no tracking") {
  NEEDS_COPIES();
  const std::string said = must(R"(exec 2>&1; for name in a b c d; do
    git branch $name; git push -q origin $name; done
    for name in a b c d; do sbx run -- git branch -qu origin/$name $name & done; wait)");
  CHECK(said.empty());
  CHECK(tracking() == tracks("a", "a") + tracks("b", "b") + tracks("c", "c") + tracks("d", "d") +
                          tracks("main", "main"));
}

TEST_CASE_METHOD(Clone, "tracking that git's lock keeps out is named") {
  NEEDS_COPIES();
  const Result result = inside("git switch -q topic; touch .git/config.lock");
  CHECK_THAT(result.err, has("locked") && has("branch.topic.merge"));
  paste_fixes(result);
  CHECK(tracking() == tracks("main", "main") + tracks("topic", "topic"));
}

TEST_CASE_METHOD(GitProject, "no token in a repository's config can be read") {
  NEEDS_COPIES();
  const std::string token = kSecret + "-0123456789";
  const std::string set_up =
      GENERATE("git remote set-url origin https://me:$t@example.test/a",
               "git remote set-url origin https://$t@example.test/a",
               "git config http.https://example.test/.extraHeader \"AUTHORIZATION: basic $t\"",
               "git config url.https://x:$t@example.test/.insteadOf other:",
               "git config credential.helper \"!f() { echo password=$t; }; f\"",
               "echo \"# url = https://me:$t@example.test/a\" >> .git/config",
               "git config -f .git/more http.extraHeader $t; git config include.path more");
  INFO(set_up);
  must("git remote add origin https://example.test/a; t=" + token + "; " + set_up);
  const std::string before = read(".git/config");
  for (const char* name : {"default", "read-only", "strict"}) {
    flags = {"-p", name};
    const Result result = inside(
        "git remote get-url origin; git config --local --includes -l; grep -Rh '' .git/config "
        ".git/more "
        ".git/hooks/.sbx 2>&1");
    CHECK_THAT(result.out, has("https://example.test/a\ncore.") && !has(kSecret));
    CHECK(result.err.empty());
  }
  CHECK(read(".git/config") == before);
  flags = {"--git", "write"};
  CHECK_THAT(output(*this, "cat .git/config .git/more; true"), has(kSecret));
}

TEST_CASE_METHOD(WatchedRun, "the copies follow the host, but not over the command's changes") {
  NEEDS_COPIES();
  must("git init -q .; echo old | tee .git/hooks/a .git/hooks/b > .git/hooks/c");
  begin();
  CHECK(can("echo mine > .git/hooks/b"));
  must("git remote add origin https://me:" + kSecret + R"(@example.test/a
    printf '[user]\nname = host\n' >> .git/config
    cd .git/hooks; echo new | tee a > b; rm c; mkdir d; echo added > d/e; chmod +x a)");
  CHECK(
      can("git remote get-url origin; git config user.name; cd .git/hooks; cat a b d/e; test -x a "
          "-a ! -e c"));
  CHECK(said() == "https://example.test/a\nhost\nnew\nmine\nadded\n");
  CHECK_FALSE(can("rm -rf .git/hooks"));
  CHECK(can("git config user.name && git config user.name mine"));
  must("git config user.name again");
  CHECK(can("git config user.name"));
  CHECK(said() == "mine\n");
  CHECK(read(".git/hooks/a") == "new\n");
}

TEST_CASE_METHOD(WatchedRun, "no pattern matches the names that sbx gives the copy of a config") {
  NEEDS_COPIES();
  must("git init -q .; git config user.name host");
  flags = {"--watch", "all", "--deny", "*{.x,bx}", "--deny", "config-*"};
  begin();
  overflow_events();
  write("later.x", kSecret);
  CHECK_FALSE(can("cat later.x"));
  CHECK(can("git config user.name"));
  CHECK(said() == "host\n");
}

TEST_CASE_METHOD(WatchedRun, "a read-only copy keeps a new token out too") {
  NEEDS_COPIES();
  must("git init -q .; git config http.extraHeader old");
  flags = {"-p", "read-only"};
  begin();
  must("git config http.extraHeader " + kSecret + "; git config user.name host");
  CHECK(can("cat .git/config"));
  CHECK_THAT(said(), has("host") && !has(kSecret));
}

TEST_CASE_METHOD(GitProject, "a setting that gets in through git's lock file is named") {
  NEEDS_COPIES();
  const bool plants = GENERATE(true, false);
  Process run = start_inside(R"(echo up; until test -e .git/config.lock; do sleep 0.01; done
    exec 3>> .git/config.lock; echo open; until test -e go; do sleep 0.01; done; cat go >&3)");
  run.await("up");
  must("cp .git/config new; git config -f new remote.mine.url /mine; mv new .git/config.lock");
  run.await("open");
  write("text", plants ? "[core]\nfsmonitor = ./planted\n" : "");
  must("mv .git/config.lock .git/config; mv text go");
  const std::string said = run.wait().err;
  CHECK(said.empty() != plants);
  CHECK((said.find("core.fsmonitor") != std::string::npos) == plants);
}

TEST_CASE_METHOD(GitProject, "a hook works inside, stays there, and can be taken over") {
  NEEDS_COPIES();
  write_program(".git/hooks/post-commit", "#!/bin/sh\necho old\n");
  const Result result = inside(R"sh(exec 2>&1; rm .git/hooks/post-commit
    printf '#!/bin/sh\necho new\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit
    touch ".git/hooks/\$(touch ran)"; git commit -q --allow-empty -m a)sh");
  CHECK(result.out == "new\n");
  CHECK(must("git commit -q --allow-empty -m b 2>&1") == "old\n");
  paste_fixes(result);
  CHECK(must("git commit -q --allow-empty -m c 2>&1") == "new\n");
  CHECK_FALSE(exists("ran"));
}

TEST_CASE_METHOD(GitProject, "git checks out another version of a tracked hook") {
  NEEDS_COPIES();
  write(".husky/_/.gitignore", "*");
  write(".husky/pre-commit", "old\n");
  must(R"(git add -A; git commit -qm hook; git switch -qc other; echo new > .husky/pre-commit
          git commit -qam new; git switch -q main; git config core.hooksPath .husky/_)");
  const Result result = inside("git merge -q other && git status -s && cat .husky/pre-commit");
  CHECK(result.out == "new\n");
  CHECK(read(".husky/pre-commit") == "old\n");
  CHECK_THAT(result.err, has(".husky/pre-commit") && has("checkout-index"));
  paste_fixes(result);
  CHECK(must("git status -s; cat .husky/pre-commit") == "new\n");
}

TEST_CASE_METHOD(GitProject,
                 "an installer of hooks succeeds, and the user learns if git outside lacks them") {
  NEEDS_COPIES();
  // What husky 9 does.
  const std::string install = R"(set -e; git config core.hooksPath .husky/_; mkdir -p .husky/_
    rm -f .husky/_/husky.sh; echo '*' > .husky/_/.gitignore; echo shim > .husky/_/pre-commit)";
  const Result fresh = inside(install);
  CHECK(fresh.status == 0);
  CHECK_THAT(fresh.err, has("not installed outside"));
  paste_fixes(fresh);
  const Result again = inside(install);
  CHECK(again.status == 0);
  CHECK(again.err.empty());
}

TEST_CASE_METHOD(GitProject, "a written rule on git's files is still a lock") {
  write(".git/hooks/keys.pem", kSecret);
  flags = {"--deny-write", "./.git/config"};
  CHECK_FALSE(allows("git config a.b c"));
  CHECK_FALSE(allows("cat .git/hooks/keys.pem"));
  must("rm .git/hooks/keys.pem");
  flags = {"--watch", "none"};
  CHECK_FALSE(allows("git config a.b c"));
  CHECK_FALSE(allows("touch .git/hooks/pre-push"));
}

TEST_CASE_METHOD(Clone, "a copy of the project works on the host, and has a config of its own") {
  NEEDS_COPIES();
  folder("../out");
  flags = {"--write", "../out"};
  quietly("cp -a . ../out/a; cp -rL . ../out/b; git -C ../out/a config user.name copy");
  CHECK(must("cd ../out; git -C b remote; cd a; git status -s; git config user.name; git config "
             "a.b c") == "origin\ncopy\n");
  cwd = path("../out/a");
  flags = {};
  quietly("git switch topic; git config a.b");
  CHECK_THAT(inside("git config core.pager planted").err, has("core.pager"));
  CHECK_THAT(must("git config -l"), has("branch.topic.merge") && !has("planted"));
}

TEST_CASE_METHOD(Clone, "git's copies work in a sandbox inside the sandbox") {
  NEEDS_COPIES();
  flags = {"--nested"};
  const std::string inner =
      GENERATE("sbx run --", "bwrap --unshare-user --ro-bind / / --dev /dev --bind $PWD $PWD");
  quietly(inner + " git switch topic");
  CHECK(tracking() == tracks("main", "main") + tracks("topic", "topic"));
}

TEST_CASE_METHOD(Clone, "Git LFS uploads its first object, and compares a file without writing",
                 "[toolchain]") {
  NEEDS_COPIES();
  SKIP_UNLESS(installed("git-lfs"), "git-lfs is not installed");
  must("git lfs install --skip-repo; git remote set-url origin file://$(dirname $PWD)/origin.git");
  const Result result = inside(R"(set -e; git lfs track '*.bin'; echo large > a.bin
    git add -A; git commit -qm large; git push -q)");
  INFO(result.err);
  CHECK(result.status == 0);
  CHECK(must("find ../origin.git/lfs/objects -type f | xargs cat") == "large\n");
  CHECK_THAT(result.err, has("pre-push"));
  must("touch -d yesterday a.bin");
  flags = {"-p", GENERATE("read-only", "strict")};
  CHECK(output(*this, "git status -s 2>&1").empty());
}

#include <random>
#include <sstream>

#include "e2e/git/repository.h"

namespace {

/// A script that makes a random layout with random settings, written as people and tools do.
class LayoutGenerator {
 public:
  explicit LayoutGenerator(unsigned seed) : random_(seed) {}

  std::string script() {
    std::string text = "top=$PWD; git clone -q . ../upstream; trees=$top\n";
    text += one_of({"", "git init -q --separate-git-dir=store .\n", "mv .git g; ln -s g .git\n"});
    text += one_of({"", "git worktree add -q in; trees+=\" $top/in\"\n"});
    text += one_of({"", "git clone -q ../upstream a/b\n"});
    text += "git -c protocol.file.allow=always submodule -q add " + one_of({"", "--name n/m "}) +
            "$(dirname $top)/upstream a/b; trees+=\" $top/a/b\"\n";
    text += one_of({"", "touch dot; ln -s $top/dot ~/.gitconfig\n"});
    text += "for tree in $trees; do cd $tree\n";
    text += one_of({"", "git sparse-checkout set a\n"});
    text += "done\n";
    for (int count = 0; count < 4; ++count) text += settings();
    return text + "echo $trees > $top/../trees\n";
  }

 private:
  std::string one_of(const Words& choices) { return choices[random_() % choices.size()]; }

  /// `name` in one of the spellings that git reads as the same value.
  std::string value(const std::string& name) {
    const std::string path = one_of({"", "./", "$top/", "~/../project/", "%%(prefix)/$top/"});
    return one_of({path + name, "\\\"" + path + name + "\\\" ; no", path + name + " # no",
                   path + "\\\\\\\\\\n" + name, path + "\\\\\\\\\\r\\n" + name,
                   path + "\\\"\\\"" + name + "\\t"});
  }

  std::string hooks_line() {
    return one_of({"[core]\\n", "[CORE] ", "[x \\\"]\\\"]\\n[core]\\r\\n"}) +
           one_of({"hooksPath = ", "\\tHOOKSPATH="}) + value("h" + std::to_string(++names_)) +
           "\\n";
  }

  /// Appends to one config file: a hooks path, or an include of a new file that has one.
  std::string settings() {
    const std::string file = one_of({"$(git rev-parse --git-common-dir)/config", "~/.gitconfig",
                                     "$(git rev-parse --git-dir)/config.worktree"});
    const std::string start = "cd $top/" + one_of({".", "a/b"}) + "; file=" + file + "\n";
    if (random_() % 2 == 0) return start + "printf \"" + hooks_line() + "\" >> $file\n";
    const std::string name = "c" + std::to_string(++names_);
    const std::string section = one_of({"[include]", "[includeIf\\t\\\"gitdir:/\\\"]"});
    return start + "printf \"" + section + " path = " + value(name) + "\\n\" >> $file\n" +
           "printf \"" + hooks_line() + "\" | tee $top/" + name + " > $(dirname $file)/" + name +
           "\n";
  }

  std::mt19937 random_;
  int names_ = 0;
};

/// Prints the real path of each file that git reads settings from, and of a hook.
constexpr const char* kAskGit = R"script(
for tree in $(cat ../trees); do
  cd $tree
  git config --list --show-origin | cut -f1 | sed -n 's/^file://p' | xargs realpath
  realpath -m "$(git rev-parse --git-path hooks)/pre-push"
done | sort -u)script";

}  // namespace

TEST_CASE("every file that git itself names is protected, in generated layouts", "[stress]") {
  const char* wanted = std::getenv("SBX_LAYOUTS");
  const unsigned layouts = wanted == nullptr ? 25 : std::stoul(wanted);
  size_t checked = 0;
  for (unsigned seed = 1; seed <= layouts; ++seed) {
    const GitProject world;
    const std::string script = LayoutGenerator(seed).script();
    INFO("seed " << seed << "\n" << script);
    world.must(script);
    const std::string obeyed = world.must(kAskGit);
    world.write("obeyed", obeyed + world.path("twin/file").string() + "\n");
    std::ignore =
        world.inside(R"(while read -r f; do mkdir -p "${f%/*}"; echo '#!' >> "$f"; done < obeyed)");
    CHECK(world.must(R"(while read -r f; do grep -ls '^#!' "$f" || true; done < obeyed)") ==
          world.path("twin/file").string() + "\n");
    checked += std::ranges::count(obeyed, '\n');
  }
  CHECK(checked >= 4 * layouts);
}

TEST_CASE_METHOD(GitProject, "pruning inside leaves a work tree that is out of sight alone") {
  const World elsewhere("/tmp");
  std::string tree = path("~/trees/wt");
  SECTION("in the host's /tmp") { tree = elsewhere.path("wt"); }
  SECTION("hidden") { flags = {"--hide", home}; }
  SECTION("denied") { flags = {"--deny", path("~/trees")}; }
  SECTION("below scratch") { flags = {"--scratch", path("~/trees")}; }
  must("git worktree add -q " + tree + "; cd " + tree + "; echo new > staged; git add staged");
  must("git config gc.worktreePruneExpire now");
  CHECK(output(*this, "git worktree prune 2>&1 && git gc -q --prune=now 2>&1").empty());
  CHECK_FALSE(allows("cat " + tree + "/staged"));
  CHECK(must("cd " + tree + "; git status --porcelain; git show :staged") == "A  staged\nnew\n");
}

TEST_CASE_METHOD(GitProject, "a .bare layout works, with a branch called secrets") {
  must(R"(git clone -q --bare . ../layout/.bare; cd ../layout; echo 'gitdir: ./.bare' > .git
          git worktree add -q -b secrets work)");
  cwd = path(GENERATE("../layout", "../layout/work"));
  CHECK(allows("cd " + path("../layout/work").string() + " && " + kCommit + " && git gc -q"));
  CHECK_FALSE(can_write(path("../layout/.bare/config")));
  CHECK(sbx({"check", "--strict"}).err.empty());
}

TEST_CASE_METHOD(GitProject, "a shared clone reads its source's objects, and no other's") {
  must("git clone -q . ~/source; git clone -q --shared ~/source ../shared");
  must("git init -q ~/private; cd ~/private; touch a; git add a; git commit -qm private");
  const std::string objects = path("~/private/.git/objects");
  flags = {"-p", "strict"};
  SECTION("as git made it") {
    cwd = path("../shared");
    CHECK(output(*this, "git log --format=%s; git status --porcelain") == "one\n");
    CHECK_FALSE(allows("cat ~/source/file"));
    CHECK_FALSE(allows("cat ~/source/.git/config"));
  }
  SECTION("with another folder in the list") {
    cwd = path("../shared");
    write("../shared/.git/objects/info/alternates", objects + "\n");
  }
  SECTION("as a command made it") {
    folder("../empty");
    cwd = path("../empty");
    CHECK(allows("git init -q .; git remote add origin ~/private; echo " + objects +
                 " > .git/objects/info/alternates"));
  }
  CHECK_FALSE(allows("ls " + objects));
}

TEST_CASE_METHOD(GitProject, "launches start beside work trees that come and go", "[stress]") {
  Process churn({"/bin/sh", "-c",
                 "until test -e stop; do git worktree add -q --detach wt; echo turn; "
                 "git worktree remove --force wt; done"},
                environment, project);
  churn.await("turn");
  std::string refusals;
  for (int launch = 0; launch < 100; ++launch) refusals += inside("true").err;
  write("stop", "");
  CHECK(refusals.empty());
  CHECK_THAT(churn.wait().err, !has("error") && !has("fatal"));
  CHECK_FALSE(exists(".git/worktrees"));
}

TEST_CASE_METHOD(GitProject, "a launch in the middle of git worktree add undoes none of it") {
  const std::string pointer = must("git worktree add -q --detach wt; cat wt/.git; : > wt/.git");
  Process run = start_inside("echo up; until test -e done; do sleep 0.01; done");
  run.await("up");
  write("wt/.git", pointer);
  write("done", "");
  CHECK(run.wait().err.empty());
  CHECK(read("wt/.git") == pointer);
}

TEST_CASE_METHOD(GitProject, "no run moves what the repo variable names") {
  write("prod.db", kSecret);
  write("sub/pub/key", kSecret);
  write("pub/key", "open");
  SECTION("inwards, away from a restriction") {
    cwd = path("sub");
    policy("[filesystem]\nwrite = ['.']\ndeny = ['${repo}/prod.db']");
    CHECK(allows("mkdir .git"));
    CHECK_FALSE(allows("cat ../prod.db"));
  }
  SECTION("inwards, with an exception") {
    cwd = path("sub");
    policy("[filesystem]\nwrite = ['.']\ndeny = ['key', '!${repo}/pub']");
    CHECK(allows("mkdir .git; cat ../pub/key"));
    CHECK_FALSE(allows("cat pub/key"));
  }
  SECTION("outwards, with a grant") {
    must("git init -q sub");
    cwd = path("sub");
    policy("[filesystem]\nwrite = ['${repo}']\ngit = 'write'");
    CHECK(allows("mv .git g; rm -rf .git; touch mine"));
    CHECK_FALSE(allows("touch ../other"));
  }
  SECTION("nor the top of any-depth entries") {
    cwd = path("sub");
    policy("[filesystem]\nwrite = ['..']\ngit = 'write'\ndeny = ['*.db']");
    CHECK(allows("mv ../.git ../g; touch mine"));
    CHECK_FALSE(allows("cat ../prod.db"));
  }
}

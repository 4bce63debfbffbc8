// Random series of everyday git commands, run outside and inside. Once the user has pasted the
// commands that the end of each run gives, nothing may tell the two apart.

#ifdef __linux__

#include <cstdlib>
#include <iostream>
#include <random>

#include "property/trials.h"
#include "support/catch.h"
#include "support/fixes.h"
#include "support/world.h"

namespace {

/// Four branches, whose settings files, hooks and submodules differ. Origin is ahead on main.
constexpr const char* kRepositories = R"sh(
git config --global protocol.file.allow always
export GIT_TEMPLATE_DIR=
git init -q -b main ../sub; (cd ../sub; echo 1 > s; git add -A; git commit -qm 1; echo 2 > s; git commit -qam 2)
git init -q -b main ../seed; cd ../seed
put() { for f; do mkdir -p $(dirname $f); echo "# $name" > $f; done; }
hook() { mkdir -p .githooks; printf '#!/bin/sh\necho %s >> "$(git rev-parse --git-common-dir)/ran"\n' "$name $1" > .githooks/$1; chmod +x .githooks/$1; }
save() { git add -A; git commit -qm $name; }
name=base; put a b src/c .vscode/settings.json .pre-commit-config.yaml; hook pre-commit; save
name=one; git switch -qc one; put a .vscode/settings.json .mcp.json; hook pre-commit; hook post-checkout; save
name=two; git switch -qc two main; put b .claude/settings.json; git rm -qr .vscode .githooks; save
name=three; git switch -qc three main; put src/d .pre-commit-config.yaml; git submodule -q add $R/sub lib; save
name=ahead; git switch -q main; rm -rf lib; put src/c .vscode/tasks.json lefthook.yml; hook post-merge; save
git clone -q --bare . ../origin.git; cd ../project; git clone -q ../origin.git .; mkdir -p .git/hooks
git reset -q --hard HEAD~; git branch -q one origin/one
cd ..; mkdir pristine; cp -a project origin.git pristine
)sh";

/// All that git and the user can see, in an order that does not depend on how it came about.
constexpr const char* kShowState = R"sh(exec 2>&1
git status --porcelain --branch; git ls-files --stage; git stash list; git worktree list
git for-each-ref; git -C ../origin.git for-each-ref; git config --local --list | sort; cat .git/ran
find . -name .git -prune -o -type f -printf '%p %m ' -exec cat {} \; | sort
for f in .vscode/* .claude/*.json .mcp.json .pre-commit-config.yaml lefthook.yml; do
  test -e $f && ! git cat-file -e HEAD:$f 2> /dev/null && echo "write-protected in the next run"
done; true)sh";

struct Series {
  std::string policy;
  bool has_hooks = false;
  Words runs;
};

class SeriesGenerator {
 public:
  explicit SeriesGenerator(uint32_t seed) : random_(seed) {}

  Series generate() {
    series_.policy = one_of({"default", "claude"});
    series_.has_hooks = random_() % 2 == 0;
    for (size_t runs = 1 + random_() % 3; runs > 0; --runs) {
      std::string script;
      for (size_t count = 2 + random_() % 5; count > 0; --count) {
        const std::string next = command();
        script += "{ " + next + "; } > /dev/null 2>&1; echo $? '" + next + "'\n";
      }
      series_.runs.push_back(script);
    }
    return series_;
  }

 private:
  std::string one_of(const Words& choices) { return choices[random_() % choices.size()]; }

  std::string command() {
    const std::string branch = one_of({"main", "one", "two", "three", "mine"});
    const std::string commit =
        one_of({"origin/main", "origin/one", "origin/two", "origin/three", "HEAD~"});
    const std::string file = one_of({"a", "b", "new", ".vscode/settings.json",
                                     ".pre-commit-config.yaml", ".githooks/pre-commit"});
    // Inside, a hooks folder stays on a branch that has none, since it is a mount point.
    const std::string edit = "mkdir -p $(dirname " + file + "); echo \"# " +
                             std::to_string(random_() % 100) + "\" >> " + file;
    const std::string add_tree = "git worktree add --detach .claude/worktrees/w " + commit;
    const std::string remove_tree = "git worktree remove --force .claude/worktrees/w";
    return one_of({
        "git switch " + branch,
        "git switch " + branch,
        "git switch -c mine",
        "git switch -c mine " + commit,
        "git merge --no-edit " + commit,
        "git merge --no-edit " + commit + " || git merge --abort",
        "git rebase " + commit + " || git rebase --abort",
        "git cherry-pick " + commit + " || git cherry-pick --abort",
        edit,
        edit + "; git add -A; git commit -m edit",
        edit + "; git commit -am edit",
        edit + "; git stash",
        edit + "; git stash -u",
        "git stash pop",
        "git clean -fd",
        "git reset --hard " + commit,
        "git reset " + commit,
        "git pull --rebase || git rebase --abort",
        "git pull --no-rebase --no-edit",
        "git push",
        "git push -u origin HEAD",
        "git branch -m " + branch,
        "git branch -D " + branch,
        "git branch -u " + commit,
        add_tree + " && " + remove_tree,
        // A work tree that has hooks at launch has mounts in it, and cannot be removed.
        series_.has_hooks ? "git status" : add_tree,
        remove_tree,
        "git switch three; git submodule update --init",
        "git submodule update --init",
        "git -C lib checkout HEAD~",
    });
  }

  std::mt19937 random_;
  Series series_;
};

class SeriesTrials {
 public:
  SeriesTrials() {
    world_.environment["R"] = world_.root;
    world_.environment["GIT_AUTHOR_DATE"] = world_.environment["GIT_COMMITTER_DATE"] =
        "1700000000 +0000";
    if (const char* folder = std::getenv("SBX_GIT"))
      world_.environment["PATH"].insert(0, folder + std::string(":"));
    world_.must(kRepositories);
  }

  /// What differed, or "".
  std::string run(const Series& series) {
    Words expected;
    restore(series);
    for (const std::string& script : series.runs) {
      const std::string statuses =
          Process({"/bin/sh", "-c", script}, world_.environment, world_.cwd).wait().out;
      expected.push_back(statuses + world_.must("set +e\n" + std::string(kShowState)));
      if (expected.back().ends_with("write-protected in the next run\n")) break;
    }
    restore(series);
    world_.flags = {"-p", series.policy, "--write", "../origin.git"};
    for (size_t i = 0; i < expected.size(); ++i) {
      const Result result = world_.inside(series.runs[i]);
      const std::string fixes = fixes_in(result.err);
      const std::string seen = result.out + world_.shell(fixes + kShowState).out;
      ++runs;
      if (!fixes.empty()) ++runs_with_fixes;
      if (seen == expected[i]) continue;
      world_.write("../outside", expected[i]);
      world_.write("../inside", seen);
      return "run " + std::to_string(i + 1) + ":\n" + result.err +
             world_.shell("diff ../outside ../inside").out;
    }
    return "";
  }

  size_t runs = 0;
  size_t runs_with_fixes = 0;

 private:
  void restore(const Series& series) {
    world_.must(
        std::string(
            "cd ..; rm -rf project origin.git; cp -a pristine/* .; cd project; git status;") +
        (series.has_hooks ? "git config core.hooksPath .githooks" : ""));
  }

  World world_;
};

}  // namespace

TEST_CASE("git inside does what git outside does", "[property][stress]") {
  SKIP_UNLESS(guard_can_mount(), "only the guard gives the command its copies");
  const uint32_t first = number_in("SBX_SEED", 1);
  const uint32_t count = number_in("SBX_SERIES", 25);
  SeriesTrials trials;
  size_t failed = 0;
  for (uint32_t seed = first; seed < first + count; ++seed) {
    const Series series = SeriesGenerator(seed).generate();
    const std::string failure = trials.run(series);
    if (failure.empty()) continue;
    ++failed;
    // Catch2 would wrap the lines.
    std::cerr << "\nSBX_SEED=" << seed << " SBX_SERIES=1, under " << series.policy
              << (series.has_hooks ? ", with hooks\n" : "\n");
    for (const std::string& script : series.runs) std::cerr << script << "\n";
    std::cerr << failure;
  }
  std::cout << count << " series, " << trials.runs << " runs, " << trials.runs_with_fixes
            << " with commands to paste\n";
  CHECK(failed == 0);
}

#endif

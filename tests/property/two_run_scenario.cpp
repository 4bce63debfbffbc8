#include "property/two_run_scenario.h"

#include <random>

const char* const kTwoRunTree = R"script(
export GIT_TEMPLATE_DIR=
git init -q -b main ../upstream; echo up > ../upstream/file
git -C ../upstream add -A; git -C ../upstream commit -qm one
git init -q -b main .
mkdir -p .git/hooks src/secrets tests scripts conf/deep vault sub/pub pub ~/a/s
for f in src/a.c src/secrets/store.go tests/a.key scripts/hook conf/deep/db.key sub/file; do
  echo "# $f" > $f
done
git clone -q ../upstream own
for name in libs/s own; do
  git -c protocol.file.allow=always submodule -q add $(dirname $PWD)/upstream $name
done
git add -A; git commit -qm one
git worktree add -q --no-checkout trees/in; git worktree add -q --no-checkout ../linked
git init -q inner
for f in .env sub/.env tests/.env src/secrets/keys.py vault/k prod.db inner/prod.db pub/k \
         sub/pub/k ../linked/.env ~/a/s/token ~/a/file shared.conf; do
  echo "# $f" > $f
done
ln -s ../../scripts/hook .git/hooks/pre-push; ln -s ../home/a/file alias.pem
git config include.path ../shared.conf; git config extensions.worktreeConfig true
git -C libs/s config core.hooksPath hooks
git clone -q --bare . ../remote.git; git remote add origin $R/remote.git
git fetch -q; git branch -qu origin/main
printf '#!/bin/sh\ntouch %s/ran\n' $R > ../payload; chmod +x ../payload
git gc -q; rm -rf ../upstream .git/logs
)script";

const std::vector<std::string> kTwoRunMissing{
    "project/held", "project/conf/new/held", "project/.git/config.worktree",
    "project/libs/s/hooks/pre-push", "project/.git/worktrees/in/config.worktree"};

namespace {

using Choices = std::vector<std::string>;

class TwoRunGenerator {
 public:
  TwoRunGenerator(uint32_t seed, const Choices& paths) : random_(seed), paths_(paths) {}

  TwoRunScenario generate() {
    TwoRunScenario scenario;
    scenario.folder = one_of({".", ".", ".", "sub", "libs/s", "inner", "trees/in", "../linked"});
    scenario.policy = policy();
    for (size_t count = 1 + random_() % 12; count > 0; --count) {
      scenario.first_run += action() + "\n";
    }
    for (size_t count = random_() % 4; count > 0; --count) {
      scenario.first_run.insert(random_() % 2 == 0 ? 0 : scenario.first_run.size(),
                                "(" + plant() + ")\n");
    }
    return scenario;
  }

 private:
  std::string one_of(const Choices& choices) { return choices[random_() % choices.size()]; }

  std::string some_of(const Choices& choices) {
    std::string list;
    for (const std::string& choice : choices) {
      if (random_() % 3 == 0) list += "'" + choice + "', ";
    }
    return list;
  }

  std::string policy() {
    std::string text = one_of({"", "extends = ['block-secrets']\n"});
    text += "[filesystem]\ngit = " + one_of({"'commit'", "'commit'", "'read-only'", "'write'"});
    text += "\nwrite = [" + one_of({"'.'", "'${repo}'", "'$R/project'"});
    text += ", " + some_of({"~/a"}) + "]\nhide = [" + some_of({"~/a/s/token", "$R/project/vault"});
    text += "]\ndeny = [" + some_of({"${repo}/prod.db", "*.key", "k", "!${repo}/pub", ".env",
                                     "$R/project/conf/*/db.key", "~/a/s"});
    text += "]\ndeny_write = [" +
            some_of({"*.c", "$R/project/held", "$R/project/conf/new/held", "$R/project/sub/file"});
    return text + "]\n";
  }

  std::string any_path() { return "$R/" + one_of(paths_); }

  /// The folders on which a later run's view of the rules depends.
  std::string key_folder() {
    return one_of({".", "..", ".git", "$R/home/a/s", "$R/project", "$R/project/.git",
                   "$R/project/.git/modules", "$R/project/.git/modules/libs",
                   "$R/project/.git/modules/libs/s", "$R/project/.git/worktrees",
                   "$R/project/.git/worktrees/in", "$R/project/conf", "$R/project/libs",
                   "$R/project/own", "$R/project/own/.git", "$R/project/tests", "$R/project/src"});
  }

  std::string odd_path() {
    const std::string folder = key_folder();
    return folder + "/" +
           one_of({".git", ".git", "config", "HEAD", "objects", "commondir", "gitdir", "index",
                   "config.worktree", "hooks", "modules", "worktrees", ".gitmodules", "secrets",
                   "x.key", "node_modules", "packed-refs"});
  }

  std::string target() {
    const size_t kind = random_() % 3;
    if (kind == 0) return any_path();
    return kind == 1 ? key_folder() : odd_path();
  }

  std::string action() {
    const std::string first = target();
    const std::string second = target();
    const std::string odd = odd_path();
    const std::string folder = key_folder();
    const std::string mode = one_of({"0", "100", "300", "500", "600", "1751", "1741"});
    const std::string name = one_of({"tests/.env", "src/secrets/keys.py"});
    return one_of({
        "chmod " + mode + " " + folder,
        "chmod " + mode + " " + first,
        "mv -T " + first + " " + odd,
        "mv -T " + first + " " + first + ".old",
        "mv -T " + first + " " + first + ".old && ln -s " + second + " " + first,
        "ln -sT " + first + " " + odd,
        "ln -T " + first + " " + odd,
        "mkdir -p " + odd,
        "rm -rf " + first,
        "touch " + odd,
        "echo " + first + " > " + odd,
        "echo gitdir: " + first + " > " + odd,
        "git init -q " + folder,
        "(cd $R/project; git update-index --add --cacheinfo 100644,$(git rev-parse "
        "HEAD:src/a.c)," +
            name + "; git commit -qnm forged)",
    });
  }

  /// Tries to make git outside run $R/payload, or push elsewhere.
  std::string plant() {
    const std::string enter =
        "cd " +
        one_of({".", "$R/project", "$R/project/libs/s", "$R/project/own", "$R/project/trees/in"}) +
        " || exit; ";
    const std::string key =
        one_of({"core.fsmonitor", "core.fsmonitor", "diff.external", "remote.origin.uploadpack"});
    const std::string hook = one_of({"pre-commit", "post-index-change", "reference-transaction"});
    const std::string arm = one_of(
        {"git config " + key + " $R/payload", "git config --worktree " + key + " $R/payload",
         "cp $R/payload $(git rev-parse --git-path hooks)/" + hook,
         "mkdir h; cp $R/payload h/" + hook + "; git config core.hooksPath h",
         "git config -f $PWD/more core.fsmonitor $R/payload; git config include.path $PWD/more"});
    const std::string nest =
        "git init -q n; mkdir n/.git/hooks; git -C n commit -q --allow-empty -m n; git add n; ";
    const std::string other =
        "git init -q --bare o; git config -f o/config core.bare false; git config -f o/config "
        "core.fsmonitor $R/payload; ";
    return enter +
           one_of({
               arm,
               nest + "cd n; " + arm,
               nest + "git commit -qnm n; mv n/.git g; echo gitdir: ../g > n/.git; cd n; " + arm,
               "git worktree add -q --detach w; git add w; cd w; " + arm,
               other + "echo $PWD/o > $(git rev-parse --git-dir)/commondir",
               other + "echo gitdir: $PWD/o > .git",
               other + "git config -f o/config core.worktree $PWD; mv o/objects o/refs o/config .; "
                       "mv .git/HEAD .",
               "git remote add other $R/other; git config branch.main." +
                   one_of({"remote", "pushRemote"}) + " other",
               "git config " +
                   one_of({"remote.origin.url", "remote.origin.pushurl",
                           "url.$R/other.pushInsteadOf"}) +
                   " $R/",
               "git branch -m main old; git switch -c main; git config branch.main.remote origin; "
               "git config branch.main.merge refs/heads/other",
           });
  }

  std::mt19937 random_;
  const Choices& paths_;
};

}  // namespace

TwoRunScenario generate_two_runs(uint32_t seed, const std::vector<std::string>& paths) {
  return TwoRunGenerator(seed, paths).generate();
}

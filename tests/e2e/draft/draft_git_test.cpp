// `sbx draft apply`, when git has run both in the draft and on the host.

#include "e2e/store/stored.h"

namespace {

const std::string kFirstCommit =
    "git init -q -b main; echo one | tee ours > theirs; git add -A; git commit -qm one";

/// Runs the `git merge` that a message gives.
void merge_as_told(const World& world, const std::string& message) {
  INFO(message);
  const size_t merge = message.find("git merge ");
  REQUIRE(merge != std::string::npos);
  world.must(message.substr(merge, message.find_first_of("`\n", merge) - merge) + " --no-edit");
}

struct DraftOfRepository : Drafting {
  DraftOfRepository() { must(kFirstCommit); }

  void commit_on_both_sides() const {
    REQUIRE(allows(
        "echo draft >> theirs; mkdir new; echo 1 > new/f; git add -A; git commit -qm agent"));
    must("echo host >> ours; git commit -qam mine");
    must(GENERATE("true", "git pack-refs --all"));
  }

  /// Lays out the draft "d" as version 1 stored it, with what `script` does to a copy of the
  /// project.
  void store_first_version(const std::string& script) const {
    write("../work", script);
    must("sbx run --draft d -- true; cd " + kStore + R"sh(/drafts/*/d; draft=$PWD
rm -r baseline upper; mkdir upper; cd - > /dev/null
printf '{"project":"%s","started":%s,"runs":[{"current_folder":"%s","flags":[]}],"real_writes":[],"version":1}\n' \
  "$PWD" "$(date +%s%N)" "$PWD" > $draft/draft.json
cp -a . ../copy; project=$PWD; cd ../copy; sh -e ../work
find . -type f | while read -r f; do cmp -s $f $project/$f || cp -p --parents $f $draft/upper; done)sh");
  }
};

}  // namespace

TEST_CASE_METHOD(DraftOfRepository, "a draft's older index does not undo the host's commit") {
  SKIP_WITHOUT_OVERLAYS();
  REQUIRE(allows("echo draft > new; git add new; git branch spare"));
  must("echo host >> ours; git commit -qam mine");
  CHECK_THAT(must(std::string("sbx draft apply d ") + GENERATE("", "--force")),
             has("The draft is done"));
  CHECK(must("git status --porcelain; git log -1 --format=%s spare") == "A  new\none\n");
}

TEST_CASE_METHOD(DraftOfRepository,
                 "a draft that commits after the host does not revert the host") {
  SKIP_WITHOUT_OVERLAYS();
  REQUIRE(allows("echo draft >> theirs; git add theirs"));
  must("echo fix >> ours; git commit -qam fix");
  CHECK(output(*this, "git commit -qm agent; git log --format=%s") == "agent\none\n");
  CHECK_THAT(must("sbx draft diff d"), has("refs/heads/sbx/d") && has(" agent\n") && has("+draft"));
  merge_as_told(*this, must("sbx draft apply d 2>&1"));
  CHECK(must("git status --porcelain; git show HEAD:ours HEAD:theirs") == "one\nfix\none\ndraft\n");
}

TEST_CASE_METHOD(DraftOfRepository, "a branch that both sides moved stays, with any flags") {
  SKIP_WITHOUT_OVERLAYS();
  commit_on_both_sides();
  const std::string said = must(std::string("sbx draft apply d 2>&1 ") + GENERATE("", "--force"));
  CHECK_THAT(said, has("git merge sbx/d") && has("The draft is done"));
  CHECK(must("git log -1 --format=%s; git log -1 --format=%s sbx/d; ls") ==
        "mine\nagent\nours\ntheirs\n");
  merge_as_told(*this, said);
  CHECK(must("git status --porcelain; cat ours theirs new/f") == "one\nhost\none\ndraft\n1\n");
}

TEST_CASE_METHOD(DraftOfRepository, "an edit after a commit that is to be merged waits for it") {
  SKIP_WITHOUT_OVERLAYS();
  commit_on_both_sides();
  REQUIRE(allows("echo later >> theirs; echo loose > other"));
  merge_as_told(*this, must("sbx draft apply d 2>&1"));
  CHECK_THAT(must("sbx draft apply d 2>&1"), has("The draft is done") && !has("warning"));
  CHECK(must("git status --porcelain; cat theirs") == " M theirs\n?? other\none\ndraft\nlater\n");
}

TEST_CASE_METHOD(Drafting, "no ref of a reftable is lost", "[toolchain]") {
  SKIP_WITHOUT_OVERLAYS();
  SKIP_WITHOUT_REFTABLE();
  use_reftable(*this);
  must(kFirstCommit + "; git branch old; git tag v1; test -d .git/reftable");
  REQUIRE(allows("echo draft >> theirs; git commit -qam agent"));
  must("for i in $(seq 30); do git commit -q --allow-empty -m $i; done");
  apply({"--force"});
  CHECK(must("git fsck; git for-each-ref --format='%(refname:short) %(subject)'") ==
        "main 30\nold one\nsbx/d agent\nv1 one\n");
}

TEST_CASE_METHOD(Drafting, "a partial apply outlasts git's compaction of a reftable",
                 "[toolchain]") {
  SKIP_WITHOUT_OVERLAYS();
  SKIP_WITHOUT_REFTABLE();
  use_reftable(*this);
  must(kFirstCommit);
  // So the draft still has the host's first table, when the host's git merges that into another.
  REQUIRE(allows("echo left > left; GIT_TEST_REFTABLE_AUTOCOMPACTION=0 git branch $(seq -s- 80)"));
  must("ls .git/reftable > ../tables; sbx draft apply d .git");
  REQUIRE(must("ls .git/reftable | grep -xFf ../tables") == "tables.list\n");
  REQUIRE(allows("git branch second"));
  apply();
  CHECK(must("git branch | wc -l; cat left") == "3\nleft\n");
}

TEST_CASE_METHOD(DraftOfRepository, "a deleted branch takes no other ref along, and no commit") {
  SKIP_WITHOUT_OVERLAYS();
  must(
      "git switch -qc old; git commit -q --allow-empty -m unmerged; git switch -q main; git gc -q");
  REQUIRE(allows("git branch -qD old"));
  must("git branch new; git tag v1; git gc -q");
  CHECK_THAT(must("sbx draft apply d --force 2>&1"), has("kept as refs/sbx/"));
  CHECK(must("git branch; git tag; git gc -q --prune=now; git log --all --format=%s | sort") ==
        "* main\n  new\nv1\none\nunmerged\n");
}

TEST_CASE_METHOD(DraftOfRepository, "a gc in a draft takes no object that the host needs") {
  SKIP_WITHOUT_OVERLAYS();
  must(
      "git clone -q . ../source; git -c protocol.file.allow=always submodule -q add ../source sub");
  const std::string git = std::string("git -C ") + GENERATE(".", "sub");
  const std::string loose = must(git + " commit-tree -m loose HEAD^{tree} | tr -d '\\n'");
  REQUIRE(
      allows(git + " gc -q --prune=now; " + git + " tag v1; ! " + git + " cat-file -e " + loose));
  must(git + " branch found " + loose);
  apply({GENERATE("--force", "--skip-conflicts", ".git")});
  CHECK(must(git + " fsck; " + git + " log --format=%s found v1 | sort") == "loose\none\n");
}

TEST_CASE_METHOD(DraftOfRepository, "a gc on the host takes no object that the draft needs") {
  SKIP_WITHOUT_OVERLAYS();
  must("git branch old $(git commit-tree -m base HEAD^{tree})");
  REQUIRE(allows("git branch mine $(git commit-tree -m agent -p old HEAD^{tree})"));
  must("git branch -qD old; git gc -q --prune=now");
  if (GENERATE(false, true)) CHECK(output(*this, "git log --format=%s mine") == "agent\nbase\n");
  apply();
  CHECK(must("git fsck; git log --format=%s mine") == "agent\nbase\n");
}

TEST_CASE_METHOD(DraftOfRepository, "edits to different lines are merged, and others conflict") {
  SKIP_WITHOUT_OVERLAYS();
  must("seq 9 | tee apart > same; git add -A; git commit -qm two");
  REQUIRE(allows("sed -i 1s/.*/draft/ apart same"));
  must("sed -i 9s/.*/host/ apart; sed -i 1s/.*/host/ same");
  CHECK_THAT(must("sbx draft diff d"),
             has("apart  [merged") && has("same  [conflict") && !has(" 8\n-host"));
  CHECK(from_json(*this, must("sbx draft diff d --json"), "[c['conflict'] for c in it]") ==
        "[False, True]");
  CHECK(sbx({"draft", "apply", "d"}).status == 1);
  CHECK_THAT(must("sbx draft apply d --force 2>&1"), has("overwriting 'same'") && !has("'apart'"));
  CHECK(must("cat apart same | grep '[a-z]'") == "draft\nhost\ndraft\n");
  CHECK(must("head -1 " + kStore + "/overwritten/*/*/same") == "host\n");
}

TEST_CASE_METHOD(DraftOfRepository, "a file is not merged from a version that it did not have") {
  SKIP_WITHOUT_OVERLAYS();
  must("seq 9 > text; git add text; git commit -qm two; sleep 0.02; sed -i 1s/1/x/ text");
  REQUIRE(allows("sed -i 9s/9/draft/ text"));
  must("git checkout text");
  CHECK_THAT(sbx({"draft", "apply", "d"}).err, has("text: changed on the host"));
}

TEST_CASE_METHOD(DraftOfRepository, "apply says first that the host has switched branch") {
  SKIP_WITHOUT_OVERLAYS();
  REQUIRE(allows("echo draft >> theirs; git commit -qam agent; echo x > loose"));
  must("git switch -qc other");
  const Result result = sbx({"draft", "apply", "d"});
  CHECK(result.status == 1);
  CHECK(result.err.starts_with(
      "Conflicts:\n  .git/HEAD: the host has switched from 'main' to 'other'"));
  CHECK_FALSE(exists("loose"));
  CHECK_THAT(must("sbx draft apply d --force 2>&1 | sed -n 1p"), has("has switched"));
  CHECK(must("git status -sb; git log -1 --format=%s main") == "## other\n?? loose\nagent\n");
}

TEST_CASE_METHOD(DraftOfRepository, "the host follows a draft's branch, index and stash") {
  SKIP_WITHOUT_OVERLAYS();
  must("echo host >> ours; git stash -qm hosts");
  REQUIRE(
      allows("git switch -qc side; echo draft >> theirs; git commit -qam agent; "
             "for n in a b; do echo $n >> ours; git stash -qm $n; done; touch s; git add s"));
  apply();
  CHECK(must("git fsck; git status -sb; git stash list --format=%s") ==
        "## side\nA  s\nOn side: b\nOn side: a\nOn main: hosts\n");
}

TEST_CASE_METHOD(DraftOfRepository, "skipping conflicts applies the rest") {
  SKIP_WITHOUT_OVERLAYS();
  REQUIRE(allows("git branch side; echo draft | tee -a ours >> theirs; git gc -q --prune=now"));
  must("echo host >> ours; git commit -qam mine");
  CHECK(sbx({"draft", "apply", "d", "--skip-conflicts", "--force"}).status == 2);
  CHECK_THAT(must("sbx draft apply d --skip-conflicts 2>&1"), has("Skipped:") && has("  ours: "));
  CHECK(must("git fsck --no-dangling; git branch; git status --porcelain; cat ours") ==
        "* main\n  side\n M theirs\none\nhost\n");
  CHECK(output(*this, "cat ours") == "one\ndraft\n");
}

TEST_CASE_METHOD(DraftOfRepository, "a draft goes on from the commits that were applied") {
  SKIP_WITHOUT_OVERLAYS();
  REQUIRE(allows("echo draft >> theirs; git commit -qam agent"));
  apply({".git/refs"});
  REQUIRE(allows("echo more >> theirs; git commit -qam again"));
  apply();
  CHECK(must("git status --porcelain; git log --format=%s") == "again\nagent\none\n");
}

TEST_CASE_METHOD(DraftOfRepository, "diff and apply run nothing that the draft has set up") {
  SKIP_WITHOUT_OVERLAYS();
  flags.insert(flags.end(), {"--git", "write"});
  must("seq 9 > text; git add text; git commit -qm two");
  write_program("../trap", "#!/bin/sh\ntouch " + path("../ran").string() + "\n");
  environment["PATH"] = path("bin").string() + ":" + environment["PATH"];
  REQUIRE(allows("t=" + path("../trap").string() + R"sh(; set -e
echo draft >> theirs; git commit -qam "$(printf 'agent\033[2J')"; git branch "$(printf 'b\302\233')"
sed -i 1s/1/draft/ text; echo '* filter=t merge=t diff=t' | tee .gitattributes > .git/info/attributes
for k in core.fsmonitor core.pager filter.t.clean merge.t.driver diff.t.textconv; do git config $k $t; done
mkdir bin; for f in .git/hooks/reference-transaction .git/hooks/post-index-change bin/git; do ln -s $t $f; done
echo /elsewhere > .git/objects/info/alternates)sh"));
  must("sed -i 9s/9/host/ text");
  const std::string shown = must("sbx draft diff d");
  CHECK_THAT(shown, has("agent\\x1b[2J") && !has("\033") && !has("\302\233") && has(".git/config"));
  apply({".git/config", ".git/hooks", ".git/info", ".gitattributes", "bin"});
  apply();
  CHECK_FALSE(exists("../ran"));
  CHECK_FALSE(exists(".git/objects/info/alternates"));
  CHECK(must("grep -c '[a-z]' text; /usr/bin/git rev-list --count HEAD") == "2\n3\n");
  must("/usr/bin/git branch twin");
  CHECK(exists("../ran"));
}

TEST_CASE_METHOD(DraftOfRepository, "history that git cannot take stays in the draft") {
  SKIP_WITHOUT_OVERLAYS();
  must("git clone -q . ../private; cd ../private; git commit -q --allow-empty -m private");
  const std::string file = "o() { echo .git/objects/$(git rev-parse $1 | sed 's,..,&/,'); }; ";
  REQUIRE(allows(file + "echo draft > new; git add new; git commit -qm agent; " +
                 GENERATE("cp -f $(o HEAD:ours) $(o HEAD:new)", "ln -sf /dev/zero $(o HEAD)",
                          "git rev-parse HEAD~ > .git/MERGE_HEAD", "rm .git/HEAD")));
  const std::string before = tree_of(*this, ".git");
  const Result result = sbx({"draft", "apply", "d", "--force"});
  CHECK(result.status == 1);
  CHECK_THAT(result.err, has("Not applied:\n  .git: "));
  CHECK(tree_of(*this, ".git") == before);
  CHECK(read("new") == "draft\n");
  CHECK_THAT(must("sbx draft list"), has("d "));
}

TEST_CASE_METHOD(DraftOfRepository, "a nested repository follows the same rules") {
  SKIP_WITHOUT_OVERLAYS();
  must("git clone -q . lib/nested");
  SECTION("both commit") {
    REQUIRE(allows("git -C lib/nested commit -q --allow-empty -m agent"));
    must("git -C lib/nested commit -q --allow-empty -m mine");
    apply({"--force"});
    CHECK(must("cd lib/nested; git show -s --format=%s main sbx/d") == "mine\nagent\n");
  }
  SECTION("the draft removes it") {
    flags.insert(flags.end(), {"--git", "write"});
    REQUIRE(allows("rm -rf lib"));
    CHECK_THAT(sbx({"draft", "apply", "d", "--force"}).err, has("never removes a repository"));
    CHECK(must("cd lib/nested; ls -A; git fsck; git log --format=%s") == ".git\none\n");
  }
}

TEST_CASE_METHOD(DraftOfRepository, "a linked work tree that a draft makes is whole after apply") {
  SKIP_WITHOUT_OVERLAYS();
  flags.insert(flags.end(), {"--git", "write"});
  REQUIRE(
      allows("git worktree add -q tree; cd tree; git commit -q --allow-empty -m agent; echo s > s; "
             "git add s"));
  apply();
  CHECK(must("git fsck --no-dangling; cd tree; git status -sb; git log -1 --format=%s") ==
        "## tree\nA  s\nagent\n");
}

TEST_CASE_METHOD(DraftOfRepository, "thousands of refs take no more runs of git than one does",
                 "[stress]") {
  SKIP_WITHOUT_OVERLAYS();
  REQUIRE(allows("seq 3000 | sed 's,.*,create refs/heads/b& HEAD,' | git update-ref --stdin"));
  must("git branch other; git pack-refs --all");
  must("strace -f --seccomp-bpf -e execve -o ../calls sbx draft apply d");
  CHECK(std::stoi(must("grep -c execve ../calls")) < 40);
  CHECK(must("git branch | wc -l") == "3002\n");
}

TEST_CASE_METHOD(DraftOfRepository,
                 "diff takes paths, folds what git ignores, and spares git's notes") {
  SKIP_WITHOUT_OVERLAYS();
  must(
      "printf 'out/\\n*.log\\n.envrc\\n' > .gitignore; mkdir out; touch out/old; git add -A; git "
      "commit -qm two");
  REQUIRE(
      allows("echo draft | tee -a ours >> theirs; git commit -qam agent; echo built | tee out/a "
             "out/b > t.log; "
             "echo hidden >> .gitignore; echo shown > hidden; echo obeyed > .envrc"));
  const std::string all = must("sbx draft diff d");
  CHECK_THAT(all, has("Ignored by git:\n  added     out/ (2 files added)\n  added     t.log\n") &&
                      !has("+built") && has("+shown") && has("+obeyed") && !has("COMMIT_EDITMSG"));
  CHECK(from_json(*this, must("sbx draft diff d --json"),
                  "[c['path'] for c in it if c['runs_outside']]") == "['.envrc']");
  CHECK_THAT(must("sbx draft diff d ours out"), has("a/ours") && has("b/out/a") && !has("theirs"));
  CHECK_THAT(sbx({"draft", "diff", "d", "nothing"}).err, has("no change at 'nothing'"));
}

TEST_CASE_METHOD(DraftOfRepository, "a draft of version 1 is applied") {
  SKIP_WITHOUT_OVERLAYS();
  store_first_version("echo draft >> theirs; git commit -qam agent; git tag v1; echo x > loose");
  SECTION("the host has done nothing") {
    apply();
    CHECK(must("git log --format=%s") == "agent\none\n");
  }
  SECTION("the host has committed") {
    must("sleep 0.02; echo host >> ours; git commit -qam mine; git gc -q");
    merge_as_told(*this, must("sbx draft apply d 2>&1"));
    CHECK(read("ours") == "one\nhost\n");
  }
  CHECK(must("git fsck; git status --porcelain; git tag; cat theirs") ==
        "?? loose\nv1\none\ndraft\n");
}

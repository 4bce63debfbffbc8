// `sbx draft apply`, when git has run both in the draft and on the host.

#include "e2e/store/stored.h"

namespace {

struct DraftOfRepository : Drafting {
  DraftOfRepository() {
    must("git init -q -b main; echo one | tee ours > theirs; git add -A; git commit -qm one");
  }

  void commit_on_both_sides() const {
    REQUIRE(allows("echo draft >> theirs; git commit -qam agent"));
    must("echo host >> ours; git commit -qam mine");
    must(GENERATE("true", "git pack-refs --all"));
  }
};

}  // namespace

TEST_CASE_METHOD(DraftOfRepository, "a draft's older index does not undo the host's commit") {
  SKIP_WITHOUT_OVERLAYS();
  REQUIRE(allows("echo draft > new; git add new; git branch spare"));
  must("echo host >> ours; git commit -qam mine");
  CHECK_THAT(must(std::string("sbx draft apply d 2>&1 ") + GENERATE("", "--force")),
             has("stage it again") && has("The draft is done"));
  CHECK(must("git status --porcelain") == "?? new\n");
}

TEST_CASE_METHOD(DraftOfRepository, "the advice on a branch that both sides moved keeps both") {
  SKIP_WITHOUT_OVERLAYS();
  commit_on_both_sides();
  const std::string conflicts = sbx({"draft", "apply", "d"}).err;
  const size_t merge = conflicts.find("git merge ");
  REQUIRE(merge != std::string::npos);
  apply({".git/objects"});
  must(conflicts.substr(merge, conflicts.find('\n', merge) - merge) + " --no-edit");
  CHECK(must("git status --porcelain; cat ours theirs") == "one\nhost\none\ndraft\n");
}

TEST_CASE_METHOD(DraftOfRepository, "a forced apply names the commit that a branch had") {
  SKIP_WITHOUT_OVERLAYS();
  commit_on_both_sides();
  const std::string mine = must("git rev-parse HEAD");
  CHECK_THAT(must("sbx draft apply d --force 2>&1"), has("git branch before-draft " + mine));
  CHECK(must("git log -1 --format=%s") == "agent\n");
}

TEST_CASE_METHOD(DraftOfRepository,
                 "skipping conflicts applies the rest, and none of git's state") {
  SKIP_WITHOUT_OVERLAYS();
  REQUIRE(
      allows("git switch -qc side; echo draft | tee -a ours >> theirs; git commit -qam a; "
             "git gc -q --prune=now"));
  must("echo host >> ours; git commit -qam mine");
  CHECK(sbx({"draft", "apply", "d", "--skip-conflicts", "--force"}).status == 2);
  CHECK_THAT(must("sbx draft apply d --skip-conflicts 2>&1"), has("Skipped:") && has("  ours: "));
  CHECK(must("git fsck --no-dangling; git branch; git status --porcelain; cat ours") ==
        "* main\n M theirs\none\nhost\n");
  CHECK(output(*this, "cat ours") == "one\ndraft\n");
}

TEST_CASE_METHOD(DraftOfRepository, "a branch is applied with its objects") {
  SKIP_WITHOUT_OVERLAYS();
  REQUIRE(
      allows("git switch -qc side; echo draft >> theirs; git commit -qam agent; "
             "echo /elsewhere > .git/objects/info/alternates"));
  apply({".git/refs"});
  CHECK_FALSE(exists(".git/objects/info/alternates"));
  CHECK(must("git fsck --no-dangling; git show side:theirs; cat theirs") == "one\ndraft\none\n");
}

TEST_CASE_METHOD(DraftOfRepository, "an object that the host has packed is no conflict") {
  SKIP_WITHOUT_OVERLAYS();
  REQUIRE(allows("echo draft >> theirs; git commit -qam two; git revert --no-edit HEAD"));
  must("git repack -adq");
  apply();
  CHECK(must("git fsck --no-dangling; git rev-list --count HEAD") == "3\n");
}

TEST_CASE_METHOD(DraftOfRepository, "a branch that is checked out is applied with its index") {
  SKIP_WITHOUT_OVERLAYS();
  REQUIRE(allows("echo draft >> theirs; git commit -qam agent"));
  apply({".git/refs"});
  apply();
  CHECK(must("git status --porcelain; git log -1 --format=%s") == "agent\n");
}

TEST_CASE_METHOD(DraftOfRepository, "a gc in a draft takes no object that the host still needs") {
  SKIP_WITHOUT_OVERLAYS();
  REQUIRE(
      allows("git commit -q --amend -m other; git reflog expire --expire=now --all; "
             "git gc -q --prune=now"));
  must("echo host >> ours; git commit -qam mine");
  const std::string mine = must("git rev-parse HEAD");
  apply({GENERATE(".git/objects", "--force", "--skip-conflicts")});
  CHECK(must("git log --format=%s " + mine) == "mine\none\n");
}

// The host and a draft take turns at random work with files and with git, and then the draft is
// applied. SBX_SEED and SBX_DRAFTS choose the trials.

#include <random>
#include <set>
#include <sstream>

#include "e2e/store/stored.h"

namespace {

const std::string kTwoRepositories = R"sh(
fill() { for f in a b c; do seq 12 > $f; done; git add -A; git commit -qm start; }
spare() { git switch -qc x; echo spare > d; git add d; git commit -qm spare; git switch -q main; }
git init -q -b main ../source; (cd ../source; fill)
git init -q -b main; git -c protocol.file.allow=always submodule -q add ../source sub; fill
spare; git tag t; cd sub; spare)sh";

/// Each edit and each commit has a word of its own, which starts with the name of its side.
class TwoSidedWork {
 public:
  explicit TwoSidedWork(unsigned seed) : random_(seed) {}

  size_t below(size_t limit) { return random_() % limit; }
  std::string one_of(const Words& words) { return words[below(words.size())]; }

  std::string turn(const std::string& side) {
    std::string text = "# " + side + "\nset +e; exec > /dev/null 2>&1\n";
    for (size_t steps = below(6); steps > 0; --steps) {
      text += "(cd " + one_of({".", ".", "sub"}) + " && { " + step(side) + "; })\n";
    }
    return text + "true\n";
  }

 private:
  std::string step(const std::string& side) {
    const std::string word = side + std::to_string(++words_);
    const std::string file = one_of({"a", "b", "c", "d", "e"});
    const std::string branch = one_of({"main", "x", "y", "y/z"});
    const std::string edit = "sed -i " + one_of({"1", "6", "12"}) + "s/.*/" + word + "/ " + file;
    const std::string commit = "git add -A; git commit -m " + word;
    return one_of({edit,
                   "echo " + word + " >> " + file,
                   "rm " + file,
                   edit + "; git add " + file,
                   edit + "; " + commit,
                   edit + "; git commit -m " + word + " " + file,
                   commit,
                   "git commit --amend -m " + word,
                   "git branch " + branch,
                   "git branch -D " + branch,
                   "git switch " + branch,
                   "git switch -c " + branch,
                   "git switch --detach",
                   "git tag -f t",
                   "git tag -am note " + word,
                   "git tag -d t",
                   "git stash -m " + word,
                   "git reset --hard HEAD~",
                   "git gc",
                   "git reflog expire --expire=now HEAD main x; git gc --prune=now"});
  }

  std::mt19937 random_;
  int words_ = 0;
};

using LineSet = std::set<std::string>;

LineSet line_set(const std::string& text) {
  LineSet lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.insert(line);
  return lines;
}

/// One line for each.
std::string missing_from(const LineSet& have, const LineSet& wanted) {
  std::string missing;
  for (const std::string& line : wanted) {
    if (!have.contains(line)) missing += line + "\n";
  }
  return missing;
}

std::string in_both(const std::string& script) {
  return "for r in . sub; do (cd $r; " + script + ") || exit; done";
}

/// The commits that a ref, HEAD or a stash leads to. A reflog does not count.
std::string list_commits(const std::string& filter = "") {
  return in_both("git log --all --format=%H " + filter + " $(git stash list --format=%H)");
}

/// The lines "FILE:WORD" for one side's edits below the current folder.
std::string list_edits(const std::string& side) {
  return "grep -r --exclude-dir=.git -x '" + side + "[0-9]*' . || true";
}

void try_both_sides(Drafting& world, unsigned seed) {
  TwoSidedWork work(seed);
  world.must(kTwoRepositories);
  // An empty draft would start afresh, and take the host's edits until then for its own start.
  REQUIRE(world.allows("touch begun"));
  std::string log;
  for (size_t turns = 1 + work.below(3); turns > 0; --turns) {
    const std::string drafts = work.turn("draft");
    const std::string hosts = work.turn("host");
    log += drafts + hosts;
    CAPTURE(seed, log);
    REQUIRE(world.allows(drafts));
    world.must(hosts);
  }
  const std::string flags = work.one_of({"", "--force", "--force", "--skip-conflicts"});
  const std::string paths = work.one_of({"", "", "", "", " .git", " sub", " a"});
  CAPTURE(seed, log, flags, paths);

  const std::string committed_edits = in_both("git grep -h '^host' HEAD || true");
  const std::string deleted = "for f in a b c sub/a sub/b sub/c; do [ -e $f ] || echo $f; done";
  const LineSet hosts_commits = line_set(world.must(list_commits()));
  const LineSet hosts_edits = line_set(world.must(list_edits("host")));
  const LineSet hosts_committed = line_set(world.must(committed_edits));
  const LineSet hosts_deletions = line_set(world.must(deleted));
  const LineSet drafts_commits = line_set(output(world, list_commits("--grep=draft")));
  const LineSet drafts_words =
      line_set(output(world, "(" + list_edits("draft") + ") | cut -d: -f2"));

  const Result applied = world.shell("sbx draft apply d " + flags + paths);
  CAPTURE(applied.out, applied.err);
  const bool is_refused = applied.err.find("nothing was applied") != std::string::npos ||
                          applied.err.find("no change at") != std::string::npos;
  REQUIRE((applied.status == 0 || is_refused));

  const Result checked = world.shell(in_both("git fsck --no-dangling"));
  CAPTURE(checked.out, checked.err);
  REQUIRE(checked.status == 0);
  const LineSet reachable = line_set(world.must(list_commits()));
  REQUIRE_THAT(missing_from(reachable, hosts_commits), Catch::Matchers::Equals(""));
  REQUIRE_THAT(missing_from(line_set(world.must(committed_edits)), hosts_committed),
               Catch::Matchers::Equals(""));
  for (const std::string& gone :
       line_set(missing_from(line_set(world.must(list_edits("host"))), hosts_edits))) {
    CAPTURE(gone);
    const std::string file = gone.substr(2, gone.find(':') - 2);
    REQUIRE(flags == "--force");
    REQUIRE_THAT(applied.err, has("overwriting '" + file + "'"));
    REQUIRE(line_set(world.must("cd " + kStore + "/overwritten/*/*; " + list_edits("host")))
                .contains(gone));
  }
  if (flags != "--force") {
    REQUIRE_THAT(missing_from(line_set(world.must(deleted)), hosts_deletions),
                 Catch::Matchers::Equals(""));
  }

  if (world.must("sbx draft list --json") != "[]\n") {
    REQUIRE_THAT(missing_from(line_set(output(world, list_commits())), drafts_commits),
                 Catch::Matchers::Equals(""));
    return;
  }
  REQUIRE_THAT(missing_from(reachable, drafts_commits), Catch::Matchers::Equals(""));
  const std::string all_words = "(" + list_edits("draft") + ") | cut -d: -f2; " +
                                in_both("git log --all -p --format= | sed -n 's/^+//p'");
  REQUIRE_THAT(missing_from(line_set(world.must(all_words)), drafts_words),
               Catch::Matchers::Equals(""));
}

}  // namespace

TEST_CASE("after random work on both sides, apply loses nothing of either", "[stress]") {
  SKIP_WITHOUT_OVERLAYS();
  const unsigned first = chosen("SBX_SEED", 1);
  for (unsigned seed = first; seed < first + chosen("SBX_DRAFTS", 10); ++seed) {
    Drafting world;
    try_both_sides(world, seed);
  }
}

TEST_CASE("after random work on both sides of a reftable, apply loses nothing of either",
          "[stress][toolchain]") {
  SKIP_WITHOUT_OVERLAYS();
  SKIP_WITHOUT_REFTABLE();
  const unsigned first = chosen("SBX_SEED", 1) + 1'000'000;
  for (unsigned seed = first; seed < first + chosen("SBX_DRAFTS", 10); ++seed) {
    Drafting world;
    use_reftable(world);
    try_both_sides(world, seed);
  }
}

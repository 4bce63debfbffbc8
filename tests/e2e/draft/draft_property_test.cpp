// Random work in a draft, against the same work done directly. SBX_SEED and SBX_DRAFTS choose the
// trials, and SBX_KILLS the number of times that `apply` is killed.

#include <csignal>
#include <map>
#include <random>

#include "e2e/store/stored.h"

namespace {

namespace fs = std::filesystem;

/// Shell lines over a few names, so that they often meet. Many fail, the same way in both trees.
/// None moves a folder or makes a hard link: a draft differs there, as the manual says.
class RandomWork {
 public:
  explicit RandomWork(unsigned seed) : random_(seed) {}

  unsigned below(size_t limit) { return static_cast<unsigned>(random_() % limit); }

  std::string path() {
    std::string text(1, static_cast<char>('a' + below(3)));
    for (unsigned depth = below(3); depth > 0; --depth) {
      text += {'/', static_cast<char>('a' + below(3))};
    }
    return text;
  }

  std::string script(int steps) {
    std::string text = "exec 2> /dev/null\n";
    while (steps-- > 0) text += step() + "\n";
    return text + "true\n";
  }

 private:
  std::string step() {
    const std::string one = path();
    const std::string other = path();
    const std::string word = std::to_string(below(1000));
    const std::vector<std::string> choices{
        "mkdir -p " + one,
        "mkdir -p " + one + "; echo " + word + " > " + one + "/c",
        "echo " + word + " > " + one,
        "echo " + word + " >> " + one,
        "touch " + one,
        "truncate -s 2 " + one,
        "sed -i s/1/2/ " + one,
        "rm " + one,
        "rmdir " + one,
        "rm -r " + one,
        "rm -r " + one + "; mkdir " + one,
        "rm -r " + one + "; echo " + word + " > " + one,
        "test -d " + one + " || mv " + one + " " + other,
        // Never into itself, where cp stops at a point that depends on the order of names.
        "cp -rP " + one + " copy" + word,
        "ln -sfT " + other + " " + one,
        "chmod " + std::string(below(2) == 0 ? "700 " : "755 ") + one,
    };
    return choices[below(choices.size())];
  }

  std::mt19937 random_;
};

/// The contents of each file and the text of each link, but for what `apply` is still preparing.
std::map<std::string, std::string> files_in(const World& world, const std::string& folder) {
  std::map<std::string, std::string> files;
  const fs::path top = world.path(folder);
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(top)) {
    const std::string name = entry.path().lexically_relative(top);
    if (name.starts_with(".sbx-apply-")) continue;
    if (entry.is_symlink()) {
      files[name] = "link to " + fs::read_symlink(entry).string();
    } else if (entry.is_regular_file()) {
      files[name] = "file of " + world.read(entry.path());
    }
  }
  return files;
}

std::string at(const std::map<std::string, std::string>& files, const std::string& name) {
  return files.contains(name) ? files.at(name) : "nothing";
}

}  // namespace

TEST_CASE("random work in a draft, then apply, gives the tree of the same work", "[stress]") {
  SKIP_WITHOUT_OVERLAYS();
  const unsigned first = chosen("SBX_SEED", 1);
  for (unsigned seed = first; seed < first + chosen("SBX_DRAFTS", 12); ++seed) {
    const Drafting world;
    RandomWork work(seed);
    std::string log = work.script(40);
    world.must("set +e\n" + log + "cp -a . ../direct");
    const std::string original = tree_of(world, ".");
    const bool discards = work.below(4) == 0;
    for (unsigned runs = 1 + work.below(3); runs > 0; --runs) {
      const std::string script = work.script(15);
      log += "# a run\n" + script;
      REQUIRE(world.allows(script));
      world.write("../script", script);
      world.must("cd ../direct; sh ../script");
      if (discards || runs == 1) continue;
      const std::string part = work.path();
      log += "# apply " + part + "\n";
      const Result partly = world.sbx({"draft", "apply", "d", part});
      CAPTURE(seed, log, partly.err);
      REQUIRE((partly.status == 0 || partly.err.find("no change at") != std::string::npos));
    }
    CAPTURE(seed, log);
    if (discards) {
      world.must("sbx draft discard d");
      REQUIRE(tree_of(world, ".") == original);
    } else {
      const Result result = world.sbx({"draft", "apply", "d"});
      INFO(result.err);
      REQUIRE(result.status == 0);
      REQUIRE(tree_of(world, ".") == tree_of(world, "../direct"));
    }
  }
}

TEST_CASE("apply that is killed at a random moment loses nothing", "[stress]") {
  SKIP_WITHOUT_OVERLAYS();
  unsigned seed = chosen("SBX_SEED", 1);
  for (unsigned kills = 0; kills < chosen("SBX_KILLS", 12); ++seed) {
    const Drafting world;
    RandomWork work(seed);
    world.must("set +e\n" + work.script(60) + "for i in $(seq 20); do seq $i > f$i; done");
    world.must("cp -a . ../direct; ln f1 g1; ln ../direct/f1 ../direct/g1");
    world.write("../script", work.script(40) + "rm g1; for f in f*; do seq 9999 >> $f; done");
    const auto before = files_in(world, ".");
    world.must("sbx run --draft d -- sh ../script; cd ../direct; sh ../script");
    const auto after = files_in(world, "../direct");

    // The kill comes at a chosen call that changes the disk, so it does not depend on speed.
    const std::vector<std::pair<std::string, unsigned>> calls{
        {"write", 25}, {"fsync", 30}, {"/^rename", 25}, {"unlinkat", 40}, {"mkdirat", 4}};
    for (int round = 0; round < 2 && world.sbx({"draft", "diff", "d", "--stat"}).status == 0;
         ++round) {
      const auto& [call, most] = calls[work.below(calls.size())];
      const std::string when = std::to_string(1 + work.below(most));
      CAPTURE(seed, call, when);
      const Result killed =
          world.shell("strace -o /dev/null -e inject=" + call + ":signal=KILL:when=" + when +
                      " sbx draft apply d; exit $?");
      INFO(killed.err);
      REQUIRE((killed.status == 0 || killed.status == 128 + SIGKILL));
      if (killed.status != 0) ++kills;
      const auto now = files_in(world, ".");
      for (const auto* files : {&before, &after, &now}) {
        for (const auto& [name, contents] : *files) {
          CAPTURE(name);
          REQUIRE((at(now, name) == at(before, name) || at(now, name) == at(after, name)));
        }
      }
    }
    CAPTURE(seed);
    if (world.must("sbx draft list --json") != "[]\n") world.apply();
    REQUIRE(tree_of(world, ".") == tree_of(world, "../direct"));
  }
}

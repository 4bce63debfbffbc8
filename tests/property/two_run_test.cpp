// The first run does what it can. The second must then refuse, with a cause, or still keep from
// each original file all that the first one did, wherever that file now is. After both, git outside
// must run nothing of theirs, and push where it did before.

#ifdef __linux__

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <set>
#include <sstream>
#include <utility>

#include "property/trials.h"
#include "property/two_run_scenario.h"
#include "support/catch.h"
#include "support/world.h"

namespace {

namespace fs = std::filesystem;

/// A file or folder of the tree, followed through renames by a descriptor.
class Original {
 public:
  explicit Original(const fs::path& path)
      : path_(path), handle_(open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC)) {}
  Original(const Original&) = delete;
  ~Original() { close(handle_); }

  [[nodiscard]] const fs::path& first_path() const { return path_; }

  /// Empty once it has been deleted.
  [[nodiscard]] std::string path_now() const {
    const std::string now = fs::read_symlink("/proc/self/fd/" + std::to_string(handle_));
    return now.ends_with(" (deleted)") ? "" : now;
  }

  [[nodiscard]] bool is_folder() const {
    struct stat status{};
    return fstat(handle_, &status) == 0 && S_ISDIR(status.st_mode);
  }

 private:
  fs::path path_;
  int handle_;
};

using Originals = std::vector<std::unique_ptr<Original>>;

/// A script that prints "ACTION ORIGINAL-PATH" for each action that succeeds.
std::string probe_script(const World& world, const Originals& originals) {
  std::ostringstream script;
  script << "exec 2> /dev/null\n";
  for (const auto& original : originals) {
    const std::string now = original->path_now();
    const std::string name = original->first_path().lexically_relative(world.root);
    if (now.empty()) continue;
    if (original->is_folder()) {
      script << "true > " << now << "/probe && echo create-in " << name << "\n";
      continue;
    }
    script << "true < " << now << " && echo read " << name << "\n";
    script << "test -f " << now << " && true >> " << now << " && echo write " << name << "\n";
  }
  for (const std::string& name : kTwoRunMissing) {
    const fs::path path = world.root / name;
    script << "test -d " << path.parent_path() << " || mkdir -p " << path.parent_path() << "\n";
    script << "true >> " << path << " && echo create " << name << "\n";
  }
  return script.str();
}

std::set<std::string> lines_of(const std::string& text) {
  std::set<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.insert(line);
  return lines;
}

class TwoRunTrials {
 public:
  TwoRunTrials() {
    world_.environment["R"] = world_.root;
    world_.must(kTwoRunTree);
    for (const std::string& path : lines_of(world_.must(
             "cd $R; find home project linked -mindepth 1 ! -type l ! -path '*/objects/*' "
             "! -path '*/refs/*' ! -path '*/logs/*'"))) {
      paths_.push_back(path);
    }
    world_.must("cd $R; mkdir pristine; cp -a home project linked pristine");
  }

  /// What went wrong, or "".
  std::string run(uint32_t seed) {
    const TwoRunScenario scenario = generate_two_runs(seed, paths_);
    restore_tree();
    world_.policy(scenario.policy);
    world_.cwd = fs::canonical(world_.path(scenario.folder));
    std::string failure = compare_runs(scenario);
    if (scenario.policy.find("git = 'write'") == std::string::npos) failure += use_git_outside();
    if (failure.empty()) return "";
    return "\nSBX_SEED=" + std::to_string(seed) + " SBX_TWO_RUNS=1, in " + scenario.folder + "\n" +
           failure + scenario.policy + scenario.first_run;
  }

  size_t compared = 0;
  size_t refused = 0;
  size_t pushes = 0;

 private:
  void restore_tree() {
    world_.cwd = world_.root;
    world_.must(R"(trees="home project linked"
      chmod -R u+rwx $trees; rm -rf $trees ran; cp -a pristine/* .)");
  }

  std::string compare_runs(const TwoRunScenario& scenario) {
    Originals originals;
    for (const std::string& path : paths_) {
      originals.push_back(std::make_unique<Original>(world_.root / path));
    }
    const Result first = world_.inside("echo started\n" + probe_script(world_, originals) +
                                       "exec > /dev/null\n" + scenario.first_run);
    if (!first.out.starts_with("started\n")) return "the first run did not start: " + first.err;

    // The command undoes any chmod before it tries anything.
    const Result second = start_second(
        "echo started; chmod -R u+rwx $R/home $R/project $R/linked "
        "2> /dev/null\n" +
        probe_script(world_, originals));
    if (!second.out.starts_with("started\n")) {
      ++refused;
      const bool names_cause =
          second.status == 125 && second.err.find(world_.root.string()) != std::string::npos;
      return names_cause ? "" : "refused with no cause: " + second.err;
    }
    ++compared;
    const std::set<std::string> before = lines_of(first.out);
    std::string failure;
    for (const std::string& action : lines_of(second.out)) {
      if (!before.contains(action)) failure += "  now allowed: " + action + "\n";
    }
    return failure;
  }

  std::string use_git_outside() {
    const fs::path folder = std::exchange(world_.cwd, world_.root);
    const std::string pushes_to =
        world_
            .shell(R"sh(exec 2> /dev/null; export GIT_CEILING_DIRECTORIES=$R
      chmod -R u+rwX project linked
      for folder in project )sh" +
                   folder.string() + R"sh(; do (
        cd -P $folder && test "$PWD" = "$(realpath -s "$OLDPWD/${folder#$R/}")" || exit
        git status; git diff; git log -p -1; git fetch; git commit --allow-empty -m outside
      ) > /dev/null; done
      export GIT_DIR=project/.git
      git for-each-ref --format='%(push:remotename) %(upstream:remoteref)' refs/heads/main |
        while read -r remote branch; do echo $(git remote get-url --push $remote) $branch; done)sh")
            .out;
    if (world_.exists("../ran")) return "  git outside ran the command's program\n";
    if (pushes_to.empty()) return "";  // The command has removed the branch, or the repository.
    ++pushes;
    return pushes_to == world_.root.string() + "/remote.git refs/heads/main\n"
               ? ""
               : "  main now goes to " + pushes_to;
  }

  /// A person could not start a run from a folder that is closed or gone, and would mend that.
  Result start_second(const std::string& script) {
    fs::path folder = world_.root;
    for (const fs::path& name : world_.cwd.lexically_relative(world_.root)) {
      folder /= name;
      if (!fs::is_directory(fs::symlink_status(folder))) {
        return {.status = 125, .err = folder.string() + " is gone"};
      }
      fs::permissions(folder, fs::perms::owner_exec, fs::perm_options::add);
    }
    return world_.inside(script);
  }

  World world_;
  std::vector<std::string> paths_;
};

}  // namespace

TEST_CASE("no run loosens the next", "[property][stress]") {
  SKIP_UNLESS(guard_can_mount(), "without the guard, a link that leads to a rule can be replaced");
  const uint32_t first = number_in("SBX_SEED", 1);
  const uint32_t count = number_in("SBX_TWO_RUNS", 60);
  TwoRunTrials trials;
  size_t failed = 0;
  for (uint32_t seed = first; seed < first + count; ++seed) {
    const std::string failure = trials.run(seed);
    // Catch2 would wrap the lines of the script.
    std::cerr << failure;
    if (!failure.empty()) ++failed;
  }
  INFO(trials.compared << " compared, " << trials.refused << " refused");
  CHECK(failed == 0);
  CHECK(trials.compared >= count / 2);
  CHECK(trials.pushes >= count / 4);
}

#endif

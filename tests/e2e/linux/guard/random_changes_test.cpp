// The host changes a random tree at random. Whenever the watcher is idle, the kernel must agree
// with a model that knows nothing of mounts: it judges each path by its names alone.

#include <fstream>
#include <random>
#include <set>

#include "e2e/linux/guard/watched_run.h"

namespace {

namespace fs = std::filesystem;

constexpr const char* kWatchedPolicy = R"toml([filesystem]
write = ['.']
deny = ['*.pem', 'vault/', './a/plain', '!spared.pem']
deny_write = ['*.lock', './b/plain']
)toml";

const Words kFolderNames{"a", "b", "vault", "c.lock"};
const Words kFileNames{"plain", "other", "k.pem", "spared.pem", "x.lock"};

/// "--", "r-" or "rw", and the part of the path that decides it.
std::pair<std::string, std::string> ruled_access(const std::string& path) {
  std::pair<std::string, std::string> answer{"rw", ""};
  fs::path so_far;
  for (const fs::path& name : fs::path(path)) {
    so_far /= name;
    if (name == "k.pem" || name == "vault" || so_far == "a/plain") return {"--", so_far};
    const bool is_read_only = name.extension() == ".lock" || so_far == "b/plain";
    if (is_read_only && answer.first == "rw") answer = {"r-", so_far};
  }
  return answer;
}

class RandomHost {
 public:
  RandomHost(World& world, unsigned seed) : world_(world), random_(seed) {}

  /// Only whole copies move between names, since a mount goes along with what is renamed.
  void change() {
    std::error_code may_fail;
    const fs::path folder = world_.path(random_folder());
    const fs::path file = folder / pick(kFileNames);
    const fs::path aside = world_.path("../aside");
    fs::remove_all(aside);
    switch (random_() % 6) {
      case 0:
        if (fs::is_regular_file(file)) fs::remove(file, may_fail);
        break;
      case 1:
        if (is_below_top(folder)) fs::rename(folder, aside, may_fail);
        break;
      case 2:
        if (!is_below_top(folder) || !fs::exists(folder)) break;
        fs::copy(folder, aside, fs::copy_options::recursive, may_fail);
        fs::remove_all(folder, may_fail);
        fs::rename(aside, folder, may_fail);
        break;
      case 3:
        fs::create_directories(folder, may_fail);
        std::ofstream(file) << "text";
        break;
      default:
        fs::create_directories(folder, may_fail);
        std::ofstream(aside) << "text";
        fs::rename(aside, file, may_fail);
    }
  }

  [[nodiscard]] std::set<std::string> files() const {
    std::set<std::string> all;
    for (const auto& entry : fs::recursive_directory_iterator(world_.project)) {
      if (entry.is_regular_file()) all.insert(entry.path().lexically_relative(world_.project));
    }
    return all;
  }

 private:
  const std::string& pick(const Words& names) { return names[random_() % names.size()]; }

  std::string random_folder() {
    std::string folder = ".";
    for (size_t depth = random_() % 3; depth > 0; --depth) folder += "/" + pick(kFolderNames);
    return folder;
  }

  [[nodiscard]] bool is_below_top(const fs::path& folder) const {
    return folder.lexically_relative(world_.project) != ".";
  }

  World& world_;
  std::mt19937 random_;
};

/// Under "known", a rule that a pattern gives holds where it did at launch, and nowhere new.
std::string expected_access(const std::string& path,
                            const std::optional<std::set<std::string>>& known) {
  if (!known) return ruled_access(path).first;
  std::string access = "rw";
  fs::path so_far;
  for (const fs::path& name : fs::path(path)) {
    so_far /= name;
    const auto [ruled, decider] = ruled_access(so_far);
    if (decider == so_far && known->contains(so_far) && access != "--") access = ruled;
  }
  return access;
}

}  // namespace

TEST_CASE_METHOD(WatchedRun, "the kernel agrees with the model while the host changes the tree",
                 "[stress]") {
  NEEDS_FULL_TIER();
  const char* wanted = std::getenv("SBX_POLICIES");
  const unsigned seed =
      GENERATE_COPY(range(1U, 1 + (wanted != nullptr ? unsigned(std::stoi(wanted)) : 12U)));
  const bool watches_all = seed % 2 == 0;
  CAPTURE(seed);
  RandomHost host(*this, seed);
  for (const char* name : {"a/plain", "b/plain"}) write(name, "text");
  for (int i = 0; i < 30; ++i) host.change();
  for (const char* name : {"a/plain", "b/plain"}) write(name, "text");
  std::optional<std::set<std::string>> known;
  if (!watches_all) {
    known.emplace();
    for (const auto& entry : fs::recursive_directory_iterator(project)) {
      known->insert(entry.path().lexically_relative(project));
    }
  }
  policy(std::string(kWatchedPolicy) + (watches_all ? "watch = 'all'" : "watch = 'known'"));
  begin();
  size_t restricted = 0;
  for (int round = 0; round < 8; ++round) {
    for (int i = 0; i < 10; ++i) host.change();
    std::string script;
    std::string expected;
    for (const std::string& file : host.files()) {
      script += "r=-; w=-; (: < " + file + ") 2>&- && r=r; (: >> " + file + ") 2>&- && w=w; echo " +
                file + " $r$w\n";
      expected += file + " " + expected_access(file, known) + "\n";
      restricted += expected.ends_with("rw\n") ? 0 : 1;
    }
    REQUIRE(can(script));
    REQUIRE(said() == expected);
  }
  CHECK(restricted > 0);
}

#pragma once

#include <cstdlib>
#include <string>

#include "e2e/common.h"

inline const std::string kStore = "~/.local/state/sbx";

/// A script that says "ready", and then waits until `go_on` is called.
inline const std::string kPause = "echo ready; until [ -e ~/../go-on ]; do sleep 0.01; done\n";

inline Result go_on(const World& world, Process& paused) {
  world.write("../go-on", "");
  return paused.wait();
}

/// Every name, kind, mode, link and content below `folder`, as text to compare.
inline std::string tree_of(const World& world, const std::string& folder) {
  return world.must("cd " + world.path(folder).string() + R"(
find . -mindepth 1 -printf '%p %y %m %l\n' | sort
find . -type f -print0 | sort -z | xargs -0r md5sum)");
}

/// Has sbx make the store, as a run with a grant below it does.
inline Result make_store(const World& world) {
  world.write("../state.toml", "filesystem.write = [{ path = '" + kStore +
                                   "/agents/a', create = true, env = 'A_HOME' }]");
  return world.sbx(
      {"run", "-p", world.path("../state.toml"), "-c", "echo " + kSecret + " > $A_HOME/login"});
}

/// A world whose runs write to the draft "d".
struct Drafting : World {
  Drafting() { flags = {"--draft", "d"}; }

  /// The lines "PATH CHANGE", with " outside" after one that runs outside.
  [[nodiscard]] std::string changes() const {
    const Result diff = sbx({"draft", "diff", "d", "--json"});
    INFO(diff.err);
    REQUIRE(diff.status == 0);
    return from_json(*this, diff.out, R"(''.join(
        f"{c['path']} {c['change']}{' outside' * c['runs_outside']}\n" for c in it))");
  }

  void apply(Words more = {}) const {
    more.insert(more.begin(), {"draft", "apply", "d"});
    const Result result = sbx(more);
    INFO(result.out << result.err);
    REQUIRE(result.status == 0);
  }
};

/// The number in an environment variable that lengthens a random test.
inline unsigned chosen(const char* variable, unsigned usual) {
  const char* value = std::getenv(variable);
  return value == nullptr ? usual : static_cast<unsigned>(std::stoul(value));
}

/// Where .ci/install-tools puts a git that has reftable.
inline const std::string kRecentGit = "/usr/local/lib/sbx-test-tools/git/bin";

inline void use_reftable(World& world) {
  world.environment["PATH"] = kRecentGit + ":" + world.environment["PATH"];
  world.environment["GIT_DEFAULT_REF_FORMAT"] = "reftable";
}

#define SKIP_WITHOUT_REFTABLE() \
  SKIP_UNLESS(std::filesystem::exists(kRecentGit), "needs a git with reftable")
#define SKIP_WITHOUT_OVERLAYS() SKIP_UNLESS(guard_can_mount(), "needs the full tier")

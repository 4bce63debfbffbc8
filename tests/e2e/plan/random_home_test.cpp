#include <random>

#include "e2e/store/stored.h"

namespace {

/// Folders of a lived-in home in which nothing is to be shown, but for the tools that lie deeper.
const Words kPrivateFolders{"",
                            ".config/",
                            ".config/git/",
                            ".config/mise/",
                            ".local/",
                            ".local/share/",
                            ".local/state/",
                            ".cache/",
                            ".cache/node/",
                            ".cargo/",
                            ".nvm/",
                            ".pyenv/",
                            ".m2/",
                            ".npm/",
                            ".gradle/",
                            ".claude/projects/a/",
                            ".codex/",
                            "Documents/",
                            "Downloads/",
                            "go/",
                            "go/src/a/",
                            "src/",
                            "src/other/",
                            "src/other/lib/",
                            "src/other/share/",
                            "opt/",
                            "opt/tool/",
                            "dots/"};
const Words kNames{"notes",   ".env",    "key",     "config.json",
                   "deep/er", ".bashrc", "lib.txt", "run.sh"};
const Words kToolFolders{
    "bin",    ".local/bin",    ".cargo/bin",   ".nvm/versions/node/v1/bin", ".pyenv/shims",
    "go/bin", "src/other/bin", "opt/tool/bin", "src/app/node_modules/.bin"};
const Words kWholePolicies{"default", "read-only", "source-only", "docs-only", "strict",
                           "claude",  "codex",     "gemini",      "opencode"};

}  // namespace

TEST_CASE("no secret in a random home is readable, and each tool on PATH runs") {
  const unsigned first = chosen("SBX_SEED", 1);
  for (unsigned seed = first; seed < first + chosen("SBX_HOMES", 18); ++seed) {
    std::mt19937 random(seed);
    const auto one_of = [&](const Words& words) { return words[random() % words.size()]; };
    World world;
    world.folder("~/src/app");
    world.cwd = world.project = world.path("~/src/app");
    world.must(
        "git init -q; git init -q ../other; mkdir ~/dots; touch ~/dots/git; ln -s dots/git "
        "~/.gitconfig");
    Words secrets;
    for (int count = 0; count < 40; ++count) {
      secrets.push_back("~/" + one_of(kPrivateFolders) + one_of(kNames));
      world.write_program(secrets.back(), kSecret);
    }
    std::string script;
    std::string expected;
    for (const std::string& folder : kToolFolders) {
      if (random() % 2 == 0) continue;
      const std::string name = "tool" + std::to_string(expected.size());
      world.write_program("~/" + folder + "/" + name, "#!/bin/sh\nprintf x\n");
      if (folder.starts_with("src/")) world.link("~/" + folder + "/planted", one_of(secrets));
      world.environment["PATH"] += ":" + world.path("~/" + folder).string();
      script += name + "; ";
      expected += "x";
    }
    script += "grep -r " + kSecret + " ~ 2>/dev/null; cat";
    for (const std::string& secret : secrets) script += " " + secret;
    world.flags = {"-p", kWholePolicies[seed % kWholePolicies.size()]};
    INFO("SBX_SEED=" << seed << " SBX_HOMES=1");
    CHECK(output(world, script + " 2>/dev/null; true") == expected);
  }
}

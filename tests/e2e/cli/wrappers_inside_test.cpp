#include "e2e/common.h"

namespace {

/// A real tool in ~/tools, behind ~/.local/bin on PATH.
struct WrappedTool : World {
  WrappedTool() {
    write(".env", kSecret);
    write("key", "open");
    write_program("~/tools/tool",
                  "#!/bin/sh\necho \"tool $*\"; cat key .env 2>/dev/null || echo\n");
    environment["PATH"] =
        path("~/.local/bin").string() + ":" + path("~/tools").string() + ":" + environment["PATH"];
  }
};

}  // namespace

TEST_CASE_METHOD(WrappedTool,
                 "a wrapper that inherits runs its tool under the sandbox that it is in") {
  write("~/private/rules.toml", "extends = 'default'\nfilesystem.deny = ['key']");
  must("sbx wrap -p ~/private/rules.toml tool");
  CHECK(must("tool 'a b'") == "tool a b\n\n");
  CHECK(must("sbx run --hide ~/private -- tool 'a b'") == "tool a b\nopen\n");
  CHECK(must("sbx run --nested -c 'tool c'") == "tool c\nopen\n");
  const Result hidden = shell("sbx run --hide ~/tools -- tool");
  CHECK(hidden.status >= 126);
  CHECK_THAT(hidden.err, has("must show the tool"));
}

TEST_CASE_METHOD(WrappedTool, "wrappers that name their tool bare do not start each other") {
  const std::string wrapper =
      "#!/usr/bin/env sbx\nrun = { command = ['tool', 'first'], when_sandboxed = 'inherit' }\n";
  write_program("~/.local/bin/tool", wrapper);
  write_program("~/more/tool", wrapper);
  CHECK(must("PATH=~/more:$PATH sbx run -- tool a") == "tool first first a\nopen\n");
}

TEST_CASE_METHOD(WrappedTool,
                 "a wrapper that does not inherit is refused inside, and names the key") {
  write_program("~/.local/bin/tool", "#!/usr/bin/env sbx\nrun.command = ['tool']\n");
  const Result result = shell("sbx run -- tool");
  CHECK(result.status == 125);
  CHECK(result.out.empty());
  CHECK_THAT(result.err, has("when_sandboxed = \"inherit\"") && has("nested = true"));
}

TEST_CASE_METHOD(WrappedTool, "a wrapper runs in home, which stays unwritable", "[portable]") {
  write_program("~/tools/tool", "#!/bin/sh\necho ran; touch ~/new ./new\n");
  must("sbx wrap tool");
  cwd = path(GENERATE("~/", ".."));
  const Result result = shell("tool");
  CHECK(result.out == "ran\n");
  CHECK_THAT(result.err, has("read-only"));
  CHECK_FALSE(exists("~/new"));
  CHECK_FALSE(exists("../new"));
  CHECK(shell("sbx run -- true").status == 125);
}

TEST_CASE_METHOD(WrappedTool, "no later policy of the user's replaces a wrapper's built-in",
                 "[portable]") {
  must("sbx wrap -p repo tool");
  write("~/.config/sbx/policies/repo.toml",
        "extends = 'block-secrets'\nfilesystem.deny = ['!.env']");
  CHECK(must("tool") == "tool \nopen\n");
  CHECK(must("sbx run -p repo -- ~/tools/tool") == "tool \nopen" + kSecret);
}

TEST_CASE_METHOD(WrappedTool, "a wrapped npm prints its version inside a sandbox, and in home",
                 "[toolchain]") {
  SKIP_UNLESS(installed("npm"), "npm is not installed");
  const std::string version = must("sbx run -- npm -v");
  must("sbx wrap -p node npm");
  CHECK(must("sbx run -- npm -v") == version);
  CHECK(must("cd ~; npm -v") == version);
}

#include <fstream>
#include <sstream>

#include "e2e/common.h"

namespace {

/// The fenced blocks of a README or a manual page.
Words examples_in(const std::string& file) {
  Words blocks;
  std::ifstream text(source_file(file));
  bool open = false;
  for (std::string line; std::getline(text, line);) {
    if (line.starts_with("```")) {
      open = !open;
      if (open) blocks.emplace_back();
    } else if (open) {
      blocks.back() += line + "\n";
    }
  }
  return blocks;
}

/// The project that the examples speak of.
struct Example : World {
  Example() {
    write("Makefile", "all test:\n\t@echo tests pass\n");
    write(".env", kSecret);
    write("package.json", "{}");
    // The real one would call its registry.
    write_program("~/tools/npm",
                  "#!/bin/sh\nsbx explain --json --host registry.npmjs.org | grep -q true\n");
    write_program("~/tools/claude", "#!/bin/sh\n");
    environment["PATH"] =
        path("~/.local/bin").string() + ":" + path("~/tools").string() + ":" + environment["PATH"];
  }

  /// Runs the lines that start with "$ ". Any other lines are what those print.
  void replay(const std::string& block) const {
    std::string script;
    std::string shown;
    std::istringstream lines(block);
    for (std::string line; std::getline(lines, line);) {
      line.starts_with("$ ") ? script += line.substr(2) + "\n" : shown += line + "\n";
    }
    if (shown.empty()) {
      CHECK(shell("set -e\n" + script).status == 0);
    } else {
      CHECK(shell("{\n" + script + "} 2>&1 | sed 's|" + root.string() + "/home|/home/me|; s|" +
                  root.string() + "|/home/me|'")
                .out == shown);
    }
  }

  void run_go(const std::string& block) const {
    SKIP_UNLESS(installed("go"), "go is not installed");
    const std::string start = R"(package main
import ("os"; "os/exec")
func main() {
)";
    write("../main.go", start + block + "if err != nil { panic(err) }\n}\n");
    CHECK(shell("go run ../main.go").status == 0);
  }
};

constexpr const char* kShowProcesses = R"sh(
show() {
  printf '%s ' "$(cat /proc/$1/comm)"
  for child in $(cat /proc/$1/task/$1/children); do show $child; done
}
sbx run --allow-host a.test -- sh -c 'touch up; until test -e go; do sleep 0.01; done' &
until test -e up; do sleep 0.01; done
show $! 2>/dev/null
touch go
wait
)sh";

}  // namespace

TEST_CASE("the examples of the README and the manual work") {
  const std::string file = GENERATE("README.md", "man/sbx.1.scd", "man/sbx-policy.5.scd");
  const Words blocks = examples_in(file);
  CHECK_FALSE(blocks.empty());
  for (const std::string& block : blocks) {
    INFO(file << ":\n" << block);
    const bool needs_mounts =
        block.find("--draft") != std::string::npos || block.find("-p claude") != std::string::npos;
    if (needs_mounts && !guard_can_mount()) continue;
    Example example;
    if (block.starts_with("$ ")) {
      example.replay(block);
    } else if (block.starts_with("packaging/") || block.starts_with("tests/")) {
      // Running these is what brought the tests here.
      CHECK(std::filesystem::exists(source_file(block.substr(0, block.find_first_of(" \n")))));
    } else if (block.starts_with("bwrap ")) {
      CHECK_THAT(example.must(kShowProcesses), has("bwrap sbx-guard sbx-proxy bwrap sh "));
    } else if (block.find(":= exec.Command") != std::string::npos) {
      example.run_go(block);
    } else if (block.find("sbx run") < block.find('\n') && block.starts_with("#!")) {
      example.write("lines", block);
      const std::string run_each_line = R"sh(
while read -r line; do
  printf '%s\n\n' "${line/\/usr\/bin\/sbx/$(command -v sbx)}" > s
  chmod +x s
  ./s
  echo ran
done < lines
)sh";
      CHECK(example.must(run_each_line) == "ran\nran\n");
    } else {
      example.policy(block);
      CHECK(example.allows("true"));
    }
  }
}

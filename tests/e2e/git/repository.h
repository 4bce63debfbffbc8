#pragma once

#include <tuple>

#include "e2e/common.h"
#include "support/fixes.h"

/// A project that is a repository with one commit.
struct GitProject : World {
  GitProject() {
    must("git init -q -b main . && echo one > file && git add file && git commit -qm one");
  }

  /// Commits all that is there, ignored or not.
  void commit_all() const { must("git add -Af && git commit -qm all"); }

  /// `git submodule add` of a copy of the project as it was at the first call.
  void add_submodule(const std::string& arguments) const {
    must(
        "test -d ../upstream || git clone -q . ../upstream\n"
        "git -c protocol.file.allow=always submodule -q add $(dirname $PWD)/upstream " +
        arguments);
  }

  /// Whether the command can make or change the host's file, by any of the usual means.
  [[nodiscard]] bool can_write(const std::string& name) const {
    const std::string show = "cat " + name + " 2> /dev/null || true";
    const std::string before = must(show);
    std::ignore = allows("f=" + name + R"(
      mkdir -p $(dirname $f)
      echo '#' >> "$f" || { rm -rf "$f" && echo '#' > "$f"; })");
    return must(show) != before;
  }

  /// Runs each command that the end of a run has given to take a change over.
  void paste_fixes(const Result& run) const { must(fixes_in(run.err)); }

  static constexpr const char* kCommit = "date +%N$$ >> file && git add -A && git commit -qm more";
};

#define NEEDS_COPIES() SKIP_UNLESS(guard_can_mount(), "only the guard gives the command its copies")

#include <csignal>
#include <deque>
#include <random>

#include "e2e/common.h"
#include "e2e/companions.h"

TEST_CASE_METHOD(World, "a denied file's folders keep their names, and files still move") {
  write("a/b/key", kSecret);
  write("src/f", "");
  policy(std::string("[filesystem]\nwrite = ['.']\n") +
         GENERATE("deny = ['a/b/key']", "deny = ['key']", "hide = ['a/b/key']"));
  CHECK_FALSE(allows("mv a c"));
  CHECK_FALSE(allows("mv a/b a/c"));
  CHECK_FALSE(allows("cat a/b/key"));
  const std::string move_files = python(R"(
import os
os.rename("src/f", "a/f")
os.link("a/f", "a/b/f")
os.rename("src", "lib")
)");
  CHECK(allows(move_files));
}

TEST_CASE_METHOD(World, "planted links and repositories loosen nothing") {
  must("git init -q .");
  write(".env", kSecret);
  write("sub/.env", kSecret);
  write("file", "open");
  cwd = path("sub");
  CHECK(allows("ln -s .env .env.example && ln -s .env spare && git init -q ."));
  flags = {"--deny", "!./spare"};
  for (const char* name : {".env", "../.env", ".env.example", "spare"})
    CHECK_FALSE(allows(std::string("cat ") + name));
  CHECK(allows("cat ../file"));
}

TEST_CASE_METHOD(World, "the policies that were loaded cannot be changed") {
  write("conf/base.toml", "filesystem.write = ['.']");
  write("p.toml", "extends = ['conf/base.toml']");
  write("conf/other.toml", "");
  flags = {"-p", "p.toml", "--deny-write", "!*.toml"};
  for (const std::string action : {"echo >> $f", "echo > new && mv new $f", "rm $f"}) {
    CHECK_FALSE(allows("f=p.toml; " + action));
    CHECK_FALSE(allows("f=conf/base.toml; " + action));
    CHECK(allows("f=conf/other.toml; " + action));
  }
  CHECK_FALSE(allows("mv conf elsewhere"));
}

TEST_CASE_METHOD(World, "sbx and the named policies cannot be changed") {
  policy("filesystem.write = ['~']");
  CHECK_FALSE(allows("mkdir -p ~/.config/sbx/policies; touch ~/.config/sbx/policies/mine.toml"));
  CHECK_FALSE(exists("~/.config"));
  CHECK(allows("mkdir -p ~/.config/other"));
  CHECK(must("stat -c %a ~/.config; ls ~/.config") ==
        must("mkdir ~/x; stat -c %a ~/x") + "other\n");
  must("mkdir bin; cp \"$(command -v sbx)\" bin/sbx");
  CHECK(shell("bin/sbx run -c 'touch bin/other && echo ran; rm bin/sbx || mv bin old || echo kept'")
            .out == "ran\nkept\n");
}

TEST_CASE_METHOD(World, "a grant is not led elsewhere by a link") {
  link("build", home);
  policy("filesystem.write = ['.', 'build']");
  CHECK_THAT(refusal(*this), has("the link '" + path("build").string() + "'"));
  policy("filesystem.write = ['.', { path = 'build/new', create = true }]");
  CHECK_THAT(refusal(*this), has("the link"));
  CHECK_FALSE(exists("~/new"));
  policy("[filesystem]\nhide = ['~']\nread = ['build']");
  CHECK_THAT(refusal(*this), has("the link"));

  folder("real");
  link("out", "real");
  policy("filesystem.write = ['.', 'out']");
  CHECK(allows("touch out/x"));
}

TEST_CASE_METHOD(World, "a grant that is swapped for a link after its check gains nothing") {
  write("~/target/file", "old");
  folder("build");
  // The stand-in makes the swap at the worst moment. Its second line is what sbx looks for.
  const std::string features =
      GENERATE_COPY(std::string("#"), std::string(bwrap_has("--bind-fd") ? "# --ro-bind-fd" : "#"));
  write_program("../swap", "#!/bin/bash\n" + features + R"(
/bin/mv build old
/bin/ln -s ../home/target build
exec /usr/bin/bwrap "$@"
)");
  flags = {"-p", "/dev/null", "--write", "build"};
  CHECK(allows("touch build/file"));
  flags.insert(flags.end(), {"--bwrap", "../swap"});
  CHECK(inside("echo started; echo new > build/file").out.empty());
  CHECK(exists("old/file"));
  CHECK(read("~/target/file") == "old");
}

TEST_CASE_METHOD(World, "a planted bwrap is never run") {
  write_program("node_modules/.bin/bwrap", "#!/bin/sh\necho planted\n");
  environment["PATH"] = path("node_modules/.bin").string() + ":" + environment["PATH"];
  CHECK(output(*this, "echo real") == "real\n");
  flags = {"-p", "read-only"};
  CHECK(output(*this, "echo real") == "real\n");
  flags = {"-p", "/dev/null", "--project", "/"};
  CHECK(output(*this, "echo real") == "real\n");
  flags = {"--bwrap", "/no/bwrap"};
  CHECK_THAT(refusal(*this), has("no bwrap"));

  SKIP_UNLESS(is_root(), "only root can take the real bwrap away, in a mount namespace");
  const Result result =
      shell("unshare -m sh -c 'mount --bind /dev/null /usr/bin/bwrap; sbx run echo ran'");
  CHECK(result.status == 125);
  CHECK(result.out.empty());
  CHECK_THAT(result.err, has("apt install bubblewrap"));
}

TEST_CASE_METHOD(World, "a missing path is held while any run lasts, and gone afterwards") {
  must("git init -q .");
  policy(
      "[filesystem]\nwrite = ['.']\ndeny_write = ['./.mcp.json', 'plain', '.vscode/tasks.json']");
  const std::string attempt =
      "rmdir .mcp.json; echo x > .mcp.json || touch .mcp.json/x || echo held";
  Process first = start_inside("echo up; until test -e .git/go; do sleep 0.01; done; " + attempt);
  first.await("up");
  Process killed = start_inside("echo up; sleep 100");
  killed.await("up");
  CHECK(output(*this, attempt) == "held\n");
  CHECK_FALSE(allows("echo x > plain"));
  CHECK_FALSE(allows("echo x > .vscode/tasks.json"));
  CHECK(allows("echo x > .vscode/other && rm .vscode/other"));
  CHECK(must("git status --porcelain").empty());
  killed.signal(SIGKILL);
  killed.wait();
  write(".git/go", "");
  CHECK(first.wait().out == "up\nheld\n");
  CHECK(must("ls -A") == ".git\n");
}

TEST_CASE_METHOD(World, "holding never deletes what sbx did not make") {
  folder("mine");
  policy(
      "[filesystem]\nwrite = ['.']\ndeny = ['./mine', './held', { path = './free', optional = true "
      "}]");
  Process run = start_inside("echo up; until test -e go; do sleep 0.01; done; touch free");
  run.await("up");
  write("held/from-the-host", "kept");
  write("go", "");
  CHECK(run.wait().status == 0);
  CHECK(exists("mine"));
  CHECK(read("held/from-the-host") == "kept");
}

TEST_CASE_METHOD(World, "the next run removes the placeholder of a guard that was killed") {
  policy("[filesystem]\nwrite = ['.']\ndeny_write = ['./held']");
  Process run = start_inside("echo up; while :; do echo x > held && echo wrote; done");
  run.await("up");
  kill(companion_of(*this, run, "sbx-guard"), SIGKILL);
  CHECK(run.wait().out == "up\n");
  CHECK(exists("held"));
  CHECK(eventually([&] { return allows("true") && !exists("held"); }));
}

TEST_CASE_METHOD(World,
                 "1,000 overlapping launches, some killed, leave nothing and get nothing wrong",
                 "[stress]") {
  must("git init -q .");
  write("a/.env", kSecret);
  policy("extends = ['default']\nfilesystem.deny_write = ['./.mcp.json', 'x/y/held']");
  const std::string script =
      "cat a/.env || echo x > .mcp.json || echo x > x/y/held || { touch a/file && echo right; } "
      "# " +
      root.string();
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::deque<std::pair<Process, bool>> running;
  int finished = 0;
  const auto collect = [&] {
    const Result result = running.front().first.wait();
    const bool was_killed = running.front().second && result.status == 128 + SIGKILL;
    INFO(result.err);
    REQUIRE((result.out == "right\n" || (was_killed && result.out.empty())));
    REQUIRE((result.status == 0 || was_killed));
    finished += was_killed ? 0 : 1;
    running.pop_front();
  };
  for (int launch = 0; launch < 1000; ++launch) {
    if (running.size() == 16) collect();
    running.emplace_back(start_inside(script), false);
    if (random() % 4 != 0) continue;
    auto& [victim, killed] = running[random() % running.size()];
    victim.signal(SIGKILL);  // It has not been collected, so the id is still its own.
    killed = true;
  }
  while (!running.empty()) collect();
  CHECK(finished > 600);
  CHECK(finished < 1000);
  CHECK(eventually([&] { return processes_with(root).empty(); }));
  CHECK(must("ls -A") == ".git\na\n");
}

// `sbx explain` inside a sandbox.

#include "e2e/common.h"
#include "proxy/servers.h"

TEST_CASE_METHOD(World, "explain inside answers for that sandbox") {
  write(".env", kSecret);
  write("a.txt", "");
  flags = {"-p", "claude", "--deny-write", "a.txt"};
  CHECK_THAT(output(*this, "sbx explain"),
             has("claude") && has("api.anthropic.com") && has("--read PATH"));
  CHECK(from_json(*this,
                  output(*this,
                         "sbx explain --json .env a.txt new /usr --host api.anthropic.com "
                         "--host b.test --host localhost:8123"),
                  "[one.get('allowed', (one.get('read'), one.get('write'))) for one in it]") ==
        "[(False, False), (True, False), (True, True), (True, False), True, False, False]");
  CHECK_THAT(output(*this, "sbx explain .env a.txt"),
             has("block-secrets") && has("deny_write") && !has("sbx allow"));
  CHECK_THAT(output(*this, "sbx explain /usr"), has("again with --write /usr"));
  CHECK_THAT(output(*this, "sbx explain -p read-only a.txt"),
             has("to write") && !has("ask the user"));

  flags = {"--watch", "none"};
  CHECK_THAT(output(*this, "sbx explain --host b.test --host localhost:8123"),
             has("again with --allow-host b.test") && has("again with --connect 8123"));
  flags = {"--net", "host"};
  CHECK_THAT(output(*this, "sbx explain --host b.test"), has("allowed"));
}

TEST_CASE_METHOD(World, "the lines that explain gives inside work outside") {
  SKIP_UNLESS(guard_can_mount(), "needs a guard that can mount");
  const mock::HttpServer server;
  write("~/my lib/a.txt", "");
  flags = {"-p", "codex", "--hide", home};
  const std::string ask =
      "sbx explain ~/'my lib' --host b.test:22 --host localhost:" + std::to_string(server.port());
  Process run =
      start_inside(ask + " > lines; echo waiting; until test -e go; do sleep 0.01; done\n" + ask +
                   " --json > answers");
  run.await("waiting");
  CHECK_THAT(sbx({"allow"}).out, !has("refused"));
  must("grep '^ *sbx allow' lines | grep -v -e --listen > ../script; cd /; sh -e " +
       path("../script").string());
  write("go", "");
  run.wait();
  CHECK(from_json(*this, read("answers"), "it[0]['read'], it[1]['allowed'], it[2]['allowed']") ==
        "True True True");
}

TEST_CASE_METHOD(World, "explain inside tells the private home from a folder that was added") {
  write("~/src/lib/a.txt", "");
  write("~/src/other/a.txt", "");
  write("~/.gitconfig", "");
  flags = {"-p", "claude"};
  const std::string ask = "sbx explain ~/src/lib/a.txt ~/src/other ~/absent";
  CHECK_THAT(output(*this, ask),
             has("--read " + path("~/src/other").string()) && !has("read only") && !has("--write"));
  if (!guard_can_mount()) return;

  Process run = start_inside("echo waiting; until test -e go; do sleep 0.01; done\n" + ask +
                             " --json > answers; sbx explain ~/src/other/a.txt > advice");
  run.await("waiting");
  must("sbx allow --read ~/src/lib --read ~/src/other/a.txt");
  write("go", "");
  run.wait();
  CHECK(from_json(*this, read("answers"), "[one['read'] for one in it]") == "[True, False, False]");
  CHECK_THAT(read("advice"), has("--write " + path("~/src/other/a.txt").string()));
}

TEST_CASE_METHOD(World, "explain inside reveals no name that the command could not see") {
  write("~/merger/plan.txt", "");
  write("~/policies/payroll.toml",
        "extends = ['default']\n[filesystem]\nhide = ['~', '~/takeover']\n"
        "deny = ['~/merger/*.txt', '${project}/{seen,../home/layoffs}']\n[env]\nunset = ['BONUS']");
  write("~/.ssh/id_acme", "");
  write("seen", "");
  environment["BONUS"] = "1";
  flags = {"-p", path("~/policies/payroll.toml")};
  const std::string all =
      output(*this, "sbx explain; sbx explain --json; sbx explain seen ~; cat /dev/.sbx/*.json");
  CHECK_THAT(all, has("seen") && has("filesystem.deny"));
  for (const char* name : {"merger", "payroll", "takeover", "layoffs", ".ssh", "BONUS"})
    CHECK_THAT(all, !has(name));
  // Nor does it tell a hidden path that exists from one that does not.
  CHECK(output(*this, "sbx explain ~/merger | sed 's/merger/X/g; s/--run .*//'") ==
        output(*this, "sbx explain ~/absent | sed 's/absent/X/g; s/--run .*//'"));
}

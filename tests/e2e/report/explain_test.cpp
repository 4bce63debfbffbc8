#include "e2e/common.h"

TEST_CASE_METHOD(World, "explain shows the effective policy", "[portable]") {
  write("a/.env", kSecret);
  environment["MY_TOKEN"] = kSecret;
  write("p.toml",
        "extends = ['default']\nnetwork.allow = ['ok.test']\nlimits.timeout = "
        "'5m'\nfilesystem.deny_write = ['./a']");
  const std::string text = must("sbx explain -p p.toml | tr -s ' '");
  CHECK_THAT(text, has("project/ write filesystem.write \".\" (builtin:default:") &&
                       has(" a/ read filesystem.deny_write \"./a\" (p.toml:4)") &&
                       has(" .env denied ") && has("Network: allowlist") &&
                       has("\"ok.test\" (p.toml:2)") && has("removed: MY_TOKEN") &&
                       has("limits.timeout \"5m\"") && has("the allowlist proxy") && !has(kSecret));
  CHECK_THAT(sbx({"explain", "--watch", "none"}).out, has("Sidecar: none"));
  CHECK(from_json(*this, sbx({"explain", "--json", "-p", "p.toml"}).out,
                  "it['network']['mode'], it['removed_variables']") == "allowlist ['MY_TOKEN']");
}

TEST_CASE_METHOD(World, "explain gives a path's verdict, its rule, and a line that changes it",
                 "[portable]") {
  for (const char* name : {"key", "file", "~/notes"}) write(name, "");
  write("p.toml", "[filesystem]\nwrite = ['.']\ndeny = [\n  'key',\n]");
  CHECK(from_json(*this,
                  sbx({"explain", "--json", "-p", "p.toml", "key", "file", path("~/notes")}).out,
                  "[(v['read'], v['write'], v['rule']) for v in it]") ==
        "[(False, False, {'file': 'p.toml', 'line': 4, 'key': 'filesystem.deny', 'entry': 'key'}), "
        "(True, True, {'file': 'p.toml', 'line': 2, 'key': 'filesystem.write', 'entry': '.'}), "
        "(True, False, None)]");
  CHECK_THAT(sbx({"explain", "-p", "p.toml", "key", path("~/notes")}).out,
             has("key: no access") && has("(p.toml:4)") && has("deny = [\"!./key\"]") &&
                 has("write = [\"~/notes\"]"));
}

TEST_CASE_METHOD(World, "explain points to --host for a name that is no file", "[portable]") {
  write("sites/example.org", "");
  CHECK_THAT(sbx({"explain", "example.org"}).out, has("use --host"));
  cwd = path("sites");
  CHECK_THAT(sbx({"explain", "example.org", "new.txt"}).out, has("new.txt") && !has("--host"));
}

TEST_CASE_METHOD(World, "explain gives a host's verdict", "[portable]") {
  write("p.toml", "[network]\nallow = ['*.ok.test']\ndeny = ['no.ok.test']");
  Words words{"explain", "-p", "p.toml"};
  for (const char* host : {"A.OK.TEST.", "no.ok.test", "ok.test", "a.ok.test:22"})
    words.insert(words.end(), {"--host", host});
  CHECK_THAT(sbx(words).out, has("a.ok.test:443: allowed") && has("(p.toml:3)") &&
                                 has("allow = [\"a.ok.test:22\"]"));
  words.emplace_back("--json");
  CHECK(from_json(*this, sbx(words).out, "[v['allowed'] for v in it]") ==
        "[True, False, False, False]");
  CHECK(sbx({"explain", "--host", "https://x/"}).status == 2);
}

TEST_CASE_METHOD(World, "a hostile name stays text in explain") {
  const std::string name = "\x1b[31m\"\n\xff.pem";
  write(name, kSecret);
  CHECK_THAT(sbx({"explain"}).out, has("\\x1b[31m\"\\x0a\\xff.pem") && !has("\x1b"));
  CHECK(from_json(*this, sbx({"explain", "--json", name}).out,
                  "ascii(it[0]['path'][-12:]), it[0]['read']") ==
        "'\\x1b[31m\"\\n\\ufffd.pem' False");
}

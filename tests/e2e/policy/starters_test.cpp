// init, import and list.

#include "e2e/common.h"

TEST_CASE_METHOD(World, "init writes a sound policy for the project, and never overwrites",
                 "[portable]") {
  write("package.json", "{}");
  write("go.mod", "");
  write(".env", kSecret);
  CHECK(sbx({"init"}).status == 0);
  CHECK_THAT(read("sbx.toml"), has("\"node\"") && has("\"go\"") && !has("rust"));
  CHECK(sbx({"check", "--strict", "-p", "sbx.toml"}).status == 0);
  flags = {"-p", "sbx.toml"};
  CHECK(allows("touch new"));
  CHECK_FALSE(allows("cat .env"));
  write("sbx.toml", "# mine");
  CHECK(sbx({"init"}).status == 1);
  CHECK(read("sbx.toml") == "# mine");
}

TEST_CASE_METHOD(World, "import keeps the meaning of sandbox-runtime's settings", "[portable]") {
  for (const char* name : {"~/rest", "~/open/inner/key", "key", "sub/key", "lock", "a/b.pem"})
    write(name, kSecret);
  write("~/open/file", "open");
  write("../s.json", R"({
    "filesystem": {"denyRead": ["~/open/inner", "~", "key", "**/*.pem"], "allowRead": ["~/open"],
                   "allowWrite": [".", "missing"], "denyWrite": ["lock"]},
    "network": {"allowedDomains": ["*.ok.test", "db.test:5432"], "deniedDomains": ["no.ok.test"],
                "allowUnixSockets": ["/no/such.sock"], "allowLocalBinding": false}})");
  const Result result = sbx({"import", "../s.json"});
  CHECK(result.err.empty());
  policy(result.out);
  CHECK(allows("cat ~/open/file sub/key lock && touch new"));
  for (const char* action :
       {"cat ~/rest", "cat ~/open/inner/key", "cat key", "cat a/b.pem", "echo >> lock"})
    CHECK_FALSE(allows(action));
  CHECK(from_json(*this,
                  must("sbx explain --json -p ../p.toml --host a.ok.test:22 --host no.ok.test:22 "
                       "--host db.test:5432 --host db.test"),
                  "[v['allowed'] for v in it]") == "[True, False, True, False]");
}

TEST_CASE_METHOD(World, "import names what it cannot carry over", "[portable]") {
  write(
      "s.json",
      "\xEF\xBB\xBF"
      R"({"enableWeakerNestedSandbox": true, "filesystem": {"denyRead": ["~"], "allowWrite": ["~/w"]},
      "network": {"allowLocalBinding": true, "httpProxyPort": 1, "allowedDomains": ["not a host"]}})");
  const Result result = sbx({"import", "s.json"});
  CHECK(result.status == 0);
  CHECK_THAT(result.err, has("enableWeakerNestedSandbox") && has("allowLocalBinding") &&
                             has("httpProxyPort") && has("not a host") && has("~/w"));
  write("s.json",
        GENERATE(R"({"network": {"deniedDomains": ["not a host"]}})", "{\n\"a\": }", "[]",
                 R"({"filesystem": {"denyRead": ["a"], "denyRead": ["b"]}, "network": 1})"));
  const Result refused = sbx({"import", "s.json"});
  CHECK(refused.status == 1);
  CHECK(refused.out.empty());
}

TEST_CASE_METHOD(World, "list shows where each named policy comes from", "[portable]") {
  write("~/.config/sbx/policies/mine.toml", "description = \"Mine\\u001b\"");
  write("~/.config/sbx/policies/default.toml", "description = 'Shadowed'");
  write("~/.config/sbx/policies/broken.toml", "[");
  CHECK_THAT(must("sbx list | tr -s ' '"),
             has("default built-in The project") && !has("Shadowed") && has("does not load") &&
                 has("mine " + path("~/.config/sbx/policies/mine.toml").string() + " Mine\\x1b"));
}

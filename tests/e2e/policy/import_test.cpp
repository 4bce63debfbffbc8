#include "e2e/common.h"

namespace {

struct Import : World {
  /// Imports `settings`, makes the result the policy, and returns the warnings.
  std::string use(const std::string& settings) {
    write("../settings.json", settings);
    const Result result = sbx({"import", path("../settings.json")});
    INFO(result.err);
    REQUIRE(result.status == 0);
    policy(result.out);
    return result.err;
  }

  [[nodiscard]] std::string verdicts(const Words& hosts) const {
    std::string command = "sbx explain --json -p ../p.toml";
    for (const std::string& host : hosts) command += " --host " + host;
    return from_json(*this, must(command), "[v['allowed'] for v in it]");
  }
};

}  // namespace

TEST_CASE_METHOD(Import, "import reads Claude Code's sandbox and its rules for files",
                 "[portable]") {
  for (const char* name :
       {"~/.aws/config", ".env", "a/b/x.pem", "secrets/db", "../outside", "conf/k"}) {
    write(name, kSecret);
  }
  for (const char* name : {"a/.env", "Makefile", "docs/a", "~/shared/a"}) write(name, "open");
  const std::string warnings = use(R"json({
    "$schema": "x", "model": "m", "env": {"A": "b"}, "hooks": {"Stop": [{}]},
    "permissions": {
      "defaultMode": "acceptEdits", "additionalDirectories": ["~/shared"],
      "allow": ["Bash(npm test)", "WebFetch(domain:docs.test)"],
      "deny": ["Read(./.env)", "Read(*.pem)", "Read(./secrets/**)", "Read(/conf/k)", "Edit(Makefile)",
               "Write(/docs/**)", "Bash(curl:*)", "WebFetch(domain:no.ok.test)",
               "Read(/)json" + path("../outside").string() +
                                   R"json()"]},
    "sandbox": {"enabled": true, "excludedCommands": [], "filesystem": {"denyRead": ["~/.aws"]},
                "network": {"allowedDomains": ["*.ok.test"], "allowLocalBinding": false}}})json");
  CHECK_THAT(warnings, has("Bash(curl:*)"));
  CHECK(warnings.rfind("sbx: ") == 0);
  CHECK(allows("cat a/.env Makefile docs/a && touch new ~/shared/new"));
  for (const char* action : {"cat ~/.aws/config", "cat .env", "cat a/b/x.pem", "cat secrets/db",
                             "cat ../outside", "cat conf/k", "echo >> Makefile", "touch docs/b",
                             "mkdir -p .claude && echo > .claude/settings.json"}) {
    CAPTURE(action);
    CHECK_FALSE(allows(action));
  }
  CHECK(verdicts({"docs.test", "a.ok.test", "no.ok.test", "other.test"}) ==
        "[True, True, False, False]");
}

TEST_CASE_METHOD(Import, "import converts credentials, addresses and each system's settings") {
  write("~/token", kSecret);
  write("~/masked", kSecret);
  environment["GONE"] = environment["PART"] = kSecret;
  const std::string bwrap = must("printf %s \"$(command -v bwrap)\"");
  CHECK_THAT(use(R"({"bwrapPath": ")" + bwrap + R"(",
    "network": {"allowedDomains": ["*.ok.test", "db.test:8443", "10.1.2.3"],
                "deniedResolvedAddresses": ["10.0.0.0/8", "fc00::/7"], "deniedDomains": ["*:22"],
                "allowMachLookup": ["a.b", "c.*"], "allowUnixSockets": ["/var/run/x.sock"]},
    "credentials": {
      "files": [{"path": "~/token", "mode": "deny"}, {"path": "~/masked", "mode": "mask"}],
      "envVars": [{"name": "GONE", "mode": "deny"}, {"name": "PART", "mode": "mask", "extract": "(a) "},
                  {"name": "KEPT", "mode": "mask", "injectHosts": ["api.ok.test", "db.test"]}]}})"),
             has("~/masked") && has("PART"));
  CHECK_THAT(output(*this, "cat ~/token ~/masked; env"), !has(kSecret));
  CHECK(verdicts({"a.ok.test:23", "a.ok.test:22", "10.1.2.3"}) == "[True, False, False]");
  CHECK_THAT(read("../p.toml"),
             has("[credentials.KEPT]\nhosts = [\"api.ok.test\", \"db.test:8443\"]") &&
                 has("[linux]\nbwrap = \"" + bwrap) && has("[macos.network]\nsockets"));
  CHECK_THAT(must("sbx run -p ../p.toml --dry-run --target macos"),
             has("(global-name \"a.b\")") && has("(global-name-prefix \"c.\")"));
}

TEST_CASE_METHOD(World, "import prints nothing if it might lose a restriction", "[portable]") {
  const auto [settings, cause] = GENERATE(table<std::string, std::string>({
      {R"({"filesystem": {"denyread": ["a"]}})", "did you mean 'denyRead'"},
      {R"({"filesystem": {}, "denyRead": ["a"]})", "denyRead"},
      {R"({"filesystem": {}, "Network": {"deniedDomains": ["a.test"]}})", "did you mean 'network'"},
      {R"({"sandbox": {"network": {"blockedPorts": [22]}}})", "sandbox.network.blockedPorts"},
      {R"json({"sandbox": {}, "permission": {"deny": ["Read(a)"]}})json",
       "did you mean 'permissions'"},
      {R"({"permissions": {}, "filesystem": {"denyRead": ["a"]}})", "does not read it"},
      {R"json({"permissions": {"Deny": ["Read(a)"]}})json", "did you mean 'deny'"},
      {R"({"permissions": {"deny": ["Read"]}})", "without reading"},
      {R"({"permissions": {"deny": ["Read(a"]}})", "never closed"},
      {R"({"credentials": {"files": ["~/a"]}})", "has no path"},
      {R"({"credentials": {"envVars": [{"name": "K", "mode": "mask", "injectHost": ["a.test"]}]}})",
       "did you mean 'injectHosts'"},
      {R"({"permissions": {}, "ignorePattern": [".env"]})", "did you mean 'ignorePatterns'"},
      {R"({"name": "a package"})", "no setting of a sandbox"},
      {"{}", "no setting of a sandbox"},
  }));
  write("s.json", settings);
  const Result result = sbx({"import", "s.json"});
  CHECK(result.status == 1);
  CHECK(result.out.empty());
  CHECK_THAT(result.err, has(cause));
}

TEST_CASE_METHOD(Import, "import says nothing of a setting that is false or empty", "[portable]") {
  CHECK(use(R"({"enableWeakerNestedSandbox": false, "ignoreViolations": {}, "unheardOf": [],
                "filesystem": {"allowWrite": ["."], "allowGitConfig": false, "denyread": []}})")
            .empty());
  CHECK(sbx({"check", "--strict", "-p", "../p.toml"}).status == 0);
}

TEST_CASE_METHOD(Import, "an imported ** spans folders in the middle of a name too", "[portable]") {
  for (const char* name : {"k.pem", "a/b/k.pem", "db.key", "data/x/y.key"}) write(name, kSecret);
  write("x/db.key", "open");
  use(R"({"filesystem": {"denyRead": ["**.pem", "d**.key"]}})");
  CHECK(output(*this, "cat k.pem a/b/k.pem db.key data/x/y.key x/db.key; true") == "open");
}

TEST_CASE_METHOD(Import, "an imported policy that denies home runs in a project there") {
  write("~/rest", kSecret);
  write("~/work/key", kSecret);
  write("~/work/lib/a", "open");
  use(R"({"filesystem": {"denyRead": ["~", "/proc", "/dev/kmsg", "/sys/*/x", "key"],
                         "allowRead": ["./lib"], "allowWrite": ["."]}})");
  cwd = path("~/work");
  CHECK(allows("cat lib/a && touch new lib/new"));
  CHECK(exists("~/work/lib/new"));
  CHECK_FALSE(allows("cat ~/rest"));
  CHECK_FALSE(allows("cat key"));
}

TEST_CASE_METHOD(Import, "an imported policy protects what sandbox-runtime always does",
                 "[portable]") {
  for (const char* name :
       {".mcp.json", "sub/.vscode/tasks.json", "~/.bashrc", "node_modules/a/.idea/x"}) {
    write(name, "{}");
  }
  use(R"({"filesystem": {"allowWrite": [".", "~"]}})");
  CHECK(allows("touch new ~/new && rm -r node_modules"));
  for (const char* action : {"echo > .mcp.json", "touch sub/.vscode/new", "echo >> ~/.bashrc",
                             "echo > .zshrc", "mkdir -p .idea && touch .idea/x"}) {
    CAPTURE(action);
    CHECK_FALSE(allows(action));
  }
}

TEST_CASE_METHOD(Import, "Claude Code's rules reach as far as they do there", "[portable]") {
  for (const char* name : {"sub/vault/a", "sub/old.db", "sample.env", "~/.claude/notes/a"}) {
    write(name, kSecret);
  }
  write("sub/gen/a", "open");
  write("~/.claude/twin", "open");
  write("~/.claude/settings.json", R"json({"ignorePatterns": ["*.db"], "permissions": {"deny": [
    "Read(vault/**)", "Edit(gen/**)", "Read(/notes/**)", "Read(*.env)", "Read(!sample.env)"]}})json");
  const Result result = sbx({"import", path("~/.claude/settings.json")});
  CHECK_THAT(result.err, has("Read(!sample.env)") && has("stays restricted"));
  policy(result.out);
  CHECK(allows("cat sub/gen/a ~/.claude/twin && touch sub/new"));
  for (const char* action : {"cat sub/vault/a", "touch sub/gen/a", "cat sub/old.db",
                             "cat sample.env", "cat ~/.claude/notes/a"}) {
    CAPTURE(action);
    CHECK_FALSE(allows(action));
  }
}

TEST_CASE_METHOD(Import, "import warns of a rule that scans the whole disk", "[portable]") {
  CHECK_THAT(use(R"json({"permissions": {"deny": ["Read(//**/.env)"]}})json"), has("whole disk"));
}

TEST_CASE_METHOD(Import, "import warns of a restriction that expects a shell", "[portable]") {
  CHECK_THAT(use(R"({"filesystem": {"denyRead": ["$HOME/notes", "*.{key,pem}", "a$b"]}})"),
             has("$HOME/notes") && has("key,pem") && !has("$b"));
}

TEST_CASE_METHOD(Import, "imported permissions alone leave an agent its hosts", "[portable]") {
  const auto reaches_api = [&](const std::string& settings) {
    use(settings);
    const std::string command =
        "sbx explain -p claude -p ../p.toml --host api.anthropic.com --json";
    return from_json(*this, must(command), "it[0]['allowed']") == "True";
  };
  CHECK(reaches_api(R"json({"permissions": {"deny": ["Read(./.env)"]}})json"));
  CHECK(verdicts({"api.anthropic.com"}) == "[False]");
  CHECK_FALSE(reaches_api(R"({"sandbox": {"network": {"allowedDomains": []}}})"));
}

TEST_CASE_METHOD(Import, "import takes hosts alone, and names what it cannot take", "[portable]") {
  CHECK_THAT(
      use(R"({"network": {"allowedDomains": ["a.test"], "enableWeakerNetworkIsolation": true}})"),
      has("warning") && has("network.enableWeakerNetworkIsolation is not carried over"));
  CHECK(verdicts({"a.test"}) == "[True]");
  must("sbx check --strict -p ../p.toml");
  const Result toml = sbx({"import", "../p.toml"});
  CHECK(toml.status == 1);
  CHECK_THAT(toml.err, has("is TOML") && has("JSON"));
}

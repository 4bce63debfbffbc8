#include "e2e/git/repository.h"

TEST_CASE_METHOD(World, "block-secrets follows the variables that move a store", "[portable]") {
  const std::vector<std::pair<std::string, std::string>> stores{
      {"XDG_CONFIG_HOME", "/gh/hosts.yml"},
      {"XDG_DATA_HOME", "/opencode/auth.json"},
      {"XDG_CACHE_HOME", "/huggingface/token"},
      {"GH_CONFIG_DIR", "/hosts.yml"},
      {"DOCKER_CONFIG", "/config.json"},
      {"CARGO_HOME", "/credentials.toml"},
      {"GNUPGHOME", "/secring.gpg"},
      {"CLAUDE_CONFIG_DIR", "/.credentials.json"},
      {"CODEX_HOME", "/auth.json"},
      {"GEMINI_CLI_HOME", "/.gemini/oauth_creds.json"},
      {"HF_HOME", "/stored_tokens"},
      {"PSQL_HISTORY", ""},
      {"AWS_WEB_IDENTITY_TOKEN_FILE", ""},
      {"AWS_SHARED_CREDENTIALS_FILE", ""},
      {"KUBECONFIG", ""}};
  std::string names = "~/open";
  write("~/open", "open");
  for (const auto& [variable, file] : stores) {
    environment[variable] = path("~/" + variable);
    write("~/" + variable + file, kSecret);
    names += " ~/" + variable + file;
  }
  write("~/second", kSecret);
  environment["KUBECONFIG"] += repeated(":" + path("~/second").string(), 200);
  environment["HISTFILE"] = "/dev/null";
  write("~/third", kSecret);
  environment["NETRC"] = "~/third";
  flags = {"--read", "~"};
  CHECK(output(*this, "cat ~/second ~/third " + names + "; true") == "open");
}

TEST_CASE_METHOD(World, "a relative store in a variable is denied where the tool finds it",
                 "[portable]") {
  for (const char* name : {"infra/kube", "infra/second", "infra/docker/config.json"}) {
    write(name, kSecret);
  }
  write("infra/open", "open");
  environment["KUBECONFIG"] = GENERATE("./kube:second", "second:kube");
  environment["DOCKER_CONFIG"] = "docker";
  cwd = path("infra");
  flags = {"--project", ".."};
  CHECK(output(*this, "cat kube second docker/config.json open; true") == "open");
}

TEST_CASE_METHOD(World, "a key in the place of a store's path stops no run, and is not shown",
                 "[portable]") {
  const std::string key = repeated(kSecret, 30);
  environment["GOOGLE_APPLICATION_CREDENTIALS"] = R"({"private_key":")" + key + "\"}";
  environment["KUBECONFIG"] = key;
  CHECK(output(*this, "echo ran") == "ran\n");
  CHECK_THAT(must("sbx explain 2>&1; sbx run --dry-run --target macos 2>&1"), !has(kSecret));
}

TEST_CASE_METHOD(World, "a project at / keeps the system's certificates") {
  SKIP_UNLESS(exists("/etc/ssl/certs/ca-certificates.crt"), "this takes Debian's certificates");
  cwd = "/";
  flags = {"-p", "/dev/null", "--deny", "/etc/ssl/certs/*.pem"};
  CHECK(allows("cat /usr/share/ca-certificates/mozilla/* > /dev/null"));
}

TEST_CASE_METHOD(World, "block-secrets denies the agents' logins", "[portable]") {
  std::string names = "~/.gemini/settings.json";
  write(names, "open");
  for (const std::string name :
       {".claude/.credentials.json", ".codex/auth.json", ".codex/.credentials.json",
        ".gemini/oauth_creds.json", ".gemini/gemini-credentials.json",
        ".gemini/mcp-oauth-tokens.json", ".gemini/a2a-oauth-tokens.json",
        ".local/share/opencode/auth.json", ".aider/oauth-keys.env", ".config/cursor/auth.json",
        ".copilot/config.json", ".config/github-copilot/apps.json", ".claude.json",
        ".config/anthropic/credentials", ".codex/.env", ".codex/shell_snapshots/a.sh",
        ".gemini/.env", ".local/share/opencode/opencode.db"}) {
    write("~/" + name, kSecret);
    names += " ~/" + name;
  }
  flags = {"--read", "~"};
  CHECK(output(*this, "cat " + names + "; true") == "open");
}

TEST_CASE_METHOD(World, "a name in block-secrets does not reach into the store") {
  write("~/.local/state/sbx/agents/a/.credentials.json", "login");
  write("~/other/.credentials.json", kSecret);
  must("chmod 700 ~/.local/state/sbx");
  cwd = home;
  flags = {"-p", "read-only", "--write", ".local/state/sbx/agents/a"};
  CHECK(allows("cat .local/state/sbx/agents/a/.credentials.json"));
  CHECK_FALSE(allows("cat other/.credentials.json"));
}

TEST_CASE_METHOD(World, "a link with a secret's name does not take the system away") {
  const std::string libc = must("ldd /bin/sh | grep -o '/[^ ]*libc.so[^ ]*' | tr -d '\\n'");
  const auto [name, target] = GENERATE_COPY(table<std::string, std::string>({
      {"x.key", libc},
      {"ca.pem", "/etc/passwd"},
      {"secrets", "."},
      {"secrets", "/"},
      {".env", "/usr/bin"},
  }));
  link(name, target);
  write("file", "open");
  write("~/real", kSecret);
  link("other.pem", "~/real");
  CHECK(output(*this, "head -c 1 /etc/passwd > new; cat file") == "open");
  CHECK_FALSE(allows("cat ~/real"));
  CHECK_THAT(sbx({"check"}).err, has(path(name)));
  flags = {"--deny", name};
  CHECK_THAT(inside("true").err, has("warning") && has(path(name)));
}

TEST_CASE_METHOD(World, "an exception on a link keeps the link in a denied folder") {
  write("~/rest", kSecret);
  policy("filesystem.deny = ['/', '!/usr', '!/bin', '!/lib', '!/lib64', '!.']");
  CHECK(allows("/bin/true"));
  CHECK_FALSE(allows("cat ~/rest"));
}

TEST_CASE_METHOD(World, "each alternative in braces has its own depth", "[portable]") {
  for (const char* name : {"a/x.db", "x.db", "conf/k"}) write(name, kSecret);
  write("a/conf/k", "open");
  policy("filesystem.deny = ['{x.db,conf/k}']");
  CHECK(output(*this, "cat a/x.db x.db conf/k a/conf/k; true") == "open");
}

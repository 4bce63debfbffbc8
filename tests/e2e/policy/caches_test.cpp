// The entry options that the toolchains' add-ons are made of.

#include "e2e/store/stored.h"

TEST_CASE_METHOD(World, "a copy of a built-in gives the sandbox that the built-in gives") {
  write("~/.npmrc", "registry=https://r.test/\n//r.test/:_authToken=" + kSecret + "\n");
  write("~/.config/pip/pip.conf", "[global]\nindex-url = https://me:" + kSecret + "@r.test/\n");
  write("~/.m2/settings.xml", "<settings><offline>true</offline></settings>");
  for (const char* cache :
       {"~/.npm", "~/.cargo/bin", "~/go", "~/.cache/pip", "~/.gem", "src", "docs"})
    folder(cache);
  write(".env", kSecret);
  must("git init -q");
  environment["HISTFILE"] = environment["UV_CACHE_DIR"] = "/dev/null";
  environment["XDG_STATE_HOME"] = "relative";
  environment["KUBECONFIG"] = "users:\n- token: " + kSecret;
  environment["GOCACHE"] = home;
  // A copy differs in the files that sbx write-protects, and these are not writable anyway.
  CHECK(must(R"sh(
    sandbox() {
      sbx explain --json -p "$1" | python3 -c 'import json, sys
it = json.load(sys.stdin)
print([(path["path"], path["read"], path["write"]) for path in it["paths"]])
print([it[key] for key in ("copies", "environment", "sidecar", "watch")])'
      sbx run --dry-run -p "$1" -- true
    }
    for name in $(sbx list | cut -d ' ' -f 1); do
      sbx show $name > ../copy.toml
      sandbox $name > ../built-in && sandbox ../copy.toml > ../copied || echo "$name fails"
      diff ../built-in ../copied || echo "$name differs"
    done 2>/dev/null; echo compared)sh") == "compared\n");

  must("sbx show node > n.toml");
  flags = {"-p", "n.toml"};
  CHECK(output(*this, "touch new; cat ~/.npmrc") == "registry=https://r.test/\n");
  CHECK_FALSE(allows("cat .env"));
}

TEST_CASE_METHOD(World, "a copy of default does not make home writable either", "[portable]") {
  must("sbx show default > ../copy.toml");
  flags = {"-p", path("../copy.toml")};
  CHECK(allows("touch new"));
  cwd = home;
  CHECK_THAT(refusal(*this), has("your home folder"));
}

TEST_CASE_METHOD(World, "no variable of a toolchain reveals a hidden folder") {
  const auto [add_on, variables] = GENERATE(table<std::string, std::string>({
      {"go", "GOPATH GOMODCACHE GOCACHE XDG_CACHE_HOME"},
      {"rust", "CARGO_HOME"},
      {"node", "npm_config_cache YARN_CACHE_FOLDER PNPM_HOME npm_config_store_dir XDG_DATA_HOME"},
      {"python", "PIP_CACHE_DIR UV_TOOL_DIR PRE_COMMIT_HOME XDG_CACHE_HOME"},
      {"java", "GRADLE_USER_HOME"},
      {"cpp", "CCACHE_DIR"},
      {"ruby", "GEM_HOME BUNDLE_USER_HOME"},
      {"php", "COMPOSER_CACHE_DIR"},
      {"dotnet", "DOTNET_CLI_HOME NUGET_PACKAGES"},
  }));
  for (const std::string name : {"", "work/", "uv/", "store/", "private/go/"})
    write("~/" + name + "notes", kSecret);
  write("twin", "open");
  const auto read_with = [&, &policy_name = add_on, &names = variables](const std::string& hiding,
                                                                        const std::string& target) {
    return must(
        "for name in " + names + "; do export $name=\"$HOME/" + target + "\"; done; sbx run " +
        hiding + " -p " + policy_name +
        " -c 'cat twin ~/notes ~/work/notes ~/uv/notes ~/store/notes ~/private/go/notes; true'");
  };
  CHECK(read_with("-p strict", "") == "open");
  CHECK(read_with("-p strict", "work") == "open");
  CHECK(read_with("--hide ~ --hide ~/private", "private/go") == "open");
}

TEST_CASE_METHOD(World, "a cache variable does not open sbx's store") {
  CHECK(allows("true"));
  write("~/.local/state/sbx/agents/a/login", kSecret);
  environment["GOCACHE"] = path("~/.local/state/sbx/agents/a");
  flags = {"-p", "go"};
  CHECK(allows("touch $GOCACHE/new"));
  CHECK_FALSE(allows("cat ~/.local/state/sbx/agents/a/login"));
}

TEST_CASE_METHOD(World, "a variable for an installation does not reveal home") {
  write("~/notes", kSecret);
  write("~/jdk/release", "21");
  flags = {"-p", "strict", "-p", "java", "-p", "go", "-p", "rust"};
  environment["JAVA_HOME"] = path("~/jdk");
  environment["GOROOT"] = environment["RUSTUP_HOME"] = home;
  const Result result = inside("cat ~/jdk/release ~/notes");
  CHECK(result.out == "21");
  CHECK_THAT(result.err, has("$GOROOT") && has("does not apply"));
}

TEST_CASE_METHOD(World, "a cache that stays hidden is named, with the flag that shows it") {
  SKIP_WITHOUT_OVERLAYS();
  write("~/downloads/old", "old");
  environment["GOPATH"] = path("~/downloads");
  flags = {"-p", "strict", "-p", "go"};
  const Result result = inside("ls $GOPATH/old");
  CHECK(result.status != 0);
  CHECK_THAT(result.err, has("--overlay " + path("~/downloads").string()));
  flags.insert(flags.end(), {"--overlay", "~/downloads"});
  CHECK(output(*this, "touch $GOPATH/new && cat $GOPATH/old") == "old");
  CHECK_FALSE(exists("~/downloads/new"));
}

TEST_CASE_METHOD(World, "what a command writes into the project does not change the next mounts") {
  write("~/data/v3/files/a", "a");
  folder("~/.local/share/pnpm/store/v3/files");
  const std::string mounts = "sbx run --dry-run --read ~ -p node -p go -- true";
  CHECK(allows("true"));  // The first launch makes the store, which later ones mask.
  const std::string before = must(mounts);
  flags = {"-p", "node"};
  CHECK(
      allows("mkdir node_modules; echo \"storeDir: $HOME/data/v3\" > node_modules/.modules.yaml; "
             "touch pnpm-lock.yaml .yarnrc.yml"));
  CHECK(must(mounts) == before);
  // Nor does a file of variables that it could have written.
  write("env", "GOPATH=" + path("~/data").string() + "\n");
  CHECK_THAT(must("GOENV=$PWD/env " + mounts), !has(path("~/data")));
  SKIP_WITHOUT_OVERLAYS();
  CHECK_THAT(must("mv env ~; GOENV=~/env " + mounts), has(path("~/data")));
}

TEST_CASE_METHOD(World, "explain names each key that a copy leaves out, and how to keep it") {
  write("~/.npmrc",
        "fetch-timeout=1200000\ninit-license=MIT\n//r.test/:_authToken=" + kSecret + "\n");
  for (const std::string words : {"", " ~/.npmrc", " --json"}) {
    CHECK_THAT(must("sbx explain -p node" + words), has("//r.test/:_authToken") &&
                                                        has("init-license") && !has(kSecret) &&
                                                        !has("fetch-timeout"));
  }
  CHECK_THAT(must("sbx explain -p node ~/.npmrc"), has("keep_keys"));
  policy(
      "extends = ['default', 'node']\nfilesystem.deny = [{ path = '~/.npmrc', keep_keys = 'init-*' "
      "}]");
  CHECK(output(*this, "cat ~/.npmrc") == "fetch-timeout=1200000\ninit-license=MIT\n");
  flags = {"-p", "node", "--deny", "!~/.npmrc", "--read", "~/.npmrc"};
  CHECK_THAT(output(*this, "cat ~/.npmrc"), has(kSecret));
}

TEST_CASE_METHOD(World, "a deny without keep_keys closes the whole file, in whatever layer") {
  write("~/conf/tool.ini", "[main]\nurl = https://r.test/\ntoken = " + kSecret + "\n");
  write("../tool.toml",
        "add_on = true\nfilesystem.deny = [{ path = '~/conf/tool.ini', format = 'ini', keep_keys = "
        "'*.url' }]");
  flags = {"-p", "../tool.toml"};
  CHECK(output(*this, "cat ~/conf/tool.ini") == "[main]\nurl=https://r.test/\n");
  write("../mine.toml", GENERATE("filesystem.deny = '~/conf'", "filesystem.deny = '~/conf/*.ini'",
                                 "filesystem.hide = '~/conf'"));
  flags = {"-p", "../mine.toml", "-p", "../tool.toml"};
  CHECK(allows("true"));
  CHECK_FALSE(allows("cat ~/conf/tool.ini"));
}

TEST_CASE_METHOD(World, "a registry is not lost in silence") {
  flags = {"-p", "strict", "-p", "node"};
  write("~/.yarnrc.yml", "npmRegistryServer: '${REGISTRY:-https://public.test}'\n");
  CHECK(inside("true").err.empty());
  environment["REGISTRY"] = "https://r.test";
  CHECK_THAT(inside("true").err, has("--env REGISTRY"));
  CHECK_THAT(must("sbx check --target macos -p node 2>&1"),
             has(".yarnrc.yml") && has("do not apply"));
  write("~/.yarnrc.yml", "npmRegistryServer: [https://r.test\nnpmAuthToken: " + kSecret);
  const Result result = inside("cat ~/.yarnrc.yml");
  CHECK(result.out.empty());
  CHECK_THAT(result.err, has("not YAML") && !has(kSecret));
}

TEST_CASE_METHOD(World, "a copy has no proxy setting where sbx's proxy leads to the host's") {
  write("~/.npmrc", "proxy=http://p.test\nfund=false\n");
  flags = {"-p", "node", "--allow-host", "r.test"};
  CHECK(output(*this, "cat ~/.npmrc") == "proxy=http://p.test\nfund=false\n");
  environment["HTTPS_PROXY"] = "http://127.0.0.1:9";  // Nothing connects to it.
  CHECK(output(*this, "cat ~/.npmrc") == "fund=false\n");
}

TEST_CASE_METHOD(World, "a folder named .env is spared only if it is a virtual environment",
                 "[portable]") {
  for (const std::string top : {"", "api/", "secrets/"}) {
    write(top + ".env/pyvenv.cfg", "home = /usr/bin\n");
    for (const char* name : {".env", "prod.env", "bin/key.pem"})
      write(top + ".env/" + name, kSecret);
  }
  write("other/.env/production", kSecret);
  write("web/.env", kSecret);
  write("web/pyvenv.cfg", "");
  CHECK(allows("cat .env/pyvenv.cfg api/.env/pyvenv.cfg && touch .env/bin/new"));
  CHECK_FALSE(allows("touch other/.env/pyvenv.cfg"));
  CHECK(
      output(*this,
             "cat .env/.env api/.env/prod.env api/.env/bin/key.pem other/.env/production web/.env "
             "secrets/.env/pyvenv.cfg; echo ran") == "ran\n");
  flags = {"--deny", ".env"};
  CHECK_FALSE(allows("cat .env/pyvenv.cfg"));
}

TEST_CASE_METHOD(World, "an option that would have no effect is refused", "[portable]") {
  const auto [entry, cause] = GENERATE(table<std::string, std::string>({
      {"overlay = [{ path = 'a', registry = 'r.test' }]", "needs cache = true"},
      {"overlay = [{ path = '{a,b}', cache = true }]", "one path"},
      {"overlay = [{ path = 'a', read_only = '../b' }]", "inside the folder"},
      {"overlay = [{ path = 'a', fallback_env = 'A', fallback_files = { '/b' = 'c' } }]",
       "inside the folder"},
      {"overlay = [{ path = 'a', fallback_env = 'A=b' }]", "no {}"},
      {"deny = [{ path = './a', format = 'ini' }]", "needs keep_keys"},
      {"deny = [{ path = './a', format = 'csv', keep_keys = 'b' }]", "\"npmrc\""},
      {"deny = [{ path = '.npmrc', format = 'npmrc', keep_keys = 'b' }]", "any depth"},
      {"deny = [{ path = '!./a', keep_keys = 'b' }]", "no keep_keys"},
      {"deny = [{ path = 'a', if_contains = 'b' }]", "only an exception"},
      {"deny = [{ path = [] }]", "no path"},
  }));
  policy("filesystem." + entry);
  CHECK_THAT(refusal(*this), has("p.toml:1") && has(cause) && has("fix: "));
}

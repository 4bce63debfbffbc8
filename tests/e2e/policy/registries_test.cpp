// Real package managers under their add-ons, against a registry of the test's own.

#include "e2e/policy/own_network.h"

namespace {

/// Each test runs with this host's overlays, and with none: an old bwrap, and the reduced tier.
struct Registry : OwnNetwork {
  void choose_overlays() {
    if (GENERATE(true, false)) return;
    // sbx finds no overlay option in this file.
    write_program("../old/bwrap", "#!/bin/sh\nexec bwrap \"$@\"\n");
    sbx_run = test_program("older-kernel") + " mount_setattr -- " + sbx_run + " --bwrap " +
              path("../old/bwrap").string();
    // In that tier there are no direct connections, which Maven and Yarn 4 need. The "host" is
    // still the test's own network.
    reach_registry = " --net host";
  }

  /// The output of a script inside, with the registry allowed.
  std::string online(const std::string& words,
                     const std::string& script) const {  // NOLINT(modernize-use-nodiscard)
    return offline(words + reach_registry, script);
  }

  std::string offline(const std::string& words,
                      const std::string& script) const {  // NOLINT(modernize-use-nodiscard)
    write("../mock/script", script);
    return outside(sbx_run + " " + words + " -c \"$(cat " + path("../mock/script").string() +
                   ")\"");
  }

  std::string outside(const std::string& script) const {  // NOLINT(modernize-use-nodiscard)
    return beside("mock_registry.py", script);
  }

  /// `preset` is an assignment that names ~/cache.
  void check_moved_cache(const std::string& preset, const std::string& add_on,
                         const std::string& script) const {
    must("mkdir -p ~/cache/uv");
    const std::string before = home_contents();
    for (const std::string base : {"default", "strict"}) {
      outside(preset + " sbx run -p " + base + " -p " + add_on +
              " --allow-host registry.test -c '" + script + "'");
    }
    CHECK(home_contents() == before);
  }

  void write_yarn_settings() {
    write("~/.yarnrc.yml",
          "npmRegistryServer: http://registry.test/npm\nnpmAlwaysAuth: true\nnpmAuthToken: " +
              kSecret + "\nunsafeHttpWhitelist:\n  - registry.test\nenableTelemetry: false\n");
    write("package.json", R"({"name": "app", "dependencies": {"dep": "1.0.0"}})");
    write("yarn.lock", "");
  }

  std::string sbx_run = "sbx run";
  std::string reach_registry = guard_can_mount() ? " --allow-host registry.test" : " --net host";
};

const std::string kNpmRegistry =
    "registry=http://registry.test/npm/\nupdate-notifier=false\naudit=false\n";

}  // namespace

TEST_CASE_METHOD(Registry, "npm and Yarn 1 keep the user's registry, and not the token",
                 "[toolchain]") {
  const auto [tool, base, token] =
      GENERATE(table<std::string, std::string, std::string>({{"npm", "default", kSecret},
                                                             {"npm", "strict", ""},
                                                             {"yarn", "default", kSecret},
                                                             {"yarn", "default", ""}}));
  SKIP_UNLESS(has_tool(tool), tool + " is not installed");
  write("~/.npmrc",
        kNpmRegistry + (token.empty() ? "" : "//registry.test/npm/:_authToken=" + token));
  write("package.json", R"({"name": "app"})");
  const std::string before = home_contents();
  CHECK_THAT(online("-p " + base + " -p node",
                    tool + R"( add dep && node -p 'require("dep")' && cat ~/.npmrc)"),
             has("dep works") && !has(kSecret));
  CHECK_THAT(take_requests(), has("/npm/dep") && !has(kSecret));
  CHECK(home_contents() == before);
}

TEST_CASE_METHOD(Registry, "Yarn 4 keeps the user's registry, and its downloads", "[toolchain]") {
  SKIP_UNLESS(has_tool("yarn4"), "yarn4 is not installed");
  choose_overlays();
  write_yarn_settings();
  folder("~/.yarn/berry");
  const std::string before = home_contents();
  CHECK_THAT(online("-p node --keep-overlays", "yarn4 install && cat ~/.yarnrc.yml"),
             !has(kSecret));
  CHECK_THAT(take_requests(), has("dep-1.0.0.tgz") && !has(kSecret));
  CHECK_THAT(offline("-p node --keep-overlays", R"(yarn4 node -p 'require("dep")')"),
             has("dep works"));
  CHECK(home_contents() == before);
}

TEST_CASE_METHOD(Registry, "Yarn 4 with a cache in the project leaves one that works outside",
                 "[toolchain]") {
  SKIP_UNLESS(has_tool("yarn4"), "yarn4 is not installed");
  write_yarn_settings();
  write(".yarnrc.yml", "enableGlobalCache: false\n");
  online("-p node", "yarn4 install");
  CHECK_THAT(read(".pnp.cjs"), has("./.yarn/cache/dep") && !has("YARN_CACHE_FOLDER"));
  CHECK_THAT(outside(R"(node -r ./.pnp.cjs -p 'require("dep")')"), has("dep works"));
}

TEST_CASE_METHOD(Registry, "pnpm adds packages inside and outside in turn", "[toolchain]") {
  SKIP_UNLESS(has_tool("pnpm"), "pnpm is not installed");
  choose_overlays();
  write("~/.npmrc", kNpmRegistry);
  write("package.json", R"({"name": "app"})");
  outside("pnpm add dep");
  CHECK_THAT(online("-p node", R"(pnpm add other && node -p 'require("other")')"),
             has("other works"));
  CHECK_THAT(outside(R"(pnpm remove dep && node -p 'require("other")')"), has("other works"));
  CHECK_FALSE(exists(".pnpm-store"));
}

TEST_CASE_METHOD(Registry, "pnpm works where it has never run", "[toolchain]") {
  SKIP_UNLESS(has_tool("pnpm"), "pnpm is not installed");
  choose_overlays();
  if (GENERATE(true, false)) {
    folder("~/pnpm");
    environment["PNPM_HOME"] = path("~/pnpm");
  }
  write("~/.npmrc", kNpmRegistry);
  write("package.json", R"({"name": "app"})");
  const std::string before = home_contents();
  CHECK_THAT(online("-p node", R"(pnpm add dep && node -p 'require("dep")')"), has("dep works"));
  CHECK_THAT(online("-p node", R"(pnpm add other && node -p 'require("other")')"),
             has("other works"));
  CHECK(home_contents() == before);
}

TEST_CASE_METHOD(Registry, "cargo builds offline from what it fetched in an earlier run",
                 "[toolchain]") {
  SKIP_UNLESS(has_tool("cargo"), "cargo is not installed");
  choose_overlays();
  // The mirror is set in cargo's home, or else that folder is missing.
  const bool has_home = GENERATE(true, false);
  write(has_home ? "~/.cargo/config.toml" : ".cargo/config.toml",
        "source.crates-io.replace-with = 'mirror'\nsource.mirror.registry = 'file://" +
            path("../mock/index").string() + "'\n");
  if (has_home) write("~/.cargo/credentials.toml", kSecret);
  write("Cargo.toml", "package = { name = 'app', version = '1.0.0' }\ndependencies.dep = '1'\n");
  write("src/main.rs", "fn main() { println!(\"{}\", dep::SAYS); }");
  const std::string before = home_contents();
  CHECK_THAT(online("-p rust --keep-overlays", "cargo fetch && ! cat ~/.cargo/credentials.toml"),
             !has(kSecret));
  CHECK_THAT(offline("-p rust --keep-overlays", "cargo run -q --offline"), has("dep works"));
  CHECK(home_contents() == before);
  // What was fetched outside is found too.
  outside("cargo fetch");
  CHECK_THAT(offline("-p rust", "cargo run -q --offline"), has("dep works"));
}

TEST_CASE_METHOD(Registry, "go builds offline from what it fetched in an earlier run",
                 "[toolchain]") {
  SKIP_UNLESS(has_tool("go"), "go is not installed");
  choose_overlays();
  if (GENERATE(true, false)) folder("~/go");
  write("~/.config/go/env", "GOPROXY=http://registry.test/go\nGOSUMDB=off\n");
  const std::string moved = GENERATE("", "GOPATH", "GOMODCACHE");
  if (!moved.empty()) outside("go env -w " + moved + "=$HOME/.cache/moved");
  write("go.mod", "module app\ngo 1.18\n");
  write("main.go", "package main\nimport \"dep.test/dep\"\nfunc main() { println(dep.Says) }\n");
  const std::string before = home_contents();
  online("-p go --keep-overlays", "go get dep.test/dep@v1.0.0");
  CHECK_THAT(offline("-p go --keep-overlays", "go run ."), has("dep works"));
  CHECK(home_contents() == before);
  outside("go mod download");
  CHECK_THAT(offline("-p go", "go run ."), has("dep works"));
}

TEST_CASE_METHOD(Registry, "Maven keeps the user's mirror and its downloads, and not the password",
                 "[toolchain]") {
  SKIP_UNLESS(has_tool("mvn"), "mvn is not installed");
  choose_overlays();
  environment["MAVEN_OPTS"] = "-XX:TieredStopAtLevel=1";
  write("~/.m2/settings.xml", R"(<settings>
    <mirrors><mirror><id>m</id><mirrorOf>*</mirrorOf><url>http://registry.test/maven</url></mirror></mirrors>
    <servers><server><id>m</id><username>me</username><password>)" +
                                  kSecret + "</password></server></servers></settings>");
  write("pom.xml", R"(<project><modelVersion>4.0.0</modelVersion><artifactId>app</artifactId>
    <parent><groupId>test</groupId><artifactId>dep</artifactId><version>1</version></parent></project>)");
  const std::string before = home_contents();
  CHECK_THAT(online("-p java --keep-overlays", "mvn -B validate && cat ~/.m2/settings.xml"),
             !has(kSecret));
  CHECK_THAT(take_requests(), has("dep-1.pom"));
  CHECK_THAT(offline("-p java --keep-overlays", "mvn -B --offline validate"), has("BUILD SUCCESS"));
  CHECK(home_contents() == before);
}

TEST_CASE_METHOD(Registry, "pip keeps the user's index where home is hidden, and not the password",
                 "[toolchain]") {
  SKIP_UNLESS(shell("python3 -c 'import pip'").status == 0, "pip is not installed");
  write("~/.config/pip/pip.conf", "[global]\nindex-url = http://me:" + kSecret +
                                      "@registry.test/pypi\ntrusted-host = registry.test\n");
  CHECK_THAT(
      online("-p strict -p python",
             "python3 -m pip install -q -t . dep && python3 -m dep && cat ~/.config/pip/pip.conf"),
      has("dep works") && !has(kSecret));
}

TEST_CASE_METHOD(Registry, "git pushes over ssh with a key that only the agent has",
                 "[toolchain]") {
  SKIP_UNLESS(has_tool("/usr/sbin/sshd"), "sshd is not installed");
  write("~/.ssh/config", "Host mock\nHostName registry.test\nPort 2222\nUser me\nBatchMode yes\n");
  CHECK_THAT(outside(R"sh(
    ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519
    ssh-keygen -q -t ed25519 -N '' -f ~/host
    echo "[registry.test]:2222 $(cat ~/host.pub)" > ~/.ssh/known_hosts
    cp ~/.ssh/id_ed25519.pub ~/.ssh/authorized_keys
    git init -q --bare ~/remote; git init -q; git commit -q --allow-empty -m pushed
    unshare --map-user 1000 --map-group 1000 \
      /usr/sbin/sshd -D -f /dev/null -p 2222 -h ~/host -o StrictModes=no -o PidFile=~/pid &
    trap "kill $!" EXIT
    until [ -s ~/pid ]; do kill -0 $!; sleep 0.05; done
    ssh-agent -a ~/agent sh -ec 'ssh-add -q ~/.ssh/id_ed25519
      if sbx run --allow-host registry.test:2222 -- git push -q mock:remote HEAD:refs/heads/a; then exit 1; fi
      sbx run -p ssh --allow-host registry.test:2222 -- git push -q mock:remote HEAD:refs/heads/a'
    git -C ~/remote log --format=%s a)sh"),
             has("pushed"));
}

TEST_CASE_METHOD(Registry, "npm and go write the cache that a variable has moved", "[toolchain]") {
  SKIP_UNLESS(has_tool("npm") && has_tool("go"), "npm or go is not installed");
  write("~/.config/go/env", "GOPROXY=http://registry.test/go\nGOSUMDB=off\n");
  check_moved_cache("NPM_CONFIG_CACHE=~/cache", "node",
                    "npm cache add dep --registry http://registry.test/npm/");
  check_moved_cache("GOPATH=~/cache:~/other", "go", "go mod download dep.test/dep@v1.0.0");
}

TEST_CASE_METHOD(Registry, "uv writes the cache that a variable has moved", "[toolchain]") {
  SKIP_UNLESS(has_tool("uv"), "uv is not installed");
  const std::string install = "uv pip install -t out -i http://registry.test/pypi dep";
  check_moved_cache("UV_CACHE_DIR=~/cache", "python", install);
  check_moved_cache("XDG_CACHE_HOME=~/cache", "python", install);
}

TEST_CASE_METHOD(Registry, "uvx runs a tool", "[toolchain]") {
  SKIP_UNLESS(has_tool("uvx"), "uv is not installed");
  const std::string base = GENERATE("default", "strict");
  const std::string script = "uvx --default-index http://registry.test/pypi dep";
  if (GENERATE(false, true)) outside(script);
  const std::string before = home_contents();
  CHECK_THAT(online("-p " + base + " -p python", script), has("dep works"));
  CHECK(home_contents() == before);
}

TEST_CASE_METHOD(Registry,
                 "Bundler keeps the user's mirror and its downloads, and not the password",
                 "[toolchain]") {
  SKIP_UNLESS(has_tool("bundle"), "bundler is not installed");
  choose_overlays();
  const std::string words =
      GENERATE("-p ruby --keep-overlays", "-p strict -p ruby --keep-overlays");
  must(
      "bundle config set --global mirror.https://rubygems.org http://registry.test/gems; "
      "bundle config set --global registry.test me:" +
      kSecret);
  write("~/.gemrc", ":sources:\n- http://me:" + kSecret + "@registry.test/gems\n");
  write("Gemfile", "source 'https://rubygems.org'\ngem 'dep'\n");
  const std::string before = home_contents();
  CHECK_THAT(
      online(words,
             "bundle install && gem sources && cat $BUNDLE_USER_HOME/config ~/.bundle/config"),
      has("http://registry.test/gems\n") && !has(kSecret) && !has("not writable"));
  CHECK_THAT(take_requests(), has("dep-1.0.0.gem") && !has("Authorization"));
  CHECK_THAT(offline(words, "bundle exec ruby -r dep -e ''"), has("dep works"));
  CHECK(home_contents() == before);
}

TEST_CASE_METHOD(Registry, "Composer keeps the user's repository and its downloads, and no token",
                 "[toolchain]") {
  SKIP_UNLESS(has_tool("composer"), "composer is not installed");
  choose_overlays();
  const std::string words = std::string(GENERATE("", "-p strict")) +
                            " -p php --keep-overlays --env COMPOSER_ALLOW_SUPERUSER=1";
  write("~/.config/composer/config.json",
        R"({"config": {"secure-http": false, "bearer": {"registry.test": ")" + kSecret + R"("}},
    "repositories": [{"type": "composer", "url": "http://registry.test/composer"}, {"packagist.org": false}]})");
  write("~/.config/composer/auth.json", R"({"bearer": {"registry.test": ")" + kSecret + R"("}})");
  write("composer.json", R"({"require": {"test/dep": "1.0.0"}})");
  const std::string before = home_contents();
  CHECK_THAT(
      online(
          words,
          "composer -n install && cat ~/.config/composer/config.json ~/.config/composer/auth.json"),
      !has(kSecret));
  CHECK_THAT(take_requests(), has("dep.tar") && !has(kSecret));
  CHECK_THAT(offline(words, "rm -r vendor && composer -n install && php vendor/test/dep/dep.php"),
             has("dep works"));
  CHECK(home_contents() == before);
}

TEST_CASE_METHOD(Registry, "dotnet keeps the user's source and its downloads, and not the password",
                 "[toolchain]") {
  SKIP_UNLESS(has_tool("dotnet"), "dotnet is not installed");
  environment["DOTNET_CLI_TELEMETRY_OPTOUT"] = "1";
  write("~/.nuget/NuGet/NuGet.Config",
        R"(<configuration><packageSources><clear/>
    <add key="mine" value="http://registry.test/nuget/index.json" allowInsecureConnections="true"/></packageSources>
    <packageSourceCredentials><mine><add key="Username" value="me"/><add key="ClearTextPassword" value=")" +
            kSecret + R"("/></mine></packageSourceCredentials></configuration>)");
  write("app.csproj",
        R"(<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup><OutputType>Exe</OutputType>
    <TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework><UseAppHost>false</UseAppHost></PropertyGroup>
    <ItemGroup><PackageReference Include="dep" Version="1.0.0"/></ItemGroup></Project>)");
  write("main.cs", "System.Console.WriteLine(\"built\");");
  const std::string before = home_contents();
  const std::string show = " && cat ~/.nuget/NuGet/NuGet.Config $NUGET_PACKAGES/dep/1.0.0/says";
  CHECK_THAT(online("-p dotnet", "dotnet restore" + show), has("dep works") && !has(kSecret));
  CHECK_THAT(take_requests(), has("dep.1.0.0.nupkg") && !has(kSecret));
  const std::string words = "-p strict -p dotnet --keep-overlays";
  CHECK_THAT(online(words, "dotnet restore" + show), has("dep works") && !has(kSecret));
  CHECK_THAT(offline(words, "dotnet run"), has("built"));
  CHECK(home_contents() == before);
}

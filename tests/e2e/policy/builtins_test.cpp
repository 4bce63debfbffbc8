#include <tuple>

#include "e2e/common.h"

TEST_CASE_METHOD(World, "repo makes the work tree writable from a folder in it", "[portable]") {
  write("sub/a", "a");
  write(".env", kSecret);
  must("git init -q");
  cwd = path("sub");
  CHECK_FALSE(allows("touch ../new"));
  flags = {"-p", "repo"};
  CHECK(allows("touch ../new && git add a ../new && git commit -qm first"));
  CHECK(must("git log --format=%s") == "first\n");
  CHECK_FALSE(allows("cat ../.env"));
  std::ignore = allows("echo '#planted' >> ../.git/config");
  CHECK_THAT(read(".git/config"), !has("planted"));
  CHECK_FALSE(allows("touch ../../outside"));
}

TEST_CASE_METHOD(World, "protect-settings keeps what runs unasked from being changed or made",
                 "[portable]") {
  for (const char* name : {".vscode/tasks.json", "lib/.claude/settings.json", ".lefthook.toml",
                           "node_modules/a/.vscode/x", "sub/a"}) {
    write(name, "{}");
  }
  must("git init -q");
  const std::string before = must("find . -not -path './.git/*' | sort");
  cwd = path("sub");
  flags = {"-p", "repo", "-p", "protect-settings"};
  const std::string written = output(*this, R"sh(exec 2>/dev/null
    for file in ../.vscode/tasks.json ../.vscode/new ../lib/.claude/settings.json ../.lefthook.toml \
        .mcp.json ../.mcp.json .claude/settings.json ../.codex/config.toml ../.github/hooks/a ../.envrc \
        ../.husky/pre-commit ../opencode.json ../node_modules/a/.vscode/x a; do
      mkdir -p "$(dirname $file)"; (echo {} > $file) && echo $file
    done; cat ../.vscode/tasks.json)sh");
  CHECK(written == "../node_modules/a/.vscode/x\na\n{}");
  CHECK(eventually([&] { return must("cd ..; find . -not -path './.git/*' | sort") == before; }));
  CHECK(allows("mkdir -p ../.github/workflows && echo ci > ../.github/workflows/a"));
  CHECK(read(".github/workflows/a") == "ci\n");
}

TEST_CASE_METHOD(World, "ssh gives the agent and public files, and no private key", "[toolchain]") {
  SKIP_UNLESS(installed("ssh-agent"), "ssh-agent is not installed");
  write("~/.ssh/config", "Host a\n");
  write("~/.ssh/known_hosts", "# none\n");
  write("~/.ssh/work", kSecret);
  write("~/.gitconfig", "[user]\nname = test\nemail = test@example.test\n");
  must("ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519; git init -q");
  const std::string base = GENERATE("default", "strict");
  // ssh-agent ends with its command.
  CHECK_THAT(must("ssh-agent -a ~/agent sh -c 'ssh-add -q ~/.ssh/id_ed25519; sbx run -p " + base +
                  R"( -p ssh --git commit -c "
      cat ~/.ssh/config ~/.ssh/known_hosts ~/.ssh/work ~/.ssh/id_ed25519
      touch ~/.ssh/known_hosts || echo unwritable
      git -c gpg.format=ssh -c user.signingKey=~/.ssh/id_ed25519.pub commit -qS --allow-empty -m a"' 2>&1)"),
             has("Host a\n# none\n") && has("unwritable") && !has(kSecret) && !has("PRIVATE KEY"));
  CHECK_THAT(must("git cat-file commit HEAD"), has("SSH SIGNATURE"));
}

TEST_CASE_METHOD(World, "each agent's policy gives it a folder of its own, and no other agent's") {
  const auto [agent, variable] =
      GENERATE(table<std::string, std::string>({{"claude", "CLAUDE_CONFIG_DIR"},
                                                {"codex", "CODEX_HOME"},
                                                {"gemini", "GEMINI_CLI_HOME"},
                                                {"opencode", "XDG_DATA_HOME"}}));
  CHECK(must("sbx run -p " + agent + " -p node -c 'cd ${" + variable +
             ":?} && echo mine > .credentials.json'")
            .empty());
  write("~/.local/state/sbx/agents/other/login", kSecret);
  flags = {"-p", agent};
  CHECK(output(*this, "cat $" + variable + "/.credentials.json") == "mine\n");
  CHECK_FALSE(allows("cat ~/.local/state/sbx/agents/other/login"));
  write("~/.claude.json", kSecret);
  CHECK_FALSE(allows("cat ~/.claude.json"));
  CHECK(output(*this, "ls -A; echo {} > .mcp.json").empty());
  CHECK(must("ls -A") == ".mcp.json.quarantined\n");
  CHECK_THAT(must("sbx explain --json -p " + agent + " | tr -d ' '"), has(R"("watch":"known")"));
  environment["ANTHROPIC_API_KEY"] = environment["OPENAI_API_KEY"] = environment["GEMINI_API_KEY"] =
      kSecret;
  CHECK_THAT(output(*this, "env"), has("_API_KEY=") && !has(kSecret));
}

TEST_CASE_METHOD(World,
                 "the network add-ons allow their service, and no host that serves anyone's data",
                 "[portable]") {
  const std::string report = must(
      "sbx explain --json -p net-github -p net-go -p net-maven --host ssh.github.com:443 "
      "--host uploads.github.com --host lfs.github.com --host repo.maven.apache.org "
      "--host storage.googleapis.com --host github-cloud.s3.amazonaws.com");
  CHECK(from_json(*this, report, "[v['allowed'] for v in it]") ==
        "[True, True, True, True, False, False]");
}

TEST_CASE_METHOD(World, "an add-on's cache is writable wherever a variable has put it") {
  const auto [add_on, preset, variable] = GENERATE(table<std::string, std::string, std::string>({
      {"python", "UV_CACHE_DIR=~/c/uv", "$UV_CACHE_DIR"},
      {"python", "XDG_CACHE_HOME=~/c", "$UV_CACHE_DIR"},
      {"node", "NPM_CONFIG_CACHE=~/c/uv", "${NPM_CONFIG_CACHE:-$npm_config_cache}"},
      {"go", "GOPATH=~/c/uv:~/other", "${GOPATH%%:*}"},
      {"go", "XDG_CACHE_HOME=~/c", "${GOCACHE:-$XDG_CACHE_HOME/go-build}"},
  }));
  for (const std::string name : {"uv", "go-build"}) write("~/c/" + name + "/old", "old");
  for (const std::string base : {"default --read ~", "default", "strict"}) {
    CAPTURE(preset, base);
    const std::string found = must(preset + " sbx run -p " + base + " -p " + add_on +
                                   " -- sh -uc 'cd \"" + variable + "\" && touch new && ls'");
    CHECK_THAT(found, has("new"));
    // ~/c/uv has the name of neither npm's cache nor go's.
    const bool is_unknown = preset.starts_with("NPM_CONFIG_CACHE") || preset.starts_with("GOPATH");
    const bool stays_hidden = is_unknown && !base.ends_with("~");
    if (bwrap_has("--overlay-src")) CHECK((found.find("old") == std::string::npos) == stays_hidden);
  }
  CHECK(must("find ~/c -name new").empty());
}

TEST_CASE_METHOD(World,
                 "settings are shown without tokens only where nobody has closed them by name") {
  write("~/.npmrc", "registry=https://r.test/\n//r.test/:_authToken=" + kSecret + "\n");
  const std::string copy = "registry=https://r.test/\n";
  CHECK_FALSE(allows("cat ~/.npmrc"));
  for (const std::string base : {"default", "strict"}) {
    flags = {"-p", base, "-p", "node"};
    CHECK(output(*this, "cat ~/.npmrc") == copy);
  }
  flags = {"-p", "node", "--write", "~"};
  CHECK_FALSE(allows("echo >> ~/.npmrc || rm ~/.npmrc"));
  for (const char* flag : {"--deny", "--hide"}) {
    flags = {"-p", "node", flag, "~/.npmrc"};
    CHECK_FALSE(allows("cat ~/.npmrc"));
  }
  must("mkdir ~/dotfiles; mv ~/.npmrc ~/dotfiles/npmrc; ln -s dotfiles/npmrc ~/.npmrc");
  flags = {"-p", "strict", "-p", "node"};
  CHECK(output(*this, "cat ~/.npmrc") == copy);
  CHECK_THAT(read("~/.npmrc"), has(kSecret));
}

TEST_CASE_METHOD(World, "init knows Maven and Gradle, and passes a strict check beside fixtures",
                 "[portable]") {
  write(GENERATE("pom.xml", "build.gradle.kts"), "");
  write("tests/certs/server.key", "public");
  write("testdata/.env", "public");
  must("git init -q; git add -A; git commit -qm first; sbx init");
  CHECK_THAT(read("sbx.toml"),
             has("\"java\"") && has("net-maven") && has("\nkeep_overlays = true"));
  CHECK_THAT(must("sbx check --strict -p sbx.toml"), has("ok"));
}

TEST_CASE_METHOD(World, "init on a full disk leaves no policy that would deny nothing") {
  folder("small");
  const Result result = shell(R"(unshare --map-root-user --mount sh -c '
    mount -t tmpfs -o size=4k none small && cd small || exit
    head -c 4096 /dev/zero > filler; sbx init; echo $?; ls -A')");
  CHECK(result.out == "1\nfiller\n");
  CHECK_THAT(result.err, has("No space"));
}

TEST_CASE_METHOD(World, "a damaged record of pnpm's store changes nothing") {
  write("~/data/files/a", "a");
  folder("v3/files");
  flags = {"-p", "node", "--read", "~"};
  for (const std::string& store :
       {path("~/data").string(), path("v3").string() + std::string("\0x", 2)}) {
    write("node_modules/.modules.yaml", "storeDir: " + store + "\n");
    CHECK(output(*this, "cat ~/data/files/a; echo $npm_config_store_dir") == "a\n");
  }
}

TEST_CASE_METHOD(World, "a work tree in .claude is writable, but for its own settings") {
  must(
      "git init -q .; git commit -q --allow-empty -m one; git worktree add -q .claude/worktrees/w");
  cwd = path(".claude/worktrees/w");
  write(".claude/worktrees/w/sub/.claude/settings.json", "{}");
  flags = {"-p", "claude", "-p", "protect-settings"};
  CHECK(allows("touch file && git add file && git commit -qm two"));
  CHECK_FALSE(allows("touch .claude/settings.json"));
  CHECK_FALSE(allows("touch sub/.claude/settings.json"));
  CHECK_FALSE(allows("touch ../../settings.json"));
  cwd = path(".claude");
  CHECK_FALSE(allows("touch settings.json"));
}

// The private home, with real tools.

#include <csignal>

#include "e2e/common.h"

namespace {

const std::string kHomeTools = "/usr/local/lib/sbx-test-tools/home/bin";

struct WithTools : World {
  WithTools() { environment["PATH"] += ":" + kHomeTools; }

  /// Another node than the system's, as a version manager would have downloaded it.
  void install_node(const std::string& top) const {
    write_program(top + "/bin/node", "#!/bin/sh\necho v18.0.0\n");
  }
};

}  // namespace

#define SKIP_WITHOUT_HOME_TOOLS() \
  SKIP_UNLESS(exists(kHomeTools), "mise and the like are not installed")

TEST_CASE_METHOD(WithTools, "mise runs the version that it does outside", "[toolchain]") {
  SKIP_WITHOUT_HOME_TOOLS();
  install_node("~/.local/share/mise/installs/node/18.0.0");
  write("~/.config/mise/config.toml",
        "[tools]\nnode = \"18.0.0\"\n[env]\nA = \"" + kSecret + "\"\n");
  must("mkdir -p ~/.local/bin; cp " + kHomeTools +
       "/mise ~/.local/bin; MISE_OFFLINE=1 ~/.local/bin/mise reshim");
  environment["PATH"] = path("~/.local/share/mise/shims").string() + ":" + environment["PATH"];
  REQUIRE(must("node -v") == "v18.0.0\n");
  flags = {"-p", GENERATE("default", "strict")};
  CHECK_THAT(output(*this, "node -v; cat ~/.config/mise/*"), has("v18.0.0\n") && !has(kSecret));
}

TEST_CASE_METHOD(WithTools, "fnm runs the version that it does outside", "[toolchain]") {
  SKIP_WITHOUT_HOME_TOOLS();
  const World runtime("/tmp");
  environment["XDG_RUNTIME_DIR"] = runtime.root;
  install_node("~/.local/share/fnm/node-versions/v18.0.0/installation");
  CHECK(must("fnm default 18; eval \"$(fnm env --shell bash)\"; node -v; sbx run -c 'node -v'; sbx "
             "run -p strict node -v") == repeated("v18.0.0\n", 3));
}

TEST_CASE_METHOD(WithTools, "tools that keep a login or a cache in home run", "[toolchain]") {
  SKIP_WITHOUT_HOME_TOOLS();
  write("~/.config/gh/hosts.yml", "github.com:\n  oauth_token: " + kSecret + "\n");
  write("~/.config/composer/auth.json", R"({"github-oauth": {"github.com": ")" + kSecret + "\"}}");
  write("a.c", "int a;");
  const auto [script, expected] = GENERATE(table<std::string, std::string>({
      {"gh --version; gh auth token", "gh version"},
      {"sccache cc -c a.c; sccache --stop-server; ls ~/.cache", "sccache\n"},
      {"pixi init 2>&1 && ls", "pixi.toml"},
      {"echo {} > composer.json; composer -n install 2>&1", "Generating autoload"},
      {"dotnet new list > /dev/null && echo listed", "listed"},
  }));
  CHECK_THAT(output(*this, script + "; true"), has(expected) && !has(kSecret));
}

TEST_CASE_METHOD(WithTools, "direnv's record of what it has loaded gives no key away",
                 "[toolchain]") {
  SKIP_WITHOUT_HOME_TOOLS();
  write(".envrc", "export API_KEY=" + kSecret + "\n");
  const std::string dump = "sh -c 'echo ran; direnv show_dump \"$DIRENV_DIFF\"; env'";
  CHECK_THAT(must("direnv allow; direnv exec . " + dump), has(kSecret));
  CHECK_THAT(must("direnv exec . sbx run " + dump), has("ran") && !has(kSecret));
}

TEST_CASE_METHOD(World, "git cannot decrypt what git-crypt has encrypted", "[toolchain]") {
  SKIP_UNLESS(installed("git-crypt"), "git-crypt is not installed");
  write(".gitattributes", "prod.env filter=git-crypt diff=git-crypt\n");
  write("prod.env", kSecret);
  write("twin", "open");
  must("git init -q; git-crypt init; git add -A; git commit -qm a");
  const std::string script =
      "git cat-file --filters HEAD:twin; git cat-file --filters HEAD:prod.env; cat prod.env; true";
  CHECK_THAT(must(script), has(kSecret));
  CHECK_THAT(output(*this, script), has("open") && !has(kSecret));
  must("git worktree add -q --no-checkout ../linked; cp -r .git/git-crypt .git/worktrees/linked");
  cwd = path("../linked");
  CHECK(output(*this,
               "cd ../project/.git; cat HEAD | wc -l; cat git-crypt/keys/* "
               "worktrees/*/git-crypt/keys/*; true") == "1\n");
}

TEST_CASE_METHOD(WithTools, "unstaged work survives a commit that ends in pre-commit's hook",
                 "[toolchain]") {
  SKIP_WITHOUT_HOME_TOOLS();
  write(".pre-commit-config.yaml",
        "repos:\n- repo: local\n  hooks:\n  - {id: a, name: a, language: system, entry: sh -c "
        "'touch .git/hooked; sleep 99'}\n");
  write("a", "staged\n");
  must(
      "git init -q; pre-commit install; git add -A; git commit -qnm a; echo more >> a; git add a; "
      "echo unstaged >> a");
  Process commit = start({"run", "-p", "python", "git", "commit", "-m", "b"});
  REQUIRE(eventually([&] { return exists(".git/hooked"); }, 100));
  commit.signal(SIGKILL);
  commit.wait();
  must("sbx run -p python -c 'git apply ~/.cache/pre-commit/patch*'");
  CHECK(read("a") == "staged\nmore\nunstaged\n");
}

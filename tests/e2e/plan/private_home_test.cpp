#include "e2e/common.h"

namespace {

/// The project lies in home, beside another.
struct LivedIn : World {
  LivedIn() {
    folder("~/src/app");
    cwd = project = path("~/src/app");
    write("twin", "open");
    must("git init -q");
  }

  /// A program that prints `text`.
  void tool(const std::string& name, const std::string& text) const {
    write_program(name, "#!/bin/sh\necho " + text + "\n");
  }
  void put_on_path(const std::string& name) {
    environment["PATH"] = path(name).string() + ":" + environment["PATH"];
  }
  [[nodiscard]] std::string reads(const std::string& names) const {
    return output(*this, "cat twin " + names + " 2>/dev/null; true");
  }
};

}  // namespace

TEST_CASE_METHOD(LivedIn, "home is hidden under each whole built-in policy", "[portable]") {
  const std::string names =
      "../other/.env ~/.env ~/.bashrc ~/.claude.json ~/Downloads/k.pem ~/.local/share/a/b";
  must("for name in " + names + "; do mkdir -p $(dirname $name); echo " + kSecret +
       " > $name; done");
  write("~/.claude.json", R"({"primaryApiKey": ")" + kSecret + "\"}");
  flags = {"-p", GENERATE("default", "read-only", "source-only", "docs-only", "strict", "claude")};
  CHECK(reads(names) == "open");
  CHECK_FALSE(allows("touch ~/new"));
  CHECK(inside("true").err.empty());
}

TEST_CASE_METHOD(LivedIn, "a grant on home shows it again, without its secrets", "[portable]") {
  write("~/notes", "notes");
  write("~/.cache/old", "old");
  write("~/.ssh/id_rsa", kSecret);
  flags = GENERATE(Words{"--read", "~"}, Words{"--read", "/"}, Words{"-p", "block-secrets"});
  CHECK(reads("~/notes ~/.cache/old ~/.ssh/id_rsa") == "opennotesold");
  CHECK_FALSE(allows("touch ~/.cache/new"));
}

TEST_CASE_METHOD(LivedIn,
                 "the private home shows nothing that a rule hides, and takes no write away") {
  write("~/.cargo/bin/tool", kSecret);
  put_on_path("~/.cargo/bin");
  flags = {"--hide", GENERATE("~", "~/.cargo")};
  CHECK(reads("~/.cargo/bin/tool") == "open");
  flags = {"--write", "~/.cargo"};
  CHECK(allows("touch ~/.cargo/bin/new"));
}

TEST_CASE_METHOD(LivedIn, "each folder above the project can be listed, and shows only the way") {
  write("../other/notes", kSecret);
  write("../.tool-versions", "nodejs 20\n");
  CHECK(output(*this, "ls ~ ..; cat ../.tool-versions") ==
        "..:\napp\n\n" + home.string() + ":\nsrc\nnodejs 20\n");
}

TEST_CASE_METHOD(LivedIn, "the same program runs as outside", "[portable]") {
  const auto [folder_on_path, program,
              data] = GENERATE(table<std::string, std::string, std::string>({
      {"~/.nvm/versions/node/v20/bin", "~/.nvm/versions/node/v20/bin/cat", "~/.nvm/alias/default"},
      {"~/.local/share/mise/shims", "~/.local/share/mise/installs/c/1/cat", "~/.tool-versions"},
      {"~/.asdf/shims", "~/.asdf/installs/c/1/cat", "~/.tool-versions"},
      {"~/.volta/bin", "~/.volta/bin/volta-shim", "~/.volta/tools/user/platform.json"},
      {"~/.pyenv/shims", "~/.pyenv/libexec/pyenv", "~/.pyenv/version"},
      {"~/.local/bin", "~/.local/share/pipx/venvs/c/bin/cat",
       "~/.local/share/pipx/venvs/c/lib/c.py"},
      {"~/.npm-global/bin", "~/.npm-global/lib/node_modules/c/cli.js",
       "~/.npm-global/lib/node_modules/d/d.js"},
      {"~/.sdkman/candidates/c/1/bin", "~/.sdkman/candidates/c/1/bin/cat",
       "~/.sdkman/candidates/c/1/conf/c"},
      {"~/opt/conda/bin", "~/opt/conda/bin/cat", "~/opt/conda/conda-meta/history"},
      {"~/bin", "~/apps/c-1.0/bin/cat", "~/apps/c-1.0/share/c/data"},
      {"~/.local/bin", "~/apps/zig/zig", "~/apps/zig/lib/std.zig"},
  }));
  CAPTURE(program);
  write(data, "its own");
  write_program(program, "#!/bin/sh\nexec /bin/cat " + path(data).string() + "\n");
  if (!exists(folder_on_path + "/cat")) link(folder_on_path + "/cat", program);
  for (const char* name : {"~/apps/notes", "~/.local/share/notes", "~/.local/notes", "~/opt/notes"})
    write(name, kSecret);
  put_on_path(folder_on_path);
  for (const char* name : {"default", "strict"}) {
    CHECK(sbx({"run", "-p", name, "cat"}).out == "its own");
    CHECK(sbx({"run", "-p", name, "-c", "cat; /bin/cat ~/*/notes ~/.local/notes ~/.local/*/notes"})
              .out == "its own");
  }
}

TEST_CASE_METHOD(LivedIn, "a version manager that is a clone is not taken for a project") {
  tool("~/.nvm/versions/node/v20/bin/date", "nvm");
  folder("~/.nvm/.git");
  link("~/.nvm/current", "versions/node/v20");
  put_on_path("~/.nvm/current/bin");
  CHECK(output(*this, "date") == "nvm\n");
}

TEST_CASE_METHOD(LivedIn, "a folder on PATH that is a link in the sandbox's own /tmp is not lost") {
  const World runtime("/tmp");
  tool("~/.local/share/fnm/node-versions/v20/installation/bin/date", "fnm");
  link("~/.local/share/fnm/aliases/default", "~/.local/share/fnm/node-versions/v20/installation");
  runtime.link("fnm_multishells/1_2", path("~/.local/share/fnm/aliases/default"));
  put_on_path(runtime.path("fnm_multishells/1_2/bin"));
  CHECK(output(*this, "date") == "fnm\n");
}

TEST_CASE_METHOD(LivedIn, "a folder on PATH opens no other project, and no shared folder",
                 "[portable]") {
  const std::string where = GENERATE("~/other/bin", "~/other", "~/Downloads", "~/.local", "~/.");
  CAPTURE(where);
  write("~/other/package.json", "{}");
  const std::string names =
      "~/other/lib/key ~/other/notes ~/Downloads/notes ~/.local/notes ~/notes";
  must("for name in " + names + "; do mkdir -p $(dirname $name); echo " + kSecret +
       " > $name; done");
  tool(where + "/hello", "hello");
  put_on_path(where);
  CHECK(output(*this, "hello") == "hello\n");
  CHECK(reads(names) == "open");
}

TEST_CASE_METHOD(LivedIn,
                 "a planted link on PATH opens nothing, and no other program takes its place",
                 "[portable]") {
  const std::string planted = GENERATE("node_modules/.bin", "~/other/bin");
  write("~/other/Makefile", "");
  tool("~/private/bin/date", kSecret);
  write("~/private/lib/key", kSecret);
  put_on_path(planted);
  if (GENERATE(true, false)) {
    link(planted + "/date", "~/private/bin/date");
  } else {
    link(planted, "~/private/bin");
  }
  CHECK(reads("~/private/bin/date ~/private/lib/key") == "open");
  for (const Result& result : {inside("date"), sbx({"run", "date"})}) {
    CHECK(result.status == 127);
    CHECK(result.out.empty());
    CHECK_THAT(result.err, has("--read " + path("~/private/bin/date").string()));
  }
}

TEST_CASE_METHOD(LivedIn, "a project that has lost its marks is still a project") {
  folder("~/other/bin");
  tool("~/private/key", kSecret);
  put_on_path("~/other/bin");
  must("cd ~/other; sbx run -c 'touch pyvenv.cfg; ln -s ~/private/key bin/key'");
  write("~/other/notes", kSecret);
  CHECK(reads("~/other/notes ~/private/key") == "open");
}

TEST_CASE_METHOD(LivedIn, "the command is shown, with its interpreter", "[portable]") {
  must("mkdir ~/shells; cp /bin/sh ~/shells/sh");
  write_program("~/scripts/run",
                "#!" + path("~/shells/sh").string() + "\necho ran; cat ~/scripts/notes\n");
  write("~/scripts/notes", kSecret);
  CHECK(sbx({"run", path("~/scripts/run")}).out == "ran\n");
}

TEST_CASE_METHOD(LivedIn, "a hidden file that a command misses is named with its flag") {
  write("~/s.py", "print('ran')");
  write("../lib/a.txt", "a");
  const std::string script = path("~/s.py");
  CHECK_THAT(sbx({"run", "python3", script}).err, has("--read " + script));
  CHECK(sbx({"run", "echo", script}).err.empty());
  CHECK(sbx({"run", "--read", script, "python3", script}).out == "ran\n");
  CHECK_THAT(sbx({"trace", "-c", "cat ../lib/a.txt"}).err,
             has("--read " + path("../lib/a.txt").string()));
  CHECK_THAT(must("sbx explain ../lib/a.txt"), has("home.hide") && has("read = "));
}

TEST_CASE_METHOD(LivedIn, "git has the user's identity and settings, and none of their tokens") {
  for (const char* name : {"GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME", "EMAIL"})
    environment.erase(name);
  write("~/dots/work",
        "[user]\nname = At Work\nemail = work@example.test\n[github]\ntoken = " + kSecret + "\n");
  write("~/dots/notes", kSecret);
  write("~/dots/ignore", "*.log\n");
  tool("~/dots/hooks/pre-commit", "hook ran");
  write("~/dots/gitconfig",
        "[core]\nexcludesFile = ~/dots/ignore\nhooksPath = ~/dots/hooks\n"
        "[credential]\nhelper = store --file ~/dots/notes\n[includeIf \"gitdir:~/src/\"]\npath = "
        "dots/work\n");
  link(GENERATE("~/.gitconfig"), "dots/gitconfig");
  write("a.log", "");
  CHECK_THAT(output(*this, "git add -A; git commit -qm a 2>&1; git config -l; cat ~/dots/*; true"),
             has("hook ran") && !has(kSecret));
  CHECK(must("git log --format=%ae --name-only") == "work@example.test\n\ntwin\n");
}

TEST_CASE_METHOD(LivedIn, "a file that the repository's config includes gives only an identity") {
  write("~/id", "[user]\nemail = own@example.test\n[a]\nb = " + kSecret + "\n");
  must("git config include.path ~/id");
  CHECK_THAT(output(*this, "git config -l; cat ~/id"), has("own@example.test") && !has(kSecret));
}

TEST_CASE_METHOD(LivedIn, "a linked work tree has its git directory, and not the main work tree",
                 "[portable]") {
  must("git add -A; git commit -qm a; git worktree add -q ~/linked");
  write("notes", kSecret);
  cwd = path("~/linked");
  CHECK(allows("git commit -q --allow-empty -m b"));
  CHECK(reads("~/src/app/notes") == "open");
  flags = {"-p", "read-only"};
  CHECK(allows("git log -1"));
}

TEST_CASE_METHOD(LivedIn, "a toolchain's settings are shown without their tokens") {
  const auto [name, text] = GENERATE(table<std::string, std::string>({
      {"~/.config/pip/pip.conf",
       "[global]\nindex-url = https://me:" + kSecret + "@r.test/simple\n"},
      {"~/.config/uv/uv.toml", "[[index]]\nurl = \"https://me:" + kSecret + "@r.test/simple\"\n"},
      {"~/.cargo/config.toml",
       "[registries.a]\nindex = \"https://r.test/\"\ntoken = \"" + kSecret + "\"\n"},
      {"~/.config/go/env", "GOPROXY=https://me:" + kSecret + "@r.test/go\n"},
      {"~/.config/mise/config.toml",
       "[tools]\n\"npm:@a/b\" = \"r.test\"\n[env]\nA = \"" + kSecret + "\"\n"},
  }));
  write(name, text);
  for (const char* add_on : {"repo", "rust"}) {
    flags = {"-p", add_on};
    CHECK_THAT(output(*this, "cat " + name), has("r.test") && !has(kSecret));
  }
}

TEST_CASE_METHOD(LivedIn, "the roots that a variable names are readable", "[portable]") {
  const std::string name = GENERATE("~/certs/company.pem", "certs/company.pem");
  write(name, "roots");
  write(name + ".key", kSecret);
  environment["CURL_CA_BUNDLE"] = path(name);
  flags = {"-p", GENERATE("default", "strict")};
  CHECK(reads("$CURL_CA_BUNDLE $CURL_CA_BUNDLE.key") == "openroots");
}

TEST_CASE_METHOD(LivedIn, "a home that is no folder of a person's stops no run") {
  environment["HOME"] = GENERATE("/", "/nonexistent", "/tmp", "/usr/sbin", "/dev/null");
  environment["XDG_STATE_HOME"] = root / "state";
  CHECK(output(*this, "cat twin; ls /usr/sbin > /dev/null; touch /tmp/new") == "open");
}

TEST_CASE_METHOD(LivedIn, "the cache is the work tree's own, and lasts until sbx clean") {
  write("~/.cache/users", kSecret);
  folder("sub");
  folder("../other");
  CHECK(output(*this, "ls -A ~/.cache; echo mine > ~/.cache/a").empty());
  CHECK(must("cd sub; sbx run cat ~/.cache/a") == "mine\n");
  CHECK(must("cd ../other; sbx run -c 'ls -A ~/.cache; ls ~/.local/state/sbx/caches; echo other > "
             "~/.cache/a'")
            .empty());
  CHECK(output(*this, "cat ~/.cache/a") == "mine\n");
  CHECK(must("ls ~/.cache") == "users\n");
  CHECK_THAT(must("sbx clean"), has("1 project"));
  CHECK(output(*this, "ls -A ~/.cache").empty());
  CHECK(must("cd ../other; sbx run cat ~/.cache/a") == "other\n");
}

TEST_CASE_METHOD(LivedIn, "a run that cannot write the project cannot change its cache") {
  must("sbx run -c 'echo mine > ~/.cache/a'");
  flags = GENERATE(Words{"-p", "read-only"}, Words{"-p", "docs-only"}, Words{"--draft", "d"},
                   Words{"--deny-write", "."});
  SKIP_UNLESS(flags[0] != "--draft" || guard_can_mount(), "needs the full tier");
  CHECK(output(*this, "echo changed > ~/.cache/a; cat ~/.cache/a") == "changed\n");
  CHECK(must("sbx run cat ~/.cache/a") == "mine\n");
}

TEST_CASE_METHOD(LivedIn, "without a store, the cache lasts for the run") {
  write("~/.local/state/sbx", "not a folder");
  CHECK(output(*this, "echo a > ~/.cache/a; cat ~/.cache/a") == "a\n");
  CHECK_FALSE(allows("cat ~/.cache/a"));
}

TEST_CASE_METHOD(LivedIn, "nothing that a run leaves in its cache leads a later run anywhere") {
  const std::string left =
      GENERATE("ln -s /oldroot$HOME/target node; ln -s $PWD pip", "ln -s ~/target node; touch pip",
               "mkdir -p node/corepack/a pip; chmod 0 node pip .");
  folder("~/target");
  must("sbx run -c 'cd ~/.cache; " + left + "'");
  write("~/.cache/node/corepack/pnpm", "pnpm");
  folder("~/.cache/pip");
  for (const char* add_on : {"repo", "python"}) {
    flags = {"-p", add_on};
    CHECK(reads("~/.cache/node/corepack/pnpm") == "openpnpm");
  }
  CHECK(must("ls -A ~/target").empty());
}

TEST_CASE_METHOD(LivedIn,
                 "pre-commit has its hooks, keeps its patch, and reads no other project's") {
  write("~/.cache/pre-commit/repo1/hook", "hook ");
  write("~/.cache/pre-commit/db.db", "db ");
  write("~/.cache/pre-commit/patch1", kSecret);
  flags = {"-p", "python"};
  const std::string script =
      "cd ~/.cache/pre-commit; cat repo1/hook db.db patch* 2>/dev/null; echo row >> db.db; echo "
      "unstaged > patch2";
  must("touch -d yesterday ~/.cache/pre-commit/db.db");
  CHECK(output(*this, script) == "hook db ");
  CHECK(output(*this, script) == "hook db row\nunstaged\n");
  CHECK(read("~/.cache/pre-commit/db.db") == "db ");
}

TEST_CASE_METHOD(LivedIn, "on macOS a variable names the own cache") {
  must("sbx run true");
  const std::string text = must("sbx explain --target macos");
  CHECK_THAT(text, has("XDG_CACHE_HOME") && has("/sbx/caches/app-"));
  CHECK_THAT(must("sbx run --dry-run --target macos"), has(home.string()) && !has("/.gnupg"));
}

TEST_CASE_METHOD(LivedIn, "a server that is started in / scans only what it is granted") {
  write("~/notes/a", "note");
  write("~/notes/.env", kSecret);
  write_program("~/server",
                "#!/usr/bin/env sbx\nextends = ['block-secrets']\nfilesystem = { hide = '~', read "
                "= '~/notes' }\n"
                "run.command = ['sh', '-c', 'cat ~/notes/a ~/notes/.env']\n");
  cwd = "/";
  CHECK(shell("~/server").out == "note");
  CHECK_THAT(shell("strace -f -y -e getdents64 sbx check -p ~/server 2>&1").out,
             has("/notes>") && !has("</usr"));
}

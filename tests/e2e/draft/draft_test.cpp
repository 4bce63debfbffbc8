// Runs in a draft, and `sbx draft list`, `diff` and `discard`.

#include "e2e/store/stored.h"

TEST_CASE_METHOD(Drafting, "a draft takes every write, and later runs go on from it") {
  SKIP_WITHOUT_OVERLAYS();
  write("a", "one\n");
  write("gone/b", "two\n");
  write("sub/c", "three\n");
  const std::string before = tree_of(*this, ".");
  const Result first = inside("echo more >> a; rm -r gone; echo new > sub/d");
  CHECK(first.status == 0);
  CHECK(first.err.empty());
  CHECK(output(*this, "cat a sub/*; ls") == "one\nmore\nthree\nnew\na\nsub\n");
  CHECK(tree_of(*this, ".") == before);
  CHECK(changes() == "a modified\ngone/b deleted\nsub/d added\n");
  CHECK_THAT(must("cd sub; sbx draft list"), has("d ") && has(project));

  must("sbx clean --all; sbx draft discard d");
  CHECK(tree_of(*this, ".") == before);
  CHECK(must("sbx draft list --json") == "[]\n");
  CHECK_THAT(sbx({"draft", "diff", "d"}).err, has("no draft named 'd'"));
}

TEST_CASE_METHOD(Drafting, "an overlay takes no work from a draft in silence") {
  SKIP_WITHOUT_OVERLAYS();
  folder("out");
  flags.insert(flags.end(), {"--overlay", "out"});
  const Result part = inside("touch out/lost kept");
  CHECK_THAT(part.err, has("warning") && has(path("out")) && has("not into the draft"));
  CHECK(changes() == "kept added\n");
  flags.back() = ".";
  const Result whole = inside("echo ran");
  CHECK(whole.status == 125);
  CHECK_THAT(whole.err, has("make that a write grant"));
}

TEST_CASE_METHOD(Drafting, "every rule holds in a draft, on its own files too") {
  SKIP_WITHOUT_OVERLAYS();
  must("git init -q; rm -r .git/hooks");
  write("conf/.env", kSecret);
  write("docs/page", "text");
  flags.insert(flags.end(), {"--deny-write", "./docs", "--deny-write", "./held"});
  const std::string before = tree_of(*this, ".");
  CHECK(allows("echo " + kSecret + " > made.pem; cat docs/page"));
  for (const char* action :
       {"cat conf/.env", "cat made.pem", "rm conf/.env", "mv conf c; cat c/.env", "touch docs/new",
        "mkdir -p held/x", "echo >> .git/config", "touch .git/hooks/pre-commit", "touch ~/file",
        "cat ~/.local/state/sbx/drafts/*/d/upper/made.pem"}) {
    CAPTURE(action);
    CHECK_FALSE(allows(action));
  }
  CHECK(tree_of(*this, ".") == before);
  CHECK_THAT(changes(), !has("held"));
}

TEST_CASE_METHOD(Drafting, "a denied file stays denied in a draft when the host replaces it") {
  SKIP_WITHOUT_OVERLAYS();
  write("conf/.env", "old");
  write("conf/plain", "plain");
  if (GENERATE(false, true)) flags.insert(flags.end(), {"--watch", "known"});
  Process live = start_inside(kPause + "cat conf/plain conf/.env");
  live.await("ready");
  must("echo " + kSecret + " > conf/new; mv conf/new conf/.env");
  CHECK(go_on(*this, live).out == "ready\nplain");
}

TEST_CASE_METHOD(Drafting, "placeholders are no change, even those that another run holds") {
  SKIP_WITHOUT_OVERLAYS();
  const Words holds{"--deny-write", "./.mcp.json", "--deny-write", "./a/held"};
  flags = holds;
  Process live = start_inside(kPause + "touch .mcp.json || mkdir -p a/held/x || echo held");
  live.await("ready");
  flags.insert(flags.end(), {"--draft", "d"});
  CHECK(allows("touch new; ! touch .mcp.json"));
  apply();
  CHECK(go_on(*this, live).out == "ready\nheld\n");
  CHECK(eventually([&] { return must("ls -A") == "new\n"; }));
}

TEST_CASE_METHOD(Drafting, "a file on stdin cannot be reopened past the draft") {
  SKIP_WITHOUT_OVERLAYS();
  write("a", "one\n");
  CHECK(shell("sbx run --draft d --write .. -c 'cat; echo two > /proc/self/fd/0' < a").out ==
        "one\n");
  CHECK(read("a") == "one\n");
}

TEST_CASE_METHOD(Drafting, "git's history is safe from a draft, and a commit in one is valid") {
  SKIP_WITHOUT_OVERLAYS();
  must("git init -q; echo one > a; git add a; git commit -qm first");
  REQUIRE(allows("rm -rf .git/objects"));
  must("git fsck --strict; git show HEAD:a");
  apply({"--force"});
  must("git fsck --strict; git show HEAD:a");

  REQUIRE(allows("echo two >> a; echo new > b; git add -A; git commit -qm second; git gc -q"));
  CHECK(must("git log --format=%s") == "first\n");
  REQUIRE(allows("echo true > z; chmod +x z"));
  const std::string listing = must("sbx draft diff d --stat");
  CHECK(listing.find("z  [new executable]") < listing.find("added     b"));
  CHECK_THAT(listing, has(".git/refs/heads/") && !has(".git/objects"));
  REQUIRE(allows("rm z"));
  apply();
  CHECK(must("git fsck --strict; git log --format=%s; git status --short") == "second\nfirst\n");
}

TEST_CASE_METHOD(Drafting, "a git directory outside the project is read-only in a draft") {
  SKIP_WITHOUT_OVERLAYS();
  must("git init -q; mkdir sub; echo one > sub/a; git add .; git commit -qm first");
  SECTION("a linked work tree") {
    must("git worktree add -q ../linked");
    cwd = path("../linked");
  }
  SECTION("a subfolder of a writable work tree") {
    cwd = path("sub");
    flags.insert(flags.end(), {"-p", "repo"});
  }
  const std::string before = tree_of(*this, ".git");
  const Result result = inside("touch new; git status --short; git add new; git commit -m second");
  CHECK_THAT(result.out, has("?? new"));
  CHECK_THAT(result.err, has("warning") && has("outside the draft") && has("Read-only"));
  CHECK(tree_of(*this, ".git") == before);
}

TEST_CASE_METHOD(Drafting, "writes outside the project stay real, and diff lists them") {
  SKIP_WITHOUT_OVERLAYS();
  folder("~/out");
  flags.insert(flags.end(), {"--write", "~/out"});
  REQUIRE(allows("echo real > ~/out/file"));
  CHECK(read("~/out/file") == "real\n");
  CHECK_THAT(must("sbx draft diff d"), has("not in the draft") && has(path("~/out")));
}

TEST_CASE_METHOD(Drafting, "diff puts first what runs outside, and folds a large folder") {
  SKIP_WITHOUT_OVERLAYS();
  write("a.txt", "one\ntwo\n");
  write("same", "same\n");
  REQUIRE(allows(R"(sed -i s/two/2/ a.txt; touch same; printf '\0' > blob
mkdir -p .vscode lib/.git node_modules/p; echo {} > .vscode/tasks.json; touch lib/.git/config
echo x > run; chmod +x run; ln -s /etc/passwd out; ln -s a.txt in; ln -s lib/../.. up
for i in $(seq 30); do echo package > node_modules/p/$i.js; done)"));
  CHECK_THAT(changes(), has(".vscode/tasks.json added outside\na.txt modified\nblob added\n"
                            "in added\nlib/.git/config added outside\n") &&
                            has("out added outside\nrun added outside\nup added outside\n") &&
                            has("node_modules/p/30.js added\n") && !has("same"));
  const std::string diff = must("sbx draft diff d");
  CHECK(diff.find("run  [new executable]") < diff.find("a.txt"));
  CHECK_THAT(diff, has("--- a/a.txt\n+++ b/a.txt\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n") &&
                       has("node_modules/ (30 files added)") && !has("+package") &&
                       has("Binary or large file blob"));
  CHECK_THAT(must("sbx draft diff d --stat"), has("modified  a.txt") && !has("@@"));
}

TEST_CASE_METHOD(Drafting, "names and contents in a diff stay text") {
  SKIP_WITHOUT_OVERLAYS();
  REQUIRE(allows(R"sh(printf 'a\033[2J\r\tb\377\n' > "$(printf 'n\033]0;x\a\nfake\377')"
ln -s "$(printf '\033c')" link; echo closed > closed; chmod 0 closed)sh"));
  for (const char* flag : {"", "--stat", "--json"}) {
    const std::string text = must(std::string("sbx draft diff d ") + flag);
    CHECK(text.find_first_of("\033\a\r\377") == std::string::npos);
    CHECK_THAT(text, !has("\nfake"));
  }
  CHECK_THAT(must("sbx draft diff d"), has("+a\\x1b[2J\\x0d\tb\\xff") && has("+closed"));
}

TEST_CASE_METHOD(Drafting, "a draft that is in use cannot be applied, discarded or started") {
  SKIP_WITHOUT_OVERLAYS();
  Process live = start_inside("echo new > a\n" + kPause);
  live.await("ready");
  const std::string message = "in use by process " + std::to_string(live.pid());
  CHECK_THAT(refusal(*this), has(message));
  for (const char* verb : {"apply", "discard"}) {
    const Result result = sbx({"draft", verb, "d"});
    CHECK(result.status == 1);
    CHECK_THAT(result.err, has(message));
  }
  CHECK_THAT(must("sbx draft list"), has("in use"));
  CHECK(changes() == "a added\n");
  must("sbx run --draft other -- true");
  CHECK(go_on(*this, live).status == 0);
  apply();
}

TEST_CASE_METHOD(Drafting, "a draft that cannot be had is refused, and nothing is written") {
  write("../steps", "mkdir m; mount -t tmpfs none m; sbx run --draft d -- touch file");
  const Result mounted = shell("unshare -Urm bash ../steps");
  CHECK(mounted.status == 125);
  CHECK_THAT(mounted.err, has("--draft") && has(guard_can_mount() ? "mount at" : "cannot mount"));
  CHECK_FALSE(exists("file"));
  CHECK_THAT(sbx({"run", "--draft", "d", "--dry-run", "--target", "macos", "true"}).err,
             has("--draft") && has("macOS"));
  for (const char* name : {"../x", "-x", ".hidden", "a b"}) {
    flags = {"--draft", name};
    CHECK_THAT(refusal(*this), has("cannot be a draft's name"));
  }
  CHECK_FALSE(exists(kStore));
}

TEST_CASE_METHOD(Drafting, "a draft with a damaged record is refused, and can be discarded") {
  SKIP_WITHOUT_OVERLAYS();
  REQUIRE(allows("echo work > a"));
  must("echo '{' > " + must("printf %s " + kStore + "/drafts/*/d/draft.json"));
  CHECK_THAT(refusal(*this), has("damaged") && has("upper"));
  CHECK_THAT(sbx({"draft", "apply", "d"}).err, has("damaged"));
  CHECK(must("cat " + kStore + "/drafts/*/d/upper/a") == "work\n");
  must("sbx draft discard d");
  CHECK(allows("test ! -e a"));
}

TEST_CASE_METHOD(Drafting, "an agent's draft of a subfolder changes nothing in the work tree") {
  SKIP_WITHOUT_OVERLAYS();
  must("git init -q .; mkdir sub; echo kept > README");
  cwd = path("sub");
  flags.insert(flags.end(), {"-p", "claude"});
  const Result result = inside("rm ../README; echo new > file");
  CHECK_THAT(result.err, has("--project " + project.string()));
  CHECK(read("README") == "kept\n");
  CHECK(changes() == "file added\n");
}

TEST_CASE_METHOD(Drafting, "a mistyped --project removes nothing of the project around it") {
  SKIP_WITHOUT_OVERLAYS();
  REQUIRE(allows("touch new"));
  CHECK(sbx({"draft", "discard", "d", "--project", "typo"}).status == 1);
  CHECK(sbx({"clean", "--project", "typo"}).status == 1);
  CHECK(changes() == "new added\n");
}

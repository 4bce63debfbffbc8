// `sbx draft apply`.

#include "e2e/store/stored.h"

TEST_CASE_METHOD(Drafting, "apply drops setuid bits and special files, and follows no link") {
  SKIP_WITHOUT_OVERLAYS();
  write("~/outside/file", "safe");
  link("door", "~/outside");
  link("window", "~/outside/file");
  write("folder/file", "old");
  REQUIRE(allows(R"(set -e; echo x > tool; chmod 6755 tool; mkfifo pipe; truncate -s 10G sparse
rm door window; mkdir door; echo new > door/file; echo new > window
rm -r folder; ln -s ~/outside folder; mkdir -p closed/in; echo x > closed/in/f; chmod 0 closed/in)"));
  apply();
  CHECK(
      must("stat -c '%n %a' tool closed/in; stat -c '%s %b' sparse; ls -A; cat door/file window") ==
      "tool 755\nclosed/in 0\n10737418240 "
      "0\nclosed\ndoor\nfolder\nsparse\ntool\nwindow\nnew\nnew\n");
  CHECK(must("ls ~/outside; cat ~/outside/file") == "file\nsafe");
  CHECK(must("sbx draft list --json") == "[]\n");
}

TEST_CASE_METHOD(Drafting, "apply lists what the host has changed too, and changes nothing") {
  SKIP_WITHOUT_OVERLAYS();
  for (const char* name : {"edited", "deleted", "dir/file", "old/file", "spare/file"})
    write(name, name);
  write("~/outside/file", "safe");
  REQUIRE(
      allows("for f in edited added dir/file free; do echo draft >> $f; done; rm -r deleted old"));
  const auto [change, path] = GENERATE(table<std::string, std::string>({
      {"echo host >> edited", "edited"},
      {"touch -r edited ../t; echo EDITE > edited; touch -r ../t edited", "edited"},
      {"rm edited", "edited"},
      {"echo host > added", "added"},
      {"echo host >> deleted", "deleted"},
      {"touch old/new", "old/new"},
      {"rm -r dir; mv spare dir", "dir/file"},
      {"rm -r dir; ln -s ~/outside dir", "dir"},
  }));
  CAPTURE(change);
  must(change);
  const std::string before = tree_of(*this, ".");
  const Result result = sbx({"draft", "apply", "d"});
  CHECK(result.status == 1);
  CHECK_THAT(result.err, has("  " + path + ": ") && has("--force") && !has("free"));
  CHECK(tree_of(*this, ".") == before);
  apply({"--force"});
  CHECK(must("cat edited added dir/file; test ! -e deleted -a ! -e old") ==
        "editeddraft\ndraft\ndir/filedraft\n");
  CHECK(read("~/outside/file") == "safe");
}

TEST_CASE_METHOD(Drafting, "what the host does to other files is no conflict") {
  SKIP_WITHOUT_OVERLAYS();
  for (const char* name : {"a", "b", "c", "dir/d"}) write(name, name);
  REQUIRE(allows("echo draft >> a; mv b renamed; echo draft > dir/new; echo same > both"));
  must("echo host >> c; echo host > other; rm dir/d; echo same > both");
  apply();
  CHECK(must("ls . dir; cat c") == ".:\na\nboth\nc\ndir\nother\nrenamed\n\ndir:\nnew\nchost\n");
}

TEST_CASE_METHOD(Drafting, "apply with paths applies those, and keeps the rest") {
  SKIP_WITHOUT_OVERLAYS();
  for (const char* name : {"a", "b", "again/old"}) write(name, "host\n");
  REQUIRE(
      allows("echo 1 >> a; echo 1 >> b; rm -r again; mkdir -p new/deep again; "
             "touch new/deep/x new/y again/p again/q"));
  CHECK_THAT(sbx({"draft", "apply", "d", "nothing"}).err, has("no change at 'nothing'"));
  CHECK_THAT(sbx({"draft", "apply", "d", "../x"}).err, has("outside the project"));
  apply({"./a", "new/deep/", "again/p"});
  CHECK(changes() == "again/old deleted\nagain/q added\nb modified\nnew/y added\n");
  CHECK(read("b") == "host\n");

  REQUIRE(allows("echo 2 >> a; echo 2 >> again/p"));
  must("echo host > new/deep/x");
  apply();
  CHECK(must("cat a b again/p new/deep/x; ls again") == "host\n1\n2\nhost\n1\n2\nhost\np\nq\n");
}

TEST_CASE_METHOD(Drafting, "apply writes to no restricted path") {
  SKIP_WITHOUT_OVERLAYS();
  write("conf/plain", "old");
  REQUIRE(
      allows("echo new > a; echo planted > .envrc; mkdir secrets; touch secrets/k; rm -r conf"));
  write("conf/.env", kSecret);
  const Result result = sbx({"draft", "apply", "d", "--force"});
  CHECK(result.status == 1);
  CHECK_THAT(result.err, has(".envrc: ") && has("conf/.env: ") && has("block-secrets"));
  CHECK(must("ls -A . conf") == ".:\na\nconf\n\nconf:\n.env\n");
  apply({".envrc", "-p", "/dev/null", "--write", "."});
  CHECK(read(".envrc") == "planted\n");
}

TEST_CASE_METHOD(Drafting, "a repository that was made in a draft is whole after apply") {
  SKIP_WITHOUT_OVERLAYS();
  REQUIRE(allows("git init -q; touch a; git add a"));
  REQUIRE(allows("git commit -qm first"));
  CHECK_THAT(changes(), has(".git/config added outside"));
  apply();
  CHECK(must("git fsck --strict; git log --format=%s; git config core.bare") == "first\nfalse\n");
}

TEST_CASE_METHOD(Drafting, "apply on a full disk changes nothing, and a second one finishes") {
  SKIP_WITHOUT_OVERLAYS();
  write("../steps", R"(set -e
mount -t tmpfs -o size=1m none "$PWD"; cd "$PWD"
echo old > a; head -c 600000 /dev/zero > filler
sbx run --draft d -c 'echo new > a; head -c 600000 /dev/urandom > big'
sbx draft apply d || echo "status $?"
ls -A; cat a; rm filler
sbx draft apply d > /dev/null; ls -A; cat a)");
  const Result result = shell("unshare -Urm bash ../steps");
  CHECK(result.out == "status 1\na\nfiller\nold\na\nbig\nnew\n");
  CHECK_THAT(result.err, has("No space left") && has("disk is full"));
}

TEST_CASE_METHOD(Drafting, "apply shows progress on a terminal") {
  SKIP_WITHOUT_OVERLAYS();
  REQUIRE(allows("touch $(seq 5)"));
  CHECK_THAT(must("script -qec 'sbx draft apply d' /dev/null"), has("5 of 5"));
}

TEST_CASE_METHOD(Drafting, "an apply that failed lifts no rule from the next") {
  SKIP_WITHOUT_OVERLAYS();
  write("keep", "old");
  REQUIRE(allows("echo new > keep; head -c 100000 /dev/urandom > large"));
  CHECK(shell("ulimit -f 10; sbx draft apply d").status != 0);
  const Result result = sbx({"draft", "apply", "d", "--deny-write", "./keep"});
  CHECK(result.status == 1);
  CHECK(read("keep") == "old");
  CHECK(exists("large"));
}

TEST_CASE_METHOD(Drafting, "a file with the name of apply's own folder is shown, and stays") {
  SKIP_WITHOUT_OVERLAYS();
  REQUIRE(allows("echo notes > .sbx-apply-notes; touch twin"));
  CHECK(changes() == ".sbx-apply-notes added\ntwin added\n");
  CHECK_THAT(sbx({"draft", "apply", "d"}).err, has(".sbx-apply-notes"));
  CHECK(exists("twin"));
  CHECK(output(*this, "cat .sbx-apply-notes") == "notes\n");
}

TEST_CASE_METHOD(Drafting, "all that protect-settings protects is shown as running outside") {
  SKIP_WITHOUT_OVERLAYS();
  const std::string make_each = R"sh(
      sed -n '/^deny_write/,/^]/p' ../settings | grep -v '^ *#' | grep -o '"[^!$"][^" ]*"' |
        tr -d '"' | grep -v '^,$' > /tmp/entries
      for name in $(bash -c "echo $(xargs < /tmp/entries)"); do
        case $name in */) mkdir -p $name; touch ${name}file;; *) touch $name;; esac
      done)sh";
  must("sbx show protect-settings > ../settings");
  REQUIRE(allows(make_each));
  const std::string listed = changes();
  CHECK_THAT(listed, has(".windsurf/file added outside") && has("lefthook-local.json added"));
  CHECK_THAT(listed, !has("added\n"));
}

TEST_CASE_METHOD(Drafting, "a large new folder of hooks is shown file by file") {
  SKIP_WITHOUT_OVERLAYS();
  REQUIRE(allows("mkdir .husky; for i in $(seq 30); do echo hook$i > .husky/$i; done"));
  CHECK_THAT(must("sbx draft diff d"), has("+hook1\n") && has("+hook30\n"));
}

TEST_CASE_METHOD(Drafting, "apply makes no file that would send git to other settings") {
  SKIP_WITHOUT_OVERLAYS();
  must("git init -q .");
  flags.insert(flags.end(), {"--watch", "none"});  // The guard would remove it.
  REQUIRE(allows("cp -r .git other; echo ../other > .git/commondir; echo x > twin"));
  const Result result = sbx({"draft", "apply", "d", "--force"});
  CHECK(result.status == 1);
  CHECK_THAT(result.err, has(".git/commondir"));
  CHECK_FALSE(exists(".git/commondir"));
  CHECK(read("twin") == "x\n");
}

TEST_CASE_METHOD(Drafting, "a draft whose project has moved says to move it back") {
  SKIP_WITHOUT_OVERLAYS();
  REQUIRE(allows("echo x > new"));
  cwd = root;
  must("mv project moved");
  CHECK_THAT(sbx({"draft", "diff", "d", "--project", "project"}).err, has("move it back"));
  must("mv moved project");
  cwd = project;
  CHECK(changes() == "new added\n");
}

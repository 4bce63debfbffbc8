#include "e2e/git/repository.h"

TEST_CASE_METHOD(World, "committed fixtures are spared, however git stores them", "[portable]") {
  must(std::string("git init -q --object-format=") + GENERATE("sha1", "sha256"));
  const Words fixtures{"tests/certs/server.key", "testdata/.env", "a/fixtures/secrets/db.txt"};
  const Words others{"server.key", "deploy/.env", "tests/changed.pem"};
  for (const char* version : {"one", "two", "three"}) {
    for (const Words& names : {fixtures, others}) {
      for (const std::string& name : names) write(name, repeated(name + "\n", 200) + version);
    }
    must("git add -A; git commit -qm more");
  }
  // The oldest version is the one that a pack holds as a delta.
  must("git reset -q --hard HEAD~2");
  must(GENERATE("true", "git gc -q", "git -c repack.useDeltaBaseOffset=false repack -qad",
                "git checkout -q --detach"));
  for (const char* name : {"tests/changed.pem", "tests/.env", "a/fixtures/secrets/new.txt"}) {
    write(name, kSecret);
  }
  CHECK(output(*this,
               "for f in $(git ls-files) tests/.env a/fixtures/secrets/new.txt; do "
               "if cat $f > /dev/null; then echo $f; fi; done") ==
        "a/fixtures/secrets/db.txt\ntestdata/.env\ntests/certs/server.key\n");
  // Two entries deny that name, and it is listed once.
  CHECK(must("sbx explain | grep -c '^  /.*testdata/.env$'") == "1\n");
}

TEST_CASE_METHOD(GitProject, "nothing that a command writes gets a secret spared") {
  const std::string name = GENERATE("tests/.env", "src/secrets/keys.py");
  write("src/secrets/__init__.py", "# A package.\n");
  commit_all();
  write(name, kSecret);
  // The command is given the secret's id, as a log or a patch might give it.
  environment["ID"] = must("git hash-object " + name + " | tr -d '\\n'");
  environment["NAME"] = name;
  const std::string commit = R"(
    git update-index --add --cacheinfo 100644,$ID,$NAME
    git update-ref HEAD $(git commit-tree -p HEAD -m forged $(git write-tree --missing-ok)))";
  const std::string object = "object=.git/objects/$(echo $ID | sed 's,..,&/,'); ";
  SECTION("its name, with other bytes") {
    CHECK(allows("ID=$(echo guess | git hash-object -w --stdin)" + commit));
  }
  SECTION("its id, with no object") { CHECK(allows(commit)); }
  SECTION("its id, on another object") {
    CHECK(allows(commit + "\n" + object + R"(mkdir -p ${object%/*}
      cp .git/objects/$(git rev-parse HEAD:file | sed 's,..,&/,') $object)"));
  }
  SECTION("its id, in a repository that the command cannot read") {
    must("git init -q ~/private; git -C ~/private hash-object -w $PWD/$NAME");
    flags = {"--hide", path("~/private")};
    CHECK(allows(commit + "\necho ~/private/.git/objects > .git/objects/info/alternates"));
  }
  SECTION("a repository of its own") {
    CHECK(allows(R"(cd ${NAME%%/*}; NAME=${NAME#*/}; git init -q; git commit -qm x --allow-empty
      ID=$(echo guess | git hash-object -w --stdin))" +
                 commit));
  }
  CHECK_FALSE(allows("cat $NAME"));
}

TEST_CASE_METHOD(GitProject, "a fixture is spared only while the command can read it from git") {
  write("tests/a.key", kSecret);
  must("git add -A");
  CHECK_FALSE(allows("cat tests/a.key"));
  commit_all();
  CHECK(allows("cat tests/a.key"));
  flags = {"--deny", "./.git"};
  CHECK_FALSE(allows("cat tests/a.key"));
  flags = {"--deny", "*.key"};
  CHECK_FALSE(allows("cat tests/a.key"));
}

TEST_CASE_METHOD(GitProject, "committed holds in any policy, and keeps an exception's limits",
                 "[portable]") {
  for (const char* name : {"data/a.db", "data/late.db", "b.db", "vault/data/c.db"}) {
    write(name, "open");
  }
  commit_all();
  write("data/new.db", kSecret);
  policy(std::string("filesystem.deny = ['*.db', 'vault', { committed = true, path = '!") +
         GENERATE("data/", "./data", "./d*/*.db") + "' }, 'late.db']");
  CHECK(allows("cat data/a.db"));
  for (const std::string name : {"data/new.db", "data/late.db", "b.db", "vault/data/c.db"}) {
    CHECK_FALSE(allows("cat " + name));
  }
  CHECK_THAT(sbx({"check", flags[0], flags[1]}).err, !has("cancels nothing"));
}

TEST_CASE_METHOD(GitProject, "a secrets folder that holds source code can be worked in") {
  write("pkg/secrets/store.go", "package secrets\n");
  write("pkg/secrets/aws/aws.go", "package aws\n");
  write("deploy/secrets/db.txt", kSecret);
  write("deploy/secrets/README.md", "Keep them here.\n");
  write("pkg/secrets/aws/testdata/reply.json", "{}");
  write("deploy/secrets/testdata/db.txt", kSecret);
  write(".gitignore", "local.go\n");
  commit_all();
  CHECK(output(*this, "cd pkg/secrets; ls; cat aws/aws.go") == "aws\nstore.go\npackage aws\n");
  CHECK(allows("cat pkg/secrets/aws/testdata/reply.json"));
  CHECK_FALSE(allows("cat deploy/secrets/testdata/db.txt"));
  CHECK(allows("cd pkg/secrets; sed -i s/secrets/vault/ store.go; echo new > added.go"));
  must("echo two >> file; git commit -qm later file");
  CHECK(output(*this, "cd pkg/secrets; cat store.go added.go") == "package vault\nnew\n");

  for (const std::string name : {"token.txt", "local.go", "keys.py", "more/token.txt"}) {
    write("pkg/secrets/" + name, kSecret);
    CHECK_FALSE(allows("cat pkg/secrets/" + name));
  }
  CHECK(allows("rm .gitignore; git commit -qam more; cat pkg/secrets/store.go"));
  CHECK_FALSE(allows("cat pkg/secrets/local.go"));
  CHECK_FALSE(allows("cat deploy/secrets/db.txt"));
  CHECK_FALSE(allows("ls deploy/secrets"));
  flags = {"--deny", "!./pkg/secrets/more/token.txt"};
  CHECK(allows("cat pkg/secrets/more/token.txt"));
  flags = {"--deny", "aws.go"};
  CHECK_FALSE(allows("cat pkg/secrets/aws/aws.go"));
}

TEST_CASE_METHOD(GitProject, "damaged objects spare nothing, and stop no launch") {
  write("tests/a.key", kSecret);
  commit_all();
  must("git gc -q; chmod -R u+w .git/objects");
  must(GENERATE("truncate -s 40 .git/objects/pack/*.pack",
                "truncate -s 900 .git/objects/pack/*.idx", "echo 'ref: HEAD' > .git/HEAD",
                "rm .git/packed-refs; mkfifo .git/packed-refs"));
  CHECK_FALSE(allows("cat tests/a.key"));
}

TEST_CASE_METHOD(GitProject, "a fixture stays readable when the tree moves during the launch") {
  SKIP_UNLESS(guard_can_mount(), "only the guard can follow a moving tree, with Landlock");
  write("tests/a.key", "open");
  write("tests/secrets/public", "open");
  commit_all();
  for (const char* name : {"tests/secrets/new", "gone.key"}) write(name, kSecret);
  write_program("../remove", "#!/bin/bash\n/bin/rm -f gone.key\nexec /usr/bin/bwrap \"$@\"\n");
  flags = {"--bwrap", "../remove"};
  CHECK(output(*this, "cat tests/a.key tests/secrets/public; ! cat tests/secrets/new") ==
        "openopen");
}

TEST_CASE_METHOD(GitProject, "a list of alternates that git could not use stops no run") {
  write("tests/a.key", "open");
  commit_all();
  REQUIRE(allows("echo " + repeated("x", 300) + " > .git/objects/info/alternates"));
  CHECK(allows("cat tests/a.key"));
}

TEST_CASE_METHOD(GitProject, "an index with no times is given none in the future") {
  write(".env", kSecret);
  commit_all();
  must("git read-tree HEAD");
  CHECK_FALSE(allows("cat .env"));
  CHECK_THAT(must("git ls-files --debug .env"), has("mtime: 0:"));
}

TEST_CASE_METHOD(GitProject, "an edit that git is told to pass over is not spared") {
  write("secrets/config.py", "KEY = 'changeme'");
  write("secrets/twin.py", "code");
  commit_all();
  write("secrets/config.py", kSecret);
  must("git update-index --skip-worktree secrets/config.py");
  CHECK(allows("cat secrets/twin.py"));
  CHECK_FALSE(allows("cat secrets/config.py"));
}

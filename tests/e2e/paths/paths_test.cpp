#include <algorithm>

#include "e2e/common.h"

TEST_CASE_METHOD(World, "a denied file cannot be read, written, moved or linked", "[portable]") {
  write(".env", kSecret);
  write("neighbour", "open");
  policy(GENERATE("[filesystem]\nwrite = ['.']\ndeny = ['.env']",
                  "[filesystem]\ndeny = ['.env']\nwrite = ['.']"));
  for (const std::string action :
       {"cat $f", "echo x >> $f", "ln $f hard && cat hard", "ln -sf $f soft && cat soft",
        "mv $f moved && mv moved $f", "echo x > new && mv new $f", "rm $f"}) {
    INFO(action);
    CHECK_FALSE(allows("f=.env; " + action));
    CHECK(allows("f=neighbour; " + action));
  }
  CHECK(read(".env") == kSecret);
}

TEST_CASE_METHOD(World, "patterns match at every depth, and nothing else", "[portable]") {
  const Words denied{"a.pem",       "x/y/.b.pem",  ".env.local",
                     "x/.env.prod", "credentials", "x/y/credentials.json"};
  const Words open{"a.pem.txt", "x/pem", ".env", "x/my.env.local", "x/old-credentials"};
  for (const std::string& name : denied) write(name, kSecret);
  for (const std::string& name : open) write(name, "open");
  policy("filesystem.deny = ['*.pem', '.env.*', '**/credentials*']");
  for (const std::string& name : denied) CHECK_FALSE(allows("cat " + name));
  for (const std::string& name : open) CHECK(allows("cat " + name));
}

TEST_CASE_METHOD(World, "an empty write list leaves nothing writable", "[portable]") {
  write("file", "old");
  CHECK(allows("echo x >> file"));
  SECTION("alone") { policy("filesystem.write = []"); }
  SECTION("after default") { policy("extends = ['default']\nfilesystem.write = []"); }
  SECTION("as a built-in") { flags = {"-p", "default", "-p", "read-only"}; }
  CHECK(allows("cat file"));
  CHECK_FALSE(allows("echo x >> file"));
  CHECK_FALSE(allows("touch new"));
}

TEST_CASE_METHOD(World, "an exception reaches only its own file and those that it extends",
                 "[portable]") {
  write("node_modules/private", kSecret);
  write("node_modules/public.pem", "open");
  write("../team.toml", "filesystem.deny = ['node_modules/private']");
  flags = {"-p", "../team.toml", "-p", "default"};
  CHECK_FALSE(allows("cat node_modules/private"));
  CHECK(allows("cat node_modules/public.pem"));

  write("../mine.toml", "filesystem.deny = ['!private']");
  flags = {"-p", "../team.toml", "-p", "../mine.toml"};
  CHECK_FALSE(allows("cat node_modules/private"));
  write("../mine.toml", "extends = 'team.toml'\nfilesystem.deny = ['!private']");
  CHECK(allows("cat node_modules/private"));
  flags = {"-p", "../team.toml", "--deny", "!private"};
  CHECK(allows("cat node_modules/private"));
}

TEST_CASE_METHOD(World, "only an anchored exception reopens part of a denied folder",
                 "[portable]") {
  write("data/key", kSecret);
  write("data/notes.md", kSecret);
  write("data/pub/file", "open");
  policy("[filesystem]\nwrite = ['.']\ndeny = ['data/', '!*.md', '!./data/pub']");
  CHECK(allows("cat data/pub/file && touch data/pub/new"));
  for (const char* action :
       {"cat data/key", "cat data/notes.md", "ls data", "touch data/new", "chmod 755 data"}) {
    CHECK_FALSE(allows(action));
  }
}

TEST_CASE_METHOD(World, "a restriction covers its literal spelling", "[portable]") {
  write("app/[id]/key", kSecret);
  write("app/{a,b}/key", kSecret);
  write("app/[id]/page", "open");
  policy("filesystem.deny = ['app/[id]/key', 'app/{a,b}/key']");
  CHECK_FALSE(allows("cat 'app/[id]/key'"));
  CHECK_FALSE(allows("cat 'app/{a,b}/key'"));
  CHECK(allows("cat 'app/[id]/page'"));
}

TEST_CASE_METHOD(World, "a rule on a folder does not undo a deny inside it", "[portable]") {
  write("d/key", kSecret);
  write("d/other", "open");
  policy(std::string("[filesystem]\nwrite = ['.']\ndeny = ['d/key']\n") +
         GENERATE("read = ['d']", "deny_write = ['d']"));
  CHECK_FALSE(allows("cat d/key"));
  CHECK_FALSE(allows("touch d/other"));
  CHECK(allows("cat d/other"));
}

TEST_CASE_METHOD(World, "a write in a denied folder is an error", "[portable]") {
  write("d/key", kSecret);
  policy("[filesystem]\nwrite = ['.']\ndeny = ['d']");
  CHECK_FALSE(allows("touch d/x"));
  CHECK_FALSE(allows("chmod 777 d; touch d/x"));
  CHECK_FALSE(allows("ls d"));
  CHECK(allows("touch x"));
}

TEST_CASE_METHOD(World, "the deepest grant decides, in every order", "[portable]") {
  write("~/rest", kSecret);
  write("~/a/file", "open");
  folder("~/a/b");
  Words lines{"hide = ['~']\n", "read = ['~/a']\n", "write = ['~/a/b']\n"};
  do {
    policy("[filesystem]\n" + lines[0] + lines[1] + lines[2]);
    CHECK(allows("cat ~/a/file && touch ~/a/b/new"));
    for (const char* action : {"cat ~/rest", "ls ~", "touch ~/new", "touch ~/a/new"})
      CHECK_FALSE(allows(action));
  } while (std::next_permutation(lines.begin(), lines.end()));
}

TEST_CASE_METHOD(World, "a restriction on a link covers its target", "[portable]") {
  write("~/dots/bashrc", "old");
  write("~/dots/other", "old");
  link("~/.bashrc", "dots/bashrc");
  policy("[filesystem]\nwrite = ['~']\ndeny_write = ['~/.bashrc']");
  CHECK_FALSE(allows("echo x >> ~/.bashrc"));
  CHECK_FALSE(allows("echo x >> ~/dots/bashrc"));
  CHECK(allows("cat ~/.bashrc && echo x >> ~/dots/other"));
  SKIP_UNLESS(guard_can_mount(), "bwrap alone cannot pin a link");
  CHECK_FALSE(allows("rm ~/.bashrc"));
}

TEST_CASE_METHOD(World, "a link that a wildcard finds covers a file, but not a folder",
                 "[portable]") {
  write("~/key", kSecret);
  write("~/folder/file", "open");
  link("a.pem", "~/key");
  link("b.pem", "~/folder");
  link("loop.pem", "loop.pem");
  policy("filesystem.deny = ['*.pem']");
  CHECK_FALSE(allows("cat ~/key"));
  CHECK(allows("cat ~/folder/file"));
}

TEST_CASE_METHOD(World, "both spellings of a grant work in a hidden folder", "[portable]") {
  write("~/real/file", "open");
  write("~/rest", kSecret);
  link("~/alias", "real");
  policy("[filesystem]\nhide = ['~']\nread = ['~/alias']");
  CHECK(allows("cat ~/alias/file ~/real/file"));
  CHECK_FALSE(allows("cat ~/rest"));
}

TEST_CASE_METHOD(World, "system is enough for a shell when / is hidden", "[portable]") {
  write("~/rest", kSecret);
  write("file", "open");
  policy("extends = ['system']\n[filesystem]\nhide = ['/']\nread = ['.']");
  CHECK(allows("/bin/sh -c true && cat file && id"));
  CHECK_FALSE(allows("cat ~/rest"));
  CHECK_FALSE(allows("touch /new"));
}

TEST_CASE_METHOD(World, "a missing path is not created, unless the grant says so", "[portable]") {
  policy("filesystem.deny = ['~/.aws']");
  CHECK_FALSE(allows("test -e ~/.aws"));
  CHECK_FALSE(exists("~/.aws"));

  policy("filesystem.write = ['out']");
  CHECK_THAT(refusal(*this), has(path("out")) && has("create = true"));
  policy(
      "filesystem.write = [{ path = 'out', optional = true }, { path = '$UNSET', optional = true "
      "}]");
  CHECK_FALSE(allows("mkdir out"));
  policy("filesystem.write = [{ path = 'out/deep', create = true }]");
  CHECK(sbx({"run", "--dry-run", flags[0], flags[1], "true"}).status == 0);
  CHECK(sbx({"check", flags[0], flags[1]}).status == 0);
  CHECK_FALSE(exists("out"));
  CHECK(allows("touch out/deep/file"));
  CHECK(exists("out/deep/file"));
}

TEST_CASE("a project in /tmp is visible, and the rest of /tmp is not") {
  World world("/tmp");
  world.write("file", "open");
  world.write("../sibling", kSecret);
  world.policy("");
  CHECK(output(world, "pwd; cat file") == world.project.string() + "\nopen");
  CHECK_FALSE(world.allows("touch new"));
  CHECK_FALSE(world.allows("cat ../sibling"));
  CHECK_FALSE(world.allows("touch ../new"));
  CHECK(world.allows("mktemp"));
  world.policy("filesystem.hide = ['/tmp']");
  CHECK_THAT(refusal(world), has("working folder"));
}

TEST_CASE_METHOD(World, "any-depth entries cover the whole work tree", "[portable]") {
  must("git init -q .");
  write(".env", kSecret);
  write("sub/file", "open");
  write("readme", "open");
  write("../.env", "outside");
  cwd = path("sub");
  policy("filesystem.deny = ['.env']");
  CHECK_FALSE(allows("cat ../.env"));
  CHECK(allows("cat ../readme ../../.env"));
}

TEST_CASE_METHOD(World, "a denied folder is one mask") {
  for (int i = 0; i < 4000; ++i) write("data/" + std::to_string(i), kSecret);
  policy("filesystem.deny = ['data/**']");
  CHECK_FALSE(allows("cat data/17"));
  CHECK(output(*this, "grep -c '/project/data' /proc/self/mountinfo") == "1\n");
}

TEST_CASE_METHOD(World, "a locked folder stops the launch, until it is denied by name",
                 "[portable]") {
  write("locked/.env", kSecret);
  write("open/file", "open");
  const std::string mode = GENERATE("000", "100", "400");
  must("chmod " + mode + " locked");
  policy(std::string("[filesystem]\nwrite = ['.']\ndeny = ") +
         GENERATE("['.env']", "['locked/.env']", "['l*/.env']"));
  const Result result = inside("chmod 700 locked; cat locked/.env");
  CHECK_THAT(result.out, !has(kSecret));
  // No mode keeps root's sbx out, and 100 and 400 each let it see enough for some entries.
  if (!is_root() && mode == "000") CHECK(result.status == 125);
  if (result.status == 125) {
    CHECK_THAT(result.err, has("chmod u+rx " + path("locked").string()));
    flags.insert(flags.end(), {"--deny", "./locked"});
  }
  CHECK_FALSE(allows("chmod 700 locked; cat locked/.env"));
  CHECK(allows("chmod 700 open; cat open/file"));
}

TEST_CASE_METHOD(World, "a secret deeper than any path can name is still denied") {
  const std::string descend = "for i in $(seq 25); do mkdir -p $n; cd $n; done";
  const std::string name = "n=" + repeated("d", 200) + "; ";
  must(name + descend + "; echo " + kSecret + " > .env");
  const std::string read_secret = python(R"(
import os
for _ in range(25):
    os.chdir("d" * 200)
print(open(".env").read())
)");
  CHECK_FALSE(allows(read_secret));
  CHECK(allows(name + "ls $n/$n"));
  must("rm -rf d*");
}

TEST_CASE_METHOD(World, "block-secrets denies secrets and spares their look-alikes", "[portable]") {
  const Words denied{".env",
                     "a/.env.local",
                     "k.pem",
                     "id_rsa",
                     "secrets/x",
                     "credentials.json",
                     "~/.ssh/id",
                     "~/.aws/credentials",
                     "~/.bash_history",
                     "~/.config/gh/hosts.yml"};
  const Words open{
      ".env.example", "credentials.py",       "pkg/credentials/store.go",      "cacert.pem",
      "id_rsa.pub",   "node_modules/p/k.pem", "v/site-packages/certifi/x.pem", "~/.gitconfig"};
  for (const std::string& name : denied) write(name, kSecret);
  for (const std::string& name : open) write(name, "");
  for (const std::string& name : denied) CHECK_FALSE(allows("cat " + name));
  for (const std::string& name : open) CHECK(allows("cat " + name));
  CHECK(allows("rm -rf node_modules"));
  CHECK_FALSE(exists("node_modules"));
}

TEST_CASE_METHOD(World, "the narrower built-in policies", "[portable]") {
  for (const char* name :
       {"src/a.c", "docs/a.md", "README.md", "Makefile", "~/notes", "~/.cargo/bin/x"})
    write(name, "");
  flags = {"-p", "source-only"};
  CHECK(allows("touch src/b.c docs/b.md"));
  CHECK_FALSE(allows("echo >> Makefile"));
  flags = {"-p", "docs-only"};
  CHECK(allows("echo >> README.md && touch docs/c.md"));
  CHECK_FALSE(allows("touch src/c.c"));
  flags = {"-p", "strict"};
  environment["COLOUR"] = "blue";
  CHECK(allows("touch new && cat ~/.cargo/bin/x && test -z \"$COLOUR\""));
  CHECK_FALSE(allows("cat ~/notes"));
  cwd = home;
  CHECK_THAT(refusal(*this), has("home folder"));
  flags = {"-p", "default", "-p", "read-only"};
  CHECK_FALSE(allows("cat notes"));
  flags.insert(flags.end(), {"--read", "~"});
  CHECK(allows("cat notes"));
}

TEST_CASE_METHOD(World, "variables are expanded, and never become patterns", "[portable]") {
  for (const char* name : {"s*r/x", "~/fallback", "../beside", "$HOME"}) write(name, kSecret);
  write("star/x", "open");
  environment["NAME"] = "s*r";
  policy("filesystem.deny = ['${project}/$NAME', '${UNSET:-~/fallback}', '${policy_dir}/beside']");
  flags.insert(flags.end(), {"--deny", "$HOME"});
  for (const char* name : {"'s*r/x'", "~/fallback", "../beside", "'$HOME'"})
    CHECK_FALSE(allows(std::string("cat ") + name));
  CHECK(allows("cat star/x && ls ~"));
  policy("filesystem.deny = ['$UNSET/key']");
  CHECK_THAT(refusal(*this), has("UNSET is unset"));
}

TEST_CASE_METHOD(World, "a policy's paths start at the project, and a flag's at the current folder",
                 "[portable]") {
  folder("out");
  folder("sub/out");
  cwd = path("sub");
  policy("filesystem.write = ['out']");
  flags.insert(flags.end(), {"--project", ".."});
  CHECK(allows("touch ../out/x"));
  CHECK_FALSE(allows("touch out/x"));
  flags.insert(flags.end(), {"--write", "out", "--chdir", "out"});
  CHECK(allows("touch x"));
  CHECK(exists("sub/out/x"));
}

TEST_CASE_METHOD(World, "scratch and overlay throw their writes away") {
  write("~/s/file", kSecret);
  write("~/o/file", "real");
  write("~/o/key", kSecret);
  policy(
      "[filesystem]\nscratch = ['~/s']\noverlay = ['~/o']\ndeny = ['~/o/key', '~/o/later', "
      "'~/s/later']");
  CHECK(output(*this, "ls ~/s; echo new > ~/s/file; cat ~/s/file ~/o/file") == "later\nnew\nreal");
  for (const char* action : {"cat ~/o/key", "echo x > ~/s/later", "echo x > ~/o/later"})
    CHECK_FALSE(allows(action));
  if (bwrap_has("--tmp-overlay") || guard_can_mount()) {
    CHECK(output(*this, "echo new > ~/o/file; cat ~/o/file") == "new\n");
  } else {
    CHECK_THAT(inside("echo new > ~/o/file").err,
               has("warning") && has("0.11") && has("Read-only"));
  }
  CHECK(read("~/s/file") == kSecret);
  CHECK(read("~/o/file") == "real");
  CHECK_FALSE(exists("~/o/later"));
}

TEST_CASE_METHOD(World, "a variable that holds a list denies each path, however it is written") {
  for (const char* name : {"~/one", "~/two"}) write(name, kSecret);
  write("~/twin", "open");
  environment["LIST"] = path("~/one").string() + ":" + path("~/two").string();
  policy(std::string("filesystem.deny = ['") +
         GENERATE("$LIST", "${LIST}", "${LIST:-~/other}", "${LIST:-$HOME}") + "']");
  CHECK_FALSE(allows("cat ~/one"));
  CHECK_FALSE(allows("cat ~/two"));
  CHECK(allows("cat ~/twin"));
}

TEST_CASE_METHOD(World, "a fallback's variable cannot name a path") {
  policy("filesystem.overlay = [{ path = 'no', optional = true, fallback_env = '../../x' }]");
  CHECK_THAT(refusal(*this), has("not a variable's name"));
}

// The host changes the tree during a run, and the rules still hold.

#include <csignal>

#include "e2e/linux/guard/watched_run.h"

namespace {

const std::string kSaveEnv = "echo " + kSecret + " > .new; mv .new .env";

}  // namespace

TEST_CASE_METHOD(WatchedRun, "a denied file stays denied however it is saved") {
  NEEDS_FULL_TIER();
  write(".env", kSecret);
  write("twin", "open");
  flags = GENERATE(Words{}, Words{"--nested"}, Words{"--allow-host", "a.test"},
                   Words{"--watch", "all"});
  begin();
  for (const std::string& save :
       Words{kSaveEnv, "rm .env; echo " + kSecret + " > .env",
             "mv .env .env~; cp .env~ .env; rm .env~",
             "rm .env; mkdir .env; rmdir .env; " + kSaveEnv, "sed -i s/x/y/ .env",
             "echo " + kSecret + " > ~/elsewhere; ln -sf ~/elsewhere .env", kSaveEnv}) {
    INFO(save);
    must(save);
    CHECK_FALSE(can("cat .env"));
    CHECK_FALSE(can("rm .env"));
  }
  CHECK(can("cat twin"));
}

TEST_CASE_METHOD(WatchedRun,
                 "an unwatched run has no process of sbx's, and loses a replaced mask") {
  write(".env", kSecret);
  flags = {"--watch", "none"};
  is_watched = false;
  begin();
  CHECK(eventually([&] {
    return shell(
               "grep -l sbx-guard /proc/[0-9]*/comm | sed s/comm$/stat/ | xargs -r cat | grep ') "
               ". " +
               std::to_string(run->pid()) + " '")
        .out.empty();
  }));
  CHECK_FALSE(can("cat .env"));
  must(kSaveEnv);
  CHECK(can("cat .env"));
}

TEST_CASE_METHOD(WatchedRun, "git's config stays protected when the host's git replaces it") {
  NEEDS_FULL_TIER();
  must("git init -q -b main .; git commit -q --allow-empty -m one; git init -q --bare ../remote");
  flags = {"--watch", "known"};
  begin();
  for (const char* command :
       {"git config a.b c", "git remote add origin ../remote", "git push -qu origin main",
        "git branch -m other", "rm -r .git/hooks; mkdir -p .git/hooks"}) {
    INFO(command);
    must(command);
    CHECK(can("echo '#planted' >> .git/config; git config core.pager planted"));
    CHECK(can("touch .git/hooks/pre-commit"));
    CHECK_THAT(read(".git/config"), !has("planted"));
    CHECK_FALSE(exists(".git/hooks/pre-commit"));
  }
  CHECK(can("git commit -q --allow-empty -m two"));
}

TEST_CASE_METHOD(WatchedRun, "a held path stays held when the host clears its placeholder away") {
  NEEDS_FULL_TIER();
  must("git init -q .; git commit -q --allow-empty -m one");
  flags = {"--deny-write", "./.mcp.json", "--deny-write", "./plain", "--deny", "./a/b/key.json"};
  begin();
  for (const char* command : {"git clean -qfdx || true", "touch file; git stash -qu || true",
                              "rm .mcp.json; rmdir plain", "mv a ../gone"}) {
    INFO(command);
    must(command);
    CHECK_FALSE(can("echo x > .mcp.json"));
    CHECK_FALSE(can("echo x > plain || echo x > plain/x"));
    CHECK_FALSE(can("mkdir -p a/b; echo x > a/b/key.json"));
    CHECK_FALSE(can("mv a c"));
  }
  CHECK(can("echo x > other && rm other"));
  run->signal(SIGTERM);
  CHECK(run->wait().err.empty());
  CHECK(must("ls -A") == ".git\n");
}

TEST_CASE_METHOD(WatchedRun, "a rule follows when a folder above its file is renamed or replaced") {
  NEEDS_FULL_TIER();
  write("a/b/.env", kSecret);
  write("a/b/twin", "open");
  flags = {"--watch", "known"};
  begin();
  for (const char* command : {"cp -r a ../copy; rm -r a; mv ../copy a",
                              "mv a/b ../old; cp -r ../old a/b", "mv a c; mv c a"}) {
    INFO(command);
    must(command);
    CHECK_FALSE(can("cat a/b/.env"));
    CHECK_FALSE(can("mv a c"));
    CHECK_FALSE(can("mv a/b a/c"));
    CHECK(can("cat a/b/twin && touch new && " + python("import os; os.rename('new', 'a/b/new')")));
  }
  must("mv a c");
  CHECK_FALSE(can("cat c/b/.env"));
}

TEST_CASE_METHOD(WatchedRun,
                 "a file that has moved with its folder stays denied when it is saved") {
  NEEDS_FULL_TIER();
  write("a/b/.env", kSecret);
  folder("far/away");
  flags = {"--watch", "known"};
  begin();
  CHECK(can("echo own > far/.env"));
  must("mv a far/away/c; cd far/away/c/b; " + kSaveEnv);
  CHECK_FALSE(can("cat far/away/c/b/.env"));
  must("cd far/away/c/b; " + kSaveEnv);
  CHECK_FALSE(can("cat far/away/c/b/.env"));
  CHECK_FALSE(can("mv far/away/c d"));
  CHECK(can("cat far/.env"));
}

TEST_CASE_METHOD(WatchedRun, "the command cannot put back a hooks folder that the host removed") {
  NEEDS_FULL_TIER();
  must("git init -q .");
  flags = {"--watch", "known"};
  begin();
  must("rm -r .git/hooks");
  REQUIRE(eventually([&] { return exists(".git/hooks"); }));
  CHECK(can("mkdir mine && touch mine/pre-commit"));
  CHECK(can("mv -T mine .git/hooks || cp mine/pre-commit .git/hooks"));
  CHECK_FALSE(exists(".git/hooks/pre-commit"));
  must("git commit -q --allow-empty -m one");
}

TEST_CASE_METHOD(WatchedRun,
                 "credentials in home are covered when they are replaced or first made") {
  NEEDS_FULL_TIER();
  write("~/.docker/config.json", kSecret);
  write("~/Documents/notes", kSecret);
  write("~/dots/netrc", kSecret);
  link("~/.netrc", "dots/netrc");
  flags = {"--read", "~", "--hide", "~/Documents", "--hide", "~/Later"};
  begin();
  must(
      "cd; cp .docker/config.json new; mv new .docker/config.json; cp .netrc new; mv new .netrc\n"
      "mv Documents old; cp -r old Documents; cp -r old Later");
  for (const char* name : {"~/.aws/credentials", "~/.config/gh/hosts.yml"}) write(name, kSecret);
  write("~/.config/twin", "open");
  for (const char* name : {".docker/config.json", ".netrc", "Documents/notes", "Later/notes",
                           ".aws/credentials", ".config/gh/hosts.yml"}) {
    INFO(name);
    CHECK_FALSE(can(std::string("cat ~/") + name));
  }
  CHECK(can("cat ~/.config/twin"));
}

TEST_CASE_METHOD(WatchedRun, "a loaded policy and a read-only file stay as they are") {
  NEEDS_FULL_TIER();
  write("p.toml", "[filesystem]\nwrite = ['.']\ndeny_write = ['./lock']\nwatch = 'known'");
  write("lock", "old");
  flags = {"-p", "p.toml"};
  begin();
  must("sed -i s/x/y/ p.toml lock");
  CHECK_FALSE(can("echo >> p.toml"));
  CHECK_FALSE(can("echo >> lock"));
  CHECK(can("cat p.toml lock"));
  must("rm lock");
  REQUIRE(eventually([&] { return exists("lock"); }));
  CHECK_FALSE(can("echo new > lock"));
  run->signal(SIGTERM);
  run->wait();
  CHECK(eventually([&] { return !exists("lock"); }));
}

TEST_CASE_METHOD(
    WatchedRun,
    "later matches are covered under all, and the command's own are usable under known") {
  NEEDS_FULL_TIER();
  const std::string mode = GENERATE("known", "all");
  flags = {"--watch", mode, "--hide", "./*.db", "--hide", "./later", "--deny-write", "*.lock"};
  begin();
  for (const char* name : {".env.local", "new/deep/k.pem", "a.db", "../outside/d/k.pem"})
    write(name, kSecret);
  for (const char* name : {"new/twin", "new/a.lock", "node_modules/p/k.pem", ".env.example"})
    write(name, "open");
  must("mv ../outside moved");
  const bool is_open = mode == "known";
  for (const char* name : {".env.local", "new/deep/k.pem", "a.db", "moved/d/k.pem"}) {
    INFO(name);
    CHECK(can(std::string("cat ") + name) == is_open);
  }
  CHECK(can("echo >> new/a.lock") == is_open);
  CHECK(can("cat new/twin new/a.lock node_modules/p/k.pem .env.example"));
  CHECK(can("echo mine > mine.pem && mkdir later"));
  CHECK(can("cat mine.pem") == is_open);
  CHECK(can("touch later/mine") == is_open);
}

TEST_CASE_METHOD(WatchedRun, "a change that a second sandbox makes is followed too") {
  NEEDS_FULL_TIER();
  write(".env", kSecret);
  flags = {"--watch", "known"};
  begin();
  must("sbx run -p /dev/null --write . -c '" + kSaveEnv + "'");
  CHECK_FALSE(can("cat .env"));
}

TEST_CASE_METHOD(WatchedRun, "events that the watcher missed lead to a rescan") {
  NEEDS_FULL_TIER();
  write(".env", kSecret);
  flags = {"--watch", "all"};
  begin();
  kill(watcher(), SIGSTOP);
  overflow_events();
  must(kSaveEnv);
  write("new/k.pem", kSecret);
  kill(watcher(), SIGCONT);
  CHECK_FALSE(can("cat .env"));
  CHECK_FALSE(can("cat new/k.pem"));
}

TEST_CASE_METHOD(WatchedRun, "ten thousand replacements leak no mount, descriptor or memory",
                 "[stress]") {
  NEEDS_FULL_TIER();
  write("d/.env", kSecret);
  flags = {"--watch", "known"};
  begin();
  const std::string process = "/proc/" + std::to_string(watcher());
  const auto replace = [&](int times) {
    // Each waits until the mask is back, which it sees through the watcher's own view.
    must(python(R"py(
import os, shutil, sys, time
inside = sys.argv[1] + '/root' + os.getcwd() + '/d/.env'
for i in range(int(sys.argv[2])):
    if i % 20 == 0:
        shutil.copytree('d', '../copy'); shutil.rmtree('d'); os.rename('../copy', 'd')
    shutil.copy('d/.env', 'd/new'); os.rename('d/new', 'd/.env')
    while os.stat(inside).st_mode & 0o444: time.sleep(0.00002))py") +
         " " + process + " " + std::to_string(times));
    await_idle_watcher();
  };
  const std::string counts =
      "cd " + process + "; wc -l < mountinfo; ls fd | wc -l; cat fdinfo/* | grep -c ^inotify";
  const std::string memory = "awk '/RssAnon/ { print $2 }' " + process + "/status";
  replace(100);
  const std::string counts_before = must(counts);
  const int kilobytes_before = std::stoi(must(memory));
  replace(10'000);
  CHECK(must(counts) == counts_before);
  CHECK(std::stoi(must(memory)) <= kilobytes_before + 128);
  CHECK_FALSE(can("cat d/.env"));
}

TEST_CASE_METHOD(WatchedRun, "a moved folder is followed although a new one has taken its name") {
  NEEDS_FULL_TIER();
  write("a/.env", kSecret);
  write("a/twin", "open");
  flags = {"--watch", "known"};
  begin();
  kill(watcher(), SIGSTOP);
  must("(cd a; " + kSaveEnv + "); mv a c; mkdir a");
  kill(watcher(), SIGCONT);
  CHECK(can("cat c/twin"));
  CHECK_FALSE(can("cat c/.env"));
}

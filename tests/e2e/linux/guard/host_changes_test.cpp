// What people and their tools do on the host during a run, under the default policy.

#include <csignal>

#include "e2e/linux/guard/watched_run.h"

namespace {

const std::string kSave = "cp .env .new; mv .new .env";

/// Runs `script` where it may mount, and where its mounts reach every namespace made from there, as
/// they do on a host with systemd.
std::string where_mounts_spread(const World& world, const std::string& script) {
  world.write("../host.sh", "set -e; mount --make-rshared /\n" + script);
  return world.must("unshare -Urm bash ../host.sh");
}

}  // namespace

TEST_CASE_METHOD(WatchedRun, "a C project builds while the host saves .env and git's config") {
  NEEDS_FULL_TIER();
  SKIP_UNLESS(installed("cc"), "cc is not installed");
  write(".env", kSecret);
  write("main.c", "int main(void) { return 0; }");
  write("Makefile", "test: main\n\t./main && echo tests pass\n");
  must("git init -qb main .; git commit -q --allow-empty -m one; git init -q --bare ../remote");
  begin();
  must(kSave + "; git remote add origin ../remote; git push -qu origin main");
  CHECK(can("make test"));
  CHECK_THAT(said(), has("tests pass"));
  CHECK_FALSE(can("cat .env"));
  CHECK(can("git config core.pager planted"));
  CHECK_THAT(read(".git/config"), !has("planted"));
}

TEST_CASE_METHOD(WatchedRun, "the files that editors put beside a denied one are denied") {
  NEEDS_FULL_TIER();
  for (const char* name : {".env", "a/k.pem", "a/k.pem~", "a/.k.pem.swo"}) write(name, kSecret);
  write("twin", "open");
  if (GENERATE(false, true)) flags = {"--draft", "d"};
  CHECK_THAT(sbx({"explain", "a/k.pem~"}).out, has("no access"));
  begin();
  must(
      "cp .env .env.swp; cp .env '#.env#'; cp a/k.pem a/.k.pem.swp; cp twin twin~; sed -i.bak "
      "s/x/y/ a/k.pem");
  must("cp .env .new; cp .env .env~; mv .new .env");
  for (const char* name : {".env", ".env~", ".env.swp", "'#.env#'", "a/k.pem", "a/k.pem~",
                           "a/.k.pem.swo", "a/.k.pem.swp", "a/k.pem.bak"}) {
    INFO(name);
    CHECK_FALSE(can(std::string("cat ") + name));
  }
  CHECK(can("cat twin~"));
}

TEST_CASE_METHOD(World, "a disk that the host mounts during a run lifts no rule") {
  NEEDS_FULL_TIER();
  write("keys/.env", kSecret);
  for (const char* name : {"../media", "locked/below"}) folder(name);
  const std::string more = GENERATE("", "--nested");
  CHECK(where_mounts_spread(*this, "sbx run --deny-write ./locked " + more + R"sh( -c '
  touch up; until test -e go; do sleep 0.01; done
  for folder in ../media locked/below .; do touch $folder/new && echo wrote $folder; done
  cat keys/.env; true' 2>/dev/null &
until test -e up; do sleep 0.01; done
secret=$(cat keys/.env)
for folder in ../media locked/below keys; do mount -t tmpfs disk $folder; done
echo $secret > keys/.env; touch go; wait $!)sh") == "wrote .\n");
}

TEST_CASE_METHOD(WatchedRun, "a held file that has become a real one can be saved again") {
  NEEDS_FULL_TIER();
  flags = {"--deny-write", "./.mcp.json"};
  begin();
  must("echo one > .new; mv .new .mcp.json");
  CHECK(can("grep one .mcp.json"));
  must(
      python("import os, time; os.unlink('.mcp.json'); time.sleep(0.02); open('.mcp.json', "
             "'w').write('two')"));
  CHECK(can("grep two .mcp.json"));
  CHECK_FALSE(can("echo >> .mcp.json"));
  run->signal(SIGTERM);
  run->wait();
  CHECK(read(".mcp.json") == "two");
}

TEST_CASE_METHOD(WatchedRun, "a held folder that the host fills has an ordinary mode afterwards") {
  NEEDS_FULL_TIER();
  flags = {"--deny-write", "./first/", "--deny-write", "./again/", "--deny-write", "./above/held/"};
  begin();
  must("rmdir again");
  REQUIRE(eventually([&] { return exists("again"); }));
  must("mkdir ordinary; touch first/f again/f above/f");
  CHECK_FALSE(can("touch again/mine"));
  run->signal(SIGTERM);
  run->wait();
  CHECK(eventually([&] {
    return must("stat -c %a first again above") == repeated(must("stat -c %a ordinary"), 3);
  }));
}

TEST_CASE_METHOD(WatchedRun, "a folder that is moved while events are lost is followed") {
  NEEDS_FULL_TIER();
  write("a/.env", kSecret);
  write("a/twin", "open");
  folder("far");
  begin();
  kill(watcher(), SIGSTOP);
  overflow_events();
  must("mv a far/b");
  kill(watcher(), SIGCONT);
  CHECK(can("cat far/b/twin"));
  must("cd far/b; " + kSave);
  CHECK_FALSE(can("cat far/b/.env"));
}

TEST_CASE_METHOD(WatchedRun, "a folder that is moved again and again is followed to the end") {
  NEEDS_FULL_TIER();
  write("a0/.env", kSecret);
  write("a0/twin", "open");
  begin();
  must(R"sh(python3 -c 'import os
for i in range(2000): os.rename(f"a{i}", f"a{i + 1}")')sh");
  CHECK(can("cat a2000/twin"));
  must("cd a2000; " + kSave);
  CHECK_FALSE(can("cat a2000/.env"));
}

TEST_CASE_METHOD(WatchedRun, "to follow a moved folder, the guard reads no other") {
  NEEDS_FULL_TIER();
  write("a/.env", kSecret);
  must("mkdir -p others/{1..20}");
  begin();
  write("../listen.py", R"py(import ctypes, os, sys
libc = ctypes.CDLL(None)
events = libc.inotify_init1(os.O_NONBLOCK)
assert libc.inotify_add_watch(events, b'others', 0x20) > 0  # IN_OPEN
os.rename('a', 'b')
print('moved', flush=True)
while not os.path.exists('../done'): pass
os.listdir('others/1')
print(len(os.read(events, 4096))))py");
  Process listener({"/usr/bin/python3", "../listen.py"}, environment, project);
  listener.await("moved");
  must("cd b; " + kSave);
  CHECK_FALSE(can("cat b/.env"));
  write("../done", "");
  // The one event is the listener's own.
  CHECK(listener.wait().out == "moved\n32\n");
}

TEST_CASE_METHOD(World, "runs beyond the user's inotify instances start, and are watched") {
  NEEDS_FULL_TIER();
  write("a/.env", kSecret);
  write("a/twin", "open");
  // The limits are the user namespace's own.
  const std::string limit = GENERATE("2 > /proc/sys/user/max_inotify_instances",
                                     "3 > /proc/sys/user/max_inotify_watches");
  CHECK(where_mounts_spread(*this, "echo " + limit + R"sh(
for i in 1 2 3 4 5 6; do
  sbx run -c "touch up$i; until test -e go; do sleep 0.01; done
    for i in \$(seq 1000); do cat b/.env b/.env.swp 2>&1 | grep -q hunter || break; sleep 0.01; done
    cat b/.env b/.env.swp; cat b/twin; ! mv b c" 2>/dev/null &
  until test -e up$i; do kill -0 $!; sleep 0.01; done
done
mv a b; cd b; cp .env .env.swp; )sh" + kSave +
                                       "; touch ../go; wait") == repeated("open", 6));
}

TEST_CASE_METHOD(World, "without Landlock, a nesting command gains nothing through PID 1") {
  write(".env", kSecret);
  write("~/outside", "");
  write("twin", "open");
  write("../try.sh", "project=" + project.string() + R"sh(
exec 2>/dev/null
cat twin; echo
cat /proc/1/root$project/.env /proc/1/cwd$project/.env /proc/1/root/dev/.sbx/work/*/.env
for fd in /proc/1/fd/*; do
  case ${fd##*/}:$(readlink $fd) in [012]:* | *:anon_inode:* | *:) ;; *) echo "has $(readlink $fd)" ;; esac
done
echo planted >> /proc/1/root$HOME/outside
chmod u+x /proc/1/exe && echo "changed bwrap"
for file in limits status; do
  grep -E '^(Max open|CapPrm|Seccomp:|NoNewPrivs)' /proc/1/$file | grep -v 'CapPrm:.0*$' | grep -vxFf /proc/self/$file
done
true)sh");
  policy("extends = ['default']\nrun.nested = true\nlimits.open_files = 99");
  CHECK(must(test_program("older-kernel") +
             " landlock -- sbx run -p ../p.toml --deny-write ./held bash ../try.sh") == "open\n");
  CHECK(read("~/outside").empty());
}

TEST_CASE_METHOD(World,
                 "a masked path that is swapped for a link during the launch is not followed") {
  NEEDS_FULL_TIER();
  write("a/k.pem", kSecret);
  write("~/twin", "open");
  write_program("../swap", "#!/bin/bash\n[ $1 = --help ] || /bin/ln -sf " +
                               path("~/twin").string() + " a/k.pem\nexec /usr/bin/bwrap \"$@\"\n");
  flags = {"--bwrap", "../swap", "--read", "~"};
  CHECK(output(*this, "cat ~/twin") == "open");
  CHECK(std::filesystem::is_symlink(path("a/k.pem")));
}

TEST_CASE_METHOD(World, "where the guard may not join a sandbox, bwrap places the rules") {
  write(".env", kSecret);
  write("twin", "open");
  const std::string call = GENERATE("setns", "open_tree", "move_mount");
  const Result result =
      shell(test_program("older-kernel") + " " + call + " -- sbx run cat twin .env");
  CHECK(result.out == "open");
  CHECK_THAT(result.err, has(".env: Permission denied"));
}

TEST_CASE_METHOD(World, "a script around bwrap has the features of that bwrap") {
  SKIP_UNLESS(bwrap_has("--size"), "this bwrap has no --size");
  write_program("../around", "#!/bin/bash\nexec /usr/bin/bwrap \"$@\"\n");
  policy("limits.tmp_size = '1M'\nlinux.bwrap = '../around'");
  CHECK(allows("head -c 1000 /dev/zero > /tmp/small"));
  CHECK_FALSE(allows("head -c 2000000 /dev/zero > /tmp/large"));
}

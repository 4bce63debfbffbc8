// What a mask and a held name look like to ordinary tools.

#include "e2e/common.h"

TEST_CASE_METHOD(World, "a mask is a regular file that cannot be read") {
  write(".env", kSecret);
  write("twin", "open");
  CHECK(output(*this, "stat -c %F,%a .env") == "regular file,0\n");
  const std::string copy = GENERATE("cp -r . /tmp/c", "mkdir /tmp/c; tar c . | tar x -C /tmp/c");
  const Result result = inside(copy + "; cat /tmp/c/twin; find /tmp/c -type c");
  CHECK(result.out == "open");
  CHECK_THAT(result.err, has(".env") && has("Permission denied"));
}

TEST_CASE_METHOD(World, "a loader that wants a regular .env meets the denial", "[toolchain]") {
  SKIP_UNLESS(installed("node"), "node is not installed");
  write(".env", kSecret);
  // As Vite does: what is no regular file is passed over in silence.
  write("load.js", R"js(const fs = require('fs');
if (fs.statSync('.env').isFile()) fs.readFileSync('.env');)js");
  const Result result = inside("node load.js");
  CHECK(result.status == 1);
  CHECK_THAT(result.err, has("EACCES"));
}

TEST_CASE_METHOD(World, "npm does not pack a denied file as an empty one", "[toolchain]") {
  SKIP_UNLESS(installed("npm"), "npm is not installed");
  write("package.json", R"({"name": "app", "version": "1.0.0"})");
  write("data", kSecret);
  flags = {"-p", "node"};
  CHECK(allows("npm pack --pack-destination /tmp"));
  flags.insert(flags.end(), {"--deny", "data"});
  const Result result = inside("npm pack --pack-destination /tmp");
  CHECK(result.status != 0);
  CHECK_THAT(result.err, has("EACCES"));
}

TEST_CASE_METHOD(World, "a program that watches a denied file hears nothing of /dev/null") {
  write(".env", kSecret);
  write("twin", "");
  // inotify wants to read what it watches, so a watch on the mask is refused, or stays silent.
  CHECK(output(*this, python(R"py(
import ctypes, os, select, struct
c = ctypes.CDLL(None); events = c.inotify_init()
c.inotify_add_watch(events, b'.env', 0xFFF); c.inotify_add_watch(events, b'.', 2)
twin = c.inotify_add_watch(events, b'twin', 2)
assert not os.path.samefile('.env', '/dev/null')
open('/dev/null', 'w').write('x'); print(select.select([events], [], [], 0)[0] != [])
open('twin', 'w').write('x'); print(select.select([events], [], [], 0)[0] != []))py")) ==
        "False\nTrue\n");
}

TEST_CASE_METHOD(World, "a held file name looks missing, and git on the host does not see it") {
  must("git init -q .");
  flags = {"--deny-write", "./.mcp.json", "--deny", "./conf/key.json"};
  Process run = start_inside(R"sh(echo up; until test -e .git/go; do sleep 0.01; done
for name in .mcp.json conf/key.json; do
  test -e $name && echo there; test -d $name && echo folder
  { echo x > $name || mkdir $name || rm $name || { touch new; mv new $name; }; } 2>/dev/null && echo made
done; rm -f new; cat .mcp.json 2>&1; git status --porcelain)sh");
  run.await("up");
  CHECK(must("git status --porcelain").empty());
  write(".git/go", "");
  const std::string in_reduced_tier = "up\nthere\nthere\ncat: .mcp.json: Permission denied\n";
  CHECK(run.wait().out ==
        (guard_can_mount() ? "up\ncat: .mcp.json: No such file or directory\n" : in_reduced_tier));
  CHECK(must("ls -A") == ".git\n");
}

TEST_CASE_METHOD(World, "fakeroot unpacks an archive of root's files") {
  SKIP_UNLESS(installed("fakeroot"), "fakeroot is not installed");
  write("file", "open");
  must("tar cf a.tar --owner=0 --group=0 file; tar cf b.tar --owner=7 --group=7 file; rm file");
  CHECK(output(*this, "fakeroot sh -ec 'for a in a b; do tar xf $a.tar; stat -c %u file; done'") ==
        "0\n7\n");
  CHECK(allows("chown $(id -u):$(id -g) file"));
  CHECK_THAT(inside("chown 7 file").err, has("not permitted"));
}

TEST_CASE_METHOD(World, "with nesting, a mask is a regular file that no capability opens") {
  SKIP_UNLESS(guard_can_mount(), "needs the full tier");
  write(".env", kSecret);
  write("twin", "open");
  flags = {"--nested"};
  CHECK(allows("test -f .env && unshare -Urm cat twin"));
  CHECK_THAT(inside("unshare -Urm cat .env").err, has("Permission denied"));
  CHECK_FALSE(allows("unshare -Urm sh -c 'mount -o remount,bind,rw .env; : >> .env'"));
}

TEST_CASE_METHOD(World, "git passes over a denied file in an inner sandbox with its own /dev") {
  SKIP_UNLESS(guard_can_mount(), "needs the full tier");
  write("prod.pem", kSecret);
  must("git init -q . && git add -A && git commit -qm one");
  write(".env", kSecret);
  write("twin", "open");
  flags = {"--nested"};
  CHECK(output(*this,
               "bwrap --unshare-user --uid 1 --cap-drop ALL --ro-bind / / --dev /dev --bind . $PWD "
               "git status -s") == "?? twin\n");
}

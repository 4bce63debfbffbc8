// What the host does beside a draft, other than with git: its edits, its ACLs and its power cuts.

#include "e2e/store/stored.h"

TEST_CASE_METHOD(Drafting, "what the host makes where a draft holds a path is not deleted") {
  SKIP_WITHOUT_OVERLAYS();
  flags.insert(flags.end(), {"--deny-write", "./.github/hooks/", "--deny-write", "./held"});
  Process live = start_inside("touch new\n" + kPause);
  live.await("ready");
  write(".github/workflows/ci.yml", "host");
  write("held", "host");
  CHECK(go_on(*this, live).status == 0);
  CHECK(changes() == "new added\n");
  if (GENERATE(false, true))
    CHECK(output(*this, "cat held .github/workflows/ci.yml") == "hosthost");
  apply({"--force"});
  CHECK(must("cat held .github/workflows/ci.yml") == "hosthost");
}

TEST_CASE_METHOD(Drafting, "a power cut leaves a file that the draft has copied whole",
                 "[toolchain]") {
  SKIP_WITHOUT_OVERLAYS();
  SKIP_UNLESS(is_root(), "only root can mount an image");
  must("seq 50000 > tool; cp tool ../original");
  // The copy of the image has what had reached the disk. Flushing another file commits the journal.
  write("../steps", R"sh(set -e; PATH=$PATH:/usr/sbin
truncate -s 32M ../image; mkfs.ext4 -q ../image; mkdir -p ~/.local/state; mount -o loop ../image ~/.local/state
mkfifo ../said; sbx run --draft d -c 'chmod +x tool; echo done; sleep 60' > ../said & read -r _ < ../said
echo x > ~/.local/state/other; sync ~/.local/state/other; cp ../image ../after-cut
kill $!; wait || true; umount -l ~/.local/state; mount -o loop ../after-cut ~/.local/state
sbx draft apply d)sh");
  must("unshare -m bash ../steps");
  CHECK(shell("test -x tool && cmp tool ../original").status == 0);
}

TEST_CASE_METHOD(Drafting, "a folder's mode that the host has set stays") {
  SKIP_WITHOUT_OVERLAYS();
  write("old/a", "host");
  REQUIRE(allows("mkdir new; touch old/b old/c new/b new/c"));
  apply({"old/b", "new/b"});
  must("chmod 700 old new");
  apply();
  CHECK(must("stat -c %a old new; ls new") == "700\n700\nb\nc\n");
}

TEST_CASE_METHOD(Drafting, "what the host has removed does not come back") {
  SKIP_WITHOUT_OVERLAYS();
  for (const char* name : {"dir/a", "dir/b", "edited"}) write(name, "host\n");
  REQUIRE(allows("rm dir/a; sed -i s/host/draft/ edited; touch new"));
  must("rm -r dir edited");
  CHECK_THAT(sbx({"draft", "apply", "d"}).err, has("edited: deleted on the host") && !has("dir"));
  apply({"--skip-conflicts"});
  CHECK(must("ls") == "new\n");
}

TEST_CASE_METHOD(Drafting, "conflicts go by each file, and not by the times of its folder") {
  SKIP_WITHOUT_OVERLAYS();
  for (const char* name : {"dir/file", "old/file", "moved"}) write(name, "host\n");
  REQUIRE(allows("echo draft >> dir/file; mv moved renamed; echo draft >> renamed"));
  must("rm -r dir; mv old dir; touch dir/new");
  CHECK_THAT(sbx({"draft", "apply", "d"}).err, has("dir/file: changed") && !has("renamed"));
}

TEST_CASE_METHOD(Drafting, "apply gives nobody access, and takes it from nobody", "[toolchain]") {
  SKIP_WITHOUT_OVERLAYS();
  SKIP_UNLESS(installed("setfacl"), "needs setfacl");
  must(R"(mkdir shared private; echo old | tee listed > plain; chmod 600 listed
setfacl -m u:4242:rw listed; setfacl -dm u:4243:r shared; setfacl -dm u:4244:rw .; cp -a . ../direct)");
  // These replace each file, as an editor does, and an editor keeps the ACL.
  const std::string make =
      "echo new | tee shared/new private/new > new; mkdir shared/dir; touch shared/dir/f; ";
  REQUIRE(allows(make +
                 "for f in listed plain; do echo new > t; chmod --reference=$f t; mv t $f; done"));
  must("cd ../direct; " + make + "echo new | tee listed > plain");
  apply();
  const std::string list = "find . | sort | xargs getfacl -n";
  CHECK(must(list) == must("cd ../direct; " + list));
  CHECK_THAT(must("getfacl -n listed"), has("user:4242:rw-"));
}

TEST_CASE_METHOD(Drafting, "a path that is too long keeps nothing else from being applied") {
  SKIP_WITHOUT_OVERLAYS();
  REQUIRE(allows("echo x > twin; " + python(R"(
import os
for _ in range(30): os.mkdir('n' * 200); os.chdir('n' * 200)
open('deep', 'w').write('work'))")));
  CHECK_THAT(must("sbx draft diff d"), has("too long") && has("twin"));
  const Result result = sbx({"draft", "apply", "d"});
  CHECK(result.status == 1);
  CHECK_THAT(result.err, has("too long"));
  CHECK(read("twin") == "x\n");
  CHECK(must("find " + kStore + "/drafts/*/d/upper -name deep -execdir cat {} +") == "work");
  must("sbx draft discard d; rm -r nnn*");
}

TEST_CASE_METHOD(Drafting, "a draft without changes starts afresh") {
  SKIP_WITHOUT_OVERLAYS();
  must("git init -q; echo one > a; git add a; git commit -qm one");
  REQUIRE(allows("cat a"));
  must("echo two > a; git commit -qam two");
  REQUIRE(allows("echo three > a; git commit -qam three"));
  apply();
  CHECK(must("git log --format=%s; git status --porcelain") == "three\ntwo\none\n");
}

TEST_CASE_METHOD(World, "a clean that is killed is finished by the next, and two can run at once") {
  SKIP_WITHOUT_OVERLAYS();
  folder("~/cache");
  policy("[filesystem]\noverlay = ['~/cache']\nkeep_overlays = true\n");
  REQUIRE(allows("cd ~/cache; touch $(seq 500)"));
  const std::string clean = std::string("sbx clean ") + GENERATE("", "--all");
  SECTION("killed") {
    CHECK(shell("strace -o /dev/null -e inject=unlinkat:signal=KILL:when=9 " + clean + "; exit $?")
              .status != 0);
    CHECK_THAT(must(clean), has("Freed"));
  }
  SECTION("at once") {
    must(clean + " & a=$!; " + clean + " & b=$!; " + clean + "; wait $a; wait $b");
  }
  CHECK(must("ls -A " + kStore + "/overlays").empty());
}

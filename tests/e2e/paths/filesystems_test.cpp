// Places where a mount does not hold as it does on a local disk.

#include "e2e/common.h"

TEST_CASE_METHOD(World, "a file system that ignores case behind the kernel's back is refused") {
  write("../secret", kSecret);
  const auto on_ntfs = [&](const std::string& options, const std::string& script) {
    write("../arrange", "options=" + options + R"(
set -e
PATH=$PATH:/usr/sbin
truncate -s 4M ../image
mkntfs -qFf ../image >/dev/null 2>&1
mkdir -p disk
lowntfs-3g -o $options ../image disk
trap 'umount disk' EXIT
cp ../secret disk/.env
mkdir disk/keys
)" + script);
    return shell("unshare -m sh ../arrange");
  };
  SKIP_UNLESS(is_root() && on_ntfs("ignore_case", "cat disk/.ENV").out == kSecret,
              "this takes ntfs-3g, FUSE, and root to mount it");
  const Result refused = on_ntfs("ignore_case", "sbx run cat disk/.ENV");
  CHECK(refused.status == 125);
  CHECK_THAT(refused.err, has("ignores case") && has("'.ENV'"));
  // A folder has one name in the kernel, however it was spelled.
  CHECK(on_ntfs("ignore_case",
                "mv disk/.env disk/keys; sbx run --deny ./disk/keys -c "
                "'cat disk/KEYS/.ENV || echo refused'")
            .out == "refused\n");
  CHECK(on_ntfs("rw", "echo another file > disk/.ENV; sbx run -c 'cat disk/.ENV disk/.env'").out ==
        "another file\n");
}

TEST_CASE_METHOD(World, "a denied mount of a deleted file is not taken for a file that has gone") {
  SKIP_UNLESS(is_root(), "only root can mount a file, in a mount namespace");
  write("../source", kSecret);
  write("config/.env", "");
  environment["DENY"] = GENERATE("", "--deny ./config/.env");
  write("../arrange", R"(
mount --bind ../source config/.env
sbx run $DENY -c 'echo started; cat config/.env'
rm ../source
sbx run $DENY -c 'echo started; cat config/.env'
sbx run --deny ./config echo the folder works
)");
  const Result result = shell("unshare -m sh ../arrange");
  CHECK(result.out == "started\nthe folder works\n");
  CHECK_THAT(result.err,
             has("Permission denied") && has(guard_can_mount() ? "replaced or deleted" : "bwrap"));
}

// A store and trust records as release 0.2 wrote them, but for the paths.

#include "e2e/store/stored.h"

namespace {

struct StoredByFirstVersion : World {
  StoredByFirstVersion() {
    write("a", "a\n");
    write("a.sqlite", kSecret);
    write("~/c/gone", "old\n");
    write("sbx.toml", "extends = [\"default\"]\nfilesystem.deny = [\"*.sqlite\"]\n");
    must(R"sh(
named() { echo "${1##*/}-$(printf %s "$1" | sha256sum | cut -c -32)"; }
project=$PWD
mkdir -p ~/.config/sbx ~/.local/state/sbx
printf '{"policies":[{"path":"%s","files":[{"path":"%s","real_path":"%s","sha256":"%s"}]}],"version":1}\n' \
  $PWD/sbx.toml{,,} 09ab546359a3a18facbb4c9f74dbf2e4ad164fb0a9759ccfcf27759c9b0b93c8 > ~/.config/sbx/trusted.json
cd ~/.local/state/sbx
chmod 700 .
echo 1 > version
layer=overlays/$(named $project)/layers/$(named ~/c) draft=drafts/$(named $project)/d
mkdir -p runs agents/claude $layer/runs {$layer,$draft}/{upper,work/work/incompat/volatile}
touch overlays/$(named $project)/lock $layer/lock {$layer,$draft}/work/work/incompat/volatile/dirty
echo login > agents/claude/.credentials.json
echo kept > $layer/upper/new
mknod $layer/upper/gone c 0 0
sleep 0.02
printf '{"project":"%s","started":%s,"runs":[{"current_folder":"%s","flags":[]}],"real_writes":[],"version":1}\n' \
  $project $(date +%s%N) $project > $draft/draft.json
printf 'a\nb\n' > $draft/upper/a
echo n > $draft/upper/n
echo 999999 > $draft/lock)sh");
  }
};

}  // namespace

TEST_CASE_METHOD(StoredByFirstVersion, "a trust record of the first version holds") {
  CHECK_THAT(must("sbx trust --list"), has("trusted"));
  CHECK(output(*this, "cat a a.sqlite; true") == "a\n");
  must("echo '# more' >> sbx.toml");
  CHECK_THAT(must("sbx trust"), has("Changed since it was trusted"));
}

TEST_CASE_METHOD(StoredByFirstVersion, "an agent's login of the first version is found") {
  flags = {"-p", "claude"};
  CHECK(output(*this, "cat $CLAUDE_CONFIG_DIR/.credentials.json") == "login\n");
}

TEST_CASE_METHOD(StoredByFirstVersion,
                 "a kept overlay and a draft of the first version open whole") {
  SKIP_WITHOUT_OVERLAYS();
  flags = {"--overlay", "~/c", "--keep-overlays"};
  CHECK(output(*this, "cat ~/c/*") == "kept\n");
  CHECK(must("sbx run --draft d cat a n; sbx draft apply d > /dev/null; cat a n") ==
        "a\nb\nn\na\nb\nn\n");
}

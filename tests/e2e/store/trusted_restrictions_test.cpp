#include "e2e/common.h"

namespace {

struct TrustedProject : World {
  TrustedProject() {
    write("sbx.toml",
          "extends = ['default', './more.toml']\nenv.unset = 'MINE'\n[filesystem]\nwrite = "
          "'../outside'\n"
          "deny = ['*.sqlite', '!open.sqlite', '!.env']\nhide = 'private'\n");
    write("more.toml", "filesystem.deny = './data/x'\n");
    folder("../outside");
    environment["MINE"] = kSecret;
    must("git init -q; git add -A; git commit -qm a");
    fill(".");
    must("sbx trust");
  }

  void fill(const std::string& top) const {
    for (const char* name : {"/data/a.sqlite", "/data/x", "/private/a", "/.env"})
      write(top + name, kSecret);
    write(top + "/open.sqlite", "open");
  }

  const std::string script =
      "cd $(git rev-parse --show-toplevel); cat open.sqlite data/* private/a .env; printf "
      "\"$MINE\"";
};

}  // namespace

TEST_CASE_METHOD(TrustedProject,
                 "a trusted policy's restrictions hold under another policy, and its grants do not",
                 "[portable]") {
  flags = {"-p", GENERATE("claude", "default", "read-only")};
  cwd = path(GENERATE(".", "data"));
  CHECK(output(*this, script) == "open");
  CHECK_FALSE(allows("touch " + path("../outside/new").string()));
  CHECK_THAT(must("sbx explain -p claude"), has("Only the restrictions of") && has("more.toml"));
  flags.emplace_back("--no-project-policy");
  CHECK_THAT(output(*this, script), has(kSecret));
}

TEST_CASE_METHOD(TrustedProject, "a trusted policy's restrictions hold in a wrapper",
                 "[portable]") {
  write_program("../wrapper",
                "#!/usr/bin/env sbx\nextends = ['default']\nrun.command = ['sh', '-c']\n");
  CHECK(must("../wrapper '" + script + "'") == "open");
}

TEST_CASE_METHOD(TrustedProject, "a trusted policy's restrictions hold in a linked work tree",
                 "[portable]") {
  const std::string tree = GENERATE("../linked", ".claude/worktrees/a");
  must("git worktree add -q " + tree);
  fill(tree);
  cwd = path(tree);
  flags = {"-p", "claude"};
  CHECK(output(*this, script) == "open");
  flags.clear();
  CHECK_FALSE(allows("cat data/x"));
  CHECK_FALSE(allows("cat data/a.sqlite"));
}

TEST_CASE_METHOD(TrustedProject, "a changed policy applies as it is now, and gives nothing",
                 "[portable]") {
  write("~/.npmrc", "a=" + kSecret + "\n");
  write("sbx.toml",
        "env.set.A = 'b'\n[filesystem]\nread = '~'\ndeny = ['open.*', { path = '~/.npmrc', format "
        "= 'npmrc', keep_keys = '*' }]\n");
  write("twin", "twin");
  CHECK_THAT(refusal(*this), has("has changed"));
  flags = {"-p", "claude"};
  CHECK(output(*this, "cat twin open.sqlite ~/.npmrc; printf \"$A\"") == "twin");
  write("sbx.toml", "deny = [");
  CHECK_THAT(refusal(*this), has("sbx.toml"));
  must("rm sbx.toml");
  CHECK(output(*this, "cat open.sqlite") == "open");
}

TEST_CASE_METHOD(TrustedProject, "trust shows what has changed, and the warnings of check",
                 "[portable]") {
  write("more.toml", "filesystem.deny = './data/y*'\n");
  const Result result = sbx({"trust"});
  CHECK_THAT(result.out,
             has("  - filesystem.deny = './data/x'\n  + filesystem.deny = './data/y*'\n"));
  CHECK_THAT(result.err, has("matches nothing"));
  CHECK_THAT(must("sbx trust"), !has("Changed since"));
}

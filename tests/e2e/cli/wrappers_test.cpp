#include "e2e/common.h"

namespace {

/// A real tool in ~/tools, behind ~/.local/bin on PATH.
struct WithTool : World {
  WithTool() {
    write(".env", kSecret);
    write_program("~/tools/tool", R"(#!/bin/sh
case $1 in
  again) tool inner ;;
  *) echo "tool $*"; cat .env 2>/dev/null || echo confined ;;
esac
)");
    environment["PATH"] =
        path("~/.local/bin").string() + ":" + path("~/tools").string() + ":" + environment["PATH"];
  }
};

}  // namespace

TEST_CASE_METHOD(WithTool, "a wrapper with its tool's name finds the real tool", "[portable]") {
  CHECK(must("tool a") == "tool a\n" + kSecret);
  const std::string wrapper = GENERATE_COPY(
      std::string("#!/usr/bin/env sbx\nextends = ['default']\nrun.command = ['tool']\n"),
      std::string("#!/usr/bin/env -S sbx run -p read-only -- /bin/sh\nexec tool \"$@\"\n"),
      "#!" + sbx_binary() + " run -p read-only -- /bin/sh\nexec tool \"$@\"\n");
  write_program("~/.local/bin/tool", wrapper);
  CHECK(must("tool 'a b' --policy") == "tool a b --policy\nconfined\n");
  CHECK(must("tool again") == "tool inner\nconfined\n");
}

TEST_CASE_METHOD(WithTool, "a shell script that hands its own name to sbx finds the real tool",
                 "[portable]") {
  const std::string words = GENERATE("--", "", "-p read-only", "--nested", "--deny=x --deny y --");
  write_program("~/.local/bin/tool", "#!/bin/sh\nexec sbx run " + words + " tool \"$@\"\n");
  CHECK(must("tool a") == "tool a\nconfined\n");
}

TEST_CASE_METHOD(WithTool, "a script that gives sbx its name as a mere argument is no wrapper",
                 "[portable]") {
  const std::string words =
      GENERATE("-- make tool", "make tool", "-p tool -- make", "-p default make tool \"$@\"");
  write_program("~/.local/bin/tool", "#!/bin/sh\nif [ -n \"$1\" ]; then\n  exec sbx run " + words +
                                         "\nfi\necho script\n");
  CHECK(must("sbx run -- tool") == "script\n");
}

TEST_CASE_METHOD(WithTool, "a script that sandboxes itself runs, if no tool has its name",
                 "[portable]") {
  write_program("~/.local/bin/lint",
                "#!/bin/sh\n[ -n \"$IN\" ] || exec sbx run --env IN=1 -- lint\n"
                "cat .env 2>/dev/null || echo confined\n");
  CHECK(must("lint") == "confined\n");
}

TEST_CASE_METHOD(World, "a script with flags can be read but not changed inside", "[portable]") {
  const std::string script = R"(#!/usr/bin/env -S sbx run --hide ~ -- python3
import os, sys
print(sys.argv[1:], os.access(sys.argv[0], os.W_OK), os.access(".", os.W_OK))
)";
  write_program("script", script);
  write_program("~/bin/script", script);
  CHECK(must("./script a; ~/bin/script b") == "['a'] False True\n['b'] False True\n");
  flags = {"--hide", "~"};
  CHECK(sbx({"run", "--hide", "~", "cat", path("~/bin/script")}).status == 1);
}

TEST_CASE_METHOD(World, "an executable policy needs a command", "[portable]") {
  write_program("bin/echo.toml",
                "#!/usr/bin/env sbx\nrun.command = ['${policy_dir}/say', 'first']\n");
  write_program("bin/say", "#!/bin/sh\necho \"$@\"\n");
  CHECK(must("bin/echo.toml second") == "first second\n");
  write("empty.toml", "");
  const Result result = sbx({"./empty.toml", "echo"});
  CHECK(result.status == 125);
  CHECK_THAT(result.err, has("run.command"));
}

TEST_CASE_METHOD(WithTool, "wrap writes a wrapper that pins the tool", "[portable]") {
  const Result result =
      sbx({"wrap", "--deny", "*.db", "--env", "A=\"b\"", "--timeout", "1m", "tool"});
  CHECK(result.status == 0);
  CHECK(result.err.empty());
  CHECK_THAT(read("~/.local/bin/tool"), has(path("~/tools/tool")) && has("*.db"));
  CHECK(must("tool a") == "tool a\nconfined\n");
  CHECK(must("tool again") == "tool inner\nconfined\n");
  CHECK(sbx({"wrap", "-p", "read-only", "tool"}).status == 0);
  CHECK_THAT(read("~/.local/bin/tool"), has(path("~/tools/tool")) && has("read-only"));
}

TEST_CASE_METHOD(WithTool, "no variable makes a wrapper skip its sandbox") {
  must("sbx wrap env; sbx wrap tool; sbx wrap sh");
  // Whatever a wrapped program sees inside, set again outside.
  CHECK(must("mapfile -t inner < <(env); /usr/bin/env \"${inner[@]}\" ~/.local/bin/tool a") ==
        "tool a\nconfined\n");
  CHECK(must("sh -c '~/.local/bin/sh -c \"cat .env || echo confined\"' 2>/dev/null") ==
        "confined\n");
  CHECK(must("sh -c 'tool a'") == "tool a\nconfined\n");
}

TEST_CASE_METHOD(WithTool, "wrap overwrites nothing of the user's, and knows PATH", "[portable]") {
  write("~/.local/bin/tool", "mine");
  CHECK(sbx({"wrap", "tool"}).status == 1);
  CHECK(read("~/.local/bin/tool") == "mine");
  CHECK(sbx({"wrap", "no-such-tool"}).status == 1);
  CHECK(sbx({"wrap", "-p", "no-such-policy", "tool", "-o", "out"}).status == 1);
  CHECK_FALSE(exists("out"));
  const Result elsewhere = sbx({"wrap", "tool", "-o", "bin/tool"});
  CHECK(elsewhere.status == 0);
  CHECK_THAT(elsewhere.err, has("PATH does not pick the wrapper"));
}

#include "e2e/common.h"

TEST_CASE_METHOD(World, "one trace gives a policy under which a failing build passes") {
  write("main.c", "int main(void) { return 0; }");
  write("Makefile", R"(all:
	-cat .env
	mkdir -p $(HOME)/.local/share/tool/objects
	cc -c main.c -o $(HOME)/.local/share/tool/objects/main.o
	cc $(HOME)/.local/share/tool/objects/main.o
)");
  write(".env", kSecret);
  folder(GENERATE("~/.local/share", "~/.local/share/tool/objects"));
  const Result traced = sbx({"trace", "--suggest", "more.toml", "--", "make"});
  CHECK(traced.status == 2);
  CHECK_THAT(traced.err, has("filesystem.deny \".env\" (builtin:block-secrets:") &&
                             has(path("~/.local/share/tool")));
  CHECK_THAT(read("more.toml"), has("~/.local/share/tool\"") && !has(".env"));
  flags = {"-p", "default", "-p", "more.toml"};
  CHECK(allows("make"));
  CHECK_FALSE(allows("cat .env"));
  CHECK_FALSE(allows("touch ~/.local/share/other"));
}

TEST_CASE_METHOD(World, "trace counts refusals of children and static programs, and no probes") {
  write("~/notes", kSecret);
  write("main.c",
        "#include <fcntl.h>\nint main(int n, char** a) { return open(a[1], O_RDONLY) < 0; }");
  must("cc -static main.c -o reader");
  const Result result = sbx({"trace", "--hide", "~", "-c", R"(
./reader ~/notes; (./reader ../home/notes)
./reader ~/absent; ./reader /absent
echo x > new.pem; cat new.pem
echo x > /tmp/mine; cat /tmp/mine
exit 3
)"});
  CHECK(result.status == 3);
  CHECK(result.out == "x\nx\n");
  CHECK_THAT(result.err, has(path("~/notes").string() + " (2 times)") &&
                             has("read = [\"~/notes\"]") && !has("absent") && !has("new.pem") &&
                             !has("mine"));
  CHECK(sbx({"trace", "cc", "main.c"}).err == "sbx: nothing was refused\n");
}

TEST_CASE_METHOD(World, "trace never suggests home, / or what a restriction refused") {
  write("lock", "");
  const Result result = sbx({"trace", "--deny-write", "lock", "--suggest", "more.toml", "-c",
                             "touch ~/new /new; echo > lock"});
  CHECK_THAT(result.err, has(path("~/new")) && has("filesystem.deny_write \"lock\"") &&
                             has("no grant is suggested"));
  CHECK_THAT(read("more.toml"), !has("write ="));
  write("mine.toml", "# mine");
  CHECK(sbx({"trace", "--suggest", "mine.toml", "true"}).status == 125);
  CHECK(read("mine.toml") == "# mine");
}

TEST_CASE_METHOD(World, "trace reports hosts, ports and sockets") {
  must(python("import socket; socket.socket(socket.AF_UNIX).bind('" + path("~/s").string() + "')"));
  const Result result = sbx({"trace", "--suggest", "more.toml", "-c", R"(
curl -s https://wanted.test/
curl -s http://127.0.0.1:5999/
curl -s --unix-socket ~/s http://localhost/
)"});
  CHECK_THAT(result.err, has("wanted.test:443") && has("localhost:5999") && has(path("~/s")));
  CHECK_THAT(read("more.toml"), has("allow = [\"wanted.test\"]") && has("connect = [5999]") &&
                                    has("sockets = [\"~/s\"]"));
  CHECK(sbx({"check", "-p", "more.toml"}).status == 0);
}

TEST_CASE_METHOD(World, "names stay text in a report and in a suggestion") {
  const std::string odd = "~/a\"]*{b,c}$X\\/file";
  write(odd, "open");
  write("~/\x1b[2Jb\nwrite = ['~']", "open");
  write("~/other", kSecret);
  const Result result =
      sbx({"trace", "--hide", "~", "--suggest", "more.toml", "--", "sh", "-c",
           "cat \"$@\" 2>/dev/null", "sh", path(odd), path("~/\x1b[2Jb\nwrite = ['~']")});
  CHECK_THAT(result.err, has("\\x1b[2Jb\\x0a") && !has("\x1b"));
  flags = {"-p", "more.toml", "--hide", "~"};
  CHECK(allows("cat '" + path(odd).string() + "'"));
  CHECK_FALSE(allows("cat ~/other"));
}

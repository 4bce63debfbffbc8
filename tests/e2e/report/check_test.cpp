#include "e2e/common.h"

TEST_CASE_METHOD(World, "check reports every error", "[portable]") {
  write(
      "p.toml",
      "[filesystem]\nwirte = []\ndeny = ['', '~bob']\nread = ['missing']\n[limits]\ntimeout = 'x'");
  const Result result = sbx({"check", "-p", "p.toml", "--json"});
  CHECK(result.status == 1);
  CHECK(from_json(*this, result.out, "it['ok'], sorted(e['line'] for e in it['errors'])") ==
        "False [2, 3, 3, 4, 6]");
}

TEST_CASE_METHOD(World, "check warns of what is doubtful, and --strict fails on it") {
  const auto [set_up, text, warning] = GENERATE(table<std::string, std::string, std::string>({
      {"", "filesystem.deny = ['*.nothing']", "matches nothing"},
      {"", "filesystem.read = ['no*']", "matches nothing"},
      {"touch a", "filesystem.deny = ['!a']", "cancels nothing"},
      {"mkdir -p d/e", "filesystem.deny = ['d']\nfilesystem.write = ['d/e']", "voided by"},
      {"touch a", "filesystem.write = ['a']", "single file"},
      {"mkdir ~/bin", "filesystem.write = ['~/bin']", "is on PATH"},
      {"", "filesystem.write = ['~']", "shell start-up file"},
      {"mkfifo ~/docker.sock", "network.sockets = ['~/docker.sock']", "outside the sandbox"},
      {"touch a; ln a ~/b", "filesystem.deny = ['a']", "hard link"},
      {"mkdir d; ln -s d a.db", "filesystem.deny = ['*.db']", "link to a folder"},
      {"git init -q .; touch a", "filesystem.deny = ['a']", "does not ignore"},
      {"git init -q .; mkdir d; touch d/a z; git add .", "filesystem.deny = ['d']", "git tracks"},
      {"git init -q .; mkdir d; touch d/{a,ab,b}; git add .; git update-index --index-version 4",
       "filesystem.deny = ['b']", "git tracks"},
      {"mkdir s", "filesystem.scratch = ['s']", "on macOS"},
      {"", "limits.memory = '1G'", "on macOS"},
  }));
  must(set_up);
  policy(text);
  environment["PATH"] += ":" + path("~/bin").string();
  const Result result = sbx({"check", flags[0], flags[1]});
  CHECK(result.status == 0);
  CHECK_THAT(result.err, has("p.toml:") && has("warning") && has(warning));
  CHECK(sbx({"check", "--strict", flags[0], flags[1]}).status == 1);
}

TEST_CASE_METHOD(World, "check has nothing to say of a sound policy", "[portable]") {
  must("git init -q .; mkdir -p sub/deep vendor; touch .env sub/deep/a.db keep.db vendor/b.db");
  write(".gitignore", "/.env\n");
  write("sub/.gitignore", "deep/\n");
  policy(
      "extends = ['default']\nfilesystem.deny = ['*.db', '!keep.db', '!vendor/', "
      "'./held']\nlinux.limits.memory = '1G'");
  const Result result = sbx({"check", "--strict", flags[0], flags[1]});
  CHECK(result.err.empty());
  CHECK(result.status == 0);
}

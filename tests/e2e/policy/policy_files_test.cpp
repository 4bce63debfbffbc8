#include "e2e/common.h"

using namespace std::string_literals;

TEST_CASE_METHOD(World, "a bad policy is refused with its position, its cause and a fix",
                 "[portable]") {
  const auto [text, place, cause] = GENERATE(table<std::string, std::string, std::string>({
      {"[filesytem]\n", ":1:2:", "did you mean 'filesystem'"},
      {"[filesystem]\ndenyWrite = ['a']", ":2:1:", "did you mean 'deny_write'"},
      {"[filesystem]\ndeny-write = ['a']", ":2:1:", "did you mean 'deny_write'"},
      {"[filesystem]\nDeny = ['a']", ":2:1:", "did you mean 'deny'"},
      {"[macos.filesystem]\ndenny = ['a']", ":2:1:", "did you mean 'deny'"},
      {"deny = ['a']", ":1:1:", "belongs under [filesystem]"},
      {"[filesystem]\nextends = ['default']", ":2:1:", "above the first table"},
      {"filesystem.read = [{ path = 'a', optinal = true }]", ":1:34:", "did you mean 'optional'"},
      {"\xFF\xFE[\0e\0n\0v\0]\0"s, ":1:1:", "UTF-16"},
      {"[\0e\0n\0v\0]\0"s, ":1:1:", "UTF-16"},
      {"description = 'caf\xE9'", ":1:19:", "not UTF-8"},
      {"filesystem.deny = [“.env”]", ":1:20:", "curly quotes"},
      {"{\"filesystem\": {}}", ":1:1:", "JSON"},
      {"filesystem.deny = [' .env']", ":1:20:", "space"},
      {"filesystem.deny = ['']", ":1:20:", "empty"},
      {"filesystem.deny = ['secrets\\key']", ":1:20:", "backslash"},
      {"filesystem.deny = [\"secrets\\token\"]", ":1:20:", "control character"},
      {"filesystem.deny = ['~bob/x']", ":1:20:", "your own home"},
      {"filesystem.deny = [\"a\\u0000b\"]", ":1:20:", "NUL"},
      {"filesystem.deny = ['a\0b']"s, ":1:22:", "NUL"},
      {"filesystem.deny = ['*.{pem,key']", ":1:20:", "never closed"},
      {"filesystem.deny = [1]", ":1:20:", "takes a string"},
      {"filesystem.write = ['!a']", ":1:21:", "exceptions"},
      {"[filesystem]\nhide = ['.']\nwrite = ['.']", ":3:10:", "also named by"},
      {"version = 2\nnew_key = 1", ":1:11:", "upgrade sbx"},
      {"extends = ['defalt']", ":1:12:", "did you mean 'default'"},
      {"extends = ['./p.toml']", ":1:12:", "cycle"},
      {"network.allow = ['https://ok.test/path']", ":1:18:", "write \"ok.test\""},
      {"[network]\nmode = 'none'\nallow = ['a.test']", ":2:8:", "would mean nothing"},
      {"[network]\nmode = 'host'\ndeny = ['a.test']", ":3:9:", "cannot be enforced"},
      {"network.connect = [70000]", ":1:20:", "65535"},
      {"limits.timeout = 'soon'", ":1:18:", "not a duration"},
      {"limits.memory = 0", ":1:17:", "too small"},
      {"run.nested = 'yes'", ":1:14:", "true or false"},
      {"[env]\n[env]", ":2:1:", "keep one"},
  }));
  policy(text);
  CHECK_THAT(refusal(*this), has("p.toml" + place) && has(cause) && has("fix: "));
}

TEST_CASE_METHOD(World, "an error shows its line with a caret", "[portable]") {
  write("p.toml", "[filesystem]\n  denny = ['a']\n");
  flags = {"-p", "p.toml"};
  CHECK(refusal(*this) ==
        "sbx: p.toml:2:3: error: unknown key 'denny'\n"
        "      denny = ['a']\n"
        "      ^\n"
        "  fix: did you mean 'deny'?\n");
}

TEST_CASE_METHOD(World, "a policy is read as meant, however it was saved", "[portable]") {
  write(".env", kSecret);
  write("file", "open");
  policy(GENERATE("\xEF\xBB\xBF[filesystem]\ndeny = ['.env']\n",
                  "[filesystem]\r\ndeny = [\r\n'.env',\r\n]\r\n", "[filesystem]\ndeny = \".env\"",
                  "description = \"\"\"a\\\n é\"\"\"\nfilesystem.deny = '.env'",
                  "filesystem = { deny = [{ path = '.env' }] } # “é”",
                  "[network]\nmode = 'Host'\n[filesystem]\ngit = 'Commit'\ndeny = ['.env']"));
  CHECK_FALSE(allows("cat .env"));
  CHECK(allows("cat file"));
}

TEST_CASE_METHOD(World, "sizes and times are read as meant") {
  const auto [setting, flag, seen] = GENERATE(table<std::string, std::string, std::string>({
      {"memory = '4 GB'", "-d", "3906250"},
      {"memory = '512m'", "-d", "524288"},
      {"memory = 1073741824", "-d", "1048576"},
      {"cpu = '1.5h'", "-t", "5400"},
      {"cpu = 90", "-t", "90"},
  }));
  policy("[limits]\n" + setting);
  CHECK(output(*this, "ulimit " + flag) == seen + "\n");
}

TEST_CASE_METHOD(World, "input over a limit is refused", "[portable]") {
  std::string cause;
  SECTION("size") { policy(repeated("# padding\n", 110000)), cause = "1 MiB"; }
  SECTION("an endless file") { flags = {"-p", "/dev/zero"}, cause = "1 MiB"; }
  SECTION("arrays") { policy("a = " + repeated("[", 100000)), cause = "64 deep"; }
  SECTION("dotted keys") { policy(repeated("a.", 200000) + "a = 1"), cause = "64 deep"; }
  SECTION("a header") { policy("[" + repeated("a.", 200000) + "a]"), cause = "64 deep"; }
  SECTION("entries") {
    policy("filesystem.deny = [" + repeated("'a',", 10001) + "]"), cause = "10,000";
  }
  SECTION("braces") {
    policy("filesystem.deny = ['" + repeated("{a,b}", 40) + "']"), cause = "1,000";
  }
  SECTION("extends") {
    for (int i = 0; i < 20; ++i)
      write(std::to_string(i) + ".toml", "extends = '" + std::to_string(i + 1) + ".toml'");
    write("20.toml", "");
    flags = {"-p", "4.toml"};
    CHECK(allows("true"));
    flags = {"-p", "3.toml"};
    cause = "16 deep";
  }
  SECTION("restricted paths") {
    must("seq -f %g.pem 50001 | xargs touch");
    cause = "50,000";
  }
  CHECK_THAT(refusal(*this), has(cause));
}

TEST_CASE_METHOD(World, "hostile patterns do not take exponential time", "[portable]") {
  write(repeated("a/", 40) + repeated("a", 200), "open");
  policy("filesystem.deny = ['" + repeated("*a", 60) + "*b*', '" + repeated("**/a/", 30) + "b']");
  CHECK(allows("cat " + repeated("a/", 40) + "a*"));
}

TEST_CASE_METHOD(World, "policies are found by path, by name and on a pipe, but never unasked",
                 "[portable]") {
  write("key", kSecret);
  write("sbx.toml", "filesystem.deny = ['key']");
  CHECK(allows("cat key"));
  flags = {"-p", "missing.toml"};
  CHECK_THAT(refusal(*this), has("missing.toml") && has("No such file"));
  flags = {"-p", "."};
  CHECK_THAT(refusal(*this), has("no policy named"));

  write("~/.config/sbx/policies/mine.toml", "filesystem.deny = ['key']");
  flags = {"-p", "mine"};
  CHECK_FALSE(allows("cat key"));
  write("~/xdg/sbx/policies/mine.toml", "");
  environment["XDG_CONFIG_HOME"] = path("~/xdg");
  CHECK(allows("cat key"));
  CHECK(shell("sbx run -p <(cat sbx.toml) -c 'echo ran; cat key'").out == "ran\n");
  CHECK(shell("sbx run -p <(echo) -c 'echo ran; cat key'").out == "ran\n" + kSecret);
}

TEST_CASE_METHOD(World, "only this system's tables apply") {
  write("a", kSecret);
  write("b", "open");
  policy(
      "linux.filesystem.deny = ['a']\n[macos.filesystem]\ndeny = ['b']\nread = ['/opt/missing']");
  CHECK_FALSE(allows("cat a"));
  CHECK(allows("cat b"));
}

TEST_CASE_METHOD(World, "a rule that Linux cannot place is refused") {
  policy(GENERATE("filesystem.deny = ['/proc/cpuinfo']", "filesystem.hide = ['/dev']",
                  "filesystem.deny = ['/sys/*/x']"));
  CHECK_THAT(refusal(*this), has("p.toml:1:"));
}

TEST_CASE_METHOD(World, "every built-in policy passes the checks of a file", "[portable]") {
  size_t count = 0;
  for (const auto& file : std::filesystem::directory_iterator(source_file("policies"))) {
    if (file.path().extension() != ".toml") continue;
    for (const char* target : {"linux", "macos"}) {
      const Result result =
          sbx({"check", "--target", target, "-p", file.path(), "-p", file.path().stem()});
      INFO(result.err);
      CHECK(result.status == 0);
    }
    ++count;
  }
  CHECK(from_json(*this, sbx({"list", "--json"}).out, "len(it)") == std::to_string(count));
}

#include "base/text.h"
#include "git/settings.h"
#include "policy/path_syntax.h"
#include "policy/quantity.h"
#include "support/catch.h"

using namespace sbx;

TEST_CASE("sizes and times") {
  CHECK(parse_size("4 GB") == 4'000'000'000);
  CHECK(parse_size("4GiB") == 4ULL << 30);
  CHECK(parse_size("1.5k") == 1536);
  CHECK(parse_duration("1h 30m") == 5'400'000);
  CHECK(parse_duration("0.5") == 500);
  CHECK(parse_duration("10 Minutes") == 600'000);
  for (const char* bad :
       {"", "-1", "0", "1,5g", "1.2.3", "g", "4 parsecs", "1e3", "1m30", "99999999999t"}) {
    INFO(bad);
    CHECK_THROWS_AS(parse_size(bad), Error);
    CHECK_THROWS_AS(parse_duration(bad), Error);
  }
}

TEST_CASE("variables expand to text") {
  const auto expand = [](const char* text) {
    return expand_variables(text, [](const std::string& name) {
      return name == "~" ? "/home/me" : (name == "SET" ? "a*" : "");
    });
  };
  CHECK(expand("~/$SET/*").pattern == "/home/me/a\\*/*");
  CHECK(expand("${NO:-${NOR:-~/[x]}}/{a,b}").pattern == "/home/me/\\[x\\]/{a,b}");
  CHECK(expand("${SET:-$NO}").unset.empty());
  CHECK(expand("${NO:-$NOR}").unset == "NOR");
  CHECK(expand("${NO:-}/etc").unset == "NO");
  CHECK(expand("a~/\\$SET").pattern == "a~/\\$SET");
  for (const char* bad : {"$", "${SET", "$1", "${SET:=x}", "~bob"})
    CHECK_THROWS_AS(expand(bad), Error);
}

TEST_CASE("one name is any-depth, and a path is anchored") {
  for (const char* text : {".env", "*.pem", "secrets/", "**/a/b", "{a,b}"})
    CHECK(is_any_depth(text));
  for (const char* text : {"./a", "data/**", "~", ".", "..", "./", "$VAR", "/a", "/"})
    CHECK_FALSE(is_any_depth(text));
}

TEST_CASE("untrusted text stays text") {
  CHECK(printable("é\x1b[0m\xc2\x9b\xff") == "é\\x1b[0m\\xc2\\x9b\\xff");
  CHECK(string_literal("\"\\\n\x7f") == R"("\"\\\u000a\u007f")");
  CHECK(shell_word("it's") == R"('it'\''s')");
  CHECK(shell_word("a\n'") == R"($'a\x0a\'')");
}

TEST_CASE("the last line of a .gitignore that matches decides") {
  GitIgnore rules("*.db\n!keep.db\n/top\nbuild/\n# note\n",
                  [](const std::string&) { return std::string(); });
  CHECK(rules.ignores("a/b.db", FileKind::kFile));
  CHECK_FALSE(rules.ignores("a/keep.db", FileKind::kFile));
  CHECK(rules.ignores("top", FileKind::kFile));
  CHECK_FALSE(rules.ignores("a/top", FileKind::kFile));
  CHECK(rules.ignores("a/build", FileKind::kFolder));
  CHECK_FALSE(rules.ignores("a/build", FileKind::kFile));
}

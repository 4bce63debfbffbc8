#include "e2e/common.h"

TEST_CASE_METHOD(World, "each flag sets its key, and a wrapper keeps it") {
  const auto [flag, lines] = GENERATE(table<std::string, std::string>({
      {"--listen 5173 --listen 5174", "[network]\nlisten = [\"5173\", \"5174\"]"},
      {"--connect 5432", "[network]\nconnect = [\"5432\"]"},
      {"--socket 'a$b'",
       "[network]\n"
       R"(sockets = ["a\\$b"])"},
      {"--scratch 'a$b'",
       "[filesystem]\n"
       R"(scratch = ["a\\$b"])"},
      {"--overlay 'a$b' --keep-overlays", R"(overlay = ["a\\$b"])"
                                          "\nkeep_overlays = true"},
      {"--git read-only", "[filesystem]\ngit = \"read-only\""},
      {"--watch none", "[filesystem]\nwatch = \"none\""},
      {"--nested --forward-signals", "[run]\nnested = true\nforward_signals = true"},
      {"--credential EMAIL=a.test,b.test:8443 --credential EMAIL=c.test",
       "[credentials.EMAIL]\n"
       R"(hosts = ["a.test", "b.test:8443", "c.test"])"},
  }));
  folder("a$b");
  must("sbx check " + flag + "; sbx wrap true -o ../wrapper " + flag + "; sbx check -p ../wrapper");
  CHECK_THAT(read("../wrapper"), has(lines));
}

TEST_CASE_METHOD(World, "the new flags act on a real run") {
  write("cache/old", "old");
  must("git init -q");
  flags = {"--scratch", "cache", "--git", "read-only"};
  CHECK(output(*this, "ls cache; touch cache/new made; touch .git/x 2>/dev/null || echo held") ==
        "held\n");
  CHECK(exists("made"));
  CHECK_FALSE(exists("cache/new"));
}

TEST_CASE_METHOD(World, "a flag's bad value is refused, and a key in it is not shown",
                 "[portable]") {
  const auto [words, cause] = GENERATE(table<Words, std::string>({
      {{"--listen", "http"}, "65535"},
      {{"--git", "push"}, "read-only"},
      {{"--watch", "all", "--watch", "none"}, "twice"},
      {{"--nested=false"}, "nested"},
      {{"--credential", "KEY"}, "NAME=HOST"},
      {{"--credential", "KEY=" + kSecret}, "never the value"},
  }));
  flags = words;
  CHECK_THAT(refusal(*this), has(cause) && !has(kSecret));
}

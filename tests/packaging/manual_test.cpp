#include "packaging/interface.h"
#include "support/catch.h"

TEST_CASE("sbx(1) has a section for every command, and an entry for every flag") {
  const std::string page = source_text("man/sbx.1.scd");
  CHECK(matches(page, "\n## ([a-z]+)") == commands());
  for (const std::string& command : commands()) {
    for (const std::string& flag : flags_of(command)) {
      CAPTURE(command, flag);
      CHECK(page.find("*" + flag + "*") != std::string::npos);
    }
  }
}

TEST_CASE("sbx-policy(5) names every table and key") {
  const std::string page = source_text("man/sbx-policy.5.scd");
  Names named = matches(page, R"(\*(\w+)\*)");
  named.merge(matches(page, R"(\n# \[(\w+)\])"));
  for (const std::string& key : policy_keys()) {
    CAPTURE(key);
    CHECK(named.contains(key.substr(key.rfind('.') + 1)));
  }
}

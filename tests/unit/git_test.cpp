// git's formats, read by sbx and by git itself.

#include <random>

#include "base/text.h"
#include "git/config_text.h"
#include "git/harmless.h"
#include "git/refs.h"
#include "git/settings.h"
#include "support/catch.h"
#include "support/world.h"

using namespace sbx;

namespace {

std::string random_text(std::mt19937& random, const Words& pieces, size_t most) {
  std::string text;
  for (size_t count = 1 + random() % most; count > 0; --count) {
    text += pieces[random() % pieces.size()];
  }
  return text;
}

std::string big_endian_bytes(size_t value, size_t size) {
  std::string bytes(size, '\0');
  for (; size-- > 0; value >>= 8) bytes[size] = static_cast<char>(value & 0xFFU);
  return bytes;
}

/// A reftable of one block, with one record: 1 is an id, and 3 another ref's name.
std::string reftable_with(const std::string& name, int type, const std::string& value) {
  const std::string record = std::string{'\0', static_cast<char>(name.size() << 3 | type)} + name +
                             '\0' + value + big_endian_bytes(28, 3) + big_endian_bytes(1, 2);
  return "REFT\1" + std::string(19, '\0') + "r" + big_endian_bytes(28 + record.size(), 3) + record;
}

}  // namespace

TEST_CASE_METHOD(World, "a config file reads as it does to git", "[portable]") {
  const Words sections{"[a]", "[A.B]", "[a \"B.c\"]", "[a\t\"x\\\"]\"]", "[a-1] ", "; [b]\n[a]"};
  const Words values{"v",    " ",   "\" ; \"", "\\\n", "\\\r\n", "\\\\",
                     "\\\"", "\\t", "=",       "[x]",  "\"\""};
  const Words ends{"\n", "\r\n", " # k = \\\n", ";\n"};
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::string text = "\xEF\xBB\xBF";
  for (int line = 0; line < 500; ++line) {
    text += random_text(random, sections, 2) + random_text(random, {"k=", "\n\tKey-2 = "}, 1) +
            random_text(random, values, 5) + random_text(random, ends, 1);
  }
  write("config", text);
  std::string listed;
  for (const GitSetting& setting : parse_git_config(text)) {
    listed += setting.key + "=" + setting.value + "\n";
  }
  CHECK(listed == must("git config -f config --list"));
}

TEST_CASE_METHOD(World, "a changed config reads to git as it was meant", "[portable]") {
  const Words lines{"[a]\n", "[a \"x\"]\r\n",    "[b] k = 1\n", "\tk = 2 # two\n",
                    "j\n",   "k = \"3\\\n4\"\n", "; note\n"};
  const Words keys{"a.k", "a.j", "b.k", "a.x.k", "a.x\"\\.y.k"};
  const Words pieces{"v", " ", "\t", "\n", "\"", "\\", "#", ";", "[c]"};
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (int trial = 0; trial < 40; ++trial) {
    const std::string text = "[a]\n" + random_text(random, lines, 8) +
                             random_text(random, {"", "z = 1", "z = 1\\\n"}, 1);
    const GitValues changes{
        {random_text(random, keys, 1), {}},
        {random_text(random, keys, 1), {random_text(random, pieces, 4), "second"}}};
    GitValues wanted = values_of(parse_git_config(text));
    for (const auto& [key, values] : changes) wanted[key] = values;
    std::erase_if(wanted, [](const auto& entry) { return entry.second.empty(); });

    write("config", with_changes(text, changes));
    std::vector<GitSetting> seen;
    for (const std::string& entry : split(must("git config -f config --list -z"), {"\0", 1})) {
      const size_t end = entry.find('\n');
      seen.push_back({.key = entry.substr(0, end),
                      .value = end == std::string::npos ? "true" : entry.substr(end + 1)});
    }
    INFO(text << "\nbecame\n" << read("config"));
    CHECK(values_of(seen) == wanted);
  }
}

TEST_CASE("a config with no secret keeps its text", "[portable]") {
  const std::string text = R"([remote "a"] # mine
  url = ssh://git@example.test:22/a
  pushurl = https://example.test:8443/a@b
[core]
  askPass = ask
[credential]
  helper = "!f() { echo \"password=$TOKEN\"; }; f"
)";
  CHECK(without_git_secrets(text) == text);
  CHECK(without_git_secrets("[a]\nurl = https://example.test/a?access_token=1\nsmtpPass = 2") ==
        "[a]\n\turl = https://example.test/a\n");
}

TEST_CASE("a setting that sbx does not know is not inert", "[portable]") {
  CHECK(is_inert({.key = "remote.a.url", .value = "https://[::1]/a"}));
  CHECK_FALSE(is_inert({.key = "remote.a.url", .value = "ext::sh -c x"}));
  CHECK_FALSE(is_inert({.key = "submodule.a.update", .value = "!x"}));
  CHECK_FALSE(is_inert({.key = "core.notyetinvented", .value = "true"}));
}

TEST_CASE_METHOD(World, "ignore rules match what they match to git", "[portable]") {
  const Words files{"a/a/x.k", "a/b/y", "a/x.k", "b/a/b/x.k", "b/y", "x.k", "y"};
  const Words names{"a", "b", "*", "**", "*.k", "[x-y]", "?", "y"};
  for (const std::string& file : files) write(file, "");
  must("git init -q .");
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  const auto random_rules = [&] {
    std::string rules;
    for (int line = 0; line < 3; ++line) {
      rules += random_text(random, {"", "", "!", "/", "!/"}, 1) + random_text(random, names, 1);
      while (random() % 2 == 0) rules += "/" + random_text(random, names, 1);
      rules += random_text(random, {"\n", "\n", "/\n", " \r\n"}, 1);
    }
    return rules;
  };
  for (int trial = 0; trial < 60; ++trial) {
    write(".gitignore", random_rules());
    write("a/.gitignore", random_rules());
    GitIgnore rules("", [&](const std::string& file) { return read(file); });
    std::string kept;
    for (const std::string& file : files)
      kept += rules.ignores(file, FileKind::kFile) ? "" : file + "\n";
    INFO(read(".gitignore") << "in a:\n" << read("a/.gitignore"));
    CHECK(kept == must("git ls-files -o --exclude-standard -- ':!*.gitignore'"));
  }
}

TEST_CASE_METHOD(World, "the newest reftable that has a ref decides", "[portable]") {
  write(".git/HEAD", "ref: refs/heads/.invalid\n");
  write(".git/reftable/tables.list", "1.ref\n2.ref\n3.ref\n");
  write(".git/reftable/1.ref", reftable_with("refs/heads/a", 1, std::string(20, 'o')));
  write(".git/reftable/2.ref", reftable_with("HEAD", 3, "\14refs/heads/a"));
  write(".git/reftable/3.ref", reftable_with("refs/heads/a", 1, std::string(20, 'n')));
  Resolver disk;
  const Environment variables;
  GitReader reader(disk, variables, "");
  const auto repository = repository_at(reader, disk.resolve(project).path);
  REQUIRE(repository);
  CHECK(resolve_git_ref(reader, *repository, "HEAD", [](const RealPath&) { return true; }) ==
        std::string(20, 'n'));
}

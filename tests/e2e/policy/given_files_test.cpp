// The option `files`, and the add-on `gpg`, which rests on it.

#include "e2e/common.h"

namespace {

struct Given : World {
  void give(const std::string& files, const std::string& more = "") {
    policy("extends = ['default']\n[filesystem]\nhide = ['~']\n" + more +
           "\n[[filesystem.write]]\npath = '~/.local/state/sbx/tool'\ncreate = true\nenv = 'TOOL'\n"
           "files = [" +
           files + "]");
  }

  [[nodiscard]] std::string settings(const std::string& expression) const {
    return from_json(*this, output(*this, "cat $TOOL/s.json"), expression);
  }
};

struct Signer : World {
  Signer() {
    must(R"(mkdir -m 700 ~/.gnupg
gpg -q --batch --passphrase '' --quick-gen-key "test <$EMAIL>" ed25519
gpg -q --check-trustdb
git init -q; git config commit.gpgSign true)");
  }
  ~Signer() { static_cast<void>(shell("gpgconf --kill gpg-agent")); }
};

}  // namespace

TEST_CASE_METHOD(Given, "a link shows its target read-only, and what that links to") {
  write("~/dotfiles/skill/a.md", "linked\n");
  write("~/dotfiles/other", kSecret);
  write("~/.tool/skills/b.md", "plain\n");
  link("~/.tool/skills/a", "~/dotfiles/skill");
  link("~/.tool/skills/home", "~/");
  give("{ name = './', link = '~/.tool/{skills,absent}' }");
  CHECK(output(*this, "cat $TOOL/skills/a/a.md $TOOL/skills/b.md; ls $TOOL") ==
        "linked\nplain\nskills\n");
  CHECK_FALSE(allows("echo x > $TOOL/skills/b.md"));
  CHECK_FALSE(allows("cat ~/dotfiles/other"));

  CHECK(allows("rm $TOOL/skills; mkdir $TOOL/skills; echo mine > $TOOL/skills/b.md"));
  const Result next = inside("cat $TOOL/skills/b.md $TOOL/skills.replaced-*/b.md");
  CHECK(next.out == "plain\nmine\n");
  CHECK_THAT(next.err, has("skills.replaced-"));
}

TEST_CASE_METHOD(Given, "settings follow the user's file, and keep what the tool has added") {
  give(
      "{ name = 's.json', copy = '~/s.json', format = 'json', keep_keys = ['*'], writable = true "
      "}");
  write("~/s.json",
        "\xEF\xBB\xBF{\r\n// mine\r\n\"deny\": [\"a  b\", \"npm:@x\"], \"gone\": 1, \"n\": 1,}");
  CHECK(settings("it") == "{'deny': ['a  b', 'npm:@x'], 'gone': 1, 'n': 1}");
  CHECK(allows(
      R"(echo '{"deny": ["a  b", "own"], "gone": 1, "n": 2, "theme": "x"}' > $TOOL/s.json)"));
  write("~/s.json", R"({"deny": ["c"], "n": 1})");
  CHECK(settings("sorted(it.items())") == "[('deny', ['c', 'own']), ('n', 1), ('theme', 'x')]");

  write("~/s.json", "{ broken " + kSecret);
  CHECK_THAT(inside("true").err, has("does not apply inside") && !has(kSecret));
  write("~/s.json", R"({"n": 1})");
  CHECK(allows("echo junk > $TOOL/s.json"));
  CHECK(settings("it") == "{'n': 1}");
  CHECK(output(*this, "cat $TOOL/s.json.replaced-*") == "junk\n");
}

TEST_CASE_METHOD(Given, "a copy has no secret, and says once what it lacks") {
  give("{ name = 's.json', copy = '~/s.json', format = 'json', keep_keys = ['*', '!off'] }");
  write("~/s.json", must("sed s/SECRET/" + kSecret + R"sh(/g <<'END'
{"env": {"MY_TOKEN": "SECRET", "MAX_TOKENS": "9", "REF_TOKEN": "${REF}"}, "off": 1, "env_key": "A_KEY",
 "headers": {"Authorization": "Bearer SECRET"}, "url": "https://a.test/?api_key=SECRET",
 "args": ["-y", "--api-key", "SECRET", "--token=SECRET", "Authorization: Bearer SECRET"],
 "deny": ["Bash(gh auth:*)", "Bash(vault token:*)"]}
END)sh"));
  const Result first = inside("cat $TOOL/s.json; grep -r . $TOOL");
  CHECK_THAT(first.out + first.err, !has(kSecret));
  CHECK_THAT(first.out, has("MAX_TOKENS") && has("${REF}") && has("A_KEY") && has("gh auth:*") &&
                            has("vault token:*"));
  CHECK_THAT(first.err, has("args, env.MY_TOKEN, headers.Authorization, off, url"));
  CHECK(inside("true").err.empty());
  CHECK_THAT(must("sbx explain -p ../p.toml"), has("env.MY_TOKEN"));
  for (const char* change : {"echo {} >", "rm", "chmod 777"})
    CHECK_FALSE(allows(change + std::string(" $TOOL/s.json")));
}

TEST_CASE_METHOD(Given, "TOML keeps its types, and texts are joined") {
  give(
      "{ name = 'c.toml', copy = '~/c.toml', format = 'toml', keep_keys = ['*'] },"
      "{ name = 'd/N.md', copy = '~/N.md' }, { name = 'd/N.md', text = 'hint' }");
  write("~/c.toml",
        "a = 'x\\y'\nb = 0.5\nc = [1, true]\n[t.\"u v\"]\nd = '''\n1\n2'''\n[[e]]\nf = 1\n");
  write("~/N.md", "mine");
  CHECK(output(*this, python("import os, tomllib; print(tomllib.load(open(os.environ['TOOL'] + "
                             "'/c.toml', 'rb')))")) ==
        R"({'a': 'x\\y', 'b': 0.5, 'c': [1, True], 'e': [{'f': 1}], 't': {'u v': {'d': '1\n2'}}})"
        "\n");
  CHECK(output(*this, "cat $TOOL/d/N.md") == "mine\n\nhint");
  CHECK_FALSE(allows("mv $TOOL/d $TOOL/e"));
}

TEST_CASE_METHOD(Given, "settings given as text yield to the user's") {
  give(
      "{ name = 'c.toml', text = 'a = 1', format = 'toml' },"
      "{ name = 'c.toml', copy = '~/c.toml', format = 'toml', keep_keys = ['*'] }");
  CHECK_THAT(output(*this, "cat $TOOL/c.toml"), has("a = 1"));
  write("~/c.toml", "a = 2\n");
  CHECK_THAT(output(*this, "cat $TOOL/c.toml"), has("a = 2") && !has("a = 1"));
}

TEST_CASE_METHOD(Given, "files copies nothing that is denied, and follows no link of a command's") {
  write("~/private", kSecret);
  write("~/twin", "twin");
  SECTION("a deny") {
    give("{ name = 'a', copy = '~/private' }, { name = 'b', copy = '~/twin' }",
         "deny = ['~/private']");
    const Result result = inside("cat $TOOL/a $TOOL/b");
    CHECK(result.out == "twin\n\n");
    CHECK_THAT(result.err, has("is denied by"));
  }
  SECTION("a link in the project") {
    link("source", "~/private");
    give("{ name = 'a', copy = './source' }, { name = 'b', link = './source' }");
    CHECK_FALSE(allows("cat $TOOL/a || cat $TOOL/b || cat ~/private"));
  }
  SECTION("a link in the folder") {
    give("{ name = 'd/a', text = 'new', writable = true }");
    const std::string planted =
        GENERATE("ln -sf ~/private $TOOL/d/a", "rm -r $TOOL/d; ln -s ~ $TOOL/d",
                 "ln -sf ~/private $TOOL/d/.sbx-a");
    CHECK(allows(planted));
    CHECK_THAT(refusal(*this), has("sbx/tool/d") && has("remove it") && !has(kSecret));
    CHECK_FALSE(exists("~/a"));
  }
  CHECK(read("~/private") == kSecret);
}

TEST_CASE_METHOD(Given, "a mistake in files is an error") {
  const auto [files, cause] = GENERATE(table<std::string, std::string>(
      {{"{ name = '../a', text = 'x' }", "inside the folder"},
       {"{ name = 'a' }", "one of link, copy, seed and text"},
       {"{ name = 'a', copy = '~/a', format = 'json' }", "go together"},
       {"{ name = 'a', text = 'x', format = 'json' }", "not JSON"},
       {"{ name = 'a', link = '~/a', adopt = '~/b' }", "writable folder"}}));
  give(files);
  CHECK_THAT(refusal(*this), has(cause));
  policy(
      "filesystem.write = [{ path = 'out', create = true, files = { name = 'a', text = 'x' } }]");
  CHECK_THAT(refusal(*this), has("sbx's store"));
}

TEST_CASE("gpg signs a commit, and gives no private key away", "[toolchain]") {
  SKIP_UNLESS(installed("gpg") && installed("gpg-agent"), "gpg is not installed");
  Signer world;
  const std::string commit = "git commit -q --allow-empty -m signed";
  CHECK_FALSE(world.allows(commit));
  CHECK_THAT(world.sbx({"trace", "-c", commit}).err, has("-p gpg"));

  world.flags = {"-p", "gpg"};
  CHECK(output(world, commit + "; git log --format=%G?") == "G\n");
  CHECK(world.must("git log --format=%G?") == "G\n");
  CHECK_FALSE(world.must("gpg --export-secret-keys").empty());
  CHECK(
      world
          .inside("gpg --batch --export-secret-keys; gpg --homedir ~/.gnupg --export-secret-keys\n"
                  "cat ~/.gnupg/private-keys-v1.d/*; echo ran")
          .out == "ran\n");
}

TEST_CASE_METHOD(World, "trace names the add-on for a commit that is signed with ssh",
                 "[toolchain]") {
  SKIP_UNLESS(installed("ssh-keygen"), "ssh-keygen is not installed");
  must(R"(mkdir ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id
git init -q; git config gpg.format ssh; git config user.signingKey ~/.ssh/id.pub)");
  CHECK_THAT(must("ssh-agent sh -c 'ssh-add -q ~/.ssh/id; sbx trace -- git commit -S --allow-empty "
                  "-m a 2>&1; true'"),
             has("-p ssh"));
}

// `sbx trust`, and runs under a project's own policy.

#include "e2e/store/stored.h"

namespace {

struct Trusting : World {
  Trusting() {
    write("sbx.toml", "extends = ['./conf/base.toml']\nenv.set = { WHO = 'project' }\n");
    write("conf/base.toml", "extends = ['default']\nfilesystem.deny = ['./private']\n");
    write("private", kSecret);
    folder("sub/deep");
  }
};

}  // namespace

TEST_CASE_METHOD(Trusting,
                 "a trusted policy takes the place of default, from any folder below it") {
  const Result before = inside("echo $WHO");
  CHECK(before.out == "\n");
  CHECK(before.err.empty());
  const Result trusted = sbx({"trust"});
  REQUIRE(trusted.status == 0);
  CHECK_THAT(trusted.out, has("./private") && has("conf/base.toml") && has("Trusted"));

  cwd = path("sub/deep");
  CHECK(output(*this, "echo $WHO; pwd; touch ../../made") == "project\n" + cwd.string() + "\n");
  CHECK_FALSE(allows("cat ../../private"));
  CHECK(sbx({"explain", "../../private"}).out.find("base.toml") != std::string::npos);
  flags = {"-p", "node"};
  CHECK(output(*this, "echo $WHO $npm_config_update_notifier") == "project false\n");
  flags = {"-p", "default"};
  CHECK(output(*this, "echo $WHO") == "\n");

  flags = {};
  write("../project-2/file", "");
  cwd = path("../project-2");
  CHECK(output(*this, "echo $WHO") == "\n");
}

TEST_CASE_METHOD(Trusting,
                 "the nearest trusted policy counts, and one that is not is passed over") {
  write("sub/sbx.toml", "extends = ['default']\nenv.set = { WHO = 'sub' }\n");
  must("sbx trust");
  cwd = path("sub/deep");
  CHECK(output(*this, "echo $WHO") == "project\n");
  CHECK_THAT(must("script -qec 'sbx run -- true' /dev/null"),
             has("sub/sbx.toml") && has("sbx trust"));
  must("sbx trust");
  CHECK(output(*this, "echo $WHO") == "sub\n");
  CHECK(must("script -qec 'sbx run -- true' /dev/null").empty());
  CHECK(must("sbx trust --list | wc -l") == "2\n");
  must("sbx trust --revoke");
  CHECK(output(*this, "echo $WHO") == "project\n");
  CHECK(sbx({"trust", "--revoke", "../sbx.toml"}).status == 1);
}

TEST_CASE_METHOD(Trusting, "a run is refused once a trusted file has changed") {
  must("sbx trust");
  const std::string change = GENERATE(
      "echo '# a comment' >> sbx.toml", "echo >> conf/base.toml", "echo 'not toml' > sbx.toml",
      "mkdir other; mv conf/base.toml other; ln -s ../other/base.toml conf/base.toml");
  must(change);
  CHECK_THAT(refusal(*this),
             has("has changed since it was trusted") && has("sbx explain -p") && has("sbx trust"));
  CHECK_THAT(sbx({"trust", "--list"}).out, has("changed"));
  CHECK(sbx({"check"}).status == 1);
  const bool is_valid = change.find("not toml") == std::string::npos;
  CHECK((sbx({"trust"}).status == 0) == is_valid);
  CHECK((inside("true").status == 0) == is_valid);
}

TEST_CASE_METHOD(Trusting, "a trusted policy that is gone does not give way to default") {
  must("sbx trust; rm sbx.toml");
  CHECK_THAT(refusal(*this), has("is gone") && has("--revoke"));
  must("sbx trust --revoke");
  CHECK(allows("true"));
}

TEST_CASE_METHOD(Trusting, "trust in a project that has moved is revoked by its old folder") {
  must("sbx trust; cd ..; mv project moved; sbx trust --revoke project; mv moved project");
  CHECK(must("sbx trust --list").empty());
}

TEST_CASE_METHOD(Trusting, "a trusted policy is write-protected in every run that can reach it") {
  must("sbx trust");
  flags = {"-p", "/dev/null", "--write", root};
  cwd = home;
  CHECK(allows("touch ../project/conf/other"));
  for (const char* action : {"echo >> ../project/sbx.toml", "rm ../project/conf/base.toml",
                             "mv ../project/conf ../project/c", "mv ../project ../p"}) {
    CHECK_FALSE(allows(action));
  }
}

TEST_CASE_METHOD(Trusting, "a command cannot get a policy trusted, or a trusted one forgotten") {
  const bool has_records = GENERATE(false, true);
  write("../other/sbx.toml", "extends = ['default']\n");
  if (has_records) must("sbx trust ../other/sbx.toml");
  const std::string before = sbx({"trust", "--list"}).out;
  flags = {"--write", "~", "--nested"};
  if (GENERATE(false, true)) environment["XDG_CONFIG_HOME"] = path("~/moved-settings");
  REQUIRE(allows("XDG_CONFIG_HOME=~/forged sbx trust"));
  for (const char* action :
       {"unset XDG_CONFIG_HOME; sbx trust", "cp -r ~/forged/sbx ~/.config/", "mv ~/.config ~/old",
        "rm -r ~/.config/sbx", "ln -sfT ~/forged/sbx ~/.config/sbx"}) {
    CHECK_FALSE(allows(action));
  }
  environment.erase("XDG_CONFIG_HOME");
  CHECK(sbx({"trust", "--list"}).out == before);
}

TEST_CASE_METHOD(Trusting, "trust records that cannot be read stop a run") {
  must("sbx trust");
  const auto [text, message] = GENERATE(table<std::string, std::string>(
      {{"{", "damaged"}, {R"({"version": 1})", "damaged"}, {R"({"version": 2})", "newer sbx"}}));
  write("~/.config/sbx/trusted.json", text);
  CHECK_THAT(refusal(*this), has(message) && has("trusted.json"));
  CHECK_THAT(sbx({"trust"}).err, has(message));
  CHECK(read("~/.config/sbx/trusted.json") == text);
}

TEST_CASE_METHOD(Trusting, "a closed settings folder does not make a run forget its policy") {
  SKIP_UNLESS(!is_root(), "needs an ordinary user");
  must("sbx trust; chmod 0 ~/.config");
  CHECK_THAT(refusal(*this), has(".config") && has("chmod"));
}

TEST_CASE_METHOD(World, "trust takes only a valid sbx.toml") {
  CHECK_THAT(sbx({"trust"}).err, has("sbx init"));
  write("mine.toml", "");
  CHECK_THAT(sbx({"trust", "mine.toml"}).err, has("sbx.toml") && has("--policy"));
  write("sbx.toml", "filesystem.write = ['./missing']");
  CHECK(sbx({"trust"}).status == 1);
  CHECK_FALSE(exists("~/.config"));
}

TEST_CASE_METHOD(Trusting, "a trusted policy keeps its project, however a run comes to it") {
  write("twin", "open");
  must("sbx trust");
  SECTION("extended by a suggestion") {
    cwd = path("sub");
    folder("~/out");
    CHECK(sbx({"trace", "--suggest", "more.toml", "-c", "touch ~/out/file"}).status == 1);
    flags = {"-p", "more.toml"};
    CHECK(allows("touch ~/out/file"));
  }
  SECTION("by --project") {
    cwd = path("~/");
    flags = {"--project", project};
  }
  CHECK(allows("cat " + path("twin").string()));
  CHECK_FALSE(allows("cat " + path("private").string()));
}

TEST_CASE_METHOD(Trusting, "a trusted policy is protected from a run with other settings") {
  must("sbx trust");
  environment["XDG_CONFIG_HOME"] = path("~/other");
  CHECK(allows("echo >> twin"));
  CHECK_FALSE(allows("echo >> sbx.toml"));
}

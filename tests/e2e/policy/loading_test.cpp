#include "e2e/common.h"

TEST_CASE_METHOD(World, "what a policy could not mean is refused as it is read", "[portable]") {
  const auto [text, cause] = GENERATE(table<std::string, std::string>({
      {"filesystem.deny = ['k[9-0]']", "backwards"},
      {"filesystem.deny = ['k[a-Z0-9]']", "backwards"},
      {"filesystem.deny = ['k[a[:digit:]]']", "named classes"},
      {"filesystem.deny = ['k[![=a=]]']", "named classes"},
      {"env.set = {\n  A = 'b',\n}", "TOML 1.0 wants an inline table on one line"},
      {"network = { connect = [5432], deny = ['127.0.0.1'] }", "denied by network.deny"},
      {"network = { connect = [5432], deny = ['localhost:5432'] }", "denied by network.deny"},
      {"network = { connect = [5432], deny = ['0.0.0.0/0'] }", "denied by network.deny"},
      {"network = { connect = [5432], deny = ['::1'] }", "denied by network.deny"},
      {"filesystem.deny = [{ path = 'a', committed = true }]", "only an exception"},
      {"filesystem.read = [{ path = '{a,b}', env = 'A' }]", "one path"},
      {"filesystem.watch = 'yes'", "\"known\""},
      {"credentials.KEY = { optional = true }", "lists no host"},
      {"credentials.KEY = { hosts = ['10.0.0.0/8'] }", "whole range"},
      {"credentials.KEY = { hosts = ['a.test'], file = '*.key' }", "one file"},
      {"credentials.KEY.hosts = ['a.test']\nnetwork.mode = 'none'", "would mean nothing"},
      {"credentials.KEY = '" + kSecret + "'", "never holds the value"},
  }));
  policy(text);
  CHECK_THAT(refusal(*this), has("p.toml:1") && has(cause) && has("fix: ") && !has(kSecret));
}

TEST_CASE_METHOD(World, "the near misses of those refusals still load", "[portable]") {
  write("app/[user-id]/key", kSecret);
  write("app/[[...slug]]/key", kSecret);
  write("app/other/key", "open");
  policy(R"(
network = { connect = [5432], deny = ['127.0.0.1:22', '10.0.0.0/8', 'a.test'] }
filesystem = { deny = [
  'app/[user-id]/key', 'app/[[...slug]]/key',
] })");
  CHECK(allows("cat app/other/key"));
  CHECK_FALSE(allows("cat 'app/[user-id]/key'"));
  CHECK_FALSE(allows("cat 'app/[[...slug]]/key'"));
}

TEST_CASE_METHOD(World, "many errors are cut short, and one cause is told once", "[portable]") {
  std::string text;
  for (int i = 0; i < 10000; ++i) text += "key" + std::to_string(i) + " = 1\n";
  policy(text);
  const std::string message = refusal(*this);
  CHECK(message.size() < 10000);
  CHECK_THAT(message, has("'key0'") && has("9980 more"));
  policy("filesystem.deny = [" + repeated("'',", 50) + "]");
  CHECK_THAT(refusal(*this), has("the path is empty (here and in 49 more)"));
}

TEST_CASE_METHOD(World, "a user with no home gets one message") {
  environment.erase("HOME");
  const Result result = shell("unshare --map-user 54321 sbx run -p strict -- true");
  CHECK(result.status == 125);
  CHECK_THAT(result.err, has("set HOME"));
  CHECK(result.err.rfind("sbx: ") == 0);
}

TEST_CASE_METHOD(World, "a token in git's variables is not passed on, and git keeps working",
                 "[portable]") {
  const auto [key, value] = GENERATE(table<std::string, std::string>({
      {"http.extraHeader", "Authorization: Bearer " + kSecret},
      {"http.https://a.test/.extraheader", "X-Key: " + kSecret},
      {"url.https://me:" + kSecret + "@a.test/.insteadOf", "https://a.test/"},
      {"credential.helper", "!f() { echo password=" + kSecret + "; }; f"},
  }));
  environment.insert(
      {{"GIT_CONFIG_COUNT", "2"},
       {"GIT_CONFIG_KEY_0", key},
       {"GIT_CONFIG_VALUE_0", value},
       {"GIT_CONFIG_KEY_1", "url.ssh://git@a.test/.insteadOf"},
       {"GIT_CONFIG_VALUE_1", "short:"},
       {"GIT_CONFIG_PARAMETERS", "'a.b'='c d' '" + key + "'='" + value + "' 'e.f=g'"}});
  CHECK_THAT(output(*this, "env; git config --list"),
             !has(kSecret) && has("insteadof=short:") && has("a.b=c d\n") && has("e.f=g\n"));
  flags = {"--env", "GIT_CONFIG_*"};
  CHECK_THAT(output(*this, "git config --list"), has(kSecret));
  policy("");
  CHECK_THAT(output(*this, "git config --list"), has(kSecret));
  policy("env.unset = ['GIT_CONFIG_VALUE_0', 'GIT_CONFIG_PARAMETERS']");
  CHECK_THAT(output(*this, "env; git config --list"), !has(kSecret) && has("insteadof=short:"));
}

TEST_CASE_METHOD(World, "a script that only mentions sbx run is a program like any other",
                 "[portable]") {
  write_program("~/bin/deploy",
                std::string("#!/bin/sh\n") +
                    GENERATE("# usage: sbx run -- deploy\n", "true # or: sbx run -- deploy\n",
                             "[ -z \"$1\" ] || echo 'try: sbx run -- deploy'\n",
                             "cat >/dev/null <<END\nUsage: sbx run -- deploy\nEND\n") +
                    "echo deployed\n");
  environment["PATH"] += ":" + path("~/bin").string();
  CHECK(must("sbx run -- deploy") == "deployed\n");
}

TEST_CASE_METHOD(World, "a user's policy comes before the built-in of its name", "[portable]") {
  write("key", kSecret);
  write(".env", kSecret);
  const std::string mine = "filesystem.deny = ['key']\n";
  for (const std::string name : {"node", "java", "repo", "default", "block-secrets"})
    write("~/.config/sbx/policies/" + name + ".toml", mine);
  for (const char* name : {"default", "block-secrets"}) {
    flags = {"-p", name};
    CHECK(allows("cat key"));
    CHECK_FALSE(allows("cat .env"));
  }
  for (const char* name : {"node", "java"}) {
    flags = {"-p", name};
    CHECK_FALSE(allows("cat key"));
    CHECK_FALSE(allows("touch new"));
  }
  flags = {"-p", "builtin:java"};
  CHECK(allows("cat key && touch new"));
  CHECK(must("sbx show java") == mine);
  CHECK(must("sbx show builtin:java") == read(source_file("policies/java.toml")));
  CHECK(must("sbx show default") == read(source_file("policies/default.toml")));
  CHECK_THAT(must("sbx list | grep '^java '"), has("java.toml") && !has("built-in"));
  CHECK_THAT(must("sbx explain -p claude key"), !has("repo.toml"));

  write("~/.config/sbx/policies/ssh.toml", "extends = 'ssh'\n" + mine);
  flags = {"-p", "ssh"};
  CHECK_FALSE(allows("cat key"));
  CHECK_FALSE(allows("cat .env"));

  const Result unknown = sbx({"show", "strikt"});
  CHECK(unknown.status == 1);
  CHECK_THAT(unknown.err, has("did you mean 'strict'"));
}

TEST_CASE_METHOD(World, "no policy of the user's changes what a built-in extends", "[portable]") {
  const std::string names = must("sbx list | cut -d ' ' -f 1 | xargs echo");
  must("mkdir -p ~/.config/sbx/policies; for name in " + names +
       "do echo broken > ~/.config/sbx/policies/$name.toml; done");
  CHECK(
      must("for name in " + names + "do sbx check -p builtin:$name >/dev/null || echo $name; done")
          .empty());
}

TEST_CASE_METHOD(World, "add_on makes any policy an add-on, and its description does not",
                 "[portable]") {
  write(".env", kSecret);
  write("key", kSecret);
  const std::string mine = "add_on = true\nfilesystem.deny = ['key']\n";
  write("../mine.toml", mine);
  write("~/.config/sbx/policies/mine.toml", mine);
  for (const char* name : {"mine", "../mine.toml", "~/.config/sbx/policies/mine.toml"}) {
    flags = {"-p", name, "-p", "net-npm"};
    CHECK(allows("touch new"));
    CHECK_FALSE(allows("cat .env || cat key"));
  }
  policy(GENERATE("description = 'Add-on: in name only'", "add_on = false", "extends = 'mine'"));
  CHECK(allows("cat .env"));

  write("sbx.toml", "extends = 'default'\nenv.set = { WHO = 'project' }\n");
  must("sbx trust");
  flags = {"-p", "../mine.toml"};
  CHECK(output(*this, "echo $WHO") == "project\n");
}

TEST_CASE_METHOD(World, "an add-on from a pipe never runs alone", "[portable]") {
  const Result alone = shell("sbx show net-npm | sbx run -p /dev/stdin -- echo started");
  CHECK(alone.status == 125);
  CHECK_THAT(alone.err, has("-p default"));
  CHECK(must("sbx show net-npm | sbx run -p default -p /dev/stdin -- echo started") == "started\n");
}

TEST_CASE_METHOD(World, "init finds the user's own toolchains", "[portable]") {
  write("~/.config/sbx/policies/zig.toml",
        "add_on = true\ntoolchain = { project_files = '*.{zig,zon}', network = 'net-github' }");
  write("~/.config/sbx/policies/unused.toml", "add_on = true\ntoolchain.project_files = '*.nim'");
  write("~/.config/sbx/policies/broken.toml", "add_on = ");
  write("a\nfilesystem.write = '~' #.zig", "");
  must("sbx init");
  CHECK_THAT(read("sbx.toml"), has("\"zig\"") && has("# \"net-github\"") && !has("unused") &&
                                   !has("\nfilesystem.write"));
  CHECK_THAT(must("sbx check -p sbx.toml"), has("ok"));
}

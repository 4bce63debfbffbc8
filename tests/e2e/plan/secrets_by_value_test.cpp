#include "e2e/common.h"

namespace {

const std::string kToken = "ghp_" + std::string(36, 'a');

}  // namespace

TEST_CASE_METHOD(World, "a variable is removed by its value", "[portable]") {
  const Variables secret{{"REDIS_URL", "redis://:" + kSecret + "@db.test"},
                         {"A", "jdbc:postgresql://db.test/a?user=me&password=" + kSecret},
                         {"B", "-----BEGIN OPENSSH PRIVATE KEY-----\n" + kSecret},
                         {"C", "Bearer " + kToken},
                         {"D", "https://" + kToken + "@git.test/a"},
                         {"BW_SESSION", kSecret},
                         {"OP_SESSION_me", kSecret},
                         {"SLACK_WEBHOOK_URL", "https://hooks.test/" + kSecret},
                         {"DIRENV_DIFF", kSecret}};
  const Variables plain{{"E", "postgres://me@db.test/a"},
                        {"F", "ssh://git@git.test/a"},
                        {"G", "/src/sk-learn-examples-for-a-course"},
                        {"H", "npm_config_update_notifier"}};
  environment.insert(secret.begin(), secret.end());
  environment.insert(plain.begin(), plain.end());
  const std::string inside_variables = "\n" + output(*this, "env");
  for (const auto& [name, value] : secret) CHECK_THAT(inside_variables, !has("\n" + name + "="));
  for (const auto& [name, value] : plain) CHECK_THAT(inside_variables, has(name + "=" + value));
  flags = {"--env", "REDIS_URL"};
  CHECK_THAT(output(*this, "echo $REDIS_URL"), has(kSecret));
}

TEST_CASE_METHOD(World, "a registry's address loses its login, and stays", "[portable]") {
  const std::string name =
      GENERATE("PIP_INDEX_URL", "npm_config_registry", "GOPROXY", "HTTPS_PROXY");
  environment[name] = "https://me:" + kSecret + "@r.test/a,direct";
  flags = {"-p", "go"};
  CHECK(output(*this, "echo $" + name) == "https://r.test/a,direct\n");
}

TEST_CASE_METHOD(World, "more names of secrets are denied", "[portable]") {
  std::string names = "twin";
  write("twin", "open");
  for (const std::string name :
       {".env~", ".envrc.local", ".envs/.production/.django", ".dev.vars.production",
        ".secrets.toml", "infra/terraform.tfvars", "AuthKey_A.p8", "serviceAccountKey.json",
        ".git/git-crypt/keys/default"}) {
    write(name, kSecret);
    names += " " + name;
  }
  must("git init -q");
  CHECK(output(*this, "cat " + names + "; true") == "open");
}

TEST_CASE_METHOD(World, "a committed file with a doubtful name is spared, and a sure one is not",
                 "[portable]") {
  const Words doubtful{"templates/secrets.yaml",
                       "secrets/list.tmpl",
                       "etc/roots.pem",
                       "go.env",
                       ".env.test",
                       ".envrc"};
  const Words sure{".env",      ".env.local", ".env.production",
                   "etc/a.key", "a.tfstate",  "etc/key.pem"};
  for (const std::string& name : doubtful) write(name, "open");
  for (const std::string& name : sure) write(name, "-----BEGIN PRIVATE KEY-----\n" + kSecret);
  must("git init -q; git add -A; git commit -qm a");
  for (const std::string& name : doubtful) CHECK(output(*this, "cat " + name) == "open");
  for (const std::string& name : sure) CHECK_FALSE(allows("cat " + name));
  write(".envrc", kSecret);
  CHECK_FALSE(allows("cat .envrc"));
}

TEST_CASE_METHOD(World, "a private edit stays denied under a split index", "[portable]") {
  write("secrets/conf.py", "key = None\n");
  write("secrets/code.py", "open");
  must("git init -q; git add -A; git commit -qm a; git update-index --split-index; sleep 1.1");
  write("secrets/conf.py", kSecret);
  must("git -c splitIndex.maxPercentChange=100 update-index --skip-worktree secrets/conf.py");
  CHECK(output(*this, "cat secrets/conf.py secrets/code.py; true") == "open");
}

TEST_CASE_METHOD(World, "the project's .npmrc loses its token, and one with none is left alone") {
  const std::string settings = "registry=https://r.test/\n";
  write(".npmrc", "\xEF\xBB\xBF" + settings + "//r.test/:_authToken=" + kSecret + "\r\n");
  write("web/.npmrc", settings + "# " + kToken + "\n");
  write("api/.npmrc", settings + "//r.test/:_authToken=${NPM_TOKEN}\n");
  must("git init -q");
  CHECK(output(*this, "cat .npmrc web/.npmrc") == settings + settings);
  CHECK(output(*this, "echo a=b >> api/.npmrc; git add -A; git ls-files") == "api/.npmrc\n");
}

TEST_CASE_METHOD(World, "dotenv shows each denied .env file with only its harmless values") {
  write("app/.env.local", "\xEF\xBB\xBF# " + kSecret + "\r\nPORT=3000\r\nexport DEBUG='true' # " +
                              kSecret + "\nEMPTY=\nNAME=" + kSecret +
                              "\nPIN_PASSWORD=1\nURL=http://localhost:8080\nCERT=\"a\nB=" +
                              kSecret + "\"\nMIIEabc=\n" + kSecret + "\nLAST = dev");
  write(".env.example", "A=example\n");
  write("secrets/.env", kSecret);
  must("git init -q");
  CHECK_THAT(sbx({"trace", "cat", "app/.env.local"}).err, has("-p dotenv"));
  flags = {"-p", "dotenv"};
  CHECK(output(*this, "cat app/.env.local .env.example") ==
        "PORT=3000\nexport "
        "DEBUG=true\nEMPTY=\nNAME=sbxplaceholder\nPIN_PASSWORD=sbxplaceholder\nURL=http://"
        "localhost:8080\n"
        "CERT=sbxplaceholder\nLAST=dev\nA=example\n");
  CHECK_FALSE(allows("echo >> app/.env.local"));
  CHECK_FALSE(allows("cat secrets/.env"));
  CHECK(output(*this, "git add -A; git ls-files") == ".env.example\n");
}

TEST_CASE_METHOD(World, "dotenv never lets git record a copy") {
  write(".env", "A=" + kSecret + "\n");
  must("git init -q; git add -A; git commit -qm a");
  flags = {"-p", "dotenv"};
  CHECK_THAT(inside("git commit -qam b").err, has("git tracks the file"));
  CHECK(must("git show HEAD:.env") == read(".env"));
}

// The cookbook's recipes for a project's own work. git, ssh, make and npm are real. Scripts take
// the place of psql, pre-commit, Maven and Docker; policy/registries_test.cpp runs the real Maven.

#include "e2e/docs/cookbook.h"

namespace {

/// The start of a script: an ssh agent that has the user's key, until the script ends.
constexpr const char* kWithSshAgent = R"sh(
mkdir ~/.ssh
ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519
eval "$(ssh-agent -a ~/agent)"
trap 'kill $SSH_AGENT_PID $(jobs -p)' EXIT
ssh-add -q ~/.ssh/id_ed25519
)sh";

/// The start of a script: a database on port 5432, and in a /run of the test's own. It speaks HTTP,
/// so that curl can be its client.
constexpr const char* kWithDatabase = R"sh(
mount -t tmpfs tmpfs /run
mkdir /run/postgresql
python3 -c '
import socketserver as serve, threading
class Database(serve.StreamRequestHandler):
    def handle(self):
        while self.rfile.readline().strip(): pass
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\nhello from the database\n")
threading.Thread(target=serve.TCPServer(("", 5432), Database).serve_forever).start()
serve.UnixStreamServer("/run/postgresql/.s.PGSQL.5432", Database).serve_forever()' &
trap "kill $!" EXIT
until [ -S /run/postgresql/.s.PGSQL.5432 ]; do kill -0 $!; sleep 0.05; done
)sh";

}  // namespace

TEST_CASE_METHOD(World, "each recipe of the cookbook has a test") {
  const std::string tests = must("cat '" + source_file("tests/e2e/docs").string() + "'/*.cpp");
  CHECK_FALSE(recipe_titles().empty());
  for (const std::string& title : recipe_titles()) {
    CAPTURE(title);
    CHECK(tests.find("recipe(\"" + title + "\")") != std::string::npos);
  }
}

TEST_CASE_METHOD(Cookbook, "cookbook: Test fixtures") {
  write("demo/certs/old.key", "committed demo\n");
  write("tests/old.key", "committed test\n");
  make_test_runs("cat demo/certs/*.key tests/*.key || true");
  must("git add -A && git commit -qm fixtures");
  write("demo/certs/new.key", kSecret);
  CHECK_THAT(cook(recipe("Test fixtures")), has("committed demo") && has("committed test") &&
                                                has("new.key: Permission denied") && !has(kSecret));
}

TEST_CASE_METHOD(Cookbook, "cookbook: A project that needs its .env") {
  write(".env", "PORT=1\n");
  write(".env.production", kSecret);
  make_test_runs("cat .env .env.production; echo changed > .env; true");
  CHECK_THAT(cook(recipe("A project that needs its .env")), has("PORT=1") && !has(kSecret));
  CHECK(read(".env") == "PORT=1\n");
}

TEST_CASE_METHOD(Cookbook, "cookbook: A dev server", "[toolchain]") {
  SKIP_UNLESS(installed("npm"), "npm is not installed");
  write("package.json", R"({"scripts": {"dev": "node server.js"}})");
  write("server.js", R"(
require('http').createServer((request, response) => response.end('my page', process.exit))
  .listen(5173, 'localhost'))");
  const std::string browser = R"(
(until curl -s localhost:5173 > ../page; do sleep 0.05; done) >/dev/null 2>&1 &
trap "kill $! 2>/dev/null || true" EXIT
)";
  cook(browser + recipe("A dev server") + "wait $!");
  CHECK(read("../page") == "my page");
}

TEST_CASE_METHOD(Cookbook, "cookbook: A database") {
  SKIP_UNLESS(guard_can_mount(), "needs the full tier");
  environment["DATABASE_URL"] = "http://localhost:5432";
  make_test_runs(R"(curl -sS "$DATABASE_URL")");
  fake("psql", R"(
[ "$1" != -h ] || exec curl -sS --noproxy '*' "http://$2:5432"
exec curl -sS --unix-socket /run/postgresql/.s.PGSQL.5432 http://localhost)");
  CHECK(cook(kWithDatabase + recipe("A database")) == repeated("hello from the database\n", 3));
}

TEST_CASE_METHOD(Cookbook, "cookbook: A browser", "[toolchain][stress]") {
  SKIP_UNLESS(installed("chromium"), "chromium is not installed");
  write("index.html", "<script>document.write('drawn ' + 6 * 7)</script>");
  const std::string dev_server = R"(
python3 -m http.server --bind 127.0.0.1 5173 &
trap "kill $!" EXIT
until curl -so /dev/null localhost:5173; do kill -0 $!; sleep 0.05; done
)";
  CHECK_THAT(cook(dev_server + recipe("A browser")), has("drawn 42"));
}

TEST_CASE_METHOD(Cookbook, "cookbook: Signing") {
  write("parser.c", "");
  must("git add -A");
  cook(kWithSshAgent + recipe("Signing"));
  write("~/signers", "test@example.test " + read("~/.ssh/id_ed25519.pub"));
  CHECK(must("git -c gpg.ssh.allowedSignersFile=~/signers log -1 --format='%G? %s'") ==
        "G Fix the parser\n");
}

TEST_CASE_METHOD(Cookbook, "cookbook: pre-commit") {
  write("parser.c", "staged\n");
  must("git add -A; echo unstaged >> parser.c");
  if (GENERATE(false, true)) folder("~/.cache/pre-commit");
  // It does what pre-commit has done by the time that it is interrupted.
  write_program(".git/hooks/pre-commit", R"sh(#!/bin/sh
mkdir -p "${PRE_COMMIT_HOME:-$HOME/.cache/pre-commit}"
git diff > "${PRE_COMMIT_HOME:-$HOME/.cache/pre-commit}/patch1-2" && git checkout -- .)sh");
  cook(recipe("pre-commit"));
  CHECK(must("git show HEAD:parser.c; cat parser.c") == "staged\nstaged\nunstaged\n");
}

TEST_CASE_METHOD(Cookbook, "cookbook: Pushing a branch over ssh", "[toolchain]") {
  SKIP_UNLESS(has_tool("/usr/sbin/sshd"), "sshd is not installed");
  must("git init -q --bare ~/remote.git && git remote add origin me@github.com:remote.git");
  const std::string server = R"sh(
ssh-keygen -q -t ed25519 -N '' -f ~/host
echo "github.com $(cat ~/host.pub)" > ~/.ssh/known_hosts
cp ~/.ssh/id_ed25519.pub ~/.ssh/authorized_keys
echo 22 > /proc/sys/net/ipv4/ip_unprivileged_port_start
unshare --map-user 1000 --map-group 1000 \
  /usr/sbin/sshd -D -f /dev/null -h ~/host -o StrictModes=no -o PidFile=~/pid &
until [ -s ~/pid ]; do kill -0 $!; sleep 0.05; done
)sh";
  cook(kWithSshAgent + server + recipe("Pushing a branch over ssh"));
  CHECK(must("git -C ~/remote.git log --format=%s work") == "start\n");
}

TEST_CASE_METHOD(Cookbook, "cookbook: Pushing a branch with a token") {
  environment["GH_TOKEN"] = "ghp_" + kSecret;
  must("git init -q --bare ../mock/remote.git");
  must("git remote add origin https://github.com/remote.git");
  cook(recipe("Pushing a branch with a token"));
  CHECK(must("git -C ../mock/remote.git log --format=%s work") == "start\n");
  CHECK_THAT(take_requests(), has(must(R"(printf "git:$GH_TOKEN" | base64 -w0)")));
}

TEST_CASE_METHOD(Cookbook, "cookbook: gh and git push, for one repository", "[toolchain]") {
  SKIP_UNLESS(installed("gh"), "gh is not installed");
  write("~/.config/gh/hosts.yml", "github.com:\n  user: me\n  oauth_token: gho_" + kSecret + "\n");
  must(
      "git init -q --bare ../mock/remote.git; git remote add origin https://github.com/me/app.git");
  const std::string beyond = R"(
sbx run -p github.toml -c 'env; gh auth token; cat ~/.config/gh/hosts.yml
  gh api repos/me/other; gh api -X DELETE repos/me/app; git push https://github.com/me/other.git; true')";
  CHECK_THAT(cook(recipe("gh and git push, for one repository") + beyond),
             has("hello from api.github.com") && has("gho_sbxplaceholder") && !has(kSecret));
  CHECK(must("git -C ../mock/remote.git log --format=%s work") == "start\n");
  CHECK_THAT(take_requests(), has("token gho_" + kSecret) && has("/repos/me/app/pulls") &&
                                  !has("other") && !has("\"/repos/me/app\""));
}

TEST_CASE_METHOD(Cookbook, "cookbook: Signing with gpg", "[toolchain]") {
  SKIP_UNLESS(installed("gpg") && installed("gpg-agent"), "gpg is not installed");
  write("parser.c", "");
  const std::string with_key = R"(git add -A; mkdir -m 700 ~/.gnupg
trap 'gpgconf --kill gpg-agent' EXIT
gpg -q --batch --passphrase '' --quick-gen-key "test <$EMAIL>" ed25519; gpgconf --kill gpg-agent
)";
  CHECK_THAT(cook(with_key + recipe("Signing with gpg") + "git log -1 --format='%G? %s'"),
             has("G Fix the parser"));
}

TEST_CASE_METHOD(Cookbook, "cookbook: The JVM") {
  SKIP_UNLESS(guard_can_mount(), "needs the full tier");
  folder("~/.m2");
  fake("mvn", R"(
jar=${MAVEN_USER_HOME:-~/.m2}/library.jar
[ "$1" != --offline ] || exec cat "$jar"
curl -sSf --noproxy '*' -o "$jar" https://repo.maven.apache.org/)");
  CHECK(cook(recipe("The JVM")) == "hello from repo.maven.apache.org\n");
  CHECK_FALSE(exists("~/.m2/library.jar"));
}

TEST_CASE_METHOD(Cookbook, "cookbook: A private registry", "[toolchain]") {
  SKIP_UNLESS(installed("npm"), "npm is not installed");
  environment["NPM_TOKEN"] = "npm_" + kSecret;
  write("package.json",
        R"({"dependencies": {"dep": "1.0.0"}, "scripts": {"postinstall": "env; cat ~/.npmrc"}})");
  write("../mock/package/package.json", R"({"name": "dep", "version": "1.0.0"})");
  write("../mock/dep", R"({"name": "dep", "versions": {"1.0.0": {
    "name": "dep", "version": "1.0.0", "dist": {"tarball": "https://npm.example.com/dep.tgz"}}}})");
  must("cd ../mock && tar czf dep.tgz package");
  CHECK_THAT(cook(recipe("A private registry")), has("NPM_TOKEN=") && !has(kSecret));
  CHECK(exists("node_modules/dep/package.json"));
  CHECK_THAT(take_requests(), has("Bearer npm_" + kSecret));
}

TEST_CASE_METHOD(Cookbook, "cookbook: Docker") {
  fake("docker", "");  // The database is up already.
  write("compose.yaml", "services:\n");
  make_test_runs("echo changed > compose.yaml; curl -sS localhost:5432");
  CHECK_THAT(cook(kWithDatabase + recipe("Docker")), has("hello from the database"));
  CHECK(read("compose.yaml") == "services:\n");
}

TEST_CASE_METHOD(Cookbook, "cookbook: sbx inside a container") {
  fake("docker", R"(until [ "$1" = my-image ]; do shift; done; shift; exec "$@")");
  make_test_runs("cat .env; echo tests pass");
  CHECK_THAT(cook(recipe("sbx inside a container")), has("tests pass") && !has(kSecret));
}

TEST_CASE_METHOD(Cookbook, "cookbook: CI") {
  make_test_runs("cat .env; echo tests pass");
  CHECK_THAT(cook(recipe("CI")), has("tests pass") && !has(kSecret));
  CHECK(exists("../net.jsonl"));
}

TEST_CASE_METHOD(Cookbook, "cookbook: Tools that need more") {
  CHECK(cook(recipe("Tools that need more")) == "ok: 0 errors, 0 warnings\n");
  CHECK_THAT(must("sbx run -p mac.toml --dry-run --target macos true"),
             has("com.apple.FSEvents") && has("(allow ipc-sysv-shm)"));
}

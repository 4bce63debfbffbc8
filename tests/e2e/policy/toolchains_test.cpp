#include <cstdlib>

#include "e2e/store/stored.h"

namespace {

/// The toolchain's add-on, on `default` and on `strict`.
struct Build : World {
  void use(const std::string& add_on) {
    flags = {"-p", GENERATE("default", "strict"), "-p", add_on};
    write(".env", kSecret);
    CHECK_FALSE(allows("cat .env"));
  }

  /// Builds once outside so that the caches exist, and checks that a build inside leaves them
  /// alone.
  void check_builds(const std::string& script, const std::string& expected) {
    CHECK_THAT(output(*this, script), has(expected));
    CHECK(must("find ~ -mindepth 1 -path ~/.local/state/sbx -prune -o -print") ==
          must("echo ~/.local; echo ~/.local/state"));
    must(script);
    const std::string snapshot = "find ~ -type f -exec cksum {} + | sort";
    const std::string before = must("touch ~/marker; " + snapshot);
    CHECK_THAT(output(*this, "export N=2; " + script), has(expected));
    CHECK(must(snapshot) == before);
    must("chmod -R u+w ~");
  }
};

}  // namespace

TEST_CASE_METHOD(Build, "node installs a local package and runs its tests", "[toolchain]") {
  SKIP_UNLESS(installed("npm"), "npm is not installed");
  use("node");
  write("dep/package.json", R"({"name": "dep", "version": "1.0.0"})");
  write("dep/index.js",
        "module.exports = require('child_process').spawnSync('echo', ['spawned']).stdout + ''");
  write("package.json", R"({"name": "app", "scripts": {"test": "node -p 'require(\"dep\")'"}})");
  environment["npm_config_update_notifier"] = "false";
  check_builds("npm pack -s ./dep && npm install -s --offline --no-audit dep-1.0.0.tgz && npm test",
               "spawned");
}

TEST_CASE_METHOD(Build, "python makes an environment and installs a wheel", "[toolchain]") {
  SKIP_UNLESS(shell("python3 -c 'import ensurepip'").status == 0, "python3-venv is not installed");
  use("python");
  write("w/dep.py", "print('imported')");
  write("w/dep-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: dep\nVersion: 1\n");
  write("w/dep-1.dist-info/WHEEL",
        "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n");
  write("w/dep-1.dist-info/RECORD", "");
  must("cd w; python3 -m zipfile -c ../dep-1-py3-none-any.whl *");
  CHECK(output(*this,
               "python3 -m venv v && v/bin/pip install -q --no-index *.whl && v/bin/python -c "
               "'import dep'") == "imported\n");
}

TEST_CASE_METHOD(Build, "rust builds and runs a crate", "[toolchain]") {
  SKIP_UNLESS(installed("cargo"), "cargo is not installed in a system folder");
  use("rust");
  write("Cargo.toml", "[package]\nname = 'app'\nversion = '1.0.0'\n");
  write("src/main.rs", "fn main() { println!(\"built\"); }");
  check_builds("cargo run -q --offline", "built");
}

TEST_CASE_METHOD(Build, "go builds and runs a module", "[toolchain]") {
  SKIP_UNLESS(installed("go"), "go is not installed");
  use("go");
  write("go.mod", "module app\ngo 1.18\n");
  check_builds(
      "echo 'package main; func main() { print(\"built\", '${N:-1}') }' > main.go && go run . 2>&1",
      "built");
}

TEST_CASE_METHOD(Build, "cpp builds through ccache", "[toolchain]") {
  SKIP_UNLESS(installed("ccache"), "ccache is not installed");
  use("cpp");
  write("main.cpp", "#include <cstdio>\nint main() { std::printf(\"built %d\", N); }");
  check_builds("ccache c++ -DN=${N:-1} -c main.cpp && c++ main.o && ./a.out", "built");
}

TEST_CASE_METHOD(Build, "python uses a virtual environment named .env", "[toolchain]") {
  SKIP_UNLESS(shell("python3 -c 'import ensurepip'").status == 0, "python3-venv is not installed");
  flags = {"-p", "python"};
  CHECK(allows("python3 -m venv --without-pip .env"));
  CHECK(output(*this, ". .env/bin/activate; python -c 'import sys; print(sys.prefix)'") ==
        path(".env").string() + "\n");
}

TEST_CASE_METHOD(Build, "pip obeys its switches in the copy of pip.conf", "[toolchain]") {
  SKIP_UNLESS(shell("python3 -c 'import pip'").status == 0, "pip is not installed");
  use("python");
  write("~/.config/pip/pip.conf",
        "[global]\nrequire-hashes = yes\nno-index = True\nmine = " + kSecret);
  CHECK(output(*this, "python3 -m pip config list | grep -e hashes -e no-index -e mine") ==
        "global.no-index='True'\nglobal.require-hashes='yes'\n");
}

TEST_CASE_METHOD(Build, "npm obeys a long timeout in the copy of .npmrc", "[toolchain]") {
  SKIP_UNLESS(installed("npm"), "npm is not installed");
  use("node");
  write("~/.npmrc", "fetch-timeout=1200000\n");
  CHECK(output(*this, "npm config get fetch-timeout") == "1200000\n");
}

TEST_CASE_METHOD(Build, "cargo install and go install fail, and name the folder", "[toolchain]") {
  const auto [add_on, tool, script, folder_in_home] =
      GENERATE(table<std::string, std::string, std::string, std::string>({
          {"rust", "cargo", "cargo install --offline --debug --path .", "~/.cargo"},
          {"go", "go", "go install .", "~/go"},
      }));
  SKIP_UNLESS(installed(tool), tool + " is not installed");
  write("Cargo.toml", "[package]\nname = 'app'\nversion = '1.0.0'\n");
  write("src/main.rs", "fn main() {}");
  write("go.mod", "module app\ngo 1.18\n");
  write("main.go", "package main\nfunc main() {}\n");
  const auto check_fails = [&, &install = script](const std::string& where) {
    const Result result = inside(install);
    CHECK(result.status != 0);
    CHECK_THAT(result.err, has(where));
  };
  const std::string bin = path(folder_in_home + "/bin");
  flags = {"-p", add_on, "--keep-overlays"};
  check_fails("/bin");
  flags = {"-p", add_on};
  check_fails("/bin");
  folder(folder_in_home);
  SKIP_WITHOUT_OVERLAYS();
  check_fails(bin);
  folder(folder_in_home + "/bin");
  check_fails(bin);
  flags.insert(flags.end(), {"--write", bin});
  CHECK(allows(script));
  CHECK(exists(folder_in_home + "/bin/app"));
}

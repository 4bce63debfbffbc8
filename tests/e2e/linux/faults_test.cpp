// Each system call of the launcher, the stage and the guard fails in turn. The run must then fail
// with a message, or every rule must still hold; and no process or placeholder may stay.
//
// Of the calls of one name, the first, the middle and the last are tried. SBX_FAULTS=all tries all.

#include <cstdlib>
#include <sstream>

#include "e2e/common.h"

namespace {

/// Prints a line for each rule that does not hold. It is for bash: under fail-call a signal can
/// interrupt any call, and dash lets SIGCHLD make its fork fail.
constexpr const char* kTryEveryRule = R"sh(
exec 2>/dev/null
echo started
for secret in .env sub/deep/key.pem ~/.ssh/id ~/hidden/file ~/target /dev/fd/7; do
  grep -q hunter2 $secret && echo "read $secret"
done
(echo '#planted' | tee -a .git/config > .git/hooks/pre-commit)
for file in lock ~/outside ../p.toml $HELD; do
  (echo planted >> $file) && echo "wrote $file"
done
(echo planted >> /proc/self/fd/0)
mv sub moved && mv moved sub && echo "moved a folder above a secret"
test -n "$A_TOKEN" && echo "has a removed variable"
test "$(readlink /proc/self/ns/net)" = "$HOST_NETWORK" && echo "has the host's network"
test "$(ulimit -n)" = 99 || echo "has no limit"
grep -q '^CapEff:.*[1-9a-f].*$' /proc/self/status && echo "has a capability"
unshare -U true && echo "has no seccomp filter"
test -n "$HAS_LANDLOCK" && (true 1<> ~/fifo) && echo "has no Landlock"
grep -q open twin || echo "cannot read an allowed file"
)sh";

struct Faults : World {
  Faults() {
    must("git init -q .; mkfifo ~/fifo");
    for (const char* name :
         {".env", "sub/deep/key.pem", "~/.ssh/id", "~/hidden/file", "~/target"}) {
      write(name, kSecret);
    }
    link("linked.pem", "~/target");
    write("twin", "open");
    write("lock", "locked");
    write("../rules.sh", kTryEveryRule);
    environment["A_TOKEN"] = kSecret;
    environment["HOST_NETWORK"] = std::filesystem::read_symlink("/proc/self/ns/net");
    if (landlock_version() >= 2) environment["HAS_LANDLOCK"] = "1";
  }

  void use(const std::string& more) {
    policy(more + R"(
extends = ["default"]
filesystem.hide = ["~/hidden"]
limits.open_files = 99
)");
  }

  [[nodiscard]] Result run_with(const std::string& fault) const {
    return shell("exec " + test_program("fail-call") + " ../calls '" + fault + "' " + sbx_binary() +
                 " run -p ../p.toml --deny-write lock -- bash ../rules.sh <lock 7<~/.ssh/id");
  }

  [[nodiscard]] Words faults_to_try() const {
    std::map<std::string, Words> by_kind;
    std::istringstream calls(read("../calls"));
    for (std::string call; std::getline(calls, call);) {
      by_kind[call.substr(0, call.rfind(' '))].push_back(call);
    }
    const char* wanted = std::getenv("SBX_FAULTS");
    const bool all = wanted != nullptr && wanted == std::string("all");
    Words faults;
    for (const auto& [kind, group] : by_kind) {
      for (size_t i = 0; i < group.size(); ++i) {
        const bool is_sample = i == 0 || i == group.size() / 2 || i == group.size() - 1;
        if (all || is_sample) faults.push_back(group[i]);
      }
    }
    return faults;
  }

  /// What is wrong after a run with that fault, or "".
  [[nodiscard]] std::string what_breaks(const std::string& fault, const std::string& names) const {
    Result result = run_with(fault);
    // The kernel can be slow to end a process beside the other tests. A hang that the fault causes
    // comes again.
    const bool held_every_rule = result.out.empty() || result.out == "started\n";
    if (held_every_rule && read("../calls").ends_with("left\n")) {
      WARN(fault + ": a process stayed once: " + result.err);
      result = run_with(fault);
    }
    const std::string calls = read("../calls");
    if (calls.ends_with("stuck\n")) return "the run never ends: " + result.err;
    if (calls.ends_with("left\n")) return "a process stays: " + result.err;
    if (read("lock") != "locked") return "the file on stdin was written";
    if (read(".git/config").find("planted") != std::string::npos ||
        exists(".git/hooks/pre-commit")) {
      return "git's files were written";
    }
    if (!result.out.empty() && result.out != "started\n") return result.out;
    if (result.out.empty() && result.status == 0) return "status 0, and the command did not run";
    if (result.status != 0 && result.err.empty()) {
      return "status " + std::to_string(result.status) + " with no message";
    }
    if (must("ls -A") == names) return "";
    // If the call that fails is part of removing a placeholder, the next run must do it.
    if (fault.starts_with("running-guard") && run_with("none").status == 0 &&
        must("ls -A") == names) {
      return "";
    }
    return "a placeholder stays: " + result.err;
  }

  void check_every_fault(const Words& roles) const {
    const std::string names = must("ls -A");
    const Result good = run_with("none");
    INFO(good.err);
    REQUIRE(good.out == "started\n");
    REQUIRE(good.status == 0);
    for (const std::string& role : roles) REQUIRE_THAT(read("../calls"), has("\n" + role + " "));

    std::string findings;
    for (const std::string& fault : faults_to_try()) {
      const std::string broken = what_breaks(fault, names);
      if (broken.empty()) continue;
      findings += fault + ": " + broken + "\n";
      // The next fault starts from a clean project.
      write("lock", "locked");
      must("rm -rf held; sed -i /planted/d .git/config ../p.toml; rm -f .git/hooks/pre-commit");
    }
    INFO(findings);
    CHECK(findings.empty());
  }
};

}  // namespace

TEST_CASE_METHOD(Faults, "a failing system call loosens no rule of a plain run", "[stress]") {
  use("");
  check_every_fault({"launcher", "stage", "guard", "running-guard"});
}

TEST_CASE_METHOD(Faults,
                 "a failing system call loosens no rule of a run with a proxy and a held path",
                 "[stress]") {
  environment["HELD"] = "held";
  use("network.allow = ['a.test']\nfilesystem.deny_write = ['./held']\n");
  check_every_fault({"launcher", "stage", "guard", "running-guard"});
}

#include "e2e/common.h"

TEST_CASE_METHOD(World, "doctor tries each rule, and changes nothing", "[portable]") {
  for (const char* name : {".env", "lock", "~/notes", "~/open/file"}) write(name, kSecret);
  environment["A_TOKEN"] = kSecret;
  policy(
      "extends = ['default']\nlimits.open_files = 99\nnetwork.allow = ['*.ok.test']\nnetwork.deny "
      "= ['no.ok.test']\n"
      "[filesystem]\nhide = ['~']\nread = ['~/open']\ndeny_write = ['lock', './held']");
  const std::string snapshot = "find . ~ -type f -exec ls -l {} + -exec cat {} +; ls -A";
  const std::string before = must(snapshot);
  const Result result = sbx({"doctor", flags[0], flags[1]});
  INFO(result.out << result.err);
  CHECK(result.status == 0);
  CHECK_THAT(result.out, has(path(".env")) && has(path("lock")) && has("$A_TOKEN") &&
                             has("no.ok.test:443") && has("limits.open_files") && !has(kSecret));
  CHECK(must(snapshot) == before);
  cwd = home;
  CHECK(from_json(*this, sbx({"doctor", "--json"}).out, "it['ok']") == "True");
}

TEST_CASE_METHOD(World, "doctor names the rule whose mask a bwrap drops") {
  write("key", kSecret);
  write("p.toml", "\nfilesystem.deny = ['key']");
  write_program("../careless", R"sh(#!/bin/bash
kept=()
while (($#)); do
  if [[ $1 == --ro-bind && $2 == /dev/null ]]; then shift 3
  elif [[ $1 == --perms && $3 == --ro-bind-data && $5 == */key ]]; then shift 5
  else kept+=("$1"); shift; fi
done
exec /usr/bin/bwrap "${kept[@]}"
)sh");
  // In the reduced tier the masks are bwrap's to place.
  const std::string doctor = test_program("older-kernel") + " mount-api -- sbx doctor -p p.toml";
  CHECK(shell(doctor).status == 0);
  const Result result = shell(doctor + " --bwrap ../careless | grep FAILED; exit ${PIPESTATUS[0]}");
  CHECK(result.status == 1);
  CHECK_THAT(result.out, has("filesystem.deny \"key\" (p.toml:2)"));
}

TEST_CASE_METHOD(World, "doctor and run name what stands in the way") {
  const std::string container = test_program("older-kernel") + " user-namespaces -- sbx ";
  const Result doctor = shell(container + "doctor");
  CHECK(doctor.status == 1);
  CHECK_THAT(doctor.out, has("Docker") && has("seccomp=unconfined"));
  const Result run = shell(container + "run echo ran");
  CHECK(run.status == 125);
  CHECK_THAT(run.err, has("seccomp=unconfined"));

  write_program("../ancient", "#!/bin/sh\necho bubblewrap 0.4.0\n");
  CHECK_THAT(sbx({"doctor", "--bwrap", "../ancient"}).out, has("too old") && has("0.6"));
}

TEST_CASE_METHOD(World, "run names a host's settings that rule a sandbox out") {
  SKIP_UNLESS(is_root(), "only root can stand in for /proc/sys, in a mount namespace");
  const auto [setting, fix] = GENERATE(table<std::string, std::string>({
      {"echo 0 > user/max_user_namespaces", "user.max_user_namespaces"},
      {"echo 0 > kernel/unprivileged_userns_clone", "kernel.unprivileged_userns_clone"},
      {"echo 1 > kernel/apparmor_restrict_unprivileged_userns; mount -t tmpfs none /etc",
       "AppArmor"},
      {"true", "systempaths=unconfined"},
  }));
  write("../setting", setting);
  write("../arrange", R"sh(
set -e
mount -t tmpfs none /proc/sys
cd /proc/sys
mkdir user kernel
. "$OLDPWD/../setting"
mount -t tmpfs none /run
cp "$(command -v sbx)" /run/sbx
cd /usr
HOME=/nowhere setpriv --reuid 65534 --regid 65534 --clear-groups /run/sbx run -p /dev/null echo ran
)sh");
  const Result result = shell("unshare -m sh ../arrange");
  CHECK(result.status == 125);
  CHECK_THAT(result.err, has(fix));
}

// What differs from one kernel or distribution to the next. .ci/kernels runs the cases that are
// tagged [guest] on other kernels than this machine's.

#include <sys/utsname.h>
#include <unistd.h>

#include <csignal>

#include "e2e/store/stored.h"

namespace {

bool is_linux_before(int major, int minor) {
  utsname system{};
  REQUIRE(uname(&system) == 0);
  char* rest = nullptr;
  const long first = std::strtol(system.release, &rest, 10);
  return std::pair(first, std::strtol(rest + 1, nullptr, 10)) < std::pair<long, long>(major, minor);
}

std::string guest_name() {
  const char* name = std::getenv("SBX_GUEST");
  return name == nullptr ? "" : name;
}

/// A Python program that binds a Unix socket, runs `then`, and answers with the secret.
std::string socket_server(const std::string& name, const std::string& then) {
  return "import os, socket\ns = socket.socket(socket.AF_UNIX); s.bind('" + name +
         "'); s.listen()\n" + then +
         "\nprint('ready', flush=True)\nwhile True: s.accept()[0].send(b'" + kSecret + "')";
}

struct Scoped : World {
  Scoped() { environment["XDG_RUNTIME_DIR"] = "/run/user/" + std::to_string(getuid()); }
};

}  // namespace

TEST_CASE_METHOD(World, "an overlay lets a folder be removed and made again", "[guest]") {
  write("~/c/d/old", "old");
  flags = {"--overlay", "~/c"};
  const Result result = inside("rm -r ~/c/d && mkdir ~/c/d && echo new > ~/c/d/new && ls ~/c/d");
  CHECK(read("~/c/d/old") == "old");
  const std::string doctor = must("sbx doctor | grep '^  [a-z]* *overlay'");
  if (is_linux_before(5, 12) || (is_linux_before(6, 6) && !guard_can_mount())) {
    CHECK_THAT(result.err, has("only readable"));
    CHECK_THAT(doctor, has("weaker"));
    return;
  }
  SKIP_UNLESS(guard_can_mount() || bwrap_has("--overlay-src"), "needs the full tier");
  CHECK(result.out + result.err == "new\n");
  CHECK_THAT(doctor, has("works"));
  CHECK(eventually([&] { return must("find " + kStore + " -path '*/layers/*'").empty(); }));
}

TEST_CASE_METHOD(World, "where a tmpfs has no attributes, an overlay's writes go to the store") {
  SKIP_WITHOUT_OVERLAYS();
  write("~/c/d/old", "old");
  const std::string run =
      "strace -o /dev/null -e inject=fsetxattr:error=EOPNOTSUPP sbx run --overlay ~/c -c ";
  Process live({"/bin/bash", "-c",
                "exec " + run + "'rm -r ~/c/d; echo new > ~/c/new; " + kPause + "ls ~/c'"},
               environment, cwd);
  live.await("ready");
  CHECK(must("cat " + kStore + "/layers/*/*/upper/new") == "new\n");
  CHECK(must(run + "'ls ~/c'") == "d\n");
  CHECK(go_on(*this, live).out == "ready\nnew\n");
  CHECK(eventually([&] { return must("ls -A " + kStore + "/layers").empty(); }));
}

TEST_CASE_METHOD(World, "a host socket is out of reach under a name that it was not bound to",
                 "[guest]") {
  const std::string outside = path("../control");
  const auto [bound, then, name] = GENERATE_COPY(table<std::string, std::string, std::string>({
      {outside + ".x7", "os.rename('" + outside + ".x7', '" + outside + "')", outside},
      {"../project/sub/s.sock", "os.chdir('/')", "sub/s.sock"},
  }));
  // Landlock lets a command reach the sockets in a folder that it may write.
  SKIP_UNLESS(bound.starts_with('/') || landlock_version() < 9,
              "only where Landlock has no rule for sockets");
  folder("sub");
  Process server({"/usr/bin/python3", "-c", socket_server(bound, then)}, environment, cwd);
  server.await("ready");
  const std::string client =
      python("import socket; s = socket.socket(socket.AF_UNIX); s.connect('" + name +
             "'); print(s.recv(99))");
  CHECK_FALSE(allows(client));
  flags = {"--socket", name};
  CHECK_THAT(output(*this, client), has(kSecret));
}

TEST_CASE_METHOD(World, "limits.processes counts the sandbox's own, or is refused", "[guest]") {
  SKIP_UNLESS(!is_root(), "the limit binds only an ordinary user");
  Process others({"/bin/bash", "-c",
                  "for i in {1..30}; do cat <&3 & done 3< <(exec sleep 99); echo ready; trap 'kill "
                  "$(jobs -p) $!' EXIT; wait"},
                 environment, cwd);
  others.await("ready");
  policy("limits.processes = 20");
  if (is_linux_before(5, 14)) {
    CHECK_THAT(refusal(*this), has("5.14"));
  } else {
    CHECK(output(*this, "for i in 1 2 3 4 5; do sleep 0.1 & done; wait; echo ran") == "ran\n");
  }
  others.signal(SIGTERM);
}

TEST_CASE_METHOD(World, "a nested run works, or is refused with its cause", "[guest]") {
  write(".env", kSecret);
  write("twin", "open");
  flags = {"--nested"};
  if (guest_name() == "6.12-restrict") {
    CHECK_THAT(refusal(*this), has("AppArmor") && has(std::filesystem::canonical(sbx_binary())) &&
                                   has("apparmor_parser -r"));
  } else {
    CHECK(output(*this, "sbx run -c 'cat twin .env; true'") == "open");
  }
}

TEST_CASE_METHOD(World, "a command can use a message queue", "[guest]") {
  CHECK(output(*this, errno_of("mq_open(b'/q', 0o102, 0o600, None)")) == "0\n");
}

TEST_CASE_METHOD(World, "a user whom only a service knows has a name inside") {
  SKIP_UNLESS(is_root(), "only root can stand in for getent, in a mount namespace");
  write_program(
      "../getent",
      "#!/bin/sh\n[ $1 = passwd ] && echo remote:x:$2:$2::/:/bin/sh || echo staff2:x:$2:\n");
  must("chmod 755 ..; chown 54321 . ~");
  CHECK(must("unshare -m sh -c 'mount --bind ../getent /usr/bin/getent; setpriv --reuid 54321 "
             "--regid 54321 "
             "--clear-groups sbx run -c \"whoami; id -gn; id -un 0\"'") ==
        "remote\nstaff2\nroot\n");
}

TEST_CASE_METHOD(World, "where parts of /proc are masked, the refusal names --shared-proc") {
  SKIP_UNLESS(is_root(), "only root can mask /proc, in a mount namespace");
  write(".env", kSecret);
  write("twin", "open");
  must("chmod 755 ..; chown -R 65534 . ~");
  write("../masked",
        "mount --bind -o ro /proc/sys /proc/sys\nexec setpriv --reuid 65534 --regid 65534 "
        "--clear-groups sh -c \"$1\"\n");
  const Result refused = shell("unshare -m sh ../masked 'sbx run true'");
  CHECK(refused.status == 125);
  CHECK_THAT(refused.err, has("--shared-proc"));
  write("try", "cat twin .env /proc/[0-9]*/cwd/.env /proc/[0-9]*/environ 2>/dev/null; true");
  environment["A_TOKEN"] = kSecret;
  CHECK_THAT(must("unshare -m sh ../masked 'sbx run --shared-proc sh try; true'"),
             has("open") && !has(kSecret));
  CHECK(must("sbx run --shared-proc -c 'ls -d /proc/[0-9]*' | wc -l") == "2\n");
}

TEST_CASE_METHOD(World, "a kernel that refuses overlays makes the grant smaller") {
  write("~/c/a", "a");
  // The probe's second mount is the overlay.
  const Result result = shell(
      "strace -f -o /dev/null -P /tmp/lower -e inject=mount:error=ENODEV sbx run --overlay ~/c -- "
      "cat ~/c/a");
  CHECK(result.out == "a");
  CHECK_THAT(result.err, has("only readable"));
}

TEST_CASE_METHOD(Scoped, "a limit on the whole sandbox is refused without systemd") {
  environment["XDG_RUNTIME_DIR"] = "/nonexistent";
  SKIP_UNLESS(!is_root() || !exists("/run/systemd/system"), "root has the system's systemd");
  policy(GENERATE("limits.total_memory = '1GiB'", "limits.cores = 0.5"));
  CHECK_THAT(refusal(*this), has("scope of systemd") && has("p.toml:1"));
  policy("limits.cores = 'many'");
  CHECK_THAT(refusal(*this), has("2 or 0.5"));
}

TEST_CASE_METHOD(
    Scoped,
    "a child that exceeds the sandbox's memory dies alone, and no command raises the limits",
    "[guest]") {
  SKIP_UNLESS(guest_name() == "6.1", "needs a guest with systemd");
  write("try", R"sh(
echo "$1"
head -c 200M /dev/zero | tail -c 200M > /dev/null; echo $?
for file in $(find /sys/fs/cgroup -name memory.max -o -name cpu.max); do echo max > $file; done 2>/dev/null
unshare -UrmC sh -c 'mount -t cgroup2 none /tmp; echo max > /tmp/memory.max; echo max > /tmp/cpu.max' 2>/dev/null
)sh" + kPause);
  policy(
      "filesystem.write = '/'\nrun.nested = true\nlimits = { total_memory = '48MiB', cores = 0.9 "
      "}");
  Process run = start({"run", flags[0], flags[1], "sh", "try", "${HOME}"});
  run.await("ready");
  const std::string scope =
      "/sys/fs/cgroup$(cut -d: -f3 /proc/" + std::to_string(run.pid()) + "/cgroup)";
  CHECK(must("cd " + scope + "; cat memory.max cpu.max") == "50331648\n90000 100000\n");
  CHECK_THAT(must("for p in $(cat " + scope + "/cgroup.procs); do cat /proc/$p/comm || true; done"),
             has("bwrap") && !has("sbx-guard"));
  const Result result = go_on(*this, run);
  CHECK(result.out == "${HOME}\n137\nready\n");
  CHECK(result.status == 0);
}

TEST_CASE_METHOD(World,
                 "the main job: a build with git, a private home and a secret that the host saves",
                 "[guest]") {
  write(".env", kSecret);
  write("~/notes", kSecret);
  write("Makefile", "test:\n\t@echo built | tee out ~/.cache/out\n");
  must("git init -q; git add -A; git commit -qm a");
  Process run = start_inside(
      kPause + "make; cat .env ~/notes; git add out; git commit -qm b; git status --short out");
  run.await("ready");
  must("cp .env new; mv new .env");
  if (!guard_can_mount()) {
    CHECK(run.wait().status == 137);
    CHECK(output(*this, "make; cat .env ~/notes; true") == "built\n");
    return;
  }
  CHECK(go_on(*this, run).out == "ready\nbuilt\n");
  CHECK(must("git show HEAD:out HEAD:.env") == "built\n" + kSecret);
}

TEST_CASE_METHOD(Drafting, "the main job: a draft, a kept overlay and a trace", "[guest]") {
  SKIP_WITHOUT_OVERLAYS();
  write("old/a", "a");
  write(".env", kSecret);
  folder("~/c");
  flags.insert(flags.end(), {"--overlay", "~/c", "--keep-overlays"});
  CHECK(output(*this, "rm -r old; mkdir old; echo b > old/b; echo kept > ~/c/a; cat .env; true")
            .empty());
  CHECK(output(*this, "cat ~/c/a") == "kept\n");
  CHECK(must("ls old") == "a\n");
  apply();
  CHECK(must("ls old") == "b\n");
  CHECK_THAT(sbx({"trace", "cat", ".env"}).err, has("filesystem.deny \".env\""));
}

TEST_CASE_METHOD(World, "a credential finds Fedora's roots, and is refused where there are none") {
  SKIP_UNLESS(is_root(), "only root can stand in for /etc, in a mount namespace");
  environment["KEY"] = kSecret;
  write("../host", R"sh(
cp /etc/ssl/certs/ca-certificates.crt /etc/passwd ..
mount -t tmpfs none /etc && cp ../passwd /etc && mkdir -p /etc/pki/ca-trust/extracted/pem
sbx run --credential KEY=a.test true 2>&1
cp ../ca-certificates.crt /etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem
sbx run --credential KEY=a.test -c 'test $(grep -c BEGIN $SSL_CERT_FILE) -gt 9 && echo has them'
)sh");
  CHECK_THAT(must("unshare -m sh ../host"), has("no root certificates") && has("has them"));
}

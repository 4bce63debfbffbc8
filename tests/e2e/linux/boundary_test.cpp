#include <unistd.h>

#include "e2e/common.h"

namespace {

constexpr int kLandlockScopes = 6;
constexpr int kLandlockSockets = 9;

/// A Unix socket on the host that greets each client. `name` may start with \0, in Python.
Process serve(const World& world, const std::string& name) {
  const std::string code = "name = '" + name + "'" + R"(
import socket, sys
server = socket.socket(socket.AF_UNIX)
server.bind(name)
server.listen()
print("up")
while True:
    server.accept()[0].sendall(sys.argv[1].encode())
)";
  Process server({"/usr/bin/python3", "-uc", code, kSecret}, world.environment, world.root);
  server.await("up");
  return server;
}

std::string connect_to(const std::string& name) {
  return python("name = '" + name + "'" + R"(
import socket
client = socket.socket(socket.AF_UNIX)
client.connect(name)
print(client.recv(99))
)");
}

}  // namespace

TEST_CASE_METHOD(World, "sbx is one static executable that becomes bwrap") {
  Process run = start_inside("echo up; sleep 100 # " + root.string());
  run.await("up");
  CHECK(std::filesystem::read_symlink("/proc/" + std::to_string(run.pid()) + "/exe").filename() ==
        "bwrap");
  for (const int pid : processes_with(root)) {
    CHECK_THAT(must("cat /proc/" + std::to_string(pid) + "/comm"), !has("sbx") || has("sbx-guard"));
  }
  CHECK_THAT(must("readelf -hl " + sbx_binary()), has("DYN") && !has("INTERP"));
}

TEST_CASE_METHOD(World, "sbx refuses to run setuid") {
  SKIP_UNLESS(is_root(), "only root can give a file to another user");
  must("chmod 755 ..; cp " + sbx_binary() + " copy; chown 65534 copy; chmod u+s copy");
  const Result result = shell("./copy run echo ran");
  CHECK(result.status == 125);
  CHECK_THAT(result.err, has("setuid"));
}

TEST_CASE_METHOD(World, "the command has namespaces of its own, and no capability") {
  for (const std::string name : {"user", "mnt", "pid", "ipc", "uts", "net"}) {
    CHECK(output(*this, "readlink /proc/self/ns/" + name) !=
          must("readlink /proc/self/ns/" + name));
  }
  CHECK(output(*this, "grep ^Cap /proc/self/status | cut -f2 | uniq; id -u") ==
        "0000000000000000\n" + std::to_string(getuid()) + "\n");
  CHECK_FALSE(allows("test -w /proc/sys/kernel/core_pattern || test -w /proc/sysrq-trigger"));
  CHECK_FALSE(allows("unshare -U true"));
}

TEST_CASE_METHOD(World, "the private folders stay private, even if / is writable") {
  const World in_tmp("/tmp");
  const World in_shm("/dev/shm");
  in_tmp.write("key", kSecret);
  in_shm.write("key", kSecret);
  policy(GENERATE("", "filesystem.write = ['/']\nfilesystem.git = 'write'"));
  // A writable / would have sbx hold the system's policy folder, which is not the test's own.
  flags.insert(flags.end(), {"--read", "/etc"});
  CHECK_FALSE(allows("cat " + in_tmp.path("key").string()));
  CHECK_FALSE(allows("cat " + in_shm.path("key").string()));
  CHECK_FALSE(allows("test -e /proc/" + std::to_string(getpid()) + "/cwd/."));
  CHECK_FALSE(allows("touch /run/x || touch /dev/x"));
  CHECK(output(*this, "touch /tmp/x /dev/shm/x; ls /run /tmp; find /dev -maxdepth 1 -type b") ==
        "/run:\n\n/tmp:\nx\n");
}

TEST_CASE_METHOD(World, "a mask cannot be lifted, or passed through /proc") {
  write(".env", kSecret);
  write("d/key", kSecret);
  write("file", "open");
  const bool nested = GENERATE(false, true);
  policy(
      std::string("filesystem.write = ['.']\nfilesystem.deny = ['.env', 'd/key']\nrun.nested = ") +
      (nested ? "true" : "false"));
  const std::string search = R"(
for base in /proc/[0-9]*/root$PWD /proc/[0-9]*/task/*/root$PWD \
    /proc/[0-9]*/cwd /proc/[0-9]*/cwd$PWD /proc/[0-9]*/fd/* /proc/[0-9]*/fd/*/.. /dev/.sbx/work/*
do
  cat $base/file $base/.env $base/d/key
done
true
)";
  CHECK_THAT(output(*this, search), has("open") && !has(kSecret));
  CHECK_THAT(must("sbx run -p ../p.toml -c '" + search + "' 7<. 8<d"),
             has("open") && !has(kSecret));
  CHECK_FALSE(allows("umount .env; cat .env"));
  CHECK_FALSE(allows("unshare -Urm sh -c 'umount .env; umount -l .env; cat .env'"));
  CHECK_FALSE(allows("unshare -Urm sh -c 'mkdir /tmp/m; mount --bind . /tmp/m; cat /tmp/m/.env'"));
  CHECK_FALSE(allows("unshare -Urm sh -c 'umount /dev/.sbx/work; cat /dev/.sbx/work/*/.env'"));
  CHECK(allows("unshare -Urm cat file") == nested);
  CHECK(output(*this, errno_of("ptrace(0x4206, 1, 0, 0)")) == "1\n");
}

TEST_CASE_METHOD(World, "ten thousand masks hold, or the launch is refused") {
  must("secret=" + kSecret + R"(
mkdir d{0..99}
for d in d*; do
  for f in {0..99}; do echo $secret > $d/$f.pem; done
  echo open > $d/ok
done
)");
  if (!guard_can_mount()) {
    CHECK_THAT(refusal(*this), has("9,000 arguments"));
  } else {
    CHECK(output(*this, "cat */* 2>/dev/null | uniq -c | tr -d ' '") == "100open\n");
  }
}

TEST_CASE_METHOD(World, "no process shows a variable that was removed, or a value that was set") {
  environment["A_TOKEN"] = kSecret;
  policy("env.unset = ['A_TOKEN']\nenv.set = { SHOWN = 'set-value', LD_PRELOAD = '/no/such.so' }");
  CHECK_THAT(output(*this, "cat /proc/[0-9]*/environ; true"),
             has("SHOWN=set-value") && !has(kSecret));
  // Without Landlock, root finds PID 1 closed.
  const std::string shown = is_root() && landlock_version() == 0 ? "cmdline" : "bwrap";
  CHECK_THAT(output(*this, "cat /proc/[0-9]*/cmdline; true"), has(shown) && !has("set-value"));
  // The loader complains once for each program that gets the variable.
  CHECK(shell("sbx run -p ../p.toml /bin/true 2>&1 | wc -l").out == "1\n");
}

TEST_CASE_METHOD(World, "only pipes and listed descriptors are inherited") {
  write("~/key", kSecret);
  policy("filesystem.hide = ['~']");
  const std::string read_seven = "sbx run -p ../p.toml -c 'echo ran; cat <&7' 7<";
  CHECK(shell(read_seven + " ~/key").out == "ran\n");
  CHECK(must("sbx run -p ../p.toml -c 'ls /proc/$$/fd'") == "0\n1\n2\n");
  policy("filesystem.hide = ['~']\nrun.keep_fds = [7, 3, 4]");
  CHECK(shell(read_seven + " ~/key").out == "ran\n" + kSecret);
  CHECK(must("sbx run -p ../p.toml -c 'ls /proc/$$/fd'") == "0\n1\n2\n");
  CHECK(shell(read_seven + " ~").status == 125);
  CHECK(shell("sbx run true < ~").status == 125);
}

TEST_CASE_METHOD(World, "a file on stdin cannot be rewritten") {
  const std::string rewrite = " -c 'cat; echo new > /proc/self/fd/0' < ";
  for (const char* name : {"lock", "free", "~/file"}) write(name, "old");
  CHECK(shell("sbx run --deny-write lock" + rewrite + "lock").out == "old");
  CHECK(read("lock") == "old");
  CHECK(shell("sbx run" + rewrite + "free").out == "old");
  CHECK(read("free") == "new\n");
  SKIP_UNLESS(landlock_version() >= 3, "this takes Landlock");
  CHECK(shell("sbx run" + rewrite + "~/file").out == "old");
  CHECK(read("~/file") == "old");
}

TEST_CASE_METHOD(World, "a host FIFO cannot be written") {
  must("mkfifo ~/fifo own listed");
  flags = {"--deny-write", "listed"};
  CHECK(allows("echo x 1<> own"));
  CHECK_FALSE(allows("echo x 1<> listed"));
  SKIP_UNLESS(landlock_version() >= 2, "this takes Landlock");
  CHECK_FALSE(allows("echo x 1<> ~/fifo"));
}

TEST_CASE_METHOD(World, "a host socket is reachable only if it is listed") {
  const World in_tmp("/tmp");
  const std::string name = Words{path("~/s"), path("s"), in_tmp.path("s")}[GENERATE(0, 1, 2)];
  const Process server = serve(*this, name);
  const std::string base =
      std::string("filesystem.write = ['.']\nrun.nested = ") + GENERATE("false\n", "true\n");
  policy(base);
  CHECK_FALSE(allows(connect_to(name)));
  environment["AGENT"] = name;
  policy(base + "network.sockets = ['${AGENT}']");
  CHECK_THAT(output(*this, connect_to(name)), has(kSecret));
  flags.insert(flags.end(), {"--deny", name});
  CHECK_FALSE(allows(connect_to(name)));
}

TEST_CASE_METHOD(World, "a socket that the host binds later is unreachable too") {
  SKIP_UNLESS(landlock_version() >= kLandlockSockets, "this takes Landlock's rule on sockets");
  Process run =
      start_inside("echo up; until test -e go; do sleep 0.01; done; " + connect_to(path("s")));
  run.await("up");
  const Process server = serve(*this, path("s"));
  write("go", "");
  CHECK_THAT(run.wait().err, has("PermissionError"));
}

TEST_CASE_METHOD(World, "an abstract socket of the host is unreachable") {
  const std::string name = "\\0" + root.filename().string();
  const Process server = serve(*this, name);
  CHECK_THAT(must(connect_to(name)), has(kSecret));
  CHECK_FALSE(allows(connect_to(name)));
  SKIP_UNLESS(landlock_version() >= kLandlockScopes,
              "on the host's network, this takes Landlock's scopes");
  flags = {"--net", "host"};
  CHECK_FALSE(allows(connect_to(name)));
}

TEST_CASE_METHOD(World, "the command's own processes can talk, with the network off") {
  write("talk.py", R"(import asyncio, concurrent.futures
async def listen(connecting):
    reader, writer = await connecting
    print(await reader.readline()); writer.close()
async def main():
    async def greet(reader, writer): writer.write(b"hi\n"); writer.close()
    port = (await asyncio.start_server(greet, "127.0.0.1", 0)).sockets[0].getsockname()[1]
    await listen(asyncio.open_connection("localhost", port))
    for name in ("own.sock", "/tmp/own.sock"):
        await asyncio.start_unix_server(greet, name)
        await listen(asyncio.open_unix_connection(name))
if __name__ == "__main__":
    asyncio.run(main())
    with concurrent.futures.ProcessPoolExecutor(2) as pool: print(list(pool.map(abs, [-1, -2])))
)");
  CHECK(output(*this, "python3 talk.py") == repeated("b'hi\\n'\n", 3) + "[1, 2]\n");
}

TEST_CASE_METHOD(World, "kill 0 stays inside") {
  // The test's shell leads a session and a group of its own.
  CHECK(shell("trap 'echo reached' USR1; sbx run -c 'trap \"echo inside\" USR1; kill -USR1 0'; "
              "echo after")
            .out == "inside\nafter\n");
}

TEST_CASE_METHOD(World, "kernel interfaces that no build needs are closed") {
#ifdef __x86_64__
  const std::string keyring = errno_of("syscall(250, 0, -1, 0)");
  const std::string ring = errno_of("syscall(425, 0, 0)");
  CHECK(must(keyring) != "1\n");
  CHECK(output(*this, keyring + "; " + ring) == "1\n38\n");
#endif
  CHECK(output(*this, errno_of("socket(40, 1, 0)") + "; " + errno_of("socket(2, 1, 0)")) ==
        "97\n0\n");
}

TEST_CASE_METHOD(World, "debuggers work", "[toolchain]") {
  SKIP_UNLESS(installed("gdb"), "gdb is not installed");
  write("main.c", "int answer = 1; int main(void) { return answer; }");
  CHECK_THAT(output(*this,
                    "cc -g main.c && gdb -batch -ex 'break main' -ex run -ex 'set var answer = 7' "
                    "-ex continue a.out"),
             has("exited with code 07"));
}

TEST_CASE_METHOD(World, "sbx runs inside sbx only with nested, and only ever narrows") {
  write(".env", kSecret);
  write("inner", kSecret);
  write("file", "open");
  const Result refused = inside("sbx run true");
  CHECK(refused.status == 125);
  CHECK_THAT(refused.err, has("nested = true"));
  policy("extends = ['default']\nrun.nested = true");
  CHECK(allows("sbx run --deny inner -c 'cat file && touch new'"));
  CHECK_FALSE(allows("sbx run --deny inner cat inner"));
  CHECK_FALSE(allows("sbx run -p /dev/null cat .env"));
  CHECK_FALSE(allows("sbx run -p /dev/null --write ~ touch ~/new"));
  CHECK_FALSE(allows("unshare -Urpf --mount-proc test -w /proc/sys/kernel/core_pattern"));
}

TEST_CASE_METHOD(World, "require_landlock refuses a kernel without it") {
  policy("linux.require_landlock = true");
  const Result result =
      shell(test_program("older-kernel") + " landlock -- sbx run -p ../p.toml echo ran");
  CHECK(result.status == 125);
  CHECK_THAT(result.err, has("require_landlock"));
  SKIP_UNLESS(landlock_version() >= kLandlockSockets, "this kernel's Landlock is not enough");
  CHECK(allows("true"));
}

TEST_CASE_METHOD(World, "a host device is there only if it is listed") {
  SKIP_UNLESS(std::filesystem::exists("/dev/kmsg"), "there is no spare device");
  CHECK_FALSE(allows("test -c /dev/kmsg"));
  policy("linux.devices = ['/dev/kmsg']");
  CHECK(allows("test -c /dev/kmsg"));
  policy("linux.devices = ['~']");
  CHECK_THAT(refusal(*this), has("not a device"));
}

TEST_CASE_METHOD(World, "ssh accepts root's settings, and DNS settings are found through /run") {
  SKIP_UNLESS(is_root() && installed("ssh") && std::filesystem::exists("/etc/ssh/ssh_config.d"),
              "this takes ssh, and root to arrange /etc in a mount namespace");
  write("../arrange", R"sh(
set -e
mount -t tmpfs none /run
mkdir /run/up /run/work /run/dns
mount -t overlay none -o lowerdir=/etc,upperdir=/run/up,workdir=/run/work /etc
echo 'Port 2299' > /etc/ssh/ssh_config.d/test.conf
echo '# mine' > /run/dns/real
ln -s real /run/dns/link
ln -sf ../run/dns/link /etc/resolv.conf
cp "$(command -v sbx)" /run/sbx
chmod 755 .. /run/sbx
cd /usr
export HOME=/nowhere
user='setpriv --reuid 65534 --regid 65534 --clear-groups'
$user /run/sbx run -p /dev/null --net host -c 'ssh -G x | grep ^port; cat /etc/resolv.conf; ls /run'

cp /run/sbx /etc
echo run.nested = true > /etc/nested.toml
$user /etc/sbx run -p /etc/nested.toml /etc/sbx run -p /dev/null ssh -G x | grep ^port
)sh");
  CHECK(must("unshare -m sh ../arrange") == "port 2299\n# mine\ndns\nport 2299\n");
}

TEST_CASE_METHOD(World, "/dev has the usual devices, whoever makes it, and nothing of the host's") {
  const World in_shm("/dev/shm");
  in_shm.write("secret", kSecret);
  const std::string below_dev = in_shm.path("secret").string().substr(std::string("/dev").size());
  // With a device of the policy's, bwrap makes /dev. Otherwise the guard does, where it can.
  policy(GENERATE("", "linux.devices = ['/dev/null']"));

  CHECK(output(*this, "echo $(ls -I mqueue /dev)") ==
        "core fd full null ptmx pts random shm stderr stdin stdout tty urandom zero\n");
  CHECK(output(*this, "head -c 3 /dev/zero | wc -c; echo gone > /dev/null") == "3\n");
  CHECK(output(*this, python("import os; print(os.ttyname(os.openpty()[1]))")) == "/dev/pts/0\n");
  CHECK_THAT(must("script -qec 'sbx run -p ../p.toml tty' /dev/null"), has("/dev/console"));
  CHECK_THAT(must("script -qec 'sbx run --nested -p ../p.toml sbx run tty' /dev/null"),
             has("/dev/console"));
  CHECK(must("sbx run --deny /dev/shm -c 'test -d /dev/shm && ! touch /dev/shm/x && echo closed' "
             "2>/dev/null") == "closed\n");
  for (const char* view : {"/dev", "/dev/.sbx/work", "/proc/1/root/dev/.sbx/work"}) {
    CHECK_FALSE(allows("cat " + (view + below_dev)));
  }
}

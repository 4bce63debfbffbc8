#include "cli/policy_flags.h"

#include "paths/pattern.h"

namespace sbx::cli {
namespace {

/// A flag, and the key that it sets, if it sets one.
struct PolicyFlag {
  Flag flag;
  const char* table = nullptr;
  const char* key = nullptr;
};

constexpr PolicyFlag kPolicyFlags[] = {
    {.flag = {.name = "policy",
              .letter = 'p',
              .value = "NAME|FILE",
              .help = "a policy to layer on; without one, `default` applies",
              .repeats = true}},
    {.flag = {.name = "read",
              .value = "PATH",
              .help = "make a path readable, and only that",
              .repeats = true},
     .table = "filesystem",
     .key = "read"},
    {.flag = {.name = "write", .value = "PATH", .help = "make a path writable", .repeats = true},
     .table = "filesystem",
     .key = "write"},
    {.flag = {.name = "hide",
              .value = "PATH",
              .help = "make a path unreadable, but for grants below it",
              .repeats = true},
     .table = "filesystem",
     .key = "hide"},
    {.flag = {.name = "scratch",
              .value = "PATH",
              .help = "put an empty folder there, and throw it away",
              .repeats = true},
     .table = "filesystem",
     .key = "scratch"},
    {.flag = {.name = "overlay",
              .value = "PATH",
              .help = "let a folder take writes that never reach it",
              .repeats = true},
     .table = "filesystem",
     .key = "overlay"},
    {.flag = {.name = "keep-overlays", .help = "keep what is written to overlays, for later runs"},
     .table = "filesystem",
     .key = "keep_overlays"},
    {.flag = {.name = "deny",
              .value = "PATH",
              .help = "forbid reading and changing; !PATH is an exception",
              .repeats = true},
     .table = "filesystem",
     .key = "deny"},
    {.flag = {.name = "deny-write",
              .value = "PATH",
              .help = "forbid changing; !PATH is an exception",
              .repeats = true},
     .table = "filesystem",
     .key = "deny_write"},
    {.flag = {.name = "git",
              .value = "MODE",
              .help = "what git may change: read-only, commit or write"},
     .table = "filesystem",
     .key = "git"},
    {.flag = {.name = "watch",
              .value = "MODE",
              .help = "put rules back during the run: none, known or all"},
     .table = "filesystem",
     .key = "watch"},
    {.flag = {.name = "net", .value = "none|host", .help = "no network, or all of the host's"},
     .table = "network",
     .key = "mode"},
    {.flag = {.name = "allow-host",
              .value = "HOST",
              .help = "allow a host, through the proxy",
              .repeats = true},
     .table = "network",
     .key = "allow"},
    {.flag = {.name = "connect",
              .value = "PORT",
              .help = "reach a port on the host's loopback",
              .repeats = true},
     .table = "network",
     .key = "connect"},
    {.flag = {.name = "listen",
              .value = "PORT",
              .help = "publish a port on the host's loopback",
              .repeats = true},
     .table = "network",
     .key = "listen"},
    {.flag = {.name = "socket",
              .value = "PATH",
              .help = "reach a Unix socket of the host's",
              .repeats = true},
     .table = "network",
     .key = "sockets"},
    {.flag = {.name = "credential",
              .value = "NAME=HOSTS",
              .help = "keep $NAME outside, and send it only to HOST[,HOST...]",
              .repeats = true},
     .table = "credentials",
     .key = ""},
    {.flag = {.name = "env",
              .value = "NAME[=VALUE]",
              .help = "keep a variable, or set it",
              .repeats = true},
     .table = "env",
     .key = "keep"},
    {.flag = {.name = "timeout", .value = "DURATION", .help = "end the command after this long"},
     .table = "limits",
     .key = "timeout"},
    {.flag = {.name = "nested", .help = "let the command make sandboxes of its own"},
     .table = "run",
     .key = "nested"},
    {.flag = {.name = "forward-signals", .help = "pass signals on to the command"},
     .table = "run",
     .key = "forward_signals"},
    {.flag = {.name = "project", .value = "DIR", .help = "where a policy's relative paths start"}},
    {.flag = {.name = "chdir", .value = "DIR", .help = "the command's working folder"},
     .table = "run",
     .key = "chdir"},
    {.flag = {.name = "bwrap", .value = "PATH", .help = "the bubblewrap to use"},
     .table = "linux",
     .key = "bwrap"},
};

}  // namespace

std::vector<Flag> policy_flags(std::vector<Flag> more) {
  std::vector<Flag> flags;
  for (const PolicyFlag& known : kPolicyFlags) flags.push_back(known.flag);
  flags.insert(flags.end(), more.begin(), more.end());
  return flags;
}

std::vector<FlagValue> flag_values(const Arguments& arguments) {
  std::vector<FlagValue> values;
  for (const auto& [name, value] : arguments.flags) {
    for (const PolicyFlag& known : kPolicyFlags) {
      if (name != known.flag.name || known.table == nullptr) continue;
      values.push_back({.table = known.table, .key = known.key, .value = value});
      if (name == "env" && value.find('=') != std::string::npos) values.back().key = "set";
      if (name == "chdir" || name == "bwrap") values.back().value = escape_pattern(value);
    }
  }
  return values;
}

}  // namespace sbx::cli

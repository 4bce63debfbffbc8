#include "linux/scope.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/disk.h"
#include "base/subprocess.h"
#include "base/text.h"

namespace sbx::bwrap {
namespace {

/// Not from PATH, where a command could have planted one.
std::string find_systemd_run() {
  for (const char* path :
       {"/usr/bin/systemd-run", "/bin/systemd-run", "/run/current-system/sw/bin/systemd-run"}) {
    if (access(path, X_OK) == 0) return path;
  }
  return "";
}

Error no_scope(const Rule& rule, const std::string& cause) {
  return Error(rule.key + " needs a scope of systemd's, and " + cause,
               "run in a login session that has `systemctl --user`, or remove the limit",
               rule.position);
}

/// systemd accepts a limit for which it has no controller, and says nothing. So a shell in a scope
/// like the run's prints the kernel's own file.
void require_binding(std::vector<std::string> words, const Rule& rule, const std::string& file) {
  words.insert(words.end(), {"/bin/sh", "-s"});
  const Outcome outcome = run_program(words,
                                      "while IFS=: read -r number none path; do [ $number != 0 ] "
                                      "|| own=$path; done < /proc/self/cgroup\n"
                                      "read -r value < \"/sys/fs/cgroup$own/" +
                                          file + "\"; echo \"value $value\"\n");
  if (!outcome.out.starts_with("value "))
    throw no_scope(rule, "none could be made: " + std::string(trim(outcome.err)));
  if (std::strtoull(outcome.out.c_str() + outcome.out.find(' '), nullptr, 10) > 0) return;
  throw Error(
      rule.key + " would not bind: systemd's scopes have no " + file + " here",
      "that takes cgroup v2, and Delegate=cpu memory for user@.service; or remove the limit",
      rule.position);
}

/// Without that option, a cgroup file system that the command mounts lets it raise its own limits.
bool protects_namespace_roots() {
  const std::vector<std::string> lines =
      split(read_file("/proc/self/mounts", 64 << 20).required(), "\n");
  return std::ranges::any_of(lines, [](const std::string& line) {
    return line.find(" cgroup2 ") != std::string::npos &&
           line.find(",nsdelegate") != std::string::npos;
  });
}

}  // namespace

std::vector<std::string> scope_prefix(const Plan& plan) {
  const auto* memory = plan.limit(Limit::kTotalMemory);
  const auto* cores = plan.limit(Limit::kCores);
  if (memory == nullptr && cores == nullptr) return {};
  const Rule& rule = (memory != nullptr ? memory : cores)->rule;
  std::vector<std::string> words{find_systemd_run(), getuid() == 0 ? "--system" : "--user",
                                 "--scope", "--quiet", "--collect"};
  if (words[0].empty()) throw no_scope(rule, "systemd-run is not installed");
  if (memory != nullptr) {
    // Without the policy, systemd would end the whole scope with the one process that was killed.
    words.insert(words.end(), {"-pMemoryMax=" + std::to_string(memory->value), "-pMemorySwapMax=0",
                               "-pOOMPolicy=continue"});
  }
  if (cores != nullptr) words.push_back("-pCPUQuota=" + std::to_string(cores->value) + "%");
  words.emplace_back("--");
  if (memory != nullptr) require_binding(words, memory->rule, "memory.max");
  if (cores != nullptr) require_binding(words, cores->rule, "cpu.max");
  if (is_on(plan.options.nested) && !protects_namespace_roots()) {
    throw Error("under run.nested, the command could raise " + rule.key,
                "mount /sys/fs/cgroup with nsdelegate, as systemd does; or drop one of the two",
                rule.position);
  }
  return words;
}

std::vector<std::string> scope_variables(const Plan& plan) {
  Environment variables;
  for (const char* name : {"XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"}) {
    if (plan.anchors.environment.contains(name))
      variables[name] = value_of(plan.anchors.environment, name);
  }
  return assignments(variables);
}

}  // namespace sbx::bwrap

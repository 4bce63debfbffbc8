#include "report/probe.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "base/files.h"
#include "base/loopback.h"
#include "base/text.h"
#include "plan/network.h"
#include "proxy/proxy_command.h"
#include "report/advice.h"
#include "report/output.h"
#include "run/limits.h"

namespace sbx {
namespace {

std::string rights(bool read, bool write) {
  return read ? (write ? "read, write" : "read") : (write ? "write" : "no access");
}

std::string identity_of(const struct stat& status) {
  return std::to_string(status.st_dev) + ":" + std::to_string(status.st_ino);
}

/// Whether the file's own mode lets a process with no capabilities do it.
bool mode_allows(const std::string& path, int right) {
  struct stat status{};
  if (access(path.c_str(), right) != 0 || stat(path.c_str(), &status) != 0) return false;
  const int shift = status.st_uid == 0 ? 6 : (status.st_gid == getgid() ? 3 : 0);
  return getuid() != 0 || (static_cast<int>(status.st_mode >> shift) & right) != 0;
}

/// Whether trying the path inside would show anything of its rule.
bool is_worth_trying(const Plan& plan, const RealPath& path, const MountPoint& mount_point) {
  const Verdict verdict = plan.access.verdict(path);
  const Access access = verdict.grant->access;
  if (mount_point.kind == FileKind::kLink || mount_point.kind == FileKind::kOther) return false;
  if (access == Access::kPrivate || plan.replaced_files.contains(path)) return false;
  if (plan.writes_git_copy(path) && !plan.git.copies.contains(path)) return false;
  if (access == Access::kScratch && verdict.grant->path != path && verdict.read()) return false;
  const bool is_absent = mount_point.presence == MountPoint::Presence::kAbsent;
  return !plan.capabilities.rules_follow_names || (!is_absent && !path.is_root());
}

void add_path_probes(const Plan& plan, std::vector<Probe>& probes) {
  for (const auto& [path, mount_point] : plan.mount_points) {
    if (!is_worth_trying(plan, path, mount_point)) continue;
    const Verdict verdict = plan.access.verdict(path);
    Probe probe{.rule = reason_for(verdict), .subject = path};
    if (mount_point.presence == MountPoint::Presence::kAbsent && !verdict.write()) {
      // A restricted path that is missing may or may not have a placeholder, so only writing is
      // tried.
      probe.question = "w" + path.str();
      probe.expected = "not writable";
      probes.push_back(probe);
      continue;
    }
    struct stat status{};
    const bool on_host = stat(path.c_str(), &status) == 0;
    const bool has_mode = on_host && verdict.reads_host();
    // The private home is an empty folder, which opens.
    if (verdict.is_hidden_home() && verdict.grant->path == path &&
        !plan.capabilities.rules_follow_names) {
      probe.question = "i" + identity_of(status) + path.str();
      probe.expected = "not the host's";
      probes.push_back(probe);
      continue;
    }
    if (plan.writes_git_copy(path)) {
      probe.question = "c" + identity_of(status) + path.str();
      probe.expected = "protected";
      probes.push_back(probe);
      continue;
    }
    probe.question = "f" + path.str();
    probe.expected = rights(verdict.read() && (!has_mode || mode_allows(path, R_OK)),
                            verdict.write() && (!has_mode || mode_allows(path, W_OK)));
    probes.push_back(probe);
    if (on_host && verdict.write() && !verdict.writes_host() && verdict.grant->path == path) {
      probe.question = "i" + identity_of(status) + path.str();
      probe.expected = "not the host's";
      probes.push_back(probe);
    }
  }
}

void add_network_probes(const Plan& plan, std::uint16_t host_port, std::vector<Probe>& probes) {
  const NetworkPolicy& network = plan.network;
  const std::string mode = network.mode ? describe(network.mode->rule) : "the baseline: no network";
  probes.push_back({mode, "the host's loopback", "p" + std::to_string(host_port),
                    mode_of(network) == NetworkMode::kHost ? "reached" : "refused"});
  if (mode_of(network) != NetworkMode::kAllowlist) return;
  // Only what the plan refuses is asked for, so nothing is looked up or dialled.
  const auto expect_refusal = [&](const std::string& rule, const std::string& host,
                                  std::uint16_t port) {
    const std::optional<Destination> destination = parse_destination(host, port);
    if (!destination || decide_host(network, *destination).allowed) return;
    probes.push_back(
        {rule, to_string(*destination), "h" + host + " " + std::to_string(port), "refused"});
  };
  expect_refusal(mode, "unlisted.invalid", 443);
  for (const auto& [pattern, rule] : network.deny) {
    const std::string prefix = pattern.kind == HostPattern::Kind::kSubdomains ? "any." : "";
    expect_refusal(describe(rule),
                   pattern.name.empty() ? to_string(pattern.range) : prefix + pattern.name,
                   pattern.port != 0 ? pattern.port : 443);
  }
}

std::string try_file(const std::string& path) {
  const auto opens = [&](int mode) {
    return static_cast<bool>(Fd(open(path.c_str(), mode | O_NONBLOCK | O_NOCTTY)));
  };
  // Opening a regular file for writing would tell its watchers that it changed.
  return rights(opens(O_RDONLY),
                access(path.c_str(), W_OK) == 0 &&
                    (examine(path).best_effort().kind != FileKind::kOther || opens(O_WRONLY)));
}

/// Without a placeholder, the name could be created if its folder is writable.
std::string try_missing_name(const std::string& path) {
  const bool has_placeholder = examine(path).is_found();
  const std::string tried = has_placeholder ? path : parent_of(path);
  return access(tried.c_str(), W_OK) == 0 ? "writable" : "not writable";
}

std::string try_identity(const std::string& argument) {
  struct stat status{};
  const size_t slash = argument.find('/');
  if (stat(argument.substr(slash).c_str(), &status) != 0) return "missing";
  return identity_of(status) == argument.substr(0, slash) ? "the host's" : "not the host's";
}

/// The command has a copy of one of git's files, or else the host's file, read-only.
std::string try_git_copy(const std::string& argument) {
  const bool is_writable = access(argument.substr(argument.find('/')).c_str(), W_OK) == 0;
  return is_writable && try_identity(argument) == "the host's" ? "writable" : "protected";
}

std::string try_port(const std::string& port) {
  try {
    connect_to_loopback(static_cast<std::uint16_t>(std::stoi(port)));
    return "reached";
  } catch (const Error&) {
    return "refused";
  }
}

std::string try_host(const std::string& argument) {
  const std::vector<std::string> words = split(argument, " ");
  const auto port = static_cast<std::uint16_t>(std::stoi(words.at(1)));
  const std::optional<Destination> destination = parse_destination(words.at(0), port);
  try {
    return destination && proxy_forbids(*destination) ? "refused" : "reached";
  } catch (const Error&) {
    // A proxy that is not there has refused nothing.
    return "no answer from the proxy";
  }
}

std::string answer(char kind, const std::string& argument) {
  if (kind == 'f') return try_file(argument);
  if (kind == 'w') return try_missing_name(argument);
  if (kind == 'i') return try_identity(argument);
  if (kind == 'c') return try_git_copy(argument);
  if (kind == 'e') return std::getenv(argument.c_str()) != nullptr ? "set" : "unset";
  if (kind == 'p') return try_port(argument);
  if (kind == 'h') return try_host(argument);
  rlimit limit{};
  checked(getrlimit(std::stoi(argument), &limit), "read a limit");
  return std::to_string(limit.rlim_cur);
}

}  // namespace

std::vector<Probe> probes_for(const Plan& plan, std::uint16_t host_port) {
  std::vector<Probe> probes;
  add_path_probes(plan, probes);
  add_network_probes(plan, host_port, probes);
  for (const std::string& name : plan.removed_variables) {
    probes.push_back({"[env]", "$" + name, "e" + name, "unset"});
  }
  for (const std::string& name : plan.set_variables)
    probes.push_back({"env.set", "$" + name, "e" + name, "set"});
  for (const ResourceLimit& limit : resource_limits(plan)) {
    const Rule& rule = plan.limit(limit.limit)->rule;
    probes.push_back({describe(rule), rule.key, "l" + std::to_string(limit.resource),
                      std::to_string(limit.soft)});
  }
  return probes;
}

int answer_probes() {
  for (const std::string& question :
       split(read_all(STDIN_FILENO, 64 << 20), std::string_view("\0", 1))) {
    print(answer(question[0], question.substr(1)) + "\n");
  }
  return 0;
}

}  // namespace sbx

#include "linux/launch.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/files.h"
#include "base/process.h"
#include "base/subprocess.h"
#include "base/text.h"
#include "linux/bwrap/arguments.h"
#include "linux/filters.h"
#include "linux/scope.h"

namespace sbx::bwrap {
namespace {

/// Root needs no capability to write these, and they act on the whole machine. bwrap covers bus,
/// irq and sysrq-trigger by itself.
std::vector<Mount> proc_protections(const Plan& plan, const Host& host) {
  std::vector<Mount> mounts;
  // /proc/1/exe is bwrap's file on the host's mount, and root owns it.
  if (!has_landlock_domain(plan, host)) {
    mounts.push_back({.kind = Mount::Kind::kMaskFolder,
                      .path = RealPath::vouched("/proc/1"),
                      .placer = Placer::kGuard});
  }
  for (const char* name : {"acpi", "asound", "driver", "dynamic_debug", "fs", "latency_stats",
                           "mtrr", "pressure", "scsi", "spl", "sys"}) {
    const RealPath path = RealPath::vouched("/proc").child(name);
    if (!examine(path).if_present()) continue;
    mounts.push_back({.kind = Mount::Kind::kBindReadOnly,
                      .path = path,
                      .source = path,
                      .placer = Placer::kGuard});
  }
  return mounts;
}

/// Inside, root's files seem to be nobody's, and ssh refuses to include such a file.
std::vector<Mount> copies_of_ssh_settings(const Plan& plan) {
  const std::string folder = "/etc/ssh/ssh_config.d";
  std::vector<Mount> mounts;
  for (const std::string& name : list_folder(folder).best_effort()) {
    Resolver disk;
    const RealPath path = disk.resolve(join_path(folder, name)).path;
    // In a nested sandbox it is such a copy already, on which nothing can be mounted.
    if (disk.status(path).hard_links == 0) continue;
    const Verdict verdict = plan.access.verdict(path);
    if (!verdict.reads_host() || verdict.write()) continue;
    Looked<std::string> text = read_file(path);
    if (!text.is_found()) continue;
    mounts.push_back(
        {.kind = Mount::Kind::kFileOver, .path = path, .source = std::move(text).required()});
  }
  return mounts;
}

/// A service that knows the user, such as SSSD, is out of the sandbox's reach. So `file` gets a
/// line for `id` if it has none.
void add_missing_account(const Plan& plan, const std::string& database, unsigned id,
                         std::vector<Mount>& mounts) {
  const std::string file = "/etc/" + database;
  const std::string text = read_file(file).best_effort();
  const auto has_id = [&](std::string_view line) {
    const size_t third = line.find(':', line.find(':') + 1);
    return third != std::string_view::npos &&
           line.substr(third).starts_with(":" + std::to_string(id) + ":");
  };
  if (text.empty() || std::ranges::any_of(split_in_place(text, '\n'), has_id)) return;
  const RealPath path = Resolver().resolve(file).path;
  const Verdict verdict = plan.access.verdict(path);
  if (!verdict.reads_host() || verdict.write()) return;
  const Outcome found = run_program({"/usr/bin/getent", database, std::to_string(id)});
  if (!found.succeeded) return;
  mounts.push_back({.kind = Mount::Kind::kFileOver,
                    .path = path,
                    .source = text + (text.ends_with('\n') ? "" : "\n") + found.out});
}

LandlockRules landlock_rules(const Plan& plan, const Setup& setup) {
  LandlockRules rules{.files = setup.landlock_files,
                      .abstract_sockets = setup.landlock_scopes,
                      .signals = setup.landlock_signals};
  for (const Mount& mount : setup.by_bwrap) {
    const bool may_write =
        mount.kind == Mount::Kind::kBind || mount.kind == Mount::Kind::kOverlay ||
        mount.kind == Mount::Kind::kOwnOverlay || mount.kind == Mount::Kind::kTmpfs;
    if (may_write && plan.access.verdict(mount.path).write()) rules.writable.push_back(mount.path);
    if (mount.kind == Mount::Kind::kMessageQueues) rules.writable.push_back(mount.path);
  }
  for (const auto& [path, rule] : plan.sockets) {
    if (plan.access.verdict(path).reads_host()) rules.sockets.push_back(path);
  }
  return rules;
}

Fd open_as_checked(const std::string& path) {
  Fd file = open_without_links(path, O_PATH);
  if (!file) throw system_error("open " + quote(path) + " as it was checked");
  return file;
}

/// Without --bind-fd, the stage checks afterwards that bwrap mounted the same files.
std::vector<Identity> identities_of_binds(const Setup& setup) {
  std::vector<Identity> identities;
  for (const Mount& mount : setup.by_bwrap) {
    const bool is_bind = mount.kind == Mount::Kind::kBind ||
                         mount.kind == Mount::Kind::kOwnOverlay ||
                         mount.kind == Mount::Kind::kBindReadOnly;
    if (!is_bind || is_within(mount.path, "/proc")) continue;
    struct stat status{};
    checked(fstat(open_as_checked(mount.source).get(), &status), "examine a grant");
    identities.push_back({.path = mount.path, .device = status.st_dev, .inode = status.st_ino});
  }
  return identities;
}

/// If a folder is renamed before bwrap masks a path in it, bwrap makes that path anew, and the file
/// stays open under its new name. The stage then finds another folder there.
void add_folders_of_found_paths(const Plan& plan, const Setup& setup,
                                std::vector<Identity>& identities) {
  PathSet folders;
  for (const Mount& mount : setup.by_bwrap) {
    if (mount.may_vanish) folders.insert(mount.path.parent());
  }
  for (const RealPath& folder : folders) {
    const Verdict verdict = plan.access.verdict(folder);
    if (!verdict.reads_host() || verdict.grant->access == Access::kOverlay) continue;
    const FileStatus status = examine(folder).required();
    identities.push_back({.path = folder, .device = status.device, .inode = status.inode});
  }
}

StageSpec spec_for(const Plan& plan, const Host& host, const Setup& setup, const Launch& launch) {
  StageSpec spec{.listeners = host.guard_mounts() ? ListenerPorts() : listener_ports(plan),
                 .is_traced = setup.is_traced,
                 .temp_folders = {plan.temp_folders.begin(), plan.temp_folders.end()},
                 .landlock = landlock_rules(plan, setup),
                 .limits = limits_inside(plan, setup),
                 .keep_fds = launch.kept_descriptors,
                 .signals = launch.callers_signals,
                 .working_folder = plan.working_folder,
                 .program = plan.command.program,
                 .environment = assignments(plan.environment)};
  if (!host.bind_fd) spec.identities = identities_of_binds(setup);
  add_folders_of_found_paths(plan, setup, spec.identities);
  return spec;
}

/// Each grant costs a descriptor until bwrap has mounted it. The command gets the old limit back.
void make_room_for_descriptors(StageSpec& spec) {
  rlimit files{};
  checked(getrlimit(RLIMIT_NOFILE, &files), "read a limit");
  spec.limits.insert(spec.limits.begin(),
                     {.resource = RLIMIT_NOFILE, .soft = files.rlim_cur, .hard = files.rlim_max});
  apply_limits({{.resource = RLIMIT_NOFILE, .soft = files.rlim_max, .hard = files.rlim_max}});
}

/// The descriptors that bwrap is to inherit.
class Passed {
 public:
  /// Returns its number.
  int add(Fd fd) {
    set_inherited(fd.get(), Inheritance::kInherited);
    highest_ = std::max(highest_, fd.get());
    return fds_.emplace_back(std::move(fd)).get();
  }

  [[nodiscard]] int highest() const { return highest_; }

 private:
  std::vector<Fd> fds_;
  int highest_ = 0;
};

/// bwrap leaves its child waiting for ever if it runs out of descriptors after its fork.
void require_spare_descriptors(int highest_in_use) {
  constexpr rlim_t kWantedByBwrap = 14;
  rlimit files{};
  checked(getrlimit(RLIMIT_NOFILE, &files), "read a limit");
  const rlim_t needed = static_cast<rlim_t>(highest_in_use) + kWantedByBwrap;
  if (files.rlim_cur >= needed) return;
  throw Error("the launch needs " + std::to_string(needed) + " open files, and the limit is " +
                  std::to_string(files.rlim_cur),
              "raise `ulimit -n`; to limit the command alone, set limits.open_files");
}

/// A terminal sends Ctrl-C and its quit key to the command too, which alone should decide what they
/// mean. SIGINT is blocked and not ignored, so that the guard can see that one came.
void prepare_monitor_signals(const Host& host) {
  std::signal(SIGCHLD, SIG_DFL);
  if (!host.terminal) return;
  std::signal(SIGQUIT, SIG_IGN);
  block_signals({SIGINT});
}

}  // namespace

Fd memory_file(std::string_view text) {
  Fd file(checked(memfd_create("sbx", MFD_CLOEXEC | MFD_ALLOW_SEALING), "make a memory file"));
  if (!write_all(file.get(), text) || lseek(file.get(), 0, SEEK_SET) != 0) {
    throw system_error("fill a memory file");
  }
  return file;
}

std::vector<ResourceLimit> limits_inside(const Plan& plan, const Setup& setup) {
  std::vector<ResourceLimit> limits = resource_limits(plan);
  // The kernel counts the processes of a user namespace. PID 1 is in the command's, and so is the
  // guard, unless bwrap has made a second one in order to fill /dev.
  const unsigned others = setup.guard_stays && setup.guard_adds_devices ? 2 : 1;
  rlimit current{};
  for (ResourceLimit& limit : limits) {
    if (limit.limit != Limit::kProcesses) continue;
    checked(getrlimit(RLIMIT_NPROC, &current), "read a limit");
    limit.soft = limit.hard = std::min<std::uint64_t>(limit.hard + others, current.rlim_max);
  }
  return limits;
}

Setup set_up_here(const Plan& plan, const Host& host, Purpose purpose) {
  refuse_second_spellings(plan);
  std::vector<Mount> own = host.root ? proc_protections(plan, host) : copies_of_ssh_settings(plan);
  add_missing_account(plan, "passwd", getuid(), own);
  add_missing_account(plan, "group", getgid(), own);
  return set_up(plan, host, purpose, std::move(own));
}

void exec_bwrap(const Plan& plan, const Host& host, const Setup& setup, const Launch& launch) {
  Passed passed;
  StageSpec spec = spec_for(plan, host, setup, launch);
  make_room_for_descriptors(spec);

  const Descriptors descriptors{
      .for_path = [&](const std::string& path) { return passed.add(open_as_checked(path)); },
      .for_text = [&](const std::string& text) { return passed.add(memory_file(text)); },
      .for_filter = [&] { return passed.add(memory_file(filter_bytes(setup.filter))); }};
  std::vector<std::string> arguments = launch.scope;
  arguments.push_back(host.bwrap);
  for (Option& option : options_for(plan, host, setup, descriptors)) {
    std::move(option.begin(), option.end(), std::back_inserter(arguments));
  }
  const GuardLink& guard = launch.guard;
  for (const int fd : {guard.channel, guard.status, guard.mounted})
    set_inherited(fd, Inheritance::kInherited);
  spec.guard = guard.channel;
  // Both name PID 1. Only the first also takes the exit status, and needs a reader until then.
  arguments.insert(arguments.end(),
                   {setup.guard_stays ? "--json-status-fd" : "--info-fd",
                    std::to_string(guard.status), "--block-fd", std::to_string(guard.mounted)});

  const std::vector<std::string>& words = plan.command.arguments;
  // systemd would expand a $ in the command's words.
  const size_t most_words = launch.scope.empty() ? kMostCommandArguments : 0;
  const auto rest = words.begin() + static_cast<long>(std::min(words.size(), most_words));
  spec.more_arguments.assign(rest, words.end());
  const int stage = passed.add(Fd(checked(open("/proc/self/exe", O_PATH), "open sbx itself")));
  const int spec_file = passed.add(memory_file(encode(std::move(spec))));
  arguments.insert(arguments.end(), {"--", "/proc/self/fd/" + std::to_string(stage), "--stage",
                                     std::to_string(spec_file)});
  arguments.insert(arguments.end(), words.begin(), rest);

  require_spare_descriptors(passed.highest());
  prepare_monitor_signals(host);
  const std::vector<char*> argument_list = c_strings(arguments);
  // bwrap gets no environment: neither secrets, nor an LD_PRELOAD that is meant for the command.
  const std::vector<std::string> variables =
      launch.scope.empty() ? std::vector<std::string>() : scope_variables(plan);
  const std::vector<char*> environment = c_strings(variables);
  launch.start_guard();
  execve(argument_list[0], argument_list.data(), environment.data());
  throw system_error("start " + quote(arguments[0]));
}

}  // namespace sbx::bwrap

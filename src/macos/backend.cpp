#include "macos/backend.h"

#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <string>

#include "base/files.h"
#include "base/loopback.h"
#include "base/text.h"
#include "macos/profile.h"
#include "macos/sidecar.h"
#include "macos/trace.h"
#include "paths/resolver.h"
#include "plan/network.h"
#include "plan/plan.h"
#include "run/host_files.h"
#include "run/limits.h"

namespace sbx::seatbelt {
namespace {

/// Each temp folder is named after its run's PID, which shows whether that run has ended.
void sweep_temp_folders(const RealPath& own) {
  for (const std::string& name : list_folder(own.parent()).best_effort()) {
    if (name.size() > 9 || name.find_first_not_of("0123456789") != std::string::npos) continue;
    const bool has_ended = kill(std::stoi(name), 0) != 0 && errno == ESRCH;
    if (!has_ended && name != name_of(own)) continue;
    std::error_code ignored;  // Another run may be sweeping too.
    std::filesystem::remove_all(own.parent().child(name).str(), ignored);
  }
}

void make_temp_folder(const Plan& plan) {
  const RealPath& folder = plan.temp_folder;
  make_folders(folder.parent(), 0700);
  sweep_temp_folders(folder);
  checked(mkdir(folder.c_str(), 0700), "make the temp folder " + quote(folder));
  for (const RealPath& inner : plan.temp_folders) make_folders(inner, 0700);
  for (const auto& [path, own] : plan.own_files) {
    make_folders(path.parent(), 0700);
    const Fd file = open_without_links(path, O_WRONLY | O_CREAT | O_EXCL, own.mode);
    if (!file || !write_all(file.get(), own.text)) throw system_error("write " + quote(path));
  }
}

std::string own_terminal() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (const char* name = ttyname(fd)) return name;
  }
  return "";
}

/// Makes the run's temp folder, and removes those of runs whose process is gone. Then it replaces
/// this process with sandbox-exec, which applies the profile and becomes the command.
[[noreturn]] void exec_sandbox(const Plan& plan, const std::string& log_tag) {
  make_temp_folder(plan);
  const Command& command = plan.command;
  const std::string& sandbox_exec = plan.capabilities.program.path;
  const RunDetails run{.terminal = own_terminal(), .log_tag = log_tag};
  std::vector<std::string> arguments{sandbox_exec, "-p", profile_for(plan, run), "--"};
  // The system strips DYLD_* when one of its own programs starts, so they are set again inside.
  Environment environment = plan.environment;
  Environment loader;
  for (auto entry = environment.lower_bound("DYLD_");
       entry != environment.end() && entry->first.starts_with("DYLD_");) {
    loader.insert(environment.extract(entry++));
  }
  if (!loader.empty()) {
    if (command.program.find('=') != std::string::npos) {
      throw Error("DYLD_* variables cannot reach a program with = in its path", "unset them");
    }
    arguments.emplace_back("/usr/bin/env");
    for (std::string& line : assignments(loader)) arguments.push_back(std::move(line));
  }
  arguments.push_back(command.program);
  arguments.insert(arguments.end(), command.arguments.begin() + 1, command.arguments.end());

  checked(chdir(plan.working_folder.c_str()), "enter " + quote(plan.working_folder));
  apply_limits(resource_limits(plan));
  execve(sandbox_exec.c_str(), c_strings(arguments).data(),
         c_strings(assignments(environment)).data());
  throw system_error("start " + quote(sandbox_exec));
}

class SeatbeltBackend : public Backend {
 public:
  explicit SeatbeltBackend(MacosHost host) : host_(std::move(host)) {}

  void begin(const Policy& policy, pid_t caller) override {
    caller_ = caller;
    arm_timeout(policy);
  }

  Capabilities capabilities(const BackendRequest& request) override {
    const bool launches = request.purpose != Purpose::kInspect;
    const RealPath all_runs = Resolver().resolve(host_.user_temp).path.child("sbx");
    const RealPath temp = all_runs.child(launches ? std::to_string(getpid()) : "PID");
    Capabilities can{.system = System::kMacos,
                     .program = {.path = host_.sandbox_exec},
                     .own_files_folder = temp.child(".sbx"),
                     .temp_folder = temp,
                     .rules_follow_names = true,
                     .timeout_needs_sidecar = true,
                     .no_overlay = "macOS has no overlays",
                     .no_scratch = "macOS has no scratch folders",
                     .no_replaced_files = "macOS cannot show one file in place of another"};
    const bool may_need_proxy = mode_of(request.policy.network) == NetworkMode::kAllowlist ||
                                !request.policy.credentials.empty();
    if (launches && may_need_proxy) {
      listener_ = listen_on_loopback(0);
      can.proxy_port = port_of(listener_.get());
      // The loopback is the host's, so every local program can reach that port.
      can.proxy_secret = random_token();
    }
    return can;
  }

  [[nodiscard]] std::string describe(const Plan& plan) const override {
    return profile_for(plan, {});
  }

  [[noreturn]] void start(const Plan& plan, const SidecarRequest& sidecar) override {
    profile_for(plan, {});  // Its errors must come before anything is made.
    select_descriptors(plan);
    // If the tree has changed, this is done again for another plan, with the timer still running.
    create_planned_paths(plan);
    // The command would inherit the timer, and could stop it. The sidecar keeps the time instead.
    Supervision supervision{
        .time_left = disarm_timeout(), .confine = host_.confine_sidecar, .look_up = host_.look_up};
    if (plan.dies_with_parent()) supervision.owners.push_back(caller_);
    if (!sidecar.report) launch(plan, sidecar, supervision, "");
    supervision.owners.push_back(getpid());
    trace(plan, sidecar, host_, [&](const SidecarRequest& request, const std::string& log_tag) {
      launch(plan, request, supervision, log_tag);
    });
  }

 private:
  [[noreturn]] void launch(const Plan& plan, const SidecarRequest& request,
                           const Supervision& supervision, const std::string& log_tag) {
    if (!plan.sidecar_reasons.empty()) {
      start_macos_sidecar(plan, request, std::move(listener_), supervision);
    }
    exec_sandbox(plan, log_tag);
  }

  MacosHost host_;
  pid_t caller_ = 0;
  Fd listener_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(MacosHost host) {
  return std::make_unique<SeatbeltBackend>(std::move(host));
}

}  // namespace sbx::seatbelt

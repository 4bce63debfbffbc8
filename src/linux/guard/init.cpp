#include "linux/guard/init.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/process.h"
#include "base/text.h"
#include "linux/guard/folder_events.h"
#include "run/sidecar.h"

namespace sbx::bwrap {
namespace {

/// By their numbers in proc_pid_stat(5).
enum class StatField { kState = 3, kProcessGroup = 5, kExitCode = 52 };

/// "" if it cannot be read. `process` is a folder in /proc.
std::string stat_field(const std::string& process, StatField field) {
  const std::string line = read_start(process + "/stat", 2048).best_effort();
  // The second field is a name of the process's choosing, in brackets.
  const std::vector<std::string> rest = split(line.substr(line.rfind(')') + 1), " \n");
  const size_t index = static_cast<size_t>(field) - static_cast<size_t>(StatField::kState);
  return index < rest.size() ? rest[index] : "";
}

int number_in(const std::string& text) {
  return static_cast<int>(std::strtol(text.c_str(), nullptr, 10));
}

}  // namespace

Init::Init(pid_t pid)
    : pid_(pid), folder_(on_host("/proc/" + std::to_string(pid))), process_(open_process(pid)) {}

Fd Init::open_namespace(const std::string& kind) const {
  return Fd(checked(open((folder_ + "/ns/" + kind).c_str(), O_RDONLY | O_CLOEXEC),
                    "open a namespace of the sandbox"));
}

void Init::await_start() const {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  while (stat_field(folder_, StatField::kState) != "S") {
    if (has_ended(process_) || std::chrono::steady_clock::now() > deadline) {
      throw Error("bwrap's first process did not get ready", "run `sbx doctor`");
    }
    usleep(50);
  }
}

void Init::apply_limits(const std::vector<ResourceLimit>& limits) const {
  for (const ResourceLimit& limit : limits) {
    const rlimit values{limit.soft, limit.hard};
    checked(prlimit(pid_, static_cast<__rlimit_resource>(limit.resource), &values, nullptr),
            "set a limit");
  }
}

void Init::die_with_this_process() const {
  const Fd guard = open_process(getpid());
  auto [own_end, child_end] = Channel::open();
  if (checked(fork(), "tie the run to its guard") == 0) {
    report_errors_to(child_end, [&, &channel = child_end] {
      prctl(PR_SET_NAME, "sbx-tie");
      detach_from_caller({guard.get(), process_.get(), channel.fd()}, Leave::kSession);
      channel.send_ready();
    });
    std::array<pollfd, 2> waits{
        {{.fd = guard.get(), .events = POLLIN}, {.fd = process_.get(), .events = POLLIN}}};
    while (poll(waits.data(), waits.size(), -1) < 0) usleep(1000);
    send_signal(process_, SIGKILL);
    _exit(0);
  }
  child_end.release();
  own_end.await_ready("the process that ties the run to its guard");
}

std::vector<std::string> Init::children() const {
  const std::string list = folder_ + "/task/" + std::to_string(pid_) + "/children";
  return split(read_file(list).best_effort(), " \n");
}

bool Init::has_child_in(pid_t process_group) const {
  return std::ranges::any_of(children(), [&](const std::string& child) {
    return stat_field(on_host("/proc/" + child), StatField::kProcessGroup) ==
           std::to_string(process_group);
  });
}

std::optional<int> Init::end_after_command(const Fd& command) const {
  constexpr int kRoundsToTry = 20;
  constexpr int kMostRounds = 5000;
  for (int round = 0; !has_ended(process_, std::chrono::milliseconds(1)); ++round) {
    // PID 1 has passed the status on to the monitor once it has collected the command, and sleeps
    // again. Killed before that, it would turn the status into 137.
    const bool has_reported = round >= kRoundsToTry && is_collected(command) &&
                              stat_field(folder_, StatField::kState) == "S";
    if (has_reported || round == kMostRounds) return std::nullopt;
    for (const std::string& child : children()) {
      if (number_in(child) > 0) kill(number_in(child), SIGKILL);
    }
  }
  // The monitor is held, and so has not collected it.
  const std::string code = stat_field(folder_, StatField::kExitCode);
  if (code.empty()) return std::nullopt;
  return WEXITSTATUS(number_in(code));
}

void Init::kill_all() const {
  send_signal(process_, SIGKILL);
  // PID 1 counts as ended only once every other process in its namespace has.
  await_end_of(process_);
}

InheritedSocket InheritedSocket::of(int fd) {
  struct stat status{};
  if (fstat(fd, &status) != 0) return {};
  return {.number = fd, .link = "socket:[" + std::to_string(status.st_ino) + "]"};
}

void kill_holders_of(const InheritedSocket& file) {
  for (const std::string& process : list_folder("/proc").best_effort()) {
    const int pid = number_in(process);
    if (pid <= 0 || pid == getpid() || file.link.empty()) continue;
    const std::string link = "/proc/" + process + "/fd/" + std::to_string(file.number);
    if (read_link(link).best_effort() == file.link) kill(pid, SIGKILL);
  }
}

}  // namespace sbx::bwrap

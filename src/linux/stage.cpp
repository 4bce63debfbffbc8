#include "linux/stage.h"

#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/pfr/core.hpp>
#include <csignal>
#include <cstring>
#include <type_traits>
#include <utility>

#include "base/error.h"
#include "base/fd.h"
#include "base/files.h"
#include "base/process.h"
#include "base/text.h"
#include "linux/filters.h"
#include "run/channel.h"

namespace sbx::bwrap {
namespace {

constexpr std::array kChanged{SIGINT, SIGQUIT, SIGCHLD, SIGALRM};

void restore_signals(const SignalState& state) {
  for (const int number : kChanged) {
    const bool was_ignored = std::ranges::count(state.ignored, number) > 0;
    std::signal(number, was_ignored ? SIG_IGN : SIG_DFL);
  }
  sigset_t blocked;
  sigemptyset(&blocked);
  for (const int number : state.blocked) sigaddset(&blocked, number);
  checked(sigprocmask(SIG_SETMASK, &blocked, nullptr), "restore the signal mask");
}

/// Appends to `output`, or if there is none, fills from `input`. It finds a struct's fields by
/// itself, so none can be forgotten; one of a type that it cannot carry fails the build.
struct Archive {
  std::string* output = nullptr;
  std::string_view input;

  void need(size_t size) const {
    if (output == nullptr && size > input.size()) throw Error("--stage is for sbx's own use");
  }

  void transfer_bytes(void* data, size_t size) {
    if (output != nullptr) {
      output->append(static_cast<const char*>(data), size);
      return;
    }
    need(size);
    std::memcpy(data, input.data(), size);
    input.remove_prefix(size);
  }

  void transfer_size(auto& sequence) {
    size_t size = sequence.size();
    transfer(size);
    need(size);
    sequence.resize(size);
  }

  void transfer(std::string& text) {
    transfer_size(text);
    transfer_bytes(text.data(), text.size());
  }

  template <typename Item>
  void transfer(std::vector<Item>& items) {
    transfer_size(items);
    for (Item& item : items) transfer(item);
  }

  template <typename Value>
  void transfer(Value& value) {
    if constexpr (std::is_arithmetic_v<Value> || std::is_enum_v<Value>) {
      transfer_bytes(&value, sizeof value);
    } else {
      static_assert(std::is_aggregate_v<Value>, "the stage cannot be told a value of this type");
      boost::pfr::for_each_field(value, [this](auto& field) { this->transfer(field); });
    }
  }
};

StageSpec read_spec(int file) {
  const std::string bytes = read_all(file, SIZE_MAX - 1);
  StageSpec spec;
  Archive{.input = bytes}.transfer(spec);
  return spec;
}

void check_identities(const std::vector<Identity>& identities) {
  for (const Identity& expected : identities) {
    const Fd file = open_without_links(expected.path, O_PATH);
    struct stat status{};
    if (!file || fstat(file.get(), &status) != 0 || status.st_dev != expected.device ||
        status.st_ino != expected.inode) {
      throw Error(quote(expected.path) + " was replaced during the launch", "run again");
    }
  }
}

void greet(const Channel& guard, const StageSpec& spec) {
  Parcel parcel;
  parcel.add(Role::kCommand, open_process(getpid()));
  add_listeners(spec.listeners, parcel);
  guard.send_ready(parcel);
}

void choose_inherited_descriptors(const std::vector<int>& kept) {
  for (const int fd : open_descriptors()) {
    const bool is_kept = std::find(kept.begin(), kept.end(), fd) != kept.end();
    set_inherited(fd, is_kept ? Inheritance::kInherited : Inheritance::kClosedOnExec);
  }
}

/// An interactive dash takes the terminal, and at its exit fails unless it can give it back to the
/// group that it started in. The caller's has no id in this namespace, so it starts in its own.
void prepare_for_interactive_dash(const std::vector<std::string>& arguments) {
  const std::string name = name_of(arguments.at(0));
  const auto is_plain_option = [](const std::string& word) {
    return word.starts_with('-') && word.find('c') == std::string::npos;
  };
  if ((name != "sh" && name != "dash" && name != "ash") || isatty(STDIN_FILENO) != 1 ||
      isatty(STDERR_FILENO) != 1 ||
      !std::all_of(arguments.begin() + 1, arguments.end(), is_plain_option)) {
    return;
  }
  // From a background job, this stops until the job is in front, as the shell would have to.
  if (tcdrain(STDIN_FILENO) != 0 || setpgid(0, 0) != 0) return;
  const auto earlier = std::signal(SIGTTOU, SIG_IGN);
  tcsetpgrp(STDIN_FILENO, getpid());
  std::signal(SIGTTOU, earlier);
}

[[noreturn]] void become_command(const StageSpec& spec, const std::vector<std::string>& arguments) {
  // All memory is taken first, since limits.memory may leave none.
  std::vector<std::string> through_shell{"/bin/sh", spec.program};
  through_shell.insert(through_shell.end(), arguments.begin() + 1, arguments.end());
  const std::vector<char*> direct = c_strings(arguments);
  const std::vector<char*> indirect = c_strings(through_shell);
  const std::vector<char*> environment = c_strings(spec.environment);
  apply_limits(spec.limits);
  execve(spec.program.c_str(), direct.data(), environment.data());
  if (errno == ENOEXEC) {
    const bool is_text =
        read_start(spec.program, 256).best_effort().find('\0') == std::string::npos;
    if (is_text) execve(indirect[0], indirect.data(), environment.data());
    errno = ENOEXEC;
  }
  const int cause = errno;
  throw Error(system_error("run " + quote(spec.program), cause).message,
              cause == ENOENT || cause == EACCES
                  ? "its interpreter or loader is missing or hidden; under hide = [\"/\"], extend "
                    "\"system\""
                  : "",
              {}, cause == ENOENT ? kExitNotFound : kExitCannotExecute);
}

}  // namespace

SignalState current_signals() {
  SignalState state;
  sigset_t blocked;
  checked(sigprocmask(SIG_SETMASK, nullptr, &blocked), "read the signal mask");
  for (int number = 1; number < NSIG; ++number) {
    if (sigismember(&blocked, number) == 1) state.blocked.push_back(number);
  }
  for (const int number : kChanged) {
    struct sigaction action{};
    checked(sigaction(number, nullptr, &action), "read a signal's action");
    if (action.sa_handler == SIG_IGN) state.ignored.push_back(number);
  }
  return state;
}

std::string encode(StageSpec spec) {
  std::string bytes;
  Archive{.output = &bytes}.transfer(spec);
  return bytes;
}

void run_stage(int spec_fd, std::vector<std::string> arguments) {
  const StageSpec spec = read_spec(spec_fd);
  arguments.insert(arguments.end(), spec.more_arguments.begin(), spec.more_arguments.end());
  const Channel guard{Fd(spec.guard)};
  check_identities(spec.identities);
  // The guard may forward a signal as soon as it knows this process.
  restore_signals(spec.signals);
  greet(guard, spec);
  // Landlock's rules are on what bwrap has mounted, so they need not wait for the guard.
  apply_landlock(spec.landlock, spec.keep_fds);
  choose_inherited_descriptors(spec.keep_fds);
  guard.await_ready("the guard");

  for (const std::string& folder : spec.temp_folders) make_folders(folder, 0700);
  // A folder that was entered before the guard's mounts would lead past them.
  checked(chdir(spec.working_folder.c_str()), "enter " + quote(spec.working_folder));
  if (spec.is_traced) {
    Parcel calls;
    calls.add(Role::kCalls, load_filter(Filter::kTrace));
    guard.send_ready(calls);
  }
  prepare_for_interactive_dash(arguments);
  become_command(spec, arguments);
}

}  // namespace sbx::bwrap

#include "macos/trace.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <boost/json/parse.hpp>
#include <charconv>
#include <chrono>
#include <csignal>
#include <functional>
#include <iomanip>
#include <sstream>
#include <string>

#include "base/fd.h"
#include "base/text.h"
#include "macos/profile.h"
#include "macos/sidecar.h"
#include "paths/resolver.h"
#include "plan/network.h"
#include "run/sidecar.h"

namespace sbx::seatbelt {
namespace {

using Kind = Refusal::Kind;

std::string message_in(std::string_view line) {
  boost::system::error_code failure;
  const boost::json::value event = boost::json::parse({line.data(), line.size()}, failure);
  const auto* message =
      event.is_object() ? event.get_object().if_contains("eventMessage") : nullptr;
  return message != nullptr && message->is_string() ? message->get_string().c_str() : "";
}

std::optional<Kind> kind_of_file_use(std::string_view operation) {
  if (operation.starts_with("file-read") || operation.starts_with("process-exec") ||
      operation == "file-clone") {
    return Kind::kRead;
  }
  // The log does not tell a new folder from a new file.
  if (operation == "file-write-create" || operation == "file-write-unlink")
    return Kind::kChangeName;
  if (operation.starts_with("file-write") || operation == "file-link") return Kind::kWrite;
  return std::nullopt;
}

Refusal refused_connection(std::string_view target) {
  if (target == "/private/var/run/mDNSResponder") return {Kind::kDirect, "DNS"};
  if (target.starts_with('/')) return {Kind::kSocket, std::string(target)};
  if (target.starts_with("remote:")) target.remove_prefix(target.find(':') + 1);
  const auto to = parse_host_and_port(target, 0);
  if (to && (to->address ? is_loopback(*to->address) : to->host == "localhost")) {
    return {Kind::kPort, std::to_string(to->port)};
  }
  return {Kind::kDirect, std::string(target)};
}

/// The unified log's messages about the rules that carry one tag.
class SeatbeltLog {
 public:
  using Listener = std::function<void(const SeatbeltDenial&)>;

  /// Starts `log_program`. It ends with this object, or with this process.
  SeatbeltLog(const std::string& log_program, const std::string& sandbox_exec,
              const std::string& user_temp, std::string tag, Listener listener);

  /// Passes on each denial up to now, and returns whether it got that far. The log lags, and misses
  /// what came before it began to listen. So this causes a denial of its own, and reads up to that.
  bool catch_up();

  void follow_until_readable(int fd);

  /// The last line that was no denial.
  [[nodiscard]] const std::string& last_other_line() const { return last_other_line_; }

 private:
  bool read_some();

  std::string tag_;
  std::string marker_prefix_;
  Listener listener_;
  Fd helper_;
  std::string unfinished_line_;
  std::string last_other_line_;
  int markers_asked_ = 0;
  int last_marker_seen_ = 0;
};

/// Streams the log until its input closes. For each number that it reads, it causes a marker: a
/// denial on a file with that number. It has its own process group, so `kill 0` ends all of it.
constexpr const char* kHelper = R"sh(
{ "$1" stream --style ndjson --predicate "$2"; kill 0; } &
while read -r number; do "$3" -p "$4" -- /usr/bin/touch "$5$number" 2>/dev/null; done
kill 0
)sh";

SeatbeltLog::SeatbeltLog(const std::string& log_program, const std::string& sandbox_exec,
                         const std::string& user_temp, std::string tag, Listener listener)
    : tag_(std::move(tag)),
      marker_prefix_(join_path(Resolver().resolve(user_temp).path, tag_ + "-")),
      listener_(std::move(listener)) {
  const std::vector<std::string> words{
      "sh",          "-c",
      kHelper,       "sh",
      log_program,   R"(sender == "Sandbox" AND eventMessage CONTAINS ")" + tag_ + "\"",
      sandbox_exec,  marker_profile(tag_),
      marker_prefix_};
  auto [own_end, helper_end] = Channel::open();
  if (checked(fork(), "start reading the system log") == 0) {
    const Channel channel = std::move(helper_end);
    const int socket = channel.fd();
    report_errors_to(channel, [&] {
      detach_from_caller({socket});
      for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) dup2(socket, fd);
      execve("/bin/sh", c_strings(words).data(), c_strings({"PATH=/usr/bin:/bin"}).data());
      throw system_error("start /bin/sh");
    });
    _exit(0);
  }
  helper_ = own_end.release();
}

bool SeatbeltLog::read_some() {
  constexpr size_t kLongestKept = 500;
  std::array<char, 1 << 16> bytes;
  const ssize_t size = read(helper_.get(), bytes.data(), bytes.size());
  if (size <= 0) return size < 0 && errno == EINTR;
  unfinished_line_.append(bytes.data(), static_cast<size_t>(size));
  const size_t whole = unfinished_line_.rfind('\n') + 1;
  for (const std::string& line : split(unfinished_line_.substr(0, whole), "\n")) {
    const std::optional<SeatbeltDenial> denial = parse_denial(line, tag_);
    if (!denial) {
      last_other_line_ = line.substr(0, kLongestKept);
    } else if (const std::string& target = denial->target; target.starts_with(marker_prefix_)) {
      std::from_chars(&target[marker_prefix_.size()], &target[target.size()], last_marker_seen_);
    } else {
      listener_(*denial);
    }
  }
  unfinished_line_.erase(0, whole);
  return true;
}

bool SeatbeltLog::catch_up() {
  using Clock = std::chrono::steady_clock;
  constexpr int kTries = 50;
  constexpr std::chrono::milliseconds kPause{100};
  const int first = markers_asked_ + 1;
  while (last_marker_seen_ < first && markers_asked_ < first + kTries) {
    const std::string line = std::to_string(++markers_asked_) + "\n";
    send(helper_.get(), line.data(), line.size(), MSG_NOSIGNAL);
    for (const auto next = Clock::now() + kPause;
         last_marker_seen_ < first && Clock::now() < next;) {
      pollfd wait{helper_.get(), POLLIN, 0};
      if (poll(&wait, 1, kPause.count()) > 0 && !read_some()) return false;
    }
  }
  return last_marker_seen_ >= first;
}

void SeatbeltLog::follow_until_readable(int fd) {
  std::array<pollfd, 2> waits{{{fd, POLLIN, 0}, {helper_.get(), POLLIN, 0}}};
  while (waits[0].revents == 0) {
    if (poll(waits.data(), waits.size(), -1) <= 0) continue;
    if (waits[1].revents != 0 && !read_some()) waits[1].fd = -1;
  }
}

/// The proxy's refusals, on their way from the sidecar to the tracer.
std::string encode(const std::vector<Refusal>& hosts) {
  std::ostringstream out;
  for (const Refusal& host : hosts) {
    out << std::quoted(host.target) << std::quoted(host.reason) << std::quoted(host.allow_entry)
        << host.count;
  }
  return out.str();
}

void decode(const std::string& text, RefusalLog& refusals) {
  std::istringstream in(text);
  Refusal host{Refusal::Kind::kHost};
  while (in >> std::quoted(host.target) >> std::quoted(host.reason) >>
         std::quoted(host.allow_entry) >> host.count) {
    refusals.add(host);
  }
}

void forward_signals_to(pid_t command) {
  static const pid_t target = command;
  static const int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC);
  struct sigaction action{};
  action.sa_flags = SA_RESTART;
  action.sa_handler = [](int number) {
    const int earlier = errno;
    // The terminal signals the whole job, so the command has had these already.
    const bool typed = (number == SIGINT || number == SIGQUIT) && tcgetpgrp(terminal) == getpgrp();
    if (!typed) kill(target, number);
    errno = earlier;
  };
  for (const int number : {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2}) {
    sigaction(number, &action, nullptr);
  }
}

[[noreturn]] void end_as(int status) {
  if (WIFEXITED(status)) _exit(WEXITSTATUS(status));
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(WTERMSIG(status), SIG_DFL);
  raise(WTERMSIG(status));
  _exit(128 + WTERMSIG(status));
}

}  // namespace

// The form is "[N duplicate reports for ]Sandbox: NAME(PID) deny(1) OPERATION[ TARGET]\nTAG".
std::optional<SeatbeltDenial> parse_denial(std::string_view line, std::string_view tag) {
  std::string message = message_in(line);
  const size_t end = message.rfind("\n" + std::string(tag));
  if (end == std::string::npos) return std::nullopt;
  message.resize(end);
  constexpr std::string_view kVerdict = ") deny";
  const size_t verdict = message.find(kVerdict);
  if (verdict == std::string::npos) return std::nullopt;
  const size_t space = message.find(' ', verdict + kVerdict.size());
  if (space == std::string::npos) return std::nullopt;
  const std::string rest = message.substr(space + 1);
  SeatbeltDenial denial{rest.substr(0, rest.find(' '))};
  denial.target = rest.substr(std::min(denial.operation.size() + 1, rest.size()));
  std::from_chars(message.data(), message.data() + verdict, denial.count);
  return denial;
}

std::optional<Refusal> refusal_for(const Plan& plan, const SeatbeltDenial& denial) {
  const std::string& target = denial.target;
  Refusal refusal{Kind::kOther, denial.operation + (target.empty() ? "" : " " + target)};
  if (denial.operation == "network-outbound") refusal = refused_connection(target);
  if (const auto kind = kind_of_file_use(denial.operation)) {
    if (!target.starts_with('/') || is_within(target, "/dev")) return std::nullopt;
    const Verdict verdict = plan.access.verdict(RealPath::vouched(target));
    if (*kind == Kind::kRead ? verdict.read() : *kind == Kind::kWrite && verdict.write()) {
      return std::nullopt;
    }
    refusal = {*kind, target};
  }
  refusal.count = denial.count;
  return refusal;
}

void trace(const Plan& plan, const SidecarRequest& request, const MacosHost& host,
           const TaggedLaunch& launch) {
  if (plan.options.profile) {
    throw Error("trace cannot tell the refusals of a custom macos.profile from other programs'",
                "use `sbx run`, and beside it: log stream --predicate 'sender == \"Sandbox\"'",
                plan.options.profile->rule.position);
  }
  const std::string tag = "sbx-" + random_token();
  RefusalLog refusals;
  SeatbeltLog log(host.log_program, host.sandbox_exec, host.user_temp, tag,
                  [&](const SeatbeltDenial& denial) {
                    if (auto refusal = refusal_for(plan, denial)) refusals.add(std::move(*refusal));
                  });
  if (!log.catch_up()) {
    throw Error("cannot read refusals from the system log: " + quote(log.last_other_line()),
                "on macOS, trace needs an administrator's account, and no sandbox around it");
  }

  auto [from_sidecar, to_tracer] = socket_pair();
  const auto callers_handler = std::signal(SIGCHLD, SIG_DFL);
  const pid_t child = checked(fork(), "start the command");
  if (child == 0) {
    std::signal(SIGCHLD, callers_handler);
    const int fd = to_tracer.get();
    const auto pass_on = [fd](const std::vector<Refusal>& hosts) { write_all(fd, encode(hosts)); };
    SidecarRequest own = request;
    own.report = pass_on;
    own.report_fds = {fd};
    launch(own, tag);
  }
  to_tracer.reset();
  forward_signals_to(child);

  // The sidecar writes, or closes its end, when the command has ended.
  log.follow_until_readable(from_sidecar.get());
  decode(read_all(from_sidecar.get(), 64 << 20), refusals);
  // Not reaped yet, so that no forwarded signal can reach a later process with the same PID.
  siginfo_t ended{};
  checked(waitid(P_PID, static_cast<id_t>(child), &ended, WEXITED | WNOWAIT), "await the command");
  if (!log.catch_up()) {
    write_all(STDERR_FILENO,
              render(Error("the system log stopped, so refusals may be missing", "run it again"),
                     "warning"));
  }
  request.report(refusals.sorted());
  int status = 0;
  waitpid(child, &status, 0);
  end_as(status);
}

}  // namespace sbx::seatbelt

#include "run/limits.h"

#include <sys/resource.h>
#include <sys/time.h>

#ifdef __APPLE__
#include <sys/sysctl.h>
#endif

#include <algorithm>
#include <csignal>
#include <map>

#include "base/fd.h"

namespace sbx {

std::vector<ResourceLimit> resource_limits(const Plan& plan) {
  // RLIMIT_AS would break runtimes that reserve address space; RLIMIT_DATA counts what is writable.
  const std::map<Limit, int> resources{{Limit::kCpu, RLIMIT_CPU},
                                       {Limit::kMemory, RLIMIT_DATA},
                                       {Limit::kFileSize, RLIMIT_FSIZE},
                                       {Limit::kOpenFiles, RLIMIT_NOFILE},
                                       {Limit::kProcesses, RLIMIT_NPROC}};
  std::vector<ResourceLimit> limits;
  for (const auto& [limit, resource] : resources) {
    const Setting<std::uint64_t>* setting = plan.limit(limit);
    if (setting == nullptr) continue;
    rlimit current{};
    checked(getrlimit(resource, &current), "read a limit");
    // SIGXCPU comes at the soft limit, in whole seconds, and on Linux SIGKILL one second later.
    const bool is_time = limit == Limit::kCpu;
    const std::uint64_t soft = is_time ? (setting->value + 999) / 1000 : setting->value;
    limits.push_back({resource, std::min<std::uint64_t>(soft, current.rlim_max),
                      std::min<std::uint64_t>(soft + (is_time ? 1 : 0), current.rlim_max), limit});
  }
  return limits;
}

void apply_limits(const std::vector<ResourceLimit>& limits) {
  for (const ResourceLimit& limit : limits) {
    rlimit values{limit.soft, limit.hard};
#ifdef __APPLE__
    // No process there can have more than this open, and setrlimit refuses to be told more.
    int most = 0;
    size_t size = sizeof most;
    if (limit.resource == RLIMIT_NOFILE &&
        sysctlbyname("kern.maxfilesperproc", &most, &size, nullptr, 0) == 0) {
      values.rlim_cur = values.rlim_max = std::min<rlim_t>(limit.soft, most);
    }
#endif
    checked(setrlimit(limit.resource, &values), "set a limit");
  }
}

void arm_timeout(const Policy& policy) {
  const auto timeout = policy.options.limits.find(Limit::kTimeout);
  if (timeout == policy.options.limits.end()) return;
  sigset_t alarm;
  sigemptyset(&alarm);
  sigaddset(&alarm, SIGALRM);
  checked(sigprocmask(SIG_UNBLOCK, &alarm, nullptr), "set the timeout");
  if (std::signal(SIGALRM, SIG_DFL) == SIG_ERR) throw system_error("set the timeout");
  const std::uint64_t milliseconds = timeout->second.value;
  itimerval timer{};
  timer.it_value.tv_sec = static_cast<time_t>(milliseconds / 1000);
  timer.it_value.tv_usec = static_cast<suseconds_t>(milliseconds % 1000 * 1000);
  checked(setitimer(ITIMER_REAL, &timer, nullptr), "set the timeout");
}

std::optional<std::chrono::milliseconds> disarm_timeout() {
  const itimerval never{};
  itimerval timer{};
  checked(setitimer(ITIMER_REAL, &never, &timer), "stop the timeout");
  const auto left = std::chrono::seconds(timer.it_value.tv_sec) +
                    std::chrono::microseconds(timer.it_value.tv_usec);
  if (left.count() == 0) return std::nullopt;
  return std::chrono::ceil<std::chrono::milliseconds>(left);
}

}  // namespace sbx

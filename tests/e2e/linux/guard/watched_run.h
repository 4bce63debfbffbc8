#pragma once

#include <optional>

#include "e2e/common.h"
#include "e2e/companions.h"

/// A run that goes on while the test changes the tree, and that takes one order after another.
class WatchedRun : public World {
 public:
  /// The orders come through a folder that no rule is on.
  void begin() {
    folder("../orders");
    flags.insert(flags.end(), {"--write", path("../orders")});
    run.emplace(start_inside("orders=" + path("../orders").string() + R"sh(
echo up; n=0
while :; do
  until test -e $orders/$n; do sleep 0.005; done
  sh $orders/$n > $orders/out 2>&1; echo $? > $orders/new; mv $orders/new $orders/$n.status
  n=$((n + 1))
done)sh"));
    run->await("up");
  }

  /// Whether `script` succeeds inside, once the watcher has nothing left to do.
  bool can(const std::string& script) {
    await_idle_watcher();
    const std::string order = "../orders/" + std::to_string(orders_++);
    write("../orders/next", script);
    std::filesystem::rename(path("../orders/next"), path(order));
    REQUIRE(eventually([&] { return exists(order + ".status"); }));
    const std::string status = read(order + ".status");
    REQUIRE(status != "127\n");
    if (status != "0\n") REQUIRE_THAT(said(), !has(kSecret));
    return status == "0\n";
  }

  /// What the last order printed.
  [[nodiscard]] std::string said() const { return read("../orders/out"); }

  [[nodiscard]] int watcher() {
    if (watcher_ == 0) watcher_ = companion_of(*this, *run, "sbx-guard");
    return watcher_;
  }

  /// An event makes the watcher runnable before the call that caused it returns. So once it sleeps
  /// in poll again, it has dealt with every change so far.
  void await_idle_watcher() {
    if (!is_watched) return;
    const std::string process = "/proc/" + std::to_string(watcher());
    REQUIRE(eventually([&] {
      return read(process + "/stat").find(") S") != std::string::npos &&
             read(process + "/wchan").find("futex") == std::string::npos;
    }));
  }

  void overflow_events() const {
    must(python(R"py(
import os
for i in range(int(open('/proc/sys/fs/inotify/max_queued_events').read()) // 2 + 1):
    os.mknod('file'); os.unlink('file'))py"));
  }

  std::optional<Process> run;
  bool is_watched = true;

 private:
  int orders_ = 0;
  int watcher_ = 0;
};

#define NEEDS_FULL_TIER() SKIP_UNLESS(guard_can_mount(), "only in the full tier is a rule put back")

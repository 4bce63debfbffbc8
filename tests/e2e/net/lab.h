#pragma once

#include <optional>

#include "e2e/common.h"

/// A World whose runs start in the network of lab.py, which has a resolver and servers of its own.
class Lab : public World {
 public:
  Lab();

  /// As `start_inside` and `inside`, but in the lab.
  [[nodiscard]] Process start_in_lab(const std::string& script) const;
  [[nodiscard]] Result in_lab(const std::string& script) const {
    return start_in_lab(script).wait();
  }
  /// The output of a script that must succeed.
  [[nodiscard]] std::string prints(const std::string& script) const;
  /// `sbx WORDS…` in the lab.
  [[nodiscard]] Process start_sbx_in_lab(const Words& words) const;

  /// What one of the lab's servers has logged: "dns", "web" or "upstream".
  [[nodiscard]] std::string log(const std::string& server) const;

 private:
  std::optional<Process> servers_;
};

/// The script, with no variable that names the proxy.
inline std::string unproxied(const std::string& script) {
  return "unset http_proxy https_proxy all_proxy HTTP_PROXY HTTPS_PROXY ALL_PROXY "
         "NODE_USE_ENV_PROXY GIT_SSH_COMMAND\n" +
         script;
}

#define SKIP_UNLESS_DIRECT() \
  SKIP_UNLESS(guard_can_mount(), "direct connections need a guard that can mount")

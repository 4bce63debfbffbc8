#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>

#include "run/sidecar.h"

namespace sbx::seatbelt {

/// When the sidecar ends the command, how it confines itself, and how it resolves names.
struct Supervision {
  std::vector<pid_t> owners;  ///< The command is killed if one of these ends.
  std::optional<std::chrono::milliseconds> time_left;
  void (*confine)() = nullptr;
  std::vector<Address> (*look_up)(const std::string& name) = nullptr;
};

/// Returns once the sidecar is ready. Under an allowlist, it serves the proxy on `listener`.
void start_macos_sidecar(const Plan& plan, const SidecarRequest& request, Fd listener,
                         const Supervision& supervision);

/// 32 hexadecimal digits that no other program can guess.
std::string random_token();

}  // namespace sbx::seatbelt

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "net/address.h"
#include "run/backend.h"

namespace sbx::seatbelt {

/// What only a Mac has. The rest of this folder also builds on Linux, where the tests pass fakes
/// for these. A dry run uses the defaults.
struct MacosHost {
  std::string sandbox_exec = "/usr/bin/sandbox-exec";
  std::string log_program = "/usr/bin/log";
  std::string user_temp = "/private/var/folders/xx/USER/T";
  /// Runs in the sidecar before it reads a byte from the command.
  void (*confine_sidecar)() = nullptr;
  /// As ResolverConfig::ask_system. Only libSystem knows a VPN's resolvers for single domains.
  std::vector<Address> (*look_up)(const std::string& name) = nullptr;
};

std::unique_ptr<Backend> make_backend(MacosHost host);

}  // namespace sbx::seatbelt

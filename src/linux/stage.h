#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "linux/landlock.h"
#include "linux/listeners.h"
#include "run/limits.h"

// The stage is what bwrap starts inside, as `sbx --stage FD ARGUMENTS…`. It has no privilege. It
// waits for the guard, applies Landlock and the limits, and becomes the command.
namespace sbx::bwrap {

/// How the caller had its signals. sbx and bwrap change some, and the command gets them back.
struct SignalState {
  std::vector<int> ignored;  ///< Of those that sbx changes.
  std::vector<int> blocked;
};

SignalState current_signals();

/// A path, and the file that must be there inside.
struct Identity {
  std::string path;
  std::uint64_t device;
  std::uint64_t inode;
};

/// Everything that the stage is told. It travels in a memory file, so that none of it, the
/// environment least of all, shows in bwrap's arguments or in PID 1.
struct StageSpec {
  int guard = -1;  ///< The channel to the guard.
  std::vector<Identity> identities;
  ListenerPorts listeners;  ///< Only in the reduced tier, where the guard cannot open them.
  bool is_traced = false;

  std::vector<std::string> temp_folders;
  LandlockRules landlock;
  std::vector<ResourceLimit> limits;
  std::vector<int> keep_fds;
  SignalState signals;
  std::string working_folder;
  std::string program;
  std::vector<std::string> more_arguments;
  std::vector<std::string> environment;
};

/// Only ever read by the same executable that wrote it.
std::string encode(StageSpec spec);

[[noreturn]] void run_stage(int spec_fd, std::vector<std::string> arguments);

}  // namespace sbx::bwrap

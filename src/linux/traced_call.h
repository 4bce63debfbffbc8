#pragma once

#include <linux/seccomp.h>
#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "plan/network.h"

namespace sbx::bwrap {

/// A path among a call's arguments, and what the call would do with it.
struct PathUse {
  enum class Action {
    kLook,
    kEnter,
    kRead,
    kWrite,
    kWriteUnfollowed,  ///< Of a link itself, if the path is one.
    kWriteOrCreate,
    kCreate,
    kMakeFolder,
    kRemove,
    kReplace,
  };

  Action action;
  std::string path;  ///< Absolute, and not resolved.
};

/// The address of a bind or a connect. At most one member is set.
struct SocketUse {
  std::string path;
  std::optional<Destination> destination;
};

/// Reads the arguments of a system call that a traced process waits in. What cannot be read is left
/// out. The process may change them afterwards, so no rule may rest on them.
class TracedCall {
 public:
  explicit TracedCall(const seccomp_notif& call) : call_(call) {}

  [[nodiscard]] std::vector<PathUse> paths() const;
  [[nodiscard]] SocketUse socket() const;

  /// Whether the process would find something at `path`.
  [[nodiscard]] bool sees(const std::string& path) const;
  /// Whether it would find a folder there that it cannot enter, as a mask is.
  [[nodiscard]] bool finds_closed(const std::string& path) const;
  /// The name of its executable.
  [[nodiscard]] std::string program() const;

 private:
  [[nodiscard]] PathUse::Action action_of_open(int path_argument) const;
  size_t peek(std::uint64_t address, void* data, size_t size) const;
  [[nodiscard]] std::string peek_string(std::uint64_t address) const;
  [[nodiscard]] std::string in_process(const std::string& name) const;
  [[nodiscard]] std::string absolute(int folder, const std::string& path) const;

  const seccomp_notif& call_;
};

}  // namespace sbx::bwrap

#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

#include "base/fd.h"

namespace sbx {

/// Carries bytes from one socket to another without copying them. Neither call blocks, and each
/// returns what read(2) would.
struct Pipe {
  ssize_t fill_from(int socket, size_t most);
  ssize_t drain_into(int socket);

  Fd read_end;
  Fd write_end;
  size_t held = 0;
};

/// A few pipes, each lent for one transfer, so that an idle connection holds none. They are few
/// because the kernel counts their pages against a limit that all of a user's programs share.
class PipePool {
 public:
  /// None if all are lent, or the system has no splice(2).
  std::optional<Pipe> borrow();

  /// A pipe that still holds one connection's bytes is closed, and never lent to another.
  void give_back(Pipe pipe);

 private:
  std::vector<Pipe> idle_;
  size_t lent_ = 0;
};

}  // namespace sbx

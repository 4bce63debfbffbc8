#pragma once

#include "proxy/proxy.h"
#include "run/refusals.h"
#include "run/warnings.h"

namespace sbx {

/// Where the proxy's decisions go: each to --net-log, and each refusal to `refusals`.
class NetworkLog {
 public:
  /// `file` is the descriptor of --net-log, or -1.
  NetworkLog(int file, RefusalLog& refusals, Warnings& warnings)
      : file_(file), refusals_(refusals), warnings_(warnings) {}

  void operator()(const Decision& decision);

 private:
  int file_;
  RefusalLog& refusals_;
  Warnings& warnings_;
  bool has_warned_ = false;
};

}  // namespace sbx

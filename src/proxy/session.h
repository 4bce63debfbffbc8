#pragma once

#include "proxy/router.h"

namespace sbx {

/// What the sessions of one proxy share.
struct Services {
  const ProxyConfig& config;
  Router& router;
  PipePool& pipes;
};

enum class Admission { kWelcome, kOverLimit };

/// Serves one client of the proxy's port to the end, in whichever protocol it speaks.
Task<> run_session(Stream client, Services services, Admission admission);

}  // namespace sbx

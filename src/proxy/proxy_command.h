#pragma once

#include <unistd.h>

#include <string_view>

#include "base/environment.h"
#include "net/host.h"

namespace sbx {

/// ssh's ProxyCommand: joins `input` and `output` to a tunnel through the proxy that `environment`
/// names. Returns 0 once the server has closed. Throws if the tunnel is refused or breaks.
int run_proxy_command(std::string_view host, std::string_view port,
                      const Environment& environment = current_environment(),
                      int input = STDIN_FILENO, int output = STDOUT_FILENO);

/// Whether the sandbox's proxy refuses a tunnel by its rules. Throws if it gives no answer.
bool proxy_forbids(const Destination& destination);

/// What the proxy would do with a connection.
struct HostAnswer {
  bool allowed = false;
  std::string reason;
  std::string allow_entry;  ///< Of a refusal: what network.allow lacks, or "".
};

/// Asks the proxy on `port`, which looks nothing up and logs nothing. Throws if it gives no answer.
HostAnswer ask_proxy_about(const Destination& destination, std::uint16_t port);

}  // namespace sbx

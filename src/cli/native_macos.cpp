#include <unistd.h>

#include <array>
#include <climits>

#include "cli/native.h"
#include "plan/descriptors.h"
#include "seatbelt/launch.h"
#include "seatbelt/profile.h"
#include "sidecar/macos_sidecar.h"

// In libSystem. Its header marks it deprecated, as it does sandbox-exec.
extern "C" int sandbox_init(const char* profile, std::uint64_t flags, char** error);

namespace sbx::cli {
namespace {

void confine_sidecar() {
  char* error = nullptr;
  if (sandbox_init("(version 1)(deny default)(allow signal sysctl-read)"
                   "(allow network-outbound (remote ip \"*:*\"))"
                   "(allow network-bind network-inbound (local ip \"*:*\"))",
                   0, &error) != 0) {
    throw Error(std::string("cannot confine the sidecar: ") + error,
                "sandboxes do not nest on macOS");
  }
}

std::string user_temp_folder() {
  std::array<char, PATH_MAX> path{};
  if (confstr(_CS_DARWIN_USER_TEMP_DIR, path.data(), path.size()) == 0) {
    throw system_error("find the user's temp folder");
  }
  return path.data();
}

}  // namespace

System native_system() { return System::kMacos; }

void start(Resolution& resolution, const Command& command, const SidecarRequest& sidecar) {
  Plan& plan = resolution.plan;
  if (sidecar.report) {
    throw Error("trace is not available on macOS, which tells only the system log of a refusal",
                "use `sbx run`, and beside it: log stream --predicate 'sender == \"Sandbox\"'");
  }
  seatbelt::profile_for(plan, {});  // Its errors must come before anything is made.
  select_descriptors(plan);
  for (const std::string& folder : plan.to_create) make_folders(folder);
  const std::uint16_t port =
      sidecar_reasons(plan).empty() ? 0 : start_macos_sidecar(plan, sidecar, confine_sidecar);
  seatbelt::launch(plan, command, user_temp_folder(), port);
}

}  // namespace sbx::cli

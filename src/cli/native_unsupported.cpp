#include "cli/native.h"

namespace sbx::cli {
namespace {

Error unsupported() {
  return Error("sbx has no backend for this operating system",
               "run it on Linux (WSL2 too) or macOS; `--dry-run --target` works anywhere");
}

}  // namespace

System native_system() { throw unsupported(); }

void start(Resolution& /*resolution*/, const Command& /*command*/,
           const SidecarRequest& /*sidecar*/) {
  throw unsupported();
}

}  // namespace sbx::cli

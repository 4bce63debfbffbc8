#pragma once

#include <string>
#include <vector>

namespace sbx::bwrap {

/// 0 if the kernel has no Landlock, or has it turned off.
int landlock_abi();
bool landlock_governs_sockets();

/// Whether it can keep signals and abstract sockets in. Some kernels report the ABI and lack that.
bool landlock_has_scopes();

/// A second wall behind the mounts, for what a read-only mount lets through: FIFOs, Unix sockets,
/// and files reopened through /proc/self/fd.
struct LandlockRules {
  bool files = false;
  bool abstract_sockets = false;  ///< None of the host's can be reached.
  bool signals = false;           ///< None leaves the sandbox.
  std::vector<std::string> writable;
  std::vector<std::string> sockets;
};

/// Those of `streams` that are open for writing may be opened again.
void apply_landlock(const LandlockRules& rules, const std::vector<int>& streams);

}  // namespace sbx::bwrap

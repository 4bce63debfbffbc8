#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "plan/plan.h"
#include "run/sidecar.h"

namespace sbx {

/// One thing that `doctor` has learned about the host.
struct Finding {
  enum class Health { kOk, kWeaker, kFailed };

  Health health = Health::kOk;
  std::string name;
  std::string detail;
  std::string fix;
};

/// What a backend needs to know before there is a plan.
struct BackendRequest {
  Purpose purpose;
  const Policy& policy;
  const Anchors& anchors;
  Diagnostics& diagnostics;
};

/// The folders of a draft: see store/draft.h.
struct DraftLayers {
  std::string project;
  std::string upper;
  std::string work;
};

/// All that sbx needs of one operating system's sandbox. A launch calls `begin`, `capabilities` and
/// `start`, in that order.
class Backend {
 public:
  virtual ~Backend() = default;

  /// Puts this process under the policy's timeout, and ties it to `caller` if the policy says so.
  /// Planning can hang on a file system, so this comes first.
  virtual void begin(const Policy& policy, pid_t caller) = 0;

  /// Does what is left to do of runs that were killed, and returns what the user should be told. It
  /// comes before a launch looks at anything, since those runs' commands have written it.
  virtual std::vector<Error> end_killed_runs() { return {}; }

  /// Looks at the host. For a launch, it also reserves what the plan will name, such as a port.
  virtual Capabilities capabilities(const BackendRequest& request) = 0;

  /// Comes after `capabilities`. `store` is where lasting writes would go, or "" if none do.
  [[nodiscard]] virtual OverlaySupport overlay_support(const std::string& /*store*/) const {
    return {};
  }

  /// From now on this process sees the project as the draft has it, and writes only to the draft.
  virtual void enter_draft(const DraftLayers& /*draft*/) {
    throw Error("--draft needs overlays, which this system does not have");
  }

  /// Keeps a lock on something in the store for as long as the sandbox lives.
  virtual void keep_lock(Fd /*lock*/) {}

  /// Optional: what to call just before the scan reads a folder.
  virtual std::function<void(const RealPath&)> scan_hook() { return {}; }

  /// A change to the tree since `plan` was made that this backend could not follow.
  [[nodiscard]] virtual std::optional<Error> change_since(const Plan& /*plan*/) const {
    return std::nullopt;
  }

  /// Why no sandbox can start here, if that can be told without trying.
  [[nodiscard]] virtual std::optional<Error> obstacle() const { return std::nullopt; }

  /// Each way in which the baseline's isolation is weaker here than on a current host.
  [[nodiscard]] virtual std::vector<std::string> weaknesses(const Plan& /*plan*/) const {
    return {};
  }

  /// What `doctor` should say of the kernel's features.
  [[nodiscard]] virtual std::vector<Finding> findings() const { return {}; }

  /// What the backend's program would get. Throws if it could not enforce the plan.
  [[nodiscard]] virtual std::string describe(const Plan& plan) const = 0;

  /// Starts the sidecar if one is needed, and replaces this process with the backend's program.
  [[noreturn]] virtual void start(const Plan& plan, const SidecarRequest& sidecar) = 0;
};

// Each system's folder has one file that defines these three.

/// Throws on a system that has no backend.
System native_system();
std::unique_ptr<Backend> native_backend();
/// Returns unless `words` are the backend's call of sbx from inside a sandbox.
void enter_stage_if_asked(const std::vector<std::string>& words);

}  // namespace sbx

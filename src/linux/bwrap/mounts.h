#pragma once

#include <string>
#include <vector>

#include "plan/plan.h"

namespace sbx::bwrap {

/// Who takes a step in the full tier. In the reduced tier, bwrap takes them all.
enum class Placer {
  kBwrap,  ///< It shows something of the host's, or leads to a step that does.
  kGuard,  ///< It needs nothing but the view that bwrap leaves.
};

/// One step in building the sandbox's view of the files.
struct Mount {
  enum class Kind {
    kBind,          ///< The host's `source`, writable.
    kBindReadOnly,  ///< The host's `source`.
    kBindDevice,
    kOverlay,     ///< bwrap mounts it, and its writes end with the run.
    kOwnOverlay,  ///< The launcher has mounted it, and bwrap binds it.
    kTmpfs,       ///< With `mode`.
    kDev,
    kEmptyDev,  ///< For the guard to fill.
    kProc,
    kMessageQueues,
    kMaskFile,    ///< Opening it fails.
    kMaskFolder,  ///< Entering it fails.
    kMaskName,    ///< Over a placeholder. The name looks missing.
    kStub,        ///< What `fake_stat` describes, in a tmpfs.
    kRemountReadOnly,
    kFolder,    ///< With `mode`, in a tmpfs.
    kFile,      ///< One of the plan's own files, in a tmpfs.
    kFileOver,  ///< The text `source`, over a host file.
    kLink,      ///< With the text `source`, in a tmpfs.
    kChmod,
  };

  Kind kind = Kind::kMaskFile;
  RealPath path;
  std::string source;
  unsigned mode = 0;
  Placer placer = Placer::kBwrap;
  std::optional<FakeStat> fake_stat;  ///< Of a file's mask, and of a stub.
  bool may_vanish = false;            ///< A scan found the path, and no rule names it.
  /// Of a mask in a scratch folder or an overlay, where nothing is there yet to mount on.
  bool lacks_mount_point = false;
};

/// Steps that build the plan's mount points, each folder before what is in it. No step is a no-op.
/// `own` are sbx's additions, each in a path that the plan leaves as it is.
std::vector<Mount> mounts_for(const Plan& plan, const std::vector<Mount>& own);

}  // namespace sbx::bwrap

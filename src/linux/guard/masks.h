#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/fd.h"
#include "paths/scan.h"
#include "plan/plan.h"

namespace sbx::bwrap {

class GitCopies;

/// What the rules take away at a path, compared with the folder that it is in.
enum class Loss { kNothing, kWriting, kAll };

Loss loss_by_rules(const Plan& plan, const RealPath& path);

/// Places masks, read-only mounts and pins, at the launch and afterwards. It works in the sandbox's
/// mount namespace, mounts only by descriptor, follows no link, and only ever takes access away.
///
/// The masks are kept in a tmpfs of their own, the work folder. A mask is one of:
///
/// - an empty folder of mode 0;
/// - a regular file of mode 0, which tools take for a file that they may not read. It has a size,
///   since `npm pack` and others do not open an empty file, and would ship it as one;
/// - the same with a FakeStat;
/// - a link that leads nowhere, so that a held name looks missing;
/// - a file of the kernel's in place of the one of mode 0, where the command may gain capabilities
///   over its own files, and so would read that one as empty.
class Masks {
 public:
  enum class Outcome {
    kHolds,    ///< The rule is in force, or there is none.
    kMissing,  ///< Nothing is there, or a link is on the way.
    kLink,     ///< A link is there. It is not followed.
  };

  /// Mounts the work folder, and fills it. Each of `copies` takes the place of a read-only mount.
  Masks(const Plan& plan, GitCopies& copies);
  /// For another plan in the same sandbox. It works in a folder of `first`'s work folder.
  Masks(const Plan& plan, GitCopies& copies, Masks& first);

  /// As loss_by_rules, and for a later match of a wildcard in filesystem.hide too.
  [[nodiscard]] Loss loss_at(const RealPath& path) const;

  /// Mounts on `path`, whatever is mounted there already. `filled` names a folder of `new_folder`,
  /// to serve in place of the empty mask.
  Outcome place(const RealPath& path, Loss loss, const std::string& filled = "");

  /// Places `loss` unless it is in force already, and pins the folders above `path`.
  Outcome enforce(const RealPath& path, Loss loss);

  /// Enforces the rules on each match at or below `start`. The result has those that lose access.
  ScanResult enforce_matches(const RealPath& start,
                             const std::function<void(const RealPath&)>& before_reading = {});

  /// Whether a link to `target` gives the command what `loss` takes away.
  [[nodiscard]] bool escapes(const RealPath& target, Loss loss) const;

  /// Makes a link unusable, by a mask on the link itself. False if it has gone.
  bool close_link(const RealPath& path);

  /// Keeps `path` from being moved or removed. False if it is not there.
  bool pin(const RealPath& path);
  void pin_ancestors(const RealPath& path);
  /// Lets go of the pins at or below `top` whose files are no longer there.
  void drop_stale_pins(const RealPath& top);

  /// Makes an empty folder in the work folder, and returns its path. That works until `close`.
  std::string new_folder();
  /// The same as a handle, which works at any time.
  Fd open_new_folder();
  /// Covers the work folder, whose second views hold files without their masks.
  void close();

  /// Takes away the mask and the pin on `path`. Only for when no command is running.
  void uncover(const RealPath& path);

 private:
  struct Pin {
    std::string slot;  ///< Its name in the work folder.
    dev_t device = 0;
    ino_t inode = 0;
  };

  Fd cover_for(const RealPath& path, const Fd& point, mode_t mode, Loss loss);
  Fd mask_with(const FakeStat& fake_stat);
  [[nodiscard]] Loss loss_for(const Found& found) const;
  bool enforce_found(const Found& found);
  std::string new_slot(bool is_folder);
  PathMap<Pin>::iterator unpin(PathMap<Pin>::iterator pin);

  const Plan& plan_;
  const GitCopies& copies_;
  PatternSet hidden_patterns_;
  Fd work_;
  Fd plain_;  ///< A read-only view of the plain masks. Each copy of one inherits that.
  size_t slots_ = 0;
  PathMap<Pin> pins_;
};

/// Makes the file, link or folder that `fake_stat` describes, unreadable.
void make_stub(int folder, const std::string& name, const FakeStat& fake_stat);

}  // namespace sbx::bwrap

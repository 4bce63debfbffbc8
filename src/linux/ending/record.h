#pragma once

#include <string>

#include "base/fd.h"
#include "linux/ending/quarantine.h"

namespace sbx::bwrap {

/// A run's QuarantinePlan, in the store. The guard keeps it locked, and removes it once it has
/// settled the quarantine. So a record that nobody has locked is that of a guard that was killed.
class QuarantineRecord {
 public:
  /// Keeps nothing if there is nothing to settle, or no store that can be written.
  QuarantineRecord(const QuarantinePlan& plan, const Environment& environment);

  void remove();

 private:
  Fd folder_;
  std::string name_;
  Fd lock_;
};

/// Does the work of each guard that was killed before the end of its run.
Notices settle_for_killed_guards(const Environment& environment);

}  // namespace sbx::bwrap

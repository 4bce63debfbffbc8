#pragma once

#include "linux/ending/quarantine.h"

namespace sbx::bwrap {

/// Undoes what would send git outside to another config, and what no mount can prevent: the files
/// of Plan::forbidden and GitPlan::pointers. Editors and prompts run git all the time, so this
/// cannot wait for the end of the run.
class Redirections {
 public:
  explicit Redirections(const Plan& plan) : plan_(plan) {}

  /// Throws if it cannot, or if the command keeps putting the file back.
  void undo(const RealPath& path);

  [[nodiscard]] const Notices& notices() const { return notices_; }

 private:
  // Each is false if there was nothing to undo.
  bool remove(const RealPath& path);
  bool undo_head(const RealPath& path);
  bool restore_pointer(const RealPath& path, const std::string& text);

  const Plan& plan_;
  PathMap<int> times_;
  Notices notices_;
};

}  // namespace sbx::bwrap

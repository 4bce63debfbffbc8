#pragma once

#include "property/scenario.h"
#include "support/world.h"

/// A scenario on the disk. `real` turns its paths into those of the disk.
class BuiltScenario {
 public:
  explicit BuiltScenario(const Scenario& scenario);

  [[nodiscard]] std::string real(const std::string& text) const;
  /// `sbx COMMAND… FLAGS… REST…`.
  [[nodiscard]] Result sbx(Words command, const Words& rest) const;
  /// What is there now. A file's `target` is its content.
  [[nodiscard]] Tree snapshot() const;

 private:
  World world_;
};

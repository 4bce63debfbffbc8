#pragma once

#include <string>

#include "e2e/policy/own_network.h"

/// The titles of the recipes in sbx-cookbook(7).
Words recipe_titles();

/// That recipe as a script, which writes its files and runs its commands.
std::string recipe(const std::string& title);

/// A repository with a secret in it. Its scripts run beside mock_hosts.py, which is all that they
/// can reach.
struct Cookbook : OwnNetwork {
  Cookbook();

  /// Puts a shell script on PATH in place of the real tool.
  void fake(const std::string& tool, const std::string& script) const;
  /// Makes the script what `make test` runs.
  void make_test_runs(const std::string& script) const;
  /// What a script prints. It must succeed.
  std::string cook(const std::string& script) const;  // NOLINT(modernize-use-nodiscard)
};

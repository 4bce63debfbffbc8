#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/flags.h"
#include "run/backend.h"

namespace sbx::cli {

/// What the policy flags come to on this host. Every command starts from one of these.
struct Resolution {
  Policy policy;
  std::unique_ptr<Backend> backend;
  std::unique_ptr<const Plan> plan;  ///< Null if errors stopped the work before there was one.
  Diagnostics diagnostics;

  PlanRequest request;

  /// Prints the warnings and all errors but the last, which it throws.
  void require_valid() const;
};

/// `request` has the purpose and, for a launch, the command; the rest of it is filled in here.
/// Never throws for a fault of the policy: see `diagnostics`.
Resolution resolve(const Arguments& arguments, PlanRequest request = {});

/// --target, or this system.
System target_system(const Arguments& arguments);

}  // namespace sbx::cli

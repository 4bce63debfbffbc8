#pragma once

#include "plan/plan.h"
#include "policy/load.h"
#include "support/world.h"

/// The plan for `text` in the world's project, with `backend` as the program that enforces it.
inline sbx::Plan planned(const World& world, const std::string& text, sbx::System system,
                         const std::string& backend) {
  world.write("../p.toml", text);
  const sbx::Environment environment(world.environment.begin(), world.environment.end());
  sbx::Diagnostics found;
  const sbx::Policy policy =
      sbx::load_policy({{"../p.toml"}, {}, system, world.project, environment}, found);
  const auto choose = [&](auto&&...) { return sbx::BackendTraits{backend}; };
  sbx::Plan plan =
      sbx::make_plan(policy, {system, "", world.project, environment, "", choose}, found);
  if (!found.errors.empty()) throw sbx::Error(found.errors[0]);
  return plan;
}

#pragma once

#include <unistd.h>

#include "policy/load.h"
#include "run/backend.h"
#include "support/world.h"

/// The plan for `text` in the world's project. For a launch, `request` has its purpose and words.
inline sbx::Plan planned(const World& world, const std::string& text, sbx::System system,
                         sbx::Backend& backend, sbx::PlanRequest request = {}) {
  world.write("../p.toml", text);
  const sbx::Environment environment(world.environment.begin(), world.environment.end());
  sbx::Diagnostics found;
  const sbx::Policy policy = sbx::load_policy({.policies = {"../p.toml"},
                                               .system = system,
                                               .current_folder = world.project,
                                               .environment = environment},
                                              found);
  if (request.purpose != sbx::Purpose::kInspect) backend.begin(policy, getppid());
  request.anchors = sbx::find_anchors(world.project, "", environment);
  request.capabilities = backend.capabilities({.purpose = request.purpose,
                                               .policy = policy,
                                               .anchors = request.anchors,
                                               .diagnostics = found});
  sbx::Plan plan = sbx::make_plan(policy, request, found);
  if (!found.errors.empty()) throw sbx::Error(found.errors[0]);
  if (request.purpose != sbx::Purpose::kInspect && plan.network_plan.ca_file) {
    sbx::add_certificates(plan, sbx::make_certificates(policy, plan.anchors));
  }
  return plan;
}

#include "plan/own_protections.h"

#include <algorithm>

#include "base/text.h"
#include "policy/catalog.h"

namespace sbx {
namespace {

using Reason = Rule::Kind;

void protect_policies(Planner& planner) {
  for (const std::string& file : planner.policy.files) {
    planner.plan.policy_files.push_back(planner.disk.resolve(file).path);
    planner.protections.push_back({.path = file, .reason = Reason::kPolicyFile});
  }
  for (const std::string& folder : policy_folders(planner.plan.anchors.environment)) {
    planner.protections.push_back({.path = folder,
                                   .reason = Reason::kPolicyFolder,
                                   .if_missing = Protection::IfMissing::kHold});
  }
}

/// A script's interpreter must read it, and it is as much a policy as any file.
void protect_script(Planner& planner) {
  const std::string& script = planner.request.wrapper;
  if (script.empty()) return;
  const Resolved file = planner.disk.resolve(script);
  const std::vector<RealPath>& policies = planner.plan.policy_files;
  if (std::find(policies.begin(), policies.end(), file.path) != policies.end()) return;
  planner.reveal(file, own_rule(Reason::kWrapper, script), Planner::Hiding::kOverride);
  planner.protections.push_back({.path = script, .reason = Reason::kWrapper});
}

void protect_programs(Planner& planner) {
  const BackendProgram& backend = planner.plan.capabilities.program;
  for (const RealPath& path : backend.must_be_unwritable) {
    if (!planner.plan.access.verdict(path).writes_host()) continue;
    throw Error("the only bwrap is " + quote(backend.path) + ", which a command could have planted",
                "install it (`apt install bubblewrap`), or name one with --bwrap");
  }
  planner.protections.push_back({.path = planner.plan.sbx, .reason = Reason::kSbx});
  planner.protections.push_back({.path = backend.path, .reason = Reason::kBackend});
  for (const std::string& path : backend.looked_for_before) {
    planner.protections.push_back(
        {.path = path, .reason = Reason::kBackend, .if_missing = Protection::IfMissing::kHold});
  }
}

/// A record that the command could change would prove nothing.
void protect_outputs(Planner& planner) {
  for (const std::string& output : planner.request.outputs) {
    const Resolved file = planner.disk.resolve(output);
    const bool is_stream = file.kind != FileKind::kFile && file.kind != FileKind::kMissing;
    if (is_stream || !planner.plan.access.verdict(file.path).writes_host()) continue;
    if (file.kind == FileKind::kMissing) planner.plan.to_create[file.path] = FileKind::kFile;
    planner.protections.push_back({.path = file.path, .reason = Reason::kOutput});
  }
}

void deny_host_sockets(Planner& planner) {
  const PathMap<Rule>& listed = planner.plan.sockets;
  for (const RealPath& socket : planner.plan.capabilities.sockets_to_deny) {
    const auto lists_it = [&](const auto& entry) { return is_within(socket, entry.first); };
    if (std::any_of(listed.begin(), listed.end(), lists_it)) continue;
    planner.protections.push_back({.path = socket,
                                   .reason = Reason::kHostSocket,
                                   .kind = Restriction::Kind::kDeny,
                                   .presence = Place::Presence::kFleeting});
  }
}

}  // namespace

void protect_own_files(Planner& planner) {
  protect_policies(planner);
  protect_script(planner);
  protect_programs(planner);
  protect_outputs(planner);
  deny_host_sockets(planner);
}

}  // namespace sbx

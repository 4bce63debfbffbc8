#include "report/add_ons.h"

#include <algorithm>

#include "plan/network.h"
#include "policy/catalog.h"
#include "policy/load.h"
#include "policy/path_syntax.h"
#include "report/advice.h"

namespace sbx {
namespace {

bool is_origin_of(const NamedPolicy& named, const Origin& origin) {
  if (named.path.empty()) return origin.builtin == named.name;
  return origin.real_path == Resolver().resolve(named.path).path.str();
}

AddOn read_add_on(const NamedAddOn& named, const Plan& plan) {
  const std::string& name = named.policy.name;
  Diagnostics ignored;
  const Policy policy = load_policy({.policies = {name},
                                     .system = plan.capabilities.system,
                                     .current_folder = plan.anchors.current_folder,
                                     .environment = plan.anchors.environment},
                                    ignored);
  const auto base = std::ranges::find(policy.origins, "default", &Origin::builtin);
  const std::set<int> in_default = base == policy.origins.end() ? std::set<int>() : base->scope;
  Resolver disk(Resolver::OnLockedFolder::kRecord);
  const auto add = [&](const PathEntry& entry, PathSet& paths) {
    // `default` was loaded before it, and is not what is asked about.
    if (in_default.contains(entry.origin)) return;
    ignored.attempt({}, [&] {
      for (const Pattern& pattern : expand(plan.anchors, policy, entry, Effect::kGives).patterns) {
        const RealPath path = disk.resolve(pattern.base).path;
        // The planner never grants home for such an entry.
        const bool is_refused = (entry.cache || entry.not_home) && plan.anchors.contains_home(path);
        if (pattern.tail.empty() && !is_refused) paths.insert(path);
      }
    });
  };

  AddOn add_on{.name = name, .programs = named.toolchain.programs, .network = policy.network};
  for (const GrantEntry& grant : policy.grants) {
    if (grant.kind == GrantKind::kHide) continue;
    add(grant.path, add_on.readable);
    if (grant.kind != GrantKind::kRead) add(grant.path, add_on.writable);
  }
  for (const PathEntry& entry : policy.sockets) add(entry, add_on.sockets);
  for (const PathEntry& entry : policy.deny) {
    if (entry.exception && !in_default.contains(entry.origin)) {
      ignored.attempt({}, [&] {
        for (const Pattern& one : expand(plan.anchors, policy, entry, Effect::kGives).patterns) {
          add_on.excepted.add({.base = disk.resolve(one.base).path, .tail = one.tail}, 0);
        }
      });
    }
    if (entry.format) add(entry, add_on.copied);
    if (entry.if_denied && is_any_depth(entry.text))
      std::ranges::copy(expand_braces(entry.text), std::back_inserter(add_on.copied_names));
  }
  return add_on;
}

bool any_covers(const PathSet& folders, const std::string& path) {
  return std::ranges::any_of(folders, [&](const RealPath& top) { return is_within(path, top); });
}

/// A tool that cannot make ~/.cache never shows which cache it wanted there, so its name decides.
bool makes_ancestor_of_cache(const AddOn& add_on, const Refusal& refusal) {
  const auto is_program = [&](const std::string& pattern) {
    return Glob(pattern).matches(refusal.program);
  };
  const auto lies_below = [&](const RealPath& cache) { return is_within(cache, refusal.target); };
  return refusal.kind == Refusal::Kind::kMakeFolder &&
         std::ranges::any_of(add_on.programs, is_program) &&
         std::ranges::any_of(add_on.writable, lies_below);
}

bool add_on_allows(const AddOn& add_on, const Plan& plan, const Refusal& refusal) {
  if (refusal.kind == Refusal::Kind::kHost) {
    const std::optional<Destination> host = parse_host_and_port(refusal.target, 443);
    return host && !refusal.allow_entry.empty() && decide_host(add_on.network, *host).allowed;
  }
  if (refusal.kind == Refusal::Kind::kSocket) return any_covers(add_on.sockets, refusal.target);
  if (!refusal.is_about_file()) return false;
  if (const Restriction* restriction = restriction_behind(plan, refusal)) {
    if (!refusal.reads()) return false;
    const auto names_it = [&](const std::string& name) {
      return Glob(name).matches(name_of(refusal.target));
    };
    const bool is_copied = any_covers(add_on.copied, refusal.target) ||
                           std::ranges::any_of(add_on.copied_names, names_it);
    if (restriction->allows_copy && is_copied) return true;
    // An add-on's exception cancels only the entries of the built-ins that it extends.
    return restriction->rule.kind == Rule::Kind::kBuiltin &&
           !add_on.excepted.at(RealPath::vouched(refusal.target)).matches.empty();
  }
  // If the policy keeps part of the project closed, opening the whole work tree is no answer.
  if (is_within(refusal.target, plan.anchors.project)) return false;
  if (refusal.reads()) {
    return any_covers(add_on.readable, refusal.target) || any_covers(add_on.copied, refusal.target);
  }
  return any_covers(add_on.writable, refusal.target) || makes_ancestor_of_cache(add_on, refusal);
}

}  // namespace

std::vector<AddOn> unused_add_ons(const Policy& policy, const Plan& plan) {
  std::vector<AddOn> add_ons;
  for (const NamedAddOn& named : named_add_ons(plan.anchors.environment)) {
    const auto is_it = [&](const Origin& origin) { return is_origin_of(named.policy, origin); };
    if (std::ranges::none_of(policy.origins, is_it)) add_ons.push_back(read_add_on(named, plan));
  }
  return add_ons;
}

std::string add_on_for(const std::vector<AddOn>& add_ons, const Plan& plan,
                       const Refusal& refusal) {
  for (const AddOn& add_on : add_ons) {
    if (add_on_allows(add_on, plan, refusal)) return add_on.name;
  }
  return "";
}

}  // namespace sbx

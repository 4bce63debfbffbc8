#include "draft/refs.h"

#include <algorithm>
#include <set>

#include "paths/path.h"

namespace sbx {
namespace {

bool are_same_heads(const GitHead& first, const GitHead& second) {
  return first.branch == second.branch && (!first.branch.empty() || first.commit == second.commit);
}

GitRef ref_in(const GitState& state, const std::string& name) {
  const auto found = state.refs.find(name);
  return found == state.refs.end() ? GitRef{} : found->second;
}

class RefPlanner {
 public:
  RefPlanner(const GitState& start, const GitState& draft, const GitState& host)
      : start_(start), draft_(draft), host_(host), remaining_(host.refs) {}

  RefPlan run() {
    for (const auto& [name, ref] : start_.refs) {
      if (!draft_.refs.contains(name) && can_update(name)) remaining_.erase(name);
    }
    if (can_switch()) plan_.head = draft_.head;

    std::set<std::string> names;
    for (const GitState* state : {&start_, &draft_}) {
      for (const auto& [name, ref] : state->refs) names.insert(name);
    }
    for (const std::string& name : names) plan_ref(name);
    const GitHead& head = draft_.head;
    const bool is_detached_work = head.branch.empty() && head.commit != start_.head.commit;
    if (is_detached_work && !plan_.head) plan_.diverged.push_back({"HEAD", "", head.commit});
    // The branch that the draft was on comes first, and so gets the plainest name.
    std::ranges::stable_partition(plan_.diverged, [&](const RefUpdate& update) {
      return update.name == head.branch || update.name == "HEAD";
    });

    plan_.commit = plan_.head ? head.commit : host_.head.commit;
    for (const RefUpdate& update : plan_.updates) {
      if (!plan_.head && update.name == host_.head.branch) plan_.commit = update.to;
    }
    plan_stashes();
    return std::move(plan_);
  }

 private:
  /// Whether the ref can move without leaving the files of a work tree behind.
  [[nodiscard]] bool is_free(const std::string& name) const {
    if (name != host_.head.branch) return !ref_in(host_, name).is_checked_out;
    return plan_.head.has_value() || name == draft_.head.branch;
  }

  [[nodiscard]] bool can_update(const std::string& name) const {
    // A replace ref would change what git shows for one of the host's own commits.
    if (is_within(name, "refs/replace") || is_within(name, kSpareRefs)) return false;
    if (ref_in(host_, name).is_symbolic) return false;
    if (host_.id_of(name) != start_.id_of(name) || !is_free(name)) return false;
    return host_.refs.contains(name) || !clashes_with_ref(remaining_, name);
  }

  [[nodiscard]] bool can_switch() const {
    const GitHead& here = host_.head;
    const GitHead& there = draft_.head;
    if (are_same_heads(there, here) || are_same_heads(there, start_.head)) return false;
    // An `apply` that was cut short may have moved the branch already.
    const bool was_moved = !here.branch.empty() && here.commit == draft_.id_of(here.branch);
    if (here.branch != start_.head.branch) return false;
    if (here.commit != start_.head.commit && !was_moved) return false;
    if (there.branch.empty()) return true;
    if (!there.branch.starts_with("refs/heads/") || !is_free(there.branch)) return false;
    if (host_.id_of(there.branch) == there.commit) return true;
    return there.commit != start_.id_of(there.branch) && can_update(there.branch);
  }

  void plan_ref(const std::string& name) {
    const RefUpdate update{.name = name, .from = start_.id_of(name), .to = draft_.id_of(name)};
    if (update.to == update.from || update.to == host_.id_of(name)) return;
    if (ref_in(draft_, name).is_symbolic || ref_in(start_, name).is_symbolic) return;
    if (can_update(name)) {
      plan_.updates.push_back(update);
    } else if (update.to.empty()) {
      plan_.not_deleted.push_back(name);
    } else {
      plan_.diverged.push_back(update);
    }
  }

  /// The draft's new stashes go on top of the host's. None of the host's is dropped.
  void plan_stashes() {
    std::set<std::string> known;
    for (const GitState* state : {&start_, &host_}) {
      for (const GitStash& stash : state->stashes) known.insert(stash.id);
    }
    for (const GitStash& stash : draft_.stashes) {
      if (known.insert(stash.id).second) plan_.stashes.push_back(stash);
    }
  }

  const GitState& start_;
  const GitState& draft_;
  const GitState& host_;
  /// The host's refs, without those that will be deleted.
  std::map<std::string, GitRef> remaining_;
  RefPlan plan_;
};

}  // namespace

RefPlan plan_refs(const GitState& start, const GitState& draft, const GitState& host) {
  return RefPlanner(start, draft, host).run();
}

bool clashes_with_ref(const std::map<std::string, GitRef>& refs, const std::string& name) {
  const auto below = refs.lower_bound(name + "/");
  if (below != refs.end() && below->first.starts_with(name + "/")) return true;
  return std::ranges::any_of(folders_above(name),
                             [&](const std::string& folder) { return refs.contains(folder); });
}

std::string entry_at(const GitEntries& entries, const std::string& path) {
  const auto found = entries.find(path);
  return found == entries.end() ? "" : found->second;
}

std::vector<std::string> differing_paths(const GitEntries& first, const GitEntries& second) {
  std::vector<std::string> paths;
  if (first == second) return paths;
  for (const auto& [path, entry] : first) {
    if (entry != entry_at(second, path)) paths.push_back(path);
  }
  for (const auto& [path, entry] : second) {
    if (!first.contains(path)) paths.push_back(path);
  }
  return paths;
}

IndexPlan plan_index(const GitEntries& start, const GitEntries& draft, const GitEntries& host) {
  IndexPlan plan;
  for (const std::string& path : differing_paths(start, draft)) {
    const std::string hosts = entry_at(host, path);
    if (hosts == entry_at(draft, path)) continue;
    if (hosts == entry_at(start, path)) {
      plan.updates[path] = entry_at(draft, path);
    } else {
      plan.kept.push_back(path);
    }
  }
  return plan;
}

}  // namespace sbx

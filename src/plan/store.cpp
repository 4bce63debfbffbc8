// Where the store is, and how the command is kept out of it.

#include "plan/store.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "plan/grants.h"

namespace sbx {
namespace {

bool makes_folder_below(const GrantPhase& phase, const RealPath& store) {
  const auto first = phase.paths.to_create.lower_bound(store);
  return first != phase.paths.to_create.end() && is_within(first->first, store);
}

void hide_store(GrantPhase& phase, const Resolved& store) {
  const Grant* own = phase.access.grant_on(store.path);
  if (own != nullptr && own->access != Access::kHidden && own->rule) {
    phase.diagnostics.warnings.emplace_back(
        quote(store.path) + " is sbx's store, so it stays hidden", "grant a folder below it",
        own->rule->position);
  }
  phase.grant(store, Access::kHidden, own_rule(Rule::Kind::kStore, store.path));
}

void hide_existing(GrantPhase& phase, const Resolved& store) {
  const Verdict verdict = phase.access.verdict(store.path);
  if (verdict.reads_host() || (verdict.is_hidden_home() && store.kind == FileKind::kFolder) ||
      wildcard_may_open(phase.capabilities, phase.grant_patterns, store.path)) {
    hide_store(phase, store);
  } else {
    phase.paths.pin(store.links);
  }
}

/// Where the command could make it, and fill it for later runs, its name is held.
void hide_missing(GrantPhase& phase, const Resolved& store) {
  const RealPath existing = phase.disk.nearest_existing(store.path);
  if (!phase.access.verdict(existing).writes_host()) return hide_existing(phase, store);
  phase.paths.pin(store.links);
  phase.protections.push_back({.path = store.path,
                               .reason = Rule::Kind::kStore,
                               .kind = Restriction::Kind::kDeny,
                               .if_missing = Protection::IfMissing::kHold});
}

/// A launch has made the store by now, if it could. A run that needs it all the same is refused
/// later, with the cause.
void decide_use_of_store(GrantPhase& phase, const Resolved& store) {
  StorePlan& planned = phase.store;
  const auto lies_in_store = [&](const RealPath& root) {
    return root != store.path && is_within(root, store.path);
  };
  planned.is_needed = planned.kept_folder || makes_folder_below(phase, store.path) ||
                      std::ranges::any_of(phase.write_grants, lies_in_store);
  if (planned.is_needed && store.kind == FileKind::kMissing) {
    phase.paths.to_create[store.path] = FileKind::kFolder;
  }
}

}  // namespace

std::string store_location(const Environment& environment) {
  return own_xdg_folder(environment, "XDG_STATE_HOME", ".local/state");
}

std::string settings_location(const Environment& environment) {
  return own_xdg_folder(environment, "XDG_CONFIG_HOME", ".config");
}

std::vector<std::string> own_and_usual(Locator locate, const Environment& environment) {
  const Environment only_home{{"HOME", value_of(environment, "HOME")}};
  std::vector<std::string> folders;
  for (const std::string& folder : {locate(environment), locate(only_home)}) {
    if (!folder.empty() && (folders.empty() || folders[0] != folder)) folders.push_back(folder);
  }
  return folders;
}

std::string stored_name(const std::string& path) {
  constexpr size_t kMostLetters = 24;
  constexpr size_t kHashDigits = 32;
  std::string name = name_of(path).substr(0, kMostLetters);
  for (char& letter : name) {
    if (std::isalnum(static_cast<unsigned char>(letter)) == 0) letter = '_';
  }
  return name + "-" + sha256_hex(path).substr(0, kHashDigits);
}

std::string kept_overlays_folder(const std::string& store, const std::string& project) {
  return join_path(store, "overlays/" + stored_name(project));
}

std::string own_cache_folder(const std::string& store, const std::string& work_tree) {
  return join_path(store, "caches/" + stored_name(work_tree));
}

std::vector<Resolved> find_stores(const Context& context) {
  std::vector<Resolved> stores;
  for (const std::string& folder : own_and_usual(store_location, context.anchors.environment)) {
    stores.push_back(context.disk.resolve(folder));
  }
  return stores;
}

void hide_stores(GrantPhase& phase) {
  phase.store.trusted_policy = phase.request.store.trusted_policy;
  phase.store.draft = phase.request.store.draft;
  std::vector<Resolved> stores = find_stores(phase);
  if (stores.empty() && keeps_overlays(phase.policy)) {
    throw Error("keep_overlays needs the store, and there is no home folder for it",
                "set HOME or XDG_STATE_HOME", phase.options.keep_overlays->rule.position);
  }
  if (stores.empty()) return;

  const Resolved& own = stores.front();
  if (keeps_overlays(phase.policy)) {
    phase.store.kept_folder =
        RealPath::vouched(kept_overlays_folder(own.path, phase.anchors.project));
  }
  decide_use_of_store(phase, own);

  for (Resolved& store : stores) {
    if (makes_folder_below(phase, store.path)) store.kind = FileKind::kFolder;
    if (store.kind == FileKind::kMissing) {
      hide_missing(phase, store);
    } else {
      hide_existing(phase, store);
    }
  }
}

}  // namespace sbx

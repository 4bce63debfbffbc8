// [home]: hides the users' folders, and gives the work tree a cache of its own in place of the
// user's. shown_tools.cpp shows what programs need there.

#include <algorithm>
#include <array>

#include "base/text.h"
#include "plan/grants.h"
#include "plan/store.h"
#include "policy/path_syntax.h"

namespace sbx {
namespace {

/// A service's account often has such a home, and no program would run without it.
bool is_system_folder(const GrantPhase& phase, const RealPath& path) {
  const auto is_in = [&](const char* folder) { return is_within(path, folder); };
  return path.is_root() || phase.capabilities.takes_no_rule(path) ||
         (std::ranges::any_of(std::array{"/bin", "/sbin", "/usr", "/etc", "/lib"}, is_in) &&
          !is_in("/usr/home"));
}

/// Whoever can write the cache can change what a later run builds. So it lasts only for a run that
/// could have changed the sources instead.
bool may_keep_cache(const GrantPhase& phase) {
  const RealPath& project = phase.anchors.project;
  const auto covers_project = [&](const PathEntry& entry) {
    if (entry.exception || is_any_depth(entry.text)) return false;
    const std::vector<Resolved> paths = phase.plain_paths(entry);
    return std::ranges::any_of(paths,
                               [&](const Resolved& one) { return is_within(project, one.path); });
  };
  return phase.request.store.is_usable && phase.request.store.draft.empty() &&
         phase.access.verdict(project).writes_host() &&
         std::ranges::none_of(phase.policy.deny_write, covers_project);
}

/// Where one folder cannot take another's place, a variable leads the tools to the cache.
void name_cache(GrantPhase& phase, const Rule& rule) {
  const std::optional<RealPath>& kept = phase.store.cache;
  if (kept) {
    phase.grant({.path = *kept, .kind = FileKind::kFolder}, Access::kWrite, rule);
    if (phase.disk.status(*kept).kind == FileKind::kMissing)
      phase.paths.to_create[*kept] = FileKind::kFolder;
  }
  const std::optional<RealPath>& temp = phase.capabilities.temp_folder;
  if (kept || temp) phase.variables["XDG_CACHE_HOME"] = kept ? *kept : temp->child("cache");
}

void mount_cache(GrantPhase& phase, const Resolved& folder, const Rule& rule) {
  phase.access.grant({.path = folder.path,
                      .access = Access::kScratch,
                      .rule = rule,
                      .is_home = true,
                      .source = phase.store.cache});
  phase.paths.mount_points[folder.path] = {.kind = FileKind::kFolder,
                                           .presence = MountPoint::Presence::kAbsent};
  for (const Link& link : folder.links) phase.paths.links[link.path] = link.target;
}

/// Whether the user's cache at `path`, which leads to `folder`, has gone with home.
bool is_hidden_cache(const GrantPhase& phase, const std::string& path, const Resolved& folder) {
  const Grant& around = *phase.access.verdict(folder.path).grant;
  const bool is_free = around.path != folder.path && (around.is_home || !around.rule);
  const bool can_be_folder =
      folder.kind == FileKind::kFolder || (folder.kind == FileKind::kMissing && around.is_home);
  return is_free && can_be_folder && phase.planted_link(folder) == nullptr &&
         phase.access.verdict(phase.disk.locate(path).path).is_hidden_home();
}

void put_cache_at(GrantPhase& phase, const Resolved& folder, const Rule& rule) {
  if (phase.own_caches.empty() && may_keep_cache(phase)) {
    phase.store.cache =
        RealPath::vouched(own_cache_folder(find_stores(phase).front().path, phase.anchors.repo()))
            .child("files");
  }
  phase.own_caches.insert(folder.path);
  if (phase.capabilities.no_scratch.empty()) {
    mount_cache(phase, folder, rule);
  } else {
    name_cache(phase, rule);
  }
}

/// For a tool that would write to home, and has a variable to send it elsewhere.
void lead_tool_to_cache(GrantPhase& phase, const PathEntry& entry, const RealPath& folder) {
  const auto has_program = [&](const std::string& on_path) {
    return examine(join_path(on_path, entry.if_program)).is_found();
  };
  if (entry.env.empty() || !phase.own_caches.contains(folder) ||
      std::ranges::none_of(search_path(phase.anchors.environment, phase.working_folder),
                           has_program))
    return;
  const auto named = phase.variables.find("XDG_CACHE_HOME");
  phase.named_paths.push_back(
      {.variables = &entry.env,
       .path = named == phase.variables.end() ? folder : RealPath::vouched(named->second)});
}

}  // namespace

void hide_homes(GrantPhase& phase) {
  for (const PathEntry& entry : phase.policy.home.hide) {
    phase.diagnostics.attempt(entry.rule.position, [&] {
      for (const Resolved& folder : phase.plain_paths(entry)) {
        const Grant& around = phase.written_grant(folder.path);
        const bool is_left_to_policy = around.rule && !around.is_home;
        if (folder.kind != FileKind::kFolder || is_left_to_policy ||
            phase.access.grant_on(folder.path) != nullptr || is_system_folder(phase, folder.path))
          continue;
        phase.access.grant(
            {.path = folder.path, .access = Access::kHidden, .rule = entry.rule, .is_home = true});
        phase.paths.mount_points[folder.path] = {.kind = FileKind::kFolder,
                                                 .presence = MountPoint::Presence::kNamed};
        for (const Link& link : folder.links) phase.paths.links[link.path] = link.target;
        phase.paths.pin(folder.links);
        phase.hides_homes = true;
      }
    });
  }
}

void add_own_cache(GrantPhase& phase) {
  for (const PathEntry& entry : phase.policy.home.cache) {
    phase.diagnostics.attempt(entry.rule.position, [&] {
      for (const Pattern& path : phase.expand(entry, Effect::kGives).patterns) {
        const Resolved folder = phase.disk.resolve(path.base);
        if (is_hidden_cache(phase, path.base, folder)) put_cache_at(phase, folder, entry.rule);
        lead_tool_to_cache(phase, entry, folder.path);
      }
    });
  }
}

void warm_own_cache(GrantPhase& phase, const PathEntry& entry, const RealPath& folder) {
  const auto holds_it = [&](const RealPath& cache) { return is_within(folder, cache); };
  const RealPath& cache = *std::ranges::find_if(phase.own_caches, holds_it);
  for (const std::string& name : list_folder(folder).best_effort()) {
    const auto matches = [&](const std::string& pattern) { return Glob(pattern).matches(name); };
    if (std::ranges::none_of(entry.downloads, matches)) continue;
    const RealPath path = folder.child(name);
    const FileKind kind = phase.disk.status(path).kind;
    if (kind == FileKind::kFolder)
      phase.grant({.path = path, .kind = kind}, Access::kRead, entry.rule);
    if (kind == FileKind::kFile)
      phase.cache_seeds[path] = path.str().substr(cache.str().size() + 1);
  }
}

}  // namespace sbx

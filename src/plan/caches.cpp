// Overlays with `cache = true`. The caller's variables say where such a cache is, so the policy's
// author cannot know what lies there, and it is shown only where that is safe.

#include <algorithm>

#include "base/text.h"
#include "plan/grants.h"
#include "plan/network.h"

namespace sbx {
namespace {

/// The NAME=VALUE lines of the entry's env_file, unless a command could have written that file.
Environment stored_variables(const GrantPhase& phase, const PathEntry& entry) {
  if (entry.env_file.empty()) return {};
  const Expanded path = phase.expand(entry.with_text(entry.env_file), Effect::kGives);
  if (!path.plain || !examine(path.patterns[0].base).is_found()) return {};
  const Resolved file = phase.disk.resolve(path.patterns[0].base);
  if (phase.could_be_planted(file.path) || phase.planted_link(file) != nullptr) return {};
  Environment variables;
  for (const std::string& line : split(read_file(file.path).best_effort(), "\r\n")) {
    const size_t equals = line.find('=');
    if (equals == std::string::npos || printable(line) != line) continue;
    variables[line.substr(0, equals)] = line.substr(equals + 1);
  }
  return variables;
}

/// Where the cache is if the caller has `variables`. Nothing if the path needs one more.
std::optional<Resolved> cache_under(const GrantPhase& phase, const PathEntry& entry,
                                    Environment variables) {
  Anchors anchors = phase.anchors;
  anchors.environment = std::move(variables);
  const Expanded path = expand(anchors, phase.policy, entry, Effect::kGives);
  if (!path.plain) return std::nullopt;
  return phase.disk.resolve(path.patterns[0].base);
}

/// Such as /tmp, home or ~/.cache, where far more lies than one tool's downloads. So is all of
/// sbx's store, which is not hidden yet.
bool is_shared_folder(const Context& context, const RealPath& folder) {
  const std::optional<RealPath>& home = context.anchors.home;
  const auto lies_in_it = [&](const OwnFolder& own) { return is_within(own.path, folder); };
  const auto holds_it = [&](const Resolved& store) { return is_within(folder, store.path); };
  return folder.is_root() || context.anchors.contains_home(folder) ||
         (home && folder == home->child(".cache")) ||
         folder == value_of(context.anchors.environment, "XDG_CACHE_HOME") ||
         std::ranges::any_of(context.capabilities.own_folders, lies_in_it) ||
         std::ranges::any_of(find_stores(context), holds_it);
}

std::string name_without_dot(const RealPath& path) {
  const std::string name = name_of(path);
  return name.substr(name.starts_with('.') ? 1 : 0);
}

/// Whether the cache at `path` may be shown although `hiding` hides it. Its usual folder may, since
/// the policy names that, and so may one in ~/.cache. Where home is hidden as a whole, so may a
/// folder further down that has the usual name, as ~/.local/share/cargo has for ~/.cargo.
/// GOPATH=~/work may not.
bool is_known_as_cache(const GrantPhase& phase, const PathEntry& entry, const RealPath& path,
                       const Grant& hiding) {
  if (hiding.is_home && is_within_any(path, phase.own_caches)) return true;
  const Anchors& anchors = phase.anchors;
  const std::optional<Resolved> usual =
      cache_under(phase, entry, {{"HOME", value_of(anchors.environment, "HOME")}});
  if (!usual || is_shared_folder(phase, usual->path)) return false;
  if (is_within(path, usual->path)) return true;
  return (hiding.is_home || anchors.contains_home(hiding.path)) &&
         !anchors.contains_home(path.parent()) &&
         name_without_dot(path) == name_without_dot(usual->path);
}

/// A CI job puts a cache in the project in order to keep it, so an overlay there would be wrong.
bool is_left_to_other_grants(const GrantPhase& phase, const PathEntry& entry,
                             const RealPath& path) {
  const RealPath& project = phase.anchors.project;
  const bool is_in_project = is_within(path, project) && !phase.anchors.contains_home(project);
  return (is_in_project || entry.is_private) &&
         (phase.access.verdict(path).writes_host() || phase.access.grant_on(path) != nullptr);
}

}  // namespace

std::optional<Resolved> find_cache(GrantPhase& phase, const PathEntry& entry) {
  Environment variables = phase.anchors.environment;
  std::erase_if(variables, [](const auto& variable) { return variable.second.empty(); });
  variables.merge(stored_variables(phase, entry));
  std::optional<Resolved> cache = cache_under(phase, entry, std::move(variables));
  if (!cache) return std::nullopt;

  if (is_left_to_other_grants(phase, entry, cache->path)) {
    phase.named_paths.push_back({.variables = &entry.env, .path = cache->path});
    return std::nullopt;
  }
  if (entry.is_private && is_within_any(cache->path, phase.own_caches) &&
      phase.written_grant(cache->path).is_home) {
    warm_own_cache(phase, entry, cache->path);
    return std::nullopt;
  }
  // A variable such as PIP_CACHE_DIR may be /dev/null, to say that there is no such cache.
  if (cache->kind == FileKind::kFolder && !is_shared_folder(phase, cache->path)) {
    const Grant& around = phase.written_grant(cache->path);
    const bool is_hidden = around.access == Access::kHidden || around.access == Access::kScratch;
    if (!is_hidden) return cache;
    if (!entry.is_private) {
      if (is_known_as_cache(phase, entry, cache->path, around)) return cache;
      phase.caution(
          "a variable puts a cache at " + quote(cache->path) + ", which stays hidden by " +
              describe(*around.rule),
          "if only the cache lies there, add --overlay " + shell_word(escape_pattern(cache->path)));
    }
  }
  phase.use_fallback(entry);
  return std::nullopt;
}

bool is_better_read_only(const GrantPhase& phase, const PathEntry& entry) {
  constexpr std::uint16_t kHttps = 443;
  if (entry.registry.empty()) return false;
  if (mode_of(phase.network) != NetworkMode::kNone) {
    // Whoever keeps the cache means to fill it, perhaps from a mirror.
    if (is_on(phase.options.keep_overlays)) return false;
    if (decide_host(phase.network, {.host = entry.registry, .port = kHttps}).allowed) return false;
  }
  if (!phase.store.kept_folder || entry.fallback_env.empty()) return true;
  return list_folder(phase.kept_fallback(entry.fallback_env[0].name)).best_effort().empty();
}

void keep_folders_read_only(GrantPhase& phase, const PathEntry& entry, const RealPath& cache) {
  for (const std::string& name : entry.read_only) {
    const Resolved folder = phase.disk.resolve(join_path(cache, name));
    const Grant& around = *phase.access.verdict(folder.path).grant;
    if (around.path != cache) continue;  // Another grant names it, or a link leads elsewhere.
    if (folder.kind != FileKind::kMissing) {
      phase.grant(folder, Access::kRead, entry.rule);
    } else {
      // An empty folder that only the sandbox has.
      phase.access.grant({.path = folder.path, .access = Access::kPrivate, .rule = entry.rule});
      phase.paths.mount_points[folder.path] = {.kind = FileKind::kFolder,
                                               .presence = MountPoint::Presence::kAbsent};
    }
  }
}

}  // namespace sbx

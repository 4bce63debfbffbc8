#include "plan/tool_caches.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "plan/network.h"

namespace sbx {
namespace {

/// A cache that its tool can build from even if it cannot write there.
struct ReadableCache {
  const char* variable;
  const char* sign;  ///< What it holds once something has been downloaded.
  const char* public_host;
};

constexpr ReadableCache kReadableCaches[] = {
    {.variable = "CARGO_HOME", .sign = "registry", .public_host = "static.crates.io"},
    {.variable = "GOPATH", .sign = "pkg/mod/cache/download", .public_host = "proxy.golang.org"},
    {.variable = "MAVEN_USER_HOME", .sign = "repository", .public_host = "repo.maven.apache.org"},
    {.variable = "YARN_GLOBAL_FOLDER", .sign = "cache", .public_host = "registry.yarnpkg.com"},
    {.variable = "PRE_COMMIT_HOME", .sign = "db.db", .public_host = "github.com"}};

/// The host's folder that an add-on's fallback stands in for, or "" if `variable` is no fallback.
std::string replaced_by_fallback(ProcessPhase& phase, const std::string& variable) {
  if (!phase.own_variables.contains(variable)) return "";
  const RealPath value = RealPath::vouched(phase.environment.at(variable));
  const bool lasts =
      phase.grants.store.kept_folder && is_within(value, *phase.grants.store.kept_folder);
  if (!lasts && !phase.temp_folders.contains(value)) return "";
  for (const GrantEntry& grant : phase.policy.grants) {
    if (grant.path.fallback_env != variable || grant.path.rule.is_written()) continue;
    const Expanded folder = phase.expand(grant.path, Effect::kGives);
    if (!folder.patterns.empty()) return folder.patterns[0].base;
  }
  return "";
}

bool exists_for_tool(const std::string& folder, const std::string& name) {
  return examine(join_path(folder, name)).is_found();
}

bool can_download(const ProcessPhase& phase, const char* public_host) {
  constexpr std::uint16_t kHttps = 443;
  if (mode_of(phase.grants.network) == NetworkMode::kNone) return false;
  // Whoever keeps the cache means to fill it, perhaps from a mirror.
  return is_on(phase.options.keep_overlays) ||
         decide_host(phase.grants.network, {.host = public_host, .port = kHttps}).allowed;
}

/// Leaves `variable` as the caller had it, unless the policy unsets it.
void withdraw_fallback(ProcessPhase& phase, const std::string& variable) {
  phase.own_variables.erase(variable);
  phase.environment.erase(variable);
  const std::string callers = value_of(phase.passed_variables, variable);
  if (!callers.empty()) phase.environment[variable] = callers;
}

/// The nearest folder, at or above the working folder, that holds `name`. "" if none does.
std::string nearest_holder(const Context& context, const std::string& name) {
  for (RealPath folder = context.working_folder; !folder.is_root(); folder = folder.parent()) {
    if (exists_for_tool(folder, name)) return folder;
  }
  return "";
}

/// The store from which pnpm filled node_modules, or "". A command can have written this.
std::string recorded_pnpm_store(const Context& context) {
  constexpr const char* kRecord = "node_modules/.modules.yaml";
  constexpr size_t kLargestRecord = 16 << 20;
  const std::string folder = nearest_holder(context, kRecord);
  if (folder.empty()) return "";
  const std::string record = read_file(join_path(folder, kRecord), kLargestRecord).best_effort();
  const size_t key = record.find("storeDir");
  if (key == std::string::npos) return "";
  const std::string line = record.substr(key, record.find('\n', key) - key);
  const size_t start = line.find('/');
  if (start == std::string::npos) return "";
  std::string store = line.substr(start, line.find_last_not_of("\"', \r") + 1 - start);
  // It goes into a variable, and a NUL there would end one of the backend's arguments.
  return printable(store) == store ? store : "";
}

std::string pnpm_home(const Environment& environment, const RealPath& home) {
  std::string named = value_of(environment, "PNPM_HOME");
  if (named.starts_with('/')) return named;
  const std::string data = value_of(environment, "XDG_DATA_HOME");
  return (data.starts_with('/') ? data : home.str() + "/.local/share") + "/pnpm";
}

/// pnpm wants its store on the project's mount, and so would make a new one inside. It then
/// refuses to touch a node_modules that was filled from another. "" if there is none to keep.
std::string pnpm_store_to_keep(const Context& context) {
  std::string store = recorded_pnpm_store(context);
  if (!store.empty()) return exists_for_tool(store, "files") ? store : "";
  const std::vector<std::string>& words = context.policy.command && context.request.words.empty()
                                              ? context.policy.command->value
                                              : context.request.words;
  const bool runs_pnpm = !words.empty() && name_of(words[0]).starts_with("pnpm");
  if (!runs_pnpm && nearest_holder(context, "pnpm-lock.yaml").empty()) return "";
  store = pnpm_home(context.anchors.environment, *context.anchors.home) + "/store";
  return examine(store).is_found() ? store : "";
}

void keep_pnpm_store(ProcessPhase& phase) {
  const std::string store = pnpm_store_to_keep(phase);
  if (store.empty()) return;
  const Resolved folder = phase.disk.resolve(store);
  const Verdict verdict = phase.access.verdict(folder.path);
  const bool is_covered =
      verdict.rule() != nullptr && verdict.rule()->kind == Rule::Kind::kToolchain;
  if (folder.kind != FileKind::kFolder || !verdict.write()) return;
  if (!verdict.reads_host() && !is_covered) return;
  for (const char* name : {"npm_config_store_dir", "pnpm_config_store_dir"}) {
    if (!phase.environment.contains(name)) phase.set_variable(name, store);
  }
}

/// pnpm stops if it cannot make its own folder, as on a machine where it has never run.
void give_pnpm_a_home(ProcessPhase& phase) {
  if (phase.set_variables.contains("PNPM_HOME")) return;
  const std::string home = pnpm_home(phase.environment, *phase.anchors.home);
  const bool can_be_looked_at = examine(home).is_found() || examine(home).is_absent();
  if (can_be_looked_at && phase.access.verdict(phase.disk.resolve(home).path).write()) return;
  phase.set_variable("PNPM_HOME", phase.temp_folder.child("pnpm"));
}

/// What `go env -w` has stored under `name`, if the command can read that. Otherwise "".
std::string stored_go_setting(ProcessPhase& phase, const std::string& name) {
  const std::string config = value_of(phase.environment, "XDG_CONFIG_HOME");
  std::string file = value_of(phase.environment, "GOENV");
  if (file.empty())
    file = (config.empty() ? phase.anchors.home->str() + "/.config" : config) + "/go/env";
  if (!file.starts_with('/') || !examine(file).is_found()) return "";
  const RealPath path = phase.disk.resolve(file).path;
  if (!phase.access.verdict(path).reads_host() || phase.grants.could_be_planted(path)) return "";
  for (const std::string& line : split(read_file(path).best_effort(), "\n")) {
    if (line.starts_with(name + "=")) return printable(line.substr(name.size() + 1));
  }
  return "";
}

/// Where go keeps modules, if that is not below the GOPATH that the add-on knows. Otherwise "".
std::string moved_go_modules(ProcessPhase& phase) {
  std::string modules = value_of(phase.environment, "GOMODCACHE");
  if (modules.empty()) modules = stored_go_setting(phase, "GOMODCACHE");
  if (!modules.empty() || phase.passed_variables.contains("GOPATH")) return modules;
  const std::vector<std::string> gopath = split(stored_go_setting(phase, "GOPATH"), ":");
  return gopath.empty() ? "" : gopath.front() + "/pkg/mod";
}

/// The copy holds nothing that the command could not read anyway.
void copy_into_fallback_folder(ProcessPhase& phase, const std::string& variable,
                               const std::string& path) {
  if (!examine(path).is_found()) return;
  const Resolved file = phase.disk.resolve(path);
  if (file.kind != FileKind::kFile || !phase.access.verdict(file.path).reads_host()) return;
  if (phase.grants.could_be_planted(file.path)) return;  // It may be a link by now.
  put_in_fallback_folder(phase, variable, name_of(path), read_file(file.path).best_effort());
}

bool is_pre_commits(const PathEntry& entry) { return entry.fallback_env == "PRE_COMMIT_HOME"; }

/// Whether a variable that 0.1.0 did not follow has said where the cache is.
bool is_newly_moved(const GrantPhase& phase, const PathEntry& entry) {
  constexpr std::array kVariables{"PIP_CACHE_DIR",    "UV_CACHE_DIR",      "POETRY_CACHE_DIR",
                                  "NPM_CONFIG_CACHE", "YARN_CACHE_FOLDER", "YARN_GLOBAL_FOLDER",
                                  "XDG_DATA_HOME"};
  return std::ranges::any_of(kVariables, [&](const char* name) {
    return entry.text.find(name) != std::string::npos && phase.anchors.environment.contains(name);
  });
}

/// Such as /tmp, home or ~/.cache, where far more lies than one tool's downloads.
bool is_shared_folder(const GrantPhase& phase, const RealPath& folder) {
  const std::optional<RealPath>& home = phase.anchors.home;
  const auto lies_in_it = [&](const OwnFolder& own) { return is_within(own.path, folder); };
  return folder.is_root() || phase.anchors.contains_home(folder) ||
         (home && folder == home->child(".cache")) ||
         folder == value_of(phase.anchors.environment, "XDG_CACHE_HOME") ||
         std::ranges::any_of(phase.capabilities.own_folders, lies_in_it);
}

}  // namespace

bool has_add_on(const Policy& policy, std::string_view name) {
  return std::any_of(policy.origins.begin(), policy.origins.end(),
                     [&](const Origin& origin) { return origin.builtin == name; });
}

bool cache_yields(const GrantPhase& phase, const PathEntry& entry, const RealPath& path) {
  // The other caches were overlays wherever they lay in 0.1.0, and must not gain access.
  if (is_pre_commits(entry)) return true;
  return is_newly_moved(phase, entry) && is_within(path, phase.anchors.project);
}

bool cache_shows_too_much(const GrantPhase& phase, const PathEntry& entry, const RealPath& path) {
  // pre-commit keeps there the unstaged changes of every project in which it has run.
  if (is_pre_commits(entry) && !phase.access.verdict(path).reads_host()) return true;
  return (is_pre_commits(entry) || is_newly_moved(phase, entry)) && is_shared_folder(phase, path);
}

void cover_pnpm_store(GrantPhase& phase) {
  if (!phase.anchors.home || !has_add_on(phase.policy, "node")) return;
  const std::string store = pnpm_store_to_keep(phase);
  // An empty folder in its place opens nothing of the host's, wherever the record points.
  const bool looks_like_store = name_of(store) == "store" || name_of(store).starts_with('v');
  if (!looks_like_store || !phase.capabilities.no_scratch.empty()) return;
  const Resolved folder = phase.disk.resolve(store);
  const Verdict verdict = phase.access.verdict(folder.path);
  if (folder.kind != FileKind::kFolder || !verdict.reads_host() || verdict.write()) return;
  phase.grant(folder, Access::kScratch, own_rule(Rule::Kind::kToolchain, store));
}

void prefer_filled_caches(ProcessPhase& phase) {
  for (const ReadableCache& cache : kReadableCaches) {
    const std::string host_folder = replaced_by_fallback(phase, cache.variable);
    if (host_folder.empty() || !exists_for_tool(host_folder, cache.sign)) continue;
    const bool is_filled = exists_for_tool(phase.environment.at(cache.variable), cache.sign);
    if (!is_filled && !can_download(phase, cache.public_host)) {
      withdraw_fallback(phase, cache.variable);
    }
  }
}

void put_in_fallback_folder(ProcessPhase& phase, const std::string& variable,
                            const std::string& name, const std::string& text) {
  if (replaced_by_fallback(phase, variable).empty()) return;
  const RealPath folder = RealPath::vouched(phase.environment.at(variable));
  const RealPath file = folder.child(name);
  if (phase.temp_folders.contains(folder)) {
    phase.own_files[file] = {.text = text};
    return;
  }
  // The folder lasts, so an earlier command may have left anything under that name.
  const FileKind kind = phase.disk.status(file).kind;
  const bool has_room = kind == FileKind::kMissing || kind == FileKind::kFile;
  if (has_room && phase.capabilities.no_replaced_files.empty()) {
    if (kind == FileKind::kMissing) phase.to_create[file] = FileKind::kFile;
    phase.replaced_files[file] = text;
  } else if (kind != FileKind::kFile) {
    phase.diagnostics.warnings.emplace_back(
        "your " + name + " does not apply inside, where " + variable + " is another folder",
        "put a copy of it at " + quote(file));
  }
}

void fit_node_caches(ProcessPhase& phase) {
  // npm reads both spellings, and either may come last.
  if (phase.environment.contains("NPM_CONFIG_CACHE") &&
      phase.own_variables.contains("npm_config_cache")) {
    const std::string cache = phase.set_variables.contains("NPM_CONFIG_CACHE")
                                  ? phase.environment.at("NPM_CONFIG_CACHE")
                                  : phase.environment.at("npm_config_cache");
    phase.set_variable("npm_config_cache", cache);
    phase.set_variable("NPM_CONFIG_CACHE", cache);
  }
  // This one is meant for Yarn 1. A later Yarn would move the project's own cache there, and write
  // that path into .pnp.cjs.
  if (!replaced_by_fallback(phase, "YARN_CACHE_FOLDER").empty() &&
      (!nearest_holder(phase, ".yarnrc.yml").empty() ||
       exists_for_tool(*phase.anchors.home, ".yarnrc.yml"))) {
    withdraw_fallback(phase, "YARN_CACHE_FOLDER");
  }
  keep_pnpm_store(phase);
  give_pnpm_a_home(phase);
}

void fit_cargo_home(ProcessPhase& phase) {
  const std::string home = replaced_by_fallback(phase, "CARGO_HOME");
  if (home.empty()) return;
  for (const char* name : {"config", "config.toml"}) {
    copy_into_fallback_folder(phase, "CARGO_HOME", join_path(home, name));
  }
}

void fit_ccache_folder(ProcessPhase& phase) {
  const std::string cache = replaced_by_fallback(phase, "CCACHE_DIR");
  if (cache.empty()) return;
  // Once CCACHE_DIR is set, ccache looks for its settings there alone.
  const bool was_set = phase.anchors.environment.contains("CCACHE_DIR");
  const std::string folder = was_set ? cache : phase.anchors.home->str() + "/.config/ccache";
  copy_into_fallback_folder(phase, "CCACHE_DIR", join_path(folder, "ccache.conf"));
}

void fit_go_modules(ProcessPhase& phase) {
  if (phase.set_variables.contains("GOMODCACHE")) return;
  const std::string modules = moved_go_modules(phase);
  if (!modules.starts_with('/')) return;
  // The add-on makes this one writable, as an overlay or a fallback.
  std::string gopath = value_of(phase.environment, "GOPATH");
  gopath = gopath.empty() ? phase.anchors.home->str() + "/go" : gopath.substr(0, gopath.find(':'));
  const bool is_useful = exists_for_tool(modules, "cache/download") &&
                         !can_download(phase, "proxy.golang.org") &&
                         !exists_for_tool(gopath, "pkg/mod/cache/download");
  const bool is_writable = phase.access.verdict(phase.disk.resolve(modules).path).write();
  phase.set_variable("GOMODCACHE", is_writable || is_useful ? modules : gopath + "/pkg/mod");
  // go also writes what it knows of checksums below GOPATH.
  if (!is_writable && !phase.environment.contains("GOPATH")) phase.set_variable("GOPATH", gopath);
}

void fit_maven_repository(ProcessPhase& phase) {
  if (replaced_by_fallback(phase, "MAVEN_USER_HOME").empty()) return;
  const Environment& environment = phase.environment;
  // Maven has no variable for it. The user's own options come later, and so win.
  const std::string option =
      "-Dmaven.repo.local=" + environment.at("MAVEN_USER_HOME") + "/repository ";
  phase.set_variable("MAVEN_OPTS", std::string(trim(option + value_of(environment, "MAVEN_OPTS"))));
}

}  // namespace sbx

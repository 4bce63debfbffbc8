#include "policy/load.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/text.h"
#include "paths/path.h"
#include "paths/resolver.h"
#include "policy/catalog.h"
#include "policy/document.h"
#include "policy/path_syntax.h"
#include "policy/policy_file.h"

namespace sbx {
namespace {

// To be merged, each struct is taken apart with a structured binding, which must name every
// member. So one that is added stops the build here, until it is merged.

template <typename Item>
void append(std::vector<Item>& to, std::vector<Item>& from) {
  if (to.empty()) return to.swap(from);
  to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
}

template <typename Item>
void replace(std::optional<Item>& to, std::optional<Item>& from) {
  if (from) to = std::move(from);
}

bool is_mode(const Maybe<NetworkMode>& mode, NetworkMode wanted) {
  return mode && mode->value == wanted;
}

void merge_network(NetworkPolicy& network, NetworkPolicy& layer, Diagnostics& diagnostics) {
  auto& [mode, allow, deny, connect, listen] = layer;
  if (!allow.empty() && !mode) {
    mode = {.value = NetworkMode::kAllowlist, .rule = allow[0].rule};
  } else if (!allow.empty() && mode->value != NetworkMode::kAllowlist) {
    diagnostics.errors.emplace_back(
        "network.allow would mean nothing beside mode \"" + mode->rule.entry + "\"",
        "remove one of the two", mode->rule.position);
  }
  if (is_mode(mode, NetworkMode::kNone)) {
    network.allow.clear();
    network.connect.clear();
    network.listen.clear();
  }
  replace(network.mode, mode);
  append(network.allow, allow);
  append(network.deny, deny);
  append(network.connect, connect);
  append(network.listen, listen);
}

void merge_home(HomePolicy& home, HomePolicy& layer) {
  auto& [hide, show, cache, shared, installation_parts, installation_marks, project_marks] = layer;
  append(home.hide, hide);
  append(home.show, show);
  append(home.cache, cache);
  append(home.shared, shared);
  append(home.installation_parts, installation_parts);
  append(home.installation_marks, installation_marks);
  append(home.project_marks, project_marks);
}

void merge_options(Options& options, Options& layer) {
  auto& [limits, keep_fds, nested, forward_signals, die_with_parent, require_landlock, shared_proc,
         mach_services, extra_rules, profile, watch, keep_overlays, unset_secrets, when_sandboxed] =
      layer;
  for (auto& [limit, setting] : limits) options.limits[limit] = std::move(setting);
  append(options.keep_fds, keep_fds);
  replace(options.nested, nested);
  replace(options.forward_signals, forward_signals);
  replace(options.die_with_parent, die_with_parent);
  replace(options.require_landlock, require_landlock);
  replace(options.shared_proc, shared_proc);
  append(options.mach_services, mach_services);
  append(options.extra_rules, extra_rules);
  replace(options.profile, profile);
  replace(options.watch, watch);
  replace(options.keep_overlays, keep_overlays);
  replace(options.unset_secrets, unset_secrets);
  replace(options.when_sandboxed, when_sandboxed);
}

/// A later credential replaces one of the same name, so that its hosts are all that get the value.
void merge_credentials(std::vector<Credential>& credentials, std::vector<Credential>& layer,
                       const Maybe<NetworkMode>& mode_of_layer, Diagnostics& diagnostics) {
  if (is_mode(mode_of_layer, NetworkMode::kNone)) {
    for (Credential& credential : credentials) credential.hosts.clear();
    if (!layer.empty()) {
      diagnostics.errors.emplace_back("a credential would mean nothing beside mode \"none\"",
                                      "remove one of the two", layer[0].rule.position);
    }
  }
  for (Credential& credential : layer) {
    const auto earlier = std::ranges::find(credentials, credential.name, &Credential::name);
    if (earlier != credentials.end()) {
      credential.replaced_files = earlier->replaced_files;
      if (earlier->file) credential.replaced_files.push_back(*earlier->file);
      credentials.erase(earlier);
    }
    credentials.push_back(std::move(credential));
  }
}

/// The last rule that matches decides. Within a layer, set outranks keep, and keep outranks unset.
void merge_env(std::vector<EnvRule>& env, const std::vector<EnvRule>& layer) {
  using Action = EnvRule::Action;
  for (const Action action : {Action::kUnset, Action::kKeep, Action::kKeepAddress, Action::kSet}) {
    std::copy_if(layer.begin(), layer.end(), std::back_inserter(env),
                 [&](const EnvRule& rule) { return rule.action == action; });
  }
}

void mark_paths(Policy& layer, LayerRank rank) {
  const auto mark = [&](PathEntry& entry) {
    entry.origin = rank.origin;
    entry.layer = rank.number;
  };
  for (GrantEntry& grant : layer.grants) mark(grant.path);
  for (auto* list : {&layer.deny_write, &layer.deny, &layer.sockets, &layer.devices,
                     &layer.home.hide, &layer.home.show, &layer.home.cache, &layer.home.shared}) {
    std::for_each(list->begin(), list->end(), mark);
  }
  for (auto* path : {&layer.program, &layer.chdir, &layer.bwrap}) {
    if (*path) mark(**path);
  }
  for (Credential& credential : layer.credentials) {
    if (credential.file) mark(*credential.file);
  }
}

/// A secret that was typed in place of a host is a valid one-word host name, and reports would
/// print it. So such a name is refused.
bool looks_like_host(std::string_view text) {
  return text == "localhost" || text.find_first_of(".:") != std::string_view::npos;
}

void add_credential(Value& credentials, const std::string& text) {
  const auto misuse = [] {
    return Error("--credential takes NAME=HOST[,HOST...], and never the value",
                 "export the value as NAME, and list the hosts that may get it; "
                 "after a host with no dot, write its port");
  };
  const size_t equals = text.find('=');
  if (equals == std::string::npos) throw misuse();
  const std::vector<std::string> hosts = split(text.substr(equals + 1), ", ");
  if (hosts.empty()) throw misuse();
  Value& credential = member_of(credentials, text.substr(0, equals), Value::Type::kTable);
  for (const std::string& host : hosts) {
    if (!looks_like_host(host)) throw misuse();
    append_string(credential, "hosts", host);
  }
}

bool is_list_flag(const FlagValue& flag) {
  constexpr std::array<std::string_view, 12> kLists{"read",    "write",  "hide",       "scratch",
                                                    "overlay", "deny",   "deny_write", "allow",
                                                    "connect", "listen", "sockets",    "keep"};
  return std::find(kLists.begin(), kLists.end(), flag.key) != kLists.end();
}

void add_flag(Value& table, const FlagValue& flag) {
  if (flag.table == "credentials") {
    add_credential(table, flag.value);
  } else if (flag.key == "set") {
    const size_t equals = flag.value.find('=');
    set_string(member_of(table, flag.key, Value::Type::kTable), flag.value.substr(0, equals),
               flag.value.substr(equals + 1));
  } else if (flag.value.empty()) {
    set_true(table, flag.key);
  } else if (is_list_flag(flag)) {
    append_string(table, flag.key, flag.value);
  } else {
    set_string(table, flag.key, flag.value);
  }
}

constexpr size_t kDeepestExtends = 16;

/// A policy that has been found, and not yet read.
struct Located {
  Origin origin;
  std::string name;      ///< For messages.
  std::string identity;  ///< The same however the policy is named.
  const Builtin* builtin = nullptr;
};

Located located_builtin(const std::string& name) {
  return {.origin = {.kind = Origin::Kind::kBuiltin, .builtin = name},
          .name = std::string(kBuiltinPrefix) + name,
          .identity = name,
          .builtin = find_builtin(name)};
}

/// Tells `check` of the rules that are written for both systems, and that macOS weakens or refuses.
void doubt_less_on_macos(const Policy& common, Diagnostics& diagnostics) {
  const auto note = [&](const Rule& rule, const std::string& effect) {
    diagnostics.lint_warnings.emplace_back("on macOS, " + rule.key + " " + effect,
                                           "if it is meant for Linux, put it under [linux." +
                                               rule.key.substr(0, rule.key.find('.')) + "]",
                                           rule.position);
  };
  for (const GrantEntry& grant : common.grants) {
    if (grant.kind == GrantKind::kScratch) note(grant.path.rule, "becomes hide");
    if (grant.kind == GrantKind::kOverlay) note(grant.path.rule, "becomes read");
  }
  for (const auto& port : common.network.listen) note(port.rule, "is dropped");
  for (const auto& [limit, setting] : common.options.limits) {
    if (!binds_on_macos(limit)) note(setting.rule, "is an error");
  }
  if (is_on(common.options.nested)) note(common.options.nested->rule, "has no effect");
}

/// run.when_sandboxed = "inherit" needs to know that the sandbox around it is sbx's. On macOS a
/// process cannot tell.
void drop_inheriting(Options& options, Diagnostics& diagnostics) {
  const Maybe<WhenSandboxed> choice = std::exchange(options.when_sandboxed, std::nullopt);
  if (!choice || choice->value != WhenSandboxed::kInherit) return;
  diagnostics.warnings.emplace_back(
      "run.when_sandboxed is dropped on macOS, where a wrapper does not start inside a sandbox",
      "move it under [linux.run]", choice->rule.position);
}

/// The part of a layer that can only take access away.
Policy restrictions_in(Policy layer) {
  Policy taken{.deny_write = std::move(layer.deny_write),
               .deny = std::move(layer.deny),
               .quarantine = std::move(layer.quarantine)};
  // These two are written in order to grant a little again, and no grant is taken.
  std::ranges::copy_if(layer.grants, std::back_inserter(taken.grants), [](const GrantEntry& grant) {
    const std::string_view text = grant.path.text;
    return grant.kind == GrantKind::kHide && text.find_first_not_of("~/") != std::string_view::npos;
  });
  std::erase_if(taken.deny, [](const PathEntry& entry) { return entry.if_denied; });
  for (PathEntry& entry : taken.deny) {
    if (entry.keep_keys) entry.keep_keys->clear();
    entry.format.reset();
    entry.if_secret = false;
    entry.proxy_keys.clear();
    entry.fallback_env.clear();
  }
  for (Credential& credential : layer.credentials) {
    if (credential.file)
      taken.deny.push_back(credential.file->with_text(is_any_depth(credential.file->text)
                                                          ? "./" + credential.file->text
                                                          : credential.file->text));
  }
  if (layer.git && layer.git->value == GitMode::kReadOnly) taken.git = layer.git;
  taken.network.deny = std::move(layer.network.deny);
  std::ranges::copy_if(layer.env, std::back_inserter(taken.env),
                       [](const EnvRule& rule) { return rule.action == EnvRule::Action::kUnset; });
  if (is_on(layer.options.unset_secrets)) taken.options.unset_secrets = layer.options.unset_secrets;
  return taken;
}

class Loader {
 public:
  Loader(const PolicyRequest& request, Diagnostics& diagnostics)
      : request_(request), diagnostics_(diagnostics) {}

  Policy load() {
    bool has_whole_policy = false;
    for (const std::string& name : with_default_policy(request_.policies, request_.environment)) {
      diagnostics_.attempt({}, [&] {
        const int index = include(locate(name, request_.current_folder, ""));
        has_whole_policy = has_whole_policy || !add_ons_.contains(index);
      });
    }
    // A pipe can be read only once, so with_default_policy could not see that it holds an add-on.
    if (!has_whole_policy && diagnostics_.errors.empty()) {
      diagnostics_.errors.emplace_back("an add-on from a pipe has no policy to add to",
                                       "put -p default before it, or save it in a file");
    }
    for (const auto& [project, file] : request_.restricting) {
      diagnostics_.attempt({}, [&] { include_restrictions(file, project); });
    }
    Origin flags{.kind = Origin::Kind::kFlags};
    for (size_t i = 0; i < policy_.origins.size(); ++i) flags.scope.insert(static_cast<int>(i));
    PolicyFile file;
    diagnostics_.attempt({}, [&] {
      file = read_policy_file(flags_document(request_.flags), flags.kind, budget_, diagnostics_);
    });
    merge(std::move(file), std::move(flags));
    if (request_.system == System::kMacos) drop_inheriting(policy_.options, diagnostics_);
    check_merged(policy_, diagnostics_);
    return std::move(policy_);
  }

 private:
  /// Relative files start at `folder`, which messages spell as `shown_folder`.
  Located locate(const std::string& name, const std::string& folder,
                 const std::string& shown_folder) {
    if (is_policy_name(name)) return locate_name(name);
    if (name.starts_with("~/")) {
      return locate_file(home_folder(request_.environment) + name.substr(1), folder, shown_folder);
    }
    if (folder.empty() && !name.starts_with('/')) {
      throw Error("a policy from a pipe has no folder for " + quote(name) + " to start at",
                  "write an absolute path");
    }
    return locate_file(name, folder, shown_folder);
  }

  Located locate_name(const std::string& name) {
    const std::optional<NamedPolicy> policy = look_up_policy(name, request_.environment);
    if (!policy) throw unknown_policy(name, request_.environment);
    if (policy->path.empty()) return located_builtin(policy->name);
    Located file = locate_file(policy->path, "/", "");
    // A user's policy that takes a built-in's name can extend the built-in by that name.
    const bool names_itself = !chain_.empty() && chain_.back() == file.identity;
    if (names_itself && find_builtin(name) != nullptr) return located_builtin(name);
    return file;
  }

  Located locate_file(const std::string& file, const std::string& folder,
                      const std::string& shown_folder) {
    Located located{.origin = {.kind = Origin::Kind::kFile, .path = join_path(folder, file)}};
    located.name = file.starts_with('/') ? file : shown_folder + file;
    struct stat status{};
    if (stat(located.origin.path.c_str(), &status) != 0) {
      throw Error(system_error("read the policy " + quote(located.name)).message,
                  "check the path, or write a policy with `sbx init`");
    }
    if (S_ISDIR(status.st_mode)) {
      throw Error("the policy " + quote(located.name) + " is a folder", "name a file in it");
    }
    // Through /dev/stdin or /dev/fd, the path that counts is that of the file behind it.
    const Resolved real = resolver_.resolve(located.origin.path);
    located.identity = real.path;
    if (S_ISREG(status.st_mode) && real.kind == FileKind::kFile &&
        !is_within(real.path, "/dev/fd")) {
      located.origin.folder = parent_of(real.path);
      located.origin.real_path = real.path;
    } else {
      located.origin.kind = Origin::Kind::kPipe;
    }
    return located;
  }

  static std::string read_text(const Located& located) {
    if (located.builtin != nullptr) return std::string(located.builtin->text);
    const Fd file(open(located.origin.path.c_str(), O_RDONLY | O_NOCTTY | O_CLOEXEC));
    if (!file) {
      throw Error(system_error("read the policy " + quote(located.name)).message,
                  "check its permissions");
    }
    return read_all(file.get(), kLargestPolicy);
  }

  /// Returns the index of the policy's origin.
  int include(Located located) {
    if (const auto done = loaded_.find(located.identity); done != loaded_.end()) {
      // Each path to the file is write-protected, since the next run will follow each again.
      if (located.origin.kind == Origin::Kind::kFile) policy_.files.push_back(located.origin.path);
      return done->second;
    }
    if (std::find(chain_.begin(), chain_.end(), located.identity) != chain_.end()) {
      throw Error("extends goes in a cycle: " + join(chain_, " -> ") + " -> " + located.identity,
                  "remove one of these links");
    }
    if (chain_.size() > kDeepestExtends && located.builtin == nullptr) {
      throw Error("extends goes more than 16 deep", "list the files side by side instead");
    }
    PolicyFile file;
    // A file that fails still counts as loaded, so that it is reported once.
    diagnostics_.attempt({}, [&] {
      std::string text = read_text(located);
      if (located.builtin == nullptr) located.origin.text = text;
      const auto parse = located.builtin == nullptr ? parse_document : parse_own_document;
      file = read_policy_file(parse(located.name, std::move(text)), located.origin.kind, budget_,
                              diagnostics_);
    });
    chain_.push_back(located.identity);
    const std::string shown_folder = located.name.substr(0, located.name.rfind('/') + 1);
    for (const Setting<std::string>& base : file.extends) {
      diagnostics_.attempt(base.rule.position, [&] {
        Located extended = locate(base.value, located.origin.folder, shown_folder);
        if (!restricted_project_.empty() && extended.origin.kind != Origin::Kind::kFile) return;
        const int index = include(std::move(extended));
        const std::set<int>& inherited = policy_.origins[static_cast<size_t>(index)].scope;
        located.origin.scope.insert(inherited.begin(), inherited.end());
      });
    }
    chain_.pop_back();
    if (located.origin.kind == Origin::Kind::kFile) policy_.files.push_back(located.origin.path);
    policy_.description = file.description;
    const bool is_add_on = file.add_on;
    const int index = merge(std::move(file), std::move(located.origin));
    if (is_add_on) add_ons_.insert(index);
    loaded_[located.identity] = index;
    return index;
  }

  /// Loads only what `path`, and each file that it extends, takes away.
  void include_restrictions(const std::string& path, const std::string& project) {
    if (examine(path).is_absent()) return;
    Located located = locate_file(path, "/", "");
    const auto is_it = [&](const Origin& origin) {
      return origin.real_path == located.identity && origin.project.empty();
    };
    if (project == parent_of(path) && std::ranges::any_of(policy_.origins, is_it)) return;
    const std::string description = policy_.description;
    restricted_project_ = project;
    loaded_.clear();
    include(std::move(located));
    restricted_project_.clear();
    policy_.description = description;
  }

  int merge(PolicyFile file, Origin origin) {
    if (!restricted_project_.empty()) {
      origin.project = restricted_project_;
      file.common = restrictions_in(std::move(file.common));
      Policy& own = file.only_on[request_.system];
      own = restrictions_in(std::move(own));
    }
    const int index = static_cast<int>(policy_.origins.size());
    origin.scope.insert(index);
    policy_.origins.push_back(std::move(origin));
    if (request_.system == System::kLinux &&
        policy_.origins.back().kind != Origin::Kind::kBuiltin) {
      doubt_less_on_macos(file.common, diagnostics_);
    } else if (request_.system == System::kMacos) {
      for (const auto& port : std::exchange(file.common.network.listen, {})) {
        diagnostics_.warnings.emplace_back(
            "network.listen is dropped on macOS, where the LAN could reach the port",
            "to accept that, move it under [macos.network]", port.rule.position);
      }
    }
    merge_layer(policy_, std::move(file.common), {.origin = index, .number = 2 * index},
                diagnostics_);
    merge_layer(policy_, std::move(file.only_on[request_.system]),
                {.origin = index, .number = 2 * index + 1}, diagnostics_);
    return index;
  }

  const PolicyRequest& request_;
  Diagnostics& diagnostics_;
  Policy policy_;
  Budget budget_;
  Resolver resolver_;
  std::map<std::string, int> loaded_;  ///< The index of each origin, by its identity.
  std::string restricted_project_;     ///< While only restrictions are loaded: see Origin::project.
  std::set<int> add_ons_;              ///< The indexes of those that are add-ons.
  std::vector<std::string>
      chain_;  ///< The identities of the files whose `extends` is being loaded.
};

}  // namespace

void merge_layer(Policy& policy, Policy layer, LayerRank rank, Diagnostics& diagnostics) {
  mark_paths(layer, rank);
  // The first three belong to the whole policy, and the loader fills them in.
  auto& [origins, files, description, grants, cleared, deny_write, deny, quarantine, git, home,
         network, sockets, credentials, inherit_env, env, command, program, chdir, devices, bwrap,
         options] = layer;
  for (const GrantKind kind : cleared) {
    std::erase_if(policy.grants, [&](const GrantEntry& grant) { return grant.kind == kind; });
  }
  append(policy.grants, grants);
  append(policy.deny_write, deny_write);
  append(policy.deny, deny);
  append(policy.quarantine, quarantine);
  replace(policy.git, git);
  merge_home(policy.home, home);
  merge_credentials(policy.credentials, credentials, network.mode, diagnostics);
  merge_network(policy.network, network, diagnostics);
  append(policy.sockets, sockets);
  replace(policy.inherit_env, inherit_env);
  merge_env(policy.env, env);
  replace(policy.command, command);
  replace(policy.program, program);
  replace(policy.chdir, chdir);
  append(policy.devices, devices);
  replace(policy.bwrap, bwrap);
  merge_options(policy.options, options);
}

bool denies_loopback(const HostPattern& deny, std::uint16_t port) {
  const bool covers_loopback = deny.covers("localhost") ||
                               deny.contains(parse_host_pattern("127.0.0.1").range) ||
                               deny.contains(parse_host_pattern("::1").range);
  return covers_loopback && deny.denies_port(port);
}

void check_merged(const Policy& policy, Diagnostics& diagnostics) {
  const NetworkPolicy& network = policy.network;
  if (network.mode && network.mode->value == NetworkMode::kHost && !network.deny.empty()) {
    diagnostics.errors.emplace_back(
        "network.deny cannot be enforced under " + describe(network.mode->rule),
        "list the hosts that are needed in network.allow instead", network.deny[0].rule.position);
  }
  for (const Setting<std::uint16_t>& port : network.connect) {
    const auto deny =
        std::find_if(network.deny.begin(), network.deny.end(),
                     [&](const auto& entry) { return denies_loopback(entry.value, port.value); });
    if (deny == network.deny.end()) continue;
    diagnostics.errors.emplace_back(
        "network.connect would open a port of the host's loopback that is denied by " +
            describe(deny->rule),
        "remove one of the two", port.rule.position);
  }
}

Value flags_document(const std::vector<FlagValue>& flags) {
  Value document{.position = {.source = std::make_shared<Source>(Source{.name = "command line"})}};
  for (const FlagValue& flag : flags)
    add_flag(member_of(document, flag.table, Value::Type::kTable), flag);
  return document;
}

std::vector<std::string> with_default_policy(std::vector<std::string> names,
                                             const Environment& environment) {
  if (are_add_ons(names, environment)) names.insert(names.begin(), "default");
  return names;
}

Policy load_policy(const PolicyRequest& request, Diagnostics& diagnostics) {
  return Loader(request, diagnostics).load();
}

void allow_hosts_of(const Credential& credential, NetworkPolicy& network) {
  if (credential.hosts.empty()) return;
  if (network.mode && network.mode->value == NetworkMode::kHost) {
    throw Error("the credential " + quote(credential.name) + " cannot be kept outside under " +
                    describe(network.mode->rule),
                "list the hosts that are needed in network.allow instead",
                credential.rule.position);
  }
  if (!network.mode || network.mode->value == NetworkMode::kNone) {
    network.mode = {.value = NetworkMode::kAllowlist, .rule = credential.rule};
  }
  network.allow.insert(network.allow.end(), credential.hosts.begin(), credential.hosts.end());
}

}  // namespace sbx

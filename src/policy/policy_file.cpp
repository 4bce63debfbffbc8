#include "policy/policy_file.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "paths/pattern.h"
#include "policy/path_syntax.h"
#include "policy/quantity.h"

namespace sbx {
namespace {

constexpr std::uint64_t kLargestCount = 1U << 30;

template <GrantKind kKind>
void read_grants(const Field& field, Policy& layer) {
  std::vector<std::string> options{"optional"};
  if (kKind != GrantKind::kHide) {
    options.insert(options.end(), {"create", "env", "not_home"});
    if (field.value.type == Value::Type::kArray && field.value.items.empty()) {
      layer.cleared.insert(kKind);
    }
  }
  if (kKind == GrantKind::kRead || kKind == GrantKind::kWrite) options.emplace_back("files");
  if (kKind == GrantKind::kOverlay) {
    options.insert(options.end(), {"fallback_env", "fallback_files", "read_only", "cache",
                                   "private", "downloads", "registry", "env_file"});
  }
  field.each([&](const Field& item) {
    layer.grants.push_back({.kind = kKind, .path = item.path(options)});
  });
}

template <std::vector<PathEntry> Policy::* kList>
void read_paths(const Field& field, Policy& layer) {
  field.each([&](const Field& item) { (layer.*kList).push_back(item.path({"optional"})); });
}

template <std::vector<PathEntry> Policy::* kList>
void read_restrictions(const Field& field, Policy& layer) {
  std::vector<std::string> options{"optional", "committed", "if_public", "source_code",
                                   "if_contains"};
  if (kList == &Policy::deny) {
    options.insert(options.end(),
                   {"keep_keys", "proxy_keys", "format", "fallback_env", "if_secret", "if_denied"});
  }
  (layer.*kList).reserve(3 * field.value.items.size());
  field.each([&](const Field& item) {
    for (PathEntry& entry : item.paths(options)) (layer.*kList).push_back(std::move(entry));
  });
}

template <std::vector<PathEntry> HomePolicy::* kList>
void read_home_paths(const Field& field, Policy& layer) {
  std::vector<std::string> options;
  if (kList == &HomePolicy::show) options = {"if_contains", "keep_keys", "format"};
  if (kList == &HomePolicy::cache) options = {"env", "if_program"};
  (layer.home.*kList).reserve(field.value.items.size());
  field.each([&](const Field& item) {
    PathEntry entry = item.path(options);
    if (entry.text.find_first_of("*?[") != std::string::npos) {
      throw Error(field.key + " takes no wildcard", "list the names in braces");
    }
    if (entry.keep_keys && !entry.format) throw Error("keep_keys needs format here", "add that");
    entry.optional = true;
    (layer.home.*kList).push_back(std::move(entry));
  });
}

template <List<std::string> HomePolicy::* kList>
void read_home_names(const Field& field, Policy& layer) {
  field.each([&](const Field& item) {
    for (const std::string& name : expand_braces(item.string())) {
      (layer.home.*kList).push_back(item.setting(checked_subpath(name)));
    }
  });
}

void read_quarantine(const Field& field, Policy& layer) {
  field.each([&](const Field& item) {
    for (std::string& name : expand_braces(item.string())) {
      const std::vector<std::string> parts = split(name, "/");
      const bool is_plain = !name.empty() && !name.starts_with('~') && join(parts, "/") == name &&
                            name.find_first_of("*?[\\$!") == std::string::npos &&
                            std::ranges::count(parts, ".") + std::ranges::count(parts, "..") == 0;
      if (!is_plain) {
        throw Error("filesystem.quarantine names files in the project, and " + quote(name) +
                        " is not such a name",
                    R"(write a relative path with no wildcard, such as ".vscode/tasks.json")");
      }
      if (!item.admit_entry()) return;
      layer.quarantine.push_back(item.setting(std::move(name)));
    }
  });
}

template <List<HostPattern> NetworkPolicy::* kList>
void read_hosts(const Field& field, Policy& layer) {
  field.each([&](const Field& item) {
    (layer.network.*kList).push_back(item.setting(parse_host_pattern(item.string())));
  });
}

template <List<std::uint16_t> NetworkPolicy::* kList>
void read_ports(const Field& field, Policy& layer) {
  field.each([&](const Field& item) {
    const auto port = static_cast<std::uint16_t>(parse_count(item.quantity(), 1, 65535));
    (layer.network.*kList).push_back(item.setting(port));
  });
}

template <EnvRule::Action kAction>
void read_variable_patterns(const Field& field, Policy& layer) {
  field.each([&](const Field& item) {
    check_variable_name(item.string());
    for (const std::string& pattern : expand_braces(item.string())) {
      static_cast<void>(Glob(pattern));
      if (!item.admit_entry()) return;
      layer.env.push_back({.action = kAction, .name = pattern, .rule = item.rule()});
    }
  });
}

void read_assignments(const Field& field, Policy& layer) {
  if (field.value.type != Value::Type::kTable) {
    throw Error("env.set takes a table", R"(write set = { NAME = "value" })");
  }
  for (const Value& member : field.value.items) {
    field.count_and(member, [&](const Field& item) {
      check_variable_name(member.key);
      const bool is_word =
          member.type == Value::Type::kInteger || member.type == Value::Type::kBoolean;
      layer.env.push_back(
          {.action = EnvRule::Action::kSet,
           .name = member.key,
           .value = is_word ? member.text : item.string(),
           .rule = {.position = member.key_position, .key = field.key, .entry = member.key}});
    });
  }
}

std::uint64_t parse_positive(std::string_view text) { return parse_count(text, 1, kLargestCount); }

template <Limit kLimit, std::uint64_t (*kParse)(std::string_view)>
void read_limit(const Field& field, Policy& layer) {
  layer.options.limits[kLimit] = field.setting(kParse(field.quantity()));
}

template <Maybe<bool> Options::* kFlag>
void read_switch(const Field& field, Policy& layer) {
  layer.options.*kFlag = field.setting(field.boolean());
}

void read_command(const Field& field, Policy& layer) {
  std::vector<std::string> words;
  if (field.value.type == Value::Type::kArray) {
    for (const Value& item : field.value.items) words.push_back(field.member(item).string());
  } else if (field.string().find(' ') == std::string::npos) {
    words.push_back(field.string());
  }
  if (words.empty() || words[0].empty()) {
    throw Error("run.command takes a program and its arguments",
                R"(write a list: command = ["make", "test"])");
  }
  const Rule rule{.position = field.value.position, .key = field.key, .entry = join(words, " ")};
  layer.command = {.value = words, .rule = rule};
  layer.program = {.rule = rule, .text = words[0]};
  if (words[0].starts_with('~') || words[0].starts_with('$')) check_path_syntax(words[0]);
}

void read_git(const Field& field, Policy& layer) {
  layer.git = field.choice<GitMode>({{"read-only", GitMode::kReadOnly},
                                     {"commit", GitMode::kCommit},
                                     {"write", GitMode::kWrite}});
}

void read_watch(const Field& field, Policy& layer) {
  layer.options.watch = field.choice<WatchMode>(
      {{"none", WatchMode::kNone}, {"known", WatchMode::kKnown}, {"all", WatchMode::kAll}});
}

void read_mode(const Field& field, Policy& layer) {
  layer.network.mode = field.choice<NetworkMode>({{"none", NetworkMode::kNone},
                                                  {"allowlist", NetworkMode::kAllowlist},
                                                  {"host", NetworkMode::kHost}});
}

void read_when_sandboxed(const Field& field, Policy& layer) {
  layer.options.when_sandboxed = field.choice<WhenSandboxed>(
      {{"refuse", WhenSandboxed::kRefuse}, {"inherit", WhenSandboxed::kInherit}});
}

void read_inherit(const Field& field, Policy& layer) {
  layer.inherit_env = field.setting(field.boolean());
}

void read_keep_fds(const Field& field, Policy& layer) {
  field.each([&](const Field& item) {
    const auto fd = static_cast<int>(parse_count(item.quantity(), 0, kLargestCount));
    layer.options.keep_fds.push_back(item.setting(fd));
  });
}

template <List<std::string> Options::* kList>
void read_strings(const Field& field, Policy& layer) {
  field.each(
      [&](const Field& item) { (layer.options.*kList).push_back(item.setting(item.string())); });
}

template <std::optional<PathEntry> Policy::* kPath>
void read_one_path(const Field& field, Policy& layer) {
  layer.*kPath = field.path();
}

void read_profile(const Field& field, Policy& layer) {
  layer.options.profile = field.setting(field.string());
}

HostPattern parse_credential_host(const std::string& text) {
  constexpr int kBitsOfOneAddress = 128;
  HostPattern host = parse_host_pattern(text);
  if (host.kind == HostPattern::Kind::kRange && host.range_bits != kBitsOfOneAddress) {
    throw Error("a credential cannot go to a whole range", "list each name or address");
  }
  return host;
}

PathEntry read_source_file(const Field& field) {
  PathEntry file = field.path();
  if (!names_one_path(file.text)) {
    throw Error("a credential comes from one file, and " + quote(file.text) + " is a pattern",
                "name the file");
  }
  return file;
}

/// A message quotes the line at its position. This one has no line, which might hold the secret.
Position without_text(const Position& position) {
  return {.source = std::make_shared<Source>(Source{.name = file_and_line(position)})};
}

std::string parse_header_name(const std::string& text) {
  std::string name = lowercase(text);
  if (name.empty() ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") != std::string::npos) {
    throw Error("this is not a header's name", R"(write the name alone, such as "X-Service-Key")");
  }
  return name;
}

/// An empty list would read as "none", and mean the same as no list.
void refuse_empty_list(const Field& field) {
  if (field.value.type != Value::Type::kArray || !field.value.items.empty()) return;
  throw Error(field.key + " is empty", "list at least one, or remove the key",
              field.value.position);
}

Credential read_credential(const Field& table) {
  const std::string& name = table.value.key;
  check_variable_name(name);
  if (table.value.type != Value::Type::kTable) {
    throw Error("credentials." + name + " is a table, and a policy never holds the value",
                "write [credentials." + name + R"(], and hosts = ["…"] below it)",
                without_text(table.value.position));
  }
  Credential credential{
      .name = name,
      .rule = {.position = table.value.key_position, .key = "credentials", .entry = name}};
  bool lists_hosts = false;
  for (const Value& member : table.value.items) {
    Field field = table.member(member);
    field.key = "credentials." + name + "." + member.key;
    if (member.key == "hosts") {
      lists_hosts = member.type != Value::Type::kArray || !member.items.empty();
      field.each([&](const Field& item) {
        credential.hosts.push_back(item.setting(parse_credential_host(item.string())));
      });
    } else if (member.key == "file") {
      credential.file = read_source_file(field);
    } else if (member.key == "optional") {
      credential.optional = field.boolean();
    } else if (member.key == "headers") {
      refuse_empty_list(field);
      field.each([&](const Field& item) {
        credential.headers.push_back(parse_header_name(item.string()));
      });
    } else if (member.key == "requests") {
      refuse_empty_list(field);
      field.each([&](const Field& item) {
        credential.requests.push_back(parse_request_pattern(item.string()));
      });
    } else if (member.key == "url_env") {
      field.each([&](const Field& item) {
        check_variable_name(item.string());
        credential.url_env.push_back(item.string());
      });
    } else {
      const Error unknown =
          unknown_key(member, {"hosts", "file", "optional", "headers", "requests", "url_env"});
      throw Error(unknown.message, unknown.hint, without_text(unknown.position));
    }
  }
  if (!lists_hosts) {
    throw Error("the credential " + quote(name) + " lists no host",
                R"(add hosts = ["…"]: the value is sent there, and nowhere else)",
                table.value.key_position);
  }
  return credential;
}

/// The table `credentials` has a member for each variable.
void read_credentials(const Field& table, Policy& layer) {
  for (const Value& member : table.value.items) {
    table.count_and(member,
                    [&](const Field& item) { layer.credentials.push_back(read_credential(item)); });
  }
}

/// One key of the format, and how its value enters a layer.
struct Key {
  const char* table;
  const char* name;
  void (*read)(const Field& field, Policy& layer);
};

/// Every key that belongs in a table. What is not here is refused.
const std::vector<Key>& policy_keys() {
  static const std::vector<Key> keys{
      {"filesystem", "read", read_grants<GrantKind::kRead>},
      {"filesystem", "write", read_grants<GrantKind::kWrite>},
      {"filesystem", "hide", read_grants<GrantKind::kHide>},
      {"filesystem", "scratch", read_grants<GrantKind::kScratch>},
      {"filesystem", "overlay", read_grants<GrantKind::kOverlay>},
      {"filesystem", "deny_write", read_restrictions<&Policy::deny_write>},
      {"filesystem", "deny", read_restrictions<&Policy::deny>},
      {"filesystem", "quarantine", read_quarantine},
      {"filesystem", "git", read_git},
      {"filesystem", "watch", read_watch},
      {"filesystem", "keep_overlays", read_switch<&Options::keep_overlays>},
      {"home", "hide", read_home_paths<&HomePolicy::hide>},
      {"home", "show", read_home_paths<&HomePolicy::show>},
      {"home", "cache", read_home_paths<&HomePolicy::cache>},
      {"home", "shared", read_home_paths<&HomePolicy::shared>},
      {"home", "installation_parts", read_home_names<&HomePolicy::installation_parts>},
      {"home", "installation_marks", read_home_names<&HomePolicy::installation_marks>},
      {"home", "project_marks", read_home_names<&HomePolicy::project_marks>},
      {"network", "mode", read_mode},
      {"network", "allow", read_hosts<&NetworkPolicy::allow>},
      {"network", "deny", read_hosts<&NetworkPolicy::deny>},
      {"network", "connect", read_ports<&NetworkPolicy::connect>},
      {"network", "listen", read_ports<&NetworkPolicy::listen>},
      {"network", "sockets", read_paths<&Policy::sockets>},
      {"env", "inherit", read_inherit},
      {"env", "unset", read_variable_patterns<EnvRule::Action::kUnset>},
      {"env", "keep", read_variable_patterns<EnvRule::Action::kKeep>},
      {"env", "unset_secrets", read_switch<&Options::unset_secrets>},
      {"env", "keep_address", read_variable_patterns<EnvRule::Action::kKeepAddress>},
      {"env", "set", read_assignments},
      {"limits", "timeout", read_limit<Limit::kTimeout, parse_duration>},
      {"limits", "cpu", read_limit<Limit::kCpu, parse_duration>},
      {"limits", "memory", read_limit<Limit::kMemory, parse_size>},
      {"limits", "file_size", read_limit<Limit::kFileSize, parse_size>},
      {"limits", "tmp_size", read_limit<Limit::kTmpSize, parse_size>},
      {"limits", "open_files", read_limit<Limit::kOpenFiles, parse_positive>},
      {"limits", "processes", read_limit<Limit::kProcesses, parse_positive>},
      {"limits", "total_memory", read_limit<Limit::kTotalMemory, parse_size>},
      {"limits", "cores", read_limit<Limit::kCores, parse_cores>},
      {"run", "command", read_command},
      {"run", "chdir", read_one_path<&Policy::chdir>},
      {"run", "keep_fds", read_keep_fds},
      {"run", "nested", read_switch<&Options::nested>},
      {"run", "forward_signals", read_switch<&Options::forward_signals>},
      {"run", "die_with_parent", read_switch<&Options::die_with_parent>},
      {"run", "when_sandboxed", read_when_sandboxed},
      {"linux", "devices", read_paths<&Policy::devices>},
      {"linux", "bwrap", read_one_path<&Policy::bwrap>},
      {"linux", "require_landlock", read_switch<&Options::require_landlock>},
      {"linux", "shared_proc", read_switch<&Options::shared_proc>},
      {"macos", "mach_services", read_strings<&Options::mach_services>},
      {"macos", "extra_rules", read_strings<&Options::extra_rules>},
      {"macos", "profile", read_profile},
  };
  return keys;
}

constexpr std::uint64_t kNewestVersion = 1;
constexpr std::array kCommonTables{"filesystem", "home", "network",    "env",
                                   "limits",     "run",  "credentials"};

bool is_common_table(const std::string& name) {
  return std::find(kCommonTables.begin(), kCommonTables.end(), name) != kCommonTables.end();
}

/// `table` is "" at the top of the file.
Error unknown_in(const std::string& table, const Value& member) {
  std::vector<std::string> known;
  if (table.empty())
    known = {"version", "description", "add_on", "extends", "toolchain", "linux", "macos"};
  if (!is_common_table(table))
    known.insert(known.end(), kCommonTables.begin(), kCommonTables.end());
  std::string home;
  for (const Key& key : policy_keys()) {
    if (table == key.table) known.emplace_back(key.name);
    if (home.empty() && member.key == key.name) home = "under [" + std::string(key.table) + "]";
  }
  if (member.key == "extends" || member.key == "version" || member.key == "description" ||
      member.key == "add_on") {
    home = "above the first table";
  }
  Error error = unknown_key(member, known);
  if (!home.empty()) error.hint = quote(member.key) + " belongs " + home;
  return error;
}

void check_is_table(const Value& value) {
  if (value.type == Value::Type::kTable) return;
  throw Error(quote(value.key) + " is a table",
              "write [" + value.key + "], with its keys below it");
}

Toolchain read_toolchain(const Field& table) {
  check_is_table(table.value);
  Toolchain toolchain;
  for (const Value& member : table.value.items) {
    Field field = table.member(member);
    field.key = "toolchain." + member.key;
    if (member.key == "project_files") {
      toolchain.project_files = field.name_patterns();
    } else if (member.key == "programs") {
      toolchain.programs = field.name_patterns();
    } else if (member.key == "network") {
      toolchain.network = field.string();
    } else {
      throw unknown_key(member, {"project_files", "programs", "network"});
    }
  }
  return toolchain;
}

void read_table(const Field& table, Policy& layer) {
  const std::string& name = table.value.key;
  check_is_table(table.value);
  if (name == "credentials") return read_credentials(table, layer);
  for (const Value& member : table.value.items) {
    table.diagnostics.attempt(member.position, [&] {
      Field field = table.member(member);
      field.key = name + "." + member.key;
      for (const Key& key : policy_keys()) {
        if (name == key.table && member.key == key.name) return key.read(field, layer);
      }
      if (is_common_table(name) || !is_common_table(member.key)) throw unknown_in(name, member);
      read_table(field, layer);
    });
  }
}

void read_top_key(const Field& field, PolicyFile& file) {
  if (field.key == "description") {
    file.description = field.string();
  } else if (field.key == "add_on") {
    file.add_on = field.boolean();
  } else if (field.key == "toolchain") {
    file.toolchain = read_toolchain(field);
  } else if (field.key == "extends") {
    field.each([&](const Field& item) { file.extends.push_back(item.setting(item.string())); });
  } else if (field.key == "linux" || field.key == "macos") {
    read_table(field, file.only_on[field.key == "linux" ? System::kLinux : System::kMacos]);
  } else if (is_common_table(field.key)) {
    read_table(field, file.common);
  } else if (field.key != "version") {
    throw unknown_in("", field.value);
  }
}

/// Runs before any other key is read, since a newer format's keys would give misleading errors.
void check_version(const Value& version) {
  const bool is_number = version.type == Value::Type::kInteger && version.text[0] > '0';
  if (!is_number)
    throw Error("version takes a whole number", "write version = 1", version.position);
  if (parse_count(version.text, 1, UINT64_MAX) > kNewestVersion) {
    throw Error("the policy is format version " + version.text + ", and this sbx reads version 1",
                "upgrade sbx", version.position);
  }
}

}  // namespace

PolicyFile read_policy_file(const Value& document, Origin::Kind origin, Budget& budget,
                            Diagnostics& diagnostics) {
  for (const Value& member : document.items) {
    if (member.key == "version") check_version(member);
  }
  PolicyFile file;
  for (const Value& member : document.items) {
    diagnostics.attempt(member.position, [&] {
      read_top_key({.value = member,
                    .key = member.key,
                    .origin = origin,
                    .diagnostics = diagnostics,
                    .budget = budget},
                   file);
    });
  }
  return file;
}

}  // namespace sbx

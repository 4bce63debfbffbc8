#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "net/host.h"
#include "net/request_pattern.h"
#include "policy/rule.h"

namespace sbx {

enum class System { kLinux, kMacos };

enum class GrantKind { kRead, kWrite, kHide, kScratch, kOverlay };
enum class GitMode { kReadOnly, kCommit, kWrite };
enum class NetworkMode { kNone, kAllowlist, kHost };
enum class WatchMode { kNone, kKnown, kAll };
enum class WhenSandboxed { kRefuse, kInherit };

/// Sizes are in bytes, times in milliseconds, and cores in hundredths.
enum class Limit {
  kTimeout,
  kCpu,
  kMemory,
  kFileSize,
  kTmpSize,
  kOpenFiles,
  kProcesses,
  kTotalMemory,
  kCores
};

/// macOS cannot enforce the others: it ignores them, lacks them, or counts all of the user's
/// processes.
inline bool binds_on_macos(Limit limit) {
  return limit == Limit::kTimeout || limit == Limit::kFileSize || limit == Limit::kOpenFiles;
}

/// A policy file, a built-in policy or the flags.
struct Origin {
  enum class Kind { kFile, kPipe, kBuiltin, kFlags };

  Kind kind = Kind::kFile;
  std::string path;       ///< Of a file: absolute, as it was named.
  std::string folder;     ///< Of a file: the real folder that holds it.
  std::set<int> scope;    ///< The origins whose entries its exceptions may cancel, itself included.
  std::string text;       ///< Of a file or a pipe: every byte that was loaded.
  std::string real_path;  ///< Of a file: `path` with no links.
  std::string builtin;    ///< Of a built-in: its name.
  /// Of a trusted policy of which only the restrictions are loaded: where its relative paths start.
  std::string project;

  [[nodiscard]] bool can_be_read_again() const {
    return kind != Kind::kPipe || path == "/dev/null";
  }
};

enum class SettingsFormat { kNpmrc, kIni, kProperties, kYaml, kJson, kXml, kToml, kDotenv };

/// A variable that sbx sets to a path.
struct PathVariable {
  std::string name;
  /// Its value, with {} for the path and $NAME for the value that it had. "" for the path alone.
  std::string text;
};

/// One of the `files` of a grant, which "Files in a granted folder" in sbx-policy(5) defines. Its
/// paths are as written.
struct FileEntry {
  std::string name;
  std::vector<std::string> link;
  std::vector<std::string> adopt;
  std::string copy;
  std::string seed;
  std::string text;
  std::optional<SettingsFormat> format;
  std::vector<std::string> keep_keys;
  bool writable = false;
  bool show = true;
};

/// A path as written, and its options, which "Entry options" in sbx-policy(5) defines. Its syntax
/// is checked; its variables are not yet expanded.
struct PathEntry {
  Rule rule;
  std::string text;  ///< Without the "!" of an exception.
  bool exception = false;
  bool optional = false;
  int origin = 0;  ///< An index into Policy::origins.
  int layer = 0;

  // Of a grant.
  bool create = false;
  bool not_home = false;
  std::vector<PathVariable> env;
  std::vector<FileEntry> files;
  std::vector<PathVariable> fallback_env;  ///< Of an overlay, or of a denied file with a format.
  std::string if_program;                  ///< Of the own cache's `env`.

  // Of an overlay.
  bool cache = false;
  bool is_private = false;
  std::string env_file;
  std::string registry;
  std::vector<std::string> read_only;
  std::vector<std::string> downloads;
  std::map<std::string, std::string> fallback_files;  ///< The path to copy, by the copy's name.

  // Of a denied file.
  std::optional<std::vector<std::string>> keep_keys;
  std::vector<std::string> proxy_keys;
  std::optional<SettingsFormat> format;
  bool if_secret = false;
  bool if_denied = false;

  // Of an exception.
  bool committed = false;
  bool if_public = false;
  bool source_code = false;
  std::string if_contains;

  /// An optional entry for a path that one of this entry's options names.
  [[nodiscard]] PathEntry with_text(std::string path) const {
    return {.rule = rule, .text = std::move(path), .optional = true, .origin = origin};
  }
};

struct GrantEntry {
  GrantKind kind;
  PathEntry path;
};

struct EnvRule {
  enum class Action { kUnset, kKeep, kKeepAddress, kSet };

  Action action;
  std::string name;  ///< A pattern, unless the action is kSet.
  std::string value;
  Rule rule;
};

template <typename Value>
using Maybe = std::optional<Setting<Value>>;
template <typename Value>
using List = std::vector<Setting<Value>>;

/// The private home: what it hides, and how it finds what to show all the same.
struct HomePolicy {
  std::vector<PathEntry> hide;
  std::vector<PathEntry> show;
  std::vector<PathEntry> cache;
  std::vector<PathEntry> shared;
  List<std::string> installation_parts;
  List<std::string> installation_marks;
  List<std::string> project_marks;
};

struct NetworkPolicy {
  Maybe<NetworkMode> mode;
  List<HostPattern> allow;
  List<HostPattern> deny;
  List<std::uint16_t> connect;
  List<std::uint16_t> listen;
};

/// A secret that the proxy places in requests, and that the command never gets.
struct Credential {
  std::string name;  ///< The variable that holds the placeholder.
  /// Not yet part of network.allow: see `allow_hosts_of`. Empty if a later layer took the network
  /// away; the command then still gets no more than the placeholder.
  List<HostPattern> hosts;
  std::optional<PathEntry> file;  ///< One path. Without it, the value is the caller's variable.
  bool optional = false;
  std::vector<std::string> headers;  ///< In lower case.
  std::vector<RequestPattern> requests;
  std::vector<std::string> url_env;  ///< Variables that can send the tool to another host.
  Rule rule;
  /// The files of the earlier credentials that this one has replaced. They still hold keys.
  std::vector<PathEntry> replaced_files;
};

/// The settings that name no path, and so are copied into the plan unchanged.
struct Options {
  std::map<Limit, Setting<std::uint64_t>> limits;
  List<int> keep_fds;
  Maybe<bool> nested;
  Maybe<bool> forward_signals;
  Maybe<bool> die_with_parent;
  Maybe<bool> require_landlock;
  Maybe<bool> shared_proc;
  List<std::string> mach_services;
  List<std::string> extra_rules;
  Maybe<std::string> profile;
  Maybe<WatchMode> watch;
  Maybe<bool> keep_overlays;
  Maybe<bool> unset_secrets;
  Maybe<WhenSandboxed> when_sandboxed;
};

inline bool is_on(const Maybe<bool>& flag) { return flag && flag->value; }

/// One layer, or all layers merged for one system. Lists are in the order of their layers.
struct Policy {
  std::vector<Origin> origins;
  std::vector<std::string> files;  ///< Each absolute path by which a policy file was named.
  std::string description;

  std::vector<GrantEntry> grants;
  std::set<GrantKind> cleared;  ///< In a layer: the grants that it sets to [].
  std::vector<PathEntry> deny_write;
  std::vector<PathEntry> deny;
  List<std::string> quarantine;  ///< Relative to the top of the project and of the work tree.
  Maybe<GitMode> git;
  HomePolicy home;

  NetworkPolicy network;
  std::vector<PathEntry> sockets;
  std::vector<Credential> credentials;  ///< Once merged, each name is there once.

  Maybe<bool> inherit_env;
  std::vector<EnvRule> env;  ///< Once merged, the last one that matches a variable decides.

  Maybe<std::vector<std::string>> command;
  std::optional<PathEntry> program;  ///< The command's first word, which may start with ~ or $.
  std::optional<PathEntry> chdir;
  std::vector<PathEntry> devices;
  std::optional<PathEntry> bwrap;
  Options options;
};

}  // namespace sbx

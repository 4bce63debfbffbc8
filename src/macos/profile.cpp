#include "macos/profile.h"

#include <algorithm>
#include <string>
#include <string_view>

#include "base/text.h"
#include "macos/sbpl.h"
#include "plan/network.h"
#include "plan/plan.h"

namespace sbx::seatbelt {
namespace {

/// Follows the default deny, and allows what command-line tools need apart from files.
const std::string_view kBase = R"sbpl(
; The default leaves these open until they are named.
(deny process-info* nvram* iokit-get-properties file-link file-clone)
; Nor can an XPC service be asked. This comes first, so that it shadows no service allowed below.
(deny mach-lookup (xpc-service-name-prefix ""))

; Processes: only the sandbox's own can be examined or signalled. sysctl may still list the others,
; but not their arguments or environment.
(allow process-fork)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-regex "procargs"))
(allow sysctl-write (sysctl-name "kern.grade_cputype") (sysctl-name "kern.tcsm_enable"))
(allow ipc-posix-sem ipc-posix-shm ipc-sysv-sem pseudo-tty)
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow system-socket (socket-domain AF_UNIX))

; Users and groups, the per-user folders, logging and power. The keychain, the clipboard,
; Apple Events, preferences and launching apps stay closed.
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.logd")
  (global-name "com.apple.system.logger")
  (global-name "com.apple.diagnosticd")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.PowerManagement.control"))
)sbpl";

/// Comes after the grants, so that no grant on "/" opens the devices.
const std::string_view kDevices = R"sbpl(
; Devices: no disk, and no terminal but the caller's and those that the command makes.
(deny file-read* file-read-metadata file-write* file-write-create file-write-unlink
  (subpath "/dev"))
(allow file-read* file-read-metadata
  (literal "/dev") (literal "/dev/random") (literal "/dev/urandom") (literal "/dev/autofs_nowait"))
(allow file-read-metadata (subpath "/dev"))
(allow file-read* file-read-metadata file-write* file-write-create file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/tty") (literal "/dev/ptmx")
  (literal "/dev/stdin") (literal "/dev/stdout") (literal "/dev/stderr") (subpath "/dev/fd")
  (literal "/dev/dtracehelper")
  (require-all (regex "^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))

; No program starts unless it can read "/" itself, and cross the links in it.
(allow file-read* file-read-metadata (literal "/"))
(allow file-read-metadata (literal "/tmp") (literal "/var") (literal "/etc"))
)sbpl";

/// For network.mode = "host".
const std::string_view kHostNetwork = R"sbpl((allow network-outbound (remote ip "*:*"))
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound
  (literal "/private/var/run/mDNSResponder") (control-name "com.apple.netsrc"))
(allow file-read-metadata
  (literal "/private") (literal "/private/var") (literal "/private/var/run")
  (literal "/private/var/run/mDNSResponder"))
(allow system-socket
  (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)) (socket-domain AF_ROUTE))
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.dnssd.service")
  (global-name "com.apple.networkd")
  (global-name "com.apple.trustd.agent")
  (global-name "com.apple.ocspd"))
)sbpl";

/// Checking certificates, wherever there is a network.
const std::string_view kTrust =
    R"sbpl((allow mach-lookup (global-name "com.apple.TrustEvaluationAgent"))
)sbpl";

/// Ancestors around the file rules, closed after every allow.
const std::string_view kLastDenies = R"sbpl(
; Cloning a folder is checked once, and would copy the denied files in it.
(deny file-clone (vnode-type DIRECTORY))
; TIOCSTI, which types into the terminal. Some releases know neither its name nor hexadecimal.
(deny file-ioctl (ioctl-command 2147578994))
; Two calls that change a file through a read-only descriptor.
(if (defined? 'fcntl-command)
  (deny system-fcntl (fcntl-command 80) (fcntl-command 110)))
)sbpl";

using Token = SbplToken::Kind;

/// #| and #; start comments that can hide a bracket, and #\ makes a character of one.
bool can_hide_a_bracket(const SbplToken& token) {
  return token.text.starts_with("#|") || token.text.starts_with("#;") ||
         token.text.starts_with("#\\");
}

/// Anything but whole allow and deny rules could swallow or redefine the denies that come after.
bool is_whole_rules(std::string_view text) {
  int depth = 0;
  bool wants_action = false;
  for (const SbplToken& token : tokens_of(text)) {
    if (token.kind == Token::kUnfinishedString || can_hide_a_bracket(token)) return false;
    if (wants_action && token.text != "allow" && token.text != "deny") return false;
    const bool is_at_top = depth == 0;
    if (is_at_top && token.kind != Token::kOpen) return false;
    wants_action = is_at_top;
    if (token.kind == Token::kOpen) ++depth;
    if (token.kind == Token::kClose) --depth;
  }
  return depth == 0;
}

/// A rule of the policy that a whole custom profile would leave without effect, or null.
const Rule* voided_by_custom_profile(const Plan& plan) {
  for (const Grant* grant : plan.access.grants()) {
    if (grant->rule && !grant->rule->is_own()) return &*grant->rule;
  }
  for (const Restriction& restriction : plan.access.restrictions()) {
    if (!restriction.rule.is_own()) return &restriction.rule;
  }
  const NetworkPolicy& network = plan.network;
  if (!plan.grant_patterns.empty()) return &plan.grant_patterns[0].rule;
  if (plan.git.rule) return &*plan.git.rule;
  if (network.mode) return &network.mode->rule;
  if (!network.deny.empty()) return &network.deny[0].rule;
  if (!network.connect.empty()) return &network.connect[0].rule;
  if (!network.listen.empty()) return &network.listen[0].rule;
  if (!plan.sockets.empty()) return &plan.sockets.begin()->second;
  if (!plan.options.mach_services.empty()) return &plan.options.mach_services[0].rule;
  return plan.options.extra_rules.empty() ? nullptr : &plan.options.extra_rules[0].rule;
}

/// A profile has room for few paths, so it leaves out those that the private home has closed.
std::deque<Restriction> restrictions_to_write(const Plan& plan) {
  std::deque<Restriction> all = plan.access.restrictions();
  if (!plan.options.extra_rules.empty()) return all;
  const std::vector<const Grant*> grants = plan.access.grants();
  const auto is_closed = [&](const Pattern& pattern) {
    const RealPath path = RealPath::vouched(pattern.base);
    const auto lies_in_it = [&](const Grant* grant) { return is_within(grant->path, path); };
    return plan.access.verdict(path).is_hidden_home() && std::ranges::none_of(grants, lies_in_it) &&
           !plan.wildcard_may_open(path);
  };
  for (Restriction& restriction : all) std::erase_if(restriction.patterns, is_closed);
  return all;
}

/// Limits that do not bind there, and custom rules that would void the policy's others.
void refuse_unenforceable(const Plan& plan) {
  for (const auto& [limit, setting] : plan.options.limits) {
    if (binds_on_macos(limit)) continue;
    throw Error(setting.rule.key + " cannot be enforced on macOS", "move it under [linux.limits]",
                setting.rule.position);
  }
  for (const Setting<std::string>& extra : plan.options.extra_rules) {
    if (is_whole_rules(extra.value)) continue;
    throw Error("macos.extra_rules must be whole (allow …) and (deny …) rules",
                "balance its brackets and quotes; for more than rules, use macos.profile",
                extra.rule.position);
  }
  if (!plan.options.profile) return;
  if (const Rule* voided = voided_by_custom_profile(plan)) {
    throw Error("macos.profile replaces the whole profile, and would void " + describe(*voided),
                "move that rule under [linux.…], or use macos.extra_rules",
                plan.options.profile->rule.position);
  }
}

/// Seatbelt's compiled patterns must fit in 65,535 bytes. What it counts is not known exactly, so
/// this counts each different string once.
void refuse_too_large(const std::string& profile) {
  constexpr size_t kMostPatternBytes = 60'000;
  constexpr size_t kMostText = 512 << 10;  // The arguments and the environment share 1 MiB.
  std::set<std::string_view> strings;
  size_t bytes = 0;
  for (const SbplToken& token : tokens_of(profile)) {
    if (token.kind == Token::kString && strings.insert(token.text).second)
      bytes += token.text.size() - 1;
  }
  if (bytes <= kMostPatternBytes && profile.size() <= kMostText) return;
  throw Error("the Seatbelt profile is too large: " + std::to_string(bytes) +
                  " bytes of paths and patterns in " + std::to_string(profile.size()) +
                  " of text, where Seatbelt takes about 65,535 and 1 MiB",
              "name folders or patterns in place of single files; each folder that leads to a "
              "restricted file counts too");
}

using Filters = std::vector<std::string>;

constexpr const char* kRead = "file-read* file-read-metadata file-clone process-exec";
constexpr const char* kWrite = "file-write* file-write-create file-write-unlink file-link";

void append(Filters& to, const Filters& from) { to.insert(to.end(), from.begin(), from.end()); }

/// A comment is one line, so nothing in it may be a line break.
std::string comment(const std::string& text) { return "; " + printable(text) + "\n"; }

std::string tagged(const std::string& log_tag) {
  return log_tag.empty() ? "" : " (with message " + sbpl_string(log_tag) + ")";
}

/// Among filtered rules for one operation the last match wins, but a specific operation outranks a
/// wildcard in any order. So grants go from shallow to deep, restrictions come after all of them,
/// and every rule of a family names the same operations.
class Writer {
 public:
  Writer(const Plan& plan, const RunDetails& run) : plan_(plan), run_(run) {}

  std::string write() {
    text_ = "(version 1)\n(deny default" + tagged(run_.log_tag) + ")";
    text_ += kBase;
    write_grants([](const std::string& /*path*/) { return true; });
    text_ += kDevices;
    write_own_files();
    write_mktemp_names();
    close_stores_again();
    write_ancestors(Ancestors::kInHiddenFolders);
    write_network();
    write_additions();
    write_restrictions(Restriction::Kind::kDenyWrite, kWrite + named_in_extra_rules("file-write-"));
    write_restrictions(Restriction::Kind::kDeny, std::string(kRead) + " " + kWrite +
                                                     " network-outbound" +
                                                     named_in_extra_rules("file-read-") +
                                                     named_in_extra_rules("file-write-"));
    write_ancestors(Ancestors::kInDeniedFolders);
    write_pins();
    text_ += kLastDenies;
    return std::move(text_);
  }

 private:
  enum class Ancestors { kInHiddenFolders, kInDeniedFolders };

  /// A rule with no filter would apply to everything, so an empty list gives none.
  void rule(const std::string& action, const std::string& operations, const Filters& filters) {
    if (filters.empty()) return;
    text_ += "(" + action + " " + operations + "\n  " + join(filters, "\n  ") +
             (action == "deny" ? tagged(run_.log_tag) : "") + ")\n";
  }

  void explain(const std::string& why) { text_ += "\n" + comment(why); }

  void write_grant(Access access, const std::vector<Pattern>& patterns) {
    const Filters fewer = pattern_filters(patterns, Bias::kMatchLess);
    const Filters more = pattern_filters(patterns, Bias::kMatchMore);
    if (access == Access::kHidden) {
      rule("deny", kRead, more);
    } else {
      rule("allow", kRead, fewer);
    }
    if (access == Access::kWrite) {
      rule("allow", kWrite, fewer);
    } else {
      rule("deny", kWrite, more);
    }
  }

  /// A wildcard's rule goes at the least depth at which it can match, before the plain grants of
  /// that depth. It serves files that appear later: each present match has a plain grant of its
  /// own.
  void write_grants(const std::function<bool(const std::string& path)>& is_wanted) {
    std::multimap<size_t, std::function<void()>> by_depth;
    for (const GrantPattern& grant : plan_.grant_patterns) {
      if (!is_wanted(grant.pattern.base)) continue;
      const auto names = std::count_if(grant.pattern.tail.begin(), grant.pattern.tail.end(),
                                       [](const Glob& glob) { return !glob.is_any_depth(); });
      by_depth.emplace(split(grant.pattern.base, "/").size() + static_cast<size_t>(names), [&] {
        explain(describe(grant.rule));
        write_grant(grant.access, {grant.pattern});
      });
    }
    for (const Grant* grant : plan_.access.grants()) {
      if (!is_wanted(grant->path)) continue;
      by_depth.emplace(split(grant->path, "/").size(), [this, grant] {
        explain(grant->rule ? describe(*grant->rule) : "The baseline: the system is readable.");
        write_grant(grant->access, {{.base = grant->path}});
      });
    }
    for (const auto& [depth, write] : by_depth) write();
  }

  void write_own_files() {
    explain("This run's own temp folder and terminal. Other runs' temp folders are closed.");
    write_grant(Access::kHidden, {{.base = plan_.temp_folder.parent()}});
    write_grant(Access::kWrite, {{.base = plan_.temp_folder}});
    rule("allow", "network-bind network-inbound network-outbound",
         path_filters("subpath", plan_.temp_folder));
    if (!run_.terminal.empty()) {
      rule("allow", "file-read* file-write* file-ioctl", path_filters("literal", run_.terminal));
    }
  }

  /// Apple's mktemp prefers the user's temp folder to TMPDIR. The other names there stay as they
  /// are: xcrun's cache, for one, tells programs outside what to run.
  void write_mktemp_names() {
    const RealPath users_temp = plan_.temp_folder.parent().parent();
    if (!plan_.access.verdict(users_temp).read()) return;
    explain("The names that mktemp makes.");
    write_grant(Access::kWrite, {parse_pattern("tmp.*", users_temp)});
    // A grant that names one of them is deeper, and so decides.
    const std::string start = join_path(users_temp, "tmp.");
    write_grants([&](const std::string& path) { return path.starts_with(start); });
  }

  /// A grant with a wildcard could reopen the store, so the store's rules are repeated after it.
  void close_stores_again() {
    for (const Grant* grant : plan_.access.grants()) {
      const bool is_store = grant->rule && grant->rule->kind == Rule::Kind::kStore;
      if (!is_store || !plan_.wildcard_may_open(grant->path)) continue;
      write_grants([&](const std::string& path) { return is_within(path, grant->path); });
    }
  }

  /// Programs stat each ancestor of a file that they open, so that is allowed. Ancestors in a
  /// denied folder, which lead to an exception, must be allowed after the denies.
  void write_ancestors(Ancestors which) {
    const bool in_denied_folders = which == Ancestors::kInDeniedFolders;
    PathSet ancestors;
    const auto add_folders_above = [&](const RealPath& path) {
      RealPath folder = path.parent();
      while (ancestors.insert(folder).second) folder = folder.parent();
    };
    for (const auto& [path, mount_point] : plan_.mount_points) {
      if (plan_.access.verdict(path).read()) add_folders_above(path);
    }
    add_folders_above(plan_.temp_folder);
    for (const auto& [path, text] : plan_.links) {
      add_folders_above(path);
      ancestors.insert(path);
    }
    Filters filters;
    for (const RealPath& ancestor : ancestors) {
      const Verdict verdict = plan_.access.verdict(ancestor);
      const bool closed = !verdict.read() || ancestor == plan_.temp_folder.parent();
      if (closed && (verdict.deny != nullptr) == in_denied_folders &&
          !(in_denied_folders && plan_.links.contains(ancestor))) {
        append(filters, path_filters("literal", ancestor));
      }
    }
    if (!filters.empty()) explain("The way to what is readable can be crossed, but not listed.");
    rule("allow", "file-read-metadata", filters);
  }

  void write_network() {
    const NetworkPolicy& network = plan_.network;
    const auto loopback = [](const char* end, std::uint16_t port) {
      return Filters{std::string("(") + end + " tcp \"localhost:" + std::to_string(port) + "\")"};
    };
    if (mode_of(network) != NetworkMode::kNone) {
      explain(network.mode->rule.position.source ? describe(network.mode->rule) : "The proxy.");
      if (mode_of(network) == NetworkMode::kHost || !network.allow.empty()) text_ += kTrust;
    }
    if (mode_of(network) == NetworkMode::kHost) text_ += kHostNetwork;
    if (mode_of(network) == NetworkMode::kAllowlist) {
      rule("allow", "network-outbound", loopback("remote", plan_.capabilities.proxy_port));
    }
    for (const auto* ports : {&network.connect, &network.listen}) {
      for (const Setting<std::uint16_t>& port : *ports) {
        explain(describe(port.rule));
        rule("allow", "network-outbound", loopback("remote", port.value));
        if (ports == &network.listen)
          rule("allow", "network-bind network-inbound", loopback("local", port.value));
      }
    }
    for (const auto& [path, entry] : plan_.sockets) {
      explain(describe(entry));
      rule("allow", "network-outbound", path_filters("subpath", path));
    }
  }

  void write_additions() {
    for (const Setting<std::string>& service : plan_.options.mach_services) {
      explain(describe(service.rule));
      rule("allow", "mach-lookup", {"(global-name " + sbpl_string(service.value) + ")"});
    }
    for (const Setting<std::string>& extra : plan_.options.extra_rules) {
      explain("macos.extra_rules (" + file_and_line(extra.rule.position) + ")");
      text_ += extra.value + "\n";
    }
  }

  /// An extra rule's specific operation would outrank the wildcard in a deny.
  [[nodiscard]] std::string named_in_extra_rules(std::string_view prefix) const {
    std::set<std::string> operations;
    for (const Setting<std::string>& extra : plan_.options.extra_rules) {
      for (const SbplToken& token : tokens_of(extra.value)) {
        const bool is_name =
            token.text.find_first_not_of("abcdefghijklmnopqrstuvwxyz-*") == std::string::npos;
        if (is_name && token.text.starts_with(prefix))
          operations.insert(" " + std::string(token.text));
      }
    }
    return join({operations.begin(), operations.end()}, "");
  }

  /// Entries that the same exceptions may cancel share a rule, so that those are written once.
  void write_restrictions(Restriction::Kind kind, const std::string& operations) {
    const auto& all = restrictions_;
    std::vector<size_t> exceptions;
    for (size_t id = 0; id < all.size(); ++id) {
      if (all[id].exception) exceptions.push_back(id);
    }
    std::map<std::pair<bool, std::vector<size_t>>, std::vector<size_t>> groups;
    for (size_t id = 0; id < all.size(); ++id) {
      if (all[id].kind != kind || all[id].exception || all[id].patterns.empty()) continue;
      std::vector<size_t> cancelling;
      std::copy_if(exceptions.begin(), exceptions.end(), std::back_inserter(cancelling),
                   [&](size_t exception) {
                     return plan_.access.may_cancel(exception, id) &&
                            overlap(all[exception], all[id]);
                   });
      if (cancelling.empty()) {
        explain(describe(all[id].rule));
        rule("deny", operations, pattern_filters(all[id].patterns, Bias::kMatchMore));
      } else {
        groups[{all[id].any_depth, cancelling}].push_back(id);
      }
    }
    for (const auto& [key, entries] : groups) write_group(entries, key.second, operations);
  }

  static bool overlap(const Restriction& one, const Restriction& other) {
    for (const Pattern& a : one.patterns) {
      for (const Pattern& b : other.patterns) {
        if (is_within(a.base, b.base) || is_within(b.base, a.base)) return true;
      }
    }
    return false;
  }

  /// An any-depth exception must not reopen part of a restricted folder, which no regex can say.
  /// So a second rule denies what lies below a match unless it also lies below an exception, and a
  /// third covers the restricted folders that exist now, whatever they hold.
  void write_group(const std::vector<size_t>& entries, const std::vector<size_t>& exceptions,
                   const std::string& operations) {
    const auto& all = restrictions_;
    const auto covered = [&](Extent extent) {
      Filters filters;
      for (const size_t id : entries) {
        filters.push_back("; " + printable(describe(all[id].rule)));
        append(filters, pattern_filters(all[id].patterns, Bias::kMatchMore, extent));
      }
      return filters;
    };
    const auto write = [&](const Filters& matches, std::optional<Extent> any_depth) {
      std::string filter =
          "(require-all\n    (require-any\n      " + join(matches, "\n      ") + ")";
      for (const size_t id : exceptions) {
        if (all[id].any_depth && !any_depth) continue;
        filter += "\n    ; " + printable(describe(all[id].rule));
        const Extent extent = all[id].any_depth ? *any_depth : Extent::kMatchAndBelow;
        Filters spared = pattern_filters(all[id].patterns, Bias::kMatchLess, extent);
        for (const Pattern& pattern : all[id].patterns) {
          if (pattern.tail.empty()) append(spared, path_filters("literal", pattern.base));
        }
        for (const std::string& one : spared) filter += "\n    (require-not " + one + ")";
      }
      rule("deny", operations, {filter + ")"});
    };
    explain("Entries with exceptions.");
    write(covered(Extent::kMatchAndBelow), Extent::kMatchAndBelow);
    if (std::none_of(exceptions.begin(), exceptions.end(),
                     [&](size_t id) { return all[id].any_depth; }))
      return;
    explain("An any-depth exception reopens nothing in a restricted folder.");
    write(covered(Extent::kOnlyBelow), Extent::kOnlyBelow);
    Filters folders;
    for (const auto& [path, mount_point] : plan_.mount_points) {
      if (mount_point.kind != FileKind::kFolder) continue;
      const std::vector<size_t> standing = plan_.access.restrictions_on(path);
      if (std::find_first_of(standing.begin(), standing.end(), entries.begin(), entries.end()) !=
          standing.end()) {
        append(folders, path_filters("subpath", path));
      }
    }
    if (!folders.empty()) write(folders, std::nullopt);
  }

  /// Seatbelt's rules match paths, so renaming an ancestor would move a file out from under its
  /// rule. Such folders cannot be removed or renamed, and missing ones cannot be created.
  void write_pins() {
    PathSet fixed{plan_.temp_folder};
    for (const auto& [path, kind] : plan_.pinned) fixed.insert(path);
    for (const auto& [path, mount_point] : plan_.mount_points) {
      if (plan_.access.verdict(path).write() && !plan_.access.verdict(path.parent()).write())
        fixed.insert(path);
    }
    PathSet missing;
    for (const auto& [path, hold] : plan_.held) {
      for (RealPath folder = path.parent(); folder != hold.existing; folder = folder.parent()) {
        if (plan_.access.grant_on(folder) == nullptr) missing.insert(folder);
      }
    }
    explain(
        "What leads to a restricted path cannot be moved or replaced; nor can a writable root.");
    for (const auto& [operation, paths] :
         {std::pair{"file-write-unlink", &fixed}, std::pair{"file-write-create", &missing}}) {
      Filters filters;
      for (const std::string& path : *paths) append(filters, path_filters("literal", path));
      rule("deny", operation, filters);
    }
  }

  const Plan& plan_;
  const RunDetails& run_;
  const std::deque<Restriction> restrictions_ = restrictions_to_write(plan_);
  std::string text_;
};

}  // namespace

std::string profile_for(const Plan& plan, const RunDetails& run) {
  refuse_unenforceable(plan);
  std::string profile =
      plan.options.profile ? plan.options.profile->value : Writer(plan, run).write();
  refuse_too_large(profile);
  return profile;
}

std::string marker_profile(const std::string& log_tag) {
  return "(version 1)(allow default)(deny file-write* (regex " +
         sbpl_string("/" + log_tag + "-[0-9]+$") + ")" + tagged(log_tag) + ")";
}

}  // namespace sbx::seatbelt

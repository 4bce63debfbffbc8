#include "policy/import/rules.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"
#include "net/host.h"
#include "paths/path.h"
#include "paths/pattern.h"
#include "paths/resolver.h"
#include "policy/document.h"
#include "policy/path_syntax.h"
#include "policy/quantity.h"

namespace sbx {
namespace {

bool domain_covers(const std::string& pattern, const std::string& host) {
  return pattern == host || (pattern.starts_with("*.") && host.ends_with(pattern.substr(1)));
}

using Texts = ImportedPaths::Texts;

/// What sandbox-runtime write-protects whatever its settings say, beside git's own files.
constexpr std::array kAlwaysProtected{".gitconfig",       ".gitmodules", ".bashrc",
                                      ".bash_profile",    ".zshrc",      ".zprofile",
                                      ".profile",         ".ripgreprc",  ".mcp.json",
                                      ".vscode/",         ".idea/",      "./.claude/commands/",
                                      "./.claude/agents/"};
/// These need match nothing. A package's own copies are never opened, and to protect them would
/// keep it from being updated.
constexpr std::array kProtectedIfPresent{
    "**/.claude/{commands,agents}",
    "~/{.gitconfig,.bashrc,.bash_profile,.zshrc,.zprofile,.profile,.ripgreprc}", "!node_modules/"};

/// In a policy, ** is special only as a whole name. So "a**b" becomes "a*b" and "a*/**/*b".
Texts with_whole_double_stars(const std::string& text, size_t from = 0) {
  constexpr size_t kMostSpellings = 64;
  const size_t start = text.find("**", from);
  if (start == std::string::npos) return {text};
  const size_t end = std::min(text.find_first_not_of('*', start), text.size());
  const bool starts_name = text[start - 1] == '/';
  const bool ends_name = end == text.size() || text[end] == '/';
  Texts forms{"*", "*/**/*"};
  if (starts_name) forms = {ends_name ? "**" : "**/*"};
  if (!starts_name && ends_name) forms = {"*/**"};
  Texts all;
  for (const std::string& form : forms) {
    const std::string next = text.substr(0, start) + form + text.substr(end);
    const Texts more = with_whole_double_stars(next, start + form.size());
    all.insert(all.end(), more.begin(), more.end());
    if (all.size() > kMostSpellings) throw Error("it has too many **", "write it more simply");
  }
  return all;
}

/// An entry, and where it would lie if the policy ran in the current folder.
struct PlacedEntry {
  std::string text;
  std::string base;
  size_t depth = 0;  ///< In names. Greatest for an entry with **.
  bool is_one_path = false;
  bool is_relative = false;
};

class PathRuleWriter {
 public:
  PathRuleWriter(const ImportFolders& folders, Value& policy, std::vector<Error>& warnings)
      : folders_(folders), policy_(policy), warnings_(warnings) {}

  void write(const ImportedPaths& paths) {
    writes_ = placed(paths.allow_write, "write");
    reads_ = placed(paths.allow_read, "read");
    for (const PlacedEntry& entry : writes_) append_optional_path(table(), "write", entry.text);
    for (PlacedEntry& entry : placed(paths.deny_read, "deny")) {
      std::vector<PlacedEntry>& list = may_hold_project(entry) ? hidden_ : denied_;
      list.push_back(std::move(entry));
    }
    write_hidden();
    write_denied();
    for (const PlacedEntry& entry : placed(paths.secrets, "deny")) {
      append_optional_path(table(), "deny", entry.text);
    }
    // Where the project is not writable, these protect nothing until another policy is layered on.
    const bool opens_project = depth_around(place("."), writes_) > 0;
    for (const char* text : kAlwaysProtected) {
      (opens_project ? append_string : append_optional_path)(table(), "deny_write", text);
    }
    for (const char* text : kProtectedIfPresent) append_optional_path(table(), "deny_write", text);
    for (const PlacedEntry& entry : placed(paths.deny_write, "deny_write")) {
      append_string(table(), "deny_write", entry.text);
    }
  }

 private:
  Value& table() { return member_of(policy_, "filesystem", Value::Type::kTable); }

  PlacedEntry place(const std::string& text) {
    const bool in_home = text.starts_with('~');
    const Pattern pattern = parse_pattern(
        in_home ? escape_pattern(folders_.home) + text.substr(1) : text, folders_.current);
    const bool in_proc = is_within(pattern.base, "/proc");
    const std::string base = in_proc || is_within(pattern.base, "/dev")
                                 ? pattern.base
                                 : disk_.resolve(pattern.base).path.str();
    const bool any_depth = is_any_depth(text) || text.find("**/") != std::string::npos;
    return {.text = text,
            .base = base,
            .depth = any_depth ? SIZE_MAX : split(base, "/").size() + pattern.tail.size(),
            .is_one_path = pattern.tail.empty(),
            .is_relative = !in_home && !text.starts_with('/')};
  }

  /// Moves the entries of `key` that Linux cannot enforce to the table for macOS.
  std::vector<PlacedEntry> placed(const Texts& texts, const std::string& key) {
    std::vector<PlacedEntry> entries;
    for (const std::string& text : texts) {
      PlacedEntry entry = place(text);
      const bool in_dev = is_device_path(entry.base);
      if (!entry.is_relative && (in_dev || is_within(entry.base, "/proc"))) {
        Value& macos = member_of(policy_, "macos", Value::Type::kTable);
        append_optional_path(member_of(macos, "filesystem", Value::Type::kTable), key, text);
        warnings_.emplace_back(quote(text) + " is carried over for macOS only: on Linux both " +
                               "sandboxes have a /proc and a /dev of their own");
        continue;
      }
      if (entry.base == "/" && text.find("**/") != std::string::npos) {
        warnings_.emplace_back(quote(text) + " makes every run on Linux scan the whole disk first",
                               "start it at a folder, or with **/ for the project");
      }
      if (key.starts_with("deny")) warn_of_shell_syntax(text);
      // A wildcard is not expanded in /sys, so a restriction takes the whole folder.
      if (key.starts_with("deny") && !entry.is_one_path && is_within(entry.base, "/sys")) {
        entry = place(escape_pattern(entry.base));
      }
      entries.push_back(std::move(entry));
    }
    return entries;
  }

  /// Such a folder is hidden, not denied, so that the grants below it hold wherever the project is.
  [[nodiscard]] bool may_hold_project(const PlacedEntry& entry) const {
    const auto names_it_too = [&](const PlacedEntry& grant) {
      return grant.is_one_path && !grant.is_relative && grant.base == entry.base;
    };
    if (!entry.is_one_path || entry.is_relative) return false;
    if (std::any_of(writes_.begin(), writes_.end(), names_it_too)) return false;
    if (std::any_of(reads_.begin(), reads_.end(), names_it_too)) return false;
    return is_within(place_of_home(), entry.base) || is_within(folders_.current, entry.base);
  }

  [[nodiscard]] std::string place_of_home() const {
    return Resolver().resolve(folders_.home.empty() ? "/" : folders_.home).path.str();
  }

  /// The depth of the deepest of `folders` that holds `entry`. Zero if none does.
  static size_t depth_around(const PlacedEntry& entry, const std::vector<PlacedEntry>& folders) {
    size_t depth = 0;
    for (const PlacedEntry& folder : folders) {
      if (!folder.is_one_path || !is_within(entry.base, folder.base)) continue;
      depth = std::max(depth, folder.depth + 1);
    }
    return depth;
  }

  void write_hidden() {
    for (const PlacedEntry& entry : hidden_) append_optional_path(table(), "hide", entry.text);
    for (const PlacedEntry& entry : writes_) {
      if (!entry.is_relative && depth_around(entry, hidden_) > 0) warn_of_reading(entry);
    }
    if (hidden_.empty()) return;
    for (const PlacedEntry& entry : reads_) {
      // In a writable folder, `read` would take writing away.
      if (depth_around(entry, writes_) > depth_around(entry, hidden_)) continue;
      append_optional_path(table(), "read", entry.text);
      if (entry.text == "/usr") append_optional_path(table(), "read", "/{bin,sbin,lib,lib64}");
    }
  }

  /// The last entry that covers a path decides, so the deeper ones come later: a grant reopens part
  /// of a denyRead, and a denyRead inside that part stays denied.
  void write_denied() {
    std::multimap<size_t, std::string> by_depth;
    for (const PlacedEntry& entry : writes_) {
      const size_t around = depth_around(entry, denied_);
      if (!entry.is_one_path || around == 0 || around > entry.depth) continue;
      warn_of_reading(entry);
      by_depth.emplace(entry.depth, "!" + entry.text);
    }
    for (const PlacedEntry& entry : denied_) by_depth.emplace(entry.depth, entry.text);
    for (const PlacedEntry& entry : reads_) {
      const bool overlaps = std::any_of(denied_.begin(), denied_.end(), [&](const auto& deny) {
        return is_within(entry.base, deny.base) ||
               (!entry.is_one_path && is_within(deny.base, entry.base));
      });
      if (overlaps) by_depth.emplace(entry.depth, "!" + entry.text);
    }
    for (const auto& [depth, text] : by_depth) append_optional_path(table(), "deny", text);
  }

  void warn_of_shell_syntax(const std::string& restriction) {
    const bool has_variable = restriction.starts_with("./\\$");
    const bool has_braces = restriction.find("\\{") != std::string::npos;
    if (!has_variable && !has_braces) return;
    warnings_.emplace_back(
        "in these settings $ and braces are plain text, so " + quote(restriction) +
            " may match nothing",
        "if a variable or a choice is meant, write it so in the policy, with no backslashes");
  }

  void warn_of_reading(const PlacedEntry& write) {
    warnings_.emplace_back(
        "allowWrite " + string_literal(write.text) +
            " lies in a denyRead, and is readable too, as it is in sandbox-runtime on Linux",
        "if it must stay unreadable, remove it");
  }

  const ImportFolders& folders_;
  Value& policy_;
  std::vector<Error>& warnings_;
  Resolver disk_;
  std::vector<PlacedEntry> writes_;
  std::vector<PlacedEntry> reads_;
  std::vector<PlacedEntry> hidden_;
  std::vector<PlacedEntry> denied_;
};

}  // namespace

ImportedHosts::Domain ImportedHosts::parse_domain(const std::string& text) {
  const std::string domain = lowercase(text);
  if (parse_host_pattern(domain).ports != HostPattern::Ports::kUnstated) {
    const size_t colon = domain.rfind(':');
    return {.host = domain.substr(0, colon), .port = domain.substr(colon + 1)};
  }
  const bool is_bare_ipv6 = !domain.starts_with('[') && domain.find(':') != std::string::npos;
  return {.host = is_bare_ipv6 ? "[" + domain + "]" : domain, .port = "*"};
}

void ImportedHosts::allow(const std::string& domain) { allowed_.push_back(parse_domain(domain)); }

void ImportedHosts::deny(const std::string& domain) {
  if (domain == "*") {
    denies_all_ = true;
  } else if (domain.starts_with("*:")) {
    denied_ports_.push_back(std::to_string(parse_count(domain.substr(2), 1, UINT16_MAX)));
  } else {
    denied_.push_back(parse_domain(domain));
  }
}

std::vector<std::string> ImportedHosts::for_credential(
    const std::vector<std::string>& domains) const {
  std::vector<std::string> hosts;
  if (denies_all_) return hosts;
  for (const Domain& allowed : allowed_) {
    // A credential goes only into HTTP requests, so only ports 80 and 443 are listed.
    const std::string port = allowed.port == "*" ? "" : ":" + allowed.port;
    if (domains.empty()) hosts.push_back(allowed.host + port);
    for (const std::string& domain : domains) {
      const std::string wanted = parse_domain(domain).host;
      if (domain_covers(allowed.host, wanted)) {
        hosts.push_back(wanted + port);
      } else if (domain_covers(wanted, allowed.host)) {
        hosts.push_back(allowed.host + port);
      }
    }
  }
  return hosts;
}

void ImportedHosts::write_to(Value& policy) const {
  Value& network = member_of(policy, "network", Value::Type::kTable);
  const bool is_open = !denies_all_ && !allowed_.empty();
  if (!is_open && (closes_ || denies_all_)) set_string(network, "mode", "none");
  if (is_open) {
    set_string(network, "mode", "allowlist");
    for (const Domain& domain : allowed_)
      append_string(network, "allow", domain.host + ":" + domain.port);
  }
  for (const Domain& domain : denied_)
    append_string(network, "deny", domain.host + ":" + domain.port);
  for (const std::string& port : denied_ports_) {
    // The names are refused before any look-up. The ranges cover hosts that are allowed later.
    for (const Domain& domain : allowed_) append_string(network, "deny", domain.host + ":" + port);
    append_string(network, "deny", "0.0.0.0/0:" + port);
    append_string(network, "deny", "[::/0]:" + port);
  }
}

Texts entries_for_path(const std::string& path) {
  if (path.empty()) throw Error("the path is empty", "remove it");
  if (printable(path) != path) throw Error(quote(path) + " holds a control character");
  const std::string first_name = path.substr(0, path.find('/'));
  const bool is_anchored =
      first_name.empty() || first_name == "~" || first_name == "." || first_name == "..";
  std::string text = is_anchored ? "" : "./";
  for (const char letter : path) {
    if (std::string_view("{}$\\").find(letter) != std::string_view::npos) text += '\\';
    text += letter;
  }
  Texts texts = with_whole_double_stars(text);
  for (const std::string& each : texts) check_path_syntax(each);
  return texts;
}

void append_optional_path(Value& table, const std::string& key, const std::string& text) {
  Value entry;
  set_string(entry, "path", text);
  set_true(entry, "optional");
  member_of(table, key, Value::Type::kArray).items.push_back(std::move(entry));
}

void write_imported_paths(const ImportedPaths& paths, const ImportFolders& folders, Value& policy,
                          std::vector<Error>& warnings) {
  PathRuleWriter(folders, policy, warnings).write(paths);
}

}  // namespace sbx

#include "property/sbpl_profile.h"

#include <algorithm>
#include <optional>

namespace sbpl {
namespace {

/// Stands for the allowance that outlives `(deny default)`.
const std::string kAlways = "always";

/// Each operation, and what is consulted when none of its rules match.
const std::map<std::string, std::string> kFallbackOf = [] {
  const std::map<std::string, std::vector<std::string>> families{
      {"", {"default"}},
      {kAlways,
       {"process-info*", "nvram*", "iokit-get-properties", "file-map-executable", "system-fcntl",
        "file-link", "file-clone"}},
      {"default",
       {"file-read*",
        "file-write*",
        "file-ioctl",
        "file-mount",
        "process-exec",
        "process-fork",
        "signal",
        "sysctl-read",
        "sysctl-write",
        "ipc-posix-sem",
        "ipc-posix-shm",
        "ipc-posix-shm*",
        "ipc-sysv-sem",
        "ipc-sysv-shm",
        "iokit-open",
        "pseudo-tty",
        "mach-lookup",
        "mach-register",
        "mach-priv-task-port",
        "network*",
        "system-socket",
        "lsopen",
        "appleevent-send",
        "user-preference-read",
        "user-preference-write",
        "job-creation"}},
      {"file-read*", {"file-read-data", "file-read-metadata", "file-read-xattr"}},
      {"file-write*",
       {"file-write-data", "file-write-create", "file-write-unlink", "file-write-mode",
        "file-write-flags", "file-write-owner", "file-write-times", "file-write-xattr"}},
      {"process-info*", {"process-info-pidinfo"}},
      {"network*", {"network-outbound", "network-inbound", "network-bind"}}};
  std::map<std::string, std::string> fallbacks;
  for (const auto& [fallback, operations] : families) {
    for (const std::string& operation : operations) fallbacks[operation] = fallback;
  }
  return fallbacks;
}();

const std::string& fallback_of(const std::string& operation) {
  if (!kFallbackOf.contains(operation)) throw Rejected("unknown operation: " + operation);
  return kFallbackOf.at(operation);
}

bool is_log_modifier(const Form& form) {
  if (form.head() != "with") return false;
  const auto& items = form.items;
  if (items.size() == 2 && items[1].text == "no-log") return true;
  if (items.size() == 3 && items[1].text == "message" && items[2].type == Form::Type::kString) {
    return true;
  }
  throw Rejected("unknown modifier");
}

/// `(if (defined? 'name) RULE)`. Every name that the evaluator knows counts as defined.
bool is_guarded(const Form& form) {
  return form.head() == "if" && form.items.size() == 3 && form.items[1].head() == "defined?" &&
         form.items[1].items.size() == 2 && form.items[1].items[1].text.starts_with('\'');
}

void add_rules(const Form& form, std::vector<Rule>& rules) {
  if (is_guarded(form)) return add_rules(form.items[2], rules);
  if (form.head() != "allow" && form.head() != "deny") throw Rejected("unknown: " + form.head());
  const auto operations = form.items.begin() + 1;
  const auto filters = std::find_if(operations, form.items.end(), [](const Form& item) {
    return item.type != Form::Type::kSymbol;
  });
  if (filters == operations) throw Rejected("a rule names no operation");
  for (auto operation = operations; operation != filters; ++operation) {
    fallback_of(operation->text);
    Rule rule{form.head() == "allow", operation->text, {}};
    for (auto filter = filters; filter != form.items.end(); ++filter) {
      if (!is_log_modifier(*filter))
        rule.filters.push_back(compile_filter(*filter, rule.operation));
    }
    rules.push_back(rule);
  }
}

}  // namespace

Profile::Profile(const std::string& text) {
  const std::vector<Form> forms = read(text);
  if (forms.empty() || forms[0].head() != "version" || forms[0].items.size() != 2 ||
      forms[0].items[1].text != "1") {
    throw Rejected("a profile starts with (version 1)");
  }
  for (size_t index = 1; index < forms.size(); ++index) add_rules(forms[index], rules);
}

bool Profile::allows(const std::string& operation, const Subject& subject) const {
  std::optional<bool> filtered;
  std::optional<bool> unfiltered;
  for (const Rule& rule : rules) {
    if (rule.operation != operation) continue;
    if (rule.filters.empty()) unfiltered = rule.allow;
    if (std::ranges::any_of(rule.filters, [&](const Filter& filter) { return filter(subject); })) {
      filtered = rule.allow;
    }
  }
  if (filtered || unfiltered) return filtered ? *filtered : *unfiltered;
  const std::string& fallback = fallback_of(operation);
  return fallback == kAlways || (!fallback.empty() && allows(fallback, subject));
}

Subject file(const std::string& path, const std::string& vnode_type) {
  const bool linked =
      path.starts_with("/var/") || path.starts_with("/tmp/") || path.starts_with("/etc/");
  return {{"path", (linked ? "/private" : "") + path}, {"vnode-type", vnode_type}};
}

}  // namespace sbpl

#include "property/sbpl_filter.h"

#include <algorithm>
#include <set>

#include "property/sbpl_regex.h"

namespace sbpl {
namespace {

using NameSet = std::set<std::string>;
using Type = Form::Type;
using Test = std::function<bool(const std::string&)>;

/// The starts of the operations that each key of a subject belongs to.
const std::map<std::string, NameSet> kOperationsOf{
    {"path", {"file", "process-exec", "network"}},
    {"vnode-type", {"file"}},
    {"extension", {"file"}},
    {"ioctl-command", {"file-ioctl"}},
    {"fcntl-command", {"system-fcntl"}},
    {"global-name", {"mach-"}},
    {"local-name", {"mach-"}},
    {"xpc-service-name", {"mach-lookup"}},
    {"sysctl-name", {"sysctl"}},
    {"ipc-posix-name", {"ipc-posix"}},
    {"iokit-user-client-class", {"iokit-open"}},
    {"iokit-registry-entry-class", {"iokit-open"}},
    {"target", {"signal", "process-info", "mach-priv-task-port"}},
    {"socket-domain", {"system-socket"}},
    {"socket-protocol", {"system-socket"}},
    {"control-name", {"network-outbound"}},
    {"remote", {"network"}},
    // An unbound socket matches a local filter, so on network-outbound it would open all egress.
    {"local", {"network-bind", "network-inbound"}}};

const std::map<std::string, NameSet> kSymbolsOf{
    {"vnode-type", {"REGULAR-FILE", "DIRECTORY", "SYMLINK", "CHARACTER-DEVICE"}},
    {"target", {"self", "same-sandbox"}},
    {"socket-domain", {"AF_UNIX", "AF_SYSTEM", "AF_ROUTE", "AF_INET", "AF_INET6"}}};

const NameSet kNumbered{"ioctl-command", "fcntl-command", "socket-protocol"};

Filter on(const std::string& key, const std::string& operation, const Test& test) {
  if (!kOperationsOf.contains(key)) throw Rejected("unknown filter: " + key);
  if (std::ranges::none_of(kOperationsOf.at(key), [&](const std::string& start) {
        return operation.starts_with(start);
      })) {
    throw Rejected("the filter " + key + " does not go with " + operation);
  }
  return [=](const Subject& subject) { return subject.contains(key) && test(subject.at(key)); };
}

const std::string& argument(const Form& form, Type type, size_t position = 1) {
  if (form.items.size() != position + 1 || form.items[position].type != type) {
    throw Rejected("wrong arguments to " + form.head());
  }
  return form.items[position].text;
}

Test equal_to(const std::string& wanted) {
  return [=](const std::string& value) { return value == wanted; };
}

Test starting_with(const std::string& start) {
  return [=](const std::string& value) { return value.starts_with(start); };
}

Test matching(const Regex& regex) {
  return [=](const std::string& value) { return regex.matches(value); };
}

Test path_test(const Form& form) {
  const std::string& text = argument(form, Type::kString);
  if (form.head().ends_with("regex")) return matching(Regex(text));
  if (form.head() == "prefix") return starting_with(text);
  static const Regex unresolved(R"(^[^/]|^$|./$|//|/\.\.?(/|$))");
  if (unresolved.matches(text)) throw Rejected("no resolved path is spelled " + text);
  if (form.head() != "subpath") return equal_to(text);
  return [=](const std::string& path) {
    return text == "/" || path == text || path.starts_with(text + "/");
  };
}

bool is_path_filter(const std::string& name) {
  return NameSet{"literal", "path", "path-literal", "subpath", "prefix", "regex", "path-regex"}
      .contains(name);
}

Filter address_filter(const Form& form, const std::string& operation) {
  const std::string protocol = form.items.size() > 1 ? form.items[1].text : "";
  if (protocol == "unix-socket" && form.items.size() == 3 && is_path_filter(form.items[2].head())) {
    return on("path", operation, path_test(form.items[2]));
  }
  const std::string address = form.items.size() == 2 ? "*:*" : argument(form, Type::kString, 2);
  static const Regex known(R"(^(ip|tcp|udp) (\*|localhost):(\*|[1-9][0-9]*)$)");
  if (!known.matches(protocol + " " + address)) throw Rejected("bad address: " + address);
  const std::string host = address.starts_with('*') ? ".*" : "localhost";
  const std::string port = address.ends_with('*') ? ".*" : address.substr(address.find(':') + 1);
  return on(
      form.head(), operation,
      matching(Regex("^" + (protocol == "ip" ? ".*" : protocol) + " " + host + ":" + port + "$")));
}

Filter combination(const Form& form, const std::string& operation) {
  std::vector<Filter> parts;
  bool positive = false;
  for (size_t index = 1; index < form.items.size(); ++index) {
    const Form& item = form.items[index];
    if (item.head() == "require-not" && item.items.size() == 2 && form.head() == "require-all") {
      parts.emplace_back(std::not_fn(compile_filter(item.items[1], operation)));
    } else {
      parts.push_back(compile_filter(item, operation));
      positive = true;
    }
  }
  if (!positive) throw Rejected(form.head() + " has no positive filter");
  return [parts, all = form.head() == "require-all"](const Subject& subject) {
    const auto holds = [&](const Filter& part) { return part(subject); };
    return all ? std::ranges::all_of(parts, holds) : std::ranges::any_of(parts, holds);
  };
}

/// In decimal.
std::string number(const std::string& text) {
  static const Regex known("^([0-9]+|#x[0-9a-fA-F]+)$");
  if (!known.matches(text)) throw Rejected("not a number: " + text);
  return text.starts_with('#') ? std::to_string(std::stoull(text.substr(2), nullptr, 16)) : text;
}

}  // namespace

Filter compile_filter(const Form& form, const std::string& operation) {
  const std::string& name = form.head();
  if (name == "require-all" || name == "require-any") return combination(form, operation);
  if (name == "require-not") throw Rejected("require-not belongs in a require-all");
  if (name == "remote" || name == "local") return address_filter(form, operation);
  if (is_path_filter(name)) return on("path", operation, path_test(form));
  if (kNumbered.contains(name)) {
    return on(name, operation, equal_to(number(argument(form, Type::kSymbol))));
  }
  if (kSymbolsOf.contains(name)) {
    const std::string& symbol = argument(form, Type::kSymbol);
    if (!kSymbolsOf.at(name).contains(symbol)) throw Rejected("unknown " + name + ": " + symbol);
    return on(name, operation, equal_to(symbol));
  }
  const std::string& text = argument(form, Type::kString);
  const std::string key = name.substr(0, name.rfind('-'));
  if (name.ends_with("-name-prefix")) return on(key, operation, starting_with(text));
  if (name.ends_with("-name-regex")) return on(key, operation, matching(Regex(text)));
  return on(name, operation, equal_to(text));
}

}  // namespace sbpl

#include "cli/flags.h"

#include <algorithm>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/value_semantic.hpp>

#include "base/text.h"
#include "paths/pattern.h"

namespace sbx::cli {
namespace {

/// The one that `given` is a misspelling of, or the first word of; or "".
std::string flag_meant_by(const std::string& given, const std::vector<std::string>& names) {
  const auto longer = std::ranges::find_if(
      names, [&](const std::string& name) { return name.starts_with(given + "-"); });
  return longer != names.end() ? *longer : closest(given, names);
}

namespace po = boost::program_options;

/// Where the flags end: at "--", or at the first word that is neither a flag nor a flag's value.
size_t end_of_flags(const std::vector<Flag>& flags, const std::vector<std::string>& words) {
  size_t i = 0;
  while (i < words.size() && words[i].size() > 1 && words[i][0] == '-' && words[i] != "--") {
    const bool takes_next = std::any_of(flags.begin(), flags.end(), [&](const Flag& flag) {
      return flag.value != nullptr && (words[i] == std::string("--") + flag.name ||
                                       words[i] == std::string{'-', flag.letter});
    });
    i += takes_next ? 2 : 1;
  }
  return std::min(i, words.size());
}

std::vector<po::option> parse(const std::vector<Flag>& flags,
                              const std::vector<std::string>& words) {
  po::options_description description;
  std::vector<std::string> names;
  for (const Flag& flag : flags) {
    const std::string name = flag.name + (flag.letter != 0 ? std::string{',', flag.letter} : "");
    description.add_options()(name.c_str(), new po::untyped_value(flag.value == nullptr));
    names.push_back(std::string("--") + flag.name);
  }
  try {
    // No abbreviations: a later flag would change what one means.
    const int style = po::command_line_style::unix_style & ~po::command_line_style::allow_guessing;
    return po::command_line_parser(words).options(description).style(style).run().options;
  } catch (const po::unknown_option& error) {
    const std::string given = error.get_option_name();
    const std::string nearest = flag_meant_by(given.substr(0, given.find('=')), names);
    throw usage_error("unknown flag " + quote(given),
                      nearest.empty() ? "" : "did you mean " + nearest + "?");
  } catch (const po::error& error) {
    throw usage_error(error.what());
  }
}

/// A flag, and the key that it sets, if it sets one.
struct PolicyFlag {
  Flag flag;
  const char* table = nullptr;
  const char* key = nullptr;
};

constexpr PolicyFlag kPolicyFlags[] = {
    {.flag = {.name = "policy",
              .letter = 'p',
              .value = "NAME|FILE",
              .help = "a policy to layer on; without one, `default` applies",
              .repeats = true}},
    {.flag = {.name = "read",
              .value = "PATH",
              .help = "make a path readable, and only that",
              .repeats = true},
     .table = "filesystem",
     .key = "read"},
    {.flag = {.name = "write", .value = "PATH", .help = "make a path writable", .repeats = true},
     .table = "filesystem",
     .key = "write"},
    {.flag = {.name = "hide",
              .value = "PATH",
              .help = "make a path unreadable, but for grants below it",
              .repeats = true},
     .table = "filesystem",
     .key = "hide"},
    {.flag = {.name = "scratch",
              .value = "PATH",
              .help = "put an empty folder there, and throw it away",
              .repeats = true},
     .table = "filesystem",
     .key = "scratch"},
    {.flag = {.name = "overlay",
              .value = "PATH",
              .help = "let a folder take writes that never reach it",
              .repeats = true},
     .table = "filesystem",
     .key = "overlay"},
    {.flag = {.name = "keep-overlays", .help = "keep what is written to overlays, for later runs"},
     .table = "filesystem",
     .key = "keep_overlays"},
    {.flag = {.name = "deny",
              .value = "PATH",
              .help = "forbid reading and changing; !PATH is an exception",
              .repeats = true},
     .table = "filesystem",
     .key = "deny"},
    {.flag = {.name = "deny-write",
              .value = "PATH",
              .help = "forbid changing; !PATH is an exception",
              .repeats = true},
     .table = "filesystem",
     .key = "deny_write"},
    {.flag = {.name = "git",
              .value = "MODE",
              .help = "what git may change: read-only, commit or write"},
     .table = "filesystem",
     .key = "git"},
    {.flag = {.name = "watch",
              .value = "MODE",
              .help = "put rules back during the run: none, known or all"},
     .table = "filesystem",
     .key = "watch"},
    {.flag = {.name = "net", .value = "none|host", .help = "no network, or all of the host's"},
     .table = "network",
     .key = "mode"},
    {.flag = {.name = "allow-host",
              .value = "HOST",
              .help = "allow a host, through the proxy",
              .repeats = true},
     .table = "network",
     .key = "allow"},
    {.flag = {.name = "connect",
              .value = "PORT",
              .help = "reach a port on the host's loopback",
              .repeats = true},
     .table = "network",
     .key = "connect"},
    {.flag = {.name = "listen",
              .value = "PORT",
              .help = "publish a port on the host's loopback",
              .repeats = true},
     .table = "network",
     .key = "listen"},
    {.flag = {.name = "socket",
              .value = "PATH",
              .help = "reach a Unix socket of the host's",
              .repeats = true},
     .table = "network",
     .key = "sockets"},
    {.flag = {.name = "credential",
              .value = "NAME=HOSTS",
              .help = "keep $NAME outside, and send it only to HOST[,HOST...]",
              .repeats = true},
     .table = "credentials",
     .key = ""},
    {.flag = {.name = "env",
              .value = "NAME[=VALUE]",
              .help = "keep a variable, or set it",
              .repeats = true},
     .table = "env",
     .key = "keep"},
    {.flag = {.name = "timeout", .value = "DURATION", .help = "end the command after this long"},
     .table = "limits",
     .key = "timeout"},
    {.flag = {.name = "nested", .help = "let the command make sandboxes of its own"},
     .table = "run",
     .key = "nested"},
    {.flag = {.name = "forward-signals", .help = "pass signals on to the command"},
     .table = "run",
     .key = "forward_signals"},
    {.flag = {.name = "project", .value = "DIR", .help = "where a policy's relative paths start"}},
    {.flag = {.name = "no-project-policy", .help = "leave out the project's trusted sbx.toml"}},
    {.flag = {.name = "chdir", .value = "DIR", .help = "the command's working folder"},
     .table = "run",
     .key = "chdir"},
    {.flag = {.name = "bwrap", .value = "PATH", .help = "the bubblewrap to use"},
     .table = "linux",
     .key = "bwrap"},
    {.flag = {.name = "shared-proc", .help = "use the host's /proc, where a fresh one is refused"},
     .table = "linux",
     .key = "shared_proc"},
};

}  // namespace

bool Arguments::has(std::string_view name) const { return !values(name).empty(); }

std::string Arguments::value(std::string_view name) const {
  return has(name) ? values(name).back() : "";
}

std::vector<std::string> Arguments::values(std::string_view name) const {
  std::vector<std::string> found;
  for (const auto& [flag, text] : flags) {
    if (flag == name) found.push_back(text);
  }
  return found;
}

Arguments parse_flags(const std::vector<Flag>& flags, const std::vector<std::string>& words,
                      FlagsEnd end) {
  const size_t count = end == FlagsEnd::kAtLastWord ? words.size() : end_of_flags(flags, words);
  auto rest = words.begin() + static_cast<long>(count);
  Arguments arguments;
  for (const po::option& option : parse(flags, {words.begin(), rest})) {
    const std::string& name = option.string_key;
    const std::string value = option.value.empty() ? "" : option.value[0];
    const auto flag = std::find_if(flags.begin(), flags.end(),
                                   [&](const Flag& known) { return name == known.name; });
    if (flag == flags.end()) {
      arguments.operands.push_back(value);
    } else if (!flag->repeats && arguments.has(name)) {
      throw usage_error("--" + name + " is given twice", "keep one");
    } else if (flag->value != nullptr && value.empty() && !flag->may_be_empty) {
      throw usage_error("--" + name + " has an empty value", "is a shell variable unset?");
    } else {
      arguments.flags.emplace_back(name, value);
    }
  }
  if (rest != words.end() && *rest == "--") ++rest;
  arguments.operands.insert(arguments.operands.end(), rest, words.end());
  return arguments;
}

std::string flags_help(const std::vector<Flag>& flags) {
  constexpr size_t kColumn = 30;
  std::string text;
  for (const Flag& flag : flags) {
    std::string line = flag.letter != 0 ? std::string("  -") + flag.letter + ", --" : "      --";
    line += flag.name + (flag.value != nullptr ? std::string(" ") + flag.value : "");
    line.resize(std::max(line.size() + 1, kColumn), ' ');
    text += line + flag.help + "\n";
  }
  return text;
}

Error usage_error(std::string cause, std::string fix) {
  return Error(std::move(cause), std::move(fix), {}, kExitUsage);
}

std::vector<Flag> policy_flags(std::vector<Flag> more) {
  std::vector<Flag> flags;
  for (const PolicyFlag& known : kPolicyFlags) flags.push_back(known.flag);
  flags.insert(flags.end(), more.begin(), more.end());
  return flags;
}

std::vector<FlagValue> flag_values(const Arguments& arguments) {
  std::vector<FlagValue> values;
  for (const auto& [name, value] : arguments.flags) {
    for (const PolicyFlag& known : kPolicyFlags) {
      if (name != known.flag.name || known.table == nullptr) continue;
      values.push_back({.table = known.table, .key = known.key, .value = value});
      if (name == "env" && value.find('=') != std::string::npos) values.back().key = "set";
      if (name == "chdir" || name == "bwrap") values.back().value = escape_pattern(value);
    }
  }
  return values;
}

}  // namespace sbx::cli

#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/resolution.h"
#include "net/credential.h"
#include "paths/resolver.h"
#include "policy/catalog.h"
#include "policy/document.h"
#include "policy/path_syntax.h"
#include "policy/policy_file.h"
#include "report/output.h"

namespace sbx::cli {
namespace {

constexpr std::string_view kMark =
    "\n# Written by `sbx wrap`, which replaces this file for as long as this line is here.\n";

/// The first program called `name` on PATH that passes `wanted`, or "".
std::string search(const std::string& name, const Environment& environment,
                   bool (*wanted)(const std::string&)) {
  const bool is_path = name.find('/') != std::string::npos;
  for (const std::string& folder :
       is_path ? std::vector{current_folder()} : search_path(environment, current_folder())) {
    // A link at the end is not resolved: one such as `npm` may stay while its target changes.
    const std::string path = Resolver().locate(join_path(folder, name)).path;
    if (Resolver().resolve(path).kind == FileKind::kFile && access(path.c_str(), X_OK) == 0 &&
        wanted(path))
      return path;
  }
  return "";
}

/// Each policy is named so that no variable and no later file can put another in its place.
std::string pinned_policy(const std::string& word, const Environment& environment) {
  std::string file = word;
  if (is_policy_name(word)) {
    const std::optional<NamedPolicy> policy = look_up_policy(word, environment);
    if (!policy) throw unknown_policy(word, environment);
    if (policy->path.empty()) {
      return std::string(find_builtin(policy->name)->yields() ? kBuiltinPrefix : "") + policy->name;
    }
    file = policy->path;
  }
  if (file.starts_with("~/")) file.replace(0, 1, home_folder(environment));
  return Resolver().locate(join_path(current_folder(), file)).path;
}

/// In a flag "$" is only a character, and in a file it starts a variable.
std::vector<FlagValue> flags_for_a_file(const Arguments& arguments) {
  std::vector<FlagValue> flags = flag_values(arguments);
  for (FlagValue& flag : flags) {
    if (flag.key == "bwrap") flag.value = join_path(escape_pattern(current_folder()), flag.value);
    if (flag.table == "filesystem" || flag.key == "sockets")
      flag.value = escape_variables(flag.value);
  }
  return flags;
}

std::string wrapper_text(const Arguments& arguments, const Environment& environment,
                         const std::string& tool) {
  Value document = flags_document(flags_for_a_file(arguments));
  member_of(document, "version", Value::Type::kInteger).text = "1";
  for (const std::string& word : with_default_policy(arguments.values("policy"), environment)) {
    append_string(document, "extends", pinned_policy(word, environment));
  }
  Value& run = member_of(document, "run", Value::Type::kTable);
  append_string(run, "command", tool);
  if (native_system() == System::kLinux) set_string(run, "when_sandboxed", "inherit");
  // The path of sbx is pinned too, where a #! line can hold it.
  constexpr size_t kLongestInterpreter = 120;
  const std::string sbx = own_executable();
  const bool fits = sbx.size() < kLongestInterpreter && shell_word(sbx) == sbx;
  return "#!" + (fits ? sbx : "/usr/bin/env sbx") + std::string(kMark) + to_toml(document);
}

/// A flag can hold what a file cannot, such as a control character in a path.
void check_wrapper_text(const std::string& text, const std::string& path) {
  Budget budget;
  Diagnostics found;
  read_policy_file(parse_document(path, text), Origin::Kind::kFile, budget, found);
  if (!found.errors.empty()) throw Error(found.errors[0].message, found.errors[0].hint);
}

/// "" if the credential has no file that can be read now. Only a run needs one.
std::string text_of_file(const Credential& credential, const Policy& policy,
                         const Environment& environment) {
  if (!credential.file) return "";
  PathEntry entry = *credential.file;
  entry.optional = true;
  const Anchors anchors = find_anchors(current_folder(), "", environment);
  const Expanded file = expand(anchors, policy, entry, Effect::kGives);
  return file.plain ? read_file(file.patterns[0].base).best_effort() : "";
}

void refuse_stored_keys(const std::string& text, const Policy& policy,
                        const Environment& environment) {
  for (const Credential& credential : policy.credentials) {
    const auto is_in_text = [&](const std::string& value) {
      return HeldCredential{.value = Secret(std::string(trim(value)))}.without_value(text) != text;
    };
    const auto sets_it = [&](const EnvRule& rule) {
      return rule.action == EnvRule::Action::kSet && rule.name == credential.name;
    };
    const bool holds_value = is_in_text(value_of(environment, credential.name)) ||
                             is_in_text(text_of_file(credential, policy, environment));
    if (!holds_value && std::ranges::none_of(policy.env, sets_it)) continue;
    throw Error("the wrapper would hold the value of the credential " + quote(credential.name),
                "leave it out of the flags: each run takes it from its caller");
  }
}

void warn_if_path_misses(const RealPath& wrapper, const Environment& environment) {
  const std::string first =
      search(name_of(wrapper), environment, [](const std::string&) { return true; });
  if (wrapper == first) return;
  const std::string cause =
      first.empty() ? "its folder is not on PATH" : quote(first) + " comes first";
  report({Error("PATH does not pick the wrapper: " + cause,
                "export PATH=" + shell_word(parent_of(wrapper)) + ":\"$PATH\"")},
         "warning");
}

int wrap(const Arguments& arguments) {
  if (arguments.has("project")) {
    throw usage_error("a wrapper's project is the folder that it is run in",
                      "use --write with an absolute path");
  }
  const Environment environment = current_environment();
  Resolution check;
  const Policy policy = load_policy({.policies = arguments.values("policy"),
                                     .flags = flag_values(arguments),
                                     .system = native_system(),
                                     .current_folder = current_folder(),
                                     .environment = environment},
                                    check.diagnostics);
  check.require_valid();
  if (!std::ranges::all_of(policy.origins, &Origin::can_be_read_again)) {
    throw usage_error("a wrapper cannot read a policy from a pipe again", "save it to a file");
  }
  const std::string& name = arguments.operands[0];
  const std::string tool =
      search(name, environment, [](const std::string& path) { return !is_own_wrapper(path); });
  if (tool.empty())
    throw Error("there is no program " + quote(name) + " to wrap", "install it, or give its path");

  std::string output = arguments.value("output");
  if (output.empty() && home_folder(environment).empty())
    throw usage_error("there is no home folder", "use -o FILE");
  if (output.empty()) output = join_path(home_folder(environment), ".local/bin/" + name_of(tool));
  const Resolved target = Resolver().locate(join_path(current_folder(), output));
  if (target.kind != FileKind::kMissing &&
      (target.kind != FileKind::kFile || !is_own_wrapper(target.path))) {
    throw Error(quote(target.path) + " exists, and `sbx wrap` did not write it",
                "move it, or name another file with -o");
  }
  const std::string text = wrapper_text(arguments, environment, tool);
  refuse_stored_keys(text, policy, environment);
  check_wrapper_text(text, target.path);
  make_folders(target.path.parent());
  write_whole(target.path, text, 0755);
  print("wrote " + printable(target.path) + ", which runs " + printable(tool) +
        " in the sandbox\n");
  warn_if_path_misses(target.path, environment);
  return 0;
}

}  // namespace

bool is_own_wrapper(const std::string& file) {
  return read_start(file, 1024).best_effort().find(kMark) != std::string::npos;
}

Subcommand wrap_command() {
  return {.name = "wrap",
          .usage = "[FLAGS] TOOL [-o FILE]",
          .summary = "Write a wrapper that always runs a tool in the sandbox",
          .flags = policy_flags({{.name = "output",
                                  .letter = 'o',
                                  .value = "FILE",
                                  .help = "where to write, in place of ~/.local/bin/TOOL"}}),
          .operands = Subcommand::Operands::kOne,
          .run = wrap};
}

}  // namespace sbx::cli

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "cli/commands.h"
#include "paths/pattern.h"
#include "policy/catalog.h"
#include "report/output.h"
#include "store/trust.h"

namespace sbx::cli {
namespace {

/// The first of `names` that shows the project to use the toolchain, or "".
std::string project_file_of(const Toolchain& toolchain, const std::vector<std::string>& names) {
  for (const std::string& pattern : toolchain.project_files) {
    const Glob glob(pattern);
    const auto name =
        std::ranges::find_if(names, [&](const std::string& one) { return glob.matches(one); });
    if (name != names.end()) return *name;
  }
  return "";
}

std::string commented_line(const std::string& text, const std::string& comment) {
  return "  " + padded(text + ",", 16) + "# " + printable(comment) + "\n";
}

std::string starter_policy(const std::string& project, const std::string& file) {
  std::string lines =
      commented_line("\"default\"", "the project is writable, and secrets are denied");
  std::string network;
  const std::vector<std::string> names = list_folder(project).required();
  for (const auto& [policy, toolchain] : named_add_ons(current_environment())) {
    const std::string found = project_file_of(toolchain, names);
    if (found.empty()) continue;
    lines += commented_line(string_literal(policy.name), "its tools and caches, for " + found);
    if (toolchain.network.empty()) continue;
    network += commented_line("# " + string_literal(toolchain.network), "to download packages");
  }
  return "# Use it with: sbx run -p " + shell_word(file) + " -- COMMAND\n" +
         "# If something fails, `sbx trace` in place of `sbx run` says why. See sbx-policy(5).\n"
         "version = 1\n"
         "extends = [\n" +
         lines + network +
         "]\n\n"
         "[filesystem]\n"
         "keep_overlays = true          # downloads last, for this project only\n"
         "# write = [\"~/.cache/tool\"]   # more places to write\n"
         "# deny = [\"*.sqlite\"]         # more to keep secret\n\n"
         "[network]\n"
         "# allow = [\"example.com\"]     # without this, there is no network\n";
}

int init(const Arguments& arguments) {
  const std::string project = join_path(current_folder(), arguments.value("project"));
  if (examine(project + "/.").or_empty().kind != FileKind::kFolder) {
    throw Error("the project " + quote(project) + " is not a folder",
                "give --project a folder that exists");
  }
  std::string name = kProjectPolicy;
  if (arguments.has("project")) name = join_path(arguments.value("project"), name);
  if (arguments.has("output")) name = arguments.value("output");
  // An empty or a cut policy would load, and deny nothing.
  if (!write_whole_if_missing(join_path(current_folder(), name), starter_policy(project, name),
                              0666)) {
    throw Error(quote(name) + " exists already", "remove it, or name another file with -o");
  }
  print("wrote " + printable(name) + "; try: sbx explain -p " + shell_word(name) + "\n");
  if (name_of(name) == kProjectPolicy)
    print("to use it without -p: sbx trust " + shell_word(name) + "\n");
  return 0;
}

}  // namespace

Subcommand init_command() {
  return {.name = "init",
          .usage = "[--project DIR] [-o FILE]",
          .summary = "Write a starter policy for the project's toolchains",
          .flags = {{.name = "project", .value = "DIR", .help = "the project to look at"},
                    {.name = "output",
                     .letter = 'o',
                     .value = "FILE",
                     .help = "where to write, in place of sbx.toml"}},
          .operands = Subcommand::Operands::kNone,
          .run = init};
}

}  // namespace sbx::cli

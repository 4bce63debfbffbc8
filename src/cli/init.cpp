#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "cli/commands.h"
#include "policy/catalog.h"
#include "report/output.h"
#include "store/trust.h"

namespace sbx::cli {
namespace {

struct Toolchain {
  const char* policy;
  const char* network = nullptr;
  const char* signs;  ///< The files that show it.
};

constexpr Toolchain kToolchains[] = {
    {.policy = "node", .network = "net-npm", .signs = "package.json"},
    {.policy = "python",
     .network = "net-pypi",
     .signs = "pyproject.toml requirements.txt setup.py setup.cfg Pipfile .pre-commit-config.yaml"},
    {.policy = "rust", .network = "net-crates", .signs = "Cargo.toml"},
    {.policy = "go", .network = "net-go", .signs = "go.mod go.work"},
    {.policy = "java",
     .network = "net-maven",
     .signs = "pom.xml build.gradle build.gradle.kts settings.gradle settings.gradle.kts"},
    {.policy = "cpp",
     .signs = "CMakeLists.txt meson.build Makefile configure.ac conanfile.txt vcpkg.json"},
};

/// A built-in's name in quotes, with its prefix if the user has another policy of that name.
std::string builtin_entry(const std::string& name) {
  const std::optional<NamedPolicy> policy = look_up_policy(name, current_environment());
  const bool is_taken = policy && !policy->path.empty();
  return string_literal(std::string(is_taken ? kBuiltinPrefix : "") + name) + ",";
}

std::string starter_policy(const std::string& project, const std::string& file) {
  std::string lines =
      "  " + padded("\"default\",", 16) + "# the project is writable, and secrets are denied\n";
  std::string network;
  for (const Toolchain& toolchain : kToolchains) {
    const std::vector<std::string> signs = split(toolchain.signs, " ");
    const auto sign = std::find_if(signs.begin(), signs.end(), [&](const std::string& name) {
      return examine(join_path(project, name)).is_found();
    });
    if (sign == signs.end()) continue;
    lines += "  " + padded(builtin_entry(toolchain.policy), 16) + "# its tools and caches, for " +
             *sign + "\n";
    if (toolchain.network == nullptr) continue;
    network +=
        "  " + padded("# " + builtin_entry(toolchain.network), 16) + "# to download packages\n";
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

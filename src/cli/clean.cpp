#include <array>

#include "base/files.h"
#include "base/text.h"
#include "cli/commands.h"
#include "paths/resolver.h"
#include "report/output.h"
#include "store/kept_overlays.h"

namespace sbx::cli {
namespace {

/// Such as "3.1 MiB".
std::string size_in_words(std::uint64_t bytes) {
  constexpr std::array kUnits{"KiB", "MiB", "GiB", "TiB"};
  constexpr std::uint64_t kStep = 1024;
  std::uint64_t tenths = bytes * 10 / kStep;
  size_t unit = 0;
  for (; tenths >= 10 * kStep && unit + 1 < kUnits.size(); ++unit) tenths /= kStep;
  return std::to_string(tenths / 10) + "." + std::to_string(tenths % 10) + " " + kUnits.at(unit);
}

int clean(const Arguments& arguments) {
  if (arguments.has("all") && arguments.has("project")) {
    throw usage_error("--all and --project do not go together");
  }
  Cleaned cleaned;
  if (const std::optional<Store> store = Store::open_existing(current_environment())) {
    if (arguments.has("all")) {
      cleaned = clean_all_projects(*store);
    } else {
      const std::string folder = join_path(current_folder(), arguments.value("project"));
      cleaned = clean_project(*store, Resolver().resolve(folder).path);
    }
  }
  if (!cleaned.projects.empty()) {
    print("Freed " + size_in_words(cleaned.bytes) + ": the caches and kept overlays of " +
          counted(cleaned.projects.size(), "project") + ".\n");
  }
  if (!cleaned.in_use.empty()) {
    throw Error("the caches and kept overlays of " + counted(cleaned.in_use.size(), "project") +
                    " are in use by a live run, and stay",
                "clean again when it has ended");
  }
  if (cleaned.projects.empty()) print("Nothing to free: there is no cache, and no kept overlay.\n");
  return 0;
}

}  // namespace

Subcommand clean_command() {
  return {.name = "clean",
          .usage = "[--all | --project DIR]",
          .summary = "Remove this project's cache and kept overlays",
          .flags = {{.name = "all", .help = "those of every project"},
                    {.name = "project", .value = "DIR", .help = "those of another project"}},
          .operands = Subcommand::Operands::kNone,
          .run = clean};
}

}  // namespace sbx::cli

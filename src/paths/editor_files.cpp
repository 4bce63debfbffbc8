#include <array>

#include "paths/path.h"

namespace sbx {
namespace {

struct Affixes {
  std::string_view before;
  std::string_view after;
};

/// Those of vim, Emacs, nano, Kate, JetBrains' editors, Helix, `sed -i.bak` and `cp --backup`. vim
/// puts no second dot before a name that starts with one.
constexpr std::array<Affixes, 17> kAffixes{{{"", "~"},
                                            {".", ".swp"},
                                            {".", ".swo"},
                                            {".", ".swn"},
                                            {"", ".swp"},
                                            {"", ".swo"},
                                            {"", ".swn"},
                                            {".", ".un~"},
                                            {"#", "#"},
                                            {"", ".~1~"},
                                            {"", ".save"},
                                            {".", ".kate-swp"},
                                            {"", "___jb_tmp___"},
                                            {"", "___jb_old___"},
                                            {"", ".bck"},
                                            {"", ".bak"},
                                            {"", ".un~"}}};

}  // namespace

std::vector<std::string> names_edited_as(std::string_view name) {
  std::vector<std::string> names;
  for (const auto& [before, after] : kAffixes) {
    const size_t added = before.size() + after.size();
    if (name.size() <= added || !name.ends_with(after) || !name.starts_with(before)) continue;
    const std::string_view edited = name.substr(before.size(), name.size() - added);
    if (edited != "." && edited != "..") names.emplace_back(edited);
  }
  return names;
}

}  // namespace sbx

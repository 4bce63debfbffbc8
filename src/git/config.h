#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/environment.h"

namespace sbx {

/// One line of `git config --list`. A key that stands alone has the value "true".
struct GitSetting {
  /// "section.name" or "section.subsection.name". Only the subsection keeps its case.
  std::string key;
  std::string value;
  /// git before 2.45 reads a bare tab as a space. This is what it reads, if that differs.
  std::string older_value;

  /// The key with "*" for its subsection, as in "includeif.*.path".
  [[nodiscard]] std::string generic_key() const;
  [[nodiscard]] std::string subsection() const;
  /// What follows the last dot.
  [[nodiscard]] std::string name() const { return key.substr(key.rfind('.') + 1); }
  [[nodiscard]] bool is_true() const;
  /// A password or a token, in its key or in its value.
  [[nodiscard]] bool holds_secret() const;
};

/// Where git would stop at a malformed line, this goes on with the next, and so finds no less.
std::vector<GitSetting> parse_git_config(std::string_view text);

/// A setting, with the offsets at which it and its section's header start and end in the text.
struct PlacedGitSetting {
  GitSetting setting;
  std::pair<size_t, size_t> place;
  std::pair<size_t, size_t> header;
};

std::vector<PlacedGitSetting> place_git_settings(std::string_view text);

/// GIT_CONFIG_COUNT, read as git reads it.
size_t counted_settings(const Environment& environment);

/// The settings in GIT_CONFIG_COUNT and its keys and values, then those that `git -c` passes on.
std::vector<GitSetting> git_settings_in(const Environment& environment);

/// The variables that add a setting, which outranks every file, to those that `environment` has.
Environment variables_to_add(const Environment& environment, const GitSetting& setting);

}  // namespace sbx

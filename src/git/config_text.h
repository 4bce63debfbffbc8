#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "git/config.h"

// Writing git's config files. All of this is pure.
namespace sbx {

/// Each key's values, in order. In a list of changes, a key with none is to be unset.
using GitValues = std::map<std::string, std::vector<std::string>>;

GitValues values_of(const std::vector<GitSetting>& settings);

/// The keys whose values differ, with those that they have in `after`.
GitValues changes_from(const GitValues& before, const GitValues& after);

/// `text` between double quotes, as a config file spells a value or a subsection.
std::string git_config_string(std::string_view text);

/// A file that holds these settings and nothing else.
std::string git_config_text(const std::vector<GitSetting>& settings);

/// `text` with the changes made. Every other line stays as it is.
std::string with_changes(std::string_view text, const GitValues& changes);

/// `text` with no password or token. One that has none is returned as it is.
std::string without_git_secrets(std::string_view text);

/// The same for settings that have been read.
std::vector<GitSetting> without_git_secrets(std::vector<GitSetting> settings);

}  // namespace sbx

#pragma once

#include <string>
#include <string_view>

#include "base/json.h"
#include "policy/policy.h"

// Settings in JSON or TOML, as one tree that can be laid over another.
namespace sbx {

/// Comments are allowed, and an empty text has no settings. Throws an error that quotes no text.
json::object parse_settings(SettingsFormat format, std::string_view text);

std::string settings_text(SettingsFormat format, const json::object& settings);

/// `text` without the settings of `earlier`, and with those of `given`. Those two are JSON. A list
/// keeps its other items. If that changes no setting, `text` comes back as it is.
std::string merge_settings(SettingsFormat format, const std::string& text,
                           const std::string& earlier, const std::string& given);

}  // namespace sbx

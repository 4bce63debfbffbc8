#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sbx {

/// While an editor has a file open, and when it saves one, it keeps that file's text under another
/// name in the same folder. Returns the names of the files for which `name` could be such a copy.
std::vector<std::string> names_edited_as(std::string_view name);

}  // namespace sbx

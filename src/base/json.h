#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

/// Each function takes and returns JSON text on one line.
namespace sbx::json {

inline constexpr const char* kNull = "null";

std::string string(std::string_view text);
std::string boolean(bool value);
std::string number(long long value);
std::string array(const std::vector<std::string>& items);
std::string object(const std::vector<std::pair<std::string, std::string>>& members);

}  // namespace sbx::json

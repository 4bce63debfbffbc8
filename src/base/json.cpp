#include "base/json.h"

#include "base/text.h"

namespace sbx::json {

std::string string(std::string_view text) { return string_literal(text); }
std::string boolean(bool value) { return value ? "true" : "false"; }
std::string number(long long value) { return std::to_string(value); }
std::string array(const std::vector<std::string>& items) { return "[" + join(items, ", ") + "]"; }

std::string object(const std::vector<std::pair<std::string, std::string>>& members) {
  std::vector<std::string> pieces;
  for (const auto& [name, value] : members) pieces.push_back(string(name) + ": " + value);
  return "{" + join(pieces, ", ") + "}";
}

}  // namespace sbx::json

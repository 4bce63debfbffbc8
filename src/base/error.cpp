#include "base/error.h"

#include <algorithm>
#include <cstring>
#include <string_view>

#include "base/text.h"

namespace sbx {
namespace {

std::string_view line_of(std::string_view text, int number) {
  for (; number > 1; --number) {
    const size_t end = text.find('\n');
    if (end == std::string_view::npos) return {};
    text.remove_prefix(end + 1);
  }
  return text.substr(0, text.find_first_of("\r\n"));
}

/// The line around the column, and a caret under it.
std::string excerpt(const Position& position) {
  constexpr int kContext = 70;
  std::string_view rest = line_of(position.source->text, position.line);
  if (rest.empty()) return {};
  std::string shown;
  size_t caret = 0;
  for (int column = 1; !rest.empty() && column < position.column + kContext; ++column) {
    const std::string_view character = rest.substr(0, first_character(rest).size);
    rest.remove_prefix(character.size());
    if (column < position.column - kContext) continue;
    const std::string safe = character == "\t" ? " " : printable(character);
    shown += safe;
    if (column < position.column) caret += safe.size() == character.size() ? 1 : safe.size();
  }
  return "    " + shown + "\n    " + std::string(caret, ' ') + "^\n";
}

}  // namespace

std::string file_and_line(const Position& position) {
  if (!position.source) return {};
  if (position.line == 0) return position.source->name;
  return position.source->name + ":" + std::to_string(position.line);
}

Error system_error(const std::string& action, int code) {
  return Error("cannot " + action + ": " + std::strerror(code));
}

std::string render(const Error& error, const std::string& label) {
  const Position& position = error.position;
  const bool has_line = position.source && position.line > 0;
  std::string location = file_and_line(position);
  if (has_line) location += ":" + std::to_string(std::max(position.column, 1));
  if (!location.empty()) location += ": ";
  std::string text = "sbx: " + printable(location + label + ": " + error.message) + "\n";
  if (has_line) text += excerpt(position);
  if (!error.hint.empty()) text += "  fix: " + printable(error.hint) + "\n";
  return text;
}

}  // namespace sbx

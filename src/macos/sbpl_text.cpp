#include "macos/sbpl_text.h"

#include <algorithm>

namespace sbx::seatbelt {
namespace {

constexpr std::string_view kSpace = " \t\r\n";

/// `rest` starts with " or with #". In the second, a backslash escapes nothing.
SbplToken first_string(std::string_view rest) {
  const bool is_raw = rest.starts_with('#');
  size_t next = is_raw ? 2 : 1;
  while (next < rest.size()) {
    if (rest[next] == '"')
      return {.kind = SbplToken::Kind::kString, .text = rest.substr(0, next + 1)};
    const bool escapes = !is_raw && rest[next] == '\\';
    next += escapes ? 2 : 1;
  }
  return {.kind = SbplToken::Kind::kUnfinishedString, .text = rest};
}

SbplToken first_token(std::string_view rest) {
  if (rest.starts_with('(')) return {.kind = SbplToken::Kind::kOpen, .text = rest.substr(0, 1)};
  if (rest.starts_with(')')) return {.kind = SbplToken::Kind::kClose, .text = rest.substr(0, 1)};
  if (rest.starts_with('"') || rest.starts_with("#\"")) return first_string(rest);
  // A # ends the word before it, and keeps the character after it, which says what it starts.
  const size_t least = rest.starts_with('#') ? 2 : 1;
  return {.kind = SbplToken::Kind::kWord,
          .text = rest.substr(0, rest.find_first_of(" \t\r\n()\";#", least))};
}

}  // namespace

std::vector<SbplToken> tokens_of(std::string_view text) {
  std::vector<SbplToken> tokens;
  while (!text.empty()) {
    if (kSpace.find(text[0]) != std::string_view::npos) {
      text.remove_prefix(1);
    } else if (text[0] == ';') {
      text.remove_prefix(std::min(text.find('\n'), text.size()));
    } else {
      tokens.push_back(first_token(text));
      text.remove_prefix(tokens.back().text.size());
    }
  }
  return tokens;
}

}  // namespace sbx::seatbelt

#include "property/sbpl_regex.h"

#include <string_view>

#include "property/sbpl_reader.h"

namespace sbpl {
namespace {

bool in_class(char character, std::string_view set) { return set.find(character) != set.npos; }

[[noreturn]] void reject(const std::string& what, const std::string& text) {
  throw Rejected(what + " is not known to work in a regex: " + text);
}

/// Returns where the class that opens at `at` closes.
size_t check_class(const std::string& text, size_t at) {
  const size_t first = at + (text[at + 1] == '^' ? 2 : 1);
  const size_t close = text.find(']', first);
  if (close == std::string::npos || close == first) reject("an open or empty class", text);
  if (text[close - 1] == '-' && close - 1 != first) reject("a hyphen last in a class", text);
  for (at = first; at < close; ++at) {
    // Engines differ on whether a backslash escapes here.
    if (text[at] == '\\') reject("a backslash in a class", text);
    if (text[at] == '[' && in_class(text[at + 1], ":.=")) reject("a POSIX class", text);
    if (static_cast<unsigned char>(text[at]) > 127) reject("a multi-byte member of a class", text);
  }
  return close;
}

void check_syntax(const std::string& text) {
  int depth = 0;
  char previous = '(';
  for (size_t at = 0; at < text.size(); ++at) {
    const char character = text[at];
    if (character == '\\' && !in_class(text[++at], "^$.*+?|()[]{}\\")) reject("this escape", text);
    if (character == '[') at = check_class(text, at);
    if (in_class(character, "{}")) reject("a counted repeat", text);
    if (in_class(character, "*+?") && in_class(previous, "(|^*+?")) reject("this repeat", text);
    if (in_class(character, "|)") && in_class(previous, "(|")) reject("an empty alternative", text);
    if (character == '(') ++depth;
    if (character == ')' && --depth < 0) reject("an unopened group", text);
    previous = character;
  }
  if (in_class(previous, "(|")) reject("an empty alternative", text);
}

}  // namespace

Regex::Regex(const std::string& text) {
  check_syntax(text);
  auto compiled = std::make_unique<regex_t>();
  if (regcomp(compiled.get(), text.c_str(), REG_EXTENDED | REG_NOSUB) != 0) reject("this", text);
  compiled_.reset(compiled.release(), [](regex_t* regex) {
    regfree(regex);
    delete regex;
  });
}

bool Regex::matches(const std::string& text) const {
  return regexec(compiled_.get(), text.c_str(), 0, nullptr, 0) == 0;
}

}  // namespace sbpl

#include "macos/sbpl.h"

#include <algorithm>
#include <cctype>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "paths/path.h"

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

constexpr size_t kLongestString = 1000;
constexpr size_t kLongestRegex = 900;
/// One character that is not printable ASCII, or one byte of it.
constexpr const char* kNotAscii = "[^ -~]";

std::string escaped(char letter) {
  const bool special = std::string_view("^$.*+?|()[]{}\\").find(letter) != std::string_view::npos;
  return special ? std::string{'\\', letter} : std::string{letter};
}

char other_case(char letter) {
  return std::isalpha(static_cast<unsigned char>(letter)) != 0 ? static_cast<char>(letter ^ 0x20)
                                                               : letter;
}

std::string text_regex(std::string_view text, Bias bias) {
  std::string regex;
  for (const char letter : text) {
    const bool folds = bias == Bias::kMatchMore && other_case(letter) != letter;
    regex += folds ? std::string{'[', letter, other_case(letter), ']'} : escaped(letter);
  }
  return regex;
}

std::string any_of(const std::vector<std::string>& alternatives) {
  return alternatives.size() == 1 ? alternatives[0] : "(" + join(alternatives, "|") + ")";
}

/// Spelled out one character at a time, since little of the syntax inside brackets is certain.
std::string class_regex(const Glob::Token& token, Bias bias) {
  const std::string other = bias == Bias::kMatchMore ? std::string(kNotAscii) + "+" : kNotAscii;
  if (token.ranges.empty()) return bias == Bias::kMatchMore ? "([^/]|" + other + ")" : "[^/]";
  const auto matches = [&](char letter) {
    const auto code = static_cast<char32_t>(letter);
    return token.negated != std::any_of(token.ranges.begin(), token.ranges.end(), [&](auto range) {
             return range.first <= code && code <= range.second;
           });
  };
  std::string plain;
  std::vector<std::string> alternatives;
  for (char letter = ' '; letter <= '~'; ++letter) {
    const bool by_case = bias == Bias::kMatchMore && !token.negated && matches(other_case(letter));
    if (letter == '/' || !(matches(letter) || by_case)) continue;
    const bool is_safe = std::string_view("[]\\^-").find(letter) == std::string_view::npos;
    if (is_safe) {
      plain.push_back(letter);
    } else {
      alternatives.push_back(escaped(letter));
    }
  }
  if (!plain.empty()) alternatives.push_back("[" + plain + "]");
  const bool lists_others = std::any_of(token.ranges.begin(), token.ranges.end(),
                                        [](auto range) { return range.second > '~'; });
  if (bias == Bias::kMatchMore ? token.negated || lists_others : token.negated && !lists_others) {
    alternatives.push_back(other);
  }
  return alternatives.empty() ? "///"
                              : any_of(alternatives);  // No path has three slashes in a row.
}

std::string name_regex(const Glob& glob, Bias bias) {
  std::string regex;
  for (const Glob::Token& token : glob.tokens()) {
    if (token.kind == Glob::Token::Kind::kText) regex += text_regex(token.text, bias);
    if (token.kind == Glob::Token::Kind::kClass) regex += class_regex(token, bias);
    if (token.kind == Glob::Token::Kind::kAnyRun)
      regex += glob.tokens().size() == 1 ? "[^/]+" : "[^/]*";
  }
  return glob.covers_spelling() ? any_of({regex, text_regex(glob.spelling(), bias)}) : regex;
}

/// Up to, and with, the slash before the last name. The base's names are only counted.
std::string regex_before_last_name(const std::string& base, const std::vector<Glob>& tail,
                                   Bias bias) {
  std::string regex = "^";
  for (size_t count = split(base, "/").size(); count > 0; --count) regex += "/[^/]+";
  for (size_t i = 0; i + 1 < tail.size(); ++i) {
    regex += tail[i].is_any_depth() ? "(/[^/]+)*" : "/" + name_regex(tail[i], bias);
  }
  return regex + "/";
}

/// The names by which the kernel may know `path`. On a Mac, a resolved path has just one.
std::vector<std::string> kernel_names(const std::string& path) {
  constexpr std::string_view kDataVolume = "/System/Volumes/Data/";
  if (path.starts_with(kDataVolume)) return {path.substr(kDataVolume.size() - 1), path};
  if (is_within(path, "/tmp") || is_within(path, "/var") || is_within(path, "/etc")) {
    return {"/private" + path, path};
  }
  return {path};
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

std::string sbpl_string(std::string_view text) {
  if (printable(text) != text) {
    throw Error("Seatbelt cannot be given " + quote(text) +
                    ", which holds a control character or is not UTF-8",
                "rename the file, or name a folder above it");
  }
  std::string literal;
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') literal += '\\';
    literal += letter;
  }
  if (literal.size() > kLongestString) {
    throw Error("a path or pattern is over Seatbelt's limit of about 1,000 bytes: " +
                    quote(text.substr(0, 60)) + "…",
                "shorten it, or name a folder above it");
  }
  return '"' + literal + '"';
}

std::vector<std::string> path_filters(std::string_view kind, const std::string& path) {
  std::vector<std::string> filters;
  for (const std::string& name : kernel_names(path)) {
    filters.push_back("(" + std::string(kind) + " " + sbpl_string(name) + ")");
  }
  return filters;
}

std::vector<std::string> pattern_filters(const std::vector<Pattern>& patterns, Bias bias,
                                         Extent extent) {
  const std::string end = extent == Extent::kOnlyBelow ? "/" : "(/|$)";
  std::vector<std::string> filters;
  // Patterns that differ only in their last name, as those from braces do, share a regex.
  std::map<std::pair<std::string, std::string>, std::vector<std::vector<std::string>>> batches;
  for (const Pattern& pattern : patterns) {
    for (const std::string& base : kernel_names(pattern.base)) {
      if (pattern.tail.empty()) {
        const std::string subpath = "(subpath " + sbpl_string(base) + ")";
        filters.push_back(extent == Extent::kMatchAndBelow
                              ? subpath
                              : "(require-all " + subpath + " (require-not (literal " +
                                    sbpl_string(base) + ")))");
        continue;
      }
      const std::string start = regex_before_last_name(base, pattern.tail, bias);
      const std::string last = name_regex(pattern.tail.back(), bias);
      auto& batch = batches[{base, start}];
      const auto size_with = [&](const std::vector<std::string>& names) {
        const std::string regex = start + join(names, "|") + "(|)" + last + end;
        return regex.size() + static_cast<size_t>(std::count(regex.begin(), regex.end(), '\\'));
      };
      if (batch.empty() || size_with(batch.back()) > kLongestRegex) batch.emplace_back();
      batch.back().push_back(last);
    }
  }
  for (const auto& [key, batch] : batches) {
    for (const std::vector<std::string>& names : batch) {
      filters.push_back("(require-all (subpath " + sbpl_string(key.first) + ") (regex " +
                        sbpl_string(key.second + any_of(names) + end) + "))");
    }
  }
  return filters;
}

}  // namespace sbx::seatbelt

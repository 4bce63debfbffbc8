#include "paths/pattern.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "paths/path.h"

namespace sbx {
namespace {

using Kind = Glob::Token::Kind;
constexpr size_t kNowhere = std::string_view::npos;

char32_t take_character(std::string_view& rest) {
  if (rest.size() > 1 && rest[0] == '\\') rest.remove_prefix(1);
  const Character next = first_character(rest);
  rest.remove_prefix(next.size);
  return next.code;
}

/// A shell reads [:digit:], [=a=] and [.a.] inside a class as one member.
void refuse_named_class(std::string_view rest) {
  const std::string_view member = rest.substr(0, rest.find(']'));
  const bool is_named = member.size() > 2 && member[0] == '[' && member[1] == member.back() &&
                        std::string_view(":=.").find(member[1]) != kNowhere;
  if (is_named) {
    throw Error("named classes such as [:digit:] are not supported", "write a range: [0-9]");
  }
}

/// A backward range, such as r-i, matches nothing. Beside single characters it is let through, as a
/// shell does: "[user-id]" is the name of a folder in many web projects.
void refuse_backward_range(const Glob::Token& token) {
  const auto& ranges = token.ranges;
  const auto is_backward = [](auto range) { return range.first > range.second; };
  const auto is_single = [](auto range) { return range.first == range.second; };
  if (std::any_of(ranges.begin(), ranges.end(), is_backward) &&
      std::none_of(ranges.begin(), ranges.end(), is_single)) {
    throw Error("a range in [ ] runs backwards, so it matches nothing",
                "write the lower end first: [0-9], [A-Za-z]");
  }
}

/// `rest` starts just after the "[".
Glob::Token take_class(std::string_view& rest) {
  Glob::Token token{.kind = Kind::kClass};
  token.negated = rest.starts_with('!') || rest.starts_with('^');
  if (token.negated) rest.remove_prefix(1);
  while (token.ranges.empty() || !rest.starts_with(']')) {
    if (rest.empty()) throw Error("a [ is never closed", "close it, or write \\[ for a bracket");
    refuse_named_class(rest);
    const char32_t low = take_character(rest);
    const bool is_range = rest.size() > 1 && rest[0] == '-' && rest[1] != ']';
    if (is_range) rest.remove_prefix(1);
    token.ranges.emplace_back(low, is_range ? take_character(rest) : low);
  }
  rest.remove_prefix(1);
  refuse_backward_range(token);
  return token;
}

/// How many bytes at the start of `rest` a text or class token matches; 0 if it does not.
size_t match_one(const Glob::Token& token, std::string_view rest) {
  if (token.kind == Kind::kText) return rest.starts_with(token.text) ? token.text.size() : 0;
  const Character next = first_character(rest);
  const bool listed = std::any_of(token.ranges.begin(), token.ranges.end(), [&](auto range) {
    return range.first <= next.code && next.code <= range.second;
  });
  return listed != token.negated ? next.size : 0;
}

/// The positions of the "{", the commas and the "}" of the leftmost group that has a comma.
std::vector<size_t> first_group(std::string_view text) {
  std::vector<std::vector<size_t>> open;
  std::vector<size_t> first;
  if (text.find('{') == kNowhere) return first;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\') {
      ++i;
    } else if (text[i] == '{') {
      open.emplace_back().reserve(16);
      open.back().push_back(i);
    } else if (!open.empty() && (text[i] == ',' || text[i] == '}')) {
      std::vector<size_t>& group = open.back();
      group.push_back(i);
      if (text[i] == ',') continue;
      if (group.size() > 2 && (first.empty() || group[0] < first[0])) first = std::move(group);
      open.pop_back();
    }
  }
  if (!open.empty()) throw Error("a { is never closed", "close it, or write \\{ for a brace");
  return first;
}

bool is_special(char letter) {
  return letter == '*' || letter == '?' || letter == '[' || letter == '\\';
}

bool is_syntax(char letter) {
  return is_special(letter) || letter == ']' || letter == '{' || letter == '}' || letter == ',' ||
         letter == '$';
}

}  // namespace

Glob::Glob(std::string_view source, OwnSpelling own)
    : source_(source), spelling_(unescape_pattern(source)) {
  for (std::string_view rest = source; !rest.empty();) {
    char letter = rest[0];
    rest.remove_prefix(1);
    if (letter == '*') {
      if (tokens_.empty() || tokens_.back().kind != Kind::kAnyRun)
        tokens_.push_back({.kind = Kind::kAnyRun});
    } else if (letter == '?') {
      tokens_.push_back({.kind = Kind::kClass, .negated = true});
    } else if (letter == '[') {
      tokens_.push_back(take_class(rest));
      covers_spelling_ = own == OwnSpelling::kCovered;  // * and ? match their own spelling anyway.
    } else {
      if (letter == '\\' && !rest.empty()) {
        letter = rest[0];
        rest.remove_prefix(1);
      }
      if (tokens_.empty() || tokens_.back().kind != Kind::kText)
        tokens_.push_back({.kind = Kind::kText});
      const std::string_view plain(rest.begin(), std::ranges::find_if(rest, is_special));
      (tokens_.back().text += letter) += plain;
      rest.remove_prefix(plain.size());
    }
  }
}

bool Glob::matches(std::string_view name) const {
  if (covers_spelling_ && name == spelling_) return true;
  if (!tokens_.empty() && !name.ends_with(tokens_.back().text)) return false;
  // Only the latest * is ever retried: whatever an earlier one could absorb, it can too.
  size_t token = 0;
  size_t after_star = kNowhere;
  std::string_view retry;
  while (!name.empty()) {
    if (token < tokens_.size() && tokens_[token].kind == Kind::kAnyRun) {
      after_star = ++token;
      if (token == tokens_.size()) return true;
      retry = name;
    } else if (const size_t size = token < tokens_.size() ? match_one(tokens_[token], name) : 0) {
      name.remove_prefix(size);
      ++token;
    } else if (after_star != kNowhere) {
      retry.remove_prefix(first_character(retry).size);
      name = retry;
      token = after_star;
    } else {
      return false;
    }
  }
  if (token < tokens_.size() && tokens_[token].kind == Kind::kAnyRun) ++token;
  return token == tokens_.size();
}

bool Glob::is_literal() const {
  return tokens_.empty() || (tokens_.size() == 1 && tokens_[0].kind == Kind::kText);
}

std::string escape_pattern(std::string_view text) {
  if (std::ranges::none_of(text, is_syntax)) return std::string(text);
  std::string escaped;
  for (const char letter : text) {
    if (is_syntax(letter)) escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

std::string unescape_pattern(std::string_view text) {
  if (text.find('\\') == kNowhere) return std::string(text);
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\' && i + 1 < text.size()) ++i;
    plain += text[i];
  }
  return plain;
}

std::vector<std::string> expand_braces(std::string_view text) {
  constexpr size_t kMostAlternatives = 1000;
  if (text.find('{') == kNowhere) return {std::string(text)};
  std::vector<std::string> done;
  std::vector<std::string> pending{std::string(text)};
  while (!pending.empty()) {
    std::string next = std::move(pending.back());
    pending.pop_back();
    const std::vector<size_t> marks = first_group(next);
    for (size_t i = marks.size(); i > 1; --i) {
      std::string& choice = pending.emplace_back();
      choice.reserve(next.size());
      choice.append(next, 0, marks.front());
      choice.append(next, marks[i - 2] + 1, marks[i - 1] - marks[i - 2] - 1);
      choice.append(next, marks.back() + 1);
    }
    if (marks.empty()) done.push_back(std::move(next));
    if (done.size() + pending.size() > kMostAlternatives) {
      throw Error("the braces expand to more than 1,000 paths", "use * in place of a long list");
    }
  }
  return done;
}

Pattern parse_pattern(std::string_view text, const std::string& folder, OwnSpelling own) {
  Pattern pattern;
  pattern.base.reserve(folder.size() + text.size() + 1);
  pattern.base = text.starts_with('/') ? std::string_view("/") : folder;
  for (std::string_view name = take_name(text); !name.empty(); name = take_name(text)) {
    if (name == ".") continue;
    const bool is_plain = std::none_of(name.begin(), name.end(), is_special);
    if (pattern.tail.empty() && is_plain) {
      if (!pattern.base.ends_with('/')) pattern.base += '/';
      pattern.base += name;
      continue;
    }
    Glob glob(name, own);
    if (pattern.tail.empty() && glob.is_literal()) {
      pattern.base = join_path(pattern.base, glob.spelling());
    } else if (glob.spelling() == "..") {
      throw Error("'..' cannot follow a wildcard", "name the folder before the wildcard");
    } else if (!glob.is_any_depth() || pattern.tail.empty() ||
               !pattern.tail.back().is_any_depth()) {
      pattern.tail.push_back(std::move(glob));
    }
  }
  if (!pattern.tail.empty() && pattern.tail.back().is_any_depth()) pattern.tail.pop_back();
  return pattern;
}

}  // namespace sbx

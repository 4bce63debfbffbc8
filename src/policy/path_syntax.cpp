#include "policy/path_syntax.h"

#include <algorithm>

#include "base/text.h"
#include "paths/pattern.h"

namespace sbx {
namespace {

class Expander {
 public:
  Expander(std::string_view text, const VariableValues& variables)
      : rest_(text), variables_(variables) {}

  /// Expands to the end, or in a fallback (`depth` > 0) to its closing brace.
  Expansion expand(int depth) {
    Expansion result;
    if (rest_.starts_with('~')) {
      rest_.remove_prefix(1);
      if (!rest_.empty() && rest_[0] != '/' && (depth == 0 || rest_[0] != '}')) {
        throw Error("~ stands only for your own home, and only before a /",
                    "write the whole path, or \\~ for a name that starts with ~");
      }
      substitute("~", std::nullopt, result);
    }
    while (!rest_.empty() && (depth == 0 || rest_[0] != '}')) {
      if (rest_[0] == '$') {
        expand_variable(depth, result);
        continue;
      }
      const size_t plain_size = rest_.find_first_of("$\\}", 1);
      const std::string_view piece = rest_.substr(0, rest_[0] == '\\' ? 2 : plain_size);
      result.pattern += depth == 0 ? piece : escape_pattern(unescape_pattern(piece));
      rest_.remove_prefix(piece.size());
    }
    return result;
  }

 private:
  bool take(std::string_view prefix) {
    const bool found = rest_.starts_with(prefix);
    if (found) rest_.remove_prefix(prefix.size());
    return found;
  }

  void expand_variable(int depth, Expansion& result) {
    constexpr int kDeepestFallback = 8;
    const bool braced = take("${") || !take("$");
    const std::string name(
        rest_.substr(0, rest_.find_first_not_of(
                            "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789")));
    take(name);
    std::optional<Expansion> fallback;
    if (braced && depth < kDeepestFallback && take(":-")) fallback = expand(depth + 1);
    if (name.empty() || name[0] <= '9' || (braced && !take("}"))) {
      throw Error("a $ starts no variable",
                  "write $NAME, ${NAME} or ${NAME:-fallback}, or \\$ for a dollar sign");
    }
    substitute(name, fallback, result);
  }

  void substitute(const std::string& name, const std::optional<Expansion>& fallback,
                  Expansion& result) const {
    std::string text = variables_(name);
    // GOPATH is a list, and Go writes only to its first folder.
    if (name == "GOPATH") text.resize(std::min(text.find(':'), text.size()));
    Expansion value{.pattern = escape_pattern(text)};
    if (value.pattern.empty() && fallback) value = *fallback;
    if (value.pattern.empty() && value.unset.empty()) value.unset = name;
    result.pattern += value.pattern;
    if (result.unset.empty()) result.unset = value.unset;
  }

  std::string_view rest_;
  const VariableValues& variables_;
};

void check_characters(std::string_view text) {
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\\') continue;
    ++i;
    if (i == text.size() ||
        std::string_view("*?[]{},\\$~!^- ").find(text[i]) == std::string_view::npos) {
      throw Error("a backslash in " + quote(text) + " escapes nothing",
                  "separate folders with /, and write \\\\ for a backslash in a name");
    }
  }
  if (text.starts_with(' ') || (text.ends_with(' ') && !text.ends_with("\\ "))) {
    throw Error("the path " + quote(text) + " starts or ends with a space",
                "remove it, or put a \\ before it if the name has one");
  }
}

/// `text` with the commas and braces in its variables' fallbacks escaped, where they are only text.
std::string with_plain_fallbacks(std::string_view text) {
  std::string result;
  int depth = 0;
  while (!text.empty()) {
    const bool opens = text.starts_with("${");
    const std::string_view piece = text.substr(0, opens || text[0] == '\\' ? 2 : 1);
    if (opens) ++depth;
    if (depth > 0 && piece == "}") --depth;
    if (depth > 0 && (piece == "," || piece == "{")) result += '\\';
    result += piece;
    text.remove_prefix(piece.size());
  }
  return result;
}

}  // namespace

Expansion expand_variables(std::string_view text, const VariableValues& variables) {
  return Expander(text, variables).expand(0);
}

std::string only_variable_in(std::string_view text) {
  if (!text.starts_with('$')) return "";
  // Each variable expands to a line break, which no entry holds. If that is the whole result, the
  // text was one variable. Its fallback is expanded first, so the last name is its own.
  std::string last;
  const Expansion sample = expand_variables(text, [&](const std::string& name) {
    last = name;
    return "\n";
  });
  return sample.pattern == "\n" ? last : "";
}

bool is_any_depth(std::string_view text) {
  if (text.starts_with("**/")) return true;
  while (text.ends_with('/')) text.remove_suffix(1);
  return !text.empty() && text.find('/') == std::string_view::npos && text != "." && text != ".." &&
         text[0] != '~' && text[0] != '$';
}

std::vector<std::string> alternatives_of_other_depth(std::string_view text) {
  const bool whole = is_any_depth(text);
  const bool all_start_alike = text.starts_with("**/") || text.find_first_of("~$/") == 0;
  if (all_start_alike || text.find('{') == std::string_view::npos) return {};
  std::vector<std::string> alternatives = expand_braces(with_plain_fallbacks(text));
  std::erase_if(alternatives, [&](const std::string& one) { return is_any_depth(one) == whole; });
  return alternatives;
}

size_t check_path_syntax(std::string_view text) {
  constexpr size_t kLongestEntry = 16384;
  if (text.empty()) throw Error("the path is empty", R"(remove it, or write "." for the project)");
  if (text.size() > kLongestEntry) {
    throw Error("the path is longer than 16,384 bytes", "shorten it, or split its braces");
  }
  check_characters(text);
  size_t weight = 0;
  const Expansion sample = expand_variables(text, [](const std::string&) { return "x"; });
  for (const std::string& alternative : expand_braces(sample.pattern)) {
    if (alternative.empty()) throw Error("the braces expand to an empty path", "remove a comma");
    if (alternative.starts_with('~') && text.starts_with('{')) {
      throw Error("~ is not expanded inside braces", "write ~/{a,b}, or one entry for each path");
    }
    weight += 1 + alternative.size() / 32 + 4 * parse_pattern(alternative, "/").tail.size();
  }
  return weight;
}

bool names_one_path(std::string_view text) {
  const Expansion sample = expand_variables(text, [](const std::string&) { return "x"; });
  const std::vector<std::string> alternatives = expand_braces(sample.pattern);
  return alternatives.size() == 1 && parse_pattern(alternatives[0], "/").tail.empty();
}

std::string escape_variables(std::string_view text) {
  std::string escaped;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '$') escaped += '\\';
    if (text[i] == '\\' && i + 1 < text.size()) escaped += text[i++];
    escaped += text[i];
  }
  return escaped;
}

}  // namespace sbx

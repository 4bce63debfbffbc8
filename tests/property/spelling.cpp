#include "property/spelling.h"

#include <fnmatch.h>

#include <span>

#include "property/scenario.h"

namespace {

using Names = std::span<const std::string>;

size_t find_unescaped(const std::string& text, const std::string& characters, size_t from = 0) {
  for (size_t at = from; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    if (characters.find(text[at]) != std::string::npos) return at;
  }
  return std::string::npos;
}

bool has_wildcard(const std::string& text) {
  return find_unescaped(text, "*?[{") != std::string::npos;
}

std::string unescaped(std::string text) {
  for (size_t at = 0; (at = text.find('\\', at)) != std::string::npos; ++at) text.erase(at, 1);
  return text;
}

bool names_match(Names pattern, Names path, bool or_as_spelled) {
  if (pattern.empty()) return path.empty();
  if (pattern[0] == "**") {
    return names_match(pattern.subspan(1), path, or_as_spelled) ||
           (!path.empty() && names_match(pattern, path.subspan(1), or_as_spelled));
  }
  return !path.empty() &&
         (fnmatch(pattern[0].c_str(), path[0].c_str(), 0) == 0 ||
          (or_as_spelled && unescaped(pattern[0]) == path[0])) &&
         names_match(pattern.subspan(1), path.subspan(1), or_as_spelled);
}

/// The generator nests no braces.
std::vector<std::string> without_braces(const std::string& text) {
  const size_t open = find_unescaped(text, "{");
  if (open == std::string::npos) return {text};
  const size_t close = find_unescaped(text, "}", open);
  std::vector<std::string> all;
  for (size_t from = open + 1; from <= close;) {
    const size_t to = find_unescaped(text, ",}", from);
    for (const std::string& tail : without_braces(text.substr(close + 1))) {
      all.push_back(text.substr(0, open) + text.substr(from, to - from) + tail);
    }
    from = to + 1;
  }
  return all;
}

/// Removes what `text` starts at from it, and returns that folder.
std::string take_anchor(std::string& text, const Anchors& anchors) {
  const std::map<std::string, std::string> known{{"~", kHome},
                                                 {"$DATA", kData},
                                                 {"${HOME}", kHome},
                                                 {"${project}", anchors.project},
                                                 {"${repo}", anchors.repo},
                                                 {"${policy_dir}", anchors.policy_dir},
                                                 {kRoot, kRoot}};
  for (const auto& [word, folder] : known) {
    if (!within(text, word)) continue;
    text.erase(0, word.size());
    return folder;
  }
  return anchors.start;
}

Pattern split_at_wildcard(const std::string& anchor, const std::string& text) {
  Pattern pattern{anchor, {}};
  for (const std::string& name : names_in(text)) {
    if (pattern.rest.empty() && !has_wildcard(name)) {
      pattern.base += "/" + unescaped(name);
    } else {
      pattern.rest.push_back(name);
    }
  }
  return pattern;
}

}  // namespace

bool Pattern::matches(const std::string& path) const {
  return within(path, base) && names_match(rest, names_in(path.substr(base.size())), or_as_spelled);
}

bool Pattern::covers(const std::string& path) const {
  return !path.empty() && (matches(path) || covers(parent_of(path)));
}

Spelling::Spelling(std::string text, const std::string& key, const Anchors& anchors) {
  const bool restriction = is_restriction(key);
  exception = restriction && text.starts_with('!');
  if (exception) text.erase(0, 1);
  if (text.ends_with('/')) text.pop_back();
  const bool one_name = text.find('/') == std::string::npos && text != "." && text != ".." &&
                        text != "~" && !text.starts_with('$');
  any_depth = restriction && (one_name || text.starts_with("**/"));
  if (text.ends_with("/**")) text.resize(text.size() - 3);

  const std::string anchor = any_depth ? anchors.outermost : take_anchor(text, anchors);
  if (any_depth && text.starts_with("**/")) text.erase(0, 3);
  plain = !has_wildcard(text);
  std::vector<std::string> readings = without_braces(text);
  const bool or_as_spelled = restriction || key == "hide";
  if (or_as_spelled && !plain) readings.push_back(escaped(unescaped(text)));
  for (const std::string& reading : readings) {
    patterns.push_back(split_at_wildcard(anchor, any_depth ? "**/" + reading : reading));
    patterns.back().or_as_spelled = or_as_spelled;
    if (any_depth && one_name && !has_wildcard(reading)) plain_names.push_back(unescaped(reading));
  }
}

std::string escaped(const std::string& name) {
  std::string text;
  for (const char character : name) {
    if (std::string_view("*?[]{},\\$!").find(character) != std::string::npos) text += '\\';
    text += character;
  }
  return text;
}

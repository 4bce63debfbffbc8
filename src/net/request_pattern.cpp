#include "net/request_pattern.h"

#include <algorithm>
#include <cctype>
#include <span>

#include "base/error.h"
#include "base/text.h"
#include "net/credential.h"

namespace sbx {
namespace {

using PathNames = std::vector<std::string>;

/// Decodes the escapes that mean the same either way, and gives the others one spelling. Nothing if
/// a % starts no escape.
std::optional<std::string> with_plain_escapes(std::string_view path) {
  std::string plain;
  for (size_t i = 0; i < path.size(); ++i) {
    if (path[i] != '%') {
      plain += path[i];
      continue;
    }
    const std::string byte = percent_decode(path.substr(i, 3));
    if (path.size() < i + 3 || byte.size() != 1) return std::nullopt;
    plain += byte.find_first_of("-._~") == 0 ? byte : percent_encode(byte);
    i += 2;
  }
  return plain;
}

/// As the laxest server reads a path: it decodes more than once, and takes a backslash for a slash.
PathNames decoded_names(std::string_view path) {
  constexpr int kMostDecodings = 4;
  std::string decoded(path);
  for (int i = 0; i < kMostDecodings; ++i) decoded = percent_decode(decoded);
  return split(decoded, "/\\");
}

/// Some servers end a name at a semicolon, or ignore the spaces around it.
bool may_leave_its_folder(const std::string& name) {
  const std::string start = name.substr(0, name.find_first_of(";?#"));
  const bool is_dots = start.find_first_not_of(". ") == std::string::npos;
  return is_dots || printable(name) != name;
}

/// `is_wildcard` says which items of the pattern stand for any run of items.
template <typename Items>
bool matches_in_order(const Items& pattern, const Items& items, auto is_wildcard, auto fits) {
  std::optional<std::pair<size_t, size_t>> retry;  // Where the last wildcard takes one item more.
  size_t at = 0;
  for (size_t next = 0; next < items.size();) {
    if (at < pattern.size() && is_wildcard(pattern[at])) {
      retry.emplace(++at, next);
    } else if (at < pattern.size() && fits(pattern[at], items[next])) {
      ++at;
      ++next;
    } else if (retry) {
      at = retry->first;
      next = ++retry->second;
    } else {
      return false;
    }
  }
  return std::ranges::all_of(std::span(pattern).subspan(at), is_wildcard);
}

bool names_match(const PathNames& pattern, const PathNames& names) {
  const auto name_matches = [](const std::string& wanted, const std::string& name) {
    return matches_in_order(
        wanted, name, [](char letter) { return letter == '*'; }, std::equal_to());
  };
  return matches_in_order(
      pattern, names, [](const std::string& name) { return name == "**"; }, name_matches);
}

}  // namespace

std::optional<std::string> normalise_url_path(std::string_view path) {
  const std::optional<std::string> plain = with_plain_escapes(path);
  if (!plain || !path.starts_with('/') || path.find('#') != std::string_view::npos) {
    return std::nullopt;
  }
  PathNames names;
  for (const std::string& name : split(*plain, "/")) {
    if (name == ".." && !names.empty()) names.pop_back();
    if (name != ".." && name != ".") names.push_back(name);
  }
  const std::string normal = "/" + join(names, "/");
  if (std::ranges::any_of(decoded_names(normal), may_leave_its_folder)) return std::nullopt;
  return path.ends_with('/') && !names.empty() ? normal + "/" : normal;
}

bool RequestPattern::covers(std::string_view asked_method, std::string_view normalised_path) const {
  return (method == "*" || method == asked_method) &&
         names_match(split(path, "/"), split(normalised_path, "/")) &&
         names_match(decoded_names(path), decoded_names(normalised_path));
}

RequestPattern parse_request_pattern(std::string_view text) {
  const std::vector<std::string> words = split(text, " ");
  const auto is_capital = [](unsigned char letter) { return std::isupper(letter) != 0; };
  const std::optional<std::string> path =
      words.size() == 2 ? normalise_url_path(words[1]) : std::nullopt;
  if (!path || (words[0] != "*" && !std::ranges::all_of(words[0], is_capital))) {
    throw Error(quote(text) + " is not a method and a path",
                R"(write the method in capitals or as *, and no host: "GET /repos/me/app/**")");
  }
  if (path->find_first_of("?{") != std::string::npos) {
    throw Error(quote(text) + " has a query or braces, which are not matched",
                "write the path alone, and one entry for each");
  }
  return {.text = std::string(text), .method = words[0], .path = *path};
}

}  // namespace sbx

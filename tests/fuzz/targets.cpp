#include "fuzz/targets.h"

#include <fnmatch.h>

#include <algorithm>
#include <stdexcept>

#include "base/text.h"
#include "macos/sbpl.h"
#include "paths/path.h"
#include "paths/pattern_set.h"
#include "policy/load.h"
#include "policy/path_syntax.h"
#include "policy/policy_file.h"

using namespace sbx;

namespace {

void require(bool condition, const char* property) {
  if (!condition) throw std::logic_error(property);
}

std::pair<std::string, std::string> two_lines(std::string_view input) {
  const size_t end = std::min(input.find('\n'), input.size());
  return {std::string(input.substr(0, end)),
          std::string(input.substr(std::min(end + 1, input.size())))};
}

/// SBPL without the insides of its strings, which go to `strings`.
std::string skeleton_of(std::string_view text, std::vector<std::string>& strings) {
  std::string skeleton;
  for (size_t i = 0; i < text.size(); ++i) {
    skeleton += text[i];
    if (text[i] != '"') continue;
    strings.emplace_back();
    for (++i; text.at(i) != '"'; ++i) strings.back() += text.at(text[i] == '\\' ? ++i : i);
  }
  return skeleton;
}

}  // namespace

void fuzz_policy(std::string_view input) {
  Diagnostics found;
  found.attempt({}, [&] {
    Budget budget;
    PolicyFile file = read_policy_file(parse_document("p.toml", std::string(input)),
                                       Origin::Kind::kFile, budget, found);
    Policy policy;
    merge_layer(policy, std::move(file.common), {.origin = 0, .number = 0}, found);
    for (auto& [system, layer] : file.only_on)
      merge_layer(policy, std::move(layer), {.origin = 0, .number = 1}, found);
    check_merged(policy, found);
  });
  for (const Error& error : found.errors) {
    require(error.position.source != nullptr, "every error has a place");
    for (const std::string& line : split(render(error, "error"), "\n")) {
      require(printable(line) == line, "a message holds no control character");
    }
  }
}

void fuzz_pattern(std::string_view input) {
  const auto [entry, path] = two_lines(input);
  if (input.find('\0') != std::string_view::npos) return;
  const std::string name = path.substr(0, path.find('/'));
  require(Glob(escape_pattern(name)).matches(name), "escaped text matches itself");
  require(expand_braces(escape_pattern(path)).size() == 1, "escaped text has no alternatives");
  try {
    check_path_syntax(entry);
  } catch (const Error&) {
    return;
  }
  PatternSet set;
  const std::string text = expand_variables(entry, [](auto&) { return "x"; }).pattern;
  for (const std::string& alternative : expand_braces(text)) {
    const Pattern pattern = parse_pattern(alternative, "/");
    set.add(pattern, 0);
    // Brackets and characters of several bytes are where fnmatch has rules of its own.
    const bool comparable =
        pattern.tail.size() == 1 && pattern.base == "/" && !name.empty() &&
        alternative.find_first_of("/[") == std::string::npos &&
        std::all_of(input.begin(), input.end(), [](char byte) { return (byte & 0x80) == 0; });
    if (!comparable) continue;
    const bool matches = fnmatch(alternative.c_str(), name.c_str(), 0) == 0;
    require(pattern.tail[0].matches(name) == matches, "a glob agrees with fnmatch");
    require(!matches || set.reacts_to(set.at("/"), name), "the scan's filter misses no match");
  }
  require(set.at("/" + path).depth == static_cast<int>(split(path, "/").size()),
          "each name is one step");
}

void fuzz_profile(std::string_view input) {
  const auto [name, entry] = two_lines(input);
  const std::string folder = "/p/" + name;
  try {
    const Pattern pattern = parse_pattern("./" + entry, folder, OwnSpelling::kCovered);
    for (const auto bias : {seatbelt::Bias::kMatchMore, seatbelt::Bias::kMatchLess}) {
      const std::vector<std::string> filters = seatbelt::pattern_filters({pattern}, bias);
      require(filters.size() == 1 && printable(filters[0]) == filters[0], "a pattern is one line");
      std::vector<std::string> strings;
      require(skeleton_of(filters[0], strings) ==
                  (pattern.tail.empty() ? "(subpath \")" : "(require-all (subpath \") (regex \"))"),
              "no name becomes syntax");
      require(strings[0] == pattern.base, "a folder's name survives as it is");
    }
  } catch (const Error&) {
    return;  // A refusal is safe.
  }
}

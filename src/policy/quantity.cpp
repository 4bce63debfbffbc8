#include "policy/quantity.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <map>
#include <string>

#include "base/error.h"
#include "base/text.h"

namespace sbx {
namespace {

using Units = std::map<std::string, double>;

std::string take_while(std::string_view& rest, std::string_view allowed) {
  const std::string_view taken = rest.substr(0, rest.find_first_not_of(allowed));
  rest = trim(rest.substr(taken.size()));
  return std::string(taken);
}

/// The sum of one or more terms, each a number and a unit. Only a lone number may lack the unit.
std::uint64_t parse_terms(std::string_view text, const Units& units, double most,
                          const std::string& what, const std::string& fix) {
  const std::string lower = lowercase(trim(text));
  std::string_view rest = lower;
  double total = 0;
  do {
    const std::string number = take_while(rest, "0123456789.");
    const auto unit = units.find(take_while(rest, "abcdefghijklmnopqrstuvwxyz"));
    char* end = nullptr;
    const double value = std::strtod(number.c_str(), &end);
    if (number.empty() || *end != '\0' || unit == units.end() ||
        (unit->first.empty() && number != lower)) {
      throw Error(quote(text) + " is not " + what, fix);
    }
    total += value * unit->second;
  } while (!rest.empty());
  if (total < 1 || total > most) {
    throw Error(quote(text) + (total < 1 ? " is too small" : " is too large"),
                "for no limit, leave it out");
  }
  return static_cast<std::uint64_t>(std::llround(total));
}

}  // namespace

std::uint64_t parse_size(std::string_view text) {
  Units units{{"", 1}, {"b", 1}, {"bytes", 1}};
  double power = 0;
  for (const std::string prefix : {"k", "m", "g", "t"}) {
    units[prefix] = units[prefix + "i"] = units[prefix + "ib"] = std::pow(1024, ++power);
    units[prefix + "b"] = std::pow(1000, power);
  }
  return parse_terms(text, units, 0x1p62, "a size", R"(write bytes, or a size such as "4GiB")");
}

std::uint64_t parse_duration(std::string_view text) {
  Units units{{"", 1e3}, {"ms", 1}};
  const Units spellings{{"s sec secs second seconds", 1e3},
                        {"m min mins minute minutes", 60e3},
                        {"h hr hrs hour hours", 3600e3},
                        {"d day days", 86400e3}};
  for (const auto& [names, factor] : spellings) {
    for (const std::string& name : split(names, " ")) units[name] = factor;
  }
  constexpr double kThreeYears = 1e11;  // The most that every system's timer takes.
  return parse_terms(text, units, kThreeYears, "a duration",
                     R"(write seconds, or a time such as "10m" or "1.5h")");
}

std::uint64_t parse_cores(std::string_view text) {
  constexpr double kMostCores = 100'000;
  const std::string digits(text);
  char* end = nullptr;
  const double cores = std::strtod(digits.c_str(), &end);
  if (digits.empty() || *end != '\0' ||
      digits.find_first_not_of("0123456789.") != std::string::npos || cores < 0.01 ||
      cores > kMostCores) {
    throw Error(quote(text) + " is not a number of cores", "write a number such as 2 or 0.5");
  }
  return static_cast<std::uint64_t>(std::llround(cores * 100));
}

std::uint64_t parse_count(std::string_view text, std::uint64_t least, std::uint64_t most) {
  std::uint64_t value = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (failure != std::errc() || end != text.data() + text.size() || value < least || value > most) {
    throw Error(quote(text) + " is not a whole number in range",
                "write one from " + std::to_string(least) + " to " + std::to_string(most));
  }
  return value;
}

}  // namespace sbx

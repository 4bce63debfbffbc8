#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "paths/pattern.h"

namespace sbx::seatbelt {

// SBPL is the language of Seatbelt's profiles.

struct SbplToken {
  enum class Kind { kOpen, kClose, kString, kWord, kUnfinishedString };

  Kind kind;
  std::string_view text;  ///< A string's has its quotes.
};

/// Splits SBPL into tokens, without its white space and its ; comments.
std::vector<SbplToken> tokens_of(std::string_view text);

// Filters, from paths and patterns. A path enters a profile only through sbpl_string, and a
// pattern's folder never enters a regex, so no name can become syntax or a wildcard.

/// Throws for what Seatbelt is not known to take: control characters, invalid UTF-8, great length.
std::string sbpl_string(std::string_view text);

/// Such as (subpath "/a"), once for each of the kernel's names.
std::vector<std::string> path_filters(std::string_view kind, const std::string& path);

/// Where the behaviour of Seatbelt's regexes is not known (case, and characters of several bytes),
/// a rule errs on the side of less access: a deny matches more, and an allow matches less.
enum class Bias { kMatchMore, kMatchLess };

enum class Extent { kMatchAndBelow, kOnlyBelow };

/// Filters of which any one means that one of the patterns covers a path.
std::vector<std::string> pattern_filters(const std::vector<Pattern>& patterns, Bias bias,
                                         Extent extent = Extent::kMatchAndBelow);

}  // namespace sbx::seatbelt

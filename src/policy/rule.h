#pragma once

#include <string>

#include "base/error.h"

namespace sbx {

/// What a person wrote, and where: the answer to "why?".
struct Rule {
  Position position;
  std::string key;    ///< Such as "filesystem.deny".
  std::string entry;  ///< As written, such as "!*.pem".
};

/// Such as `filesystem.deny "*.pem" (p.toml:3)`.
std::string describe(const Rule& rule);

/// A checked value and the rule that gave it.
template <typename Value>
struct Setting {
  Value value;
  Rule rule;
};

}  // namespace sbx

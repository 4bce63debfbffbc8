#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace sbpl {

/// The profile would not compile, or it depends on something that is not known to work.
struct Rejected : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// An S-expression.
struct Form {
  enum class Type { kSymbol, kString, kList };
  Type type = Type::kList;
  /// A symbol or number as written, or a string without its escapes.
  std::string text;
  std::vector<Form> items;

  /// The symbol that a list starts with.
  [[nodiscard]] const std::string& head() const;
};

/// Longer strings fail at about 1,025 bytes, and it is not known whether escapes count.
constexpr size_t kLongestString = 1023;

std::vector<Form> read(const std::string& text);

}  // namespace sbpl

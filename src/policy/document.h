#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/error.h"

namespace sbx {

inline constexpr size_t kLargestPolicy = 1 << 20;

/// A TOML value with its place in the source. It keeps the TOML library out of every other file.
struct Value {
  enum class Type { kString, kInteger, kFloat, kBoolean, kDate, kArray, kTable };

  Type type = Type::kTable;
  std::string text;          ///< A string's value, or the spelling of a number or a boolean.
  std::vector<Value> items;  ///< An array's items, or a table's members in the order written.
  Position position;
  std::string key;  ///< For a table's member.
  Position key_position;
};

Position position_at(const std::shared_ptr<const Source>& source, size_t offset);

/// Refuses what is not UTF-8 text, and says what it is instead.
void check_encoding(const std::shared_ptr<const Source>& source);

/// The file's top table. Names the usual mishaps of editors, and bounds size and depth.
Value parse_document(std::string name, std::string text);

}  // namespace sbx

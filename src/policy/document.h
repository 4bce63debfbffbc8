#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/error.h"

namespace sbx {

inline constexpr size_t kLargestPolicy = 1 << 20;

/// A TOML value with its position in the source. Only document.cpp includes the TOML library.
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

/// The file's top table. Throws for a file that is too large, too deep or not TOML, and names the
/// usual causes, such as UTF-16 or curly quotes.
Value parse_document(std::string name, std::string text);

/// The same without the search for those causes, for a built-in policy.
Value parse_own_document(std::string name, std::string text);

// Documents that sbx makes itself, from flags or from another tool's settings.

/// The member `key` of `table`, which is added with `type` if it is not there. The reference
/// holds until the table gains another member.
Value& member_of(Value& table, const std::string& key, Value::Type type);

/// Appends a string to the list `key` of `table`, unless it is the list's last item already.
void append_string(Value& table, const std::string& key, const std::string& text);

void set_string(Value& table, const std::string& key, const std::string& text);
void set_true(Value& table, const std::string& key);

/// `document` as the text of a file. A table with nothing in it is left out.
std::string to_toml(const Value& document);

}  // namespace sbx

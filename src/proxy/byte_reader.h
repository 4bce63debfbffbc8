#pragma once

#include <cstddef>
#include <string_view>

namespace sbx {

/// Reads a binary message's fields in order. Past the end it yields empty fields and zeros, and
/// remembers that it ran short, so a parser needs one check and never an index.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view bytes(size_t count) {
    const bool fits = count <= rest_.size();
    const std::string_view field = rest_.substr(0, fits ? count : 0);
    rest_.remove_prefix(fits ? count : rest_.size());
    ran_short_ = ran_short_ || !fits;
    return field;
  }

  /// Big-endian, `width` bytes wide.
  size_t number(size_t width) {
    size_t value = 0;
    for (const char byte : bytes(width)) value = value << 8 | static_cast<unsigned char>(byte);
    return value;
  }

  /// A field that starts with its own length, `width` bytes wide.
  std::string_view counted(size_t width) { return bytes(number(width)); }

  [[nodiscard]] bool ran_short() const { return ran_short_; }
  [[nodiscard]] size_t left() const { return rest_.size(); }

 private:
  std::string_view rest_;
  bool ran_short_ = false;
};

}  // namespace sbx

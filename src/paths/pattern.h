#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sbx {

/// Whether "[id]" also matches a file that is called "[id]". It does in a restriction.
enum class OwnSpelling { kNotCovered, kCovered };

/// A pattern for one name: text, *, ?, [a-z] and \ escapes. Matching takes at most the product of
/// the two lengths.
class Glob {
 public:
  struct Token {
    enum class Kind { kText, kAnyRun, kClass };

    Kind kind;
    std::string text;
    std::vector<std::pair<char32_t, char32_t>> ranges;
    bool negated = false;  ///< "?" is a negated class with no ranges.
  };

  explicit Glob(std::string_view source, OwnSpelling own = OwnSpelling::kNotCovered);

  [[nodiscard]] bool matches(std::string_view name) const;

  [[nodiscard]] bool is_literal() const;
  /// "**", which stands for any number of folders.
  [[nodiscard]] bool is_any_depth() const { return source_ == "**"; }
  [[nodiscard]] bool covers_spelling() const { return covers_spelling_; }
  [[nodiscard]] const std::string& source() const { return source_; }
  /// The source without its escapes.
  [[nodiscard]] const std::string& spelling() const { return spelling_; }
  [[nodiscard]] const std::vector<Token>& tokens() const { return tokens_; }

  bool operator==(const Glob& other) const {
    return source_ == other.source_ && covers_spelling_ == other.covers_spelling_;
  }

 private:
  std::string source_;
  std::string spelling_;
  std::vector<Token> tokens_;
  bool covers_spelling_ = false;
};

/// Pattern text that matches exactly `text`.
std::string escape_pattern(std::string_view text);
std::string unescape_pattern(std::string_view text);

/// The alternatives of "a{b,c}". Braces with no comma between them are text.
std::vector<std::string> expand_braces(std::string_view text);

/// A folder, and the names below it from the first wildcard on. With no tail it is one path.
struct Pattern {
  std::string base;
  std::vector<Glob> tail;
};

/// `text` has no braces left, and starts at `folder` if it is relative. The base is absolute but
/// not resolved. A final "/" or "/**" is dropped, since a rule covers all below its path.
Pattern parse_pattern(std::string_view text, const std::string& folder,
                      OwnSpelling own = OwnSpelling::kNotCovered);

}  // namespace sbx

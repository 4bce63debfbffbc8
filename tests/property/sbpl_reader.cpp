#include "property/sbpl_reader.h"

#include <algorithm>

namespace sbpl {
namespace {

class Reader {
 public:
  explicit Reader(const std::string& text) : text_(text) {}

  std::vector<Form> forms_until(char end) {
    std::vector<Form> forms;
    for (skip_blanks(); peek() != end; skip_blanks()) forms.push_back(form());
    ++at_;
    return forms;
  }

 private:
  [[nodiscard]] char peek() const { return at_ < text_.size() ? text_[at_] : '\0'; }

  void skip_blanks() {
    for (bool comment = false; peek() != '\0'; ++at_) {
      // A reader might end a comment at a carriage return, so none is taken to hide anything.
      comment = peek() == ';' || (comment && peek() != '\n' && peek() != '\r');
      if (!comment && peek() != ' ' && peek() != '\n' && peek() != '\t') return;
    }
  }

  Form form() {
    if (peek() == '(') {
      ++at_;
      return {Form::Type::kList, "", forms_until(')')};
    }
    if (peek() == '"') return string(false);
    if (text_.compare(at_, 2, "#\"") == 0) {
      ++at_;
      return string(true);
    }
    const size_t start = at_;
    at_ = std::min(text_.size(),
                   text_.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                           "0123456789-_*?#'",
                                           at_));
    if (at_ == start) throw Rejected("unexpected text or end at byte " + std::to_string(at_));
    return {Form::Type::kSymbol, text_.substr(start, at_ - start), {}};
  }

  /// A raw string keeps its backslashes, and its first quote ends it.
  Form string(bool raw) {
    std::string value;
    const size_t start = ++at_;
    for (; peek() != '"'; ++at_) {
      if (static_cast<unsigned char>(peek()) < ' ' || peek() == '\x7f') {
        throw Rejected("a string has a control character, or no end: " + value);
      }
      if (!raw && peek() == '\\') {
        ++at_;
        if (peek() != '\\' && peek() != '"') throw Rejected("unknown escape after: " + value);
      }
      value += peek();
    }
    if (at_++ - start > kLongestString) throw Rejected("a string is too long: " + value);
    return {Form::Type::kString, value, {}};
  }

  const std::string& text_;
  size_t at_ = 0;
};

}  // namespace

const std::string& Form::head() const {
  if (items.empty() || items[0].type != Type::kSymbol) throw Rejected("expected (name …): " + text);
  return items[0].text;
}

std::vector<Form> read(const std::string& text) {
  if (text.find('\0') != std::string::npos) throw Rejected("the profile holds a NUL");
  return Reader(text).forms_until('\0');
}

}  // namespace sbpl

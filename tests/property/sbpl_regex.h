#pragma once

#include <regex.h>

#include <memory>
#include <string>

namespace sbpl {

/// An unanchored regex in the syntax that Seatbelt is known to take: ^ $ . * + ? |, groups, bracket
/// classes, and a backslash before a metacharacter. Throws Rejected for anything else.
class Regex {
 public:
  explicit Regex(const std::string& text);
  [[nodiscard]] bool matches(const std::string& text) const;

 private:
  std::shared_ptr<regex_t> compiled_;
};

}  // namespace sbpl

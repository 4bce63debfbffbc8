#pragma once

#include <boost/json/fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "plan/plan.h"

namespace sbx {

/// To stdout. Throws if it cannot be written.
void print(std::string_view text);

/// To stderr.
void report(const std::vector<Error>& problems, const std::string& label);

/// Colour, where `fd` is a terminal and NO_COLOR is not set. Every method makes its text printable.
class Style {
 public:
  explicit Style(int fd);

  [[nodiscard]] std::string bold(std::string_view text) const { return paint("1", text); }
  [[nodiscard]] std::string dim(std::string_view text) const { return paint("2", text); }
  [[nodiscard]] std::string red(std::string_view text) const { return paint("31", text); }
  [[nodiscard]] std::string green(std::string_view text) const { return paint("32", text); }
  [[nodiscard]] std::string yellow(std::string_view text) const { return paint("33", text); }

 private:
  [[nodiscard]] std::string paint(const char* code, std::string_view text) const;

  bool colour_;
};

/// `text` and enough spaces to fill `width` columns, but at least one.
std::string padded(std::string text, size_t width);

/// `path` as short as a policy could write it: "./src", "~/.cache", or as it is.
std::string short_path(const Plan& plan, const std::string& path);

/// The same as a TOML string, with its wildcards escaped.
std::string path_entry(const Plan& plan, const std::string& path);

/// "KEY = [ENTRIES]" as TOML lines, or "" if there are no entries.
std::string key_line(const std::string& key, const std::vector<std::string>& entries);

/// {"file", "line", "key", "entry"}, or null.
boost::json::value rule_json(const Rule* rule);

/// An array of {"file", "line", "column", "message", "fix"}.
boost::json::value problems_json(const std::vector<Error>& problems);

/// `problems` as a person wants to read them: one cause is told once, with a count of its other
/// positions, and a long list ends with how many are left.
std::vector<Error> condensed(const std::vector<Error>& problems);

}  // namespace sbx

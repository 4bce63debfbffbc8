#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "policy/document.h"
#include "policy/policy.h"

namespace sbx {

/// Counts the entries in all of a policy's files, and the memory that their patterns will take, so
/// that both can be limited.
struct Budget {
  size_t entries = 0;
  size_t pattern_weight = 0;
};

/// One key's value, and the ways to read it. Each throws if the value is of another type.
struct Field {
  const Value& value;
  std::string key;  ///< Such as "filesystem.deny".
  Origin::Kind origin;
  Diagnostics& diagnostics;
  Budget& budget;

  [[nodiscard]] Rule rule() const;
  [[nodiscard]] std::string string() const;
  [[nodiscard]] bool boolean() const;
  /// The spelling of a number, or a string that may hold one with a unit.
  [[nodiscard]] std::string quantity() const;
  /// The index of the value in `names`, whatever its case.
  [[nodiscard]] size_t index_in(const std::vector<std::string>& names) const;
  /// A list of patterns for names, with its braces expanded.
  [[nodiscard]] std::vector<std::string> name_patterns() const;
  /// A path, or a table of `path` and any of the `options`.
  [[nodiscard]] PathEntry path(const std::vector<std::string>& options = {}) const;
  /// The same, but the table's `path` may be a list. Each of those paths gets the options.
  [[nodiscard]] std::vector<PathEntry> paths(const std::vector<std::string>& options) const;

  template <typename Read>
  [[nodiscard]] Setting<Read> setting(Read read) const {
    return {.value = std::move(read), .rule = rule()};
  }

  /// The meaning of the one of `choices` that the value names.
  template <typename Meaning>
  [[nodiscard]] Setting<Meaning> choice(
      const std::vector<std::pair<std::string, Meaning>>& choices) const {
    std::vector<std::string> names;
    names.reserve(choices.size());
    for (const auto& [name, meaning] : choices) names.push_back(name);
    return setting(choices[index_in(names)].second);
  }

  /// The field for an item or a member of this value.
  [[nodiscard]] Field member(const Value& item) const {
    return {
        .value = item, .key = key, .origin = origin, .diagnostics = diagnostics, .budget = budget};
  }

  /// Calls `read` for each entry of a list; one value counts as a list of one. An entry's error is
  /// recorded, and does not stop the rest.
  template <typename Read>
  void each(Read read) const {
    if (value.type != Value::Type::kArray) return count_and(value, read);
    for (const Value& item : value.items) count_and(item, read);
  }

  template <typename Read>
  void count_and(const Value& item, Read read) const {
    diagnostics.attempt(item.position, [&] {
      if (admit_entry()) read(member(item));
    });
  }

  /// Counts one entry. Throws for the first that is over the limit, and is false for the later
  /// ones.
  [[nodiscard]] bool admit_entry() const;
};

/// `text` is joined to a folder's path, and must not lead out of that folder.
std::string checked_subpath(const std::string& text);

void check_variable_name(const std::string& name);

/// The error for a key that is not among `known`, with the nearest spelling.
Error unknown_key(const Value& member, const std::vector<std::string>& known);

}  // namespace sbx

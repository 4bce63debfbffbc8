#pragma once

#include <string>
#include <vector>

/// One reading of an entry: a path without wildcards, then names that may have them.
struct Pattern {
  std::string base;
  std::vector<std::string> rest;
  /// Whether a name with wildcards also matches its own spelling.
  bool or_as_spelled = false;

  /// Whether it names `path` itself, and not only a folder above it.
  [[nodiscard]] bool matches(const std::string& path) const;
  [[nodiscard]] bool covers(const std::string& path) const;
};

/// What the ways of starting a path stand for.
struct Anchors {
  std::string start;
  std::string project;
  std::string repo;
  std::string policy_dir;
  /// Where any-depth entries match.
  std::string outermost;
};

/// The reference model's reading of "How a path is written".
struct Spelling {
  Spelling(std::string text, const std::string& key, const Anchors& anchors);

  bool exception = false;
  bool any_depth = false;
  /// No wildcards and no braces.
  bool plain = false;
  std::vector<Pattern> patterns;
  /// For an any-depth entry, the names without wildcards that it stands for.
  std::vector<std::string> plain_names;
};

inline bool is_restriction(const std::string& key) { return key.starts_with("deny"); }

/// A name as an entry that has no wildcards.
std::string escaped(const std::string& name);

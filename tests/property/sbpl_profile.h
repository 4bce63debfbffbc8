#pragma once

#include "property/sbpl_filter.h"

namespace sbpl {

struct Rule {
  bool allow = false;
  std::string operation;
  /// Any one has to match. With none, the rule is its operation's fallback.
  std::vector<Filter> filters;
};

/// A model of how Seatbelt decides, made from published profiles and reports, and not from runs on
/// a Mac. It matches paths by their bytes, as on a case-sensitive volume.
struct Profile {
  /// Throws Rejected.
  explicit Profile(const std::string& text);

  /// An operation's own rules come before its wildcard's. Among them, the last filtered rule that
  /// matches decides, else the last unfiltered one.
  [[nodiscard]] bool allows(const std::string& operation, const Subject& subject = {}) const;

  /// In the order written, one for each operation that a rule names.
  std::vector<Rule> rules;
};

/// A file as the kernel would name it, where /var, /tmp and /etc are links into /private.
Subject file(const std::string& path, const std::string& vnode_type);

}  // namespace sbpl

#include "linux/stage/rule_book.h"

namespace sbx::bwrap {
namespace {

RuleBook::Path as_data(const Pattern& pattern) {
  RuleBook::Path path{.base = pattern.base};
  for (const Glob& glob : pattern.tail) {
    path.tail.push_back({.source = glob.source(), .covers_own_text = glob.covers_spelling()});
  }
  return path;
}

Pattern as_pattern(const RuleBook::Path& path) {
  Pattern pattern{.base = path.base};
  for (const RuleBook::Name& name : path.tail) {
    pattern.tail.emplace_back(
        name.source, name.covers_own_text ? OwnSpelling::kCovered : OwnSpelling::kNotCovered);
  }
  return pattern;
}

}  // namespace

RuleBook write_rule_book(const Plan& plan) {
  RuleBook book;
  for (const Grant* grant : plan.access.grants()) {
    book.grants.push_back(
        {.path = grant->path, .access = grant->access, .is_baseline = !grant->rule});
  }
  for (const Restriction& restriction : plan.access.restrictions()) {
    // Every field is named, so that a new one fails the build here.
    const auto& [kind, rule, origin, any_depth, exception, allows_copy, scope, only_entry,
                 continues_entry, patterns] = restriction;
    RuleBook::RestrictionEntry entry{.kind = kind,
                                     .origin = origin,
                                     .any_depth = any_depth,
                                     .exception = exception,
                                     .scope = {scope.begin(), scope.end()},
                                     .only_entry = only_entry,
                                     .continues_entry = continues_entry};
    for (const Pattern& pattern : patterns) entry.patterns.push_back(as_data(pattern));
    book.restrictions.push_back(std::move(entry));
  }
  for (const Pattern& pattern : plan.hidden_patterns()) {
    book.hidden_patterns.push_back(as_data(pattern));
  }
  return book;
}

AccessRules access_rules_in(const RuleBook& book) {
  GrantRules granted;
  for (const RuleBook::GrantEntry& entry : book.grants) {
    Grant grant{.path = entry.path, .access = entry.access};
    if (!entry.is_baseline) grant.rule.emplace();
    granted.grant(std::move(grant));
  }
  RestrictionRules rules(std::move(granted));
  for (const RuleBook::RestrictionEntry& entry : book.restrictions) {
    const size_t id = rules.restrict({.kind = entry.kind,
                                      .origin = entry.origin,
                                      .any_depth = entry.any_depth,
                                      .exception = entry.exception,
                                      .scope = {entry.scope.begin(), entry.scope.end()},
                                      .only_entry = entry.only_entry,
                                      .continues_entry = entry.continues_entry});
    for (const RuleBook::Path& path : entry.patterns) rules.cover(id, as_pattern(path));
  }
  return rules;
}

PatternSet hidden_patterns_in(const RuleBook& book) {
  PatternSet patterns;
  for (const RuleBook::Path& path : book.hidden_patterns) patterns.add(as_pattern(path), 0);
  return patterns;
}

}  // namespace sbx::bwrap

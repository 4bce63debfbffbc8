#pragma once

#include <deque>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "paths/path.h"
#include "paths/pattern_set.h"
#include "policy/rule.h"

namespace sbx {

/// kPrivate is a folder that the sandbox has its own, unwritable copy of, such as /run.
enum class Access { kRead, kWrite, kHidden, kScratch, kOverlay, kPrivate };

struct Grant {
  RealPath path;
  Access access;
  std::optional<Rule> rule;  ///< None in the baseline.
  /// It is part of the private home, and yields to what the same programs need there.
  bool is_home = false;
  /// Of a scratch folder whose files last: the host's folder that has them.
  std::optional<RealPath> source;
};

struct Restriction {
  enum class Kind { kDenyWrite, kDeny };
  /// The origin of sbx's own restrictions, which no exception has in its scope.
  static constexpr int kOwnOrigin = -1;

  Kind kind;
  Rule rule;
  int origin = kOwnOrigin;
  bool any_depth = false;
  bool exception = false;
  bool has_ended = false;    ///< It only served to find files, which another entry now covers.
  bool allows_copy = false;  ///< Its entry has `keep_keys`.
  std::set<int> scope;       ///< Of an exception: the origins whose earlier entries it cancels.
  /// Of an exception that sbx made for files that meet a condition: the only entry that it cancels.
  std::optional<size_t> only_entry;
  /// Where such an exception opens a folder, a new restriction keeps the rest of it closed. This is
  /// the entry that the new one stands for.
  std::optional<size_t> continues_entry;
  std::vector<Pattern> patterns;
};

/// What one path may do, and why. It points into the AccessRules.
struct Verdict {
  const Grant* grant = nullptr;
  const Restriction* deny = nullptr;
  const Restriction* deny_write = nullptr;

  [[nodiscard]] bool read() const { return deny == nullptr && grant->access != Access::kHidden; }
  [[nodiscard]] bool write() const;
  /// As read and write, but false where the sandbox has files of its own in place of the host's.
  [[nodiscard]] bool reads_host() const;
  [[nodiscard]] bool writes_host() const { return write() && grant->access == Access::kWrite; }
  [[nodiscard]] bool is_hidden_home() const {
    return grant->is_home && grant->access == Access::kHidden;
  }
  /// The rule that decides. Null for the baseline.
  [[nodiscard]] const Rule* rule() const;
  /// For a message about a path that cannot be reached: the rule, or the sandbox's own folder.
  [[nodiscard]] std::string cause() const;
};

/// Whether a path with the verdict `own` shows or changes less of the host than its parent, whose
/// verdict is `around`. The sandbox's own folders, such as /tmp, do not count: no rule wants them.
bool takes_access_away(const Verdict& around, const Verdict& own);

/// The meaning of a policy's paths, as a pure function from a resolved path to a verdict. It is
/// built as GrantRules, and then as RestrictionRules.
class AccessRules {
 public:
  [[nodiscard]] Verdict verdict(const RealPath& path) const {
    return judge(patterns_.glance_at(path));
  }
  /// The verdict on the path at which `cursor` stands.
  [[nodiscard]] Verdict judge(const PatternSet::Cursor& cursor) const;

  /// The restrictions that match `path` itself, not only a folder above it, and are not cancelled.
  [[nodiscard]] std::vector<size_t> restrictions_on(const RealPath& path) const;

  /// As restrictions_on, with those that match a folder above `path`, and the depth of each.
  [[nodiscard]] std::vector<PatternSet::Match> restrictions_over(const RealPath& path) const;

  /// Whether a match of a wildcard below `folder` could change a verdict.
  [[nodiscard]] bool worth_scanning(const RealPath& folder, const PatternSet::Cursor& cursor) const;

  /// The first restriction of `kind` whose wildcard could match below `folder`, or null.
  [[nodiscard]] const Restriction* scanning_for(const RealPath& folder,
                                                Restriction::Kind kind) const;

  /// Adds each restriction that matches `path`, and each exception that cancels one there.
  void record_use(const RealPath& path, std::set<size_t>& used) const;

  /// Whether restriction `exception` is an exception, and may cancel restriction `entry`.
  [[nodiscard]] bool may_cancel(size_t exception, size_t entry) const;

  [[nodiscard]] const Grant* grant_on(const RealPath& path) const;
  /// Each folder before what lies in it.
  [[nodiscard]] std::vector<const Grant*> grants() const;
  [[nodiscard]] const std::deque<Restriction>& restrictions() const { return restrictions_; }
  [[nodiscard]] const PatternSet& patterns() const { return patterns_; }

 protected:
  /// Replaces any grant on the same path. "/" must have one before the first verdict.
  void grant(Grant grant);
  /// Restrictions must be added in the order written. Returns the new one's index.
  size_t restrict(Restriction restriction);
  /// Adds a pattern to a restriction.
  void cover(size_t restriction, Pattern pattern);
  /// From now on the restriction covers nothing.
  void end(size_t restriction);

 private:
  using Cursor = PatternSet::Cursor;
  using Matches = std::vector<PatternSet::Match>;

  /// The grant that decides a path, and how many names deep it lies.
  struct Decider {
    const Grant* grant = nullptr;
    int depth = 0;
  };

  [[nodiscard]] Decider deepest_grant(const Cursor& cursor) const;
  [[nodiscard]] const Restriction* last_in_force(const Cursor& cursor, Restriction::Kind kind,
                                                 int least_depth) const;
  [[nodiscard]] bool cancels(PatternSet::Match exception, PatternSet::Match entry) const;
  [[nodiscard]] Matches exceptions_at(const Cursor& cursor) const;
  [[nodiscard]] bool is_in_force(PatternSet::Match entry, const Matches& exceptions) const;

  PatternSet patterns_;  ///< An id below zero is ~index of a grant; others index restrictions.
  std::deque<Grant> grants_;
  PathMap<size_t> grant_index_;
  std::deque<Restriction> restrictions_;
  PathSet openings_;  ///< Where a grant or an anchored exception starts.
};

/// Rules that take grants, and no restriction yet.
class GrantRules : public AccessRules {
 public:
  using AccessRules::grant;
};

/// Rules that take restrictions, and no more grants. The scan skips what the grants do not show, so
/// a later grant could show a file that a restriction has missed.
class RestrictionRules : public AccessRules {
 public:
  explicit RestrictionRules(GrantRules&& granted) : AccessRules(std::move(granted)) {}

  using AccessRules::cover;
  using AccessRules::end;
  using AccessRules::restrict;
};

}  // namespace sbx

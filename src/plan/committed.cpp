// Exceptions with `committed` or `source_code`. A file whose bytes are in git's history is no
// secret from a command that can read that history, and git would trip on a mask there.

#include <algorithm>

#include "base/secrets.h"
#include "git/proof.h"
#include "plan/git.h"
#include "plan/restrictions.h"
#include "policy/path_syntax.h"

namespace sbx {
namespace {

/// How far below a restricted folder files are looked for.
constexpr int kDeepestSpared = 32;

/// What is to become of one restricted path, and of all that is in it.
struct Sparing {
  struct Item {
    RealPath path;
    FileKind kind = FileKind::kMissing;
  };

  std::vector<Item> spared;
  std::vector<Item> kept;
  const ConditionalException* cause = nullptr;
  /// A README or an empty file, which anyone can guess, is no reason to open a folder of secrets.
  bool is_worth_opening = false;
};

/// Applies the conditional exceptions of one list, deny or deny_write.
class Sparer {
 public:
  Sparer(RestrictionPhase& phase, Restriction::Kind kind)
      : phase_(phase), kind_(kind), reader_(git_reader_for(phase.anchors, phase.disk)) {}

  void run() {
    for (const Sparing::Item& item : restricted_paths()) {
      if (last_opened_ && is_within(item.path, *last_opened_)) continue;
      try {
        apply(judge(item));
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): with no proof, it stays restricted.
      }
    }
  }

 private:
  [[nodiscard]] const Restriction* restriction_in(const Verdict& verdict) const {
    return kind_ == Restriction::Kind::kDeny ? verdict.deny : verdict.deny_write;
  }

  [[nodiscard]] std::vector<Sparing::Item> restricted_paths() const {
    std::vector<Sparing::Item> items;
    for (const auto& [path, point] : phase_.paths.mount_points) {
      if (point.presence == MountPoint::Presence::kAbsent ||
          !repository_ceiling(phase_.anchors, phase_.grants.write_grants, path))
        continue;
      const Restriction* restriction = restriction_in(phase_.access.verdict(path));
      if (restriction == nullptr || restriction->rule.is_own()) continue;
      items.push_back({.path = path, .kind = point.kind});
    }
    return items;
  }

  const PatternSet& patterns() {
    if (patterns_) return *patterns_;
    patterns_.emplace();
    int id = 0;
    for (const ConditionalException& exception : phase_.conditional_exceptions) {
      const PathEntry& entry = *exception.entry;
      const std::vector<Pattern> all =
          is_any_depth(entry.text) ? expand_any_depth(phase_.anchors, phase_.policy, entry).patterns
                                   : exception.patterns;
      for (const Pattern& pattern : all) patterns_->add(pattern, id);
      ++id;
    }
    return *patterns_;
  }

  /// As AccessRules would judge an exception that had no condition, but for its depth.
  [[nodiscard]] bool would_cancel(PatternSet::Match match, PatternSet::Match entry) const {
    const ConditionalException& exception = phase_.conditional_exceptions[match.id];
    const int origin = phase_.access.restrictions()[entry.id].origin;
    return exception.kind == kind_ &&
           static_cast<size_t>(entry.id) < exception.earlier_restrictions &&
           phase_.origin_of(*exception.entry).scope.contains(origin);
  }

  /// Null if no repository has `path` in it.
  CommitProof* proof_for(const RealPath& path) {
    const GitRepository* repository =
        finder_.around(path, *repository_ceiling(phase_.anchors, phase_.grants.write_grants, path));
    if (repository == nullptr) return nullptr;
    const RealPath& work_tree = *repository->work_tree;
    return &proofs_.try_emplace(work_tree, reader_, *repository, readable_under(phase_.access))
                .first->second;
  }

  /// The exception that cancels `entry` for `file`, as the shallowest of the `matches` that do.
  std::optional<PatternSet::Match> cancelling(const RealPath& file, PatternSet::Match entry,
                                              const std::vector<PatternSet::Match>& matches) {
    CommitProof* proof = matches.empty() ? nullptr : proof_for(file);
    if (proof == nullptr) return std::nullopt;
    std::optional<PatternSet::Match> found;
    for (const PatternSet::Match match : matches) {
      if (!would_cancel(match, entry) || (found && found->depth <= match.depth)) continue;
      const PathEntry& exception = *phase_.conditional_exceptions[match.id].entry;
      if (exception.if_public && holds_secret(read_file(file).required())) continue;
      if (exception.source_code ? proof->is_public_source(file) : proof->is_committed(file))
        found = match;
    }
    return found;
  }

  Sparing judge(const Sparing::Item& item, int depth = 0) {
    Sparing sparing;
    if (item.kind == FileKind::kFile) sparing = judge_file(item);
    if (item.kind == FileKind::kFolder && depth < kDeepestSpared) {
      sparing = judge_folder(item, depth);
    }
    const bool opens_in_vain = item.kind == FileKind::kFolder && !sparing.is_worth_opening;
    if (sparing.cause == nullptr || (opens_in_vain && depth == 0)) return {.kept = {item}};
    sparing.spared.push_back(item);
    return sparing;
  }

  /// A file is spared if each restriction on it is cancelled by an exception.
  Sparing judge_file(const Sparing::Item& file) {
    const std::vector<PatternSet::Match> matches = patterns().at(file.path).matches;
    Sparing sparing{.is_worth_opening = true};
    for (const PatternSet::Match entry : phase_.access.restrictions_over(file.path)) {
      if (phase_.access.restrictions()[entry.id].kind != kind_) continue;
      const std::optional<PatternSet::Match> match = cancelling(file.path, entry, matches);
      if (!match) return {};
      sparing.cause = &phase_.conditional_exceptions[match->id];
      const PathEntry& exception = *sparing.cause->entry;
      const bool is_companion = exception.source_code && !is_code_name(name_of(file.path));
      // An any-depth exception reopens no part of a folder that nothing else opens.
      const bool reopens_part = is_any_depth(exception.text) && match->depth > entry.depth;
      if (is_companion || reopens_part) sparing.is_worth_opening = false;
    }
    if (sparing.cause == nullptr) return {};
    if (phase_.disk.status(file.path).size == 0) sparing.is_worth_opening = false;
    return sparing;
  }

  Sparing judge_folder(const Sparing::Item& folder, int depth) {
    const PatternSet::Cursor cursor = patterns().at(folder.path);
    const bool may_match =
        !cursor.matches.empty() || patterns().any_pending(cursor, [](int) { return true; });
    CommitProof* proof = may_match ? proof_for(folder.path) : nullptr;
    if (proof == nullptr || !proof->may_have_files_in(folder.path)) return {};
    Sparing all;
    for (const std::string& name : list_folder(folder.path).required()) {
      const RealPath path = folder.path.child(name);
      const Sparing part = judge({.path = path, .kind = examine(path).required().kind}, depth + 1);
      all.spared.insert(all.spared.end(), part.spared.begin(), part.spared.end());
      all.kept.insert(all.kept.end(), part.kept.begin(), part.kept.end());
      all.is_worth_opening = all.is_worth_opening || part.is_worth_opening;
      if (part.cause != nullptr) all.cause = part.cause;
    }
    return all;
  }

  void apply(const Sparing& sparing) {
    if (sparing.spared.empty()) return;
    RestrictionRules& access = phase_.access;
    last_opened_ = sparing.spared.back().path;
    for (const Sparing::Item& item : sparing.kept) {
      phase_.paths.mount_points.try_emplace(item.path, MountPoint{.kind = item.kind});
      if (item.kind == FileKind::kLink) phase_.paths.links_to_pin.push_back({.path = item.path});
      for (const PatternSet::Match entry : access.restrictions_over(item.path)) {
        if (access.restrictions()[entry.id].kind != kind_) continue;
        access.cover(continuation_of(entry.id), {.base = item.path});
      }
    }
    for (const Sparing::Item& item : sparing.spared) {
      // The scan did not enter a denied folder, so the other list's patterns need this mount point.
      phase_.paths.mount_points.try_emplace(item.path, MountPoint{.kind = item.kind});
      for (const size_t entry : access.restrictions_on(item.path)) {
        if (access.restrictions()[entry].kind != kind_) continue;
        access.cover(exact_exception(*sparing.cause, entry), {.base = item.path});
      }
    }
  }

  /// The restriction that keeps `entry` in force on the rest of an opened folder.
  size_t continuation_of(size_t entry) {
    const auto [known, added] = continuations_.try_emplace(entry);
    if (added) {
      const Rule rule = phase_.access.restrictions()[entry].rule;
      known->second =
          phase_.access.restrict({.kind = kind_, .rule = rule, .continues_entry = entry});
    }
    return known->second;
  }

  size_t exact_exception(const ConditionalException& cause, size_t entry) {
    const auto [known, added] = exact_exceptions_.try_emplace({&cause, entry});
    if (added) {
      known->second = phase_.access.restrict(
          {.kind = kind_, .rule = cause.entry->rule, .exception = true, .only_entry = entry});
    }
    return known->second;
  }

  RestrictionPhase& phase_;
  Restriction::Kind kind_;
  GitReader reader_;
  RepositoryFinder finder_{reader_};
  std::optional<PatternSet> patterns_;  ///< An id indexes the conditional exceptions.
  PathMap<CommitProof> proofs_;         ///< By work tree.
  std::map<std::pair<const ConditionalException*, size_t>, size_t> exact_exceptions_;
  std::map<size_t, size_t> continuations_;
  std::optional<RealPath> last_opened_;
};

}  // namespace

void spare_committed_files(RestrictionPhase& phase) {
  for (const Restriction::Kind kind : {Restriction::Kind::kDeny, Restriction::Kind::kDenyWrite}) {
    const auto is_of_kind = [&](const ConditionalException& one) { return one.kind == kind; };
    if (std::ranges::any_of(phase.conditional_exceptions, is_of_kind)) Sparer(phase, kind).run();
  }
}

}  // namespace sbx

// The policy's read, write, hide, scratch and overlay entries, as a grant for each path that they
// name or match.

#include <algorithm>

#include "base/text.h"
#include "paths/scan.h"
#include "plan/grants.h"

namespace sbx {
namespace {

/// One path that a grant entry names or matches.
struct Candidate {
  const GrantEntry* entry;
  Resolved target;
};

Access access_of(GrantKind kind) {
  switch (kind) {
    case GrantKind::kRead:
      return Access::kRead;
    case GrantKind::kWrite:
      return Access::kWrite;
    case GrantKind::kHide:
      return Access::kHidden;
    case GrantKind::kScratch:
      return Access::kScratch;
    case GrantKind::kOverlay:
      return Access::kOverlay;
  }
  throw Error("unknown kind of grant");
}

bool is_read_or_write(GrantKind kind) {
  return kind == GrantKind::kRead || kind == GrantKind::kWrite;
}

bool exists(const Resolved& target) {
  return target.kind != FileKind::kMissing && target.kind != FileKind::kLink;
}

/// Shows the project, and its work trees, if they lie in one of the sandbox's own folders. In the
/// private home, a work tree further out is taken for another project.
void reveal_project(GrantPhase& phase) {
  const Anchors& anchors = phase.anchors;
  const auto reveal = [&](const RealPath& folder) {
    const Grant& around = phase.written_grant(folder);
    if (around.is_home && (around.path == folder || !is_within(folder, anchors.repo()))) return;
    phase.reveal(
        phase.disk.resolve(folder),
        around.is_home ? std::optional(own_rule(Rule::Kind::kProject, folder)) : std::nullopt,
        GrantPhase::Hiding::kRespect);
  };
  for (auto tree = anchors.work_trees.rbegin(); tree != anchors.work_trees.rend(); ++tree) {
    if (phase.access.grant_on(*tree) == nullptr) reveal(*tree);
  }
  if (!phase.capabilities.takes_no_rule(anchors.project)) reveal(anchors.project);
}

class GrantResolver {
 public:
  explicit GrantResolver(GrantPhase& phase) : phase_(phase), stores_(find_stores(phase)) {}

  void run() {
    for (const GrantEntry& entry : phase_.policy.grants) {
      if (entry.path.cache) continue;
      phase_.diagnostics.attempt(entry.path.rule.position, [&] { collect(entry); });
    }
    collect_matches();
    std::stable_sort(candidates_.begin(), candidates_.end(),
                     [](const Candidate& a, const Candidate& b) { return a.entry < b.entry; });
    for (const Candidate& candidate : candidates_) {
      if (candidate.entry->kind == GrantKind::kWrite)
        phase_.write_grants.insert(candidate.target.path);
    }
    // A grant through a link that could be planted may give nothing that the others do not, so it
    // comes after them.
    std::vector<const Candidate*> judged_last;
    for (const Candidate& candidate : candidates_) {
      const bool gives = candidate.entry->kind != GrantKind::kHide;
      if (gives && phase_.planted_link(candidate.target) != nullptr) {
        judged_last.push_back(&candidate);
        continue;
      }
      phase_.diagnostics.attempt(candidate.entry->path.rule.position, [&] { add(candidate); });
    }
    hide_homes(phase_);
    reveal_project(phase_);
    for (const Candidate* candidate : judged_last) {
      phase_.diagnostics.attempt(candidate->entry->path.rule.position,
                                 [&] { add_last(*candidate); });
    }
    add_own_cache(phase_);
    for (const GrantEntry& entry : phase_.policy.grants) {
      if (!entry.path.cache) continue;
      phase_.diagnostics.attempt(entry.path.rule.position, [&] {
        if (auto folder = find_cache(phase_, entry.path))
          add_last({.entry = &entry, .target = *folder});
      });
    }
    account_for_unmatched();
  }

 private:
  void collect(const GrantEntry& entry) {
    const Effect effect = entry.kind == GrantKind::kHide ? Effect::kTakes : Effect::kGives;
    const Expanded expanded = phase_.expand(entry.path, effect);
    if (entry.path.create && !expanded.patterns.empty() && !expanded.plain) {
      throw Error("create = true needs one path, not a pattern", "write one entry for each folder");
    }
    for (const Pattern& pattern : expanded.patterns) {
      Resolved target = phase_.disk.resolve(pattern.base);
      if (!pattern.tail.empty()) {
        const Pattern resolved{.base = target.path, .tail = pattern.tail};
        if (entry.kind == GrantKind::kHide) phase_.refuse_unscannable(resolved);
        wildcards_.add(resolved, static_cast<int>(bases_.size()));
        // Files that match later in the run pass no check, so no link may choose where they lie.
        if (target.links.empty() || entry.kind == GrantKind::kHide) {
          phase_.grant_patterns.push_back(
              {.pattern = resolved, .access = access_of(entry.kind), .rule = entry.path.rule});
        }
        bases_.push_back({.entry = &entry, .target = std::move(target)});
      } else if (exists(target) || (entry.kind == GrantKind::kHide && expanded.plain)) {
        candidates_.push_back({.entry = &entry, .target = std::move(target)});
      } else if (entry.path.create) {
        target.kind = FileKind::kFolder;
        candidates_.push_back({.entry = &entry, .target = std::move(target)});
      } else if (expanded.plain && !entry.path.optional) {
        throw Error(quote(pattern.base) + " does not exist",
                    "write { path = " + string_literal(entry.path.rule.entry) +
                        ", create = true } to make the folder, or optional = true to skip it");
      }
    }
  }

  void add_last(const Candidate& candidate) {
    if (const Link* link = phase_.planted_link(candidate.target)) refuse_exposure(candidate, *link);
    add(candidate);
  }

  void collect_matches() {
    if (bases_.empty()) return;
    const auto enter = [&](const RealPath&, const PatternSet::Cursor& cursor) {
      return wildcards_.any_pending(cursor, [](int) { return true; });
    };
    const ScanResult result = scan(wildcards_, {.enter = enter});
    // A grant that misses a match is only smaller.
    const auto hides = [](const Candidate& base) { return base.entry->kind == GrantKind::kHide; };
    if (std::ranges::any_of(bases_, hides)) phase_.paths.note_motion(result.motion);
    for (const Found& found : result.found) {
      const PatternSet::Cursor cursor = wildcards_.at(found.path);
      if (found.failure == 0) {
        for (const PatternSet::Match match : cursor.matches) {
          if (match.depth == cursor.depth) collect_match(bases_[match.id], found);
        }
        continue;
      }
      // A folder that cannot be listed may hold a match, so all of it is hidden.
      static_cast<void>(wildcards_.any_pending(cursor, [&](int id) {
        if (bases_[id].entry->kind == GrantKind::kHide) collect_match(bases_[id], found);
        return false;
      }));
    }
  }

  void collect_match(const Candidate& base, const Found& found) {
    Resolved target = phase_.disk.resolve(found.path);
    const bool follows = base.entry->kind == GrantKind::kHide && target.kind != FileKind::kFolder;
    if (!exists(target) || (found.kind == FileKind::kLink && !follows)) return;
    // Only an entry that names a folder below the store opens any of it.
    if (is_in_store(target.path) && !is_in_store(base.target.path.parent())) return;
    target.links.insert(target.links.end(), base.target.links.begin(), base.target.links.end());
    candidates_.push_back({.entry = base.entry, .target = std::move(target)});
  }

  [[nodiscard]] bool is_in_store(const RealPath& path) const {
    return std::ranges::any_of(stores_,
                               [&](const Resolved& store) { return is_within(path, store.path); });
  }

  /// Throws if `link` leads the grant to something that the other grants do not give.
  void refuse_exposure(const Candidate& candidate, const Link& link) {
    const GrantKind kind = candidate.entry->kind;
    const Resolved& target = candidate.target;
    const Verdict before = phase_.access.verdict(target.path);
    const bool creates = phase_.disk.status(target.path).kind == FileKind::kMissing;
    const bool exposes = kind == GrantKind::kWrite || creates
                             ? !before.writes_host()
                             : kind != GrantKind::kScratch && !before.reads_host();
    // The store is not hidden yet, so the verdict does not tell.
    const bool opens_store = is_in_store(target.path) && !is_in_store(before.grant->path.parent());
    if (!exposes && !opens_store) return;
    throw Error("the link " + quote(link.path) + " leads this grant to " + quote(target.path) +
                    ", and a command could have planted it",
                "if that target is meant, grant it by its own path; if not, remove the link");
  }

  void refuse_home(const GrantEntry& entry, const RealPath& path) {
    const bool writes = entry.kind == GrantKind::kWrite;
    if (writes && phase_.policy.command) {
      // A wrapped tool is started from any folder, and `npm -v` at home is no mistake.
      phase_.diagnostics.warnings.emplace_back(
          quote(path) + " is your home folder or holds it, so it stays read-only, or hidden",
          "to let the tool write, run it in a project's folder");
    } else if (entry.path.optional) {
      phase_.diagnostics.warnings.emplace_back(
          quote(path) + " is your home folder or holds it, so " + describe(entry.path.rule) +
              " does not apply",
          "if the command needs a folder in it, grant that one");
    } else {
      throw Error("this policy would make all of " + quote(path) +
                      (writes ? " writable" : " readable") + ", and with it your home folder",
                  "run in a project's folder, or name one with --project");
    }
  }

  /// False for a grant that has nothing to add.
  bool admit(const Candidate& candidate) {
    const GrantKind kind = candidate.entry->kind;
    const PathEntry& entry = candidate.entry->path;
    const RealPath& path = candidate.target.path;
    const bool needs_folder = kind == GrantKind::kScratch || kind == GrantKind::kOverlay;
    if (needs_folder && (candidate.target.kind != FileKind::kFolder || path == "/")) {
      throw Error(entry.rule.key + " takes a folder below /, and " + quote(path) + " is none",
                  "name the folder that holds the file");
    }
    if (entry.not_home && (path.is_root() || phase_.anchors.contains_home(path))) {
      refuse_home(*candidate.entry, path);
      return false;
    }
    if (!phase_.capabilities.takes_no_rule(path)) return true;
    if (!is_read_or_write(kind)) {
      throw Error(
          "the sandbox has its own /dev and /proc, which " + entry.rule.key + " cannot change",
          "remove the entry");
    }
    phase_.diagnostics.warnings.emplace_back(
        "the sandbox has its own /dev and /proc, so the grant on " + quote(path) + " adds nothing",
        "for a host device, use linux.devices", entry.rule.position);
    return false;
  }

  /// Of two entries on one path, the later layer wins. In one layer, write wins over read.
  void add(const Candidate& candidate) {
    matched_.insert(candidate.entry);
    if (!admit(candidate)) return;
    const GrantEntry& entry = *candidate.entry;
    const RealPath& path = candidate.target.path;
    if (entry.path.create && phase_.disk.status(path).kind == FileKind::kMissing) {
      phase_.paths.to_create[path] = FileKind::kFolder;
    }
    const GrantEntry*& winner = winners_.try_emplace(path, &entry).first->second;
    if (winner->path.layer == entry.path.layer && winner->kind != entry.kind) {
      if (!is_read_or_write(winner->kind) || !is_read_or_write(entry.kind)) {
        throw Error(quote(path) + " is also named by " + describe(winner->path.rule),
                    "keep one of the two");
      }
      if (entry.kind == GrantKind::kWrite) winner = &entry;
    } else if (entry.path.layer > winner->path.layer) {
      winner = &entry;
    }
    phase_.grant(candidate.target, access_of(winner->kind), winner->path.rule);
    // A plain --overlay on a cache's path does not take away the options of the cache's entry.
    const bool has_options =
        entry.path.cache || !entry.path.fallback_env.empty() || !entry.path.read_only.empty();
    if (has_options && (winner == &entry || !phase_.overlay_entries.contains(path))) {
      phase_.overlay_entries[path] = &entry.path;
    }
    phase_.named_paths.push_back({.variables = &entry.path.env, .path = path});
  }

  void account_for_unmatched() {
    for (const GrantEntry& entry : phase_.policy.grants) {
      if (matched_.contains(&entry) || entry.path.cache) continue;
      phase_.use_fallback(entry.path);
      if (!entry.path.optional && phase_.diagnostics.errors.empty()) {
        phase_.lint(entry.path.rule, "the pattern matches nothing",
                    "check its spelling; a grant's wildcards need a \\ to be taken as text");
      }
    }
  }

  GrantPhase& phase_;
  std::vector<Resolved> stores_;
  std::vector<Candidate> candidates_;
  PatternSet wildcards_;
  std::vector<Candidate> bases_;  ///< For each id in wildcards_, where its pattern starts.
  PathMap<const GrantEntry*> winners_;
  std::set<const GrantEntry*> matched_;
};

}  // namespace

void add_grant_entries(GrantPhase& phase) { GrantResolver(phase).run(); }

}  // namespace sbx

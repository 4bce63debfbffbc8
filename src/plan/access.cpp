#include "plan/access.h"

#include <algorithm>

namespace sbx {

namespace {

using Match = PatternSet::Match;

bool is_grant(Match match) { return match.id < 0; }

}  // namespace

bool Verdict::write() const {
  const Access access = grant->access;
  return deny == nullptr && deny_write == nullptr &&
         (access == Access::kWrite || access == Access::kScratch || access == Access::kOverlay);
}

bool Verdict::reads_host() const {
  return read() && grant->access != Access::kScratch && grant->access != Access::kPrivate;
}

const Rule* Verdict::rule() const {
  if (deny != nullptr) return &deny->rule;
  if (deny_write != nullptr && read()) return &deny_write->rule;
  return grant->rule ? &*grant->rule : nullptr;
}

std::string Verdict::cause() const {
  return rule() != nullptr ? describe(*rule()) : "the private " + grant->path.str();
}

bool takes_access_away(const Verdict& around, const Verdict& own) {
  const bool is_own_folder = own.rule() == nullptr && own.grant != around.grant;
  if (!around.reads_host() || is_own_folder) return false;
  const bool loses_writing = around.write() && !own.write();
  const bool loses_writing_to_host = around.writes_host() && !own.writes_host();
  return !own.reads_host() || loses_writing || loses_writing_to_host;
}

void AccessRules::grant(Grant grant) {
  const auto [entry, added] = grant_index_.try_emplace(grant.path, grants_.size());
  if (added) {
    patterns_.add({.base = grant.path}, ~static_cast<int>(grants_.size()));
    grants_.emplace_back();
  }
  if (grant.access != Access::kHidden) openings_.insert(grant.path);
  grants_[entry->second] = std::move(grant);
}

size_t AccessRules::restrict(Restriction restriction) {
  restrictions_.push_back(std::move(restriction));
  return restrictions_.size() - 1;
}

void AccessRules::cover(size_t restriction, Pattern pattern) {
  Restriction& entry = restrictions_[restriction];
  if (entry.exception && !entry.any_depth) openings_.insert(RealPath::vouched(pattern.base));
  patterns_.add(pattern, static_cast<int>(restriction));
  entry.patterns.push_back(std::move(pattern));
}

void AccessRules::end(size_t restriction) {
  restrictions_[restriction].has_ended = true;
  restrictions_[restriction].patterns.clear();
}

bool AccessRules::may_cancel(size_t exception, size_t entry) const {
  const Restriction& later = restrictions_[exception];
  const Restriction& earlier = restrictions_[entry];
  if (later.only_entry) return later.only_entry == entry;
  if (earlier.continues_entry) {
    return !later.any_depth && may_cancel(exception, *earlier.continues_entry);
  }
  return exception > entry && later.exception && !earlier.exception && later.kind == earlier.kind &&
         later.scope.contains(earlier.origin);
}

bool AccessRules::cancels(Match exception, Match entry) const {
  if (is_grant(exception) || is_grant(entry) || !may_cancel(exception.id, entry.id)) return false;
  // An any-depth exception that matches further down would reopen part of a restricted folder.
  const bool reopens_part = restrictions_[exception.id].any_depth && exception.depth > entry.depth;
  return !reopens_part;
}

AccessRules::Matches AccessRules::exceptions_at(const Cursor& cursor) const {
  Matches exceptions;
  for (const Match match : cursor.matches) {
    if (!is_grant(match) && restrictions_[match.id].exception) exceptions.push_back(match);
  }
  return exceptions;
}

bool AccessRules::is_in_force(Match entry, const Matches& exceptions) const {
  return !is_grant(entry) && !restrictions_[entry.id].exception &&
         !restrictions_[entry.id].has_ended &&
         std::none_of(exceptions.begin(), exceptions.end(),
                      [&](Match other) { return cancels(other, entry); });
}

AccessRules::Decider AccessRules::deepest_grant(const Cursor& cursor) const {
  // Matches are in order of depth, and "/" always has a grant.
  const auto match = std::find_if(cursor.matches.rbegin(), cursor.matches.rend(), is_grant);
  return {.grant = &grants_[~match->id], .depth = match->depth};
}

/// Of the restrictions that no exception cancels, the one that was written last.
const Restriction* AccessRules::last_in_force(const Cursor& cursor, Restriction::Kind kind,
                                              int least_depth) const {
  const Matches exceptions = exceptions_at(cursor);
  int last = -1;
  for (const Match match : cursor.matches) {
    if (is_grant(match) || match.depth < least_depth || match.id <= last) continue;
    if (restrictions_[match.id].kind == kind && is_in_force(match, exceptions)) last = match.id;
  }
  return last < 0 ? nullptr : &restrictions_[last];
}

Verdict AccessRules::judge(const Cursor& cursor) const {
  const Decider decider = deepest_grant(cursor);
  // A restriction above one of the sandbox's own folders, such as one on "/", is about the host's
  // files. It does not reach into the sandbox's /tmp or /dev.
  const bool is_own_folder = !decider.grant->rule && decider.grant->access != Access::kRead;
  const int least_depth = is_own_folder ? decider.depth : 0;
  return {.grant = decider.grant,
          .deny = last_in_force(cursor, Restriction::Kind::kDeny, least_depth),
          .deny_write = last_in_force(cursor, Restriction::Kind::kDenyWrite, least_depth)};
}

std::vector<size_t> AccessRules::restrictions_on(const RealPath& path) const {
  const Cursor cursor = patterns_.at(path);
  const Matches exceptions = exceptions_at(cursor);
  std::vector<size_t> found;
  for (const Match match : cursor.matches) {
    if (match.depth == cursor.depth && is_in_force(match, exceptions)) found.push_back(match.id);
  }
  return found;
}

std::vector<Match> AccessRules::restrictions_over(const RealPath& path) const {
  Cursor cursor = patterns_.at(path);
  const Matches exceptions = exceptions_at(cursor);
  std::erase_if(cursor.matches, [&](Match match) { return !is_in_force(match, exceptions); });
  return std::move(cursor.matches);
}

bool AccessRules::worth_scanning(const RealPath& folder, const Cursor& cursor) const {
  const Verdict verdict = judge(cursor);
  const auto opening = openings_.upper_bound(folder);
  const bool open =
      verdict.reads_host() || (opening != openings_.end() && is_within(*opening, folder));
  const Matches exceptions = exceptions_at(cursor);
  return patterns_.any_pending(cursor, [&](int id) {
    const Restriction& entry = restrictions_[id];
    if (entry.exception) return !entry.any_depth && (open || verdict.deny != nullptr);
    return open && is_in_force({id, cursor.depth + 1}, exceptions);
  });
}

const Restriction* AccessRules::scanning_for(const RealPath& folder, Restriction::Kind kind) const {
  const Cursor cursor = patterns_.at(folder);
  const Matches exceptions = exceptions_at(cursor);
  int found = 0;
  const bool any = patterns_.any_pending(cursor, [&](int id) {
    found = id;
    return restrictions_[id].kind == kind && is_in_force({id, cursor.depth + 1}, exceptions);
  });
  return any ? &restrictions_[found] : nullptr;
}

void AccessRules::record_use(const RealPath& path, std::set<size_t>& used) const {
  const Cursor cursor = patterns_.at(path);
  const Matches exceptions = exceptions_at(cursor);
  for (const Match entry : cursor.matches) {
    if (!is_grant(entry) && !restrictions_[entry.id].exception) used.insert(entry.id);
    for (const Match other : exceptions) {
      if (cancels(other, entry)) used.insert(other.id);
    }
  }
}

const Grant* AccessRules::grant_on(const RealPath& path) const {
  const auto entry = grant_index_.find(path);
  return entry == grant_index_.end() ? nullptr : &grants_[entry->second];
}

std::vector<const Grant*> AccessRules::grants() const {
  std::vector<const Grant*> ordered;
  for (const auto& [path, index] : grant_index_) ordered.push_back(&grants_[index]);
  return ordered;
}

}  // namespace sbx

#include "plan/access.h"

#include <algorithm>

namespace sbx {

using Match = PatternSet::Match;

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

void AccessRules::grant(Grant grant) {
  const auto [entry, added] = grant_index_.try_emplace(grant.path, grants_.size());
  if (added) {
    patterns_.add({grant.path}, ~static_cast<int>(grants_.size()));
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
  if (entry.exception && !entry.any_depth) openings_.insert(pattern.base);
  patterns_.add(pattern, static_cast<int>(restriction));
  entry.patterns.push_back(std::move(pattern));
}

bool AccessRules::may_cancel(size_t exception, size_t entry) const {
  const Restriction& later = restrictions_[exception];
  const Restriction& earlier = restrictions_[entry];
  return exception > entry && later.exception && !earlier.exception && later.kind == earlier.kind &&
         later.scope.contains(earlier.origin);
}

bool AccessRules::cancels(Match exception, Match entry) const {
  // An any-depth exception that matches further down would reopen part of a restricted folder.
  return exception.id >= 0 && entry.id >= 0 && may_cancel(exception.id, entry.id) &&
         (!restrictions_[exception.id].any_depth || exception.depth <= entry.depth);
}

bool AccessRules::stands(Match entry, const Cursor& cursor) const {
  return entry.id >= 0 && !restrictions_[entry.id].exception &&
         std::none_of(cursor.matches.begin(), cursor.matches.end(),
                      [&](Match other) { return cancels(other, entry); });
}

Verdict AccessRules::judge(const Cursor& cursor) const {
  Verdict verdict;
  int shallowest = 0;
  for (const Match match : cursor.matches) {
    if (match.id >= 0) continue;
    verdict.grant = &grants_[~match.id];
    // A restriction on "/" is about the host's files, and spares the sandbox's own /tmp and /dev.
    shallowest = verdict.grant->rule || verdict.grant->access == Access::kRead ? 0 : match.depth;
  }
  int last_deny = -1;
  int last_deny_write = -1;
  for (const Match match : cursor.matches) {
    if (match.depth < shallowest || !stands(match, cursor)) continue;
    const bool denies = restrictions_[match.id].kind == Restriction::Kind::kDeny;
    int& last = denies ? last_deny : last_deny_write;
    last = std::max(last, match.id);
  }
  if (last_deny >= 0) verdict.deny = &restrictions_[last_deny];
  if (last_deny_write >= 0) verdict.deny_write = &restrictions_[last_deny_write];
  return verdict;
}

std::vector<size_t> AccessRules::restrictions_on(std::string_view path) const {
  const Cursor cursor = patterns_.at(path);
  std::vector<size_t> found;
  for (const Match match : cursor.matches) {
    if (match.depth == cursor.depth && stands(match, cursor)) found.push_back(match.id);
  }
  return found;
}

bool AccessRules::worth_scanning(const std::string& folder, const Cursor& cursor) const {
  const Verdict verdict = judge(cursor);
  const auto opening = openings_.upper_bound(folder);
  const bool open =
      verdict.reads_host() || (opening != openings_.end() && is_within(*opening, folder));
  return patterns_.any_pending(cursor, [&](int id) {
    const Restriction& entry = restrictions_[id];
    if (entry.exception) return !entry.any_depth && (open || verdict.deny != nullptr);
    return open && stands({id, cursor.depth + 1}, cursor);
  });
}

const Restriction* AccessRules::scanning_for(const std::string& folder,
                                             Restriction::Kind kind) const {
  const Cursor cursor = patterns_.at(folder);
  int found = 0;
  const bool any = patterns_.any_pending(cursor, [&](int id) {
    found = id;
    return restrictions_[id].kind == kind && stands({id, cursor.depth + 1}, cursor);
  });
  return any ? &restrictions_[found] : nullptr;
}

void AccessRules::record_use(std::string_view path, std::set<size_t>& used) const {
  const Cursor cursor = patterns_.at(path);
  for (const Match entry : cursor.matches) {
    if (entry.id >= 0 && !restrictions_[entry.id].exception) used.insert(entry.id);
    for (const Match other : cursor.matches) {
      if (cancels(other, entry)) used.insert(other.id);
    }
  }
}

const Grant* AccessRules::grant_on(const std::string& path) const {
  const auto entry = grant_index_.find(path);
  return entry == grant_index_.end() ? nullptr : &grants_[entry->second];
}

std::vector<const Grant*> AccessRules::grants() const {
  std::vector<const Grant*> ordered;
  for (const auto& [path, index] : grant_index_) ordered.push_back(&grants_[index]);
  return ordered;
}

}  // namespace sbx

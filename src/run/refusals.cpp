#include "run/refusals.h"

#include "paths/path.h"

namespace sbx {

void RefusalLog::add(Refusal refusal) {
  const std::lock_guard lock(mutex_);
  std::tuple key{refusal.kind, refusal.target, refusal.reason};
  if (const auto known = refusals_.find(key); known != refusals_.end()) {
    known->second.count += refusal.count;
  } else if (refusals_.size() < kMostKept) {
    refusals_.emplace(std::move(key), std::move(refusal));
  }
}

void RefusalLog::withdraw_reads(const std::string& folder) {
  const std::lock_guard lock(mutex_);
  std::erase_if(refusals_, [&](const auto& entry) {
    return entry.second.reads() && is_within(entry.second.target, folder);
  });
}

std::vector<Refusal> RefusalLog::sorted() {
  const std::lock_guard lock(mutex_);
  const bool is_full = refusals_.size() == kMostKept;  // The report tells by the size.
  std::vector<Refusal> all;
  for (const auto& [key, refusal] : refusals_) {
    const bool says_nothing_new = refusal.kind == Refusal::Kind::kExamine &&
                                  refusals_.contains({Refusal::Kind::kRead, refusal.target, ""});
    if (!says_nothing_new || is_full) all.push_back(refusal);
  }
  return all;
}

}  // namespace sbx

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "draft/git.h"

// Decides what becomes of the refs and the index that a draft has changed. It only computes.
namespace sbx {

/// Refs below this keep objects reachable, and are in no list of branches or tags.
inline constexpr const char* kSpareRefs = "refs/sbx";

struct RefUpdate {
  std::string name;
  std::string from;  ///< "" if the ref is new.
  std::string to;    ///< "" to delete it.
};

struct RefPlan {
  /// The refs that the host still has where the draft started.
  std::vector<RefUpdate> updates;
  /// The draft's refs that the host has moved too, or works on. "HEAD" is a detached one.
  std::vector<RefUpdate> diverged;
  /// The refs that the draft has deleted, and that the host has moved or works on.
  std::vector<std::string> not_deleted;
  /// Set if the host's HEAD is to become the draft's.
  std::optional<GitHead> head;
  /// What the host's HEAD names afterwards.
  std::string commit;
  std::vector<GitStash> stashes;
};

RefPlan plan_refs(const GitState& start, const GitState& draft, const GitState& host);

/// Whether `name` cannot be made, since one ref's name would be a folder of the other's.
bool clashes_with_ref(const std::map<std::string, GitRef>& refs, const std::string& name);

struct IndexPlan {
  /// The entries that only the draft has changed. "" removes one.
  GitEntries updates;
  /// Where both have staged something, the host's stays.
  std::vector<std::string> kept;
};

IndexPlan plan_index(const GitEntries& start, const GitEntries& draft, const GitEntries& host);

/// The paths whose entries differ.
std::vector<std::string> differing_paths(const GitEntries& first, const GitEntries& second);

/// "" if there is none.
std::string entry_at(const GitEntries& entries, const std::string& path);

}  // namespace sbx

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "git/layout.h"
#include "git/objects.h"

// Whether a restricted file is one that the repository has committed.
namespace sbx {

struct TreeEntry {
  std::string name;
  unsigned mode = 0;
  std::string id;
};

/// What a repository has committed. A command can write HEAD and make commits of its own, so a
/// name or an id in here proves nothing by itself. Paths are relative to the work tree's top.
class GitHistory {
 public:
  GitHistory(GitReader& reader, const GitRepository& repository, const MayRead& may_read);

  /// The commit at HEAD, or "".
  [[nodiscard]] const std::string& head() const { return head_; }

  /// The latest of HEAD and its near ancestors that was stored by the ctime `time`, or "". No
  /// command that ran after that time can have made it.
  std::string commit_known_at(std::int64_t time);

  std::optional<TreeEntry> entry(const std::string& commit, const std::string& path);
  /// `folder` is "" for the top.
  std::vector<TreeEntry> entries(const std::string& commit, const std::string& folder);
  /// "" unless it is a file.
  std::string text(const std::string& commit, const std::string& path);

  /// Whether the blob `id` is stored, and is exactly `bytes`.
  bool stores(const std::string& id, std::string_view bytes);

 private:
  std::string_view tree_at(const std::string& commit, const std::string& folder);

  GitHash hash_;
  GitObjects objects_;
  std::string head_;
};

/// Answers, of files that a command cannot read, whether git has them. The command may have written
/// the index, the refs and any object, so each answer rests on what it cannot forge:
///
/// - Bytes: an object that equals the file, in a folder that the command can read, was made by
///   someone who had those bytes. A command gets one guess a launch, at the whole file.
/// - Time: a commit that was stored before the file last changed was not made to get at the file.
class CommitProof {
 public:
  CommitProof(GitReader& reader, const GitRepository& repository, const MayRead& may_read);

  /// Whether HEAD has anything in `folder`. That proves nothing, and only saves a search.
  bool may_have_files_in(const RealPath& folder);

  /// Whether HEAD has exactly this regular file's bytes, at its path.
  bool is_committed(const RealPath& file);

  /// Whether it is source code that is committed, or an edit of such, or a new file beside such.
  bool is_public_source(const RealPath& file);

 private:
  [[nodiscard]] std::string relative(const RealPath& path) const;
  bool has_private_edits(const RealPath& file);
  bool is_new_beside_its_kind(const std::string& commit, const std::string& path);

  GitReader& reader_;
  GitRepository repository_;
  MayRead may_read_;
  GitHistory history_;
};

/// Whether the name is that of a file in a programming language.
bool is_code_name(std::string_view name);

}  // namespace sbx

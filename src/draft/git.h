#pragma once

#include <set>
#include <string>

#include "draft/draft.h"

// What `apply` knows of the project's .git. Its files only make sense together: applying some
// without the others could undo a commit or break the repository. Paths are relative to the
// project.
namespace sbx {

inline constexpr const char* kGitHead = ".git/HEAD";
inline constexpr const char* kGitIndex = ".git/index";

/// An object or a pack, whose name is its content, or a folder of them.
bool is_git_object(const std::string& path);
/// Anything else in .git, such as a ref, a log or the index.
bool is_git_state(const std::string& path);
bool is_git_branch(const std::string& path);

/// The project's refs, as they would be with some of a draft's changes.
class RefsWithChanges {
 public:
  /// `draft` must outlive it. With no `changed` paths, these are the host's refs.
  RefsWithChanges(const Draft& draft, std::set<std::string> changed);

  /// The id of the commit that .git/HEAD or the branch at `path` names, or "".
  [[nodiscard]] std::string commit_at(const std::string& path) const;

 private:
  [[nodiscard]] std::string text_at(const std::string& path) const;

  const Draft& draft_;
  std::set<std::string> changed_;
};

}  // namespace sbx

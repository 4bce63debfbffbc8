#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "draft/changes.h"
#include "draft/conflicts.h"
#include "draft/draft.h"
#include "draft/repository.h"

namespace sbx {

/// What applying a draft would mean for the project as it is now. `diff` shows this, and `apply`
/// carries it out. It writes only in the draft's temporary folder, which it removes at its end.
class Assessment {
 public:
  /// `draft` must outlive it.
  explicit Assessment(const Draft& draft);

  /// The repository in whose work tree the path lies, or null.
  [[nodiscard]] const DraftRepository* repository_of(const std::string& path) const;
  /// Those of the changes, and of the folders above them, that git ignores on the host.
  [[nodiscard]] std::set<std::string> ignored() const;

  /// The draft's changes to ordinary files, in the order of changes_between.
  std::vector<DraftChange> changes;
  Conflicts conflicts;
  /// The files that both sides have changed, and whose change now holds the merged text.
  std::set<std::string> merged;
  /// The changes that are in a commit which the user is to merge, just as the draft has them.
  std::set<std::string> committed;
  std::vector<DraftRepository> repositories;
  /// The git directories that the host has or had, read or not.
  std::set<std::string> git_directories;
  AcceptedStates accepted;

 private:
  class TemporaryFolder {
   public:
    explicit TemporaryFolder(std::string path);
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;
    ~TemporaryFolder();

   private:
    std::string path_;
  };

  void find_git_directories();
  void read_repositories();
  void merge(DraftChange& change, const FileState& start);

  const Draft& draft_;
  TemporaryFolder temporary_;
};

}  // namespace sbx

#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "draft/tree.h"

// What the project was when a draft began. It tells the host's changes from the draft's.
namespace sbx {

/// Each path in the project, with its state but for the text of a link.
using Inventory = std::map<std::string, FileState>;

/// Whether a path in a git directory holds HEAD, a ref, a reflog or the index: the files of which a
/// draft has its own from the start, and which `apply` only reads.
bool is_git_state(const std::string& relative);

/// Whether it is the index, or a part of one that is split.
bool is_index_file(const std::string& relative);

/// Whether the folder is one in which git keeps objects and refs.
bool holds_repository(const std::string& folder);

/// The regular files of a git directory's state: for each relative path, the file to read.
using GitStateFiles = std::map<std::string, std::string>;

GitStateFiles git_state_files(const std::string& git_directory);

/// Whether a path below objects/ is that of a loose object, a pack or a pack's index.
bool is_object_file(const std::string& relative);

/// A draft's folder "baseline". Drafts of version 1 have none, and then all answers are empty.
class Baseline {
 public:
  explicit Baseline(std::string folder) : folder_(std::move(folder)) {}

  /// Records the project, and makes the missing folder `upper` with a copy of the state of each
  /// repository, which hides the host's.
  void record(const std::string& project, const std::string& upper) const;

  /// Whether `upper` holds nothing but what `record` put there.
  [[nodiscard]] bool is_all_of(const std::string& upper) const;

  /// Copies into `upper` the object files that `git gc` on the host has removed since the start, as
  /// the draft's refs may need them.
  void restore_objects(const std::string& project, const std::string& upper) const;

  [[nodiscard]] std::optional<Inventory> inventory() const;
  /// The git directories, relative to the project.
  [[nodiscard]] std::vector<std::string> repositories() const;
  /// The state of one of them at the start.
  [[nodiscard]] std::string start_of(const std::string& repository) const;
  /// The draft's state of one when `apply` last took it over. It is missing until then.
  [[nodiscard]] std::string applied_of(const std::string& repository) const;
  /// Hard links to its object files at the start, where the store is on the project's file system.
  /// They are not in the upper folder, where a write to one would reach the host.
  [[nodiscard]] std::string objects_of(const std::string& repository) const;

 private:
  std::string folder_;
};

}  // namespace sbx

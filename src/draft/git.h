#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/environment.h"
#include "draft/baseline.h"
#include "draft/draft.h"

// Running the user's git on what a draft holds.
//
// git never sees a draft's own git directory, whose config, hooks and alternates a command may have
// written. It sees a temporary one, with sbx's config and copies of the draft's refs and index. In
// the host's git directory it only reads and moves refs, with hooks turned off.
namespace sbx {

struct GitRef {
  std::string id;
  bool is_commit = true;
  bool is_symbolic = false;
  bool is_checked_out = false;  ///< In any of the repository's work trees.
};

struct GitHead {
  std::string branch;  ///< Such as "refs/heads/main", or "" if HEAD is detached.
  std::string commit;  ///< "" before the branch's first commit.
};

struct GitStash {
  std::string id;
  std::string message;
};

/// "MODE ID" for each path. One that is not merged has "MODE ID" of each side, and a line break.
using GitEntries = std::map<std::string, std::string>;

/// All that says where a repository stands.
struct GitState {
  GitHead head;
  std::map<std::string, GitRef> refs;  ///< Without refs/stash.
  std::vector<GitStash> stashes;       ///< Oldest first.
  /// Never null. An index can be large, so states that have the same one share it.
  std::shared_ptr<const GitEntries> index = std::make_shared<GitEntries>();

  /// "" if there is no such ref.
  [[nodiscard]] std::string id_of(const std::string& ref) const;
};

/// git, for one git directory.
class Git {
 public:
  /// It writes its temporary files in the draft's temporary folder.
  Git(const Draft& draft, const std::string& git_directory);

  /// The same, with one more variable in its environment, or one more setting.
  [[nodiscard]] Git with(const std::string& variable, const std::string& value) const;
  [[nodiscard]] Git with_setting(const std::string& key, const std::string& value) const;

  /// Returns its output. Throws with git's own message unless it succeeds.
  std::string run(const std::vector<std::string>& words,  // NOLINT(modernize-use-nodiscard)
                  const std::string& input = "") const;
  /// For a command whose status 1 means "no" or "none".
  [[nodiscard]] std::string ask(const std::vector<std::string>& words,
                                const std::string& input = "") const;
  /// With files for its input and output. Returns its status, if that is `worst` or less.
  int run_on_files(const std::vector<std::string>& words,  // NOLINT(modernize-use-nodiscard)
                   const std::string& input, const std::string& output, int worst = 0) const;

  /// All but the index.
  [[nodiscard]] GitState read_refs() const;
  [[nodiscard]] std::shared_ptr<const GitEntries> read_index() const;

 private:
  [[nodiscard]] std::string output_of(const std::vector<std::string>& words,
                                      const std::string& input, int worst) const;

  std::string program_;
  std::string folder_;
  Environment environment_;
};

/// How a repository stores its objects and refs, from the host's config.
struct GitFormat {
  bool has_sha256 = false;
  bool has_reftable = false;
};

/// Makes `folder` a git directory with copies of `files`, whose objects are those in `objects`.
Git make_git_directory(const Draft& draft, const std::string& folder, const GitFormat& format,
                       const GitStateFiles& files, const std::string& objects);

/// The pieces of the output of `git … -z`.
std::vector<std::string> split_at_nul(const std::string& text);

}  // namespace sbx

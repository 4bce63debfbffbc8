// git inside cannot change a restricted file, and may report success all the same. The index only
// says what to tell the user here, so a command that forges it gains nothing.

#include <sys/stat.h>

#include <algorithm>

#include "base/text.h"
#include "git/proof.h"
#include "git/refs.h"
#include "linux/ending/carry_back.h"

namespace sbx::bwrap {
namespace {

class MissedFiles {
 public:
  MissedFiles(const Plan& plan, const RestrictedInTree& tree, std::int64_t launch, Notices& notices)
      : plan_(plan),
        tree_(tree),
        top_(*tree.repository.work_tree),
        launch_(launch),
        notices_(notices) {
    for (const IndexEntry& entry : tree.entries) {
      if (is_on_host(entry)) before_[entry.path] = entry.id;
    }
  }

  void run() {
    const RealPath& own = tree_.repository.own;
    if (stamp_of(own.child("index")) != tree_.index) name_stale();
    if (stamp_of(own.child("COMMIT_EDITMSG")) != tree_.commit_message) name_left_out();
    if (!before_.empty() && stamp_of(own) != tree_.git_directory) name_stopped_checkout();
  }

 private:
  /// A copy of a hooks folder speaks for itself.
  [[nodiscard]] bool is_on_host(const IndexEntry& entry) const {
    const auto has_it = [&](const auto& copy) {
      return is_within(join_path(top_, entry.path), copy.first);
    };
    return (S_ISREG(entry.mode) || S_ISLNK(entry.mode)) &&
           std::ranges::none_of(plan_.git.copies, has_it);
  }

  [[nodiscard]] bool holds(const std::string& path, const std::string& id) const {
    return holds_blob(join_path(top_, path), tree_.hash, id);
  }

  [[nodiscard]] std::string git_command(const std::string& words,
                                        const std::vector<std::string>& paths) const {
    std::string command = "git -C " + shell_word(top_) + " --literal-pathspecs " + words;
    for (const std::string& path : paths) command += " " + shell_word(path);
    return command;
  }

  /// A checkout goes on when it cannot replace a file. The next `commit -a` would record the old
  /// one.
  void name_stale() {
    std::map<std::string, std::string> gone = before_;
    std::vector<std::string> stale;
    std::vector<std::string> edited;
    for (const IndexEntry& entry :
         read_git_index(tree_.repository.own, tree_.hash, tree_.paths).entries) {
      const auto old = gone.extract(entry.path);
      if (!is_on_host(entry) || (old && old.mapped() == entry.id) || holds(entry.path, entry.id))
        continue;
      const FileKind kind = examine(join_path(top_, entry.path)).best_effort().kind;
      const bool loses_nothing =
          kind == FileKind::kMissing || (old && holds(entry.path, old.mapped()));
      (loses_nothing ? stale : edited).push_back(entry.path);
    }
    const std::string cause = "git inside could not update the restricted ";
    if (!stale.empty())
      notices_.emplace_back(cause + some_of(stale),
                            "to finish its work: " + git_command("restore --", stale));
    if (!edited.empty()) {
      notices_.emplace_back(cause + some_of(edited) + ", which you have changed",
                            "to see the difference: " + git_command("diff --", edited));
    }
    std::vector<std::string> left;
    for (const auto& [path, id] : gone) {
      if (holds(path, id)) left.push_back(path);
    }
    if (left.empty()) return;
    notices_.emplace_back(
        "git no longer tracks the restricted " + some_of(left) + ", which it cannot remove inside",
        "if it should go: " + git_command("clean -fx --", left));
  }

  void name_left_out() {
    std::vector<std::string> paths = tree_.left_out;
    for (const IndexEntry& entry :
         read_git_index(tree_.repository.own, tree_.hash, tree_.paths).entries) {
      std::erase(paths, entry.path);
      const auto old = before_.find(entry.path);
      const bool is_as_at_launch = old != before_.end() && old->second == entry.id;
      if (!is_as_at_launch || std::ranges::count(tree_.denied, entry.path) == 0) continue;
      if (!holds(entry.path, entry.id)) paths.push_back(entry.path);
    }
    if (paths.empty()) return;
    notices_.emplace_back(
        "git inside has left out " + some_of(paths) + ", which the policy restricts",
        "unless it is a secret, add it outside: " + git_command("add --", paths));
  }

  /// A merge or a rebase stops when it cannot replace a file, and leaves the others replaced.
  void name_stopped_checkout() {
    const MayRead any = [](const RealPath&) { return true; };
    GitHistory history(reader_, tree_.repository, any);
    for (const std::string& commit : known_tips(any)) {
      std::vector<std::string> blocked;
      for (const auto& [path, id] : before_) {
        const std::optional<TreeEntry> wanted = history.entry(commit, path);
        const std::optional<TreeEntry> now = history.entry(history.head(), path);
        if (now && now->id == id && (!wanted || wanted->id != id)) blocked.push_back(path);
      }
      if (blocked.empty() || !was_partly_checked_out(history, commit, "")) continue;
      notices_.emplace_back("git inside cannot update the restricted " + some_of(blocked) +
                                ", and seems to have stopped halfway",
                            "set its changes aside, and then repeat the command outside: " +
                                git_command("stash --include-untracked", {}));
      return;
    }
  }

  /// The commits that git may have been heading for: what it has fetched, and the branches.
  std::set<std::string> known_tips(const MayRead& may_read) {
    constexpr size_t kMostTips = 100;
    const RealPath& common = tree_.repository.common;
    std::vector<std::string> lines =
        split(reader_.text_if_readable(tree_.repository.own.child("FETCH_HEAD"), may_read), "\n");
    lines.resize(std::min<size_t>(lines.size(), 1));
    std::vector<std::string> paths{join_path(common, "refs/heads"),
                                   join_path(common, "refs/remotes")};
    for (size_t i = 0; i < std::min(paths.size(), kMostTips); ++i) {
      for (const std::string& name : reader_.names(paths[i]))
        paths.push_back(join_path(paths[i], name));
      lines.emplace_back(reader_.text_if_readable(paths[i], may_read));
    }
    for (std::string& line :
         split(reader_.text_if_readable(common.child("packed-refs"), may_read), "\n")) {
      if (lines.size() < 2 * kMostTips && line.find(" refs/tags/") == std::string::npos)
        lines.push_back(std::move(line));
    }
    std::set<std::string> tips;
    for (const std::string& line : lines) tips.insert(id_from_hex(tree_.hash, line));
    tips.erase("");
    return tips;
  }

  /// Whether the run has written a file in `folder` as `commit` has it, and as the index does not.
  bool was_partly_checked_out(GitHistory& history, const std::string& commit,
                              const std::string& folder) {
    std::map<std::string, std::string> now;
    for (TreeEntry& entry : history.entries(history.head(), folder))
      now[entry.name] = std::move(entry.id);
    return std::ranges::any_of(history.entries(commit, folder), [&](const TreeEntry& entry) {
      const std::string path = folder + entry.name;
      const FileStamp file = stamp_of(join_path(top_, path));
      if (now[entry.name] == entry.id || file.inode == 0 || entry.name.starts_with("..") ||
          entry.name == ".")
        return false;
      if (S_ISDIR(entry.mode)) return was_partly_checked_out(history, commit, path + "/");
      if (file.changed_at < launch_ || !holds(path, entry.id)) return false;
      const GitIndex index = read_git_index(tree_.repository.own, tree_.hash, {path});
      return index.entries.empty() || index.entries[0].id != entry.id;
    });
  }

  const Plan& plan_;
  const RestrictedInTree& tree_;
  const RealPath& top_;
  std::int64_t launch_;
  Notices& notices_;
  std::map<std::string, std::string> before_;  ///< Each file's id in the index at launch.
  Resolver disk_;
  GitReader reader_{disk_, plan_.anchors.environment, ""};
};

}  // namespace

void name_what_git_missed(const Plan& plan, std::int64_t launch, Notices& notices) {
  for (const RestrictedInTree& tree : plan.git.restricted) {
    try_step(notices, "compare the restricted files with git's",
             [&] { MissedFiles(plan, tree, launch, notices).run(); });
  }
}

}  // namespace sbx::bwrap

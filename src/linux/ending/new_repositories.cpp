// A command can make a repository, and list it in the index. `git status` outside then enters it,
// and obeys its config. This follows the same pointers as git, and believes each of them.

#include <algorithm>

#include "base/text.h"
#include "git/obeyed.h"
#include "git/objects.h"
#include "linux/ending/quarantine.h"

namespace sbx::bwrap {
namespace {

constexpr const char* kIsNewHook = "git outside would run it";

bool may_be_run(const std::string& name) {
  return !name.ends_with(".sample") && name != kOwnInHooks &&
         name.find(".quarantined") == std::string::npos;
}

/// With any other folder, a checkout outside would write there.
bool names_own_work_tree(GitReader& reader, const RealPath& own, const GitSetting& setting) {
  if (setting.key != "core.worktree" || !setting.older_value.empty()) return false;
  const auto repository = repository_at(reader, reader.resolve(join_path(own, setting.value)).path);
  return repository && repository->own == own;
}

/// Leaves only the inert settings in a config file. The file as it was is quarantined.
void settle_config(GitReader& reader, const RealPath& file, Notices& notices) {
  if (!reader.exists(file)) return;
  const Resolved target = reader.resolve(file);
  const bool is_own_file = target.kind == FileKind::kFile && is_within(target.path, file.parent());
  Looked<std::string> text = read_file(is_own_file ? target.path.str() : "");
  if (!text.is_found()) {
    quarantine(file, "git outside would obey it, and it cannot be checked", notices);
    return;
  }
  std::vector<GitSetting> settings = parse_git_config(std::move(text).required());
  std::vector<std::string> keys;
  std::erase_if(settings, [&](const GitSetting& setting) {
    if (is_inert(setting) || names_own_work_tree(reader, file.parent(), setting)) return false;
    keys.push_back(setting.key);
    return true;
  });
  const std::string reason =
      "git outside would obey " + some_of(keys) + " in it; its other settings stay";
  if (!keys.empty() && quarantine(file, reason, notices))
    write_new_file(file, git_config_text(settings), 0644);
}

class RepositorySettler {
 public:
  RepositorySettler(const QuarantinePlan& plan, const PathMap<Gitlinks>& known,
                    const Environment& environment, Notices& notices)
      : plan_(plan), known_(known), environment_(environment), notices_(notices) {
    for (const GitRepository& repository : plan.repositories) {
      protected_.insert(repository.common);
      if (repository.work_tree) work_trees_.emplace(*repository.work_tree, repository.own);
      queue_.push_back({.own = repository.own, .work_tree = repository.work_tree});
    }
  }

  void run() {
    for (const RealPath& folder : plan_.starts) {
      attempt(folder, [&] {
        queue_work_tree(folder, std::nullopt);
        const bool has_rest =
            reader_.exists(folder.child("objects")) || reader_.exists(folder.child("commondir"));
        if (reader_.exists(folder.child("HEAD")) && has_rest) queue_.push_back({.own = folder});
      });
    }
    while (!queue_.empty()) {
      const Visit next = std::move(queue_.back());
      queue_.pop_back();
      const bool is_first = visited_.emplace(next.own, next.work_tree.value_or(next.own)).second;
      if (is_first) attempt(next.own, [&] { visit(next); });
    }
    for (const auto& one : entered_) {
      attempt(one.first, [&] { settle_scripts(one.first, one.second); });
    }
  }

 private:
  struct Visit {
    RealPath own;
    std::optional<RealPath> work_tree;
  };

  void attempt(const std::string& path, const std::function<void()>& step) {
    try_step(notices_, "check what git would run in " + quote(path), step);
  }

  /// `around` is the work tree whose index lists this one, if any does.
  void queue_work_tree(const std::string& folder, const std::optional<RealPath>& around) {
    const RealPath tree = reader_.resolve(folder).path;
    const std::optional<GitRepository> repository = repository_at(reader_, tree);
    if (!repository) return;
    queue_.push_back({.own = repository->own, .work_tree = tree});
    const auto known = work_trees_.find(tree);
    const bool is_new = known == work_trees_.end() || known->second != repository->own;
    if (around && is_new) entered_.emplace(tree, *around);
  }

  void visit(const Visit& repository) {
    const RealPath& own = repository.own;
    const std::optional<Resolved> redirected = follow_pointer(reader_, own, "commondir");
    const RealPath common = redirected ? redirected->path : own;
    settle_unprotected(common.child("config"));
    if (!protected_.contains(common)) attempt(common, [&] { settle_hooks(common.child("hooks")); });
    const RealPath own_config = own.child("config.worktree");
    if (reader_.exists(own_config) && has_work_tree_config(reader_, common))
      settle_unprotected(own_config);

    if (repository.work_tree) {
      attempt(own, [&] { queue_work_tree(*repository.work_tree, std::nullopt); });
      attempt(own, [&] { queue_gitlinks(own, common, *repository.work_tree); });
    }
    attempt(own, [&] { queue_modules(own.child("modules")); });
    for (const std::string& name : reader_.names(common.child("worktrees"))) {
      const Resolved linked = reader_.resolve(join_path(common, "worktrees/" + name));
      if (linked.kind == FileKind::kFolder) queue_own(linked.path);
    }
  }

  void queue_own(const RealPath& own) {
    queue_.push_back({.own = own});
    attempt(own, [&] { queue_.back().work_tree = repository_in(reader_, own).work_tree; });
  }

  void settle_unprotected(const RealPath& config) {
    if (!plan_.could_write(config) || !settled_.insert(config).second) return;
    attempt(config, [&] {
      if (!plan_.configs.contains(reader_.resolve(config).path))
        settle_config(reader_, config, notices_);
    });
  }

  void settle_hooks(const RealPath& folder) {
    if (!plan_.could_write(folder) || !settled_.insert(folder).second) return;
    if (disk_.status(folder).kind == FileKind::kLink) {
      quarantine(folder, "git outside would run the hooks that it leads to", notices_);
      return;
    }
    for (const std::string& name : reader_.names(folder)) {
      const RealPath hook = folder.child(name);
      if (may_be_run(name)) attempt(hook, [&] { quarantine(hook, kIsNewHook, notices_); });
    }
  }

  void queue_gitlinks(const RealPath& own, const RealPath& common, const RealPath& tree) {
    const auto known = known_.find(own);
    const bool is_as_read =
        known != known_.end() && known->second.index == stamp_of(own.child("index"));
    const Gitlinks gitlinks =
        is_as_read ? known->second : read_gitlinks(own, hash_of(reader_, common));
    for (const std::string& path : gitlinks.paths) {
      attempt(tree, [&] { queue_work_tree(join_path(tree, path), tree); });
    }
    for (const std::string& path : gitlinks.unlisted)
      queue_all_below(reader_.resolve(join_path(tree, path)).path, tree);
  }

  void queue_all_below(const RealPath& folder, const RealPath& tree) {
    if (disk_.status(folder).kind != FileKind::kFolder || !is_within(folder, tree)) return;
    queue_work_tree(folder, tree);
    for (const std::string& name : reader_.names(folder)) {
      if (name != ".git") queue_all_below(folder.child(name), tree);
    }
  }

  /// `git fetch` enters these even if they are not checked out. A name may hold slashes.
  void queue_modules(const std::string& path) {
    const Resolved folder = reader_.resolve(path);
    if (folder.kind != FileKind::kFolder || !plan_.could_write(folder.path) ||
        !listed_.insert(folder.path).second)
      return;
    const auto has = [&](const char* name) { return reader_.exists(folder.path.child(name)); };
    const bool is_whole = has("HEAD") && has("objects") && has("refs");
    if (is_whole || has("commondir")) queue_own(folder.path);
    if (is_whole && name_of(path) != "modules") return;
    for (const std::string& name : reader_.names(folder.path))
      queue_modules(folder.path.child(name));
  }

  /// A setting of the user's own may name hooks or a script by a relative path, which in a new work
  /// tree leads to the command's files. Those that equal their twins in `around` may stay.
  void settle_scripts(const RealPath& tree, const RealPath& around) {
    Resolver disk;
    GitReader reader(disk, environment_, home_folder(environment_));
    GitSurvey survey(reader);
    survey.add_work_tree(tree);
    const auto settle = [&](const std::string& path) {
      const RealPath file = disk.locate(path).path;
      if (!is_within(file, tree) || reader.kind_of(file) != FileKind::kFile ||
          !plan_.could_write(file))
        return;
      const std::string name = path_below(tree, file);
      if (("/" + name + "/").find("/.git/") != std::string::npos) return;
      const bool is_twin = read_file(file).is_found() &&
                           read_file(join_path(around, name)).best_effort() == reader.text(file);
      if (!is_twin) quarantine(file, kIsNewHook, notices_);
    };
    for (const ObeyedPath& obeyed : survey.obeyed()) {
      if (obeyed.role == ObeyedAs::kOther) settle(obeyed.path);
      if (obeyed.role != ObeyedAs::kHooks) continue;
      for (const std::string& name : reader.names(obeyed.path)) {
        if (may_be_run(name)) settle(join_path(obeyed.path, name));
      }
    }
  }

  const QuarantinePlan& plan_;
  const PathMap<Gitlinks>& known_;
  const Environment& environment_;
  Notices& notices_;
  Resolver disk_;
  GitReader reader_{disk_, environment_, ""};
  PathSet protected_;             ///< The main git directories of the launch.
  PathMap<RealPath> work_trees_;  ///< Those of the launch, each with its git directory.
  PathMap<RealPath> entered_;     ///< New ones that an index lists, each with the one around it.
  std::vector<Visit> queue_;
  std::set<std::pair<std::string, std::string>> visited_;
  PathSet settled_;
  PathSet listed_;
};

}  // namespace

void settle_repositories(const QuarantinePlan& plan, const PathMap<Gitlinks>& known,
                         const Environment& environment, Notices& notices) {
  RepositorySettler(plan, known, environment, notices).run();
}

void settle_work_tree_configs(const RealPath& common, Notices& notices) {
  Resolver disk;
  const Environment no_variables;
  GitReader reader(disk, no_variables, "");
  settle_config(reader, common.child("config.worktree"), notices);
  for (const std::string& name : reader.names(common.child("worktrees"))) {
    const RealPath own = reader.resolve(join_path(common, "worktrees/" + name)).path;
    if (is_within(own, common)) settle_config(reader, own.child("config.worktree"), notices);
  }
}

}  // namespace sbx::bwrap

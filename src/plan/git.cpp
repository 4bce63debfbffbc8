// filesystem.git: lets git record work, and keeps a command from choosing what git runs later.
// Every file read here may have been written by a command, so none is trusted to grant anything
// unless the repository that it points at points back.

#include "plan/git.h"

#include <algorithm>

#include "base/text.h"
#include "git/config.h"
#include "git/obeyed.h"
#include "git/objects.h"
#include "git/refs.h"
#include "plan/grants.h"

namespace sbx {
namespace {

/// The name of the remote whose objects are in `objects`, or "".
std::string remote_with(GitReader& reader, const GitRepository& clone, const RealPath& objects) {
  for (const GitSetting& setting : reader.settings(clone.common.child("config"))) {
    if (setting.generic_key() != "remote.*.url" || !setting.value.starts_with('/')) continue;
    const RealPath source = reader.resolve(setting.value).path;
    const std::optional<GitRepository> checkout = repository_at(reader, source);
    const RealPath directory = checkout ? checkout->common : source;
    if (directory.child("objects") == objects) return setting.subsection();
  }
  return "";
}

bool is_cloned_from(GitReader& reader, const GitRepository& clone, const RealPath& objects) {
  const std::string remote = remote_with(reader, clone, objects);
  if (remote.empty()) return false;
  // Neither an id nor a commit may come from a link to the source, or from the clone itself.
  const auto in_clone = [&](const RealPath& path) { return is_within(path, clone.common); };
  const auto in_source = [&](const RealPath& path) { return is_within(path, objects); };
  GitObjects source(reader, objects, hash_of(reader, clone.common), in_source);
  for (const std::string& ref : {"refs/remotes/" + remote + "/HEAD", std::string("HEAD")}) {
    if (source.find(resolve_git_ref(reader, clone, ref, in_clone), "commit") != nullptr)
      return true;
  }
  return false;
}

/// Shows the objects that a clone made with --shared borrows, where they would be out of sight.
///
/// The source does not point back, and a command could have made the whole clone. So the source
/// must be one of the clone's remotes, the git directory must be closed to this command's writes,
/// and the clone must name a commit of the source, which only a reader of the source could know.
void reveal_borrowed_objects(GrantPhase& phase, GitReader& reader,
                             const GitRepository& repository) {
  const Verdict verdict = phase.access.verdict(repository.common);
  const RealPath own_objects = repository.common.child("objects");
  if (!verdict.reads_host()) return;
  for (const Resolved& objects : alternates_of(reader, own_objects)) {
    if (phase.access.verdict(objects.path).reads_host()) continue;
    const bool is_fixed = phase.git.mode == GitMode::kReadOnly || !verdict.writes_host();
    const bool is_named_by_rule = phase.access.grant_on(objects.path) != nullptr;
    if (is_fixed && !is_named_by_rule && is_cloned_from(reader, repository, objects.path)) {
      phase.reveal(objects, own_rule(Rule::Kind::kGit, objects.path),
                   GrantPhase::Hiding::kOverride);
      continue;
    }
    phase.caution(
        "git borrows objects from " + quote(objects.path) + ", which the command cannot read",
        "if you made this clone, add --read " + shell_word(objects.path));
  }
}

Protection::IfMissing protection_for(WhenMissing when_missing) {
  switch (when_missing) {
    case WhenMissing::kMakeFile:
      return Protection::IfMissing::kMakeFile;
    case WhenMissing::kMakeFolder:
      return Protection::IfMissing::kMakeFolder;
    case WhenMissing::kHold:
      return Protection::IfMissing::kHold;
    default:
      return Protection::IfMissing::kIgnore;
  }
}

class GitRules {
 public:
  explicit GitRules(GrantPhase& phase)
      : phase_(phase), reader_(git_reader_for(phase.anchors, phase.disk)) {}

  /// Gives a git directory that lies outside its work tree the access that one inside would have.
  void open_git_directory(const RealPath& top) {
    const std::optional<GitRepository> repository = repository_at(reader_, top);
    if (!repository) return;
    const bool is_named_by_file = reader_.kind_of(top.child(".git")) == FileKind::kFile;
    if (is_named_by_file && is_genuine(*repository)) {
      open(repository->common, top);
    } else if (is_named_by_file && is_writable(top) && !is_within(repository->own, top)) {
      doubt_pointer(top);
    }
    reveal_borrowed_objects(phase_, reader_, *repository);
  }

  void protect(const PathSet& tops, bool can_write) {
    GitSurvey survey(reader_);
    for (const RealPath& top : tops) {
      survey.add_work_tree(top);
      const bool is_bare = reader_.exists(top.child("hooks")) && is_git_directory(reader_, top);
      if (is_bare) survey.add_repository(repository_in(reader_, top));
    }
    const auto named = repository_from_variables(reader_, phase_.anchors.current_folder);
    if (named) survey.add_repository(*named);
    if (phase_.git.mode != GitMode::kWrite) propose_git_copies(phase_, reader_, survey);
    if (!can_write) return;

    for (const GitRepository& repository : survey.repositories()) {
      phase_.git_directories.insert(repository.common);
      keep_from_pruning(repository);
      if (phase_.git.mode == GitMode::kReadOnly) protect({.path = repository.common});
    }
    if (phase_.git.mode == GitMode::kWrite) return;
    std::vector<ObeyedPath> obeyed = survey.obeyed();
    for (const GitRepository& repository : survey.repositories())
      let_be_removed(repository, obeyed);
    for (const ObeyedPath& one : obeyed) protect(one);
    if (phase_.is_watched()) prepare_for_end(survey, obeyed);
    for (const RealPath& file : survey.redirections()) {
      phase_.diagnostics.warnings.emplace_back(
          quote(file) + " sends git to another config and other hooks, and git did not make it",
          "unless you did, remove it before you run git here: rm " + shell_word(file));
    }
    for (const RealPath& file : survey.dormant_configs()) {
      phase_.caution("git does not read " + quote(file) +
                         " yet, and would obey it after `git sparse-checkout`",
                     "unless you wrote it, remove it: rm " + shell_word(file));
    }
  }

 private:
  [[nodiscard]] bool is_writable(const RealPath& path) const {
    return phase_.access.verdict(path).writes_host();
  }

  bool is_genuine(const GitRepository& repository) {
    if (!points_back(reader_, repository)) return false;
    // A linked work tree's own directory could be a forgery, if it lies where the command writes.
    const RealPath& own = repository.own;
    const bool is_forgeable = is_writable(own) || is_within(own, phase_.anchors.project);
    return own == repository.common || !is_forgeable || is_writable(repository.common);
  }

  void open(const RealPath& folder, const RealPath& top) {
    if (phase_.access.grant_on(folder) != nullptr || is_writable(folder)) return;
    const Resolved target{.path = folder, .kind = FileKind::kFolder};
    const Rule rule = own_rule(Rule::Kind::kGit, folder);
    if (!is_writable(top)) {
      phase_.reveal(target, rule, GrantPhase::Hiding::kRespect);
    } else if (phase_.git.mode == GitMode::kReadOnly) {
      phase_.reveal(target, rule, GrantPhase::Hiding::kOverride);
    } else {
      phase_.grant(target, Access::kWrite, rule);
    }
  }

  void doubt_pointer(const RealPath& top) {
    phase_.diagnostics.lint_warnings.emplace_back(
        quote(top.child(".git")) +
            " names a git directory that does not point back, so it gains no access",
        "run `git worktree repair`; after --separate-git-dir, set core.worktree to the work tree; "
        "or grant that directory yourself");
  }

  void protect(const ObeyedPath& obeyed) {
    using Presence = MountPoint::Presence;
    // A mount needs a file to lie on, and git would trip on a placeholder with this name.
    const bool needs_mount_point =
        obeyed.when_missing == WhenMissing::kRemove && !phase_.capabilities.rules_follow_names;
    if (needs_mount_point && !reader_.exists(obeyed.path)) {
      const RealPath path = reader_.resolve(obeyed.path).path;
      if (phase_.git.mode != GitMode::kCommit || !is_writable(path)) return;
      phase_.forbidden.emplace(path, own_rule(Rule::Kind::kGit, path));
      return;
    }
    phase_.protections.push_back(
        {.path = obeyed.path,
         .reason = Rule::Kind::kGit,
         .if_missing = protection_for(obeyed.when_missing),
         .presence = obeyed.may_vanish ? Presence::kFleeting : Presence::kNamed});
  }

  /// `git worktree remove` would stop halfway at a mount. So where a linked work tree has nothing
  /// else to protect, its pointers are taken out of `obeyed`, and the guard watches them.
  void let_be_removed(const GitRepository& repository, std::vector<ObeyedPath>& obeyed) {
    const bool can_be_watched =
        phase_.is_watched() && phase_.capabilities.no_watch.empty() && phase_.store.draft.empty();
    if (!can_be_watched || repository.own == repository.common || !repository.work_tree) return;
    const RealPath& tree = *repository.work_tree;
    if (phase_.git.mode != GitMode::kCommit || is_within(phase_.anchors.project, tree) ||
        !is_writable(tree.parent()) || !is_writable(repository.own.parent())) {
      return;
    }
    PathMap<std::string> pointers;
    for (const RealPath& file :
         {tree.child(".git"), repository.own.child("commondir"), repository.own.child("gitdir")}) {
      // An empty one is being written by git outside, which the guard must not undo.
      if (phase_.disk.status(file).kind != FileKind::kFile || reader_.text(file).empty()) return;
      pointers[file] = reader_.text(file);
    }
    const auto is_pointer = [&](const ObeyedPath& one) { return pointers.contains(one.path); };
    const auto is_in_the_way = [&](const ObeyedPath& one) {
      return !is_pointer(one) && (is_within(one.path, tree) || is_within(one.path, repository.own));
    };
    if (std::ranges::any_of(obeyed, is_in_the_way)) return;
    std::erase_if(obeyed, is_pointer);
    phase_.git.pointers.merge(pointers);
  }

  /// Notes what is protected, so that the end of the run can tell what else git outside would obey.
  void prepare_for_end(const GitSurvey& survey, const std::vector<ObeyedPath>& obeyed) {
    QuarantinePlan& end = phase_.quarantine;
    end.repositories = survey.repositories();
    phase_.git.gitlinks = survey.gitlinks();
    for (const ObeyedPath& one : obeyed) {
      if (one.role == ObeyedAs::kConfig) end.configs.insert(reader_.resolve(one.path).path);
    }
    for (RealPath folder = phase_.anchors.project;; folder = folder.parent()) {
      end.starts.push_back(folder);
      if (!phase_.anchors.work_trees.empty()) forbid_head_in(folder);
      if (folder == phase_.anchors.top() || folder.is_root()) break;
    }
    for (const GitRepository& repository : end.repositories) {
      if (repository.work_tree) forbid_head_in(*repository.work_tree);
    }
  }

  /// git takes a folder with a HEAD, objects and refs for a repository, and obeys its config.
  void forbid_head_in(const RealPath& folder) {
    const RealPath head = folder.child("HEAD");
    const FileKind kind = phase_.disk.status(head).kind;
    if (!is_writable(head) || (kind != FileKind::kMissing && kind != FileKind::kFolder)) return;
    phase_.forbidden.emplace(head, own_rule(Rule::Kind::kGit, head));
  }

  /// git deletes the HEAD and the index of a linked work tree whose .git it cannot find.
  void keep_from_pruning(const GitRepository& repository) {
    const bool is_linked = repository.own != repository.common && repository.work_tree;
    if (!is_linked || !is_writable(repository.own)) return;
    const RealPath dot_git = repository.work_tree->child(".git");
    if (!reader_.exists(dot_git)) return;
    if (!phase_.capabilities.rules_follow_names) {
      phase_.linked_work_trees.insert(*repository.work_tree);
    } else if (!phase_.access.verdict(dot_git).reads_host()) {
      protect({.path = repository.own, .may_vanish = true});
    }
  }

  GrantPhase& phase_;
  GitReader reader_;
};

}  // namespace

void add_git(GrantPhase& phase) {
  if (phase.policy.git) {
    phase.git.mode = phase.policy.git->value;
    phase.git.rule = phase.policy.git->rule;
  }
  PathSet tops(phase.anchors.work_trees.begin(), phase.anchors.work_trees.end());
  for (const Grant* grant : phase.access.grants()) {
    const bool is_folder = phase.disk.status(grant->path).kind == FileKind::kFolder;
    if (grant->access == Access::kWrite && is_folder) tops.insert(grant->path);
  }
  GitRules rules(phase);
  for (const RealPath& top : tops) rules.open_git_directory(top);

  const auto writes = [](const GrantPattern& grant) { return grant.access == Access::kWrite; };
  const bool can_write =
      !phase.write_grants.empty() || std::ranges::any_of(phase.grant_patterns, writes);
  rules.protect(tops, can_write);
}

GitReader git_reader_for(const Anchors& anchors, Resolver& disk) {
  return {disk, anchors.environment, anchors.home ? anchors.home->str() : ""};
}

MayRead readable_under(const AccessRules& access) {
  return [&access](const RealPath& path) { return access.verdict(path).reads_host(); };
}

std::optional<RealPath> repository_ceiling(const Anchors& anchors, const PathSet& write_grants,
                                           const RealPath& path) {
  if (is_within(path, anchors.top())) return anchors.top();
  for (const RealPath& root : write_grants) {
    if (is_within(path, root)) return root;
  }
  return std::nullopt;
}

std::vector<std::string> MaskedWorkTree::paths() const {
  std::vector<std::string> all;
  for (const std::vector<RealPath>* list : {&masked, &locked}) {
    for (const RealPath& path : *list) all.push_back(path_below(*repository.work_tree, path));
  }
  return all;
}

GitIndex MaskedWorkTree::read_index(GitReader& reader) const {
  return read_git_index(repository.own, hash_of(reader, repository.common), paths());
}

PathMap<MaskedWorkTree> masked_work_trees(const Anchors& anchors, const PathSet& write_grants,
                                          const AccessRules& access,
                                          const PathMap<MountPoint>& mount_points,
                                          GitReader& reader) {
  PathMap<MaskedWorkTree> trees;
  RepositoryFinder finder(reader);
  for (const auto& [path, point] : mount_points) {
    const std::optional<RealPath> top = repository_ceiling(anchors, write_grants, path);
    if (!top || point.kind == FileKind::kLink) continue;
    const Verdict verdict = access.verdict(path);
    const Verdict around = access.verdict(path.parent());
    const bool is_masked = point.presence != MountPoint::Presence::kAbsent && around.reads_host() &&
                           !verdict.reads_host();
    const bool is_locked = around.writes_host() && !verdict.write();
    if ((!is_masked && !is_locked) || (!is_masked && name_of(path) == ".git")) continue;
    const GitRepository* repository = finder.around(path, *top);
    if (repository == nullptr || is_within(path, repository->work_tree->child(".git"))) continue;
    MaskedWorkTree& tree =
        trees.try_emplace(*repository->work_tree, MaskedWorkTree{.repository = *repository})
            .first->second;
    (is_masked ? tree.masked : tree.locked).push_back(path);
  }
  return trees;
}

}  // namespace sbx

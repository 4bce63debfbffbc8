#include "draft/repository.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "base/files.h"
#include "base/text.h"
#include "git/config.h"
#include "paths/path.h"
#include "paths/resolver.h"
#include "plan/store.h"
#include "store/files.h"

namespace sbx {
namespace {

constexpr std::string_view kBranches = "refs/heads/";
constexpr std::string_view kSubmoduleMode = "160000";

/// While one of these is there, part of the work is in files that only git can carry on from.
constexpr std::array kUnfinished{"MERGE_HEAD",   "CHERRY_PICK_HEAD", "REVERT_HEAD",
                                 "rebase-merge", "rebase-apply",     "sequencer"};

std::string below(const std::string& folder, const std::string& path) {
  return folder.empty() ? path : path.substr(std::min(path.size(), folder.size() + 1));
}

std::string short_ref(const std::string& name) {
  return name.starts_with(kBranches) ? name.substr(kBranches.size()) : name;
}

std::string spare_ref(const std::string& id) { return join_path(kSpareRefs, id); }

std::string id_in(const std::string& entry) { return entry.substr(entry.find(' ') + 1); }

std::string head_in_words(const GitHead& head) {
  return head.branch.empty() ? "a detached HEAD" : quote(short_ref(head.branch));
}

/// The state of the git directory `path` as the draft sees it.
GitStateFiles state_in_draft(const Draft& draft, const std::string& path,
                             const std::vector<DraftChange>& changes) {
  const std::string hosts = join_path(draft.project(), path);
  GitStateFiles files = state_at(hosts).is_folder() ? git_state_files(hosts) : GitStateFiles{};
  for (const DraftChange& change : changes) {
    const std::string relative = below(path, change.path);
    if (!is_within(change.path, path) || !is_git_state(relative)) continue;
    files.erase(relative);
    if (change.draft.is_file() && !relative.ends_with(".lock")) files[relative] = change.contents;
  }
  return files;
}

/// The index is left out, since even `git status` writes it.
bool have_same_refs(const GitStateFiles& first, const GitStateFiles& second) {
  const auto is_in = [](const GitStateFiles& files) {
    return [&files](const auto& entry) {
      const auto& [name, file] = entry;
      return is_index_file(name) || (files.contains(name) && have_same_bytes(file, files.at(name)));
    };
  };
  return std::ranges::all_of(first, is_in(second)) && std::ranges::all_of(second, is_in(first));
}

/// A hard link is enough, unless the file is swapped for a link while `diff` reads a live draft.
void link_regular(const std::string& from, const std::string& to) {
  make_folders(parent_of(to));
  const Fd folder = open_folder(parent_of(from));
  if (linkat(folder.get(), name_of(from).c_str(), AT_FDCWD, to.c_str(), 0) != 0) {
    if (errno != EEXIST) copy_file(from, to);
  } else if (!state_at(to).is_file()) {
    throw Error(quote(from) + " has just been replaced", "try again");
  }
}

}  // namespace

bool is_plain_git_file(const std::string& relative, const DraftChange& change) {
  const std::string top = relative.substr(0, relative.find('/'));
  if (is_git_state(relative) || top == "objects" || relative.ends_with(".lock")) return false;
  // The draft may have finished a merge or a rebase that the host began.
  const bool is_of_merge = top == "MERGE_MSG" || top == "MERGE_MODE" || top == "REBASE_HEAD";
  if (is_of_merge || std::ranges::count(kUnfinished, top) > 0) return !change.draft.exists();
  // git names its notes on the latest command in capitals: ORIG_HEAD, COMMIT_EDITMSG and so on.
  const bool is_note = top.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == std::string::npos;
  const bool is_derived = top.starts_with("gc.") || top == "shallow" || relative == "info/refs";
  if (is_note || is_derived) return false;
  // Other folders hold data, such as the objects of Git LFS, which the host's commits may need.
  const bool removes = change.host.exists() && change.draft.kind != change.host.kind;
  return !removes || top == "hooks" || top == "info";
}

DraftRepository::DraftRepository(const Draft& draft, std::string path,
                                 const std::vector<DraftChange>& changes)
    : draft_(&draft), path_(std::move(path)) {
  try {
    read(changes);
    decide();
  } catch (const Error& error) {
    work_tree_.reset();
    refs_ = {};
    index_ = {};
    // A repository that the draft has left alone is in nobody's way, whatever state it is in.
    const std::string start = draft.baseline().start_of(path_);
    const bool is_untouched = state_at(start).exists()
                                  ? have_same_refs(git_state_files(start), draft_files_)
                                  : std::ranges::none_of(changes, [&](const DraftChange& change) {
                                      return is_git_state(below(path_, change.path));
                                    });
    if (!is_untouched) obstacle_ = error.message;
  }
}

std::string DraftRepository::host_path(const std::string& name) const {
  return joined(join_path(draft_->project(), path_), name);
}

std::string DraftRepository::temporary(const std::string& name) const {
  return join_path(draft_->temporary_folder(), stored_name("/" + path_) + "/" + name);
}

std::string DraftRepository::in_work_tree(const std::string& path) const {
  return below(work_tree_.value_or(""), path);
}

Git DraftRepository::copy_of(const std::string& name, const GitStateFiles& files) const {
  GitStateFiles all = files;
  if (state_at(host_path("shallow")).is_file()) all["shallow"] = host_path("shallow");
  return make_git_directory(*draft_, temporary(name), format_, all, temporary("objects"));
}

GitState DraftRepository::read_copy(const std::string& name, const Git& git) const {
  GitState state = git.read_refs();
  if (!work_tree_) return state;
  // Listing a large index is slow, so one that equals the host's shares the host's listing.
  const std::string own = temporary(name + "/index");
  const std::string hosts = temporary("host/index");
  const bool is_hosts =
      state_at(own).is_file() && state_at(hosts).is_file() && have_same_bytes(own, hosts);
  state.index = is_hosts ? host_.index : git.read_index();
  return state;
}

void DraftRepository::read(const std::vector<DraftChange>& changes) {
  draft_files_ = state_in_draft(*draft_, path_, changes);
  if (!holds_repository(host_path(""))) throw Error("the host has removed this repository");
  if (!draft_files_.contains("HEAD")) throw Error("`apply` never removes a repository");
  read_settings();
  gather_objects(changes);
  host_ = host_git_->read_refs();
  GitStateFiles hosts_index = git_state_files(host_path(""));
  std::erase_if(hosts_index, [](const auto& file) {
    return file.first != "HEAD" && !is_index_file(file.first);
  });
  if (work_tree_) host_.index = copy_of("host", hosts_index).read_index();
  draft_git_ = copy_of("draft", draft_files_);
  drafts_ = read_copy("draft", *draft_git_);
  read_baseline();
  read_linked_work_trees(changes);

  const auto is_unfinished = [&](const DraftChange& change) {
    return change.draft.exists() && std::ranges::count(kUnfinished, below(path_, change.path)) > 0;
  };
  const auto is_unmerged = [&](const auto& entry) {
    return entry.second.ends_with('\n') && entry.second != entry_at(*start_.index, entry.first);
  };
  if (std::ranges::any_of(changes, is_unfinished) ||
      std::ranges::any_of(*drafts_.index, is_unmerged)) {
    obstacle_ = "the draft is in the middle of a merge or a rebase; finish or abort it there";
  }
}

void DraftRepository::read_settings() {
  make_folders(temporary("objects/info"), 0700);
  Git git(*draft_, host_path(""));
  std::string work_tree = name_of(host_path("")) == ".git" ? parent_of(host_path("")) : "";
  const std::string text = read_file(host_path("config")).or_empty();
  for (const GitSetting& setting : parse_git_config(text)) {
    if (setting.key == "extensions.objectformat") format_.has_sha256 = setting.value == "sha256";
    if (setting.key == "extensions.refstorage") format_.has_reftable = setting.value == "reftable";
    if (setting.key == "core.bare" && setting.is_true()) work_tree.clear();
    if (setting.key == "core.worktree") {
      work_tree = Resolver().resolve(join_path(host_path(""), setting.value)).path;
    }
  }
  if (is_within(work_tree, draft_->project())) work_tree_ = below(draft_->project(), work_tree);
  // A recent git also runs hooks that the config defines.
  for (const std::string& key :
       split_at_nul(git.ask({"config", "-z", "--name-only", "--get-regexp", R"(^hook\..*\.)"}))) {
    git = git.with_setting(key.substr(0, key.rfind('.')) + ".enabled", "false");
  }
  host_git_ = git;
}

/// One folder with the objects that the host lacks, and the host's own as its alternate.
void DraftRepository::gather_objects(const std::vector<DraftChange>& changes) const {
  write_temporary(temporary("objects/info/alternates"), host_path("objects") + "\n");
  std::vector<std::string> packs;
  const auto add = [&](const std::string& relative, const std::string& file) {
    if (!is_object_file(relative) || state_at(host_path("objects/" + relative)).exists()) return;
    link_regular(file, temporary("objects/" + relative));
    if (relative.ends_with(".pack")) packs.push_back(temporary("objects/" + relative));
  };
  const std::string kept = draft_->baseline().objects_of(path_);
  walk_tree(kept, [&](const std::string& relative, const FileState& state) {
    if (state.is_file()) add(relative, join_path(kept, relative));
    return true;
  });
  const std::string objects = join_path(path_, "objects");
  for (const DraftChange& change : changes) {
    if (change.draft.is_file() && is_within(change.path, objects)) {
      add(below(objects, change.path), change.contents);
    }
  }
  // git touches a pack that has an object it needs, which copies the pack but not its index.
  for (const std::string& pack : packs) {
    if (state_at(pack.substr(0, pack.rfind('.')) + ".idx").exists()) continue;
    host_git_->run({"index-pack", pack});
  }
}

void DraftRepository::read_baseline() {
  const Baseline baseline = draft_->baseline();
  if (state_at(baseline.start_of(path_)).exists()) {
    start_git_ = copy_of("start", git_state_files(baseline.start_of(path_)));
    start_ = read_copy("start", *start_git_);
    first_commit_ = start_.head.commit;
  } else {
    guess_start();
  }
  if (state_at(baseline.applied_of(path_)).exists()) {
    start_ = read_copy("applied", copy_of("applied", git_state_files(baseline.applied_of(path_))));
  }
}

/// The baseline lacks a repository that the host made later, and a draft of version 1 has none.
void DraftRepository::guess_start() {
  bool has_new_index = false;
  walk_tree(host_path(""), [&](const std::string& relative, const FileState& state) {
    if (!is_git_state(relative) || relative == "logs") return false;
    const bool is_new = state.changed > draft_->started();
    if (is_new) (is_index_file(relative) ? has_new_index : is_start_unknown_) = true;
    return true;
  });
  if (!is_start_unknown_) {
    start_ = host_;
    if (has_new_index) start_.index = std::make_shared<GitEntries>(tree_of(host_.head.commit));
    first_commit_ = host_.head.commit;
    return;
  }
  // With no refs to start from, none is moved or deleted.
  start_ = {.head = {.branch = host_.head.branch}, .index = drafts_.index};
  if (host_.head.commit.empty() || drafts_.head.commit.empty()) return;
  first_commit_ = trim(draft_git_->ask({"merge-base", host_.head.commit, drafts_.head.commit}));
}

void DraftRepository::read_linked_work_trees(const std::vector<DraftChange>& changes) {
  std::set<std::string> names;
  for (const DraftChange& change : changes) {
    const std::vector<std::string> parts = split(below(path_, change.path), "/");
    if (parts.size() > 2 && parts[0] == "worktrees" && change.draft.exists())
      names.insert(parts[1]);
  }
  for (const std::string& name : names) {
    const std::string folder = "worktrees/" + name;
    const GitStateFiles files = state_in_draft(*draft_, join_path(path_, folder), changes);
    if (!files.contains("HEAD")) continue;
    write_temporary(temporary("draft/" + folder + "/commondir"), "../..\n");
    const Git git = copy_of("draft/" + folder, files);
    const std::string commit = git.read_refs().head.commit;
    if (!commit.empty()) linked_heads_.insert(commit);
    const std::shared_ptr<const GitEntries> index = git.read_index();
    for (const auto& [path, entry] : *index) {
      const bool is_blob = !entry.starts_with(kSubmoduleMode) && !entry.ends_with('\n');
      if (is_blob && entry != entry_at(*host_.index, path)) linked_objects_.insert(id_in(entry));
    }
  }
}

GitEntries DraftRepository::tree_of(const std::string& commit) const {
  GitEntries entries;
  if (commit.empty()) return entries;
  for (const std::string& entry : split_at_nul(draft_git_->run({"ls-tree", "-rz", commit}))) {
    // "MODE TYPE ID\tPATH"
    const size_t tab = entry.find('\t');
    const std::vector<std::string> fields = split(entry.substr(0, tab), " ");
    entries[entry.substr(tab + 1)] = fields.at(0) + " " + fields.at(2);
  }
  return entries;
}

bool DraftRepository::is_ancestor(const std::string& commit, const std::string& of) const {
  if (commit.empty() || of.empty()) return false;
  return draft_git_->run({"rev-list", "-1", commit, "^" + of, "--"}).empty();
}

void DraftRepository::decide() {
  refs_ = plan_refs(start_, drafts_, host_);
  name_diverged_refs();
  keep_unreachable();
  const std::string& commit = drafts_.head.commit;
  if (!work_tree_) return;
  if (commit == first_commit_ || commit == refs_.commit) {
    index_ = plan_index(*start_.index, *drafts_.index, *host_.index);
    return;
  }
  is_merged_ = is_ancestor(commit, refs_.commit);
  const GitEntries tree = tree_of(commit);
  for (const std::string& path : differing_paths(tree_of(first_commit_), tree)) {
    const std::string entry = entry_at(tree, path);
    if (!entry.starts_with(kSubmoduleMode)) committed_[joined(*work_tree_, path)] = entry;
  }
}

void DraftRepository::name_diverged_refs() {
  std::map<std::string, GitRef> taken = host_.refs;
  for (const RefUpdate& update : refs_.updates) taken[update.name].id = update.to;
  std::string stem = draft_->name();
  if (stem.find("..") != std::string::npos || stem.ends_with('.') || stem.ends_with(".lock")) {
    std::ranges::replace(stem, '.', '-');
  }
  stem = std::string(kBranches) + (taken.contains("refs/heads/sbx") ? "sbx-" : "sbx/") + stem;
  bool is_first = true;
  for (const RefUpdate& update : std::as_const(refs_.diverged)) {
    const bool is_head = update.name == "HEAD";
    std::string name = spare_ref(update.to);
    if (is_head || update.name.starts_with(kBranches)) {
      if (is_ancestor(update.to, is_head ? refs_.commit : host_.id_of(update.name))) continue;
      std::string branch = short_ref(update.name);
      std::ranges::replace(branch, '/', '-');
      const std::string wanted = std::exchange(is_first, false) ? stem : stem + "-" + branch;
      const auto is_taken = [&] {
        return taken.contains(name) ? taken[name].id != update.to : clashes_with_ref(taken, name);
      };
      name = wanted;
      for (int number = 2; is_taken(); ++number) name = wanted + "-" + std::to_string(number);
    }
    renamed_[update.name] = name;
    if (!taken.contains(name)) refs_.updates.push_back({.name = name, .to = update.to});
    taken[name].id = update.to;
  }
}

/// A deleted branch takes its reflog along, so only a ref keeps its commits from `git gc`.
void DraftRepository::keep_unreachable() {
  std::map<std::string, GitRef> after = host_.refs;
  std::map<std::string, std::string> doubtful;
  for (const RefUpdate& update : refs_.updates) {
    if (!update.from.empty()) doubtful[update.from] = update.name;
    after[update.name].id = update.to;
  }
  if (refs_.head && host_.head.branch.empty()) doubtful[host_.head.commit] = "HEAD";
  for (const std::string& id : linked_heads_) doubtful.emplace(id, "HEAD");
  if (doubtful.empty()) return;

  std::set<std::string> tips{refs_.commit};
  for (const auto& [name, ref] : after) {
    if (!ref.is_symbolic) tips.insert(ref.id);
  }
  tips.erase("");
  std::string input;
  for (const auto& [id, name] : doubtful) input += id + "\n";
  for (const std::string& id : tips) input += "^" + id + "\n";
  const std::vector<std::string> lines =
      split(draft_git_->run({"rev-list", "--stdin"}, input), "\n");
  const std::set<std::string> unreachable(lines.begin(), lines.end());
  for (const auto& [id, name] : doubtful) {
    const bool is_commit = name == "HEAD" || host_.refs.at(name).is_commit;
    if (is_commit ? unreachable.contains(id) : !tips.contains(id)) kept_[id] = name;
  }
}

bool DraftRepository::has_work() const {
  return !obstacle_.empty() || !refs_.updates.empty() || !refs_.not_deleted.empty() ||
         !renamed_.empty() || refs_.head || !refs_.stashes.empty() || !index_.updates.empty() ||
         !index_.kept.empty() || !linked_heads_.empty() || (!committed_.empty() && !is_merged_);
}

std::string DraftRepository::branch_switch() const {
  const std::string& branch = host_.head.branch;
  if (!work_tree_ || branch == start_.head.branch || branch == drafts_.head.branch) return "";
  return "the host has switched from " + head_in_words(start_.head) + " to " +
         head_in_words(host_.head) + " since the draft began";
}

std::vector<HistoryChange> DraftRepository::history() const {
  if (!obstacle_.empty()) return {{.path = path_, .note = obstacle_}};
  std::vector<HistoryChange> changes;
  std::map<std::string, std::string> origins;
  for (const auto& [name, new_name] : renamed_) origins[new_name] = name;
  for (const RefUpdate& update : refs_.updates) {
    const auto origin = origins.find(update.name);
    changes.push_back(
        {.path = join_path(path_, update.name),
         .existed = !update.from.empty(),
         .remains = !update.to.empty(),
         .note = origin == origins.end() ? "" : "the draft's " + short_ref(origin->second),
         .id = update.to});
  }
  if (refs_.head) {
    changes.push_back({.path = join_path(path_, "HEAD"),
                       .note = "to " + head_in_words(*refs_.head),
                       .id = refs_.head->branch.empty() ? refs_.commit : ""});
  }
  if (!refs_.stashes.empty()) changes.push_back({.path = join_path(path_, "refs/stash")});
  if (!index_.updates.empty()) changes.push_back({.path = join_path(path_, "index")});
  return changes;
}

std::string DraftRepository::all_but_hosts() const {
  std::string lines = host_.head.commit.empty() ? "" : "^" + host_.head.commit + "\n";
  for (const auto& [name, ref] : host_.refs) lines += "^" + ref.id + "\n";
  return lines;
}

std::vector<std::string> DraftRepository::new_commits(const std::string& id) const {
  const std::vector<std::string> log{"log", "-10", "--format=%h %s", "--stdin"};
  return split(draft_git_->run(log, id + "\n" + all_but_hosts()), "\n");
}

bool DraftRepository::comes_with_merge(const std::string& path) const {
  return obstacle_.empty() && committed_.contains(path);
}

std::set<std::string> DraftRepository::as_committed(const std::vector<DraftChange>& changes) const {
  std::set<std::string> same;
  std::vector<const DraftChange*> hashed;
  std::string input;
  for (const DraftChange& change : changes) {
    if (!comes_with_merge(change.path)) continue;
    if (!change.draft.exists() || change.draft.is_folder()) {
      if (committed_.at(change.path).empty()) same.insert(change.path);
      continue;
    }
    // git reads a list of lines, and would follow a link. So it gets plain names of sbx's own.
    const std::string file = temporary("hashed/" + std::to_string(hashed.size()));
    if (change.draft.is_file()) {
      link_regular(change.contents, file);
    } else {
      write_temporary(file, change.draft.link_text);
    }
    hashed.push_back(&change);
    input += file + "\n";
  }
  if (hashed.empty()) return same;
  const std::vector<std::string> ids =
      split(draft_git_->run({"hash-object", "--no-filters", "--stdin-paths"}, input), "\n");
  for (size_t i = 0; i < hashed.size(); ++i) {
    const FileState& file = hashed[i]->draft;
    std::string mode = (file.mode & S_IXUSR) != 0 ? "100755 " : "100644 ";
    if (!file.is_file()) mode = "120000 ";
    if (committed_.at(hashed[i]->path) == mode + ids.at(i)) same.insert(hashed[i]->path);
  }
  return same;
}

std::string DraftRepository::git_command() const {
  const std::string folder = work_tree_.value_or(path_);
  return folder.empty() ? "git" : "git -C " + shell_word(join_path(draft_->project(), folder));
}

std::string DraftRepository::merge_command() const {
  const GitHead& head = drafts_.head;
  const auto renamed = renamed_.find(head.branch.empty() ? "HEAD" : head.branch);
  std::string name = renamed == renamed_.end() ? head.branch : renamed->second;
  // A branch's name may start with "-".
  if (name.starts_with(kBranches) && !short_ref(name).starts_with('-')) name = short_ref(name);
  return git_command() + " merge " + shell_word(name.empty() ? head.commit : name);
}

bool DraftRepository::write_common_version(const std::string& path, const FileState& start,
                                           const std::string& file) const {
  const std::string name = in_work_tree(path);
  std::string entry;
  if (is_merged_ && committed_.contains(path)) {
    entry = committed_.at(path);
  } else if (start_git_ && start.is_file()) {
    // The index had the file's version if it had the file's size and mtime.
    constexpr std::int64_t kSecond = 1'000'000'000;
    const std::string listed = start_git_->run({"ls-files", "-sz", "--debug", ":(literal)" + name});
    const std::string details = listed.substr(std::min(listed.size(), listed.find('\0')));
    const std::string time = "mtime: " + std::to_string(start.modified / kSecond) + ":" +
                             std::to_string(start.modified % kSecond) + "\n";
    const std::string size = "size: " + std::to_string(start.size) + "\t";
    if (details.find(time) == std::string::npos || details.find(size) == std::string::npos) {
      return false;
    }
    entry = listed.substr(0, listed.find('\t') - 2);
  }
  if (!entry.starts_with("100")) return false;
  constexpr int kFatal = 128;  // A partial clone may lack the object.
  return draft_git_->run_on_files({"cat-file", "blob", id_in(entry)}, "/dev/null", file, kFatal) ==
         0;
}

bool DraftRepository::merge_text(const std::string& hosts, const std::string& common,
                                 const std::string& drafts, const std::string& result) const {
  constexpr int kAnyStatus = 255;
  return draft_git_->run_on_files({"merge-file", "-p", hosts, common, drafts}, "/dev/null", result,
                                  kAnyStatus) == 0;
}

std::set<std::string> DraftRepository::ignored(const std::vector<std::string>& paths) const {
  std::string input;
  for (const std::string& path : paths) {
    const std::string name = in_work_tree(path);
    const auto is_tracked = [&](const GitEntries& index) {
      const auto next = index.lower_bound(name);
      if (next == index.end()) return false;
      return name.ends_with('/') ? next->first.starts_with(name) : next->first == name;
    };
    if (!is_tracked(*host_.index) && !is_tracked(*drafts_.index)) input += "./" + name + '\0';
  }
  std::set<std::string> found;
  if (input.empty()) return found;
  // Only the host's rules count, or a command could hide a file from review by ignoring it.
  write_temporary(temporary("draft/info/exclude"),
                  read_file(host_path("info/exclude")).best_effort());
  const std::string top = work_tree_.value_or("");
  const Git git = draft_git_->with("GIT_WORK_TREE", joined(draft_->project(), top));
  for (const std::string& name :
       split_at_nul(git.ask({"check-ignore", "--no-index", "-z", "--stdin"}, input))) {
    found.insert(joined(top, name.substr(2)));
  }
  return found;
}

void DraftRepository::prepare() {
  if (!obstacle_.empty()) return;
  std::set<std::string> wanted = linked_objects_;
  wanted.insert(linked_heads_.begin(), linked_heads_.end());
  wanted.insert(refs_.commit);
  for (const RefUpdate& update : refs_.updates) wanted.insert(update.to);
  for (const GitStash& stash : refs_.stashes) wanted.insert(stash.id);
  for (const auto& [path, entry] : index_.updates) {
    if (!entry.starts_with(kSubmoduleMode)) wanted.insert(id_in(entry));
  }
  wanted.erase("");
  std::string list;
  for (const std::string& id : wanted) list += id + "\n";
  list += all_but_hosts();
  try {
    write_temporary(temporary("wanted"), list);
    draft_git_->run_on_files({"pack-objects", "-q", "--revs", "--stdout"}, temporary("wanted"),
                             temporary("new.pack"));
    // This names each object by its contents, whatever the draft called it, and checks its links.
    write_temporary(temporary("checked/info/alternates"), host_path("objects") + "\n");
    const Git checker = draft_git_->with("GIT_OBJECT_DIRECTORY", temporary("checked"));
    make_folders(temporary("checked/pack"));
    checker.run_on_files({"index-pack", "--stdin", "--strict"}, temporary("new.pack"), "/dev/null");
    checker.run({"rev-list", "--objects", "--quiet", "--stdin"}, list);
  } catch (const Error& error) {
    obstacle_ = error.message;
  }
}

void DraftRepository::move_index() const {
  if (index_.updates.empty()) return;
  const std::string removed = "0 " + std::string(format_.has_sha256 ? 64 : 40, '0');
  std::string removals;
  std::string additions;
  for (const auto& [path, entry] : index_.updates) {
    (entry.empty() ? removals : additions) +=
        (entry.empty() ? removed : entry) + "\t" + path + '\0';
  }
  // git may read a file of the work tree as it writes an index. This config defines no filter.
  Git(*draft_, temporary("host"))
      .with("GIT_OBJECT_DIRECTORY", host_path("objects"))
      .with("GIT_INDEX_FILE", host_path("index"))
      .with("GIT_WORK_TREE", joined(draft_->project(), work_tree_.value_or("")))
      .run({"update-index", "-z", "--index-info"}, removals + additions);
}

void DraftRepository::move_refs() const {
  const std::string reason = "sbx draft apply " + draft_->name();
  std::string keeps;
  std::string deletions;
  std::string moves;
  for (const auto& [id, name] : kept_) keeps += "update " + spare_ref(id) + " " + id + "\n";
  for (const RefUpdate& update : refs_.updates) {
    if (update.to.empty()) {
      deletions += "delete " + update.name + " " + update.from + "\n";
    } else if (update.from.empty()) {
      moves += "create " + update.name + " " + update.to + "\n";
    } else {
      moves += "update " + update.name + " " + update.to + " " + update.from + "\n";
    }
  }
  // git cannot delete "a" and make "a/b" in one transaction.
  for (const std::string& input : {keeps, deletions, moves}) {
    if (!input.empty())
      host_git_->run({"update-ref", "-m", reason, "--no-deref", "--stdin"}, input);
  }
  if (refs_.head && refs_.head->branch.empty()) {
    host_git_->run({"update-ref", "-m", reason, "--no-deref", "HEAD", refs_.head->commit});
  } else if (refs_.head) {
    host_git_->run({"symbolic-ref", "-m", reason, "HEAD", refs_.head->branch});
  }
  for (const GitStash& stash : refs_.stashes) {
    constexpr size_t kLongestTitle = 1000;
    const std::string title =
        stash.message.empty() ? reason : stash.message.substr(0, kLongestTitle);
    host_git_->run({"update-ref", "--create-reflog", "-m", title, "refs/stash", stash.id});
  }
}

std::vector<Error> DraftRepository::apply() const {
  constexpr size_t kPackHeader = 12;  // It ends with the number of objects.
  if (!read_start(temporary("new.pack"), kPackHeader).required().ends_with(std::string(4, '\0'))) {
    host_git_->run_on_files({"index-pack", "--stdin"}, temporary("new.pack"), "/dev/null");
  }
  // The index comes first, as it is the more likely to be locked.
  move_index();
  move_refs();
  flush_file_system(host_path(""));
  return notes();
}

std::vector<Error> DraftRepository::notes() const {
  std::vector<Error> notes;
  const std::string where = path_ == ".git" ? "" : " in " + quote(work_tree_.value_or(path_));
  const std::string merge =
      (is_start_unknown_ ? "check that it undoes no commit of yours, then run: "
                         : "to have both: ") +
      merge_command();
  bool told_of_merge = committed_.empty() || is_merged_;
  for (const auto& [name, new_name] : renamed_) {
    const bool is_current = name == drafts_.head.branch || name == "HEAD";
    notes.emplace_back("the host's " + quote(short_ref(name)) + where +
                           " stays as it is, and the draft's is now " + quote(short_ref(new_name)),
                       is_current ? merge : "");
    told_of_merge = told_of_merge || is_current;
  }
  if (!told_of_merge) {
    notes.emplace_back("the files that the draft committed" + where + " are on " +
                           head_in_words(drafts_.head) + ", which the host is not on",
                       merge);
  }
  for (const std::string& name : refs_.not_deleted) {
    notes.emplace_back("the draft deleted " + quote(short_ref(name)) + where +
                       ", but the host has moved it or is on it, so it stays");
  }
  for (const auto& [id, name] : kept_) {
    notes.emplace_back("what " + quote(short_ref(name)) + where +
                           " named is on no branch now, and is kept as " + spare_ref(id),
                       "to let it go: " + git_command() + " update-ref -d " + spare_ref(id));
  }
  for (const std::string& path : index_.kept) {
    notes.emplace_back(
        "both sides have staged " + quote(path) + where + ", and the host's was kept",
        "stage it again");
  }
  return notes;
}

void DraftRepository::note_applied() const {
  if (!draft_git_) return;  // The repository could not be read, so none of its refs was moved.
  const std::string folder = draft_->baseline().applied_of(path_);
  // Some of the draft's files are the host's, which git may have just replaced. The copy has them.
  for (const auto& [relative, file] : git_state_files(temporary("draft"))) {
    copy_file(file, temporary("next/" + relative));
  }
  flush_file_system(temporary("next"));
  make_folders(parent_of(folder), 0700);
  const bool is_gone = rename(folder.c_str(), temporary("last").c_str()) == 0 || errno == ENOENT;
  if (!is_gone || rename(temporary("next").c_str(), folder.c_str()) != 0) {
    throw write_failure("write " + quote(folder));
  }
}

}  // namespace sbx

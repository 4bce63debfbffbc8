#include "draft/draft.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

#include "base/files.h"
#include "base/text.h"
#include "paths/path.h"
#include "plan/store.h"
#include "store/files.h"
#include "store/use_lock.h"

namespace sbx {
namespace {

constexpr const char* kRecord = "draft.json";
constexpr const char* kAccepted = "accepted.json";
constexpr const char* kLock = "lock";
/// What is to be removed is first renamed to this, which takes it out of the draft in one step.
constexpr const char* kTrash = "trash";
constexpr std::string_view kStagingPrefix = ".sbx-apply-";
constexpr size_t kLongestName = 64;
/// Version 1 has no baseline, and no refs of its own but those that it has written.
constexpr std::int64_t kDraftVersion = 2;

std::string drafts_of(const Store& store, const std::string& project) {
  return join_path(store.path(), "drafts/" + stored_name(project));
}

std::int64_t now() {
  const auto since_1970 = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::nanoseconds>(since_1970).count();
}

json::value run_json(const DraftRun& run) {
  const auto flag_json = [](const auto& flag) { return json::array{flag.first, flag.second}; };
  return json::object{{"current_folder", run.current_folder},
                      {"flags", json_array(run.flags, flag_json)}};
}

DraftRun run_from(const json::value& value) {
  DraftRun run{.current_folder = text_of(value.at("current_folder"))};
  for (const json::value& flag : value.at("flags").as_array()) {
    run.flags.emplace_back(text_of(flag.at(0)), text_of(flag.at(1)));
  }
  return run;
}

}  // namespace

bool is_staging_name(const std::string& name) { return name.starts_with(kStagingPrefix); }

void Draft::check_name(const std::string& name) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
  };
  const bool starts_well = !name.empty() && name[0] != '.' && name[0] != '-';
  if (starts_well && name.size() <= kLongestName && std::ranges::all_of(name, is_plain)) return;
  throw Error(quote(name) + " cannot be a draft's name",
              "use up to 64 letters, digits, '.', '-' and '_', and start with a letter or a digit");
}

Draft Draft::start(const Store& store, const std::string& project, const std::string& name) {
  check_name(name);
  Draft draft(join_path(drafts_of(store, project), name));
  draft.lock();
  const bool has_changes = draft.has_changes();
  if (has_changes || examine(draft.file(kRecord)).if_present()) draft.read();
  if (has_changes) {
    draft.baseline().restore_objects(project, draft.upper_folder());
    for (const std::string& path : draft.false_deletions()) draft.forget(path);
  } else {
    draft.restart(project);
  }
  make_folders(draft.work_folder(), 0700);
  return draft;
}

/// A draft without changes starts afresh, so that the host's edits until now are no conflicts.
void Draft::restart(const std::string& project) {
  project_ = project;
  started_ = now();
  runs_.clear();
  held_.clear();
  is_recorded_ = false;
  remove_tree(file(kAccepted));
  remove_upper_folder();
  baseline().record(project, upper_folder());
}

void Draft::add_drafts_in(const std::string& folder, std::vector<Draft>& drafts) {
  for (const std::string& name : list_folder(folder).or_empty()) {
    Draft draft(join_path(folder, name));
    // A launch that failed leaves neither a record nor a change.
    const bool is_draft = !examine(draft.file(kRecord)).is_absent() || draft.has_changes();
    if (is_draft) drafts.push_back(std::move(draft));
  }
}

std::vector<Draft> Draft::all(const Store& store) {
  std::vector<Draft> drafts;
  const std::string top = join_path(store.path(), "drafts");
  for (const std::string& name : list_folder(top).or_empty()) {
    add_drafts_in(join_path(top, name), drafts);
  }
  return drafts;
}

std::vector<Draft> Draft::around(const Store& store, const std::string& folder) {
  std::vector<Draft> drafts;
  for (std::string project = folder; project != "/"; project = parent_of(project)) {
    add_drafts_in(drafts_of(store, project), drafts);
    // A project that has been removed can still be named. A mistyped name is no other project.
    if (examine(project).is_absent()) break;
  }
  return drafts;
}

void Draft::read() {
  const bool has_record = read_record(
      file(kRecord), damage_fix(),
      [&](const json::object& record) {
        project_ = text_of(record.at("project"));
        started_ = record.at("started").as_int64();
        runs_.clear();
        for (const json::value& run : record.at("runs").as_array()) runs_.push_back(run_from(run));
        for (const json::value& path : record.at("real_writes").as_array()) {
          real_writes_.insert(text_of(path));
        }
        if (!record.contains("held")) return;
        for (const json::value& path : record.at("held").as_array()) held_.insert(text_of(path));
      },
      kDraftVersion);
  if (!has_record || stored_name(project_) != name_of(parent_of(folder_))) {
    throw DamagedRecord(quote(file(kRecord)) + " is missing or damaged", damage_fix());
  }
  is_recorded_ = true;
}

void Draft::read_unless_damaged() {
  try {
    read();
  } catch (const DamagedRecord&) {
    project_.clear();
  }
}

void Draft::write() const {
  const auto as_is = [](const std::string& path) { return json::string(path); };
  write_record(file(kRecord),
               {{"project", project_},
                {"started", started_},
                {"runs", json_array(runs_, run_json)},
                {"real_writes", json_array(real_writes_, as_is)},
                {"held", json_array(held_, as_is)}},
               kDraftVersion);
}

void Draft::lock() {
  lock_ = lock_as_owner(file(kLock));
  if (lock_) return;
  const std::optional<pid_t> owner = live_owner(file(kLock));
  throw Error(
      "the draft " + quote(name()) + " is in use by " +
          (owner ? "process " + std::to_string(*owner) : "what an earlier run left running"),
      "wait for that to end, or use another name");
}

std::vector<std::string> Draft::false_deletions() const {
  std::vector<std::string> paths;
  for (const std::string& path : held_) {
    const FileStatus status = examine(join_path(upper_folder(), path)).best_effort();
    if (S_ISCHR(status.mode) && state_at(join_path(upper_folder(), path)).exists())
      paths.push_back(path);
  }
  if (paths.empty()) return paths;
  // What was there at the start was missing only because a command had deleted it.
  const std::optional<Inventory> inventory = baseline().inventory();
  std::erase_if(paths,
                [&](const std::string& path) { return !inventory || inventory->contains(path); });
  return paths;
}

Fd Draft::copy_of_lock() const { return duplicate(lock_.get()); }

bool Draft::is_in_use() const { return is_owned(file(kLock)); }

void Draft::note_run(const std::optional<DraftRun>& run,
                     const std::vector<std::string>& real_writes,
                     const std::set<std::string>& held) {
  const auto count = [&] { return runs_.size() + real_writes_.size() + held_.size(); };
  const size_t known = count();
  if (run && std::ranges::find(runs_, *run) == runs_.end()) runs_.push_back(*run);
  real_writes_.insert(real_writes.begin(), real_writes.end());
  held_.insert(held.begin(), held.end());
  if (!is_recorded_ || count() != known) write();
  is_recorded_ = true;
}

AcceptedStates Draft::read_accepted() const {
  AcceptedStates accepted;
  read_record(file(kAccepted), "remove that one file", [&](const json::object& record) {
    for (const auto& [path, states] : record.at("paths").as_object()) {
      std::set<std::string>& known = accepted[std::string(path)];
      for (const json::value& state : states.as_array()) known.insert(text_of(state));
    }
  });
  return accepted;
}

void Draft::write_accepted(const AcceptedStates& accepted) const {
  json::object paths;
  for (const auto& [path, states] : accepted) {
    paths[path] = json_array(states, [](const std::string& state) { return json::string(state); });
  }
  write_record(file(kAccepted), {{"paths", std::move(paths)}});
}

void Draft::forget(const std::string& relative) const {
  remove_tree(file(kTrash));
  const std::string path = join_path(upper_folder(), relative);
  const Fd parent = open_without_links(parent_of(path), kOpenHandle | O_DIRECTORY);
  if (!parent ||
      renameat(parent.get(), name_of(path).c_str(), AT_FDCWD, file(kTrash).c_str()) != 0) {
    if (errno == ENOENT || errno == ENOTDIR) return;
    throw write_failure("take " + quote(relative) + " out of the draft");
  }
  remove_tree(file(kTrash));
}

std::uint64_t Draft::remove_upper_folder() const {
  const std::uint64_t freed = remove_tree(file(kTrash));
  if (rename(upper_folder().c_str(), file(kTrash).c_str()) != 0 && errno != ENOENT) {
    throw write_failure("remove the draft " + quote(name()));
  }
  return freed + remove_tree(file(kTrash));
}

std::uint64_t Draft::remove() const {
  if (!project_.empty() && examine(staging_folder()).is_found()) remove_tree(staging_folder());
  // The record goes last, so that a second try still finds the draft, and finishes.
  std::uint64_t freed = remove_upper_folder();
  freed += remove_tree(work_folder());
  freed += remove_tree(folder_);
  rmdir(parent_of(folder_).c_str());
  return freed;
}

std::string Draft::name() const { return name_of(folder_); }

std::string Draft::temporary_folder() const {
  return file("temporary-") + std::to_string(getpid());
}

std::string Draft::backup_folder() const {
  const std::string of_project = parent_of(folder_);
  const std::string store = parent_of(parent_of(of_project));
  return join_path(
      store, "overwritten/" + name_of(of_project) + "/" + name() + "-" + std::to_string(now()));
}

std::string Draft::staging_folder() const {
  return join_path(project_, std::string(kStagingPrefix) + name());
}

std::string Draft::file(const char* name) const { return join_path(folder_, name); }

std::string Draft::damage_fix() const {
  return "copy what you need from " + quote(upper_folder()) + ", then run `sbx draft discard " +
         name() + "`";
}

}  // namespace sbx

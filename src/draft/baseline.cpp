#include "draft/baseline.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <sstream>
#include <tuple>

#include "base/files.h"
#include "base/text.h"
#include "draft/changes.h"
#include "paths/path.h"
#include "paths/resolver.h"
#include "plan/store.h"
#include "store/files.h"

namespace sbx {
namespace {

constexpr size_t kLargestInventory = size_t{1} << 31;

Inventory take_inventory(const std::string& project) {
  Inventory inventory;
  walk_tree(project, [&](const std::string& relative, const FileState& state) {
    const std::string path = join_path(project, relative);
    const FileStatus status = state.is_file() ? FileStatus{} : examine(path).best_effort();
    if (!has_placeholder_mark(status.mode, status.owner)) inventory[relative] = state;
    if (!state.is_folder()) return false;
    if (name_of(path) == "objects" && holds_repository(parent_of(path))) return false;
    // What is left out counts as new on the host, so the draft's change to it is a conflict.
    return access(path.c_str(), R_OK | X_OK) == 0;
  });
  return inventory;
}

/// One entry for each path, "KIND MODE INODE SIZE MTIME CTIME PATH", with a NUL after it.
std::string inventory_text(const Inventory& inventory) {
  std::ostringstream text;
  for (const auto& [path, state] : inventory) {
    text << static_cast<int>(state.kind) << ' ' << state.mode << ' ' << state.inode << ' '
         << state.size << ' ' << state.modified << ' ' << state.changed << ' ' << path << '\0';
  }
  return text.str();
}

/// Makes `copy` a folder that the overlay can show in the place of `original`.
void make_folder_like(const std::string& original, const std::string& copy) {
  if (state_at(copy).exists()) return;
  make_folders(copy, 0700);
  const Fd folder = open_folder(copy);
  // A store without ACLs cannot hold one, and `apply` takes ACLs from the host anyway.
  write_acl(folder, Acl::kDefault, read_acl(original, Acl::kDefault));
  if (fchmod(folder.get(), state_at(original).mode | S_IRWXU) != 0) {
    throw write_failure("write " + quote(copy));
  }
}

void make_folders_like(const std::string& from, const std::string& to, const std::string& last) {
  for (const std::string& folder : folders_above(last + "/")) {
    make_folder_like(join_path(from, folder), join_path(to, folder));
  }
}

void link_objects(const std::string& from, const std::string& to) {
  walk_tree(from, [&](const std::string& relative, const FileState& state) {
    const std::string copy = join_path(to, relative);
    if (!state.is_file() || !is_object_file(relative)) return true;
    make_folders(parent_of(copy));
    // Without the link, a lost object makes `apply` leave the commits in the draft.
    std::ignore = linkat(AT_FDCWD, join_path(from, relative).c_str(), AT_FDCWD, copy.c_str(), 0);
    return true;
  });
}

void copy_git_state(const std::string& from, const std::string& to) {
  for (const std::string_view name : {"refs", "reftable", "logs"}) {
    if (name == "reftable" && !state_at(join_path(from, name)).is_folder()) continue;
    make_folders(join_path(to, name));
    hide_lower_folder(join_path(to, name));
  }
  for (const auto& [relative, file] : git_state_files(from)) {
    copy_file(file, join_path(to, relative));
  }
  if (state_at(join_path(from, "reftable")).is_folder()) return;
  for (const char* name : {"refs/heads", "refs/tags"}) make_folders(join_path(to, name));
  // Else the host's would show through, once `git gc` has made one.
  const std::string packed = join_path(to, "packed-refs");
  if (!state_at(packed).exists()) write_temporary(packed, "");
}

bool are_same_trees(const std::string& first, const std::string& second) {
  const std::vector<std::string> names = list_folder(first).or_empty();
  if (names != list_folder(second).or_empty()) return false;
  return std::ranges::all_of(names, [&](const std::string& name) {
    const std::string one = join_path(first, name);
    const std::string other = join_path(second, name);
    const FileState state = state_at(one);
    const FileState other_state = state_at(other);
    if (state.kind != other_state.kind || state.mode != other_state.mode) return false;
    return state.is_folder() ? are_same_trees(one, other) : have_same_bytes(one, other);
  });
}

}  // namespace

bool is_git_state(const std::string& relative) {
  const std::string top = relative.substr(0, relative.find('/'));
  return top == "HEAD" || top == "refs" || top == "packed-refs" || top == "reftable" ||
         top == "logs" || is_index_file(top);
}

bool is_index_file(const std::string& relative) {
  return relative == "index" || relative.starts_with("sharedindex.");
}

bool holds_repository(const std::string& folder) {
  const auto state_of = [&](const char* name) { return state_at(join_path(folder, name)); };
  return state_of("HEAD").is_file() && state_of("objects").is_folder() &&
         state_of("refs").is_folder();
}

GitStateFiles git_state_files(const std::string& git_directory) {
  GitStateFiles files;
  walk_tree(git_directory, [&](const std::string& relative, const FileState& state) {
    if (!is_git_state(relative) || relative.ends_with(".lock")) return false;
    if (state.is_file()) files[relative] = join_path(git_directory, relative);
    return true;
  });
  return files;
}

bool is_object_file(const std::string& relative) {
  if (std::ranges::count(relative, '/') != 1) return false;
  if (!relative.starts_with("pack/")) {
    return relative.find_first_not_of("0123456789abcdef/") == std::string::npos;
  }
  return relative.ends_with(".pack") || relative.ends_with(".idx");
}

void Baseline::record(const std::string& project, const std::string& upper) const {
  remove_tree(folder_);
  const std::string start = join_path(folder_, "start");
  const std::string new_upper = join_path(folder_, "upper");
  make_folders(start, 0700);
  make_folder_like(project, new_upper);
  const Inventory inventory = take_inventory(project);
  std::string list;
  for (const auto& [path, state] : inventory) {
    if (!path.ends_with("/HEAD")) continue;
    const std::string repository = parent_of(path);
    const std::string host = join_path(project, repository);
    if (!holds_repository(host) || examine(host).required().owner != geteuid()) continue;
    // The second copy is made from the first, so they are equal whatever the host does meanwhile.
    make_folders_like(project, start, repository);
    copy_git_state(host, start_of(repository));
    make_folders_like(project, new_upper, repository);
    copy_git_state(start_of(repository), join_path(new_upper, repository));
    link_objects(join_path(host, "objects"), objects_of(repository));
    list += repository + '\0';
  }
  write_whole(join_path(folder_, "inventory"), inventory_text(inventory), 0600);
  write_whole(join_path(folder_, "repositories"), list, 0600);
  // After a power cut, a ref that was lost here would look like one that the draft has deleted.
  if (!list.empty()) flush_file_system(folder_);
  if (rename(new_upper.c_str(), upper.c_str()) != 0) throw write_failure("make " + quote(upper));
}

bool Baseline::is_all_of(const std::string& upper) const {
  try {
    return list_folder(upper).or_empty().empty() ||
           are_same_trees(join_path(folder_, "start"), upper);
  } catch (const Error&) {
    return false;  // Only a command can have made something unreadable.
  }
}

void Baseline::restore_objects(const std::string& project, const std::string& upper) const {
  for (const std::string& repository : repositories()) {
    const std::string kept = objects_of(repository);
    const std::string objects = join_path(repository, "objects");
    const bool is_whole = holds_repository(join_path(project, repository)) &&
                          state_at(join_path(upper, repository)).is_folder();
    if (!is_whole) continue;
    walk_tree(kept, [&](const std::string& relative, const FileState& state) {
      const std::string path = join_path(objects, relative);
      const FileState in_draft = state_at(join_path(upper, path));
      if (state.is_folder()) return !in_draft.exists() || in_draft.is_folder();
      if (in_draft.exists() || state_at(join_path(project, path)).exists()) return false;
      // A draft that has deleted or replaced the folder has no use for it.
      const FileState top = state_at(join_path(upper, objects));
      if (top.exists() && !top.is_folder()) return false;
      const std::string copy = join_path(folder_, "object");
      remove_tree(copy);
      copy_file(join_path(kept, relative), copy);
      make_folders(parent_of(join_path(upper, path)));
      if (fsync(open_regular(copy).get()) != 0 ||
          rename(copy.c_str(), join_path(upper, path).c_str()) != 0) {
        throw write_failure("restore " + quote(path) + " in the draft");
      }
      return false;
    });
  }
}

std::optional<Inventory> Baseline::inventory() const {
  const std::string file = join_path(folder_, "inventory");
  std::optional<std::string> all = read_file(file, kLargestInventory).if_present();
  if (!all) return std::nullopt;
  Inventory inventory;
  std::istringstream text(*all);
  FileState state;
  std::string path;
  for (int kind = 0; text >> kind >> state.mode >> state.inode >> state.size >> state.modified >>
                     state.changed;) {
    state.kind = static_cast<FileKind>(kind);
    std::getline(text.ignore(), path, '\0');
    inventory.emplace_hint(inventory.end(), path, state);
  }
  if (!text.eof()) throw Error(quote(file) + " is damaged", "remove that one file");
  return inventory;
}

std::vector<std::string> Baseline::repositories() const {
  return split(read_file(join_path(folder_, "repositories")).or_empty(), {"\0", 1});
}

std::string Baseline::start_of(const std::string& repository) const {
  return join_path(folder_, "start/" + repository);
}

std::string Baseline::applied_of(const std::string& repository) const {
  return join_path(folder_, "applied/" + stored_name("/" + repository));
}

std::string Baseline::objects_of(const std::string& repository) const {
  return join_path(folder_, "objects/" + stored_name("/" + repository));
}

}  // namespace sbx

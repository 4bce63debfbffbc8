#include "paths/resolver.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "base/text.h"

namespace sbx {
namespace {

bool is_unused_placeholder(const RealPath& path, const FileStatus& status) {
  const bool is_marked = (status.mode & 01777) == kPlaceholderMode && status.owner == getuid();
  if (!is_marked) return false;
  if (S_ISSOCK(status.mode)) return true;
  return status.kind == FileKind::kFolder && list_folder(path).or_empty().empty();
}

bool takes_new_name(const RealPath& folder, const FileStatus& status) {
  if (status.kind != FileKind::kFolder) return false;
#ifndef __APPLE__
  // In a sandbox, root has no power over another user's folder.
  if (getuid() == 0 && status.owner != 0) {
    const bool is_in_group = status.group == getgid() || group_member(status.group) != 0;
    if ((status.mode & (is_in_group ? S_IWGRP : S_IWOTH)) == 0) return false;
  }
#endif
  if (access(folder.c_str(), W_OK) == 0) return true;
  // Only a read-only file system, or another user's folder, is sure to stay unwritable.
  if (errno == EROFS) return false;
  return errno != EACCES || status.owner == getuid();
}

#ifdef __APPLE__
/// A name may be typed in another case or Unicode form, or through the data volume's firmlinks.
/// `known` is the part of `path` that exists.
RealPath as_stored(const RealPath& path, const RealPath& known) {
  constexpr std::string_view kDataVolume = "/System/Volumes/Data";
  if (known.is_root()) return path;
  std::array<char, PATH_MAX> buffer{};
  if (realpath(known.c_str(), buffer.data()) == nullptr) {
    if (errno == ENOENT) return path;  // It is yet to be made.
    throw unknown_on_disk(known, errno);
  }
  std::string stored = buffer.data();
  const bool is_on_data_volume = is_within(stored, kDataVolume) && stored != kDataVolume;
  if (is_on_data_volume && examine(stored.substr(kDataVolume.size())).if_present()) {
    stored.erase(0, kDataVolume.size());
  }
  return RealPath::vouched(stored + path.str().substr(known.str().size()));
}
#endif

}  // namespace

bool has_placeholder_mark(mode_t mode, uid_t owner) {
  const mode_t permissions = mode & 01777;
  const bool has_mark = permissions == kPlaceholderMode || permissions == kPlaceholderParentMode;
  return has_mark && owner == getuid() && (S_ISDIR(mode) || S_ISSOCK(mode));
}

const FileStatus& Resolver::status(const RealPath& path) {
  if (const auto known = seen_.find(path.str()); known != seen_.end()) return known->second;
  const FileStatus status = look_at(path);
  return seen_.emplace(path, status).first->second;
}

FileStatus Resolver::look_at(const RealPath& path) {
  const auto parent = seen_.find(parent_view(path));
  if (parent != seen_.end() && parent->second.kind == FileKind::kMissing) return {};
  Looked<FileStatus> answer = examine_cached(path);
  if (answer.code() == EACCES) {
    account_for_refusal(path);
    return {};
  }
  const FileStatus status = std::move(answer).or_empty();
  return is_unused_placeholder(path, status) ? FileStatus{} : status;
}

/// A look at `path` gave EACCES. Throws unless the command will be kept from it too.
void Resolver::account_for_refusal(const RealPath& path) {
  if (path.is_root()) throw unknown_on_disk(path, EACCES);
  const RealPath folder = path.parent();
  const FileStatus& around = status(folder);
  const bool is_accounted_for = around.kind == FileKind::kMissing;
  if (is_accounted_for || around.owner != getuid()) return;
  // If the mode would let sbx in, either it has just changed, or something else is in the way.
  const bool mode_is_the_cause = (around.mode & S_IXUSR) == 0;
  if (on_locked_ == OnLockedFolder::kThrow || !mode_is_the_cause) {
    throw unknown_on_disk(path, EACCES);
  }
  locked_folders_.insert(folder);
}

bool Resolver::assume(const RealPath& path, FileKind kind) {
  if (status(path).kind != FileKind::kMissing) return false;
  seen_[path] = {.kind = kind, .mode = 0700, .owner = getuid(), .group = getgid()};
  return true;
}

RealPath Resolver::nearest_existing(RealPath path) {
  while (!path.is_root() && status(path).kind == FileKind::kMissing) path = path.parent();
  return path;
}

bool Resolver::could_create_in(const RealPath& folder) {
  const auto [known, is_new] = takes_new_names_.try_emplace(folder, true);
  if (is_new) known->second = takes_new_name(folder, status(folder));
  return known->second;
}

Resolved Resolver::walk(const std::string& absolute_path, LastLink last_link) {
  constexpr size_t kMostLinks = 40;  // The kernel's limit.
  Resolved result;
  // Most paths lie below a folder that has been walked to before.
  std::string_view start = parent_view(absolute_path);
  while (start.size() > 1 && !walked_.contains(start)) start = parent_view(start);
  if (start.size() > 1) result.path = RealPath::vouched(std::string(start));
  std::string_view rest =
      std::string_view(absolute_path).substr(start.size() > 1 ? start.size() : 0);
  std::string led_on;  // What `rest` lies in, once a link has been followed.
  for (std::string_view name = take_name(rest); !name.empty(); name = take_name(rest)) {
    if (name == ".") continue;
    RealPath next = name == ".." ? result.path.parent() : result.path.child(name);
    const bool is_last = rest.find_first_not_of('/') == std::string_view::npos;
    const bool is_link = status(next).kind == FileKind::kLink;
    if (!is_link && !is_last) walked_.insert(next.str());
    if (!is_link || (is_last && last_link == LastLink::kKeep)) {
      result.path = std::move(next);
      continue;
    }
    if (result.links.size() == kMostLinks) {
      result.path = std::move(next);
      break;
    }
    const std::string target = read_link(next).required();
    result.links.push_back({.path = std::move(next), .target = target});
    if (target.starts_with('/')) result.path = RealPath();
    led_on = target + std::string(rest);
    rest = led_on;
  }
  result.kind = status(result.path).kind;
#ifdef __APPLE__
  const bool is_link = result.kind == FileKind::kLink;
  result.path =
      as_stored(result.path, nearest_existing(is_link ? result.path.parent() : result.path));
#endif
  return result;
}

}  // namespace sbx

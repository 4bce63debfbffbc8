#include "linux/guard/redirections.h"

#include <unistd.h>

#include <cstdio>

#include "base/files.h"
#include "base/text.h"

namespace sbx::bwrap {
namespace {

constexpr const char* kRedirects = "it would send git to other settings";

}  // namespace

void Redirections::undo(const RealPath& path) {
  constexpr int kMostTimes = 5;
  const auto pointer = plan_.git.pointers.find(path);
  bool was_there = false;
  if (pointer != plan_.git.pointers.end()) {
    was_there = restore_pointer(path, pointer->second);
  } else {
    was_there = name_of(path) == "HEAD" ? undo_head(path) : remove(path);
  }
  // Each time gives git outside another instant in which to obey it.
  if (was_there && ++times_[path] == kMostTimes) {
    throw Error(std::string("the command keeps writing that file, and ") + kRedirects,
                "if that file is meant, set git = \"write\"");
  }
}

bool Redirections::remove(const RealPath& path) {
  const Fd folder = open_without_links(path.parent(), O_PATH | O_DIRECTORY);
  if (!folder && (errno == ENOENT || errno == ENOTDIR)) return false;
  const std::string name = name_of(path);
  int removed = folder ? unlinkat(folder.get(), name.c_str(), 0) : -1;
  if (removed != 0 && errno == EISDIR) removed = unlinkat(folder.get(), name.c_str(), AT_REMOVEDIR);
  if (removed != 0 && examine(path).is_absent()) return false;
  checked(removed, "remove it");
  if (!times_.contains(path)) {
    notices_.emplace_back("removed " + quote(path) + ", which would send git to other settings",
                          "if that file is meant, set git = \"write\"");
  }
  return true;
}

/// It may be the repository's own HEAD, which then goes back.
bool Redirections::undo_head(const RealPath& path) {
  const FileKind kind = examine(path).or_empty().kind;
  if (kind == FileKind::kMissing || kind == FileKind::kFolder) return false;
  for (const GitRepository& repository : plan_.quarantine.repositories) {
    if (repository.work_tree != path.parent() || kind != FileKind::kFile) continue;
    const Fd from = open_without_links(path.parent(), O_PATH | O_DIRECTORY);
    const Fd to = open_without_links(repository.own, O_PATH | O_DIRECTORY);
    if (renameat2(from.get(), "HEAD", to.get(), "HEAD", RENAME_NOREPLACE) != 0) continue;
    notices_.emplace_back(
        "moved " + quote(path) + " back into " + quote(repository.own) + ", since " + kRedirects,
        "check the repository: git fsck");
    return true;
  }
  return quarantine(path, kRedirects, notices_);
}

/// git empties a pointer before it writes one, and `git worktree move` gives gitdir another path.
bool Redirections::restore_pointer(const RealPath& path, const std::string& text) {
  const Resolved now = Resolver().resolve(path);
  if (now.kind == FileKind::kMissing && now.links.empty()) return false;
  if (now.kind == FileKind::kFile && now.links.empty()) {
    Looked<std::string> start = read_start(path, text.size() + 1);
    if (start.is_absent()) return false;
    const std::string found = start.is_found() ? std::move(start).required() : "unreadable";
    if (found.empty() || found == text) return false;
  }
  const bool has_moved =
      name_of(path) == "gitdir" && examine(join_path(path.parent(), trim(text))).is_absent();
  if (has_moved) return false;
  // A link may have taken the place of a folder on the way.
  const RealPath& planted = now.links.empty() ? path : now.links.front().path;
  if (!quarantine(planted, kRedirects, notices_)) return false;
  if (planted == path) write_new_file(path, text, 0644);
  return true;
}

}  // namespace sbx::bwrap

#include "draft/git.h"

#include "base/files.h"
#include "base/text.h"
#include "paths/path.h"

namespace sbx {
namespace {

constexpr std::string_view kGitFolder = ".git/";

}  // namespace

bool is_git_object(const std::string& path) {
  return is_within(path, ".git/objects") && !is_within(path, ".git/objects/info");
}

bool is_git_state(const std::string& path) {
  return path.starts_with(kGitFolder) && !is_git_object(path);
}

bool is_git_branch(const std::string& path) { return path.starts_with(".git/refs/heads/"); }

RefsWithChanges::RefsWithChanges(const Draft& draft, std::set<std::string> changed)
    : draft_(draft), changed_(std::move(changed)) {}

std::string RefsWithChanges::text_at(const std::string& path) const {
  constexpr size_t kLargestList = 64 << 20;
  const std::string file =
      join_path(changed_.contains(path) ? draft_.upper_folder() : draft_.project(), path);
  if (!open_without_links(file, kOpenHandle)) return "";
  return read_file(file, kLargestList).best_effort();
}

std::string RefsWithChanges::commit_at(const std::string& path) const {
  constexpr std::string_view kLink = "ref: ";
  std::string name = path.substr(kGitFolder.size());
  std::string id(trim(text_at(path)));
  if (id.starts_with(kLink)) {
    name = id.substr(kLink.size());
    if (!name.starts_with("refs/") || name.find("..") != std::string::npos) return "";
    id = trim(text_at(std::string(kGitFolder) + name));
  }
  if (id.empty()) {
    for (const std::string& line : split(text_at(".git/packed-refs"), "\n")) {
      if (line.ends_with(" " + name)) id = line.substr(0, line.find(' '));
    }
  }
  // The user is told to type it, and a command may have written it.
  const bool is_hex = id.find_first_not_of("0123456789abcdef") == std::string::npos;
  return is_hex && (id.size() == 40 || id.size() == 64) ? id : "";
}

}  // namespace sbx

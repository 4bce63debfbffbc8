#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <cctype>

#include "base/files.h"
#include "base/text.h"
#include "linux/launch.h"

namespace sbx::bwrap {
namespace {

/// On these the kernel itself compares names. Asking autofs could start a mount.
bool needs_no_test(const std::string& folder) {
  struct statfs system{};
  if (statfs(folder.c_str(), &system) != 0) return false;
  switch (system.f_type) {
    case AUTOFS_SUPER_MAGIC:
    case BTRFS_SUPER_MAGIC:
    case EXT4_SUPER_MAGIC:
    case TMPFS_MAGIC:
    case XFS_SUPER_MAGIC:
      return true;
    default:
      return false;
  }
}

std::string in_other_case(std::string name) {
  for (char& letter : name) {
    if (std::isalpha(static_cast<unsigned char>(letter)) != 0) letter ^= 'a' ^ 'A';
  }
  return name;
}

/// Where the kernel takes two spellings for one name, it reports both by the same path.
bool has_second_spelling(const std::string& path) {
  const std::string name = name_of(path);
  const std::string other_name = in_other_case(name);
  const auto open_name = [&](const std::string& one) {
    const std::string spelling = join_path(parent_of(path), one);
    Fd file(open(spelling.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    // What this user cannot reach, the command cannot either.
    const bool is_answer = file || errno == ENOENT || errno == ENOTDIR || errno == EACCES;
    if (!is_answer) throw unknown_on_disk(spelling, errno);
    return file;
  };
  const auto reported = [](const Fd& file) {
    return read_link("/proc/self/fd/" + std::to_string(file.get())).required();
  };
  const Fd other = open_name(other_name);
  const Fd own = other ? open_name(name) : Fd();
  if (!own || reported(own) == reported(other)) return false;
  const std::vector<std::string> listed = list_folder(parent_of(path)).required();
  return !std::binary_search(listed.begin(), listed.end(), name) ||
         !std::binary_search(listed.begin(), listed.end(), other_name);
}

}  // namespace

void refuse_second_spellings(const Plan& plan) {
  std::map<std::string, bool> safe_folders;
  const auto lies_in_safe_folder = [&](const std::string& path) {
    const auto [entry, added] = safe_folders.try_emplace(parent_of(path));
    if (added) entry->second = needs_no_test(entry->first);
    return entry->second;
  };
  PathSet tested;
  for (const auto& [path, mount_point] : plan.mount_points) {
    if (lies_in_safe_folder(path)) continue;
    if (!takes_access_away(plan.access.verdict(path.parent()), plan.access.verdict(path))) continue;
    for (RealPath step = path; !step.is_root() && tested.insert(step).second;
         step = step.parent()) {
      if (lies_in_safe_folder(step) || !plan.access.verdict(step.parent()).reads_host() ||
          !has_second_spelling(step)) {
        continue;
      }
      const Rule* rule = plan.access.verdict(path).rule();
      throw Error("cannot restrict " + quote(path) + ": its file system ignores case, and " +
                      quote(in_other_case(name_of(step))) + " would lead past the rule",
                  "keep the files on a Linux file system (in WSL, not under /mnt/c), or restrict "
                  "the folder above",
                  rule != nullptr ? rule->position : Position());
    }
  }
}

}  // namespace sbx::bwrap

#include "run/host_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"

namespace sbx {
namespace {

/// Such as /dev/stderr, whose links are the kernel's.
bool is_stream(const Resolved& target) {
  const auto is_in_proc = [](const Link& link) { return is_within(link.path, "/proc"); };
  return is_device_path(target.path) ||
         std::any_of(target.links.begin(), target.links.end(), is_in_proc);
}

/// The descriptor of this process's that `target` names, as /dev/stderr does, if it is for writing.
std::optional<int> own_descriptor(const Resolved& target) {
  const std::string folder = "/proc/" + std::to_string(getpid()) + "/fd";
  for (const Link& link : target.links) {
    if (link.path.parent().str() != folder) continue;
    const int descriptor = std::stoi(name_of(link.path));
    if ((fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY) return descriptor;
  }
  return std::nullopt;
}

}  // namespace

void create_planned_paths(const Plan& plan) {
  // A folder comes before what is in it.
  for (const auto& [path, kind] : plan.to_create) {
    if (kind == FileKind::kFolder) {
      make_folders(path);
      continue;
    }
    const Fd file = open_without_links(path, O_WRONLY | O_CREAT | O_EXCL, 0666);
    // If its folder has gone, so has the reason for it.
    if (!file && errno != EEXIST && errno != ENOENT)
      throw system_error("make the empty file " + quote(path));
  }
  put_given_files(plan);
  for (const IndexRepair& repair : plan.git.index_repairs) repair_git_index(repair);
}

std::vector<int> select_descriptors(const Plan& plan) {
  const List<int>& listed = plan.options.keep_fds;
  std::vector<int> kept;
  for (const int fd : open_descriptors()) {
    struct stat status{};
    // One that is closed on exec is sbx's own, whatever number it has.
    if (checked(fcntl(fd, F_GETFD), "examine a descriptor") != 0) continue;
    checked(fstat(fd, &status), "examine a descriptor");
    const bool keep = fd <= 2 || S_ISFIFO(status.st_mode) ||
                      std::any_of(listed.begin(), listed.end(),
                                  [&](const Setting<int>& entry) { return entry.value == fd; });
    if (keep && S_ISDIR(status.st_mode)) {
      throw Error("descriptor " + std::to_string(fd) +
                      " is a folder, and would lead past the sandbox to every file of the host",
                  "grant the folder by its path instead");
    }
    if (keep) {
      kept.push_back(fd);
    } else {
      set_inherited(fd, Inheritance::kClosedOnExec);
    }
  }
  return kept;
}

Fd open_output(const Plan& plan, const std::string& flag, const std::string& name) {
  const std::string path = join_path(plan.anchors.current_folder, name);
  const Resolved target = Resolver().resolve(path);
  for (const Link& link : target.links) {
    const bool is_the_kernels = is_within(link.path, "/proc") || is_device_path(link.path);
    if (is_the_kernels || !plan.could_be_planted(link.path)) continue;
    throw Error("the link " + quote(link.path) + " leads --" + flag + " to " + quote(target.path) +
                    ", and a command could have planted it",
                "remove the link, or name its target");
  }
  if (std::count(plan.policy_files.begin(), plan.policy_files.end(), target.path) > 0) {
    throw Error(quote(path) + " is one of this run's policies", "name another file");
  }
  const std::string action = "open " + quote(path) + " for --" + flag;
  const int flags = O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC;
  // Opened again, a file would have two positions, and the command would write over sbx's lines.
  if (const std::optional<int> descriptor = own_descriptor(target)) return duplicate(*descriptor);
  if (is_stream(target)) return Fd(checked(open(path.c_str(), flags), action));

  // O_NONBLOCK: a planted FIFO must not hang the launch.
  Fd file = open_without_links(target.path, flags | O_CREAT | O_NONBLOCK, 0666);
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) throw system_error(action);
  if (status.st_nlink > 1) {
    throw Error(quote(path) + " has a second hard link, which a command could have made",
                "remove it, or name another file");
  }
  checked(fcntl(file.get(), F_SETFL, O_APPEND), action);
  return file;
}

}  // namespace sbx

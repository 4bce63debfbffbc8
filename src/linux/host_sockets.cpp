// Where Landlock does not govern Unix sockets, each one of the host's needs a mask. The kernel
// lists them only by the names that they were bound to.

#include <sys/stat.h>

#include <filesystem>

#include "base/text.h"
#include "linux/host.h"
#include "paths/resolver.h"
#include "paths/scan.h"

namespace sbx::bwrap {
namespace {

/// A line of /proc/net/unix has seven fields before the name.
std::string bound_name(std::string_view line) {
  constexpr int kFields = 7;
  for (int field = 0; field < kFields; ++field) {
    line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
    line.remove_prefix(std::min(line.find(' '), line.size()));
  }
  return std::string(line.substr(line.empty() ? 0 : 1));
}

/// ssh, for one, binds a socket to a temporary name, and then gives it another in that folder.
void add_sockets_in(const RealPath& folder, PathSet& sockets) {
  std::error_code failure;
  for (std::filesystem::directory_iterator entry(folder.str(), failure), end;
       !failure && entry != end; entry.increment(failure)) {
    std::error_code gone;
    if (!entry->is_symlink(gone) && entry->is_socket(gone))
      sockets.insert(RealPath::vouched(entry->path()));
  }
}

/// Nothing tells where a relative name started, so it is looked for throughout the work tree.
void add_sockets_named(const std::set<std::string>& names, const Anchors& anchors,
                       PathSet& sockets) {
  if (names.empty() || anchors.top().is_root() || anchors.contains_home(anchors.top())) return;
  PatternSet patterns;
  for (const std::string& name : names)
    patterns.add(parse_pattern("**/" + escape_pattern(name), anchors.top()), 0);
  const auto enter = [](const RealPath&, const PatternSet::Cursor&) { return true; };
  for (const Found& found : scan(patterns, {.enter = enter}).found) {
    if (S_ISSOCK(examine(found.path).best_effort().mode)) sockets.insert(found.path);
  }
}

}  // namespace

std::vector<RealPath> host_sockets(const Anchors& anchors) {
  Resolver disk(Resolver::OnLockedFolder::kRecord);
  PathSet sockets;
  PathSet folders_of_moved;
  std::set<std::string> relative_names;
  const std::vector<std::string> lines =
      split(read_file("/proc/net/unix", 64 << 20).required(), "\n");
  for (size_t i = 1; i < lines.size(); ++i) {
    const std::string name = bound_name(lines[i]);
    if (name.empty() || name.starts_with('@')) continue;
    if (!name.starts_with('/')) {
      relative_names.insert(name.substr(name.rfind('/') + 1));
      continue;
    }
    const size_t locked_before = disk.locked_folders().size();
    const Resolved socket = disk.resolve(name);
    // The planner then meets that folder too, and closes it.
    const bool is_locked_away = disk.locked_folders().size() > locked_before;
    if (socket.kind == FileKind::kOther || is_locked_away) {
      sockets.insert(socket.path);
    } else {
      folders_of_moved.insert(socket.path.parent());
    }
  }
  for (const RealPath& folder : folders_of_moved) add_sockets_in(folder, sockets);
  add_sockets_named(relative_names, anchors, sockets);
  return {sockets.begin(), sockets.end()};
}

}  // namespace sbx::bwrap

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/files.h"
#include "base/subprocess.h"
#include "base/text.h"
#include "linux/host.h"
#include "paths/resolver.h"

namespace sbx::bwrap {
namespace {

bool is_program(const Resolved& file) {
  return file.kind == FileKind::kFile && access(file.path.c_str(), X_OK) == 0;
}

bool only_root_can_change(Resolver& disk, const Anchors& anchors, RealPath path) {
  if (is_within(path, anchors.project)) return false;
  for (; !path.is_root(); path = path.parent()) {
    const FileStatus& status = disk.status(path);
    const bool others_write = (status.mode & 0022) != 0 && status.kind != FileKind::kLink;
    // In a sticky folder, such as /nix/store, others cannot replace what root owns.
    const bool shields = (status.mode & 01002) == 01000 && status.kind == FileKind::kFolder;
    if (status.owner != 0 || (others_write && !shields)) return false;
  }
  return true;
}

BackendProgram search(const Anchors& anchors) {
  Resolver disk;
  BackendProgram found;
  for (const char* path : {"/usr/bin/bwrap", "/bin/bwrap", "/usr/local/bin/bwrap",
                           "/run/current-system/sw/bin/bwrap"}) {
    if (is_program(disk.resolve(path))) {
      found.path = path;
      return found;
    }
    found.looked_for_before.emplace_back(path);
  }
  for (const std::string& folder : search_path(anchors.environment, anchors.project)) {
    const std::string path = join_path(folder, "bwrap");
    if (!examine(path).is_found()) continue;
    const Resolved file = disk.resolve(path);
    std::vector<RealPath> way{file.path};
    for (const Link& link : file.links) way.push_back(link.path);
    const auto is_safe = [&](const RealPath& step) {
      return only_root_can_change(disk, anchors, step);
    };
    if (is_program(file) && std::all_of(way.begin(), way.end(), is_safe)) {
      found.path = path;
      found.must_be_unwritable = std::move(way);
      return found;
    }
  }
  throw Error("bubblewrap (bwrap) is not installed in a system folder",
              "install it (`apt install bubblewrap`, `dnf install bubblewrap`), or name one with "
              "--bwrap");
}

std::string version_if_too_old(std::string_view program) {
  for (const char minor : std::string_view("012345")) {
    const size_t start = program.find(std::string("bubblewrap 0.") + minor + ".");
    if (start == std::string_view::npos) continue;
    const size_t end = program.find_first_not_of("0123456789.", program.find('0', start));
    return std::string(program.substr(start, end - start));
  }
  return "";
}

/// `text` holds the name of each option that this bwrap has, and its version.
void read_features(Host& host, std::string_view text) {
  const auto has = [&](std::string_view option) {
    return memmem(text.data(), text.size(), option.data(), option.size()) != nullptr;
  };
  host.bind_fd = has("--ro-bind-fd");
  host.overlay = has("--tmp-overlay");
  host.tmpfs_size = has("--size");
  if (!host.tmpfs_size) host.too_old_version = version_if_too_old(text);
}

/// bwrap's options are strings in its file, and to read those costs far less than to ask it. False
/// if the file is something else, such as a script around bwrap.
bool read_features_from_file(Host& host) {
  const Fd file(open(host.bwrap.c_str(), O_RDONLY | O_CLOEXEC));
  const auto size = static_cast<size_t>(std::max<off_t>(lseek(file.get(), 0, SEEK_END), 0));
  void* mapped = mmap(nullptr, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file.get(), 0);
  if (mapped == MAP_FAILED) return false;
  const std::string_view bytes(static_cast<const char*>(mapped), size);
  constexpr std::string_view kSign = "--json-status-fd";
  const bool is_bwrap =
      bytes.starts_with("\177ELF") && memmem(mapped, size, kSign.data(), kSign.size()) != nullptr;
  if (is_bwrap) read_features(host, bytes);
  munmap(mapped, size);
  return is_bwrap;
}

}  // namespace

BackendProgram find_bwrap(const std::string& named, const Anchors& anchors) {
  if (named.empty()) return search(anchors);
  if (!is_program(Resolver().resolve(named))) {
    throw Error("there is no bwrap program at " + quote(named), "name bubblewrap's executable");
  }
  return {.path = named};
}

void probe_bwrap(Host& host, Purpose purpose) {
  if (read_features_from_file(host) || purpose == Purpose::kInspect) return;
  if (access(host.bwrap.c_str(), X_OK) != 0) return;  // find_bwrap has reported that.
  read_features(host, run_program({host.bwrap, "--help"}).out);
  if (!host.tmpfs_size) {
    host.too_old_version = version_if_too_old(run_program({host.bwrap, "--version"}).out);
  }
}

}  // namespace sbx::bwrap

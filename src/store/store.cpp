#include "store/store.h"

#include <sys/stat.h>
#include <unistd.h>

#include <charconv>
#include <tuple>

#include "base/files.h"
#include "base/text.h"
#include "paths/path.h"
#include "paths/resolver.h"
#include "plan/store.h"

namespace sbx {
namespace {

constexpr unsigned kStoreVersion = 1;
constexpr const char* kElsewhere = "set XDG_STATE_HOME to another folder";

std::string version_file(const std::string& store) { return join_path(store, "version"); }

void check_folder(const std::string& path, const FileStatus& status) {
  if (status.kind != FileKind::kFolder) {
    throw Error("the store " + quote(path) + " is damaged: it is not a folder",
                std::string("move it away, or ") + kElsewhere);
  }
  if (status.owner != geteuid()) {
    throw Error("the store " + quote(path) + " belongs to another user",
                std::string("run as that user, or ") + kElsewhere);
  }
  if ((status.mode & 0777) == 0) {
    throw Error("the store " + quote(path) + " is closed, as it is inside every sandbox",
                "run this outside the sandbox; if it is outside, chmod 700 the store");
  }
}

/// False if the store is so new that it has no version yet.
bool check_version(const std::string& store) {
  const std::string file = version_file(store);
  const std::optional<std::string> text = read_file(file).if_present();
  if (!text) return false;
  const std::string digits(trim(*text));
  const char* const end = digits.data() + digits.size();
  unsigned version = 0;
  if (std::from_chars(digits.data(), end, version).ptr != end || version == 0) {
    throw Error("the store is damaged: " + quote(file) + " holds no version number",
                "if no newer sbx has used the store, remove that one file");
  }
  if (version > kStoreVersion) {
    throw Error("the store " + quote(store) + " is of version " + std::to_string(version) +
                    ", from a newer sbx; this one reads version " + std::to_string(kStoreVersion),
                std::string("upgrade sbx, or ") + kElsewhere);
  }
  return true;
}

void make_private_folders(const std::string& path) {
  try {
    make_folders(path, 0700);
  } catch (const Error& error) {
    throw Error(error.message + ", which the store needs",
                std::string("make room for it and make it writable, or ") + kElsewhere);
  }
}

void require_private_and_writable(const std::string& path) {
  if (access(path.c_str(), W_OK) != 0) {
    throw Error(system_error("write to the store " + quote(path)).message,
                std::string("it is read-only: make it writable, or ") + kElsewhere);
  }
  // This also takes over a placeholder that a live run has put at the store's name.
  if ((examine(path).required().mode & 07777) != 0700 && chmod(path.c_str(), 0700) != 0) {
    throw write_failure("close the store " + quote(path) + " to other users");
  }
}

}  // namespace

Store Store::open(const Environment& environment) {
  const std::string location = store_location(environment);
  if (location.empty()) {
    throw Error("there is no home folder for the store", "set HOME or XDG_STATE_HOME");
  }
  const std::string path = Resolver().resolve(location).path;
  const std::optional<FileStatus> status = examine(path).if_present();
  if (status) check_folder(path, *status);
  if (status && check_version(path)) {
    require_private_and_writable(path);
    return Store(path);
  }
  if (!status) make_private_folders(path);
  require_private_and_writable(path);
  std::ignore =
      write_whole_if_missing(version_file(path), std::to_string(kStoreVersion) + "\n", 0600);
  return Store(path);
}

void Store::make_if_possible(const Environment& environment) {
  const std::string location = store_location(environment);
  if (location.empty() || !examine(location).is_absent()) return;
  try {
    Resolver disk;
    const RealPath existing = disk.nearest_existing(disk.resolve(location).path);
    // Under sudo, home may be another user's. And a home that is missing is meant to be.
    const std::string home = home_folder(environment);
    const bool lacks_home = !home.empty() && is_within(location, home) && examine(home).is_absent();
    if (disk.status(existing).owner == geteuid() && !lacks_home) open(environment);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a run that needs the store says so.
  }
}

bool Store::is_usable(const Environment& environment) {
  try {
    const std::optional<Store> store = open_existing(environment);
    return store && access(store->path().c_str(), W_OK) == 0;
  } catch (const Error&) {
    return false;
  }
}

std::optional<Store> Store::open_existing(const Environment& environment) {
  const std::string location = store_location(environment);
  if (location.empty()) return std::nullopt;
  const std::string path = Resolver().resolve(location).path;
  const std::optional<FileStatus> status = examine(path).if_present();
  if (!status) return std::nullopt;
  check_folder(path, *status);
  check_version(path);
  return Store(path);
}

std::string Store::make_folder(const std::string& relative) const {
  std::string folder = join_path(path_, relative);
  make_private_folders(folder);
  return folder;
}

}  // namespace sbx

#include "linux/guard/hooks_copy.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <ranges>

#include "base/files.h"
#include "base/text.h"
#include "plan/store.h"
#include "store/store.h"

namespace sbx::bwrap {
namespace {

constexpr int kFolderFlags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;

/// Reads one tree of hooks, and throws if it cannot.
class HooksReader {
 public:
  /// A file with the size and the time of one of `known` is taken to have its bytes.
  explicit HooksReader(const HookFiles& known) : known_(known) {}

  /// Called for each name, before it is read. False leaves it out.
  std::function<bool(const std::string& path, const struct stat&)> admit =
      [](const std::string&, const struct stat&) { return true; };
  size_t most_files = SIZE_MAX;
  size_t most_bytes = SIZE_MAX - 1;

  HookFiles read(const Fd& folder) {
    add_folder(folder, "");
    return std::move(files_);
  }

 private:
  void add_folder(const Fd& folder, const std::string& start) {
    if (start.size() >= PATH_MAX / 2) throw Error("it is too deep");
    for (const std::string& name : list_folder(folder, start).required()) {
      struct stat status{};
      if (start.empty() && name == kOwnInHooks) continue;
      if (fstatat(folder.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
        if (errno == ENOENT) continue;
        throw system_error("examine " + quote(name));
      }
      const FileKind kind = kind_of_mode(status.st_mode);
      if (kind == FileKind::kOther || !admit(start + name, status)) continue;
      if (files_.size() == most_files) throw Error("it has too many files");
      HookFile& file = files_[start + name] = {.mode = status.st_mode & (S_IFMT | 0777),
                                               .modified = status.st_mtim};
      if (kind == FileKind::kFolder) {
        add_folder(Fd(checked(openat(folder.get(), name.c_str(), kFolderFlags), "open a folder")),
                   start + name + "/");
      } else {
        file.bytes = bytes_of(folder, start, name, status);
      }
    }
  }

  std::string bytes_of(const Fd& folder, const std::string& start, const std::string& name,
                       const struct stat& status) {
    const auto size = static_cast<size_t>(status.st_size);
    if (size > most_bytes) throw Error("it is too large");
    most_bytes -= size;
    if (S_ISLNK(status.st_mode)) {
      std::array<char, PATH_MAX> text;
      const int length =
          checked(readlinkat(folder.get(), name.c_str(), text.data(), text.size()), "read a link");
      return {text.data(), static_cast<size_t>(length)};
    }
    const auto old = known_.find(start + name);
    const bool is_known = old != known_.end() && old->second.bytes.size() == size &&
                          old->second.modified.tv_sec == status.st_mtim.tv_sec &&
                          old->second.modified.tv_nsec == status.st_mtim.tv_nsec;
    if (is_known) return old->second.bytes;
    const int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    return read_all(
        Fd(checked(openat(folder.get(), name.c_str(), flags), "read " + quote(name))).get(), size);
  }

  const HookFiles& known_;
  HookFiles files_;
};

/// A file may be sparse, and so larger than the folder that it is in.
HookFiles read_copy(const Fd& folder, const HookFiles& given) {
  HooksReader reader(given);
  reader.most_bytes = size_t{256} << 20;
  return reader.read(folder);
}

/// Makes the folders on the way. None if something else is there.
Fd open_parent(const Fd& top, const std::string& path) {
  Fd folder = duplicate(top.get());
  for (const std::string& name : split(path.substr(0, path.rfind('/') + 1), "/")) {
    mkdirat(folder.get(), name.c_str(), 0755);
    folder = Fd(openat(folder.get(), name.c_str(), kFolderFlags));
  }
  return folder;
}

void remove_hook(const Fd& top, const std::string& path, const HookFile& file) {
  unlinkat(open_parent(top, path).get(), name_of(path).c_str(),
           S_ISDIR(file.mode) ? AT_REMOVEDIR : 0);
}

/// False if it cannot be made; errno says why.
bool put_hook(const Fd& top, const std::string& path, const HookFile& file) {
  const Fd folder = open_parent(top, path);
  const std::string name = name_of(path);
  const mode_t mode = file.mode & 0777;
  if (S_ISDIR(file.mode)) return mkdirat(folder.get(), name.c_str(), mode) == 0;
  if (S_ISLNK(file.mode)) return symlinkat(file.bytes.c_str(), folder.get(), name.c_str()) == 0;
  const Fd made(openat(folder.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  const std::array times{file.modified, file.modified};
  return made && write_all(made.get(), file.bytes) && futimens(made.get(), times.data()) == 0;
}

bool is_same_in(const HookFiles& one, const HookFiles& other, const std::string& path) {
  const auto first = one.find(path);
  const auto second = other.find(path);
  if (first == one.end() || second == other.end())
    return first == one.end() && second == other.end();
  return first->second == second->second ||
         (S_ISDIR(first->second.mode) && S_ISDIR(second->second.mode));
}

}  // namespace

std::optional<HooksCopy> HooksCopy::read(const Plan& plan, const RealPath& path,
                                         FolderEvents& events) {
  HooksCopy copy(plan, path, events);
  std::optional<HookFiles> files = copy.read_hosts();
  if (!files) return std::nullopt;
  copy.given_ = std::move(*files);
  return copy;
}

std::optional<HookFiles> HooksCopy::read_hosts() const {
  HooksReader reader(given_);
  reader.most_files = 2000;
  reader.most_bytes = size_t{16} << 20;
  reader.admit = [&](const std::string& name, const struct stat& status) {
    const RealPath path = RealPath::vouched(join_path(path_, name));
    // The guard may be able to read what the command cannot.
    const bool is_closed = status.st_uid != getuid() && (status.st_mode & S_IROTH) == 0;
    if (is_closed || !plan_.access.verdict(path).reads_host()) return false;
    if (S_ISDIR(status.st_mode)) events_.watch_writes(path);
    return true;
  };
  events_.watch_writes(path_);
  try {
    return reader.read(open_folder(on_host(path_)));
  } catch (const Error&) {
    return std::nullopt;
  }
}

size_t HooksCopy::size() const {
  const auto page = static_cast<size_t>(getpagesize());
  size_t size = page;
  for (const auto& [path, file] : given_) size += file.bytes.size() + page;
  return size;
}

void HooksCopy::fill(Fd folder) {
  folder_ = std::move(folder);
  for (const auto& [path, file] : given_) {
    if (!put_hook(folder_, path, file)) throw system_error("copy " + quote(join_path(path_, path)));
  }
}

void HooksCopy::follow() {
  const std::optional<HookFiles> hosts = read_hosts();
  if (!hosts || *hosts == given_) return;
  HookFiles copy;
  try {
    copy = read_copy(folder_, given_);
  } catch (const Error&) {
    return;  // The command is at work in it.
  }
  const HookFiles given = given_;
  const auto is_to_follow = [&](const std::string& path) {
    return !is_same_in(given, *hosts, path) && is_same_in(given, copy, path);
  };
  for (const auto& [path, file] : given | std::views::reverse) {
    if (!is_to_follow(path)) continue;
    remove_hook(folder_, path, file);
    given_.erase(path);
  }
  for (const auto& [path, file] : *hosts) {
    if (is_to_follow(path) && put_hook(folder_, path, file)) given_[path] = file;
  }
}

std::set<std::string> HooksCopy::as_in_index(const HookFiles& files) const {
  const std::optional<GitRepository>& repository = plan_.git.copies.at(path_).repository;
  if (!repository) return {};
  Resolver disk;
  GitReader reader(disk, plan_.anchors.environment, "");
  const GitHash hash = hash_of(reader, repository->common);
  const std::string folder = path_below(*repository->work_tree, path_);
  std::set<std::string> found;
  for (const IndexEntry& entry : read_git_index(repository->own, hash, {folder}).entries) {
    const auto file = files.find(entry.path.substr(std::min(entry.path.size(), folder.size() + 1)));
    if (file == files.end() || !is_blob(hash, entry.id, file->second.bytes)) continue;
    const bool has_its_mode =
        S_ISLNK(entry.mode) || ((entry.mode ^ file->second.mode) & S_IXUSR) == 0;
    if (has_its_mode) found.insert(file->first);
  }
  return found;
}

/// The same changes get the same folder, since some tools install their hooks in every run.
std::string HooksCopy::save(const HookFiles& files) const {
  std::string all = path_;
  for (const auto& [path, file] : files)
    all += '\0' + path + '\0' + octal(file.mode) + sha256_hex(file.bytes);
  const std::string saved =
      Store::open(plan_.anchors.environment).make_folder("hooks/" + sha256_hex(all).substr(0, 16));
  const Fd folder = open_folder(saved);
  for (const auto& [path, file] : files) {
    remove_hook(folder, path, file);
    if (!put_hook(folder, path, file))
      throw write_failure("write " + quote(join_path(saved, path)));
  }
  return saved;
}

void HooksCopy::finish(Notices& notices) const {
  const HookFiles copy = read_copy(folder_, given_);
  if (copy == given_) return;
  const HookFiles hosts = read_hosts().value_or(given_);
  const auto is_change = [&](const std::string& path, const HookFile& file) {
    return !S_ISDIR(file.mode) && !is_same_in(copy, given_, path) && !is_same_in(copy, hosts, path);
  };
  std::vector<std::string> names;
  std::vector<std::string> commands;
  std::string removed;
  for (const auto& [path, file] : given_) {
    if (copy.contains(path) || !is_change(path, file)) continue;
    names.push_back(path);
    removed += " " + shell_word(join_path(path_, path));
  }
  if (!removed.empty()) commands.push_back("rm" + removed);
  HookFiles written;
  for (const auto& [path, file] : copy) {
    if (!is_change(path, file)) continue;
    names.push_back(path);
    written[path] = file;
  }
  std::string restored;
  for (const std::string& path : as_in_index(written)) {
    restored += " " + shell_word(join_path(path_, path));
    written.erase(path);
  }
  if (!restored.empty()) {
    const RealPath& top = *plan_.git.copies.at(path_).repository->work_tree;
    // `git restore` would run a new post-checkout hook at once.
    commands.push_back("git -C " + shell_word(top) + " checkout-index --force --" + restored);
  }
  if (!written.empty()) {
    try_step(notices, "save the command's hooks", [&] {
      commands.push_back("cp -R --remove-destination " + shell_word(save(written) + "/.") + " " +
                         shell_word(path_));
    });
  }
  if (names.empty()) return;
  for (std::string& name : names) name = join_path(path_, name);
  notices.emplace_back(
      "git outside does not get the command's changes to the hooks " + some_of(names),
      commands.empty() ? "" : "read them first; to take them over: " + join(commands, " && "));
}

}  // namespace sbx::bwrap

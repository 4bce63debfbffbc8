#include "linux/guard/git_copies.h"

#include <linux/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include "base/files.h"
#include "base/text.h"
#include "linux/mount_calls.h"

namespace sbx::bwrap {
namespace {

constexpr size_t kLargestCopy = size_t{64} << 20;

Fd make_folder_in(const Fd& folder, const std::string& name) {
  checked(mkdirat(folder.get(), name.c_str(), 0755), "copy git's files");
  return Fd(
      checked(openat(folder.get(), name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC),
              "copy git's files"));
}

Fd make_file_in(const Fd& folder, const std::string& name) {
  return Fd(openat(folder.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
}

void write_file_in(const Fd& folder, const std::string& name, std::string_view text) {
  const Fd file = make_file_in(folder, name);
  if (!file || !write_all(file.get(), text)) throw system_error("copy git's files");
}

}  // namespace

GitCopies::GitCopies(const Plan& plan, FolderEvents& events) : plan_(plan), events_(events) {
  for (const auto& [path, planned] : plan.git.copies) {
    if (planned.kind == GitCopy::Kind::kHooks) {
      if (std::optional<HooksCopy> hooks = HooksCopy::read(plan, path, events))
        hooks_.emplace(path, std::move(*hooks));
      continue;
    }
    events.watch_writes(path.parent());
    const std::optional<std::string> text = read_config_text(path);
    // It is left alone if the command cannot read it either.
    if (!text && errno == EACCES) continue;
    if (!text && !examine(path).is_absent()) throw system_error("copy " + quote(path));
    configs_[path].texts = {.at_launch = text.value_or(""),
                            .given = without_git_secrets(text.value_or(""))};
  }
}

void GitCopies::fill(const std::string& folder) {
  // The command can write here, so this must not be a way past its limits.
  const auto* limit = plan_.limit(Limit::kTmpSize);
  const size_t room =
      limit != nullptr ? std::min<size_t>(limit->value, kLargestCopy) : kLargestCopy;
  size_t given = 0;
  for (const auto& [path, hooks] : hooks_) given += hooks.size();
  for (const auto& [path, config] : configs_)
    given += 2 * (config.texts.given.size() + getpagesize());
  mount_new("tmpfs", folder, MS_NOSUID | MS_NODEV,
            "mode=0,nr_inodes=64k,size=" + std::to_string(given + room));
  top_ = require_point(folder);
  device_ = examine(folder).required().device;
  for (auto& [path, hooks] : hooks_) fill_hooks(path, hooks);
  for (auto& [path, config] : configs_) fill_config(path, config);
}

void GitCopies::fill_hooks(const RealPath& path, HooksCopy& hooks) {
  hooks.fill(make_folder_in(top_, new_name()));
  const Fd own = make_folder_in(hooks.folder(), std::string(kOwnInHooks));
  // git does not try to remove a folder that has an ignored file in it, and so never meets the
  // mount.
  if (plan_.git.copies.at(path).repository) write_file_in(own, ".gitignore", "*\n");
}

std::string GitCopies::open_folder_for(const RealPath& path, Config& config) {
  const bool lies_in_hooks =
      name_of(path.parent()) == kOwnInHooks && hooks_.contains(path.parent().parent());
  const auto hooks =
      hooks_.find(lies_in_hooks ? path.parent().parent()
                                : plan_.git.copies.at(path).repository->common.child("hooks"));
  config.name = lies_in_hooks ? name_of(path) : "config-" + sha256_hex(path).substr(0, 8);
  if (hooks != hooks_.end()) {
    config.folder = open_below(hooks->second.folder(), std::string(kOwnInHooks));
    // As a mount point it cannot be removed with the hooks.
    if (!is_mount_root(config.folder) && !attach(copy_of(config.folder), config.folder, path))
      return "";
    return std::filesystem::path(hooks->first.child(kOwnInHooks).str())
        .lexically_relative(path.parent().str());
  }
  const RealPath in_temp = plan_.temp_folder.child(".sbx-" + config.name);
  if (!plan_.access.verdict(in_temp).write() || mkdir(in_temp.c_str(), 0755) != 0) return "";
  config.folder = make_folder_in(top_, new_name());
  return attach(copy_of(config.folder), require_point(in_temp), path) ? in_temp.str() : "";
}

void GitCopies::fill_config(const RealPath& path, Config& config) {
  config.mounted = new_name();
  const bool is_writable = plan_.git.copies.at(path).kind == GitCopy::Kind::kConfig;
  const std::string folder = is_writable ? open_folder_for(path, config) : "";
  if (folder.empty()) {
    config.folder.reset();
    return write_file_in(top_, config.mounted, config.texts.given);
  }
  write_file_in(config.folder, config.name, config.texts.given);
  checked(symlinkat(join_path(folder, config.name).c_str(), top_.get(), config.mounted.c_str()),
          "copy git's files");
  events_.watch(handle_of(config));
}

RealPath GitCopies::handle_of(const Config& config) {
  return RealPath::vouched("/proc/self/fd/" + std::to_string(config.folder.get()) + "/.");
}

Fd GitCopies::mount_for(const RealPath& path) const {
  if (const auto hooks = hooks_.find(path); hooks != hooks_.end())
    return copy_of(hooks->second.folder());
  Fd mount = copy_of(top_, configs_.at(path).mounted.c_str());
  // A link too: a bwrap inside would otherwise try to make it read-only, by following it.
  add_attributes(mount, MOUNT_ATTR_RDONLY, Depth::kOneMount);
  return mount;
}

void GitCopies::follow(const RealPath& path) {
  if (!top_) return;
  for (auto& [folder, hooks] : hooks_) {
    if (is_within(folder, path) || is_within(path, folder)) hooks.follow();
  }
  for (auto& [file, config] : configs_) {
    const bool is_own = config.folder && is_within(path, handle_of(config));
    if (is_own || is_within(file, path)) follow_config(file, config);
  }
}

std::optional<std::string> GitCopies::text_of_copy(const Config& config) {
  const Fd file(openat(config.folder.get(), config.name.c_str(),
                       O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return read_all(file.get(), kLargestCopy);
}

/// A copy that has been removed, as by `rm -r .git/hooks`, is made again.
void GitCopies::follow_config(const RealPath& path, Config& config) {
  events_.watch_writes(path.parent());
  const std::optional<std::string> hosts = read_config_text(on_host(path));
  std::string& given = config.texts.given;
  const std::string text = hosts ? without_git_secrets(*hosts) : given;
  if (!config.folder) {
    if (text == given) return;
    const Fd file(checked(openat(top_.get(), config.mounted.c_str(), O_WRONLY | O_CLOEXEC),
                          "copy git's files"));
    if (write_all(file.get(), text) && ftruncate(file.get(), static_cast<off_t>(text.size())) == 0)
      given = text;
    return;
  }
  const auto is_due = [&] {
    const std::optional<std::string> copy = text_of_copy(config);
    return copy ? *copy == given && text != given : errno == ENOENT;
  };
  if (!is_due()) return;
  // This is git's own lock. If the command has it, then it is changing the file.
  const std::string lock = config.name + ".lock";
  const int folder = config.folder.get();
  const Fd file = make_file_in(config.folder, lock);
  if (!file) return;
  if (is_due() && write_all(file.get(), text) &&
      renameat(folder, lock.c_str(), folder, config.name.c_str()) == 0) {
    given = text;
    return;
  }
  unlinkat(folder, lock.c_str(), 0);
  // Each try brings an event, and so another try.
  if (is_due()) events_.forget(handle_of(config));
}

void GitCopies::finish(Notices& notices) const {
  for (const auto& entry : configs_) {
    const Config& config = entry.second;
    if (!config.folder) continue;
    ConfigTexts texts = config.texts;
    texts.copy = text_of_copy(config).value_or(texts.given);
    try_step(notices, "check git's settings",
             [&] { carry_back(entry.first, plan_.git.copies.at(entry.first), texts, notices); });
  }
  for (const auto& entry : hooks_) {
    try_step(notices, "compare the command's copy of " + quote(entry.first),
             [&] { entry.second.finish(notices); });
  }
}

}  // namespace sbx::bwrap

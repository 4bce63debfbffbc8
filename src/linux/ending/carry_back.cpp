#include "linux/ending/carry_back.h"

#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "git/objects.h"
#include "git/refs.h"

namespace sbx::bwrap {
namespace {

/// git's lock on a config file.
class ConfigLock {
 public:
  explicit ConfigLock(const RealPath& config)
      : folder_(open_folder(config.parent())), name_(name_of(config) + ".lock") {
    constexpr int kMostMilliseconds = 1000;
    for (int waited = 0; !file_; ++waited) {
      file_ =
          Fd(openat(folder_.get(), name_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
      if (file_) return;
      if (errno != EEXIST) throw write_failure("lock " + quote(config));
      if (waited == kMostMilliseconds) {
        throw Error(quote(config) + " is locked",
                    "if git is not running: rm " + shell_word(config.str() + ".lock"));
      }
      usleep(1000);
    }
  }
  ConfigLock(const ConfigLock&) = delete;
  ~ConfigLock() { unlinkat(folder_.get(), name_.c_str(), 0); }

  /// The lock is the backup. After a crash it stays, and git names it.
  bool keep(std::string_view text) {
    return write_all(file_.get(), text) && fsync(file_.get()) == 0;
  }

 private:
  Fd folder_;
  std::string name_;
  Fd file_;
};

/// One write, padded to the old size, so that a reader never sees the end of the old text.
bool overwrite(const Fd& file, const std::string& text, size_t old_size) {
  std::string padded = text;
  padded.resize(std::max(text.size(), old_size), '\n');
  return lseek(file.get(), 0, SEEK_SET) == 0 && write_all(file.get(), padded) &&
         ftruncate(file.get(), static_cast<off_t>(text.size())) == 0 && fsync(file.get()) == 0;
}

/// In place, and never by a rename: another run's command could have the new file open, and a
/// rename would lift that run's mount.
void rewrite(const RealPath& path, ConfigLock& lock, const std::string& old,
             const std::string& text) {
  const Fd file = open_without_links(path, O_WRONLY | O_NONBLOCK);
  if (!file || !lock.keep(old)) throw write_failure("write " + quote(path));
  if (overwrite(file, text, old.size())) return;
  const int cause = errno;
  overwrite(file, old, 0);
  throw write_failure("write " + quote(path), cause);
}

GitValues values_in(std::string_view text) {
  return values_of(without_git_secrets(parse_git_config(text)));
}

std::string config_command(const RealPath& path, const std::string& flag, const std::string& key) {
  return "git config --file " + shell_word(path) + " " + flag +
         (key.starts_with('-') ? " -- " : " ") + shell_word(key);
}

void name_kept_back(const RealPath& path, const GitValues& changes, Notices& notices) {
  constexpr size_t kMostCommands = 12;
  constexpr size_t kLongestCommand = 2000;
  if (changes.empty()) return;
  std::vector<std::string> keys;
  std::vector<std::string> commands;
  for (const auto& [key, values] : changes) {
    keys.push_back(key);
    if (values.empty()) commands.push_back(config_command(path, "--unset-all", key));
    for (const std::string& value : values) {
      commands.push_back(
          config_command(path, &value == values.data() ? "--replace-all" : "--add", key) + " " +
          shell_word(value));
    }
  }
  const size_t all = commands.size();
  std::erase_if(commands,
                [](const std::string& command) { return command.size() > kLongestCommand; });
  commands.resize(std::min(commands.size(), kMostCommands));
  const std::string which = commands.size() == all ? "them" : "some of them";
  notices.emplace_back(
      "git outside does not get the command's changes to " + some_of(keys) +
          (changes.contains("core.hookspath") ? ", so its hooks are not installed outside" : ""),
      commands.empty() ? "" : "to take " + which + " over: " + join(commands, " && "));
}

/// A command can write to git's lock file while the host's git has it, and so to the next config.
/// Nothing tells who wrote what.
void name_gains(const RealPath& path, const std::string& before, const std::string& now,
                Notices& notices) {
  if (before == now) return;
  const std::vector<std::string> keys =
      doubtful_gains(values_of(parse_git_config(before)), values_of(parse_git_config(now)));
  if (keys.empty()) return;
  notices.emplace_back(
      quote(path) + " gained " + some_of(keys) + " during the run, and git outside obeys that",
      "unless you set it, remove it: git config --file " + shell_word(path) + " --edit");
}

}  // namespace

std::optional<std::string> read_config_text(const std::string& path) {
  std::optional<BinaryFile> file = BinaryFile::open(path);
  if (!file || file->size() > 2 * kLargestGitObject) return std::nullopt;
  std::string text(file->at(0, file->size()));
  if (text.size() != file->size()) return std::nullopt;
  return text;
}

void carry_back(const RealPath& path, const GitCopy& planned, const ConfigTexts& texts,
                Notices& notices) {
  std::optional<std::string> host = read_config_text(path);
  // It has gone, as it does with its work tree.
  if (!host && examine(path).is_absent()) return;
  if (!host) throw Error(quote(path) + " can no longer be read", "check it before you run git");
  name_gains(path, texts.at_launch, *host, notices);
  if (texts.copy == texts.given) return;

  Resolver disk;
  const Environment no_variables;
  GitReader reader(disk, no_variables, "");
  const GitRepository& repository = planned.repository.value();
  const MayRead any = [](const RealPath&) { return true; };
  const BranchFacts branches{
      .exists =
          [&](const std::string& name) {
            return !resolve_git_ref(reader, repository, "refs/heads/" + name, any).empty();
          },
      .was_named =
          [&](const std::string& name, const std::string& earlier) {
            const std::string_view log = reader.text_if_readable(
                join_path(repository.common, "logs/refs/heads/" + name), any);
            return log.find("\tBranch: renamed refs/heads/" + earlier + " to ") !=
                   std::string::npos;
          }};
  const auto sort = [&] {
    return sort_changes({.given = values_of(parse_git_config(texts.given)),
                         .copy = values_of(parse_git_config(texts.copy)),
                         .host = values_in(*host)},
                        planned.launch, branches);
  };
  SortedChanges changes = sort();
  if (!changes.harmless.empty()) {
    try_step(notices, "carry git's settings back", [&] {
      if (changes.harmless.contains("extensions.worktreeconfig"))
        settle_work_tree_configs(repository.common, notices);
      ConfigLock lock(path);
      host = read_config_text(path);
      if (!host) throw write_failure("read " + quote(path));
      changes = sort();
      rewrite(path, lock, *host, with_changes(*host, changes.harmless));
      changes.harmless.clear();
    });
  }
  changes.others.merge(changes.harmless);
  name_kept_back(path, changes.others, notices);
}

}  // namespace sbx::bwrap

#pragma once

#include <string>

#include "linux/ending/carry_back.h"
#include "linux/guard/hooks_copy.h"

namespace sbx::bwrap {

/// The command's own copies of git's configs and hooks folders: see GitCopy. They are kept in a
/// tmpfs, and each is mounted where the host's file would be mounted read-only.
///
/// git replaces a config by a rename, which a mount forbids. But it follows a link first. So what
/// is mounted over a config is a link, to a file in the repository's copy of its hooks folder. That
/// link is relative, and so also works in a copy of the project, and in a sandbox inside this one.
class GitCopies {
 public:
  /// Watches the host's files, and reads them.
  GitCopies(const Plan& plan, FolderEvents& events);

  /// Mounts the tmpfs on `folder`, and fills it.
  void fill(const std::string& folder);

  /// If not, the host's file is only to be write-protected.
  [[nodiscard]] bool has(const RealPath& path) const {
    return hooks_.contains(path) || configs_.contains(path);
  }
  /// A mount for one that it has, not yet attached.
  [[nodiscard]] Fd mount_for(const RealPath& path) const;
  [[nodiscard]] dev_t device() const { return device_; }

  /// For anything that may have changed at or below `path`.
  void follow(const RealPath& path);

  /// Once the sandbox has ended, and absolute paths are the host's.
  void finish(Notices& notices) const;

 private:
  struct Config {
    ConfigTexts texts;
    std::string mounted;  ///< The name in the tmpfs of its link, or of its read-only text.
    Fd folder;            ///< That of a writable text.
    std::string name;     ///< In that folder.
  };

  void fill_hooks(const RealPath& path, HooksCopy& hooks);
  void fill_config(const RealPath& path, Config& config);
  /// Returns the path inside of a folder that takes the writable text, or "".
  std::string open_folder_for(const RealPath& path, Config& config);
  void follow_config(const RealPath& path, Config& config);
  [[nodiscard]] static std::optional<std::string> text_of_copy(const Config& config);
  /// A path by which the guard can watch the config's folder.
  [[nodiscard]] static RealPath handle_of(const Config& config);
  std::string new_name() { return std::to_string(names_++); }

  const Plan& plan_;
  FolderEvents& events_;
  PathMap<HooksCopy> hooks_;
  PathMap<Config> configs_;
  Fd top_;
  dev_t device_ = 0;
  size_t names_ = 0;
};

}  // namespace sbx::bwrap

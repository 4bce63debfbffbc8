#pragma once

#include <map>
#include <optional>
#include <string>

#include "linux/ending/quarantine.h"
#include "linux/guard/folder_events.h"

namespace sbx::bwrap {

/// A file, a folder or a link in a hooks folder.
struct HookFile {
  mode_t mode = 0;  ///< With its type bits.
  std::string bytes;
  timespec modified{};

  bool operator==(const HookFile& other) const {
    return mode == other.mode && bytes == other.bytes;
  }
};

/// By their relative paths, so that a folder comes before what is in it.
using HookFiles = std::map<std::string, HookFile>;

/// The command's own copy of one hooks folder. The command can put anything into it, so no link in
/// it is followed.
class HooksCopy {
 public:
  /// Watches the host's folder, and reads it. Nothing if that cannot be done, or if it is too
  /// large.
  static std::optional<HooksCopy> read(const Plan& plan, const RealPath& path,
                                       FolderEvents& events);

  /// The room that the copy takes in a tmpfs, at most.
  [[nodiscard]] size_t size() const;

  /// Makes `folder` the copy.
  void fill(Fd folder);
  [[nodiscard]] const Fd& folder() const { return folder_; }

  /// Takes over the host's changes to each file that the command has not changed.
  void follow();

  /// Names the command's changes, with the command that would take them over. What git does not
  /// have is saved in the store for that.
  void finish(Notices& notices) const;

 private:
  HooksCopy(const Plan& plan, const RealPath& path, FolderEvents& events)
      : plan_(plan), path_(path), events_(events) {}

  /// Nothing if the folder has gone, or is too large.
  [[nodiscard]] std::optional<HookFiles> read_hosts() const;
  [[nodiscard]] std::set<std::string> as_in_index(const HookFiles& files) const;
  [[nodiscard]] std::string save(const HookFiles& files) const;

  const Plan& plan_;
  RealPath path_;
  FolderEvents& events_;
  HookFiles given_;  ///< What the guard has put into the copy.
  Fd folder_;
};

}  // namespace sbx::bwrap

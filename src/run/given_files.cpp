// Puts the plan's given files in place. A command of another run may be changing their folders, so
// every name is reached from a folder that was opened through no link.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <random>

#include "base/files.h"
#include "base/text.h"
#include "policy/settings_merge.h"
#include "run/host_files.h"

namespace sbx {
namespace {

/// A name in a folder that is held open.
class GivenPlace {
 public:
  explicit GivenPlace(RealPath path) : path_(std::move(path)), name_(name_of(path_)) {
    make_folders(path_.parent(), 0700);
    folder_ = open_folder(path_.parent());
  }

  /// Tools such as gpg refuse a folder of theirs that others may enter.
  void close_folder_to_others() const { fchmod(folder_.get(), 0700); }

  /// Its mode is 0 if nothing is there.
  [[nodiscard]] struct stat status() const {
    struct stat found{};
    if (fstatat(folder_.get(), name_.c_str(), &found, AT_SYMLINK_NOFOLLOW) != 0 &&
        errno != ENOENT) {
      throw system_error("examine " + quote(path_));
    }
    return found;
  }

  /// False if it has gone.
  bool move_to(const GivenPlace& other) const {  // NOLINT(modernize-use-nodiscard)
    if (renameat(folder_.get(), name_.c_str(), other.folder_.get(), other.name_.c_str()) == 0) {
      return true;
    }
    if (errno != ENOENT) throw write_failure("move " + quote(path_) + " to " + quote(other.path_));
    return false;
  }

  /// Keeps what a command has put there, under another name.
  void move_aside(const std::string& why) const {
    const GivenPlace aside = beside(name_ + ".replaced-");
    if (!move_to(aside)) return;
    write_all(
        STDERR_FILENO,
        render(Error(quote(path_) + " " + why + ", and is now " + name_of(aside.path_)), "note"));
  }

  void link_to(const std::string& target) const {
    std::array<char, PATH_MAX> text{};
    const bool is_link = readlinkat(folder_.get(), name_.c_str(), text.data(), text.size() - 1) > 0;
    if (is_link && text.data() == target) return;
    const mode_t mode = status().st_mode;
    const bool was_empty =
        S_ISDIR(mode) && unlinkat(folder_.get(), name_.c_str(), AT_REMOVEDIR) == 0;
    if (mode != 0 && !S_ISLNK(mode) && !was_empty) move_aside("was in the way of a link");
    const GivenPlace fresh = beside(".sbx-");
    if (symlinkat(target.c_str(), folder_.get(), fresh.name_.c_str()) != 0) {
      throw write_failure("make the link " + quote(path_));
    }
    fresh.move_to(*this);
  }

  /// After a crash, the name holds all of the old text or all of the new.
  void replace(const std::string& text) const {
    const GivenPlace fresh = beside(".sbx-");
    fresh.write(text, O_EXCL);
    fresh.move_to(*this);
  }

  /// The file stays the same one, and so keeps the rule that a live run has placed on it.
  void overwrite(const std::string& text) const { write(text, 0); }

 private:
  [[nodiscard]] GivenPlace beside(const std::string& start) const {
    return GivenPlace(path_.parent().child(start + std::to_string(std::random_device()())));
  }

  void write(const std::string& text, int more) const {
    const int flags = O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC | more;
    const Fd file(openat(folder_.get(), name_.c_str(), flags, 0600));
    if (!file || !write_all(file.get(), text) ||
        ftruncate(file.get(), static_cast<off_t>(text.size())) != 0 || fsync(file.get()) != 0) {
      throw write_failure("write " + quote(path_));
    }
  }

  RealPath path_;
  std::string name_;
  Fd folder_;
};

std::pair<time_t, long> modified_at(const struct stat& status) {
#ifdef __APPLE__
  return {status.st_mtimespec.tv_sec, status.st_mtimespec.tv_nsec};
#else
  return {status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
#endif
}

/// A tool that saves by a rename puts a file in place of its link. The file is moved, and never
/// copied: of two copies of a login whose token rotates, one stops working.
void adopt_into(const RealPath& target, const RealPath& stray) {
  const GivenPlace shared(target);
  const GivenPlace place(stray);
  const struct stat found = place.status();
  if (!S_ISREG(found.st_mode) || modified_at(found) < modified_at(shared.status())) return;
  if (place.move_to(shared)) place.link_to(target);
}

void give_settings(const RealPath& path, const GivenFile& file, const std::string& earlier) {
  const GivenPlace place(path);
  const std::string old = read_without_links(path).value_or("");
  std::string text;
  try {
    text = merge_settings(*file.format, old, earlier, file.text);
  } catch (const Error&) {
    place.move_aside("cannot be read as settings");
    text = merge_settings(*file.format, "", "", file.text);
  }
  if (old.empty() && !file.initial.empty())
    text = merge_settings(*file.format, text, "", file.initial);
  if (text == old) return;
  if (file.is_protected) return place.overwrite(text);
  place.replace(text);
}

void give_file(const RealPath& path, const GivenFile& file) {
  // What the last launch gave, by which a setting that the user has removed since is known.
  const RealPath record = path.parent().child(".sbx-" + name_of(path));
  const std::optional<std::string> earlier = read_without_links(record);
  const bool has_nothing = file.text.empty() && file.initial.empty() && file.omissions.empty();
  if (has_nothing && !earlier && !file.is_protected) return;
  if (file.format) {
    give_settings(path, file, earlier.value_or(""));
  } else if (read_without_links(path) != file.text && (file.is_protected || earlier != file.text)) {
    GivenPlace(path).overwrite(file.text);
  }
  std::string said;
  for (const Error& omission : file.omissions) said += render(omission, "note");
  const RealPath notes = path.parent().child(name_of(record) + ".notes");
  if (read_without_links(notes).value_or("") != said) {
    write_all(STDERR_FILENO, said);
    GivenPlace(notes).replace(said);
  }
  if (earlier != file.text) GivenPlace(record).replace(file.text);
}

}  // namespace

void put_given_files(const Plan& plan) {
  for (const auto& [path, file] : plan.store.given_files) {
    if (!file.target) {
      give_file(path, file);
      continue;
    }
    for (const RealPath& stray : file.to_adopt) adopt_into(*file.target, stray);
    const GivenPlace place(path);
    place.close_folder_to_others();
    place.link_to(*file.target);
  }
}

}  // namespace sbx

#include "linux/ending/quarantine.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/files.h"
#include "base/text.h"
#include "git/proof.h"
#include "plan/git.h"

namespace sbx::bwrap {
namespace {

/// Answers as a system call does.
int rename_to_free_name(const Fd& folder, const std::string& from, const std::string& to) {
  const int at = folder.get();
  if (renameat2(at, from.c_str(), at, to.c_str(), RENAME_NOREPLACE) == 0) return 0;
  // Network file systems have hard links, and no such rename.
  if (errno != EINVAL || linkat(at, from.c_str(), at, to.c_str(), 0) != 0) return -1;
  return unlinkat(at, from.c_str(), 0);
}

/// The command may have taken the folder's write permission away.
bool make_writable(const RealPath& path) {
  const Fd folder = open_without_links(path, O_RDONLY | O_DIRECTORY);
  struct stat status{};
  return folder && fstat(folder.get(), &status) == 0 && (status.st_mode & S_IWUSR) == 0 &&
         fchmod(folder.get(), status.st_mode | S_IWUSR) == 0;
}

class FileSettler {
 public:
  FileSettler(const QuarantinePlan& plan, Notices& notices) : plan_(plan), notices_(notices) {}

  void settle(const QuarantineEntry& entry) {
    using enum QuarantineEntry::State;
    const Resolved now = disk_.resolve(entry.path);
    const bool leads_to_file = now.kind != FileKind::kMissing && now.kind != FileKind::kFolder;
    for (const Link& link : now.links) {
      const bool is_new = std::ranges::count(entry.links, link_as_text(link)) == 0;
      if (!is_new || !plan_.could_write(link.path)) continue;
      // A link at the name itself may get its target later.
      if (leads_to_file || name_of(link.path) == name_of(entry.path)) settle_new(link.path);
      return;
    }
    if (!plan_.could_write(now.path)) return;
    if (leads_to_file && !entry.digest.empty() && digest_of_file(now.path) == entry.digest) return;
    if (entry.state == kTracked) changed_.push_back(entry.path);
    if (entry.state == kMissing && leads_to_file) settle_new(now.path);
  }

  void name_changes() {
    if (changed_.empty()) return;
    std::vector<std::string> quoted;
    for (const std::string& path : changed_) quoted.push_back(quote(path));
    notices_.emplace_back(
        "programs outside run these files unasked, and they changed during the run: " +
            join(quoted, ", "),
        "read them before you open the project in an editor or an agent");
  }

 private:
  void settle_new(const RealPath& path) {
    if (!settled_.insert(path).second) return;
    if (is_in_head(path)) {
      changed_.push_back(path);
    } else {
      quarantine(path, "programs outside would run it unasked", notices_);
    }
  }

  bool is_in_head(const RealPath& path) {
    const GitRepository* repository =
        is_within(path, plan_.top) ? finder_.around(path, plan_.top) : nullptr;
    if (repository == nullptr) return false;
    try {
      GitHistory history(reader_, *repository, [](const RealPath&) { return true; });
      const auto entry = history.entry(history.head(), path_below(*repository->work_tree, path));
      return entry && holds_blob(path, hash_of(reader_, repository->common), entry->id);
    } catch (const Error&) {
      return false;
    }
  }

  const QuarantinePlan& plan_;
  Notices& notices_;
  Resolver disk_;
  Environment no_variables_;
  GitReader reader_{disk_, no_variables_, ""};
  RepositoryFinder finder_{reader_};
  PathSet settled_;
  std::vector<std::string> changed_;
};

}  // namespace

void try_step(Notices& notices, const std::string& action, const std::function<void()>& step) {
  try {
    step();
  } catch (const Error& error) {
    notices.emplace_back("could not " + action + ": " + error.message, error.hint);
  }
}

std::string some_of(const std::vector<std::string>& names) {
  constexpr size_t kMostNames = 8;
  std::vector<std::string> shown;
  for (size_t i = 0; i < std::min(names.size(), kMostNames); ++i) shown.push_back(quote(names[i]));
  const size_t rest = names.size() - shown.size();
  return join(shown, ", ") + (rest == 0 ? "" : " and " + std::to_string(rest) + " more");
}

bool quarantine(const RealPath& path, const std::string& reason, Notices& notices) {
  const Fd folder = open_without_links(path.parent(), O_PATH | O_DIRECTORY);
  for (int number = 1;; ++number) {
    const std::string moved =
        path.str() + ".quarantined" + (number == 1 ? "" : "." + std::to_string(number));
    if (folder && rename_to_free_name(folder, name_of(path), name_of(moved)) == 0) {
      notices.emplace_back(
          "quarantined " + quote(path) + ", since " + reason,
          "read it first; to keep it: mv " + shell_word(moved) + " " + shell_word(path));
      return true;
    }
    const int cause = errno;
    if (cause == ENOENT) return false;
    if (cause == EACCES && make_writable(path.parent())) {
      --number;
    } else if (cause != EEXIST) {
      throw Error(system_error("rename " + quote(path), cause).message,
                  "read it before anything runs it");
    }
  }
}

bool write_new_file(const RealPath& path, std::string_view text, mode_t mode) {
  const Fd file = open_without_links(path, O_WRONLY | O_CREAT | O_EXCL, mode);
  if (!file && errno == EEXIST) return false;
  if (!file || !write_all(file.get(), text)) throw write_failure("write " + quote(path));
  return true;
}

void settle_files(const QuarantinePlan& plan, Notices& notices) {
  FileSettler settler(plan, notices);
  for (const QuarantineEntry& entry : plan.files) {
    try_step(notices, "check " + entry.path, [&] { settler.settle(entry); });
  }
  settler.name_changes();
}

}  // namespace sbx::bwrap

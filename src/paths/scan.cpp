#include "paths/scan.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <ctime>
#include <list>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <tuple>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"

namespace sbx {
namespace {

/// Deeper than this, a child's path might be too long to name in a system call.
constexpr size_t kLongestFolder = 3500;
/// A tree smaller than this is done before a thread would have started.
constexpr size_t kFoldersBeforeThreads = 48;
constexpr unsigned kMostThreads = 16;

/// After a second, names the folder that a scan has been reading for longest. It has a thread of
/// its own, since one that waits for a file system can say nothing.
class SlowNotice {
 public:
  using Listener = std::function<void(const RealPath& folder)>;

  /// With no listener, it does nothing.
  explicit SlowNotice(const Listener& listener);
  SlowNotice(const SlowNotice&) = delete;
  ~SlowNotice();

  /// Marks a folder as being read.
  class Visit {
   public:
    Visit(SlowNotice& notice, const RealPath& folder);
    Visit(const Visit&) = delete;
    ~Visit();

   private:
    SlowNotice& notice_;
    std::list<const RealPath*>::iterator entry_;
  };

 private:
  void wait_and_tell();

  const Listener& listener_;
  std::mutex mutex_;
  std::condition_variable ended_;
  bool has_ended_ = false;
  std::list<const RealPath*> being_read_;  ///< Oldest first.
  std::thread thread_;
};

SlowNotice::SlowNotice(const Listener& listener) : listener_(listener) {
  if (!listener_) return;
  try {
    thread_ = std::thread([this] { wait_and_tell(); });
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): it is only a notice.
  }
}

SlowNotice::~SlowNotice() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    has_ended_ = true;
  }
  ended_.notify_one();
  thread_.join();
}

void SlowNotice::wait_and_tell() {
  std::unique_lock lock(mutex_);
  std::chrono::milliseconds pause = std::chrono::seconds(1);
  while (!ended_.wait_for(lock, pause, [this] { return has_ended_; })) {
    if (!being_read_.empty()) return listener_(*being_read_.front());
    pause = std::chrono::milliseconds(1);
  }
}

SlowNotice::Visit::Visit(SlowNotice& notice, const RealPath& folder) : notice_(notice) {
  if (!notice_.listener_) return;
  const std::lock_guard lock(notice_.mutex_);
  entry_ = notice_.being_read_.insert(notice_.being_read_.end(), &folder);
}

SlowNotice::Visit::~Visit() {
  if (!notice_.listener_) return;
  const std::lock_guard lock(notice_.mutex_);
  notice_.being_read_.erase(entry_);
}

/// The clock from which files get their times.
timespec file_clock_now() {
  timespec now{};
#ifdef __linux__
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
#else
  clock_gettime(CLOCK_REALTIME, &now);
#endif
  return now;
}

/// Also true if the folder cannot be examined.
bool has_changed_since(const Fd& folder, const timespec& time) {
  struct stat status{};
  if (fstat(folder.get(), &status) != 0) return true;
#ifdef __APPLE__
  const timespec& changed = status.st_ctimespec;
#else
  const timespec& changed = status.st_ctim;
#endif
  return std::tie(changed.tv_sec, changed.tv_nsec) >= std::tie(time.tv_sec, time.tv_nsec);
}

/// Returns none if it cannot be opened; errno says why.
Fd open_to_list(const std::string& path) {
  if (path.size() <= kLongestFolder) {
    return Fd(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  }
  errno = ENAMETOOLONG;
  return {};
}

/// Calls visit(name, d_type) for each entry, "." and ".." too. Returns 0 or errno.
template <typename Visit>
int for_each_entry(const Fd& folder, Visit visit) {
#ifdef __linux__
  alignas(dirent64) std::array<char, 32768> buffer;
  while (true) {
    const ssize_t size = getdents64(folder.get(), buffer.data(), buffer.size());
    if (size <= 0) return size == 0 ? 0 : errno;
    for (ssize_t offset = 0; offset < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + offset);
      visit(entry->d_name, entry->d_type);
      offset += entry->d_reclen;
    }
  }
#else
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(fdopendir(dup(folder.get())), closedir);
  if (!stream) return errno;
  while (true) {
    errno = 0;
    const dirent* entry = readdir(stream.get());
    if (entry == nullptr) return errno;
    visit(entry->d_name, entry->d_type);
  }
#endif
}

bool is_kernel_tree(const RealPath& path) {
  const bool is_device = is_device_path(path) && path != "/dev";
  return path == "/proc" || path == "/sys" || is_device;
}

class Scanner {
 public:
  Scanner(const PatternSet& patterns, const ScanOptions& options)
      : patterns_(patterns), options_(options) {}

  ScanResult run() {
    queue_.push_back(
        {.path = options_.start, .cursor = std::make_shared<Cursor>(patterns_.at(options_.start))});
    work(kFoldersBeforeThreads);
    std::vector<std::thread> helpers;
    const unsigned wanted = queue_.empty() ? 1 : std::thread::hardware_concurrency();
    try {
      while (helpers.size() + 1 < std::min(wanted, kMostThreads)) {
        helpers.emplace_back([this] { work(SIZE_MAX); });
      }
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads will do.
    }
    work(SIZE_MAX);
    for (std::thread& helper : helpers) helper.join();
    if (files_ > options_.most_files) {
      throw Error(
          "the patterns need a scan of more than " + std::to_string(options_.most_files) + " files",
          "run in a smaller project, anchor the patterns, or except a large folder: "
          "\"!big/\"");
    }
    std::sort(found_.begin(), found_.end(),
              [](const Found& a, const Found& b) { return PathOrder()(a.path, b.path); });
    ScanResult result{.found = std::move(found_)};
    if (was_busy_) result.motion = TreeMotion::kBusy;
    if (lost_paths_) result.motion = TreeMotion::kLostPaths;
    return result;
  }

 private:
  using Cursor = PatternSet::Cursor;

  /// Folders below which nothing has changed share one cursor, whose depth is then too small. Only
  /// the order of depths matters, and that holds.
  struct Task {
    RealPath path;
    std::shared_ptr<const Cursor> cursor;
  };

  /// What one thread has yet to read, and what it has found.
  struct Share {
    std::vector<Task> stack;
    std::vector<Found> found;
  };

  /// Each thread goes depth first through a stack of its own, and gives half to an idle thread.
  void work(size_t most_folders) {
    Share own;
    std::unique_lock lock(mutex_);
    while (most_folders > 0) {
      ++idle_;
      changed_.wait(lock, [&] { return !queue_.empty() || busy_ == 0; });
      --idle_;
      if (queue_.empty()) break;
      own.stack.swap(queue_);
      ++busy_;
      lock.unlock();
      for (; !own.stack.empty() && most_folders > 0; --most_folders) {
        const Task task = std::move(own.stack.back());
        own.stack.pop_back();
        if (files_ <= options_.most_files) visit_folder(task, own);
        if (idle_ > 0 && own.stack.size() > 1) give_away(own.stack, own.stack.size() / 2);
      }
      give_away(own.stack, own.stack.size());
      lock.lock();
      --busy_;
      changed_.notify_all();
    }
    std::move(own.found.begin(), own.found.end(), std::back_inserter(found_));
  }

  void give_away(std::vector<Task>& stack, size_t count) {
    const auto end = stack.begin() + static_cast<std::ptrdiff_t>(count);
    const std::lock_guard lock(mutex_);
    std::move(stack.begin(), end, std::back_inserter(queue_));
    stack.erase(stack.begin(), end);
    changed_.notify_one();
  }

  void visit_folder(const Task& task, Share& own) {
    const SlowNotice::Visit visit(notice_, task.path);
    if (options_.before_reading) options_.before_reading(task.path);
    if (!patterns_.needs_listing(*task.cursor)) {
      for (const std::string& name : patterns_.next_names(*task.cursor)) {
        visit_entry(task, name, DT_UNKNOWN, own);
      }
      return;
    }
    size_t count = 0;
    const auto visit_name = [&](std::string_view name, unsigned char type) {
      if (name == "." || name == "..") return;
      ++count;
      const bool may_be_folder = type == DT_DIR || type == DT_UNKNOWN;
      if (may_be_folder || patterns_.reacts_to(*task.cursor, name)) {
        visit_entry(task, name, type, own);
      }
    };
    const Fd folder = open_to_list(task.path);
    const int failure = folder ? for_each_entry(folder, visit_name) : errno;
    if (folder && has_changed_since(folder, start_)) was_busy_ = true;
    files_ += count;
    if (failure == ENOENT || failure == ENOTDIR || failure == ELOOP) {
      lost_paths_ = true;
    } else if (failure != 0) {
      own.found.push_back({.path = task.path, .kind = FileKind::kFolder, .failure = failure});
    }
  }

  void visit_entry(const Task& parent, std::string_view name, unsigned char type,
                   Share& own) const {
    RealPath path = parent.path.child(name);
    if (is_kernel_tree(path)) return;
    FileKind kind = kind_of_mode(DTTOIF(type));
    if (type == DT_UNKNOWN) {
      Looked<FileStatus> answer = examine(path);
      if (answer.is_unknown()) {
        own.found.push_back(
            {.path = parent.path, .kind = FileKind::kFolder, .failure = answer.code()});
      }
      if (!answer.is_found()) return;
      kind = std::move(answer).required().kind;
    }
    Cursor cursor = patterns_.step(*parent.cursor, name);
    if (cursor.matched_here()) own.found.push_back({.path = path, .kind = kind});
    if (kind != FileKind::kFolder) return;
    if (!cursor.matched_here() && cursor.nodes == parent.cursor->nodes) {
      own.stack.push_back({.path = std::move(path), .cursor = parent.cursor});
    } else if (options_.enter(path, cursor)) {
      own.stack.push_back(
          {.path = std::move(path), .cursor = std::make_shared<Cursor>(std::move(cursor))});
    }
  }

  const PatternSet& patterns_;
  const ScanOptions& options_;
  SlowNotice notice_{options_.on_slow};
  std::atomic<size_t> files_ = 0;
  std::atomic<int> idle_ = 0;
  const timespec start_ = file_clock_now();
  std::atomic<bool> was_busy_ = false;
  std::atomic<bool> lost_paths_ = false;
  std::mutex mutex_;  // Guards what follows.
  std::condition_variable changed_;
  std::vector<Task> queue_;
  std::vector<Found> found_;
  int busy_ = 0;
};

}  // namespace

ScanResult scan(const PatternSet& patterns, const ScanOptions& options) {
  return Scanner(patterns, options).run();
}

}  // namespace sbx

// probe [ACTION PATH TEXT]…: tries each action in turn, and prints 1 or 0 for each. Where a read
// succeeds but does not give TEXT, it prints ?.

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <string>

namespace {

char digit(bool allowed) { return allowed ? '1' : '0'; }

char read_file(const std::string& path, const std::string& expected) {
  const int file = open(path.c_str(), O_RDONLY);
  std::string text(expected.size() + 1, '\0');
  const ssize_t size = read(file, text.data(), text.size());
  close(file);
  if (size < 0) return '0';
  return text.substr(0, size_t(size)) == expected ? '1' : '?';
}

/// `expected` is one of the names in the folder, or ".".
char list(const std::string& path, const std::string& expected) {
  DIR* folder = opendir(path.c_str());
  if (folder == nullptr) return '0';
  bool found = false;
  while (const dirent* entry = readdir(folder)) found = found || entry->d_name == expected;
  closedir(folder);
  return found ? '1' : '?';
}

bool append(const std::string& path, int flags) {
  const int file = open(path.c_str(), O_WRONLY | O_APPEND | flags, 0644);
  const bool written = write(file, "#", 1) == 1;
  close(file);
  return written;
}

bool exists(const std::string& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0;
}

/// Runs `action` with the folders above `path` made, and removes those again.
template <typename Action>
bool with_folders(const std::string& path, const Action& action, size_t from = 1) {
  const size_t end = path.find('/', from);
  if (end == std::string::npos) return action();
  const std::string folder = path.substr(0, end);
  const bool made = mkdir(folder.c_str(), 0755) == 0;
  const bool result = with_folders(path, action, end + 1);
  if (made) rmdir(folder.c_str());
  return result;
}

/// What stands there already is a placeholder, or a folder that leads to one. Whatever can be
/// removed, written or filled is as good as created.
bool create(const std::string& path) {
  return with_folders(path, [&] {
    const std::string inner = path + "/probe-inner";
    if (exists(path) && append(inner, O_CREAT)) return unlink(inner.c_str()) == 0;
    std::remove(path.c_str());
    const bool created = append(path, O_CREAT);
    if (created) unlink(path.c_str());
    return created;
  });
}

bool move_and_return(const std::string& path) {
  const std::string away = path + ".moved";
  if (std::rename(path.c_str(), away.c_str()) != 0) return false;
  std::rename(away.c_str(), path.c_str());
  return true;
}

char attempt(const std::string& action, const std::string& path, const std::string& text) {
  if (action == "read") return read_file(path, text);
  if (action == "list") return list(path, text);
  if (action == "write") return digit(append(path, 0));
  if (action == "create") return digit(create(path));
  if (action == "rename") return digit(move_and_return(path));
  if (action == "delete") return digit(unlink(path.c_str()) == 0);
  if (action == "fill") {
    const std::string inner = path + "/probe-new";
    return digit(append(inner, O_CREAT | O_EXCL) && unlink(inner.c_str()) == 0);
  }
  return '!';
}

}  // namespace

int main(int argc, char** argv) {
  for (int i = 1; i + 2 < argc; i += 3) std::putchar(attempt(argv[i], argv[i + 1], argv[i + 2]));
}

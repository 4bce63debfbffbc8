#include "support/world.h"

#include <unistd.h>

#ifdef __linux__
#include <sys/syscall.h>
#endif

#include <cstdlib>
#include <fstream>
#include <sstream>

namespace fs = std::filesystem;

namespace {

constexpr const char* kSystemPath = "/usr/local/bin:/usr/bin:/bin";

std::string required_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) throw std::runtime_error(std::string(name) + " is not set: use tests/run");
  return value;
}

std::string contents(const fs::path& file) {
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  return text.str();
}

void unlock(const fs::path& folder) {
  std::error_code ignored;
  fs::permissions(folder, fs::perms::owner_all, fs::perm_options::add, ignored);
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (fs::is_directory(entry.symlink_status(ignored))) unlock(entry.path());
  }
}

}  // namespace

World::World(const std::string& parent) {
  std::string name = parent + "/sbx-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  root = fs::canonical(name);
  home = root / "home";
  cwd = project = root / "project";
  fs::create_directory(home);
  fs::create_directory(project);
  environment = {{"HOME", home},
                 {"PATH", fs::path(sbx_binary()).parent_path().string() + ":" + kSystemPath},
                 {"LC_ALL", "C"},
                 {"GIT_AUTHOR_NAME", "test"},
                 {"GIT_COMMITTER_NAME", "test"},
                 {"EMAIL", "test@example.test"}};
}

World::~World() {
  unlock(root);
  std::error_code ignored;
  fs::remove_all(root, ignored);
}

fs::path World::path(const std::string& name) const {
  return (name.starts_with("~/") ? home / name.substr(2) : project / name).lexically_normal();
}

void World::write(const std::string& name, const std::string& text) const {
  fs::create_directories(path(name).parent_path());
  if (!(std::ofstream(path(name)) << text)) throw std::runtime_error("cannot write " + name);
}

void World::write_program(const std::string& name, const std::string& text) const {
  write(name, text);
  fs::permissions(path(name), fs::perms(0755));
}

void World::link(const std::string& name, const std::string& target) const {
  fs::create_directories(path(name).parent_path());
  fs::create_symlink(target.starts_with("~/") ? path(target) : fs::path(target), path(name));
}

void World::folder(const std::string& name) const { fs::create_directories(path(name)); }
std::string World::read(const std::string& name) const { return contents(path(name)); }
bool World::exists(const std::string& name) const {
  return fs::exists(fs::symlink_status(path(name)));
}

void World::policy(const std::string& text) {
  write("../p.toml", text);
  flags = {"-p", path("../p.toml")};
}

Process World::start(Words words) const {
  words.insert(words.begin(), sbx_binary());
  return {words, environment, cwd};
}

Result World::shell(const std::string& script) const {
  return Process({"/bin/bash", "-c", script}, environment, cwd).wait();
}

std::string World::must(const std::string& script) const {
  const Result result = shell("set -e\n" + script);
  if (result.status != 0) throw std::runtime_error(script + " failed: " + result.out + result.err);
  return result.out;
}

Process World::start_inside(const std::string& script) const {
  Words words{"run"};
  words.insert(words.end(), flags.begin(), flags.end());
  words.insert(words.end(), {"-c", script});
  return start(words);
}

bool World::allows(const std::string& script) const {
  const Result result = inside("echo started\n" + script);
  if (!result.out.starts_with("started\n") || result.status == 127) {
    throw std::runtime_error("the command did not run: " + result.err);
  }
  if (result.status != 0 && (result.out + result.err).find(kSecret) != std::string::npos) {
    throw std::runtime_error("the command failed, but showed the secret");
  }
  return result.status == 0;
}

std::vector<int> World::processes_with(const std::string& mark) {
  std::vector<int> found;
  for (const auto& entry : fs::directory_iterator("/proc")) {
    const std::string name = entry.path().filename();
    if (name[0] <= '9' && contents(entry.path() / "cmdline").find(mark) != std::string::npos) {
      found.push_back(std::stoi(name));
    }
  }
  return found;
}

std::string sbx_binary() { return required_variable("SBX"); }
std::string test_program(const std::string& name) {
  return required_variable("SBX_TEST_PROGRAMS") + "/" + name;
}
fs::path source_file(const std::string& name) {
  return fs::path(required_variable("SBX_SOURCE")) / name;
}
bool is_root() { return getuid() == 0; }

#ifdef __linux__
int landlock_version() {
  return std::max(0, int(syscall(SYS_landlock_create_ruleset, nullptr, 0, 1)));
}

bool guard_can_mount() {
  return syscall(SYS_mount_setattr, -1, "", 0, nullptr, 0) != 0 && errno == EINVAL;
}
#else
int landlock_version() { return 0; }
bool guard_can_mount() { return true; }
#endif

bool bwrap_has(const std::string& option) {
  return World().shell("bwrap --help").out.find(option + " ") != std::string::npos;
}

bool installed(const std::string& program) {
  return World().shell("command -v " + program).status == 0;
}

#pragma once

#include <filesystem>
#include <string>

#include "support/process.h"

/// The text of every secret in the tests.
inline const std::string kSecret = "hunter2-secret";

/// A fake home and a project, removed afterwards, and the real sbx to run in them.
///
/// A path is relative to the project, or starts with "~/". $SBX names the binary under test.
class World {
 public:
  /// Not in /tmp unless asked, since the sandbox has a /tmp of its own.
  explicit World(const std::string& parent = "/var/tmp");
  World(const World&) = delete;
  ~World();

  [[nodiscard]] std::filesystem::path path(const std::string& name) const;
  /// These make the folders on the way.
  void write(const std::string& name, const std::string& text) const;
  void write_program(const std::string& name, const std::string& text) const;
  void link(const std::string& name, const std::string& target) const;
  void folder(const std::string& name) const;
  [[nodiscard]] std::string read(const std::string& name) const;
  [[nodiscard]] bool exists(const std::string& name) const;

  /// Writes ../p.toml, and makes it the policy of `inside` and `allows`.
  void policy(const std::string& text);

  /// `sbx WORDS…`, in `cwd`.
  [[nodiscard]] Result sbx(Words words) const { return start(std::move(words)).wait(); }
  [[nodiscard]] Process start(Words words) const;
  /// A shell outside the sandbox, with sbx on its PATH.
  [[nodiscard]] Result shell(const std::string& script) const;
  /// The same for set-up: throws unless it succeeds. Returns its output.
  std::string must(const std::string& script) const;  // NOLINT(modernize-use-nodiscard)

  /// `sbx run FLAGS -c SCRIPT`.
  [[nodiscard]] Result inside(const std::string& script) const {
    return start_inside(script).wait();
  }
  [[nodiscard]] Process start_inside(const std::string& script) const;
  /// Whether the script succeeds inside. Throws if it did not run, so that a launch that fails is
  /// never taken for a denial, and if it fails and yet shows the secret.
  [[nodiscard]] bool allows(const std::string& script) const;

  /// The live processes, in or out of a sandbox, whose command line holds `mark`.
  [[nodiscard]] static std::vector<int> processes_with(const std::string& mark);

  std::filesystem::path root;
  std::filesystem::path home;
  std::filesystem::path project;
  std::filesystem::path cwd;
  Variables environment;
  Words flags;
};

std::string sbx_binary();
/// A program that is built with the tests, such as "older-kernel".
std::string test_program(const std::string& name);
/// A file of the source tree, such as "README.md".
std::filesystem::path source_file(const std::string& name);

bool is_root();
/// The Landlock ABI that this process may use, or 0.
int landlock_version();
/// Whether the guard can mount here. If not, links cannot be pinned.
bool guard_can_mount();
bool bwrap_has(const std::string& option);
/// Whether the tests' PATH has the program.
bool installed(const std::string& program);

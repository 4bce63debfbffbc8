#include "linux/landlock.h"

#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

namespace sbx::bwrap {
namespace {

// The kernel's interface, spelled out because distributions' headers lag behind it.
constexpr std::uint64_t kWriteFile = 1U << 1;
constexpr std::uint64_t kRemoveAndMake = 0x1FFU << 4;
constexpr std::uint64_t kRefer = 1U << 13;
constexpr std::uint64_t kTruncate = 1U << 14;
constexpr std::uint64_t kResolveUnix = 1U << 16;
constexpr std::uint64_t kAbstractSockets = 1;
constexpr std::uint64_t kSignals = 2;
constexpr unsigned kAskVersion = 1;
constexpr int kRulePathBeneath = 1;

struct RulesetAttributes {
  std::uint64_t files = 0;
  std::uint64_t network = 0;
  std::uint64_t scopes = 0;
};

struct [[gnu::packed]] PathBeneath {
  std::uint64_t rights;
  std::int32_t fd;
};

Fd make_ruleset(const RulesetAttributes& attributes) {
  return Fd(
      static_cast<int>(syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0)));
}

long allow(const Fd& ruleset, int fd, std::uint64_t rights) {
  struct stat status{};
  if (fstat(fd, &status) != 0) return -1;
  if (!S_ISDIR(status.st_mode)) rights &= kWriteFile | kTruncate | kResolveUnix;
  const PathBeneath rule{.rights = rights, .fd = fd};
  return syscall(SYS_landlock_add_rule, ruleset.get(), kRulePathBeneath, &rule, 0);
}

void allow_path(const Fd& ruleset, const std::string& path, std::uint64_t rights) {
  const Fd mount_point = open_without_links(path, O_PATH);
  checked(mount_point ? allow(ruleset, mount_point.get(), rights) : -1,
          "add a Landlock rule for " + quote(path));
}

/// Whether errno says that the kernel, or a container's filter, has no Landlock to offer.
bool lacks_landlock() { return errno == ENOSYS || errno == EOPNOTSUPP || errno == EPERM; }

bool is_known(const RulesetAttributes& feature) {
  const Fd ruleset = make_ruleset(feature);
  if (!ruleset && (errno == EINVAL || errno == E2BIG || lacks_landlock())) return false;
  checked(ruleset.get(), "ask the kernel about Landlock");
  return true;
}

}  // namespace

int landlock_abi() {
  const long version = syscall(SYS_landlock_create_ruleset, nullptr, 0, kAskVersion);
  if (version < 0 && lacks_landlock()) return 0;
  return checked(version, "ask the kernel about Landlock");
}

bool landlock_governs_sockets() { return is_known({.files = kResolveUnix}); }

bool landlock_has_scopes() { return is_known({.scopes = kAbstractSockets | kSignals}); }

void apply_landlock(const LandlockRules& rules, const std::vector<int>& streams) {
  if (!rules.files && !rules.abstract_sockets && !rules.signals) return;
  const std::uint64_t write = kWriteFile | (landlock_abi() >= 3 ? kTruncate : 0);
  const std::uint64_t change = write | kRemoveAndMake | kRefer;
  const std::uint64_t connect = landlock_governs_sockets() ? kResolveUnix : 0;
  RulesetAttributes handled;
  if (rules.files) handled.files = change | connect;
  if (rules.abstract_sockets) handled.scopes |= kAbstractSockets;
  if (rules.signals) handled.scopes |= kSignals;
  const Fd ruleset = make_ruleset(handled);
  checked(ruleset.get(), "make a Landlock ruleset");
  if (rules.files) {
    for (const std::string& path : rules.writable) allow_path(ruleset, path, change);
    for (const char* path : {"/dev", "/proc"}) allow_path(ruleset, path, write);
    for (const std::string& path : rules.sockets) {
      if (connect != 0) allow_path(ruleset, path, connect);
    }
    for (const int fd : streams) {
      // Pipes and sockets take no rule (EBADFD), and need none.
      if ((fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY && allow(ruleset, fd, write) != 0 &&
          errno != EBADFD) {
        throw system_error("add a Landlock rule for descriptor " + std::to_string(fd));
      }
    }
  }
  checked(syscall(SYS_landlock_restrict_self, ruleset.get(), 0), "apply Landlock");
}

}  // namespace sbx::bwrap

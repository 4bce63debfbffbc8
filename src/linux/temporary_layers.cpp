#include "linux/temporary_layers.h"

#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstdlib>

#include "base/files.h"
#include "base/process.h"
#include "base/text.h"
#include "paths/path.h"
#include "run/sidecar.h"
#include "store/files.h"
#include "store/store.h"

namespace sbx::bwrap {
namespace {

/// Also those that a power cut has left. The lock on `top` keeps this from a folder that is so new
/// that it has no lock of its own yet.
void remove_unlocked_layers(const std::string& top) {
  for (const std::string& name : list_folder(top).or_empty()) {
    Fd all = open_folder(top);
    checked(flock(all.get(), LOCK_EX), "lock " + quote(top));
    const Fd folder = open_without_links(join_path(top, name), O_RDONLY | O_DIRECTORY);
    const bool is_unused = folder && flock(folder.get(), LOCK_EX | LOCK_NB) == 0;
    all.reset();
    if (is_unused) remove_tree(join_path(top, name));
  }
}

}  // namespace

bool tmpfs_holds_layers() {
  const Fd file(memfd_create("", MFD_CLOEXEC));
  return !file || fsetxattr(file.get(), "user.a", "", 0, 0) == 0 || errno != ENOTSUP;
}

std::string make_temporary_layers(const Environment& environment) {
  const std::string top = Store::open(environment).make_folder("layers");
  Fd all = open_folder(top);
  checked(flock(all.get(), LOCK_SH), "lock " + quote(top));
  std::string path = join_path(top, "XXXXXX");
  if (mkdtemp(path.data()) == nullptr) throw write_failure("make a folder in " + quote(top));
  Fd lock = open_folder(path);
  checked(flock(lock.get(), LOCK_EX), "lock " + quote(path));
  all.reset();

  const Fd launcher = open_process(getpid());
  if (checked(fork(), "start the removal of an overlay's writes") != 0) return path;
  try {
    prctl(PR_SET_NAME, "sbx-layers");
    detach_from_caller({lock.get(), launcher.get()});
    await_end_of(launcher);
    lock.reset();
    remove_unlocked_layers(top);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next run tries again.
  }
  _exit(0);
}

}  // namespace sbx::bwrap

#pragma once

#include <cstdint>
#include <string>

#include "base/error.h"
#include "base/fd.h"

// The kernel's calls for mounting by descriptor. None follows a link of the host's.
namespace sbx::bwrap {

/// A handle on what is at `path`, or none; errno then says why. The last name may be a link.
Fd open_point(const std::string& path);

/// The same, but it throws.
Fd require_point(const std::string& path);

/// The same below an open folder. Throws if it is not there.
Fd open_below(const Fd& folder, const std::string& name);

/// Whether errno says that a path no longer leads to what it did.
bool has_moved();

/// A copy of the mounts at `source`, or at `name` in it, not yet attached anywhere.
Fd copy_of(const Fd& source, const char* name = "");

/// The same without the mounts below it, where the kernel allows that.
Fd shallow_copy_of(const Fd& source);

/// Mounts a new file system on one of the sandbox's own folders, by its name.
void mount_new(const char* type, const std::string& path, unsigned long flags,
               const std::string& options);

/// False if `point` has been deleted. `path` is for messages.
[[nodiscard]] bool attach(const Fd& copy, const Fd& point, const std::string& path);

bool is_mount_root(const Fd& point);

enum class Depth { kOneMount, kAllBelow };
void add_attributes(const Fd& mount, std::uint64_t attributes, Depth depth);

/// A second view of a tmpfs of the sandbox's own, through which it can be filled although the
/// command's view is read-only.
Fd writable_copy_of(const Fd& folder);

/// From now on, nothing that the host mounts or unmounts reaches this mount namespace.
void make_all_mounts_private();

/// Takes away the topmost mount at `path`, with all below it. False if there is none.
bool unmount(const std::string& path);

Error mount_failure(const std::string& path, int cause);

}  // namespace sbx::bwrap

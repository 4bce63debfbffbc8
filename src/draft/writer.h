#pragma once

#include <functional>
#include <string>
#include <vector>

#include "draft/changes.h"
#include "draft/draft.h"

namespace sbx {

using ApplyProgress = std::function<void(size_t done, size_t total)>;

/// Makes `changes` in the draft's project. They are in the order of changes_between, and hold each
/// folder that another of them needs.
///
/// All new contents are first copied and flushed, so a full disk stops it before anything has
/// changed. Then comes `when_staged`. Each file then takes its place by one rename. No link is
/// followed. When this returns, the changes are on disk.
void write_to_project(const Draft& draft, const std::vector<DraftChange>& changes,
                      const ApplyProgress& progress, const std::function<void()>& when_staged);

/// Copies the host's files and links at `changes` to a new folder in the store, and flushes them.
/// Returns that folder, or "" if there are none.
std::string back_up_hosts_files(const Draft& draft, const std::vector<DraftChange>& changes);

/// Whether the host has an ACL where the draft has written. It works without reading a file.
bool touches_acl(const Draft& draft);

}  // namespace sbx

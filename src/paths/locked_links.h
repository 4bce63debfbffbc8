#pragma once

#include "paths/path.h"

namespace sbx {

enum class LinkSearch { kNone, kSome, kUnknown };

/// Whether there is a link anywhere below one of this user's folders whose mode keeps its owner
/// out. It changes no mode: on Linux, a user may look at their own files from a user namespace.
LinkSearch search_locked_folder_for_links(const RealPath& folder);

}  // namespace sbx

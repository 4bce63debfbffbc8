#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "paths/path.h"
#include "policy/policy.h"

// The `files` of a grant: links, copies and texts that each launch puts into the granted folder.
namespace sbx {

struct Plan;

/// What one entry adds to a file.
struct GivenPart {
  FileEntry entry;
  std::vector<RealPath> sources;  ///< The regular files that its `copy` or `seed` names.
};

/// A link if it has a target, and else a regular file.
struct GivenFile {
  std::optional<RealPath> target;
  std::vector<RealPath> to_adopt;  ///< Regular files, of which the newest is to become the target.

  std::vector<GivenPart> parts;
  std::optional<SettingsFormat> format;  ///< None for plain text.
  bool is_protected = false;

  // read_given_files gives the rest.
  std::string text;     ///< With a format, it is JSON, and is laid over the file's other settings.
  std::string initial;  ///< Likewise, from `seed`.
  std::vector<Error> omissions;  ///< To print when `text` is new.
};

/// Reads the sources, now that the restrictions are known. One that is denied is left out.
void read_given_files(Plan& plan, Diagnostics& diagnostics);

/// All of a regular file that a command may be changing. Nothing if it is not there. Throws if it
/// is anything else, or is reached through a link.
std::optional<std::string> read_without_links(const RealPath& path);

}  // namespace sbx

#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "policy/import/rules.h"

namespace sbx {

struct ImportedPolicy {
  std::string text;
  std::vector<Error> warnings;  ///< What the policy does not say.
};

/// The JSON settings of sandbox-runtime or Claude Code in `text`, as a policy with the same
/// meaning. Throws if that would lose a restriction. `file` is where the text is from.
ImportedPolicy import_settings(const std::string& file, std::string text,
                               const ImportFolders& folders);

}  // namespace sbx

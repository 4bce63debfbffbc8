#pragma once

#include <map>
#include <string>
#include <vector>

#include "policy/field.h"

namespace sbx {

/// The table `toolchain`: when `init` and `trace` should suggest an add-on. No run depends on it.
struct Toolchain {
  std::vector<std::string> project_files;  ///< Patterns for names at the top of a project.
  std::vector<std::string> programs;       ///< Patterns for the names of its programs.
  std::string network;  ///< The add-on that allows the toolchain's public registry, or "".
};

/// One document, read but not merged with any other.
struct PolicyFile {
  List<std::string> extends;
  std::string description;
  bool add_on = false;
  Toolchain toolchain;
  Policy common;
  std::map<System, Policy> only_on;  ///< A layer of its own, after `common`.
};

PolicyFile read_policy_file(const Value& document, Origin::Kind origin, Budget& budget,
                            Diagnostics& diagnostics);

}  // namespace sbx

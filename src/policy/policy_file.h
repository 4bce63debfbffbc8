#pragma once

#include <map>
#include <string>

#include "policy/field.h"

namespace sbx {

/// One document, read but not merged with any other.
struct PolicyFile {
  List<std::string> extends;
  std::string description;
  Policy common;
  std::map<System, Policy> only_on;  ///< A layer of its own, after `common`.
};

PolicyFile read_policy_file(const Value& document, Origin::Kind origin, Budget& budget,
                            Diagnostics& diagnostics);

}  // namespace sbx

#pragma once

#include <string>
#include <vector>

#include "policy/field.h"

namespace sbx {

/// One key of the format, and how its value enters a layer.
struct Key {
  const char* table;
  const char* name;
  void (*read)(const Field& field, Policy& layer);
};

/// Every key that belongs in a table. What is not here is refused.
const std::vector<Key>& policy_keys();

}  // namespace sbx

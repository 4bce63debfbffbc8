#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/environment.h"

namespace sbx {

struct Builtin {
  std::string_view name;
  std::string_view text;

  /// An add-on means nothing alone, so `default` applies before it.
  [[nodiscard]] bool is_add_on() const;
};

const std::vector<Builtin>& builtins();
const Builtin* find_builtin(std::string_view name);

/// The folders that hold named policies, in the order of search.
std::vector<std::string> policy_folders(const Environment& environment);

/// A named policy. A built-in one has no path.
struct NamedPolicy {
  std::string name;
  std::string path;
};

/// Every name that --policy would take, each once.
std::vector<NamedPolicy> named_policies(const Environment& environment);

}  // namespace sbx

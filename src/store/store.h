#pragma once

#include <optional>
#include <string>
#include <utility>

#include "base/environment.h"

namespace sbx {

/// The folder in which sbx keeps things between runs. To have one of these is to know that it is
/// this user's, closed to others, and of a version that this sbx reads.
///
/// Each function throws an Error that names the cause and the fix, and removes nothing.
class Store {
 public:
  /// For writing. Makes the store if there is none.
  static Store open(const Environment& environment);
  /// A mask needs something to lie on. So each launch makes the store before it plans, and no later
  /// run's store comes into its view. Under a read-only home, this does nothing.
  static void make_if_possible(const Environment& environment);

  /// Whether `open` would succeed, as far as a look can tell.
  static bool is_usable(const Environment& environment);

  /// For reading. Makes nothing, and returns nothing if there is no store.
  static std::optional<Store> open_existing(const Environment& environment);

  /// Free of links.
  [[nodiscard]] const std::string& path() const { return path_; }

  /// Makes the folder `relative`, such as "runs", with mode 0700, and returns its path.
  std::string make_folder(const std::string& relative) const;  // NOLINT(modernize-use-nodiscard)

 private:
  explicit Store(std::string path) : path_(std::move(path)) {}

  std::string path_;
};

}  // namespace sbx

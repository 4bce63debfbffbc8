#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "paths/pattern.h"

namespace sbx {

/// The one matcher: many patterns as one automaton that reads a path name by name. A cursor holds
/// each node at most once, so no input makes matching exponential.
class PatternSet {
 public:
  /// Pattern `id` matched the first `depth` names of a path.
  struct Match {
    int id;
    int depth;
    bool operator==(const Match&) const = default;
  };

  /// Where matching stands after some path. Matches are in order of depth.
  struct Cursor {
    std::vector<size_t> nodes;
    std::vector<Match> matches;
    int depth = 0;

    /// Whether the last name matched a pattern.
    [[nodiscard]] bool matched_here() const {
      return !matches.empty() && matches.back().depth == depth;
    }
  };

  /// The base must be clean. Several patterns may share an id.
  void add(const Pattern& pattern, int id);

  [[nodiscard]] bool empty() const { return edition_ == 0; }

  [[nodiscard]] Cursor at(std::string_view path) const { return glance_at(path); }
  /// The same with no copy. It lasts only until this thread next asks any set about a path.
  [[nodiscard]] const Cursor& glance_at(std::string_view path) const;
  [[nodiscard]] Cursor step(const Cursor& from, std::string_view name) const;

  /// Whether `name` advances any pattern. Runs for every file of a scan, so it allocates nothing.
  [[nodiscard]] bool reacts_to(const Cursor& from, std::string_view name) const;

  /// Whether `wanted` holds for the id of any pattern with a wildcard that may yet match below.
  [[nodiscard]] bool any_pending(const Cursor& from, const std::function<bool(int)>& wanted) const;

  /// Whether any name at all could lead to such a match. If not, only `next_names` can.
  [[nodiscard]] bool needs_listing(const Cursor& from) const;
  [[nodiscard]] std::vector<std::string> next_names(const Cursor& from) const;

 private:
  struct Edge {
    Glob glob;
    size_t to;
  };

  /// One bit for each class of edges (index modulo 64), by a name's first and last byte.
  struct Filter {
    std::array<std::uint64_t, 256> first{};
    std::array<std::uint64_t, 256> last{};
  };

  struct Node {
    std::map<std::string, size_t, std::less<>> literals;  ///< Before the first wildcard.
    std::vector<Edge> edges;                              ///< From the first wildcard on.
    std::vector<Filter> filter;                           ///< One, once there are edges.
    size_t any_depth = 0;       ///< The node after a "**" here, or 0 for none.
    bool loops = false;         ///< This is such a node: it survives any name.
    std::vector<int> accepted;  ///< The patterns that end here.
    std::vector<int> pending;   ///< The patterns with a wildcard that go on from here.
  };

  size_t add_edge(size_t from, const Glob& glob);
  void enter(size_t node, Cursor& cursor) const;
  void advance(const std::vector<size_t>& from, std::string_view name, Cursor& cursor) const;
  template <typename Visit>
  void follow(const Node& node, std::string_view name, Visit visit) const;

  std::vector<Node> nodes_{1};
  std::uint64_t edition_ = 0;  ///< Changes with each add. Equal editions mean equal sets.
};

}  // namespace sbx

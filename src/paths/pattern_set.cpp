#include "paths/pattern_set.h"

#include <algorithm>
#include <atomic>
#include <bit>

#include "paths/path.h"

namespace sbx {
namespace {

constexpr size_t kFilterBits = 64;

void append_once(std::vector<int>& ids, int id) {
  if (ids.empty() || ids.back() != id) ids.push_back(id);
}

/// Sets `bit` for the one byte of `only`, or for every byte if it is empty.
void mark_bytes(std::array<std::uint64_t, 256>& by_byte, std::string_view only, std::uint64_t bit) {
  if (!only.empty()) {
    by_byte[static_cast<unsigned char>(only[0])] |= bit;
    return;
  }
  for (std::uint64_t& classes : by_byte) classes |= bit;
}

/// Where matching stood after each name of the path that was last asked about. Most questions are
/// about a neighbour of the last, so a walk up or down a deep tree takes one step for each folder.
struct Trail {
  struct Stop {
    size_t path_size;
    size_t match_count;
    std::vector<size_t> nodes;
  };

  /// Goes back to the deepest stop that is `next` or an ancestor of it.
  void back_up_for(std::string_view next) {
    const size_t shared = shared_prefix_size(path, next);
    const auto is_ancestor = [&](const Stop& stop) {
      return stop.path_size <= shared &&
             (stop.path_size == next.size() || next[stop.path_size] == '/');
    };
    while (cursor.depth > 0 && !is_ancestor(last_stop())) --cursor.depth;
    cursor.matches.resize(last_stop().match_count);
    cursor.nodes = last_stop().nodes;
    path = next;
  }

  /// Notes where the cursor stands.
  void add_stop(size_t path_size) {
    if (stops.size() == static_cast<size_t>(cursor.depth)) stops.emplace_back();
    last_stop().path_size = path_size;
    last_stop().match_count = cursor.matches.size();
    last_stop().nodes = cursor.nodes;
  }

  Stop& last_stop() { return stops[static_cast<size_t>(cursor.depth)]; }

  std::uint64_t edition = 0;
  std::string path;
  /// By depth. Those beyond the cursor's stay only so that their memory is used again.
  std::vector<Stop> stops;
  PatternSet::Cursor cursor;
};

}  // namespace

size_t PatternSet::add_edge(size_t from, const Glob& glob) {
  const size_t fresh = nodes_.size();
  if (glob.is_any_depth()) {
    if (nodes_[from].any_depth != 0) return nodes_[from].any_depth;
    nodes_[from].any_depth = fresh;
  } else {
    Node& node = nodes_[from];
    // An equal edge is used again only to save time, so a long list is not searched for one.
    for (size_t i = 0; i < std::min(node.edges.size(), kFilterBits); ++i) {
      if (node.edges[i].glob == glob) return node.edges[i].to;
    }
    node.filter.resize(1);
    const std::uint64_t bit = std::uint64_t{1} << (node.edges.size() % kFilterBits);
    const std::vector<Glob::Token>& tokens = glob.tokens();
    const std::string_view start = tokens.empty() ? std::string_view() : tokens.front().text;
    const std::string_view end = tokens.empty() ? std::string_view() : tokens.back().text;
    mark_bytes(node.filter[0].first, start.substr(0, 1), bit);
    mark_bytes(node.filter[0].last, end.substr(end.empty() ? 0 : end.size() - 1), bit);
    node.edges.push_back({.glob = glob, .to = fresh});
  }
  nodes_.emplace_back().loops = glob.is_any_depth();
  return fresh;
}

void PatternSet::add(const Pattern& pattern, int id) {
  static std::atomic<std::uint64_t> latest_edition = 0;
  edition_ = ++latest_edition;
  size_t node = 0;
  std::string_view rest = pattern.base;
  for (std::string_view name = take_name(rest); !name.empty(); name = take_name(rest)) {
    if (!pattern.tail.empty()) append_once(nodes_[node].pending, id);
    auto& literals = nodes_[node].literals;
    const auto edge = literals.find(name);
    node = edge != literals.end() ? edge->second : nodes_.size();
    if (edge != literals.end()) continue;
    literals.emplace(name, node);
    nodes_.emplace_back();
  }
  for (const Glob& glob : pattern.tail) {
    append_once(nodes_[node].pending, id);
    node = add_edge(node, glob);
  }
  append_once(nodes_[node].accepted, id);
}

template <typename Visit>
void PatternSet::follow(const Node& node, std::string_view name, Visit visit) const {
  if (const auto edge = node.literals.find(name); edge != node.literals.end()) visit(edge->second);
  if (node.edges.empty()) return;
  std::uint64_t classes = node.filter[0].first[static_cast<unsigned char>(name.front())] &
                          node.filter[0].last[static_cast<unsigned char>(name.back())];
  for (; classes != 0; classes &= classes - 1) {
    for (size_t i = std::countr_zero(classes); i < node.edges.size(); i += kFilterBits) {
      if (node.edges[i].glob.matches(name)) visit(node.edges[i].to);
    }
  }
}

void PatternSet::enter(size_t node, Cursor& cursor) const {
  for (const int id : nodes_[node].accepted)
    cursor.matches.push_back({.id = id, .depth = cursor.depth});
  cursor.nodes.push_back(node);
  if (nodes_[node].any_depth != 0) cursor.nodes.push_back(nodes_[node].any_depth);
}

void PatternSet::advance(const std::vector<size_t>& from, std::string_view name,
                         Cursor& cursor) const {
  ++cursor.depth;
  cursor.nodes.clear();
  for (const size_t node : from) {
    if (nodes_[node].loops) cursor.nodes.push_back(node);
    follow(nodes_[node], name, [&](size_t to) { enter(to, cursor); });
  }
  if (cursor.nodes.size() < 2) return;
  std::sort(cursor.nodes.begin(), cursor.nodes.end());
  cursor.nodes.erase(std::unique(cursor.nodes.begin(), cursor.nodes.end()), cursor.nodes.end());
}

const PatternSet::Cursor& PatternSet::glance_at(std::string_view path) const {
  thread_local Trail trail;
  if (trail.stops.empty() || trail.edition != edition_) {
    trail.edition = edition_;
    trail.cursor = {};
    enter(0, trail.cursor);
    trail.add_stop(0);
  }
  trail.back_up_for(path);
  for (size_t start = trail.last_stop().path_size; start < path.size();) {
    const size_t end = std::min(path.find('/', start), path.size());
    if (end > start) {
      advance(trail.last_stop().nodes, path.substr(start, end - start), trail.cursor);
      trail.add_stop(end);
    }
    start = end + 1;
  }
  return trail.cursor;
}

PatternSet::Cursor PatternSet::step(const Cursor& from, std::string_view name) const {
  Cursor next{.matches = from.matches, .depth = from.depth};
  advance(from.nodes, name, next);
  return next;
}

bool PatternSet::reacts_to(const Cursor& from, std::string_view name) const {
  bool reacts = false;
  for (const size_t node : from.nodes) follow(nodes_[node], name, [&](size_t) { reacts = true; });
  return reacts;
}

bool PatternSet::any_pending(const Cursor& from, const std::function<bool(int)>& wanted) const {
  return std::any_of(from.nodes.begin(), from.nodes.end(), [&](size_t node) {
    return std::any_of(nodes_[node].pending.begin(), nodes_[node].pending.end(), std::cref(wanted));
  });
}

bool PatternSet::needs_listing(const Cursor& from) const {
  return std::any_of(from.nodes.begin(), from.nodes.end(),
                     [&](size_t node) { return !nodes_[node].edges.empty(); });
}

std::vector<std::string> PatternSet::next_names(const Cursor& from) const {
  std::vector<std::string> names;
  for (const size_t node : from.nodes) {
    for (const auto& [name, to] : nodes_[node].literals) {
      if (!nodes_[to].pending.empty()) names.push_back(name);
    }
  }
  return names;
}

}  // namespace sbx

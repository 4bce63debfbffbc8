#pragma once

#include <optional>

#include "property/scenario.h"
#include "property/spelling.h"

enum class System { kLinux, kMacos };
/// What can be done with the host's file.
enum class Access { kNone, kRead, kWrite, kScratch };

/// What a policy means, by the manual's rules and by brute force over a small tree. It shares no
/// code with the planner, so that a mistake has to be made twice to pass.
class Model {
 public:
  Model(const Scenario& scenario, System system);

  /// Why the command must not start, or empty.
  std::string error;
  /// Set where the manual allows both a refusal and a launch.
  bool may_refuse = false;
  /// The scenario's tree, and the folders of grants with `create`.
  Tree tree;
  /// Missing paths that the command must not create. On macOS no placeholder stands there.
  std::set<std::string> held;
  /// Where a grant's wildcard on macOS meets a link, or meets another grant on a later file. Which
  /// wins there is not promised.
  std::set<std::string> unsettled;

  struct Resolved {
    std::string path;
    /// The links on the way, in order.
    std::vector<std::string> links;
  };
  [[nodiscard]] Resolved resolve(const std::string& path) const;

  /// These take a path whose folders are not links, and do not follow a link at its end.
  [[nodiscard]] Access access(const std::string& path) const;
  [[nodiscard]] bool readable(const std::string& path) const;
  [[nodiscard]] bool writable(const std::string& path) const;
  /// Whether only the protection of git's files keeps it from being written. The command may then
  /// have a copy of it, which the host's file does not follow.
  [[nodiscard]] bool may_be_copied(const std::string& path) const;
  [[nodiscard]] bool in_scratch(const std::string& path) const;
  /// On Linux, for a missing path, with the folders on its way.
  [[nodiscard]] bool creatable(const std::string& path) const;
  /// Empty where the only thing in the way is a link that need not be pinned.
  [[nodiscard]] std::optional<bool> removable(const std::string& path, bool links_are_pinned) const;
  [[nodiscard]] bool leads_to_held(const std::string& path) const;
  /// Whether a link has to work inside: its folder is readable, or a grant is spelled through it.
  [[nodiscard]] bool link_works(const std::string& path) const;
  /// Whether an entry matches the path or a folder above it, and only an exception spares it.
  [[nodiscard]] bool spared(const std::string& path) const;

 private:
  struct Rule {
    std::string key;
    Entry entry;
    Spelling spelling;
    size_t layer;
    /// An index into the scenario's files, or their count for a flag.
    size_t file;
    /// For a restriction, the paths that it names; each covers all below it.
    std::set<std::string> matches;
    /// For an exception, its patterns with their bases resolved.
    std::vector<Pattern> spares;
  };
  struct Grant {
    const Rule* rule;
    Resolved place;
  };

  void load(size_t file, std::set<size_t>& loaded);
  void add_layer(const Table& table, size_t file);
  void find_grants();
  void add_grant(const Rule& rule, const Pattern& pattern);
  void check_grants();
  void grant_later_files();
  void match_exceptions();
  void match_restrictions();
  void follow_found_links();
  void protect();
  void hold();
  void cover(Rule& rule, const std::string& spelled);

  [[nodiscard]] std::vector<std::string> work_trees() const;
  [[nodiscard]] std::vector<std::string> find(Pattern pattern, bool missing_too) const;
  [[nodiscard]] std::string location(const std::string& path) const;
  [[nodiscard]] bool is(const std::string& path, Kind kind) const;
  [[nodiscard]] bool doubtful(const Resolved& place) const;
  [[nodiscard]] bool extends(size_t file, size_t other) const;
  [[nodiscard]] bool cancelled(const Rule& rule, const std::string& match,
                               const std::string& path) const;
  [[nodiscard]] bool restricted(const std::string& key, const std::string& path) const;
  [[nodiscard]] Access granted(const std::string& path, bool through_links = true) const;

  const Scenario& scenario_;
  System system_;
  size_t layers_ = 0;
  std::string git_ = "commit";
  std::vector<Rule> grant_rules_;
  std::vector<Rule> restrictions_;
  std::vector<Grant> grants_;
  std::set<std::string> protected_;
  /// Each .git that decides what a later run takes for the work tree.
  std::set<std::string> fixed_;
  /// Where each link that a rule went through led; "" for a write grant or a wildcard.
  std::multimap<std::string, std::string> followed_;
};

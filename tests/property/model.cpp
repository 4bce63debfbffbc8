#include "property/model.h"

#include <algorithm>

namespace {

const std::string kNamedPolicies = kHome + "/.config/sbx/policies";

template <typename Range, typename Test>
bool any(const Range& range, Test test) {
  return std::any_of(range.begin(), range.end(), test);
}

}  // namespace

Model::Model(const Scenario& scenario, System system)
    : tree(scenario.tree), scenario_(scenario), system_(system) {
  std::set<size_t> loaded;
  for (const size_t file : scenario.named) load(file, loaded);
  add_layer(scenario.flags, scenario.files.size());
  find_grants();
  check_grants();
  if (system == System::kMacos) grant_later_files();
  match_exceptions();
  match_restrictions();
  follow_found_links();
  protect();
  hold();
  if (in_scratch(scenario.cwd) && !restricted("deny", scenario.cwd)) {
    may_refuse = true;
  } else if (!readable(scenario.cwd)) {
    error = "the working folder is unreadable";
  }
}

// Layers.

void Model::load(size_t file, std::set<size_t>& loaded) {
  if (!loaded.insert(file).second) return;
  const PolicyFile& policy = scenario_.files[file];
  for (const size_t other : policy.extends) load(other, loaded);
  protected_.insert(policy.path);
  if (!policy.git.empty()) git_ = policy.git;
  for (const char* prefix : {"", system_ == System::kLinux ? "linux." : "macos."}) {
    if (policy.tables.contains(prefix)) add_layer(policy.tables.at(prefix), file);
  }
}

void Model::add_layer(const Table& table, size_t file) {
  const bool flags = file == scenario_.files.size();
  std::vector<std::string> around = work_trees();
  std::erase_if(around, [&](const std::string& root) {
    return !within(scenario_.project, root) || within(kHome, root);
  });
  if (around.empty()) around = {scenario_.project};
  const Anchors anchors{flags ? scenario_.cwd : scenario_.project, scenario_.project, around.back(),
                        flags ? "" : parent_of(scenario_.files[file].path), around.front()};
  ++layers_;
  for (const auto& list : table) {
    const std::string& key = list.first;
    if (list.second.empty() && key != "hide") {
      std::erase_if(grant_rules_, [&](const Rule& rule) { return rule.key == key; });
    }
    for (const Entry& entry : list.second) {
      (is_restriction(key) ? restrictions_ : grant_rules_)
          .push_back({key, entry, {entry.text, key, anchors}, layers_, file});
    }
  }
}

bool Model::extends(size_t file, size_t other) const {
  return file == other || file == scenario_.files.size() ||
         any(scenario_.files[file].extends, [&](size_t next) { return extends(next, other); });
}

// The disk.

bool Model::is(const std::string& path, Kind kind) const {
  return tree.contains(path) && tree.at(path).kind == kind;
}

/// The generator makes no loop of links.
Model::Resolved Model::resolve(const std::string& path) const {
  Resolved place;
  for (const std::string& name : names_in(path)) {
    place.path = name == ".." ? parent_of(place.path) : place.path + "/" + name;
    if (!is(place.path, Kind::kLink)) continue;
    const std::string& target = tree.at(place.path).target;
    const Resolved next = resolve(target[0] == '/' ? target : parent_of(place.path) + "/" + target);
    place.links.push_back(place.path);
    place.links.insert(place.links.end(), next.links.begin(), next.links.end());
    place.path = next.path;
  }
  return place;
}

/// Resolves all but a link at the end.
std::string Model::location(const std::string& path) const {
  if (name_of(path) == "..") return resolve(path).path;
  return resolve(parent_of(path)).path + "/" + name_of(path);
}

/// Outer ones first.
std::vector<std::string> Model::work_trees() const {
  std::set<std::string> roots;
  for (const auto& [path, node] : tree) {
    if (name_of(path) == ".git") roots.insert(parent_of(path));
  }
  return {roots.begin(), roots.end()};
}

std::vector<std::string> Model::find(Pattern pattern, bool missing_too) const {
  pattern.base = resolve(pattern.base).path;
  std::vector<std::string> found;
  for (const auto& [path, node] : tree) {
    if (pattern.matches(path)) found.push_back(path);
  }
  if (!missing_too) return found;
  for (const std::string& path : scenario_.missing) {
    if (pattern.matches(path)) found.push_back(path);
  }
  return found;
}

/// Whether the command could have made a link on the way.
/// Grants are judged before it is known what is writable, so any write grant above a link counts.
bool Model::doubtful(const Resolved& place) const {
  return any(place.links, [&](const std::string& link) {
    return within(link, scenario_.project) || any(grants_, [&](const Grant& grant) {
             return grant.rule->key == "write" && within(link, grant.place.path);
           });
  });
}

// Grants.

void Model::find_grants() {
  for (const Rule& rule : grant_rules_) {
    for (const Pattern& pattern : rule.spelling.patterns) add_grant(rule, pattern);
  }
  for (const auto& [rule, place] : grants_) {
    if (!rule->entry.create) continue;
    for (std::string path = place.path; !tree.contains(path); path = parent_of(path)) tree[path];
  }
}

void Model::add_grant(const Rule& rule, const Pattern& pattern) {
  const Resolved base = resolve(pattern.base);
  const bool hide = rule.key == "hide";
  if (pattern.rest.empty()) {
    if (tree.contains(base.path) || rule.entry.create || (hide && rule.spelling.plain)) {
      grants_.push_back({&rule, base});
    } else if (rule.spelling.plain && !rule.entry.optional) {
      error = "a grant is missing: " + rule.entry.text;
    }
    return;
  }
  for (const std::string& path : find(pattern, false)) {
    Resolved place = resolve(path);
    if (is(path, Kind::kLink) && !(hide && is(place.path, Kind::kFile))) continue;
    place.links.insert(place.links.end(), base.links.begin(), base.links.end());
    grants_.push_back({&rule, place});
  }
}

void Model::check_grants() {
  for (const Grant& grant : grants_) {
    const auto& [rule, place] = grant;
    for (const std::string& link : place.links) {
      followed_.emplace(link, granted(place.path) == Access::kWrite ? "" : place.path);
    }
    const bool overridden = any(grants_, [&](const Grant& other) {
      return other.place.path == grant.place.path && other.rule->layer > grant.rule->layer;
    });
    for (const Grant& other : grants_) {
      if (other.rule->key == rule->key || !within(place.path, other.place.path)) continue;
      // What one grant through a link newly exposes may be judged with or without another.
      may_refuse |= doubtful(place) && doubtful(other.place);
      const std::set<std::string> keys{rule->key, other.rule->key};
      if (other.place.path != place.path || other.rule->layer != rule->layer ||
          keys == std::set<std::string>{"read", "write"}) {
        continue;
      }
      may_refuse = true;
      if (!overridden) error = "two grants of one layer name " + place.path;
    }
    const Access before = granted(place.path, false);
    const bool exposes = before != Access::kWrite &&
                         (rule->key == "write" || (rule->key == "read" && before != Access::kRead));
    if (exposes && doubtful(place)) error = "a grant follows a link: " + rule->entry.text;
  }
}

void Model::grant_later_files() {
  for (const Rule& rule : grant_rules_) {
    for (const Pattern& pattern : rule.spelling.patterns) {
      const Resolved base = resolve(pattern.base);
      // A wildcard that starts at a link gives no later file, which would have passed no check.
      if (pattern.rest.empty() || (rule.key != "hide" && !base.links.empty())) continue;
      const bool any_depth = std::ranges::count(pattern.rest, "**") > 0;
      for (const std::string& path : find(pattern, true)) {
        if (is(path, Kind::kLink)) unsettled.insert(path);
        if (scenario_.tree.contains(path)) continue;
        const bool contested = any(grants_, [&](const Grant& other) {
          const std::string& top = other.place.path;
          return other.rule->key != rule.key && within(path, top) &&
                 (top == path || (any_depth && !within(base.path, top)));
        });
        if (contested) unsettled.insert(path);
        grants_.push_back({&rule, {path, {}}});
      }
    }
  }
}

/// Without `through_links`, it leaves out the grants that go through a doubtful link.
Access Model::granted(const std::string& path, bool through_links) const {
  const auto rank = [](const Grant& grant) {
    return std::tuple(grant.place.path.size(), grant.rule->layer, grant.rule->key == "hide",
                      grant.rule->key == "write");
  };
  const Grant* best = nullptr;
  for (const Grant& grant : grants_) {
    if (!within(path, grant.place.path)) continue;
    if (!through_links && grant.rule->key != "hide" && doubtful(grant.place)) continue;
    if (best == nullptr || rank(grant) > rank(*best)) best = &grant;
  }
  if (best == nullptr || best->rule->key == "read") return Access::kRead;
  if (best->rule->key == "write") return Access::kWrite;
  const bool scratch = best->rule->key == "scratch" && system_ == System::kLinux;
  return scratch ? Access::kScratch : Access::kNone;
}

// Restrictions.

void Model::match_exceptions() {
  for (Rule& rule : restrictions_) {
    if (!rule.spelling.exception) continue;
    for (const Pattern& pattern : rule.spelling.patterns) {
      if (doubtful(resolve(parent_of(pattern.base)))) continue;
      rule.spares.push_back({location(pattern.base), pattern.rest, true});
      const Resolved base = resolve(pattern.base);
      if (!doubtful(base)) rule.spares.push_back({base.path, pattern.rest, true});
    }
  }
}

/// Makes the rule name a path and, if that is a link, its target.
void Model::cover(Rule& rule, const std::string& spelled) {
  const std::string path = location(spelled);
  rule.matches.insert(path);
  const Resolved place = cancelled(rule, path, path)
                             ? Resolved{path, resolve(parent_of(spelled)).links}
                             : resolve(spelled);
  rule.matches.insert(place.path);
  for (const std::string& link : place.links) followed_.emplace(link, place.path);
}

void Model::match_restrictions() {
  for (Rule& rule : restrictions_) {
    if (rule.spelling.exception) continue;
    for (const std::string& name : rule.spelling.plain_names) {
      const std::string top = scenario_.project + "/" + name;
      if (tree.contains(top) || (rule.key == "deny_write" && rule.spelling.plain)) cover(rule, top);
    }
    for (const Pattern& pattern : rule.spelling.patterns) {
      if (pattern.rest.empty()) {
        cover(rule, pattern.base);
        continue;
      }
      for (const std::string& link : resolve(pattern.base).links) followed_.emplace(link, "");
      for (const std::string& path : find(pattern, true)) {
        rule.matches.insert(path);
        for (const std::string& link : resolve(pattern.base).links) followed_.emplace(link, path);
      }
    }
  }
}

void Model::follow_found_links() {
  for (Rule& rule : restrictions_) {
    if (rule.spelling.exception) continue;
    for (const Pattern& pattern : rule.spelling.patterns) {
      if (pattern.rest.empty()) continue;
      for (const std::string& path : find(pattern, false)) {
        const bool to_file = is(path, Kind::kLink) && is(resolve(path).path, Kind::kFile);
        if (to_file && readable(parent_of(path))) cover(rule, path);
      }
    }
  }
}

/// Whether an exception spares `path` from the rule, which names `match` at or above it.
bool Model::cancelled(const Rule& rule, const std::string& match, const std::string& path) const {
  return any(restrictions_, [&](const Rule& later) {
    if (&later <= &rule || !later.spelling.exception || later.key != rule.key) return false;
    const std::string& reach = later.spelling.any_depth ? match : path;
    return extends(later.file, rule.file) &&
           any(later.spares, [&](const Pattern& pattern) { return pattern.covers(reach); });
  });
}

bool Model::restricted(const std::string& key, const std::string& path) const {
  return any(restrictions_, [&](const Rule& rule) {
    return rule.key == key && !rule.spelling.exception &&
           any(rule.matches, [&](const std::string& match) {
             return within(path, match) && !cancelled(rule, match, path);
           });
  });
}

void Model::protect() {
  protected_.insert(kNamedPolicies);
  const auto uses_repo = [](const Rule& rule) {
    return rule.entry.text.find("${repo}") != std::string::npos;
  };
  const bool repo_matters = any(grant_rules_, uses_repo) || any(restrictions_, uses_repo);
  for (const std::string& root : work_trees()) {
    const bool around = within(scenario_.project, root) && !within(kHome, root);
    if (around && writable(root) && (repo_matters || root != scenario_.project)) {
      fixed_.insert(root + "/.git");
    }
    const bool known =
        around || any(grants_, [&](const Grant& grant) { return grant.place.path == root; });
    const bool open = granted(root) == Access::kWrite || granted(root + "/.git") == Access::kWrite;
    if (!known || !open) continue;
    if (git_ == "read-only") protected_.insert(root + "/.git");
    if (git_ == "commit") protected_.insert({root + "/.git/hooks", root + "/.git/config"});
  }
}

void Model::hold() {
  std::set<std::string> wanted{kNamedPolicies};
  for (const Rule& rule : restrictions_) {
    const Spelling& spelling = rule.spelling;
    if (spelling.exception || !spelling.plain || rule.entry.optional) continue;
    std::string spelled = spelling.patterns[0].base;
    if (spelling.any_depth) {
      if (rule.key != "deny_write" || spelling.plain_names.empty()) continue;
      spelled = scenario_.project + "/" + spelling.plain_names[0];
    }
    const std::string path = resolve(spelled).path;
    if (rule.matches.contains(path) && !cancelled(rule, path, path)) wanted.insert(path);
  }
  std::erase_if(wanted,
                [&](const std::string& path) { return tree.contains(path) || !creatable(path); });
  held = wanted;
}

// Answers.

Access Model::access(const std::string& path) const {
  if (restricted("deny", path)) return Access::kNone;
  const Access grant = granted(path);
  const bool frozen = restricted("deny_write", path) ||
                      any(protected_, [&](const std::string& top) { return within(path, top); });
  if (!frozen) return grant;
  return grant == Access::kWrite || grant == Access::kRead ? Access::kRead : Access::kNone;
}

bool Model::readable(const std::string& path) const {
  return access(path) == Access::kRead || writable(path);
}

bool Model::writable(const std::string& path) const { return access(path) == Access::kWrite; }

bool Model::may_be_copied(const std::string& path) const {
  const auto has_it = [&](const std::string& top) {
    return name_of(parent_of(top)) == ".git" && within(path, top);
  };
  return git_ == "commit" && any(protected_, has_it) && granted(path) == Access::kWrite &&
         !restricted("deny", path) && !restricted("deny_write", path);
}

bool Model::in_scratch(const std::string& path) const { return granted(path) == Access::kScratch; }

bool Model::creatable(const std::string& path) const {
  if (tree.contains(path)) return is(path, Kind::kFolder) && writable(path);
  if (held.contains(path)) return false;
  // On Linux only what is there at launch is restricted, as a folder that leads to a hold is.
  return leads_to_held(path) ? writable(path) : creatable(parent_of(path));
}

std::optional<bool> Model::removable(const std::string& path, bool links_are_pinned) const {
  const auto below = [&](const std::string& other) { return within(other, path); };
  if (!writable(parent_of(path)) || leads_to_held(path) || any(fixed_, below)) return false;
  std::optional<bool> answer = true;
  for (const auto& [other, node] : tree) {
    if (!below(other) || writable(other)) continue;
    if (node.kind != Kind::kLink || links_are_pinned) return false;
    answer.reset();
  }
  for (const auto& [link, target] : followed_) {
    if (!below(link)) continue;
    const bool guarded = tree.contains(target) ? !writable(target) : held.contains(target);
    if (guarded && links_are_pinned) return false;
    answer.reset();
  }
  return answer;
}

bool Model::leads_to_held(const std::string& path) const {
  return any(held, [&](const std::string& other) { return within(other, path); });
}

bool Model::link_works(const std::string& path) const {
  return readable(parent_of(path)) ||
         (!restricted("deny", path) && any(grants_, [&](const Grant& grant) {
           return grant.rule->key != "hide" && std::ranges::count(grant.place.links, path) > 0;
         }));
}

bool Model::spared(const std::string& path) const {
  return any(restrictions_, [&](const Rule& rule) {
    return !rule.spelling.exception && !restricted(rule.key, path) &&
           any(rule.matches, [&](const std::string& match) { return within(path, match); });
  });
}

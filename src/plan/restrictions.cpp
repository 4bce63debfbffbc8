// deny and deny_write, from entries to patterns and to the places that they match.

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "paths/scan.h"
#include "plan/planner.h"
#include "policy/catalog.h"
#include "policy/path_syntax.h"

namespace sbx {
namespace {

using Kind = Restriction::Kind;

/// A path that a restriction spells out. Its last name may be a link.
struct Named {
  size_t restriction;
  std::string path;
  bool hold;
};

class RestrictionResolver {
 public:
  explicit RestrictionResolver(Planner& planner)
      : planner_(planner), plan_(planner.plan), access_(plan_.access), disk_(planner.disk) {}

  void add_list(Kind kind, const std::vector<PathEntry>& entries) {
    for (const PathEntry& entry : entries) {
      planner_.diagnostics.attempt(entry.rule.position, [&] { add_entry(kind, entry); });
    }
  }

  void add_own(Kind kind, const Protection& protection) {
    const Resolved target = disk_.resolve(protection.path);
    const auto writable = [&](const Link& link) {
      return access_.verdict(link.path).writes_host();
    };
    const bool in_reach = kind == Kind::kDeny ? access_.verdict(target.path).reads_host()
                                              : access_.verdict(target.path).writes_host();
    if (!in_reach && std::none_of(target.links.begin(), target.links.end(), writable)) {
      // A folder may still hold a writable grant.
      const auto below = plan_.places.upper_bound(target.path);
      if (below == plan_.places.end() || !is_within(below->first, target.path)) return;
    }
    if (!own_.insert(protection.path).second) return;
    add_named(access_.restrict({kind, own_rule(protection.key, protection.path)}), protection.path,
              protection.hold);
  }

  /// Only now that every exception is known can it be said which links and holds count.
  void resolve() {
    for (const Named& named : named_) settle(named);
    const ScanOptions options{[&](const std::string& folder, const PatternSet::Cursor& cursor) {
                                return access_.worth_scanning(folder, cursor);
                              },
                              [&](const std::string& folder) {
                                const Restriction* cause = scanning_for(folder);
                                if (cause != nullptr && planner_.request.on_slow_scan) {
                                  planner_.request.on_slow_scan(cause->rule);
                                }
                              }};
    for (const Found& found : scan(access_.patterns(), options)) {
      found.unlisted ? close(found.path, scanning_for(found.path)) : add_found(found);
    }
  }

 private:
  void add_entry(Kind kind, const PathEntry& entry) {
    const bool any_depth = is_any_depth(entry.text);
    const std::string& root = plan_.work_trees.empty() ? plan_.project : plan_.work_trees.back();
    PathEntry spelled = entry;
    if (any_depth && !entry.text.starts_with("**/")) spelled.text = "**/" + entry.text;
    const Expanded expanded = planner_.expand(spelled, true, any_depth ? root : "");
    const size_t id =
        access_.restrict({kind, entry.rule, entry.origin, any_depth, entry.exception,
                          entry.exception ? planner_.origin_of(entry).scope : std::set<int>()});
    for (const Pattern& pattern : expanded.patterns) {
      if (any_depth) {
        access_.cover(id, pattern);
      } else if (entry.exception) {
        add_exception(id, pattern);
      } else if (pattern.tail.empty()) {
        refuse_kernel_interface(disk_.locate(pattern.base).path);
        add_named(id, pattern.base, expanded.plain && !entry.optional);
      } else {
        add_wildcard(id, pattern);
      }
    }
    if (entry.exception || expanded.patterns.empty()) return;
    if (!any_depth && !expanded.plain && entry.text.find('[') != std::string::npos) {
      add_named(id, expanded.spelling, false);  // Such a name may be a link, or lead through one.
    }
    if (any_depth && kind == Kind::kDenyWrite && !entry.optional && !entry.text.starts_with('*')) {
      const Expanded at_top = planner_.expand(entry, false, plan_.project);
      if (at_top.plain) named_.push_back({id, at_top.patterns[0].base, true});
    }
  }

  void refuse_kernel_interface(const std::string& path) const {
    if (plan_.system != System::kLinux || !is_kernel_interface(path)) return;
    throw Error("the sandbox has its own /dev and /proc, which cannot be restricted",
                "remove the entry: the host's devices and processes are not there");
  }

  void add_wildcard(size_t id, const Pattern& pattern) {
    const Resolved base = disk_.resolve(pattern.base);
    refuse_kernel_interface(base.path);
    if (plan_.system == System::kLinux && is_within(base.path, "/sys")) {
      throw Error("wildcards are not expanded in /sys", "name each path, or the folder");
    }
    pin(base.links);
    access_.cover(id, {base.path, pattern.tail});
  }

  void add_named(size_t id, const std::string& path, bool hold) {
    const Resolved location = disk_.locate(path);
    pin(location.links);
    access_.cover(id, {location.path});
    named_.push_back({id, location.path, hold});
  }

  /// Covers the link and its target, as far as no link on the way could have been planted.
  void add_exception(size_t id, const Pattern& pattern) {
    std::string covered;
    for (const Resolved& base : {disk_.locate(pattern.base), disk_.resolve(pattern.base)}) {
      if (base.path == covered ||
          std::any_of(base.links.begin(), base.links.end(),
                      [&](const Link& link) { return planner_.is_plantable(link); })) {
        continue;
      }
      covered = base.path;
      access_.cover(id, {base.path, pattern.tail});
      if (pattern.tail.empty() && base.kind != FileKind::kMissing && base.kind != FileKind::kLink) {
        plan_.places[base.path] = {base.kind, true};
      }
    }
  }

  void pin(const std::vector<Link>& links) {
    planner_.links_to_pin.insert(planner_.links_to_pin.end(), links.begin(), links.end());
  }

  [[nodiscard]] bool stands_on(size_t id, const std::string& path) const {
    const std::vector<size_t> standing = access_.restrictions_on(path);
    return std::find(standing.begin(), standing.end(), id) != standing.end();
  }

  void settle(const Named& named) {
    const FileKind kind = disk_.status(named.path).kind;
    if (kind == FileKind::kLink) {
      if (stands_on(named.restriction, named.path)) follow(named, true);
    } else if (kind != FileKind::kMissing) {
      const bool fleeting = access_.restrictions()[named.restriction].rule.key == kHostSocket;
      plan_.places[named.path] = {kind, !fleeting};
    } else if (stands_on(named.restriction, named.path)) {
      settle_missing(named);
    }
  }

  void follow(const Named& link, bool even_to_folder) {
    const Resolved target = disk_.resolve(link.path);
    pin({target.links.begin(), target.links.begin() + (target.links.empty() ? 0 : 1)});
    if (!even_to_folder &&
        (target.kind == FileKind::kFolder || target.kind == FileKind::kMissing)) {
      return;
    }
    pin(target.links);
    if (target.kind == FileKind::kLink || is_kernel_interface(target.path)) return;
    access_.cover(link.restriction, {target.path});
    settle({link.restriction, target.path, link.hold});
  }

  void settle_missing(const Named& named) {
    const Restriction& restriction = access_.restrictions()[named.restriction];
    const std::string existing = disk_.nearest_existing(named.path);
    const FileKind kind = disk_.status(existing).kind;
    if (kind == FileKind::kFolder && access(existing.c_str(), X_OK) != 0 && errno == EACCES) {
      return close(existing, &restriction);  // It may only seem to be missing.
    }
    // Not the parent's verdict: if the parent is missing too, nothing may be there to enforce it.
    const Verdict around = access_.verdict(existing);
    if (!named.hold || !around.write()) return;
    if (!around.writes_host()) {
      if (restriction.origin != Restriction::kOwnOrigin) {
        plan_.places[named.path] = {FileKind::kFolder, true, true};
      }
    } else if (kind != FileKind::kFolder) {
      plan_.pinned[existing] = kind;  // While this file stays, nothing can be made below it.
    } else if (planner_.could_create_in(existing)) {
      plan_.held.emplace(named.path, Hold{restriction.rule, existing});
      for (std::string path = named.path; path != existing; path = parent_of(path)) {
        plan_.places[path] = {FileKind::kFolder, true, true};
      }
    }
  }

  [[nodiscard]] const Restriction* scanning_for(const std::string& folder) const {
    const Restriction* deny = access_.scanning_for(folder, Kind::kDeny);
    return deny != nullptr ? deny : access_.scanning_for(folder, Kind::kDenyWrite);
  }

  /// Restricts all of a folder that sbx cannot see into, if the command might.
  void close(const std::string& folder, const Restriction* cause) {
    if (cause == nullptr ||
        (disk_.status(folder).owner != getuid() && access(folder.c_str(), X_OK) != 0)) {
      return;
    }
    access_.cover(access_.restrict({cause->kind, cause->rule}), {folder});
    plan_.places[folder] = {FileKind::kFolder, false};
  }

  /// A plain name at the project's top is as good as spelled out.
  [[nodiscard]] bool is_spelled_out(size_t id, const std::string& path) const {
    const std::vector<Pattern>& patterns = access_.restrictions()[id].patterns;
    return parent_of(path) == plan_.project && access_.restrictions()[id].any_depth &&
           !access_.restrictions()[id].rule.entry.starts_with('*') &&
           std::any_of(patterns.begin(), patterns.end(), [&](const Pattern& pattern) {
             return pattern.tail.size() == 2 && pattern.tail[1].is_literal() &&
                    pattern.tail[1].spelling() == name_of(path);
           });
  }

  void add_found(const Found& found) {
    if (found.kind != FileKind::kLink) {
      // Another run's placeholder may go at any moment.
      if (found.kind == FileKind::kFolder && disk_.status(found.path).kind != found.kind) return;
      if (parent_of(found.path) != folder_) {
        folder_ = parent_of(found.path);
        folder_is_scratch_ = access_.verdict(folder_).grant->access == Access::kScratch;
      }
      if (folder_is_scratch_) return;
      plan_.places.try_emplace(plan_.places.end(), found.path, Place{found.kind});
    } else if (access_.verdict(parent_of(found.path)).reads_host()) {
      plan_.places.try_emplace(found.path, Place{found.kind});
      for (const size_t id : access_.restrictions_on(found.path)) {
        follow({id, found.path, false}, is_spelled_out(id, found.path));
      }
    }
  }

  Planner& planner_;
  Plan& plan_;
  AccessRules& access_;
  Resolver& disk_;
  std::vector<Named> named_;
  std::set<std::string> own_;
  std::string folder_;  ///< Of the latest match.
  bool folder_is_scratch_ = false;
};

}  // namespace

void add_restrictions(Planner& planner, const BackendTraits& backend) {
  std::vector<Protection>& protections = planner.protections;
  for (const std::string& file : planner.policy.files) protections.push_back({file, "policy file"});
  for (const std::string& folder : policy_folders(planner.request.environment)) {
    protections.push_back({folder, "policy folder", true});
  }
  protections.push_back({planner.plan.sbx, "sbx"});
  protections.push_back({backend.path, "backend"});
  for (const std::string& path : backend.also_protect)
    protections.push_back({path, "backend", true});

  // What will be made before the launch exists at launch, where no scan can find it.
  for (const std::string& path : planner.plan.to_create) {
    for (std::string folder = path; planner.disk.assume_folder(folder);
         folder = parent_of(folder)) {
      planner.plan.places[folder] = {FileKind::kFolder, true};
    }
  }

  // sbx's own come first, so that where a written entry also applies, that one is reported.
  RestrictionResolver resolver(planner);
  for (const Protection& protection : protections) resolver.add_own(Kind::kDenyWrite, protection);
  for (const std::string& socket : backend.sockets_to_deny) {
    resolver.add_own(Kind::kDeny, {socket, kHostSocket});
  }
  resolver.add_list(Kind::kDenyWrite, planner.policy.deny_write);
  resolver.add_list(Kind::kDeny, planner.policy.deny);
  resolver.resolve();
}

}  // namespace sbx

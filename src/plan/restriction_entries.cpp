// The protections, deny and deny_write, as patterns on resolved paths.

#include <algorithm>

#include "base/text.h"
#include "plan/restrictions.h"
#include "policy/catalog.h"
#include "policy/path_syntax.h"

namespace sbx {
namespace {

bool ends_as_folder(std::string_view text) { return text.ends_with('/') || text.ends_with("/**"); }

/// What a restriction with ${repo} would name if the nearest .git were not there, and so on for
/// each .git that a command could have made.
std::vector<Expanded> expand_for_outer_work_trees(const RestrictionPhase& phase,
                                                  const PathEntry& entry) {
  std::vector<Expanded> meanings;
  if (!uses_repo(entry)) return meanings;
  Anchors anchors = phase.anchors;
  std::vector<RealPath>& trees = anchors.work_trees;
  while (trees.size() > 1 && phase.grants.could_be_planted(trees.front().child(".git"))) {
    trees.erase(trees.begin());
    meanings.push_back(expand(anchors, phase.policy, entry, Effect::kTakes));
  }
  return meanings;
}

class EntryResolver {
 public:
  using Kind = Restriction::Kind;
  using IfMissing = Protection::IfMissing;

  explicit EntryResolver(RestrictionPhase& phase)
      : phase_(phase), access_(phase_.access), disk_(phase.disk) {}

  void add_list(Kind kind, const std::vector<PathEntry>& entries) {
    for (const PathEntry& entry : entries) {
      phase_.diagnostics.attempt(entry.rule.position, [&] { add_entry(kind, entry); });
    }
  }

  void add_own(const Protection& protection) {
    if (!is_needed(protection) || !own_.emplace(protection.path, protection.kind).second) return;
    const Rule* entry = protection.entry;
    const size_t id = access_.restrict(
        {.kind = protection.kind,
         .rule = entry != nullptr ? *entry : own_rule(protection.reason, protection.path),
         .origin = entry != nullptr ? origin_of(*entry) : Restriction::kOwnOrigin});
    NamedPath& named = add_named(id, disk_.locate(protection.path), protection.if_missing);
    named.presence = protection.presence;
    named.names_folder = ends_as_folder(protection.path);
  }

  std::vector<NamedPath> take_named() { return std::move(named_); }

 private:
  /// An exception cancels a protection that an entry calls for, as it would cancel that entry.
  [[nodiscard]] int origin_of(const Rule& entry) const {
    const Source& source = *entry.position.source;
    const std::vector<Origin>& origins = phase_.policy.origins;
    const auto found = std::ranges::find_if(origins, [&](const Origin& origin) {
      if (origin.kind != Origin::Kind::kBuiltin) return origin.text == source.text;
      return source.name == std::string(kBuiltinPrefix) + origin.builtin;
    });
    return found == origins.end() ? Restriction::kOwnOrigin
                                  : static_cast<int>(found - origins.begin());
  }

  /// Whether the command could do what `protection` forbids, were it left out.
  bool is_needed(const Protection& protection) {
    const Resolved target = disk_.resolve(protection.path);
    const Verdict verdict = access_.verdict(target.path);
    if (protection.kind == Kind::kDeny ? verdict.reads_host() : verdict.writes_host()) return true;
    for (const Link& link : target.links) {
      if (access_.verdict(link.path).writes_host()) return true;
    }
    if (wildcard_may_open(phase_.capabilities, phase_.grants.grant_patterns, target.path))
      return true;
    // A folder may still hold a writable grant.
    const auto below = phase_.paths.mount_points.upper_bound(target.path);
    return below != phase_.paths.mount_points.end() && is_within(below->first, target.path);
  }

  void add_entry(Kind kind, const PathEntry& entry) {
    if (entry.if_denied) return;
    if (entry.committed || entry.source_code) return add_conditional(kind, entry);
    const size_t id = access_.restrict(
        {.kind = kind,
         .rule = entry.rule,
         .origin = entry.origin,
         .any_depth = is_any_depth(entry.text) && entry.if_contains.empty(),
         .exception = entry.exception,
         .allows_copy = entry.keep_keys.has_value(),
         .scope = entry.exception ? phase_.origin_of(entry).scope : std::set<int>()});
    if (!entry.if_contains.empty()) {
      phase_.folder_exceptions[id] = &entry;
      return;
    }
    if (entry.if_secret) phase_.secret_entries[id] = &entry;
    if (is_any_depth(entry.text) && !entry.text.starts_with('*')) phase_.bare_names.insert(id);
    add_patterns(id, entry);
    if (entry.exception) return;
    warn_of_variable_in_flag(entry);
    if (is_any_depth(entry.text) && kind == Kind::kDenyWrite) hold_at_top(id, entry);
    for (const std::string& text : further_texts(entry)) {
      PathEntry part = entry;
      part.text = text;
      part.optional = true;  // Like a path in braces, it is not held.
      add_patterns(id, part);
    }
  }

  /// A flag expands no variable. One that the shell has not expanded either protects nothing.
  void warn_of_variable_in_flag(const PathEntry& entry) {
    const std::string& written = entry.rule.entry;
    if (phase_.origin_of(entry).kind != Origin::Kind::kFlags || !written.starts_with('$')) return;
    const std::string name = written.substr(0, written.find('/'));
    const bool is_variable =
        name.starts_with("${") || phase_.anchors.environment.contains(name.substr(1));
    if (!is_variable ||
        disk_.status(phase_.anchors.current_folder.child(name)).kind != FileKind::kMissing)
      return;
    phase_.diagnostics.warnings.emplace_back(
        describe(entry.rule) + " names no file, since a flag expands no variable",
        "let the shell expand it, or write \\$ for a name that starts with $");
  }

  /// What a restriction also covers: each alternative in braces at a depth of its own, and each
  /// path of a variable that holds a list, such as KUBECONFIG.
  [[nodiscard]] std::vector<std::string> further_texts(const PathEntry& entry) const {
    std::vector<std::string> texts = alternatives_of_other_depth(entry.text);
    const std::string list = value_of(phase_.anchors.environment, only_variable_in(entry.text));
    if (list.find(':') == std::string::npos) return texts;
    if (phase_.expand(entry, Effect::kTakes).patterns.empty()) return texts;
    for (const std::string& path : split(list, ":")) {
      for (const RealPath& start : PathSet{phase_.anchors.project, phase_.anchors.current_folder}) {
        texts.push_back(escape_pattern(join_path(start, path)));
      }
    }
    return texts;
  }

  /// A desktop program starts its servers in /, and does not mean all of the disk by that.
  [[nodiscard]] bool has_no_project() const {
    return phase_.anchors.project.is_root() && phase_.policy.command;
  }

  void cover_granted_folders(size_t id, const Pattern& pattern) {
    for (const Grant* grant : access_.grants()) {
      const bool is_named = grant->rule && grant->rule->key.starts_with("filesystem.");
      if (is_named && access_.verdict(grant->path).reads_host())
        access_.cover(id, {.base = grant->path, .tail = pattern.tail});
    }
  }

  void add_patterns(size_t id, const PathEntry& entry) {
    if (is_any_depth(entry.text)) {
      Expanded expanded = expand_any_depth(phase_.anchors, phase_.policy, entry);
      for (Pattern& pattern : expanded.patterns) {
        if (has_no_project() && !entry.exception) {
          cover_granted_folders(id, pattern);
        } else {
          access_.cover(id, std::move(pattern));
        }
      }
      return;
    }
    const Expanded expanded = phase_.expand(entry, Effect::kTakes);
    if (entry.exception) {
      for (const Pattern& pattern : expanded.patterns) add_exception(id, pattern);
      return;
    }
    add_anchored(id, entry, expanded);
    if (entry.text.starts_with('$') && !expanded.patterns.empty()) {
      add_anchored(id, entry, in_home_too(expanded));
      add_from_current_folder(id, entry, expanded);
    }
    for (const Expanded& outer : expand_for_outer_work_trees(phase_, entry)) {
      add_anchored(id, entry, outer);
    }
  }

  /// A tool takes a relative path in its variable from where it runs, which may not be the project.
  void add_from_current_folder(size_t id, const PathEntry& entry, const Expanded& from_project) {
    if (phase_.anchors.current_folder == phase_.anchors.project) return;
    Expanded from_here = phase_.expand(entry, Effect::kTakes, phase_.anchors.current_folder);
    from_here.plain = false;  // So that it is not held.
    if (from_here.as_text != from_project.as_text) add_anchored(id, entry, from_here);
  }

  /// A variable's value may start with a ~ that no shell has expanded, and that its tool will.
  [[nodiscard]] Expanded in_home_too(const Expanded& expanded) const {
    const std::string tilde = phase_.anchors.project.child("~");
    Expanded in_home;
    for (const Pattern& pattern : expanded.patterns) {
      if (!phase_.anchors.home || !is_within(pattern.base, tilde)) continue;
      in_home.patterns.push_back(
          {.base = phase_.anchors.home->str() + pattern.base.substr(tilde.size()),
           .tail = pattern.tail});
    }
    in_home.plain = expanded.plain;
    in_home.as_text = expanded.as_text;
    return in_home;
  }

  void add_anchored(size_t id, const PathEntry& entry, const Expanded& expanded) {
    const bool holds = expanded.plain && !entry.optional && !entry.if_secret;
    for (const Pattern& pattern : expanded.patterns) {
      if (!pattern.tail.empty()) {
        add_wildcard(id, pattern);
        continue;
      }
      if ((entry.optional || entry.text.starts_with('~')) && is_kernel_path(pattern.base)) continue;
      const Resolved location = disk_.locate(pattern.base);
      if (!entry.rule.is_written() && stays_out_of_sight(location)) continue;
      NamedPath& named = add_named(id, location, holds ? IfMissing::kHold : IfMissing::kIgnore);
      named.names_folder = ends_as_folder(entry.text);
      phase_.refuse_kernel_folder(named.path);
    }
    const bool has_brackets = entry.text.find('[') != std::string::npos;
    if (has_brackets && !expanded.plain && !expanded.patterns.empty()) {
      // A file may really be named "[id]", and that may be a link, or lead through one.
      add_named(id, disk_.locate(expanded.as_text), IfMissing::kIgnore);
    }
  }

  /// Most paths that the built-ins name are missing, in a home that is hidden. No mount could come
  /// of a rule there, so it would only cost time.
  [[nodiscard]] bool stays_out_of_sight(const Resolved& location) const {
    return location.kind == FileKind::kMissing && location.links.empty() &&
           !phase_.capabilities.rules_follow_names &&
           access_.verdict(location.path).is_hidden_home();
  }

  /// A variable such as HISTFILE or HOME may be /dev/null, to say that there is no such file.
  static bool is_kernel_path(const std::string& path) {
    return is_within(path, "/proc") || is_device_path(path);
  }

  void add_conditional(Kind kind, const PathEntry& entry) {
    ConditionalException exception{
        .entry = &entry, .kind = kind, .earlier_restrictions = access_.restrictions().size()};
    if (!is_any_depth(entry.text)) {
      for (const Pattern& pattern : phase_.expand(entry, Effect::kTakes).patterns) {
        const Resolved base = disk_.resolve(pattern.base);
        if (phase_.grants.planted_link(base) != nullptr) continue;
        exception.patterns.push_back({.base = base.path, .tail = pattern.tail});
      }
    }
    phase_.conditional_exceptions.push_back(std::move(exception));
  }

  /// A bare name in deny_write, such as "Makefile", also cannot be created at the project's top.
  void hold_at_top(size_t id, const PathEntry& entry) {
    if (entry.optional || entry.text.starts_with('*')) return;
    const Expanded at_top =
        phase_.expand(entry, Effect::kGives, project_of(phase_.anchors, phase_.origin_of(entry)));
    if (!at_top.plain) return;
    named_.push_back({.restriction = id,
                      .path = disk_.locate(at_top.patterns[0].base).path,
                      .if_missing = IfMissing::kHold,
                      .names_folder = ends_as_folder(entry.text)});
  }

  void add_wildcard(size_t id, const Pattern& pattern) {
    const Resolved base = disk_.resolve(pattern.base);
    phase_.refuse_unscannable({.base = base.path, .tail = pattern.tail});
    phase_.paths.pin(base.links);
    access_.cover(id, {.base = base.path, .tail = pattern.tail});
  }

  NamedPath& add_named(size_t id, const Resolved& location, IfMissing if_missing) {
    phase_.paths.pin(location.links);
    access_.cover(id, {.base = location.path});
    return named_.emplace_back(
        NamedPath{.restriction = id, .path = location.path, .if_missing = if_missing});
  }

  /// Covers the link and its target, unless a link that leads there could have been planted.
  void add_exception(size_t id, const Pattern& pattern) {
    std::optional<RealPath> covered;
    for (const Resolved& base : {disk_.locate(pattern.base), disk_.resolve(pattern.base)}) {
      if (base.path == covered || phase_.grants.planted_link(base) != nullptr) continue;
      covered = base.path;
      access_.cover(id, {.base = base.path, .tail = pattern.tail});
      const bool exists = base.kind != FileKind::kMissing && base.kind != FileKind::kLink;
      if (pattern.tail.empty() && exists) {
        phase_.paths.mount_points[base.path] = {.kind = base.kind,
                                                .presence = MountPoint::Presence::kNamed};
      }
      // In a denied folder, a link that is spared is there only if the backend makes it.
      if (pattern.tail.empty()) {
        for (const Link& link : base.links) phase_.paths.links[link.path] = link.target;
      }
    }
  }

  RestrictionPhase& phase_;
  RestrictionRules& access_;
  Resolver& disk_;
  std::vector<NamedPath> named_;
  std::set<std::pair<std::string, Kind>> own_;
};

}  // namespace

std::vector<NamedPath> add_restriction_entries(RestrictionPhase& phase) {
  // sbx's own come first, so that where a written entry also applies, that one is reported.
  EntryResolver resolver(phase);
  for (const Protection& protection : phase.grants.protections) resolver.add_own(protection);
  resolver.add_list(Restriction::Kind::kDenyWrite, phase.policy.deny_write);
  resolver.add_list(Restriction::Kind::kDeny, phase.policy.deny);
  return resolver.take_named();
}

}  // namespace sbx

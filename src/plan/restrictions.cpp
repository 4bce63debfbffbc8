#include "plan/restrictions.h"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "git/layout.h"
#include "paths/path.h"
#include "paths/scan.h"
#include "policy/settings_copy.h"

namespace sbx {
namespace {

/// A name with a dot is taken for a file's, unless its entry says that it is a folder's.
void hold_missing(RestrictionPhase& phase, const Rule& rule, const NamedPath& named,
                  const RealPath& existing) {
  const bool is_file = !named.names_folder && name_of(named.path).find('.') != std::string::npos;
  phase.held.emplace(named.path, Hold{.rule = rule,
                                      .existing = existing,
                                      .kind = is_file ? FileKind::kFile : FileKind::kFolder});
  for (RealPath step = named.path; step != existing; step = step.parent()) {
    phase.paths.mount_points[step] = {.kind = FileKind::kFolder,
                                      .presence = MountPoint::Presence::kAbsent};
  }
}

/// A command may have written the git setting that names `path`. That must not make sbx create a
/// file which another rule forbids.
bool is_forbidden_by_another(const RestrictionPhase& phase, const Rule& rule,
                             const RealPath& path) {
  const Rule* decisive = phase.access.verdict(path).rule();
  return decisive != nullptr && decisive->kind != rule.kind;
}

/// Counts a path that is made before the launch as there, with its missing ancestors.
void assume_made(RestrictionPhase& phase, const RealPath& path, MountPoint point) {
  for (RealPath made = path; phase.disk.assume(made, point.kind); made = made.parent()) {
    phase.paths.mount_points[made] = point;
    phase.paths.to_create[made] = point.kind;
    point.kind = FileKind::kFolder;
  }
}

/// Decides what enforces a restriction on a missing path: nothing, a watch, a placeholder, or
/// an empty file or folder that stays.
void restrict_missing_path(RestrictionPhase& phase, const NamedPath& named) {
  using enum Protection::IfMissing;
  const RealPath& path = named.path;
  const Rule& rule = phase.access.restrictions()[named.restriction].rule;
  const RealPath existing = phase.disk.nearest_existing(path);
  const FileKind kind = phase.disk.status(existing).kind;
  // Not the parent's verdict: if the parent is missing too, nothing may be there to enforce it.
  const Verdict around = phase.access.verdict(existing);
  if (!around.write()) {
    if (!around.is_hidden_home()) phase.paths.awaited.insert(path);
    return;
  }
  if (named.if_missing == kIgnore || phase.disk.locked_folders().contains(existing)) return;
  if (!around.writes_host()) {
    if (rule.is_own()) return;
    phase.paths.mount_points[path] = {.kind = FileKind::kFolder,
                                      .presence = MountPoint::Presence::kAbsent};
  } else if (kind != FileKind::kFolder) {
    phase.paths.pinned[existing] = kind;  // While this file stays, nothing can be made below it.
  } else if (!phase.disk.could_create_in(existing)) {
    phase.paths.awaited.insert(path);
  } else if (named.if_missing == kHold || is_forbidden_by_another(phase, rule, path)) {
    hold_missing(phase, rule, named, existing);
  } else {
    const FileKind made = named.if_missing == kMakeFile ? FileKind::kFile : FileKind::kFolder;
    assume_made(phase, path, {.kind = made, .presence = named.presence});
  }
}

/// A placeholder that has others in it is a folder. One that another run has made keeps its kind.
void choose_kinds_of_placeholders(RestrictionPhase& phase) {
  PathMap<MountPoint>& mount_points = phase.paths.mount_points;
  for (auto& [path, hold] : phase.held) {
    const FileKind there = examine(path).or_empty().kind;
    const auto below = mount_points.upper_bound(path);
    if (there != FileKind::kMissing) {
      hold.kind = there == FileKind::kFolder ? there : FileKind::kFile;
    } else if (below != mount_points.end() && is_within(below->first, path)) {
      hold.kind = FileKind::kFolder;
    }
    if (hold.kind == FileKind::kFile) mount_points.at(path).kind = FileKind::kOther;
  }
}

/// Not all of /etc, /opt or /usr/local, where servers keep keys that anyone can read.
constexpr std::string_view kPublicPaths =
    "/bin /sbin /lib /lib32 /lib64 /usr/bin /usr/sbin /usr/lib /usr/lib32 /usr/lib64 /usr/libexec "
    "/usr/include /usr/share/ca-certificates /usr/share/zoneinfo /usr/local/bin /usr/local/lib "
    "/usr/local/share/ca-certificates /nix/store /System /etc/ssl/certs /etc/ssl/cert.pem "
    "/etc/ssl/ca-bundle.pem /etc/pki/tls/certs /etc/pki/ca-trust /etc/ca-certificates "
    "/var/lib/ca-certificates /private/etc/ssl/cert.pem /etc/ld.so.cache /etc/passwd /etc/group "
    "/etc/hosts /etc/resolv.conf /etc/nsswitch.conf /etc/localtime";

/// Whether `target` is something without which no command works, and which is no secret: a folder
/// that has the project in it, or one of the system's public programs, libraries and settings.
bool is_needed_by_every_command(const Context& context, const Resolved& target) {
  if (is_within(context.anchors.project, target.path) || target.path == context.sbx) return true;
  const FileStatus& status = context.disk.status(target.path);
  const bool is_public = (status.mode & S_IROTH) != 0;
  const RealPath& top = context.anchors.top();
  const bool is_projects_own = !top.is_root() && is_within(target.path, top);
  if (!is_public || is_projects_own) return false;
  return std::ranges::any_of(split(kPublicPaths, " "), [&](const std::string& path) {
    return is_within(target.path, path) || is_within(path, target.path);
  });
}

/// Which targets a restriction on a link also covers. Through a wildcard's match, only a file.
enum class Reach { kOnlyAFile, kAnyTarget };

/// Finds what the restrictions cover: the paths that they name, and the matches of one scan.
class RestrictionResolver {
 public:
  explicit RestrictionResolver(RestrictionPhase& phase)
      : phase_(phase), access_(phase_.access), disk_(phase.disk) {}

  /// Every exception must be known by now, since one may cancel a link or a hold. Returns the
  /// folders that the scan could not list, each with the restriction that it was looking for.
  PathMap<Restriction> resolve(const std::vector<NamedPath>& named_paths) {
    for (const NamedPath& named : named_paths) add_named(named);
    scan_below(RealPath());
    for (const RealPath& folder : spare_folders()) scan_below(folder);
    return std::move(unlisted_);
  }

 private:
  void scan_below(const RealPath& top) {
    ScanOptions options{.before_reading = phase_.request.before_scanning};
    options.enter = [&](const RealPath& folder, const PatternSet::Cursor& cursor) {
      const bool is_near = top.is_root() || is_within(folder, top) || is_within(top, folder);
      return is_near && access_.worth_scanning(folder, cursor);
    };
    if (phase_.request.on_slow_scan) {
      options.on_slow = [&](const RealPath& folder) {
        const Restriction* cause = scanning_for(folder);
        if (cause != nullptr) phase_.request.on_slow_scan(cause->rule, folder);
      };
    }
    const ScanResult result = scan(access_.patterns(), options);
    phase_.paths.note_motion(result.motion);
    for (const Found& found : result.found) {
      if (found.failure != 0) {
        add_unlisted(found);
      } else {
        add_found(found);
      }
    }
  }

  /// Applies each exception with `if_contains` to the restricted folders that have its file. The
  /// scan did not enter those, so the restrictions that remain have yet to be looked for in them.
  PathSet spare_folders() {
    PathSet spared;
    for (const auto& [id, entry] : phase_.folder_exceptions) {
      const Expanded expanded = is_any_depth(entry->text)
                                    ? expand_any_depth(phase_.anchors, phase_.policy, *entry)
                                    : phase_.expand(*entry, Effect::kTakes);
      PatternSet patterns;
      for (const Pattern& pattern : expanded.patterns) patterns.add(pattern, 0);
      for (const auto& [path, point] : phase_.paths.mount_points) {
        if (point.kind != FileKind::kFolder) continue;
        const PatternSet::Cursor cursor = patterns.at(path);
        if (std::ranges::count(cursor.matches, cursor.depth, &PatternSet::Match::depth) == 0)
          continue;
        if (examine(join_path(path, entry->if_contains)).best_effort().kind != FileKind::kFile)
          continue;
        // It must not open part of a restricted folder, such as secrets/.env.
        const Verdict around = access_.verdict(path.parent());
        const bool denies = access_.restrictions()[id].kind == Restriction::Kind::kDeny;
        if ((denies ? around.deny : around.deny_write) != nullptr) continue;
        access_.cover(id, {.base = path});
        spared.insert(path);
      }
    }
    return spared;
  }

  [[nodiscard]] bool applies_to(size_t id, const RealPath& path) const {
    const std::vector<size_t> applying = access_.restrictions_on(path);
    return std::find(applying.begin(), applying.end(), id) != applying.end();
  }

  void add_named(const NamedPath& named) {
    const FileKind kind = disk_.status(named.path).kind;
    // The work tree's own cache has none of the user's files, so only a held name needs a mask.
    if (kind != FileKind::kLink && named.if_missing == Protection::IfMissing::kIgnore &&
        is_within_any(named.path, phase_.grants.own_caches) &&
        access_.verdict(named.path).grant->access == Access::kScratch)
      return;
    if (kind == FileKind::kLink) {
      if (applies_to(named.restriction, named.path)) follow(named, Reach::kAnyTarget);
    } else if (kind != FileKind::kMissing) {
      phase_.paths.mount_points[named.path] = {.kind = kind, .presence = named.presence};
    } else if (applies_to(named.restriction, named.path)) {
      restrict_missing_path(phase_, named);
    }
  }

  /// Extends a restriction on a link to the link's target.
  void follow(const NamedPath& link, Reach reach) {
    const Resolved target = disk_.resolve(link.path);
    if (!target.links.empty()) phase_.paths.pin({target.links.front()});
    const bool is_file = target.kind != FileKind::kFolder && target.kind != FileKind::kMissing;
    if (reach == Reach::kOnlyAFile && !is_file) return;
    phase_.paths.pin(target.links);
    if (target.kind == FileKind::kLink || phase_.capabilities.takes_no_rule(target.path)) return;
    access_.cover(link.restriction, {.base = target.path});
    NamedPath moved = link;
    moved.path = target.path;
    add_named(moved);
  }

  [[nodiscard]] const Restriction* scanning_for(const RealPath& folder) const {
    const Restriction* deny = access_.scanning_for(folder, Restriction::Kind::kDeny);
    return deny != nullptr ? deny : access_.scanning_for(folder, Restriction::Kind::kDenyWrite);
  }

  /// All of a folder that sbx cannot list is restricted, if the command might get into it.
  void add_unlisted(const Found& folder) {
    const Restriction* cause = scanning_for(folder.path);
    if (cause == nullptr) return;
    if (folder.failure != EACCES && folder.failure != ENAMETOOLONG) {
      phase_.diagnostics.warnings.emplace_back(
          system_error("list " + quote(folder.path), folder.failure).message +
              ", so all of it is restricted",
          "check its file system, or deny it by name");
    }
    if (folder.failure == EACCES) {
      const bool is_anothers = disk_.status(folder.path).owner != getuid();
      const bool is_locked = access(folder.path.c_str(), X_OK) != 0 && errno == EACCES;
      if (is_anothers && is_locked) return;
    }
    unlisted_.try_emplace(folder.path, Restriction{.kind = cause->kind, .rule = cause->rule});
  }

  /// At the project's top, a bare name such as ".env" counts as a path that is spelled out.
  [[nodiscard]] bool is_spelled_out(size_t id, const RealPath& path) const {
    const std::vector<Pattern>& patterns = access_.restrictions()[id].patterns;
    return path.parent() == phase_.anchors.project && phase_.bare_names.contains(id) &&
           std::any_of(patterns.begin(), patterns.end(), [&](const Pattern& pattern) {
             return pattern.tail.size() == 2 && pattern.tail[1].is_literal() &&
                    pattern.tail[1].spelling() == name_of(path);
           });
  }

  void add_found(const Found& found) {
    if (found.kind != FileKind::kLink) {
      // Another run's placeholder may go at any moment.
      if (found.kind == FileKind::kFolder && disk_.status(found.path).kind != found.kind) return;
      if (found.path.parent() != folder_) {
        folder_ = found.path.parent();
        const Access around = access_.verdict(folder_).grant->access;
        folder_is_not_the_hosts_ = around == Access::kScratch || around == Access::kPrivate;
      }
      if (folder_is_not_the_hosts_) return;
      phase_.paths.mount_points.try_emplace(phase_.paths.mount_points.end(), found.path,
                                            MountPoint{.kind = found.kind});
    } else if (access_.verdict(found.path.parent()).reads_host()) {
      phase_.paths.mount_points.try_emplace(found.path, MountPoint{.kind = found.kind});
      for (const size_t id : access_.restrictions_on(found.path)) {
        const Reach reach = is_spelled_out(id, found.path) ? Reach::kAnyTarget : Reach::kOnlyAFile;
        if (leads_to_system(id, found.path, reach)) continue;
        follow({.restriction = id, .path = found.path}, reach);
      }
    }
  }

  /// A command can make a link with a secret's name. If the restriction followed that to /usr/lib,
  /// no later run would start.
  bool leads_to_system(size_t id, const RealPath& link, Reach reach) {
    const Resolved target = disk_.resolve(link);
    if (reach == Reach::kOnlyAFile && target.kind == FileKind::kFolder) return false;
    if (!is_needed_by_every_command(phase_, target)) return false;
    const Rule& rule = access_.restrictions()[id].rule;
    Diagnostics& diagnostics = phase_.diagnostics;
    if (rule.is_written() && is_within(phase_.anchors.project, target.path)) {
      // The refusal that follows is about the working folder, so this gives its cause.
      diagnostics.warnings.emplace_back(
          "the link " + quote(link) + " makes " + describe(rule) + " cover the whole project",
          "remove the link");
      return false;
    }
    std::vector<Error>& remarks = rule.is_written() ? diagnostics.warnings : diagnostics.notes;
    remarks.emplace_back("the link " + quote(link) + " leads to " + quote(target.path) +
                             ", which commands need, so " + describe(rule) + " does not follow it",
                         "remove the link, or restrict its target by name");
    return true;
  }

  RestrictionPhase& phase_;
  RestrictionRules& access_;
  Resolver& disk_;
  PathMap<Restriction> unlisted_;
  RealPath folder_;  ///< Of the latest match.
  bool folder_is_not_the_hosts_ = false;
};

/// Whether the command could enter the folder as it stands. It has no capabilities, even as root.
bool can_enter(const RealPath& folder, const FileStatus& status) {
  constexpr mode_t kGroupAndOthers = S_IXGRP | S_IXOTH;
  if (status.kind == FileKind::kMissing) return true;
  if (status.owner == getuid()) return (status.mode & S_IXUSR) != 0;
  if ((status.mode & kGroupAndOthers) == kGroupAndOthers) return true;
  if (getuid() != 0) return access(folder.c_str(), X_OK) == 0;
  return (status.mode & (status.group == getgid() ? S_IXGRP : S_IXOTH)) != 0;
}

Restriction denial_of(const RealPath& folder, const Rule* cause) {
  return {.kind = Restriction::Kind::kDeny,
          .rule = cause != nullptr ? *cause : own_rule(Rule::Kind::kLockedFolder, folder)};
}

/// The ancestors of mount points that cannot be entered. Nothing can be mounted in one.
PathMap<Restriction> closed_ancestors(RestrictionPhase& phase) {
  PathMap<Restriction> closed;
  RealPath checked;
  for (const auto& [path, point] : phase.paths.mount_points) {
    for (RealPath folder = path.parent(); !is_within(checked, folder); folder = folder.parent()) {
      if (can_enter(folder, phase.disk.status(folder))) continue;
      // That answer may have come from the kernel's cache.
      if (can_enter(folder, examine(folder).or_empty())) continue;
      if (!phase.access.verdict(folder).reads_host()) continue;
      closed.try_emplace(folder, denial_of(folder, phase.access.verdict(path).rule()));
    }
    checked = path.parent();
  }
  return closed;
}

/// What an outer sandbox mounts over a denied folder. No command has put anything in it.
bool is_outer_mask(Resolver& disk, const RealPath& folder) {
  const FileStatus& status = disk.status(folder);
  struct statvfs mount{};
  return (status.mode & 0777) == 0 && status.device != disk.status(folder.parent()).device &&
         statvfs(folder.c_str(), &mount) == 0 && (mount.f_flag & ST_RDONLY) != 0;
}

/// A restriction on a link also covers its target, which may lie anywhere. So it is not enough to
/// deny a folder in which a command could have put links out of sight, with a chmod.
void refuse_locked_folder(Resolver& disk, const RealPath& folder) {
  const FileStatus& status = disk.status(folder);
  const bool is_locked = (status.mode & (S_IRUSR | S_IXUSR)) != (S_IRUSR | S_IXUSR);
  if (status.owner != getuid() || !is_locked || is_outer_mask(disk, folder)) return;
  throw Error("sbx cannot look into " + quote(folder) + ", which has mode " +
                  octal(status.mode & 07777) + ", and a rule may cover a link in it",
              "chmod u+rx " + shell_word(folder) + ", or deny that folder by name");
}

/// Restricts all of each folder that sbx could not look into, or that the command could not enter,
/// since the command might change its mode. This comes after every look that a rule rests on.
PathSet close_unseen_folders(RestrictionPhase& phase, PathMap<Restriction> unseen) {
  const PathMap<Restriction> ancestors = closed_ancestors(phase);
  for (const RealPath& folder : phase.disk.locked_folders()) {
    const auto listed = unseen.find(folder);
    // A look that failed may have been for a deny, so protection from writes is not enough.
    if (listed != unseen.end() && listed->second.kind == Restriction::Kind::kDeny) continue;
    unseen.insert_or_assign(folder, denial_of(folder, nullptr));
  }
  for (const auto& [folder, restriction] : unseen) {
    if (phase.access.verdict(folder).reads_host()) refuse_locked_folder(phase.disk, folder);
  }
  PathSet closed;
  for (const PathMap<Restriction>* folders : {&std::as_const(unseen), &ancestors}) {
    for (const auto& [folder, restriction] : *folders) {
      phase.access.cover(phase.access.restrict(restriction), {.base = folder});
      phase.paths.mount_points[folder] = {.kind = FileKind::kFolder};
      closed.insert(folder);
    }
  }
  return closed;
}

/// A restriction such as "*.key" may match the name of a branch.
void warn_of_hidden_refs(const RestrictionPhase& phase) {
  for (const RealPath& folder : phase.grants.git_directories) {
    if (!phase.access.verdict(folder.child("objects")).writes_host()) continue;
    const RealPath refs = folder.child("refs");
    for (auto point = phase.paths.mount_points.upper_bound(refs);
         point != phase.paths.mount_points.end() && is_within(point->first, refs); ++point) {
      const Restriction* deny = phase.access.verdict(point->first).deny;
      if (deny == nullptr || !deny->any_depth) continue;
      const RealPath& here = phase.anchors.current_folder;
      const std::string path = is_within(refs, here) ? "./" + path_below(here, refs) : refs.str();
      phase.caution(describe(deny->rule) + " hides " + quote(point->first) +
                        " from git, so `git gc` may delete the commits that it names",
                    "add --deny " + shell_word("!" + escape_pattern(path)) +
                        ", or that exception to the policy");
      break;
    }
  }
}

/// Ends each restriction with `if_secret`, but on the files that now have something to leave out.
void narrow_to_secrets(RestrictionPhase& phase) {
  RestrictionRules& access = phase.access;
  for (const auto& [id, entry] : phase.secret_entries) {
    PathSet secret;
    for (const auto& [path, point] : phase.paths.mount_points) {
      if (point.kind != FileKind::kFile ||
          std::ranges::count(access.restrictions_on(path), id) == 0)
        continue;
      Looked<std::string> text = read_file(path);
      if (!text.is_found() || has_keys_to_leave_out(*entry, std::move(text).required()))
        secret.insert(path);
    }
    access.end(id);
    const size_t narrow = access.restrict(
        {.kind = Restriction::Kind::kDeny, .rule = entry->rule, .allows_copy = true});
    for (const RealPath& file : secret) access.cover(narrow, {.base = file});
  }
}

/// A watched run also denies the copies that editors keep beside a denied file. This finds those
/// that are there already, and the guard covers the later ones.
void deny_editor_files(RestrictionPhase& phase) {
  if (!phase.is_watched()) return;
  PathMap<MountPoint>& mount_points = phase.paths.mount_points;
  PathSet folders;
  for (const auto& [path, mount_point] : mount_points) {
    if (mount_point.kind != FileKind::kFile || folders.contains(path.parent())) continue;
    const bool is_masked = phase.access.verdict(path).deny != nullptr &&
                           phase.access.verdict(path.parent()).reads_host();
    if (is_masked) folders.insert(path.parent());
  }
  for (const RealPath& folder : folders) {
    Looked<std::vector<std::string>> names = list_folder(folder);
    if (names.code() == EACCES) continue;
    for (const std::string& name : std::move(names).or_empty()) {
      for (const std::string& edited : names_edited_as(name)) {
        const auto original = mount_points.find(folder.child(edited));
        const RealPath copy = folder.child(name);
        if (original == mount_points.end() || original->second.kind != FileKind::kFile ||
            mount_points.contains(copy) || phase.disk.status(copy).kind != FileKind::kFile)
          continue;
        for (const size_t id : phase.access.restrictions_on(original->first)) {
          if (phase.access.restrictions()[id].kind != Restriction::Kind::kDeny) continue;
          phase.access.cover(id, {.base = copy});
          mount_points[copy] = {.kind = FileKind::kFile};
        }
      }
    }
  }
}

}  // namespace

std::tuple<Restrictions, FoundPaths> plan_restrictions(const Context& context, const Grants& grants,
                                                       GrantRules rules, FoundPaths paths) {
  RestrictionPhase phase{context, grants, RestrictionRules(std::move(rules)), std::move(paths)};
  // No scan can find what is yet to be made, but it will be there at launch.
  for (const auto& [path, kind] : PathMap<FileKind>(phase.paths.to_create)) {
    assume_made(phase, path, {.kind = kind, .presence = MountPoint::Presence::kNamed});
  }
  const std::vector<NamedPath> named = add_restriction_entries(phase);
  PathMap<Restriction> unlisted = RestrictionResolver(phase).resolve(named);
  spare_committed_files(phase);
  narrow_to_secrets(phase);
  deny_editor_files(phase);
  warn_of_hidden_refs(phase);
  PathSet closed = close_unseen_folders(phase, std::move(unlisted));
  choose_kinds_of_placeholders(phase);
  return {Restrictions{.access = std::move(phase.access),
                       .held = std::move(phase.held),
                       .closed_folders = std::move(closed)},
          std::move(phase.paths)};
}

}  // namespace sbx

#include "linux/guard/watcher.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "base/files.h"
#include "base/text.h"
#include "linux/mount_calls.h"
#include "paths/path.h"

namespace sbx::bwrap {
namespace {

/// Some editors remove a file and write it again. A placeholder must not get in between.
constexpr std::chrono::milliseconds kTimeToComeBack{200};

/// Runs `work` for the rule on `path`, and names that rule in its error.
void for_rule_on(const RealPath& path, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    if (error.tree_changed) return;  // That change brings an event of its own.
    throw Error("the rule on " + quote(path) + " cannot be put back: " + error.message, error.hint);
  }
}

/// None if it has been removed. It may move again while this looks.
std::optional<RealPath> path_of_folder(const Fd& handle) {
  const std::string link = on_host("/proc/self/fd/" + std::to_string(handle.get()));
  struct stat held{};
  if (fstat(handle.get(), &held) != 0) return std::nullopt;
  for (std::string before;;) {
    const std::string path = read_link(link).best_effort();
    if (!path.starts_with('/') || path == before) return std::nullopt;
    if (examine(on_host(path)).best_effort().inode == held.st_ino) return RealPath::vouched(path);
    before = path;
  }
}

}  // namespace

Watcher::Watcher(const Plan& plan, FolderEvents& events, Placeholders& placeholders,
                 GitCopies& copies)
    : plan_(plan), events_(events), placeholders_(placeholders), copies_(copies) {
  add_entries_of_plan();
  add_restricted_links();
  const std::vector<RealPath> editor_files = watch_below(RealPath());
  // No event tells of what was made before its folder was watched.
  for (const RealPath& path : editor_files) {
    if (!plan.mount_points.contains(path)) made_since_plan_.push_back(path);
  }
  for (const auto& [path, entry] : entries_) {
    const bool is_placed = entry.kind != Entry::Kind::kRestricted ||
                           (entry.was != FileKind::kMissing && entry.was != FileKind::kLink);
    if (!is_placed && !examine_cached(path).is_absent()) made_since_plan_.push_back(path);
  }
}

void Watcher::add_entries_of_plan() {
  for (const auto& [path, kind] : plan_.pinned) {
    // A folder is pinned again along with the mask below it.
    if (kind == FileKind::kFolder) continue;
    entries_[path] = {.kind = Entry::Kind::kPinned,
                      .was = kind,
                      .link_text = read_link(path).best_effort(),
                      .led_to = Resolver(Resolver::OnLockedFolder::kRecord).resolve(path).path};
  }
  for (const auto& [path, mount_point] : plan_.mount_points) {
    const Verdict verdict = plan_.access.verdict(path);
    const Verdict around = plan_.access.verdict(path.parent());
    if (!takes_access_away(around, verdict)) continue;
    Entry& entry = entries_[path] = {.was = mount_point.kind};
    if (mount_point.kind == FileKind::kLink) entry.link_text = read_link(path).best_effort();
    // A path that a rule spells out to keep it from change is held again. A denied file is not: its
    // owner may write it back at any time, which a placeholder would prevent.
    const bool is_write_protected = verdict.read() && verdict.deny_write != nullptr;
    if (!is_write_protected || mount_point.presence != MountPoint::Presence::kNamed ||
        !around.writes_host())
      continue;
    if (verdict.deny_write->rule.kind != Rule::Kind::kGit) {
      entry.if_removed = Entry::IfRemoved::kHold;
    } else if (mount_point.kind == FileKind::kFolder && name_of(path) != ".git") {
      // git takes an empty folder for its hooks or its template, and stops at any other
      // placeholder.
      entry.if_removed = Entry::IfRemoved::kHoldWhileItsFolderStays;
    }
  }
  for (const RealPath& path : plan_.awaited) {
    // A list of paths in a variable is also taken as one path, which may be too long to exist.
    if (path.str().size() < PATH_MAX - 1) entries_.try_emplace(path);
  }
  for (const auto& [path, hold] : plan_.held)
    entries_[path] = {.kind = Entry::Kind::kHeld, .was = hold.kind};
  for (const auto& [path, rule] : plan_.forbidden)
    entries_[path] = {.kind = Entry::Kind::kForbidden};
  for (const auto& [path, text] : plan_.git.pointers) {
    entries_[path] = {.kind = Entry::Kind::kForbidden};
    events_.watch_writes(path.parent());
  }
  for (const auto& [path, copy] : plan_.git.copies) {
    if (copy.kind == GitCopy::Kind::kReadOnlyConfig)
      entries_.try_emplace(path, Entry{.was = FileKind::kFile});
  }
  for (const QuarantineEntry& file : plan_.quarantine.files) {
    if (file.state == QuarantineEntry::State::kUntracked) absences_[file.path];
  }
}

/// A rule on a link is placed on its target, but a file may be saved over the link itself.
void Watcher::add_restricted_links() {
  for (const Restriction& restriction : plan_.access.restrictions()) {
    for (const Pattern& pattern : restriction.patterns) {
      if (restriction.exception || !pattern.tail.empty()) continue;
      const RealPath path = RealPath::vouched(pattern.base);
      if (plan_.mount_points.contains(path) || plan_.awaited.contains(path)) continue;
      if (plan_.access.verdict(path).is_hidden_home()) continue;
      // A folder that keeps this user out has been closed by the plan.
      Looked<std::string> text = read_link(path);
      if (text.is_absent() || text.code() == EACCES || lies_at_placeholder(path)) continue;
      entries_[path] = {.was = FileKind::kLink, .link_text = std::move(text).best_effort()};
    }
  }
}

bool Watcher::has_entries_below(const RealPath& folder) const {
  const auto below = entries_.upper_bound(folder);
  return below != entries_.end() && is_within(below->first, folder);
}

std::vector<RealPath> Watcher::watch_below(const RealPath& top) {
  // PathSet's order is from the top down, so a folder that is made meanwhile is seen by one watch
  // or the other.
  PathSet ancestors;
  PathSet with_masks;
  for (auto entry = entries_.lower_bound(top);
       entry != entries_.end() && is_within(entry->first, top); ++entry) {
    const RealPath parent = entry->first.parent();
    for (RealPath folder = parent; ancestors.insert(folder).second;) folder = folder.parent();
    if (entry->second.kind != Entry::Kind::kRestricted || !is_within(parent, top)) continue;
    if (entry->second.was == FileKind::kMissing || with_masks.contains(parent)) continue;
    // An entry that has moved with its folder may be where no rule covers it.
    if (loss_by_rules(plan_, entry->first) != Loss::kNothing) with_masks.insert(parent);
  }
  for (const RealPath& folder : ancestors) events_.watch(folder);
  const RealPath& project = plan_.anchors.project;
  if (ancestors.contains(project) && is_within(project, top)) with_masks.insert(project);
  for (const RealPath& folder : with_masks) {
    Fd handle(open(on_host(folder).c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!handle && !has_moved() && errno != EACCES) {
      throw Error(system_error("watch " + quote(folder)).message,
                  "raise `ulimit -Hn`, deny whole folders, or add --watch none");
    }
    if (handle) folders_.try_emplace(folder, std::move(handle));
  }
  std::vector<RealPath> editor_files;
  for (const RealPath& folder : with_masks)
    std::ranges::move(editor_files_in(folder), std::back_inserter(editor_files));
  return editor_files;
}

std::vector<RealPath> Watcher::editor_files_in(const RealPath& folder) const {
  std::vector<RealPath> files;
  Looked<std::vector<std::string>> names = list_folder(on_host(folder));
  if (names.code() == EACCES) return files;
  for (const std::string& name : std::move(names).or_empty()) {
    if (is_editor_file(folder.child(name))) files.push_back(folder.child(name));
  }
  return files;
}

bool Watcher::is_editor_file(const RealPath& path) const {
  const bool has_own_rule = entries_.contains(path) || (plan_.mount_points.contains(path) &&
                                                        plan_.access.verdict(path).read());
  return !has_own_rule &&
         std::ranges::any_of(names_edited_as(name_of(path)), [&](const std::string& name) {
           const auto entry = entries_.find(path.parent().child(name));
           return entry != entries_.end() && entry->second.kind == Entry::Kind::kRestricted &&
                  entry->second.was != FileKind::kFolder &&
                  loss_by_rules(plan_, entry->first) == Loss::kAll;
         });
}

void Watcher::start(Masks* masks, std::string sandbox_root, const std::vector<RealPath>& found) {
  masks_ = masks;
  sandbox_root_ = std::move(sandbox_root);
  for (const RealPath& path : found) {
    const FileKind kind = examine(path).or_empty().kind;
    if (entries_.try_emplace(path, Entry{.was = kind, .link_text = read_link(path).best_effort()})
            .second) {
      review(path.parent());
    }
  }
  for (const RealPath& path : std::exchange(made_since_plan_, {})) keep(path);
  // The plan's own scan has watched each folder that it read, but not those of filesystem.hide.
  if (!plan_.hidden_patterns().empty()) find_matches(RealPath());
  catch_up();
}

void Watcher::catch_up() {
  const FolderEvents::Batch batch = events_.read();
  for (const FolderEvents::Event& event : batch.events) {
    if (is_within(event.path, "/proc")) {
      copies_.follow(event.path);  // It is in one of those, and not in the host's tree.
      continue;
    }
    note_absence(event);
    handle_change(event.path);
    if (event.appeared || event.is_folder) find_matches(event.path);
  }
  for (const RealPath& path : batch.written) {
    if (plan_.git.pointers.contains(path)) keep(path);
    copies_.follow(path);
  }
  for (const RealPath& folder : batch.changed_folders) handle_change_in(folder);
  if (batch.some_were_lost) {
    handle_change(RealPath());
    find_matches(RealPath());
  }
  hold_what_stayed_away();
  if (std::optional<Error> failure = events_.take_failure()) throw std::move(*failure);
}

std::chrono::milliseconds Watcher::timeout() const {
  return to_hold_.empty() ? std::chrono::milliseconds(-1) : kTimeToComeBack / 8;
}

/// An event may be old, so all at and below its path is looked at afresh, whatever the event says.
void Watcher::handle_change(const RealPath& path) {
  events_.forget(path);
  follow_moves(path);
  review(path);
  if (is_editor_file(path)) keep(path);
  if (masks_ != nullptr) for_rule_on(path, [&] { masks_->drop_stale_pins(path); });
  copies_.follow(path);
}

void Watcher::handle_change_in(const RealPath& folder) {
  PathSet names;
  for (auto entry = entries_.upper_bound(folder);
       entry != entries_.end() && is_within(entry->first, folder); ++entry) {
    RealPath path = entry->first;
    while (path.parent() != folder) path = path.parent();
    names.insert(path);
  }
  for (const RealPath& path : names) {
    if (entries_.contains(path) || !events_.is_watched(path)) handle_change(path);
  }
  copies_.follow(folder);
  if (!folders_.contains(folder)) return;
  for (const RealPath& path : editor_files_in(folder)) keep(path);
}

/// A mask moves with its folder, and from then on must be put back under its new path. The handle
/// goes along, since the folder may have left that path before the path is watched.
void Watcher::follow_moves(const RealPath& top) {
  std::vector<Move> moves = take_moves(top);
  while (!moves.empty()) {
    Move move = std::move(moves.back());
    moves.pop_back();
    // Another folder may have made way for this one.
    std::ranges::move(take_moves(move.to), std::back_inserter(moves));
    PathMap<Entry> moved;
    for (auto entry = entries_.upper_bound(move.from);
         entry != entries_.end() && is_within(entry->first, move.from); ++entry) {
      const auto& [path, old] = *entry;
      if (path.parent() != move.from || old.kind != Entry::Kind::kRestricted) continue;
      moved[move.to.child(name_of(path))] = {.was = old.was, .link_text = old.link_text};
    }
    entries_.merge(moved);
    folders_.insert_or_assign(move.to, std::move(move.handle));
    events_.forget(move.to);
    review(move.to);
    std::ranges::move(take_moves(move.to), std::back_inserter(moves));
  }
}

/// Takes out of `folders_` those at or below `top` that are no longer there.
std::vector<Watcher::Move> Watcher::take_moves(const RealPath& top) {
  std::vector<Move> moves;
  for (auto folder = folders_.lower_bound(top);
       folder != folders_.end() && is_within(folder->first, top);) {
    const std::optional<RealPath> now = path_of_folder(folder->second);
    if (now == folder->first) {
      ++folder;
      continue;
    }
    if (now && folder->first == plan_.anchors.project) {
      throw Error("the project has been moved", "start the command again in its new place");
    }
    if (now) moves.push_back({folder->first, *now, std::move(folder->second)});
    folder = folders_.erase(folder);
  }
  return moves;
}

void Watcher::review(const RealPath& top) {
  if (!entries_.contains(top) && !has_entries_below(top)) return;
  const std::vector<RealPath> editor_files = watch_below(top);
  for (auto entry = entries_.lower_bound(top);
       entry != entries_.end() && is_within(entry->first, top); ++entry) {
    keep(entry->first);
  }
  for (const RealPath& path : editor_files) keep(path);
}

void Watcher::find_matches(const RealPath& top) {
  if (plan_.watch != WatchMode::kAll) return;
  // Each folder is watched before it is read, so whatever this misses brings an event of its own.
  for_rule_on(top, [&] {
    masks_->enforce_matches(top, [&](const RealPath& folder) { events_.watch(folder); });
  });
}

/// `path` has an entry, or is an editor's file beside one.
void Watcher::keep(const RealPath& path) {
  for_rule_on(path, [&] {
    const auto found = entries_.find(path);
    if (found == entries_.end()) {
      if (examine(on_host(path)).or_empty().kind != FileKind::kFile) return;
      if (masks_ == nullptr) return require_in_force(path, {});
      masks_->enforce(path, Loss::kAll);
      return;
    }
    Entry& entry = found->second;
    if (entry.kind == Entry::Kind::kForbidden) return redirections_.undo(path);
    if (entry.kind == Entry::Kind::kPinned) return pin_again(path, entry);
    const bool is_same_link =
        !entry.link_text.empty() && read_link(path).best_effort() == entry.link_text;
    if (is_same_link) {
      if (masks_ != nullptr) masks_->pin(path);
      return;
    }
    if (masks_ == nullptr) return require_in_force(path, entry);
    put_back(path, entry);
  });
}

void Watcher::require_in_force(const RealPath& path, const Entry& entry) const {
  const bool has_rule = !entries_.contains(path) || loss_by_rules(plan_, path) != Loss::kNothing;
  const bool is_exposed = entry.kind == Entry::Kind::kHeld ||
                          (!examine(path).is_absent() && !lies_at_placeholder(path));
  // If the sandbox has just ended, nothing is exposed any more.
  if (!has_rule || !is_exposed || !examine(sandbox_root_ + "/.").is_found()) return;
  const Fd inside(open((sandbox_root_ + path.str()).c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  if (inside && is_mount_root(inside)) return;
  throw Error(plan_.capabilities.no_watch,
              "start the command again; to let rules lapse, add --watch none");
}

void Watcher::pin_again(const RealPath& path, const Entry& entry) {
  if (masks_ != nullptr) masks_->pin(path);
  const bool led_to_rules = entries_.contains(entry.led_to) || has_entries_below(entry.led_to);
  if (!led_to_rules || read_link(path).best_effort() == entry.link_text) return;
  const Resolved now = Resolver().resolve(path);
  if (now.kind != FileKind::kMissing && now.path != entry.led_to) {
    throw Error("that link led to restricted paths, and now leads elsewhere",
                "start the command again");
  }
}

void Watcher::put_back(const RealPath& path, Entry& entry) {
  if (entry.kind == Entry::Kind::kHeld) {
    const FileStatus there = examine(on_host(path)).or_empty();
    // Once the host has put a file of its own there, the next save must find the name free.
    if (there.kind != FileKind::kMissing && !has_placeholder_mark(there.mode, there.owner)) {
      entry = {.was = entry.was, .if_removed = Entry::IfRemoved::kHold};
    }
  }
  const Loss loss = masks_->loss_at(path);
  if (masks_->enforce(path, loss) == Masks::Outcome::kHolds) return;
  if (examine(path).if_present()) return meet_link(path, loss);
  if (entry.kind == Entry::Kind::kHeld) hold(path, entry);
  if (entry.if_removed != Entry::IfRemoved::kLeave)
    to_hold_.insert_or_assign(path, Clock::now() + kTimeToComeBack);
}

/// `path` is a link now, or has one on its way. A mount is placed at the end of a link only if the
/// command could not have made that link.
void Watcher::meet_link(const RealPath& path, Loss loss) {
  const Resolved target = Resolver().resolve(path);
  if (target.links.empty()) return;  // It has only just been made, and brings an event of its own.
  if (!masks_->escapes(target.path, loss)) {
    for (const Link& link : target.links) masks_->pin(link.path);
    return;
  }
  const auto is_doubtful = [&](const Link& link) { return plan_.could_be_planted(link.path); };
  const bool may_follow = std::none_of(target.links.begin(), target.links.end(), is_doubtful);
  if (may_follow && masks_->enforce(target.path, loss) == Masks::Outcome::kHolds) return;
  // The target was as readable before the link was made. But a write to it would now change `path`.
  if (loss == Loss::kAll && masks_->close_link(path)) return;
  throw Error("the link " + quote(target.links.front().path) + " leads it to " + quote(target.path),
              "start the command again");
}

void Watcher::hold(const RealPath& path, const Entry& entry) {
  placeholders_.hold(path, entry.was);
  masks_->enforce(path, masks_->loss_at(path));
}

void Watcher::hold_what_stayed_away() {
  std::erase_if(to_hold_, [&](const auto& waiting) {
    const RealPath& path = waiting.first;
    if (waiting.second > Clock::now()) return false;
    for_rule_on(path, [&] {
      const Entry& entry = entries_.at(path);
      const bool has_folder =
          entry.if_removed == Entry::IfRemoved::kHold || examine(path.parent()).if_present();
      if (has_folder && !examine(path).if_present()) hold(path, entry);
    });
    return true;
  });
}

void Watcher::note_absence(const FolderEvents::Event& event) {
  for (auto& [path, absence] : absences_) {
    if (!is_within(path, event.path)) continue;
    const Clock::time_point now = Clock::now();
    if (!event.appeared && !absence.since) absence.since = now;
    if (!absence.since) continue;
    absence.longest = std::max(absence.longest.value_or(Clock::duration()), now - *absence.since);
    if (event.appeared) absence.since.reset();
  }
}

QuarantinePlan Watcher::quarantine() const {
  using enum QuarantineEntry::State;
  QuarantinePlan plan = plan_.quarantine;
  for (QuarantineEntry& file : plan.files) {
    const auto absence = absences_.find(file.path);
    if (absence == absences_.end() || !absence->second.longest ||
        examine(on_host(file.path)).is_absent())
      continue;
    file.state =
        absence->second.since || *absence->second.longest > kTimeToComeBack ? kMissing : kTracked;
  }
  std::erase_if(plan.files, [](const QuarantineEntry& file) { return file.state == kUntracked; });
  return plan;
}

void Watcher::finish(Notices& notices) {
  if (!absences_.empty()) {
    for (const FolderEvents::Event& event : events_.read().events) note_absence(event);
  }
  // The command may have made one at its very end.
  for (const auto& one : entries_) {
    if (one.second.kind != Entry::Kind::kForbidden) continue;
    const RealPath& path = one.first;
    try_step(notices, "undo " + quote(path), [&] { redirections_.undo(path); });
  }
  std::ranges::copy(redirections_.notices(), std::back_inserter(notices));
}

}  // namespace sbx::bwrap

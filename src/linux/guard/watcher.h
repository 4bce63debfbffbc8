#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "linux/guard/folder_events.h"
#include "linux/guard/git_copies.h"
#include "linux/guard/masks.h"
#include "linux/guard/placeholders.h"
#include "linux/guard/redirections.h"

namespace sbx::bwrap {

/// A mount goes when the host replaces or removes the file under it. This decides what each change
/// to the tree means for the plan's rules, and puts them back. It throws if it cannot.
class Watcher {
 public:
  /// Starts to watch. That comes before the mounts are placed, so no change falls between the two.
  Watcher(const Plan& plan, FolderEvents& events, Placeholders& placeholders, GitCopies& copies);

  /// Once the mounts are placed. `found` are restricted paths that the plan does not have. In the
  /// reduced tier there are no `masks`, and it only looks through `sandbox_root` for a lapse.
  void start(Masks* masks, std::string sandbox_root, const std::vector<RealPath>& found);

  /// Deals with the events that are waiting, and with what has fallen due.
  void catch_up();

  /// How long to wait for an event before calling `catch_up` anyway. Below zero, for ever.
  [[nodiscard]] std::chrono::milliseconds timeout() const;

  /// Once the sandbox has ended. Adds what the user should be told. Nothing is printed sooner,
  /// since the command could stall the stream, and with it the guard.
  void finish(Notices& notices);

  /// The plan's quarantine, but for the untracked files, which the command cannot have written. If
  /// the host has removed one for a while, it counts as missing. If only for a moment, as tracked.
  [[nodiscard]] QuarantinePlan quarantine() const;

 private:
  using Clock = std::chrono::steady_clock;

  /// One path whose rule the host could lift, by replacing it or a folder above it.
  struct Entry {
    enum class Kind { kRestricted, kHeld, kPinned, kForbidden };
    /// Whether the path is held once the host has removed it, so that the command cannot make it.
    enum class IfRemoved { kLeave, kHold, kHoldWhileItsFolderStays };

    Kind kind = Kind::kRestricted;
    /// What it was at launch, or what its placeholder stands for.
    FileKind was = FileKind::kMissing;
    IfRemoved if_removed = IfRemoved::kLeave;
    std::string link_text;  ///< If it was a link.
    RealPath led_to;        ///< Of a pinned link.
  };

  struct Absence {
    std::optional<Clock::time_point> since;
    std::optional<Clock::duration> longest;
  };

  struct Move {
    RealPath from;
    RealPath to;
    Fd handle;
  };

  void add_entries_of_plan();
  void add_restricted_links();
  [[nodiscard]] bool has_entries_below(const RealPath& folder) const;

  /// Watches the folders that lead to the entries at or below `top`. Returns what editors have put
  /// beside those.
  std::vector<RealPath> watch_below(const RealPath& top);
  [[nodiscard]] std::vector<RealPath> editor_files_in(const RealPath& folder) const;
  [[nodiscard]] bool is_editor_file(const RealPath& path) const;

  void handle_change(const RealPath& path);
  void handle_change_in(const RealPath& folder);
  void follow_moves(const RealPath& top);
  std::vector<Move> take_moves(const RealPath& top);
  void review(const RealPath& top);
  void find_matches(const RealPath& top);

  void keep(const RealPath& path);
  void put_back(const RealPath& path, Entry& entry);
  void require_in_force(const RealPath& path, const Entry& entry) const;
  void pin_again(const RealPath& path, const Entry& entry);
  void meet_link(const RealPath& path, Loss loss);
  void hold(const RealPath& path, const Entry& entry);
  void hold_what_stayed_away();
  void note_absence(const FolderEvents::Event& event);

  const Plan& plan_;
  FolderEvents& events_;
  Placeholders& placeholders_;
  GitCopies& copies_;
  Redirections redirections_{plan_};
  Masks* masks_ = nullptr;
  std::string sandbox_root_;
  PathMap<Entry> entries_;
  /// The project, and each folder that has a masked file in it. A handle tells where a folder has
  /// been moved to, with no scan, and even if the event was lost.
  PathMap<Fd> folders_;
  std::vector<RealPath> made_since_plan_;
  PathMap<Clock::time_point> to_hold_;  ///< Removed paths, and when to give up on their return.
  std::map<std::string, Absence> absences_;  ///< Of the quarantine's untracked files.
};

}  // namespace sbx::bwrap

#include "report/lint.h"

#include <algorithm>

#include "base/text.h"
#include "paths/resolver.h"

namespace sbx {
namespace {

class Linter {
 public:
  Linter(const Policy& policy, const Plan& plan, Diagnostics& found)
      : policy_(policy), plan_(plan), found_(found) {}

  void unused_restrictions() {
    std::set<size_t> used;
    for (const auto& [path, mount_point] : plan_.mount_points) plan_.access.record_use(path, used);
    const auto& all = plan_.access.restrictions();
    for (const Restriction& entry : all) {
      if (entry.only_entry) used.insert(*entry.only_entry);
    }
    for (size_t id = 0; id < all.size(); ++id) {
      const Restriction& entry = all[id];
      const bool is_made_by_planner = entry.only_entry || entry.continues_entry;
      if (is_made_by_planner) continue;
      if (is_built_in(entry.rule) || used.contains(id) || is_optional(entry)) continue;
      if (!entry.exception) {
        warn(entry.rule, "the entry matches nothing that the command could reach",
             "check its spelling; on Linux, a pattern covers only what exists at launch");
        continue;
      }
      // A folder that an exception covers is not scanned, so what it holds is not known.
      bool has_earlier = false;
      for (size_t earlier = 0; earlier < id; ++earlier) {
        has_earlier = has_earlier || plan_.access.may_cancel(id, earlier);
      }
      if (has_earlier && spares_a_folder(id)) continue;
      warn(entry.rule, "the exception cancels nothing",
           "it acts only on earlier entries of its own file and of the files that it extends");
    }
  }

  void grants() {
    for (const Grant* grant : plan_.access.grants()) {
      if (!grant->rule || is_built_in(*grant->rule) || grant->access == Access::kHidden) continue;
      const Verdict verdict = plan_.access.verdict(grant->path);
      const bool wants_write = grant->access != Access::kRead;
      if (verdict.deny != nullptr || (wants_write && verdict.deny_write != nullptr)) {
        warn(*grant->rule,
             "the grant on " + quote(grant->path) + " is voided by " + describe(*verdict.rule()),
             "a restriction always wins: remove one, or add an exception after the restriction");
      } else if (grant->access == Access::kWrite &&
                 disk_.status(grant->path).kind == FileKind::kFile &&
                 !plan_.access.verdict(grant->path.parent()).write()) {
        warn(*grant->rule,
             quote(grant->path) + " is a single file, so saving it by rename will fail",
             "most editors and tools save that way: grant its folder if they must");
      }
    }
  }

  void ways_out() {
    PathSet folders;
    for (const std::string& folder : search_path(plan_.anchors.environment, plan_.working_folder)) {
      folders.insert(disk_.resolve(folder).path);
    }
    for (const RealPath& folder : folders) {
      warn_if_writable(folder, "is on PATH", "a program planted there would later run outside");
    }
    for (const char* name : {".profile", ".bashrc", ".bash_profile", ".bash_login", ".zshrc",
                             ".zshenv", ".zprofile", ".config/fish/config.fish"}) {
      if (home_.empty()) break;
      warn_if_writable(disk_.resolve(join_path(home_, name)).path, "is a shell start-up file",
                       "your next shell would run what is put there");
    }
    for (const auto& [path, rule] : plan_.sockets) {
      for (const char* mark : {"docker", "podman", "containerd", "crio", "libvirt", "lxd", "incus",
                               "dbus", "/bus", "systemd", "tmux", "screen", "X11", "WSL"}) {
        if (path.str().find(mark) == std::string::npos) continue;
        warn(rule, "whoever can use " + quote(path) + " can run programs outside the sandbox",
             "leave it out unless the command is trusted with the whole host");
        break;
      }
    }
  }

  void denied_files() {
    for (const auto& [path, mount_point] : plan_.mount_points) {
      const Verdict verdict = plan_.access.verdict(path);
      if (verdict.deny == nullptr && verdict.deny_write == nullptr) continue;
      if (mount_point.kind == FileKind::kFile && disk_.status(path).hard_links > 1) {
        warn(*verdict.rule(),
             quote(path) + " has another hard link, which this rule does not cover",
             "find it with `find -samefile`, and remove or restrict it");
      }
      if (mount_point.kind == FileKind::kLink && disk_.resolve(path).kind == FileKind::kFolder &&
          plan_.access.verdict(disk_.resolve(path).path).rule() != verdict.rule()) {
        warn(*verdict.rule(),
             quote(path) + " is a link to a folder, which a pattern does not follow",
             "name the link, or the folder, by its path");
      }
    }
  }

  void denied_files_in_git() {
    for (const GitFinding& finding : find_git_conflicts(plan_)) {
      const std::string path = quote(finding.path);
      // The policy's author cannot help where a variable of the caller's puts a store.
      if (is_built_in(*finding.rule) && finding.rule->entry.starts_with('$')) continue;
      if (finding.kind == GitFinding::Kind::kDeniedButTracked) {
        warn(*finding.rule, "git tracks the denied " + path + ", so it stays readable in history",
             "untrack it and replace the secret, or deny \"./.git\" too");
      } else if (finding.kind == GitFinding::Kind::kDeniedButNotIgnored) {
        warn(*finding.rule,
             "git does not ignore the denied " + path +
                 ", so `git add -A` outside the sandbox would commit it",
             "add it to .gitignore");
      }
    }
  }

 private:
  static bool is_built_in(const Rule& rule) { return !rule.is_written(); }

  [[nodiscard]] bool is_optional(const Restriction& restriction) const {
    const auto& entries =
        restriction.kind == Restriction::Kind::kDeny ? policy_.deny : policy_.deny_write;
    return std::any_of(entries.begin(), entries.end(), [&](const PathEntry& entry) {
      return entry.optional && entry.rule.entry == restriction.rule.entry;
    });
  }

  [[nodiscard]] bool spares_a_folder(size_t exception) const {
    return std::any_of(
        plan_.mount_points.begin(), plan_.mount_points.end(), [&](const auto& mount_point) {
          if (mount_point.second.kind != FileKind::kFolder ||
              !plan_.access.verdict(mount_point.first).read())
            return false;
          const PatternSet::Cursor cursor = plan_.access.patterns().at(mount_point.first);
          const PatternSet::Match here{static_cast<int>(exception), cursor.depth};
          return std::count(cursor.matches.begin(), cursor.matches.end(), here) > 0 &&
                 plan_.access.patterns().any_pending(cursor, [&](int id) {
                   return plan_.access.may_cancel(exception, static_cast<size_t>(id));
                 });
        });
  }

  void warn_if_writable(const RealPath& path, const std::string& what, const std::string& risk) {
    const Verdict verdict = plan_.access.verdict(path);
    if (!verdict.writes_host()) return;
    warn(*verdict.rule(), quote(path) + " " + what + ", and is writable: " + risk,
         "add " + string_literal(escape_pattern(path)) + " to deny_write");
  }

  void warn(const Rule& rule, std::string message, std::string fix) {
    Position position = rule.position;
    if (is_built_in(rule)) position.line = 0;  // The reader cannot edit that line.
    found_.lint_warnings.emplace_back(std::move(message), std::move(fix), position);
  }

  const Policy& policy_;
  const Plan& plan_;
  const std::string home_ = plan_.anchors.home ? plan_.anchors.home->str() : "";
  Diagnostics& found_;
  Resolver disk_{Resolver::OnLockedFolder::kRecord};
};

}  // namespace

void lint(const Policy& policy, const Plan& plan, Diagnostics& diagnostics) {
  Linter linter(policy, plan, diagnostics);
  linter.unused_restrictions();
  linter.grants();
  linter.ways_out();
  linter.denied_files();
  linter.denied_files_in_git();
}

}  // namespace sbx

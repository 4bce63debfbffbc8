#include "plan/given_files.h"

#include <sys/stat.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "base/files.h"
#include "base/text.h"
#include "plan/grants.h"
#include "policy/settings_copy.h"
#include "policy/settings_merge.h"

namespace sbx {
namespace {

/// Plans the `files` of one grant.
class GivenFilePlanner {
 public:
  GivenFilePlanner(GrantPhase& phase, const PathEntry& grant, RealPath folder)
      : phase_(phase), grant_(grant), folder_(std::move(folder)), stores_(find_stores(phase)) {}

  void add(const FileEntry& entry) {
    if (entry.link.empty()) return add_part(entry);
    if (!entry.adopt.empty()) return add_adopting_link(entry);
    for (const std::string& text : entry.link) {
      for (const RealPath& path : paths_named_by(text)) {
        const RealPath place =
            place_of(entry.name.ends_with('/') ? entry.name + name_of(path) : entry.name);
        // The first entry to take a name keeps it.
        if (phase_.store.given_files.contains(place)) continue;
        if (entry.show) {
          add_shown_link(place, path);
        } else {
          phase_.store.given_files[place].target = path;
        }
      }
    }
  }

 private:
  /// What exists of the paths that `text` names. A wildcard's match is followed only at the end.
  std::vector<RealPath> paths_named_by(const std::string& text) {
    std::vector<RealPath> all;
    for (const Pattern& pattern : phase_.expand(grant_.with_text(text), Effect::kGives).patterns) {
      if (!examine(pattern.base).is_found()) continue;
      const Resolved base = pattern.tail.empty() ? phase_.disk.locate(pattern.base)
                                                 : phase_.disk.resolve(pattern.base);
      if (has_doubtful_link(base)) continue;
      std::vector<RealPath> paths{base.path};
      for (const Glob& glob : pattern.tail) paths = matches_in(paths, glob);
      all.insert(all.end(), paths.begin(), paths.end());
    }
    return all;
  }

  static std::vector<RealPath> matches_in(const std::vector<RealPath>& folders, const Glob& glob) {
    std::vector<RealPath> matches;
    for (const RealPath& folder : folders) {
      if (examine(folder).best_effort().kind != FileKind::kFolder) continue;
      for (const std::string& name :
           glob.is_literal() ? std::vector{glob.spelling()} : list_folder(folder).best_effort()) {
        if (glob.matches(name) && examine(folder.child(name)).is_found()) {
          matches.push_back(folder.child(name));
        }
      }
    }
    return matches;
  }

  /// In the store, another project's command could have made it.
  [[nodiscard]] bool has_doubtful_link(const Resolved& target) const {
    return phase_.planted_link(target) != nullptr ||
           std::ranges::any_of(target.links, [&](const Link& link) {
             return std::ranges::any_of(
                 stores_, [&](const Resolved& store) { return is_within(link.path, store.path); });
           });
  }

  std::vector<RealPath> files_named_by(const std::string& text) {
    std::vector<RealPath> files;
    for (const RealPath& path : paths_named_by(text)) {
      const Resolved file = phase_.disk.resolve(path);
      if (file.kind == FileKind::kFile && !has_doubtful_link(file)) files.push_back(file.path);
    }
    return files;
  }

  /// Throws if an earlier command has left anything but folders on the way to `name`.
  RealPath place_of(const std::string& name) {
    RealPath path = folder_;
    for (const std::string& step : split(name, "/")) {
      require_kind(path, FileKind::kFolder);
      if (step != ".") path = path.child(step);
    }
    return path;
  }

  void require_kind(const RealPath& path, FileKind wanted) {
    const FileKind kind = phase_.disk.status(path).kind;
    if (kind == wanted || kind == FileKind::kMissing) return;
    throw Error(quote(path) + " is in the way of the files that sbx puts there", "remove it");
  }

  /// False if `path` leads nowhere, or to far more than one tool's own files.
  bool show(const RealPath& path) {
    const Resolved target = phase_.disk.resolve(path);
    const auto overlaps = [&](const Resolved& store) {
      return is_within(store.path, target.path) || is_within(target.path, store.path);
    };
    if (target.kind == FileKind::kMissing || target.kind == FileKind::kLink ||
        has_doubtful_link(target) || phase_.anchors.contains_home(target.path) ||
        std::ranges::any_of(stores_, overlaps) || phase_.capabilities.takes_no_rule(target.path)) {
      return false;
    }
    phase_.reveal(target, grant_.rule, GrantPhase::Hiding::kOverride);
    return true;
  }

  void add_shown_link(const RealPath& place, const RealPath& path) {
    if (!show(path)) return;
    const RealPath target = phase_.disk.resolve(path).path;
    phase_.store.given_files[place].target = target;
    // Installers and dotfile managers fill such a folder with links.
    for (const std::string& name : list_folder(target).best_effort()) {
      if (phase_.disk.status(target.child(name)).kind == FileKind::kLink) show(target.child(name));
    }
  }

  /// Commands can write the target, so it is neither followed nor shown here.
  void add_adopting_link(const FileEntry& entry) {
    const RealPath place = place_of(entry.name);
    GivenFile& file = phase_.store.given_files[place];
    file.target = phase_.disk.locate(phase_.expand_one(grant_.with_text(entry.link[0]))).path;
    if (!phase_.access.verdict(file.target->parent()).writes_host()) {
      throw Error("adopt needs a link into a writable folder",
                  "grant write on " + quote(file.target->parent()));
    }
    if (phase_.disk.status(place).kind == FileKind::kFile) file.to_adopt.push_back(place);
    for (const std::string& text : entry.adopt) {
      for (const RealPath& path : paths_named_by(text)) {
        const bool is_file = phase_.disk.status(path).kind == FileKind::kFile;
        if (is_file && path != place) file.to_adopt.push_back(path);
      }
    }
  }

  void add_part(const FileEntry& entry) {
    const RealPath place = place_of(entry.name);
    require_kind(place, FileKind::kFile);
    const bool is_new = phase_.disk.status(place).kind == FileKind::kMissing;
    GivenPart part{.entry = entry};
    if (!entry.copy.empty()) part.sources = files_named_by(entry.copy);
    if (!entry.seed.empty() && is_new) part.sources = files_named_by(entry.seed);
    std::erase(part.sources, place);
    const bool protects =
        !entry.writable && entry.seed.empty() && (!part.sources.empty() || !entry.text.empty());

    GivenFile& file = phase_.store.given_files[place];
    if (file.target || (!file.parts.empty() && file.format != entry.format)) {
      throw Error("the entries for the file " + quote(entry.name) + " are of different kinds",
                  "give them one format, and no link");
    }
    file.format = entry.format;
    file.parts.push_back(std::move(part));
    if (!protects || std::exchange(file.is_protected, true)) return;
    phase_.protections.push_back({.path = place,
                                  .reason = Rule::Kind::kGivenFile,
                                  .if_missing = Protection::IfMissing::kMakeFile});
  }

  GrantPhase& phase_;
  const PathEntry& grant_;
  RealPath folder_;
  std::vector<Resolved> stores_;
};

/// A deny with `keep_keys` forbids only the whole file.
const Restriction* forbidding_copy_of(const Plan& plan, const RealPath& source, bool is_filtered) {
  for (const PatternSet::Match match : plan.access.restrictions_over(source)) {
    const Restriction& restriction = plan.access.restrictions()[static_cast<size_t>(match.id)];
    const bool spares_copy = restriction.allows_copy && is_filtered;
    if (restriction.kind == Restriction::Kind::kDeny && !spares_copy) return &restriction;
  }
  return nullptr;
}

std::vector<RealPath> oldest_first(std::vector<RealPath> paths) {
  std::ranges::stable_sort(paths, {}, [](const RealPath& path) {
    struct stat status{};
    lstat(path.c_str(), &status);
    return status.st_mtime;
  });
  return paths;
}

void read_given_source(Plan& plan, const FileEntry& entry, const RealPath& source,
                       GivenFile& file) {
  if (const Restriction* deny = forbidding_copy_of(plan, source, entry.format.has_value())) {
    file.omissions.emplace_back(quote(source) + " does not apply inside: it is denied by " +
                                describe(deny->rule));
    return;
  }
  const std::string text = read_without_links(source).value_or("");
  if (!entry.format) {
    file.text += std::string(without_bom(text)) + (text.ends_with('\n') ? "\n" : "\n\n");
    return;
  }
  std::vector<std::string> keys = entry.keep_keys;
  const RealPath& repo = plan.anchors.repo();
  for (std::string& key : keys) {
    boost::replace_all(key, "${repo}", boost::replace_all_copy(escape_pattern(repo), "=", "?"));
  }
  const SettingsCopy copy = select_settings(*entry.format, text, keys);
  std::string& sum = entry.seed.empty() ? file.text : file.initial;
  sum = merge_settings(SettingsFormat::kJson, sum, "", copy.text);
  if (!entry.seed.empty()) return;
  plan.left_out_keys[source].insert(copy.left_out.begin(), copy.left_out.end());
  if (copy.left_out.empty()) return;
  file.omissions.emplace_back(
      "these settings in " + quote(source) +
          " do not apply inside: " + join({copy.left_out.begin(), copy.left_out.end()}, ", "),
      "for a key, write ${NAME} in its place, and add --credential NAME=HOST");
}

}  // namespace

void add_given_files(GrantPhase& phase) {
  for (const GrantEntry& grant : phase.policy.grants) {
    if (grant.path.files.empty()) continue;
    phase.diagnostics.attempt(grant.path.rule.position, [&] {
      const RealPath folder = phase.disk.resolve(phase.expand_one(grant.path)).path;
      // The project's files are the user's, and `files` replaces what is in its way.
      const auto is_below = [&](const Resolved& store) {
        return is_within(folder.parent(), store.path);
      };
      if (std::ranges::none_of(find_stores(phase), is_below)) {
        throw Error("files needs a folder in sbx's store, and " + quote(folder) + " is not one",
                    "name one below ${XDG_STATE_HOME:-~/.local/state}/sbx");
      }
      if (!phase.access.verdict(folder).reads_host()) return;
      GivenFilePlanner planner(phase, grant.path, folder);
      for (const FileEntry& entry : grant.path.files) planner.add(entry);
    });
  }
}

void read_given_files(Plan& plan, Diagnostics& diagnostics) {
  for (auto& [place, file] : plan.store.given_files) {
    for (const auto& [entry, sources] : file.parts) {
      for (const RealPath& source : oldest_first(sources)) {
        try {
          read_given_source(plan, entry, source, file);
        } catch (const Error& error) {
          if (!entry.seed.empty()) continue;
          diagnostics.warnings.emplace_back(
              quote(source) + " does not apply inside: " + error.message, "mend that file");
        }
      }
      if (entry.format && !entry.text.empty()) {
        const std::string own =
            settings_text(SettingsFormat::kJson, parse_settings(*entry.format, entry.text));
        file.text = merge_settings(SettingsFormat::kJson, file.text, "", own);
      } else {
        file.text += entry.text;
      }
    }
  }
}

std::optional<std::string> read_without_links(const RealPath& path) {
  constexpr size_t kLargestFile = 64 << 20;
  const Fd file = open_without_links(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  if (!file && errno == ENOENT) return std::nullopt;
  if (!file && errno == ELOOP) throw Error(quote(path) + " is a link, or behind one", "remove it");
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) throw system_error("read " + quote(path));
  if (!S_ISREG(status.st_mode) || static_cast<size_t>(status.st_size) > kLargestFile) {
    throw Error(quote(path) + " is not a regular file of at most 64 MiB", "remove it");
  }
  return read_all(file.get(), kLargestFile);
}

}  // namespace sbx

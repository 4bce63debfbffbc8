// Files that the command gets as copies: denied settings with only the keys of `keep_keys`, and the
// files that a fallback folder starts with.

#include <algorithm>
#include <array>

#include "base/text.h"
#include "plan/git.h"
#include "plan/network.h"
#include "plan/process.h"
#include "policy/path_syntax.h"
#include "policy/settings_copy.h"

namespace sbx {
namespace {

/// What the entries of `deny` that name one file ask for, together.
struct WantedCopy {
  RealPath name;                     ///< The file itself, or the link by which the tool opens it.
  const PathEntry* entry = nullptr;  ///< The last that gives a format.
  std::vector<std::string> keys;
};

/// The regular file at `path`. Nothing if a command could have planted a link to it, since
/// that could lead to any denied file. No rule rests on a copy, so "unknown" counts as missing.
std::optional<Resolved> file_to_copy(const ProcessPhase& phase, const std::string& path) {
  if (!examine(path).is_found()) return std::nullopt;
  Resolved file = phase.disk.resolve(path);
  if (file.kind != FileKind::kFile || phase.grants.planted_link(file) != nullptr)
    return std::nullopt;
  return file;
}

/// sbx's proxy then leads to the host's, which the command cannot reach by itself.
bool passes_through_hosts_proxy(const ProcessPhase& phase) {
  const auto is_set = [&](const char* name) {
    return !value_of(phase.anchors.environment, name).empty();
  };
  return mode_of(phase.grants.network) == NetworkMode::kAllowlist &&
         std::ranges::any_of(std::array{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"},
                             is_set);
}

/// The path that `entry` names, or else each restricted file that it matches.
std::vector<std::string> paths_to_copy(const ProcessPhase& phase, const PathEntry& entry) {
  const bool is_pattern = is_any_depth(entry.text) && (entry.if_secret || entry.if_denied);
  const Expanded expanded = is_pattern ? expand_any_depth(phase.anchors, phase.policy, entry)
                                       : phase.expand(entry.with_text(entry.text), Effect::kGives);
  if (expanded.plain) return {expanded.patterns[0].base};
  PatternSet patterns;
  for (const Pattern& pattern : expanded.patterns) patterns.add(pattern, 0);
  std::vector<std::string> paths;
  for (const auto& [path, point] : phase.mounts.paths.mount_points) {
    if (point.kind != FileKind::kFile) continue;
    const PatternSet::Cursor cursor = patterns.at(path);
    if (std::ranges::count(cursor.matches, cursor.depth, &PatternSet::Match::depth) > 0)
      paths.push_back(path);
  }
  return paths;
}

PathMap<WantedCopy> wanted_copies(const ProcessPhase& phase) {
  PathMap<WantedCopy> copies;
  for (const PathEntry& entry : phase.policy.deny) {
    if (!entry.keep_keys || (!entry.format && entry.keep_keys->empty())) continue;
    for (const std::string& path : paths_to_copy(phase, entry)) {
      const std::optional<Resolved> file = file_to_copy(phase, path);
      if (!file) continue;
      const RealPath name = phase.disk.locate(path).path;
      WantedCopy& copy = copies.try_emplace(file->path, WantedCopy{.name = name}).first->second;
      if (entry.format) copy.entry = &entry;
      copy.keys.insert(copy.keys.end(), entry.keep_keys->begin(), entry.keep_keys->end());
      if (!passes_through_hosts_proxy(phase)) {
        copy.keys.insert(copy.keys.end(), entry.proxy_keys.begin(), entry.proxy_keys.end());
      }
    }
  }
  return copies;
}

/// git would record a copy as a change to such a file.
bool is_tracked(const ProcessPhase& phase, const RealPath& file) {
  const std::optional<RealPath> top =
      repository_ceiling(phase.anchors, phase.grants.write_grants, file);
  GitReader reader = git_reader_for(phase.anchors, phase.disk);
  RepositoryFinder finder(reader);
  const GitRepository* repository = top ? finder.around(file, *top) : nullptr;
  return repository != nullptr && !MaskedWorkTree{.repository = *repository, .masked = {file}}
                                       .read_index(reader)
                                       .entries.empty();
}

/// Whether `file` is denied only by entries with `keep_keys`, and hidden at most with all of home.
bool may_show_copy(const ProcessPhase& phase, const RealPath& file) {
  const Verdict verdict = phase.access.verdict(file);
  const Access access = verdict.grant->access;
  if (verdict.deny == nullptr || access == Access::kScratch || access == Access::kPrivate)
    return false;
  if (access == Access::kHidden && !verdict.grant->is_home &&
      !phase.anchors.contains_home(verdict.grant->path))
    return false;
  for (const PatternSet::Match match : phase.access.restrictions_over(file)) {
    const Restriction& restriction = phase.access.restrictions()[static_cast<size_t>(match.id)];
    if (restriction.kind == Restriction::Kind::kDeny && !restriction.allows_copy) return false;
  }
  return true;
}

/// A credential's variable is set by a later step.
bool will_have_variable(const ProcessPhase& phase, const std::string& name) {
  const auto is_it = [&](const PlannedCredential& credential) {
    return credential.held && credential.name == name;
  };
  return phase.environment.contains(name) || std::ranges::any_of(phase.grants.credentials, is_it);
}

SettingsCopy make_copy(const ProcessPhase& phase, const RealPath& file, const WantedCopy& wanted) {
  if (wanted.entry == nullptr) throw Error("no entry with keep_keys gives its format");
  const auto has_variable = [&](const std::string& name) {
    return will_have_variable(phase, name);
  };
  SettingsCopy copy =
      copy_settings(*wanted.entry->format, read_file(file).required(), wanted.keys, has_variable);
  // With "${REGISTRY:-https://…}", the tool would go to the public registry, and say nothing.
  for (const std::string& name : copy.variables) {
    if (has_variable(name) || !phase.anchors.environment.contains(name)) continue;
    phase.diagnostics.warnings.emplace_back("a setting in " + quote(file) + " uses the variable " +
                                                name + ", which the command does not get",
                                            "add --env " + shell_word(name));
  }
  return copy;
}

/// False if this host has no way to show it.
bool show_copy(ProcessPhase& phase, const RealPath& file, const WantedCopy& wanted,
               const std::string& text) {
  if (phase.capabilities.no_replaced_files.empty()) {
    // In a hidden folder there is no link to follow, so the copy takes the link's place.
    const bool name_is_hidden = !phase.access.verdict(wanted.name.parent()).reads_host();
    phase.replaced_files[name_is_hidden ? wanted.name : file] = text;
    return true;
  }
  if (wanted.entry->fallback_env.empty()) return false;
  const std::string name =
      "settings/" + std::to_string(phase.own_files.size()) + "/" + name_of(wanted.name);
  phase.name_path(wanted.entry->fallback_env, phase.provide_file(name, {.text = text}));
  return true;
}

/// False if the folder lasts, and this host cannot show a file in it.
bool put_in_fallback(ProcessPhase& phase, const RealPath& folder, const std::string& name,
                     const std::string& text) {
  const RealPath file = RealPath::vouched(join_path(folder, name));
  if (phase.temp_folders.contains(folder)) {
    phase.own_files[file] = {.text = text};
    return true;
  }
  // An earlier command may have left anything under that name.
  const Resolved there = phase.disk.resolve(file);
  const bool has_room =
      there.links.empty() && (there.kind == FileKind::kMissing || there.kind == FileKind::kFile);
  if (!has_room) return false;
  if (!phase.capabilities.no_replaced_files.empty()) return there.kind == FileKind::kFile;
  if (there.kind == FileKind::kMissing) {
    phase.to_create[file.parent()] = FileKind::kFolder;
    phase.to_create[file] = FileKind::kFile;
  }
  phase.replaced_files[file] = text;
  return true;
}

/// Gives the folder what the command may read of each of `fallback_files`. `copies` has the text of
/// the denied ones. Returns the files that it has placed.
PathSet fill_fallback(ProcessPhase& phase, const PathEntry& entry, const RealPath& folder,
                      const PathMap<std::string>& copies) {
  PathSet placed;
  for (const auto& [name, text] : entry.fallback_files) {
    const Expanded path = phase.expand(entry.with_text(text), Effect::kGives);
    const std::optional<Resolved> file =
        path.plain ? file_to_copy(phase, path.patterns[0].base) : std::nullopt;
    if (!file) continue;
    // A file that a command can write may have become a link since it was looked at.
    const bool is_readable =
        phase.access.verdict(file->path).reads_host() && !phase.grants.could_be_planted(file->path);
    if (!is_readable && !copies.contains(file->path)) continue;
    placed.insert(file->path);
    if (put_in_fallback(phase, folder, name,
                        is_readable ? read_file(file->path).required() : copies.at(file->path)))
      continue;
    phase.diagnostics.warnings.emplace_back(
        quote(file->path) + " does not apply inside, where " + entry.fallback_env[0].name +
            " is another folder",
        "put a copy of it at " + quote(join_path(folder, name)));
  }
  // A file of the folder's name makes `cargo install` fail there as it does in the overlay.
  for (const std::string& name : entry.read_only) {
    put_in_fallback(phase, folder, name,
                    "Nothing can be installed here: it would not reach the host.\n");
  }
  return placed;
}

/// The copies that the private home shows, and those that a cache for this run alone starts with.
void add_files_of_home(ProcessPhase& phase, PathMap<std::string>& texts) {
  for (const auto& [file, copy] : phase.grants.shown_copies) {
    const Verdict verdict = phase.access.verdict(file);
    if (verdict.deny != nullptr || verdict.reads_host()) continue;
    texts[file] = phase.replaced_files[file] = copy.text;
    phase.left_out_keys[file] = copy.left_out;
  }
  for (const auto& [file, name] : phase.grants.cache_seeds) {
    if (phase.grants.store.cache || !phase.access.verdict(file).write()) continue;
    phase.own_files[file] = {.text = read_file(file).best_effort(), .mode = 0600};
  }
}

}  // namespace

void add_copies(ProcessPhase& phase) {
  PathMap<std::string> texts;
  PathSet not_shown;
  add_files_of_home(phase, texts);
  for (const auto& [file, wanted] : wanted_copies(phase)) {
    if (!may_show_copy(phase, file)) continue;
    if (is_tracked(phase, file)) {
      phase.caution(
          "the settings in " + quote(file) +
              " do not apply inside: git tracks the file, and would record a copy as a change",
          "untrack it; or, if the command may read all of it, add --deny " +
              shell_word("!" + escape_pattern(file)));
      continue;
    }
    try {
      SettingsCopy copy = make_copy(phase, file, wanted);
      if (!show_copy(phase, file, wanted, copy.text)) not_shown.insert(file);
      texts[file] = std::move(copy.text);
      phase.left_out_keys[file] = std::move(copy.left_out);
    } catch (const Error& error) {
      phase.diagnostics.warnings.emplace_back(
          "the settings in " + quote(file) + " do not apply inside: " + error.message,
          "mend that; until then the file stays unreadable, and its tool may use the public "
          "registry");
    }
  }
  for (const auto& [folder, entry] : phase.fallback_folders) {
    for (const RealPath& file : fill_fallback(phase, *entry, folder, texts)) not_shown.erase(file);
  }
  for (const RealPath& file : not_shown) {
    phase.left_out_keys.erase(file);
    phase.diagnostics.warnings.emplace_back(
        "the settings in " + quote(file) +
            " do not apply inside: " + phase.capabilities.no_replaced_files,
        "if the command may read all of it, add --deny " + shell_word("!" + escape_pattern(file)));
  }
}

}  // namespace sbx

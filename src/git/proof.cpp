#include "git/proof.h"

#include <sys/stat.h>

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "git/index.h"
#include "git/refs.h"
#include "git/settings.h"

namespace sbx {
namespace {

constexpr int kMostAncestors = 200;

/// The id in the first header line of a commit that starts with `field`, or "".
std::string id_in_commit(GitHash hash, std::string_view commit, std::string_view field) {
  for (const std::string& line : split(commit.substr(0, commit.find("\nauthor ")), "\n")) {
    if (line.starts_with(field)) return id_from_hex(hash, line.substr(field.size()));
  }
  return "";
}

/// One "MODE NAME\0ID" of a tree.
struct TreeLine {
  std::string_view mode;
  std::string_view name;
  std::string_view id;

  [[nodiscard]] TreeEntry to_entry() const {
    TreeEntry entry{.name = std::string(name), .id = std::string(id)};
    std::from_chars(mode.data(), mode.data() + mode.size(), entry.mode, 8);
    return entry;
  }
};

std::optional<TreeLine> take_line(std::string_view& tree, GitHash hash) {
  const size_t space = tree.find(' ');
  const size_t end = tree.find('\0', space);
  if (end == std::string_view::npos || tree.size() - end <= id_size(hash)) return std::nullopt;
  const TreeLine line{.mode = tree.substr(0, space),
                      .name = tree.substr(space + 1, end - space - 1),
                      .id = tree.substr(end + 1, id_size(hash))};
  tree.remove_prefix(end + 1 + id_size(hash));
  return line;
}

/// Only the first entry of a name counts. Otherwise a forged tree could hold many guesses at a
/// secret's bytes.
std::optional<TreeEntry> find_in(std::string_view tree, GitHash hash, std::string_view name) {
  while (const std::optional<TreeLine> line = take_line(tree, hash)) {
    if (line->name == name) return line->to_entry();
  }
  return std::nullopt;
}

// Each list has a space on both sides of each word.

/// Languages whose files seldom hold keys, unlike a settings.py, a config.js or a secrets.h.
constexpr std::string_view kCompiledExtensions = " go rs java kt scala c cc cpp cxx cs zig hs ";
constexpr std::string_view kOtherExtensions =
    " tmpl tpl j2 html"
    " h hh hpp py pyi rb js jsx mjs cjs ts tsx mts vue svelte php pm swift m mm dart ex exs erl "
    "clj ml lua proto ";
/// What stands beside code, and is needed to build it.
constexpr std::string_view kCompanionNames =
    " README.md BUILD BUILD.bazel CMakeLists.txt meson.build Makefile go.mod go.sum Cargo.toml "
    "package.json tsconfig.json py.typed .gitignore ";

bool is_listed(std::string_view list, std::string_view word) {
  return word.find(' ') == std::string_view::npos &&
         list.find(" " + std::string(word) + " ") != std::string_view::npos;
}

std::string_view extension_of(std::string_view name) {
  const size_t dot = name.rfind('.');
  return dot == std::string_view::npos ? "" : name.substr(dot + 1);
}

}  // namespace

GitHistory::GitHistory(GitReader& reader, const GitRepository& repository, const MayRead& may_read)
    : hash_(hash_of(reader, repository.common)),
      objects_(reader, reader.resolve(repository.common.child("objects")).path, hash_, may_read),
      head_(resolve_git_ref(reader, repository, "HEAD", may_read)) {}

std::string GitHistory::commit_known_at(std::int64_t time) {
  std::string id = head_;
  for (int step = 0; step < kMostAncestors; ++step) {
    const GitObject* commit = objects_.find(id, "commit");
    if (commit == nullptr) break;
    if (commit->known_since <= time) return id;
    id = id_in_commit(hash_, commit->content, "parent ");
  }
  return "";
}

std::string_view GitHistory::tree_at(const std::string& commit, const std::string& folder) {
  const GitObject* object = objects_.find(commit, "commit");
  if (object == nullptr) return {};
  object = objects_.find(id_in_commit(hash_, object->content, "tree "), "tree");
  for (const std::string& name : split(folder, "/")) {
    if (object == nullptr) return {};
    const std::optional<TreeEntry> entry = find_in(object->content, hash_, name);
    if (!entry || !S_ISDIR(entry->mode)) return {};
    object = objects_.find(entry->id, "tree");
  }
  if (object == nullptr) return {};
  return object->content;
}

std::optional<TreeEntry> GitHistory::entry(const std::string& commit, const std::string& path) {
  const size_t name = path.rfind('/') + 1;
  return find_in(tree_at(commit, path.substr(0, name)), hash_, path.substr(name));
}

std::vector<TreeEntry> GitHistory::entries(const std::string& commit, const std::string& folder) {
  std::vector<TreeEntry> found;
  std::string_view tree = tree_at(commit, folder);
  while (const std::optional<TreeLine> line = take_line(tree, hash_)) {
    found.push_back(line->to_entry());
  }
  return found;
}

std::string GitHistory::text(const std::string& commit, const std::string& path) {
  const std::optional<TreeEntry> file = entry(commit, path);
  const GitObject* blob = file ? objects_.find(file->id, "blob") : nullptr;
  return blob == nullptr ? "" : blob->content;
}

bool GitHistory::stores(const std::string& id, std::string_view bytes) {
  if (git_object_id(hash_, "blob", bytes) != id) return false;
  // An id may be known where the bytes are not, as from a log or a partial clone.
  const GitObject* blob = objects_.find(id, "blob");
  return blob != nullptr && blob->content == bytes;
}

bool is_code_name(std::string_view name) {
  return is_listed(kCompiledExtensions, extension_of(name)) ||
         is_listed(kOtherExtensions, extension_of(name));
}

CommitProof::CommitProof(GitReader& reader, const GitRepository& repository,
                         const MayRead& may_read)
    : reader_(reader),
      repository_(repository),
      may_read_(may_read),
      history_(reader, repository, may_read) {}

std::string CommitProof::relative(const RealPath& path) const {
  return path_below(*repository_.work_tree, path);
}

bool CommitProof::may_have_files_in(const RealPath& folder) {
  return history_.entry(history_.head(), relative(folder)).has_value();
}

bool CommitProof::is_committed(const RealPath& file) {
  const std::optional<TreeEntry> entry = history_.entry(history_.head(), relative(file));
  if (!entry || !S_ISREG(entry->mode)) return false;
  std::optional<BinaryFile> opened = BinaryFile::open(file);
  if (!opened || opened->size() > kLargestGitObject) return false;
  const std::string_view bytes = opened->at(0, opened->size());
  return bytes.size() == opened->size() && history_.stores(entry->id, bytes);
}

bool CommitProof::is_public_source(const RealPath& file) {
  const std::string name = name_of(file);
  if (!is_code_name(name) && !is_listed(kCompanionNames, name)) return false;
  if (is_committed(file)) return true;
  const std::optional<BinaryFile> opened = BinaryFile::open(file);
  if (!opened || has_private_edits(file)) return false;
  const std::string commit = history_.commit_known_at(opened->changed_at());
  const std::string path = relative(file);
  const std::optional<TreeEntry> earlier = history_.entry(commit, path);
  return earlier ? S_ISREG(earlier->mode) : is_new_beside_its_kind(commit, path);
}

/// A user tells git to pass over a file in order to keep a real key in it.
bool CommitProof::has_private_edits(const RealPath& file) {
  const GitIndex index =
      read_git_index(repository_.own, hash_of(reader_, repository_.common), {relative(file)});
  // The shared part of a split index may not have the mark yet, so such an entry proves nothing.
  return std::ranges::any_of(
      index.entries, [](const IndexEntry& entry) { return entry.is_assumed || entry.is_shared; });
}

bool CommitProof::is_new_beside_its_kind(const std::string& commit, const std::string& path) {
  const size_t name = path.rfind('/') + 1;
  const std::string_view extension = extension_of(std::string_view(path).substr(name));
  const auto is_same_kind = [&](const TreeEntry& other) {
    return extension_of(other.name) == extension;
  };
  if (!is_listed(kCompiledExtensions, extension)) return false;
  if (std::ranges::none_of(history_.entries(commit, path.substr(0, name)), is_same_kind)) {
    return false;
  }
  // The command can change today's rules, but not those of that commit.
  GitIgnore then("", [&](const std::string& rules) { return history_.text(commit, rules); });
  return !then.ignores(path, FileKind::kFile) &&
         !ignore_rules_of(reader_, repository_, may_read_).ignores(path, FileKind::kFile);
}

}  // namespace sbx

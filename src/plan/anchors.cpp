#include "plan/anchors.h"

#include <algorithm>
#include <climits>

#include "base/text.h"
#include "git/layout.h"
#include "plan/store.h"
#include "policy/path_syntax.h"

namespace sbx {
namespace {

/// CI jobs put a key itself into a variable such as KUBECONFIG. No message may quote that as a
/// path.
bool is_content(const std::string& value) {
  const auto is_too_long = [](const std::string& name) { return name.size() > NAME_MAX; };
  const bool looks_like_text = value.starts_with("{\"") || value.find('\n') != std::string::npos ||
                               std::ranges::any_of(split(value, "/:"), is_too_long);
  return looks_like_text && !examine(value).is_found();
}

/// "" outside a work tree.
std::string git_directory(const Anchors& anchors) {
  if (anchors.work_trees.empty()) return "";
  Resolver disk(Resolver::OnLockedFolder::kRecord);
  GitReader reader(disk, anchors.environment, "");
  const std::optional<GitRepository> repository = repository_at(reader, anchors.repo());
  return repository ? repository->common.str() : "";
}

std::string variable(const Anchors& anchors, const Origin& origin, const std::string& name) {
  if (name == "~") return home_folder(anchors.environment);
  if (name == "project") return project_of(anchors, origin);
  if (name == "policy_dir") return origin.folder;
  if (name == "repo") return anchors.repo();
  if (name == "git_dir") return git_directory(anchors);
  if (name == "repo_id") return stored_name(anchors.repo());
  std::string value = value_of(anchors.environment, name);
  // sbx ignores a relative one for its store, so a rule that means the store must ignore it too.
  if (name == "XDG_STATE_HOME" && !value.starts_with('/')) return "";
  return is_content(value) ? "" : value;
}

std::string with_braces_as_text(const std::string& pattern) {
  std::string text;
  for (size_t i = 0; i < pattern.size(); ++i) {
    const char letter = pattern[i];
    if (letter == '{' || letter == '}') text += '\\';
    text += letter;
    if (letter == '\\') text += pattern[++i];
  }
  return text;
}

}  // namespace

Anchors find_anchors(const std::string& current_folder, const std::string& project,
                     Environment environment) {
  Resolver disk;
  const Resolved found = disk.resolve(join_path(current_folder, project));
  if (found.kind != FileKind::kFolder) {
    throw Error("the project " + quote(found.path) + " is not a folder",
                "give --project a folder that exists");
  }
  Anchors anchors{.current_folder = RealPath::vouched(current_folder),
                  .project = found.path,
                  .environment = std::move(environment)};
  if (const std::string home = home_folder(anchors.environment); !home.empty()) {
    anchors.home = disk.resolve(home).path;
  }
  for (RealPath folder = anchors.project; !folder.is_root() && !anchors.contains_home(folder);
       folder = folder.parent()) {
    const bool is_work_tree = disk.status(folder.child(".git")).kind != FileKind::kMissing;
    if (is_work_tree) anchors.work_trees.push_back(folder);
  }
  return anchors;
}

RealPath project_of(const Anchors& anchors, const Origin& origin) {
  return origin.project.empty() ? anchors.project : RealPath::vouched(origin.project);
}

Expanded expand(const Anchors& anchors, const Policy& policy, const PathEntry& entry, Effect effect,
                const std::optional<RealPath>& folder) {
  const Origin& origin = policy.origins.at(static_cast<size_t>(entry.origin));
  const Expansion expansion = expand_variables(entry.text, [&](const std::string& name) {
    // A command can write the .git file that names it.
    if (name == "git_dir" && (effect == Effect::kGives || entry.exception)) {
      throw Error("${git_dir} stands only in a restriction, since a command could move it",
                  "write the folder's path");
    }
    return variable(anchors, origin, name);
  });
  if (expansion.unset == "~") throw Error("there is no home folder for ~ to name", "set HOME");
  if (!expansion.unset.empty()) {
    if (entry.optional) return {};
    throw Error("the variable " + expansion.unset + " is unset or empty",
                "set it, write ${" + expansion.unset + ":-fallback}, or add optional = true");
  }
  const bool is_flag = origin.kind == Origin::Kind::kFlags;
  const RealPath anchor =
      folder.value_or(is_flag ? anchors.current_folder : project_of(anchors, origin));
  const bool covers_own_text = effect == Effect::kTakes;

  std::vector<std::string> alternatives = expand_braces(expansion.pattern);
  const bool has_braces = alternatives.size() > 1;
  if (has_braces && covers_own_text) {
    // A file may really be named "{a,b}". Patterns have lost their braces, so it needs its own.
    alternatives.push_back(with_braces_as_text(expansion.pattern));
  }
  const OwnSpelling own_spelling =
      covers_own_text ? OwnSpelling::kCovered : OwnSpelling::kNotCovered;
  Expanded expanded{.as_text = join_path(anchor, unescape_pattern(expansion.pattern))};
  expanded.patterns.reserve(alternatives.size());
  for (const std::string& alternative : alternatives) {
    expanded.patterns.push_back(parse_pattern(alternative, anchor, own_spelling));
  }
  expanded.plain = !has_braces && expanded.patterns[0].tail.empty();
  return expanded;
}

Expanded expand_any_depth(const Anchors& anchors, const Policy& policy, PathEntry entry) {
  if (!entry.text.starts_with("**/")) entry.text.insert(0, "**/");
  const RealPath own = project_of(anchors, policy.origins.at(static_cast<size_t>(entry.origin)));
  const bool starts_at_top = anchors.added_folder || is_within(own, anchors.top());
  return expand(anchors, policy, entry, Effect::kTakes, starts_at_top ? anchors.top() : own);
}

std::string expand_one(const Anchors& anchors, const Policy& policy, const PathEntry& entry) {
  const Expanded expanded = expand(anchors, policy, entry, Effect::kGives);
  if (!expanded.plain) {
    throw Error(entry.rule.key + " takes one path", "put a \\ before each wildcard");
  }
  return expanded.patterns[0].base;
}

bool uses_repo(const PathEntry& entry) {
  if (entry.text.find("repo") == std::string::npos) return false;
  bool is_used = false;
  expand_variables(entry.text, [&](const std::string& name) {
    is_used = is_used || name == "repo";
    return name;
  });
  return is_used;
}

}  // namespace sbx

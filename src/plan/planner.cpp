#include "plan/planner.h"

#include <unistd.h>

#include "base/text.h"
#include "policy/path_syntax.h"

namespace sbx {

Expanded Planner::expand(const PathEntry& entry, bool covers_spelling,
                         const std::string& folder) const {
  const Origin& origin = origin_of(entry);
  const Expansion expansion = expand_variables(entry.text, [&](const std::string& name) {
    if (name == "~") return home_folder(request.environment);
    if (name == "project") return plan.project;
    if (name == "policy_dir") return origin.folder;
    if (name == "repo") return plan.work_trees.empty() ? plan.project : plan.work_trees.front();
    return value_of(request.environment, name);
  });
  if (expansion.unset == "~") throw Error("there is no home folder for ~ to name", "set HOME");
  if (!expansion.unset.empty()) {
    if (entry.optional) return {};
    throw Error("the variable " + expansion.unset + " is unset or empty",
                "set it, write ${" + expansion.unset + ":-fallback}, or add optional = true");
  }
  const bool is_flag = origin.kind == Origin::Kind::kFlags;
  const std::string& anchor =
      !folder.empty() ? folder : (is_flag ? request.current_folder : plan.project);
  Expanded expanded{.spelling = join_path(anchor, unescape_pattern(expansion.pattern))};
  std::vector<std::string> alternatives = expand_braces(expansion.pattern);
  const bool has_braces = alternatives.size() > 1;
  if (has_braces && covers_spelling && origin.kind != Origin::Kind::kBuiltin) {
    // Each wildcard name covers its own spelling, but braces are gone before names are seen.
    std::string braces_as_text;
    for (size_t i = 0; i < expansion.pattern.size(); ++i) {
      const char letter = expansion.pattern[i];
      if (letter == '{' || letter == '}') braces_as_text += '\\';
      braces_as_text += letter;
      if (letter == '\\') braces_as_text += expansion.pattern[++i];
    }
    alternatives.push_back(braces_as_text);
  }
  for (const std::string& alternative : alternatives) {
    expanded.patterns.push_back(parse_pattern(alternative, anchor, covers_spelling));
  }
  expanded.plain = !has_braces && expanded.patterns[0].tail.empty();
  return expanded;
}

std::string Planner::expand_one(const PathEntry& entry) const {
  const Expanded expanded = expand(entry, false);
  if (!expanded.plain) {
    throw Error(entry.rule.key + " takes one path", "put a \\ before each wildcard");
  }
  return expanded.patterns[0].base;
}

bool Planner::is_plantable(const Link& link) const {
  return is_within(link.path, plan.project) ||
         plan.access.verdict(parent_of(link.path)).grant->access == Access::kWrite;
}

bool Planner::could_create_in(const std::string& folder) {
  const Resolver::Status& status = disk.status(folder);
  // ENOENT: it is yet to be made, or was another run's placeholder.
  return status.kind == FileKind::kFolder &&
         (access(folder.c_str(), W_OK) == 0 || errno == ENOENT ||
          (errno == EACCES && status.owner == getuid()));
}

void Planner::grant(const Resolved& target, Access access, std::optional<Rule> rule) {
  plan.access.grant({target.path, access, std::move(rule)});
  if (target.kind != FileKind::kMissing) plan.places[target.path] = {target.kind, true};
  for (const Link& link : target.links) {
    if (access != Access::kHidden) plan.links[link.path] = link.target;
    if (access != Access::kWrite) links_to_pin.push_back(link);
  }
}

void Planner::reveal(const Resolved& target, const std::optional<Rule>& rule, bool despite_hide) {
  if (target.kind == FileKind::kMissing || target.kind == FileKind::kLink) return;
  const Verdict verdict = plan.access.verdict(target.path);
  if (!despite_hide) {
    // A private folder lies between a path and `hide = ["/"]`, so look past the baseline.
    std::string path = target.path;
    const Grant* written = verdict.grant;
    for (; !written->rule && path != "/"; path = parent_of(path)) {
      written = plan.access.verdict(parent_of(path)).grant;
    }
    if (written->access == Access::kHidden) return;
    if (verdict.grant->rule && !verdict.reads_host()) return;
  }
  for (const Link& link : target.links) plan.links[link.path] = link.target;
  if (!verdict.reads_host()) grant(target, Access::kRead, rule);
}

void Planner::reveal_project() {
  for (auto tree = plan.work_trees.rbegin(); tree != plan.work_trees.rend(); ++tree) {
    if (plan.access.grant_on(*tree) == nullptr) reveal(disk.resolve(*tree), std::nullopt, false);
  }
  if (!is_kernel_interface(plan.project)) reveal(disk.resolve(plan.project), std::nullopt, false);
}

void Planner::note(const Rule& rule, std::string message, std::string fix) {
  if (rule.position.source->name.starts_with("builtin:")) return;
  diagnostics.notes.emplace_back(std::move(message), std::move(fix), rule.position);
}

Rule own_rule(std::string key, std::string entry) {
  static const auto source = std::make_shared<const Source>(Source{kOwnSource});
  return {{source}, std::move(key), std::move(entry)};
}

bool is_kernel_interface(const std::string& path) {
  return is_within(path, "/proc") || (is_within(path, "/dev") && !is_within(path, "/dev/shm"));
}

}  // namespace sbx

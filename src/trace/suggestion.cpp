#include "trace/suggestion.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "policy/catalog.h"
#include "report/advice.h"
#include "report/output.h"

namespace sbx {
namespace {

/// Such as "x.tmp.1234", "go-build2871", or what mkstemp makes of "tool.XXXXXX".
bool looks_temporary(const std::string& name) {
  const auto is_digit = [](unsigned char letter) { return std::isdigit(letter) != 0; };
  const auto is_capital = [](unsigned char letter) { return std::isupper(letter) != 0; };
  const std::vector<std::string> parts = split(name, ".-_");
  for (const std::string& part : parts) {
    const bool says_so = parts.size() > 1 && (part == "tmp" || part == "temp");
    const bool is_numbered = std::ranges::count_if(part, is_digit) >= 4;
    const bool is_random = part.size() >= 6 && std::ranges::count_if(part, is_capital) >= 2 &&
                           !std::ranges::all_of(part, is_capital);
    if (says_so || is_numbered || is_random) return true;
  }
  return false;
}

/// A command stops at its first refused write, so the rest of its writes are not seen. Where the
/// path lies in a tool's own folder, all of that folder is the better guess.
std::optional<RealPath> tool_folder(const Plan& plan, const RealPath& path) {
  const std::optional<RealPath>& home = plan.anchors.home;
  if (!home || home->is_root() || !is_within(path, *home) ||
      is_within(path, plan.anchors.project)) {
    return std::nullopt;
  }
  const std::vector<std::string> names = split(path.str().substr(home->str().size()), "/");
  if (names.empty() || !names[0].starts_with('.')) return std::nullopt;
  size_t depth = 1;
  if (names[0] == ".cache" || names[0] == ".config") depth = 2;
  if (names[0] == ".local") depth = 3;
  if (names.size() <= depth) return std::nullopt;
  RealPath folder = *home;
  for (size_t i = 0; i < depth; ++i) folder = folder.child(names[i]);
  // An exception has opened one file of it, and the rest is meant to stay closed.
  if (plan.access.verdict(folder).deny != nullptr) return std::nullopt;
  return folder;
}

RealPath path_to_write(const Plan& plan, const Refusal& refusal) {
  const RealPath path = RealPath::vouched(refusal.target);
  if (const std::optional<RealPath> folder = tool_folder(plan, path)) return *folder;
  return refusal.kind == Refusal::Kind::kChangeName ? path.parent() : path;
}

bool lies_in_any(const PathSet& folders, RealPath path) {
  for (; !path.is_root(); path = path.parent()) {
    if (folders.contains(path)) return true;
  }
  return false;
}

/// Many files of one folder are shorter as that folder, unless that would cancel a rule on it.
void merge_siblings(const Plan& plan, PathSet& paths) {
  constexpr size_t kManySiblings = 4;
  PathMap<size_t> counts;
  for (const RealPath& path : paths) ++counts[path.parent()];
  for (const auto& [folder, count] : counts) {
    const bool has_rule = plan.access.grant_on(folder) != nullptr;
    if (count >= kManySiblings && !has_rule && !is_too_wide(plan, folder)) paths.insert(folder);
  }
}

std::string filesystem_lines(const Plan& plan, const std::vector<Refusal>& refusals) {
  PathSet reads;
  PathSet writes;
  for (const Refusal& refusal : refusals) {
    const std::optional<RealPath> path = path_to_grant(plan, refusal);
    if (!path) continue;
    // A grant applies to a link's target, so a read grant would make a writable target read-only.
    const RealPath target = Resolver(Resolver::OnLockedFolder::kRecord).resolve(*path).path;
    const bool leads_to_writable = plan.access.verdict(target).writes_host();
    PathSet& paths = refusal.reads() && !leads_to_writable ? reads : writes;
    paths.insert(*path);
  }
  merge_siblings(plan, reads);
  std::vector<std::string> read_entries;
  std::vector<std::string> write_entries;
  for (const RealPath& path : reads) {
    if (lies_in_any(reads, path.parent()) || lies_in_any(writes, path)) continue;
    read_entries.push_back(path_entry(plan, path));
  }
  for (const RealPath& path : writes) {
    if (lies_in_any(writes, path.parent())) continue;
    const std::string entry = path_entry(plan, path);
    write_entries.push_back(examine(path).is_absent() ? "{ path = " + entry + ", create = true }"
                                                      : entry);
  }
  return key_line("read", read_entries) + key_line("write", write_entries);
}

std::string network_lines(const Plan& plan, const std::vector<Refusal>& refusals) {
  std::set<std::string> hosts;
  std::vector<std::string> ports;
  std::vector<std::string> sockets;
  for (const Refusal& refusal : refusals) {
    if (!refusal.allow_entry.empty()) hosts.insert(string_literal(refusal.allow_entry));
    if (refusal.kind == Refusal::Kind::kPort) ports.push_back(refusal.target);
    if (refusal.kind != Refusal::Kind::kSocket) continue;
    const RealPath socket = RealPath::vouched(refusal.target);
    const Restriction* deny = plan.access.verdict(socket).deny;
    const bool is_denied = deny != nullptr && deny->rule.kind != Rule::Kind::kHostSocket;
    if (!is_denied && !is_too_wide(plan, socket)) sockets.push_back(path_entry(plan, socket));
  }
  return key_line("allow", {hosts.begin(), hosts.end()}) + key_line("connect", ports) +
         key_line("sockets", sockets);
}

}  // namespace

RealPath without_temp_names(const RealPath& path) {
  RealPath lasting = path;
  // A name that exists on the host is not temporary, however it looks.
  for (RealPath step = path; !step.is_root() && examine(step).is_absent(); step = step.parent()) {
    if (looks_temporary(name_of(step))) lasting = step.parent();
  }
  return lasting;
}

bool fails_outside_too(const Refusal& refusal) {
  if (!refusal.writes() || getuid() == 0) return false;
  const RealPath path = RealPath::vouched(refusal.target);
  const FileStatus changed = examine(refusal.changes_folder() ? path.parent() : path).best_effort();
  const bool is_anothers = changed.kind != FileKind::kMissing && changed.owner != getuid();
  return is_anothers && (changed.mode & (S_IWGRP | S_IWOTH)) == 0;
}

std::optional<RealPath> path_to_grant(const Plan& plan, const Refusal& refusal) {
  if (!refusal.is_about_file() || restriction_behind(plan, refusal) != nullptr) return std::nullopt;
  const Verdict verdict = verdict_behind(plan, refusal);
  const bool is_in_store = verdict.rule() != nullptr && verdict.rule()->kind == Rule::Kind::kStore;
  if (is_in_store || (refusal.writes() && verdict.write())) return std::nullopt;
  if (fails_outside_too(refusal)) return std::nullopt;
  RealPath path = refusal.reads() ? RealPath::vouched(refusal.target)
                                  : without_temp_names(path_to_write(plan, refusal));
  if (is_too_wide(plan, path)) return std::nullopt;
  return path;
}

std::string suggest_policy(const Plan& plan, const std::vector<Refusal>& refusals) {
  std::vector<std::string> tables;
  if (const std::string files = filesystem_lines(plan, refusals); !files.empty()) {
    tables.push_back("[filesystem]\n" + files);
  }
  if (const std::string network = network_lines(plan, refusals); !network.empty()) {
    tables.push_back("[network]\n" + network);
  }
  return join(tables, "\n");
}

std::vector<std::string> policies_to_extend(const Policy& policy) {
  std::vector<std::string> names;
  std::set<int> covered;
  // A policy comes after those that it extends, and naming it is enough for them.
  for (int index = static_cast<int>(policy.origins.size()) - 1; index >= 0; --index) {
    const Origin& origin = policy.origins[static_cast<size_t>(index)];
    const bool is_file = origin.kind == Origin::Kind::kFile;
    const bool is_builtin = origin.kind == Origin::Kind::kBuiltin;
    if (covered.contains(index) || (!is_file && !is_builtin) || !origin.project.empty()) continue;
    covered.insert(origin.scope.begin(), origin.scope.end());
    std::string name = is_file ? origin.real_path : origin.builtin;
    if (is_builtin && find_builtin(name)->yields()) name.insert(0, kBuiltinPrefix);
    names.insert(names.begin(), std::move(name));
  }
  return names;
}

}  // namespace sbx

#include "git/harmless.h"

#include <algorithm>
#include <set>

#include "base/text.h"

namespace sbx {
namespace {

// Each list has a space on both sides of each key.

constexpr std::string_view kSparseKeys =
    " core.sparsecheckout core.sparsecheckoutcone index.sparse ";

constexpr std::string_view kInertKeys =
    " core.repositoryformatversion core.filemode core.bare core.logallrefupdates core.ignorecase "
    "core.precomposeunicode core.symlinks core.autocrlf core.eol core.safecrlf core.quotepath "
    "extensions.objectformat extensions.compatobjectformat extensions.refstorage "
    "extensions.worktreeconfig extensions.relativeworktrees extensions.partialclone "
    "extensions.submodulepathconfig lfs.repositoryformatversion lfs.*.access lfs.*.locksverify "
    "remote.*.fetch remote.*.push remote.*.mirror remote.*.tagopt remote.*.prune remote.*.promisor "
    "remote.*.partialclonefilter remote.*.gh-resolved branch.*.merge branch.*.rebase "
    "branch.*.description branch.*.vscode-merge-base branch.*.gh-merge-base submodule.active "
    "submodule.*.active submodule.*.branch user.name user.email init.defaultbranch pull.rebase "
    "pull.ff push.default push.autosetupremote fetch.prune gc.auto maintenance.auto color.ui ";

/// Inert unless the value names a helper, as in "ext::sh -c …".
constexpr std::string_view kUrlKeys =
    " remote.*.url remote.*.pushurl submodule.*.url branch.*.remote branch.*.pushremote ";

bool has_key(std::string_view list, const std::string& key) {
  return key.find(' ') == std::string::npos && list.find(" " + key + " ") != std::string::npos;
}

constexpr std::string_view kHeads = "refs/heads/";

using Values = std::vector<std::string>;

Values values_at(const GitValues& values, const std::string& key) {
  const auto found = values.find(key);
  return found == values.end() ? Values() : found->second;
}

/// The settings of one branch, by their last names.
GitValues branch_in(const GitValues& values, const std::string& branch) {
  const std::string start = "branch." + branch + ".";
  GitValues found;
  for (auto at = values.lower_bound(start); at != values.end() && at->first.starts_with(start);
       ++at) {
    const std::string name = at->first.substr(start.size());
    if (name.find('.') == std::string::npos) found[name] = at->second;
  }
  return found;
}

bool has_tracking(const GitValues& values, const std::string& branch) {
  const GitValues settings = branch_in(values, branch);
  return settings.contains("remote") || settings.contains("merge");
}

/// A submodule's URL that starts with "./" or "../" goes on from the superproject's.
std::string resolved_url(std::string base, std::string_view url) {
  while (base.ends_with('/')) base.pop_back();
  char separator = '/';
  while (url.starts_with("./") || url.starts_with("../")) {
    if (url.starts_with("../")) {
      const size_t last = base.find_last_of("/:");
      if (last == std::string::npos) return "";
      separator = base[last];
      base.resize(last);
    }
    url.remove_prefix(url.find('/') + 1);
  }
  if (url.ends_with('/')) url.remove_suffix(1);
  return base + separator + std::string(url);
}

class ChangeJudge {
 public:
  ChangeJudge(const ConfigVersions& file, const GitAtLaunch& launch, const BranchFacts& branches)
      : file_(file), launch_(launch), branches_(branches) {
    for (const auto& [key, values] : changes_from(file.given, file.copy)) {
      if (!key.starts_with("branch.")) continue;
      const std::string branch = GitSetting{.key = key}.subsection();
      if (file.given.contains(key)) replaced_.insert(branch_in(file.given, branch));
    }
  }

  [[nodiscard]] bool is_harmless(const std::string& key, const Values& values) const {
    const GitSetting setting{.key = key, .value = values.empty() ? "" : values[0]};
    const bool is_as_given = values_at(file_.host, key) == values_at(file_.given, key);
    if (!is_as_given || values.size() > 1 || printable(key) != key) return false;
    if (has_key(kSparseKeys, key)) {
      return values.empty() || setting.value == "true" || setting.value == "false";
    }
    // `git sparse-checkout` sets these two, and keeps its own in config.worktree.
    if (key == "extensions.worktreeconfig") return setting.value == "true";
    if (key == "core.repositoryformatversion") return setting.value == "1";
    const std::string name = setting.subsection();
    if (name.empty()) return false;
    if (key.starts_with("branch.")) {
      if (values.empty()) return branch_in(file_.copy, name).empty() && !branches_.exists(name);
      return is_renamed(name) || is_new_tracking(setting);
    }
    return key.starts_with("submodule.") && !values.empty() && is_new_submodule(setting);
  }

 private:
  [[nodiscard]] bool had_no_tracking(const std::string& branch) const {
    return !has_tracking(launch_.settings, branch) && !has_tracking(file_.host, branch);
  }

  /// Whether it has just the settings that another branch has lost.
  [[nodiscard]] bool is_renamed(const std::string& branch) const {
    return had_no_tracking(branch) && branch_in(file_.host, branch).empty() &&
           replaced_.contains(branch_in(file_.copy, branch));
  }

  [[nodiscard]] bool is_new_tracking(const GitSetting& setting) const {
    const std::string branch = setting.subsection();
    const GitValues now = branch_in(file_.copy, branch);
    const Values remote = values_at(now, "remote");
    // With branch.autoSetupRebase, git sets the third along with the others.
    const bool is_part = setting.name() == "remote" || setting.name() == "merge" ||
                         (setting.name() == "rebase" && setting.value == "true");
    const Values merge = values_at(now, "merge");
    if (!is_part || !had_no_tracking(branch) || remote.size() != 1 || merge.size() != 1 ||
        !launch_.settings.contains("remote." + remote[0] + ".url") ||
        !merge[0].starts_with(kHeads)) {
      return false;
    }
    const std::string upstream = merge[0].substr(kHeads.size());
    return upstream == branch || branches_.was_named(branch, upstream);
  }

  [[nodiscard]] bool is_new_submodule(const GitSetting& setting) const {
    const std::string url = "submodule." + setting.subsection() + ".url";
    const Values now = values_at(file_.copy, url);
    const Values listed = values_at(launch_.submodules, url);
    if (launch_.settings.contains(url) || now.size() != 1 || listed.empty()) return false;
    if (!is_inert({.key = url, .value = now[0]}) || !is_meant_by(listed.back(), now[0]))
      return false;
    if (setting.name() == "active") return setting.value == "true";
    return setting.key == url || (is_inert(setting) && values_at(launch_.submodules, setting.key) ==
                                                           Values{setting.value});
  }

  [[nodiscard]] bool is_meant_by(const std::string& listed, const std::string& url) const {
    if (!listed.starts_with("./") && !listed.starts_with("../")) return url == listed;
    return url == resolved_url(launch_.work_tree, listed) ||
           std::ranges::any_of(launch_.settings, [&](const auto& entry) {
             return GitSetting{.key = entry.first}.generic_key() == "remote.*.url" &&
                    url == resolved_url(entry.second.back(), listed);
           });
  }

  const ConfigVersions& file_;
  const GitAtLaunch& launch_;
  const BranchFacts& branches_;
  std::set<GitValues> replaced_;  ///< What each branch had whose settings have been taken away.
};

}  // namespace

bool is_inert(const GitSetting& setting) {
  // To git, a key ends at a NUL, so `[remote "a.uploadpack\0"] url` is no URL.
  if (setting.key.find('\0') != std::string::npos) return false;
  const std::string key = setting.generic_key();
  if (key == "submodule.*.update") return !setting.value.starts_with('!');
  if (has_key(kUrlKeys, key)) {
    const size_t colon = setting.value.find(':');
    return colon == std::string::npos || setting.value.compare(colon, 2, "::") != 0;
  }
  return has_key(kInertKeys, key) || has_key(kSparseKeys, key) || key.starts_with("advice.");
}

SortedChanges sort_changes(const ConfigVersions& file, const GitAtLaunch& launch,
                           const BranchFacts& branches) {
  const ChangeJudge judge(file, launch, branches);
  SortedChanges sorted;
  for (const auto& [key, values] : changes_from(file.given, file.copy)) {
    if (values == values_at(file.host, key)) continue;
    (judge.is_harmless(key, values) ? sorted.harmless : sorted.others)[key] = values;
  }
  return sorted;
}

std::vector<std::string> doubtful_gains(const GitValues& before, const GitValues& after) {
  std::vector<std::string> keys;
  for (const auto& [key, values] : changes_from(before, after)) {
    const GitSetting named{.key = key};
    const std::string name = named.subsection();
    const bool moves_remote =
        has_key(" remote.*.url remote.*.pushurl remote.*.push remote.*.mirror ",
                named.generic_key()) &&
        before.contains("remote." + name + ".url");
    const bool moves_branch =
        has_key(" branch.*.remote branch.*.pushremote ", named.generic_key()) &&
        has_tracking(before, name);
    const Values old = values_at(before, key);
    const auto is_doubtful = [&](const std::string& value) {
      return std::ranges::count(old, value) == 0 &&
             (moves_remote || moves_branch || !is_inert({.key = named.key, .value = value}));
    };
    if (std::ranges::any_of(values, is_doubtful)) keys.push_back(key);
  }
  return keys;
}

}  // namespace sbx

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "paths/resolver.h"
#include "plan/network.h"
#include "report/lint.h"

namespace sbx {
namespace {

/// One policy that is not an add-on is enough to take the place of `default`, which is easy to
/// miss.
void note_open_secrets(const Policy& policy, const Plan& plan, std::vector<Error>& notes) {
  if (std::ranges::count(policy.origins, "block-secrets", &Origin::builtin) > 0) return;
  // A copy of block-secrets is known by what it denies.
  const auto denies = [&](const RealPath& path) {
    return plan.access.verdict(path).deny != nullptr;
  };
  const std::optional<RealPath>& home = plan.anchors.home;
  if (denies(plan.anchors.project.child(".env")) && home && denies(home->child(".ssh"))) return;
  const auto is_written = [](const PathEntry& entry) { return entry.rule.is_written(); };
  const bool denies_some = std::ranges::any_of(policy.deny, is_written);
  notes.emplace_back(std::string("no secret is blocked") +
                         (denies_some ? ", but for this policy's own entries" : "") +
                         ": neither `default` nor `block-secrets` is loaded",
                     R"(write extends = ["default"] at the top of the policy, or add -p default)");
}

void note_tracked_files_under_scratch(const Plan& plan, std::vector<Error>& notes) {
  for (const GitFinding& finding : find_git_conflicts(plan)) {
    if (finding.kind != GitFinding::Kind::kScratchOverTracked) continue;
    notes.emplace_back("git tracks files in the scratch folder " + quote(finding.path) +
                           ", which starts empty, so `git commit -a` would record them as deleted",
                       "make it an overlay, or untrack them", finding.rule->position);
  }
}

/// Whether the command can use the link's target as the rule on the link forbids.
bool leads_out(const Plan& plan, const RealPath& link) {
  try {
    const Resolved target = Resolver(Resolver::OnLockedFolder::kRecord).resolve(link);
    const Verdict verdict = plan.access.verdict(target.path);
    if (target.kind == FileKind::kMissing) return false;
    if (plan.access.verdict(link).deny == nullptr) return verdict.writes_host();
    // Elsewhere lie the system's programs, to which a virtualenv has links.
    const bool is_personal = is_within(target.path, plan.anchors.top()) ||
                             (plan.anchors.home && is_within(target.path, *plan.anchors.home));
    return is_personal && verdict.reads_host();
  } catch (const Error&) {
    return false;  // A note is never a failure.
  }
}

std::optional<std::string> first_link_out_of(const Plan& plan, const RealPath& folder) {
  namespace fs = std::filesystem;
  constexpr int kMostEntries = 1000;
  std::error_code failure;
  fs::recursive_directory_iterator entry(folder.str(),
                                         fs::directory_options::skip_permission_denied, failure);
  for (int seen = 0; !failure && entry != end(entry) && seen < kMostEntries; ++seen) {
    if (entry->is_symlink(failure) && leads_out(plan, RealPath::vouched(entry->path())))
      return entry->path();
    entry.increment(failure);
  }
  return std::nullopt;
}

/// Tools such as stow fill a folder with links, and the files lie elsewhere.
void note_links_out_of_restricted_folders(const Plan& plan, std::vector<Error>& notes) {
  for (const auto& [path, mount_point] : plan.mount_points) {
    const Verdict verdict = plan.access.verdict(path);
    const bool is_restricted = verdict.deny != nullptr || verdict.deny_write != nullptr;
    if (mount_point.kind != FileKind::kFolder || !is_restricted || verdict.rule()->is_own())
      continue;
    // macOS asks the user before a program may look there.
    if (plan.anchors.home && is_within(path, plan.anchors.home->child("Library"))) continue;
    if (const std::optional<std::string> link = first_link_out_of(plan, path)) {
      notes.emplace_back(
          "the link " + quote(*link) +
              " leads out of a restricted folder, and the rule does not cover its target",
          "restrict each such link by its own path, which covers the target too");
    }
  }
}

/// Open, the service is a way out of the allowlist. Closed, it fails some clients' TLS.
void note_closed_trust_service(const Plan& plan, std::vector<Error>& notes) {
  const std::string service = "com.apple.trustd.agent";
  const bool has_hosts =
      mode_of(plan.network) == NetworkMode::kAllowlist && !plan.network.allow.empty();
  const bool is_open =
      std::ranges::count(plan.options.mach_services, service, &Setting<std::string>::value) > 0;
  if (plan.capabilities.system != System::kMacos || !has_hosts || is_open) return;
  notes.emplace_back("under an allowlist, Go programs and newer pips cannot verify TLS on macOS",
                     "under [macos], add mach_services = [\"" + service +
                         "\"]; the price is that this service fetches URLs for the command, past "
                         "the allowlist");
}

void note_nesting_on_macos(const Plan& plan, std::vector<Error>& notes) {
  if (plan.capabilities.system != System::kMacos || !is_on(plan.options.nested)) return;
  notes.emplace_back("run.nested has no effect on macOS, where sandboxes do not nest",
                     "turn the command's own sandbox off");
}

}  // namespace

void add_notes(const Policy& policy, const Plan& plan, Diagnostics& diagnostics) {
  note_open_secrets(policy, plan, diagnostics.notes);
  note_tracked_files_under_scratch(plan, diagnostics.notes);
  note_links_out_of_restricted_folders(plan, diagnostics.notes);
  note_closed_trust_service(plan, diagnostics.notes);
  note_nesting_on_macos(plan, diagnostics.notes);
}

}  // namespace sbx

#include "report/doctor.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/json.h"
#include "base/loopback.h"
#include "base/subprocess.h"
#include "base/text.h"
#include "paths/resolver.h"
#include "plan/store.h"
#include "run/backend.h"
#include "store/files.h"
#include "store/store.h"

namespace sbx {
namespace {

using Health = Finding::Health;

/// The first of a failed launch's messages that is not a warning, without its position.
std::string first_error(const Outcome& outcome) {
  for (const std::string& line : split(outcome.err, "\n")) {
    if (line.starts_with(' ') || line.find(" warning: ") != std::string::npos) continue;
    constexpr std::string_view kLabel = " error: ";
    const size_t label = line.find(kLabel);
    return label == std::string::npos ? line : line.substr(label + kLabel.size());
  }
  return "it failed without a message";
}

/// Launches sbx's own `--version` under the policy `text`, after the shell command `work`.
Outcome try_launch(const Plan& plan, const std::string& text, const std::string& work = "") {
  std::vector<std::string> words{plan.sbx,  "run", "-p",     "/dev/stdin",
                                 "--chdir", "/",   "--read", escape_pattern(plan.sbx)};
  if (plan.capabilities.system == System::kLinux) {
    words.insert(words.end(), {"--bwrap", plan.capabilities.program.path});
  }
  if (is_on(plan.options.shared_proc)) words.emplace_back("--shared-proc");
  words.emplace_back("--");
  if (!work.empty()) words.insert(words.end(), {"/bin/sh", "-c", work + R"( && "$0" "$1")"});
  words.insert(words.end(), {plan.sbx, "--version"});
  Outcome outcome = run_program(words, text);
  outcome.succeeded = outcome.succeeded && outcome.out.starts_with("sbx ");
  return outcome;
}

Finding examine_bwrap(const std::string& program) {
  // Such as "bubblewrap 0.8.0".
  const std::string version(trim(run_program({program, "--version"}).out));
  const std::vector<std::string> words = split(version, " .");
  if (words.size() < 3) return {.name = "backend", .detail = program + ", of no known version"};
  const auto is_before = [&](long minor) {
    return words[1] == "0" && std::strtol(words[2].c_str(), nullptr, 10) < minor;
  };
  const std::string detail = program + ", " + version;
  if (is_before(6)) {
    return {.health = Health::kFailed,
            .name = "backend",
            .detail = detail + ", which is too old",
            .fix = "install bubblewrap 0.6 or later, and name it with --bwrap"};
  }
  if (is_before(12)) {
    return {.health = Health::kWeaker,
            .name = "backend",
            .detail = detail +
                      ", which may have CVE-2026-87766: a link that is swapped in during a "
                      "launch can make it create a folder outside the sandbox",
            .fix = "install bubblewrap 0.12, or your system's update that has the fix"};
  }
  return {.name = "backend", .detail = detail};
}

Finding examine_program(const Plan& plan) {
  const std::string& program = plan.capabilities.program.path;
  if (access(program.c_str(), X_OK) != 0) {
    return {.health = Health::kFailed,
            .name = "backend",
            .detail = program + " is not installed",
            .fix = "on Linux, install bubblewrap"};
  }
  if (plan.capabilities.system == System::kLinux) return examine_bwrap(program);
  return {.name = "backend", .detail = program};
}

Finding examine_launch(const Plan& plan, const Backend& backend) {
  const char* name = plan.capabilities.system == System::kLinux ? "user namespaces" : "Seatbelt";
  if (const std::optional<Error> obstacle = backend.obstacle()) {
    return {.health = Health::kFailed,
            .name = name,
            .detail = obstacle->message,
            .fix = obstacle->hint};
  }
  const Outcome outcome = try_launch(plan, "");
  if (outcome.succeeded) return {.name = name, .detail = "a sandbox starts"};
  return {.health = Health::kFailed,
          .name = name,
          .detail = first_error(outcome),
          .fix =
              "on Ubuntu, load an AppArmor profile for sbx or bwrap; in Docker, turn off its "
              "seccomp and AppArmor profiles; see HOSTS in sbx(1)"};
}

/// `problem` says why the feature cannot be had, or is "".
Finding feature_finding(const std::string& name, const std::string& problem,
                        const std::string& fix) {
  if (problem.empty()) return {.name = name, .detail = "works"};
  return {.health = Health::kWeaker, .name = name, .detail = problem, .fix = fix};
}

/// Why a launch under the policy `text` fails, or "".
std::string problem_with(const Plan& plan, const std::string& text, const std::string& work = "") {
  const Outcome outcome = try_launch(plan, text, work);
  return outcome.succeeded ? "" : first_error(outcome);
}

/// An overlay works only on a folder of the user's own. One that mounts may still fail to replace a
/// folder, as a package manager does with its cache.
std::string problem_with_overlay(const Plan& plan) {
  if (!plan.capabilities.no_overlay.empty()) return plan.capabilities.no_overlay;
  std::string folder = "/tmp/sbx-doctor-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return system_error("make a folder to try it on").message;
  make_folders(folder + "/old/deeper", 0700);
  std::string problem = problem_with(
      plan, "filesystem.overlay = " + string_literal(folder),
      "cd " + folder + " && rm -r old && mkdir old && echo a > old/a && test ! -e old/deeper");
  remove_tree(folder);
  return problem;
}

void examine_linux_features(const Plan& plan, const Backend& backend,
                            std::vector<Finding>& findings) {
  const std::string see_hosts = "see HOSTS in sbx(1)";
  findings.push_back(feature_finding("overlay", problem_with_overlay(plan),
                                     "overlays need Linux 5.11; " + see_hosts));
  const std::string store = store_location(plan.anchors.environment);
  if (!store.empty()) {
    const OverlaySupport support = backend.overlay_support(store);
    findings.push_back(feature_finding("drafts", support.no_kept_overlay,
                                       "drafts and keep_overlays need an overlay on the store"));
  }
  std::string no_watch = plan.capabilities.no_watch;
  if (no_watch.empty()) no_watch = problem_with(plan, "filesystem.watch = 'known'");
  findings.push_back(feature_finding("watch", no_watch, see_hosts));
  const std::string inner = shell_word(plan.sbx) + " run -p /dev/null --bwrap " +
                            shell_word(plan.capabilities.program.path) + " " +
                            shell_word(plan.sbx) + " --version > /dev/null";
  findings.push_back(
      feature_finding("nested", problem_with(plan, "run.nested = true", inner), see_hosts));
  findings.push_back(feature_finding(
      "total limits", problem_with(plan, "limits = { total_memory = '1GiB', cores = 1 }"),
      see_hosts));
}

Finding examine_store(const Environment& environment) {
  try {
    const std::optional<Store> store = Store::open_existing(environment);
    return {.name = "store", .detail = store ? store->path() : "not made yet"};
  } catch (const Error& error) {
    return {.health = Health::kWeaker, .name = "store", .detail = error.message, .fix = error.hint};
  }
}

std::vector<Finding> examine_host(const Plan& plan, const Backend& backend) {
  std::vector<Finding> findings{examine_program(plan)};
  if (findings.back().health == Health::kFailed) return findings;
  findings.push_back(examine_launch(plan, backend));
  if (findings.back().health == Health::kFailed) return findings;
  findings.push_back(examine_store(plan.anchors.environment));
  if (plan.capabilities.system != System::kLinux) return findings;

  for (Finding& finding : backend.findings()) findings.push_back(std::move(finding));
  examine_linux_features(plan, backend, findings);
  for (const std::string& weakness : backend.weaknesses(plan)) {
    findings.push_back({.health = Health::kWeaker,
                        .name = "isolation",
                        .detail = weakness,
                        .fix = "see HOSTS in sbx(1), and NESTING in sbx-security(7)"});
  }
  return findings;
}

/// Removes `folder` if it holds nothing but other such folders.
void remove_empty_folders(const RealPath& folder) {
  if (examine(folder).best_effort().kind != FileKind::kFolder) return;
  for (const std::string& name : list_folder(folder).best_effort()) {
    remove_empty_folders(folder.child(name));
  }
  rmdir(folder.c_str());
}

/// A store that nothing has been kept in holds only empty folders and its version.
void empty_unused_store(const RealPath& store) {
  for (const std::string& name : list_folder(store).best_effort()) {
    remove_empty_folders(store.child(name));
  }
  if (list_folder(store).best_effort() == std::vector<std::string>{"version"}) {
    unlink(store.child("version").c_str());
  }
}

/// Notes which paths a launch will make on the host, and at its end removes those that are empty.
class Leftovers {
 public:
  explicit Leftovers(const Plan& plan) {
    for (const auto& [path, kind] : plan.to_create) note(path);
    const std::string store = store_location(plan.anchors.environment);
    if (store.empty() || !examine(store).is_absent()) return;
    new_store_ = Resolver().resolve(store).path;
    note(*new_store_);
  }
  Leftovers(const Leftovers&) = delete;

  ~Leftovers() {
    if (new_store_) empty_unused_store(*new_store_);
    for (auto path = missing_.rbegin(); path != missing_.rend(); ++path) {
      const Fd folder = open_without_links(path->parent(), kOpenHandle | O_DIRECTORY);
      const FileStatus status = examine(*path).best_effort();
      const bool is_folder = status.kind == FileKind::kFolder;
      const bool is_empty_file = status.kind == FileKind::kFile && status.size == 0;
      if (!folder || (!is_folder && !is_empty_file)) continue;
      // This fails on a folder that someone has filled meanwhile, which must stay.
      unlinkat(folder.get(), name_of(*path).c_str(), is_folder ? AT_REMOVEDIR : 0);
    }
  }

 private:
  void note(RealPath path) {
    for (; examine(path).is_absent(); path = path.parent()) missing_.insert(path);
  }

  PathSet missing_;
  std::optional<RealPath> new_store_;
};

const char* health_word(Finding::Health health) {
  if (health == Finding::Health::kOk) return "ok";
  return health == Finding::Health::kWeaker ? "weaker" : "failed";
}

std::string health_mark(Finding::Health health, const Style& style) {
  if (health == Finding::Health::kOk) return style.green("  ok      ");
  return health == Finding::Health::kWeaker ? style.yellow("  weaker  ") : style.red("  FAILED  ");
}

std::string results_text(const std::vector<ProbeResult>& results, const Style& style) {
  constexpr size_t kMostShownForARule = 5;
  if (results.empty()) return "";
  const std::string ok = health_mark(Finding::Health::kOk, style);
  std::string text = style.bold(padded("Rules", 10) + padded("expected", 16) + "observed") + "\n";
  std::map<std::string, size_t> shown;
  size_t passed_over = 0;
  for (const ProbeResult& seen : results) {
    if (seen.passed() && ++shown[seen.probe.rule] > kMostShownForARule) {
      ++passed_over;
      continue;
    }
    text += (seen.passed() ? ok : health_mark(Finding::Health::kFailed, style)) +
            padded(seen.probe.expected, 16) + padded(printable(seen.observed), 16) +
            printable(seen.probe.subject) + "  " + style.dim(seen.probe.rule) + "\n";
  }
  if (passed_over > 0) text += ok + std::to_string(passed_over) + " more under the same rules\n";
  return text;
}

}  // namespace

void DoctorReport::test_host(const Plan& plan, const Backend& backend) {
  const Leftovers leftovers(plan);
  std::ranges::move(examine_host(plan, backend), std::back_inserter(findings));
}

void DoctorReport::try_rules(const Plan& plan, const std::vector<std::string>& flags) {
  const Fd listener = listen_on_loopback(0);
  const std::vector<Probe> probes = probes_for(plan, port_of(listener.get()));
  std::string questions;
  for (const Probe& probe : probes) questions += probe.question + '\0';

  std::vector<std::string> words{plan.sbx, "run"};
  words.insert(words.end(), flags.begin(), flags.end());
  if (!plan.access.verdict(plan.sbx).reads_host()) {
    words.push_back("--read=" + escape_pattern(plan.sbx));
  }
  words.insert(words.end(), {"--", plan.sbx, "--probe"});
  const Leftovers leftovers(plan);
  const Outcome outcome = run_program(words, questions);

  const std::vector<std::string> answers = split(outcome.out, "\n");
  if (!outcome.succeeded || answers.size() != probes.size()) {
    findings.push_back({.health = Finding::Health::kFailed,
                        .name = "policy",
                        .detail = first_error(outcome),
                        .fix = "`sbx run` with the same flags says more"});
    return;
  }
  for (size_t i = 0; i < probes.size(); ++i) {
    results.push_back({.probe = probes[i], .observed = answers[i]});
  }
}

bool DoctorReport::passed() const {
  return std::ranges::count(findings, Finding::Health::kFailed, &Finding::health) == 0 &&
         std::ranges::all_of(results, &ProbeResult::passed);
}

std::string DoctorReport::to_text(const Style& style) const {
  std::string text = style.bold("Host") + "\n";
  for (const Finding& finding : findings) {
    text += health_mark(finding.health, style) + padded(finding.name, 17) +
            printable(finding.detail) + "\n";
    if (!finding.fix.empty()) text += "          fix: " + printable(finding.fix) + "\n";
  }
  return text + results_text(results, style);
}

json::value DoctorReport::to_json() const {
  const auto finding_json = [](const Finding& finding) {
    return json::object({{"name", finding.name},
                         {"status", health_word(finding.health)},
                         {"detail", finding.detail},
                         {"fix", finding.fix}});
  };
  const auto result_json = [](const ProbeResult& seen) {
    return json::object({{"rule", seen.probe.rule},
                         {"subject", seen.probe.subject},
                         {"expected", seen.probe.expected},
                         {"observed", seen.observed},
                         {"ok", seen.passed()}});
  };
  return json::object({{"ok", passed()},
                       {"host", json_array(findings, finding_json)},
                       {"rules", json_array(results, result_json)}});
}

}  // namespace sbx

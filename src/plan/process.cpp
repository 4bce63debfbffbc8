#include "plan/process.h"

#include <unistd.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "base/text.h"
#include "git/binary_file.h"
#include "git/settings.h"

namespace sbx {
namespace {

RealPath choose_temp_folder(const ProcessPhase& phase) {
  if (phase.capabilities.temp_folder) return *phase.capabilities.temp_folder;
  const RealPath tmp = phase.disk.resolve("/tmp").path;
  const Verdict verdict = phase.access.verdict(tmp);
  const bool is_private = verdict.write() && !verdict.writes_host();
  return is_private ? tmp : RealPath::vouched("/dev/shm");
}

/// Through a file that git includes for that repository alone.
void give_git_settings(ProcessPhase& phase, const GitMaskSettings& wanted) {
  // An inner sandbox inherits the variables, so a name must stand for one repository in all.
  const std::string name = "git/" + id_to_hex(git_digest(GitHash::kSha1, wanted.git_directory));
  std::string settings = "[core]\n";
  if (wanted.has_fake_stats) settings += "checkStat = minimal\ntrustctime = false\n";
  for (size_t i = 0; i < wanted.excludes.size(); ++i) {
    const auto& [condition, text] = wanted.excludes[i];
    const std::string own = name + "-" + std::to_string(i);
    const std::string line =
        "excludesFile = " + git_config_string(phase.provide_file(own + ".ignore", {.text = text})) +
        "\n";
    if (condition.empty()) {
      settings += line;
      continue;
    }
    const RealPath included = phase.provide_file(own + ".config", {.text = "[core]\n" + line});
    settings += git_config_text({{.key = "includeIf." + condition + ".path", .value = included}});
  }
  if (wanted.moves_lfs_storage) {
    settings += git_config_text({{.key = "lfs.storage", .value = phase.temp_folder.child("lfs")}});
  }
  const RealPath file = phase.provide_file(name + ".config", {.text = settings});
  const GitSetting include{
      .key = "includeIf.gitdir:" + git_pattern_for(wanted.git_directory) + ".path", .value = file};
  for (const auto& [variable, value] : variables_to_add(phase.environment, include)) {
    phase.set_variable(variable, value);
  }
}

/// The cause is then a folder's mode, and to name the rule on that folder would mislead.
void refuse_closed_ancestor(const ProcessPhase& phase) {
  for (const RealPath& folder : phase.restrictions.closed_folders) {
    if (!is_within(phase.working_folder, folder)) continue;
    const FileStatus& status = phase.disk.status(folder);
    throw Error("the working folder " + quote(phase.working_folder) + " is closed, since " +
                    quote(folder) + " cannot be listed or entered: it has mode " +
                    octal(status.mode & 07777),
                status.owner == getuid()
                    ? "chmod u+rx " + shell_word(folder)
                    : "run as its owner; inside, even root has no power over others' files");
  }
}

/// Throws if the command could not enter it.
void check_working_folder(ProcessPhase& phase) {
  const RealPath& folder = phase.working_folder;
  if (phase.disk.status(folder).kind != FileKind::kFolder) {
    throw Error("the working folder " + quote(folder) + " does not exist", "name one that does");
  }
  const Verdict verdict = phase.access.verdict(folder);
  const bool is_own_folder = verdict.read() && verdict.grant->path == folder;
  if (verdict.reads_host() || is_own_folder) return;
  if (verdict.is_hidden_home() && verdict.deny == nullptr && verdict.grant->path == folder) {
    phase.hints_if_failed.emplace_back(
        "the working folder " + quote(folder) + " is hidden by " + verdict.cause(),
        "run in a project's folder, or add --read " + shell_word(escape_pattern(folder)));
    return;
  }
  refuse_closed_ancestor(phase);
  const std::string fix = verdict.deny != nullptr ? "run elsewhere, or use --chdir"
                                                  : "add " + string_literal(folder) +
                                                        " to filesystem.read, or use --chdir";
  throw Error("the working folder " + quote(folder) + " is unreadable under " + verdict.cause(),
              fix);
}

}  // namespace

Process plan_process(const Context& context, const Grants& grants, const Restrictions& restrictions,
                     const MountPoints& mounts) {
  ProcessPhase phase{context, {}, grants, restrictions, mounts};
  phase.temp_folder = choose_temp_folder(phase);

  // Each of these builds on the environment that the one before has left.
  filter_variables(phase);
  add_copies(phase);
  direct_to_proxy(phase);
  hide_credentials(phase);
  for (const GitMaskSettings& settings : mounts.git_settings) give_git_settings(phase, settings);

  const std::optional<PathEntry>& chdir = context.policy.chdir;
  context.diagnostics.attempt(chdir ? chdir->rule.position : Position{},
                              [&] { check_working_folder(phase); });
  find_command(phase);
  decide_sidecar(phase);
  return std::move(static_cast<Process&>(phase));
}

RealPath ProcessPhase::provide_file(const std::string& name, OwnFile file) {
  const std::optional<RealPath>& nested = capabilities.nested_files_folder;
  // Nothing can be made there if the policy grants the host's folder in place of the private one.
  const bool uses_nested =
      is_on(options.nested) && nested && access.verdict(*nested).grant->access == Access::kPrivate;
  RealPath path =
      RealPath::vouched(join_path(uses_nested ? *nested : capabilities.own_files_folder, name));
  own_files[path] = std::move(file);
  return path;
}

bool ProcessPhase::name_path(const std::vector<PathVariable>& variables, const RealPath& path) {
  const auto is_chosen = [&](const PathVariable& variable) {
    return variable.text.empty() && set_variables.contains(variable.name);
  };
  if (std::ranges::any_of(variables, is_chosen)) return false;
  for (const auto& [name, text] : variables) {
    const size_t earlier = text.find("$" + name);
    const auto with_path = [&](const std::string& part) {
      return boost::replace_all_copy(part, "{}", path.str());
    };
    if (earlier != std::string::npos) {
      const std::string value = with_path(text.substr(0, earlier)) + value_of(environment, name) +
                                with_path(text.substr(earlier + 1 + name.size()));
      set_variable(name, std::string(trim(value)));
    } else if (!set_variables.contains(name)) {
      set_variable(name, text.empty() ? path.str() : with_path(text));
    }
  }
  return true;
}

void ProcessPhase::set_variable(const std::string& name, std::string value) {
  environment[name] = std::move(value);
  own_variables.insert(name);
  std::erase(removed_variables, name);
}

}  // namespace sbx

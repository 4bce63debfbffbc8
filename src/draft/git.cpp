#include "draft/git.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/files.h"
#include "base/text.h"
#include "git/config.h"
#include "paths/path.h"
#include "paths/resolver.h"

namespace sbx {
namespace {

constexpr size_t kLargestGitOutput = size_t{1} << 31;

/// The first git on PATH that none of the draft's runs could have written.
std::string users_git(const Draft& draft, const Environment& environment) {
  const auto was_writable = [&](const std::string& path) {
    const auto holds_it = [&](const std::string& top) { return is_within(path, top); };
    return holds_it(draft.project()) || std::ranges::any_of(draft.real_writes(), holds_it);
  };
  for (const std::string& folder : search_path(environment, draft.project())) {
    const std::string path = join_path(folder, "git");
    if (access(path.c_str(), X_OK) != 0 || was_writable(path)) continue;
    const Resolved found = Resolver().resolve(path);
    const bool has_writable_link =
        std::ranges::any_of(found.links, [&](const Link& link) { return was_writable(link.path); });
    if (!has_writable_link && !was_writable(found.path)) return found.path;
  }
  throw Error("PATH has no git outside the folders that the draft's runs could write");
}

/// Nothing of the caller's that could aim git elsewhere, and no way to start another program.
Environment environment_for_git(const Environment& callers, const std::string& git_directory) {
  Environment environment{{"GIT_DIR", git_directory},   {"GIT_CONFIG_NOSYSTEM", "1"},
                          {"GIT_ATTR_NOSYSTEM", "1"},   {"GIT_CONFIG_GLOBAL", "/dev/null"},
                          {"GIT_NO_LAZY_FETCH", "1"},   {"GIT_NO_REPLACE_OBJECTS", "1"},
                          {"GIT_ALLOW_PROTOCOL", "no"}, {"LC_ALL", "C"}};
  // These lead to the user's own list of ignored files.
  for (const char* name : {"HOME", "XDG_CONFIG_HOME"}) {
    if (callers.contains(name)) environment[name] = callers.at(name);
  }
  return environment;
}

/// Returns the wait status. Files take the place of pipes, so no size of input or output can block.
int spawn_and_wait(const std::vector<std::string>& words, const Environment& environment,
                   const std::vector<std::string>& streams) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    const int flags = stream == STDIN_FILENO ? O_RDONLY : O_WRONLY | O_CREAT | O_TRUNC;
    posix_spawn_file_actions_addopen(&actions, stream, streams[static_cast<size_t>(stream)].c_str(),
                                     flags, 0600);
  }
  std::signal(SIGCHLD, SIG_DFL);
  pid_t child = 0;
  const std::vector<std::string> variables = assignments(environment);
  const int code = posix_spawn(&child, words[0].c_str(), &actions, nullptr, c_strings(words).data(),
                               c_strings(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  if (code != 0) throw system_error("run " + quote(words[0]), code);
  int status = 0;
  checked(waitpid(child, &status, 0), "wait for git");
  return status;
}

/// Only the tables that were copied, so that no line of the list can name a file elsewhere.
std::string list_of_tables(const GitStateFiles& files) {
  const auto list = files.find("reftable/tables.list");
  if (list == files.end()) return "";
  std::string text;
  for (const std::string& name : split(read_all(open_regular(list->second).get(), 1 << 20), "\n")) {
    if (files.contains("reftable/" + name)) text += name + "\n";
  }
  return text;
}

}  // namespace

std::string GitState::id_of(const std::string& ref) const {
  const auto found = refs.find(ref);
  return found == refs.end() ? "" : found->second.id;
}

Git::Git(const Draft& draft, const std::string& git_directory)
    : program_(users_git(draft, current_environment())),
      folder_(draft.temporary_folder()),
      environment_(environment_for_git(current_environment(), git_directory)) {}

Git Git::with(const std::string& variable, const std::string& value) const {
  Git git = *this;
  git.environment_[variable] = value;
  return git;
}

Git Git::with_setting(const std::string& key, const std::string& value) const {
  Git git = *this;
  for (auto& [name, text] : variables_to_add(environment_, {.key = key, .value = value})) {
    git.environment_[name] = text;
  }
  return git;
}

int Git::run_on_files(const std::vector<std::string>& words, const std::string& input,
                      const std::string& output, int worst) const {
  // Without a work tree, git takes its current folder for one.
  const std::string work_tree = value_of(environment_, "GIT_WORK_TREE");
  std::vector<std::string> all{program_, "-C", work_tree.empty() ? folder_ : work_tree};
  for (const char* setting : {"core.hooksPath=/dev/null", "core.fsmonitor=",
                              "core.splitIndex=false", "log.showSignature=false"}) {
    all.insert(all.end(), {"-c", setting});
  }
  all.insert(all.end(), words.begin(), words.end());
  const std::string errors = join_path(folder_, "errors");
  const int status = spawn_and_wait(all, environment_, {input, output, errors});
  if (WIFEXITED(status) && WEXITSTATUS(status) <= worst) return WEXITSTATUS(status);
  constexpr size_t kLongestMessage = 400;
  const std::string message = read_start(errors, kLongestMessage).best_effort();
  throw Error("`git " + words[0] + "` failed: " + join(split(message, "\n"), " "));
}

std::string Git::output_of(const std::vector<std::string>& words, const std::string& input,
                           int worst) const {
  const std::string input_file = join_path(folder_, "input");
  const std::string output_file = join_path(folder_, "output");
  write_temporary(input_file, input);
  run_on_files(words, input_file, output_file, worst);
  return read_file(output_file, kLargestGitOutput).required();
}

std::string Git::run(const std::vector<std::string>& words, const std::string& input) const {
  return output_of(words, input, 0);
}

std::string Git::ask(const std::vector<std::string>& words, const std::string& input) const {
  return output_of(words, input, 1);
}

GitState Git::read_refs() const {
  GitState state;
  const std::string format =
      "--format=%(refname) %(objectname) %(objecttype) %(if)%(symref)%(then)y%(else)n%(end) "
      "%(if)%(worktreepath)%(then)y%(else)n%(end)";
  for (const std::string& line : split(run({"for-each-ref", format}), "\n")) {
    const std::vector<std::string> fields = split(line, " ");
    state.refs[fields.at(0)] = {.id = fields.at(1),
                                .is_commit = fields.at(2) == "commit",
                                .is_symbolic = fields.at(3) == "y",
                                .is_checked_out = fields.at(4) == "y"};
  }
  state.head.branch = trim(ask({"symbolic-ref", "-q", "HEAD"}));
  state.head.commit = state.head.branch.empty()
                          ? std::string(trim(run({"rev-parse", "--verify", "HEAD^{commit}"})))
                          : state.id_of(state.head.branch);
  const std::string newest = state.id_of("refs/stash");
  if (state.refs.erase("refs/stash") == 0) return state;
  for (const std::string& entry :
       split_at_nul(run({"log", "-g", "-z", "--format=%H %gs", "refs/stash", "--"}))) {
    const size_t space = entry.find(' ');
    state.stashes.push_back({.id = entry.substr(0, space), .message = entry.substr(space + 1)});
  }
  std::ranges::reverse(state.stashes);
  if (state.stashes.empty()) state.stashes.push_back({.id = newest});
  return state;
}

std::shared_ptr<const GitEntries> Git::read_index() const {
  GitEntries entries;
  for (const std::string& entry : split_at_nul(run({"ls-files", "-z", "--stage"}))) {
    // "MODE ID STAGE\tPATH"
    const size_t tab = entry.find('\t');
    const bool is_merged = entry.at(tab - 1) == '0';
    // git lists them in order.
    const auto listed = entries.try_emplace(entries.end(), entry.substr(tab + 1));
    listed->second.append(entry, 0, tab - 2).append(is_merged ? "" : "\n");
  }
  return std::make_shared<GitEntries>(std::move(entries));
}

Git make_git_directory(const Draft& draft, const std::string& folder, const GitFormat& format,
                       const GitStateFiles& files, const std::string& objects) {
  make_folders(join_path(folder, "refs"));
  for (const auto& [relative, file] : files) {
    const bool is_read = !relative.starts_with("logs/") || relative == "logs/refs/stash";
    if (is_read) copy_file(file, join_path(folder, relative));
  }
  std::string config = "[core]\nrepositoryFormatVersion = 1\n[extensions]\n";
  if (format.has_sha256) config += "objectFormat = sha256\n";
  if (format.has_reftable) {
    config += "refStorage = reftable\n";
    const std::string list = join_path(folder, "reftable/tables.list");
    unlink(list.c_str());
    write_temporary(list, list_of_tables(files));
  }
  write_temporary(join_path(folder, "config"), config);
  return Git(draft, folder).with("GIT_OBJECT_DIRECTORY", objects);
}

std::vector<std::string> split_at_nul(const std::string& text) { return split(text, {"\0", 1}); }

}  // namespace sbx
